"""A project's manifest.json: its tests, and what they refer to."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError

Node = dict[str, Any]
"""A model, source, test or hook, as the manifest has it."""


class Manifest:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.document: dict[str, Any] = json.loads(path.read_bytes())
            self.metadata: dict[str, Any] = self.document["metadata"]
            self.nodes: dict[str, Node] = self.document["nodes"]
            self.sources: dict[str, Node] = self.document["sources"]
            self.macros: dict[str, Node] = self.document["macros"]
            self.project_name: str = self.metadata["project_name"]
        except OSError as error:
            raise DqError(f"{path}: cannot be read ({error.strerror}). `dbt parse` writes it.") from None
        except (ValueError, KeyError, TypeError):
            raise DqError(f"{path}: is not a dbt manifest. Give the target/manifest.json of `dbt parse`.") from None
        self.unit_tests: dict[str, Node] = self.document.get("unit_tests") or {}
        self.exposures: dict[str, Node] = self.document.get("exposures") or {}

    @cached_property
    def data_tests(self) -> dict[str, Node]:
        """The tests that `dbt test` would run. It passes over a file with nothing in it."""
        return {
            key: node
            for key, node in self.nodes.items()
            if node["resource_type"] == "test" and is_enabled(node) and (node.get("raw_code") or "").strip()
        }

    @cached_property
    def repeated_test_names(self) -> set[str]:
        counts = Counter(node["name"] for node in self.data_tests.values())
        return {name for name, count in counts.items() if count > 1}

    @property
    def disabled(self) -> Iterator[Node]:
        yield from (node for node in self.nodes.values() if not is_enabled(node))
        yield from (node for nodes in (self.document.get("disabled") or {}).values() for node in nodes)

    def own_nodes(self) -> list[Node]:
        """The sources and nodes in the project's own files, enabled or not."""
        nodes = {id(node): node for node in (*self.nodes.values(), *self.sources.values(), *self.disabled)}
        return [node for node in nodes.values() if node.get("package_name") == self.project_name]

    def lost_tests(self) -> list[Node]:
        """The tests that dbt has turned off because a table that they name is missing or disabled.

        A test whose own table is disabled is meant to be off.
        """
        tests = [node for node in self.nodes.values() if node["resource_type"] == "test" and not is_enabled(node)]
        off = [node for node in self.disabled if node["resource_type"] != "test"] if tests else []
        names = {name for node in off for name in (node["unique_id"], node["name"], node.get("source_name")) if name}
        return [
            test
            for test in tests
            if not {test.get("attached_node"), (test.get("file_key_name") or "").partition(".")[2]} & names
        ]

    @property
    def hooks(self) -> list[Node]:
        """The on-run-start and on-run-end hooks, apart from dq's own."""
        nodes = self.nodes.values()
        return [node for node in nodes if node["resource_type"] == "operation" and node["package_name"] != "dq"]

    def table(self, unique_id: str) -> Node | None:
        return self.nodes.get(unique_id) or self.sources.get(unique_id)

    def parents(self, node: Node) -> list[Node]:
        found = (self.table(key) for key in dict.fromkeys(node["depends_on"].get("nodes") or ()))
        return [parent for parent in found if parent]

    def macros_called_by(self, node: Node) -> list[Node]:
        """Those that it calls itself, and then those that they call."""
        keys = list(node["depends_on"].get("macros") or ())
        for key in keys:
            called = self.macros.get(key, {}).get("depends_on", {}).get("macros") or ()
            keys += [one for one in called if one not in keys]
        return [self.macros[key] for key in keys if key in self.macros]

    def tested(self, test: Node) -> Node:
        """The model, source, seed or snapshot that a test is about, as the macro `tested_node` finds it."""
        if attached := self.table(test.get("attached_node") or ""):
            return attached
        parents = self.parents(test)
        written = ((test.get("test_metadata") or {}).get("kwargs") or {}).get("model", "")
        named = [one for one in parents if f"source('{one.get('source_name')}', '{one['name']}')" in written]
        return next(iter(named + [one for one in parents if one["resource_type"] != "source"] + parents), test)

    def defer_to(self, state: "Manifest") -> None:
        """Gives each node the `defer_relation` that dbt gives it under --defer, and leaves out of its artifacts."""
        self.nodes = self.nodes | {
            key: self.nodes[key] | {"defer_relation": {"relation_name": other.get("relation_name")}}
            for key, other in state.nodes.items()
            if key in self.nodes and self.nodes[key]["resource_type"] in ("model", "seed", "snapshot")
            if not is_ephemeral(self.nodes[key])
        }

    def graph(self) -> Mapping[str, Any]:
        """As the package's macros see dbt's `graph`."""
        return {"nodes": self.nodes, "sources": self.sources}


def meta(node: Node) -> Node:
    return {**(node.get("source_meta") or {}), **(node.get("meta") or {}), **(node["config"].get("meta") or {})}


def is_loaded_by_plugin(source: Node) -> bool:
    return "plugin" in {**meta(source), **source["config"]}


def is_enabled(node: Node) -> bool:
    return (node.get("config") or {}).get("enabled") is not False


def is_ephemeral(node: Node) -> bool:
    return (node.get("config") or {}).get("materialized") == "ephemeral"


def is_rule(test: Node) -> bool:
    """Whether it is one of the package's generic tests."""
    return (test.get("test_metadata") or {}).get("namespace") == "dq"


def holds_rules(test: Node) -> bool:
    """Whether it is that, or calls the package's tests itself, as the singular tests of `dq-run generate` do."""
    return is_rule(test) or "macro.dq.test_rules" in (test["depends_on"].get("macros") or ())


def is_dq_test(test: Node) -> bool:
    """Whether `gate` runs it when nothing else is selected."""
    return holds_rules(test) or "dq" in (test.get("tags") or ())
