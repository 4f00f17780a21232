"""The schema gate: catalog versions, drift, impact and remediation. These are the functions behind `dq-run schema`."""

from dq_runner.schema.decisions import acknowledge, list_acknowledgements, revoke
from dq_runner.schema.harvest import Harvest, harvest_schemas
from dq_runner.schema.issues import Axis, Impact, Issue, SchemaReport
from dq_runner.schema.refresh import Refreshed, refresh_records
from dq_runner.schema.remediation.package import Package, remediate
from dq_runner.schema.reports import render, write_reports
from dq_runner.schema.tagging import list_versions, tag_version
from dq_runner.schema.traces import Lineage, trace_lineage
from dq_runner.schema.validation import validate_schema
from dq_runner.schema.versions import Version
from dq_runner.settings.options import HistoryOptions
from dq_runner.settings.schema import CatalogSpec, FailureSeverity, Mode, ValidationOptions

__all__ = [
    "Axis", "CatalogSpec", "FailureSeverity", "Harvest", "HistoryOptions", "Impact", "Issue", "Lineage", "Mode",
    "Package", "Refreshed", "SchemaReport", "ValidationOptions", "Version", "acknowledge", "harvest_schemas",
    "list_acknowledgements", "list_versions", "refresh_records", "remediate", "render", "revoke",
    "tag_version", "trace_lineage", "validate_schema", "write_reports",
]  # fmt: skip
