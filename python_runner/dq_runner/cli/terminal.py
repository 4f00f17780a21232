"""Results go to stdout; diagnostics and progress go to stderr."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import click

from dq_runner.errors import DqError
from dq_runner.model.report import Report
from dq_runner.model.verdict import Verdict
from dq_runner.outputs import render
from dq_runner.outputs.disclosure import HINT, Audience, disclosed
from dq_runner.outputs.text import dry_run_script, plain
from dq_runner.settings.caller import Display
from dq_runner.settings.options import MeasureOptions


class Terminal(Display):
    _bar: Any = None

    @contextmanager
    def busy(self) -> Iterator[None]:
        """A progress bar stands until the first line is printed."""
        if sys.stderr.isatty():
            from rich import console, progress

            self._bar = progress.Progress(
                progress.SpinnerColumn(),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                progress.TextColumn("{task.description}", markup=False),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task("", total=None)
            self._bar.start()
        try:
            yield
        finally:
            self._remove_bar()

    def _remove_bar(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def progress(self, name: str, total: int | None) -> None:
        if self._bar:
            self._bar.update(self._bar.task_ids[0], advance=1, total=total, description=plain(name))

    def step(self, line: str) -> None:
        self.say(plain(line))

    def say(self, line: str) -> None:
        self._remove_bar()
        click.echo(line, err=True)

    def write(self, text: str) -> None:
        self._remove_bar()
        try:
            click.echo(text, nl=False)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
            raise DqError(f"The report cannot be written ({error.strerror}). Check where stdout goes.") from None

    def show(self, report: Report, options: MeasureOptions) -> None:
        """Errors and notices go to stderr, unless the table that holds them goes to the same screen or log."""
        is_table_on_stdout = options.format == "text" and not options.output
        is_told = is_table_on_stdout and _share_a_place()
        notices = tuple(notice for notice in report.notices if notice not in options.caller.notices)
        if options.dry_run:
            return self._show_plan(report, notices)
        shown = disclosed(report, Audience.of(sys.stdout, Audience.REPORT), options.values)
        if not options.output:
            table = replace(shown, notices=notices if is_told else ())
            self.write(render(table if is_table_on_stdout else shown, options.format))
        if not is_told:
            if report.counts["error"]:
                shown = disclosed(report, Audience.of(sys.stderr, Audience.RECORD), options.values)
            for line in [*(f"Note: {notice}" for notice in notices), *_error_lines(shown)]:
                self.say(plain(line))
        if any(one.status == "error" and one != told for one, told in zip(report.results, shown.results, strict=True)):
            self.say(f"Note: {HINT}")
        return None

    def _show_plan(self, planned: Report, notices: tuple[str, ...]) -> None:
        self.write(f"{dry_run_script(planned)}\n")
        for notice in notices:
            self.say(f"Note: {notice}")
        if errors := [(key, result) for key, result in planned.entries() if result.status == "error"]:
            raise DqError(*(f"{key} [{result.rule_id}]: {result.message}" for key, result in errors))


def _error_lines(report: Report) -> Iterator[str]:
    """One for each cause, however many rules it has stopped."""
    errors: dict[str, list[str]] = {}
    for key, result in report.entries():
        if result.status == "error":
            errors.setdefault(result.wording, []).append(f"{key} [{result.rule_id}]")
    for message, (first, *others) in errors.items():
        yield f"Error: {first}{f' and {len(others)} more' if others else ''}: {message}"


def _share_a_place() -> bool:
    """Whether a reader of stdout sees stderr too."""
    try:
        return sys.stdout.isatty() or os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except OSError:
        return False


def exit_status(verdict: Verdict, options: MeasureOptions) -> int:
    """Prints the verdict. A dry run has none."""
    if options.dry_run:
        return 0
    click.echo(f"{verdict.summary}.", err=True)
    return verdict.exit_status
