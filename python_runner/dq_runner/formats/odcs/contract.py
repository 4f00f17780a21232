"""Reads a contract into a subject for each object of its schema."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.checks import Table
from dq_runner.formats.contracts import as_source, fingerprint, left_out, misplaced, unreadable
from dq_runner.formats.documents import read_mapping
from dq_runner.formats.entries import Entry
from dq_runner.formats.odcs import implied, quality
from dq_runner.formats.odcs.elements import Element, read_element
from dq_runner.formats.odcs.other_tools import OtherTools
from dq_runner.formats.odcs.servers import Server, choose_server, declared_columns
from dq_runner.formats.odcs.standard import Standard
from dq_runner.formats.source import RuleSource
from dq_runner.model.rules import Contract, ForeignSql, Link, Rule, Subject, mapped_table
from dq_runner.settings.options import ReadOptions

_UUID = re.compile(r"[0-9a-fA-F-]{36}")
_FREE = ("customProperties", "examples")


def read(path: Path, options: ReadOptions) -> RuleSource:
    document = read_mapping(path)
    top = Entry(document, path)
    standard = Standard.of(top, options.implied)
    if slips := standard.slips(top, "OpenDataContractStandard"):
        raise DqError(*slips)
    tables = [read_element(entry) for entry in top.children("schema")]
    if not tables:
        raise top.problem("the contract has no `schema`, so there is nothing to check. Add its tables")
    server = choose_server(top, standard, options.server, options.variables)
    labels = [top.label(key) for key in ("id", "name", "version", "apiVersion")]
    contract = Contract("ODCS", str(path), fingerprint(document), *labels)
    name = contract.name if contract.name and _UUID.fullmatch(contract.id or "") else contract.id or contract.name
    links = {table.path: _link(table, server, options) for table in tables}
    latencies = implied.latencies(top, tables)
    entries = [item for table in tables for element in table.walk() for item in element.entry.items("quality")]
    lost = misplaced(top, ["quality"], entries, _FREE, "to an object of `schema`, or to one of its `properties`")
    subjects, omitted = list[Subject](), 0
    for table in tables:
        link, key = links[table.path], f"odcs/{name or path.stem}/{table.name}"
        if any(subject.key == key for subject in subjects):
            raise table.entry.problem(f"another object is also named {table.name}. Give each its own name")
        tools = OtherTools(
            Table.of(options, (table.name, link.table), link.data, standard.notices, server.name_mark),
            options,
            link.schema,
        )
        found = [
            *_rules(table, tables, standard, server, tools),
            *((rule, True) for rule in latencies.get(table.path, ())),
        ]
        found += [(rule, False) for rule in lost if table is tables[0]]
        omitted += sum(is_implied and not options.implied for _, is_implied in found)
        others = [other for other in tables if other is not table]
        columns = tools.with_own_columns(declared_columns(table), [rule for rule, _ in found])
        subjects.append(
            Subject(
                key=key,
                rules=tuple(rule for rule, is_implied in found if options.implied or not is_implied),
                omitted_rules=tuple(rule for rule, is_implied in found if is_implied and not options.implied),
                table=link.table,
                schema=link.schema,
                database=link.database,
                connection=server.name,
                data=link.data and replace(link.data, columns=columns),
                origin=str(path),
                asset=table.name,
                columns=columns,
                primary_key=tuple(one.physical_name for one in table.children if one.entry.get("primaryKey") is True),
                enforces_key=options.implied,
                contract=contract,
                owners=_team(top.get("team")),
                sql=ForeignSql(
                    dialect=server.dialect,
                    own_names=(table.name, table.physical_name, link.table, *_dotted_names(link)),
                    links=tuple(
                        replace(links[other.path], name=alias)
                        for other in others
                        for alias in dict.fromkeys((other.physical_name, other.name))
                    ),
                    table_names=options.table_names,
                    names=quality.placed_names(table, server) | tools.table.names,
                ),
            )
        )
    notices = [*standard.notices, *left_out(path, omitted, "the schema and service levels")]
    return replace(as_source(subjects, options, notices), connection=server.connection)


def _team(team: Any) -> tuple[str, ...]:
    """The team's name and its present members. Before version 3.1 the team is the list of members itself."""
    members = team.get("members") if isinstance(team, dict) else team
    present = (
        [one for one in members if isinstance(one, dict) and not one.get("dateOut")]
        if isinstance(members, list)
        else []
    )
    names = [
        team.get("name") if isinstance(team, dict) else None,
        *(one.get("username") or one.get("name") for one in present),
    ]
    return tuple(str(name) for name in names if name)


def _dotted_names(link: Link) -> tuple[str, str]:
    return f"{link.schema}.{link.table}", f"{link.database}.{link.schema}.{link.table}"


def _link(table: Element, server: Server, options: ReadOptions) -> Link:
    parts = table.physical_name.replace('"', "").split(".") if not server.files else [table.name]
    if len(parts) == 1 and server.schema and parts[0].lower() not in map(str.lower, options.table_names):
        parts.insert(0, server.schema)
    if len(parts) == 2 and server.database:
        parts.insert(0, server.database)
    name = mapped_table(parts, options.table_names)
    database = name.database or (server.database if name.parts == parts else None)
    return Link(table.name, name.name, name.schema, server.data(table), database=database)


def _rules(
    element: Element, tables: Sequence[Element], standard: Standard, server: Server, tools: OtherTools
) -> Iterator[tuple[Rule, bool]]:
    """The rules of an element and of those below it in the order of the file, each with whether it is implied."""
    model = "SchemaProperty" if element.parent else "SchemaObject"
    for slip in standard.slips(element.entry, model):
        yield unreadable(quality.derived_id(element, "unreadable"), element.path, slip), False
    yield from ((rule, True) for rule in implied.rules(element, tables))
    own = [(rule, False) for rule in quality.rules(element, standard, server, tools)]
    below = [found for child in element.children for found in _rules(child, tables, standard, server, tools)]
    first = next((line for _, line in element.entry.items("quality")), 0)
    yield from below + own if element.children and element.children[0].entry.line < first else own + below
