"""What a route is told of a run, given what it was told before."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dq_runner.alerts.routes import Route
from dq_runner.report import Report, Result, score, worst
from dq_runner.writers.explanations import explained_message
from dq_runner.writers.text import plain

Entry = tuple[str, Result]
Told = Mapping[tuple[str, str, str | None], Mapping[str, Any]]
"""A route's last notification of each subject, rule and field."""
_MOST_LINES = 40


@dataclass(frozen=True, slots=True)
class Message:
    title: str
    body: str
    level: str
    """failure, warning or success."""
    entries: tuple[Entry, ...] = ()
    """The findings and recoveries that it names."""


def _is_old_news(result: Result, told: Mapping[str, Any] | None) -> bool:
    if (
        told is None
        or told["has_passed_since"]
        or (told["status"], told["severity"]) != (result.status, result.severity)
    ):
        return False
    is_same = set((result.finding_keys or "").split()) <= set((told["finding_keys"] or "").split())
    return is_same and bool((result.excess or 0) <= (told["excess"] or 0))


def recoveries(route: Route, report: Report, told: Told) -> list[Entry]:
    """The findings that the route was told of and that now pass, on the same rows or on all."""
    return [
        (key, result)
        for key, result in report.entries()
        if result.status == "pass"
        and (last := told.get((key, result.rule_id, result.field)))
        and last["status"] != "pass"
        and result.coverage in ("whole", last["coverage"])
        and route.covers(key, result)
    ]


def compose(route: Route, report: Report, told: Told) -> Message | None:
    """None if nothing that the route listens for has happened. An acknowledged finding is no news."""
    entries = [(key, result) for key, result in report.entries() if route.covers(key, result)]
    if not entries:
        return None
    before = [told.get((key, result.rule_id, result.field)) for key, result in entries]
    errors = [entry for entry in entries if entry[1].status == "error"]
    findings = [entry for entry in entries if entry[1].is_finding and not entry[1].acknowledged]
    news = [
        (key, result)
        for (key, result), last in zip(entries, before, strict=True)
        if result.is_finding and not result.acknowledged and not (route.hold_unchanged and _is_old_news(result, last))
    ]
    recovered = recoveries(route, report, told) if route.announce_recovery else []
    results = [result for _, result in entries]
    points, target = score(results), route.score_at_most
    is_low = points is not None and target is not None and points <= target
    has_failed = bool(errors) or (worst(results) == "skip" and report.doubt is not None)
    reasons = [
        text
        for fired, text in (
            ("failure" in route.when and has_failed, "no verdict"),
            ("findings" in route.when and news, f"{len(news)} finding{'s' * (len(news) != 1)}"),
            (is_low and (news or not route.hold_unchanged), "score below target"),
            (recovered, f"{len(recovered)} recovered"),
            ("completion" in route.when, "run completed"),
        )
        if fired
    ]
    if not reasons:
        return None
    tables = list(dict.fromkeys(key for key, _ in [*errors, *news, *recovered] or entries))
    about = tables[0] if len(tables) == 1 else f"{len(tables)} tables"
    lines = [
        f"{result.status.upper()} {_place(key, result)}: {explained_message(result)}"
        for key, result in [*errors, *news]
    ]
    lines += [f"RECOVERED {_place(key, result)}: {result.message}" for key, result in recovered]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"... and {len(lines) - _MOST_LINES} more."]
    if held := len(findings) - len(news):
        lines.append(f"{held} more already announced, and no worse.")
    facts = {
        "Status": worst(results),
        "Score": points,
        "Environment": report.environment,
        "Load": report.load_id,
        "Run": report.run_id,
    }
    lines += ["", *(f"{name}: {value}" for name, value in facts.items() if value is not None)]
    return Message(
        plain(f"dq: {', '.join(reasons)} in {about}"),
        "\n".join(plain(line)[:600] for line in lines).strip(),
        {"error": "failure", "fail": "failure", "warn": "warning"}.get(worst(results), "success"),
        (*news, *recovered)[: max(0, _MOST_LINES - len(errors))],
    )


def _place(key: str, result: Result) -> str:
    return f"{key}{f' {result.field}' if result.field else ''} [{result.rule_id}]"
