"""What a schema validation finds: frozen values, with no input or output."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, cast

from dq_runner.errors import DqError
from dq_runner.model.report import Report, Result, SubjectReport
from dq_runner.model.rules import SEVERITIES
from dq_runner.model.verdict import Verdict
from dq_runner.schema.digests import digest_of
from dq_runner.settings.schema import FailureSeverity, Mode


class Axis(StrEnum):
    SOURCES = "sources"
    VERSION = "version"
    MODELS = "models"
    TARGETS = "targets"


BLOCKING, WARNING, INFO = SEVERITIES

EXTENT_KEY = "acknowledgedExtent"
"""Where an acknowledgement keeps its issue's `extent`."""
_ID_LACKS_DETAIL = ("MODEL_ATTRIBUTE_NARROWER", "MODEL_ATTRIBUTE_TYPE_DIFFERS", "TARGET_DDL_REQUIRED")
_NOT_COMPARED = ("SOURCE_UNAVAILABLE", "BASELINE_CONTRACT_MISSING", "WORKING_CONTRACT_MISSING")


class NothingToCompare(DqError):
    """The catalog declares no source, or no column of any."""


class Remedy(StrEnum):
    REFRESH = "refresh"
    REMEDIATE = "remediate"


@dataclass(frozen=True, slots=True)
class Advice:
    text: str = ""
    remedy: Remedy | None = None
    """The command that takes the first step, if there is one."""


def title_of(issue_id: str) -> str:
    """An issue's id in words: "Field added (nickname)"."""
    kind, field, *_ = [*issue_id.split("|"), ""]
    return kind.replace("_", " ").capitalize().replace("ddl", "DDL") + (f" ({field})" if field else "")


@dataclass(frozen=True, slots=True)
class Impact:
    layer: str
    table: str
    column: str | None
    """None when only the table is known to be affected."""
    confidence: str

    @property
    def place(self) -> str:
        return f"{self.table}.{self.column}" if self.column else self.table


@dataclass(frozen=True, slots=True)
class Issue:
    kind: str
    severity: str
    subject: str
    field: str | None
    signature: str
    axis: Axis
    compared: str
    found: str
    impact: tuple[Impact, ...] = ()
    acknowledgement: str | None = None
    """The comment with which it was accepted."""
    advice: Advice = Advice()
    detail: str = ""
    """What tells it from another issue with its id: a new field's type, or why a source was not read."""

    @property
    def id(self) -> str:
        """Hop's id, which is unique within a subject."""
        return f"{self.kind}|{self.field or ''}|{self.signature}"

    @property
    def why(self) -> str:
        return self.advice.text

    @property
    def digest(self) -> str:
        """It changes with anything that was found, even what the id leaves out, such as a new field's type."""
        return digest_of(self.subject, self.id, self.severity, self.found)

    @property
    def title(self) -> str:
        return title_of(self.id)

    @property
    def extent(self) -> str | None:
        """What an acknowledgement must note beside the id, to cover this issue and no later or graver one with that id."""
        if self.detail:
            return self.detail
        if self.kind in _ID_LACKS_DETAIL and self.signature != "ddl-check-failed":
            return f"{self.severity}: {self.found}"
        return self.severity if self.kind == "FIELD_TYPE_CHANGED" and self.severity != BLOCKING else None

    def is_named_by(self, acknowledgement: Mapping[str, Any]) -> bool:
        """One without a comment counts for nothing."""
        has_id = str(acknowledgement.get("issueId")).lower() == self.id.lower()
        return has_id and bool(str(acknowledgement.get("comment") or "").strip())

    def is_covered_by(self, acknowledgement: Mapping[str, Any]) -> bool:
        """An acknowledgement that noted no extent covers every issue with its id."""
        return self.is_named_by(acknowledgement) and acknowledgement.get(EXTENT_KEY) in (None, self.extent)

    @property
    def acknowledged(self) -> bool:
        return self.acknowledgement is not None

    @property
    def result(self) -> Result:
        """The issue as a finding. Its key changes when the issue does, by the same measure as for an acknowledgement."""
        affected = list(dict.fromkeys(entry.place for entry in self.impact))
        return Result(
            rule_id=f"{self.axis}.{self.kind}",
            type="SCHEMA",
            field=self.field,
            severity=cast(Any, self.severity),
            dimension="schema",
            status="fail" if self.severity == BLOCKING else "warn",
            message=self.found.rstrip("."),
            name=self.title,
            description=self.why,
            acknowledged={"comment": self.acknowledgement} if self.acknowledged else None,
            finding_keys=hashlib.sha256(f"{self.id}|{self.extent}".encode()).hexdigest()[:10],
            explanation={"downstream": affected} if affected else None,
        )

    def to_dict(self) -> dict[str, Any]:
        keys = ("id", "kind", "severity", "subject", "field", "axis", "compared", "found", "why", "acknowledged")
        return {key: getattr(self, key) for key in keys} | {
            "acknowledgement": self.acknowledgement,
            "impact": [asdict(entry) for entry in self.impact],
        }


def unavailable(issues: Iterable[Issue]) -> set[str]:
    """The keys of the sources that could not be read."""
    return {issue.subject for issue in issues if issue.kind == "SOURCE_UNAVAILABLE"}


@dataclass(frozen=True)
class SchemaReport:
    run_id: str
    group: str
    mode: Mode
    expected: str
    actual: str
    axes: tuple[Axis, ...]
    sources: tuple[str, ...]
    issues: tuple[Issue, ...]
    notices: tuple[str, ...]
    failure_severity: FailureSeverity
    created_at: str

    @cached_property
    def report(self) -> Report:
        """The same in the form of every other run: a finding for each issue, and a pass for each source without one."""
        issues: dict[str, list[Issue]] = {key: [] for key in self.sources}
        for issue in self.issues:
            issues.setdefault(issue.subject, []).append(issue)
        passed = Result("schema", "SCHEMA", None, "BLOCKING", "schema", "pass", message=f"Matches {self.expected}")
        subjects, compared = [], set(self.sources)
        for key, own in issues.items():
            not_compared = {issue.axis for issue in own if issue.kind in _NOT_COMPARED}
            complete = tuple(axis for axis in self.axes if key in compared and axis not in not_compared)
            results = tuple(issue.result for issue in own) or (passed,)
            subjects.append(SubjectReport(key, None, results, complete_checks=complete))
        return Report(self.run_id, tuple(subjects), started_at=self.created_at, notices=self.notices)

    @property
    def verdict(self) -> Verdict:
        only_warns = self.failure_severity == FailureSeverity.WARN_ONLY
        return Verdict(self.report, "ALERT_ONLY" if only_warns else self.failure_severity.value)

    @property
    def subject_count(self) -> int:
        return len(self.sources)

    def can_acknowledge(self, issue: Issue) -> bool:
        """Not that a source is unavailable, when all of them are."""
        return issue.kind != "SOURCE_UNAVAILABLE" or not unavailable(self.issues) >= set(self.sources)

    def count(self, severity: str) -> int:
        """The issues of a severity that are not acknowledged."""
        return self.verdict.open_levels[severity.lower()]

    @property
    def status(self) -> str:
        return "CRITICAL_BLOCKED" if self.count(BLOCKING) else "WARNING" if self.count(WARNING) else "PASS"

    @property
    def gate_closed(self) -> bool:
        return not self.verdict.is_open

    def to_dict(self) -> dict[str, Any]:
        keys = ("status", "gate_closed", "failure_severity", "group", "mode", "expected", "actual", "subject_count")
        return {
            "format_version": 1,
            **{key: getattr(self, key) for key in (*keys, "created_at")},
            "axes": list(self.axes),
            "notices": list(self.notices),
            "issues": [issue.to_dict() for issue in self.issues],
        }
