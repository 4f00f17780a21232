"""Nothing but a pass on its rows, or the removal of its rule, makes a finding go: no variable, other file or prune."""

import pytest

import dq_runner
from dq_runner import api
from dq_runner.errors import DqError
from dq_runner.history.past_runs import prune
from dq_runner.macros.host import without_database
from integration_tests.history.support import fill, history_of, measure
from integration_tests.history.test_evidence import CONTRACT, PRESENT, THREE, only, statuses, trust
from tests import hop
from tests.support import dq_run, write_json


def given(**variables):
    return {"read": api.ReadOptions(variables=variables)}


def tables(database):
    return dict(database.rows("select table_name, trust from dv_ops.quality_table_status"))


def spec(path, **more):
    rule = {"name": "present", "column": "x", "dimension": "COMPLETENESS", "nonNullExpectation": {}}
    return write_json(path, {"rules": [rule]} | more)


def forget_format_3(database):
    """Leaves the stored runs as they are after a migration."""
    for table, columns in without_database().added_columns()[3].items():
        database.execute(f"update dv_ops.{table} set {', '.join(f'{name} = null' for name in columns.split())}")


def test_a_filter_from_a_variable_judges_other_rows_with_each_value(database, webhook, tmp_path):
    database.execute("create table t as select * from (values (1, null), (2, 5)) as given (day, x)")
    hop.record(tmp_path / "rules", "t", hop.rule("present", "NOT_NULL", "x", where="day = ${DAY}"))
    alerts = write_json(tmp_path / "alerts.yml", {"routes": [{"to": webhook.url, "announce_recovery": True}]})

    def gate(day):
        stored = ("--connect", database.url, "--persist", "--alerts", alerts)
        return dq_run("gate", tmp_path / "rules", "--var", f"DAY={day}", *stored).status

    assert [gate(day) for day in (1, 2, 2, 2)] == [1, 0, 0, 0]
    assert statuses(database) == {"t": ("broken", "t: the rule present fails on the rows where day = 1")}
    database.execute("update t set x = 1")
    assert len(webhook.posts) == 1
    assert gate(1) == 0
    assert trust(database) == "trusted"
    assert [post["type"] for _, post in webhook.posts] == ["failure", "success"]


def test_such_a_rule_ends_its_finding_from_before_it_had_the_variable(duck, tmp_path):
    fill(duck, 3, nulls=1)
    hop.record(tmp_path, "t", PRESENT)
    measure(tmp_path, duck)
    hop.record(tmp_path, "t", hop.rule("present", "NOT_NULL", "x", where="x > ${LEAST}"))
    measure(tmp_path, duck, **given(LEAST="1"))
    assert trust(duck) == "trusted"


def test_a_table_from_a_variable_is_not_renamed_by_another_value(duck, tmp_path):
    for name, nulls in (("north", 1), ("south", 0), ("west", 0)):
        fill(duck, 3, nulls, name)
    hop.record(tmp_path, "t", PRESENT, table="${REGION}")
    for name in ("north", "south", "west"):
        measure(tmp_path, duck, **given(REGION=name))
    assert trust(duck) == "broken"
    assert tables(duck) == {"main.north": "broken", "main.west": "trusted"}


def test_only_its_own_file_can_remove_a_rule(duck, tmp_path):
    fill(duck, 3, nulls=1)
    (strict := tmp_path / "strict.odcs.yaml").write_text(CONTRACT)
    (lax := tmp_path / "lax.odcs.yaml").write_text(CONTRACT.replace("required: true", "required: false"))
    for contract in (strict, lax, lax, lax):
        measure(contract, duck)
    assert trust(duck) == "broken"
    (checkout := tmp_path / "elsewhere").mkdir()
    measure(lax.rename(checkout / strict.name), duck)
    assert trust(duck) == "trusted"


def test_an_entry_that_cannot_be_read_removes_no_rule(duck, tmp_path):
    fill(duck, 3, nulls=1)
    hop.record(tmp_path, "t", PRESENT)
    measure(tmp_path, duck)
    hop.record(tmp_path, "t", {"ruleSetName": "misspelt"})
    measure(tmp_path, duck)
    findings = "select rule_id, status from dv_ops.quality_open_findings order by 1"
    assert duck.rows(findings) == [("misspelt", "error"), ("present", "fail")]
    hop.record(tmp_path, "t", THREE[1])
    measure(tmp_path, duck)
    assert duck.rows(findings) == []


def test_a_spec_that_samples_can_be_run_on_all_rows(duck, tmp_path):
    fill(duck, 200, nulls=100)
    sampling = spec(tmp_path / "t.json", samplingPercent=50)
    measure(sampling, duck, table="t")
    fill(duck, 200)
    measure(sampling, duck, table="t")
    assert [words for _, words in statuses(duck).values()] == ["dataplex/t: the rule present fails in a sample"]
    (result,) = measure(sampling, duck, table="t", less=api.ReadLess(sample=100)).results
    assert (result.scope, result.evaluated_rows, trust(duck)) == ("whole", 200, "trusted")


@pytest.mark.parametrize("source", ["table", "file"])
def test_a_table_that_was_split_into_has_to_be_judged_again(source, database, tmp_path):
    fill(database, 3)
    fill(database, 3, table="staged")
    (tmp_path / "load.csv").write_text("x\n1\n")
    hop.record(tmp_path / "table", "t", hop.rule("once", "UNIQUE", "x"))
    hop.record(tmp_path / "load", "staged", PRESENT)
    data = {"data": str(tmp_path / "load.csv")} if source == "file" else {}
    measure(tmp_path / "table", database)

    dq_runner.split(str(tmp_path / "load"), good="table:t", connect=database.url, persist=True, **data)
    for _ in range(3):
        measure(tmp_path / "load", database)

    loaded = "t: rows were loaded into the table after some of its rules last ran"
    assert statuses(database) == {"t": ("partial", loaded), "staged": ("trusted", None)}


def test_a_load_that_cannot_be_written_does_not_break_its_source(duck, tmp_path):
    fill(duck, 3, table="staged")
    duck.execute("create table t (x int check (x < 0))")
    hop.record(tmp_path, "staged", PRESENT)
    with pytest.raises(DqError):
        dq_runner.split(str(tmp_path), good="table:t", connect=duck.url, persist=True)
    assert (trust(duck), tables(duck)) == ("broken", {"main.staged": "trusted"})
    duck.execute("drop table t")
    dq_runner.split(str(tmp_path), good="table:t", connect=duck.url, persist=True)
    assert trust(duck) == "trusted"


def test_pruning_makes_no_table_trusted(database, tmp_path):
    fill(database, 3)
    hop.record(tmp_path / "rarely", "rarely", PRESENT, table="t")
    hop.record(tmp_path / "often", "often", THREE[1], table="t")
    measure(tmp_path / "rarely", database)
    database.execute("insert into t values (null)")
    for _ in range(2):
        measure(tmp_path / "often", database)
    assert prune(history_of(database), None, 1, None, remove=True) == 1
    assert trust(database) == "partial"


@pytest.mark.parametrize(("keep", "left"), [(1, {}), (2, {"main.t": "broken"})])
def test_pruning_keeps_no_pass_without_the_failure_after_it(keep, left, duck, tmp_path):
    fill(duck, 3, nulls=1)
    fill(duck, 3, table="u")
    for name, rule, table in (("passes", THREE[1], "t"), ("fails", PRESENT, "t"), ("apart", PRESENT, "u")):
        hop.record(tmp_path / name, name, rule, table=table)
        measure(tmp_path / name, duck)
    prune(history_of(duck), None, keep, None, remove=True)
    assert tables(duck) == left | {"main.u": "trusted"}


def test_pruning_keeps_the_load_that_outdated_a_result_which_stays(duck, tmp_path):
    for name in ("t", "u", "staged"):
        fill(duck, 3, table=name)
        hop.record(tmp_path / ("load" if name == "staged" else "rules"), name, PRESENT, THREE[1])
    measure(tmp_path / "rules", duck)
    dq_runner.split(str(tmp_path / "load"), good="table:t", connect=duck.url, persist=True)
    for _ in range(2):
        measure(tmp_path / "load", duck)
    measure(tmp_path / "rules", duck, read=api.ReadOptions(subjects=("u",), filters={"id": ("rows",)}))
    assert prune(history_of(duck), None, 1, None, remove=True) == 1
    assert tables(duck) == {"main.t": "partial", "main.u": "trusted", "main.staged": "trusted"}


def test_pruning_brings_no_finding_back(database, tmp_path):
    database.execute("create table t as select * from (values (null), (500)) as given (x)")
    hop.record(tmp_path, "t", *THREE)
    measure(tmp_path, database)
    database.execute("delete from t where x is null")
    for more in ({}, {}, {"where": "x > 1"}):
        measure(tmp_path, database, **only("present"), **more)
    assert prune(history_of(database), None, 1, None, remove=True) == 1
    assert database.rows("select rule_id from dv_ops.quality_open_findings") == [("small",)]


def test_an_older_finding_on_a_table_that_stood_in_stays_with_that_table(database, tmp_path):
    fill(database, 3, nulls=1, table="sales_2023")
    fill(database, 3, table="sales_2024")
    rules, schema = spec(tmp_path / "sales.dataplex.json"), database.target["schema"]
    measure(rules, database, table="sales_2023")
    forget_format_3(database)
    assert tables(database) == {f"{schema}.sales_2023": "broken"}
    measure(rules, database, table="sales_2024")
    assert (trust(database), len(tables(database))) == ("broken", 2)
    fill(database, 3, table="sales_2023")
    measure(rules, database, table="sales_2023")
    assert tables(database) == {f"{schema}.sales_2023": "trusted", f"{schema}.sales_2024": "trusted"}


def test_an_older_finding_goes_to_the_table_beside_history(duck, new_database, tmp_path):
    dev, shared = new_database("duckdb"), {"connection": duck.url}
    fill(duck, 3, nulls=1)
    fill(dev, 3)
    hop.record(tmp_path / "rules", "t", *THREE)
    measure(tmp_path / "rules", duck)
    forget_format_3(duck)
    measure(tmp_path / "rules", dev, shared)
    measure(tmp_path / "rules", duck, shared, **only("rows"))
    assert duck.rows("select rule_id, table_key from dv_ops.quality_open_findings") == [("present", "here/main.t")]


def test_history_stays_in_the_first_database_when_its_table_is_gone(duck, new_database, tmp_path):
    other = new_database("duckdb")
    for name, database in (("a", duck), ("b", other)):
        fill(database, 3, table=name)
        hop.record(tmp_path / "rules", name, PRESENT, connection=name)
    connections = ("--connect", f"a={duck.url}", "--connect", f"b={other.url}")
    assert dq_run("gate", tmp_path / "rules", *connections, "--persist").status == 0
    duck.execute("drop table a")
    assert dq_run("gate", tmp_path / "rules", *connections, "--persist").status == 2
    assert tables(duck) == {"main.a": "broken", "main.b": "trusted"}
