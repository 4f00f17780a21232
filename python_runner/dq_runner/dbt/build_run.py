"""Has the project's own dbt build it under the guard, and reads what became of each model and test."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dq_runner.dbt.builds import Build, builds_in, is_built_by_dbt
from dq_runner.dbt.command import Dbt, find_program
from dq_runner.dbt.delegation import (
    environment_for,
    failure_of,
    failure_of_command,
    outcome_of,
    printed_records,
    read_artifact,
    run_arguments,
    with_evidence,
)
from dq_runner.dbt.guarded import GuardedTests
from dq_runner.dbt.manifest import Manifest
from dq_runner.dbt.outcomes import Outcome
from dq_runner.dbt.parser import Parsed, selection_arguments
from dq_runner.dbt.processes import Finished
from dq_runner.dbt.test_run import Testing
from dq_runner.errors import DqError
from dq_runner.limits import TimedOut

NO_TEST = "it has no test"
_GUARDED_VERSIONS = ("1.10.", "1.11.", "1.12.")
_MODEL_HAS_ENDED = re.compile(
    r"\d+ of \d+ (?:(?:OK|ERROR|PARTIAL \w+) (?:creat|load|snapshott)|HELD BACK|SKIP relation).*"
    r"|(?:Succeeded|Failed|Skipped) \[.*\] (?:model|seed|snapshot) .*"
)
"""The line in which dbt 1, or dbt 2, says so. It holds no error's text."""


@dataclass(frozen=True, slots=True)
class Built:
    """What one of dbt's commands did."""

    outcomes: Sequence[Outcome]
    builds: Sequence[Build]
    problems: Sequence[str]
    """What went wrong beside models and tests, and leaves the run without a verdict."""


def run_build(steps: Testing, guard: GuardedTests, show: Callable[[str], None]) -> Built:
    """dbt writes its artifacts and its log where it always does. `show` is told of each model as it ends."""
    parsed, options = steps.parsed, steps.parsed.project.options
    gap = _reason_for_no_guard(steps)
    briefing = steps.briefing_for(list(parsed.manifest.data_tests.values()))
    project = replace(parsed.project, variables={**parsed.project.variables, **briefing.variables})
    dbt = Dbt(project, find_program(options.program), parsed.settings.target_path, is_private=False)
    arguments = selection_arguments(options) + run_arguments(project)

    def on_line(line: str) -> None:
        if ended := _MODEL_HAS_ENDED.search(re.sub(r"\x1b\[[\d;]*m", "", line)):
            show(re.sub(r"^\d+ of \d+ |\.{2,} ", "", ended[0]))

    path = dbt.artifacts / "run_results.json"
    before = path.is_file() and path.stat().st_mtime_ns
    with guard.served() as variables:
        environment = environment_for(replace(briefing, guard={} if gap else variables))
        finished = dbt.run("build", *arguments, environment=environment, on_line=on_line)
    if not path.is_file() or path.stat().st_mtime_ns == before:
        failure = failure_of_command("build", finished, may_quote_rows=bool(parsed.manifest.hooks))
        raise DqError(f"{project.folder}: {failure}")
    built = read_results(document := read_artifact(path), parsed.manifest, finished)
    more_outcomes, more_builds = guard.unreported({result["unique_id"] for result in document["results"]})
    outcomes = guard.completed([with_evidence(one, parsed, dbt.artifacts) for one in built.outcomes]) + more_outcomes
    builds = _protected([*built.builds, *more_builds], outcomes, guard, gap, parsed)
    return replace(built, outcomes=outcomes, builds=builds)


def _reason_for_no_guard(steps: Testing) -> str | None:
    parsed, metadata = steps.parsed, steps.parsed.manifest.metadata
    if not steps.can_borrow:
        return f"dq holds models back only on PostgreSQL and DuckDB, and this is {metadata.get('adapter_type')}"
    if not metadata["dbt_version"].startswith(_GUARDED_VERSIONS):
        return f"dq holds models back only with dbt 1.10 to 1.12, and this is dbt {metadata['dbt_version']}"
    if not parsed.has_guard:
        raise DqError(
            f"{find_program(parsed.project.options.program)} does not load dq's plugin, so a failing model would be "
            "published. Give --dbt a dbt that runs on this machine and gets the variable PYTHONPATH."
        )
    return None


def read_results(document: Mapping[str, Any], manifest: Manifest, finished: Finished) -> Built:
    """From a run_results.json. A test that dbt skipped has no outcome."""
    results = {result["unique_id"]: result for result in document["results"]}
    tests, records = manifest.data_tests | manifest.unit_tests, printed_records(finished)
    outcomes = [
        outcome_of(tests[key], result, records.get(key), finished)
        for key, result in results.items()
        if key in tests and result["status"] != "skipped"
    ]
    builds = builds_in(results, manifest, (document.get("args") or {}).get("which", ""))
    problems = [
        failure_of(result, manifest)
        for key, result in results.items()
        if result["status"] in ("error", "fail") and key not in tests
        if not (key in manifest.nodes and is_built_by_dbt(manifest.nodes[key]))
    ]
    has_failures = any(result["status"] in ("error", "fail", "partial success") for result in results.values())
    if finished.was_stopped:
        problems.append(str(TimedOut()))
    elif finished.status not in (0, 1) or (finished.status and not has_failures):
        problems.append(failure_of_command("build", finished, may_quote_rows=bool(results or manifest.hooks)))
    return Built(outcomes, builds, problems)


def _protected(
    builds: Sequence[Build], outcomes: Sequence[Outcome], guard: GuardedTests, for_all: str | None, parsed: Parsed
) -> list[Build]:
    """Says of each model how many of its tests ran before it was published, and why not all."""
    own_tests: dict[str, set[str]] = {}
    for key, test in parsed.manifest.data_tests.items():
        own_tests.setdefault(parsed.manifest.tested(test)["unique_id"], set()).add(key)
    have_run = {outcome.test["unique_id"] for outcome in outcomes}

    def protected(build: Build) -> Build:
        gated = guard.gated.get(build.key)
        if build.state not in ("built", "held back"):
            return build
        first = set(gated.tests if gated else ())
        later = own_tests.get(build.key, set()) - first if build.state == "built" else set()
        gap = for_all or guard.gaps.get(build.key) or (gated and gated.gap) or None
        if not (first or later):
            gap = for_all or NO_TEST
        elif later & have_run:
            gap = gap or "a test also reads a model that is built after it"
        elif later:
            gap = gap or "a test was skipped or not selected"
        return replace(build, protection="full" if not gap else "partial" if first else "none", protection_gap=gap)

    return [protected(build) for build in builds]
