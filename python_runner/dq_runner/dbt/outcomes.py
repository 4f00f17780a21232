"""What became of a test or of a freshness check, in dbt's terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from dq_runner.dbt.manifest import Node

Way = Literal["scan", "query", "dbt"]


@dataclass(frozen=True, slots=True)
class Outcome:
    test: Node
    way: Way
    status: Literal["pass", "warn", "fail", "error", "skip"]
    failures: int | None = None
    """None if that is not known. Unlike dbt's own count, it is not 0 for a test that passes within a threshold."""
    message: str | None = None
    """Why the test is in error or was skipped."""
    sql: str | None = None
    """The test as dbt compiles it."""
    seconds: float = 0
    evaluated_rows: int | None = None
    failed_rows_sql: str | None = None
    row_count: int | None = None
    """Of the test's table."""
    hides_rows: bool | None = None
    """Whether the login is shown only some of the rows. None if that is not known."""
    failing_rows: int | None = None
    """The number of the table's rows that are behind its failures, if the scan has counted them."""
    inspection: Mapping[str, Any] | None = None
    """For a test that is not dq's, what the macro `inspect_test` found."""
    statements: Sequence[str] = ()
    """In a dry run, what would be sent to the database."""
    record: Mapping[str, Any] | None = None
    """For one of dq's tests, what the macros found."""
    dbt_result: Mapping[str, Any] | None = None
    """For a test that dbt ran, its entry in run_results.json."""
    at_fault: str | None = None
    """For a test that dbt could not run, its compiled file, with the line if that is known."""

    @property
    def for_inspection(self) -> dict[str, Any]:
        """As the macro `inspect_test` takes it."""
        known = {"hides_rows": self.hides_rows, "rows": self.failing_rows}
        return {"status": self.status, "failures": self.failures, "sql": self.sql, **known}


@dataclass(frozen=True, slots=True)
class Freshness:
    source: Node
    status: Literal["pass", "warn", "fail", "error", "skip"]
    age: float | None = None
    """That of its newest row, in seconds."""
    message: str | None = None
    """Why the check is in error or was skipped. It holds no row's value."""
    statements: Sequence[str] = ()
    """In a dry run, what would be sent to the database."""


def status_of(test: Node, *, should_warn: bool, should_error: bool) -> Literal["pass", "warn", "fail"]:
    if should_error and test["config"]["severity"].lower() == "error":
        return "fail"
    return "warn" if should_warn else "pass"
