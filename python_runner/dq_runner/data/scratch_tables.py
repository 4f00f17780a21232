"""Loads the subjects that lie in files, in frames or in SQLite into scratch databases, which the macros then read like any other."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dq_runner.connections import Connection
from dq_runner.data.frames.base import SessionFrame
from dq_runner.data.frames.tables import in_own_session, load_frame
from dq_runner.data.options import bare_name
from dq_runner.data.warehouse import Warehouse, table_for
from dq_runner.engines import Scratch, open_scratch
from dq_runner.engines.column_types import read_type
from dq_runner.engines.quoting import quoted
from dq_runner.errors import DqError
from dq_runner.model.rules import ABOUT_TEXT, PRE, DataFile, DeclaredColumn, Link, LoadedFile, Rule, Subject

if TYPE_CHECKING:
    from dq_runner.data.tables import Loaded

Located = tuple[Subject, Connection | None]

_READ_AS = {"integer": "BIGINT", "float": "DOUBLE", "decimal": "DECIMAL", "text": "VARCHAR", "uuid": "VARCHAR"}
_READ_AS |= {kind: kind.upper() for kind in ("boolean", "date", "time", "timestamp", "timestamptz")}


@contextmanager
def staged(
    located: Sequence[Located], warehouse: Warehouse | None = None, *, for_split: bool = False
) -> Iterator[tuple[list[Located], list[str]]]:
    """The same subjects, each with a database or an `error`, and notices. One contract's tables share a database."""
    groups: dict[object, list[int]] = {}
    opened, notices = list(located), list[str]()
    with ExitStack() as stack:
        for index, (subject, connection) in enumerate(located):
            if not subject.error and isinstance(subject.frame, SessionFrame):
                opened[index] = stack.enter_context(in_own_session(subject))
            elif not subject.error and (subject.data or (connection and connection.is_data_file)):
                groups.setdefault((connection, subject.contract and subject.contract.source), []).append(index)
        for indexes in groups.values():
            subjects = [located[index][0] for index in indexes]
            scratch = stack.enter_context(open_scratch(in_memory=any(map(_has_frames, subjects))))
            loader = _Loader(scratch, subjects, notices.append, for_split)
            for index in indexes:
                try:
                    subject, connection = located[index]
                    if warehouse and not connection:
                        subject = warehouse.with_other_tables(subject, subjects, scratch)
                    opened[index] = loader.open(subject, connection), scratch.connection
                except DqError as error:
                    opened[index] = replace(located[index][0], error=str(error), error_detail=error.detail), None
            scratch.close()
        yield opened, list(dict.fromkeys(notices))


def _has_frames(subject: Subject) -> bool:
    return bool(subject.frame) or any(
        link.data and link.data.frame for link in (subject.sql.links if subject.sql else ())
    )


def _words(subject: Subject) -> str:
    """All that a subject's rules and transformations say, to be searched for the names of tables and columns."""
    rules = [*subject.rules, *(subject.pipeline.screens if subject.pipeline else ())]
    said = [[(rule.fields, rule.parameters, rule.where) for rule in rules], subject.where]
    return bare_name(repr([said, subject.pipeline and subject.pipeline.steps, subject.sql and subject.sql.where]))


def _without_written_fields(subject: Subject) -> Subject:
    """A pattern or a length that sees a column as it is written does not depend on how its values are read."""
    written = {name for name, column in subject.columns.items() if column.is_judged_as_written}
    rules = [
        replace(rule, fields=()) if rule.type in ABOUT_TEXT and written.issuperset(rule.fields) else rule
        for rule in subject.rules
    ]
    return replace(subject, rules=tuple(rules))


def _as_read(data: DataFile) -> DataFile:
    return replace(data, columns={name: replace(one, general=_reading_type(one)) for name, one in data.columns.items()})


def _reading_type(column: DeclaredColumn) -> str | None:
    """The type in which a file's column is read. A physical type says more of a number or a time than a general one."""
    declared = read_type(column.physical or "text")
    is_finer = declared.kind in _READ_AS
    if column.general:
        known = read_type(column.general)
        is_time = known.is_date_or_timestamp and declared.kind in ("timestamp", "timestamptz")
        is_finer = is_time or (
            known.is_number and declared.is_number and known.size is None and known.name != "hugeint"
        )
    if not (column.physical and is_finer):
        return column.general
    return str(declared) if declared.name in ("numeric", "ubigint", "hugeint") else _READ_AS[declared.kind]


def _is_nested(kind: str) -> bool:
    return read_type(kind).is_nested or read_type(kind).kind == "json"


class _Loader:
    def __init__(
        self, scratch: Scratch, subjects: Sequence[Subject], note: Callable[[str], None], for_split: bool
    ) -> None:
        self._scratch, self._subjects, self._note = scratch, subjects, note
        self._for_split = for_split
        self._words = "".join(_words(_without_written_fields(subject)) for subject in subjects)
        self._tables: dict[str, tuple[DataFile, Loaded]] = {}
        """What each table was loaded from, and how that went."""

    def open(self, subject: Subject, connection: Connection | None) -> Subject:
        table = table_for(subject)
        data = subject.data or self._in_sqlite(subject, table, Path(connection.address if connection else ""))
        while self._tables.get(table.lower(), (data,))[0] != data:
            table += "_"
        file = self._load(data, table).file
        links = tuple(self._link(link, subject, connection) for link in subject.sql.links) if subject.sql else ()
        return replace(
            subject,
            rules=tuple(self._for_a_file(rule, table, subject) for rule in subject.rules),
            masked=(*subject.masked, *self._maybe_masked(subject, table, file)),
            loaded_file=file if self._for_split else None,
            table=table,
            schema=None,
            database=None,
            sql=subject.sql and replace(subject.sql, links=links),
        )

    def _for_a_file(self, rule: Rule, table: str, subject: Subject) -> Rule:
        """A column that is read as its declared type is judged value by value. What it is in the scratch database says nothing."""
        is_implied = rule.type == "SCHEMA" and rule.citation and rule.citation.type == "implied"
        if not is_implied or rule.error or subject.frame:  # a frame's types are its own
            return rule
        flat = {name.lower() for name, kind in self._columns(table).items() if not _is_nested(kind)}
        read = flat & {name.lower() for name, column in subject.columns.items() if _reading_type(column)}
        columns = [{"name": one["name"]} if one["name"].lower() in read else one for one in rule.parameters["columns"]]
        return replace(rule, parameters={**rule.parameters, "columns": columns})

    def _maybe_masked(self, subject: Subject, table: str, file: LoadedFile) -> list[str]:
        """The undeclared columns that may be a masked field: one that the file has twice, or lacks under its own name."""
        if not subject.masked:
            return []
        is_any = not set(file.missing_columns).isdisjoint(subject.masked)
        undeclared = [name for name in self._columns(table) if name not in subject.columns]
        return [name for name in undeclared if is_any or name.rpartition("_")[0] in subject.masked]

    def _matters(self, column: str) -> bool:
        return bare_name(column) in self._words

    def _columns(self, table: str) -> dict[str, str]:
        return self._scratch.columns(f"select * from {quoted(table)}")

    def _in_sqlite(self, subject: Subject, table: str, path: Path) -> DataFile:
        """The subject's table. The others that its rules name are loaded on the way."""
        from dq_runner.data.cells import sqlite_tables

        tables = {name.lower(): name for name in sqlite_tables(path)}
        if table.lower() not in tables:
            raise DqError(f"{path}: has no table {table}. It has: {', '.join(tables.values()) or 'none'}.")
        words = _words(subject)
        words += "".join(
            bare_name(one.table) for one in (subject.sql.links if subject.sql else ()) if bare_name(one.name) in words
        )
        files = {name: DataFile(str(path), "sqlite", {"table": name}) for name in tables.values()}
        own = tables[table.lower()]
        files[own] = _as_read(replace(files[own], columns=subject.columns))
        for name, data in files.items():
            if bare_name(name) in words:
                self._load(data, name)
        return files[own]

    def _link(self, link: Link, subject: Subject, connection: Connection | None) -> Link:
        """The scratch database has no schemas, so tables of one name in two of them must be given two names."""
        is_beside = link.schema in (None, subject.schema) and link.database in (None, subject.database)
        if bare_name(link.name) not in _words(subject) or (connection and link.table.lower() in self._tables):
            return replace(link, schema=None, database=None)
        if data := link.data:
            while self._tables.get(link.table.lower(), (data,))[0].path != data.path:
                link = replace(link, table=f"{link.table}_")
            is_measured = any(other.data and other.data.path == data.path for other in self._subjects)
            if (fault := self._load(data, link.table).fault) and not is_measured:
                raise DqError(f"The referenced table {link.name} has a bad row: {fault}. Correct that row.")
        elif not is_beside and link.table.lower() in self._tables:
            return link
        return replace(link, schema=None, database=None)

    def _load(self, data: DataFile, table: str) -> "Loaded":
        from dq_runner.data.tables import Loaded, load

        if table.lower() not in self._tables:
            own = [subject for subject in self._subjects if subject.data == data]
            typed = _as_read(data) if own else data  # a file that is only referred to is not held to physical types
            before = [step for one in own if one.pipeline for step in one.pipeline.steps if step.stage == PRE]
            names = [
                *(name for subject in own for name in subject.columns),
                *typed.types,
                *(name for subject in own for rule in subject.rules for name in rule.fields),
            ]
            loaded = (
                Loaded(
                    (), None, load_frame(self._scratch, data, table, names, self._matters, is_numbered=self._for_split)
                )
                if data.frame
                else load(
                    self._scratch,
                    typed,
                    table,
                    names=names,
                    matters=self._matters,
                    cleaning=" ".join(step.query or "" for step in before) if before else None,
                    renamed={old.lower(): new for step in before if not step.query for old, new in step.rename.items()},
                    for_split=self._for_split,
                )
            )
            steps = bare_name(repr([one.pipeline.steps for one in own if one.pipeline]))
            declared = {*typed.types, *(name for subject in own for name in subject.columns)}
            missing = tuple(
                name for name in loaded.file.missing_columns if name in declared and bare_name(name) not in steps
            )
            self._tables[table.lower()] = data, replace(loaded, file=replace(loaded.file, missing_columns=missing))
            if missing:
                self._note(
                    f"{Path(data.path).name}: lacks the declared column{'s' * (len(missing) > 1)} {', '.join(missing)}."
                )
            for notice in loaded.notices:
                self._note(notice)
        return self._tables[table.lower()][1]
