"""Runs the dq tests of a user's dbt project, and collects what the macros recorded."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection, Connections, read_target
from dq_runner.engines.dbt_process import exclusive_dbt
from dq_runner.errors import DqError
from dq_runner.files import read_text
from dq_runner.macro_host import cache
from dq_runner.report import Result, SubjectReport


@dataclass(frozen=True, slots=True)
class Project:
    folder: Path
    connections: Connections = field(default_factory=Connections)
    variables: Mapping[str, Any] = field(default_factory=dict)
    threads: int | None = None
    settings: Mapping[str, str | None] = field(default_factory=dict)
    """For the package's hook, by the names of `dq.setting`."""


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
    settings = {f"DQ_{name.upper()}": value for name, value in project.settings.items() if value}
    with exclusive_dbt(settings), tempfile.TemporaryDirectory(prefix="dq-") as target, chdir(folder):
        from dbt.cli.main import dbtRunner

        shared += ["--target-path", target, "--log-path", target]
        parsed, kept = Path(target, "partial_parse.msgpack"), cache.entry("projects", str(folder))
        if earlier := next(filter(Path.is_file, (kept, Path("target", parsed.name))), None):
            shutil.copy(earlier, parsed)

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
        if parsed.is_file():
            cache.store(kept, parsed.read_bytes())
        yield manifest, lambda *arguments, **more: invoke(*arguments, manifest=manifest, **more)


def _is_dq_test(node: Any) -> bool:
    namespace = getattr(getattr(node, "test_metadata", None), "namespace", None)
    return node.resource_type == "test" and (namespace == "dq" or "dq" in node.tags)


def _tests_a_disabled_node(test: Any, manifest: Any) -> bool:
    name = (getattr(test, "file_key_name", None) or "").partition(".")[2]
    off = (node for nodes in manifest.disabled.values() for node in nodes)
    return any(
        node.unique_id == getattr(test, "attached_node", None)
        or name in (node.name, getattr(node, "source_name", None))
        for node in off
    )


def run_tests(
    project: Project, on_node: Callable[[str], None] = lambda name: None, past: Mapping[str, Any] | None = None
) -> list[SubjectReport]:
    """With `past`, the tests judge by that and the project's hook stores nothing."""

    def progress(event: Any) -> None:
        if event.info.name == "LogTestResult":
            on_node(event.data.name)

    with opened(project) as (manifest, invoke):
        tests = {key: node for key, node in manifest.nodes.items() if _is_dq_test(node)}
        # dbt turns a test off when a table that it names is disabled or missing. Only its own table's being off is meant.
        dropped = [tests.pop(key) for key, node in list(tests.items()) if not node.config.enabled]
        if lost := [node for node in dropped if not _tests_a_disabled_node(node, manifest)]:
            raise DqError(
                *(
                    f"{node.original_file_path}: the test {node.name} names a table that is missing or disabled. Correct it."
                    for node in lost
                )
            )
        if not tests:
            return []
        manifest.flat_graph["dq_past"] = past
        # dbt drops the tags of a test whose name another package also uses, so those are selected by name.
        untagged = [".".join(node.fqn) for node in tests.values() if "dq" not in node.tags]
        threads = ["--threads", str(project.threads)] if project.threads else []
        selection = ["--select", "tag:dq,resource_type:test", *untagged, "--indirect-selection", "empty"]
        run = invoke("test", *selection, *threads, callbacks=[progress])
    problems = [
        f"{project.folder}: {outcome.node.name} failed: {' '.join(str(outcome.message).split())}"
        for outcome in run.results
        if outcome.node.unique_id not in tests and outcome.status == "error"
    ]
    ran = {outcome.node.unique_id for outcome in run.results if outcome.status != "skipped"}
    gathered = [memory["subjects"] for memory in manifest.flat_graph.get("dq", {}).values() if "subjects" in memory]
    if problems or not gathered or tests.keys() - ran:
        raise DqError(*problems or [f"{project.folder}: dbt did not finish the dq tests. Run `dbt test` to see why."])
    return [
        SubjectReport(**subject | {"results": tuple(Result(**result) for result in subject["results"])})
        for subject in gathered[-1]
    ]


def target_of(project: Project) -> Connection:
    """The database that the project's tests run on."""
    config = read_yaml(project.folder / "dbt_project.yml")
    given = project.connections.profiles_dir or os.environ.get("DBT_PROFILES_DIR")
    folders = [Path(given)] if given else [project.folder, Path.home() / ".dbt"]
    for path in (file for folder in folders if (file := folder / "profiles.yml").is_file()):
        name = project.connections.target or os.environ.get("DBT_TARGET")
        if found := read_target(path, name, os.environ.get("DBT_PROFILE") or config.get("profile")):
            return found.seen_from(project.folder)
    raise DqError(f"{project.folder}: its target is in no profiles.yml. Check --profiles-dir and --target.")


def variable_of(project: Project, name: str) -> Any:
    """A var as it was given, or as dbt_project.yml has it if that takes no Jinja."""
    value = project.variables.get(name, (read_yaml(project.folder / "dbt_project.yml").get("vars") or {}).get(name))
    return None if "{{" in str(value) else value


def read_yaml(path: Path) -> dict[str, Any]:
    """One of a dbt project's files; empty if it is not there."""
    import yaml

    try:
        document = yaml.safe_load(read_text(path)) if path.is_file() else None
    except yaml.YAMLError as error:
        raise DqError(f"{path}: is not valid YAML ({' '.join(str(error).split())}). Correct it first.") from None
    return document if isinstance(document, dict) else {}
