"""Every check that dq reads, through the real Soda 3 and Soda 4 and through dq, on the same PostgreSQL tables."""

import random
from itertools import count
from math import ceil

import pytest

import dq_runner as dq
from dq_runner.formats.soda.named_formats import PATTERNS
from integration_tests.formats.support import odcs, write
from integration_tests.other_tools.support import (
    NAMES,
    NOW,
    ROWS,
    SEED,
    TABLES,
    assert_agreement,
    load_tables,
    run_tool,
)
from integration_tests.rule_cases import create

pytestmark = pytest.mark.slow

VARIABLES = {"NOW": f"{NOW.isoformat()}+00:00", "EARLIER": "2024-03-09T20:00:00+00:00", "least": "2"}
AGGREGATES = ["min", "max", "avg", "sum"]
LENGTHS = ["min_length", "max_length", "avg_length"]
SPREADS = ["stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop"]
MISSING = [("status", {}), ("status", {"missing values": ["N/A", ""]}), ("qty", {"missing values": [0, -1]})]
VALID = [
    ("status", {"valid values": ["new", "paid"]}),
    ("status", {"valid values": ["new", "paid"], "missing values": ["N/A"]}),
    ("status", {"invalid values": ["sent", "Paid"]}),
    ("qty", {"valid values": [1, 2, 3]}),
    ("qty", {"valid min": 0}),
    ("qty", {"valid min": 1, "valid max": 4, "invalid values": [2]}),
    ("amount", {"valid min": 0.5, "valid max": 60.25}),
    ("ratio", {"valid max": 0.5}),
    ("code", {"valid length": 3}),
    ("code", {"valid min length": 3}),
    ("code", {"valid max length": 3}),
    ("code", {"valid min length": 3, "valid max length": 4, "missing values": ["12"]}),
]
SHAPES = [
    *("0", "-0", "+12", "- 5", " 7 ", "1.5", "-1,5", ".5", "1.", "-0,0", "12 %", "-1.5%", "1,5%", "0%", "12 EUR", "1,5 usd"),
    *("1,234.50 USD", "1.234,50 EUR", "12/31/2024", "31.12.24", "2024-1-31", "2024-01-31", "20240131", "2024-W05-3"),
    *("2024-01-31T08:30:00Z", "2024-01-31 8:30+01:00", "2024-13-01", "2024-031", "23:59", "12:5:09.5", "24:00", "13:00:00"),
    *("123e4567-e89b-12d3-a456-426614174000", "123e4567e89b", "999.1.1.1", "1.2.3", "::1", "::", "1::", "fe80::1%eth0"),
    *("2001:db8:0:0:0:0:2:1", "2001:db8::2:1", "1:2:3:4:5:6:7", "1::2::3", "::ffff:10.0.0.1", "1:2::256.0.0.1"),
    *("a@b.co", "zoë+x@b-c.info", "a@b.museum", "a b@c.de", "555-1234", "+1 (555) 123-4567", "5551234"),
    *("4111111111111111", "4111-1111-1111-1111", "4111 1111 1111 1111", "411111111111", "x4111111111111111", "", "abc"),
]  # fmt: skip


@pytest.fixture(scope="module")
def shop(new_database):
    database = new_database("postgres")
    load_tables(database)
    database.execute(*create("shapes", "text text", SHAPES))
    return database


def sodacl_checks(table, chance):
    """(line, keys) for each."""

    def limit(most):
        low = chance.randrange(most)
        return chance.choice(
            [f"< {low}", f">= {low}", "= 0", f"between {low} and {most}", f"not between 1 and {low + 1}"]
        )

    def alerts(most):
        return {"warn": f"when > {chance.randrange(most // 2)}", "fail": f"when > {chance.randrange(most // 2, most)}"}

    ends = [(ROWS, 99), (1, ROWS), (1, 99), (0, 3)]
    ranges = [
        f"between {left}{low} and {high}{right}" for low, high in ends for left in ("", "(") for right in ("", ")")
    ]
    signs = [f"{sign} {ROWS}" for sign in ("=", "!=", "<>", "<", "<=", ">", ">=")]
    for threshold in [*signs, *ranges, *(f"not {one}" for one in ranges)] if table == "mixed" else ["> 0"]:
        yield f"row_count {threshold}", {}
        yield "row_count", {chance.choice(["warn", "fail"]): f"when {threshold}"}
    yield "row_count > ${least}", {"filter": "qty > ${least}"}
    yield "row_count < 999", {"warn": "when > 0"}
    patterns = [
        ("code", {"valid regex": "A-[0-9]"}),
        ("code", {"valid regex": "^[A-Z]-\\d+$", "missing regex": "^n/a"}),
        ("code", {"invalid regex": "%$"}),
        ("code", {"valid regex": "^\\w{4}$"}),
        ("code", {"valid format": "integer", "valid min": 8}),
        ("status", {"invalid format": "integer", "valid min length": 4}),
        ("other", {"valid max": 2, "include null": True}),
    ]
    missing = [*MISSING, ("code", {"missing regex": "^n/"}), ("code", {"missing format": "integer"})]
    for what, cases in (("missing", missing), ("invalid", VALID + patterns)):
        for column, keys in cases:
            yield f"{what}_count({column}) {limit(25)}", keys
            yield f"{what}_percent({column})", keys | alerts(70)
    yield "missing_percent(status) < 20%", {"filter": "qty > 1"}
    yield "invalid_percent(qty) < 30", {"valid max": 3, "filter": "flag"}
    for number, (column, keys) in enumerate([*MISSING, *VALID]):
        # Soda takes two metrics for one if they differ in nothing but their invalid values, so each gets a filter.
        yield f"valid_count({column}) {limit(40)}", keys | {"filter": f"{number} = {number}"}
    for columns in ("id", "status", "qty, other", "qty, other, flag"):
        yield f"duplicate_count({columns}) {limit(12)}", {}
        yield f"duplicate_percent({columns})", alerts(30)
    yield "duplicate_count(qty) = 0", {"filter": "other > 2"}
    for metric in AGGREGATES + SPREADS:
        for column in ("qty", "amount", "ratio"):
            yield f"{metric}({column}) {limit(8)}", {}
        yield f"{metric}(qty)", {"missing values": [6], "valid min": 1, "filter": "other < 4"} | alerts(8)
    for metric in LENGTHS:
        yield f"{metric}(status) {limit(6)}", {}
        yield f"{metric}(code) {limit(6)}", {"missing values": ["12", "x A-1 y"]}
    for share in (0, 0.25, 0.5, 0.9, 1):
        yield f"percentile(amount, {share}) {limit(70)}", {}
    for column in ("day", "seen", "zoned"):
        for age in ("12h", "20h30m", "1d15h30m", "1d16h", "9d"):
            yield f"freshness({column}) < {age}", {}
        yield f"freshness({column}, EARLIER)", {"warn": "when > 1h", "fail": "when > 2d", "filter": "qty > 0"}
    yield "values in (id) must exist in parents (id)", {}
    yield "values in (id, other) must exist in parents (id, other)", {}
    yield "values in (qty) must not exist in parents (id)", {}
    yield "row_count same as parents", {}
    yield f"row_count same as {table}", {}
    for levels in ({}, alerts(20), {"warn": "when > 0"}):
        yield "failed rows", {"fail condition": "qty < other or status = 'N/A'"} | levels
        yield "failed rows", {"fail query": f"select * from {table} where qty > ${{least}}"} | levels
    yield f"spread {limit(12)}", {"spread expression": "max(qty) - min(other)"}
    yield "paid", {"paid query": f"select count(*) from {table} where status = 'paid';"} | alerts(16)
    yield f"mean {limit(60)}", {"mean query": f"select avg(amount) from {table}"}


def schema_checks():
    typed = {
        "id": "integer",
        "amount": "numeric",
        "ratio": "decimal",
        "status": "text",
        "code": "text",
        "seen": "timestamp",
    }
    every = dict.fromkeys(NAMES)
    for keys in (
        {"when required column missing": ["id", "qty"]},
        {"when required column missing": ["id", "gone"]},
        {"when required column missing": ["ID"]},
        {"when forbidden column present": ["pii%", "*_secret"]},
        {"when forbidden column present": ["%mou%"]},
        {"when forbidden column present": ["stat"]},
        {"when wrong column type": typed},
        {"when wrong column type": {"code": "character varying", "zoned": "timestamptz", "ratio": "double precision"}},
        {"when wrong column type": {"id": "bigint"}},
        {"when wrong column type": {"zoned": "timestamp without time zone"}},
        {"when wrong column type": {"gone": "integer"}},
        {"when wrong column index": {"id": 0, "other": 2}},
        {"when wrong column index": {"id": 1}},
        {"when mismatching columns": every | {"id": "integer"}},
        {"when mismatching columns": {"id": "integer"}},
        {"when mismatching columns": every | {"note": "text"}},
        {"when mismatching columns": every | {"note": "text"}, "with optional columns": ["note"]},
    ):
        yield "schema", {"fail": keys}
        yield "schema", {"fail": {"when mismatching columns": every}, "warn": keys}


def test_sodacl_gives_soda_3s_verdicts_and_values(shop, tmp_path):
    chance, numbers = random.Random(SEED), count()

    def named(checks):
        return [{line: {"name": f"c{next(numbers)}", **keys}} for line, keys in checks]

    first = {f"checks for {table}": named(sodacl_checks(table, chance)) for table in TABLES}
    first["checks for large"] = named([("missing_percent(id) = 0", {}), ("missing_count(id) = 0", {})])
    first["checks for shapes"] = named(("invalid_count(text) = 0", {"valid format": name}) for name in PATTERNS)
    narrowed = ["row_count > 9", "missing_percent(qty) < 10", "duplicate_count(id) = 0", "avg(amount) > 1"]
    second = {
        "variables": {"most": "3"},
        "filter mixed [small]": {"where": "other < ${most}"},
        "filter parents [low]": {"where": "id < 3"},
        "configurations for mixed": {"valid values for status": ["new"], "missing values for status": ["N/A"]},
        "checks for mixed [small]": named(
            [(line, {}) for line in narrowed]
            + [("failed rows", {"fail condition": "qty > 3"}), ("n > 0", {"n query": "select count(*) from mixed"})]
        ),
        "checks for mixed": named(
            [
                ("invalid_count(status) = 0", {"valid values": ["paid"]}),
                ("missing_count(status) = 0", {}),
                *schema_checks(),
            ]
        ),
        "checks for blank": named([("row_count same as parents [low]", {})]),
        "checks": named([("failed rows", {"fail query": "select * from parents where status is null"})]),
        "for each dataset T": {
            "datasets": ["include %e%", "exclude lar%", "blank"],
            "checks": [{"row_count > 3": {"name": "rows of ${T}"}}],
        },
    }
    files = [write(tmp_path, "first.yml", first), write(tmp_path, "second.yml", second)]
    target = shop.target
    source = {"type": "postgres", "host": target["host"], "port": target["port"], "username": target["user"]}
    source |= {"password": "", "database": target["dbname"], "schema": "public"}
    connection = write(tmp_path, "configuration.yml", {"data_source shop": source})

    theirs = run_tool("soda3", tmp_path, files=files, connection=connection, variables=VARIABLES)
    report = dq.measure(files, connect=str(connection), var=VARIABLES)

    signless = {result.name for result in report.results if result.type == "RECONCILE"}
    theirs |= {name: [theirs[name][0], abs(theirs[name][1])] for name in signless}
    ages = {result.name for result in report.results if result.type == "FRESHNESS" and result.value is not None}
    theirs |= {name: [theirs[name][0], ceil(theirs[name][1])] for name in ages}
    assert_agreement(theirs, report, has_value=lambda result: result.type != "SCHEMA")
    assert len(theirs) == 651
    assert {verdict for verdict, _ in theirs.values()} == {"pass", "warn", "fail", "not evaluated"}


def test_a_custom_rule_of_odcs_means_what_it_does_in_a_contract_of_soda_3(shop, tmp_path):
    checks = [
        (None, {"type": "rows_exist"}),
        (None, {"type": "row_count", "must_be_between": [1, ROWS]}),
        (None, {"type": "row_count", "must_not_be": ROWS, "filter_sql": "1 = 1"}),
        (None, {"type": "duplicate_percent", "columns": ["qty", "other"], "must_be_less_than": 1}),
        (None, {"type": "metric_expression", "metric": "span", "expression_sql": "max(qty) - min(qty)", "must_be": 8}),
        (
            None,
            {
                "type": "metric_query",
                "metric": "n",
                "query_sql": "select count(*) from mixed",
                "must_be_greater_than": 99,
            },
        ),
        ("id", {"type": "no_duplicate_values"}),
        ("id", {"type": "no_invalid_values", "valid_values_reference_data": {"dataset": "parents", "column": "id"}}),
        ("qty", {"type": "no_missing_values"}),
        ("qty", {"type": "invalid_percent", "valid_min": 0, "must_be_less_than_or_equal_to": 20}),
        ("status", {"type": "missing_count", "missing_values": ["N/A"], "must_be_greater_than_or_equal_to": 3}),
        ("code", {"type": "no_invalid_values", "valid_regex_sql": "^A"}),
        ("amount", {"type": "avg", "must_be_between": [10, 60]}),
        ("seen", {"type": "freshness_in_days", "must_be_less_than": 2}),
    ]
    theirs_by_column, ours_by_column = ({name: [] for name in (None, *NAMES)} for _ in range(2))
    for number, (column, keys) in enumerate(checks):
        theirs_by_column[column].append(keys | {"name": f"c{number}"})
        ours_by_column[column].append(
            {"type": "custom", "engine": "soda", "name": f"c{number}", "implementation": keys}
        )
    columns = [{"name": name, "checks": theirs_by_column[name]} for name in NAMES]
    contract = {"dataset": "mixed", "data_source": "shop", "columns": columns, "checks": theirs_by_column[None]}
    properties = [{"name": name, "quality": ours_by_column[name]} for name in NAMES]
    ours = odcs({"name": "mixed", "properties": properties, "quality": ours_by_column[None]})
    login = {"host": shop.target["host"], "port": shop.target["port"], "user": shop.target["user"], "password": ""}
    source = {"name": "shop", "type": "postgres", "connection": login | {"database": shop.target["dbname"]}}
    connection = write(tmp_path, "source.yml", source)

    theirs = run_tool(
        "soda3_contract", tmp_path, contract=write(tmp_path, "contract.yml", contract), connection=connection
    )
    report = dq.measure(write(tmp_path, "odcs.yml", ours), connect=str(connection), implied=False)

    assert len(theirs) == len(checks)
    assert_agreement(theirs, report, has_value=lambda result: result.type != "FRESHNESS")


def underscored(keys):
    return {key.replace(" ", "_"): value for key, value in keys.items()}


def contract_checks(table, chance):
    """(column or None, type, keys) for each."""

    def limit(most, **more):
        key = chance.choice(["less_than", "less_than_or_equal", "greater_than", "greater_than_or_equal"])
        return {
            "threshold": {f"must_be_{key}": chance.randrange(most), "level": chance.choice(["fail", "warn"]), **more}
        }

    def two_levels(most, **more):
        additional = {"must_be_less_than": chance.randrange(most // 2), "level": "warn"}
        return {"threshold": {"must_be_less_than": chance.randrange(most // 2, most), "additional": additional, **more}}

    yield None, "row_count", {}
    yield None, "row_count", {"must_be_greater_than": 999}
    yield None, "row_count", {"filter": "qty > ${var.least}", "threshold": {"must_be_less_than": "${var.most}"}}
    for key in ("must_be", "must_not_be"):
        yield None, "row_count", {"threshold": {key: ROWS}}
    for low, high in [(ROWS, 99), (1, ROWS), (1, 99)] if table == "mixed" else []:
        for lower, upper in ((a, b) for a in ("", "_or_equal") for b in ("", "_or_equal")):
            between = {f"greater_than{lower}": low, f"less_than{upper}": high}
            yield None, "row_count", {"threshold": {"must_be_between": between}}
            outside = {f"less_than{lower}": low, f"greater_than{upper}": high}
            yield None, "row_count", {"threshold": {"must_be_not_between": outside}}
    missing = [(column, underscored(keys)) for column, keys in MISSING]
    missing += [("code", {"missing_format": {"name": "none", "regex": "^n/"}}), ("other", {})]
    valid = [(column, underscored(keys)) for column, keys in VALID]
    valid += [("code", {f"{side}_format": {"name": "part", "regex": "A-[0-9]"}}) for side in ("valid", "invalid")]
    valid += [("other", {}), ("other", {"valid_values": [1]})]
    reference = {"valid_reference_data": {"dataset": "shop/${var.database}/public/parents", "column": "id"}}
    for kind, cases in (("missing", missing), ("invalid", [*valid, ("id", reference)]), ("duplicate", missing)):
        for column, keys in cases:
            yield column, kind, keys
            yield column, kind, keys | limit(25)
            yield column, kind, keys | two_levels(90, metric="percent") | {"filter": "ratio > 0.2"}
    for columns in (["id"], ["qty", "other"]):
        yield None, "duplicate", {"columns": columns}
        yield None, "duplicate", {"columns": columns} | two_levels(60, metric="percent")
    for function in AGGREGATES:
        for column, keys in [
            ("amount", {}),
            ("other", {}),
            missing[2],
            ("qty", {"valid_min": 1, "missing_values": [-1, 6]}),
        ]:
            yield column, "aggregate", {"function": function} | keys | limit(9)
    for function in LENGTHS:
        yield "status", "aggregate", {"function": function, "missing_values": [""]} | limit(6)
    for column in ("day", "seen", "zoned"):
        for unit, age in (("hour", 18), ("minute", 3810), ("day", 9)):
            for key in ("must_be_less_than", "must_be_less_than_or_equal"):
                yield (
                    None,
                    "freshness",
                    {"column": column, "now_variable": "NOW", "threshold": {key: age, "unit": unit}},
                )
    query = f"select * from {table} where qty > 2"
    for keys in ({"expression": "qty < other"}, {"expression": "qty < other", "filter": "flag"}, {"query": query}):
        yield None, "failed_rows", keys
        yield None, "failed_rows", keys | two_levels(24)
    yield None, "failed_rows", {"expression": "qty < other"} | limit(50, metric="percent")
    yield (
        None,
        "failed_rows",
        {"query": query, "rows_tested_query": f"select count(*) from {table}"} | limit(60, metric="percent"),
    )
    yield None, "metric", {"expression": "max(qty) - min(other)"} | limit(9)
    yield "qty", "metric", {"expression": "sum(qty)", "filter": "flag"} | limit(99)
    yield None, "metric", {"query": f"select count(*), 5 from {table}"} | two_levels(99)


def test_contracts_give_soda_4s_verdicts_and_values(shop, tmp_path):
    chance, numbers, target = random.Random(SEED), count(), shop.target

    def contract(table, checks, columns=None, **more):
        columns = columns or [{"name": name} for name in NAMES]
        defaults = {"valid_max": 3, "missing_values": [0]}
        columns = [column | (defaults if column["name"] == "other" else {}) for column in columns]
        document = {"dataset": f"shop/{target['dbname']}/public/{table}", "columns": columns, **more}
        document["variables"] = {
            "least": None,
            "NOW": None,
            "most": {"default": 30},
            "database": {"default": target["dbname"]},
        }
        for column, kind, keys in checks:
            holder, name = next((one for one in columns if one["name"] == column), document), f"c{next(numbers)}"
            holder.setdefault("checks", []).append({kind: {"name": name, "qualifier": name, **keys}})
        return write(tmp_path, f"{next(numbers)}.yml", document)

    files = [contract(table, contract_checks(table, chance)) for table in TABLES]
    narrowed = [
        (None, "row_count", {}),
        ("qty", "missing", {}),
        (None, "metric", {"expression": "count(*)", "threshold": {"must_be": 1}}),
    ]
    narrowed += [(None, "failed_rows", {"query": "select * from mixed"})]
    files += [
        contract("mixed", narrowed, filter="other < 3"),
        contract("large", [("id", "missing", {"threshold": {"must_be": 0, "metric": "percent"}})], [{"name": "id"}]),
    ]
    eased = [{}, {"allow_extra_columns": True}, {"allow_other_column_order": True}]
    eased += [eased[1] | eased[2], {"threshold": {"level": "warn"}}]
    for changed in (
        {},
        {"id": {"data_type": "int"}, "code": {"data_type": "varchar", "character_maximum_length": 20}},
        {"id": {"data_type": "bigint"}},
        {"code": {"data_type": "varchar", "character_maximum_length": 21}},
        {"amount": {"data_type": "decimal", "numeric_precision": 10, "numeric_scale": 2}},
        {"amount": {"data_type": "numeric", "numeric_precision": 10, "numeric_scale": 1}},
        {"amount": {"data_type": "numeric", "numeric_precision": 10}},
        {"amount": {"data_type": "numeric", "numeric_precision": 11}},
        {"id": {"name": "ID"}},
    ):
        files.append(
            contract("mixed", [(None, "schema", {})], [{"name": name} | changed.get(name, {}) for name in NAMES])
        )
    for names in (NAMES[:3], NAMES[::-1], NAMES[3::-1], [*NAMES, "gone"]):
        files.append(contract("mixed", [(None, "schema", keys) for keys in eased], [{"name": name} for name in names]))
    login = {"host": target["host"], "port": target["port"], "user": target["user"], "password": "unused"}
    source = {"type": "postgres", "name": "shop", "connection": login | {"database": target["dbname"]}}
    connection, variables = write(tmp_path, "source.yml", source), {key: VARIABLES[key] for key in ("NOW", "least")}

    theirs = run_tool("soda4", tmp_path, files=files, connection=connection, variables=variables)
    report = dq.measure(files, connect=str(connection), var=variables)

    assert theirs.pop("errors") == []
    assert_agreement(theirs, report, has_value=lambda result: result.type not in ("SCHEMA", "FRESHNESS"))
    assert len(theirs) > 400
    assert {verdict for verdict, _ in theirs.values()} == {"pass", "warn", "fail", "not evaluated"}
