"""Has the macros measure subjects, one database after another."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dq_runner.connections import MEMORY, Connection
from dq_runner.errors import DqError
from dq_runner.macro_host.host import MacroHost, open_host
from dq_runner.macro_host.requests import in_own_sql, request
from dq_runner.report import Result, SubjectReport
from dq_runner.rules import Subject


@dataclass(frozen=True, slots=True)
class Budget:
    deadline: float | None = None
    """The `time.monotonic()` after which no query may run."""
    statement_seconds: float | None = None

    @classmethod
    def starting_now(cls, seconds: float | None, statement_seconds: float | None) -> "Budget":
        return cls(None if seconds is None else time.monotonic() + seconds, statement_seconds)

    def variables(self) -> dict[str, float]:
        """The budget as the vars that the macros heed under dbt."""
        deadline = None if self.deadline is None else time.time() + self.deadline - time.monotonic()
        stated = {"dq_deadline": deadline, "dq_statement_timeout": self.statement_seconds}
        return {name: value for name, value in stated.items() if value is not None}


@dataclass(frozen=True, slots=True)
class RunOptions:
    threads: int = 4
    on_subject: Callable[[str], None] = lambda key: None
    """Called as each subject is done."""
    budget: Budget = field(default_factory=Budget)
    past: Mapping[str, Any] = field(default_factory=dict)
    """What `History.past` gave."""
    profile: Mapping[str, Any] = field(default_factory=dict)
    """The settings of the macro `read_profile`."""
    less: Mapping[str, Any] = field(default_factory=dict)
    """The settings of the macro `plan_scopes`."""
    dry_run: bool = False
    asked: Mapping[str, Any] = field(default_factory=dict)
    """Further keys for every request, such as `show_rows`."""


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
            with open_host(connection or MEMORY) as session:
                reports |= _measure(session, {index: subjects[index] for index in indexes + unreadable}, options)
            unreadable = []
        except DqError as error:
            for index in indexes:
                subjects[index] = replace(subjects[index], error=str(error))
            unreadable += indexes
    if unreadable:
        with open_host(MEMORY) as session:
            reports |= _measure(session, {index: subjects[index] for index in unreadable}, options)
    return [reports[index] for index in range(len(subjects))]


def default_dimensions() -> dict[str, str]:
    """Each rule type's dimension, as the macros declare it."""
    with open_host(MEMORY) as session:
        return {name: declared["dimension"] for name, declared in session.call("rule_types").items()}


def _measure(session: MacroHost, subjects: dict[int, Subject], options: RunOptions) -> dict[int, SubjectReport]:
    indexes = list(subjects)
    session.deadline, session.statement_seconds = options.budget.deadline, options.budget.statement_seconds
    requests = [request(in_own_sql(subject, session), session.connection) for subject in subjects.values()]
    for subject, asked in zip(subjects.values(), requests, strict=True):
        asked.update(
            options.asked,
            profile=options.profile,
            past={**options.past, **options.past.get("subjects", {}).get(subject.key, {})},
        )
        # Dataplex applies its sample and its increment to every rule.
        is_dataplex = bool(subject.contract and subject.contract.standard == "Dataplex")
        less = {**options.less, "for_every_rule": is_dataplex, "is_sampled": bool(subject.sample)}
        less["file"] = subject.data and subject.data.path
        asked.update(less=less, dry_run=options.dry_run)
    reports = {}
    for position, answer in session.map("measure", requests, options.threads):
        subject = subjects[indexes[position]]
        if isinstance(answer, BaseException):
            failed = requests[position] | {"error": f"The table could not be measured: {answer}"}
            answer = session.call("measure", failed, connected=False)
        reports[indexes[position]] = replace(_report(subject, answer), engine=session.connection.engine)
        options.on_subject(subject.key)
    return reports


def _report(subject: Subject, answer: dict[str, Any]) -> SubjectReport:
    results = []
    for rule, found in zip(subject.rules, answer["results"][: len(subject.rules)], strict=True):
        result = Result(**found, citation=rule.citation)
        if result.status == "error" and rule.origin and rule.origin not in result.message and not answer["error"]:
            result = replace(result, message=f"{result.message} (In {rule.origin}.)")
        results.append(replace(result, scope="sample") if subject.sample else result)
    results += [Result(**found) for found in answer["results"][len(subject.rules) :]]  # a pipeline's casts
    return SubjectReport(
        subject.key,
        answer["row_count"],
        tuple(results),
        sample_percent=subject.sample,
        asset=subject.asset,
        contract=subject.contract,
        seconds=answer["seconds"],
        table=answer["table"],
        where=subject.where,
        profile=tuple(answer["profile"]),
        error=answer["error"],
        statements=answer["statements"],
    )
