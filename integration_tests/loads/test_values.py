"""A value arrives as it was, or its row is quarantined, or the load stops."""

import csv
import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from dq_runner.connections import from_url
from dq_runner.engines import open_engine
from dq_runner.errors import DqError
from dq_runner.loads.casts import fitted
from dq_runner.model.rules import TableName
from integration_tests.data.support import options, split
from integration_tests.engines.database import machine_in_zone
from integration_tests.loads.support import column, lakelogic, lines, place_options, rows_in, typed_contract
from tests import hop


def in_zone(database, zone):
    if database.engine == "postgres":
        database.execute(f"alter database {database.target['dbname']} set timezone = '{zone}'")


def test_declared_types_keep_their_values_and_make_the_columns(tmp_path, database):
    in_zone(database, "America/New_York")
    rules = typed_contract(
        tmp_path,
        seen="timestamp timestamptz",
        naive="timestamp",
        wide="number decimal(38,18)",
        price="number numeric(10,2)",
        loose="number",
    )
    data = lines(
        tmp_path / "in.csv",
        "id,seen,naive,wide,price,loose,version",
        "1,2024-01-01T12:00:00Z,2024-01-01T12:00:00Z,12345678901234567.89,1.5,99999999999999.99,250.10",
        "2,2024-01-01 17:00:00+05,2024-01-01 12:00:00,1e-3,2,9007199254740993,250.1",
        "3,,,,1.239,,1",
    )
    database.execute(
        "create table there (id int, seen timestamptz, naive timestamptz, wide decimal(38, 18), price decimal(10, 2), "
        "loose decimal(30, 2), version text)"
    )
    with machine_in_zone("Asia/Tokyo"):
        for table in ("there", "new"):
            assert split(rules, options(data, database.url), good=f"table:{table}").quarantined_rows == 1
    noon = datetime(2024, 1, 1, 12, tzinfo=UTC)
    assert database.rows("select seen, naive, wide, loose, version from there order by id") == [
        (noon, noon, Decimal("12345678901234567.89"), Decimal("99999999999999.99"), "250.10"),
        (noon, noon, Decimal("0.001"), Decimal("9007199254740993"), "250.1"),
    ]
    assert database.rows("select seen, cast(price as text), loose from new order by id") == [
        (noon, "1.50", Decimal("99999999999999.99")),
        (noon, "2.00", Decimal("9007199254740993")),
    ]
    sizes = "select numeric_precision, numeric_scale from information_schema.columns where table_name = 'new'"
    assert database.rows(f"{sizes} and column_name = 'price'") == [(10, 2)]
    assert database.rows("select _dq_unread from new_quarantine") == [('{"price": "1.239"}',)]


def test_types_that_were_declared_for_another_engine(tmp_path, database):
    declared = {
        "long": ("string VARCHAR(16777216)", "abc"),
        "letters": ("string char", "abc"),
        "approx": ("number float", "0.123456789012"),
        "counted": ("integer NUMBER(38,0)", "12"),
        "small": ("integer tinyint", "12"),
        "clock": ("time time(3)", "10:00:00.123"),
        "seen": ("timestamp TIMESTAMP_NTZ(9)", "2024-01-01 10:00:00.123456"),
        "raw": ("string binary", "abc"),
        "odd": ("string geography", "abc"),
    }
    data = lines(
        tmp_path / "in.csv", ",".join(["id", *declared]), ",".join(["1", *(value for _, value in declared.values())])
    )
    rules = typed_contract(tmp_path, **{name: kind for name, (kind, _) in declared.items()})
    split(rules, options(data, database.url), good="table:good")
    texts = ", ".join(f"cast({name} as text)" for name in declared)
    assert database.rows(f"select {texts} from good") == [tuple(value for _, value in declared.values())]


def test_text_in_a_table_is_cast_exactly(tmp_path, database):
    in_zone(database, "America/New_York")
    database.execute(
        "create table orders (id int, wide text, loose text, seen text, due text)",
        "insert into orders values (1, '12345678901234567.89', '0.1', '2024-01-01 17:00:00+05', '2024-01-01'), "
        "(2, '1', '9007199254740993', null, null), (3, null, null, null, '2024-01-01 10:30')",
    )
    rules = lakelogic(tmp_path, ["wide decimal(38,18)", "loose double", "seen timestamptz", "due date"])
    split(rules, options(None, database.url), good="table:good")
    assert database.rows("select * from good") == [
        (1, Decimal("12345678901234567.89"), 0.1, datetime(2024, 1, 1, 12, tzinfo=UTC), date(2024, 1, 1))
    ]
    assert database.rows("select _dq_unread from good_quarantine order by id") == [
        ('{"loose": "9007199254740993"}',),
        ('{"due": "2024-01-01 10:30"}',),
    ]


ROUND_TRIPS = [  # a value, a column's type, and its text there; None if it must be refused
    ("1.239", "decimal(5, 2)", None),
    ("1.230", "decimal(5, 2)", "1.23"),
    ("16777217", "real", None),
    ("9007199254740993", "double precision", None),
    ("cast(0.30000000000000004 as double precision)", "decimal(20, 17)", "0.30000000000000004"),
    ("cast(0.1 as real)", "double precision", "0.1"),
    ("cast(7.5 as double precision)", "integer", None),
    ("cast(7 as double precision)", "integer", "7"),
    ("5", "boolean", None),
    ("timestamp '2024-01-01 23:59:59.7'", "timestamp(0)", None),
    ("timestamp '2024-01-01 10:00:00'", "date", None),
    ("timestamp '2024-01-01 00:00:00'", "date", "2024-01-01"),
    ("timestamptz '2024-01-01 12:00:00+05'", "timestamp", None),
    ("cast('2024-01-01 12:00:00+05' as text)", "timestamp", None),
    ("cast('2024-01-01 12:00:00.1234567' as text)", "timestamp", None),
    ("cast('2024-01-01T12:00:00' as text)", "timestamp", "2024-01-01 12:00:00"),
    ("cast('007' as text)", "integer", None),
    ("cast('1.50' as text)", "decimal(5, 1)", "1.5"),
]
ON_POSTGRES = [
    ("1.239", "price", None),
    ("1.239", "money", None),
    ("1.25", "money", "$1.25"),
    ("cast('abcd' as text)", "varchar(3)", None),
    ("cast('a  ' as text)", "char(3)", "a"),
    ("cast('01/02/2024' as text)", "date", None),
    ("cast('now' as text)", "timestamptz", None),
    ("array[1.239]", "numeric(5, 2)[]", None),
    ("cast('{1.239}' as text)", "numeric(5, 2)[]", None),
    ("interval '1.5 seconds'", "interval(0)", None),
    ("time '10:00:00.5'", "time(0)", None),
]


def test_a_column_that_would_change_a_value_is_found_by_a_round_trip(database):
    cases = ROUND_TRIPS + (ON_POSTGRES if database.engine == "postgres" else [("[1.5]", "integer[]", None)])
    if database.engine == "postgres":
        database.execute("create domain price as numeric(5, 2)")
    database.execute(f"create table t ({', '.join(f'c{n} {kind}' for n, (_, kind, _) in enumerate(cases))})")

    def arrives(writer, value, target):
        try:
            rows = fitted(writer, f"select {value} as v", {"v": target}, "t")
        except DqError as error:
            assert "which would change a value" in str(error)
            return None
        return writer.engine.rows(f"select cast({target.name} as text) from ({rows}) as q")[0][0]

    with open_engine(from_url("test", database.url)) as engine:
        writer = engine.writer()
        targets = writer.table_columns(writer.resolve(TableName.parse("t")))
        assert [
            (value, kind, arrives(writer, value, one)) for (value, kind, _), one in zip(cases, targets, strict=True)
        ] == cases


def test_decimals_of_more_than_38_digits(tmp_path, postgres):
    huge = Decimal("1" * 45 + ".25")
    kind = pyarrow.decimal256(50, 2)
    table = {
        "id": [1],
        "small": pyarrow.array([Decimal("99999999999999.99")], kind),
        "huge": pyarrow.array([huge], kind),
    }
    pyarrow.parquet.write_table(pyarrow.table(table), tmp_path / "in.parquet")
    rules = typed_contract(tmp_path, small="number", huge="number numeric(50,2)")
    split(rules, options(tmp_path / "in.parquet", postgres.url), good="table:good")
    assert postgres.rows("select small, huge from good") == [(Decimal("99999999999999.99"), huge)]


def test_what_parquet_or_another_engine_lacks_arrives_as_its_text(tmp_path, postgres, duck):
    hop.record(tmp_path / "rules", "t", hop.rule("id", "NOT_NULL", "id"))
    texts = {"span": "-00:00:01.000001", "huge": str(2**127 - 1), "fine": "2024-01-01 00:00:00.123456789"}
    duck.execute(
        "create table t as select 1 as id, interval '{span}' span, {huge} huge, '{fine}'::timestamp_ns fine".format(
            **texts
        )
    )
    split(tmp_path / "rules", options(None, duck.url), good="table:good", into=postgres.url)
    assert postgres.rows("select span, huge, fine from good") == [tuple(texts.values())]
    postgres.execute("create table t as select 1 as id, timestamp '0044-03-15 10:00 BC' as ides, 'NaN'::numeric as odd")
    split(tmp_path / "rules", options(None, postgres.url), good=tmp_path / "g.parquet", quarantine=tmp_path / "bad")
    assert rows_in(tmp_path / "g.parquet") == [{"id": 1, "ides": "0044-03-15 10:00:00 BC", "odd": "NaN"}]


def test_json_lines_are_valid_and_rows_keep_their_order(tmp_path):
    order = random.Random(1).sample(range(3000), 3000)
    nested = '{"exact": 0.12345678901234567891, "odd": NaN, "word": "NaN"}'
    data = lines(tmp_path / "in.jsonl", *(f'{{"id": {n}, "x": NaN, "more": {nested}}}' for n in order))
    fields = [{"name": "x", "hopType": 1}]
    hop.record(tmp_path / "rules", "t", hop.rule("key", "UNIQUE", "id"), dvSource={"fields": fields})
    split(tmp_path / "rules", options(data), good=tmp_path / "good.jsonl", quarantine=tmp_path / "bad")
    more = {"exact": Decimal("0.12345678901234567891"), "odd": "NaN", "word": "NaN"}
    assert rows_in(tmp_path / "good.jsonl") == [{"id": n, "x": "NaN", "more": more} for n in order]


def test_adding_to_parquet_or_delta_rounds_nothing(tmp_path):
    rules = lakelogic(tmp_path)
    for name in ("good.parquet", "delta"):
        places = place_options("good", tmp_path / name) | {"quarantine": tmp_path / "bad"}
        split(rules, options(lines(tmp_path / "in.csv", "id,n", "1,9007199254740993")), **places)
        with pytest.raises(DqError, match="which would change a value"):
            split(rules, options(lines(tmp_path / "in.csv", "id,n", "2,0.5")), **places)
        assert column(tmp_path / name, "n") == [9007199254740993]


AWKWARD = {  # a column, its declared type, its type in a source that has types, and values
    "whole": ("integer", "bigint", ["9007199254740993", "-9223372036854775807", "0", "2147483648"]),
    "exact": ("number decimal(38,18)", "decimal(38,18)", ["12345678901234567.89", "-0.000000000000000001", "1.10"]),
    "loose": ("number", "decimal(30,4)", ["99999999999999.99", "9007199254740993", "0.1", "-250.10"]),
    "approx": ("number double", "float8", ["0.30000000000000004", "1.7976931348623157e308", "5e-324", "NaN", "-Infinity"]),
    "words": ("string", "text", ["007", " a ", 'q"u,o;t\'e', "two\nlines", "NULL", "\\N", "=1+1", "é😀", "1e5", "\\"]),
    "flag": ("boolean", "boolean", ["true", "false"]),
    "due": ("date", "date", ["1900-03-01", "2024-02-29", "9999-12-31"]),
    "naive": ("timestamp timestamp", "timestamp", ["2024-03-10 02:30:00", "2024-11-03 01:30:00.999999", "1969-12-31 23:59:59.000001"]),
    "zoned": ("timestamp timestamptz", "timestamptz", ["2024-11-03 01:30:00-04", "2024-01-01 00:00:00.000001+14:00", "1880-01-01 00:00Z"]),
}  # fmt: skip
SOURCES = ["csv", "jsonl", "xlsx", "parquet", "postgres", "duckdb"]
DESTINATIONS = ["postgres", "duckdb", "good.parquet", "good.csv", "good.jsonl", "folder", "delta"]


def meaning(name, value):
    """A value in a form in which it is equal to every other spelling of itself."""
    if value in (None, "") or name == "words":
        return value or None
    if name == "flag":
        return str(value).lower()
    if name in ("due", "naive", "zoned"):
        return datetime.fromisoformat(str(value))
    return repr(float(value)) if name == "approx" else Decimal(str(value))


def write_source(kind, rows, folder, databases):
    names, path = ["id", *AWKWARD], folder / f"in.{kind}"
    if kind == "csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([names, *rows])
    elif kind == "jsonl":
        is_bare = ("id", "whole", "exact", "loose", "approx", "flag")
        members = [
            [f'"{n}": {v if n in is_bare else json.dumps(v)}' for n, v in zip(names, row, strict=True) if v]
            for row in rows
        ]
        lines(path, *("{" + ", ".join(row) + "}" for row in members))
    elif kind == "xlsx":
        book = openpyxl.Workbook()
        for row in [names, *rows]:
            book.active.append(
                [date.fromisoformat(v) if n == "due" and v and v != n else v for n, v in zip(names, row, strict=True)]
            )
        for cell in (cell for row in book.active.iter_rows() for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
        book.save(path)
    else:
        values = ", ".join(
            "(" + ", ".join("'" + v.replace("'", "''") + "'" if v else "null" for v in row) + ")" for row in rows
        )
        create = f"create table orders (id int, {', '.join(f'{name} {own}' for name, (_, own, _) in AWKWARD.items())})"
        if kind != "parquet":
            databases[kind].execute(create, f"insert into orders values {values}")
            return options(None, databases[kind].url)
        duckdb.connect().execute(f"{create}; insert into orders values {values}; copy orders to '{path}'")
    return options(path)


@pytest.mark.parametrize(
    ("source", "destinations"),
    [("csv", ["postgres"]), ("xlsx", ["delta"]), ("postgres", ["good.jsonl"])]
    + [pytest.param(source, DESTINATIONS, marks=pytest.mark.slow) for source in SOURCES],
    ids=lambda given: given if isinstance(given, str) else given[0] if len(given) == 1 else "all",
)
def test_awkward_values_from_each_source_to_each_destination(tmp_path, new_database, source, destinations):
    chance = random.Random(f"{source} {len(destinations)}")
    pools = [[*values, None] * 12 for _, _, values in AWKWARD.values()]
    rows = [
        [str(n + 1), *row] for n, row in enumerate(zip(*(chance.sample(pool[:22], 22) for pool in pools), strict=True))
    ]
    databases = {engine: new_database(engine) for engine in ("postgres", "duckdb")}
    in_zone(databases["postgres"], chance.choice(["America/New_York", "Asia/Kathmandu"]))
    rules = typed_contract(tmp_path, **{name: declared for name, (declared, _, _) in AWKWARD.items()})
    given = write_source(source, rows, tmp_path, databases)
    expected = {row[0]: [meaning(*pair) for pair in zip(AWKWARD, row[1:], strict=True)] for row in rows}
    for number, destination in enumerate(destinations):
        database, bad = databases.get(destination), tmp_path / f"bad{number}"
        places = (
            {"good": "table:good", "into": database.url} if database else place_options("good", tmp_path / destination)
        )
        with machine_in_zone(chance.choice(["Pacific/Auckland", "America/Los_Angeles"])):
            done = split(rules, given, quarantine=bad, **places)
        if database:
            texts = ", ".join(f"cast({name} as text)" for name in ("id", *AWKWARD))
            found = database.rows(f"select {texts} from good")
        else:
            found = [[row[name] for name in ("id", *AWKWARD)] for row in rows_in(tmp_path / destination)]
        arrived = {str(row[0]): [meaning(*pair) for pair in zip(AWKWARD, row[1:], strict=True)] for row in found}
        assert done.quarantined_rows == 0, destination
        assert len(found) == len(rows), destination
        assert arrived == expected, destination


def test_a_trigger_that_drops_a_row_stops_the_load_and_one_that_moves_it_to_a_child_table_does_not(tmp_path, postgres):
    rules, data = typed_contract(tmp_path), lines(tmp_path / "in.csv", "id", "1", "2", "3")
    postgres.execute(
        """create table picky (id int);
        create table parent (id int);
        create table child () inherits (parent);
        insert into parent values (7), (8), (9);
        create function drop_two() returns trigger language plpgsql as $$ begin return nullif(new, row(2)::picky); end $$;
        create function move() returns trigger language plpgsql as $$ begin insert into child values (new.id); return null; end $$;
        create trigger dropping before insert on picky for each row execute function drop_two();
        create trigger moving before insert on parent for each row execute function move()"""
    )
    with pytest.raises(DqError, match="has 2 rows, where it had 0 and was sent 3"):
        split(rules, options(data, postgres.url), good="table:picky")
    assert postgres.rows("select count(*) from picky") == [(0,)]

    assert split(rules, options(data, postgres.url), good="table:parent").good_rows == 3
    assert postgres.rows("select id from child order by id") == [(1,), (2,), (3,)]

    postgres.execute("create rule deaf as on insert to child do instead nothing")
    with pytest.raises(DqError, match="has 6 rows, where it had 6 and was sent 1"):
        split(rules, options(lines(tmp_path / "next.csv", "id", "4"), postgres.url), good="table:parent")
