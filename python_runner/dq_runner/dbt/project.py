"""Runs the dq tests of a user's dbt project, and collects what the macros recorded."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dq_runner.connections import Connections
from dq_runner.dbt.process import exclusive_dbt
from dq_runner.errors import DqError
from dq_runner.report import Result, SubjectReport


@dataclass(frozen=True, slots=True)
class Project:
    folder: Path
    connections: Connections = field(default_factory=Connections)
    variables: Mapping[str, Any] = field(default_factory=dict)
    threads: int | None = None


Invoke = Callable[..., Any]


@contextmanager
def opened(project: Project) -> Iterator[tuple[Any, Invoke]]:
    """The parsed manifest, and a function that runs a dbt command on it and gives the command's result.

    Each run has a target path of its own, so that runs in one folder do not disturb each other or the user's.
    """
    folder = project.folder.resolve()
    if project.connections.given:
        raise DqError(f"{project.folder}: a dbt project connects through its profile. Use --target, not --connect.")
    shared = ["--project-dir", str(folder), "--vars", json.dumps(dict(project.variables))]
    shared += ["--log-level", "none", "--log-level-file", "none", "--no-use-colors", "--no-write-json"]
    if project.connections.profiles_dir:
        shared += ["--profiles-dir", str(project.connections.profiles_dir.resolve())]
    if project.connections.target:
        shared += ["--target", project.connections.target]
    with exclusive_dbt(), tempfile.TemporaryDirectory(prefix="dq-") as target, chdir(folder):
        from dbt.cli.main import dbtRunner

        shared += ["--target-path", target, "--log-path", target]
        if (parsed := Path("target/partial_parse.msgpack")).is_file():
            shutil.copy(parsed, target)

        def invoke(*arguments: str, manifest: Any = None, callbacks: Any = None) -> Any:
            outcome = dbtRunner(manifest, callbacks).invoke([*arguments, *shared])
            if isinstance(outcome.exception, KeyboardInterrupt):
                raise outcome.exception
            if outcome.exception or outcome.result is None:
                raise DqError(
                    f"{project.folder}: dbt {arguments[0]} failed: {' '.join(str(outcome.exception).split())}"
                )
            return outcome.result

        manifest = invoke("parse")
        yield manifest, lambda *arguments, **more: invoke(*arguments, manifest=manifest, **more)


def _is_dq_test(node: Any) -> bool:
    namespace = getattr(getattr(node, "test_metadata", None), "namespace", None)
    return node.resource_type == "test" and (namespace == "dq" or "dq" in node.tags)


def run_tests(project: Project, on_node: Callable[[str], None] = lambda name: None) -> list[SubjectReport]:
    def progress(event: Any) -> None:
        if event.info.name == "LogTestResult":
            on_node(event.data.name)

    with opened(project) as (manifest, invoke):
        tests = {key: node for key, node in manifest.nodes.items() if _is_dq_test(node)}
        if not tests:
            return []
        # dbt drops the tags of a test whose name another package also uses, so those are selected by name.
        untagged = [".".join(node.fqn) for node in tests.values() if "dq" not in node.tags]
        threads = ["--threads", str(project.threads)] if project.threads else []
        selection = ["--select", "tag:dq,resource_type:test", *untagged, "--indirect-selection", "empty"]
        run = invoke("test", *selection, *threads, callbacks=[progress])
        memories = list(manifest.flat_graph.get("dq", {}).values())
        records = memories[-1]["nodes"] if memories else {}
        outcomes = {outcome.node.unique_id: outcome for outcome in run.results}
        for key, outcome in outcomes.items():
            if key not in tests and outcome.status == "error":
                raise DqError(f"{project.folder}: {outcome.node.name} failed: {' '.join(str(outcome.message).split())}")
        return _reports([_node_report(node, outcomes.get(key), records.get(key)) for key, node in tests.items()])


def _node_report(node: Any, outcome: Any, record: dict[str, Any] | None) -> SubjectReport:
    """The node's results, held against dbt's own status for it: the worse of the two stands."""
    status = str(outcome.status) if outcome else "skipped"
    said = " ".join(str(outcome.message if outcome and outcome.message else "dbt did not run the test.").split())
    whole = Result(node.name, "DBT_TEST", None, "BLOCKING", None, "error", message=said)
    if record is None:
        key = getattr(node, "attached_node", None) or next(iter(node.depends_on.nodes), node.unique_id)
        if status == "pass":
            whole = replace(whole, status="pass", message="The test passed.")
        elif status in ("fail", "warn"):
            whole = (
                replace(whole, status="fail") if status == "fail" else replace(whole, status="warn", severity="WARNING")
            )
        return SubjectReport(key, None, (whole,))
    results = [Result(**found) for found in record["results"]]
    statuses = {result.status for result in results}
    if not record["finished"]:
        results = [replace(r, message=f"{r.message} {said}") if r.status == "error" else r for r in results]
    if (status in ("error", "skipped") and "error" not in statuses) or (status == "fail" and "fail" not in statuses):
        results.append(replace(whole, status="fail") if status == "fail" else whole)
    return SubjectReport(record["subject"], record["row_count"], tuple(results))


def _reports(nodes: list[SubjectReport]) -> list[SubjectReport]:
    """One report for each subject. A rule that both a measuring and a gating node hold stands once."""
    merged: dict[str, SubjectReport] = {}
    for node in nodes:
        known = merged.get(node.key, SubjectReport(node.key, None, ()))
        results = known.results + tuple(result for result in node.results if result not in known.results)
        merged[node.key] = SubjectReport(
            node.key, node.row_count if known.row_count is None else known.row_count, results
        )
    return [merged[key] for key in sorted(merged)]
