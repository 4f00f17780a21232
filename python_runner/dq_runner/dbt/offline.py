"""The macros for a project whose target the runner has no connection to."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from dq_runner.dbt.project import Project, target_of
from dq_runner.engines import MEMORY, engine_of
from dq_runner.errors import DqError
from dq_runner.macros.calls import MacroCalls
from dq_runner.macros.context import Macros


def offline_macros(project: Project, *, locates: bool) -> MacroCalls:
    """They send no statement, and each query on users' tables fails.

    If it `locates`, a table's location comes from its name and the target. Otherwise it has none, and history goes by
    what earlier runs have said of the subject.
    """
    target: Mapping[str, str] = {}
    with suppress(DqError):  # dbt has said what is wrong with the profile
        target = target_of(project).target
    refusal = {"error": "dq has no connection to the database", "cause": "connection"}
    macros: Any = Macros(
        engine_of(MEMORY), dq_target=target, dq_try=lambda *_: dict(refusal), dq_time_left=lambda: None
    )
    macros.table_location = lambda parts: macros.default__table_location(parts) if parts and locates else None
    macros.table_version = macros.default__table_version
    calls: MacroCalls = macros
    return calls
