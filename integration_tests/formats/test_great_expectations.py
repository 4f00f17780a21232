"""Suites in dq's commands. `other_tools/` holds the meaning of each expectation to the real Great Expectations."""

import json

import pandas as pd
import pytest

import dq_runner as dq
from integration_tests.formats.support import Says, outcomes, write
from integration_tests.rule_cases import create
from tests.support import dq_run, shared


def suite(folder, *expectations, **more):
    items = [{"type": f"expect_{kind}", "kwargs": kwargs} for kind, kwargs in expectations]
    return write(folder, "suite.json", json.dumps({"name": "orders", "expectations": items, **more}, indent=1))


def statuses(report):
    return [result.status for result in report.results]


def test_a_suite_takes_its_rows_from_a_table_a_file_or_a_frame(database, tmp_path):
    database.execute(*create("sales", "id integer", [1, 1, 2, None]))
    path = suite(tmp_path, ("column_values_to_be_unique", {"column": "id", "mostly": 0.5}))
    expected = {"expect_column_values_to_be_unique(id)": ("fail", 2)}

    assert outcomes(dq.measure(path, connect=database.url, table="sales")) == expected
    assert outcomes(dq.measure(path, connect=database.url, map_table={"orders": "sales"})) == expected
    assert outcomes(dq.measure(path, data=write(tmp_path, "sales.csv", "id,x\n1,a\n1,a\n2,a\n,a\n"))) == expected
    assert outcomes(dq.measure(path, data=pd.DataFrame({"id": [1, 1, 2, None]}))) == expected
    without = dq_run("gate", path, "--connect", database.url)
    assert (without.status, "names no table. Give one with --table" in without.err) == (2, True)


def test_what_cannot_run_is_an_error_that_names_it_and_the_rest_still_run(tmp_path):
    path = suite(
        tmp_path,
        ("table_row_count_to_equal", {"value": 1}),
        ("column_kl_divergence_to_be_less_than", {"column": "x"}),
        ("column_values_to_be_between", {"column": "x", "min_value": 0, "max_valeu": 0}),
        ("column_values_to_be_null", {"column": "x", "row_condition": "__import__('os').getcwd()"}),
        ("column_values_to_be_of_type", {"column": "x", "type_": "Geometry"}),
        ("column_min_to_be_between", {"column": "x", "min_value": {"$PARAMETER": "now() - timedelta(days=1)"}}),
        ("column_values_to_be_unique", {"column": "x", "mostly": 95}),
        ("column_mean_to_be_between", {"column": "x", "min_value": None, "max_value": None}),
    )

    assert list(outcomes(dq.measure(path, data=pd.DataFrame({"x": [1]}))).values()) == [
        ("pass", 1),
        Says("dq cannot run expect_column_kl_divergence_to_be_less_than"),
        Says("Did you mean 'max_value'?"),
        Says("cannot read this `row_condition`"),
        Says("does not know the type Geometry"),
        Says("the parameter now() - timedelta(days=1) has no value"),
        Says("`mostly` must be a share"),
        ("skip", None),
    ]


def test_parameters_come_from_the_option_before_the_suite(tmp_path):
    kwargs = {"column": "x", "value_set": {"$PARAMETER": "allowed"}}
    path = suite(tmp_path, ("column_values_to_be_in_set", kwargs), suite_parameters={"allowed": [1]})
    frame = pd.DataFrame({"x": [1, 2, 3]})

    assert [dq.measure(path, data=frame, var=var).results[0].failed_rows for var in ({}, {"allowed": "[1, 2]"})] == [
        2,
        1,
    ]


def test_a_severity_is_the_rules_own(tmp_path):
    items = [
        {"type": "expect_table_row_count_to_equal", "kwargs": {"value": 0}, "severity": severity}
        for severity in ("critical", "warning", "info")
    ]
    report = dq.measure(write(tmp_path, "s.yml", {"name": "s", "expectations": items}), data=pd.DataFrame({"x": [1]}))

    assert [(one.status, one.severity) for one in report.results] == [
        ("fail", "BLOCKING"),
        ("warn", "WARNING"),
        ("warn", "INFO"),
    ]


def test_text_is_read_in_the_expected_types_and_a_typed_file_keeps_its_own(tmp_path):
    types = {"zip": "str", "price": "float64", "qty": "int64"}
    path = suite(
        tmp_path, *(("column_values_to_be_of_type", {"column": name, "type_": kind}) for name, kind in types.items())
    )
    pd.DataFrame({"zip": [1234], "price": [2.0], "qty": ["1"]}).to_parquet(tmp_path / "typed.parquet")

    assert statuses(dq.measure(path, data=write(tmp_path, "good.csv", "zip,price,qty\n1234,2,1\n"))) == ["pass"] * 3
    assert dq.gate(path, data=write(tmp_path, "bad.csv", "zip,price,qty\n1234,2,1.5\n")).exit_status == 1
    assert statuses(dq.measure(path, data=tmp_path / "typed.parquet")) == ["fail", "pass", "fail"]


def test_a_pattern_sees_the_dates_of_a_file_as_they_are_written(tmp_path):
    path = suite(
        tmp_path,
        ("column_values_to_match_regex", {"column": "day", "regex": r"^\d{4}-"}),
        ("column_values_to_match_strftime_format", {"column": "day", "strftime_format": "%d/%m/%Y"}),
        ("column_min_to_be_between", {"column": "day", "min_value": None}),
    )

    assert statuses(dq.measure(path, data=write(tmp_path, "days.csv", "day\n31/01/2024\n13/02/2024\n"))) == [
        "fail",
        "pass",
        "skip",
    ]


def test_names_and_values_stay_text_in_the_sql_that_dq_writes(database, tmp_path):
    database.execute(*create("t", '"a""b" varchar(20), "Net kg" integer', [("it's", 1), ("it's", 1), ("x", 9)]))
    path = suite(
        tmp_path,
        ("column_most_common_value_to_be_in_set", {"column": 'a"b', "value_set": ["it's"]}),
        ("column_most_common_value_to_be_in_set", {"column": 'a"b', "value_set": ["') or (1 = 1"]}),
        ("multicolumn_sum_to_equal", {"column_list": ["Net kg", "Net kg"], "sum_total": 2}),
    )

    assert list(outcomes(dq.measure(path, connect=database.url, table="t")).values()) == [
        ("pass", 1),
        ("fail", 0),
        ("fail", 1),
    ]


@pytest.mark.parametrize(
    ("name", "count"), [("v0_network", 16), ("v0_movies", 7), ("v1_demo", 6), ("v1_sales_bronze", 2)]
)
def test_every_expectation_of_a_sample_is_read(name, count):
    done = dq_run("lint", shared(f"samples/great-expectations/{name}.json"))

    assert (done.status, done.out) == (0, f"No problem was found in {count} rules on 1 table.\n")


def test_no_expectation_changes_what_another_sees_of_a_file(tmp_path):
    data = write(tmp_path, "p.csv", "price,seen\n0.00,2024-01-01T10:00:00\n1.50,2024-01-02T10:00:00\n")
    free = {"row_condition": "price==0", "condition_parser": "pandas"}
    expectations = [
        ("column_values_to_not_be_in_set", {"column": "price", "value_set": [0]}),
        ("column_values_to_match_regex", {"column": "price", "regex": r"^\d\.\d\d$"}),
        ("column_value_lengths_to_equal", {"column": "price", "value": 4}),
        ("column_values_to_be_null", {"column": "seen", **free}),
        ("column_values_to_match_strftime_format", {"column": "seen", "strftime_format": "%Y-%m-%d %H:%M:%S"}),
        ("column_max_to_be_between", {"column": "seen", "max_value": "2024-01-02"}),
        ("column_values_to_be_of_type", {"column": "seen", "type_": "datetime64[ns]"}),
        ("table_column_count_to_equal", {"value": 2}),
    ]
    expected = ["fail", "pass", "pass", "fail", "fail", "pass", "pass", "pass"]

    assert [statuses(dq.measure(suite(tmp_path, one), data=data))[0] for one in expectations] == expected
    assert statuses(dq.measure(suite(tmp_path, *expectations), data=data)) == expected


def test_the_text_that_a_pattern_sees_is_hidden_with_its_column_and_is_not_loaded(tmp_path):
    path = suite(tmp_path, ("column_values_to_match_regex", {"column": "pay", "regex": r"\.\d\d$"}))
    data = write(tmp_path, "p.csv", "id,pay\n1,98765.4\n2,1.50\n")

    shown = dq_run("measure", path, "--data", data, "--show-rows", "5", "--exclude", "pay", "--format", "json")
    dq.split(path, data=data, good=tmp_path / "good.csv", quarantine=tmp_path / "bad.csv")

    assert ("98765" in shown.out, json.loads(shown.out)["subjects"][0]["results"][0]["failed_rows"]) == (False, 1)
    assert (tmp_path / "good.csv").read_text() == "id,pay\n2,1.50\n"
    assert "dq_written" not in (tmp_path / "bad.csv").read_text()


def test_what_pandas_reads_as_null_in_a_csv_is_no_value(tmp_path):
    path = suite(tmp_path, *(("column_values_to_not_be_null", {"column": name}) for name in ("country", "n", "day")))
    data = write(
        tmp_path, "c.csv", "country,n,day\nNA,1,2024-01-31\nNL,,2024-01-31\nNULL,3,2024-01-31\n-nan,4,2024-01-31\n"
    )
    frame = pd.DataFrame({"country": ["NA"], "n": [1], "day": [1]})

    assert [one.failed_rows for one in dq.measure(path, data=data).results] == [3, 1, 0]
    assert statuses(dq.measure(path, data=frame)) == ["pass"] * 3


@pytest.mark.parametrize(
    ("pattern", "matches"), [(r"^.{,2}$", 1), (r"a\Z", 0), (r"\u00e9", 1), (r"^[\w-]+$", 2), (r"\W", 1), (r"[$]", 0)]
)
def test_a_pattern_on_a_frame_is_pythons(tmp_path, pattern, matches):
    path = suite(tmp_path, ("column_values_to_not_match_regex", {"column": "x", "regex": pattern}))

    assert dq.measure(path, data=pd.DataFrame({"x": ["José", "a\n"]})).results[0].failed_rows == matches


def test_a_pair_of_three_columns_is_an_error_of_its_own(tmp_path):
    path = suite(
        tmp_path,
        ("column_pair_values_to_be_equal", {"column_list": ["a", "b", "c"]}),
        ("table_row_count_to_equal", {"value": 1}),
    )

    assert statuses(dq.measure(path, data=pd.DataFrame({"a": [1], "b": [1], "c": [1]}))) == ["error", "pass"]


def test_dates_that_can_be_read_in_two_ways_are_matched_but_not_compared(tmp_path):
    data = write(tmp_path, "d.csv", "shipped,ordered\n02/01/2023,01/02/2024\n")
    patterns = [
        ("column_values_to_match_strftime_format", {"column": name, "strftime_format": "%d/%m/%Y"})
        for name in ("shipped", "ordered")
    ]
    later = ("column_pair_values_a_to_be_greater_than_b", {"column_A": "shipped", "column_B": "ordered"})

    assert statuses(dq.measure(suite(tmp_path, *patterns), data=data)) == ["pass", "pass"]
    done = dq_run("gate", suite(tmp_path, *patterns, later), "--data", data)
    assert (done.status, "the day or the month may come first" in done.err) == (2, True)
