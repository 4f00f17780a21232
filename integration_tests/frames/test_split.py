"""Seeded frames of every type go through `split`, and come back as they went in."""

import json
import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy
import pandas
import polars
import polars.testing
import pyarrow
import pytest

import dq_runner as dq
from integration_tests.frames.support import KINDS, column, frame_of, rule

RULES = [
    rule("range", "score", min=0),
    rule("unique", "code", count="extra"),
    rule("allowed_values", "category", values=["a", "b"]),
    rule("range", "zoned", min="2024-03-31T01:00:00Z"),
    rule("range", "money", max="99.99"),
    rule("not_null", "text", severity="warning"),
]
CLOCKS_CHANGE = 1711846800
VALUES = {
    "score": (pyarrow.float64(), [0.0, -0.0, 1.5, 2.5, 1e300, -1.0, float("nan"), float("inf")]),
    "code": (pyarrow.int64(), [*range(2**53, 2**53 + 200)]),
    "category": (pyarrow.dictionary(pyarrow.int8(), pyarrow.string()), ["a", "b"] * 4 + ["A"]),
    "zoned": (
        pyarrow.timestamp("ns", "Europe/Paris"),
        [CLOCKS_CHANGE * 10**9 + n for n in (-1, 0, 1, 2, 10**12, 10**15)],
    ),
    "money": (pyarrow.decimal128(38, 18), [Decimal(n) for n in ("0", "1.10", "99.99", "-5", "99.990000000000000001")]),
    "text": (pyarrow.string(), ["", " ", "é\n'", "\0", "NaN", "x" * 50]),
    "flag": (pyarrow.bool_(), [True, False]),
    "tiny": (pyarrow.int8(), [-128, 127]),
    "huge": (pyarrow.uint64(), [2**64 - 1]),
    "single": (pyarrow.float32(), [0.1, float("nan")]),
    "day": (pyarrow.date32(), [date(1, 1, 1), date(9999, 12, 31)]),
    "naive": (pyarrow.timestamp("ms"), [datetime(1969, 12, 31, 23, 59, 59, 999000)]),
    "clock": (pyarrow.time64("us"), [time(23, 59, 59, 999999)]),
    "span": (pyarrow.duration("ns"), [1, -(10**15)]),
    "bytes": (pyarrow.binary(), [b"", b"\xff\0"]),
    "list": (pyarrow.list_(pyarrow.int32()), [[], [1, 2]]),
    "struct": (pyarrow.struct({"a": pyarrow.string()}), [{"a": "x"}, {"a": None}]),
    "nothing": (pyarrow.null(), [None]),
}


def random_rows(seed):
    chance = random.Random(seed)
    size = [0, 1, 150][min(seed, 2)]
    return {"n": list(range(size))} | {
        name: [chance.choice(values) if chance.random() > 0.15 else None for _ in range(size)]
        for name, (_, values) in VALUES.items()
    }


def table_of(rows):
    """In two chunks, as a frame that was put together is."""
    table = pyarrow.table(
        rows, pyarrow.schema({"n": pyarrow.int64()} | {name: kind for name, (kind, _) in VALUES.items()})
    )
    return pyarrow.concat_tables([table[:7], table[7:]])


def bad_places(rows, nan_is_null):
    def is_bad(n):
        score, code, category, zoned, money = (rows[name][n] for name in list(VALUES)[:5])
        return (
            (score is not None and (score < 0 or (score != score and not nan_is_null)))
            or (code is not None and code in rows["code"][:n])
            or category == "A"
            or (zoned is not None and zoned < CLOCKS_CHANGE * 10**9)
            or (money is not None and money > Decimal("99.99"))
        )

    return [n for n in rows["n"] if is_bad(n)]


def with_pandas_own_types(frame, seed):
    size, chance = len(frame), numpy.random.default_rng(seed)
    numbers = pandas.Series(chance.integers(0, 5, size)).where(chance.random(size) > 0.2)
    more = {
        "bins": pandas.cut(numbers, [-1, 2, 9]),
        "levels": pandas.Categorical(numbers.astype("Int64"), ordered=True),
        "month": pandas.to_datetime(numbers, unit="D").dt.to_period("M"),
        "sparse": numbers.astype("Sparse[float]"),
        "half": numbers.astype("float16"),
        "backed": numbers.astype("double[pyarrow]"),
        "objects": pandas.Series([UUID(int=n) for n in range(size)], dtype=object),
        "delay": pandas.Series([timedelta(n) if n % 3 else pandas.NaT for n in range(size)], dtype=object),
    }
    index = pandas.MultiIndex.from_arrays(
        [chance.integers(0, 3, size), chance.permutation(size) // 2], names=["shop", None]
    )
    return frame.assign(**more).set_axis(index)


def assert_is_the_rows_at(found, frame, places):
    assert type(found) is type(frame)
    if isinstance(frame, pandas.DataFrame):
        pandas.testing.assert_frame_equal(found, frame.iloc[places], check_exact=True)
    elif isinstance(frame, polars.DataFrame):
        polars.testing.assert_frame_equal(found, frame.filter(polars.col("n").is_in(places)), check_exact=True)
    else:
        assert found.schema == frame.schema
        assert repr(found.drop(["span"]).to_pylist()) == repr(
            [frame.drop(["span"])[n : n + 1].to_pylist()[0] for n in places]
        )
        assert found["span"].equals(frame["span"].take(pyarrow.array(places, pyarrow.int64())))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", KINDS)
def test_the_two_parts_are_the_input(kind, seed):
    rows = random_rows(seed)
    frame = frame_of(kind, table_of(rows))
    frame = with_pandas_own_types(frame, seed) if kind == "pandas" else frame
    bad = bad_places(rows, nan_is_null=kind == "pandas")

    done = dq.split(RULES, data=frame)

    assert_is_the_rows_at(done.quarantined, frame, bad)
    assert_is_the_rows_at(done.good, frame, [n for n in rows["n"] if n not in bad])
    assert (done.rows.good_rows, done.rows.quarantined_rows) == (len(frame) - len(bad), len(bad))
    assert column(done.quarantined_with_reasons, "n") == bad
    assert all(column(done.quarantined_with_reasons, "_dq_errors"))
    if seed > 1:
        assert_is_the_rows_at(
            done.report.failing_rows("text_not_null"), frame, [n for n in rows["n"] if rows["text"][n] is None]
        )


@pytest.mark.parametrize("kind", KINDS)
def test_many_rows_keep_their_order_and_their_counts(kind):
    """So many that several threads read them, and that the scan groups them by the column with few values."""
    numbers = numpy.arange(400_000)
    state = numpy.where(numbers % 1000 == 7, "LOST", numpy.where(numbers > 350_000, "late", "new"))
    frame = frame_of(kind, pyarrow.table({"n": numbers, "state": state, "key": numbers % 399_990}))
    rules = [rule("regex", "state", pattern="[a-z]+"), rule("unique", "key", count="extra")]
    bad = sorted({*range(7, 400_000, 1000), *range(399_990, 400_000)})

    done = dq.split(rules, data=frame)

    assert [result.failed_rows for result in done.report.results] == [400, 10]
    assert column(done.quarantined, "n") == bad
    assert column(done.good, "n") == numpy.delete(numbers, bad).tolist()
    assert "group by" in dq.measure(rules[:1], data=frame, dry_run=True).subjects[0].statements[0]


def test_a_closed_gate_hands_out_no_good_row():
    done = dq.split([rule("range", "x", min=0), rule("min_row_count", min=3)], data=pandas.DataFrame({"x": [1, -1]}))

    assert not done
    assert column(done.quarantined, "x") == [-1]
    with pytest.raises(dq.DqError, match="min_row_count failed"):
        _ = done.good


def test_a_frame_is_loaded_into_a_table_by_its_key(database):
    rules = {"tables": {"orders": {"key": "id", "rules": [rule("range", "amount", min=0)]}}}
    load = {"good": "table:orders", "connect": database.url}

    first = dq.split(rules, data=pandas.DataFrame({"id": [1, 2], "amount": [5.5, -1]}, index=["a", "b"]), **load)
    second = dq.split(rules, data=polars.DataFrame({"id": [1, 3], "amount": [6.5, None]}), **load)

    assert (list(first.good.index), list(first.quarantined.index)) == (["a"], ["b"])
    assert database.rows("select id, amount from orders order by 1") == [(1, 5.5), (3, None)]
    assert database.rows("select id, _dq_source_line from orders_quarantine order by 1") == [(1, 1), (2, 2)]
    with pytest.raises(dq.DqError, match="kept more rows back"):
        _ = second.good


def test_a_contracts_masks_hold_for_a_frame(tmp_path):
    (contract := tmp_path / "people.yaml").write_text(
        "version: 1.0.0\ndataset: people\nmodel:\n  fields:\n    - {name: id, type: integer, required: true}\n"
        "    - {name: email, type: string, pii: true, masking: nullify}\n"
    )

    done = dq.split(contract, data=polars.DataFrame({"id": [1, None], "email": ["a@x", "b@x"]}))

    assert done.good.to_dicts() == [{"id": 1, "email": None}]
    assert column(done.quarantined, "id") == [None]
    assert done.report.failing_rows(done.findings[0][1].rule_id).columns == ["id"]


def test_a_load_changes_no_value(tmp_path):
    places = {"good": tmp_path / "good.jsonl", "quarantine": tmp_path / "bad.jsonl"}
    documents = [{"a": 1}, {"b": "x"}, [date(2024, 1, 1), datetime(2024, 1, 1, 12)]]
    frame = pandas.DataFrame({"n": [1, 2, 3], "doc": documents})

    with pytest.raises(dq.DqError, match="has nanoseconds in the column wait"):
        dq.split([rule("range", "n", min=0)], data=frame.assign(wait=pandas.Timedelta(1)), **places)
    dq.split([rule("range", "n", min=0)], data=frame, **places)

    written = [json.loads(line)["doc"] for line in places["good"].read_text().splitlines()]
    assert written == [*documents[:2], ["2024-01-01", "2024-01-01T12:00:00"]]


def test_rows_outside_a_filter_are_in_neither_part():
    done = dq.split([rule("range", "x", min=0)], data=polars.DataFrame({"x": [1, -1, 5, -5]}), where="abs(x) < 5")
    assert (column(done.good, "x"), column(done.quarantined, "x")) == ([1], [-1])
