"""The shop's history: each day's data is loaded and measured, and the run is stored under that day's date."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dq_runner import api
from dq_runner.errors import DqError
from dq_runner.history.decisions import Finding, decide
from dq_runner.history.runs import keep
from dq_runner.model.report import Report
from dq_runner.workflows.demo.shop import NAMESPACE, load_day


def write_past(folder: Path, days: int, progress: api.Progress | None = None) -> Report:
    """Stores a run for each of the last `days` days and for today, and gives today's report."""
    now = datetime.now(UTC)
    for ago in range(days, -1, -1):
        load_day(folder, ago)
        day = now - timedelta(days=ago)
        options = api.MeasureOptions(
            lifecycle="PRE_UPDATE",
            load_id=f"load-{day:%Y-%m-%d}",
            as_of=day if ago else None,
            profile=api.ProfileOptions(full=not ago, values=True),
        )
        run = api.run([str(folder)], options)
        report = replace(run.report, started_at=day.isoformat(), finished_at=day.isoformat()) if ago else run.report
        if failures := keep(run.history, api.HistoryOptions(persist=True, keep_values=True), report, {}, []):
            raise DqError(*failures)
        if progress:
            progress(f"{day:%Y-%m-%d}", days + 1)
    known = Finding("email-shape", f"{NAMESPACE}/customers")
    comment = "The old sign-up form let these through. Support is asking the customers."
    decide(api.find_history([str(folder)], options), "ack", known, comment, now + timedelta(days=14), "demo")
    return replace(report, subjects=tuple(replace(subject, profile=()) for subject in report.subjects))
