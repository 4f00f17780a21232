"""From RULES to subjects, each with its database, and to their history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from dq_runner.connections import Connection
from dq_runner.data.scratch_tables import Located
from dq_runner.data.warehouse import Warehouse
from dq_runner.errors import DqError
from dq_runner.formats.detection import read_all
from dq_runner.formats.given_data import bare_subject, is_given, named_files, with_data
from dq_runner.formats.selection import refuse_empty, select_rules
from dq_runner.formats.source import Notification, RuleSource
from dq_runner.history.location import Places, environment_of
from dq_runner.history.store import HistoryStore
from dq_runner.model.report import Report
from dq_runner.model.rules import Subject, TableName, both
from dq_runner.settings.options import LocateOptions, MeasureOptions
from dq_runner.workflows.monitor import monitored_subjects
from dq_runner.workflows.steps.measurement import default_dimensions
from dq_runner.workflows.steps.projects import project_at


@dataclass(frozen=True, slots=True)
class Work:
    """What a run is to measure."""

    addresses: Sequence[str]
    options: LocateOptions
    sources: Sequence[RuleSource]
    located: Sequence[Located]
    """The selected subjects of the rule files, each with its database."""
    project_folders: Sequence[Path]

    @property
    def subjects(self) -> list[Subject]:
        return [subject for subject, _ in self.located]

    @property
    def notifications(self) -> tuple[Notification, ...]:
        return tuple(notification for source in self.sources for notification in source.notifications)

    @property
    def warehouse(self) -> Warehouse:
        """Where the other tables are that the rules of a file name."""
        return Warehouse(self.options.connections, list(named_files(self.options.data).values()))

    @property
    def has_strict_notifications(self) -> bool | None:
        return next((one.pipeline.quarantine.strict_notifications for one in self.subjects if one.pipeline), None)


def find_work(rules: Sequence[str], options: LocateOptions) -> Work:
    sources, folders = read_sources(rules, options)
    return Work(rules, options, sources, locate(sources, options), folders)


def refuse_nothing_selected(work: Work, report: Report) -> None:
    if not report.subjects and not work.located:
        refuse_empty(work.sources, work.options.read.filters)
        addresses = ", ".join(work.addresses)
        raise DqError(f"Nothing was selected: there is no enabled rule in {addresses} within the scope given.")


def read_sources(rules: Sequence[str], options: LocateOptions) -> tuple[list[RuleSource], list[Path]]:
    """Without rule files, the table that `options` name is a subject without rules."""
    if rules:
        return read_all(rules, options.read, options.input_format)
    if options.monitor:
        monitored = monitored_subjects(options.monitor, options)
        return [RuleSource(monitored, keys=tuple(subject.key for subject in monitored))], []
    if options.data:
        files = named_files(options.data).items()
        subjects = tuple(Subject(name, table=name) if name else bare_subject(address) for name, address in files)
        return [RuleSource(subjects, keys=tuple(subject.key for subject in subjects))], []
    if not options.table:
        raise DqError("There is nothing to read. Give RULES, --table SCHEMA.TABLE or --data FILE.")
    return [RuleSource((Subject(options.table),), keys=(options.table,))], []


def subjects_of(sources: Sequence[RuleSource], options: LocateOptions) -> list[tuple[Subject, RuleSource]]:
    """The sources' subjects, with `table`, `where` and `data` applied."""
    found = [(subject, source) for source in sources for subject in source.subjects]
    dimensions = cache(default_dimensions)
    found = [(kept, source) for one, source in found if (kept := select_rules(one, options.read.filters, dimensions))]
    if options.table and len(found) > 1:
        raise DqError(f"--table replaces the table of one subject, but {len(found)} are selected. Add --subject.")
    for index, (subject, source) in enumerate(found):
        if options.table:
            subject = _on_table(subject, TableName.parse(options.table))
        found[index] = replace(subject, where=both(subject.where, options.where)), source
    placed = with_data([subject for subject, _ in found], named_files(options.data), options.data_options)
    return [(subject, source) for subject, (_, source) in zip(placed, found, strict=True)]


def _on_table(subject: Subject, name: TableName) -> Subject:
    foreign = subject.sql and replace(subject.sql, given_databases=(name.database,) if name.database else ())
    return replace(subject, database=name.database, schema=name.schema, table=name.name, data=None, sql=foreign)


def _reads_files(subject: Subject, options: LocateOptions) -> bool:
    """A connection that is given stands in for a contract's own files, though not for those of `data`."""
    given = {name and name.lower() for name in options.connections.given}
    is_replaced = subject.table and (options.connections.target or given & {None, (subject.connection or "").lower()})
    return bool(subject.data) and (is_given(subject, named_files(options.data)) or not is_replaced)


def locate(sources: Sequence[RuleSource], options: LocateOptions) -> list[tuple[Subject, Connection | None]]:
    """Each subject with its database; or with none, and either `data` or an `error`."""
    known: dict[tuple[int, str | None], Connection | DqError] = {}
    located: list[tuple[Subject, Connection | None]] = []
    for subject, source in subjects_of(sources, options):
        if _reads_files(subject, options):
            located.append((subject, None))
            continue
        subject, given = replace(subject, data=None), named_files(options.data).values()
        for link in subject.sql.links if subject.sql and subject.pipeline else ():
            if link.data and link.data.path in given:
                raise DqError(f"--data {link.name}=...: a table cannot be joined to a file. Use --map-table instead.")
        if not (subject.error or subject.table):
            subject = replace(
                subject, error=f"{subject.origin}: names no table. Give one with --table SCHEMA.TABLE, or --data FILE."
            )
        name = (id(source), subject.connection)
        if not subject.error and name not in known:
            try:
                known[name] = options.connections.resolve(subject.connection, [source.connection])
            except DqError as error:
                known[name] = error
        found = None if subject.error else known[name]
        located.append((replace(subject, error=str(found)), None) if isinstance(found, DqError) else (subject, found))
    return located


def find_history(rules: Sequence[str], options: MeasureOptions) -> HistoryStore:
    """The history that `options` name, or else the one of these rules."""
    sources, folders = read_all(rules, options.read, options.input_format)
    projects = [project_at(folder, options) for folder in folders]
    environment = environment_of(options.history, options.connections, projects)
    places = Places(options.history, options.connections, options.read.variables, sources, projects, environment)
    connections = [connection for _, connection in locate(sources, options.for_locating)] or list(
        options.connections.given.values()
    )
    if not (connections or projects) and (options.connections.target or options.connections.profiles_dir):
        connections = [options.connections.resolve(None)]
    if isinstance(history := places.find(connections, ask_catalog=True), DqError):
        raise history
    return history
