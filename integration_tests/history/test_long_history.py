"""What a run reads of history on PostgreSQL does not grow with the runs that have piled up."""

import time

import pytest

from dq_runner import api
from integration_tests.history.support import fill, history_of, measure
from tests import hop

TABLES = ("quality_result", "quality_bucket")


def add_earlier_days(database, first, last):
    """Stores the first run again for each of these earlier days. On every fifth day its rules fail."""
    cells = {
        "quality_run_id": "quality_run_id || day",
        "measured_at": "measured_at - day * interval '1 day'",
        "as_of": "as_of - day * interval '1 day'",
        "bucket": "bucket - day * 86400000000",
        "status": "case when day % 5 = 0 then 'fail' else 'pass' end",
    }
    for table in TABLES:
        columns = (
            f"select column_name from information_schema.columns where table_name = '{table}' order by ordinal_position"
        )
        items = ", ".join(cells.get(name, name) for (name,) in database.rows(columns))
        database.execute(
            f"insert into dv_ops.{table} select {items} from dv_ops.{table}, generate_series({first}, {last}) as day "
            "where quality_run_id = 'first' order by day desc",
            f"analyze dv_ops.{table}",
        )


def rows_read(database):
    others = "select count(*) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()"
    while database.scalar(f"{others} and backend_type = 'client backend'"):  # a backend reports as it exits
        time.sleep(0.02)
    counts = (("seq_tup_read", "pg_stat_user_tables"), ("idx_tup_read", "pg_stat_user_indexes"))
    return sum(int(database.scalar(f"select sum({n}) from {view} where relname in {TABLES}")) for n, view in counts)


@pytest.mark.parametrize("learners", [None, "named"])
def test_five_times_the_runs_cost_no_more_rows(postgres, tmp_path, learners):
    fill(postgres, 1)
    rules = [
        hop.rule("present", "NOT_NULL", "x"),
        hop.rule("rows", "ROW_COUNT_DELTA", maxChange="0"),
        hop.rule("each", "ROW_COUNT_DELTA", maxChange="0", groupBy="x"),
    ]
    hop.record(tmp_path, "t", *rules)
    key = measure(tmp_path, postgres, less=api.ReadLess("x"), run_id="first").subjects[0].key

    def read_past():
        before = rows_read(postgres)
        with history_of(postgres).open() as opened:
            past = opened.macros.read_past("9999-01-01", learners and [key])[key]
        return past, rows_read(postgres) - before

    add_earlier_days(postgres, 1, 600)
    short, short_cost = read_past()
    add_earlier_days(postgres, 601, 3000)
    long, long_cost = read_past()

    assert [len(points) for points in long["points"].values()] == [200]
    assert [len(stored["buckets"]) for stored in long["buckets"].values()] == [520]
    assert [watermark["value"] for watermark in long["watermarks"].values()] == ["1"]
    assert long | {"first_runs": None} == short | {"first_runs": None}
    assert long_cost <= 1.2 * short_cost
