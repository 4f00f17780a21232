"""ODCS contracts on each engine: metrics, operators, SQL, custom rules and what a schema implies."""

import json

import pytest

from integration_tests.formats.support import Says, measure, odcs, outcomes, results, write
from tests.support import shared

TABLES = """
create table t (n int, code text, price float8, day date, doc json, tags text[]);
insert into t values (1, 'a', 0.3, '2020-01-01', '{"city": "X", "zip": "1"}', array['a', 'a']),
    (2, 'a', 1.25, '2999-01-01', '{"zip": "2"}', array['a']), (3, 'a', -1, null, null, null),
    (4, '', 10, null, null, array['a', 'b', 'c']), (null, null, null, null, null, null),
    (null, 'N/A', null, null, null, null);
create table parents (id int, kind text); insert into parents values (1, 'a'), (2, 'b'), (2, 'c');
create table nothing (x int);
create table "ShipLog" ("portCode" int, "order" int, "net kg" int);
insert into "ShipLog" values (1, 1, 1), (1, 1, 1), (null, null, null);
create table braces (x text); insert into braces values ('{{ 2*3 }}'), ('{% x'), ('{# y'), ('6');
create schema pp_access_views;
create table pp_access_views.tbl_1 (txn_ref_dt date, rcvr_id text, rcvr_cntry_code text);
insert into pp_access_views.tbl_1 values (current_date, 'r', 'NL'), (current_date, 'r', null), (current_date, 's', 'NL');
create table pp_access_views.receivers_master (id text, country_code text, receiver_name text, receiver_type text);
insert into pp_access_views.receivers_master values ('r', 'NL', null, 'shop');
create table pp_access_views.receiver_types as select 'person' as type_code;
create table hdb_resale_prices (month text, town text, flat_type text, block text, street_name text, storey_range text,
    floor_area_sqm float8, flat_model text, lease_commence_date int, remaining_lease text, resale_price float8);
insert into hdb_resale_prices values ('2017-01', 'A', '2 ROOM', '1', 'S', '01 TO 03', 44, 'M', 1979, '61 years', 1),
    ('2017-13', null, 'HUT', '1-', 'S', '01 TO 03', 200, 'M', 79, '61 years', 3000000);
"""


def metric(name, operator=None, unit=None, **arguments):
    return {"metric": name, **(operator or {"mustBe": 0}), "unit": unit, "arguments": arguments or None}


def sql(query, **operator):
    return {"type": "sql", "query": query, **operator}


def expressif(program, **more):
    implementation = {"version": "1", "kind": "predicate", "scope": "value", "program": program} | more
    return {"type": "custom", "engine": "expressif", "implementation": json.dumps(implementation)}


def own(**implementation):
    return {"type": "custom", "engine": "dq", "implementation": implementation}


def nulls(**operator):
    return metric("nullValues", operator)


CASES = {  # name: (property or None for the table, rule, outcome)
    "nulls": ("n", nulls(mustBe=0), ("fail", 2)),
    "made-up metric": ("n", metric("oddValues"), Says("'oddValues' is not in the ODCS library")),
    "other engine": (
        "n",
        {"type": "custom", "engine": "montecarlo", "implementation": "x"},
        Says("the engine montecarlo"),
    ),
    "text": ("n", {"type": "text", "description": "Be good"}, ("skip", None)),
    "empty is no null": ("code", nulls(mustBe=1), ("pass", 1)),
    "not be": ("n", nulls(mustNotBe=2), ("fail", 2)),
    "greater": ("n", nulls(mustBeGreaterThan=2), ("fail", 2)),
    "greater or equal": ("n", nulls(mustBeGreaterOrEqualTo=2), ("pass", 2)),
    "less": ("n", nulls(mustBeLessThan=2), ("fail", 2)),
    "less or equal": ("n", nulls(mustBeLessOrEqualTo=2), ("pass", 2)),
    "between": ("n", nulls(mustBeBetween=[1, 3]), ("pass", 2)),
    "between leaves out its ends": ("n", nulls(mustBeBetween=[2, 3]), ("fail", 2)),
    "not between": ("n", nulls(mustNotBeBetween=[1, 3]), ("fail", 2)),
    "not between at an end": ("n", nulls(mustNotBeBetween=[2, 3]), ("pass", 2)),
    "two operators": ("n", nulls(mustBeGreaterThan=0, mustBeLessThan=2), ("fail", 2)),
    "percent passes": ("n", metric("nullValues", {"mustBeBetween": [33, 34]}, "percent"), ("pass", 2)),
    "percent fails": ("n", metric("nullValues", {"mustBeLessThan": 5}, "percent"), ("fail", 2)),
    "warning": ("n", nulls(mustBe=0) | {"severity": "warning"}, ("warn", 2)),
    "missing": ("code", metric("missingValues", missingValues=["", "N/A"]), ("fail", 2)),
    "missing with null": ("code", metric("missingValues", missingValues=[None, "N/A"]), ("fail", 2)),
    "missing on numbers": ("n", metric("missingValues", missingValues=[None, "", 4]), ("fail", 3)),
    "invalid": ("code", metric("invalidValues", validValues=["a"]), ("fail", 3)),
    "invalid with null listed": ("code", metric("invalidValues", validValues=["a", None]), ("fail", 2)),
    "invalid by pattern": ("code", metric("invalidValues", pattern="/"), ("fail", 5)),
    "invalid by both": ("code", metric("invalidValues", validValues=["a", "N/A", None], pattern="^[a-z]"), ("fail", 3)),
    "duplicates": ("code", metric("duplicateValues"), ("fail", 2)),
    "nulls are duplicates": ("n", metric("duplicateValues"), ("fail", 1)),
    "duplicate keys": (None, metric("duplicateValues", properties=["code", "day"]), ("pass", 0)),
    "rows": (None, metric("rowCount", {"mustBe": 6}), ("pass", 6)),
    "3.0 duplicates": ("code", {"rule": "duplicateCount", "mustBeLessThan": 3}, ("pass", 2)),
    "3.0 values": ("code", {"rule": "validValues", "validValues": ["a"]}, ("fail", 3)),
    "sql": ("n", sql("select count(*) from {object} where {property} > 1;", mustBe=3), ("pass", 3)),
    "sql 3.0": ("n", sql('select max(${table}.${column}) from "${object}"', mustBe=3), ("fail", 4)),
    "sql by logical names": (None, sql("select count(*) from things join parents on n = id", mustBe=3), ("pass", 3)),
    "sql boolean": (None, sql("select count(*) > 9 from t", mustBe=True), ("fail", False)),
    "sql text": (None, sql("select min(code) from t where n = 1", mustBe="a"), ("pass", "a")),
    "sql null": (None, sql("select max(n) from t where false", mustNotBe=1), ("fail", None)),
    "sql write": (None, sql("delete from t", mustBe=0), Says("refused")),
    "sql broken": (None, sql("select nope from t", mustBe=0), Says("The query failed")),
    "own": ("price", own(type="range", min=0, max=5), ("fail", 2)),
    "own with operator": ("price", own(type="range", min=0) | {"mustBeLessThan": 2}, ("pass", 1)),
    "own on table": (None, own(type="references", field="n", to="parents", to_field="id", where="n < 4"), ("fail", 1)),
    "own misspelt": ("price", own(type="range", mni=0), Says("no parameter 'mni'")),
    "no precedence": ("n", expressif("null |OR positive |AND even"), ("fail", 4)),
    "groups": ("n", expressif("null |OR {positive |AND even}"), ("fail", 2)),
    "xor": ("n", expressif("odd |XOR greater-than(2)"), ("fail", 4)),
    "negation": ("code", expressif("!empty-or-null"), ("fail", 2)),
    "interval": ("n", expressif("within-interval([1;4[)"), ("fail", 3)),
    "integer": ("price", expressif("is-integer |AND positive-or-zero"), ("fail", 5)),
    "ignores case": ("code", expressif('starts-with(n) |AND ends-with("/a") |AND contains(/)'), ("fail", 5)),
    "any of": ("code", expressif('any-of({"A", "n/a"}) |AND matches-regex("^(A|x)$")'), ("fail", 3)),
    "case": ("code", expressif("lower-case |AND !equivalent-to(A)"), ("fail", 4)),
    "time": ("day", expressif("null |OR {in-the-past |AND after(2019-12-31)}"), ("fail", 1)),
    "misfit": ("day", expressif("even"), Says("does not fit day")),
    "unknown predicate": ("n", expressif("prime"), ("skip", None)),
    "expression": ("n", expressif("sum", kind="expression", scope="dataset"), ("skip", None)),
    "bad program": ("n", expressif("{even"), Says("needs a closing bracket")),
    "nested": ("doc.city", nulls(mustBe=5), ("pass", 5)),
}


def cases_contract():
    quality = {}
    for name, (field, rule, _) in CASES.items():
        quality.setdefault(field, []).append({"id": name, **rule})
    properties = [
        {"name": f"the_{name}" if name == "price" else name, "physicalName": name, "quality": quality[name]}
        for name in ("n", "code", "price", "day")
    ]
    properties.append(
        {"name": "doc", "properties": [{"name": "town", "physicalName": "city", "quality": quality["doc.city"]}]}
    )
    checks = [metric("nullValues"), metric("duplicateValues"), sql("select count({property}) from {object}", mustBe=2)]
    return odcs(
        {"name": "things", "physicalName": "t", "properties": properties, "quality": quality[None]},
        {"name": "nothing", "properties": [{"name": "x", "quality": [metric("nullValues", unit="percent")]}]},
        {
            "name": "ShipLog",
            "properties": [{"name": name, "quality": checks} for name in ("portCode", "order", "net kg")],
            "quality": [sql("select sum(portcode) from ShipLog", mustBe=2)],
        },
        {
            "name": "braces",
            "properties": [
                {
                    "name": "x",
                    "quality": [
                        metric("invalidValues", validValues=["{{ 2*3 }}", "{% x", "{# y"])
                        | {"description": "{{ 1/0 }}"}
                    ],
                }
            ],
        },
    )


IMPLIED = """
apiVersion: v3.2.0
kind: DataContract
id: implied
version: 1.0.0
schema:
  - name: implied
    physicalName: t
    relationships: [{from: [implied.n, implied.code], to: [folks.key, folks.kind]}]
    properties:
      - name: n
        required: true
        unique: true
        logicalTypeOptions: {minimum: 2, exclusiveMaximum: 4, multipleOf: 2}
        relationships: [{to: schema/folks_id/properties/key_id}]
      - name: code
        enum: [{value: a}, {value: N/A}]
        logicalTypeOptions: {minLength: 1, maxLength: 2, pattern: a, format: email}
      - {name: price, logicalTypeOptions: {multipleOf: 0.1, minimum: 0.3, exclusiveMinimum: true}}
      - {name: day, logicalType: date, logicalTypeOptions: {maximum: 2030-01-01, format: yyyy-MM-dd}}
      - name: doc
        logicalTypeOptions: {required: [city], minProperties: 2, maxProperties: 2}
      - name: tags
        logicalTypeOptions: {minItems: 2, maxItems: 2, uniqueItems: true}
        items: {required: true}
  - name: folks
    id: folks_id
    physicalName: parents
    properties: [{name: key, id: key_id, physicalName: id, primaryKey: true}]
slaProperties: [{property: latency, value: 1, unit: y, element: implied.day}]
"""


@pytest.fixture(scope="module")
def loaded(engine, new_database):
    database = new_database(engine)
    database.execute(TABLES)
    return database


@pytest.fixture(scope="module")
def report(loaded, tmp_path_factory):
    path = write(tmp_path_factory.mktemp("odcs"), "cases.yaml", cases_contract())
    return measure(loaded, path, implied=False)


@pytest.fixture(scope="module")
def implied(loaded, tmp_path_factory):
    path = write(tmp_path_factory.mktemp("odcs"), "implied.yaml", IMPLIED)
    return measure(loaded, path)


@pytest.mark.parametrize("name", CASES)
def test_rule(name, report):
    assert outcomes(report, "things")[name] == CASES[name][2]


def test_a_percentage_of_no_rows_has_no_verdict(report):
    assert outcomes(report, "nothing") == {"nothing_x_nullValues": Says("no rows to take a share of")}


def test_g01_names_that_need_quotes(report):
    assert list(outcomes(report, "ShipLog").values()) == [("fail", 1), ("fail", 1), ("pass", 2)] * 3 + [("pass", 2)]


def test_g07_contract_text_is_no_template(report, loaded):
    (result,) = results(report, "braces").values()
    assert loaded.rows(result.failed_rows_sql) == [("6",)]
    assert result.description == "{{ 1/0 }}"


def test_the_published_contract_with_most_rules(loaded):
    report = measure(loaded, shared("samples/odcs/hdb_resale.yaml"), implied=False)
    failed, passed = ("fail", 1), ("pass", 0)
    expected = [*[failed] * 4, passed, ("pass", 1), *[failed] * 4, ("pass", 2), passed]
    assert list(outcomes(report, "hdb_resale_prices").values()) == expected


def test_what_a_schema_implies(implied):
    found = {name.removeprefix("implied_"): outcome for name, outcome in outcomes(implied, "implied").items()}
    assert found.pop("day_latency")[0] == "fail"
    assert found == {
        **{"relationship": ("fail", 3), "n_required": ("fail", 2), "n_unique": ("pass", 0), "n_minimum": ("fail", 1)},
        **{"n_exclusiveMaximum": ("fail", 1), "n_multipleOf": ("fail", 2), "n_relationship": ("fail", 2)},
        **{"code_enum": ("fail", 1), "code_minLength": ("fail", 1), "code_maxLength": ("fail", 1)},
        **{"code_pattern": ("fail", 2), "code_format": ("fail", 5)},
        **{"price_minimum": ("fail", 2), "price_multipleOf": ("fail", 1), "day_maximum": ("fail", 1)},
        **{"doc_minProperties": ("fail", 1), "doc_maxProperties": ("pass", 0), "doc.city_required": ("fail", 1)},
        **{"tags_minItems": ("fail", 1), "tags_maxItems": ("fail", 1), "tags_uniqueItems": ("fail", 1)},
        "tags_required": ("pass", 0),
        "columns": ("pass", 0),
    }
    assert outcomes(implied, "folks") == {
        "folks_columns": ("pass", 0),
        "folks_primaryKey": ("fail", 2),
        "folks_key_required": ("pass", 0),
    }


@pytest.mark.parametrize(
    ("name", "outcome"), [("u8", ("pass", 0)), ("u128", ("pass", 0)), ("uint8", Says("uint8 is unknown"))]
)
def test_an_integer_format_is_checked_or_refused(loaded, tmp_path, name, outcome):
    contract = IMPLIED.replace("- name: n\n", "- name: n\n        logicalType: integer\n")
    contract = contract.replace("multipleOf: 2}", f"format: {name}}}")
    assert outcomes(measure(loaded, write(tmp_path, "c.yaml", contract)), "implied")["implied_n_format"] == outcome


def test_the_standards_full_example(loaded):
    implied = measure(loaded, shared("samples/odcs/full-example.odcs.yaml"), implied=True)
    found = outcomes(implied, "tbl") | outcomes(implied, "receivers")
    assert {name: outcome for name, outcome in found.items() if outcome[0] != "pass"} == {
        "tbl_primaryKey": ("fail", 2),
        "tbl_relationship": ("fail", 1),
        "tbl_rcvr_id_relationship": ("fail", 1),
        "tbl_rcvr_cntry_code_nullValues": ("fail", 1),
        "tbl_rowCount": ("fail", 3),
        "receivers_receiver_name_required": ("fail", 1),
        "receivers_receiver_type_relationship": ("fail", 1),
    }
    assert found["tbl_transaction_reference_date_latency"][0] == "pass"
