"""The kinds of value that settings take, beside those that click has. Each reads text, whoever gave it."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from dq_runner.errors import DqError


class Choice(click.Choice[str]):
    """One of some words, read in any letter case and with dashes for underscores."""

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return str(choice).lower().replace("-", "_")

    def offers(self, value: object) -> bool:
        return any(self.normalize_choice(value, None) == self.normalize_choice(one, None) for one in self.choices)

    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        return f"'{value}' is not one of {', '.join(self.choices)}."


def _span(value: str) -> timedelta | None:
    span = re.fullmatch(r"(\d{1,5}) *(m|minutes?|h|hours?|d|days?|w|weeks?)", value.strip().lower())
    return timedelta(minutes=int(span[1]) * {"m": 1, "h": 60, "d": 1440, "w": 10080}[span[2][0]]) if span else None


def moment(value: str, direction: int = 0) -> datetime:
    """A date or time in ISO 8601, in UTC unless it has an offset; or, with a `direction`, a span such as 7d from now."""
    if direction and (span := _span(value)) is not None:
        return datetime.now(UTC) + direction * span
    try:
        found = datetime.fromisoformat(value.strip().replace("/", "-"))
    except ValueError:
        spans = ", or a span such as 12h or 30d" if direction else ""
        advice = f"Give the year first, as in 2024-01-31 or 2024-01-31T08:30{spans}."
        raise ValueError(f"'{value}' is not understood. {advice}") from None
    return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)


def age(value: str) -> timedelta:
    """A span such as 36h, or `auto`, which is read as no time at all."""
    if value.strip().lower() == "auto":
        return timedelta()
    if not (span := _span(value)):
        raise ValueError(f"'{value}' is not understood. Give a span such as 36h or 7d, or auto.")
    return span


def share(value: str) -> float:
    """A bare 5 could be rows or percent, and so is refused."""
    found = re.fullmatch(r"(\d*[.,]?\d+) *(%?)", value.strip())
    if not found or (number := float(found[1].replace(",", ".")) / (100 if found[2] else 1)) > 1:
        raise ValueError(f"takes a share such as 5% or 0.05, not '{value}'. Correct it.")
    return number


def yaml_mapping(value: str) -> dict[str, Any]:
    import yaml

    try:
        found = yaml.safe_load(value)
    except yaml.YAMLError:
        found = None
    if not isinstance(found, dict):
        raise ValueError("takes a YAML mapping. Write it as '{name: value, other: value}'.")
    return found


def pairs(option: str, items: Iterable[str]) -> dict[str, str]:
    """`KEY=VALUE` items as a mapping."""
    split = [item.partition("=") for item in items]
    if not all(key and separator for key, separator, _ in split):
        raise DqError(f"{option} takes KEY=VALUE. Put an equals sign after the name.")
    return {key: value for key, _, value in split}
