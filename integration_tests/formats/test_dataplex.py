"""Dataplex specs on each engine: the manual's examples, the published samples, counting, sampling and BigQuery SQL."""

import pytest
import yaml

from integration_tests.formats.support import Says, manual, measure, outcomes, results, write
from tests.support import shared

MANUAL = "dataplex-auto-data-quality.txt"
GOOD_ID = "12345678abcdefghijklmnop"
TABLES = f"""
create table transactions (transaction_timestamp timestamp, customer_id text, transaction_id text, currency_id text,
    amount float8, discount_pct float8, discount float8, "Note" text);
insert into transactions values
    ('2024-01-01', '{GOOD_ID}', 'a', 'USD', 1, 40, 40, 'x1'), ('2024-01-01', 'short', 'a', 'EUR', null, 0, 0, 'y'),
    ('2999-01-01', null, 'b', 'JPY', 3, 101, 101, null), ('2024-01-03', '{GOOD_ID}', null, null, 4, null, null, 'x2');
create schema dim_dataset; create schema other;
create table dim_dataset.dim_currency (id text, discount_pct float8, transaction_timestamp timestamp);
insert into dim_dataset.dim_currency values ('USD', 20, '2999-01-01'), ('JPY', 101, '2024-01-01');
create table other.codes as select 'EUR' as id;
create table numbers as select n, case when n > 10 then n end as most from generate_series(1, 100) as t (n);
create table many as select n from generate_series(1, 300000) as t (n);
create view many_view as select * from many;
create table stations (station_id int, address text, council_district int, power_type text, property_type text,
    number_of_docks int, footprint_length int, city_asset_number int);
insert into stations values (1, null, 99, null, null, 999, 0, 1), (1001, 'a', 1, 'solar', 'sidewalk', 10, 5, 7),
    (1002, 'a', 5, 'non-solar', 'roof', 12, 11, 8), (1003, null, null, 'wind', 'parkland', 14, 10, null),
    (1004, 'b', 5, 'solar', 'parkland', 12, 1, 8);
"""


def scan(table, *rules, **spec):
    resource = f"//bigquery.googleapis.com/projects/p/datasets/d/tables/{table}"
    return {"data": {"resource": resource}, "dataQualitySpec": {"rules": list(rules), **spec}}


def row(name, sql, **more):
    return {"name": name, "rowConditionExpectation": {"sqlExpression": sql}, **more}


def table(name, sql):
    return {"name": name, "tableConditionExpectation": {"sqlExpression": sql}}


def assertion(name, sql):
    return {"name": name, "sqlAssertion": {"sqlStatement": sql}}


def manual_sql_rules():
    """The manual's table of SQL rules, the three that need BigQuery itself among them."""
    lines = manual(MANUAL, "Rule type\tRule description", "Define data quality rules using the gcloud").splitlines()
    kinds = {"Row": row, "Table": table, "SQL": assertion}
    return [kinds[line.split()[0]](f"m{n}", line.split("\t")[2]) for n, line in enumerate(lines[1:], 1) if line]


def specs():
    null = {"column": "most", "nonNullExpectation": {}}
    low = {"column": "most", "rangeExpectation": {"minValue": "20", "strictMinEnabled": True}}
    sampled = [
        table("rows", "count(*) > 0"),
        assertion("again", "select * from ${data()}"),
        row("odd", "mod(n, 2) = 0"),
    ]
    return {
        "kinds": scan(
            "stations",
            {"name": "once", "column": "address", "uniquenessExpectation": {}},
            {"name": "powered", "column": "power_type", "regexExpectation": {"regex": ".*solar"}},
            {"name": "placed", "column": "property_type", "setExpectation": {"values": ["roof", "parkland"]}},
        ),
        "counting": scan(
            "numbers",
            null | {"name": "at", "threshold": 0.9},
            null | {"name": "above", "threshold": 0.901},
            null | {"name": "zero", "threshold": 0},
            low | {"name": "nulls-fail", "threshold": 0.85},
            low | {"name": "nulls-out", "threshold": 0.85, "ignoreNull": True},
            null | {"name": "off", "suspended": True},
            null | {"name": "unpicked", "attributes": {"tier": "tin"}},
            {"name": "max", "column": "n", "statisticRangeExpectation": {"statistic": "MAX", "maxValue": "100"}},
            filter='NOT attributes.tier = "tin"',
        ),
        "filtered": scan(
            "numbers",
            assertion("data", "SELECT * FROM ${data()} WHERE n > 40"),
            assertion("named", "SELECT * FROM `p.d.numbers` WHERE n > 40"),
            row("subquery", "n < (SELECT MAX(n) FROM ${data()})"),
            table("ratio", "COUNTIF(most IS NULL) / COUNT(*) = 0.2"),
            rowFilter='`N` <= 50 AND "a" = "a"',
        ),
        "sql": scan(
            "transactions",
            row("regex", r"REGEXP_CONTAINS(note, r'^x\d') AND ENDS_WITH(`NOTE`, '1')"),
            row("boundary", r"REGEXP_CONTAINS(note, r'\by\b')"),
            row("hours", "TIMESTAMP_DIFF(transaction_timestamp, DATETIME '2024-01-01', HOUR) = 48"),
            row("rounded", "ROUND(SAFE_DIVIDE(amount, 3), 1) = 0.3 AND NOT IS_NAN(amount)"),
            row("mapped", "currency_id IN (SELECT id FROM `my-project.lookup.currencies`)"),
            row("garbled", "amount >>> (("),
            assertion("writes", "DELETE FROM ${data()} WHERE true"),
            {"name": "template", "templateReference": {"name": "t"}},
        ),
        "sampled": scan("many", *sampled, samplingPercent=10),
        "sampled_view": scan("many_view", *sampled, samplingPercent=10),
        "missed": scan("numbers", null, samplingPercent=0.001),
    }


def published_specs():
    sample = yaml.safe_load(shared("samples/dataplex/data_quality_spec.yaml").read_text())
    return {
        "manual": scan(
            "transactions", *yaml.safe_load(manual(MANUAL, "rules:", "Create a data quality scan"))["rules"]
        ),
        "manual_sql": scan("transactions", *manual_sql_rules()),
        "sample": scan("stations", **sample) | {"dataQualitySpec": sample},
    }


@pytest.fixture(scope="module")
def measure_specs(engine, new_database, tmp_path_factory):
    database, folder = new_database(engine), tmp_path_factory.mktemp("specs")
    database.execute(TABLES)
    names = {"p.d": database.default_schema, "my-project.lookup.currencies": "other.codes"}

    def measure_all(specs):
        files = [write(folder, f"{name}.yaml", spec) for name, spec in specs.items()]
        return measure(database, *files, table_names=names)

    return measure_all


@pytest.fixture(scope="module")
def report(measure_specs):
    return measure_specs(specs())


@pytest.fixture(scope="module")
def published(measure_specs):
    return measure_specs(published_specs())


ERROR = Says("")
EXPECTED = {
    "manual": {
        "transaction_id_unique": ("fail", 3),
        "amount_not_null": ("fail", 1),
        "customer_id_regex": ("fail", 1),
        "currency_id_allowed_values": ("fail", 1),
        "discount_pct_range": ("fail", 1),
        "discount_pct_row_condition": ("fail", 3),
        "currency_id_row_condition": ("fail", 2),
        "table_condition": ("pass", True),
        "transaction_timestamp_row_condition": ("fail", 1),
        "sql_assertion": ("fail", 1),
    },
    "manual_sql": {
        **{"m1": ("fail", 3), "m2": ("fail", 2), "m3": ("pass", True), "m4": ("fail", 1)},
        **{"m5": ERROR, "m6": ERROR, "m7": ERROR, "m8": ("fail", 1), "m9": ("fail", 2)},
    },
    "kinds": {"once": ("fail", 4), "powered": ("fail", 2), "placed": ("fail", 2)},
    "counting": {
        **{"at": ("pass", 10), "above": ("fail", 10), "zero": ("fail", 10)},
        **{"nulls-fail": ("fail", 20), "nulls-out": ("pass", 10)},
        **{"off": ("skip", None), "unpicked": ("skip", None), "max": ("pass", 100)},
    },
    "filtered": {"data": ("fail", 10), "named": ("fail", 60), "subquery": ("fail", 1), "ratio": ("pass", True)},
    "sql": {
        **{"regex": ("fail", 3), "hours": ("fail", 3), "rounded": ("fail", 3), "mapped": ("fail", 3)},
        "boundary": ("fail", 3),
        "garbled": Says("cannot be translated from bigquery"),
        "writes": Says("refused"),
        "template": Says("Google's catalog"),
    },
    "missed": {"most_not_null": Says("holds none of the rows")},
    "sample": {
        "address_not_null": ("fail", 1),
        "council_district_range": ("fail", 1),
        "council_district_range_2": ("fail", 2),
        "power_type_regex": ("fail", 1),
        "property_type_allowed_values": ("fail", 1),
        "address_unique": ("fail", 3),
        "number_of_docks_statistic": ("pass", 12),
        "footprint_length_row_condition": ("fail", 1),
        "table_condition": ("pass", True),
        "sql_assertion": ("fail", 1),
    },
}


PUBLISHED = ("manual", "manual_sql", "sample")


@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in PUBLISHED])
def test_spec(name, report):
    assert outcomes(report, name) == EXPECTED[name]


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_spec(name, published):
    assert outcomes(published, name) == EXPECTED[name]


def test_counts(report):
    found = results(report, "counting")
    assert [(found[name].evaluated_rows, found[name].null_rows) for name in ("nulls-fail", "nulls-out")] == [
        (100, 10),
        (90, 10),
    ]


def test_the_scores_of_the_published_sample(published):
    document = next(subject for subject in published.subjects if subject.key == "dataplex/sample").document()
    assert (document["row_count"], document["score"]) == (4, 20)
    assert document["dimensions"]["validity"] == {"status": "fail", "score": 22.22}
    assert document["fields"]["number_of_docks"] == {"status": "pass", "score": 100}


@pytest.mark.parametrize("name", ["sampled", "sampled_view"])
def test_every_query_sees_the_same_sample(name, report):
    subject = next(subject for subject in report.subjects if subject.key == f"dataplex/{name}")
    assert subject.sample_percent == 10
    assert 29_000 < subject.row_count < 31_000
    assert (
        results(report, name)["again"].failed_rows == results(report, name)["odd"].evaluated_rows == subject.row_count
    )
