"""What a program can give as `data` and as rules, and what it gets back."""

import gc
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import numpy
import pandas
import polars
import pyarrow
import pytest

import dq_runner as dq
from integration_tests.frames.support import by_id, column, frame_of, rule
from tests.support import run

POSITIVE = [rule("range", "x", id="positive", min=0)]


def failed(report):
    return {result.rule_id: result.failed_rows for result in report.results}


def test_what_pandas_calls_missing_is_null():
    frame = pandas.DataFrame(
        {
            "floats": [1.0, numpy.nan, None],
            "whole": pandas.array([1, pandas.NA, None], "Int64"),
            "objects": pandas.Series(["a", numpy.nan, None], dtype=object),
            "times": pandas.to_datetime(["2024-01-01", None, pandas.NaT]),
            "kinds": pandas.Categorical(["a", None, numpy.nan]),
            "decimals": [Decimal(1), Decimal("NaN"), None],
            "nothing": [None] * 3,
        }
    )
    report = dq.measure([rule("not_null", name, id=name) for name in frame], data=frame)
    assert failed(report) == frame.isna().sum().to_dict()


@pytest.mark.parametrize("kind", ["polars", "arrow"])
def test_elsewhere_nan_is_a_value_that_fails_a_range(kind):
    frame = frame_of(kind, pyarrow.table({"x": [1.0, float("nan"), None]}))
    assert failed(dq.measure([*POSITIVE, rule("not_null", "x")], data=frame)) == {"positive": 1, "x_not_null": 1}


def test_a_named_index_is_a_column_and_a_later_change_does_not_reach_the_report():
    frame = pandas.DataFrame({"id": [7, 8, 7], "x": [1, -2, 3]}).set_index("id")
    report = dq.measure([rule("unique", "id"), *POSITIVE], data=frame)
    frame.loc[8, "x"] = 2

    assert list(report.failing_rows("id_unique").index) == [7, 7]
    assert report.failing_rows("positive").to_dict() == {"x": {8: -2}}


def test_other_kinds_come_back_as_their_own_or_as_arrow():
    table = pyarrow.table({"x": [1, -1, 2], "text": pyarrow.array(["a", "b", "c"], pyarrow.string_view())})
    given = [polars.from_arrow(table).lazy(), table.to_batches()[0], table.to_reader()]
    given.append(duckdb.connect().sql("select unnest([1, -1, 2]) as x"))

    parts = [dq.split(POSITIVE, data=frame).good for frame in given]

    assert list(map(type, parts)) == [polars.LazyFrame, pyarrow.RecordBatch, pyarrow.Table, pyarrow.Table]
    assert [column(part, "x") for part in (parts[0].collect(), *parts[1:])] == [[1, 2]] * 4


def test_rules_take_pythons_own_values():
    frame = pandas.DataFrame(
        {"day": [date(2023, 12, 31)], "n": [3], "price": [Decimal("0.30")], "at": [datetime.now(UTC)]}
    )
    rules = [
        rule("range", "day", min=date(2024, 1, 1)),
        rule("allowed_values", "n", values=pandas.Series([1, 2]).unique()),
        rule("range", "price", max=Decimal("0.299999999999999999999")),
        rule("range", "n", max=numpy.int64(3)),
        rule("freshness", "at", max_age=timedelta(hours=1)),
    ]
    assert [result.status for result in dq.measure(rules, data=frame).results] == ["fail"] * 3 + ["pass"] * 2


def test_a_frame_is_held_to_another_and_to_a_table(database):
    database.execute("create table products as select 1 as sku")
    orders = polars.DataFrame({"customer": [1, 2, 3], "sku": [1, 1, 9]})
    rules = [rule("references", "customer", to="customers", to_field="id"), rule("references", "sku", to="products")]

    report = dq.measure(
        rules, data={"orders": orders, "customers": pandas.DataFrame({"id": [1]})}, connect=database.url
    )

    assert failed(report) == {"customer_references": 2, "sku_references": 1}
    assert column(report.failing_rows("sku_references"), "customer") == [3]


def test_profile_suggest_and_history_take_a_frame(duck, tmp_path):
    frame = pandas.DataFrame({"id": range(40), "state": ["new", "paid"] * 20})
    dq.suggest(data=frame, output=tmp_path / "dq.yml")

    assert [field["distinct"] for field in dq.profile(data=frame).subjects[0].profile] == [40, 2]
    assert "<td>new (20), paid (20)</td>" in dq.profile(data=frame)._repr_html_()
    assert dq.gate(tmp_path / "dq.yml", data=frame, persist=True, history=duck.url)
    assert not dq.gate(tmp_path / "dq.yml", data=frame.replace("paid", "lost"), persist=True, history=duck.url)
    assert duck.scalar("select count(*) from dv_ops.quality_run") == 2


@pytest.mark.parametrize(
    ("frame", "says"),
    [
        (pandas.DataFrame([[1, 2]], columns=["x", "x"]), "has two columns named x"),
        (polars.DataFrame({"x": [1], "X": [-1]}), "has the columns x and X, which SQL cannot tell apart"),
        (pyarrow.table([[1], [2]], names=["x", "x"]), "has two columns named x"),
        (pandas.DataFrame([[1, 2]]), "has a column named 0, and a rule's field must be text"),
        (pandas.DataFrame({("x", "y"): [1]}), "has a column named ('x', 'y')"),
        (pandas.DataFrame(), "has no columns"),
        (pandas.DataFrame({"x": [1, "secret"]}), "has numbers and text together in the column x"),
        (pandas.DataFrame({"x": [True, 2]}), "has booleans and numbers together"),
        (
            pandas.DataFrame({"x": [date(2024, 1, 1), datetime(2024, 1, 1, 9)]}, dtype=object),
            "has dates and timestamps",
        ),
        (pandas.DataFrame({"x": [datetime.now(), datetime.now(UTC)]}), "timestamps with a zone and timestamps without"),
        (pandas.DataFrame({"x": [[1], [b"secret"]]}), "has bytes in the lists or dicts of the column x"),
        (pandas.DataFrame({"x": [2**70, -1]}), "has values in the column x that fit no one type"),
        (pandas.DataFrame({"x": pandas.to_timedelta([1, 2], unit="ns")}), "has nanoseconds in the column x"),
        (polars.DataFrame({"x": polars.Series([1], dtype=polars.Duration("ns"))}), "has nanoseconds in the column x"),
        (pandas.DataFrame({"x": [time(12, tzinfo=UTC)]}), "has times of day with a zone"),
        (pandas.DataFrame({"x": [2**53 + 1, 0.5]}, dtype=object), "has large whole numbers beside floats"),
        (pandas.DataFrame({"x": [Decimal("1." + "1" * 45)]}), "has decimals of more than 38 digits"),
        (pyarrow.table({"x": [1]})[:0].to_reader(), "may have been read already"),
        (pyarrow.table({"x": [[{"a": 1, "A": -1}]]}), "differ only in letter case in the column x"),
        (polars.DataFrame({"x": [[{"a": 1, "A": -1}]]}), "differ only in letter case in the column x"),
        ({"x": [1, 2]}, "holds a list, and takes files and frames"),
        (pandas.DataFrame({"x": [object()]}), "has objects of the class object in the column x"),
        (pandas.DataFrame({"x": [1j]}), "has complex numbers"),
        (polars.DataFrame({"x": polars.Series([object()], dtype=polars.Object)}), "has Python objects in the column x"),
        (
            pyarrow.table({"x": [1], "wide": pyarrow.array([1], pyarrow.decimal256(60))}),
            "has a type in the column wide",
        ),
        (pandas.DataFrame({"x": [1], "dq_place": [1]}), "keeps that name for itself"),
        (pandas.Series([1]), "holds a Series, and takes files and frames"),
        ([pandas.DataFrame({"x": [1]})] * 2, "given twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_frame_is_named_without_its_values(frame, says):
    with pytest.raises(dq.DqError) as raised:
        dq.gate(POSITIVE, data=frame).raise_if_closed()
    assert says in str(raised.value)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("rules", "says"),
    [
        ([], "The list of rules is empty"),
        ([rule("range", "x", mn=0)], "the list of rules, item 1: RANGE has no parameter 'mn'. Did you mean 'min'?"),
        ([rule("range", "y", min=0)], "frame has no field 'y'"),
        ([rule("range", "x", min=print)], "item 1: holds a builtin_function_or_method"),
        ([*POSITIVE, 5], "The rules hold a int"),
        ([*POSITIVE, *POSITIVE], "item 2: another rule of this table has the id positive"),
        (pandas.DataFrame({"x": [1]}), "A frame is given as `data=`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_rules_are_named(rules, says):
    with pytest.raises(dq.DqError) as raised:
        dq.gate(rules, data=pandas.DataFrame({"x": [1]})).raise_if_closed()
    assert says in str(raised.value)


def test_rows_that_cannot_be_had_are_an_error_and_never_an_empty_frame(tmp_path):
    rules = [rule("min_row_count"), rule("not_null", "y"), *POSITIVE]
    report = dq.measure(rules, data=pandas.DataFrame({"x": [1]}))
    (tmp_path / "x.csv").write_text("x\n1\n")

    assert len(report.failing_rows("positive")) == 0
    for rule_id, says in (
        ("min_row_count", "as a whole"),
        ("y_not_null", "was not evaluated"),
        ("positiv", "'positive'"),
    ):
        with pytest.raises(dq.DqError, match=says):
            report.failing_rows(rule_id)
    with pytest.raises(dq.DqError, match="only if `data` was one"):
        dq.measure(POSITIVE, data=tmp_path / "x.csv").failing_rows("positive")


def test_a_verdict_shows_in_a_notebook_and_is_pickled_without_its_frame():
    frame = pandas.DataFrame({"<b>x": ["<script>secret"]})
    rules = [rule("regex", "<b>x", id="plain", pattern="[a-z]+")]
    verdict = dq.gate(rules, data=frame)

    page, with_rows = verdict._repr_html_(), dq.measure(rules, data=frame, show_rows=1)._repr_html_()

    assert "Gate closed" in page
    assert "&lt;b&gt;x" in page
    assert "&lt;script&gt;secret" in with_rows
    assert "secret" not in page + dq.measure(rules, data=frame, show_rows=1, values=False)._repr_html_()
    assert b"secret" not in pickle.dumps(verdict)
    assert by_id(pickle.loads(pickle.dumps(verdict)).report)["plain"].failed_rows == 1


def test_calls_side_by_side_each_see_their_own_frame():
    def count(size):
        return failed(dq.measure(POSITIVE, data=polars.DataFrame({"x": [-1] * size})))["positive"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(1, 25))) == list(range(1, 25))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_needs_no_other_library_and_no_room_on_disk(library):
    program = f"""
import resource, sys
sys.modules.update(dict.fromkeys({{"pandas", "polars", "pyarrow", "pyspark"}} - {{"{library}"}}))
import dq_runner as dq, {library}
frame = {library}.DataFrame({{"x": [1.0, -1.0, None] * 1000, "word": ["a", "b", None] * 1000}})
rules = [{{"type": "range", "field": "x", "min": 0}}, {{"type": "not_null", "field": "word"}}]
dq.split(rules, data=frame)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
verdict = dq.gate(rules, data=frame)
print([one.failed_rows for one in verdict.report.results], len(verdict.report.failing_rows("x_range")))
done = dq.split(rules, data=frame)
print(len(done.good), len(done.quarantined_with_reasons))
"""
    done = run(sys.executable, "-c", program)
    assert done.out == "[1000, 1000] 1000\n1000 2000\n", done.err


def test_a_column_serves_as_the_values_of_a_rule_on_itself():
    frame = pandas.DataFrame(
        {
            "at": pandas.to_datetime(["2024-01-01", "2024-01-02"]).as_unit("ns"),
            "single": numpy.array([0.1, 0.2], "float32"),
            "whole": pandas.array([1, None], "Int64"),
            "word": ["a", None],
        }
    )
    allowed = [rule("allowed_values", name, values=frame[name], null_allowed=False) for name in frame]
    allowed += [
        rule("range", name, min=frame[name].to_numpy().min(), max=frame[name].max()) for name in ("at", "single")
    ]
    forbidden = [rule("allowed_values", name, forbidden=frame[name].to_numpy()) for name in ("at", "single")]
    forbidden += [rule("allowed_values", "single", forbidden=polars.from_pandas(frame)["single"])]

    assert [result.failed_rows for result in dq.measure(allowed + forbidden, data=frame).results] == [0] * 6 + [2] * 3


@pytest.mark.parametrize(
    ("values", "field", "failing"),
    [
        ([{"a": 1}, {"A": -2}], "x.A", [1]),
        ([{"a": "1"}, {"a": -1}, {"b": None}], "x.a", [1]),
        ([[1, numpy.nan], [Decimal("-1e-30")], "N/A"], "x[*]", [1, 2]),
        ([[], None], "x[*].price", None),
        ([None, None], "x[*].price", None),
    ],
)
def test_lists_and_dicts_that_are_not_alike_are_json(values, field, failing):
    report = dq.measure([rule("range", field, id="floor", min=0)], data=pandas.DataFrame({"x": values}))
    assert report.status == ("fail" if failing else "skip")
    assert not failing or list(report.failing_rows("floor").index) == failing


def test_an_empty_batch_has_the_declared_columns_and_broken_json_is_named():
    rules = {"tables": {"t": {"columns": {"day": "date", "price": "numeric(9,2)", "doc": "json"}}}}
    frame = pandas.DataFrame({"day": [date(2024, 1, 1)], "price": [Decimal("1.10")], "doc": ["secret{"]})

    assert dq.gate(rules, data=frame[:0].astype(object))
    assert (
        dq.measure(rules, data=frame)
        .errors[0]
        .startswith("The frame has text that is not JSON in 1 of the rows of doc")
    )


def test_sql_reads_any_of_the_frames_and_its_rows_keep_their_digits():
    exact = Decimal("12345678901234567890.12")
    frames = {"o": pandas.DataFrame({"x": [1, 2], "m": [exact] * 2}), "c": polars.DataFrame({"id": [1]})}

    report = dq.measure([rule("sql_assertion", sql="select * from o anti join c on x = id")], data=frames)

    assert report.failing_rows("sql_assertion").to_dict("records") == [{"x": 2, "m": exact}]


def test_a_batch_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        good = weakref.ref(dq.split(POSITIVE, data=polars.DataFrame({"x": [1, -1]})).good)
        assert good() is None
    finally:
        gc.enable()
