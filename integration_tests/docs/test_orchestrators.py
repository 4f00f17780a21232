"""The guide's DAG and assets, in the real Airflow and Dagster: bad data stops what is downstream, and good data does not."""

import pytest

from integration_tests.docs.reader import Reader, on_duckdb, page, section
from tests.support import ROOT, absent, dq_run, run

pytestmark = pytest.mark.slow

GUIDE = page("docs/guides/pipelines.md")


def program(tool):
    path = ROOT / ".venv/other-tools" / tool / "bin" / tool
    if not path.exists():
        absent(f"{tool} is not installed; `make other-tools` installs it")
    return path


def acknowledge_all_findings(folder):
    query = on_duckdb(folder / "dq-demo/shop.duckdb")
    for subject, rule in query("select subject_key, rule_id from dv_ops.quality_open_findings"):
        words = ("--subject", subject, "--rule", rule, "--comment", "Known")
        assert dq_run("history", "ack", "dq-demo", *words, cwd=folder).status == 0


def test_airflow(demo):
    Reader(demo).follow(section(GUIDE, "Airflow"))
    variables = {"AIRFLOW_HOME": str(demo), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}

    def airflow(*words):  # a task that fails logs its traceback, which `run` would take for one of dq's
        script = '"$@" > log 2>&1; status=$?; grep -v Traceback log; exit $status'
        return run("sh", "-c", script, "sh", program("airflow"), *words, cwd=demo, env=variables)

    assert airflow("db", "migrate").status == 0
    stopped = airflow("dags", "test", "orders")
    assert "Gate closed" in stopped.out
    assert (stopped.status, "Loading the orders" in stopped.out) == (1, False)

    acknowledge_all_findings(demo)
    loaded = airflow("dags", "test", "orders")
    assert (loaded.status, "Loading the orders" in loaded.out) == (0, True)


def test_dagster(demo):
    Reader(demo).follow(section(GUIDE, "Dagster"))
    script = """
from definitions import defs
done = defs.resolve_implicit_global_asset_job_def().execute_in_process(raise_on_error=False)
print(done.success)
"""

    def materialize():
        return run(program("dagster").with_name("python"), "-c", script, cwd=demo).out.splitlines()

    assert materialize() == ["Staging the orders", "False"]
    acknowledge_all_findings(demo)
    assert materialize() == ["Staging the orders", "Building the revenue", "True"]
