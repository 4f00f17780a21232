"""Files as people save them, read into exact values."""

import gzip
import json
import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from dq_runner.data.tables import load
from dq_runner.engines import open_scratch
from dq_runner.errors import DqError
from dq_runner.model.rules import DataFile
from integration_tests.data.support import HEADER, ROWS, TYPES, declared, save

CLEAN = (
    "id,zip,amount,day,note\n1,007,1234.5,2024-01-31,café\n"
    '2,010,-2.25,2024-02-01,"a, ""b""; c"\n3,99,7,2024-03-04,\n,123,0.5,2024-12-25,=1+1\n'
)
GERMAN = (
    " ID ;Zip;AMOUNT;Day;Note\r\n1;007;1.234,50;31.01.2024;café\r\n"
    '2;010;-2,25;01.02.2024;"a, ""b""; c"\r\n3;99;7;04.03.2024;\r\n;123;0,5;25.12.2024;=1+1\r\n'
)


def dated(*days):
    text = CLEAN
    for row, day in zip(ROWS, days, strict=True):
        text = text.replace(str(row[3]), day)
    return text


SAME = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "german, in windows-1252": GERMAN.encode("cp1252"),
    "separator line": "sep=;\n" + GERMAN,
    "title": "Orders of 2024,,,,\nExported,today\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n3", "\n\n,,,,\n3") + "\n\n",
    "old line ends": CLEAN.replace("\n", "\r"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "thousands": CLEAN.replace("1234.5", '"1,234.50"'),
    "american dates": dated("1/31/2024", "2/1/2024", "3/4/2024", "12/25/2024"),
    "named months": dated("31-Jan-24", "1 February 2024", '"Mar 4, 2024"', "25 Dec 2024"),
    "midnight": dated("2024/01/31", "2024-02-01 00:00:00", "2024-03-04T00:00:00Z", "2024.12.25"),
    "gzip": gzip.compress(CLEAN.encode()),
}


def loaded(path, content=None, types=TYPES, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with open_scratch() as scratch:
        load(scratch, DataFile(str(path), None, options, declared(types)), "t")
        return list(scratch.columns("t")), scratch.rows("from t")


@pytest.mark.parametrize("content", SAME.values(), ids=list(SAME))
@pytest.mark.parametrize("types", [TYPES, {}], ids=["declared", "guessed"])
def test_an_ordinary_file_gives_the_clean_rows(tmp_path, content, types):
    if not types and content == SAME["midnight"]:
        types = {"day": "DATE"}
    names, rows = loaded(tmp_path / "o.csv", content, types)
    assert [name.lower() for name in names] == HEADER
    assert rows == ROWS


def test_what_does_not_fit_is_kept_with_its_line(tmp_path):
    content = 'id,day,note\n1,2024-01-31,"two\nlines"\n\n1.5,2024-02-30,b\n3,2024-01-01,c,d\n4\n5,,"open\n6,,f\n'
    names, rows = loaded(tmp_path / "o.csv", content, {"id": "BIGINT", "day": "DATE"})
    assert names[3:] == ["dq_misfit:", "dq_misfit:id", "dq_misfit:day", "dq_place"]
    assert [(row[0], *row[3:]) for row in rows] == [
        (1, None, None, None, None),
        (None, None, "1.5", "2024-02-30", "o.csv, line 5"),
        (3, "4 cells where the header has 3: 3,2024-01-01,c,d", None, None, "o.csv, line 6"),
        (4, "1 cell where the header has 3: 4", None, None, "o.csv, line 7"),
        (5, 'a quote is out of place: 5,,"open', None, None, "o.csv, line 8"),
        (6, None, None, None, None),
    ]


def test_rows_far_down_still_decide(tmp_path):
    content = "code,n,day,id\n" + "1,1,01/02/2024,1\n" * 3000 + "007,2.5,01/13/2024,x\n"
    _, rows = loaded(tmp_path / "o.csv", content, {"id": "BIGINT"})
    assert rows[0] == ("1", 1.0, date(2024, 1, 2), 1, None, None)
    assert rows[-1] == ("007", 2.5, date(2024, 1, 13), None, "x", "o.csv, line 3002")


AMBIGUOUS = {
    "date": ("a,b\nx,01/02/2024\n", "date_order=dmy", {"date_order": "mdy"}, date(2024, 1, 2)),
    "comma": ('a,b\nx,"1,234"\n', "decimal=,", {"decimal": "."}, 1234),
    "point among semicolons": ("a;b\nx;1.234\n", "decimal=,", {"decimal": "."}, 1.234),
}


@pytest.mark.parametrize(("content", "named", "option", "value"), AMBIGUOUS.values(), ids=list(AMBIGUOUS))
def test_an_ambiguous_value_names_its_option(tmp_path, content, named, option, value):
    with pytest.raises(DqError, match=f"o.csv, line 2: .* is ambiguous.*{named}"):
        loaded(tmp_path / "o.csv", content, {})
    assert loaded(tmp_path / "o.csv", content, {}, **option)[1] == [("x", value)]


def test_values_that_need_no_option(tmp_path):
    path = tmp_path / "o.csv"
    assert loaded(path, "a,b\n1.234,2\n", {})[1] == [(1.234, 2)]
    whole = {"a": "INT"}
    assert loaded(path, "a,b\n(15),x\n2-,y\n", whole)[1] == [(-15, "x"), (-2, "y")]
    assert loaded(path, "a,b\n1.500,x\n", whole)[1] == [(None, "x", "1.500", "o.csv, line 2")]
    assert loaded(path, 'a,b\n"1,500",x\n', whole)[1] == loaded(path, "a;b\n1.500;x\n", whole)[1] == [(1500, "x")]
    assert loaded(path, "a;b\n1.234;2,5\n", {})[1] == [(1234, 2.5)]
    assert loaded(path, "a,b\n01/02/2024,13/02/2024\n", {})[1] == [(date(2024, 2, 1), date(2024, 2, 13))]
    assert loaded(path, "a\n1,5\n\n2,5\n", {})[1] == [(1.5,), (None,), (2.5,)]
    assert loaded(path, "a,b\n2024-01-01T10:00:00+02:00,NA\n", {"a": "TIMESTAMP", "b": "INT"}, null_values="NA")[1] == [
        (datetime(2024, 1, 1, 8), None)
    ]
    assert loaded(path, "1.000,2\n", {"a": "INT", "b": "INT"}, header=False)[1] == [(1, 2)]


def test_a_repeated_json_key_loses_no_value(tmp_path):
    assert loaded(tmp_path / "o.jsonl", '{"id": 1, "id": 1}\n{"id": -2, "id": 2}\n', {"id": "BIGINT"})[1] == [
        (1, None, None),
        (2, "a key is repeated: id is -2 and 2", "o.jsonl, line 2"),
    ]


def test_json_keeps_broken_lines_and_late_keys(tmp_path):
    content = '{"id": 1, "zip": "007"}\n\n{"id": 2,\n{"ID": "x", "late": {"a": 1}}\n'
    names, rows = loaded(tmp_path / "o.jsonl", content, {"id": "BIGINT"})
    assert names[:3] == ["id", "zip", "late"]
    assert rows == [
        (1, "007", None, None, None, None),
        (None, None, None, 'not valid JSON: {"id": 2,', None, "o.jsonl, line 3"),
        (None, None, '{"a": 1}', None, "x", "o.jsonl, line 4"),
    ]
    many = [{"id": n, "pad": "x" * 99} for n in range(6000)]
    assert len(loaded(tmp_path / "o.json", json.dumps(many, indent=1), {})[1]) == 6000
    assert loaded(tmp_path / "o.json", json.dumps({"rows": [{"id": 1}]}, indent=1), {})[1] == [(1,)]
    with pytest.raises(DqError, match=r"o\.json, line 2: is not valid JSON"):
        loaded(tmp_path / "o.json", '[{"id": 1},\n{"id": 2}', {})


def test_excel_with_a_title_a_margin_and_an_error_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in ([], [None, "Orders"], [], [None, "Id", "Zip"], [None, 1, "007"], [], [None, "#N/A", 12]):
        sheet.append(row)
    book.save(tmp_path / "o.xlsx")
    assert loaded(tmp_path / "o.xlsx", types={"id": "BIGINT", "zip": "VARCHAR"})[1] == [
        (1, "007", None, None),
        (None, "12", "#N/A", "o.xlsx, sheet Data, row 7"),
    ]


def test_folders_globs_and_archives(tmp_path):
    (folder := tmp_path / "in[1]").mkdir()
    save(folder / "a.csv")
    (folder / "b.csv").write_text("Note;ID\nx;9\n")
    (folder / "_SUCCESS").touch()
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in ("a.csv", "b.csv"):
            archive.write(folder / name, name)
        archive.writestr("__MACOSX/._a.csv", "\0")
    for address in (folder, tmp_path / "in*/*.csv", tmp_path / "all.zip"):
        assert loaded(address)[1] == [*ROWS, (9, None, None, None, "x")]


def test_a_folder_leaves_out_a_licence_but_not_data_that_is_named_like_one(tmp_path):
    for name in ("README", "readme.txt", "README.md", "LICENSE-MIT"):
        (tmp_path / name).write_text("Some prose\n")
    names = ("a.csv", "license.csv", "license_2024.txt", "licenses_feb.csv", "readme_views.tsv")
    for name in names:
        (tmp_path / name).write_text(f"name\n{name}\n")
    assert loaded(tmp_path, types={})[1] == [(name,) for name in names]


REFUSED = {
    "none.csv": (None, "there is no file there"),
    "empty.csv": (b"", "is empty"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:-9], "cut short|cannot be read"),
    "text.parquet": (b"id\n1\n", "damaged or cut short"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_broken_file_is_named(tmp_path, name):
    with pytest.raises(DqError, match=f"{name}: .*({REFUSED[name][1]})"):
        loaded(tmp_path / name, REFUSED[name][0])


def _rows(path, types, **options):
    with open_scratch() as scratch:
        load(scratch, DataFile(str(path), None, options, declared(types)), "t")
        return scratch.rows(f"select {', '.join(types)} from t")


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_a_stored_fraction_never_becomes_thousands(tmp_path, options):
    (tmp_path / "a.jsonl").write_text('{"amount": 1.234}\n{"amount": "2,5"}\n')
    rows = [(1, "a", amount, date(2024, 1, 1), "a") for amount in (1.234, "2,5")]
    for path in (tmp_path / "a.jsonl", save(tmp_path / "a.xlsx", rows), save(tmp_path / "a.sqlite", rows)):
        assert _rows(path, {"amount": "double"}, **options) == [(1.234,), (2.5 if options else None,)]
    (tmp_path / "bad.csv").write_text("amount,_dq_quarantined_at\n1.234,2024-01-01 00:00:00\n")
    assert _rows(tmp_path / "bad.csv", {"amount": "double"}, **options) == [(1.234,)]
    with open_scratch() as scratch:
        scratch.execute(f"copy (select 1.234::double as amount) to '{tmp_path}/a.parquet'")
    assert _rows(tmp_path / "a.parquet", {"amount": "bigint"}, **options) == [(None,)]


def test_one_file_does_not_settle_the_decimal_mark_of_an_unlike_one(tmp_path):
    (tmp_path / "a.csv").write_text("a;b\n2,5;y\n")
    (tmp_path / "b.csv").write_text("a,b\n1.234,x\n")
    with pytest.raises(DqError, match=r"b\.csv, line 2: .* ambiguous"):
        _rows(tmp_path, {"a": "double"})


@pytest.mark.parametrize("text", ['{"orders": [\n{"id":1},\n{"id":2}\n]}', '{"count": 2, "data": [{"id":1},{"id":2}]}'])
def test_wrapped_json(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    assert _rows(tmp_path / "a.json", {"id": "bigint"}) == [(1,), (2,)]


def test_a_value_spelt_like_a_column_is_no_header(tmp_path):
    (tmp_path / "a.csv").write_text("id,kind\n1,a\n2,email\n3,b\n")
    with open_scratch() as scratch:
        load(scratch, DataFile(str(tmp_path / "a.csv"), None, {}, declared({"email": "varchar"})), "t")
        assert scratch.rows("select id from t") == [(1,), (2,), (3,)]


def test_partition_folders_hold_nulls_and_escapes(tmp_path):
    with open_scratch() as scratch:
        rows = "from (values (1, null), (2, 'a b/c')) as t(id, k)"
        scratch.execute(f"copy ({rows}) to '{tmp_path}/p' (format parquet, partition_by k)")
    assert sorted(_rows(tmp_path / "p", {"id": "bigint", "k": "varchar"})) == [(1, None), (2, "a b/c")]


@pytest.mark.parametrize(
    "content",
    [
        "1,-5\n2,-5\nid,amount\n3,7\n",
        "Orders\n\n1,-5\n\nid,amount\n3,7\n",
        "1,\nid,amount\n3,\n",
        "1\n2\nid\n3\n",
    ],
)
def test_rows_above_the_header_are_not_taken_for_a_title(tmp_path, content):
    above = content.splitlines().index("id,amount" if "," in content else "id")
    with pytest.raises(DqError, match=f"looks like a row of the table.* skip={above}"):
        loaded(tmp_path / "o.csv", content, {"id": "BIGINT"})
    assert [row[0] for row in loaded(tmp_path / "o.csv", content, {"id": "BIGINT"}, skip=above)[1]] == [3]


def test_rows_above_a_sheets_header_are_not_taken_for_a_title(tmp_path):
    book = openpyxl.Workbook()
    for row in ([1, -5], ["id", "amount"], [3, 7]):
        book.active.append(row)
    book.save(tmp_path / "o.xlsx")
    with pytest.raises(DqError, match="row 1 looks like a row of the table"):
        loaded(tmp_path / "o.xlsx", types={"id": "BIGINT"})


def notes(path, content, types):
    path.write_text(content)
    with open_scratch() as scratch:
        return [
            text.partition(": ")[2]
            for text in load(scratch, DataFile(str(path), None, {}, declared(types)), "t").notices
        ]


def test_a_second_column_of_one_name_cannot_hide_values_from_a_rule(tmp_path):
    path, types = tmp_path / "o.csv", {"amount": "BIGINT"}
    with pytest.raises(DqError, match="columns 2 and 3 are both named amount, and their values differ"):
        notes(path, "id,amount, Amount\n1,1,-5\n", types)
    renamed = ["two columns are named amount, so the later one is read as amount_2."]
    assert notes(path, "id,amount,amount\n1,1,1\n", types) == renamed
    assert notes(path, "id,amount,amount\n1,1,-5\n", {}) == renamed
    assert notes(path, "id,amount,amount_2\n1,1,-5\n", types) == []


def test_a_word_for_null_among_numbers_is_pointed_out(tmp_path):
    assert notes(tmp_path / "o.csv", "mass,region,none\n3750,NA,NA\nNA,EU,NA\n", {}) == [
        "'NA' appears among the numbers in mass, so they are read as text. If it means null, pass --data-option 'null_values=NA'."
    ]
