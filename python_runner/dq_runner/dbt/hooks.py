"""A project's on-run-start and on-run-end hooks, which `dbt test` runs around its tests and only dbt can run."""

import re

from dq_runner.dbt.manifest import Manifest, Node
from dq_runner.dbt.renderer import Rendered, Renderer
from dq_runner.macros.templates import NeedsDbt


def active_hooks(manifest: Manifest, renderer: Renderer) -> list[Node]:
    """All but those that are known to come to nothing under this target."""
    return [hook for hook in manifest.hooks if not _is_empty(hook, renderer)]


def _is_empty(hook: Node, renderer: Renderer) -> bool:
    try:
        return not re.sub(r"[\s;]|--.*|/\*[\s\S]*?\*/", "", renderer.text(hook["raw_code"], hook, Rendered()))
    except NeedsDbt:
        return False
