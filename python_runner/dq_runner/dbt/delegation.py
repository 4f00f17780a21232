"""Has the project's own dbt run the tests and freshness checks that are left to it, and reads what it found."""

import json
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from itertools import takewhile
from pathlib import Path
from typing import Any

from dq_runner.dbt.command import started
from dq_runner.dbt.compiled_files import with_compiled_file
from dq_runner.dbt.manifest import Manifest, Node, is_dq_test
from dq_runner.dbt.outcomes import Freshness, Outcome
from dq_runner.dbt.parser import Parsed, reuse_last_parse, selection_arguments
from dq_runner.dbt.processes import Finished
from dq_runner.dbt.project import Project
from dq_runner.dbt.table_rows import rows_of_table
from dq_runner.errors import DqError
from dq_runner.limits import budget
from dq_runner.macros.host import without_database

_RECORDS = re.compile(r"dq-records: (\{.*\})$", re.MULTILINE)
_PIECE = 100_000
"""The characters in one environment variable. Linux takes at most 128 kB."""
_SECONDS_TO_COMPILE = 1
"""What a test in dbt may take beside its query."""
_STATUSES: dict[str, Any] = {"pass": "pass", "warn": "warn", "fail": "fail"}
_SKIPPED = {"status": "skipped"}
_FRESHNESS_STATUSES: dict[str, Any] = {"pass": "pass", "warn": "warn", "error": "fail"}


@dataclass(frozen=True, slots=True)
class Briefing:
    """What the package's macros are told when the runner starts dbt."""

    past: Mapping[str, Any]
    variables: Mapping[str, Any]
    """Further vars, for dq's tests. They cost dbt a full parse."""
    settings: Mapping[str, str | None]
    """By the names of the macro `setting`, for a run that the package's hook stores."""
    guard: Mapping[str, str] = field(default_factory=dict)
    """The environment variables that start the guard."""
    has_guard: Callable[[], bool] = bool
    """Whether it has started. It then keeps each test to the time limit."""


@dataclass(slots=True)
class _SlowTests:
    """Follows dbt's log to find the tests that have run for longer than a statement may. dq's own keep to that themselves."""

    events: Iterator[Mapping[str, Any] | None]
    ids: Collection[str]
    seconds: float
    started: dict[str, float] = field(default_factory=dict)
    found: list[str] = field(default_factory=list)

    def __call__(self) -> bool:
        while event := next(self.events):
            node = event.get("data", {}).get("node_info", {})
            if node.get("unique_id") in self.ids:
                self.started.setdefault(node["unique_id"], time.monotonic())
                if node.get("node_finished_at"):
                    del self.started[node["unique_id"]]
        limit = self.seconds + _SECONDS_TO_COMPILE
        self.found = [key for key, started in self.started.items() if time.monotonic() - started > limit]
        return bool(self.found)


def run_in_dbt(parsed: Parsed, tests: Sequence[Node], briefing: Briefing) -> list[Outcome]:
    """Only all of dbt can be stopped. So after a test that takes too long, the others are run again."""
    project, seconds = (
        replace(parsed.project, variables={**parsed.project.variables, **briefing.variables}),
        budget().statement_seconds,
    )
    with started(project) as dbt:
        reuse_last_parse(dbt, parsed.settings)
        slow = _SlowTests(dbt.events(), {test["unique_id"] for test in tests if not is_dq_test(test)}, seconds or 0)
        finished = dbt.run(
            "test",
            *_arguments(parsed, tests),
            environment=environment_for(briefing),
            is_stuck=(lambda: not briefing.has_guard() and slow()) if seconds else None,
        )
        if slow.found:
            message = f"The test was cancelled at the time limit of {seconds:g} s. Make it faster, or raise the limit."
            stopped = [
                Outcome(test, "dbt", "error", message=message) for test in tests if test["unique_id"] in slow.found
            ]
            others = [test for test in tests if test["unique_id"] not in slow.found]
            return stopped + (run_in_dbt(parsed, others, briefing) if others else [])
        results = results_by_id(read_artifact(dbt.artifacts / "run_results.json"))
        records = printed_records(finished)
        outcomes = [
            outcome_of(test, results.get(test["unique_id"]), records.get(test["unique_id"]), finished) for test in tests
        ]
        outcomes = [with_evidence(outcome, parsed, dbt.artifacts) for outcome in outcomes]
    hooks = [result for key, result in results.items() if key.startswith("operation.") and result["status"] == "error"]
    if hooks:
        raise DqError(*(f"{project.folder}: {failure_of(hook, parsed.manifest)}" for hook in hooks))
    has_failures = any(result["status"] in ("error", "fail") for result in results.values())
    if finished.status and not has_failures and not finished.was_stopped:
        failure = failure_of_command("test", finished, may_quote_rows=bool(parsed.manifest.hooks))
        raise DqError(f"{project.folder}: {failure}")
    if not (has_failures and parsed.settings.is_set("fail_fast")):
        return outcomes
    return [
        Outcome(one.test, "dbt", "skip", message="It was not run, because of --fail-fast.", dbt_result=_SKIPPED)
        if results.get(one.test["unique_id"], _SKIPPED)["status"] == "skipped"
        else one
        for one in outcomes
    ]


def with_evidence(outcome: Outcome, parsed: Parsed, artifacts: Path) -> Outcome:
    """What dbt found of a test, with the file of an error and the table's rows behind a finding.

    `artifacts` is the target path of that run of dbt, and must still be there.
    """
    return with_compiled_file(with_table_rows(outcome, parsed.manifest), artifacts, parsed.settings.target_path)


def with_table_rows(outcome: Outcome, manifest: Manifest) -> Outcome:
    """dbt's `unique` gives a value and its count. Its failing rows are the table's rows that hold the value."""
    if not (outcome.failures and outcome.failed_rows_sql) or outcome.record:
        return outcome
    name, engine = manifest.tested(outcome.test).get("relation_name"), manifest.metadata.get("adapter_type") or ""
    return replace(outcome, failed_rows_sql=rows_of_table(outcome.failed_rows_sql, name, engine))


def printed_records(finished: Finished) -> dict[str, Any]:
    """What the package's hook has printed of each test, by the test's unique id."""
    return {key: record for line in _RECORDS.findall(finished.output) for key, record in json.loads(line).items()}


def check_in_dbt(parsed: Parsed, sources: Sequence[Node], briefing: Briefing) -> list[Freshness]:
    """dbt leaves a check that ended in an error out of sources.json, so the reason is taken from its log."""
    names = ([one["package_name"], one["source_name"], one["name"]] for one in sources)
    selection = ["--select", *("source:" + ".".join(re.sub(r"[^\w-]", "?", part) for part in name) for name in names)]
    threads = _threads_arguments(parsed.project)
    with started(parsed.project) as dbt:
        reuse_last_parse(dbt, parsed.settings)
        finished = dbt.run("source", "freshness", *selection, *threads, environment=environment_for(briefing))
        results = results_by_id(read_artifact(dbt.artifacts / "sources.json"))
        errors = {
            event.get("data", {}).get("node_info", {}).get("unique_id"): event["data"].get("msg")
            for event in takewhile(bool, dbt.events())
            if event and event.get("info", {}).get("name") == "RunResultError"
        }
    if not (results or errors or finished.was_stopped):
        failure = failure_of_command("source freshness", finished, may_quote_rows=bool(parsed.manifest.hooks))
        raise DqError(f"{parsed.project.folder}: {failure}")
    return [
        _freshness(one, results.get(one["unique_id"], {}), errors.get(one["unique_id"]), finished) for one in sources
    ]


def _freshness(source: Node, result: Mapping[str, Any], error: str | None, finished: Finished) -> Freshness:
    if status := _FRESHNESS_STATUSES.get(result.get("status", "")):
        return Freshness(source, status, result["max_loaded_at_time_ago_in_s"])
    if said := result.get("error") or error:
        return Freshness(source, "error", message=without_database().freshness_error(source, str(said)))
    why = "the run's time budget was used up" if finished.was_stopped else "run `dbt source freshness` to see why"
    return Freshness(source, "error", message=f"dbt did not check the source: {why}.")


def _arguments(parsed: Parsed, tests: Sequence[Node]) -> list[str]:
    options = parsed.project.options
    is_dbts_selection = (options.all_tests or options.has_selection) and not parsed.has_added_tests
    if is_dbts_selection and len(tests) == len(parsed.selected):
        arguments = selection_arguments(options)
    else:
        # What a selector would read as its own syntax becomes a wildcard. A test that this selects as well is ignored.
        names = ["fqn:" + re.sub(r"[^\w.-]", "?", ".".join(test["fqn"])) for test in tests]
        arguments = selection_arguments(replace(options, select=tuple(dict.fromkeys(names)), exclude=(), selector=None))
        arguments += ["--indirect-selection", "empty"]
    return [*arguments, *run_arguments(parsed.project)]


def run_arguments(project: Project) -> list[str]:
    """What `dbt test` and `dbt build` are given beside their selection."""
    return _threads_arguments(project) + (["--defer"] if project.options.defer else [])


def _threads_arguments(project: Project) -> list[str]:
    return ["--threads", str(project.threads)] if project.threads else []


def environment_for(briefing: Briefing) -> dict[str, str]:
    """As the macro `injected_history` reads it."""
    text = json.dumps(
        _as_plain_json(briefing.past), default=lambda value: float(value) if isinstance(value, Decimal) else str(value)
    )
    pieces = [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]
    variables = {f"DQ_{name.upper()}": value for name, value in briefing.settings.items() if value}
    variables |= briefing.guard
    return variables | {"DQ_PAST_PIECES": str(len(pieces))} | {f"DQ_PAST_{n}": piece for n, piece in enumerate(pieces)}


def _as_plain_json(value: Any) -> Any:
    if isinstance(value, datetime):
        return {"$time": value.isoformat()}
    if isinstance(value, Mapping):
        return {"$pairs": [(key, _as_plain_json(item)) for key, item in value.items()]}
    return value


def read_artifact(path: Path) -> dict[str, Any]:
    document: dict[str, Any] = json.loads(path.read_bytes()) if path.is_file() else {}
    return document


def results_by_id(artifact: Mapping[str, Any]) -> dict[str, Any]:
    return {result["unique_id"]: result for result in artifact.get("results", ())}


def failure_of(hook: Mapping[str, Any], manifest: Manifest) -> str:
    """From a hook's entry in run_results.json, whose message may quote a row."""
    key = hook["unique_id"]
    return _without_values(f"{key.rpartition('.')[2]} failed", hook["message"], manifest.nodes.get(key, {}))


def failure_of_command(name: str, finished: Finished, *, may_quote_rows: bool) -> str:
    """Why dbt ended as it did. It may quote rows once a model has run, or a hook, whose Jinja can send queries."""
    if finished.was_stopped or not may_quote_rows:
        return f"dbt {name} failed: {finished.complaint}"
    return _without_values(f"dbt {name} failed", finished.complaint.rpartition("Encountered an error: ")[2], {})


def _without_values(failure: str, message: str | None, node: Node) -> str:
    said = without_database().dbt_error_without_values(message, node, failure)
    return f"{said} Run the same command with dbt to see the whole error."


def _with_printed_reason(test: Node, result: Mapping[str, Any], output: str) -> Mapping[str, Any]:
    """dbt 2 only prints these. It records a refused query as one failure, and a failing unit test as an error."""
    if result.get("message") != "Error" or is_dq_test(test):
        return result
    refusal = rf"(?s)Error materializing test {re.escape(test['unique_id'])} \([^\n]*\n(.*?)\. Treating as failing test"
    if found := re.search(refusal, output):
        return {**result, "status": "error", "failures": None, "message": re.sub(r"\s*\(in .*\)$", "", found[1])}
    tables = re.findall(rf"(?m)^Test failed: {re.escape(test['name'])}\n((?:[+|].*\n)+)", output)
    if test["resource_type"] == "unit_test" and len(tables) == 1:
        return {**result, "status": "fail", "failures": 1, "message": f"actual differs from expected:\n{tables[0]}"}
    return result


def outcome_of(test: Node, result: Mapping[str, Any] | None, record: Any, finished: Finished) -> Outcome:
    if result is None or result["status"] == "skipped":
        why = "the run's time budget was used up" if finished.was_stopped else "run `dbt test` to see why"
        return Outcome(test, "dbt", "error", message=f"dbt did not run the test: {why}.")
    result = _with_printed_reason(test, result, finished.output)
    status, sql = _STATUSES.get(result["status"], "error"), (result.get("compiled_code") or "").strip() or None
    # dbt says 0 of a test that passes, even if it has failures within its thresholds.
    has_thresholds = any(test["config"].get(key, "!= 0") != "!= 0" for key in ("warn_if", "error_if"))
    failures = None if status == "pass" and has_thresholds and not result.get("failures") else result.get("failures")
    is_data_test = test["resource_type"] == "test"
    return Outcome(
        test,
        "dbt",
        status,
        failures if is_data_test else None,
        result.get("message"),
        sql,
        result["execution_time"],
        failed_rows_sql=sql if is_data_test else None,
        record=record if is_data_test and record and record["results"][0]["type"] != "DBT_TEST" else None,
        inspection=record and record.get("inspection"),
        dbt_result=result,
    )
