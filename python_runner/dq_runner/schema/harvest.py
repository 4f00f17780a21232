"""Stores the live layouts of a catalog's sources beside what was expected, for a later validation to judge."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from dq_runner.errors import DqError
from dq_runner.history.location import find_harvests
from dq_runner.schema.catalogs.kinds import open_catalog
from dq_runner.schema.live import harvest_store
from dq_runner.schema.live.discovery import Discovery, discover
from dq_runner.schema.live.harvest_store import DISCOVERED, EXPECTED, Row, layout_rows
from dq_runner.schema.validation import NOT_IN_BASELINE, Validation
from dq_runner.settings.options import HistoryOptions
from dq_runner.settings.schema import DEFAULT_PARALLEL, CatalogSpec, ValidationOptions

_KINDS = {"FIELD_ADDED": "ADDED", "FIELD_REMOVED": "REMOVED", "MAPPING_BROKEN": "REMOVED"}
_KINDS["FIELD_TYPE_CHANGED"] = "CHANGED"


@dataclass(frozen=True, slots=True)
class Harvest:
    run_id: str
    status: str
    """SUCCESS, PARTIAL or FAILED."""
    subject_count: int
    change_count: int
    errors: dict[str, str]
    """Why each source that could not be read could not."""


def _now() -> str:
    return datetime.now(UTC).replace(tzinfo=None).isoformat(" ")


def harvest_schemas(
    spec: CatalogSpec,
    history: HistoryOptions | None = None,
    *,
    baseline: str | None = None,
    subjects: Sequence[str] = (),
    parallel: int = DEFAULT_PARALLEL,
) -> Harvest:
    started, catalog = _now(), open_catalog(spec)
    store = find_harvests(history or HistoryOptions(), catalog)
    scope = Validation(catalog, ValidationOptions(baseline=baseline, subjects=subjects, parallel=parallel))
    for issue in scope.tampering:
        raise DqError(f"{issue.found}. {issue.why}")
    records = {key: scope.expected[key] for key in scope.keys if key in scope.expected}
    discovered = discover(catalog, records, parallel)
    catalog_name = getattr(catalog, "catalog_name", None)
    rows: list[tuple[str, Row]] = []
    errors, counts, total = {}, [], 0
    for key in scope.keys:
        absent = f"{NOT_IN_BASELINE} {scope.expected_tag}" if scope.expected_tag else "The source has no record"
        live, record, found = discovered.get(key, Discovery("ERROR", None, absent)), records.get(key), []
        table = record.section("physicalTable") if record else {}
        child = {"child_schema": table.get("schemaName"), "child_table": table.get("tableName")}
        for role, layout in ((EXPECTED, record and record.layout), (DISCOVERED, live.layout)):
            rows += [(name, {**row, **child}) for name, row in layout_rows(key, role, layout)] if layout else []
        if record and live.layout:
            how = catalog.strictness(record, live=True, foreign_keys=True)
            found = scope.drift_of(key, record.layout, live.layout, how)
        else:
            errors[key] = live.message
        for number, change in enumerate(found, total):
            what = {"change_kind": _KINDS.get(change.kind, change.kind), "field_name": change.field}
            details = {"expected_detail": change.expected, "actual_detail": change.actual, "severity": change.severity}
            rows.append(("change", {"change_seq": number, "subject_key": key, **what, **details}))
        total += len(found)
        counts.append(len(found))
        subject = {
            "subject_key": key,
            "catalog_connection": catalog_name,
            "source_type": record and record.source_type,
            "database_meta_name": table.get("databaseMetaName"),
            "schema_name": table.get("schemaName"),
            "table_name": table.get("tableName"),
            "discovery_status": live.status,
            "in_sync": key not in errors and not found,
            "change_count": len(found),
            "message": live.message or None,
        }
        rows.append(("subject", subject))
    status = "FAILED" if len(errors) == len(counts) else "PARTIAL" if errors else "SUCCESS"
    run = {
        "started_at": started,
        "finished_at": _now(),
        "resource_group_name": catalog.group,
        "catalog_connection": catalog_name,
        "expected_baseline": scope.expected_tag,
        "status": status,
        "subject_count": len(counts),
        "change_count": total,
        "error_count": len(errors),
        "subjects_with_changes": sum(map(bool, counts)),
        "scope_summary": ", ".join(subjects) or f"All sources of {catalog.group}",
    }
    run_id = str(uuid.uuid4())
    harvest_store.write(store, run_id, [("run", run), *rows])
    return Harvest(run_id, status, len(counts), total, errors)
