"""The monitors of the tables and files that are named, of a schema's tables, or of a rule file's."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from dq_runner.connections import Connection
from dq_runner.errors import DqError
from dq_runner.formats.given_data import bare_subject, named_files
from dq_runner.formats.source import RuleSource
from dq_runner.macros.host import open_host, without_database
from dq_runner.model.rules import Subject, TableName
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.monitoring.exclusions import without_excluded
from dq_runner.workflows.monitoring.relations import relations_in_schema, worth_monitoring
from dq_runner.workflows.monitoring.rules import (
    default_monitor,
    stated_overrides,
    time_field_notices,
    with_default_monitor,
)
from dq_runner.workflows.steps.earlier_settings import with_overrides


def monitored_tables(file: RuleSource | None, options: MeasureOptions, *, has_own_data: bool) -> list[RuleSource]:
    """The subjects whose monitors the `file` holds, and then the others, each kind as a source.

    With `has_own_data`, each file of --data is a subject, and does not stand in for one of the rule file's tables.
    """
    notices = list[str]()
    written = file.subjects if file else ()
    subjects = _chosen_tables(written, options, notices.extend)
    if not names_tables(options):
        subjects += [one for one in written if one not in subjects and _has_monitor(one)]
    subjects, of_patterns = without_excluded(subjects, options.monitor.excluded_tables)
    notices += of_patterns
    own = [kept for one in subjects if one in written and (kept := only_monitors(one, options, notices.extend))]
    others = [one for one in subjects if one not in written]
    for name, address in named_files(options.data).items() if has_own_data else ():
        others.append(Subject(key := name or bare_subject(address).key, (default_monitor(options),), key))
    if not (own or others):
        raise DqError(_nothing_to_monitor(file, is_all_left_out=bool(notices)), *notices)
    others = list({one.key: one for one in others}.values())
    of_options = RuleSource(tuple(others), notices=tuple(notices), keys=tuple(one.key for one in others))
    return [replace(file, subjects=tuple(own)), of_options] if file and own else [of_options]


def names_tables(options: MeasureOptions) -> bool:
    """Whether this run is about certain tables. Those that a file's settings name only add to its monitors."""
    given = {"table": bool(options.monitor.tables), "schema": options.monitor.schema is not None}
    return any(is_given and not options.caller.is_from_file(name) for name, is_given in given.items())


def only_monitors(subject: Subject, options: MeasureOptions, note: Callable[[list[str]], None]) -> Subject | None:
    """Its other rules count as left out of this run, so history keeps them. None if its monitors are all skipped."""
    monitors = [rule for rule in subject.rules if rule.type == "MONITOR" and not rule.skip]
    if not monitors:
        reason = next(rule.skip for rule in subject.rules if rule.type == "MONITOR")
        note([f"{subject.key} is left out, as its monitor has `skip`: {str(reason).rstrip('.')}."])
        return None
    rules = tuple(with_overrides(rule, stated_overrides(options)) for rule in monitors)
    note(time_field_notices(subject.key, rules))
    omitted = (*subject.omitted_rules, *(rule for rule in subject.rules if rule not in monitors))
    return replace(subject, rules=rules, omitted_rules=omitted)


def _nothing_to_monitor(file: RuleSource | None, *, is_all_left_out: bool) -> str:
    if is_all_left_out:
        return "There is nothing to monitor: no table is left."
    if file:
        return (
            f"There is nothing to monitor: no table in {file.address} has a monitor. "
            "Give one the rule `{type: monitor, time_field: auto}`, or pass --table or --schema."
        )
    return "There is nothing to monitor. Give --table, --schema or --data, or a dbt project or a dq.yml."


def _has_monitor(subject: Subject) -> bool:
    """An entry whose type is not known may be meant for one."""
    types = without_database().known_types()
    if problems := [rule.error for rule in subject.rules if rule.error and rule.type not in types]:
        raise DqError(*problems)
    return any(rule.type == "MONITOR" for rule in subject.rules)


def _chosen_tables(
    written: Sequence[Subject], options: MeasureOptions, note: Callable[[list[str]], None]
) -> list[Subject]:
    """Those of --table and --schema. One that has a monitor among the `written` subjects is that subject."""
    named, relations = list(map(TableName.parse, options.monitor.tables)), relations_in_schema(options)
    entries = _entries_of([*named, *(relation.name for relation in relations)], written, options)
    with_monitor = [name for name, entry in entries.items() if _has_monitor(entry)]
    found, notices = worth_monitoring(relations, [*named, *with_monitor])
    note(notices)

    def subject_of(name: TableName) -> Subject:
        if name in with_monitor:
            return entries[name]
        table = Subject(str(name), (), name.name, name.schema, database=name.database)
        subject = with_default_monitor(table, options, {} if name in named else {"allow_empty": True})
        if entry := entries.get(name):
            omitted = (*entry.omitted_rules, *entry.rules) if entry.key == subject.key else ()
            return replace(subject, owners=entry.owners, omitted_rules=omitted)
        return subject

    names = [*named, *sorted([*found, *with_monitor], key=str)]
    return list({subject.key: subject for subject in map(subject_of, names)}.values())


def _entries_of(
    names: Sequence[TableName], written: Sequence[Subject], options: MeasureOptions
) -> Mapping[TableName, Subject]:
    """The rule file's subject for each table that it has. The database says whether two spellings are one table."""
    default = _connection(None, options)
    here = [one for one in written if one.table and (not default or _connection(one.connection, options) == default)]
    pairs = [(name, one) for name in names for one in here if name.name.lower() == str(one.table).lower()]
    found = {name: one for name, one in pairs if name == _name_of(one)}
    if default and (doubtful := [(name, one) for name, one in pairs if name not in found]):
        with suppress(DqError), open_host(default) as host:  # measuring meets the same failure, and reports it
            for name, one in doubtful:
                first, second = (
                    host.macros.opened_location(replace(own, schema=own.schema or default.default_schema).parts)
                    for own in (name, _name_of(one))
                )
                found |= {name: one} if first == second else {}
    return found


def _name_of(subject: Subject) -> TableName:
    return TableName(subject.database, subject.schema, subject.table or "")


def _connection(name: str | None, options: MeasureOptions) -> Connection | None:
    with suppress(DqError):
        return options.connections.resolve(name)
    return None
