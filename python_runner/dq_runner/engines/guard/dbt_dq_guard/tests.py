"""Has dq-run measure tests over a connection of dbt's, and runs there those that it leaves to dbt."""

from __future__ import annotations

import copy
import re
import threading
import time
from dataclasses import dataclass
from typing import Any

from dbt.artifacts.schemas.results import TestStatus
from dbt.artifacts.schemas.run import RunResult
from dbt.task.base import ExecutionContext
from dbt.task.test import TestRunner
from dbt_common.invocation import get_invocation_id

from .link import Link
from .sessions import Session
from .statements import name_pattern

_REJECTED = "dq_rejected_rows"
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Judged:
    status: str
    """As dbt is to have it. A finding that does not close the gate is a warning."""
    failures: int | None
    message: str | None
    sql: str | None
    seconds: float

    @property
    def blocks(self) -> bool:
        return self.status in ("fail", "error")

    def as_result(self, node: Any) -> Any:
        return RunResult(
            node=node,
            status=TestStatus(self.status),
            timing=[],
            thread_id=threading.current_thread().name,
            execution_time=self.seconds,
            message=self.message,
            adapter_response={"_message": "dq-run"},
            failures=self.failures,
        )


@dataclass(frozen=True)
class Tester:
    link: Link
    task: Any
    session: Session

    def measure(self, tests: list[str], *, runs_all: bool) -> dict[str, Judged]:
        """Unless it `runs_all`, the tests that dq-run leaves to dbt are missing from the answer."""
        with self.session.testing():
            services: dict[str, Any] = {"execute": self.session.execute, "run_test": self._run_test}
            answer = self.link.ask("measure", services, tests=tests, runs_all=runs_all)
        return {key: Judged(**found) for key, found in answer.items()}

    def judge(self, result: Any) -> Judged:
        """What dq-run makes of a finding of dbt's own."""
        with self.session.testing():
            return Judged(**self.link.ask("judge", {"execute": self.session.execute}, result=self._document(result)))

    def forget_scans(self, table: Any) -> None:
        """dq's tests under dbt keep the numbers of their table's scan, which hold only for the version that they read."""
        memory, name = self._memory(), re.compile(name_pattern(table, needs_schema=True), re.IGNORECASE)
        for shared in (memory.get("sources", {}), memory.get("claims", {})):
            for key in [key for key in list(shared) if name.search(str(key))]:
                del shared[key]

    def _memory(self) -> Any:
        return self.task.manifest.flat_graph.get("dq", {}).get(get_invocation_id(), {})

    def _runner(self, key: str) -> Any:
        """On a copy of the node, since dbt compiles a node only once."""
        return TestRunner(self.task.config, self.session.adapter, copy.deepcopy(self.task.manifest.nodes[key]), 0, 0)

    def _run_test(self, key: str, seconds: float | None) -> dict[str, Any]:
        """Its failing rows are not stored yet, as that would be rolled back with the model."""
        runner, started = self._runner(key), time.time()
        try:
            with self.session.surviving(key, seconds):
                node = runner.compile(self.task.manifest)
                node.config.store_failures = False
                result = runner.from_run_result(runner.execute(node, self.task.manifest), started, [])
            self.session.keep()
        except Exception as error:
            message = runner.handle_exception(error, ExecutionContext(runner.node))
            result = runner.error_result(runner.node, message, started, [])
        return self._document(result)

    def _document(self, result: Any) -> dict[str, Any]:
        """As in run_results.json, with the record that one of dq's tests has made of itself."""
        own = self._memory().get("nodes", {}).get(result.node.unique_id)
        return {
            "unique_id": result.node.unique_id,
            "status": str(result.status),
            "failures": result.failures,
            "message": result.message,
            "compiled_code": getattr(result.node, "compiled_code", None),
            "execution_time": result.execution_time,
            "record": own and own["record"],
        }

    def failing_rows(self, key: str, sql: str) -> tuple[list[Any], list[Any]]:
        """The columns and rows that a test would store, as text, so that they outlive the rollback."""
        session, limit = self.session, self.task.manifest.nodes[key].config.limit
        query = session.rewrite(sql) + ("" if limit is None else f"\nlimit {limit}")
        with session.testing(), session.surviving(query, None):
            session.rows(f"create temporary table {_REJECTED} as (\n{query}\n)")
            columns = session.columns(_REJECTED)
            values = ", ".join(f"cast({session.adapter.quote(name)} as text)" for name, _ in columns)
            rows = session.rows(f"select {values} from {_REJECTED}")
            session.rows(f"drop table {_REJECTED}")
        return columns, rows

    def store(self, key: str, columns: list[Any], rows: list[Any]) -> None:
        """dbt's own materialization stores them, as a table: a view would show the rows that are published."""
        session, runner = self.session, self._runner(key)
        declared = ", ".join(f"{session.adapter.quote(name)} {kind}" for name, kind in columns)
        session.rows(f"create temporary table {_REJECTED} ({declared})")
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            session.insert(_REJECTED, [kind for _, kind in columns], rows[start : start + _ROWS_AT_ONCE])
        node = runner.node
        node.compiled, node.compiled_code = True, f"select * from {_REJECTED}"
        node.config.store_failures, node.config.store_failures_as = True, "table"
        runner.execute(node, self.task.manifest)
        session.reopen()
