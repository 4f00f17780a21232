"""The shop's history: each day's data is loaded and measured, and the run is stored under that day's date."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.history.decisions import Finding, decide
from dq_runner.history.runs import keep
from dq_runner.model.report import Report
from dq_runner.settings.caller import Display
from dq_runner.settings.options import HistoryOptions, MeasureOptions, ProfileOptions
from dq_runner.workflows.check import check
from dq_runner.workflows.demo.shop import NAMESPACE, load_day
from dq_runner.workflows.steps.work import history_of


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
        )
        run = check(folder, options)
        report = replace(run.report, started_at=day.isoformat(), finished_at=day.isoformat()) if ago else run.report
        if failures := keep(run.history, HistoryOptions(persist=True, keep_values=True), report, {}, []):
            raise DqError(*failures)
        display.progress(f"{day:%Y-%m-%d}", days + 1)
    known = Finding("email-shape", f"{NAMESPACE}/customers")
    comment = "The old sign-up form let these through. Support is asking the customers."
    decide(history_of([str(folder)], options), "ack", known, comment, now + timedelta(days=14), "demo")
    return replace(report, subjects=tuple(replace(subject, profile=()) for subject in report.subjects))
