"""Runs of the rules in a workspace's files, and of its dbt project's tests."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from dq_runner.connections import Connection
from dq_runner.dbt.project import target_of
from dq_runner.dbt.relation_names import table_named
from dq_runner.errors import DqError
from dq_runner.history.last_runs import LastRun
from dq_runner.model.rules import Subject, TableName
from dq_runner.model.run_settings import RunSettings
from dq_runner.workflows.reruns.rerun import Rerun, options_for, outline_of, refuse_other_environment
from dq_runner.workflows.rule_files import RuleFiles
from dq_runner.workflows.steps.project_settings import project_at
from dq_runner.workflows.steps.variables import given_variables, refuse_lacking
from dq_runner.workflows.workspace import Workspace


def of_files(
    workspace: Workspace, files: RuleFiles, earlier: Mapping[str, RunSettings], key: str | None = None
) -> Rerun:
    """Of one subject, or of all."""
    options = options_for(workspace, files.options, earlier)
    rerun = Rerun(files.addresses, replace(options, read=replace(options.read, subjects=(key,) if key else ())))
    if not files.is_dbt:
        return rerun
    hidden = sorted({*options.profile.exclude, *(name for one in earlier.values() for name in one.exclude)})
    return rerun.changed(profile=replace(options.profile, exclude=tuple(hidden)))


def of_project(workspace: Workspace, earlier: Mapping[str, RunSettings], key: str | None = None) -> Rerun:
    """dbt's tests can take neither a monitor's options nor vars whose values history does not have."""
    outline, rerun = outline_of(workspace), of_files(workspace, workspace.files, earlier, key)
    for own, settings in earlier.items():
        if own in outline.reading_variables:
            # dq's own settings, such as dq_history, change no test.
            in_tests = {name for name in settings.variables if not name.startswith("dq_") or name == "dq_rule_sets"}
            refuse_lacking(own, in_tests - given_variables(rerun.options), "--vars")
        if own in outline.checked and settings.overrides:
            names = ", ".join(settings.overrides)
            raise DqError(
                f"The monitor of {own} last ran with options that its test lacks: {names}. Put them into the test."
            )
    has_freshness = key in outline.with_freshness if key else bool(outline.with_freshness)
    return rerun.changed(dbt=replace(rerun.options.dbt, freshness=has_freshness))


def of_rules(
    workspace: Workspace, key: str, runs: Sequence[LastRun], draft: list[Any] | None = None, *, needs_rules: bool = True
) -> Rerun:
    """The rules that a table has, in the way of its earlier `runs`. A `draft` stands in for its bindings."""
    refuse_other_environment(workspace)
    for files in (one for one in workspace.all_files if not one.is_dbt):
        if subject := files.subjects().get(key):
            located, connection = files.located(subject)
            if located.error:
                raise DqError(located.error)
            if needs_rules and not subject.rules and draft is None:
                raise DqError("It has no rules yet.")
            runs = _on_own_table(runs, partial(_reaches, workspace, located, connection), "--connect")
            rerun = of_files(workspace, files, {key: settings_of(runs)}, key)
            return rerun if draft is None else rerun.changed(read=replace(rerun.options.read, drafts={key: draft}))
    if workspace.is_dbt and key in (outline := outline_of(workspace)).checked:
        return of_project(workspace, {key: settings_of(in_target(workspace, key, runs))}, key)
    if workspace.is_dbt and key in outline.tables:
        raise DqError("It has no test.")
    raise DqError(
        f"No rule file in {workspace.folder.name} has this table, and history has no monitor of all of its rows to "
        "repeat. Start the console on its rules, or run `dq-run monitor` on it."
    )


def settings_of(runs: Sequence[LastRun]) -> RunSettings:
    """For a run of a subject's rules: the settings of the last such run, and of the last run of its monitors."""
    of_rules = next((one.settings for one in runs if not one.settings.is_of_monitor), RunSettings())
    of_monitor = next((one.settings for one in runs if one.has_monitor and one.is_whole), RunSettings())
    return replace(of_rules, exclude=sorted({*of_rules.exclude, *of_monitor.exclude}), overrides=of_monitor.overrides)


def in_target(workspace: Workspace, key: str, runs: Sequence[LastRun]) -> list[LastRun]:
    """Those that were of the table which the dbt project's target has."""
    outline = outline_of(workspace)
    name = table_named(outline.tables.get(outline.checked.get(key, key)))

    def reaches(table_key: str) -> bool:
        with suppress(DqError):  # dbt may reach a target that dq cannot open
            target = target_of(project_at(workspace.folder, workspace.options))
            return not name or workspace.places.reaches(
                workspace.history, target, name.parts[:-1], table_key, in_schema=True
            )
        return True

    return _on_own_table(runs, reaches, "--target")


def _reaches(workspace: Workspace, subject: Subject, connection: Connection | None, table_key: str) -> bool:
    """The connection's own database may stand in for the one that a contract names."""
    if not connection or connection.is_data_file:
        return False
    named = TableName(subject.database, subject.schema, "table").parts[:-1]
    return any(workspace.places.reaches(workspace.history, connection, names, table_key) for names in ([], named))


def _on_own_table(runs: Sequence[LastRun], reaches: Callable[[str], bool], option: str) -> list[LastRun]:
    """A file's runs, and those that could not read their table, say nothing of a database."""
    own = [one for one in runs if "/" not in (one.table_key or "") or reaches(one.table_key or "")]
    if runs and not own:
        raise DqError(f"Its results are of {runs[0].place}, which the console does not read. Pass {option} for that.")
    return own
