"""Writes run_results.json as `dbt test` would, for `dbt retry`, `result:` selectors and the tools that read it."""

import json
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from dq_runner.dbt.outcomes import Outcome
from dq_runner.dbt.parser import Parsed
from dq_runner.errors import DqError
from dq_runner.files import write_text

_SCHEMA = "https://schemas.getdbt.com/dbt/run-results/v6.json"


def write_run_results(parsed: Parsed, outcomes: Sequence[Outcome], started_at: datetime) -> None:
    now, folder = datetime.now(UTC), parsed.settings.target_path
    version = parsed.manifest.metadata["dbt_version"]
    document = {
        "metadata": {
            "dbt_schema_version": _SCHEMA,
            "dbt_version": version,
            "generated_at": _stamp(now),
            "invocation_id": parsed.manifest.metadata.get("invocation_id") or str(uuid.uuid4()),
            "invocation_started_at": _stamp(started_at),
            "env": {},
        },
        "results": [
            _result(outcome, started_at, now, version) | dict(outcome.dbt_result or {}) for outcome in outcomes
        ],
        "elapsed_time": (now - started_at).total_seconds(),
        "args": _arguments(parsed),
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DqError(f"{folder}: cannot be made ({error.strerror}). Give another with --target-path.") from None
    write_text(str(folder / "run_results.json"), json.dumps(document), replace=True)


def _arguments(parsed: Parsed) -> dict[str, Any]:
    """The options from which `dbt retry` puts the command together again."""
    project, options, profiles = parsed.project, parsed.project.options, parsed.project.profiles.file
    stated = {
        "project_dir": str(project.folder.resolve()),
        "profiles_dir": profiles and str(profiles.parent.resolve()),
        "target": project.connections.target,
        "command": not parsed.manifest.metadata["dbt_version"].startswith("1.") and "test",  # dbt 2 requires it
        "threads": project.threads,
        "selector": options.selector,
        "defer": options.defer,
        "warn_error_options": options.flags.get("warn_error_options"),
        "profile": options.flags.get("profile"),
        "defer_state": options.flags.get("defer_state") or (options.state and str(options.state.resolve())),
        **{name: options.flags.get(name) == "true" for name in ("store_failures", "warn_error", "favor_state")},
    }
    always = {"which": "test", "select": options.select, "exclude": options.exclude, "vars": project.variables}
    return json.loads(json.dumps(always | {name: value for name, value in stated.items() if value}, default=str))  # type: ignore[no-any-return]


def _result(outcome: Outcome, started_at: datetime, now: datetime, version: str) -> dict[str, Any]:
    failures = outcome.failures
    if outcome.status == "pass":  # only dbt 2 tells how many failures lay within the thresholds
        failures = 0 if version.startswith("1.") else failures or 0
    return {
        "unique_id": outcome.test["unique_id"],
        "status": outcome.status,
        "failures": failures,
        "message": message_of(outcome),
        "timing": [{"name": "execute", "started_at": _stamp(started_at), "completed_at": _stamp(now)}],
        "thread_id": "dq-run",
        "execution_time": outcome.seconds,
        "adapter_response": {},
        "compiled": outcome.sql is not None,
        "compiled_code": outcome.sql,
        "relation_name": None,
    }


def message_of(outcome: Outcome) -> str | None:
    """In dbt's words."""
    if outcome.status not in ("fail", "warn") or outcome.dbt_result:
        return outcome.message
    failures, threshold = (
        outcome.failures,
        outcome.test["config"]["error_if" if outcome.status == "fail" else "warn_if"],
    )
    return f"Got {failures} result{'s' * (failures != 1)}, configured to {outcome.status} if {threshold}"


def _stamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
