"""The table of cases, profiles and reading less, on a local Spark that this process starts and dbt-spark then shares."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from dq_runner import api
from dq_runner.errors import DqError
from integration_tests.history.support import by_id
from integration_tests.local_spark import SETTINGS, ZONES, SparkProject, in_zone
from integration_tests.rule_cases import CASES, ERROR_CASES, PARENTS, Sql, check
from integration_tests.test_rules import IDS, as_dbt_test, as_hop_rule, cases_for
from tests import hop
from tests.support import dq_process

pytestmark = pytest.mark.slow

TYPES = [
    (r"varchar\(\d+\)", "string"),
    ("text collate nocase", "string collate utf8_lcase"),
    ("double precision", "double"),
    ("timestamp with time zone", "timestamp_ltz"),
    (r"timestamp\b", "timestamp_ntz"),
    (r"struct\((\w+) (\w+)\)", r"struct<\1: \2>"),
]
SPELLINGS = [
    (
        r"\(current_timestamp - (interval '[^']+')\) at time zone ('[^']+')",
        r"convert_timezone(\2, localtimestamp() - \1)",
    ),
    (r"current_timestamp at time zone 'UTC'", "convert_timezone('UTC', localtimestamp())"),
    (r"\{'a': (\w+)\}", r"named_struct('a', \1)"),
    ("double precision", "double"),
]
PLAIN_DBT = [name for number, name in enumerate(CASES) if number % 6 == 0 and name not in ERROR_CASES]
"""dbt's way in is the same on every engine, and each node costs Spark most of a second."""


def spelt(text, replacements):
    for pattern, replacement in replacements:
        text = re.sub(pattern, replacement, text)
    return text


def literal(value):
    if isinstance(value, Sql):
        return spelt(value, SPELLINGS)
    if isinstance(value, str):
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"
    return "null" if value is None else f"'{value}'"


def create_view(spark, name, columns, rows):
    declared = [
        re.fullmatch(r'("(?:[^"]|"")+"|\w+) (.*)', column).groups() for column in re.split(r", (?!\d)", columns)
    ]
    selects = [
        "select "
        + ", ".join(
            f"cast({literal(value)} as {spelt(kind, TYPES)}) as `{field.strip(chr(34)).replace(chr(34) * 2, chr(34))}`"
            for value, (field, kind) in zip(row if isinstance(row, tuple) else (row,), declared, strict=True)
        )
        for row in rows or [(None,) * len(declared)]
    ]
    spark.sql(f"create view {name} as {' union all '.join(selects)}{'' if rows else ' where false'}")


@pytest.fixture(scope="module")
def project(spark, tmp_path_factory):
    spark.sql(PARENTS.replace("create table parents", "create table parents using parquet"))
    return SparkProject(tmp_path_factory.mktemp("project"), "default")


@pytest.fixture(scope="module")
def results(spark, project, tmp_path_factory):
    catalog = tmp_path_factory.mktemp("catalog")
    for name, case in cases_for("spark").items():
        create_view(spark, name, case.columns, case.rows)
        hop.record(catalog, name, as_hop_rule(name, case.rule))
    project.sources(
        {IDS[name]: [as_dbt_test(IDS[name], CASES[name].rule)] for name in PLAIN_DBT if IDS[name] in cases_for("spark")}
    )
    return by_id(project.measure(catalog, threads=2)), by_id(api.measure([str(project.folder)]))


@pytest.mark.parametrize("name", [name for name in CASES if IDS[name] in cases_for("spark")])
def test_case(name, spark, results):
    by_runner, by_dbt = results
    check(CASES[name], by_runner[IDS[name]].document(), lambda query: spark.sql(query).count())
    if name in PLAIN_DBT:
        check(CASES[name], by_dbt[IDS[name]].document(), lambda query: CASES[name].failed)


def test_any_column_type_survives_a_profile(spark, project):  # G17
    spark.sql(
        "create table odd using parquet as select * from values (map('a', 1), named_struct('a', 1), array(1), true, x'00', 'b', 2.5),"
        " (null, null, null, null, null, null, null) as t (m, s, a, b, y, w, n)"
    )
    options = api.MeasureOptions(
        connections=api.Connections(profiles_dir=project.folder),
        table="odd",
        profile=api.ProfileOptions(full=True, values=True),
    )
    (subject,) = api.measure([], options).subjects
    assert [(field["nulls"], field["distinct"]) for field in subject.profile] == [(1, 1)] * 7
    assert [field.get("max") for field in subject.profile] == [None] * 5 + ["b", "2.5"]


@pytest.mark.parametrize("zone", ZONES)
def test_freshness_is_the_same_in_every_zone(spark, project, tmp_path, zone):  # G19
    then = datetime.now(UTC) - timedelta(minutes=90)
    spark.sql(f"create or replace view late as select timestamp '{then}' as x, timestamp_ntz '{then:%F %T}' as y")
    rules = [hop.rule(f"{field}{age}", "FRESHNESS", field, maxAge=age) for field in "xy" for age in ("1h", "2h")]
    hop.record(tmp_path, "late", *rules)

    with in_zone(spark, zone):
        results = project.measure(tmp_path).results

    assert [result.status for result in results] == ["fail", "pass", "fail", "pass"]
    assert all(90 * 60 <= result.value < 120 * 60 for result in results)


def test_a_column_in_double_quotes_is_not_taken_for_a_text(spark, project, tmp_path):
    spark.sql("create or replace view quoted as select cast(null as string) as Note, 1 as id")
    rules = [
        hop.rule("row", "ROW_CONDITION", condition='"note" is not null'),
        hop.rule("filter", "NOT_NULL", "Note", where='"Note" is null'),
        hop.rule("table", "TABLE_CONDITION", condition='count("Note") > 0'),
        hop.rule("query", "SQL_ASSERTION", sql='select 1 from ${schemaTable} where "Note" is null'),
        hop.rule("other", "REFERENCES", "id", to="quoted", toWhere='"Note" is not null'),
        hop.rule("text", "ROW_CONDITION", condition='`Note` = "other"'),
    ]
    hop.record(tmp_path, "quoted", *rules)

    *mistaken, text = project.measure(tmp_path).results

    assert [(one.status, "which is a text on spark" in one.message) for one in mistaken] == [("error", True)] * 5
    assert (text.status, text.failed_rows) == ("fail", 1)


def test_segments_samples_increments_and_history_elsewhere(spark, project, duck, tmp_path):
    spark.sql(
        "create table t using parquet as select id, id % 4 as part, nullif(id, 3) as x, '\\u0024{env:HOME}' as text from range(2000)"
    )
    by_part = hop.rule("parts", "NOT_NULL", "x", tolerance="0.1%", groupBy="part", severity="INFO")
    hop.record(tmp_path, "t", by_part, hop.rule("text", "REGEX", "text", pattern=r"[$]\{env:HOME\}"))
    stored = {"history": api.HistoryOptions(persist=True, connection=duck.url, strict=True), "less": api.ReadLess("id")}

    first = project.measure(tmp_path, **stored)
    spark.sql("insert into t values (2000, 0, 1, 'other')")
    second = project.measure(tmp_path, **stored)
    empty = project.measure(tmp_path, where="id < 0")
    sampled = project.measure(tmp_path, less=api.ReadLess(sample=50))

    assert [(result.status, result.value) for result in first.results] == [("warn", 1), ("pass", 0)]
    assert [(result.scope, result.evaluated_rows, result.failed_rows) for result in second.results] == [
        ("increment", 1, 0),
        ("increment", 1, 1),
    ]
    assert [(result.status, result.evaluated_rows) for result in empty.results] == [("pass", 0)] * 2
    assert [(result.scope, 900 < result.evaluated_rows < 1100) for result in sampled.results] == [("sample", True)] * 2


def test_a_contract_and_a_selection_of_nothing(spark, project):  # G01, G29, G30
    spark.sql(
        "create view ShipLog as select x as portCode, x as `order`, x as `net kg` from values (1), (1), (null) as t (x)"
    )
    quality = [
        {"id": "nulls", "metric": "nullValues", "mustBe": 0},
        {"id": "made_up", "metric": "sparkle", "mustBe": 0},
        {"id": "theirs", "type": "custom", "engine": "soda", "implementation": "checks: []"},
    ]
    fields = [{"name": name, "required": True, "unique": True} for name in ("portCode", "order", "net kg")]
    fields[0]["quality"] = quality
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "ships", "version": "1.0.0", "status": "active"}
    project.write("ships.odcs.yaml", head | {"schema": [{"name": "ShipLog", "properties": fields}]})
    contract = project.folder / "ships.odcs.yaml"

    results = by_id(project.measure(contract, read=api.ReadOptions(implied=True)))

    assert [(results[name].status, results[name].failed_rows) for name in ("nulls", "made_up", "theirs")] == [
        ("fail", 1), ("error", None), ("skip", None),
    ]  # fmt: skip
    assert sorted((one.type, one.failed_rows) for name, one in results.items() if name.endswith(("required", "unique"))) == [
        *[("NOT_NULL", 1)] * 3, *[("UNIQUE", 2)] * 3,
    ]  # fmt: skip
    with pytest.raises(DqError, match=r"(?i)nothing|no rule"):
        project.measure(
            contract, read=api.ReadOptions(filters={"id": ("nuls",)}), history=api.HistoryOptions(persist=True)
        )
    assert not spark.catalog.databaseExists("dv_ops")


def test_a_timeout_cancels_the_job(spark, project, tmp_path):
    slow = hop.rule(
        "slow",
        "SQL_ASSERTION",
        sql="select * from range(10000000000000) where hash(id) = id + 1",
        queryTimeoutSeconds="1",
    )
    hop.record(tmp_path, "parents", slow, hop.rule("after", "UNIQUE", "id"))
    results = project.measure(tmp_path).results
    assert [(result.status, "time limit of 1 s" in result.message) for result in results] == [
        ("error", True),
        ("pass", False),
    ]
    assert list(spark.sparkContext.statusTracker().getActiveJobsIds()) == []


def test_a_process_of_its_own_prints_only_what_dq_has_to_say(spark, tmp_path):
    settings = {key: value for key, value in SETTINGS.items() if key != "spark.log.level"}
    target = {"type": "spark", "method": "session", "server_side_parameters": settings}
    (tmp_path / "profiles.yml").write_text(json.dumps({"lake": {"outputs": {"SHOP": target}}}))
    hop.record(tmp_path / "rules", "missing", hop.rule("one", "NOT_NULL", "x"))

    def gate(**env):
        env |= {"SPARK_LOCAL_IP": "127.0.0.1"}
        done = dq_process("gate", "rules", "--profiles-dir", ".", "--format", "json", cwd=tmp_path, env=env)
        assert (done.status, done.results["one"]["status"]) == (2, "error")
        return done.results["one"]["message"], done.err

    message, err = gate()
    assert message.endswith("`missing` cannot be found. Check its name, the connection and your rights.")
    assert [noise for noise in ("stacktrace", "[Stage", "FutureWarning") if noise in err] == []
    assert "Install Java 17 or later" in gate(JAVA_HOME=str(tmp_path))[0]
