"""A Spark frame is measured in its own session."""

import pytest

import dq_runner as dq
from integration_tests.frames.support import rule

pytestmark = pytest.mark.slow


def test_a_spark_frame_is_gated_and_split_where_it_is(spark):
    frame = spark.sql("select id, cast(id - 2 as decimal(9, 2)) as amount, array(id) as items from range(5)").cache()
    customers, views = spark.range(4), len(spark.catalog.listTables())
    rules = [
        rule("range", "amount", id="known", min=0),
        rule("references", "id", to="customers"),
        rule("sql_assertion", sql="select * from orders where id = 3", severity="warning"),
    ]
    mode = spark.conf.get("spark.sql.ansi.enabled")

    done = dq.split(rules, data={"orders": frame, "customers": customers})

    assert [result.failed_rows for result in done.report.results] == [2, 1, 1]
    assert (done.good.schema, done.quarantined.dtypes) == (frame.schema, frame.dtypes)
    assert sorted(row.id for row in done.good.collect()) == [2, 3]
    assert sorted((row.id, row._dq_errors) for row in done.quarantined_with_reasons.collect())[0] == (
        0,
        ["known: below 0"],
    )
    assert sorted(row.id for row in done.report.failing_rows("known").collect()) == [0, 1]
    assert (len(spark.catalog.listTables()), spark.conf.get("spark.sql.ansi.enabled")) == (views, mode)
    assert frame.storageLevel.useMemory
    frame.unpersist()
    with pytest.raises(dq.DqError, match="for you to write"):
        dq.split(rules[:1], data=frame, good="good.parquet", quarantine="bad.parquet")


def test_the_parts_are_the_rows_that_were_judged(spark):
    spark.sql("create table arriving using parquet as select 1 as x")
    done = dq.split([rule("max_row_count", max=1)], data=spark.table("arriving"))
    spark.sql("insert into arriving values (2)")

    assert [row.x for row in done.good.collect()] == [1]
    spark.sql("drop table arriving")
