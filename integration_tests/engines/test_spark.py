"""What is particular to Spark: its types, its quoting, its jobs and its start."""

import json

import pytest

from dq_runner import api
from dq_runner.errors import DqError
from integration_tests.engines.spark import SETTINGS, SparkProject
from integration_tests.history.support import by_id
from integration_tests.rule_cases import PARENTS
from tests import hop
from tests.support import dq_process

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def project(spark, new_database, tmp_path_factory):
    new_database("spark")
    spark.sql(PARENTS.replace("create table parents", "create table parents using parquet"))
    return SparkProject(tmp_path_factory.mktemp("project"), "default")


def test_any_column_type_survives_a_profile(spark, project):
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
    columns = [field for field in subject.profile if "column" not in field]
    assert [(field["nulls"], field["distinct"]) for field in columns] == [(1, 1)] * 7
    assert [field.get("max") for field in columns] == [None] * 5 + ["b", "2.5"]
    assert {field["field"]: field["max"] for field in subject.profile if "column" in field} == {"s.a": "1", "a[*]": "1"}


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


def test_a_contract_and_a_selection_of_nothing(spark, project):
    spark.sql(
        "create view ShipLog as select x as portCode, x as `order`, x as `net kg` from values (1), (1), (null) as t (x)"
    )
    quality = [
        {"id": "nulls", "metric": "nullValues", "mustBe": 0},
        {"id": "made_up", "metric": "sparkle", "mustBe": 0},
        {"id": "theirs", "type": "custom", "engine": "montecarlo", "implementation": "checks: []"},
    ]
    fields = [{"name": name, "required": True, "unique": True} for name in ("portCode", "order", "net kg")]
    fields[0]["quality"] = quality
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "ships", "version": "1.0.0", "status": "active"}
    project.write("ships.odcs.yaml", head | {"schema": [{"name": "ShipLog", "properties": fields}]})
    contract = project.folder / "ships.odcs.yaml"

    results = by_id(project.measure(contract, read=api.ReadOptions(implied=True)))

    assert [(results[name].status, results[name].failed_rows) for name in ("nulls", "made_up", "theirs")] == [
        ("fail", 1), ("error", None), ("error", None),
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
        assert done.status == 2
        assert done.results["one"]["status"] == "error"
        return done.results["one"]["message"], done.err

    message, err = gate()
    assert message.endswith("`missing` cannot be found. Check its name, the connection and your rights.")
    assert [noise for noise in ("stacktrace", "[Stage", "FutureWarning") if noise in err] == []
    assert "Install Java 17 or later" in gate(JAVA_HOME=str(tmp_path))[0]


def test_a_value_that_looks_like_one_of_sparks_variables_stays_text(spark, project, tmp_path):
    spark.sql("create or replace view variable as select '\\u0024{env:HOME}' as text")
    hop.record(tmp_path, "variable", hop.rule("text", "REGEX", "text", pattern=r"[$]\{env:HOME\}"))
    assert [(result.evaluated_rows, result.failed_rows) for result in project.measure(tmp_path).results] == [(1, 0)]
