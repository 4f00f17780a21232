"""The tables of a dbt project as subjects to propose rules for."""

from dq_runner.data.scratch_tables import Located
from dq_runner.dbt.manifest import Node, is_ephemeral
from dq_runner.dbt.parser import Parsed
from dq_runner.dbt.project import target_of
from dq_runner.errors import DqError
from dq_runner.model.rules import Rule, Subject
from dq_runner.settings.options import ReadOptions

_COVERED_BY = {
    "not_null": ("NOT_NULL", "NULL_RATIO_MAX"),
    "unique": ("UNIQUE",),
    "accepted_values": ("ALLOWED_VALUES",),
    "allowed_values": ("ALLOWED_VALUES",),
    "accepted_range": ("RANGE",),
    "range": ("RANGE",),
}
"""The proposals that a test of this name makes needless on its column."""


def tables_of(parsed: Parsed, read: ReadOptions) -> list[Located]:
    """The selected models, seeds, snapshots and sources; without a selection, the project's own models."""
    manifest = parsed.manifest
    nodes = [
        node
        for key, node in (manifest.nodes | manifest.sources).items()
        if node["resource_type"] in ("model", "seed", "snapshot", "source")
        and node["package_name"] == manifest.project_name
        and not is_ephemeral(node)
        and (
            key in parsed.listed if parsed.project.options.has_selection else read.is_scoped or key.startswith("model.")
        )
        and (not read.is_scoped or read.scopes_of(key))
    ]
    if not nodes:
        raise DqError(
            f"{parsed.project.folder}: no model with a table is selected. Name tables with --select, as in dbt."
        )
    target = target_of(parsed.project)
    return [(_subject(node), target) for node in sorted(nodes, key=lambda node: node["unique_id"])]


def _subject(node: Node) -> Subject:
    """Its `origin` is the YAML file that already describes it, if there is one."""
    described_in = node["original_file_path"] if node["resource_type"] == "source" else node.get("patch_path")
    return Subject(
        node["unique_id"],
        table=node.get("identifier") or node["alias"],
        schema=node["schema"],
        database=node.get("database"),
        lifecycle="PRE_UPDATE" if node["resource_type"] == "source" else "POST_UPDATE",
        origin=described_in and described_in.rpartition("://")[2],
        asset=node["name"],
    )


def is_tested_already(rule: Rule, subject: Subject, parsed: Parsed) -> bool:
    return any(
        rule.type in _COVERED_BY.get(test["test_metadata"]["name"], ())
        and [name.lower() for name in rule.fields] == [test["column_name"].strip('"`').lower()]
        and not test["config"].get("where")
        and parsed.manifest.tested(test)["unique_id"] == subject.key
        for test in parsed.manifest.data_tests.values()
        if test.get("column_name")
    )
