"""Keeps bad data out of a warehouse. Each command of `dq-run` is a function here, whose keywords are its options.

import dq_runner as dq

if not dq.gate("orders.odcs.yaml", connect="postgresql://me@localhost/shop"):
    raise SystemExit("The load must not go on.")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dq_runner.console.serve import serve as serve
    from dq_runner.errors import DqError as DqError
    from dq_runner.model.report import Report as Report
    from dq_runner.model.verdict import Verdict as Verdict
    from dq_runner.schema import validate_schema as validate_schema
    from dq_runner.workflows.build import build as build
    from dq_runner.workflows.check import gate as gate
    from dq_runner.workflows.check import measure as measure
    from dq_runner.workflows.check_engine import check_engine as check_engine
    from dq_runner.workflows.demo import demo as demo
    from dq_runner.workflows.generate import generate as generate
    from dq_runner.workflows.history import *  # noqa: F403
    from dq_runner.workflows.lint import lint as lint
    from dq_runner.workflows.monitor import monitor as monitor
    from dq_runner.workflows.profile import profile as profile
    from dq_runner.workflows.schedule import schedule as schedule
    from dq_runner.workflows.schema import *  # noqa: F403
    from dq_runner.workflows.split import split as split
    from dq_runner.workflows.suggest import suggest as suggest
    from dq_runner.workflows.test import test as test

_HOMES = {
    "errors": "DqError",
    "model.report": "Report",
    "model.verdict": "Verdict",
    "schema": "validate_schema",
    "console.serve": "serve",
    "workflows.check": "measure gate",
    "workflows.history": "history_list history_show history_ack history_accept history_retire history_prune",
    "workflows.schema": "schema_validate schema_harvest schema_tag schema_versions schema_lineage schema_ack "
    "schema_refresh schema_remediate",
    **{f"workflows.{name}": name for name in ("build", "test", "split", "monitor", "profile", "suggest")},
    **{f"workflows.{name}": name for name in ("generate", "lint", "schedule", "demo", "check_engine")},
}
__all__ = [name for names in _HOMES.values() for name in names.split()]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Imports a name when it is asked for, so that a command imports only what it needs."""
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"dq_runner.{home}"), name)
    raise AttributeError(f"module 'dq_runner' has no attribute '{name}'")
