"""Runs in this process, which spares each of many runs dbt's start-up."""

from datetime import UTC, datetime, timedelta

from dq_runner import api
from dq_runner.settings.options import HistoryOptions
from dq_runner.workflows.steps import work


def options(database, history=None, **more):
    stored = HistoryOptions(**{"persist": True, "strict": True} | (history or {}))
    return api.MeasureOptions(connections=database.connections, history=stored, **more)


def measure(catalog, database, history=None, **more):
    return api.measure([str(catalog)], options(database, history, **more))


def history_of(database, **history):
    place = {} if database.url else {"connection": "SHOP"}
    return work.history_of((), options(database, place | history))


def by_id(report):
    return {result.rule_id: result for result in report.results}


def day(number):
    """Day 0 is a Monday."""
    return datetime(2024, 1, 1, 6, tzinfo=UTC) + timedelta(number)


def fill(database, rows, nulls=0, table="t"):
    database.execute(
        f"drop table if exists {table}",
        f"create table {table} as select case when n > {nulls} then n end as x from generate_series(1, {rows}) as numbers (n)",
    )


def counts(database, *tables):
    return [database.scalar(f"select count(*) from dv_ops.quality_{table}") for table in tables]
