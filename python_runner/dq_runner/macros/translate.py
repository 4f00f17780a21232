"""Turns SQL that was written for another tool into the engine's own, with this database's table names.

What cannot be translated is an error on its rule alone.
"""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dq_runner.engines import Engine, engine_named
from dq_runner.engines.quoting import quoted
from dq_runner.errors import DqError
from dq_runner.macros.sql_guard import guarded, objection
from dq_runner.model.rules import ForeignSql, Link, Rule, Step, Subject, TableName, both, mapped_table

_TABLE = "${schemaTable}"
_STAND_IN = "dq_schema_table"
_SQL_KEYS = ("sql", "condition", "expression", "to_where")
_QUOTED = re.compile(r"""(?s)"((?:[^"]|"")+)"|'(?:[^'\\]|\\.)*'|`[^`]*`|--[^\n]*|/\*.*?\*/""")
"""What stands in double quotes, and what may hold some that do not count."""


def has_foreign_sql(subject: Subject) -> bool:
    has_own = any(rule.where or rule.parameters.keys() & set(_SQL_KEYS) for rule in subject.rules)
    pipeline = subject.pipeline
    return bool(subject.sql and (has_own or subject.sql.where or (pipeline and (pipeline.steps or pipeline.screens))))


def translated(subject: Subject, engine: str, columns: Sequence[str] = ()) -> Subject:
    if subject.sql is None:
        return subject
    steps = subject.pipeline.steps if subject.pipeline else ()
    known = {name.lower() for name in columns}
    names = [*columns, *(name for step in steps for name in step.rename.values() if name.lower() not in known)]
    translator = _Translator(subject, subject.sql, engine_named(engine), names)
    try:
        where, error = both(subject.sql.where and translator.sql(subject.sql.where), subject.where), subject.error
    except DqError as failure:
        where, error = None, subject.error or f"{subject.origin}: its row filter {failure}"
    pipeline = subject.pipeline and replace(
        subject.pipeline,
        steps=tuple(map(translator.step, steps)),
        screens=tuple(map(translator.rule, subject.pipeline.screens)),
    )
    rules = tuple(map(translator.rule, subject.rules))
    return replace(subject, sql=None, where=where, error=error, rules=rules, pipeline=pipeline)


def named_tables(subject: Subject, foreign: ForeignSql, engine: str) -> list[TableName]:
    """The other tables that the rules name, as the file and --map-table spell them."""
    translator = _Translator(subject, foreign, engine_named(engine), ())
    for rule in subject.rules:
        translator.rule(rule)
    return translator.placed


def _quoted(*parts: str | None) -> str:
    """A table's name as the macro `name_parts` reads it, whatever the engine."""
    return ".".join(quoted(part) for part in parts if part)


def _name_in(engine: Engine, name: str) -> str:
    return engine.quote(engine.stored_name(name))


@dataclass(frozen=True, slots=True)
class _Translator:
    subject: Subject
    foreign: ForeignSql
    engine: Engine
    columns: Sequence[str]
    placed: list[TableName] = field(default_factory=list)
    """The other tables that it has met."""

    def database(self, name: str | None) -> str | None:
        """A database that the file names, or None if this connection's own stands in for it."""
        return None if name and name.lower() == (self.foreign.copied_database or "").lower() else name

    def place(self, name: TableName) -> TableName:
        self.placed.append(name)
        return replace(name, database=self.database(name.database))

    def linked(self, link: Link) -> TableName:
        if link.schema is None:
            return TableName(self.subject.database, self.subject.schema, link.table)
        return TableName(self.database(link.database), link.schema, link.table)

    @property
    def keeps_names(self) -> bool:
        is_own = self.foreign.dialect in (None, self.engine.name)
        return is_own and self.engine.has_many_databases and not self.foreign.table_names

    def rule(self, rule: Rule) -> Rule:
        rule = rule if self.foreign.dialect else guarded(rule, self.engine.name)  # as its author wrote it
        if rule.error or rule.skip:
            return rule
        try:
            parameters = self.parameters(rule.parameters)
            if isinstance(by_engine := parameters.get("by_engine"), dict):
                parameters["by_engine"] = {
                    engines: self.parameters(own) if own and self.engine.name in re.split("[, ]+", engines) else own
                    for engines, own in by_engine.items()
                }
            return replace(rule, parameters=parameters, where=rule.where and self.sql(rule.where))
        except DqError as error:
            return replace(rule, error=f"The SQL {error}")

    def parameters(self, written: Mapping[str, Any]) -> dict[str, Any]:
        parameters = {
            key: self.sql(value) if key in _SQL_KEYS and isinstance(value, str) else value
            for key, value in written.items()
        }
        if isinstance(parameters.get("to"), str):
            parameters["to"] = self.relation(parameters["to"])
        return parameters

    def step(self, step: Step) -> Step:
        if step.error or not step.query:
            return step
        try:
            query = self.sql(step.query)
        except DqError as error:
            return replace(step, query=None, error=f"its SQL {error}")
        reason = objection(query, self.engine.name)
        return replace(step, query=query, error=reason and f"its SQL was refused: {reason}.")

    def link(self, name: str) -> Link | None:
        return next((link for link in self.foreign.links if link.name.lower() == name.lower()), None)

    def is_own(self, name: str) -> bool:
        return name == _STAND_IN or name.lower() in (own.lower() for own in self.foreign.own_names)

    def relation(self, name: str) -> str:
        """What a rule's `to` stands for."""
        link = self.link(name)
        if link is None and self.is_own(name) and self.subject.table:
            return _quoted(self.subject.database, self.subject.schema, self.subject.table)
        if link is None:
            is_kept = '"' in name or self.keeps_names
            return (
                name if is_kept else _quoted(*self.place(mapped_table(name.split("."), self.foreign.table_names)).parts)
            )
        if link.query or link.where:
            return f"({self.link_query(link)}) as {_name_in(self.engine, link.name)}"
        return _quoted(*self.linked(link).parts)

    def link_query(self, link: Link) -> str:
        table = replace(link, query=None, where=None)
        inner = replace(self, foreign=replace(self.foreign, links=(table,), own_names=()), columns=())
        query = (link.query or "select * from {link}").replace(
            "{link}", _name_in(engine_named(self.foreign.dialect or self.engine.name), link.name)
        )
        return inner.sql(f"select * from ({query}\n) as dq_link where {link.where}" if link.where else query)

    def sql(self, text: str) -> str:
        """A statement or a condition. It stays as it is written unless something in it must change."""
        import sqlglot
        from sqlglot import errors, exp

        logging.getLogger("sqlglot").setLevel(logging.ERROR)
        target = self.engine.sql_dialect
        source = self.foreign.dialect or target
        text = text if self.foreign.dialect else self.with_own_quotes(text)
        try:
            parsed = sqlglot.parse(text.replace(_TABLE, _STAND_IN), dialect=source)
            trees: list[Any] = [tree for tree in parsed if tree is not None and not isinstance(tree, exp.Semicolon)]
            if len(trees) != 1:
                raise DqError("was refused: it must be one statement, with no semicolon inside it.")
            tree = trees[0].copy()
            self.bind_tables(tree, target)
            if self.engine.minds_letter_case:
                self.respell_columns(tree)
            if source == target and tree.sql(target) == trees[0].sql(target):
                return text
            if source != target and tree.find(exp.Predict):
                raise errors.UnsupportedError("it calls a machine learning model")
            if source != target:
                tree = self.engine.adapt_functions(tree)
            written: str = tree.sql(target, unsupported_level=errors.ErrorLevel.RAISE, comments=False)
        except (errors.SqlglotError, RecursionError) as error:
            if source == target:  # the engine may know syntax that SQLGlot does not
                return self.bound_by_words(text)
            details = getattr(error, "errors", None)
            cause = f"{details[0]['description']}, near `{details[0]['highlight']}`" if details else str(error)
            cause = re.sub(r" but got <Token.*>| for <class .*>", "", cause).rstrip(".")
            raise DqError(
                f"cannot be translated from {source} to {self.engine.name}: {cause}. Write it another way."
            ) from None
        return written.replace(_STAND_IN, _TABLE)

    def with_own_quotes(self, text: str) -> str:
        def respelt(found: re.Match[str]) -> str:
            name = (found[1] or "").replace('""', '"')
            return _name_in(self.engine, name) if name in self.foreign.names else found[0]

        return _QUOTED.sub(respelt, text)

    def bound_by_words(self, text: str) -> str:
        names = "|".join(map(re.escape, self.foreign.own_names)) or _STAND_IN
        return re.sub(rf'(?i)\b(from|join)(\s+)("?)(?:{names})\3(?![\w.(])', rf"\1\2{_TABLE}", text)

    def bind_tables(self, tree: Any, target: str | None) -> None:
        import sqlglot
        from sqlglot import exp

        local = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
        for table in list(tree.find_all(exp.Table)):
            if not isinstance(table.this, exp.Identifier):
                continue
            parts, name = [part.name for part in table.parts], table.name
            holder = table.find_ancestor(exp.CTE)
            if len(parts) == 1 and name.lower() in local and not (holder and holder.alias.lower() == name.lower()):
                continue
            link = self.link(".".join(parts))
            own = self.subject.table if name == _STAND_IN else None
            alias = table.args.get("alias") or exp.TableAlias(
                this=self.identifier(own)
                if own
                else exp.to_identifier("dq_rows")
                if name == _STAND_IN
                else table.this.copy()
            )
            if self.is_own(".".join(parts)):
                table.replace(exp.Table(this=exp.to_identifier(_STAND_IN), alias=alias))
            elif link and (link.query or link.where):
                table.replace(exp.Subquery(this=sqlglot.parse_one(self.link_query(link), dialect=target), alias=alias))
            elif link:
                table.replace(self.table(self.linked(link), alias))
            elif self.keeps_names:
                continue
            elif (is_exact := engine_named(self.foreign.dialect or "").has_exact_table_names) or (
                len(parts) == 3 or self.foreign.table_names
            ):
                mapped = self.place(mapped_table(parts, self.foreign.table_names))
                if mapped.parts != parts or is_exact:
                    table.replace(self.table(mapped, alias))

    def table(self, name: TableName, alias: Any) -> Any:
        from sqlglot import exp

        database, schema = (part and self.identifier(part) for part in (name.database, name.schema))
        return exp.Table(this=self.identifier(name.name), db=schema, catalog=database, alias=alias)

    def identifier(self, name: str) -> Any:
        from sqlglot import exp

        return exp.to_identifier(self.engine.stored_name(name), quoted=True)

    def respell_columns(self, tree: Any) -> None:
        """Spells the subject's columns as its table does, wherever a name can only be one of them."""
        from sqlglot import exp

        spellings = {name.lower(): name for name in self.columns}
        for column in tree.find_all(exp.Column):
            name = column.this
            if (
                not isinstance(name, exp.Identifier)
                or (name.name if name.quoted else name.name.lower()) in self.columns
            ):
                continue
            select = column.find_ancestor(exp.Select)
            tables = [table for table in select.find_all(exp.Table) if table.parent_select is select] if select else []
            tables = [table for table in tables if not column.table or table.alias_or_name == column.table]
            if name.name.lower() in spellings and all(table.name == _STAND_IN for table in tables):
                column.set("this", exp.to_identifier(spellings[name.name.lower()], quoted=True))
