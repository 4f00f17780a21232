"""From RULES to subjects, each with its database."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from dq_runner.connections import Connection
from dq_runner.data.addresses import format_of
from dq_runner.engines.quoting import quoted
from dq_runner.errors import DqError
from dq_runner.formats.given_data import bare_subject, is_given, named_files, with_data
from dq_runner.formats.reading import read_all
from dq_runner.formats.selection import select_rules
from dq_runner.formats.source import Given, RuleSource
from dq_runner.macros.host import open_host, without_database
from dq_runner.model.rules import Subject, TableName, both
from dq_runner.settings.options import MeasureOptions, ReadOptions
from dq_runner.workflows.steps.earlier_settings import as_earlier


def read_sources(rules: Sequence[Given], options: MeasureOptions) -> tuple[list[RuleSource], list[Path]]:
    """Without rule files, the table that `options` name is a subject without rules."""
    if "field" in options.read.filters and "asset" not in options.read.filters:
        raise DqError("--field needs --asset. Name the table that the field is in.")
    addresses, entries = (
        [one for one in rules if isinstance(one, str)],
        [one for one in rules if not isinstance(one, str)],
    )
    for address in () if options.input_format else addresses:
        _refuse_data_as_rules(address, options)
    if addresses and entries:
        raise DqError("The rules are files and mappings together. Give one kind, or make a call for each.")
    if addresses:
        return read_all(addresses, read_options(options), options.input_format)
    if entries:
        from dq_runner.formats.dq.tables import read_entries

        return [read_entries(entries, _table_of_entries(options), options.read, has_data=bool(options.data))], []
    if options.data:
        files = named_files(options.data).items()
        subjects = tuple(Subject(name, table=name) if name else bare_subject(address) for name, address in files)
        return [RuleSource(subjects, keys=tuple(subject.key for subject in subjects))], []
    if not options.table:
        raise DqError("There is nothing to read. Give RULES, --table SCHEMA.TABLE or --data FILE.")
    return [RuleSource((Subject(options.table),), keys=(options.table,))], []


def _refuse_data_as_rules(address: str, options: MeasureOptions) -> None:
    """A file of JSON or plain text may hold either."""
    if address.endswith(".duckdb"):
        raise DqError(f"{address}: is a database, not a rule file. Give it as --connect {address}.")
    if format_of(address) in (None, "json") or address.endswith(".txt") or Path(address).is_dir():
        return
    advice = "For several files, give --data a glob in quotes." if options.data else f"Give it as --data {address}."
    raise DqError(f"{address}: is a file of data, not of rules. {advice}")


def read_options(options: MeasureOptions) -> ReadOptions:
    """What the readers get: their own options, and what the others say about the rows."""
    formats = {
        name: "frame" if address in options.caller.frames else options.data_options.get("format") or format_of(address)
        for name, address in named_files(options.data).items()
    }

    @cache
    def list_tables() -> list[str] | None:
        if options.table or options.data:
            return [name for name in formats if name] or None
        connection = options.connections.resolve(None)
        with open_host(connection) as host:
            schema = connection.default_schema or host.macros.default_schema()
            found = host.macros.schema_relations({"schema": schema, "database": None})
        return sorted(name for name, relation in found.items() if not relation["is_history"])

    return replace(options.read, data_formats=formats, list_tables=list_tables)


def _table_of_entries(options: MeasureOptions) -> str:
    """A list of rules names no table, so it is about the one that is given, or the first of the files."""
    for name, address in named_files(options.data).items():
        return quoted(name or bare_subject(address).key)
    return options.table or ""


def subjects_of(sources: Sequence[RuleSource], options: MeasureOptions) -> list[tuple[Subject, RuleSource]]:
    """The sources' subjects, with `table`, `where` and `data` applied."""
    found = [(subject, source) for source in sources for subject in source.subjects]
    dimensions = cache(default_dimensions)
    found = [(kept, source) for one, source in found if (kept := select_rules(one, options.read.filters, dimensions))]
    if options.table and len(found) > 1:
        raise DqError(
            f"--table replaces the table of one subject, but {len(found)} are selected. "
            "Add --subject, or give each its table with --map-table NAME=TABLE."
        )
    for index, (subject, source) in enumerate(found):
        if options.table:
            subject = _on_table(subject, TableName.parse(options.table))
        if options.data and subject.contract and subject.contract.standard == "dq":
            from dq_runner.formats.dq.names import with_links

            subject = with_links(subject, filter(None, named_files(options.data)))  # its SQL may name any of them
        if options.less.sample == 100:
            subject = replace(subject, sample=None)
        found[index] = replace(as_earlier(subject, options), where=both(subject.where, options.where)), source
    placed = with_data(
        [subject for subject, _ in found], named_files(options.data), options.data_options, options.caller.frames
    )
    return [(subject, source) for subject, (_, source) in zip(placed, found, strict=True)]


def _on_table(subject: Subject, name: TableName) -> Subject:
    foreign = subject.sql and replace(subject.sql, given_databases=(name.database,) if name.database else ())
    moved = replace(subject, database=name.database, schema=name.schema, table=name.name, data=None, sql=foreign)
    return replace(moved, read_from="other table")


def _reads_files(subject: Subject, options: MeasureOptions) -> bool:
    """A connection that is given stands in for a contract's own files, though not for those of `data`."""
    given = {name and name.lower() for name in options.connections.given}
    is_replaced = subject.table and (options.connections.target or given & {None, (subject.connection or "").lower()})
    return bool(subject.data) and (is_given(subject, named_files(options.data)) or not is_replaced)


def locate(sources: Sequence[RuleSource], options: MeasureOptions) -> list[tuple[Subject, Connection | None]]:
    """Each subject with its database; or with none, and either `data` or an `error`."""
    known: dict[tuple[int, str | None], Connection | DqError] = {}
    located: list[tuple[Subject, Connection | None]] = []
    for subject, source in subjects_of(sources, options):
        if _reads_files(subject, options):
            is_other = is_given(subject, named_files(options.data))
            located.append((replace(subject, read_from="other file" if is_other else "file"), None))
            continue
        subject, given = replace(subject, data=None), named_files(options.data).values()
        for link in subject.sql.links if subject.sql else ():
            if link.data and link.data.path in given and (subject.pipeline or link.data.frame):
                raise DqError(f"--data {link.name}=...: a table cannot be joined to a file. Use --map-table instead.")
        if not (subject.error or subject.table):
            subject = replace(
                subject,
                error=f"{subject.origin}: names no table. Give one with --table SCHEMA.TABLE, --data FILE "
                f"or --map-table {subject.asset or 'NAME'}=SCHEMA.TABLE.",
            )
        name = (id(source), subject.connection)
        if not subject.error and name not in known:
            try:
                known[name] = options.connections.resolve(subject.connection, [source.connection])
            except DqError as error:
                may_be_a_file = subject.contract and subject.contract.standard == "dq" and not subject.connection
                known[name] = DqError(f"{error} For a file, pass --data FILE.") if may_be_a_file else error
        found = None if subject.error else known[name]
        found = _other_data_source(subject, options) or found
        if isinstance(found, Connection) and found.is_data_file:
            subject = replace(subject, read_from="file")
        located.append((replace(subject, error=str(found)), None) if isinstance(found, DqError) else (subject, found))
    return located


def _other_data_source(subject: Subject, options: MeasureOptions) -> DqError | None:
    """An address without a name serves every name. Soda's connection file has one, which a contract must agree with."""
    given = options.connections.given
    if subject.error or not (subject.key.startswith("soda/") and subject.connection and None in given):
        return None
    names = {(name or given[None].name).lower() for name in given}
    if names & {"default", subject.connection.lower()}:
        return None
    return DqError(
        f"{subject.origin}: is for the data source {subject.connection}, but the connection file has {given[None].name}. "
        "Give that data source's file."
    )


def default_dimensions() -> dict[str, str]:
    """Each rule type's dimension, as the macros declare it."""
    return {name: declared["dimension"] for name, declared in without_database().rule_types().items()}
