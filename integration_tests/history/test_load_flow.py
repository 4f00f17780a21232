"""One load from end to end, by the runner and by plain dbt: the gate on its source, the load, and the alert on its target."""

import json

import pytest

from integration_tests.dbt_project import DbtProject
from integration_tests.docs.reader import blocks, page
from integration_tests.history.support import counts
from integration_tests.rule_cases import create
from tests import hop
from tests.support import dq_run

SOURCE, TARGET = f"{hop.NAMESPACE}/orders", f"{hop.NAMESPACE}/sales"


@pytest.fixture(scope="module", params=["runner", "dbt"])
def flow(request, engine, new_database, tmp_path_factory):
    database, folder = new_database(engine), tmp_path_factory.mktemp("flow")
    catalog = folder / "catalog"
    database.execute(*create("orders", "id integer, amount integer", [(1, 10), (2, 20), (3, 30), (4, 101)]))
    in_range = hop.rule("amount-range", "RANGE", "amount", "WARNING", min="0", max="100")
    hop.record(catalog, "orders", hop.rule("id-present", "NOT_NULL", "id"), in_range)
    hop.record(
        catalog, "sales", hop.rule("rows", "MIN_ROW_COUNT"), hop.rule("paid", "NOT_NULL", "amount"), type="DV_HUB"
    )
    load = "create table sales as select id, nullif(amount, 10) as amount from orders where id > 0 and amount <= 100"
    if request.param == "runner":
        gate = ("gate", catalog, *database.arguments, "--persist", "--environment", "dev", "--load-id", "L1")
        gate += ("--alert-sinks", "log,ops_table")
        pre = dq_run(*gate, "--subject", "orders", "--lifecycle", "PRE_UPDATE", "--run-id", "pre")
        database.execute(load)
        gate += ("--disposition", "ALERT_ONLY")
        post = dq_run(*gate, "--subject", "sales", "--lifecycle", "POST_UPDATE", "--run-id", "post")
    else:
        project = DbtProject(folder / "dbt", database, vars={"dq_history": True, "dq_ops_table": True})
        assert dq_run("generate", catalog, "--into", project.folder).status == 0
        pre = project.dbt("test", "--selector", "dq_pre_update", env={"DQ_LOAD_ID": "L1", "DQ_RUN_ID": "pre"})
        database.execute(load)
        post = project.dbt("test", "--selector", "dq_post_update", env={"DQ_LOAD_ID": "L1", "DQ_RUN_ID": "post"})
    assert pre.status == 0, (pre, post)
    assert post.status == 0, (pre, post)
    return database


def rows(database, columns, table, rest=""):
    return database.rows(f"select {columns} from dv_ops.quality_{table} {rest}")


def test_tables(flow):
    run = "quality_run_id, lifecycle, load_id, subject_count, finding_count, infra_error_count, success"
    assert rows(flow, run, "run", "order by measured_at") == [
        ("pre", "PRE_UPDATE", "L1", 1, 1, 0, True),
        ("post", "POST_UPDATE", "L1", 1, 1, 0, True),
    ]
    assert rows(flow, "subject_key, row_count", "profile_subject", "order by 1") == [(SOURCE, 4), (TARGET, 3)]
    assert rows(flow, "subject_key, rule_id, field_name, message", "finding", "order by 1") == [
        (SOURCE, "amount-range", "amount", "1 of 4 rows is outside 0 to 100"),
        (TARGET, "paid", "amount", "1 of 3 rows is null"),
    ]
    assert rows(flow, "quality_run_id, disposition_mode, disposition_failed", "alert") == [
        ("post", "ALERT_ONLY", False)
    ]
    assert rows(flow, "rule_id, rows_evaluated, rows_passed, rows_null, value", "result", "order by 1") == [
        ("amount-range", 4, 3, 0, 1),
        ("id-present", 4, 4, 0, 0),
        ("paid", 3, 2, 1, 1),
        ("rows", 3, None, None, 3),
    ]
    ((query,),) = rows(flow, "failed_rows_sql", "result", "where rule_id = 'amount-range'")
    assert flow.rows(query) == [(4, 101)]
    assert counts(flow, "run_detail", "subject_detail", "decision", "notification", "format") == [2, 2, 0, 0, 1]


def test_views(flow):
    status = rows(
        flow, "is_trusted, since = measured_at, score, warned", "subject_status", f"where subject_key = '{SOURCE}'"
    )
    assert status == [(True, True, 50, 1)]
    assert rows(flow, "rule_id, first_seen = last_seen, is_acknowledged", "open_findings", "order by 1") == [
        ("amount-range", True, False),
        ("paid", True, False),
    ]
    of_the_source = "where quality_run_id = 'pre' and level not like 'subject_%' order by 1, 2, 3"
    assert rows(flow, "level, field_name, dimension, score", "scores", of_the_source) == [
        ("dimension", None, "completeness", 100),
        ("dimension", None, "validity", 0),
        ("field", "amount", None, 0),
        ("field", "id", None, 100),
        ("overall", None, None, 50),
        ("subject", None, None, 50),
    ]
    trend = rows(flow, "value, change, upper_limit, failed_share", "trends", "where rule_id = 'amount-range'")
    assert trend == [(1, None, 0, 0.25)]
    sides = "subject_key, load_id, pre_row_count, pre_score, post_row_count, post_score"
    assert rows(flow, sides, "load_comparison", "order by 1") == [
        (SOURCE, "L1", 4, 50, None, None),
        (TARGET, "L1", None, None, 3, 50),
    ]
    export = "data_source, job_quality_result, job_dimension_result, job_rows_scanned, rule_passed, rule_rows_passed"
    ((source, job, dimensions, *rule),) = rows(flow, export, "dataplex_export", "where rule_dimension = 'VALIDITY'")
    assert source["table_id"] == "orders"
    assert job["passed"] is False
    assert job["score"] == 50
    assert rule == [4, False, 3]
    dimensions = json.loads(dimensions) if isinstance(dimensions, str) else dimensions
    assert dimensions["VALIDITY"] == {"passed": False, "score": 0}


def test_the_queries_for_analysts(flow):
    queries = blocks(page("docs/guides/trust-a-table.md"), "sql")
    assert [len(flow.rows(query)) for query in queries] == [1, 2, 1, 2, 2]
