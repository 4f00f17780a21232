"""The retail sample's flow under one load id: the source gate, a load, and the alert on a target."""

# ruff: noqa: E501
import json
import shutil

import pytest

from integration_tests import retail
from integration_tests.dbt_project import DbtProject
from integration_tests.history.support import counts
from tests import hop
from tests.support import dq_run

pytestmark = pytest.mark.slow

DEMO = f"{retail.SOURCES}/E2E-customer-demo"
TARGET = "hop/retail-example/models/retail-360/customer_current"
LOAD = "create table customer_current as select customer_id, nullif(segment, case when customer_id = 1 then segment end) as segment, loyalty_tier from customer_demo"


@pytest.fixture(scope="module", params=["runner", "dbt"])
def flow(request, engine, new_database, tmp_path_factory):
    """The sample has no record with all the fields of its target rule set, so a copy of it gets one."""
    database, folder = new_database(engine), tmp_path_factory.mktemp("flow")
    project = shutil.copytree(retail.project(), folder / "retail", copy_function=shutil.copyfile)
    for path in (project, *project.rglob("*")):
        path.chmod(0o755)
    namespace, _, name = TARGET.rpartition("/")
    hop.record(project / "work/edw-catalog", name, namespace=namespace, connection="Vault", type="BV_TABLE")
    retail.create_sources(database)
    database.execute("update customer_demo set demo_score = 101 where customer_id = 2")
    sources, target = ("--group", "retail-sources"), ("--subject", name, "--rule-set", "retail-target-quality")
    if request.param == "runner":
        common = ("gate", project, "--connect", database.url, "--persist", "--environment", "dev", "--load-id", "L1")
        pre = dq_run(
            *common, *sources, "--lifecycle", "PRE_UPDATE", "--run-id", "pre", "--alert-sinks", "log,ops_table"
        )
        database.execute(LOAD)
        post = dq_run(
            *(*common, *target, "--lifecycle", "POST_UPDATE", "--run-id", "post"),
            *("--disposition", "ALERT_ONLY", "--alert-sinks", "log,ops_table"),
        )
    else:
        dbt = DbtProject(folder / "dbt", database, vars={"dq_history": True, "dq_ops_table": True})
        assert [dq_run("generate", project, *scope, "--into", dbt.folder).status for scope in (sources, target)] == [
            0,
            0,
        ]
        pre = dbt.dbt("test", "--selector", "dq_pre_update", env={"DQ_LOAD_ID": "L1", "DQ_RUN_ID": "pre"})
        database.execute(LOAD)
        post = dbt.dbt("test", "--selector", "dq_post_update", env={"DQ_LOAD_ID": "L1", "DQ_RUN_ID": "post"})
    assert pre.status == 0, (pre, post)
    assert post.status == 0, (pre, post)
    return database


def rows(database, columns, table, rest=""):
    return database.rows(f"select {columns} from dv_ops.quality_{table} {rest}")


def test_tables(flow):
    run = "quality_run_id, lifecycle, load_id, subject_count, finding_count, blocking_count, warning_count, infra_error_count, success"
    assert rows(flow, run, "run", "order by measured_at") == [
        ("pre", "PRE_UPDATE", "L1", 12, 1, 0, 1, 0, True),
        ("post", "POST_UPDATE", "L1", 1, 2, 0, 2, 0, True),
    ]
    assert json.loads(flow.scalar("select subjects_json from dv_ops.quality_run where quality_run_id = 'post'")) == [
        TARGET
    ]
    assert rows(
        flow, "lifecycle, row_count, row_count_exact, count(*)", "profile_subject", "group by 1, 2, 3 order by 1"
    ) == [
        ("POST_UPDATE", 3, True, 1),
        ("PRE_UPDATE", 3, True, 12),
    ]
    assert rows(
        flow,
        "field_name, null_count, non_null_count, top_values_json",
        "profile_field",
        "where quality_run_id = 'post' order by 1",
    ) == [
        ("customer_id", 0, 3, None),
        ("loyalty_tier", 0, 3, None),
        ("segment", 1, 2, None),
    ]
    assert rows(flow, "quality_run_id, finding_seq, subject_key, rule_id, severity, field_name, message", "finding", "order by 1 desc, 2") == [
        ("pre", 0, DEMO, "demo-score-range", "WARNING", "demo_score", "1 of 3 rows is outside 0 to 100"),
        ("post", 0, TARGET, "sat-demo-segment-domain", "WARNING", "segment", "1 of 3 rows is null or not one of ONLINE, RETAIL, WHOLESALE"),
        ("post", 1, TARGET, "sat-demo-null-ratio-segment", "WARNING", "segment", "1 of 3 rows is null, so the ratio is 0.33333333; expected at most 0.01"),
    ]  # fmt: skip
    assert rows(flow, "quality_run_id, disposition_mode, disposition_failed", "alert") == [
        ("post", "ALERT_ONLY", False)
    ]
    assert rows(flow, "rule_id, status, rows_evaluated, rows_passed, rows_null, value", "result", "where quality_run_id = 'post' order by result_seq") == [
        ("target-not-empty", "pass", 3, None, None, 3),
        ("hub-customer-bk-not-null", "pass", 3, 3, 0, 0),
        ("sat-demo-segment-domain", "warn", 3, 2, 1, 1),
        ("sat-demo-loyalty-domain", "pass", 3, 3, 0, 0),
        ("sat-demo-null-ratio-segment", "warn", 3, 2, 1, 1 / 3),
        ("hub-customer-min-distinct-bk", "pass", 3, None, None, 3),
    ]  # fmt: skip
    assert (
        len(
            flow.rows(
                flow.scalar("select failed_rows_sql from dv_ops.quality_result where rule_id = 'demo-score-range'")
            )
        )
        == 1
    )
    assert rows(flow, "environment, has_all_rules, count(*)", "run_detail join dv_ops.quality_subject_detail using (quality_run_id)", "group by 1, 2") == [
        ("dev", True, 13)
    ]  # fmt: skip
    assert counts(flow, "result", "profile_field", "field_detail", "decision", "notification", "format") == [
        33,
        18,
        18,
        0,
        0,
        1,
    ]


def test_views(flow):
    assert rows(flow, "status, count(*), count(broken_since)", "rule_status", "group by 1 order by 1") == [
        ("pass", 30, 0),
        ("warn", 3, 3),
    ]
    assert rows(flow, "subject_key, is_trusted, since = measured_at, score, rules, warned", "subject_status", "where status <> 'pass' order by 1") == [
        (TARGET, True, True, 66.67, 6, 2),
        (DEMO, True, True, 80, 5, 1),
    ]  # fmt: skip
    assert rows(flow, "rule_id, first_seen = last_seen, is_acknowledged", "open_findings", "order by 1") == [
        (rule, True, False) for rule in ("demo-score-range", "sat-demo-null-ratio-segment", "sat-demo-segment-domain")
    ]
    assert rows(flow, "level, field_name, dimension, score", "scores", "where quality_run_id = 'post' and level not like 'subject_%' order by 1, 2, 3") == [
        ("dimension", None, "completeness", 66.67),
        ("dimension", None, "uniqueness", 100),
        ("dimension", None, "validity", 50),
        ("field", "customer_id", None, 100),
        ("field", "loyalty_tier", None, 100),
        ("field", "segment", None, 0),
        ("overall", None, None, 66.67),
        ("subject", None, None, 66.67),
    ]  # fmt: skip
    assert rows(flow, "value, change, upper_limit, failed_share", "trends", "where rule_id = 'demo-score-range'") == [
        (1, None, 0, 1 / 3)
    ]
    sides = "subject_key, load_id, pre_row_count, pre_score, post_row_count, post_score"
    assert rows(flow, sides, "load_comparison", "where coalesce(pre_score, post_score) < 100 order by 1") == [
        (TARGET, "L1", None, None, 3, 66.67),
        (DEMO, "L1", 3, 80, None, None),
    ]
    export = "data_source, job_quality_result, job_dimension_result, job_rows_scanned, rule_dimension, rule_passed, rule_rows_passed, rule_threshold_percent"
    ((source, job, dimensions, *rule),) = rows(flow, export, "dataplex_export", "where rule_name = 'demo_score range'")
    assert source["table_id"] == "customer_demo"
    assert job["passed"] is False
    assert job["score"] == 80
    assert rule == [3, "VALIDITY", False, 2, 100]
    assert (json.loads(dimensions) if isinstance(dimensions, str) else dimensions)["VALIDITY"] == {
        "passed": False,
        "score": 66.67,
    }
    assert counts(flow, "subject_status", "trends", "load_comparison", "dataplex_export", "acknowledgements") == [
        13,
        33,
        13,
        33,
        0,
    ]
