"""SodaCL's metrics, such as `missing_percent(email)`, as what dq measures."""

from collections.abc import Sequence
from typing import Any

from dq_runner.errors import choices
from dq_runner.formats.checks import IS_NULL, Check, all_of, any_of, negated, of_field
from dq_runner.formats.entries import Entry, as_number
from dq_runner.formats.soda.limits import Levels, Limits, at_levels
from dq_runner.formats.soda.validity import Validity
from dq_runner.model.rules import Rule

AGGREGATES: dict[str, dict[str, str]] = {
    "min": {"statistic": "min"},
    "max": {"statistic": "max"},
    "avg": {"statistic": "mean"},
    "sum": {"statistic": "sum"},
    "min_length": {"statistic": "min", "of": "length"},
    "max_length": {"statistic": "max", "of": "length"},
    "avg_length": {"statistic": "mean", "of": "length"},
    "stddev": {"statistic": "stddev"},
    "stddev_samp": {"statistic": "stddev"},
    "stddev_pop": {"statistic": "stddev_pop"},
    "variance": {"statistic": "variance"},
    "var_samp": {"statistic": "variance"},
    "var_pop": {"statistic": "var_pop"},
    "percentile": {"statistic": "percentile", "interpolation": "discrete"},
    "percentile_disc": {"statistic": "percentile", "interpolation": "discrete"},
    "valid_count": {"statistic": "count"},
}
_COUNTS = tuple(f"{what}_{unit}" for what in ("missing", "invalid", "duplicate") for unit in ("count", "percent"))
NAMES = ("row_count", "freshness", *_COUNTS, *AGGREGATES)
ROW_COUNT = Check("STATISTIC", (), {"statistic": "count"})
_FOLLOWED = ("min", "max", "mean", "sum", "stddev")


def measured(name: str, arguments: Sequence[str], validity: Validity, entry: Entry) -> Check:
    if name not in NAMES:
        raise entry.problem(
            f"the metric {name} is unknown, and has no `{name} query` or `{name} expression`. {choices(name, NAMES)}"
        )
    if name == "row_count":
        return ROW_COUNT
    is_percentile = name.startswith("percentile")
    if not arguments or (len(arguments) != 1 + is_percentile and not name.startswith("duplicate")):
        example = f"{name}(amount, 0.95)" if is_percentile else f"{name}(amount)"
        raise entry.problem(f"{name} is written as in {example}. Correct its arguments")
    column = arguments[0]
    if name in AGGREGATES:
        check = Check("STATISTIC", (column,), AGGREGATES[name])
        if validity.counts_nulls and name == "valid_count":
            raise entry.problem("`include null` would make nulls valid here. Use row_count with a `filter`")
        # With keys of both kinds, Soda heeds only those for valid values.
        tests = validity.valid or validity.tests
        return check.adding(percentile=arguments[1] if is_percentile else None).only(validity.present, *tests)
    if name.startswith("missing"):
        check = validity.none_missing(column)
    elif name.startswith("duplicate"):
        check = Check("UNIQUE", tuple(arguments), {"count": "keys"})
    elif validity.tests:
        check = validity.none_invalid(column)
    else:
        raise entry.problem(
            f"{name} would count nothing, as no key says what is valid. Add one, such as `valid values`"
        )
    return check.adding(unit="percent", round=2) if name.endswith("percent") else check


def followed(name: str, arguments: Sequence[str], validity: Validity, entry: Entry) -> Check:
    """A metric as ANOMALY and CHANGE take it. A percentage becomes a share."""
    check = measured(name, arguments, validity, entry)
    if name == "row_count":
        return Check("", (), {"metric": "row_count"})
    if check.type == "NOT_NULL":
        return Check("", check.fields, {"metric": "null_ratio" if name.endswith("percent") else "null_count"})
    if name in ("missing_count", "invalid_count", "valid_count"):
        absent = any_of([IS_NULL, *validity.missing])
        counted = {
            "missing_count": absent,
            "invalid_count": all_of([negated(absent), negated(all_of(validity.tests or [IS_NULL]))]),
            "valid_count": all_of([negated(absent), *validity.tests]),
        }[name]
        counted = any_of([IS_NULL, counted]) if validity.counts_nulls else counted
        return Check("", check.fields, {"metric": "row_count"}).only(counted)
    if (statistic := check.parameters.get("statistic")) in _FOLLOWED and "of" not in check.parameters:
        return Check("", check.fields, {"metric": statistic}).only(check.parameters.get("only"))
    raise entry.problem(f"dq cannot follow {name} over time. Write it as a metric with an `expression`")


def freshness(check: Check, levels: Levels, labelled: Rule, entry: Entry, *, is_strict: bool = False) -> Rule:
    """The limits are in seconds. Unless `is_strict`, an age at its limit passes whatever the sign, as in SodaCL."""

    def parameters(limits: Limits | None) -> dict[str, Any] | None:
        if limits is None:
            return None
        if list(limits) not in (["less_than"], ["at_most"]) or (age := next(iter(limits.values()))) < 0:
            raise entry.problem("a freshness limit must be a maximum age. Write one such as `< 1d`")
        strictness = {"strict_max": "less_than" in limits} if is_strict else {}
        return {"max_age": f"{as_number(round(age, 3))} seconds", **strictness}

    return at_levels(check, labelled, parameters(levels.failing), parameters(levels.warning))


def references(columns: Sequence[str], table: str, their_columns: Sequence[str]) -> Check:
    """A key of several columns is passed over only if all of it is null."""
    check = Check("REFERENCES", tuple(columns), {"to": table, "to_fields": list(their_columns)})
    if len(columns) == 1:
        return check
    return check.adding(null_allowed=False).only(any_of(of_field(name, negated(IS_NULL)) for name in columns))
