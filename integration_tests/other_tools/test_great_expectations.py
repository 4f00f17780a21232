"""Every expectation that dq reads, through the real Great Expectations and through dq, on the same rows."""

import json
import random
from dataclasses import replace
from itertools import count

import pandas as pd
import pytest

import dq_runner as dq
from dq_runner.formats.great_expectations.expectations import EXPECTATIONS
from integration_tests.other_tools.support import (
    NAMES,
    ROWS,
    SEED,
    TABLES,
    is_documented,
    is_same_value,
    load_tables,
    mixed_rows,
    run_tool,
)

pytestmark = pytest.mark.slow

NEWER = ("column_proportion_of_non_null_values_to_be_between", "multicolumn_values_to_be_equal", "column_type_to_be")
NEWER += ("unexpected_rows_expectation",)
"""Version 0.18 lacks these."""


@pytest.fixture(scope="module")
def shop(new_database):
    database = new_database("postgres")
    load_tables(database)
    return database


def row_expectations():
    """(name, arguments) of those that take `mostly`."""
    for kind in ("not_be_null", "be_null", "be_unique"):
        for column in ("id", "status"):
            yield f"column_values_to_{kind}", {"column": column}
    for kind in ("be_in_set", "not_be_in_set"):
        for column, values in (
            ("status", ["new", "paid", "it's", ""]),
            ("qty", [1, 2, 3.0]),
            ("flag", [True]),
            ("qty", []),
        ):
            yield f"column_values_to_{kind}", {"column": column, "value_set": values}
    for column, bounds in (
        ("qty", {"min_value": 0}),
        ("qty", {"min_value": 0, "max_value": 4.0, "strict_min": True}),
        ("amount", {"min_value": None, "max_value": 60.25}),
        ("ratio", {"min_value": 0.25, "max_value": 0.75, "strict_max": True}),
    ):
        yield "column_values_to_be_between", {"column": column, **bounds}
    for bounds in ({"min_value": 3}, {"max_value": 3}, {"min_value": 3, "max_value": 4}):
        yield "column_value_lengths_to_be_between", {"column": "code", **bounds}
    yield "column_value_lengths_to_equal", {"column": "code", "value": 3}
    for verb in ("match", "not_match"):
        for key, patterns in (
            ("regex", ["A-\\d", "^.{3}$", "^\\w{4}$", "^\\d+$"]),
            ("like_pattern", ["A_%", "%1", "A\\_4"]),
        ):
            for pattern in patterns:
                yield f"column_values_to_{verb}_{key}", {"column": "code", key: pattern}
            for match_on in [{}, {"match_on": "all"}] if verb == "match" else [{}]:
                yield f"column_values_to_{verb}_{key}_list", {"column": "code", f"{key}_list": patterns[:2], **match_on}
    for double_sided in (True, False):
        yield "column_value_z_scores_to_be_less_than", {"column": "qty", "threshold": 1.1, "double_sided": double_sided}
    for ignored in ("both_values_are_missing", "either_value_is_missing", "neither"):
        pair = {"column_A": "qty", "column_B": "other", "ignore_row_if": ignored}
        yield "column_pair_values_to_be_equal", pair
        yield "column_pair_values_a_to_be_greater_than_b", pair
        yield "column_pair_values_a_to_be_greater_than_b", pair | {"or_equal": True}
        yield (
            "column_pair_values_to_be_in_set",
            pair | {"value_pairs_set": [[a, b] for a in range(4) for b in range(3)]},
        )
    for ignored in ({}, {"ignore_row_if": "any_value_is_missing"}, {"ignore_row_if": "never"}):
        yield "compound_columns_to_be_unique", {"column_list": ["qty", "other"], **ignored}
        yield "select_column_values_to_be_unique_within_record", {"column_list": ["qty", "other", "id"], **ignored}
        yield "multicolumn_values_to_be_equal", {"column_list": ["qty", "other"], **ignored}
    for ignored in ({}, {"ignore_row_if": "any_value_is_missing"}):
        yield "multicolumn_sum_to_equal", {"column_list": ["qty", "other"], "sum_total": 4, **ignored}


def table_expectations(table, chance):
    def bounds(most):
        low, high = sorted(chance.sample(range(20), 2))
        return {"min_value": most * low / 20, "max_value": most * high / 10}

    for kind in ("min", "max", "mean", "median", "sum", "stdev"):
        for column, most in (("qty", 5), ("amount", 70), ("ratio", 1)):
            yield f"column_{kind}_to_be_between", {"column": column, **bounds(most * (30 if kind == "sum" else 1))}
    yield "column_max_to_be_between", {"column": "other", "max_value": 4, "strict_max": True}
    for column, day in (("seen", "2024-03-09"), ("seen", "2024-03-08"), ("day", "2024-03-08"), ("day", "2024-03-07")):
        yield "column_max_to_be_between", {"column": column, "max_value": day}
    for column in ("id", "status"):
        yield "column_unique_value_count_to_be_between", {"column": column, "min_value": 5, "max_value": 15}
        for kind in ("unique", "non_null"):
            yield f"column_proportion_of_{kind}_values_to_be_between", {"column": column, **bounds(0.5)}
    for ranges in ([[-9, 40], [None, 70], [30, None]], [[-9, 40], [0, 1], [30, 99]]):
        quantiles = {"quantiles": [0.1, 0.5, 0.75], "value_ranges": ranges}
        yield "column_quantile_values_to_be_between", {"column": "amount", "quantile_ranges": quantiles}
    for values in ([0, 1], [0, 1, 2, 3, 4], [0, 1, 2, 3, 4, 5]):
        for kind in ("be_in", "contain", "equal"):
            yield f"column_distinct_values_to_{kind}_set", {"column": "other", "value_set": values}
    for column, values in (("status", ["paid", "it's"]), ("status", ["new"]), ("id", list(range(30)))):
        for ties_okay in (True, False):
            yield (
                "column_most_common_value_to_be_in_set",
                {"column": column, "value_set": values, "ties_okay": ties_okay},
            )
    yield "table_row_count_to_be_between", {"min_value": 1, "max_value": ROWS}
    yield "table_row_count_to_equal", {"value": ROWS}
    for other in (table, "parents"):
        yield "table_row_count_to_equal_other_table", {"other_table_name": other}
    for limit in (0, 99):
        yield "unexpected_rows_expectation", {"unexpected_rows_query": f"select * from {{batch}} where qty > {limit}"}
    yield "unexpected_rows_expectation", {"unexpected_rows_query": "select * from {batch} where code ~ '^[0-9]{{3}}$'"}


def column_expectations(types):
    for arguments in (
        {"column": "qty"},
        {"column": "gone"},
        {"column": "QTY"},
        *({"column": "qty", "column_index": n} for n in (0, 1, 2)),
    ):
        yield "column_to_exist", arguments
    for names in (NAMES, NAMES[::-1], NAMES[:-1], [*NAMES, "gone"]):
        yield "table_columns_to_match_ordered_list", {"column_list": names}
        yield "table_columns_to_match_set", {"column_set": names}
        yield "table_columns_to_match_set", {"column_set": names, "exact_match": False}
        yield "table_columns_to_match_set", {"column_set": names, "exact_match": None}
        yield "table_column_count_to_equal", {"value": len(names)}
        yield "table_column_count_to_be_between", {"min_value": len(names), "max_value": 30}
    for column, names in types:
        yield "column_values_to_be_of_type", {"column": column, "type_": names[0]}
        yield "column_type_to_be", {"column": column, "type_": names[0]}
        yield "column_values_to_be_in_type_list", {"column": column, "type_list": names}


def expectations(table, chance, types, conditions):
    for name, arguments in row_expectations():
        yield name, arguments
        if table == "mixed":
            yield name, arguments | {"mostly": chance.randrange(1, 20) / 20}
    yield from table_expectations(table, chance)
    for condition in conditions if table == "mixed" else ():
        yield "column_values_to_not_be_null", {"column": "id", **condition}
        yield "column_mean_to_be_between", {"column": "amount", "min_value": 40, **condition}
    yield from column_expectations(types) if table == "mixed" else ()


def comparison(column, operator, parameter):
    return {"type": "comparison", "column": {"name": column}, "operator": operator, "parameter": parameter}


def in_words(parser, *texts):
    return [{"row_condition": text, "condition_parser": parser} for text in texts]


IS_NULL = {"type": "nullity", "column": {"name": "status"}, "is_null": True}
OBJECTS = [
    {"row_condition": condition}
    for condition in (
        comparison("qty", "!=", 2),
        comparison("status", "IN", ["new", "paid"]),
        comparison("status", "NOT_IN", ["new", "paid"]),
        {"type": "and", "conditions": [comparison("qty", ">", 0), comparison("ratio", "<=", 0.5)]},
        {"type": "or", "conditions": [comparison("qty", "==", 1), IS_NULL]},
    )
]
TEXTS = ['col("qty") >= 2', 'col("status") == "paid"', 'col("status").notNull()']
SQL_TYPES = [
    ("id", ["INTEGER"]),
    ("id", ["BIGINT", "INTEGER"]),
    ("status", ["TEXT"]),
    ("day", ["TIMESTAMP", "BOOLEAN"]),
]


def write_suite(folder, table, listed, numbers, *, is_old=False):
    """Great Expectations tells its results apart by `meta`, and dq by `description`."""
    items = []
    for name, arguments in listed:
        label, kind = f"e{next(numbers)}", name if name.startswith("unexpected") else f"expect_{name}"
        items.append({"expectation_type" if is_old else "type": kind, "kwargs": arguments, "meta": {"name": label}})
    path = folder / f"{table}.json"
    path.write_text(json.dumps({"expectation_suite_name" if is_old else "name": table, "expectations": items}))
    return path


def our_results(path, **rows):
    """By their place in the suite. Of the rules that one expectation has become, the first that is broken counts."""
    items, found = json.loads(path.read_text())["expectations"], {}
    for result in sorted(dq.measure(path, **rows).results, key=lambda result: result.status in ("pass", "skip")):
        item = items[int(result.citation.path.rpartition("/")[2])]
        found.setdefault(item["meta"]["name"], replace(result, description=json.dumps(item["kwargs"])))
    return found


def assert_agreement(theirs, ours):
    def agrees(verdict, value, result):
        kind = result.citation.type
        if verdict == "error":  # as a mean of no values is to version 0.18
            return result.status in ("fail", "error") or result.evaluated_rows == 0
        has_value = isinstance(value, int | float | str) and result.type not in ("SCHEMA", "RECONCILE")
        own = result.value if result.failed_rows is None else result.failed_rows
        is_time = result.field == "seen" and str(own).startswith(str(value).replace("T", " "))  # or only its day
        is_same = not has_value or "distinct_values" in kind or is_time or is_same_value(value, own)
        return is_documented(verdict, result) or (verdict == result.status and is_same)

    assert sorted(ours) == sorted(theirs)
    differences = [
        f"{name} {ours[name].citation.type} {ours[name].description}: {verdict} with {value}, "
        f"but {ours[name].status}: {ours[name].wording}"
        for name, (verdict, value) in theirs.items()
        if not agrees(verdict, value, ours[name])
    ]
    assert not differences, "\n".join(differences)
    assert sum(verdict == "error" for verdict, _ in theirs.values()) < len(theirs) / 25


def on_postgres(tool, shop, folder, conditions, left_out=()):
    chance, numbers, suites, ours = random.Random(SEED), count(), [], {}
    for table in TABLES:
        listed = [one for one in expectations(table, chance, SQL_TYPES, conditions) if one[0] not in left_out]
        suites.append((write_suite(folder, table, listed, numbers, is_old=tool == "gx0"), table))
        ours |= our_results(suites[-1][0], table=table, connect=shop.url)
    return run_tool(tool, folder, url=shop.url.replace("://", "+psycopg2://"), suites=suites), ours


def test_a_suite_gives_the_verdicts_and_values_of_version_1(shop, tmp_path):
    theirs, ours = on_postgres("gx1", shop, tmp_path, OBJECTS + in_words("great_expectations", *TEXTS))

    assert_agreement(theirs, ours)
    assert len(theirs) == 485
    tested = {result.citation.type.removeprefix("expect_") for result in ours.values()}
    assert set(EXPECTATIONS) - tested == {"column_values_to_match_strftime_format"}  # which runs only on pandas


def test_a_suite_gives_the_verdicts_and_values_of_version_0(shop, tmp_path):
    assert_agreement(*on_postgres("gx0", shop, tmp_path, in_words("great_expectations__experimental__", *TEXTS), NEWER))


def test_a_frame_is_judged_as_on_pandas(shop, tmp_path):
    times = ["2024-02-29", "2023-02-29", "1900-02-29", "2000-2-29", "2024-04-31", "2024-12-31 ", "29/02/24 8:05"]
    times += ["31/06/24 08:05", "1/1/24 24:00", "30 sep 2024", "31 Sep 2024", "2024-01-31T08:30:00+01:00"]
    rows = [(*row[:9], times[number % len(times)], row[10]) for number, row in enumerate(mixed_rows())]
    rows = [tuple("12\n" if cell == "-5" else cell for cell in row) for row in rows]
    frame = pd.DataFrame(rows, columns=NAMES)
    types = [
        ("ratio", ["float64"]),
        ("ratio", ["int64", "float"]),
        ("status", ["int", "bool"]),
    ]
    texts = [
        'qty > 1 & status != "paid"',
        "1 <= other < 4 or `flag` == True",
        '~status.isin(["new"]) and qty.notnull()',
        "qty != other and ratio < qty",
    ]
    listed = [*expectations("mixed", random.Random(SEED), types, OBJECTS + in_words("pandas", *texts))]
    listed.append(("column_values_to_be_of_type", {"column": "status", "type_": "str"}))
    for layout in ("%Y-%m-%d", "%d/%m/%y %H:%M", "%d %b %Y", "%Y-%m-%dT%H:%M:%S%z"):
        listed.append(("column_values_to_match_strftime_format", {"column": "seen", "strftime_format": layout}))
    in_sql_only = ("like_pattern", "other_table", "unexpected_rows", "column_type_to_be")
    suite = write_suite(
        tmp_path, "mixed", [one for one in listed if not any(word in one[0] for word in in_sql_only)], count()
    )

    theirs = run_tool(
        "gx1",
        tmp_path,
        url=shop.url.replace("://", "+psycopg2://"),
        suites=[(suite, "frame")],
        rows=rows,
        names=NAMES,
    )

    assert_agreement(theirs, our_results(suite, data=frame))
