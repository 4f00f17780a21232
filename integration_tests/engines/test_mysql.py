"""What is particular to MySQL and MariaDB. The suite in conformance/ runs on them too."""

import json
from decimal import Decimal

import duckdb
import pytest
import yaml

from tests import hop
from tests.support import dq_run, write_json

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["mysql", "mariadb"])
def engine(request):
    return request.param


@pytest.fixture
def mysql(database):
    """An empty database on each of the two servers in turn."""
    return database


def outcomes(done):
    return {name: (result["status"], result["failed_rows"]) for name, result in done.results.items()}


def measured(mysql, catalog, *rules):
    hop.record(catalog, "t", *rules)
    return dq_run("measure", catalog, *mysql.arguments, "--format", "json")


def test_text_is_compared_exactly_whatever_its_collation(mysql, tmp_path):
    mysql.run(
        "create table t (x varchar(9), y varchar(9) character set latin1)",
        "insert into t values ('e', 'e'), ('E', 'E'), ('e ', 'e '), ('é', 'é')",
        "create table parents as select 'e' as x",
    )
    rules = [
        hop.rule(f"{kind} {field}", kind, field, **parameters)
        for field in "xy"
        for kind, parameters in {
            "ALLOWED_VALUES": {"values": ["e"]},
            "UNIQUE": {},
            "MAX_LENGTH": {"max": 1},
            "REGEX": {"pattern": "e"},
            "REFERENCES": {"to": "parents", "toField": "x"},
        }.items()
    ]
    assert [failed for _, failed in outcomes(measured(mysql, tmp_path, *rules)).values()] == [3, 0, 1, 3, 3] * 2


def test_zero_dates_unsigned_integers_and_loose_casts(mysql, tmp_path):
    mysql.run(
        "set sql_mode = 'ALLOW_INVALID_DATES'",
        "create table t (day date, n bigint unsigned, word text)",
        "insert into t values ('0000-00-00', 18446744073709551615, 'n/a'), ('2024-02-30', 18446744073709551614, '1'), "
        "('2024-01-01', 0, '2')",
    )
    done = measured(
        mysql,
        tmp_path,
        hop.rule("day", "RANGE", "day", max="2030-01-01"),
        hop.rule("n", "RANGE", "n", max="18446744073709551614"),
        hop.rule("sum", "STATISTIC", "n", statistic="sum", max="36893488147419103228"),
        hop.rule("cast", "ROW_CONDITION", condition="word >= 0"),
        hop.rule("bars", "ROW_CONDITION", condition="n > 0 || n = 0"),
    )
    assert outcomes(done) == {
        "day": ("fail", 2),
        "n": ("fail", 1),
        "sum": ("fail", None),
        "cast": ("error", None),
        "bars": ("error", None),
    }
    assert "Write OR, or concat()" in done.results["bars"]["message"]


def test_a_split_to_files_and_to_another_database_keeps_every_value(mysql, postgres, tmp_path):
    mysql.run(
        "create table t (id bigint unsigned, price decimal(30, 10), f float, seen datetime(6), note text)",
        "insert into t values (18446744073709551615, 12345678901234567890.0123456789, 16777216, "
        "'2024-03-10 02:30:00.000001', 'a\\\\b \"é\" '), (null, 1, 1, null, null)",
    )
    hop.record(tmp_path / "rules", "t", hop.rule("present", "NOT_NULL", "id"))
    split = ("split", tmp_path / "rules", *mysql.arguments)

    to_files = dq_run(*split, "--good", tmp_path / "good.parquet", "--quarantine", tmp_path / "bad.parquet")
    to_tables = dq_run(*split, "--into", postgres.url, "--good", "good", "--quarantine", "bad")
    to_itself = dq_run(*split, "--good", "good", "--quarantine", "bad")

    assert to_files.status == 0, (to_files, to_tables)
    assert to_tables.status == 0, (to_files, to_tables)
    assert to_itself.status == 2, (to_files, to_tables)
    query = "select id, price, cast(f as double precision), cast(seen as text), note from {}"
    expected = [
        (2**64 - 1, Decimal("12345678901234567890.0123456789"), 16777216, "2024-03-10 02:30:00.000001", 'a\\b "é" ')
    ]
    assert duckdb.sql(query.format(f"'{tmp_path}/good.parquet'")).fetchall() == expected
    assert postgres.rows(query.format("good")) == expected
    assert postgres.rows("select _dq_errors from bad") == [(["present: null"],)]
    assert "writes no tables there" in to_itself.err


def test_a_connection_of_hop_and_a_server_of_a_contract(mysql, tmp_path):
    mysql.run("create table t as select null + 1 as x")
    port, name = mysql.target["port"], mysql.default_schema
    hop.record(hop.project(tmp_path / "hop"), "t", hop.rule("present", "NOT_NULL", "x"))
    login = {"hostname": "127.0.0.1", "port": str(port), "databaseName": name, "username": "root"}
    write_json(tmp_path / "hop/metadata/rdbms/SHOP.json", {"name": "SHOP", "rdbms": {"MYSQL": login}})
    contract = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "shop", "version": "1", "status": "active"}
    contract["servers"] = [{"server": "prod", "type": "mysql", "host": "127.0.0.1", "port": port, "database": name}]
    contract["schema"] = [{"name": "t", "properties": [{"name": "x", "required": True}]}]
    (tmp_path / "shop.odcs.yaml").write_text(yaml.safe_dump(contract))

    for rules in ("hop", "shop.odcs.yaml"):
        done = dq_run("measure", tmp_path / rules, "--implied", "--format", "json", env={"MYSQL_USER": "root"})
        assert ("fail", 1) in outcomes(done).values(), json.dumps(done.json)


def test_a_time_limit_and_a_wrong_password(mysql, tmp_path):
    mysql.run("create table t as select 1 as x")
    slow = hop.rule("slow", "SQL_ASSERTION", sql="select 1 from t where sleep(30) = 7", queryTimeoutSeconds=1)
    assert "time limit" in measured(mysql, tmp_path, slow).results["slow"]["message"]

    refused = dq_run("gate", tmp_path, "--connect", mysql.url.replace("root", "root:hunter2"))

    assert refused.status == 2
    assert "Access denied" in refused.out + refused.err
    assert "hunter2" not in refused.out + refused.err


def test_a_small_number_is_no_year_and_bytes_are_no_text(mysql, tmp_path):
    mysql.run(
        "create table t (y year, code varbinary(9))", "insert into t values (2024, 'BAD'), (1999, 'a'), (1999, 'b')"
    )
    done = measured(
        mysql,
        tmp_path,
        hop.rule("small", "RANGE", "y", max="50"),
        hop.rule("listed", "ALLOWED_VALUES", "y", values=[24, 1999]),
        hop.rule("years", "UNIQUE", "y", count="extra"),
        hop.rule("known", "REFERENCES", "y", to="t", toField="y"),
        hop.rule("forbidden", "ALLOWED_VALUES", "code", forbidden=["BAD"]),
        hop.rule("length", "MIN_LENGTH", "code", min=2),
        hop.rule("codes", "UNIQUE", "code"),
    )
    assert list(outcomes(done).values()) == [
        *[("fail", 3), ("fail", 1), ("fail", 1), ("pass", 0)],
        *[("error", None), ("error", None), ("pass", 0)],
    ]
    assert "code holds bytes" in done.results["length"]["message"]


def test_segments_that_differ_late_in_a_long_text_stay_apart(mysql, tmp_path):
    mysql.run(
        "create table t as select concat(repeat('x', 1100), 'a') as x union all select concat(repeat('x', 1100), 'b')"
    )
    rules = hop.rule("rows", "MIN_ROW_COUNT", min=2, groupBy="x"), hop.rule("kinds", "MAX_DISTINCT", "x", max=9)
    assert measured(mysql, tmp_path, *rules).results["rows"]["message"].startswith("2 of 2 segments")


def test_a_zero_date_is_in_every_increment_and_in_no_bucket(mysql, tmp_path):
    mysql.run("create table t (day datetime, x int)", "insert into t values ('2024-01-02 10:00', 1)")
    hop.record(tmp_path / "rules", "t", hop.rule("present", "NOT_NULL", "x"))
    gate = ("gate", tmp_path / "rules", *mysql.arguments, "--incremental", "day", "--format", "json")
    gate += ("--persist", "--history", tmp_path / "history.duckdb")
    assert outcomes(dq_run(*gate)) == {"present": ("pass", 0)}
    mysql.run("set sql_mode = ''", "insert into t values ('0000-00-00', null), ('2024-01-00', 1)")
    assert outcomes(dq_run(*gate)) == {"present": ("fail", 1)}

    monitor = ("monitor", *mysql.arguments, "--table", "t", "--as-of", "2024-01-03", "--format", "json")
    (by_day,) = dq_run(*monitor, "--time-field", "day").results.values()
    assert (by_day["metric"], by_day["value"], by_day["evaluated_rows"]) == ("no_time", 2, 1)
    (whole,) = dq_run(*monitor).results.values()
    assert (whole["status"], whole["evaluated_rows"]) == ("skip", 3), whole["message"]


@pytest.mark.parametrize(("code", "status"), [("9007199254740993", "fail"), ("", "error")])
def test_an_increments_checksum_reads_a_filter_as_its_rule_does(mysql, tmp_path, code, status):
    mysql.run(
        "create table t (id int, code varchar(20), x int)",
        "insert into t values (1, '1', null), (2, '9999999999999999', 1)",
    )
    hop.record(tmp_path / "rules", "t", hop.rule("present", "NOT_NULL", "x", where="code > 9007199254740992"))
    gate = ("gate", tmp_path / "rules", *mysql.arguments, "--incremental", "id", "--format", "json")
    gate += ("--persist", "--history", tmp_path / "history.duckdb")
    assert outcomes(dq_run(*gate)) == {"present": ("pass", 0)}
    assert dq_run(*gate).results["present"]["scope"] == "increment"
    mysql.run(f"update t set code = '{code}' where id = 1")
    assert dq_run(*gate).results["present"]["status"] == status


def test_the_schema_gate_takes_mysqls_own_names_of_types(mysql, tmp_path):
    types = {"a": "timestamp", "b": "tinyint(1)", "c": "year", "d": "int"}
    mysql.run(f"create table t ({', '.join(f'{name} {kind}' for name, kind in types.items())})")
    contract = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "shop", "version": "1", "status": "active"}
    contract["schema"] = [
        {"name": "t", "properties": [{"name": name, "physicalType": kind} for name, kind in types.items()]}
    ]
    (tmp_path / "t.yaml").write_text(yaml.safe_dump(contract))
    validate = ("schema", "validate", tmp_path / "t.yaml", *mysql.arguments)
    assert dq_run(*validate).status == 0
    mysql.run("alter table t modify c date")
    changed = dq_run(*validate)
    assert changed.status == 1
    assert changed.out.count("BLOCKING FIELD_TYPE_CHANGED") == 1


def test_a_split_loads_an_invisible_column(mysql, tmp_path):
    mysql.run("create table t (y year, secret text invisible)", "insert into t (y, secret) values (2024, 's')")
    hop.record(tmp_path / "rules", "t", hop.rule("recent", "RANGE", "y", min="2000"))
    done = dq_run(
        "split",
        tmp_path / "rules",
        *mysql.arguments,
        "--good",
        tmp_path / "good.csv",
        "--quarantine",
        tmp_path / "bad.csv",
    )
    assert (tmp_path / "good.csv").read_text().split() == ["y,secret", "2024,s"], done.err


@pytest.mark.needs("json items")
def test_items_of_json_in_segments(mysql, tmp_path):
    mysql.run("create table t (shop int, doc json)", "insert into t values (1, '[1, 50]'), (1, '[60]'), (2, '[3]')")
    result = measured(mysql, tmp_path, hop.rule("small", "RANGE", "doc[*]", max=9, groupBy="shop")).results["small"]
    assert (result["status"], result["failed_rows"]) == ("fail", 2), result["message"]
    assert result["message"].startswith("1 of 2 segments")


NO_NUMBERS = {
    "text": "'n/a'",
    "tinytext": "'1,5'",
    "varchar(9)": "''",
    "blob": "'n/a'",
    "enum('n/a', '5')": "'n/a'",
    "set('n/a', '5')": "'n/a'",
    "json": "'\"n/a\"'",
}
"""For each type, a value that is no number."""
USES_AS_A_NUMBER = (
    *("x >= 5", "x = n", "x between 5 and 6", "x in (4, 5)", "x + 1 = 6", "-x < 0", "x div 1 = 5", "x & 1", "x"),
    *("not not x", "abs(x) = 5", "round(5.4, x) = 5.4", "coalesce(x, '') = 5", "if(x, 1, 0)", "greatest(x, 0) = 5"),
    *("cast(x as decimal(9, 2)) = 5", "cast(x as double) = 5", "convert(x, signed) = 5", "(x, 1) = (n, 1)"),
    *("case x when 5 then true end", "left('abcdefg', x) = 'abcde'", "current_date + interval x day > current_date"),
    *("x in (select n from five)", "n in (select x from ${schemaTable} as other)", "sum(x) over () = 10"),
    *("exists (select 1 from five where five.n = x)", "'é' <> '' and trim(substring(x, 1, 9)) + 0 = 5"),
)
QUERIES_FOR_NO_ROWS = (
    "select 1 from ${schemaTable} as a left join five on a.x = five.n where five.n is null",
    "with every as (select x as y from ${schemaTable}) select 1 from every where y <> 5",
    "select max(x) as top from ${schemaTable} group by id having top <> 5 and max(x) + id > 0",
    "select 1 from (select x from ${schemaTable} union all select '5') as both_sides where x <> 5",
)


@pytest.mark.parametrize("kind", NO_NUMBERS)
def test_a_text_is_the_number_that_it_spells_or_an_error(mysql, kind, tmp_path):
    mysql.run(
        f"create table t (id int, x {kind}, n int)",
        "insert into t values (1, '5', 5), (2, '5', 5)",
        "create table five as select 5 as n",
    )
    conditions = USES_AS_A_NUMBER if kind == "text" else USES_AS_A_NUMBER[1::3]
    rules = [
        *(hop.rule(sql, "ROW_CONDITION", condition=sql) for sql in conditions),
        *(hop.rule(sql, "SQL_ASSERTION", sql=sql) for sql in QUERIES_FOR_NO_ROWS if kind == "text"),
        hop.rule("filter", "NOT_NULL", "x", where="x > 4"),
        hop.rule("both", "ROW_CONDITION", condition="n = (select avg(x) from ${schemaTable} as z)", where="x > 4"),
        hop.rule("listed", "REFERENCES", "n", to="(select n from t where x > 4) as z"),
        hop.rule("total", "TABLE_CONDITION", condition="sum(x) = 10"),
        hop.rule("mean", "STATISTIC", expression="avg(x)", min="5", max="5"),
        hop.rule("known", "REFERENCES", "n", to="t", toField="n", toWhere="x = 5 and id = 2"),
    ]
    results = measured(mysql, tmp_path, *rules).results
    assert {name: one["message"] for name, one in results.items() if one["status"] != "pass"} == {}
    assert len(results) == len(rules)

    mysql.run(f"update t set x = {NO_NUMBERS[kind]}")
    results = measured(mysql, tmp_path, *rules).results
    said = "a text that is no number is used as one"
    assert {name: one["message"] for name, one in results.items() if said not in one["message"]} == {}
    assert [one["status"] for one in results.values()] == ["error"] * len(rules)


def test_no_gate_opens_and_no_row_is_loaded_on_a_text_that_is_no_number(mysql, tmp_path):
    mysql.run("create table t (amount text)", "insert into t values ('1.5'), (' -2e1 '), (null), ('n/a')")
    rules, good = tmp_path / "rules", tmp_path / "good.csv"
    split = ("split", rules, *mysql.arguments, "--good", good, "--quarantine", tmp_path / "bad.csv")
    hop.record(rules, "t", hop.rule("positive", "ROW_CONDITION", condition="amount >= 0"))
    assert dq_run("gate", rules, *mysql.arguments).status == 2
    assert dq_run(*split).status == 2
    assert not good.exists()

    hop.record(rules, "t", hop.rule("positive", "ROW_CONDITION", condition="amount >= 0", where="amount <> 'n/a'"))
    assert outcomes(dq_run("gate", rules, *mysql.arguments, "--format", "json")) == {"positive": ("fail", 1)}
    mysql.run("delete from t where amount = 'n/a'")
    hop.record(rules, "t", hop.rule("positive", "ROW_CONDITION", condition="amount >= 0"))
    dq_run(*split)
    assert good.read_text().split() == ["amount", "1.5"]


def test_what_cannot_be_guarded_is_refused_and_the_rest_is_left_alone(mysql, tmp_path):
    mysql.run(
        "create table t (day date, at time, n int, x text, doc json)",
        """insert into t values ('2024-01-31', '10:00', 5, '5', '{"ok": true, "n": 5}')""",
        "create table words as select '5' as n",
    )
    refused = {
        "day + 1 > 0": "uses day, a date or time, as a number",
        "day > n": "compares a date or time with a value of another type",
        "at > x": "compares a date or time with a value of another type",
        "n in (select * from words)": "Name its columns",
        "exists (select 1 from t join words using (n))": "joins by n, which is a number on one side only",
        "exists (select 1 from t natural join words)": "Write it with ON",
        "nowhere > 0": "Unknown column 'nowhere'",
        "n >": "error in your SQL syntax",
        "n <> ''": "a text that is no number is used as one",
    }
    sound = (
        *("day + interval 1 day = '2024-02-01'", "day between 20240101 and '2024-12-31'", "at > '09:00'", "x < 'a'"),
        *("json_extract(doc, '$.ok') = true", "json_extract(doc, '$.n') * 2 = 10", "n = '5'", "n & 0x01"),
        *("exists (select 1 from t join t as other using (n, x))", "date_add(day, interval '1:30' hour_minute) > day"),
        *("case x when '5' then true end", "timestampdiff(day, day, '2024-02-01') = 1", "count(x) over () = 1"),
        *("x regexp '5'", "day < utc_date()", "x like '5' escape '!'"),
        *["doc->>'$.n' > 4", "doc->'$.n' in (5, 6)"] * (mysql.engine == "mysql"),
    )
    done = measured(mysql, tmp_path, *(hop.rule(sql, "ROW_CONDITION", condition=sql) for sql in (*refused, *sound)))
    assert outcomes(done) == dict.fromkeys(refused, ("error", None)) | dict.fromkeys(sound, ("pass", 0))
    assert [sql for sql, words in refused.items() if words not in done.results[sql]["message"]] == []


def test_a_float_is_the_shortest_number_that_reads_back_as_it(mysql, tmp_path):
    numbers = ("51.50735", "-0.12775828", "16777216", "0.1", "0", "1000.00006", "1.2345678e-20", "9.999999e25")
    mysql.run(
        "create table t (id int, x float)",
        f"insert into t values {', '.join(f'({place}, {number})' for place, number in enumerate(numbers))}",
        "insert into t values (99, 3.402823466e38)",
    )
    rules = [
        hop.rule("listed", "ALLOWED_VALUES", "x", values=list(numbers)),
        hop.rule("below", "RANGE", "x", max="51.507349", where="id = 0"),
        hop.rule("sum", "STATISTIC", "x", statistic="sum", min="51.37959172", max="51.37959172", where="id < 2"),
        hop.rule("top", "STATISTIC", "x", statistic="max", min="51.50735", max="51.50735", where="id < 2"),
        *(hop.rule(one, "RANGE", "x", min=one, max=one, where=f"id = {place}") for place, one in enumerate(numbers)),
    ]
    assert list(outcomes(measured(mysql, tmp_path, *rules)).values()) == [
        *[("fail", 1), ("fail", 1), ("pass", None), ("pass", None)],
        *[("pass", 0)] * len(numbers),
    ]


def test_long_runs_of_blanks_and_large_json(mysql, tmp_path):
    mysql.run(
        "create table t (id int, x longtext, doc json)",
        "insert into t values (1, concat('a', repeat(' ', 800), 'b'), json_array(repeat('a', 400000))), "
        "(null, concat('\\t', repeat(' ', 20000), 'é \\n'), json_array(repeat('b', 400000))), "
        "(null, repeat(' \\r', 10000), json_array(repeat('c', 400000)))",
    )
    table, rules = ("--table", "t", *mysql.arguments, "--format", "json"), tmp_path / "rules"
    (watched,) = dq_run("monitor", *table).results.values()
    assert (watched["status"], watched["evaluated_rows"]) == ("skip", 3), watched["message"]
    (profiled,) = dq_run("profile", *table).json["subjects"]
    assert [field["distinct"] for field in profiled["profile"]] == [1, 3, 3]

    hop.record(
        rules,
        "t",
        hop.rule("filled", "NOT_EMPTY_STRING", "x", trim=True),
        hop.rule("repeats", "UNIQUE", "doc", count="extra"),
        hop.rule("short", "MAX_LENGTH", "doc", max=9, severity="WARNING"),
    )
    done = dq_run("measure", rules, *mysql.arguments, "--show-rows", "5", "--format", "json")
    assert outcomes(done) == {"filled": ("fail", 1), "repeats": ("pass", 0), "short": ("warn", 3)}
    assert len(done.results["short"]["failing_rows"]) == 3
    good = tmp_path / "good.parquet"
    dq_run("split", rules, *mysql.arguments, "--good", good, "--quarantine", tmp_path / "bad.parquet")
    assert duckdb.sql(f"select length(doc) from '{good}'").fetchall() == [(400004,)] * 2


RETYPED = {
    "text": "longtext",
    "longtext": "text",
    "tinytext": "mediumtext",
    "varbinary(9)": "varbinary(20)",
    "binary(4)": "blob",
    "longblob": "tinyblob",
    "decimal(9,2)": "decimal(9,2) unsigned",
    "decimal(8,2) unsigned": "decimal(8,2)",
    "double": "double unsigned",
    "datetime": "timestamp null",
    "timestamp null": "datetime",
    "mediumint": "int",
    "int": "mediumint",
    "mediumint unsigned": "mediumint",
}


def declare(path, types):
    path.write_text(yaml.safe_dump({"tables": {"t": {"columns": types}}}))
    return path


def retyped_columns(done):
    return sorted(issue["field"] for issue in done.json["issues"])


def test_the_schema_gate_tells_apart_the_types_that_share_a_usual_name(mysql, tmp_path):
    names = [f"c{place:02}" for place in range(len(RETYPED))]
    mysql.run(f"create table t ({', '.join(map(' '.join, zip(names, RETYPED, strict=True)))})")
    rules = declare(tmp_path / "dq.yml", dict.fromkeys(names))
    history = ("--history", tmp_path / "history.duckdb")
    validate = ("schema", "validate", rules, *mysql.arguments, "--format", "json")

    def drift():
        assert dq_run("schema", "harvest", rules, *mysql.arguments, *history).status == 0
        return retyped_columns(dq_run(*validate)), retyped_columns(dq_run(*validate, "--mode", "HARVEST_RUN", *history))

    assert dq_run("schema", "refresh", rules, *mysql.arguments).status == 0
    assert drift() == ([], [])
    measure = dq_run("measure", rules, *mysql.arguments, "--format", "json")
    assert measure.results["columns"]["status"] == "pass", measure.results["columns"]["message"]
    changes = (f"modify {name} {kind}" for name, kind in zip(names, RETYPED.values(), strict=True))
    mysql.run(f"alter table t {', '.join(changes)}")
    assert drift() == (names, names)


def test_a_usual_name_fits_each_type_that_it_stands_for(mysql, tmp_path):
    """Release 0.2 wrote these names into catalogs."""
    usual = {
        "longtext": "text",
        "tinytext": "varchar(255)",
        "varbinary(9)": "bytea",
        "decimal(9,2) unsigned": "numeric(9,2)",
        "mediumint unsigned": "integer",
        "datetime": "timestamp(0)",
        "tinyint(1)": "boolean",
    }
    mysql.run(f"create table t ({', '.join(f'`{kind}` {kind}' for kind in usual)})")
    rules, history = declare(tmp_path / "dq.yml", usual), ("--history", tmp_path / "history.duckdb")
    validate = ("schema", "validate", rules, *mysql.arguments, "--format", "json")
    assert retyped_columns(dq_run(*validate)) == []
    dq_run("schema", "harvest", rules, *mysql.arguments, *history)
    assert retyped_columns(dq_run(*validate, "--mode", "HARVEST_RUN", *history)) == []


def test_a_suggested_contract_shows_no_drift(mysql, tmp_path):
    types = (
        *RETYPED,
        "tinyint(1)",
        "bit(1)",
        "bit(9)",
        "year",
        "time",
        "json",
        "enum('a')",
        "float",
        "bigint unsigned",
    )
    mysql.run(
        f"create table t ({', '.join(f'c{place} {kind}' for place, kind in enumerate(types))})",
        "insert into t (c0) values ('a')",
    )
    contract = tmp_path / "t.odcs.yaml"
    dq_run("suggest", "--table", "t", *mysql.arguments, "--format", "odcs", "--output", contract)
    assert retyped_columns(dq_run("schema", "validate", contract, *mysql.arguments, "--format", "json")) == []
