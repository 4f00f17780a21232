"""Runs of the monitors that `dq-run monitor` made from its options, and that only history has."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from dq_runner.connections import Connection, Connections
from dq_runner.errors import DqError
from dq_runner.history.last_runs import LastRun
from dq_runner.model.rules import TableName
from dq_runner.settings.config_file import DEFAULT_NAME
from dq_runner.settings.monitor import MonitorOptions
from dq_runner.workflows.reruns.rerun import Rerun, options_for, outline_of
from dq_runner.workflows.reruns.rules import in_target
from dq_runner.workflows.workspace import Workspace


def last_monitors(workspace: Workspace, runs: Sequence[LastRun]) -> list[LastRun]:
    """The last on all rows of each table, unless the table has been given a monitor in a file or a test since."""
    last: dict[tuple[str, str | None], LastRun] = {}
    for run in (one for one in runs if one.has_monitor and one.is_whole):
        last.setdefault((run.key, run.table_key), run)
    found = [one for one in last.values() if one.settings.monitor]
    subjects = workspace.subjects() if found else {}
    written = {key for key, subject in subjects.items() if any(rule.type == "MONITOR" for rule in subject.rules)}
    return [one for one in found if one.key not in written]


def still_in_schema(monitors: Sequence[LastRun], runs: Sequence[LastRun]) -> list[LastRun]:
    """Without the tables that the last `monitor --schema` no longer took, because they were dropped or left out."""

    def schema_of(run: LastRun) -> tuple[str | None, str]:
        return run.settings.schema, (run.table_key or "").rpartition("/")[0]

    listings = [one for one in runs if one.settings.schema and one.is_whole and not one.by_console]
    newest = {schema_of(one): one.measured_at for one in reversed(listings)}
    listed = {one.table_key for one in listings if one.measured_at == newest[schema_of(one)]}
    return [one for one in monitors if schema_of(one) not in newest or one.table_key in listed]


def database_of(workspace: Workspace, monitor: LastRun) -> Connection | None:
    """None for a table of the dbt project, which its target reaches."""
    if not monitor.settings.table:
        if not workspace.is_dbt or monitor.key not in outline_of(workspace).tables:
            raise DqError("It was monitored in a dbt project that this folder is not, or that no longer has it.")
        in_target(workspace, monitor.key, [monitor])
        return None
    names = TableName.parse(monitor.settings.table).parts[:-1]
    for connection in (one for one in _connections(workspace) if not one.is_data_file):
        with suppress(DqError):
            if workspace.places.reaches(workspace.history, connection, names, monitor.table_key or ""):
                return connection
    raise DqError(f"Its results are of {monitor.place}, which the console does not read. Pass --connect for that.")


def _connections(workspace: Workspace) -> list[Connection]:
    known: list[Connection] = []
    for options in (files.options for files in (workspace.files, *workspace.all_files)):
        with suppress(DqError):
            known.append(options.connections.resolve(None))
        known += options.connections.given.values()
    return [*known, workspace.history.connection]


def of_monitors(workspace: Workspace, monitors: Sequence[LastRun], database: Connection | None) -> Rerun:
    """A dq.yml is read as `monitor` reads it, for its owners and for the rules that this run leaves out."""
    earlier = {one.key: one.settings for one in monitors}
    wanted = MonitorOptions(tables=tuple(sorted(filter(None, (one.settings.table for one in monitors)))))
    if database is None:
        options = options_for(workspace, workspace.options, earlier)
        return Rerun(workspace.rules, replace(options, monitor=wanted), is_of_monitor=True)
    options = options_for(workspace, (workspace.all_files or [workspace.files])[-1].options, earlier)
    own = [one for files in workspace.all_files for one in files.addresses if one.endswith(f"/{DEFAULT_NAME}")]
    connections = Connections({**options.connections.given, None: database})
    return Rerun(own[:1], replace(options, monitor=wanted, connections=connections), is_of_monitor=True)
