"""The runs behind Measure all, Measure now, failing rows and Explain."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from dq_runner.connections import Connection
from dq_runner.errors import DqError
from dq_runner.history.last_runs import LastRun
from dq_runner.history.standing import open_findings
from dq_runner.history.subject import StoredResult
from dq_runner.macros.host import without_database
from dq_runner.model.rules import Subject
from dq_runner.workflows.reruns.monitors import database_of, last_monitors, of_monitors, still_in_schema
from dq_runner.workflows.reruns.rerun import Rerun, outline_of, refuse_other_environment
from dq_runner.workflows.reruns.rules import in_target, of_files, of_project, of_rules, settings_of
from dq_runner.workflows.steps.failing_rows import refuse_unreadable
from dq_runner.workflows.steps.variables import refuse_other_variables
from dq_runner.workflows.workspace import Workspace


def of_everything(workspace: Workspace, runs: Sequence[LastRun]) -> list[Rerun]:
    """The rules of all files, and each monitor in history whose table can be reached. They are stored."""
    refuse_other_environment(workspace)
    _refuse_hidden_incidents(workspace, runs)
    by_subject: dict[str, list[LastRun]] = {}
    for run in runs:
        by_subject.setdefault(run.key, []).append(run)
    earlier, reruns = {key: settings_of(own) for key, own in by_subject.items()}, list[Rerun]()
    for files in workspace.all_files:
        if files.is_dbt and (tested := outline_of(workspace).checked):
            for key in [key for key in by_subject if key in tested][:1]:  # its tables are all of one target
                in_target(workspace, key, by_subject[key])
            reruns.append(of_project(workspace, earlier))
        elif not files.is_dbt and files.fingerprints():
            reruns.append(_with_same_variables(of_files(workspace, files, earlier), files.subjects()))
    by_database: dict[Connection | None, list[LastRun]] = {}
    for monitor in still_in_schema(last_monitors(workspace, runs), runs):
        with suppress(DqError):  # its table's page says why
            by_database.setdefault(database_of(workspace, monitor), []).append(monitor)
    reruns += [_as_it_saw(of_monitors(workspace, own, database)) for database, own in by_database.items()]
    if not reruns:
        raise DqError("There is no rule or monitor here that the console could run.")
    return [one.stored() for one in reruns]


def of_table(workspace: Workspace, key: str, runs: Sequence[LastRun]) -> list[Rerun]:
    """Its rules and its monitor, as runs that are stored. The first takes a profile, if it hides what the console hides."""
    refuse_other_environment(workspace)
    _refuse_hidden_incidents(workspace, runs, key)
    reruns, obstacles = list[Rerun](), list[DqError]()
    for monitor in last_monitors(workspace, runs):
        try:
            reruns.append(_as_it_saw(of_monitors(workspace, [monitor], database_of(workspace, monitor))))
        except DqError as error:
            obstacles.append(error)
    try:
        reruns.insert(0, _with_same_variables(of_rules(workspace, key, runs), workspace.subjects()))
    except DqError as error:
        if _has_rules(workspace, key):  # measuring only a part would seem to speak for the table
            raise
        obstacles.append(error)
    if not reruns:
        raise obstacles[0]
    first = reruns[0].options
    if not reruns[0].is_of_monitor or _hidden(workspace) <= set(first.earlier[key].exclude):
        reruns[0] = reruns[0].changed(profile=replace(first.profile, full=True))
    return [one.stored() for one in reruns]


def _with_same_variables(rerun: Rerun, subjects: Mapping[str, Subject]) -> Rerun:
    """For a run that is stored. One that is not can end no finding."""
    for key in sorted(rerun.options.earlier.keys() & subjects.keys()):
        refuse_other_variables(subjects[key], rerun.options.earlier[key], rerun.options)
    return rerun


def _hidden(workspace: Workspace) -> set[str]:
    return {name for files in (workspace.files, *workspace.all_files) for name in files.options.profile.exclude}


def _refuse_hidden_incidents(workspace: Workspace, runs: Sequence[LastRun], key: str | None = None) -> None:
    """A monitor in a file or a test runs among the other rules, and so does not see what the console hides."""
    if not (hidden := sorted(_hidden(workspace))):
        return
    apart = {one.key for one in last_monitors(workspace, runs)}
    for finding in open_findings(workspace.history, workspace.standing()):
        own, field = finding["subject_key"], finding["field_name"]
        is_incident = finding["rule_type"] == "MONITOR" and field and key in (None, own) and own not in apart
        if is_incident and without_database().names_matching([field], hidden) and _has_rules(workspace, own):
            raise DqError(
                f"The console hides the column {field}, so its run would end the open incident there in {own}. "
                "Run that monitor from the command line."
            )


def _has_rules(workspace: Workspace, key: str) -> bool:
    subject = workspace.subjects().get(key)
    return bool(subject and subject.rules) or (workspace.is_dbt and key in outline_of(workspace).checked)


def _as_it_saw(monitor: Rerun) -> Rerun:
    """A monitor that could not see a column would end that column's incident, so it hides only what it hid."""
    return monitor.changed(profile=replace(monitor.options.profile, exclude=()))


def to_read_rows(workspace: Workspace, stored: StoredResult) -> Rerun:
    """The run in whose database a result's failing rows are. For a dbt test, that needs no dbt."""
    refuse_unreadable(stored.row)
    _refuse_lost_rows(stored)
    key, settings, outline = stored.run.key, stored.run.settings, workspace.outline()
    is_of_project = isinstance(outline, DqError) or (outline and outline.has(key))
    if settings.table or not is_of_project or key in workspace.subjects():
        return _of_result(workspace, stored)
    rerun = of_files(workspace, workspace.files, {key: settings}, key)
    if not isinstance(outline, DqError):
        in_target(workspace, key, [stored.run])
    return rerun


def to_explain(workspace: Workspace, stored: StoredResult) -> Rerun:
    """A run that judges the rows of this result again, and is not stored. A monitor's judges the same bucket."""
    _refuse_lost_rows(stored)
    rerun, row = _of_result(workspace, stored), stored.row
    subject = None if rerun.is_of_monitor else workspace.subjects().get(stored.run.key)
    # A file's values that cannot be read are a finding of no rule, and so have no rule's key.
    if subject and row["rule_id"] not in (rule.id for rule in subject.rules) and (row["rule_key"] or not subject.rules):
        raise DqError("The rule files no longer have this rule.")
    is_of_project = workspace.is_dbt and str(workspace.folder) in rerun.rules
    where = row["row_filter"] if row["rows_key"] and not is_of_project else None
    rerun = rerun.changed(where=where, series=row["series"] or None, explain=True)
    if row["rule_type"] != "MONITOR":
        return rerun
    if without_database().names_matching([row["field_name"] or " "], rerun.options.profile.exclude):
        raise DqError(f"The console hides the column {row['field_name']}.")
    return rerun.changed(as_of=row["as_of"] - (stored.metrics[0].behind if stored.metrics else timedelta()))


def has_been_edited(workspace: Workspace, stored: StoredResult) -> bool:
    """Whether a rule file now has the result's rule in another form. A monitor's key also depends on its options."""
    row, rules = stored.row, []
    with suppress(DqError):
        subject = workspace.subjects().get(stored.run.key)
        rules = (
            [one for one in subject.rules if one.id == row["rule_id"] and not one.has_variable_filter]
            if subject
            else []
        )
    keys = [rule.fingerprint(is_exact=True) for rule in rules]
    return bool(keys and row["rule_key"] and row["rule_type"] != "MONITOR" and row["rule_key"] not in keys)


def _refuse_lost_rows(stored: StoredResult) -> None:
    if stored.row["is_held_back"]:
        raise DqError("These rows were held back, so no table has them.")
    if stored.row["is_stand_in"]:
        raise DqError("This result is of a file or table that was given in place of the subject's own.")


def _of_result(workspace: Workspace, stored: StoredResult) -> Rerun:
    run = replace(stored.run, has_monitor=True)
    refuse_other_environment(workspace)
    if run.settings.monitor:
        return of_monitors(workspace, [run], database_of(workspace, run))
    return of_rules(workspace, run.key, [run], needs_rules=False)
