"""Past runs, read back."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from dq_runner.errors import DqError
from dq_runner.history.store import HistoryStore, Opened
from dq_runner.macros.calls import Row
from dq_runner.model.report import Report, Result, SubjectReport

_BROKEN = {"status": ["error", "fail", "warn"]}


def iso(moment: datetime | None) -> str | None:
    """History's timestamps are UTC."""
    return moment.replace(tzinfo=UTC).isoformat() if moment else None


def list_runs(history: HistoryStore, wanted: dict[str, str], limit: int) -> list[Row]:
    """The newest runs whose columns have the `wanted` values; `subject` may be among those."""
    with history.open_existing() as opened:
        columns: dict[str, Any] = dict(wanted)
        if subject := columns.pop("subject", None):
            known = opened.select("quality_subject_status", {})
            keys = [subject, *(row["subject_key"] for row in known if names(subject, row["subject_key"]))]
            columns["quality_run_id"] = [
                row["quality_run_id"] for row in opened.select("quality_profile_subject", {"subject_key": keys})
            ]
        return opened.select("runs", columns, "measured_at desc", limit)


def newest_runs(history: HistoryStore, limit: int, offset: int = 0) -> list[Row]:
    """As `list_runs`, for the history's environment. It reads the results of these runs alone."""
    with history.open_existing() as opened:
        ids = [row["quality_run_id"] for row in opened.macros.newest_runs(limit, offset)]
        runs = opened.macros.select_narrowed("listed_runs", {"quality_run_id": ids})
    return sorted(runs, key=lambda run: ids.index(run["quality_run_id"]))


@dataclass(frozen=True, slots=True)
class RunSummary:
    run: Row
    scores: list[Row]
    """One for each subject. A run of Hop's has none."""
    results: list[Result]
    """Those of the subject that was asked for, or the findings of a run of Hop's."""
    findings: list[Row]
    """If no subject was asked for, the first results that are broken or in error, worst first."""
    builds: list[SubjectReport]


def run_summary(history: HistoryStore, run_id: str, subject: str | None, most_findings: int) -> RunSummary | None:
    own = {"quality_run_id": [run_id]}
    with history.open_existing() as opened:
        if not (run := next(iter(opened.macros.select_narrowed("listed_runs", own)), None)):
            return None
        scores, builds = opened.macros.select_narrowed("quality_scores", own, "subject"), _run_builds(opened, own)
        findings = (
            [] if subject else opened.select("quality_result", own | _BROKEN, "status, result_seq", most_findings)
        )
        if subject:
            own["subject_key"] = [subject]
        rows = opened.select("quality_result", own, "result_seq") if subject and scores else []
        rows = rows if scores else opened.select("quality_finding", own, "finding_seq", 1000)
    if not (scores or subject):
        rows = [row | {"message": f"{row['subject_key']}: {row['message']}"} for row in rows]
    return RunSummary(run, scores, list(map(_result, rows)), findings, builds)


def subject_build(history: HistoryStore, run_id: str, subject: str) -> list[SubjectReport]:
    """The subject as `RunSummary.builds` has it, if that run was a build."""
    with history.open_existing() as opened:
        return _run_builds(opened, {"quality_run_id": [run_id], "subject_key": [subject]})


def _run_builds(opened: Opened, wanted: Mapping[str, Sequence[str]]) -> list[SubjectReport]:
    """The subjects that a run built, skipped or stopped a build at. Of their results they have only those that did not pass."""
    states = {
        "quality_run_id": wanted["quality_run_id"],
        "build": ["built", "held back", "failed", "skipped", "cloned"],
    }
    if not opened.select("quality_subject_detail", states, limit=1):
        return []
    results: dict[str, list[Result]] = {}
    for row in opened.select("quality_result", {**wanted, **_BROKEN}):
        results.setdefault(row["subject_key"], []).append(_result(row))
    details = sorted(_builds(opened, wanted).items())
    subjects = [SubjectReport(key, None, tuple(results.get(key, ())), **own) for key, own in details]
    return [subject for subject in subjects if subject.build != "input built" or subject.skipped_models]


def _builds(opened: Opened, wanted: Mapping[str, str | Sequence[str]]) -> dict[str, Row]:
    """By subject, the fields of `SubjectReport` that say what became of its build."""
    return {
        row["subject_key"]: {name: row[name] for name in ("build", "protection", "protection_gap", "published_rows")}
        | {"skipped_models": tuple(filter(None, (row["skipped_models"] or "").split("|")))}
        for row in opened.select("quality_subject_detail", wanted)
        if row["build"] or row["skipped_models"]
    }


def subject_keys(run: Row) -> list[str]:
    """As many of a run's subjects as its own row has room for."""
    try:
        return [
            key for key in json.loads(run["subjects_json"] or "[]") if isinstance(key, str) and key != "[shortened]"
        ]
    except (ValueError, TypeError):  # Hop cuts long JSON off
        return []


def names(given: str, key: str) -> bool:
    """Whether a subject's key is this one, or ends in this name."""
    return key == given or key.endswith((f"/{given}", f".{given}"))


def show_run(history: HistoryStore, run_id: str) -> Report:
    """A stored run as a report. `run_id` may be the start of an id, or `latest`."""
    with history.open_existing() as opened:
        runs = opened.select("runs", {"quality_run_id": run_id})
        if not runs and run_id == "latest":
            runs = opened.select("runs", {"environment": history.environment}, "measured_at desc", 1)
        runs = runs or [run for run in opened.select("runs", {}) if run["quality_run_id"].startswith(run_id)]
        if len(runs) != 1:
            raise DqError(
                f"{len(runs) or 'No'} runs in {history} fit '{run_id}'. `dq-run history list` shows their ids."
            )
        (run,) = runs
        own = {"quality_run_id": run["quality_run_id"]}
        # A run that Hop stored has its findings alone.
        rows = opened.select("quality_result", own, "result_seq") or opened.select(
            "quality_finding", own, "finding_seq"
        )
        sizes = {row["subject_key"]: row["row_count"] for row in opened.select("quality_profile_subject", own)}
        builds = _builds(opened, own)
    results: dict[str, list[Result]] = {}
    for row in rows:
        results.setdefault(row["subject_key"], []).append(_result(row))
    labels = run["labels_json"] or "{}"
    return Report(
        run["quality_run_id"],
        tuple(
            SubjectReport(key, sizes.get(key), tuple(results.get(key, ())), **builds.get(key, {}))
            for key in dict.fromkeys([*results, *sizes])
        ),
        run["lifecycle"],
        run["load_id"],
        iso(run["measured_at"]),
        iso(run["finished_at"]),
        {} if labels.endswith("[shortened]") else json.loads(labels),
        environment=run["environment"] or "default",
        as_of=iso(run["as_of"]),
    )


def _result(row: Row) -> Result:
    text = row.get("value_text", row.get("actual_summary"))
    return Result(
        row["rule_id"],
        row["rule_type"],
        row["field_name"],
        row["severity"],
        row.get("dimension"),
        row.get("status") or ("fail" if row["severity"] == "BLOCKING" else "warn"),
        evaluated_rows=row.get("rows_evaluated"),
        failed_rows=row.get("rows_failed"),
        null_rows=row.get("rows_null"),
        value=text if row.get("value") is None else json.loads(str(text)),
        name=row["rule_name"],
        expected=row.get("expected", row.get("expected_summary")),
        scope=row.get("scope", "whole"),
        coverage=row.get("coverage", "whole"),
        acknowledged={"comment": "see quality_decision"} if row.get("acknowledged") else None,
        **{
            key: row[key]
            for key in (
                "message",
                "description",
                "failed_rows_sql",
                "lower_limit",
                "upper_limit",
                "baseline",
                "rule_key",
            )
            if key in row
        },
    )


def prune(
    history: HistoryStore, before: datetime | None, keep: int | None, environment: str | None, *, remove: bool
) -> int:
    """How many runs are older than `before` and not among the newest `keep`. They go only if `remove` is true."""
    if before is None and keep is None:
        raise DqError("prune needs --older-than, --keep or both. Nothing was removed.")
    with history.open_existing(writable=remove) as opened:
        return int(opened.macros.prune_history(before.isoformat() if before else None, keep, environment, remove))
