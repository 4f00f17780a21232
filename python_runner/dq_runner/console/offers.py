"""What a button would run, and why it is not offered if that cannot work."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dq_runner.console.shared import workspace
from dq_runner.errors import DqError
from dq_runner.workflows import reruns
from dq_runner.workflows.reruns import Rerun


def runs_of(kind: str, key: str | None, draft: list[Any] | None = None, *, has_monitors: bool = True) -> list[Rerun]:
    """`kind` is measure, test or suggest. Only a measure is stored, and only that can be of all tables."""
    if not key:
        return reruns.of_everything(workspace(), has_monitors=has_monitors)
    if kind == "measure":
        return reruns.of_table(workspace(), key, has_monitors=has_monitors)
    return [reruns.of_rules(workspace(), key, draft, needs_rules=kind == "test")]


def obstacle_to(action: Callable[[], object]) -> str | None:
    try:
        action()
    except DqError as error:
        return " ".join(error.problems)
    return None


def obstacle(kind: str, key: str | None) -> str | None:
    """History is asked for monitors only if the files have nothing to run."""
    return obstacle_to(partial(runs_of, kind, key, has_monitors=False)) and obstacle_to(partial(runs_of, kind, key))
