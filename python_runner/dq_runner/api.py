"""Measuring and gating, for the command line and for programs."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from dq_runner.connections import Connection, Connections
from dq_runner.dbt.project import Project, run_tests
from dq_runner.dbt.subjects import Budget, RunOptions, default_dimensions, measure_subjects
from dq_runner.errors import DqError
from dq_runner.gate.verdict import Verdict
from dq_runner.readers.formats import read_all, refuse_unmatched
from dq_runner.readers.selection import refuse_empty, select_results, select_rules, unmatched
from dq_runner.readers.source import ReadOptions, RuleSource
from dq_runner.report import Report, SubjectReport
from dq_runner.rules import Subject, both

Progress = Callable[[str, int | None], None]
"""Told the name of what was just finished, and how many there are in all if that is known."""


@dataclass(frozen=True, slots=True)
class MeasureOptions:
    read: ReadOptions = field(default_factory=ReadOptions)
    connections: Connections = field(default_factory=Connections)
    input_format: str | None = None
    table: str | None = None
    """SCHEMA.TABLE, in place of the table of the one subject."""
    where: str | None = None
    lifecycle: str = "AD_HOC"
    load_id: str | None = None
    run_id: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    threads: int | None = None
    timeout: float | None = None
    """Seconds for the whole run. A rule that is not measured by then is in error."""
    statement_timeout: float | None = None


def measure(rules: Sequence[str], options: MeasureOptions | None = None, progress: Progress | None = None) -> Report:
    """Measures the rules at these addresses. Raises DqError if there is nothing to report on."""
    options, tell = options or MeasureOptions(), progress or (lambda name, total: None)
    started_at, budget = _now(), Budget.starting_now(options.timeout, options.statement_timeout)
    sources, projects = read_all(rules, options.read, options.input_format)
    keys = [key for source in sources for key in source.keys]
    reports: list[SubjectReport] = []
    for folder in projects:
        found = _test_project(folder, options, budget, tell)
        keys += [subject.key for subject in found]
        reports += [subject for subject in found if not options.read.is_scoped or options.read.scopes_of(subject.key)]
    refuse_unmatched(options.read, keys)
    reports = select_results(reports, options.read.filters)
    located = locate(sources, options)
    if not reports and not located:
        refuse_empty(sources, options.read.filters)
    run = RunOptions(options.threads or 4, lambda key: tell(key, len(located)), budget=budget)
    reports += measure_subjects(located, run)
    if not reports:
        raise DqError(f"Nothing was selected: there is no enabled rule in {', '.join(rules)} within the scope given.")
    return Report(
        run_id=options.run_id or str(uuid.uuid4()),
        subjects=tuple(reports),
        lifecycle=options.lifecycle,
        load_id=options.load_id,
        started_at=started_at,
        finished_at=_now(),
        labels=dict(options.labels),
        notices=(
            *(notice for source in sources for notice in source.notices),
            *unmatched(sources, options.read.filters, reports),
        ),
        filters=dict(options.read.filters),
    )


def gate(report: Report, disposition: str = "FAIL_ON_BLOCKING") -> Verdict:
    """Whether a load may go on: see `Verdict.is_open` and `Verdict.exit_status`."""
    return Verdict(report, disposition)


def generate(rules: Sequence[str], into: Path, options: MeasureOptions | None = None) -> list[str]:
    """Writes the rules into a dbt project, and gives a line for each thing done."""
    from dq_runner.generate import generate as write_tests

    options = options or MeasureOptions()
    sources, projects = read_all(rules, options.read, options.input_format)
    if projects:
        raise DqError(f"{projects[0]}: is a dbt project, so its rules are dbt tests already. Give it as --into.")
    refuse_unmatched(options.read, [key for source in sources for key in source.keys])
    if not (subjects := [subject for subject, _ in subjects_of(sources, options)]):
        refuse_empty(sources, options.read.filters)
    return write_tests(subjects, into) + [f"Note: {notice}" for source in sources for notice in source.notices]


def subjects_of(sources: Sequence[RuleSource], options: MeasureOptions) -> list[tuple[Subject, RuleSource]]:
    """The sources' subjects, with `table` and `where` applied."""
    found = [(subject, source) for source in sources for subject in source.subjects]
    dimensions = cache(default_dimensions)
    found = [(kept, source) for one, source in found if (kept := select_rules(one, options.read.filters, dimensions))]
    if options.table and len(found) > 1:
        raise DqError(f"--table replaces the table of one subject, but {len(found)} are selected. Add --subject.")
    for index, (subject, source) in enumerate(found):
        if options.table:
            schema, _, table = options.table.rpartition(".")
            subject = replace(subject, schema=schema.strip('"') or None, table=table.strip('"'), data=None)
        found[index] = replace(subject, where=both(subject.where, options.where)), source
    return found


def locate(sources: Sequence[RuleSource], options: MeasureOptions) -> list[tuple[Subject, Connection | None]]:
    """Each subject with its database, or with an `error` and none."""
    known: dict[tuple[int, str | None], Connection | DqError] = {}
    located: list[tuple[Subject, Connection | None]] = []
    for subject, source in subjects_of(sources, options):
        if not (subject.error or subject.table or subject.data):
            subject = replace(subject, error=f"{subject.origin}: names no table. Give one with --table SCHEMA.TABLE.")
        name = (id(source), subject.connection)
        if not subject.error and name not in known:
            try:
                known[name] = options.connections.resolve(subject.connection, [source.connection])
            except DqError as error:
                known[name] = error
        found = None if subject.error else known[name]
        located.append((replace(subject, error=str(found)), None) if isinstance(found, DqError) else (subject, found))
    return located


def _test_project(folder: Path, options: MeasureOptions, budget: Budget, tell: Progress) -> list[SubjectReport]:
    if options.where or options.table:
        raise DqError(f"{folder}: --where and --table do not apply to a dbt project. Use dbt's config `where`.")
    project = Project(folder, options.connections, {**options.read.variables, **budget.variables()}, options.threads)
    return run_tests(project, lambda name: tell(name, None))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
