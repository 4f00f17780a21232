"""What a route is told of a run, given what it was told before."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dq_runner.macros.host import without_database
from dq_runner.model.report import Report, Result, score, score_text, worst
from dq_runner.outputs.alerts.routes import Route
from dq_runner.outputs.builds import build_line, outcome, outcome_tally, troubled
from dq_runner.outputs.explanations import explained_message
from dq_runner.outputs.text import plain
from dq_runner.wording import counted

Entry = tuple[str, Result]
Told = Mapping[tuple[str, str, str | None], Sequence[Mapping[str, Any]]]
"""A route's last notification of each subject, rule and field, in each named series; oldest first."""
_MOST_LINES = 40
_MOST_BUILDS = 10
"""So that they leave room for the findings. The title counts them all."""
_LONGEST_LINE = 600


@dataclass(frozen=True, slots=True)
class Message:
    title: str
    lines: tuple[tuple[str, Entry | None], ...]
    """Worst first, each with the finding or recovery that it names."""
    level: str
    """failure, warning or success."""
    ending: str = ""
    """What follows the lines, however many of them fit."""

    def within(self, size: int, most_lines: int = 0) -> tuple[str, list[Entry]]:
        """The body in at most `size` characters and `most_lines` lines, with the entries that it names."""
        room = most_lines - self.ending.count("\n") - 2 if most_lines else _MOST_LINES
        texts = [plain(text)[: min(_LONGEST_LINE, max(size // 3, 60))] for text, _ in self.lines]
        for ending in (self.ending, "") if room > 0 else ("",):
            for count in range(min(len(texts), _MOST_LINES, max(room, 1)), 0 if ending and texts else -1, -1):
                more = [f"... and {len(texts) - count} more."] if count < len(texts) else []
                body = "\n".join([*texts[:count], *more, ending]).strip()
                if len(body) <= size:
                    return body, [entry for _, entry in self.lines[:count] if entry]
        return f"{len(texts)} more."[:size], []


def _is_old_news(result: Result, told: Sequence[Mapping[str, Any]], *, is_held_back: bool) -> bool:
    """The macro that holds a finding against its acknowledgement decides this too. A finding about a load is of that load alone.

    It is news that known failing rows are now published, or now hold a build back.
    """
    if result.type == "LOAD":
        return False
    finding = {name: getattr(result, name) for name in ("finding_keys", "excess", "severity")}
    return any(
        last["status"] == result.status
        and bool(last["is_held_back"]) == is_held_back
        and not last["published_at"]
        and not last["has_passed_since"]
        and without_database().is_known_finding(finding, last)
        for last in _unanswered(told)
    )


def _unanswered(told: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """The findings that no recovery has followed. One of the whole table answers those of every series."""
    findings: list[Mapping[str, Any]] = []
    for last in told:
        if last["status"] != "pass":
            findings.append(last)
        elif last["coverage"] == "whole":
            findings.clear()
    return findings


def _ended(report: Report, told: Told) -> Iterator[Entry]:
    """A pass for each announced finding that a complete check, such as an axis of the schema gate, no longer lists.

    A monitor is one too: it has a result for a column only while that has a finding.
    """
    checks = {subject.key: subject.complete_checks for subject in report.subjects}
    listed = {(key, result.rule_id, result.field) for key, result in report.entries()}
    monitors = {
        (key, result.rule_id): result
        for key, result in report.entries()
        if result.type == "MONITOR" and (result.is_finding or result.status == "pass")
    }
    for (key, rule_id, field), (*_, last) in told.items():
        check, _dot, kind = rule_id.partition(".")
        if (key, rule_id, field) in listed:
            continue
        ended = Result(rule_id, "SCHEMA", field, last["severity"], "schema", "pass", message="No longer found")
        if monitor := monitors.get((key, rule_id)):
            shared = ("type", "dimension", "coverage", "scope", "variable_filter", "audience")
            yield key, replace(ended, **{name: getattr(monitor, name) for name in shared})
        elif kind and check in checks.get(key, ()):
            yield key, ended


def _held_back(report: Report) -> set[str]:
    return {subject.key for subject in report.subjects if subject.build == "held back"}


def recoveries(route: Route, report: Report, told: Told) -> list[Entry]:
    """The findings that the route was told of and that now pass, on the same rows or on all, and not on rejected ones."""
    held_back = _held_back(report)
    return [
        (key, result)
        for key, result in (*report.entries(), *_ended(report, told))
        if result.status == "pass"
        and key not in held_back
        and route.covers(key, result)
        and any(_covers(result, last) for last in _unanswered(told.get((key, result.rule_id, result.field), ())))
    ]


def _covers(passed: Result, last: Mapping[str, Any]) -> bool:
    """Whether a pass has judged the rows of an announced finding. A sample has not, and another day's filter has not."""
    is_same = passed.coverage == last["current_coverage"] and last["is_of_these_rows"]
    is_whole = passed.coverage == "whole" and not (passed.variable_filter and last["rows_key"])
    return passed.scope != "sample" and (is_whole or is_same)


def compose(route: Route, report: Report, told: Told) -> Message | None:
    """None if nothing that the route listens for has happened. An acknowledged finding is no news."""
    entries = [(key, result) for key, result in report.entries() if route.covers(key, result)]
    recovered = recoveries(route, report, told) if route.announce_recovery else []
    if not (entries or recovered):
        return None
    errors = [entry for entry in entries if entry[1].status == "error"]
    findings = [entry for entry in entries if entry[1].is_finding and not entry[1].acknowledged]
    held_back = _held_back(report)
    news = [
        (key, result)
        for key, result in findings
        if not route.holds(result)
        or not _is_old_news(result, told.get((key, result.rule_id, result.field), ()), is_held_back=key in held_back)
    ]
    results = [result for _, result in entries or recovered]
    points, target = score(results), route.score_at_most
    is_low = points is not None and target is not None and points <= target
    has_failed = bool(errors) or (worst(results) == "skip" and report.doubt is not None)
    reasons = [
        text
        for fired, text in (
            ("failure" in route.when and has_failed, "no verdict"),
            ("findings" in route.when and news, counted(len(news), "finding")),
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
    builds = troubled(subject for subject in report.subjects if subject.key in tables)
    outcomes = {subject.key: outcome(subject) for subject in builds}
    about += f": {outcomes[tables[0]] if len(tables) == 1 else outcome_tally(builds)}" if builds else ""
    facts = {
        "Status": worst(results),
        "Score": score_text(results),
        "Environment": report.environment,
        "Series": report.series,
        "Load": report.load_id,
        "Run": report.run_id,
    }
    ending = [f"{held} more already announced, and no worse."] if (held := len(findings) - len(news)) else []
    ending += ["", *(plain(f"{name}: {value}")[:_LONGEST_LINE] for name, value in facts.items() if value)]
    news.sort(key=lambda entry: entry[1].status != "fail")
    return Message(
        plain(f"dq: {', '.join(reasons)} in {about}"),
        (
            *((build_line(subject), None) for subject in builds[:_MOST_BUILDS]),
            *((line, None) for line in _error_lines(errors)),
            *((_line(entry[1].status.upper(), entry, is_held_back=entry[0] in held_back), entry) for entry in news),
            *((_line("RECOVERED", entry), entry) for entry in recovered),
        ),
        {"error": "failure", "fail": "failure", "warn": "warning"}.get(worst(results), "success"),
        "\n".join(ending),
    )


def _error_lines(errors: Sequence[Entry]) -> list[str]:
    """Rules that share one error, as when a table is missing, share one line."""
    groups: dict[tuple[str, str], list[Entry]] = {}
    for entry in errors:
        groups.setdefault((entry[0], entry[1].wording), []).append(entry)
    return [
        _line("ERROR", entries[0]) if len(entries) == 1 else f"ERROR {key} [{len(entries)} rules]: {message}"
        for (key, message), entries in groups.items()
    ]


def _line(word: str, entry: Entry, *, is_held_back: bool = False) -> str:
    key, result = entry
    about = f"{key}{f' {result.field}' if result.field else ''} [{result.rule_id}]{' (held back)' * is_held_back}"
    description = f" ({' '.join(result.description.split())})" if result.description and result.status != "pass" else ""
    return f"{word} {about}: {explained_message(result)}{description}"
