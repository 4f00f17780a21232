"""Values that one engine has a way of its own with. The table of cases and the oracle hold what all engines share."""

import pytest

from dq_runner import api
from dq_runner.macros.host import open_host
from integration_tests.conformance.cases import IDS, cases_for, load_cases
from tests import hop
from tests.support import dq_run


def results_of(database, folder, *rules, table="t", more=()):
    hop.record(folder, table, *rules)
    return dq_run("measure", folder, *database.arguments, "--format", "json", *more).results


def outcomes(results):
    return [(one["status"], one["failed_rows"]) for one in results.values()]


def test_keys_go_by_their_types_own_equality(postgres, tmp_path):
    postgres.execute(
        "create extension citext",
        "create table t (mail citext, span interval, place point)",
        "insert into t values ('A@x', '1 day', '(1,1)'), ('a@X', '24 hours', '(1,1)')",
        "create table parents as select 'a@x'::citext as mail",
    )
    results = results_of(
        postgres,
        tmp_path,
        hop.rule("unique", "UNIQUE", "mail"),
        hop.rule("distinct", "MIN_DISTINCT", "mail", min=2),
        hop.rule("known", "REFERENCES", "mail", to="parents"),
        hop.rule("exactly", "ALLOWED_VALUES", "mail", values="A@x"),
        hop.rule("spans", "UNIQUE", "span", count="extra"),
        hop.rule("places", "UNIQUE", "place"),
    )
    assert outcomes(results) == [("fail", 2), ("fail", None), ("pass", 0), ("fail", 1), ("fail", 1), ("fail", 2)]


def test_a_composite_with_null_members_is_a_value(postgres, tmp_path):
    postgres.execute(
        "create type pair as (a text, b text)",
        "create table t (x pair)",
        "insert into t values (row('x', null)), (row('x', null)), (row(null, null)), (null)",
    )
    rules = (
        hop.rule("filled", "NOT_NULL", "x"),
        hop.rule("share", "NULL_RATIO_MAX", "x", max_ratio=0.25),
        hop.rule("unique", "UNIQUE", "x"),
    )
    results = results_of(postgres, tmp_path, *rules)
    assert outcomes(results) == [("fail", 1), ("pass", 1), ("fail", 2)]
    assert [len(postgres.rows(one["failed_rows_sql"])) for one in results.values()] == [1, 1, 2]


@pytest.mark.parametrize("metric", ["sum", "mean"])
def test_floats_in_another_order_are_no_anomaly(metric, database, tmp_path):
    rule = hop.rule("usual", "ANOMALY", "x", metric=metric, seasonality="none", min_history=3, window=3)
    for values in ("(0.1), (0.2), (-0.3)",) * 3 + ("(-0.3), (0.2), (0.1)",):
        database.execute(
            "drop table if exists t", "create table t (x double precision)", f"insert into t values {values}"
        )
        result = results_of(database, tmp_path, rule, more=["--persist"])["usual"]
    assert (result["status"], result["value"]) == ("pass", 0)


def test_a_contracts_long_number_keeps_its_digits(duck, tmp_path):
    duck.execute("create table t as select 12345678901234567.89::decimal(38, 2) as x")
    rules = "".join(
        f"      - {{id: r{last}, type: sql, query: 'select sum(x) from {{object}}', mustBe: 12345678901234567.8{last}}}\n"
        for last in "89"
    )
    head = "apiVersion: v3.1.0\nkind: DataContract\nid: shop\nversion: '1'\nstatus: active\nschema:\n  - name: t\n    quality:\n"
    (tmp_path / "shop.odcs.yaml").write_text(head + rules)
    results = dq_run("measure", tmp_path / "shop.odcs.yaml", *duck.arguments, "--format", "json").results
    assert results["r8"]["status"] == "fail"
    assert results["r9"]["status"] == "pass"


def test_a_rule_that_a_declared_sample_misses_reads_all_rows(database, tmp_path):
    database.execute("create table t as select n, nullif(n, 777) as x from generate_series(1, 5000) as g (n)")
    (tmp_path / "spec.yaml").write_text(
        "samplingPercent: 1\nrules:\n"
        "  - {name: narrow, column: x, dimension: COMPLETENESS, nonNullExpectation: {}}\n"
        "rowFilter: n = 777\n"
    )
    done = dq_run("measure", tmp_path / "spec.yaml", *database.arguments, "--table", "t", "--format", "json")
    assert [(one["status"], one["failed_rows"], one["scope"]) for one in done.results.values()] == [
        ("fail", 1, "whole")
    ]


def test_planning_sets_no_key_that_is_not_declared(duck):
    cases = cases_for(duck)
    load_cases(duck, cases)
    with open_host(api.Connections.parse([duck.url]).resolve(None)) as host:
        of_rules, of_subjects = host.call("blank_rule").keys(), host.call("blank_subject").keys()
        for name, case in cases.items():
            subject = host.call("open_table", [IDS[name]])
            (rule,) = host.call("read_rules", [case.rule])
            host.call("plan_scopes", subject, [rule], {}, {})
            assert rule.keys() == of_rules, name
            assert subject.keys() == of_subjects, name


def test_a_limit_is_not_rounded_to_a_float_columns_type(database, tmp_path):
    database.execute(
        "create table t (r real, d double precision)",
        "insert into t values (16777216, 1), (0.1234567, '0.30000000000000004'), ('NaN', 'Infinity'), (null, null)",
    )
    rules = (
        hop.rule("real_below", "RANGE", "r", min="16777217"),
        hop.rule("real_at", "RANGE", "r", min="0.1234567", max="16777216"),
        hop.rule("real_listed", "ALLOWED_VALUES", "r", values="16777217,0.1234567,NaN"),
        hop.rule("double_below", "RANGE", "d", min="1.00000000000000000001"),
        hop.rule("double_above", "RANGE", "d", max="0.99999999999999999999"),
        hop.rule("double_listed", "ALLOWED_VALUES", "d", values="1,0.30000000000000004"),
    )
    assert outcomes(results_of(database, tmp_path, *rules)) == [("fail", rows) for rows in (3, 1, 1, 2, 2, 1)]


def test_a_key_is_not_rounded_to_the_other_tables_float(database, tmp_path):
    database.execute(
        "create table t (id bigint, price decimal(38, 20), share real)",
        "insert into t values (9007199254740993, 1.00000000000000000001, 0.1), (9007199254740992, 0.1, 'NaN')",
        "insert into t values (0, -100, 0), (null, null, null)",
        "create table parents (x double precision)",
        "insert into parents values (9007199254740992), (1), (0.1), ('-0'), (-100), ('NaN')",
    )
    rules = [hop.rule(name, "REFERENCES", name, to="parents", to_field="x") for name in ("id", "price", "share")]
    rules.append(hop.rule("keys", "RECONCILE", "id", to="parents", to_field="x", compare="keys"))
    results = results_of(database, tmp_path, *rules)
    assert outcomes(results)[:3] == [("fail", 1), ("fail", 1), ("pass", 0)]
    assert results["keys"]["value"] == 6  # The odd id and the null here; 1, 0.1, -100 and NaN there.
