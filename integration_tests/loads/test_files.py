"""Nothing that a file says is dropped or guessed in silence."""

import gzip
import json
from datetime import date

import deltalake
import openpyxl
import pyarrow
import pytest

from dq_runner.data.tables import load
from dq_runner.engines import open_scratch
from dq_runner.errors import DqError
from dq_runner.model.rules import DataFile
from integration_tests.data.support import declared, measure, options, split
from integration_tests.loads.support import ids, lakelogic, lines, rows_in
from tests import hop


def loaded(path, types=None, names=(), **given):
    with open_scratch() as scratch:
        load(scratch, DataFile(str(path), None, given, declared(types or {})), "t", names=names)
        return [tuple(scratch.columns("t")), *scratch.rows("from t")]


def workbook(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def test_a_short_year_among_iso_dates_is_a_finding(tmp_path):
    path = lines(tmp_path / "in.csv", "id,due", "1,2024-01-30", "2,24-01-31")
    assert loaded(path, {"due": "DATE"})[1:] == [
        (1, date(2024, 1, 30), None, None),
        (2, None, "24-01-31", "in.csv, line 3"),
    ]
    with pytest.raises(DqError, match=r"line 2: .*date_order=ymd"):
        loaded(lines(path, "id,due", "1,24-01-31"), {"due": "DATE"})
    assert loaded(path, {"due": "DATE"}, date_order="ymd")[1] == (1, date(2024, 1, 31))


def test_digits_that_a_timestamp_cannot_keep_are_a_finding(tmp_path):
    path = lines(tmp_path / "in.csv", "id,seen", "1,2024-01-30 10:00:00.1234560", "2,2024-01-30 10:00:00.1234567")
    assert [row[2] for row in loaded(path, {"seen": "TIMESTAMP"})[1:]] == [None, "2024-01-30 10:00:00.1234567"]


def test_a_formula_without_a_result_is_a_finding(tmp_path):
    path = workbook(tmp_path / "in.xlsx", ["id", "total"], [1, 5], [2, "=A3*2"], ["=A3+1", "=A4*2"])
    split(lakelogic(tmp_path), options(path), good=tmp_path / "good", quarantine=tmp_path / "bad")
    assert ids(tmp_path / "good") == [1]
    assert [(row["_dq_source_line"], json.loads(row["_dq_unread"])) for row in rows_in(tmp_path / "bad")] == [
        (3, {"*": "a formula has no saved result: =A3*2"}),
        (4, {"*": "a formula has no saved result: =A4*2"}),
    ]


def test_a_declared_column_that_the_file_lacks_is_noted_once(tmp_path):
    files = lines(tmp_path / "in.csv", "id,x", "1,2"), lines(tmp_path / "in.jsonl", '{"id": 1}')
    for path, field in zip(files, ({"name": "note"}, "note string"), strict=True):
        rules = lakelogic(tmp_path, [field])
        assert measure(rules, path).notices == (f"{path.name}: lacks the declared column note.",)


@pytest.mark.parametrize("gap", ["", "\n", "\r"], ids=["one line", "a record to a line", "old line ends"])
def test_records_inside_a_document(tmp_path, gap):
    records = f",{gap}".join(f'{{"id": {n}}}' for n in (1, 2, 3))
    path = lines(tmp_path / "in.json", f'{{"meta": {{"count": 3}}, "data": [{records}], "errors": []}}')
    assert loaded(path, names=["id"]) == loaded(path, records="data") == [("id",), (1,), (2,), (3,)]
    with pytest.raises(DqError, match="Pass the option records=data"):
        loaded(path)
    assert loaded(path, records=".")[0] == ("meta", "data", "errors")


def test_no_other_row_becomes_the_header(tmp_path):
    narrow = lines(tmp_path / "in.csv", "name,city,,,", *(f"{name},Rome,a,b,c" for name in ("Ann", "Bo", "Cy")))
    prose = workbook(
        tmp_path / "in.xlsx", *([f"Line {word} of the notes"] for word in "abcd"), ["name", "city"], ["Ann", "Rome"]
    )
    for path, skip in ((narrow, 0), (prose, 4)):
        with pytest.raises(DqError, match=f"could be the header.*skip={skip}"):
            loaded(path)
        assert loaded(path, skip=skip)[0][:2] == loaded(path, names=["city"])[0][:2] == ("name", "city")


def test_a_delta_table_with_deletion_vectors_or_column_mapping(tmp_path):
    for name, setting in (
        ("vectors", {"delta.enableDeletionVectors": "true"}),
        ("mapped", {"delta.columnMapping.mode": "name"}),
    ):
        deltalake.write_deltalake(
            tmp_path / name, pyarrow.table({"id": [1, 2], "a b": ["x", "y"]}), configuration=setting
        )
        assert loaded(tmp_path / name) == [("id", "a b"), (1, "x"), (2, "y")]


@pytest.mark.parametrize(
    ("name", "start", "limit"),
    [
        ("in.csv.gz", b"id,note\n1,", 32),
        pytest.param("in.jsonl.gz", b'{"id": 1}\n{"note": "', 128, marks=pytest.mark.slow),
    ],
)
def test_an_endless_line_is_refused(tmp_path, name, start, limit):
    (tmp_path / name).write_bytes(gzip.compress(start) + gzip.compress(b"x" * 2**20) * 500)
    with pytest.raises(DqError, match=f"line 2: is longer than the limit of {limit} MB"):
        loaded(tmp_path / name)


@pytest.mark.slow
def test_the_widest_table_with_many_rules(tmp_path, postgres):
    postgres.execute(
        f"create table t (id int, {', '.join(f'c{n} smallint default 1' for n in range(1599))})",
        "insert into t (id, c7, c99) values (1, 1, 1), (2, null, null)",
    )
    hop.record(tmp_path / "rules", "t", *(hop.rule(f"r{n}", "NOT_NULL", f"c{n}") for n in range(100)))
    split(tmp_path / "rules", options(None, postgres.url), good=tmp_path / "good", quarantine=tmp_path / "bad")
    assert ids(tmp_path / "good") == [1]
    assert rows_in(tmp_path / "bad")[0]["_dq_errors"] == ["r7: null", "r99: null"]


def test_no_file_gets_a_second_encoding(tmp_path):
    good, saved = tmp_path / "good.csv", "id,name\n1,Zoë\n".encode("cp1252")
    good.write_bytes(saved)
    places = {"good": good, "quarantine": tmp_path / "bad.csv"}
    with pytest.raises(DqError, match="is not in UTF-8"):
        split(lakelogic(tmp_path), options(lines(tmp_path / "a.csv", "id,name", "2,René")), **places)
    split(lakelogic(tmp_path), options(lines(tmp_path / "a.csv", "id,name", "3,Ann")), **places)
    assert good.read_bytes() == saved + b"3,Ann\n"


def test_rows_go_to_the_file_behind_a_link(tmp_path):
    real, link = lines(tmp_path / "real.csv", "id", "1"), tmp_path / "link.csv"
    link.symlink_to(real)
    split(
        lakelogic(tmp_path), options(lines(tmp_path / "a.csv", "id", "2")), good=link, quarantine=tmp_path / "bad.csv"
    )
    assert link.is_symlink()
    assert real.read_text() == "id\n1\n2\n"
