"""Numbers, times and problems as the pages say them."""

import re
from datetime import datetime
from typing import Any

from dq_runner.history.monitors import Metric
from dq_runner.history.standing import utc_now
from dq_runner.macros.calls import Row

SPANS = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
_IN_FORM_WORDS = {
    r"VERSION_VS_VERSION compares two tags\..*": "To compare two versions, choose both a Baseline and an Other version.",
    r"Pass --baseline;.*": "Choose one as the Baseline, or tag one below.",
    r"An acknowledgement needs a comment\..*": "An acknowledgement needs a reason. Say why it may stand.",
    r"choose another --name": "choose another package name",
    r"--check-targets (needs .*\.) Leave it out\.": r"Target databases \1 Untick it.",
    r"Pass --history NAME or --history URL": "Start the console with --history",
    r"Use `history ack`": "Acknowledge it instead",
    r", or pass --manifest": "",
    r"\b([Pp])ass (--(?:connect|history|vars?|server|profiles-dir|target))\b": r"Start the console with \2",
}
_METRICS = {
    "volume": "Rows",
    "early_end": "How far in the last row lies",
    "repeated_rows": "Share of rows that repeat another",
    "repeated_keys": "Share of rows that repeat a key",
    "repeated_values": "Share of rows that repeat a value of {}",
    "null_share": "Share of nulls in {}",
    "zero_share": "Share of zeros in {}",
    "negative_share": "Share of negative values in {}",
    "not_finite_share": "Share of values in {} that are not finite",
    "empty_share": "Share of empty texts in {}",
    "padded_share": "Share of {} with white space at an end",
    "lower_case_share": "Share of {} with lower-case letters",
    "upper_case_share": "Share of {} with upper-case letters",
    "digits_share": "Share of {} with digits",
    "level": "Mean of {}",
    "swap": "Mean of {}",
    "spread": "Spread of {} (the deviation of its logarithm)",
    "length": "Mean length of {}",
    "many_values": "Different values of {}",
}
_LIFECYCLES = {"PRE_UPDATE": "before a load", "POST_UPDATE": "after a load", "AD_HOC": "ad hoc"}


def in_form_words(problem: str) -> str:
    """A problem that names an option of the command line, with the field that stands for it here."""
    for pattern, words in _IN_FORM_WORDS.items():
        problem = re.sub(pattern, words, problem)
    return problem.replace(", or Start the", ", or start the")


def short_name(key: str) -> str:
    """A subject's key without its namespace, or without the kind and project that dbt puts before a name."""
    return re.sub(r"^(model|source|seed|snapshot|test)\.\w+\.(?=.)", "", key.rpartition("/")[2])


def number(value: Any) -> str:
    if not isinstance(value, int | float):
        return "" if value is None else str(value)
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e18 else f"{value:,.6g}"


def moment(value: datetime | None) -> str:
    return f"{value:%Y-%m-%d %H:%M}" if value else ""


def span(seconds: float, digits: int = 1) -> str:
    """In the largest unit that it has one of: "1.5 days"."""
    size, name = next((pair for pair in SPANS if abs(seconds) >= pair[0]), SPANS[-1])
    amount = round(seconds / size, digits) if digits else int(seconds / size)
    return f"{amount:,g} {name}{'s' * (amount != 1)}" if seconds else "0"


def age(value: datetime | None) -> str:
    seconds = (utc_now() - value).total_seconds() if value else None
    return "" if seconds is None else "under a minute" if seconds < 60 else span(seconds, 0)


def unit_of(rule: Row) -> str:
    """What a rule's value and limits are in: `seconds`, `share` (of 1), `percent`, or nothing."""
    message, expected = rule["message"] or "", rule["expected"] or ""
    if rule["rule_type"] in ("FRESHNESS", "DBT_FRESHNESS"):
        return "seconds"
    if "% of all rows)" in message:
        return "percent"
    is_share = re.fullmatch(r"(at \w+ |between [\d.e-]+% and )[\d.e-]+%", expected) or message.startswith(
        "the null ratio"
    )
    return "share" if is_share or rule["rule_type"].startswith("NULL_RATIO") else ""


def in_unit(value: float | None, unit: str) -> str:
    if value is None or not unit:
        return number(value)
    return span(value) if unit == "seconds" else f"{value * (100 if unit == 'share' else 1):,.4g}%"


def in_own_words(reason: str, subject_key: str) -> str:
    """A `reason` from history starts with the subject that it is about, which goes without saying beside that subject."""
    own = reason.removeprefix(f"{subject_key}: ")
    if own.startswith("dbt "):
        return own
    return own[0].upper() + own[1:] if own != reason or reason.startswith("its ") else reason


def trust_since(status: Row) -> datetime | None:
    """History does not know since when a table has been partly judged, its source stale, or its builds held back."""
    if status["trust"] == "stale":
        return status["stale_at"] if status["stale_at"] and status["stale_at"] < utc_now() else None
    return None if status["trust"] == "partial" else status.get("since")


def metric_title(metric: Metric) -> str:
    """As in "Share of nulls in amount, each day". A category is named by its finding alone."""
    return f"{_METRICS.get(metric.name, 'Share of the category in {}').format(metric.field)}, each {metric.size}"


def unit_of_metric(metric: Metric) -> str:
    return "" if metric.name in ("volume", "level", "swap", "spread", "length", "many_values") else "share"


def bucket_name(start: datetime, size: str) -> str:
    return {"day": f"{start:%a %Y-%m-%d}", "week": f"{start:%Y-%m-%d}", "month": f"{start:%Y-%m}"}.get(size) or moment(
        start
    )


def lifecycle(name: str | None) -> str:
    return _LIFECYCLES.get(name or "", name or "")
