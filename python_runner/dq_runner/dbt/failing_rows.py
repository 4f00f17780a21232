"""Adds to the findings of dbt's own tests the rows behind them, and where those lie."""

from collections.abc import Sequence
from dataclasses import replace

from dq_runner.dbt.counts import TABLE
from dq_runner.dbt.manifest import Manifest
from dq_runner.macros.host import MacroHost
from dq_runner.model.report import Result, SubjectReport

_MOST_COLUMNS = 8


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
        kept = _shown_columns(columns, result, key)
        rows = [dict(zip(columns, row, strict=True)) for row in answer["rows"]]
        return replace(result, failing_rows=[{name: row[name] for name in kept} for row in rows])

    return replace(subject, results=tuple(map(shown, subject.results)))


def _shown_columns(columns: list[str], result: Result, key: Sequence[str]) -> list[str]:
    """Without a key, the first column stands for it. If that is the tested one, it cannot tell the rows apart."""
    fields, keys = set((result.field or "").lower().split(", ")), {name.lower() for name in key or columns[:1]}
    tested = [name for name in columns if name.lower() in fields]
    if tested and f" as {TABLE} where " in (result.failed_rows_sql or "") and (key or not keys <= fields):
        return [name for name in columns if name.lower() in keys | fields]
    return [name for name in columns if name in (*columns[:_MOST_COLUMNS], *tested)]


def lacks_explanation(result: Result, subject: SubjectReport, manifest: Manifest) -> bool:
    """Whether it is a finding of one of dbt's own tests, with failing rows that are among all of its table's.

    A test such as `unique` does not count the rows that it judges. Without a `where`, those are all.
    """
    query = result.failed_rows_sql or ""
    if not (result.is_finding and result.failed_rows and query and subject.table) or result.explanation is not None:
        return False
    if result.evaluated_rows is not None:
        return result.evaluated_rows == subject.row_count
    config = manifest.nodes.get(result.dbt_unique_id or "", {}).get("config", {})
    return query.startswith(f"select * from {subject.table} as {TABLE} where ") and not config.get("where")


def with_explanations(
    subject: SubjectReport, host: MacroHost, hidden: Sequence[str], manifest: Manifest
) -> SubjectReport:
    def explained(result: Result) -> Result:
        if not lacks_explanation(result, subject, manifest):
            return result
        rows = subject.row_count or host.on_snapshot.count_rows(f"select * from {subject.table}", None)
        result = replace(result, evaluated_rows=rows)
        return replace(result, explanation=host.on_snapshot.explain_query(subject.table, result.document(), hidden))

    return replace(subject, results=tuple(map(explained, subject.results)))
