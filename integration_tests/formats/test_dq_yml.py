"""The `tables` of dq.yml, in each command that reads rules."""

import pytest
import yaml

import dq_runner
from integration_tests.dbt_project import DbtProject
from tests.support import dq_run

RULES = """\
rule_sets:
  money: [{type: not_null}, {id: floor, type: range, min: 0}]
tables:
  orders:
    key: [order_id]
    owners: [checkout@example.com]
    columns: {order_id: bigint, amount: "numeric(12,2)", zip: text}
    rule_sets: [{name: money, field: amount}]
    rules:
      - {type: references, field: zip, to: places}
      - {id: cheap, type: sql_assertion, sql: "select * from orders where amount > 100"}
"""
FOUND = {"columns": None, "key_order_id_present": 1, "key_unique": 2, "zip_references": 1, "cheap": 0}
FOUND |= {"amount_not_null": 0, "floor": 1}


@pytest.fixture
def shop(database, tmp_path):
    database.execute(
        "create table orders (order_id bigint, amount numeric(12, 2), zip text)",
        "insert into orders values (1, 5, '01'), (1, 6, '01'), (null, -7, '02')",
        "create table places as select '01' as zip",
    )
    (tmp_path / "dq.yml").write_text(f"connect: {database.url}\n{RULES}")
    return tmp_path


def failed(run):
    return {name: result["failed_rows"] for name, result in run.results.items()}


def test_gate_needs_no_argument_and_a_file_given_as_rules_brings_its_settings(shop, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    (elsewhere / "dq.yml").write_text("connect: other.duckdb\nformat: json\n")

    runs = [dq_run("gate", "--format", "json", cwd=shop), dq_run("gate", shop / "dq.yml", cwd=elsewhere)]
    runs += [dq_run("gate", shop, cwd=elsewhere), dq_run("gate", "--config", shop / "dq.yml", "--format", "json")]

    assert [(run.status, failed(run)) for run in runs] == [(1, FOUND)] * 4
    assert "Owners: checkout@example.com" in dq_run("gate", "--explain", cwd=shop).out
    assert "there is no dq.yml with `tables`" in dq_run("gate", cwd=elsewhere).err


def test_sql_that_names_the_table_reads_the_one_in_its_place(shop, database):
    database.execute(
        "create table staged as select order_id, cast(amount * 100 as numeric(12, 2)) as amount, zip from orders"
    )
    assert failed(dq_run("gate", "--table", "staged", "--format", "json", cwd=shop))["cheap"] == 2


def test_split_reads_a_file_by_the_columns_and_loads_it_by_the_key(shop, database):
    (shop / "monday.csv").write_text("order_id,amount,zip\n1,2.5,01\n2,3,01\n3,n/a,01\n")
    (shop / "tuesday.csv").write_text("order_id,amount,zip\n2,4,01\n4,5,01\n")
    (shop / "wider.csv").write_text("order_id,amount,zip,note\n5,4,01,x\n")

    days = [
        dq_run("split", "--data", f"{day}.csv", "--good", "table:clean", cwd=shop)
        for day in ("monday", "tuesday", "wider")
    ]

    assert [day.status for day in days] == [0, 0, 1]
    assert database.rows("select order_id, cast(amount as text), zip from clean order by 1") == [
        (1, "2.50", "01"),
        (2, "3.00", "01"),
        (4, "5.00", "01"),
    ]
    assert database.rows("select order_id from clean_quarantine order by 1") == [(2,), (3,)]


def test_the_schema_gate_holds_the_table_to_its_columns(shop, database):
    database.execute(
        "drop table orders", "create table orders (order_id bigint primary key, amount numeric(12, 2), zip text)"
    )
    assert dq_run("schema", "validate", cwd=shop).status == 0
    database.execute("alter table orders drop column zip", "alter table orders add column note text")

    drifted = dq_run("schema", "validate", "dq.yml", "--format", "json", cwd=shop)
    (issue,) = [one["id"] for one in drifted.json["issues"] if "zip" in one["id"]]
    dq_run("schema", "ack", "dq.yml", issue, "--comment", "agreed", cwd=shop)
    acknowledged = dq_run("schema", "validate", "dq.yml", cwd=shop)
    dq_run("schema", "refresh", "dq.yml", cwd=shop)

    assert (drifted.status, acknowledged.status) == (1, 0)
    refreshed = (shop / "dq.yml").read_text()
    assert list(yaml.safe_load(refreshed)["tables"]["orders"]["columns"]) == ["order_id", "amount", "note"]
    assert refreshed.endswith(RULES.partition("zip: text}\n")[2])


def test_generate_gives_dbt_the_same_rules(duck, tmp_path):
    duck.execute("create table orders as select unnest([1, 1, 2])::bigint as id, -1.10 as amount")
    by_engine = {"type": "row_condition", "by_engine": {"duckdb": {"condition": "id < 2"}}}
    table = {"key": "id", "rules": [{"type": "range", "field": "amount", "min": 0}, by_engine]}
    project = DbtProject(tmp_path / "project", duck)
    (tmp_path / "dq.yml").write_text(yaml.safe_dump({"tables": {"orders": table}}))

    assert dq_run("generate", "--into", project.folder, cwd=tmp_path).status == 0

    expected = {"key_id_present": 0, "key_unique": 2, "amount_range": 3, "row_condition": 1}
    assert failed(dq_run("measure", project.folder, "--format", "json")) == expected


def test_no_other_run_on_the_table_ends_a_finding_of_the_file(shop, database):
    def status():
        return database.rows("select trust from dv_ops.quality_subject_status")

    stored = {"connect": database.url, "persist": True, "table": "orders"}
    dq_run("gate", "--persist", cwd=shop)
    dq_runner.gate([{"type": "range", "field": "amount", "min": 6}], **stored)
    assert dq_runner.gate([{"type": "min_row_count"}], **stored)
    dq_runner.profile(**stored)
    database.execute("alter table orders add column day date default current_date")
    assert dq_runner.monitor(**stored)

    broken = database.rows("select rule_id from dv_ops.quality_rule_status where status = 'fail' order by 1")
    assert broken == [("amount_range",), ("floor",), ("key_order_id_present",), ("key_unique",), ("zip_references",)]
    assert set(status()) == {("broken",)}


def test_a_pass_on_one_day_does_not_end_the_finding_of_another(duck, tmp_path):
    duck.execute("create table t as select unnest([1, 2]) as day, unnest([null, 5]) as x")
    (tmp_path / "dq.yml").write_text('tables: {t: {rules: [{type: not_null, field: x, where: "day = ${DAY}"}]}}')

    days = [dq_run("gate", "--connect", duck.url, "--persist", "--var", f"DAY={day}", cwd=tmp_path) for day in (1, 2)]

    assert [day.status for day in days] == [1, 0]
    assert duck.scalar("select trust from dv_ops.quality_subject_status") == "broken"


def test_gate_runs_what_suggest_wrote_whatever_the_data_holds(tmp_path):
    words = ["NO", "007", "${HOME}", "$${x}", "a, b: {c} #d", "1e3", "it's\tso", "null "]
    lines = ['id;"odd: kind";1.10', *(f'{n};"{words[n % 8]}";{n / 7:.2f}' for n in range(160))]
    (tmp_path / "my rows.csv").write_text("\n".join(lines) + "\n")

    written = dq_run("suggest", "--data", "my rows.csv", "--output", "dq.yml", cwd=tmp_path)
    done = dq_run("gate", "--data", "my rows.csv", "--format", "json", cwd=tmp_path)

    assert {result["status"] for result in done.results.values()} == {"pass"}
    assert "odd: kind_allowed_values" in done.results
    assert f"Proposed {len(done.results)} rules" in written.err
    assert len((tmp_path / "dq.yml").read_text().splitlines()) == len(done.results) + 3


def gate_file(folder, text, name, rows, *options):
    (folder / "dq.yml").write_text(text)
    (folder / name).write_text(rows)
    return dq_run("gate", "--data", name, "--format", "json", *options, cwd=folder)


def test_a_files_columns_are_held_to_their_sizes_and_to_json(tmp_path):
    rules = 'tables: {t: {columns: {zip: varchar(3), items: json}, rules: [{type: range, field: "items[*]", min: 0}]}}'
    done = gate_file(tmp_path, rules, "t.csv", 'zip,items\n12345,[1]\n123,"[1,-1]"\n123,[1\n')
    assert sorted(count for count in failed(done).values() if count) == [1, 1, 1]
    assert (failed(done)["columns_zip_fits"], failed(done)["items[*]_range"]) == (1, 1)


def test_odd_json_fails_its_own_row(tmp_path):
    rules = 'tables: {t: {rules: [{id: floor, type: range, field: "items[*].price", min: 0}]}}'
    rows = ['[{"price": 1}]', '[{"price": 1, "price": -1}]', '"N/A"', '"[]"']
    done = gate_file(tmp_path, rules, "t.jsonl", "".join(f'{{"items": {row}}}\n' for row in rows))
    assert failed(done) == {"floor": 2, "row_format": 1}


def test_an_excluded_path_hides_its_column(tmp_path):
    rules = "exclude: [addr.city]\ntables: {t: {rules: [{type: max_length, field: addr.city, max: 3}]}}"
    done = gate_file(tmp_path, rules, "t.jsonl", '{"addr": {"city": "secret"}}\n', "--show-rows", "1", "--explain")
    assert (done.status, "secret" in done.out + done.err) == (1, False)


def test_a_rule_wins_over_a_sets_only_on_its_own_field(tmp_path):
    rules = """
rule_sets: {money: [{id: floor, type: range, min: 0}]}
tables:
  t:
    rule_sets: [{name: money, field: a}, {name: money, field: b}]
    rules: [{id: floor, type: range, field: a, min: -5}]
"""
    (subject,) = gate_file(tmp_path, rules, "t.csv", "a,b\n-1,-1\n").json["subjects"]
    assert [(one["field"], one["status"]) for one in subject["results"]] == [("a", "pass"), ("b", "fail")]


def test_sql_joins_the_files_that_stand_in_for_tables(tmp_path):
    rules = """
tables:
  sales.orders: {rules: [{type: sql_assertion, sql: "select * from sales.orders anti join sales.customers using (id)"}]}
  sales.customers: {key: id}
"""
    (tmp_path / "dq.yml").write_text(rules)
    (tmp_path / "o.csv").write_text("id\n1\n2\n")
    (tmp_path / "c.csv").write_text("id\n1\n")
    done = dq_run("gate", "--data", "orders=o.csv", "--data", "customers=c.csv", "--format", "json", cwd=tmp_path)
    assert failed(done)["sql_assertion"] == 1


def test_one_files_pass_leaves_anothers_finding_of_the_same_id(duck, tmp_path):
    duck.execute("create table t as select -1 as x")
    for name, limit in (("strict", 0), ("loose", -5)):
        (tmp_path / f"{name}.yml").write_text(f"tables: {{t: {{rules: [{{type: range, field: x, min: {limit}}}]}}}}")
        dq_run("gate", f"{name}.yml", "--connect", duck.url, "--persist", cwd=tmp_path)
    assert duck.rows("select trust from dv_ops.quality_table_status") == [("broken",)]


def test_json_that_is_no_array_has_no_items_to_count(database, tmp_path):
    database.execute(
        "create table t (x json)", """insert into t values ('[1, 1]'), ('null'), ('{"a": 1, "b": null}')"""
    )
    predicates = [{"min_items": 1}, {"is": "without_repeats"}, {"min_members": 1}]
    rules = [{"type": "row_condition", "field": "x", "predicate": one} for one in predicates]
    report = dq_runner.measure(rules, table="t", connect=database.url)
    assert [result.failed_rows for result in report.results] == [2, 1, 2]
