"""Results go to stdout or a new file; diagnostics and progress go to stderr."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import click

from dq_runner.api import Progress
from dq_runner.cli.options import bundle, option
from dq_runner.errors import DqError
from dq_runner.files import write_text
from dq_runner.model.report import Report
from dq_runner.outputs import WRITERS, render
from dq_runner.outputs.disclosure import HINT, Audience, disclosed
from dq_runner.outputs.text import plain

output_options = bundle(
    option(
        "--format", type=click.Choice(list(WRITERS)), default="text", show_default=True, help="The report's format."
    ),
    option("--output", "-o", metavar="FILE", help="Write the report to this new file."),
)


def show_report(report: Report, given: dict[str, Any]) -> None:
    """Errors and notices go to stderr, unless the table that holds them goes to the same screen or log."""
    is_table_on_stdout = given["format"] == "text" and not given["output"]
    is_told = is_table_on_stdout and _share_a_place()
    values, whole = given.get("values"), report
    report = disclosed(whole, Audience.REPORT if given["output"] else Audience.of(sys.stdout, Audience.REPORT), values)
    text = render(replace(report, notices=()) if is_table_on_stdout and not is_told else report, given["format"])
    if given["output"]:
        write_text(given["output"], click.unstyle(text), replace=False)
    else:
        try:
            click.echo(text, nl=False)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
            raise DqError(f"The report cannot be written ({error.strerror}). Check where stdout goes.") from None
    if not is_told:
        report = disclosed(whole, Audience.of(sys.stderr, Audience.RECORD), values) if whole.counts["error"] else report
        errors: dict[str, list[str]] = {}
        for key, result in report.entries():
            if result.status == "error":
                errors.setdefault(result.wording, []).append(f"{key} [{result.rule_id}]")
        for notice in report.notices:
            click.echo(plain(f"Note: {notice}"), err=True)
        for message, (first, *others) in errors.items():
            click.echo(plain(f"Error: {first}{f' and {len(others)} more' if others else ''}: {message}"), err=True)
    if any(one.status == "error" and one != shown for one, shown in zip(whole.results, report.results, strict=True)):
        click.echo(f"Note: {HINT}", err=True)


def _share_a_place() -> bool:
    """Whether a reader of stdout sees stderr too."""
    try:
        return sys.stdout.isatty() or os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except OSError:
        return False


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    label = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(*columns, label, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("measuring", total=None)
        yield lambda name, total: bar.update(task, advance=1, total=total, description=plain(name))
