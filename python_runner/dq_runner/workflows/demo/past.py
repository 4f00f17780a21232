"""The shop's history: each day's data is loaded and measured, and the run is stored under that day's date."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.history.decisions import Finding, decide
from dq_runner.model.report import Report
from dq_runner.settings.caller import Display
from dq_runner.settings.options import HistoryOptions, MeasureOptions, ProfileOptions
from dq_runner.workflows.demo.shop import NAMESPACE, load_day
from dq_runner.workflows.steps.measurement import measure_tables
from dq_runner.workflows.steps.records import begin, finish
from dq_runner.workflows.steps.work import find_work, history_of


def write_past(folder: Path, days: int, display: Display) -> Report:
    """Stores a run for each of the last `days` days and for today, and gives today's report."""
    now = datetime.now(UTC)
    for ago in range(days, -1, -1):
        load_day(folder, ago)
        day = now - timedelta(days=ago)
        options = MeasureOptions(
            lifecycle="PRE_UPDATE",
            load_id=f"load-{day:%Y-%m-%d}",
            as_of=day if ago else None,
            profile=ProfileOptions(full=not ago, values=True),
            history=HistoryOptions(persist=True, keep_values=True),
        )
        work = find_work([str(folder)], options)
        report, past = begin(work)
        report = measure_tables(report, work, past)
        report = replace(report, started_at=day.isoformat(), finished_at=day.isoformat()) if ago else report
        run = finish(report, work, past)
        if run.failures:
            raise DqError(*run.failures)
        display.progress(f"{day:%Y-%m-%d}", days + 1)
    known = Finding("email-shape", f"{NAMESPACE}/customers")
    comment = "The old sign-up form let these through. Support is asking the customers."
    decide(history_of([str(folder)], options), "ack", known, comment, now + timedelta(days=14), "demo")
    return replace(run.report, subjects=tuple(replace(subject, profile=()) for subject in run.report.subjects))
