"""The ways of reading a table: by value, by segment, an increment, a sample. Each is held to the plain count."""

import random
import re
from dataclasses import replace

import pytest

from dq_runner import api
from integration_tests.dbt import random_tests
from integration_tests.dbt.support import dq_test, run_results, with_manifest
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.engines import counting_passes
from integration_tests.history.support import by_id, fill, measure, options
from integration_tests.rule_cases import POSTGRES_NOCASE, create
from tests import hop
from tests.support import dq_run

UNSTORED = {"persist": False}
VALUES = {
    "word varchar(9)": ["a", "A", "a ", "", " ", "bb", "o'c", None],
    "padded char(3)": ["a", "a ", "bb", None],
    "n integer": [-1, 0, 1, 10, 100, None],
    "exact numeric": ["1", "1.0", "1.00", "NaN", None],
    "flag boolean": [True, False, None],
}
DUCKDB_VALUES = {
    name.replace("(9)", " collate nocase"): [value for value in values if value != "NaN"]
    for name, values in VALUES.items()
}


def random_rule(rng, name):
    field = rng.choice(list(VALUES)).split()[0]
    kind, parameters = rng.choice(
        [
            ("NOT_NULL", {}),
            ("NULL_RATIO_MAX", {"maxRatio": "0.2"}),
            ("NOT_EMPTY_STRING", {"trim": rng.choice("YN"), "nullAllowed": rng.choice("YN")}),
            ("ALLOWED_VALUES", {"values": ",".join(rng.sample(["a", "bb", "1", "0", "o'c"], 2))}),
            ("REGEX", {"pattern": rng.choice(["[a-z]+", r"\d", "a "]), "caseSensitive": rng.choice("YN")}),
            ("MAX_LENGTH", {"max": str(rng.randrange(4))}),
            ("RANGE", {"min": "1"}) if field != "flag" else ("MIN_LENGTH", {"min": "5"}),
        ]
    )
    return hop.rule(name, kind, field, **parameters, **({"where": "n > 0"} if rng.random() < 0.2 else {}))


@pytest.mark.parametrize("seed", range(3))
def test_grouping_by_value_gives_the_plain_counts_whatever_the_statistics_say(database, tmp_path, seed):
    rng = random.Random(seed)
    values = VALUES if database.engine == "postgres" else DUCKDB_VALUES
    rows = [tuple(rng.choice(kinds) for kinds in values.values()) for _ in range(8000)]
    columns = ", ".join(values)
    database.execute(*create("plain_rows", columns, rows), "create view plain as select * from plain_rows")
    # The statistics are those of other rows: one value in each column.
    database.execute(*create("grouped", columns, rows[:1] * 8000))
    if database.engine == "postgres":
        database.execute("alter table grouped set (autovacuum_enabled = false)")
        for table in ("grouped", "plain_rows"):  # for the plan that does not read such a column
            database.execute(f"alter table {table} add filled int not null default 1")
    database.execute("analyze grouped", "delete from grouped", "insert into grouped select * from plain_rows")
    rules = [random_rule(rng, f"r{number}") for number in range(60)]
    if database.engine == "postgres":
        database.execute("create or replace view plain as select * from plain_rows")
        rules += [hop.rule("filled", "NOT_NULL", "filled"), hop.rule("one", "RANGE", "filled", max="0")]
    for table in ("grouped", "plain"):
        hop.record(tmp_path, table, *rules)

    planned = measure(tmp_path, database, UNSTORED, dry_run=True).subjects
    grouped, plain = measure(tmp_path, database, UNSTORED).subjects

    assert [["group by" in statement for statement in subject.statements] for subject in planned] == [[True], [False]]
    assert [replace(result, failed_rows_sql=None) for result in grouped.results] == [
        replace(result, failed_rows_sql=None) for result in plain.results
    ]
    assert {result.status for result in plain.results} == {"pass", "fail"}


def test_a_column_is_not_taken_for_one_of_the_grouping(database, tmp_path):
    database.execute(
        "create table t as select n, n % 3 as dq_rows, n % 2 as dq_n4 from generate_series(1, 6000) as s (n)",
        "analyze t",
    )
    rules = [hop.rule(f"{name}{top}", "RANGE", name, max=top) for name in ("dq_rows", "dq_n4", "n") for top in "01"]
    hop.record(tmp_path, "t", *rules)
    results = measure(tmp_path, database, UNSTORED).results
    assert [result.failed_rows for result in results] == [4000, 2000, 3000, 0, 6000, 5999]


def test_dbt_tests_that_count_are_grouped_by_value_and_the_others_are_not(database, tmp_path):
    database.execute(
        'create table t as select n, n % 3 as part, n % 2 as "Side" from generate_series(1, 6000) as s (n)', "analyze t"
    )
    project = DbtProject(tmp_path, database)
    project.write("macros/tests.sql", random_tests.MACROS)
    conditions = {
        "low": "part < 1",
        "high": "part > 0",
        "left": '"Side" = 0',
        "right": '"Side" > 0',
        "late": "n > 5990",
    }
    tests = [generic(name, "rows_where", condition=condition) for name, condition in conditions.items()]
    project.sources({"t": [*tests, generic("total", "table_holds", condition="sum(n) = 0")]})
    project.dbt("parse")

    planned = dq_run("test", project.folder, *with_manifest(project), "--dry-run").out
    dq_test(project, *with_manifest(project))

    assert re.findall(r'group by ("\w+", "\w+")', planned) == ['"Side", "part"']
    assert planned.splitlines()[-1] == "-- 2 scans in all"
    failures = {name: count for name, (_, count) in run_results(project).items()}
    assert failures == {"low": 2000, "high": 4000, "left": 3000, "right": 3000, "late": 10, "total": 1}


SALES = [("NL", "web", n) for n in range(1, 97)] + [
    ("DE", "web", None),
    ("DE", "shop", 5),
    (None, "shop", 200),
    (None, "shop", 200),
]


def test_segments(database, tmp_path):
    database.execute(*create("t", "country varchar(2), channel varchar(9), x integer", SALES))
    rules = {
        "hidden": ("NOT_NULL", "x", {"tolerance": "5%"}),
        "seen": ("NOT_NULL", "x", {"tolerance": "5%", "groupBy": "country"}),
        "pairs": ("MIN_ROW_COUNT", "", {"min": "2", "groupBy": "country,channel"}),
        "filtered": ("MIN_ROW_COUNT", "", {"min": "1", "groupBy": "country", "where": "channel = 'shop'"}),
        "kinds": ("MIN_DISTINCT", "x", {"min": "2", "groupBy": "country"}),
        "mean": ("STATISTIC", "x", {"statistic": "median", "max": "100", "groupBy": "country"}),
        "unique": ("UNIQUE", "x", {"groupBy": "country", "tolerance": "1", "nullAllowed": "false"}),
        "typo": ("NOT_NULL", "x", {"groupBy": "contry"}),
        "broken": ("ROW_CONDITION", "", {"condition": "nope > 1", "groupBy": "channel"}),
    }
    hop.record(tmp_path, "t", *(hop.rule(name, kind, field, **more) for name, (kind, field, more) in rules.items()))

    results = by_id(measure(tmp_path, database))

    assert {
        name: (result.status, [one["segment"] for one in result.segments or ()]) for name, result in results.items()
    } == {
        "hidden": ("pass", []),
        "seen": ("fail", ["DE"]),
        "pairs": ("fail", ["DE, shop", "DE, web"]),
        "filtered": ("pass", []),
        "kinds": ("fail", ["(null)", "DE"]),
        "mean": ("fail", ["(null)"]),
        "unique": ("fail", ["(null)", "DE"]),
        "typo": ("error", []),
        "broken": ("error", []),
    }
    assert (
        results["seen"].detail == "1 of 3 segments by country fails. DE: 1 of 2 rows is null (50%); expected at most 5%"
    )


def test_no_segment_is_lost_in_another(database, tmp_path):
    if database.engine == "postgres":
        database.execute(POSTGRES_NOCASE)
    rows = [
        ("de", "", 1, 1), ("DE", "", 2, 1), ("DE", "", 2, 1), ("a, b", "c", 3, None), ("a", "b, c", 4, 1),
        (None, "", 5, 1), ("(null)", "", 6, None), ('"(null)"', "", 7, 1),
    ]  # fmt: skip
    database.execute(*create("t", "a text collate nocase, b text, k integer, x integer", rows))
    half = hop.rule("half", "NOT_NULL", "x", tolerance="50%", groupBy="a,b")
    hop.record(tmp_path, "t", hop.rule("once", "UNIQUE", "k", groupBy="a"), half)

    results = measure(tmp_path, database, UNSTORED).results

    assert [[one["segment"] for one in result.segments] for result in results] == [["DE"], ['"(null)", ', '"a, b", c']]


def test_segments_share_the_scan_under_dbt_and_are_bounded(postgres, tmp_path):
    postgres.execute(
        "create table t as select n as id, n % 3 as a, n % 5 as b, nullif(n, 7) as x from generate_series(1, 3000) as n"
    )
    project = DbtProject(tmp_path / "dbt", postgres)
    tests = [generic(f"by_{key}", "dq.not_null", column_name="x", tolerance="0.1%", group_by=key) for key in "ab"]
    project.sources({"t": [*tests, generic("all", "dq.not_null", column_name="id")]})
    hop.record(tmp_path / "catalog", "t", *(hop.rule(key, "NOT_NULL", "x", groupBy=key) for key in ("id", "a")))

    with counting_passes(postgres, "t", 3000) as passes:
        tested = project.dbt("test")
    many, few = measure(tmp_path / "catalog", postgres, UNSTORED).results

    assert passes == [1]
    assert [tested.outcome(name) for name in ("by_a", "by_b", "all")] == [("pass", 0), ("fail", 1), ("pass", 0)]
    assert many.status == "error"
    assert "more than 1000 segments" in many.message
    assert few.value == 1


def test_increments(database, tmp_path):
    database.execute(*create("t", "id integer, x integer", [(n, n) for n in range(1, 11)]))
    rules = [hop.rule("present", "NOT_NULL", "x"), hop.rule("unique", "UNIQUE", "x"), hop.rule("rows", "MIN_ROW_COUNT")]
    hop.record(tmp_path, "t", *rules)

    def run(*statements, history=None, **less):
        database.execute(*statements)
        present, *others = measure(tmp_path, database, history, less=api.ReadLess("id", **less)).results
        assert {result.scope for result in others} == {"whole"}
        return present.scope, present.evaluated_rows, "".join(result.status[0] for result in (present, *others))

    assert run() == ("whole", 10, "ppp")
    assert run("insert into t values (11, 11), (12, null)") == ("increment", 2, "fpp")
    assert run() == ("increment", 2, "fpp")
    assert run("update t set x = 1 where id = 12") == ("increment", 2, "pfp")
    assert run("update t set x = 12 where id = 12", history=UNSTORED) == ("increment", 2, "ppp")
    assert run(sample=99.999) == ("sample", 2, "ppp")
    assert run() == ("increment", 2, "ppp")
    assert run() == ("increment", 0, "ppp")
    assert run(look_back="3") == ("increment", 3, "ppp")
    assert run("insert into t values (12, null)") == ("increment", 2, "fpp")  # late, with the watermark's value
    assert run("delete from t where x is null") == ("increment", 0, "ppp")
    assert run("insert into t values (null, 13)") == ("increment", 1, "ppp")
    assert run("delete from t where id > 5") == ("whole", 6, "ppp")
    hop.record(tmp_path, "t", *rules, hop.rule("new", "MAX_ROW_COUNT", max="99"))
    assert run() == ("whole", 6, "pppp")
    assert measure(tmp_path, database, less=api.ReadLess("idd")).counts["error"] == 4


@pytest.mark.parametrize(
    ("kind", "strays"),
    [("bigint", [999_999_999] * 150), ("bigint", [999_999_998, 999_999_999, 10**15]), ("numeric", ["NaN", 5000.5])],
)
def test_a_placeholder_hides_no_new_row(database, tmp_path, kind, strays):
    strays = [value for value in strays if value != "NaN" or database.engine == "postgres"]
    database.execute(*create("t", f"id {kind}, x integer", [(value, 1) for value in [*range(1, 11), *strays]]))
    hop.record(tmp_path, "t", hop.rule("present", "NOT_NULL", "x"))
    measure(tmp_path, database, less=api.ReadLess("id"))
    database.execute("insert into t values (11, null)")

    (result,) = measure(tmp_path, database, less=api.ReadLess("id")).results

    assert (result.scope, result.evaluated_rows, result.failed_rows) == ("increment", 1 + len(strays), 1)


def test_a_placeholder_that_came_first_hides_no_row(database, tmp_path):
    database.execute(*create("t", "id bigint, x integer", [(999_999_999, 1)]))
    hop.record(tmp_path, "t", hop.rule("present", "NOT_NULL", "x"))
    measure(tmp_path, database, less=api.ReadLess("id"))
    database.execute("insert into t values (1, null), (2, 2)")

    (result,) = measure(tmp_path, database, less=api.ReadLess("id")).results

    assert (result.scope, result.evaluated_rows, result.failed_rows) == ("whole", 3, 1)


def test_a_file_does_not_hide_behind_the_watermark_of_another(duck, tmp_path):
    hop.record(tmp_path / "catalog", "t", hop.rule("present", "NOT_NULL", "x"))

    def run(name, rows):
        (tmp_path / name).write_text("id,x\n" + rows)
        asked = {"data": (str(tmp_path / name),), "less": api.ReadLess("id")}
        (result,) = measure(tmp_path / "catalog", duck, {"connection": duck.url}, **asked).results
        return result.scope, result.evaluated_rows, result.failed_rows

    assert run("a.csv", "1,1\n2,2\n") == ("whole", 2, 0)
    assert run("b.csv", "1,1\n2,2\n3,3\n") == ("whole", 3, 0)
    assert run("a.csv", "1,1\n2,2\n3,3\n") == ("increment", 1, 0)
    assert run("a.csv", "1,\n2,2\n3,3\n") == ("whole", 3, 1)


KEYS = {  # name: (what makes the table from `a int, b int`, the rule's fields, its parameters, failing rows, is settled)
    "primary": ("alter table {} add primary key (b)", "b", {}, 0, True),
    "wider": ("alter table {} add primary key (b)", "a,b", {}, 0, True),
    "narrower": ("create unique index on {} (a, b)", "a", {}, 2, False),
    "other": ("create unique index on {} (b) include (a)", "a", {}, 2, False),
    "partial": ("create unique index on {} (a) where b > 1", "a", {}, 2, False),
    "computed": ("create unique index on {} (a, (b + 1))", "a", {}, 2, False),
    "plain": ("create index on {} (a)", "a", {}, 2, False),
    "nulls": ("update {0} set a = null; create unique index on {0} (a)", "a", {"nullsEqual": "Y"}, 3, False),
    "absent": ("update {0} set a = null; create unique index on {0} (a)", "a", {"nullAllowed": "N"}, 3, True),
    "parent": ("alter table {0} add primary key (b); create table kid () inherits ({0}); insert into kid values (9, 1)", "b", {}, 2, False),
    "invalid": ("create index i on {} (a); update pg_index set indisunique = true, indisvalid = false where indexrelid = 'i'::regclass", "a", {}, 2, False),
}  # fmt: skip


def test_a_key_that_the_engine_enforces_is_not_counted_again(postgres, tmp_path):
    for name, (statements, fields, parameters, _, _) in KEYS.items():
        postgres.execute(*create(f"t_{name}", "a int, b int", [(1, 1), (1, 2), (2, 3)]), statements.format(f"t_{name}"))
        hop.record(tmp_path, f"t_{name}", hop.rule(name, "UNIQUE", fields=fields, **parameters))

    results, planned = by_id(measure(tmp_path, postgres, UNSTORED)), measure(tmp_path, postgres, UNSTORED, dry_run=True)

    assert {
        subject.results[0].rule_id: (results[subject.results[0].rule_id].failed_rows, len(subject.statements) == 1)
        for subject in planned.subjects
    } == {name: case[3:] for name, case in KEYS.items()}


def test_a_column_that_the_engine_keeps_from_being_null_is_not_read(postgres, tmp_path):
    tables = ("enforced", "parent", "seen_through")
    for name in tables[:2]:
        postgres.execute(
            f"create table {name} (a int not null, b int)",
            f"insert into {name} select n, nullif(n, 1) from generate_series(1, 6000) as n",
        )
    postgres.execute(
        "create table child () inherits (parent); alter table child alter a drop not null; insert into child values (null, 1)",
        "create view seen_through as select e.a, e.b from generate_series(0, 6000) as n left join enforced as e on e.a = n",
        "analyze",
    )
    for name in tables:
        hop.record(tmp_path, name, hop.rule("a", "NOT_NULL", "a"), hop.rule("b", "NOT_NULL", "b"))

    planned, measured = (measure(tmp_path, postgres, UNSTORED, dry_run=dry_run).subjects for dry_run in (True, False))

    assert ['"a"' in subject.statements[0] for subject in planned] == [False, True, True]
    assert [[result.failed_rows for result in subject.results] for subject in measured] == [[0, 1], [1, 1], [1, 2]]


@pytest.mark.exhaustive_on("duckdb")
def test_increments_by_time_under_dbt(database, tmp_path):
    rows = [
        ("2024-01-01 10:00:00+00", "2024-01-01", 1),
        ("2024-01-02 10:00:00.5+00", "2024-01-02", 2),
        ("9999-01-01 00:00:00+00", "9999-01-01", 3),
    ]
    database.execute(*create("t", "seen timestamptz, day date, x integer", rows))
    project = DbtProject(tmp_path, database, vars={"dq_history": True})
    late = generic(
        "late", "dq.rules", rules=[{"id": "late", "type": "not_null", "field": "x"}], incremental="seen", look_back="2h"
    )
    project.sources(
        {"t": [late, *(generic(key, "dq.not_null", column_name="x", incremental=key) for key in ("seen", "day"))]}
    )

    assert project.dbt_process("test", env={"PGTZ": "Asia/Tokyo", "TZ": "Asia/Tokyo"}).status == 0
    database.execute(
        "insert into t values ('2024-01-02 09:00:00+00', '2024-01-02', null), ('2024-01-03 00:00:00+00', '2024-01-03', 4)"
    )
    results = dq_run("measure", project.folder, "--format", "json").results

    assert {name: (result["scope"], result["evaluated_rows"], result["failed_rows"]) for name, result in results.items()} == {
        "seen": ("whole", 5, 1), "day": ("increment", 4, 1), "late": ("increment", 4, 1),
    }  # fmt: skip


def test_samples(database, tmp_path):
    fill(database, 20_000, nulls=2_000)
    rules = [
        hop.rule("share", "NOT_NULL", "x", tolerance="20%"),
        hop.rule("ratio", "NULL_RATIO_MAX", "x", maxRatio="0.05"),
    ]
    in_full = [
        hop.rule("rows", "NOT_NULL", "x", tolerance="1999"),
        hop.rule("unique", "UNIQUE", "x"),
        hop.rule("count", "MIN_ROW_COUNT"),
    ]
    hop.record(tmp_path, "t", *rules, *in_full)

    def sample(percent, seed=1, **more):
        return by_id(measure(tmp_path, database, UNSTORED, less=api.ReadLess(sample=percent, seed=seed), **more))

    first, again, other = sample(10), sample(10), sample(10, 2)

    assert first == again
    assert (first["share"].evaluated_rows, first["share"].failed_rows) != (
        other["share"].evaluated_rows,
        other["share"].failed_rows,
    )
    assert [(result.scope, result.status) for result in first.values()] == [
        ("sample", "pass"), ("sample", "fail"), ("whole", "fail"), ("whole", "pass"), ("whole", "pass"),
    ]  # fmt: skip
    low, high = first["share"].interval
    assert 1800 < first["share"].evaluated_rows < 2200
    assert low < 0.1 < high
    assert round(high - low, 2) == 0.03
    assert "(in a sample of 10%; of all rows, " in first["share"].message
    assert len(database.rows(first["share"].failed_rows_sql)) == first["share"].failed_rows
    assert first["rows"].failed_rows == 2000
    assert first["count"].value == 20_000
    assert sample(0.000001)["share"].evaluated_rows == 20_000
    assert sample(50, where="x is null")["ratio"].value == 1


def test_a_rule_that_the_sample_gives_no_row_runs_unsampled(database, tmp_path):
    database.execute(
        "create table t as select n as id, case when n = 7 then 1 end as x from generate_series(1, 5000) as s (n)"
    )
    rules = [
        hop.rule("narrow", "NOT_NULL", "x", where="id in (7, 7000)"),
        hop.rule("sparse", "RANGE", "x", min="0"),
        hop.rule("dense", "RANGE", "id", min="0"),
    ]
    hop.record(tmp_path, "t", *rules)
    measure(tmp_path, database, less=api.ReadLess("id"))
    database.execute("insert into t select n, case when n = 8000 then -1 end from generate_series(5001, 9999) as s (n)")

    for scope, field in (("whole", None), ("increment", "id")):
        results = measure(tmp_path, database, UNSTORED, less=api.ReadLess(field, sample=1)).results
        assert [(one.scope, one.failed_rows) for one in results] == [(scope, 1), (scope, 1), ("sample", 0)]


def test_a_dry_run_prints_sql_that_runs_and_reads_nothing(postgres, tmp_path):
    fill(postgres, 5, nulls=2)
    hop.record(tmp_path, "t", hop.rule("present", "NOT_NULL", "x"), hop.rule("unique", "UNIQUE", "x"))

    with counting_passes(postgres, "t", 5) as passes:
        planned = dq_run("measure", tmp_path, "--connect", postgres.url, "--dry-run", "--persist")

    assert planned.status == 0
    assert passes == [0]
    assert planned.out.splitlines()[-1] == "-- 2 scans in all"
    assert [postgres.rows(statement) for statement in planned.out.split(";")[:-1]] == [[(5, 5, 3)], [(0,)]]
    assert postgres.scalar("select count(*) from information_schema.schemata where schema_name = 'dv_ops'") == 0
    assert api.gate(api.measure([str(tmp_path)], options(postgres, dry_run=True))).exit_status == 2
