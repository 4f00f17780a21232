"""Lets `state:modified` see a var. dbt compares tests as they are written, so it misses a limit that a var holds."""

import json
import re
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dq_runner.dbt.manifest import Manifest, Node, is_rule
from dq_runner.dbt.parser import Parsed, select_again
from dq_runner.dbt.renderer import Renderer
from dq_runner.engines import engine_named
from dq_runner.errors import DqError
from dq_runner.files import write_text
from dq_runner.macros.templates import NeedsDbt

_READS_A_VAR = re.compile(r"\bvar\s*\(")
_DIGESTS = "dq_vars"
"""The key in a manifest's `metadata.env` under which dq-run notes the vars that its tests read, as JSON."""


def with_changed_vars(parsed: Parsed) -> Parsed:
    """Selects again, against a copy of the state that lacks each test whose vars may have changed."""
    options = parsed.project.options
    if not (options.state and (options.selector or "state:" in " ".join((*options.select, *options.exclude)))):
        return parsed
    earlier, renderer = Manifest(options.state / "manifest.json"), _renderer(parsed)
    selected = {test["unique_id"] for test in parsed.selected}
    changed = [
        key
        for key, test in parsed.manifest.data_tests.items()
        if key in earlier.nodes and key not in selected and _may_have_changed(test, earlier, parsed, renderer)
    ]
    if not changed:
        return parsed
    document = earlier.document | {"nodes": {key: node for key, node in earlier.nodes.items() if key not in changed}}
    with tempfile.TemporaryDirectory(prefix="dq-") as folder:
        for path in options.state.glob("*.json"):
            Path(folder, path.name).write_bytes(
                json.dumps(document).encode() if path.name == "manifest.json" else path.read_bytes()
            )
        return replace(
            parsed, selected=select_again(parsed, replace(options, state=Path(folder))), has_added_tests=True
        )


def note_vars(parsed: Parsed) -> None:
    """Adds the vars that tests read to the manifest in the target folder, so that a later run can compare them."""
    renderer, path = _renderer(parsed), parsed.settings.target_path / "manifest.json"
    candidates = (test for test in parsed.manifest.data_tests.values() if _hides_a_var(test, parsed.manifest))
    if digests := {test["unique_id"]: _digest(test, renderer) for test in candidates}:
        with suppress(DqError):
            if Manifest(path).metadata == parsed.manifest.metadata:
                metadata = parsed.manifest.metadata | {
                    "env": {**parsed.manifest.metadata.get("env", {}), _DIGESTS: json.dumps(digests)}
                }
                write_text(str(path), json.dumps(parsed.manifest.document | {"metadata": metadata}), replace=True)


def _renderer(parsed: Parsed) -> Renderer:
    return Renderer(parsed.manifest, parsed.settings, engine_named(parsed.manifest.metadata["adapter_type"]))


def _hides_a_var(test: Node, manifest: Manifest) -> bool:
    """dq's own tests are left out, since they show their vars to dbt itself."""
    return not is_rule(test) and mentions_a_var(test, manifest)


def mentions_a_var(test: Node, manifest: Manifest) -> bool:
    """The macros of dq's own tests read only dq's settings."""
    macros = [] if is_rule(test) else manifest.macros_called_by(test)
    texts = [test["raw_code"], str(test.get("test_metadata")), *(macro["macro_sql"] for macro in macros)]
    return any(_READS_A_VAR.search(text) for text in texts)


def _digest(test: Node, renderer: Renderer) -> str | None:
    try:
        return renderer.test(test).variables_digest
    except NeedsDbt:
        return None


def _may_have_changed(test: Node, earlier: Manifest, parsed: Parsed, renderer: Renderer) -> bool:
    """A state that holds neither dq's note nor the test's compiled SQL does not say, so the test is run."""
    if is_rule(test):  # its fail_calc holds a digest of its vars, which dbt 2 does not compare
        return bool(test["config"]["fail_calc"] != earlier.nodes[test["unique_id"]]["config"]["fail_calc"])
    if not _hides_a_var(test, parsed.manifest):
        return False
    try:
        rendered = renderer.test(test)
    except NeedsDbt:
        return True
    if not rendered.variables:
        return False
    if noted := json.loads(earlier.metadata.get("env", {}).get(_DIGESTS, "{}")).get(test["unique_id"]):
        return bool(noted != rendered.variables_digest)
    before = earlier.nodes[test["unique_id"]].get("compiled_code") or ""
    for parent in parsed.manifest.parents(test):
        if (name := (earlier.table(parent["unique_id"]) or {}).get("relation_name")) and parent.get("relation_name"):
            before = before.replace(name, parent["relation_name"])
    return before.split() != rendered.sql.split()
