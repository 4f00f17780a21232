"""A schema report as text, JSON, JUnit, Markdown or HTML."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dq_runner.errors import DqError, choices
from dq_runner.files import write_text
from dq_runner.model.report import Report, Result
from dq_runner.model.verdict import LEVELS
from dq_runner.outputs import junit, pages
from dq_runner.outputs.text import plain
from dq_runner.schema.issues import Issue, SchemaReport
from dq_runner.wording import counted

EXTENSIONS = {"text": "txt", "json": "json", "junit": "xml", "markdown": "md", "html": "html"}
_TONES = {"PASS": "good", "WARNING": "warn", "CRITICAL_BLOCKED": "bad"}
_SHOWN = 12


def render(report: SchemaReport, form: str) -> str:
    if form not in EXTENSIONS:
        raise DqError(f"There is no report format '{form}'. {choices(form, EXTENSIONS)}")
    if form == "json":
        return json.dumps(report.to_dict(), indent=2) + "\n"
    if form == "junit":
        return junit.render(_with_acknowledged_as_skipped(report.report))
    if form == "text":
        return _text(report)
    return (pages.html if form == "html" else pages.markdown)(f"Schema validation: {report.group}", _blocks(report))


def write_reports(
    report: SchemaReport, folder: str | Path, name: str | None = None, forms: Sequence[str] = ("markdown", "html")
) -> list[str]:
    """Replaces the last reports in a local or remote folder, each atomically, and returns their addresses."""
    base = re.sub(r"[^\w.-]+", "-", name or f"{report.group}-schema-validation")
    texts = {form: render(report, form) for form in forms}
    addresses = [f"{str(folder).removesuffix('/')}/{base}.{EXTENSIONS[form]}" for form in texts]
    for address, text in zip(addresses, texts.values(), strict=True):
        write_text(address, text, replace=True)
    return addresses


def _with_acknowledged_as_skipped(report: Report) -> Report:
    """An acknowledgement never expires, and a CI server would count its issue as a failure for good."""

    def shown(result: Result) -> Result:
        if not result.acknowledged:
            return result
        return replace(
            result, status="skip", message=f"{result.message} (acknowledged: {result.acknowledged['comment']})"
        )

    subjects = (replace(subject, results=tuple(map(shown, subject.results))) for subject in report.subjects)
    return replace(report, subjects=tuple(subjects))


def _verdict(report: SchemaReport) -> str:
    counts = [(report.count(level), level) for level in LEVELS]
    counts.append((sum(issue.acknowledged for issue in report.issues), "acknowledged"))
    found = ", ".join(f"{count} {word}" for count, word in counts if count) or "no issues"
    sources = counted(report.subject_count, "source")
    return f"{report.status}: {found} in {sources}. The gate is {'closed' if report.gate_closed else 'open'}."


def _source(issue: Issue) -> str:
    return issue.subject.rpartition("/")[2]


def _title(issue: Issue) -> str:
    return f"{issue.kind} in {_source(issue)}" + (f": {issue.field}" if issue.field else "")


def _severity(issue: Issue) -> str:
    return "ACKNOWLEDGED" if issue.acknowledged else issue.severity


def _facts(issue: Issue) -> dict[str, str]:
    facts = {
        "Axis": str(issue.axis),
        "Compared": issue.compared,
        "Found": issue.found,
        "Why": issue.why,
        "Id": issue.id,
    }
    return facts | ({"Comment": issue.acknowledgement} if issue.acknowledgement else {})


def _text(report: SchemaReport) -> str:
    lines = [
        f"{report.group}, {report.mode}: {report.expected} against {report.actual} (axes: {', '.join(report.axes)})"
    ]
    for issue in report.issues:
        lines += ["", f"{_severity(issue)} {_title(issue)}"]
        lines += [f"  {key:<9} {value}" for key, value in _facts(issue).items()]
        affected = [f"{entry.layer} {entry.place} ({entry.confidence})" for entry in issue.impact]
        affected[_SHOWN:] = [f"and {len(affected) - _SHOWN} more"] if len(affected) > _SHOWN else []
        lines += [f"  {'' if number else 'Impact':<9} {entry}" for number, entry in enumerate(affected)]
    lines += ["", *(f"Notice: {notice}" for notice in report.notices), _verdict(report)]
    return "".join(plain(line) + "\n" for line in lines)


def _blocks(report: SchemaReport) -> list[pages.Block]:
    facts = {
        "Mode": str(report.mode),
        "Expected": report.expected,
        "Actual": report.actual,
        "Axes": ", ".join(report.axes),
        "Gate": str(report.failure_severity),
        "Checked at": report.created_at,
    }
    rows = [(_severity(issue), _source(issue), issue.kind, issue.found) for issue in report.issues]
    open_issues = [issue for issue in report.issues if not issue.acknowledged]
    affected: dict[tuple[str, str], dict[str, None]] = {}
    for entry in (entry for issue in open_issues for entry in issue.impact):
        affected.setdefault((entry.layer, entry.table), {})[entry.column or "(the table)"] = None
    summary = [(*table, ", ".join(columns)) for table, columns in affected.items()]
    blocks: list[pages.Block] = [
        pages.Banner(_verdict(report), _TONES[report.status]),
        pages.Facts(facts),
        *pages.section("Issues", pages.Table(("Severity", "Source", "Kind", "Found"), rows)),
        *pages.section(
            "Required action", pages.Items(list({i.kind: f"{i.kind}: {i.why}" for i in open_issues}.values()))
        ),
        *pages.section("Downstream impact", pages.Table(("Layer", "Table", "Columns"), summary)),
        *pages.section("Notices", pages.Items(report.notices)),
        *([pages.Heading("Details")] if report.issues else []),
    ]
    for issue in report.issues:
        blocks += [pages.Heading(_title(issue), 3), pages.Facts(_facts(issue))]
        impact = [(entry.layer, entry.place, entry.confidence) for entry in issue.impact]
        blocks += [pages.Table(("Layer", "Affected", "Confidence"), impact)] if impact else []
    return blocks
