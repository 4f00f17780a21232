"""A subject in the form in which the macros take it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from dq_runner.engines import Connection, engine_named
from dq_runner.errors import DqError
from dq_runner.macros.host import MacroHost
from dq_runner.macros.sql_guard import guarded
from dq_runner.macros.translate import has_foreign_sql, named_tables, translated
from dq_runner.model.rules import ForeignSql, Rule, Subject


def in_own_sql(subject: Subject, host: MacroHost) -> Subject:
    """The subject with another tool's table names and SQL fitted to this database."""
    engine, default_schema, columns = host.engine, host.connection.default_schema, []
    if subject.sql is None or subject.error:
        return subject
    subject = _on_this_engine(subject, subject.sql, host)
    # A contract for PostgreSQL puts its tables in `public`, which a DuckDB file in its place is unlikely to have.
    foreign = subject.sql or ForeignSql()
    usual = engine_named(foreign.dialect).default_schema if foreign.dialect and foreign.dialect != engine.name else None
    may_be_elsewhere = usual is not None and subject.schema == usual
    if may_be_elsewhere or (engine.minds_letter_case and has_foreign_sql(subject)):
        with suppress(DqError):  # measuring meets the same failure, and reports it
            columns = host.macros.column_names(request(replace(subject, sql=None, rules=()), host.connection))
    if may_be_elsewhere and not columns:
        links = tuple(replace(link, schema=None) if link.schema == usual else link for link in foreign.links)
        subject = replace(subject, schema=None, sql=replace(foreign, links=links))
    return translated(replace(subject, schema=subject.schema or default_schema), engine.name, columns)


def _on_this_engine(subject: Subject, foreign: ForeignSql, host: MacroHost) -> Subject:
    """Rules for a warehouse may be run on a copy in another engine, whose one database then stands in for the subject's.
    Any other database that they name must be there."""
    is_copy = foreign.dialect not in (None, host.engine.name) and engine_named(foreign.dialect or "").has_many_databases
    own = (subject.database or _only_database(subject, foreign, host.engine.name)) if is_copy else None
    own = subject.database if foreign.names_any_database else own
    typed = [name.partition(".")[0].strip('"') for name in foreign.table_names.values() if name.count(".") == 2]
    if not own or own.lower() in map(str.lower, (*host.databases, *typed, *foreign.given_databases)):
        return subject
    if host.engine.has_many_databases or len(host.databases) > 1:
        return subject
    return replace(subject, database=None, sql=replace(foreign, copied_database=own))


def _only_database(subject: Subject, foreign: ForeignSql, engine: str) -> str | None:
    """A Dataplex spec does not say which project its table is in. It is taken for the one that the rules name, unless they
    name several, or a table that would then be the subject itself."""
    named = [table for table in named_tables(subject, foreign, engine) if table.database]
    own_name = (subject.table or "").lower()
    is_own = any(table.name.lower() == own_name and subject.schema in (None, table.schema) for table in named)
    return named[0].database if len({table.database for table in named}) == 1 and not is_own else None


def rules_by_key(rules: Sequence[Rule]) -> dict[str, Rule]:
    """The key by which a result finds its rule is the rule's id, numbered if a Hop catalog binds one rule twice."""
    keyed: dict[str, Rule] = {}
    for rule in rules:
        keyed[f"{rule.id} {len(keyed)}" if rule.id in keyed else rule.id] = rule
    return keyed


def rule_ids(subject: Subject, load_rules: Sequence[str]) -> list[str]:
    """Those of all the rules that a split runs, its own included."""
    rules = [*subject.rules, *(subject.pipeline.screens if subject.pipeline else ())]
    return [*(rule.id for rule in rules if not rule.skip), *load_rules]


def request(subject: Subject, connection: Connection) -> dict[str, Any]:
    """A subject as the macro `measure` takes it."""
    subject = translated(subject, connection.engine)
    pipeline = subject.pipeline and {
        "steps": [asdict(step) for step in subject.pipeline.steps],
        "types": dict(subject.pipeline.types),
        "screens": [guarded(rule, connection.engine).entry() for rule in subject.pipeline.screens],
    }
    rules = rules_by_key(subject.rules).items()
    row_keys = (rule.fields for rule in subject.rules if rule.type == "UNIQUE" and "[*]" not in "".join(rule.fields))
    return {
        "table": subject.table,
        "schema": subject.schema or connection.default_schema,
        "database": subject.database,
        "where": subject.where,
        "error": subject.error,
        "sample": subject.sample,
        "pipeline": pipeline,
        "key": list(subject.primary_key or next(row_keys, ())),
        "rules": [guarded(rule, connection.engine).entry() | {"result_key": key} for key, rule in rules],
    }
