"""Increments add up to the whole table, or dq reads it all again."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from dq_runner import api
from dq_runner.history.decisions import Finding, decide
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.history.support import by_id, history_of, measure
from tests import hop

POSITIVE = hop.rule("positive", "RANGE", "x", min="0")
TEN_ROWS = "select 2 * n as id, n as x from generate_series(1, 10) as numbers (n)"
NEGATED = TEN_ROWS.replace("n as x", "-n as x")


def run(catalog, database, *statements, field="id", look_back=None, **more):
    """The results of a stored run after these statements, by their rules' ids."""
    database.execute(*statements)
    return by_id(measure(catalog, database, less=api.ReadLess(field, look_back=look_back), **more))


def outcome(result):
    return result.scope, result.evaluated_rows, result.failed_rows


def trust(database):
    return database.scalar("select trust from dv_ops.quality_table_status")


@pytest.fixture
def checked(database, tmp_path):
    """A table of ten rows that has a watermark. Gives a function that runs statements and then the rule."""
    hop.record(tmp_path, "t", POSITIVE)
    run(tmp_path, database, f"create table t as {TEN_ROWS}")
    return lambda *statements, **more: run(tmp_path, database, *statements, **more)["positive"]


CHANGES = {  # name: (statements, the rows that the table then has, those that fail)
    "created anew": (["drop table t", f"create table t as {NEGATED}"], 10, 10),
    "truncated and reloaded": (["truncate t", f"insert into t {NEGATED}"], 10, 10),
    "inserted behind": (["insert into t values (5, -1)"], 11, 1),
    "a row of zeros": (["insert into t values (0, 0)"], 11, 0),
    "one for another": (["delete from t where id = 4", "insert into t values (5, -1)"], 10, 1),
    "one for another of its key": (["delete from t where id = 4", "insert into t values (4, -1)"], 10, 1),
    "updated": (["update t set x = -1 where id = 4"], 10, 1),
    "another column": (["alter table t drop column x", "alter table t add column x integer default -1"], 10, 10),
}


@pytest.mark.parametrize(("statements", "rows", "failing"), CHANGES.values(), ids=list(CHANGES))
def test_a_change_behind_the_watermark_has_the_table_read_again(checked, statements, rows, failing):
    assert outcome(checked(*statements)) == ("whole", rows, failing)


def test_an_increment_adds_up_and_counts_the_table(database, tmp_path, checked):
    database.execute("insert into t values (21, 1), (null, 1)")

    (subject,) = measure(tmp_path, database, less=api.ReadLess("id")).subjects

    assert outcome(subject.results[0]) == ("increment", 2, 0)
    assert subject.results[0].adds_up is True
    assert subject.table_rows == 12
    assert trust(database) == "trusted"


def test_a_sample_of_an_increment_does_not_add_up(database, tmp_path, checked):
    database.execute("insert into t values (21, 1)")
    (result,) = measure(tmp_path, database, less=api.ReadLess("id", sample=99.999)).results
    assert (result.scope, result.evaluated_rows, result.adds_up) == ("sample", 1, False)


def test_a_change_within_the_look_back_needs_no_whole_read(checked):
    checked(look_back="4")
    assert outcome(checked("insert into t values (17, -1)", look_back="4")) == ("increment", 4, 1)
    assert outcome(checked("insert into t values (15, -1)", look_back="4")) == ("whole", 12, 2)


def test_a_view_that_is_replaced_or_whose_table_is(database, tmp_path):
    hop.record(tmp_path, "t", POSITIVE)
    steps = [
        (f"create table base as {TEN_ROWS}", "create view t as select id, x from base"),
        ("insert into base values (21, 1)",),
        ("create or replace view t as select id, x + 1 as x from base",),
        ("truncate base", f"insert into base {NEGATED}", "insert into base values (21, 1)"),
    ]
    assert [outcome(run(tmp_path, database, *step)["positive"]) for step in steps] == [
        ("whole", 10, 0), ("increment", 1, 0), ("whole", 11, 0), ("whole", 11, 9),
    ]  # fmt: skip


def test_a_partition_that_is_swapped(postgres, tmp_path):
    hop.record(tmp_path, "t", POSITIVE)
    made = (
        "create table t (id integer, x integer) partition by range (id);"
        "create table old partition of t for values from (0) to (10); create table spare (like t);"
        "create table new partition of t for values from (10) to (30);"
        f"insert into t {TEN_ROWS}; insert into spare select id, -x from old"
    )
    added = "create table next partition of t for values from (30) to (40); insert into t values (30, 1)"
    swapped = "alter table t detach partition old; alter table t attach partition spare for values from (0) to (10)"
    assert [outcome(run(tmp_path, postgres, step)["positive"]) for step in (made, added, swapped)] == [
        ("whole", 10, 0), ("increment", 1, 0), ("whole", 11, 4),
    ]  # fmt: skip


def test_a_row_that_enters_the_filter_as_another_leaves_it(database, tmp_path):
    hop.record(tmp_path, "t", POSITIVE)
    chosen = {"where": "x in (select x from wanted)"}
    database.execute("create table t as select * from (values (1, 1), (1, -1), (2, 2)) as given (id, x)")
    run(tmp_path, database, "create table wanted as select x from t where x > 0", **chosen)

    unchanged = run(tmp_path, database, **chosen)["positive"]
    changed = run(tmp_path, database, "update wanted set x = -1 where x = 1", **chosen)["positive"]

    assert [outcome(unchanged), outcome(changed)] == [("increment", 0, 0), ("whole", 2, 1)]


def test_each_database_has_its_own_watermark(engine, own_database, duck, tmp_path):
    hop.record(tmp_path, "t", POSITIVE)
    production, dev = own_database(engine), own_database(engine)
    steps = [
        (production, f"create table t as {TEN_ROWS}"),
        (dev, f"create table t as {NEGATED}"),
        (production, "insert into t values (21, 1)"),
    ]
    results = [run(tmp_path, *step, history={"connection": duck.url})["positive"] for step in steps]
    assert list(map(outcome, results)) == [("whole", 10, 0), ("whole", 10, 10), ("increment", 1, 0)]


def test_the_run_that_creates_a_history_sets_a_watermark_too(duck, tmp_path):
    hop.record(tmp_path / "rules", "t", POSITIVE)
    apart = {"connection": str(tmp_path / "history.duckdb")}
    statements = (f"create table t as {TEN_ROWS}", "insert into t values (21, 1)")
    found = [outcome(run(tmp_path / "rules", duck, one, history=apart)["positive"]) for one in statements]
    assert found == [("whole", 10, 0), ("increment", 1, 0)]


def test_a_watermark_without_a_state_costs_one_whole_read(checked):
    assert checked("update dv_ops.quality_result set watermark_state = null").scope == "whole"
    assert checked().scope == "increment"


def test_only_the_columns_that_rules_read_are_hashed(duck, tmp_path):
    hop.record(tmp_path, "t", hop.rule("r", "ROW_CONDITION", condition='"a ""b""" > 0', where="KIND.name = 'a'"))
    steps = [
        f'create table t as select id, x as "a ""b""", struct_pack(name := chr(97)) as kind, 0 as note from ({TEN_ROWS})',
        "update t set note = 1",
        "update t set kind = {'name': 'b'} where id = 2",
        'update t set "a ""b""" = 7 where id = 4',
    ]
    assert [run(tmp_path, duck, step)["r"].scope for step in steps] == ["whole", "increment", "whole", "whole"]


def test_the_column_in_where_present_is_hashed(duck, tmp_path):
    hop.record(tmp_path, "t", hop.rule("dated", "NOT_NULL", "day", wherePresent="x"))
    run(tmp_path, duck, "create table t as from (values (1, null, null), (2, 1, 1)) as given (id, x, day)")
    assert outcome(run(tmp_path, duck, "update t set x = 1")["dated"]) == ("whole", 2, 1)


def test_a_condition_on_the_row_as_a_whole_has_every_column_hashed(duck, tmp_path):
    hop.record(tmp_path, "t", hop.rule("r", "ROW_CONDITION", condition="cast(t as varchar) not like '%-%'"))
    run(tmp_path, duck, f"create table t as {TEN_ROWS}")
    assert outcome(run(tmp_path, duck, "update t set x = -1 where id = 2")["r"]) == ("whole", 10, 1)


def test_a_rule_that_looks_beyond_its_row_reads_the_whole_table(database, tmp_path):
    conditions = {
        "subquery": "x in (select x from parent)",
        "clock": "day <= current_date",
        "function": "day <= now()",
        "own function": "is_known(x)",
        "plain": "abs(x) in (1, 2) or (length('now()') > 0 and not (day is null))",
    }
    rules = [hop.rule(name, "ROW_CONDITION", condition=condition) for name, condition in conditions.items()]
    rules += [
        hop.rule("references", "REFERENCES", "x", to="parent"),
        hop.rule("filter", "NOT_NULL", "x", where="day < current_date"),
    ]
    hop.record(tmp_path, "t", *rules)
    body = "select count(*) > 0 from parent where x = given"
    run(
        tmp_path,
        database,
        f"create table t as select *, date '2024-01-01' as day from ({TEN_ROWS}) as given",
        "create table parent as select x from t",
        f"create macro is_known(given) as ({body})"
        if database.engine == "duckdb"
        else f"create function is_known(given integer) returns boolean language sql as '{body}'",
    )

    results = run(tmp_path, database, "delete from parent where x = 1")

    assert [name for name, result in results.items() if result.scope == "increment"] == ["plain"]
    assert [name for name, result in results.items() if result.failed_rows] == [
        "subquery", "own function", "references",
    ]  # fmt: skip


def test_a_share_adds_up_only_while_the_whole_table_keeps_to_it(database, tmp_path):
    hop.record(tmp_path, "t", hop.rule("share", "RANGE", "x", min="2", tolerance="10%"))

    def share(statement):
        result = run(tmp_path, database, statement, look_back="18")["share"]
        return result.status, result.scope, result.adds_up

    assert share(f"create table t as {TEN_ROWS}") == ("pass", "whole", False)
    assert share("insert into t values (21, 5)") == ("pass", "increment", True)
    assert share("insert into t values (22, 0)") == ("pass", "increment", False)  # 1 of these 11, but 2 of all 12
    assert trust(database) == "partial"


def test_a_rule_that_has_judged_no_row_does_not_pass_on_an_empty_increment(database, tmp_path):
    hop.record(tmp_path, "t", POSITIVE, hop.rule("misspelt", "NOT_NULL", "x", where="id < 0"))
    run(tmp_path, database, f"create table t as {TEN_ROWS}")
    results = run(tmp_path, database).values()
    assert [(one.status, one.scope) for one in results] == [("pass", "increment"), ("skip", "whole")]


@pytest.mark.parametrize("found_by", [{"field": None}, {"field": None, "where": "id = 5"}, {}], ids=str)
def test_a_finding_on_rows_behind_the_watermark_is_ended_by_a_whole_read(database, checked, found_by):
    assert checked("insert into t values (5, -1)", **found_by).status == "fail"
    assert outcome(checked("delete from t where id = 5")) == ("whole", 10, 0)
    assert outcome(checked()) == ("increment", 0, 0)
    assert trust(database) == "trusted"


@pytest.mark.parametrize("ending", ["revoked", "expired"])
def test_bad_rows_count_again_when_their_acknowledgement_ends(database, checked, ending):
    checked("insert into t values (21, -1)")
    decide(history_of(database), "ack", Finding("positive"), "known", datetime.now(UTC) + timedelta(1))
    checked()
    if ending == "revoked":
        decide(history_of(database), "revoke", Finding("positive"))
    else:
        database.execute(f"update dv_ops.quality_decision set expires_at = '{datetime.now(UTC):%F %T.%f}'")

    assert [outcome(checked()), outcome(checked())] == [("whole", 11, 1)] * 2


def test_a_pass_that_adds_up_leaves_no_bad_row(database, tmp_path):
    chance, scopes = random.Random(7), set()
    hop.record(tmp_path, "t", POSITIVE)
    database.execute(f"create table t as {TEN_ROWS}")
    for step in range(25):
        new, old, x = 21 + step, chance.randint(1, 21 + step), chance.choice([1, 2, -1])
        changes = [
            *[f"insert into t values ({key}, {x})" for key in (new, new, new - 1, new - 3, old, "null", 999_999_999)],
            f"delete from t where id = {old}; insert into t values ({old}, {x})",
            f"update t set id = {old} where id is null or id > 9999",
        ]
        look_back = chance.choice([None, "3", "3"])
        mend = ["delete from t where x < 0"] * (chance.random() < 0.7)
        result = run(tmp_path, database, *mend, chance.choice(changes), look_back=look_back)["positive"]
        assert result.failed_rows == database.scalar("select count(*) from t where x < 0")
        assert trust(database) == ("broken" if result.failed_rows else "trusted")
        scopes.add((result.scope, result.status, result.adds_up))
    assert scopes == {(scope, status, scope == "increment") for scope in ("whole", "increment") for status in ("pass", "fail")}  # fmt: skip


@pytest.mark.slow
@pytest.mark.exhaustive_on("duckdb")
def test_a_model_that_dbt_builds_anew(database, tmp_path):
    project = DbtProject(tmp_path, database, vars={"dq_history": True})
    rules = [{"id": "positive", "type": "range", "field": "x", "min": 0}]
    tests = [generic("listed", "dq.rules", rules=rules, incremental="id")]
    project.write("models/models.yml", {"models": [{"name": "t", "data_tests": tests}]})

    def built(rows, *commands):
        only_new = "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
        project.write(
            "models/t.sql", "{{ config(materialized='incremental') }} " + f"select * from ({rows}) as r {only_new}"
        )
        status, _ = [project.dbt(*command.split()) for command in commands][-1].outcome("listed")
        (stored,) = database.rows(
            "select rows_failed, scope, rows_evaluated, has_all_rows from dv_ops.quality_result "
            "order by measured_at desc limit 1"
        )
        return status, *stored

    one_more = " union all select 21, 1"
    assert built(TEN_ROWS, "build") == ("pass", 0, "whole", 10, True)
    assert built(TEN_ROWS + one_more, "build") == ("pass", 0, "increment", 1, True)
    assert built(NEGATED + one_more, "build --full-refresh") == ("fail", 10, "whole", 11, True)
    assert built(TEN_ROWS + one_more, "build --full-refresh") == ("pass", 0, "whole", 11, True)
    assert built(NEGATED + one_more, "run --full-refresh", "test") == ("fail", 10, "whole", 11, True)


@pytest.mark.slow
def test_the_failures_that_dbt_allows_are_counted_over_the_table(duck, tmp_path):
    project = DbtProject(tmp_path, duck, vars={"dq_history": True})
    limits = {"error_if": ">1", "warn_if": ">1"}
    project.sources({"t": [generic("positive", "dq.range", limits, column_name="x", min=0, incremental="id")]})
    outcomes = []
    for statement in (
        f"create table t as {TEN_ROWS}",
        "insert into t values (21, -1)",
        "insert into t values (22, -1)",
    ):
        duck.execute(statement)
        outcomes.append(project.dbt("test").outcome("positive")[0])
    assert outcomes == ["pass", "pass", "fail"]
