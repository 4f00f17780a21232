"""Says which model's commit waits for each test, and orders dbt's queue so that the test can run by then."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import networkx


def assign_tests(queue: Any, tests: Mapping[str, Any], tested: Mapping[str, str], guarded: Collection[str]) -> Any:
    """Gives the tests of each guarded model, and adds edges to the graph `queue`.

    A test belongs to the model that it is about, which then waits for the test's other tables. If one of those is built
    from that model, the test belongs to the last of them.
    """
    owned: dict[str, list[str]] = {}
    for key in sorted(tests):
        before = set(queue.predecessors(key))
        for model in sorted(before & set(tests[key].depends_on.nodes), key=lambda one: (one != tested[key], one)):
            others = before - {model}
            if model not in guarded or any(networkx.has_path(queue, model, other) for other in others):
                continue
            if model == tested[key] or all(networkx.has_path(queue, other, model) for other in others):
                queue.add_edges_from((other, model) for other in others)
                owned.setdefault(model, []).append(key)
                break
    return owned


def group_tests(queue: Any, tests: Mapping[str, Any], tested: Mapping[str, str]) -> dict[str, list[str]]:
    """Tests of the same tables, by the first of them. That one measures for all, and the others wait for it."""
    groups: dict[Any, list[str]] = {}
    for key in sorted(tests):
        groups.setdefault((tested[key], frozenset(tests[key].depends_on.nodes)), []).append(key)
    for first, *others in groups.values():
        queue.add_edges_from((first, other) for other in others)
    return {group[0]: group for group in groups.values()}
