"""How a workspace measures a table again: by the command that the table's results came from, whichever that was.

Each function that chooses a run raises a `DqError` that says why there is none, and reads no table.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from dq_runner.connections import Connection, Connections
from dq_runner.dbt.outline import Outline
from dq_runner.errors import DqError
from dq_runner.history.monitors import OwnMonitor, own_monitors
from dq_runner.history.store import NoHistory
from dq_runner.history.subject import RuleKey, StoredResult
from dq_runner.model.report import Result
from dq_runner.model.rules import Subject
from dq_runner.settings.caller import Display
from dq_runner.settings.config_file import DEFAULT_NAME
from dq_runner.settings.monitor import MonitorOptions
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.check import check
from dq_runner.workflows.monitor import watch
from dq_runner.workflows.rule_files import RuleFiles
from dq_runner.workflows.steps.failing_rows import refuse_unreadable
from dq_runner.workflows.steps.records import Run
from dq_runner.workflows.suggest import propose_rules
from dq_runner.workflows.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Rerun:
    """The arguments of `measure` or, if the options repeat monitors, of `monitor`."""

    rules: Sequence[str]
    options: MeasureOptions

    def shown_on(self, display: Display) -> MeasureOptions:
        return replace(self.options, caller=replace(self.options.caller, display=display))

    def run(self, display: Display | None = None) -> Run:
        options = self.shown_on(display or Display())
        return watch(options, *self.rules) if options.monitor.repeated else check(self.rules, options)


def run_all(reruns: Sequence[Rerun], display: Display) -> list[Run]:
    return [one.run(display) for one in reruns]


def suggest_for(reruns: Sequence[Rerun], display: Display) -> list[Subject]:
    return [subject for one in reruns for subject in propose_rules(one.rules, one.shown_on(display))]


def of_everything(workspace: Workspace, *, has_monitors: bool = True) -> list[Rerun]:
    """The rules of all files, and each monitor in history whose table can be reached."""
    _refuse_other_environment(workspace)
    reruns = []
    for files in workspace.all_files:
        if files.is_dbt and (outline := _outline(workspace)).checked:
            reruns.append(_of_files(workspace, files, None, has_freshness=bool(outline.with_freshness)))
        elif not files.is_dbt and files.fingerprints():
            reruns.append(_of_files(workspace, files, None))
    by_database: dict[Connection | None, list[OwnMonitor]] = {}
    for monitor in _monitors(workspace, None) if has_monitors else ():
        with suppress(DqError):  # its table's page says why
            by_database.setdefault(_database_of(workspace, monitor), []).append(monitor)
    reruns += [_of_monitors(workspace, monitors, database) for database, monitors in by_database.items()]
    if not reruns:
        raise DqError("There is no rule or monitor here that the console could run.")
    return [_stored(one) for one in reruns]


def of_table(workspace: Workspace, key: str, *, has_monitors: bool = True) -> list[Rerun]:
    """Its rules and its monitor, as runs that are stored. The first takes a profile."""
    _refuse_other_environment(workspace)
    reruns, obstacles = list[Rerun](), list[DqError]()
    for monitor in _monitors(workspace, key) if has_monitors else ():
        try:
            reruns.append(_of_monitors(workspace, [monitor], _database_of(workspace, monitor)))
        except DqError as error:
            obstacles.append(error)
    try:
        reruns.insert(0, of_rules(workspace, key))
    except DqError as error:
        obstacles.append(error)
    if not reruns:
        raise obstacles[0]
    first = reruns[0].options
    reruns[0] = replace(reruns[0], options=replace(first, profile=replace(first.profile, full=True)))
    return [_stored(one) for one in reruns]


def of_rules(workspace: Workspace, key: str, draft: list[Any] | None = None, *, needs_rules: bool = True) -> Rerun:
    """The rules that a table has in the files, as a run that is not stored. A `draft` stands in for its bindings."""
    _refuse_other_environment(workspace)
    for files in (one for one in workspace.all_files if not one.is_dbt):
        if subject := files.subjects().get(key):
            if error := files.located(subject).error:
                raise DqError(error)
            if needs_rules and not subject.rules and draft is None:
                raise DqError("It has no rules yet.")
            return _of_files(workspace, files, key, draft)
    if workspace.is_dbt and key in (outline := _outline(workspace)).checked:
        return _of_files(workspace, workspace.files, key, has_freshness=key in outline.with_freshness)
    if workspace.is_dbt and key in outline.tables:
        raise DqError("It has no test.")
    raise DqError(
        f"No rule file in {workspace.folder.name} has this table, and history has no monitor of all of its rows to "
        "repeat. Start the console on the rules that it is measured by."
    )


def to_read_rows(workspace: Workspace, stored: StoredResult) -> Rerun:
    """The run in whose database a result's failing rows are."""
    refuse_unreadable(stored.row)
    return _of_result(workspace, stored)


def to_explain(workspace: Workspace, stored: StoredResult) -> Rerun:
    """A run that judges the rows of this result again, and is not stored. A monitor's judges the same bucket."""
    rerun, row = _of_result(workspace, stored), stored.row
    is_of_project = workspace.is_dbt and str(workspace.folder) in rerun.rules
    subject = None if stored.monitor or is_of_project else workspace.subjects().get(row["subject_key"])
    if is_of_project:
        _outline(workspace)
    # A file's values that cannot be read are a finding of no rule.
    elif (
        subject and row["rule_id"] not in (rule.id for rule in subject.rules) and (row["rule_key"] or not subject.rules)
    ):
        raise DqError("The rule files no longer have this rule.")
    where = row["row_filter"] if row["rows_key"] and not is_of_project else None
    options = replace(rerun.options, where=where, series=row["series"] or None, explain=True)
    if row["rule_type"] == "MONITOR":
        options = replace(options, as_of=row["as_of"] - (stored.metrics[0].behind if stored.metrics else timedelta()))
    return replace(rerun, options=options)


def _of_result(workspace: Workspace, stored: StoredResult) -> Rerun:
    _refuse_other_environment(workspace)
    row = stored.row
    if row["is_held_back"]:
        raise DqError("These rows were held back, so no table has them.")
    if row["is_stand_in"]:
        raise DqError("This result is of a file or table that was given in place of the subject's own.")
    if stored.monitor:
        return _of_monitors(workspace, [stored.monitor], _database_of(workspace, stored.monitor))
    if isinstance(workspace.outline(), DqError):  # the rows of a test can be read without dbt
        return _of_files(workspace, workspace.files, row["subject_key"])
    return of_rules(workspace, row["subject_key"], needs_rules=False)


def explained(rerun: Rerun, key: str, rule: RuleKey) -> Result | None:
    """The rule's result in that run, if it still has one."""
    report = rerun.run().report
    results = [one for own, one in report.entries() if own == key and one.rule_id == rule[0]]
    own = [one for one in results if (one.field or "") == rule[1]]
    return next(iter(own or [one for one in results if one.status == "error"]), None)


def _refuse_other_environment(workspace: Workspace) -> None:
    if workspace.home is not workspace:
        own, other = workspace.home.history.environment, workspace.history.environment
        raise DqError(f"The console reads the tables of its own environment, {own}, and not those of {other}.")


def _outline(workspace: Workspace) -> Outline:
    outline = workspace.outline()
    if not isinstance(outline, Outline):
        raise DqError(*(outline.problems if outline else ["This folder is no dbt project."]))
    return outline


def _options(workspace: Workspace, own: MeasureOptions) -> MeasureOptions:
    """A run learns from the workspace's history. A column that is hidden need not be one of every table's."""
    history = replace(workspace.options.history, persist=False)
    with suppress(*() if workspace.is_dbt else (DqError,)):  # or the project's hook would store it
        history = replace(history, found=workspace.history)
    caller = replace(own.caller, shared_columns=own.profile.exclude)
    return replace(own, history=history, caller=caller, started_by="console")


def _stored(rerun: Rerun) -> Rerun:
    return replace(rerun, options=replace(rerun.options, history=replace(rerun.options.history, persist=True)))


def _of_files(
    workspace: Workspace,
    files: RuleFiles,
    key: str | None,
    draft: list[Any] | None = None,
    *,
    has_freshness: bool = False,
) -> Rerun:
    options, drafts = _options(workspace, files.options), {key: draft} if key and draft is not None else {}
    read = replace(options.read, subjects=(key,) if key else (), drafts=drafts)
    return Rerun(files.addresses, replace(options, read=read, dbt=replace(options.dbt, freshness=has_freshness)))


def _monitors(workspace: Workspace, key: str | None) -> list[OwnMonitor]:
    """Without those whose table has been given a monitor in the files since."""
    try:
        stored = own_monitors(workspace.history, key)
    except NoHistory:
        return []
    subjects = workspace.subjects() if stored else {}
    written = {key for key, subject in subjects.items() if any(rule.type == "MONITOR" for rule in subject.rules)}
    return [one for one in stored if one.key not in written]


def _database_of(workspace: Workspace, monitor: OwnMonitor) -> Connection | None:
    """None for a table of the dbt project, which its target reaches."""
    if not monitor.table:
        if not workspace.is_dbt or monitor.key not in _outline(workspace).tables:
            raise DqError("It was monitored in a dbt project that this folder is not, or that no longer has it.")
        return None
    known = [one for files in (workspace.files, *workspace.all_files) for one in _connections(files.options)]
    address = workspace.history.connection.address if monitor.is_beside_history else monitor.database
    for connection in (one for one in (*known, workspace.history.connection) if one.address == address):
        return connection
    raise DqError(f"It was monitored in {monitor.database}. Pass --connect for that database.")


def _connections(options: MeasureOptions) -> list[Connection]:
    with suppress(DqError):
        return [options.connections.resolve(None), *options.connections.given.values()]
    return list(options.connections.given.values())


def _of_monitors(workspace: Workspace, monitors: Sequence[OwnMonitor], database: Connection | None) -> Rerun:
    """A dq.yml is read as `monitor` reads it, for its owners and for the rules that this run leaves out."""
    repeated = {one.key: one.parameters for one in monitors}
    wanted = MonitorOptions(tables=tuple(filter(None, (one.table for one in monitors))), repeated=repeated)
    if database is None:
        return Rerun(workspace.rules, replace(_options(workspace, workspace.options), monitor=wanted))
    options = _options(workspace, (workspace.all_files or [workspace.files])[-1].options)
    own = [one for files in workspace.all_files for one in files.addresses if one.endswith(f"/{DEFAULT_NAME}")]
    connections = Connections({**options.connections.given, None: database})
    return Rerun(own[:1], replace(options, monitor=wanted, connections=connections))
