"""A subject in the form in which the macros take it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from dq_runner.engines import Connection, engine_named
from dq_runner.errors import DqError
from dq_runner.macro_host.host import MacroHost
from dq_runner.macro_host.sql_guard import guarded
from dq_runner.macro_host.translate import has_foreign_sql, translated
from dq_runner.readers.contracts import mapped_table
from dq_runner.rules import ForeignSql, Rule, Subject


def in_own_sql(subject: Subject, host: MacroHost) -> Subject:
    """The subject with another tool's table names and SQL fitted to this database."""
    engine, default_schema, columns = host.engine, host.connection.default_schema, []
    if subject.sql is None or subject.error:
        return subject
    databases = None if subject.sql.dialect == engine.name and engine.has_many_databases else host.databases
    subject = _within_reach(subject, subject.sql, databases, is_ambiguous=engine.has_many_databases)
    # A contract for PostgreSQL puts its tables in `public`, which a DuckDB file in its place is unlikely to have.
    foreign = subject.sql or ForeignSql()
    usual = engine_named(foreign.dialect).default_schema if foreign.dialect and foreign.dialect != engine.name else None
    may_be_elsewhere = usual is not None and subject.schema == usual
    if may_be_elsewhere or (engine.minds_letter_case and has_foreign_sql(subject)):
        with suppress(DqError):  # measuring meets the same failure, and reports it
            columns = host.call("column_names", request(replace(subject, sql=None, rules=()), host.connection))
    if may_be_elsewhere and not columns:
        links = tuple(replace(link, schema=None) if link.schema == usual else link for link in foreign.links)
        subject = replace(subject, schema=None, sql=replace(foreign, links=links))
    return translated(replace(subject, schema=subject.schema or default_schema), engine.name, columns)


def _within_reach(
    subject: Subject, foreign: ForeignSql, databases: Sequence[str] | None, is_ambiguous: bool
) -> Subject:
    """A rule file's own database counts wherever the connection has it, and always (`databases` is None) on the engine
    that the file was written for. Elsewhere, as when a local copy stands in for a warehouse, the default one is read."""
    if databases is None:
        return subject
    typed = [name.partition(".")[0].strip('"') for name in foreign.table_names.values() if name.count(".") == 2]
    reachable = {name.lower() for name in (*databases, *typed, *foreign.given_databases)}
    subject = replace(subject, sql=replace(foreign, reachable_databases=frozenset(reachable)))
    others = [to for rule in subject.rules if isinstance(to := rule.parameters.get("to"), str) and '"' not in to]
    named = [mapped_table(to.split("."), foreign.table_names).database for to in others]
    is_own_absent = subject.database is not None and subject.database.lower() not in reachable
    if is_own_absent and (is_ambiguous or len(databases) > 1):
        named.insert(0, subject.database)
    notices = tuple(
        f"{subject.key}: this connection has no database {name}, so its default database was read."
        for name in dict.fromkeys(named)
        if name and name.lower() not in reachable
    )
    return replace(subject, database=None if is_own_absent else subject.database, notices=subject.notices + notices)


def rules_by_key(rules: Sequence[Rule]) -> dict[str, Rule]:
    """The key by which a result finds its rule is the rule's id, numbered if a Hop catalog binds one rule twice."""
    keyed: dict[str, Rule] = {}
    for rule in rules:
        keyed[f"{rule.id} {len(keyed)}" if rule.id in keyed else rule.id] = rule
    return keyed


def request(subject: Subject, connection: Connection) -> dict[str, Any]:
    """A subject as the macro `measure` takes it."""
    subject = translated(subject, connection.engine)
    pipeline = subject.pipeline and {
        "steps": [asdict(step) for step in subject.pipeline.steps],
        "types": dict(subject.pipeline.types),
        "screens": [guarded(rule, connection.engine).entry() for rule in subject.pipeline.screens],
    }
    rules = rules_by_key(subject.rules).items()
    return {
        "table": subject.table,
        "schema": subject.schema or connection.default_schema,
        "database": subject.database,
        "where": subject.where,
        "error": subject.error,
        "sample": subject.sample,
        "pipeline": pipeline,
        "key": list(subject.primary_key or next((rule.fields for rule in subject.rules if rule.type == "UNIQUE"), ())),
        "rules": [guarded(rule, connection.engine).entry() | {"result_key": key} for key, rule in rules],
    }
