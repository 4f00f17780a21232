"""Every place at which the guard steps into dbt."""

from __future__ import annotations

from collections.abc import Callable
from functools import partialmethod
from typing import Any

from dbt.adapters.factory import get_adapter
from dbt.task.run import ModelRunner
from dbt.task.runnable import GraphRunnableTask
from dbt.task.test import TestRunner
from dbt_common.events.functions import fire_event
from dbt_common.events.types import Note

from .guard import Guard
from .link import Link


def _around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a method with a function that gets the original as its second argument."""
    return lambda function: setattr(owner, name, partialmethod(function, getattr(owner, name)))


def install(link: Link) -> None:
    @_around(GraphRunnableTask, "execute_with_hooks")
    def start(task: Any, original: Any, *arguments: Any) -> Any:
        guard = Guard(link, task)
        _into_nodes(guard, task)
        _into_adapter(guard, get_adapter(task.config))
        return original(task, *arguments)


def _into_nodes(guard: Guard, task: Any) -> None:
    @_around(ModelRunner, "_execute_model")
    def build(runner: Any, original: Any, *arguments: Any) -> Any:
        model, context, macro = arguments[2:5]
        return guard.build(model, context, macro, lambda: original(runner, *arguments))

    @_around(ModelRunner, "after_execute")
    def log(runner: Any, original: Any, result: Any) -> None:
        if runner.node.unique_id in guard.held:
            fire_event(Note(msg=f"{runner.node_index} of {runner.num_nodes} HELD BACK {runner.describe_node()}"))
        else:
            original(runner, result)

    @_around(TestRunner, "compile_and_execute")
    def test(runner: Any, original: Any, manifest: Any, context: Any) -> Any:
        return guard.test(runner.node, lambda: original(runner, manifest, context))

    @_around(TestRunner, "run_with_hooks")
    def unskip(runner: Any, original: Any, manifest: Any) -> Any:
        runner.skip = runner.skip and not guard.has_result(runner.node.unique_id)
        return original(runner, manifest)

    @_around(type(task), "call_runner")
    def pass_quietly(task: Any, original: Any, runner: Any) -> Any:
        """For a test that has passed already, dbt's log lines would take longer than measuring it did."""
        return guard.result_of(runner.node) if guard.has_passed(runner.node.unique_id) else original(task, runner)

    @_around(type(task), "_mark_dependent_errors")
    def skip(task: Any, original: Any, key: str, result: Any, cause: Any) -> None:
        if key in guard.held:
            task._skipped_children.update(dict.fromkeys(guard.skipped_after(key)))
        else:
            original(task, key, result, cause)

    @_around(type(task), "execute_nodes")
    def complete(task: Any, original: Any) -> Any:
        """Under --fail-fast, dbt stops before it has heard of each hold, and of the tests behind it."""
        results = original(task)
        for position, result in enumerate(results):
            if result.status == "skipped" and result.node.unique_id in guard.held:
                results[position] = guard.held[result.node.unique_id]
            elif result.status == "skipped" and guard.has_result(result.node.unique_id):
                results[position] = guard.result_of(result.node)
        return results


def _into_adapter(guard: Guard, adapter: Any) -> None:
    @_around(type(adapter.connections), "add_query")
    def send(manager: Any, original: Any, sql: str, auto_begin: bool = True, *more: Any, **named: Any) -> Any:
        def send_as(text: str) -> Any:
            return original(manager, text, auto_begin, *more, **named)

        return guard.gate.send(send_as, sql, auto_begin) if guard.gate else send_as(sql)

    @_around(type(adapter.connections), "rollback_if_open")
    def roll_back(manager: Any, original: Any) -> None:
        if not (guard.gate and guard.gate.is_testing):
            original(manager)

    @_around(type(adapter), "rename_relation")
    def rename(adapter: Any, original: Any, from_relation: Any, to_relation: Any) -> Any:
        if guard.gate:
            guard.gate.before_rename(from_relation, to_relation)
        return original(adapter, from_relation, to_relation)

    @_around(type(adapter), "submit_python_job")
    def submit(adapter: Any, original: Any, *arguments: Any, **named: Any) -> Any:
        def run() -> Any:
            return original(adapter, *arguments, **named)

        return guard.gate.submit_python(run) if guard.gate else run()
