"""What the command line and other programs call."""

from collections.abc import Sequence
from pathlib import Path

from dq_runner.connections import Connections
from dq_runner.errors import DqError
from dq_runner.formats.detection import read_all, refuse_unmatched
from dq_runner.formats.selection import refuse_empty
from dq_runner.model.report import Report
from dq_runner.model.verdict import Verdict
from dq_runner.settings.options import (
    DbtOptions,
    HistoryOptions,
    MeasureOptions,
    MonitorOptions,
    ProfileOptions,
    Progress,
    ReadLess,
    ReadOptions,
    SplitOptions,
)
from dq_runner.workflows.check import Run, run, saved_run
from dq_runner.workflows.steps.subjects import find_history, subjects_of
from dq_runner.workflows.suggest import suggest

__all__ = [
    "Connections",
    "DbtOptions",
    "HistoryOptions",
    "MeasureOptions",
    "MonitorOptions",
    "ProfileOptions",
    "Progress",
    "ReadLess",
    "ReadOptions",
    "Run",
    "SplitOptions",
    "find_history",
    "gate",
    "generate",
    "measure",
    "run",
    "saved_run",
    "split",
    "suggest",
]

Addresses = str | Path | Sequence[str | Path]


def _listed(rules: Addresses) -> list[str]:
    return [str(rules)] if isinstance(rules, str | Path) else [str(address) for address in rules]


def measure(rules: Addresses, options: MeasureOptions | None = None, progress: Progress | None = None) -> Report:
    """Measures the rules at these addresses. Raises DqError if there is nothing to report on."""
    done = run(_listed(rules), options or MeasureOptions(), progress)
    if done.failures and options and options.history.strict:
        raise DqError(*done.failures)
    return done.report


def split(
    rules: Addresses, places: SplitOptions, options: MeasureOptions | None = None, progress: Progress | None = None
) -> Run:
    """Measures one subject and writes its good and its bad rows. Its report's `split` is None if there is no verdict."""
    return run(_listed(rules), options or MeasureOptions(), progress, places)


def gate(report: Report, disposition: str = "FAIL_ON_BLOCKING", *, fail_on_skipped: bool = False) -> Verdict:
    """Whether a load may go on: see `Verdict.is_open` and `Verdict.exit_status`."""
    return Verdict(report, disposition, fail_on_skipped)


def generate(rules: Addresses, into: Path, options: MeasureOptions | None = None) -> list[str]:
    """Writes the rules into a dbt project, and gives a line for each thing done."""
    from dq_runner.dbt.generation import generate as write_tests

    options = options or MeasureOptions()
    sources, projects = read_all(_listed(rules), options.read, options.input_format)
    if projects:
        raise DqError(f"{projects[0]}: is a dbt project, so its rules are dbt tests already. Give it as --into.")
    refuse_unmatched(options.read, [key for source in sources for key in source.keys])
    if not (subjects := [subject for subject, _ in subjects_of(sources, options.for_locating)]):
        refuse_empty(sources, options.read.filters)
    return write_tests(subjects, into) + [f"Note: {notice}" for source in sources for notice in source.notices]
