"""What holds for every format: equal counts from one scan, `generate`, selection, time budgets and the exports."""

from dataclasses import replace

import pytest
import yaml

from dq_runner import Report, generate
from dq_runner.engines import engine_named
from dq_runner.errors import DqError
from dq_runner.formats.reading import read_all
from dq_runner.macros.context import Macros
from dq_runner.model.rules import DeclaredColumn, Rule, Subject
from dq_runner.outputs import odcs_contract
from dq_runner.settings.options import ReadOptions
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.engines import counting_passes
from integration_tests.formats.support import Says, measure, odcs, outcomes, write
from tests import hop
from tests.support import ROOT, check_against_official_schema, dq_run, write_json

ROWS = 1000
ORDERS = f"""create table orders as select case when n % 100 > 0 then n end as id, n - 4 as amount,
    case when n % 50 = 0 then 'lost' else 'paid' end as status, case when n % 40 = 0 then 'x' else 'AB' end as code
    from generate_series(1, {ROWS}) as t (n)"""
SLOW = "select count(*) from orders a, orders b, orders c, orders d where a.amount + b.amount + c.amount < d.amount"
COUNTS = {"present": ("fail", 10), "known": ("fail", 20), "coded": ("fail", 25), "positive": ("fail", 3)}
OWN = {
    "present": ("NOT_NULL", "id", {}),
    "known": ("ALLOWED_VALUES", "status", {"values": "paid"}),
    "coded": ("REGEX", "code", {"pattern": "[A-Z]+"}),
    "positive": ("RANGE", "amount", {"min": "0"}),
    "rows": ("MIN_ROW_COUNT", "", {"min": "900"}),
}
FILES = {
    "odcs": """
apiVersion: v3.1.0
kind: DataContract
id: shop
version: 1.0.0
status: active
schema:
- name: orders
  properties:
  - {name: id, quality: [{id: present, metric: nullValues, mustBe: 0}]}
  - {name: status, quality: [{id: known, metric: invalidValues, arguments: {validValues: [paid]}, mustBe: 0}]}
  - {name: code, quality: [{id: coded, metric: invalidValues, arguments: {pattern: '^[A-Z]+$'}, mustBe: 0}]}
  - {name: amount, quality: [{id: positive, type: custom, engine: dq, implementation: {type: range, min: 0}}]}
  quality: [{id: rows, metric: rowCount, mustBeGreaterOrEqualTo: 900}]
""",
    "lakelogic": """
dataset: orders
quality:
  row_rules:
  - not_null: {field: id, name: present}
  - accepted_values: {field: status, values: [paid], name: known}
  - regex_match: {field: code, pattern: '^[A-Z]+$', name: coded}
  - range: {field: amount, min: 0, name: positive}
  dataset_rules: [{row_count_between: {min: 900, max: 2000, name: rows}}]
""",
    "dataplex": """
data: {resource: projects/p/datasets/d/tables/orders}
dataQualitySpec:
  rowFilter: status != "none"
  rules:
  - {name: present, column: id, nonNullExpectation: {}}
  - {name: known, column: status, setExpectation: {values: [paid]}}
  - {name: coded, column: code, rowConditionExpectation: {sqlExpression: "REGEXP_CONTAINS(code, r'^[A-Z]+$')"}}
  - {name: positive, column: amount, rangeExpectation: {minValue: '0'}}
  - {name: rows, tableConditionExpectation: {sqlExpression: COUNT(*) >= 900}}
""",
}
ROW_COUNTS = {"lakelogic": 957, "dataplex": True}
"""LakeLogic counts the good rows."""


@pytest.fixture(scope="module")
def loaded(engine, new_database):
    database = new_database(engine)
    database.execute(ORDERS)
    return database


def rules_in(name, folder, database):
    if name == "hop":
        rules = [hop.rule(key, kind, field, **more) for key, (kind, field, more) in OWN.items()]
        hop.record(folder, "orders", *rules)
    elif name == "dbt":
        tests = [
            generic(key, f"dq.{kind.lower()}", **({"column_name": field} if field else {}), **more)
            for key, (kind, field, more) in OWN.items()
        ]
        DbtProject(folder, database).sources({"orders": tests})
    return write(folder, f"{name}.yaml", FILES[name]) if name in FILES else folder


@pytest.mark.parametrize("name", ["hop", "dbt", *FILES])
def test_five_formats_give_the_same_counts_from_one_scan(name, loaded, tmp_path):
    rules = rules_in(name, tmp_path, loaded)

    def check():
        report = measure(None if name == "dbt" else loaded, rules, table_names={"p.d": ""}, implied=False)
        assert outcomes(report) == COUNTS | {"rows": ("pass", ROW_COUNTS.get(name, ROWS))}

    if loaded.engine == "duckdb":
        check()
        return
    with counting_passes(loaded, "orders", ROWS) as passes:
        check()
    assert passes == [1]


def test_generate_from_every_format(loaded, tmp_path):
    files = [rules_in(name, tmp_path, loaded) for name in FILES]
    project = DbtProject(tmp_path / "project", loaded)
    generate(files, into=project.folder, map_table={"p.d": ""}, implied=False)
    report = measure(None, project.folder)
    assert len(report.subjects) == 3
    for subject in report.subjects:
        found = outcomes(Report("", (subject,)))
        assert found == COUNTS | {"rows": ("pass", ROW_COUNTS.get(subject.key.partition("/")[0], ROWS))}


def test_generated_sql_is_each_engines_own(tmp_path):
    rule = {"name": "filled", "rowConditionExpectation": {"sqlExpression": "`net kg` is not null"}}
    spec = write_json(tmp_path / "spec.json", {"rules": [rule]})
    generate(spec, into=tmp_path / "project", table="s.t")
    (written,) = (tmp_path / "project/models/dq").iterdir()
    entries = yaml.safe_load(written.read_text())["sources"][0]["tables"][0]["data_tests"][0]["dq.rules"]["arguments"]

    def mark(engine):
        rules = Macros(engine_named(engine)).read_rules(entries["rules"])
        return rules[0]["parameters"]["condition"].partition("net kg")[2][0]

    engines = [
        path.stem for path in (ROOT / "macros/dialects").iterdir() if f"{path.stem}__dialect(" in path.read_text()
    ]
    assert {engine: mark(engine) for engine in engines if engine != "default"} == {
        **dict.fromkeys(("duckdb", "postgres", "snowflake", "redshift", "trino"), '"'),
        **dict.fromkeys(("spark", "databricks", "bigquery", "mysql"), "`"),
    }


def test_generate_names_what_a_dbt_test_cannot_hold(tmp_path):
    sampled = write(tmp_path, "s.yaml", FILES["dataplex"] + "  samplingPercent: 5")
    steps = [{"phase": "pre", "sql": "select * from source"}]
    transformed = write(tmp_path, "t.yaml", yaml.safe_load(FILES["lakelogic"]) | {"transformations": steps})
    with pytest.raises(DqError, match=r"(?s)cannot run the transformation `sql`.*cannot sample"):
        generate([str(transformed), str(sampled)], into=tmp_path / "project")
    assert not (tmp_path / "project").exists()


def test_selecting_by_a_types_own_dimension(duck, tmp_path):
    duck.execute(ORDERS)
    report = measure(
        duck, rules_in("hop", tmp_path, duck), filters={"dimension": ("completeness",), "asset": ("orders",)}
    )
    assert list(outcomes(report)) == ["present", "rows"]


def test_running_out_of_time_is_an_error(loaded, tmp_path):
    queries = {"slow": SLOW, "next": "select count(*) from orders"}
    quality = [{"id": name, "type": "sql", "query": query, "mustBeGreaterThan": 0} for name, query in queries.items()]
    contract = write(tmp_path, "slow.yaml", odcs({"name": "orders", "quality": quality}))
    assert outcomes(measure(loaded, contract, statement_timeout=1)) == {
        "slow": Says("time limit of 1 s"),
        "next": ("pass", ROWS),
    }
    assert outcomes(measure(loaded, contract, timeout=2)) == {
        "slow": Says(" time "),
        "next": Says("time budget was used up"),
    }


def test_a_contracts_own_server_to_oors(loaded, tmp_path):
    target = loaded.target
    own = {"host": target.get("host"), "port": target.get("port"), "database": target.get("dbname") or target["path"]}
    servers = [
        {"server": "other", "type": "duckdb", "database": "none"},
        {"server": "here", "type": loaded.engine} | own,
    ]
    contract = write(tmp_path, "c.yaml", yaml.safe_load(FILES["odcs"]) | {"servers": servers})
    done = dq_run("gate", contract, "--server", "here", "--type", "library", "--format", "oors", env={"PGUSER": "dq"})
    assert done.status == 1, done.err
    found = [(result["id"], result["status"], result["measure"]["value"]) for result in done.json["results"]]
    assert found == [("present", "fail", 10), ("known", "fail", 20), ("coded", "fail", 25), ("rows", "pass", ROWS)]
    check_against_official_schema(done.json, "oors/oors-json-schema-v0.8.0.json")


def test_a_written_contract_reads_back_with_the_same_verdicts(loaded, tmp_path):
    rules = {
        "present": (Rule("present", "NOT_NULL", ("code",)), "nullValues", ("pass", 0)),
        "coded": (Rule("coded", "REGEX", ("code",), {"pattern": "A|x"}), "invalidValues", ("fail", 975)),
        "once": (Rule("once", "UNIQUE", ("code",), severity="WARNING"), "duplicateValues", ("warn", 998)),
        "key": (Rule("key", "UNIQUE", ("id",)), None, ("pass", 0)),
        "few": (Rule("few", "NULL_RATIO_MAX", ("id",), {"max_ratio": 0.01}), "nullValues", ("pass", 10)),
        "listed": (Rule("listed", "ALLOWED_VALUES", ("id",), {"values": [1, "1e3"]}), "invalidValues", ("fail", 989)),
        "some": (Rule("some", "RANGE", ("amount",), {"min": 0}, where="id > 1"), None, ("fail", 2)),
        "pair": (Rule("pair", "UNIQUE", ("id", "code")), None, ("pass", 0)),
        "rows": (Rule("rows", "MIN_ROW_COUNT", dimension="validity"), "rowCount", ("pass", ROWS)),
    }
    subject = Subject("k", tuple(rule for rule, _, _ in rules.values()), "orders", loaded.default_schema)
    kinds = {"id": "integer", "amount": "integer", "code": "text", "status": "text"}
    text = odcs_contract.render([replace(subject, columns={name: DeclaredColumn(kind=kinds[name]) for name in kinds})])
    path = write(tmp_path, "written.yaml", text)
    (source,), _ = read_all([str(path)], ReadOptions())
    assert source.notices == ()
    assert {rule.id: rule.citation.metric for rule in source.subjects[0].rules} == {
        name: found[1] for name, found in rules.items()
    } | {"orders_columns": "columns"}
    expected = {name: found[2] for name, found in rules.items()}
    assert outcomes(measure(loaded, path)) == expected | {"orders_columns": ("pass", 0)}
    check_against_official_schema(yaml.safe_load(text), "odcs/odcs-json-schema-v3.2.0.json")


def test_a_dbt_project_is_selected_from_and_keeps_to_a_budget(loaded, tmp_path):
    tests = [generic("slow", "dq.sql_assertion", sql=SLOW, expect="ONE_ROW_TRUE"), generic("other", "dq.min_row_count")]
    DbtProject(tmp_path, loaded).sources({"orders": tests})
    report = measure(None, tmp_path, statement_timeout=1, filters={"asset": ("orders",), "id": ("slow",)})
    assert [(result.rule_id, result.status) for result in report.results] == [("slow", "error")]
    with pytest.raises(DqError, match="--id slwo matches no rule"):
        measure(None, tmp_path, statement_timeout=1, filters={"id": ("other", "slwo")})


def test_packatas_commands_on_a_server_that_is_overridden(loaded, tmp_path):
    loaded.execute("create table customers as select id as email from orders")
    email = [
        {"id": "customer-email-required", "metric": "nullValues", "mustBe": 0, "dimension": "completeness"},
        {"metric": "duplicateValues", "mustBe": 0, "dimension": "uniqueness"},
        {"type": "sql", "query": "select max({property}) from {object}", "mustBe": 999, "dimension": "accuracy"},
    ]
    other_engine = {
        "postgres": {"type": "duckdb", "schema": "main"},
        "duckdb": {"type": "postgres", "schema": "public"},
    }
    table = {"name": "customers", "properties": [{"name": "email", "quality": email}]}
    contract = write(tmp_path, "c.yaml", odcs(table, servers=[{"server": "db"} | other_engine[loaded.engine]]))
    assert list(outcomes(measure(loaded, contract)).values()) == [("pass", 0), ("fail", 10), ("fail", 9), ("pass", 999)]
    assert outcomes(measure(loaded, contract, filters={"id": ("customer-email-required",)})) == {
        "customer-email-required": ("fail", 10)
    }
    done = dq_run(
        *("gate", contract, "--asset", "customers", "--field", "email", "--connection-env", "db=URL"),
        *(
            "--dimension",
            "completeness",
            "--dimension",
            "uniqueness",
            "--format",
            "oors-yaml",
            "-o",
            tmp_path / "r.yaml",
        ),
        env={"URL": loaded.url},
    )
    exported = yaml.safe_load((tmp_path / "r.yaml").read_text())["results"]
    assert done.status == 1
    assert [result["measure"]["value"] for result in exported] == [10, 9]


def test_generated_tests_judge_the_good_rows_behind_a_reference_and_a_window(loaded, tmp_path):
    loaded.execute("create table states as select 'paid' as name")
    row_rules = [
        {"name": "known", "referential_integrity": {"field": "status", "reference": "states", "key": "name"}},
        {"name": "once", "sql": "count(*) over (partition by id) = 1"},
    ]
    quality = {"row_rules": row_rules, "dataset_rules": [{"row_count_between": {"min": 1}}, {"unique": "id"}]}
    contract, project = (
        write(tmp_path, "c.yaml", {"dataset": "orders", "quality": quality}),
        DbtProject(tmp_path / "p", loaded),
    )
    generate([str(contract)], into=project.folder)
    expected = {
        "known": ("fail", 20),
        "once": ("fail", 10),
        "row_count_between": ("pass", 980),
        "id_unique": ("pass", 0),
    }
    assert outcomes(measure(None, project.folder)) == outcomes(measure(loaded, contract)) == expected


def test_generate_lets_no_file_replace_another(tmp_path):
    files = [str(write(tmp_path, name, FILES["lakelogic"])) for name in ("a.yaml", "b.yaml")]
    with pytest.raises(DqError, match="both have rules under the key lakelogic/orders"):
        generate(files, into=tmp_path / "project")
