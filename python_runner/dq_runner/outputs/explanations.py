"""A finding's explanation in sentences, for reports and alerts."""

import re
from collections.abc import Mapping
from typing import Any

from dq_runner.model.report import Result
from dq_runner.wording import some_of

_MOST_NAMES = 12


def explanation_lines(result: Result) -> list[str]:
    found = result.explanation or {}
    lines = [_segment(segment, result) for segment in found.get("segments", ())]
    lines += [f"Since {_moment(found['since'])}."] if found.get("since") else []
    labels = {"upstream": "Broken upstream", "downstream": "Built from it", "owners": "Owners"}
    return lines + [f"{label}: {some_of(found[key], _MOST_NAMES)}." for key, label in labels.items() if found.get(key)]


def explained_message(result: Result) -> str:
    lines = explanation_lines(result)
    return " ".join([f"{result.wording}.", *lines]) if lines else result.wording


def _moment(text: str) -> str:
    """A time to the minute. A date stays as it is."""
    return re.sub(r"[T ](\d\d:\d\d):[\d.]+", r" \1", text).replace("+00:00", " UTC")


def _segment(segment: Mapping[str, Any], result: Result) -> str:
    failed, rows = segment["failed_rows"], segment["rows"]
    where = " and ".join(_condition(name, value) for name, value in segment["where"].items())
    sentence = f"{failed} of the {result.failed_rows} failing rows have {where}, where {_percent(failed, rows)} fail"
    others = (result.evaluated_rows or 0) - rows
    return sentence + (f"; elsewhere {_percent((result.failed_rows or 0) - failed, others)}." if others > 0 else ".")


def _condition(name: str, value: Any) -> str:
    if value is None:
        return f"no {name}"
    return f"{name} = '{value}'" if isinstance(value, str) else f"{name} = {str(value).lower()}"


def _percent(part: int, whole: int) -> str:
    share = 100 * part / (whole or 1)
    return f"{share:.0f}%" if 10 <= share <= 99 or share == 100 else f"{share:.{4 if share > 99 else 2}g}%"
