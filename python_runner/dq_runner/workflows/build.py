"""`build`: a dbt project's models, each tested before it is published."""

from dataclasses import replace
from pathlib import Path

from dq_runner.dbt import processes
from dq_runner.dbt.command import find_program
from dq_runner.model.verdict import Verdict
from dq_runner.settings.commands import CommandOptions
from dq_runner.workflows.command import command
from dq_runner.workflows.steps.builds import build_project
from dq_runner.workflows.steps.records import Run
from dq_runner.workflows.steps.work import find_work
from dq_runner.workflows.test import judge_project


@command
def build(project: str | Path | None = None, *, options: CommandOptions) -> Verdict:
    """Builds a dbt project, by default the current folder's. A model that fails a test keeps its previous version."""
    return judge_project(_build, project, replace(options, dbt=replace(options.dbt, builds=True)))


def _build(folder: str, options: CommandOptions) -> Run:
    with processes.warming_up(find_program(options.dbt.program)):
        return build_project(find_work([folder], options))
