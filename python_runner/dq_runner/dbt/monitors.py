"""What a dbt project says about monitoring a table: what dates its rows, what identifies them, and its monitor tests."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from dq_runner.dbt.manifest import Node, holds_rules, is_enabled, is_ephemeral, is_rule
from dq_runner.dbt.parser import Parsed
from dq_runner.dbt.renderer import Renderer
from dq_runner.dbt.routes import rule_test
from dq_runner.macros.host import without_database

_COLUMN = re.compile(r'\s*(?:"([^"]+)"|`([^`]+)`|(?!current_(?:date|timestamp)\b)([^\W\d][\w$]*))\s*', re.IGNORECASE)


def selected_tables(parsed: Parsed) -> list[Node]:
    """The project's own models, snapshots and sources. Seeds and the tables of packages count only if they are selected."""
    manifest, wanted = parsed.manifest, parsed.project.options
    is_listed, is_named = wanted.has_selection or parsed.listed, wanted.select or wanted.selector
    return [
        node
        for key, node in sorted((manifest.nodes | manifest.sources).items())
        if node["resource_type"] in ("model", "snapshot", "source", "seed")
        if is_enabled(node) and not is_ephemeral(node) and (key in parsed.listed or not is_listed)
        if is_named or (node["package_name"] == manifest.project_name and node["resource_type"] != "seed")
    ]


def stated_time(node: Node) -> tuple[str, str] | None:
    """The name of the setting that dates the node's rows, and its value, which may be any SQL."""
    stated = ((name, node["config"].get(name) or node.get(name)) for name in ("event_time", "loaded_at_field"))
    return next(((name, str(sql)) for name, sql in stated if sql), None)


def column_in(sql: str) -> str | None:
    """None unless the SQL is a column's name alone."""
    found = _COLUMN.fullmatch(sql)
    return found and (found[1] or found[2] or found[3])


def row_key(node: Node, tests: Sequence[Node]) -> list[str]:
    """The columns that identify a row, if the node or its tests name any."""
    for stated in filter(None, _stated_keys(node, tests)):
        listed = stated.split(",") if isinstance(stated, str) else stated
        if all(columns := [column_in(str(sql)) or "" for sql in listed]):
            return columns
    return []


def _stated_keys(node: Node, tests: Sequence[Node]) -> Iterator[Any]:
    """A snapshot has its `unique_key` once for each version of a row."""
    if node["resource_type"] == "snapshot":
        yield (node["config"].get("snapshot_meta_column_names") or {}).get("dbt_scd_id") or "dbt_scd_id"
    yield node["config"].get("unique_key")
    yield from (one.get("columns") for one in node.get("constraints") or () if one["type"] == "primary_key")
    yield [
        name
        for name, column in (node.get("columns") or {}).items()
        if any(one["type"] == "primary_key" for one in column.get("constraints") or ())
    ]
    generic = [test["test_metadata"] for test in tests if test.get("test_metadata") and not test["config"].get("where")]
    unique = [one["kwargs"].get("column_name") for one in generic if one["name"] == "unique"]
    yield from sorted(unique, key=lambda column: column not in (node.get("primary_key") or ()))
    for one in generic:
        if one["name"] == "unique_combination_of_columns":
            yield one["kwargs"].get("combination_of_columns")


def holds_monitor(test: Node) -> bool:
    """Whether it is `dq.monitor`, or a list of rules with a monitor in it."""
    is_generic = is_rule(test) and test["test_metadata"]["name"] == "monitor"
    return is_generic or (holds_rules(test) and "dq_monitor" in (test.get("tags") or ()))


def rules_of(test: Node, renderer: Renderer) -> tuple[str | None, list[dict[str, Any]]]:
    """The subject that a dq test names, if any, and its rules as entries. Raises `NeedsDbt` if only dbt can tell."""
    route = rule_test(test, renderer.arguments(test) if is_rule(test) else renderer.test(test), renderer)
    kind = str(route.rendered.rule_type)
    entries = without_database().node_entries(test, kind, route.arguments, route.where, route.rule_sets)
    if kind == "MONITOR" and not entries[0]["severity"]:
        entries[0]["severity"] = "WARNING" if test["config"]["severity"].lower() == "warn" else "BLOCKING"
    return route.arguments.get("subject"), entries
