"""Has the macros measure subjects, one database after another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dq_runner.connections import MEMORY, Connection
from dq_runner.dbt.session import Session, open_session
from dq_runner.dbt.sql_guard import guarded
from dq_runner.errors import DqError
from dq_runner.report import Result, SubjectReport
from dq_runner.rules import Subject


@dataclass(frozen=True, slots=True)
class RunOptions:
    threads: int = 4
    on_subject: Callable[[str], None] = lambda key: None
    """Called as each subject is done."""


def measure_subjects(located: Sequence[tuple[Subject, Connection | None]], options: RunOptions) -> list[SubjectReport]:
    """A report for each subject, in the order given. One that has no connection has an `error` that says why.

    Such a subject still goes through the macros, which name what else is wrong with its rules.
    """
    subjects = [subject for subject, _ in located]
    batches: dict[Connection | None, list[int]] = {}
    for index, (_, connection) in enumerate(located):
        batches.setdefault(connection, []).append(index)
    unreadable = batches.pop(None, [])
    reports: dict[int, SubjectReport] = {}
    for connection, indexes in batches.items():
        try:
            with open_session(connection or MEMORY) as session:
                reports |= _measure(session, {index: subjects[index] for index in indexes + unreadable}, options)
            unreadable = []
        except DqError as error:
            for index in indexes:
                subjects[index] = replace(subjects[index], error=str(error))
            unreadable += indexes
    if unreadable:
        with open_session(MEMORY) as session:
            reports |= _measure(session, {index: subjects[index] for index in unreadable}, options)
    return [reports[index] for index in range(len(subjects))]


def request(subject: Subject, connection: Connection) -> dict[str, Any]:
    """A subject as the macro `measure` takes it."""
    return {
        "table": subject.table,
        "schema": subject.schema or connection.default_schema,
        "where": subject.where,
        "error": subject.error,
        "rules": [guarded(rule, connection.engine).entry() for rule in subject.rules],
    }


def _measure(session: Session, subjects: dict[int, Subject], options: RunOptions) -> dict[int, SubjectReport]:
    indexes = list(subjects)
    requests = [request(subject, session.connection) for subject in subjects.values()]
    reports = {}
    for position, answer in session.map("measure", requests, options.threads):
        subject = subjects[indexes[position]]
        if isinstance(answer, BaseException):
            failed = requests[position] | {"error": f"The table could not be measured: {answer}"}
            answer = session.call("measure", failed, connected=False)
        reports[indexes[position]] = _report(subject, answer)
        options.on_subject(subject.key)
    return reports


def _report(subject: Subject, answer: dict[str, Any]) -> SubjectReport:
    results = []
    for rule, found in zip(subject.rules, answer["results"], strict=True):
        result = Result(**found)
        if result.status == "error" and rule.origin and rule.origin not in result.message and not answer["error"]:
            result = replace(result, message=f"{result.message} (In {rule.origin}.)")
        results.append(result)
    return SubjectReport(subject.key, answer["row_count"], tuple(results))
