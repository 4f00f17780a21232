"""What a button would run, and why it is not offered if that cannot work."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dq_runner.console.shared import workspace
from dq_runner.errors import DqError
from dq_runner.history.last_runs import LastRun, last_runs
from dq_runner.workflows.reruns import plans, rules
from dq_runner.workflows.reruns.rerun import Rerun


def runs_of(
    kind: str, key: str | None, draft: list[Any] | None = None, runs: Sequence[LastRun] | None = None
) -> list[Rerun]:
    """`kind` is measure, test or suggest. Only a measure is stored, and only that can be of all tables.

    `runs` are the earlier ones, if the caller has them from history already.
    """
    if runs is None and kind == "measure":
        runs = last_runs(workspace().history, key)
    if not key:
        return plans.of_everything(workspace(), runs or ())
    if kind == "measure":
        return plans.of_table(workspace(), key, runs or ())
    with suppress(DqError):  # rules can be tried without a history, and on any database
        earlier = last_runs(workspace().history, key) if runs is None else runs
        runs = [replace(one, table_key=None) for one in earlier]
    return [rules.of_rules(workspace(), key, runs or (), draft, needs_rules=kind == "test")]


def obstacle_to(action: Callable[[], object]) -> str | None:
    try:
        action()
    except DqError as error:
        return " ".join(error.problems)
    return None


def obstacle(kind: str, key: str | None, runs: Sequence[LastRun] | None = None) -> str | None:
    """Earlier runs rarely keep rule files from being tried or measured together, so only pressing the button asks history."""
    if runs is None and not workspace().is_dbt and not obstacle_to(lambda: runs_of(kind, key, runs=())):
        return None
    return obstacle_to(lambda: runs_of(kind, key, runs=runs))
