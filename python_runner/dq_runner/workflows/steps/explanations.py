"""Adds to each finding since when it has stood, what lies upstream and downstream of its table, and whose that is."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dq_runner.dbt.manifest import Manifest
from dq_runner.dbt.neighbours import Neighbours
from dq_runner.errors import DqError
from dq_runner.history.past_runs import iso
from dq_runner.history.store import HistoryStore
from dq_runner.macros.calls import Row
from dq_runner.model.report import Report, Result, SubjectReport


def add_owners(report: Report, manifests: Sequence[Manifest]) -> Report:
    """Marks each result with the owners, the group and the tags of its dbt table, test and column, by which alerts are routed."""
    for project in map(Neighbours, manifests):
        subjects = [_with_audiences(subject, project) for subject in report.subjects]
        report = replace(report, subjects=tuple(subjects))
    return report


def _with_audiences(subject: SubjectReport, project: Neighbours) -> SubjectReport:
    results = (
        replace(one, audience=project.audience(subject.key, one.dbt_unique_id, one.field) or one.audience)
        for one in subject.results
    )
    return replace(subject, results=tuple(results))


def explain(report: Report, manifests: Sequence[Manifest], history: HistoryStore | DqError) -> Report:
    """Completes the `explanation` of each finding. The macros have put its segments there, if it has failing rows."""
    earlier = _open_findings(history)
    first_seen = {(row["subject_key"], row["rule_id"], row["field_name"]): iso(row["first_seen"]) for row in earlier}
    measured = {subject.key for subject in report.subjects}
    broken = {key for key, result in report.entries() if result.is_finding or result.status == "error"}
    broken |= {row["subject_key"] for row in earlier if row["subject_key"] not in measured}
    projects = [Neighbours(manifest) for manifest in manifests]

    def explained(key: str, result: Result) -> Result:
        found: dict[str, Any] = {"segments": [], "since": None, **(result.explanation or {})}
        found["since"] = found["since"] or result.since or first_seen.get((key, result.rule_id, result.field))
        found["upstream"] = [name for project in projects for name in project.upstream(key) if name in broken]
        found["downstream"] = [name for project in projects for name in project.downstream(key)]
        theirs = [owner for project in projects for name in project.downstream(key) for owner in project.owners(name)]
        found["owners"] = list(dict.fromkeys([*(result.audience or {}).get("owners", ()), *theirs]))
        return replace(result, explanation=found)

    subjects = [
        replace(
            subject, results=tuple(explained(subject.key, one) if one.is_finding else one for one in subject.results)
        )
        for subject in report.subjects
    ]
    return replace(report, subjects=tuple(subjects))


def _open_findings(history: HistoryStore | DqError) -> list[Row]:
    """Without a history, a finding is explained by this run alone."""
    if isinstance(history, HistoryStore):
        with suppress(DqError), history.open_existing() as opened:
            return opened.select("quality_open_findings", {"environment": history.environment})
    return []
