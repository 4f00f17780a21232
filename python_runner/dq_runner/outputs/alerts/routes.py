"""Who hears of what: `--notify`, a file of routes, and a rule file's own notifications."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote

from dq_runner.errors import DqError, choices
from dq_runner.files import local_copy
from dq_runner.formats.source import Notification
from dq_runner.model.report import Result

TRIGGERS = ("findings", "failure", "completion")


@dataclass(frozen=True, slots=True)
class Route:
    name: str
    to: tuple[str, ...] = field(repr=False)
    """Apprise addresses, which hold secrets."""
    when: tuple[str, ...] = ("findings", "failure")
    score_at_most: float | None = None
    subjects: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    dimensions: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    severities: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    hold_unchanged: bool | None = None
    """None holds a monitor's findings alone, and only in a run that is stored."""
    announce_recovery: bool = False
    is_listed: bool = True
    """Whether it is from a file of routes."""

    @property
    def key(self) -> str:
        """What history knows it by. Another address in the same place of a command line has been told nothing."""
        return self.name if self.is_listed else f"address {hashlib.sha256(repr(self.to).encode()).hexdigest()[:8]}"

    def holds(self, result: Result) -> bool:
        """Whether it hears of such a finding only once."""
        return result.type == "MONITOR" if self.hold_unchanged is None else self.hold_unchanged

    def covers(self, key: str, result: Result) -> bool:
        """Each filter that is set must match, by any of its patterns and in any letter case."""
        audience = result.audience or {}
        labels = (
            (self.subjects, [key, re.split(r"[/.]", key)[-1]]),
            (self.fields, (result.field or "").split(", ")),
            (self.dimensions, [result.dimension or ""]),
            (self.rules, [result.rule_id]),
            (self.severities, [result.severity]),
            (
                self.owners,
                [part for owner in audience.get("owners", ()) for part in (owner, *re.split(" <|, |>", owner))],
            ),
            (self.groups, audience.get("groups", ())),
            (self.tags, audience.get("tags", ())),
        )
        return all(
            any(name == pattern or fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns for name in names)
            for patterns, names in labels
            if patterns
        )


def read_routes(urls: Sequence[str], address: str | None, variables: Mapping[str, str]) -> list[Route]:
    routes = [Route(f"--notify {number}", (url,), is_listed=False) for number, url in enumerate(urls, 1)]
    if address:
        from dq_runner.formats.documents import read_mapping

        document = read_mapping(local_copy(address))
        listed = document.get("routes")
        if not isinstance(listed, list) or not listed or len(document) > 1:
            raise DqError(f"{address}: must hold `routes`, a list, and nothing else. See docs/reference/alerts.md.")
        problems: list[str] = []
        for entry in listed:
            try:
                routes.append(_route(entry, f"{address}, line {getattr(entry, 'line', document.line)}", variables))
            except DqError as error:
                problems += error.problems
        if len({route.name for route in routes}) < len(routes):
            problems.append(f"{address}: two routes have the same name, or no name and the same settings. Name each.")
        if problems:
            raise DqError(*problems)
    return routes


def _route(entry: Any, where: str, variables: Mapping[str, str]) -> Route:
    if not isinstance(entry, dict) or not entry.get("to"):
        raise DqError(f"{where}: a route needs `to`, one or more addresses. Add it.")
    defaults = {item.name: item.default for item in fields(Route) if item.name != "is_listed"}
    settings: dict[str, Any] = {"name": f"route {hashlib.sha256(repr(dict(entry)).encode()).hexdigest()[:8]}"}
    for key, value in entry.items():
        if key not in defaults:
            raise DqError(f"{where}: a route has no key `{key}`. {choices('when' if key == 'on' else key, defaults)}")
        if key == "score_at_most":
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 100:
                raise DqError(f"{where}: `{key}` must be a number from 0 to 100. Correct it.")
        elif key in ("hold_unchanged", "announce_recovery"):
            if not isinstance(value, bool):
                raise DqError(f"{where}: `{key}` must be true or false. Correct it.")
        else:
            value = str(value) if key == "name" else tuple(map(str, value if isinstance(value, list) else [value]))
        settings[key] = value
    for key, known in (("when", TRIGGERS), ("severities", ("blocking", "warning", "info"))):
        for word in settings.get(key, ()):
            if (word if key == "when" else word.lower()) not in known:
                raise DqError(f"{where}: `{key}` has '{word}'. {choices(word, known)}")

    def value_of(match: re.Match[str]) -> str:
        if found := variables.get(match[1]) or os.environ.get(match[1]):
            return found
        raise DqError(f"{where}: no value for {match[1]}. Export it.")

    settings["to"] = tuple(re.sub(r"\$\{(\w+)\}", value_of, url) for url in settings["to"])
    return Route(**settings)


def from_notification(notification: Notification, mail_server: str) -> Route:
    """A rule file's own triggers. A score trigger fires below the target, and scores have two decimals."""
    recipients = quote(",".join(notification.emails), safe="@,")
    return Route(
        f"the notification of {', '.join(notification.subjects)}",
        notification.addresses or (f"{mail_server}{'&' if '?' in mail_server else '?'}to={recipients}",),
        when=("findings",) * notification.on_findings
        + ("failure",) * notification.on_error
        + ("completion",) * notification.on_end,
        score_at_most=None if notification.score_below is None else notification.score_below - 0.001,
        subjects=notification.subjects,
        is_listed=False,
    )
