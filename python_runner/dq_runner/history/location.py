"""Where a run's history is, found in Hop's order."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from dq_runner.connections import Connection, from_url, is_address
from dq_runner.dbt.configuration import Configuration
from dq_runner.dbt.parser import Parsed
from dq_runner.dbt.project import Project, target_of
from dq_runner.errors import DqError
from dq_runner.formats.source import RuleSource
from dq_runner.history.store import HistoryStore
from dq_runner.settings.options import HistoryOptions, MeasureOptions

if TYPE_CHECKING:
    from dq_runner.schema.catalogs.base import Catalog


def variable(name: str, given: Mapping[str, str], sources: Sequence[RuleSource]) -> str | None:
    values = [given.get(name), *(source.variable(name) for source in sources), os.environ.get(name)]
    return next(filter(None, values), None)


def environment_of(options: MeasureOptions, projects: Sequence[Project]) -> str:
    """As under plain dbt, the name of the target, if there is one."""
    if options.history.environment:
        return options.history.environment
    for project in projects:
        with suppress(DqError):  # dbt will say what is wrong with the profile
            return target_of(project).name
    return options.connections.target or "default"


def find_history(
    options: MeasureOptions,
    sources: Sequence[RuleSource] = (),
    projects: Sequence[Project] = (),
    subjects: Sequence[Connection | None] = (),
    *,
    ask_catalog: bool = False,
) -> HistoryStore | DqError:
    """The setting, then Hop's variable, then (for looking at history) a catalog's record, then the first subject's database."""
    wanted, variables = options.history, options.read.variables
    if wanted.found:
        return wanted.found
    name = wanted.connection or variable("QUALITY_HISTORY_DATABASE", variables, sources)
    listed = [source.history for source in sources if source.history and ask_catalog and not name]
    listed_name, listed_schema = listed[0] if listed else (None, None)
    try:
        connection = _connection(name or listed_name, options, sources, projects, subjects)
    except DqError as error:
        return DqError(*error.problems)  # without its traceback, which would keep the callers' data alive
    schema = wanted.schema or variable("QUALITY_HISTORY_SCHEMA", variables, sources) or listed_schema or "dv_ops"
    database = Configuration(projects[0]).package_variable("dq_history_database") if projects and not name else None
    return HistoryStore(connection, schema, environment_of(options, projects), wanted.create, database)


def find_harvests(wanted: HistoryOptions, catalog: "Catalog") -> HistoryStore:
    """The setting, then the connection OPS, then the catalog's default one."""
    name = wanted.connection or ("OPS" if catalog.has_connection("OPS") else None)
    try:
        connection = _named(name, catalog.named_connection) if name else catalog.named_connection(None)
    except DqError:
        if name:
            raise
        raise DqError("No database is named for harvests. Pass --history NAME or --history URL.") from None
    return HistoryStore(connection, wanted.schema or "dv_ops", create=wanted.create)


def _named(name: str, resolve: Callable[[str], Connection]) -> Connection:
    return from_url("history", name) if is_address(name) else resolve(name)


def _connection(
    name: str | None,
    options: MeasureOptions,
    sources: Sequence[RuleSource],
    projects: Sequence[Project],
    subjects: Sequence[Connection | None],
) -> Connection:
    connections = options.connections
    if name:
        return _named(name, partial(connections.resolve, fallbacks=[source.connection for source in sources]))
    if projects:
        return target_of(projects[0])
    known: list[Connection | None] = [*(subjects or connections.given.values()), connections.given.get(None)]
    if not (subjects or connections.given) and connections.has_dbt_default:
        known = [connections.resolve(None)]
    for connection in known:  # a file has no database of its own
        if connection and connection.can_keep_tables:
            return connection
    raise DqError(
        "No database is known for history. Pass --history with a name, a URL or a DuckDB file such as history.duckdb."
    )


def in_targets_environment(history: HistoryStore, parsed: Parsed) -> HistoryStore:
    """Targets of one name that build different schemas are different environments, as under plain dbt."""
    with suppress(DqError):  # reading the past meets the same failure, and reports it
        if not history.is_unwritten_file:
            target = target_of(parsed.project)
            databases = (node.get("database") for node in parsed.manifest.data_tests.values())
            is_elsewhere = history.database or history.connection != target
            own = {"schema": target.default_schema or "", "database": next(databases, None) if is_elsewhere else None}
            with history.open() as opened:
                return replace(history, environment=opened.macros.target_environment(parsed.manifest.graph(), own))
    return history
