"""Good and bad rows on Spark: as dbt models, and by `split` from a table to tables."""

import pytest

from dq_runner import api
from dq_runner.engines.spark import Spark
from dq_runner.errors import DqError
from dq_runner.workflows.split import find_load, load
from integration_tests.engines.spark import SparkProject, rows
from tests import hop

pytestmark = pytest.mark.slow

ROWS = "values (1, 5, map('a', 1)), (5, 1, null), (1, null, null) as t (lo, `hi end`, more)"
RULES = [hop.rule("order", "ROW_CONDITION", condition="`hi end` > lo"), hop.rule("low", "RANGE", "lo", max="4")]
RULES += [hop.rule("key", "UNIQUE", "hi end", count="extra")]


@pytest.fixture(scope="module")
def project(spark, new_database, tmp_path_factory):
    new_database("spark")
    spark.sql("create schema parted")
    spark.sql(f"create table parted.t as select * from {ROWS}")
    return SparkProject(tmp_path_factory.mktemp("project"), "parted")


@pytest.fixture
def split(project, tmp_path):
    def run(table="t", load_id=None, **places):
        hop.record(tmp_path, "t", *RULES, table=table)
        done = load(find_load(tmp_path, project.options(load_id=load_id, split=api.SplitOptions(**places))))
        return done.report.subjects[0].split

    return run


def tables(spark, schema):
    names = [name for _, name, is_temporary in rows(spark, f"show tables in {schema}") if not is_temporary]
    return {name: spark.table(f"{schema}.{name}").count() for name in names}


def test_models(spark, project):
    rules = [
        {"type": "ROW_CONDITION", "id": "order", "condition": "`hi end` > lo"},
        {"type": "UNIQUE", "id": "once", "field": "hi end"},
        {"type": "REFERENCES", "id": "known", "field": "lo", "to": "t", "to_field": "lo", "to_where": "lo < 5"},
    ]
    for name in ("accepted", "quarantined"):
        query = f"{{{{ dq.{name}(source('raw', 't'), {rules}) }}}}"
        project.write(f"models/{name}.sql", "{{ config(materialized='table') }}" + query)
    project.sources({"t": []})

    done = project.dbt("run")

    assert done.status == 0, done.log
    assert rows(spark, "select * from parted.accepted") == [(1, 5, {"a": 1})]
    assert rows(spark, "select lo, _dq_errors, typeof(_dq_quarantined_at) from parted.quarantined order by 1") == [
        (1, ["order: in breach of `hi end` > lo"], "timestamp_ntz"),
        (5, ["order: in breach of `hi end` > lo", "known: missing from t.lo"], "timestamp_ntz"),
    ]


def test_split_retry_and_release(spark, split, monkeypatch):
    spark.sql("create view parted.twice as select * from parted.t union all select 1, 5, map('a', 1)")

    def cut_off(engine, statement, run=Spark.execute):
        found = run(engine, statement)
        if statement.startswith("insert into table") and "`good_quarantine`" in statement:
            raise DqError("the driver died")
        return found

    with monkeypatch.context() as patch, pytest.raises(DqError, match="the driver died"):
        patch.setattr(Spark, "execute", cut_off)
        split("twice", good="clean.good")
    assert tables(spark, "clean") == {"good_quarantine": 3}
    retried = split("twice", good="clean.good")
    assert retried.good_rows == 1
    assert retried.quarantined_rows == 3
    assert retried.already_written == ("table:clean.good_quarantine",)
    assert tables(spark, "clean") == {"good": 1, "good_quarantine": 3}

    spark.sql(
        "create table parted.mended as select lo, coalesce(`hi end`, 9) as `hi end`, * except (lo, `hi end`) "
        "from clean.good_quarantine union all "
        "select lo, 7, more, null, _dq_unread, _dq_run_id, _dq_quarantined_at from clean.good_quarantine where `hi end` = 5"
    )
    split("mended", good="clean.good", quarantine="table:mended", quarantine_mode="overwrite")

    assert rows(spark, "select lo, `hi end` from clean.good order by 2") == [(1, 5), (1, 7), (1, 9)]
    assert rows(spark, "select lo, size(_dq_errors) from parted.mended order by 1") == [
        (1, 1),
        (5, 2),
    ]  # the repeat stays
    assert set(tables(spark, "clean")) == {"good", "good_quarantine"}


def test_split_refuses_a_file_and_leaves_no_staged_table(spark, split, tmp_path):
    before = tables(spark, "parted")
    with pytest.raises(DqError, match="no row passes through the driver"):
        split(quarantine=str(tmp_path / "bad.csv"))
    assert tables(spark, "parted") == before
