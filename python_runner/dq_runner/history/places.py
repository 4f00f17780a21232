"""Where a run's history is, found in Hop's order."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from dq_runner.connections import Connection, Connections, from_url, is_address
from dq_runner.dbt.project import Project, target_of
from dq_runner.dbt.settings import Settings
from dq_runner.errors import DqError
from dq_runner.history.store import HistoryStore
from dq_runner.readers.source import RuleSource


@dataclass(frozen=True, slots=True)
class HistoryOptions:
    persist: bool = False
    connection: str | None = None
    """A connection's name, or a URL or path."""
    schema: str | None = None
    environment: str | None = None
    create: bool = True
    strict: bool = False
    publish: bool = False
    keep_values: bool = False
    """Whether row values are stored too."""
    found: HistoryStore | None = None
    """The history itself, from a caller that has looked it up already."""
    is_the_projects: bool = False
    """Whether it is a dbt project's var dq_history that asks for the run to be stored."""

    @property
    def is_named(self) -> bool:
        """Whether the user has asked for history, so that its absence is worth a word."""
        return self.persist or bool(self.connection or self.found)


def variable(name: str, given: Mapping[str, str], sources: Sequence[RuleSource]) -> str | None:
    values = [given.get(name), *(source.variable(name) for source in sources), os.environ.get(name)]
    return next(filter(None, values), None)


def environment_of(options: HistoryOptions, connections: Connections, projects: Sequence[Project]) -> str:
    """As under plain dbt, the name of the target, if there is one."""
    if options.environment:
        return options.environment
    for project in projects:
        with suppress(DqError):  # dbt will say what is wrong with the profile
            return str(Settings(project).package_variable("dq_environment") or target_of(project).name)
    return connections.target or "default"


@dataclass(frozen=True, slots=True)
class Places:
    options: HistoryOptions
    connections: Connections
    variables: Mapping[str, str]
    sources: Sequence[RuleSource]
    projects: Sequence[Project]
    environment: str

    def find(self, subjects: Sequence[Connection | None], *, ask_catalog: bool = False) -> HistoryStore | DqError:
        """The option, then Hop's variable, then (for looking at history) a catalog's record, then the first subject's."""
        if self.options.found:
            return self.options.found
        name = self.options.connection or variable("QUALITY_HISTORY_DATABASE", self.variables, self.sources)
        listed = next((source.history for source in self.sources if source.history and ask_catalog and not name), None)
        schemas = [
            self.options.schema,
            *(Settings(project).package_variable("dq_history_schema") for project in self.projects),
            variable("QUALITY_HISTORY_SCHEMA", self.variables, self.sources),
            listed and listed[1],
            "dv_ops",
        ]
        try:
            connection = self._connection(name or (listed and listed[0]) or None, subjects)
        except DqError as error:
            return error
        database = (
            Settings(self.projects[0]).package_variable("dq_history_database") if self.projects and not name else None
        )
        return HistoryStore(
            connection, str(next(filter(None, schemas))), self.environment, self.options.create, database
        )

    def _connection(self, name: str | None, subjects: Sequence[Connection | None]) -> Connection:
        if name and is_address(name):
            return from_url("history", name)
        if name:
            return self.connections.resolve(name, [source.connection for source in self.sources])
        if self.projects:
            return target_of(self.projects[0])
        for connection in [*subjects, self.connections.given.get(None)]:  # a file has no database of its own
            if connection and connection.can_keep_tables:
                return connection
        raise DqError(
            "No database is known for history. Pass --history with a name, a URL or a DuckDB file such as history.duckdb."
        )
