"""A run that has been planned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dq_runner.dbt.outline import Outline
from dq_runner.errors import DqError
from dq_runner.history.subject import RuleKey
from dq_runner.model.report import Result
from dq_runner.model.rules import Subject
from dq_runner.model.run_settings import RunSettings
from dq_runner.settings.caller import Display
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.check import check
from dq_runner.workflows.monitor import watch
from dq_runner.workflows.steps.records import Run
from dq_runner.workflows.suggest import propose_rules
from dq_runner.workflows.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Rerun:
    """The arguments of `measure`, or of `monitor`."""

    rules: Sequence[str]
    options: MeasureOptions
    is_of_monitor: bool = False

    def changed(self, **options: Any) -> "Rerun":
        return replace(self, options=replace(self.options, **options))

    def stored(self) -> "Rerun":
        return self.changed(history=replace(self.options.history, persist=True))

    def shown_on(self, display: Display) -> MeasureOptions:
        return replace(self.options, caller=replace(self.options.caller, display=display))

    def run(self, display: Display) -> Run:
        options = self.shown_on(display)
        return watch(options, *self.rules) if self.is_of_monitor else check(self.rules, options)


def run_all(reruns: Sequence[Rerun], display: Display) -> list[Run]:
    return [one.run(display) for one in reruns]


def suggest_for(reruns: Sequence[Rerun], display: Display) -> list[Subject]:
    return [subject for one in reruns for subject in propose_rules(one.rules, one.shown_on(display))]


def result_of(rerun: Rerun, key: str, rule: RuleKey) -> Result | None:
    """The rule's result in that run, if it still has one."""
    results = [one for own, one in rerun.run(Display()).report.entries() if own == key and one.rule_id == rule[0]]
    of_field = [one for one in results if (one.field or "") == rule[1]]
    return next(iter(of_field or [one for one in results if one.status == "error"]), None)


def options_for(workspace: Workspace, own: MeasureOptions, earlier: Mapping[str, RunSettings]) -> MeasureOptions:
    """For a run that learns from the workspace's history, and is not stored. Rule files can be tried without a history."""
    refuse_other_environment(workspace)
    history = replace(workspace.options.history, persist=False)
    try:
        history = replace(history, found=workspace.history)
    except DqError:
        if workspace.is_dbt:  # its hook would store a run that is given no history
            raise
    caller = replace(own.caller, checks_columns=False)
    return replace(own, history=history, caller=caller, started_by="console", earlier=earlier)


def outline_of(workspace: Workspace) -> Outline:
    outline = workspace.outline()
    if not isinstance(outline, Outline):
        raise DqError(*(outline.problems if outline else ["This folder is no dbt project."]))
    return outline


def refuse_other_environment(workspace: Workspace) -> None:
    if workspace.home is not workspace:
        home, other = workspace.home.history.environment, workspace.history.environment
        raise DqError(f"The console reads the tables of its own environment, {home}, and not those of {other}.")
