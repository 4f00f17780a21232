"""Checks a file against a database: the other tables that its rules name are copied to where the file is loaded."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from dq_runner.connections import Connections
from dq_runner.data.options import bare_name
from dq_runner.engines import Connection, Scratch, engine_named, open_engine
from dq_runner.engines.quoting import parquet_rows, quoted
from dq_runner.errors import DqError, first_line
from dq_runner.model.rules import ForeignSql, Link, Rule, Subject, TableName, mapped_table


def table_for(subject: Subject) -> str:
    """The name under which a subject's file is loaded."""
    return subject.table or subject.asset or subject.key.rpartition("/")[2]


@dataclass(frozen=True, slots=True)
class Warehouse:
    connections: Connections
    given_files: Collection[str]
    """The addresses of `--data`, which win over any table."""

    def with_other_tables(self, subject: Subject, beside: Collection[Subject], scratch: Scratch) -> Subject:
        """The subject with its rules and links pointed at copies. The subjects `beside` it are files too, and win over tables."""
        connection = self._connection(subject)
        if connection is None:
            return subject
        foreign, pipeline = subject.sql or ForeignSql(), subject.pipeline
        rules = [*subject.rules, *(pipeline.screens if pipeline else ())]
        sql = bare_name(
            repr([[(one.where, {**one.parameters, "to": ""}) for one in rules], pipeline and pipeline.steps])
        )
        named = {str(rule.parameters.get("to")).lower() for rule in rules}
        words = sql + bare_name(repr([rule.fields for rule in rules]))

        measured = [one.data.path for one in beside if one.data]

        def copy(table: TableName, columns_in: str | None) -> str | None:
            table = table if table.schema else TableName(subject.database, subject.schema, table.name)
            is_own = table.database == subject.database and engine_named(foreign.dialect or "").has_many_databases
            return _copy(connection, table, is_own, columns_in, scratch)

        def linked(link: Link) -> Link:
            """A link's own file stands, unless it is only the contract's stand-in for a table that the database has."""
            is_in_sql = bare_name(link.name) in sql
            has_file = link.data and (pipeline or link.data.path in (*self.given_files, *measured))
            if has_file or not (is_in_sql or link.name.lower() in named):
                return link
            table = TableName(link.database, link.schema, link.table)
            name = copy(table, None if is_in_sql or link.where or link.query else words)
            return replace(link, table=name, data=None) if name else link

        own = {name.lower() for name in (*foreign.own_names, subject.table or "") if "." not in name}
        known = own | {name.lower() for name in (*(link.name for link in foreign.links), *map(table_for, beside))}

        def pointed(rule: Rule) -> Rule:
            to = rule.parameters.get("to")
            if rule.error or rule.skip or not isinstance(to, str) or to.lower() in known or "(" in to:
                return rule
            table = mapped_table(TableName.parse(to).parts, foreign.table_names)
            if name := copy(table, words):
                return replace(rule, parameters={**rule.parameters, "to": quoted(name)})
            return replace(
                rule, error=f"There is no table {table} in {connection.address}. Check its name and --connect."
            )

        return replace(
            subject,
            rules=tuple(map(pointed, subject.rules)),
            sql=subject.sql and replace(foreign, links=tuple(map(linked, foreign.links))),
            pipeline=pipeline and replace(pipeline, screens=tuple(map(pointed, pipeline.screens))),
        )

    def _connection(self, subject: Subject) -> Connection | None:
        if self.connections.given or self.connections.target:
            with suppress(DqError):  # the connections that were given are for something else
                return self.connections.resolve(subject.connection)
        return None


def _copy(
    connection: Connection, table: TableName, is_in_own_database: bool, columns_in: str | None, scratch: Scratch
) -> str | None:
    """The name of the copy, or None if there is no such table. With `columns_in`, only the columns in that text are copied.
    The connection's database stands in for the warehouse's that holds the subject, and for no other."""
    if connection.is_data_file or (connection.file and not connection.file.exists()):
        return None
    with open_engine(connection) as engine:
        try:
            writer = engine.writer()
            is_copy = is_in_own_database and table.database not in engine.databases()
            table = writer.resolve(replace(table, database=None) if is_copy else table)
            if (columns := writer.table_columns(table)) is None:
                return None
            name = str(table)
            copied = scratch.writer().table_columns(scratch.writer().resolve(TableName(None, None, name))) or []
            wanted = [one.name for one in columns if columns_in is None or bare_name(one.name) in columns_in]
            if not copied or not set(wanted) <= {one.name for one in copied}:
                wanted = list(dict.fromkeys([*wanted, *(one.name for one in copied)])) or [columns[0].name]
                path = scratch.new_file()
                writer.export(f"select {', '.join(map(engine.quote, wanted))} from {writer.name(table)}", path, scratch)
                scratch.execute(f"create or replace view {quoted(name)} as {parquet_rows(path)}")
        except DqError:
            raise
        except Exception as error:
            problem = f"The table {table} cannot be copied to be compared with a file. Check your right to read it."
            raise DqError(problem, detail=connection.redact(first_line(error))) from error
    return name
