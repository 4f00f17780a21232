"""A project's on-run-start and on-run-end hooks, which `dbt test` runs around its tests and only dbt can run."""

import re
from dataclasses import dataclass

from dq_runner.dbt.manifest import Manifest, Node
from dq_runner.dbt.renderer import Rendered, Renderer
from dq_runner.macros.templates import NeedsDbt

_HARMLESS = r"grant|revoke|comment|analyze|vacuum|begin|commit"
_LASTING = rf"{_HARMLESS}|insert|update|delete|truncate|drop|refresh|create(?!\s+(or\s+replace\s+)?((local|global)\s+)?(temp|secret))"
"""Statements whose effect another connection sees. SET, ATTACH and temporary objects end with dbt's own connection."""


@dataclass(frozen=True, slots=True)
class Hooks:
    need_dbt: bool = False
    """Whether dbt has to be started for their sake, even if it is left no test."""
    come_first: bool = False
    """Whether dbt has to finish before dq reads the tables."""
    obstacle: str | None = None
    """Why no test can run outside dbt, if so."""


def read_hooks(manifest: Manifest, renderer: Renderer) -> Hooks:
    statements = {hook["unique_id"]: _statements(hook, renderer) for hook in manifest.hooks}
    active = {key: found for key, found in statements.items() if found != []}
    if not any("on-run-start" in key for key in active):
        return Hooks(need_dbt=bool(active))
    # dq reads the tables once dbt has ended, so what the first hooks set up must still be there after the last.
    for key, found in active.items():
        allowed = _LASTING if "on-run-start" in key else _HARMLESS
        if found is None or not all(re.match(rf"({allowed})\b", statement, re.IGNORECASE) for statement in found):
            return Hooks(obstacle=f"may depend on the hook {manifest.nodes[key]['name']}, which runs only within dbt")
    return Hooks(need_dbt=True, come_first=True)


def _statements(hook: Node, renderer: Renderer) -> list[str] | None:
    """None if only dbt can say. A function's body is taken for further statements, which errs towards dbt."""
    try:
        sql = renderer.text(hook["raw_code"], hook, Rendered())
    except NeedsDbt:
        return None
    statements = (re.sub(r"^(\s|--.*|/\*[\s\S]*?\*/)*", "", statement) for statement in sql.split(";"))
    return [statement for statement in statements if statement]
