"""Each expectation, with the arguments that it takes and what dq measures for it.

Where Great Expectations treats nulls in one way on SQL and in another on pandas, a file or a frame is judged as on pandas.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from itertools import combinations
from typing import Any

from dq_runner.formats.checks import (
    IS_NULL,
    Check,
    Predicate,
    all_of,
    any_of,
    negated,
    of_field,
    sql_value,
    values_meet,
    with_own_letters,
)
from dq_runner.formats.entries import Entry, as_value, bare_key, nearest
from dq_runner.formats.great_expectations.arguments import Expectation, NothingExpected
from dq_runner.formats.great_expectations.column_types import typed_column
from dq_runner.formats.great_expectations.patterns import of_like, of_python, of_strftime

_NULL_WORDS: tuple[str, ...] = ("NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "None", "NaN", "nan")
_NULL_WORDS += ("#N/A N/A", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN")
"""What pandas reads as null in a file. dq changes no value, so it forbids them where a null is forbidden."""


def _strftime(given: Expectation) -> Check:
    if (pattern := of_strftime(layout := given.kwargs.need("strftime_format"))) is None:
        raise given.kwargs.problem(f"dq cannot match {layout}. It knows %Y %y %m %b %B %d %H %I %M %S %f %p and %z")
    return values_meet(given.column, [{"has_match": pattern}]).adding(pattern_name=f"the format {layout}")


def _matches(key: str, wanted: bool, given: Expectation) -> Check:
    patterns = given.listed(key) if key.endswith("_list") else [given.kwargs.need(key)]
    if not patterns:
        raise given.kwargs.problem(f"`{key}` is empty. Add a pattern", key)
    is_like, escape = key.startswith("like"), given.kwargs.text("escape") or "\\"
    of_regex = of_python if given.table.is_file else with_own_letters
    tests: list[Predicate] = [
        {"has_match": of_like(str(one), escape) if is_like else of_regex(str(one))} for one in patterns
    ]
    needs_all = wanted and given.kwargs.word("match_on", ("any", "all")) == "all"
    check = values_meet(given.column, tests if needs_all else [any_of(tests) if wanted else negated(any_of(tests))])
    words = (" and " if needs_all else " or ").join(map(str, patterns))
    if check.type == "REGEX":
        return check.adding(pattern_name=words)
    return check.adding(failing_rows_are=f"{'not ' * wanted}a match for {words}")


def _not_null(given: Expectation) -> Check:
    if given.table.is_text_file:
        return Check("ALLOWED_VALUES", (given.column,), {"forbidden": [None, *_NULL_WORDS]})
    return Check("NOT_NULL", (given.column,))


def _between(given: Expectation) -> Check:
    if given.kwargs.get("min_value", "max_value") is None:
        raise given.kwargs.problem("`min_value` or `max_value` is missing. Add one")
    return Check("RANGE", (given.column,), given.bounds)


def _lengths(given: Expectation) -> Check:
    bounds = dict.fromkeys(("min", "max"), given.number("value")) if given.kwargs.has("value") else given.whole_bounds
    check = values_meet(given.column, [{f"{end}_length": length} for end, length in bounds.items()])
    lengths = " to ".join(map(str, dict.fromkeys(bounds.values())))
    return check.adding(failing_rows_are=f"not {lengths} characters long") if len(bounds) == 2 else check


def _z_scores(given: Expectation) -> Check:
    value = f"(1e0 * {given.table.in_sql(given.column)})"
    distance = f"{value} - avg({value}) over ()"
    distance = f"abs({distance})" if given.kwargs.flag("double_sided") else f"({distance})"
    condition = f"{distance} / nullif(stddev_samp({value}) over (), 0) >= {given.number('threshold')}"
    return Check(
        "ROW_CONDITION", (given.column,), {"condition": condition, "fails_if_true": True, "null_allowed": True}
    ).adding(failing_rows_are=f"{given.number('threshold')} or more standard deviations from the mean")


def _same(first: str, second: str) -> Predicate:
    """Two nulls are the same."""
    both_null = all_of(of_field(name, IS_NULL) for name in (first, second))
    return any_of([of_field(first, {"equal_to": {"field": second}}), both_null])


def _pair_equal(given: Expectation) -> Check:
    first, second = given.pair
    return given.row_test(
        of_field(first, {"equal_to": {"field": second}}), failing_rows_are=f"without {first} = {second}"
    )


def _pair_greater(given: Expectation) -> Check:
    (first, second), or_equal = given.pair, given.kwargs.flag("or_equal")
    words = f"without {first} {'>=' if or_equal else '>'} {second}"
    if given.table.is_file:
        holds = of_field(first, {"at_least" if or_equal else "greater_than": {"field": second}})
        return given.row_test(holds, failing_rows_are=words)
    fails = of_field(first, {"less_than" if or_equal else "at_most": {"field": second}})
    return given.row_test(fails, fails_if_true=True, failing_rows_are=words)


def _pair_in_set(given: Expectation) -> Check:
    pairs = given.kwargs.get("value_pairs_set")
    if not (isinstance(pairs, list) and pairs and all(isinstance(pair, list) and len(pair) == 2 for pair in pairs)):
        raise given.kwargs.problem("`value_pairs_set` must be a list of pairs, such as [[1, 2], [3, 4]]")

    def is_pair(pair: Sequence[Any]) -> Predicate:
        tests = [IS_NULL if value is None else {"in": [as_value(value)]} for value in pair]
        if not given.table.is_file:  # in SQL it is unknown whether a null is that value, and unknown passes
            tests = [test if test == IS_NULL else any_of([test, IS_NULL]) for test in tests]
        return all_of(map(of_field, given.pair, tests))

    return given.row_test(any_of(map(is_pair, pairs)))


def _compound_unique(given: Expectation) -> Check:
    return given.on_rows_with_values(Check("UNIQUE", given.columns, {"nulls_equal": given.table.is_file}))


def _pairs(given: Expectation) -> list[Predicate]:
    if len(given.columns) < 2:
        raise given.kwargs.problem("`column_list` needs two or more columns")
    return [_same(*pair) for pair in combinations(given.columns, 2)]


def _multicolumn_sum(given: Expectation) -> Check:
    total = " + ".join(map(given.table.in_sql, given.columns))
    sign, fails_if_true = ("=", None) if given.table.is_file else ("<>", True)
    check = Check("ROW_CONDITION", given.columns, {"condition": f"{total} {sign} {given.number('sum_total')}"})
    return given.on_rows_with_values(check.adding(fails_if_true=fails_if_true))


def _statistic(name: str, given: Expectation) -> Check:
    """Since version 1, a date as the upper bound takes in all of its day."""
    bounds = given.bounds
    if re.fullmatch(r"\d{4}-\d\d-\d\d", bounds.get("max", "")) and not (given.is_old or "strict_max" in bounds):
        with suppress(ValueError, OverflowError):
            bounds |= {"max": str(date.fromisoformat(bounds["max"]) + timedelta(days=1)), "strict_max": True}
    return Check("STATISTIC", (given.column,), {"statistic": name, **bounds})


def _row_count(given: Expectation) -> Check:
    limits = {"must_be": {"equal_to": given.number("value")}} if given.kwargs.has("value") else given.bounds
    return Check("STATISTIC", (), {"statistic": "count", **limits})


def _quantiles(given: Expectation) -> list[Check]:
    ranges = given.kwargs.child("quantile_ranges").only(["quantiles", "value_ranges"])
    shares, pairs = ranges.values("quantiles") or [], ranges.get("value_ranges")
    are_pairs = isinstance(pairs, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in pairs)
    if not (shares and are_pairs and len(pairs) == len(shares)):
        raise given.kwargs.problem("`quantile_ranges` needs `quantiles`, and a pair in `value_ranges` for each")
    way = {"statistic": "percentile", "interpolation": "nearest" if given.table.is_file else "discrete"}
    checks = [
        Check("STATISTIC", (given.column,), way, str(share)).adding(
            percentile=share, min=as_value(low), max=as_value(high)
        )
        for share, (low, high) in zip(shares, pairs, strict=True)
        if (low, high) != (None, None)
    ]
    if not checks:
        raise NothingExpected("All of its `value_ranges` are null, so it expects nothing.")
    return checks


def _in_set(given: Expectation) -> Check:
    return values_meet(given.column, [{"in": given.listed("value_set")}])


def _distinct_in_set(given: Expectation) -> Check:
    return _in_set(given).adding(must_be={"equal_to": 0})  # `mostly` does not apply


def _contain_set(given: Expectation) -> Check:
    values = given.listed("value_set")
    check = Check("STATISTIC", (given.column,), {"statistic": "distinct", "must_be": {"at_least": len(values)}})
    return check.only({"in": values})


def _equal_set(given: Expectation) -> list[Check]:
    return [replace(_contain_set(given), part="has all"), replace(_distinct_in_set(given), part="has no other")]


def _most_common(given: Expectation) -> Check:
    values = [sql_value(value) for value in given.listed("value_set")]
    if not values or None in values:
        raise given.kwargs.problem("dq needs `value_set` to have values here, and none with a backslash", "value_set")
    column = given.table.in_sql(given.column)
    ranks = f"select {column} as dq_value, rank() over (order by count(*) desc) as dq_rank from ${{schemaTable}}"
    listed = f"count(case when dq_value in ({', '.join(map(str, values))}) then 1 end) > 0"
    holds = listed if given.kwargs.flag("ties_okay") else f"{listed} and count(*) = 1"
    query = (
        f"select case when {holds} then 1 else 0 end "
        f"from ({ranks} where {column} is not null group by {column}) as dq_ranks where dq_rank = 1"
    )
    return Check("SQL_ASSERTION", (given.column,), {"sql": query, "expect": "ONE_ROW_TRUE"})


def _to_exist(given: Expectation) -> Check:
    index = given.kwargs.number("column_index")
    if index == 0:
        place = given.kwargs.place("column_index")
        given.table.notices.append(f"{place}: a `column_index` of 0 is not tested, by Great Expectations either.")
    return given.with_column({"name": given.column} | ({"position": int(index) + 1} if index else {}))


def _named_columns(given: Expectation, key: str) -> list[dict[str, str]]:
    if not (names := given.listed(key)):
        raise given.kwargs.problem(f"`{key}` is empty. List the columns", key)
    return [{"name": str(name)} for name in names]


def _ordered_list(given: Expectation) -> Check:
    return given.schema(columns=_named_columns(given, "column_list"), extra_columns="fail", ordered=True)


def _column_set(given: Expectation) -> Check:
    extra = "fail" if given.kwargs.flag("exact_match", default=not given.kwargs.has("exact_match")) else "allow"
    return given.schema(columns=_named_columns(given, "column_set"), extra_columns=extra, case_sensitive=False)


def _column_count(given: Expectation) -> Check:
    bounds = dict.fromkeys(("min", "max"), given.number("value")) if given.kwargs.has("value") else given.whole_bounds
    return given.schema(**{f"{end}_columns": count for end, count in bounds.items()})


def _of_type(key: str, given: Expectation) -> Check:
    if given.kwargs.has(key) and given.kwargs.get(key) is None:
        raise NothingExpected(f"Its `{key}` is null, so it expects nothing.")
    names = given.kwargs.names(key) or [given.kwargs.need(key)]
    return given.with_column(typed_column(given.column, names, given.table, given.kwargs, is_strict=given.is_strict))


def _unexpected_rows(given: Expectation) -> Check:
    """The query is a template of Python's `format`, in which a doubled brace stands for one."""
    meanings = {"{batch}": "${schemaTable}", "{{": "{", "}}": "}"}
    query = re.sub(r"\{\{|\}\}|\{batch\}", lambda found: meanings[found[0]], given.kwargs.need("unexpected_rows_query"))
    return Check("SQL_ASSERTION", (), {"sql": query})


@dataclass(frozen=True, slots=True)
class Known:
    read: Callable[[Expectation], Check | list[Check]]
    keys: tuple[str, ...]


def _known(read: Callable[[Expectation], Check | list[Check]], keys: str) -> Known:
    return Known(read, tuple(keys.split()))


_BOUNDS = "min_value max_value strict_min strict_max"
_PAIR, _LIST = "column_A column_B ignore_row_if", "column_list ignore_row_if"
_STATISTICS = {"min": "min", "max": "max", "mean": "mean", "median": "median", "sum": "sum", "stdev": "stddev"}
_STATISTICS |= {"unique_value_count": "distinct", "proportion_of_unique_values": "distinct_ratio"}
_STATISTICS |= {"proportion_of_non_null_values": "not_null_ratio"}

EXPECTATIONS: dict[str, Known] = {
    "column_values_to_not_be_null": _known(_not_null, "column"),
    "column_values_to_be_null": _known(
        lambda given: Check("ROW_CONDITION", (given.column,), {"predicate": IS_NULL, "failing_rows_are": "not null"}),
        "column",
    ),
    "column_values_to_be_unique": _known(lambda given: Check("UNIQUE", (given.column,)), "column"),
    "column_values_to_be_in_set": _known(_in_set, "column value_set"),
    "column_values_to_not_be_in_set": _known(
        lambda given: values_meet(given.column, [negated({"in": given.listed("value_set")})]), "column value_set"
    ),
    "column_values_to_be_between": _known(_between, f"column {_BOUNDS}"),
    "column_value_lengths_to_be_between": _known(_lengths, f"column {_BOUNDS}"),
    "column_value_lengths_to_equal": _known(_lengths, "column value"),
    **{
        f"column_values_to_{verb}_{key}": _known(
            partial(_matches, key, verb == "match"), f"column {key} match_on escape"
        )
        for verb in ("match", "not_match")
        for key in ("regex", "regex_list", "like_pattern", "like_pattern_list")
    },
    "column_values_to_match_strftime_format": _known(_strftime, "column strftime_format"),
    "column_value_z_scores_to_be_less_than": _known(_z_scores, "column threshold double_sided"),
    "column_pair_values_to_be_equal": _known(_pair_equal, _PAIR),
    "column_pair_values_a_to_be_greater_than_b": _known(_pair_greater, f"{_PAIR} or_equal"),
    "column_pair_values_to_be_in_set": _known(_pair_in_set, f"{_PAIR} value_pairs_set"),
    "compound_columns_to_be_unique": _known(_compound_unique, _LIST),
    "select_column_values_to_be_unique_within_record": _known(
        lambda given: given.row_test(any_of(_pairs(given)), fails_if_true=True), _LIST
    ),
    "multicolumn_values_to_be_equal": _known(lambda given: given.row_test(all_of(_pairs(given))), _LIST),
    "multicolumn_sum_to_equal": _known(_multicolumn_sum, f"{_LIST} sum_total"),
    **{
        f"column_{name}_to_be_between": _known(partial(_statistic, own), f"column {_BOUNDS}")
        for name, own in _STATISTICS.items()
    },
    "column_quantile_values_to_be_between": _known(_quantiles, "column quantile_ranges"),
    "column_distinct_values_to_be_in_set": _known(_distinct_in_set, "column value_set"),
    "column_distinct_values_to_contain_set": _known(_contain_set, "column value_set"),
    "column_distinct_values_to_equal_set": _known(_equal_set, "column value_set"),
    "column_most_common_value_to_be_in_set": _known(_most_common, "column value_set ties_okay"),
    "table_row_count_to_be_between": _known(_row_count, _BOUNDS),
    "table_row_count_to_equal": _known(_row_count, "value"),
    "table_row_count_to_equal_other_table": _known(
        lambda given: Check("RECONCILE", (), {"to": given.kwargs.need("other_table_name")}), "other_table_name"
    ),
    "column_to_exist": _known(_to_exist, "column column_index"),
    "table_columns_to_match_ordered_list": _known(_ordered_list, "column_list"),
    "table_columns_to_match_set": _known(_column_set, "column_set exact_match"),
    "table_column_count_to_equal": _known(_column_count, "value"),
    "table_column_count_to_be_between": _known(_column_count, _BOUNDS),
    "column_values_to_be_of_type": _known(partial(_of_type, "type_"), "column type_"),
    "column_type_to_be": _known(partial(_of_type, "type_"), "column type_"),
    "column_values_to_be_in_type_list": _known(partial(_of_type, "type_list"), "column type_list"),
    "unexpected_rows_expectation": _known(_unexpected_rows, "unexpected_rows_query"),
}
"""By their names without `expect_`."""
_BY_BARE_NAME = {bare_key(name): known for name, known in EXPECTATIONS.items()}


def known_as(kind: str, entry: Entry) -> Known:
    name = bare_key(kind).removeprefix("expect")
    if name in _BY_BARE_NAME:
        return _BY_BARE_NAME[name]
    near = nearest(name, EXPECTATIONS)
    hint = (
        f" If you did not mean expect_{near}, write" if near and abs(len(bare_key(near)) - len(name)) < 2 else " Write"
    )
    raise entry.problem(f"dq cannot run {kind}.{hint} it as a query, with unexpected_rows_expectation, or take it out")
