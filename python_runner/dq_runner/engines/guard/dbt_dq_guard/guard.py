"""The guard's state for one `dbt build` or `dbt test`: which tests gate which model, and which have their result."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from typing import Any

from dbt.adapters.factory import get_adapter
from dbt.artifacts.schemas.results import RunStatus
from dbt.artifacts.schemas.run import RunResult
from dbt.graph.queue import GraphQueue

from .gate import Gate, HeldBack
from .link import Link
from .schedule import assign_tests, group_tests
from .sessions import SESSIONS
from .tests import Judged, Tester
from .turns import Turns

_NO_TABLE = {
    "view": "it is a view, which has no earlier rows to keep",
    "external": "it is written to a file, which cannot be rolled back",
    "table_function": "it is a function, which has no earlier rows to keep",
}


class Guard:
    def __init__(self, link: Link, task: Any) -> None:
        self._link, self._task, self._adapter = link, task, get_adapter(task.config)
        self._local, self._turns = threading.local(), Turns()
        self._ready: dict[str, Judged] = {}
        self.held: dict[str, Any] = {}
        """The result of each model that was held back."""
        link.end_with_runner()
        nodes, queue = task.manifest.nodes, task.job_queue.graph
        selected = {key: nodes[key] for key in queue if key in nodes}
        tests = {key: node for key, node in selected.items() if node.resource_type == "test"}
        gaps = {key: self._obstacle(node) for key, node in selected.items() if _is_built(node)}
        briefing = link.ask("start", tests=list(tests), gaps=gaps)
        self._tested, self._storing = briefing["tested"], set(briefing["storing"])
        self._seconds = briefing["seconds"]
        self._owned = assign_tests(queue, tests, self._tested, {key for key, gap in gaps.items() if not gap})
        self._groups = group_tests(queue, tests, self._tested)
        task.job_queue = GraphQueue(queue, task.manifest, task.job_queue.get_selected_nodes())

    @property
    def gate(self) -> Gate | None:
        """That of the model which the calling thread is building."""
        return getattr(self._local, "gate", None)

    def _tester(self) -> Tester:
        return Tester(self._link, self._task, SESSIONS[self._adapter.type()](self._adapter))

    # Models.

    def _is_stock(self, macro: Any) -> bool:
        return macro.package_name in ("dbt", f"dbt_{self._adapter.type()}")

    def _obstacle(self, model: Any) -> str | None:
        """Why the model cannot be held back."""
        kind, config = model.get_materialization(), self._task.config
        if kind in _NO_TABLE:
            return _NO_TABLE[kind]
        if kind == "incremental" and model.config.incremental_strategy == "microbatch":
            return "it is built in batches, each with a commit of its own"
        macro = self._task.manifest.find_materialization_macro_by_name(config.project_name, kind, self._adapter.type())
        if macro and not self._is_stock(macro) and len(re.findall(r"(?i)\bcommit\s*[(;]", macro.macro_sql)) > 1:
            return f"its materialization {kind} commits more than once"
        return None

    def build(self, model: Any, context: Any, macro: Any, materialize: Callable[[], Any]) -> Any:
        tester, table = self._tester(), self._adapter.Relation.create_from(self._task.config, model)
        with self._turns.taken(lambda: tester.session.must_build_alone(table)):
            return self._build(tester, table, model, context, macro, materialize)

    def _can_run(self, test: str, model: str) -> bool:
        """dbt skips a test if another of its models was not built. It still guards this one, against what is published."""
        if test not in self._task._skipped_children:
            return True
        nodes = self._task.manifest.nodes
        others = [nodes[key] for key in nodes[test].depends_on.nodes if key != model and key in nodes]
        return all(self._adapter.get_relation(one.database, one.schema, one.identifier) for one in others)

    def _keep(self, judged: dict[str, Judged]) -> None:
        """A test that dbt skips stays skipped, unless it has held a model back."""
        skipped = self._task._skipped_children
        self._ready.update({test: one for test, one in judged.items() if one.blocks or test not in skipped})

    def _build(
        self, tester: Tester, table: Any, model: Any, context: Any, macro: Any, materialize: Callable[[], Any]
    ) -> Any:
        key = model.unique_id
        if not (tests := [test for test in self._owned.get(key, ()) if self._can_run(test, key)]):
            return materialize()
        if obstacle := tester.session.obstacle(table):
            self._link.ask("built", key=key, tests=[], gap=obstacle)
            return materialize()
        self._local.gate = gate = Gate(tester, model, context, tests, self._storing, self._is_stock(macro))
        try:
            result = materialize()
            gate.after_last_statement()
        except HeldBack:
            self._local.gate = None
            return self._hold(model, gate)
        finally:
            self._local.gate = None
        gap = gate.gap
        if not gate.has_passed:
            gap = gap or "its materialization did not change it within a transaction"
        elif gate.is_changed_afterwards:
            gap = "a hook or its materialization may change it after the commit, so it was tested again"
        else:  # dbt runs a test again to store its failures
            self._keep({test: one for test, one in gate.judged.items() if test not in self._storing})
        self._link.ask("built", key=key, tests=list(gate.judged), gap=gap)
        return result

    def _hold(self, model: Any, gate: Gate) -> Any:
        rows = gate.roll_back()
        self._keep(gate.judged)
        gap = gate.gap
        if rows is None and model.get_materialization() == "materialized_view":
            gap = "it is a materialized view, whose previous version is dropped when a table that it reads is replaced"
        blocking = [test for test, one in gate.judged.items() if one.blocks]
        hold = {"published_rows": rows, "blocked_by": blocking}
        names = ", ".join(self._task.manifest.nodes[test].name for test in blocking)
        message = f"dq held the {model.resource_type} back, because these tests did not pass: {names}"
        self.held[model.unique_id] = result = RunResult.from_node(model, RunStatus.Error, message)
        result.adapter_response = {"dq_held_back": hold}
        self._link.ask("built", key=model.unique_id, tests=list(gate.judged), gap=gap, hold=hold)
        try:
            gate.store_failures()
        except Exception as error:
            self._link.ask("note", text=f"The failing rows of {model.name} could not be stored. dbt's log says why.")
            result.message += f"\nTheir rows could not be stored: {error}"
        return result

    def skipped_after(self, model: str) -> set[str]:
        """What dbt is to skip after a model was held back.

        That is all that is built from it. Other models' tests still run, on its previous version if there is one.
        """
        graph, nodes = self._task.graph, self._task.manifest.nodes
        has_table = self.held[model].adapter_response["dq_held_back"]["published_rows"] is not None
        skipped = set()
        for child in graph.graph.successors(model):
            is_test = child in nodes and nodes[child].resource_type == "test"
            if not is_test or not has_table or self._tested.get(child) == model:
                skipped |= {child, *(() if is_test else graph.get_dependent_nodes(child))}
        return skipped - self._ready.keys()

    # Tests.

    def has_result(self, key: str) -> bool:
        return key in self._ready

    def has_passed(self, key: str) -> bool:
        return key in self._ready and self._ready[key].status == "pass"

    def result_of(self, node: Any) -> Any:
        judged = self._ready[node.unique_id]
        if judged.sql:
            node.compiled, node.compiled_code, node.extra_ctes_injected = True, judged.sql, True
        if judged.sql and judged.status != "pass":
            self._task.compiler._write_node(node)
        return judged.as_result(node)

    def test(self, node: Any, run_in_dbt: Callable[[], Any]) -> Any:
        key = node.unique_id
        if group := [test for test in self._groups.get(key, ()) if test not in self._ready]:
            with self._adapter.connection_named(key, node):
                self._ready.update(self._tester().measure(group, runs_all=False))
        if key in self._ready:
            return self.result_of(node)
        self._link.ask("forget", key=key)
        with self._adapter.connection_named(key, node), self._tester().session.limited(self._seconds):
            result = run_in_dbt()
        if result.status in ("fail", "warn"):
            with self._adapter.connection_named(key, node):
                result.status = self._tester().judge(result).as_result(node).status
        return result


def _is_built(node: Any) -> bool:
    return node.resource_type in ("model", "seed", "snapshot") and not node.is_ephemeral_model
