"""Profiles, and the rules that are proposed from them."""

import json

from dq_runner import api
from dq_runner.suggest.formats import FORMATS, as_dbt, as_hop
from integration_tests.dbt_project import DbtProject
from integration_tests.engines import counting_passes
from integration_tests.history.support import by_id, measure, options
from integration_tests.rule_cases import NAN, Sql, create
from tests import hop
from tests.support import dq_run, write_json

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


def test_any_column_type_survives(database):  # G17
    columns = "j json, a integer[], b boolean, u uuid, y bytea, i interval, d date, z timestamptz, f double precision"
    filled = ('{"a": 1}', Sql("array[1, 2]"), True, UUID, "abc", "1 day", "2024-01-31", "2024-01-31 01:00:00+01", NAN)
    database.execute(*create("t", columns, [filled, (None,) * 9]))

    profiled = dq_run("profile", "--table", "t", "--connect", database.url, "--format", "json")

    profile = profiled.json["subjects"][0]["profile"]
    assert profiled.status == 0
    assert [(field["nulls"], field["distinct"], field.get("mean")) for field in profile] == [(1, 1, None)] * 9
    assert [field.get("min") for field in profile] == [None] * 6 + ["2024-01-31", "2024-01-31 00:00:00", None]


def test_figures_and_what_stays_out_of_history(database, tmp_path):
    rows = [(1, "b", "s1"), (2, "b", "s2"), (6, "Abc", "s3"), (None, "", "s4"), (None, None, "s5")]
    database.execute(*create("t", "n integer, word varchar(9), secret_code varchar(9)", rows))
    hop.record(tmp_path, "t", hop.rule("present", "NOT_NULL", "secret_code"))

    profiled = dq_run(
        "profile", tmp_path, "--connect", database.url, "--exclude", "SECRET*", "--persist", "--format", "json"
    )
    hidden = measure(tmp_path, database, {"persist": False}, profile=api.ProfileOptions(full=True))

    n, word = profiled.json["subjects"][0]["profile"]
    assert [n[key] for key in ("nulls", "distinct", "min", "max", "mean")] == [2, 3, "1", "6", 3]
    assert [word[key] for key in ("nulls", "empty", "distinct", "min", "max", "min_length", "max_length", "top_values")] == [
        1, 1, 3, "", "b", 0, 3, [["b", 2], ["", 1], ["Abc", 1]],
    ]  # fmt: skip
    assert database.rows(
        "select field_name, exact_distinct_count, max_value, top_values_json from dv_ops.quality_profile_field order by 1"
    ) == [
        ("n", 3, "6", None),
        ("word", 3, None, None),
    ]
    assert [text for text in ("Abc", "s1", "s5") if f'"{text}"' in json.dumps(hidden.document())] == []


def test_a_profile_shares_the_rules_scan(postgres, tmp_path):
    postgres.execute(
        "create table t as select n as x, n % 7 as y, n::text as z from generate_series(1, 5000) as n", "analyze t"
    )
    hop.record(tmp_path, "t", hop.rule("present", "NOT_NULL", "x"), hop.rule("small", "RANGE", "y", max="5"))
    with counting_passes(postgres, "t", 5000) as passes:
        report = measure(tmp_path, postgres, profile=api.ProfileOptions(full=True))
    assert (passes, [field["distinct"] for field in report.subjects[0].profile]) == ([2], [5000, 7, 5000])


def load(database, first, flaw="select * from clean"):
    database.execute(
        "drop table if exists orders",
        f"""create table orders as with clean as (
            select n as id, case n % 3 when 0 then 'NEW' when 1 then 'PAID' else 'a,b {{{{ c }}}}' end as status,
                cast(10 + (n * 37) % 90 as numeric(9, 2)) as amount, case when n % 10 > 0 then 'note ' || n % 50 end as note,
                date '2024-03-01' + cast(n / 100 as integer) as day
            from generate_series({first}, {first + 999}) as numbers (n)) {flaw}""",
    )


FLAWS = {
    "select id, status, nullif(amount, 10) as amount, case when id % 2 = 0 then note end as note, day from clean": {
        "amount-present", "note-mostly-present",
    },
    "select id, replace(status, 'NEW', 'new') as status, amount, note, day from clean": {"status-known"},
    "select id, status, amount * 100 as amount, note, day from clean": {"amount-range", "amount-mean"},
    "select id, status, amount + 16 as amount, note, day from clean": {"amount-mean"},
    "select * from clean union all select * from clean where id = 1500": {"id-unique"},
}  # fmt: skip


def test_suggested_rules_pass_on_their_data_and_catch_flaws(database, tmp_path):
    load(database, 1)
    subjects = api.suggest((), options(database, {"persist": False}, table="orders"))
    catalog = hop.project(tmp_path)
    write_json(tmp_path / "metadata/data-quality-rule-set/proposed.json", json.loads(as_hop(subjects)))
    hop.record(catalog, "orders", {"ruleSetName": "proposed"})

    def broken():
        return {
            name
            for name, result in by_id(measure(tmp_path, database, {"persist": False})).items()
            if result.status != "pass"
        }

    assert all(rule.description for rule in subjects[0].rules)
    assert broken() == set()
    load(database, 1001)
    assert broken() == set()
    for flaw, expected in FLAWS.items():
        load(database, 1001, flaw)
        assert broken() == expected

    (tmp_path / "proposed.odcs.yaml").write_text(FORMATS["odcs"](subjects))
    by_contract = measure(tmp_path / "proposed.odcs.yaml", database, {"persist": False})
    assert (by_contract.counts["fail"], by_contract.counts["pass"]) == (1, len(subjects[0].rules) - 1)

    project = DbtProject(tmp_path / "dbt", database)
    project.write("models/proposed.yml", as_dbt(subjects))
    gate = dq_run("gate", project.folder, "--format", "json")
    assert {name for name, result in gate.results.items() if result["status"] != "pass"} == {"id-unique"}
    assert len(gate.results) == len(subjects[0].rules)


def test_duplicate_rows_without_a_key(duck):
    duck.execute(
        "create table t as select n % 10 as a, n // 10 as b from range(100) t (n)",
        "create table twice as from t union all from t",
    )
    found = [{rule.id for rule in api.suggest((), options(duck, table=table))[0].rules} for table in ("t", "twice")]
    assert found[0] - found[1] == {"no-duplicate-rows"}
    assert "no-duplicate-rows" in dq_run("suggest", "--table", "t", "--connect", duck.url, "--format", "hop").out


def test_a_contract_suggested_from_a_file_types_the_next_file(tmp_path):
    rows = "".join(f"{n};{10 + n % 7},5\n" for n in range(1, 41))
    (tmp_path / "orders.csv").write_text(f"id;Amount\n{rows}")
    (tmp_path / "next.csv").write_text(f"id;Amount\n{rows}41;n/a\n")

    suggested = dq_run("suggest", "--data", "orders.csv", "--format", "odcs", "-o", "orders.odcs.yaml", cwd=tmp_path)
    split = dq_run(
        "split", "orders.odcs.yaml", "--data", "next.csv", "--good", "good.csv", "--quarantine", "bad.csv", cwd=tmp_path
    )

    assert (suggested.status, split.status) == (0, 0), split.err
    assert [len((tmp_path / name).read_text().splitlines()) - 1 for name in ("good.csv", "bad.csv")] == [40, 1]
    assert "line 42" in (tmp_path / "bad.csv").read_text()
