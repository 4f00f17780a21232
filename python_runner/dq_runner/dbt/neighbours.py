"""What a dbt project builds a table from, what it builds from the table, and who owns those."""

from collections.abc import Mapping, Sequence
from typing import Any

from dq_runner.dbt.manifest import Manifest, Node

_BUILT = ("model", "snapshot", "seed", "source", "exposure")


class Neighbours:
    def __init__(self, manifest: Manifest) -> None:
        listed = {**manifest.nodes, **manifest.sources, **manifest.exposures}
        self._nodes = {key: node for key, node in listed.items() if key.partition(".")[0] in _BUILT}
        self._tests = {key: node for key, node in manifest.nodes.items() if key.startswith("test.")}
        self._groups = {group["name"]: group for group in (manifest.document.get("groups") or {}).values()}
        self._parents: dict[str, list[str]] = {}
        self._children: dict[str, list[str]] = {}
        for key, node in self._nodes.items():
            for parent in (node.get("depends_on") or {}).get("nodes") or ():
                self._parents.setdefault(key, []).append(parent)
                self._children.setdefault(parent, []).append(key)

    def upstream(self, *keys: str) -> list[str]:
        return reached(keys, self._parents)

    def downstream(self, key: str) -> list[str]:
        return reached([key], self._children)

    def owners(self, key: str) -> list[str]:
        """From an exposure's `owner`, `meta.owner` and the owner of the node's group."""
        return self._owners_of(self._nodes.get(key) or {})

    def _owners_of(self, node: Node) -> list[str]:
        config = node.get("config") or {}
        metas = (config.get("meta"), node.get("meta"), node.get("source_meta"))
        stated = [node.get("owner"), *((meta or {}).get("owner") for meta in metas)]
        stated.append(self._groups.get(_group(node), {}).get("owner"))
        return list(dict.fromkeys(name for owner in stated for name in _names(owner)))

    def audience(self, key: str, test: str | None, field: str | None) -> dict[str, Sequence[str]] | None:
        """Those of a table, of the test on it and of the columns in `field`. None if the project has neither table nor test."""
        table, names = self._nodes.get(key) or {}, (field or "").lower().split(", ")
        columns = [column for name, column in (table.get("columns") or {}).items() if name.lower() in names]
        if not (nodes := [*filter(None, [table, self._tests.get(test or "")]), *columns]):
            return None
        found = {
            "owners": [owner for node in nodes for owner in self._owners_of(node)],
            "groups": [group for node in nodes if (group := _group(node))],
            "tags": [tag for node in nodes for tag in _tags(node)],
        }
        return {name: list(dict.fromkeys(values)) for name, values in found.items()}


def _tags(node: Node) -> list[str]:
    configured = (node.get("config") or {}).get("tags") or []
    return [*(node.get("tags") or []), *([configured] if isinstance(configured, str) else configured)]


def _group(node: Node) -> str | None:
    return node.get("group") or (node.get("config") or {}).get("group")


def _names(owner: Any) -> list[str]:
    """An owner is a name, a list of them, or a mapping with a `name` and an `email`."""
    if isinstance(owner, Mapping):
        name, addresses = owner.get("name"), ", ".join(_names(owner.get("email")))
        return [f"{name} <{addresses}>" if name and addresses else name or addresses] if name or addresses else []
    return [name for one in owner for name in _names(one)] if isinstance(owner, list) else [str(owner)] if owner else []


def reached(starts: Sequence[str], links: Mapping[str, Sequence[str]]) -> list[str]:
    """The nearest first."""
    found = dict.fromkeys(starts)
    waiting = list(starts)
    for key in waiting:
        fresh = [other for other in dict.fromkeys(links.get(key, ())) if other not in found]
        found |= dict.fromkeys(fresh)
        waiting += fresh
    return waiting[len(starts) :]
