"""Where a run's history is, found in Hop's order."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from dq_runner.connections import Connection, Connections, from_url, is_address
from dq_runner.dbt.configuration import Configuration
from dq_runner.dbt.project import Project, target_of
from dq_runner.errors import DqError
from dq_runner.formats.source import RuleSource
from dq_runner.history.store import HistoryStore
from dq_runner.settings.options import HistoryOptions


def variable(name: str, given: Mapping[str, str], sources: Sequence[RuleSource]) -> str | None:
    values = [given.get(name), *(source.variable(name) for source in sources), os.environ.get(name)]
    return next(filter(None, values), None)


def environment_of(options: HistoryOptions, connections: Connections, projects: Sequence[Project]) -> str:
    """As under plain dbt, the name of the target, if there is one."""
    if options.environment:
        return options.environment
    for project in projects:
        with suppress(DqError):  # dbt will say what is wrong with the profile
            return str(Configuration(project).package_variable("dq_environment") or target_of(project).name)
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
            found: HistoryStore = self.options.found
            return found
        name = self.options.connection or variable("QUALITY_HISTORY_DATABASE", self.variables, self.sources)
        listed = next((source.history for source in self.sources if source.history and ask_catalog and not name), None)
        schemas = [
            self.options.schema,
            *(Configuration(project).package_variable("dq_history_schema") for project in self.projects),
            variable("QUALITY_HISTORY_SCHEMA", self.variables, self.sources),
            listed and listed[1],
            "dv_ops",
        ]
        try:
            connection = self._connection(name or (listed and listed[0]) or None, subjects)
        except DqError as error:
            return error
        database = (
            Configuration(self.projects[0]).package_variable("dq_history_database")
            if self.projects and not name
            else None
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
