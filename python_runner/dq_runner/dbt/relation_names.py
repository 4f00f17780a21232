"""The name that dbt writes for a relation, in its parts."""

from dq_runner.macros.host import without_database
from dq_runner.model.rules import TableName


def table_named(written: str | None) -> TableName | None:
    """None for a source that is a file or a query."""
    parts = None if not written or written.startswith("'") else without_database().name_parts(written)
    return TableName.of(parts) if parts else None
