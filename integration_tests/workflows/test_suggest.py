"""Rules that are proposed from a profile."""

import json

from dq_runner.suggestions.formats import FORMATS, as_dbt, as_hop
from dq_runner.workflows.suggest import propose_rules
from integration_tests.dbt_project import DbtProject
from integration_tests.history.support import by_id, measure, options
from tests import hop
from tests.support import dq_run, write_json


def load(database, first, flaw="select * from clean"):
    database.execute(
        "drop table if exists orders",
        f"""create table orders as with clean as (
            select n as id, case n % 3 when 0 then 'NEW' when 1 then 'PAID' else 'a,b {{{{ c }}}}' end as status,
                cast(10 + (n * 37) % 90 as numeric(9, 2)) as amount, case when n % 10 > 0 then 'note ' || n % 50 end as note,
                date '2024-03-01' + cast(n / 100 as integer) as day
            from generate_series({first}, {first + 999}) as numbers (n)) {flaw}""",
    )


FLAWS = {
    "select id, status, nullif(amount, 10) as amount, case when id % 2 = 0 then note end as note, day from clean": {
        "amount-present", "note-mostly-present",
    },
    "select id, replace(status, 'NEW', 'new') as status, amount, note, day from clean": {"status-known"},
    "select id, status, amount * 100 as amount, note, day from clean": {"amount-range", "amount-mean"},
    "select id, status, amount + 16 as amount, note, day from clean": {"amount-mean"},
    "select * from clean union all select * from clean where id = 1500": {"id-unique"},
}  # fmt: skip


def test_suggested_rules_pass_on_their_data_and_catch_flaws(database, tmp_path):
    load(database, 1)
    subjects = propose_rules((), options(database, {"persist": False}, table="orders"))
    catalog = hop.project(tmp_path)
    write_json(tmp_path / "metadata/data-quality-rule-set/proposed.json", json.loads(as_hop(subjects)))
    hop.record(catalog, "orders", {"ruleSetName": "proposed"})

    def broken():
        return {
            name
            for name, result in by_id(measure(tmp_path, database, {"persist": False})).items()
            if result.status != "pass"
        }

    assert all(rule.description for rule in subjects[0].rules)
    assert broken() == set()
    load(database, 1001)
    assert broken() == set()
    for flaw, expected in FLAWS.items():
        load(database, 1001, flaw)
        assert broken() == expected

    (tmp_path / "proposed.odcs.yaml").write_text(FORMATS["odcs"](subjects))
    by_contract = measure(tmp_path / "proposed.odcs.yaml", database, {"persist": False})
    assert (by_contract.counts["fail"], by_contract.counts["pass"]) == (1, len(subjects[0].rules))  # and its columns

    project = DbtProject(tmp_path / "dbt", database)
    project.write("models/proposed.yml", as_dbt(subjects))
    gate = dq_run("gate", project.folder, "--format", "json")
    assert {name for name, result in gate.results.items() if result["status"] != "pass"} == {"id-unique"}
    assert len(gate.results) == len(subjects[0].rules)


def test_duplicate_rows_without_a_key(duck):
    duck.execute(
        "create table t as select n % 10 as a, n // 10 as b from range(100) t (n)",
        "create table twice as from t union all from t",
    )
    found = [{rule.id for rule in propose_rules((), options(duck, table=table))[0].rules} for table in ("t", "twice")]
    assert found[0] - found[1] == {"no-duplicate-rows"}
    assert "no-duplicate-rows" in dq_run("suggest", "--table", "t", "--connect", duck.url, "--format", "hop").out


def test_a_contract_suggested_from_a_file_types_the_next_file(tmp_path):
    rows = "".join(f"{n};{10 + n % 7},5\n" for n in range(1, 41))
    (tmp_path / "orders.csv").write_text(f"id;Amount\n{rows}")
    (tmp_path / "next.csv").write_text(f"id;Amount\n{rows}41;n/a\n")

    suggested = dq_run("suggest", "--data", "orders.csv", "--format", "odcs", "-o", "orders.odcs.yaml", cwd=tmp_path)
    split = dq_run(
        "split", "orders.odcs.yaml", "--data", "next.csv", "--good", "good.csv", "--quarantine", "bad.csv", cwd=tmp_path
    )

    assert suggested.status == 0, split.err
    assert split.status == 0, split.err
    assert [len((tmp_path / name).read_text().splitlines()) - 1 for name in ("good.csv", "bad.csv")] == [40, 1]
    assert "line 42" in (tmp_path / "bad.csv").read_text()
