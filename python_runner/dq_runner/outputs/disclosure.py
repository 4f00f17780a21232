"""Decides who gets row values. The macros in `spec/row_values.sql` know where a result keeps them."""

from dataclasses import replace
from enum import Enum
from typing import TextIO

from dq_runner.errors import DqError
from dq_runner.macros.host import without_database
from dq_runner.model.report import Report, Result

HINT = "The details may quote a row, so they are shown only on a terminal or under --values."


class Audience(Enum):
    TERMINAL = "terminal"
    """The person who ran the command."""
    REPORT = "report"
    """A report in a file or a pipe. It shows what the rules found, but not the row over which an engine stumbled."""
    RECORD = "record"
    """History, alerts and log lines."""

    @classmethod
    def of(cls, stream: TextIO, otherwise: "Audience") -> "Audience":
        return cls.TERMINAL if stream.isatty() else otherwise


def gets_values(audience: Audience, values: bool | None, *, of_an_error: bool = False) -> bool:
    """`values` is true under --values, false under --no-values, and otherwise None."""
    if values is not None:
        return values
    return audience is Audience.TERMINAL or (audience is Audience.REPORT and not of_an_error)


def disclosed(report: Report, audience: Audience, values: bool | None) -> Report:
    """The report as this audience may have it."""

    def told(result: Result) -> Result:
        has_values = (
            result.detail or result.value_is_cell or result.segments or result.failing_rows or result.explanation
        )
        if not (has_values or result.segment) or gets_values(audience, values, of_an_error=result.status == "error"):
            return result
        fields = {name: getattr(result, name) for name in Result.__slots__}
        return Result(**without_database().result_without_values(fields, True))

    subjects = [replace(subject, results=tuple(map(told, subject.results))) for subject in report.subjects]
    if not gets_values(audience, values):
        subjects = [
            replace(subject, profile=tuple(without_database().profile_without_values(subject.profile)))
            for subject in subjects
        ]
    return replace(report, subjects=tuple(subjects))


def without_values(engine_error: str) -> str:
    """As much of an engine's or a library's error as is known to quote no row."""
    return str(without_database().error_without_values(engine_error))


def disclosed_problems(error: DqError, audience: Audience, values: bool | None) -> tuple[str, ...]:
    """The error's sentences as this audience may have them."""
    if not error.detail:
        return error.problems
    *others, last = error.problems
    is_told = gets_values(audience, values, of_an_error=True)
    return (*others, f"{last} Details: {error.detail.rstrip('.')}." if is_told else f"{last} {HINT}")
