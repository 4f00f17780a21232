"""The report as OORS 0.8.0. It is built from numbers and labels: our own messages may hold SQL or an engine's words."""

import hashlib
import json
import platform
import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from dq_runner.engines import engine_named
from dq_runner.errors import DqError
from dq_runner.model.report import Report, Result, SubjectReport
from dq_runner.model.rules import Citation, Contract
from dq_runner.outputs import yaml_text
from dq_runner.outputs.oors_bounds import bounded, safe_text

_WITHOUT_SQL = (
    *("NOT_NULL", "UNIQUE", "RANGE", "MIN_LENGTH", "MAX_LENGTH", "NOT_EMPTY_STRING", "NULL_RATIO_MAX"),
    *("MIN_ROW_COUNT", "MAX_ROW_COUNT", "MIN_DISTINCT", "MAX_DISTINCT", "FRESHNESS", "STATISTIC"),
)
"""The types whose messages are known to hold only counts and limits."""


def as_json(report: Report) -> str:
    return json.dumps(document(report), indent=2, allow_nan=False) + "\n"


def as_yaml(report: Report) -> str:
    return yaml_text.dump(document(report))


def _safe(text: str | None) -> str | None:
    return text and safe_text(text)


def _stated(**values: Any) -> dict[str, Any]:
    """A key that is unset is left out."""
    return {name: value for name, value in values.items() if value is not None}


def _properties(**values: Any) -> list[dict[str, Any]]:
    return [{"property": name, "value": bounded(value), "vendor": "dq"} for name, value in _stated(**values).items()]


def document(report: Report) -> dict[str, Any]:
    if not report.results:
        raise DqError("OORS needs at least one result, and the report has none. Select a rule.")
    contracts = list(dict.fromkeys(subject.contract for subject in report.subjects))
    only = contracts[0] if len(contracts) == 1 else None
    finished = datetime.fromisoformat(report.finished_at) if report.finished_at else datetime.now(UTC)
    started = datetime.fromisoformat(report.started_at) if report.started_at else finished
    timing = {
        "startedAt": started.isoformat(),
        "finishedAt": finished.isoformat(),
        "duration": {"value": (finished - started).total_seconds(), "unit": "seconds"},
    }
    return _stated(
        apiVersion="v0.8.0",
        kind="ObservabilityResults",
        id=str(uuid.uuid4()),
        observedAt=finished.isoformat().replace("+00:00", "Z"),
        source={"process": "dq-run", "runId": safe_text(report.run_id), "vendor": "dq"},
        run={"state": "completed"},
        contract=only and _stated(contractId=_safe(only.id), standard=only.standard, version=_safe(only.version)),
        results=list(_observations(report)),
        customProperties=[
            *_properties(runTiming=timing),
            *(found for one in contracts if one for found in _properties(contractProvenance=_provenance(one))),
            *_properties(
                runner={"name": "dq-run", "version": metadata.version("dbt-dq")},
                engines=_engines(report),
                filters=dict(report.filters) or None,
                summary=_stated(outcome=report.status, counts=report.counts, score=report.score),
            ),
        ],
    )


def _provenance(contract: Contract) -> dict[str, Any]:
    return _stated(
        contractId=contract.id,
        name=contract.name,
        specificationVersion=contract.standard_version,
        source=contract.source,
        fingerprint={"algorithm": "SHA-256", "value": contract.fingerprint},
    )


def _rule_type(result: Result) -> str:
    return result.citation.type if result.citation else result.type


def _engines(report: Report) -> list[dict[str, Any]]:
    handled: dict[str, set[str]] = {}
    for subject in report.subjects:
        for result in subject.results:
            if result.status != "skip":
                handled.setdefault(subject.engine or "dbt", set()).add(_rule_type(result))
    engines = []
    for name, types in handled.items():
        versions = {package: metadata.version(package) for package in engine_named(name).packages}
        runtime = {"python": platform.python_version()} | versions
        engines.append(
            {"name": name, "version": [*versions.values()][-1], "ruleTypes": sorted(types), "runtime": runtime}
        )
    return engines


def _observations(report: Report) -> Iterator[dict[str, Any]]:
    """A rule's own id serves where no other result has it; otherwise its place is added."""
    uses, seen = Counter(safe_text(result.rule_id) for result in report.results), Counter[str]()
    for subject in report.subjects:
        for result in subject.results:
            name = safe_text(result.rule_id)
            if uses[name] > 1:
                place = f"{subject.key}/{result.citation.path if result.citation else result.field}/{name}"
                seen[place] += 1
                name += "-" + hashlib.sha256(f"{place}/{seen[place]}".encode()).hexdigest()[:12]
            yield _observation(name, subject, result)


def _observation(name: str, subject: SubjectReport, result: Result) -> dict[str, Any]:
    cited = result.citation or Citation(result.type, "", result.rule_id, result.field)
    asset, ran = subject.asset or subject.key, result.status != "skip"
    columns = [safe_text(f"{asset}.{field}") for field in cited.field.split(", ")] if cited.field else []
    is_boolean = isinstance(result.value, bool)
    measure = _stated(
        metric=safe_text(cited.metric or cited.type),
        value=None if is_boolean else bounded(result.value),
        threshold=bounded(dict(cited.threshold)) if cited.threshold else None,
        unit=_safe(cited.unit) or ("seconds" if result.type == "FRESHNESS" else None),
    )
    return _stated(
        id=name,
        type="check",
        name=safe_text(result.name or result.rule_id),
        status=result.status,
        relatesTo=_safe(cited.path) or None,
        severity=_safe(cited.severity) or result.severity.lower(),
        dimension=_safe(result.dimension),
        target=_stated(
            resourceType="column" if columns else "table",
            resourceIdentifier=columns if len(columns) > 1 else columns[0] if columns else safe_text(asset),
        ),
        measure=measure if "value" in measure or "threshold" in measure else None,
        message=safe_text(_message(result, cited)),
        customProperties=_properties(
            ruleId=cited.id,
            asset=asset,
            field=cited.field,
            ruleType=cited.type,
            description=result.description,
            duration={"value": subject.seconds, "unit": "seconds", "scope": "asset"}
            if ran and subject.seconds is not None
            else None,
            output=result.value if is_boolean else None,
            evaluatedRows=result.evaluated_rows,
            failedRows=result.failed_rows,
            samplePercent=subject.sample_percent,
        ),
    )


def _message(result: Result, cited: Citation) -> str:
    if result.status == "skip":
        return result.message
    if result.status == "error":
        if "time limit" in result.message or "time budget" in result.message:
            return "The rule ran out of time, so there is no verdict."
        return cited.refusal or "The rule could not be evaluated. The run's diagnostics have the cause."
    outcome = "The expectation was met" if result.status == "pass" else "The expectation was not met"
    if result.type in _WITHOUT_SQL:
        return f"{outcome}: {result.wording}."
    if result.failed_rows is not None and result.evaluated_rows is not None:
        return f"{outcome}: {result.failed_rows} of {result.evaluated_rows} rows break the rule."
    return f"{outcome}."
