"""A subject in the form in which the macros take it."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from dq_runner.connections import Connection
from dq_runner.errors import DqError
from dq_runner.macro_host.host import MacroHost
from dq_runner.macro_host.sql_guard import guarded
from dq_runner.macro_host.translate import has_foreign_default_schema, in_default_schema, needs_columns, translated
from dq_runner.rules import Subject


def in_own_sql(subject: Subject, session: MacroHost) -> Subject:
    """The subject with another tool's SQL translated for the session's engine, and for its table's column names."""
    connection, columns = session.connection, []
    is_moved = has_foreign_default_schema(subject, connection.engine)
    if is_moved or needs_columns(subject, connection.engine):
        with suppress(DqError):  # measuring meets the same failure, and reports it
            table = {"schema": subject.schema or connection.default_schema, "table": subject.table}
            columns = session.call("column_names", table)
    if is_moved and not columns:
        subject = in_default_schema(subject)
    return translated(replace(subject, schema=subject.schema or connection.default_schema), connection.engine, columns)


def request(subject: Subject, connection: Connection) -> dict[str, Any]:
    """A subject as the macro `measure` takes it."""
    subject = translated(subject, connection.engine)
    pipeline = subject.pipeline and {
        "steps": [asdict(step) for step in subject.pipeline.steps],
        "types": dict(subject.pipeline.types),
        "screens": [guarded(rule, connection.engine).entry() for rule in subject.pipeline.screens],
    }
    return {
        "table": subject.table,
        "schema": subject.schema or connection.default_schema,
        "where": subject.where,
        "error": subject.error,
        "sample": subject.sample,
        "pipeline": pipeline,
        "key": list(subject.primary_key or next((rule.fields for rule in subject.rules if rule.type == "UNIQUE"), ())),
        "rules": [guarded(rule, connection.engine).entry() for rule in subject.rules],
    }
