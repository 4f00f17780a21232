"""What became of each model, seed and snapshot of a build, and how a report's subjects say so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from dq_runner.dbt.manifest import Manifest, Node, is_ephemeral
from dq_runner.dbt.neighbours import reached
from dq_runner.model.report import Result, SubjectReport

State = Literal["built", "held back", "failed", "skipped", "cloned"]
_STATES: dict[str, State] = {"success": "built", "warn": "built", "error": "failed", "partial success": "failed"}


@dataclass(frozen=True, slots=True)
class Build:
    key: str
    state: State
    message: str | None = None
    """dbt's, which may quote a row."""
    protection: Literal["full", "partial", "none"] | None = None
    protection_gap: str | None = None
    published_rows: int | None = None
    blocked_by: Sequence[str] = ()
    """The tests that held it back."""


def builds_in(results: Mapping[str, Mapping[str, Any]], manifest: Manifest, command: str) -> list[Build]:
    """`results` are those of a run_results.json, by their unique ids. dbt 2 has further statuses for what it leaves be."""
    states = _STATES | {"skipped": "skipped"}
    return [
        Build(key, "held back", result.get("message"), **hold)
        if (hold := (result.get("adapter_response") or {}).get("dq_held_back"))
        else Build(key, "cloned" if command == "clone" else states[result["status"]], result.get("message"))
        for key, result in results.items()
        if result["status"] in states and (node := manifest.nodes.get(key)) and is_built_by_dbt(node)
    ]


def is_built_by_dbt(node: Node) -> bool:
    return node["resource_type"] in ("model", "seed", "snapshot") and not is_ephemeral(node)


def with_builds(
    subjects: Sequence[SubjectReport], builds: Sequence[Build], records: Mapping[str, Any], manifest: Manifest
) -> list[SubjectReport]:
    """A dq test may give its table a subject of another key, which is held back with the model."""
    by_key, tables = {one.key: one for one in builds}, {one["subject"]: one["tested"] for one in records.values()}
    skipped = {one.key for one in builds if one.state == "skipped"}

    def completed(subject: SubjectReport) -> SubjectReport:
        build = by_key.get(tables.get(subject.key, subject.key))
        if build and build.state == "held back":
            subject = replace(subject, build="held back", table_version=None, table_rows=None)
            subject = replace(subject, published_rows=build.published_rows)
        if build and build.key == subject.key:
            results = (*subject.results, *_held_by_others(build, records, manifest))
            subject = replace(subject, results=results, protection=build.protection)
            subject = replace(subject, protection_gap=build.protection_gap)
        has_failed = subject.build == "held back" or any(one.status in ("fail", "error") for one in subject.results)
        if skipped and has_failed:
            descendants = reached([tables[subject.key]], manifest.document.get("child_map") or {})
            return replace(subject, skipped_models=tuple(sorted(skipped.intersection(descendants))))
        return subject

    return [completed(subject) for subject in subjects] if builds else list(subjects)


def _held_by_others(build: Build, records: Mapping[str, Any], manifest: Manifest) -> list[Result]:
    """A test that reads two models is reported under one of them, and may have held back the other."""
    if not build.blocked_by or any(records[key]["subject"] == build.key for key in build.blocked_by):
        return []
    names = ", ".join(manifest.nodes[key]["name"] for key in build.blocked_by)
    message = f"It was held back, because these tests did not pass with its new rows: {names}."
    return [Result("build", "DBT_BUILD", None, "BLOCKING", None, "fail", message=message, dbt_unique_id=build.key)]
