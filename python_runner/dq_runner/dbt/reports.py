"""Turns tests' outcomes into the subjects of a report, by the macros that the package's hook uses too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dq_runner.dbt.manifest import Manifest
from dq_runner.dbt.outcomes import Outcome
from dq_runner.macros.host import MacroHost, without_database
from dq_runner.model.report import Inventory, Result, SubjectReport

_MOST_COLUMNS = 8


def subjects_of(
    outcomes: Sequence[Outcome], manifest: Manifest, past: Mapping[str, Any], hidden: Sequence[str]
) -> tuple[list[SubjectReport], Inventory | None]:
    """Also gives what the project holds, if these outcomes are of a full run."""
    macros = without_database()
    records = {outcome.test["unique_id"]: _record(outcome, manifest, past, bool(hidden)) for outcome in outcomes}
    statements: dict[str, dict[str, None]] = {}
    for outcome in outcomes:
        statements.setdefault(records[outcome.test["unique_id"]]["subject"], {}).update(
            dict.fromkeys(outcome.statements)
        )
    name = manifest.metadata.get("project_name")
    full = macros.project_inventory(records, manifest.graph(), name)
    subjects = [
        SubjectReport(
            **subject
            | {"results": tuple(Result(**one) for one in subject["results"]), "profile": tuple(subject["profile"])},
            engine=manifest.metadata.get("adapter_type"),
            statements=list(statements[subject["key"]]) or None,
            origin=macros.project_origin(name),
        )
        for subject in macros.gather_subjects(records, manifest.graph())
    ]
    return subjects, Inventory(**{part: tuple(listed) for part, listed in full.items()}) if full else None


def _record(outcome: Outcome, manifest: Manifest, past: Mapping[str, Any], hides_columns: bool) -> Mapping[str, Any]:
    if outcome.record:
        return outcome.record
    tested, macros = manifest.tested(outcome.test), without_database()
    is_from_dbt = outcome.dbt_result is not None and outcome.status == "error"
    found = {
        name: getattr(outcome, name)
        for name in ("status", "failures", "evaluated_rows", "failed_rows_sql", "hides_rows")
    }
    node = {**outcome.test, "compiled_code": outcome.failed_rows_sql}
    found["message"] = macros.dbt_error_without_values(outcome.message, node) if is_from_dbt else outcome.message
    found["detail"] = outcome.message if is_from_dbt and not hides_columns else None
    known = {"acks": {}, **past.get("subjects", {}).get(tested["unique_id"], {})}
    record = macros.other_test_record(outcome.test, tested, found, known, manifest.repeated_test_names)
    return {**record, "row_count": outcome.row_count}


def with_columns(subject: SubjectReport, host: MacroHost) -> SubjectReport:
    return (
        replace(subject, columns=tuple(host.on_snapshot.relation_columns(subject.table))) if subject.table else subject
    )


def lacks_rows(result: Result) -> bool:
    return bool(result.is_finding and result.failed_rows_sql and result.failing_rows is None)


def with_failing_rows(
    subject: SubjectReport, host: MacroHost, limit: int, key: Sequence[str], hidden: Sequence[str]
) -> SubjectReport:
    """Adds the first failing rows to each finding: a table's rows by their key and the test's fields, others whole."""

    def shown(result: Result) -> Result:
        answer = host.on_snapshot.first_rows(result.failed_rows_sql, limit, None, hidden) if lacks_rows(result) else {}
        if not answer.get("rows"):
            return result
        columns = answer["columns"]
        named = {name.lower() for name in (*(key or columns[:1]), *(result.field or "").split(", "))}
        is_of_table = result.field and result.evaluated_rows is not None
        kept = [name for name in columns if name.lower() in named] if is_of_table else columns[:_MOST_COLUMNS]
        rows = [dict(zip(columns, row, strict=True)) for row in answer["rows"]]
        return replace(result, failing_rows=[{name: row[name] for name in kept} for row in rows])

    return replace(subject, results=tuple(map(shown, subject.results)))


def lacks_explanation(result: Result, subject: SubjectReport) -> bool:
    """Whether it is a finding of one of dbt's own tests, with failing rows that are among all of its table's."""
    has_rows = result.is_finding and result.failed_rows and result.failed_rows_sql and subject.table
    return bool(has_rows and result.explanation is None and result.evaluated_rows == subject.row_count is not None)


def with_explanations(subject: SubjectReport, host: MacroHost, hidden: Sequence[str]) -> SubjectReport:
    def explained(result: Result) -> Result:
        if not lacks_explanation(result, subject):
            return result
        return replace(result, explanation=host.on_snapshot.explain_query(subject.table, result.document(), hidden))

    return replace(subject, results=tuple(map(explained, subject.results)))
