"""The monitor's false alarms on small and growing tables, its options, and `--explain`."""

import csv
from datetime import datetime, timedelta
from random import Random

import pytest

from integration_tests.conformance.shop_days import COLUMNS, DAMAGE, LAST_DAY, orders
from integration_tests.conformance.test_monitor import NEXT_DAY, monitored, told
from tests import hop
from tests.support import dq_run


def load(duck, folder, name, columns, rows):
    with (folder / f"{name}.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    duck.execute(f"create table {name} ({columns})", f"copy {name} from '{folder / name}.csv' (header false)")


@pytest.mark.parametrize(("usual_rows", "growth"), [(8, 1), (60, 1), (400, 1.03)])
def test_clean_days_of_small_and_growing_tables_raise_no_alarm(usual_rows, growth, duck, tmp_path):
    duck.execute("create schema shops")
    for seed in range(12):
        rows = orders(Random(seed), usual_rows, growth=growth, last_day=LAST_DAY + timedelta(1))
        load(duck, tmp_path, f"shops.t{seed}", COLUMNS, rows)
    assert [one["message"] for one in monitored(duck, "--schema", "shops") if one["status"] != "pass"] == []


def test_incidents_are_found_in_a_growing_table(duck, tmp_path):
    duck.execute("create schema shops")
    for seed, damage in enumerate(DAMAGE):
        load(duck, tmp_path, f"shops.t{seed}", COLUMNS, orders(Random(seed), 400, growth=1.03, damage=damage))
    assert told(monitored(duck, "--schema", "shops")) == [("warn", *finding) for _, finding in DAMAGE.values()]


def test_values_can_be_kept_out_and_a_warning_can_close_the_gate(duck, tmp_path):
    load(duck, tmp_path, "orders", COLUMNS, orders(Random(1), 200, damage="a store is missing"))
    arguments = ("monitor", *duck.arguments, "--table", "orders", "--as-of", NEXT_DAY)
    done = dq_run(*arguments, "--no-values", "--disposition", "FAIL_ON_WARNINGS")
    assert done.status == 1
    assert "one value of store has no rows" in done.out
    assert "east" not in done.out + done.err
    assert dq_run(*arguments).status == 0
    assert told(monitored(duck, "--table", "orders", "--exclude", "st*"))[0][0] == "pass"


def test_hours_are_compared_with_the_same_hour(duck):
    duck.execute(
        "create table hits as select timestamptz '2024-06-01 00:00:00+00' + to_hours(h) as seen_at from range(100) as hours (h), "
        "range(200) as hits (n) where n < if(h % 24 between 8 and 19 and h <> 81, 200, 10)"
    )
    outcomes = [
        monitored(duck, "--table", "hits", "--bucket", "hour", as_of=datetime(2024, 6, 4, hour).isoformat())
        for hour in (9, 10, 21)
    ]
    assert [told(one)[0][2] for one in outcomes] == [None, "volume", None]
    assert (
        outcomes[1][0]["message"]
        == "the table has 10 rows in the hour from 09:00 UTC on 4 June 2024; it usually has about 200. "
        "If rows come late, set `lag: 1 hour`"
    )


@pytest.mark.parametrize("value", ["NaN", "Infinity"])
def test_numbers_that_are_not_finite_are_a_finding(value, database):
    database.execute(
        "create table t as select date '2024-06-14' - cast(n % 20 as integer) as day, "
        f"case when n % 40 = 0 then cast('{value}' as float8) else 1.5 end as amount from generate_series(0, 3999) as g (n)"
    )
    assert told(monitored(database, "--table", "t")) == [("warn", "amount", "not_finite_share", None)]


def test_without_a_time_field_runs_are_compared(duck):
    duck.execute("create table t as select n, 'kind ' || n % 4 as kind from range(400) as numbers (n)")
    statuses = [
        monitored(duck, "--table", "t", "--persist", "--values", as_of=f"2024-06-0{day}")[0]["status"]
        for day in range(1, 7)
    ]
    duck.execute("delete from t where kind = 'kind 1'")
    assert statuses == ["skip"] * 5 + ["pass"]
    assert told(monitored(duck, "--table", "t", "--persist")) == [("warn", "kind", "missing_category", "kind 1")]


def planted(random, has_cause):
    """Rows of 20 columns and an address that is null where the cause holds, and here and there by chance."""
    weights = [[random.random() ** 2 + 0.1 for _ in range(random.randint(2, 6))] for _ in range(20)]
    cause = {
        column: random.randrange(len(weights[column])) for column in random.sample(range(20), random.randint(1, 2))
    }
    columns = [random.choices(range(len(own)), own, k=2000) for own in weights]
    rows = []
    for row in zip(*columns, strict=True):
        is_hit = has_cause and all(row[column] == value for column, value in cause.items())
        rows.append((*(f"v{value}" for value in row), None if random.random() < (0.8 if is_hit else 0.03) else "a@b"))
    return rows, {f"c{column}": f"v{value}" for column, value in cause.items()} if has_cause else None


@pytest.mark.parametrize("has_cause", [True, False])
def test_a_planted_cause_is_found_and_none_is_made_up(has_cause, duck, tmp_path):
    causes, columns = {}, ", ".join(f"c{number} text" for number in range(20)) + ", email text"
    for seed in range(20):
        rows, causes[f"t{seed}"] = planted(Random(seed), has_cause)
        load(duck, tmp_path, f"t{seed}", columns, rows)
        hop.record(tmp_path / "rules", f"t{seed}", hop.rule(f"t{seed}", "NOT_NULL", "email"))
    results = dq_run("measure", tmp_path / "rules", *duck.arguments, "--explain", "--format", "json").results
    found = {
        name: next((one["where"] for one in result["explanation"]["segments"]), None)
        for name, result in results.items()
    }
    assert sum(found[name] == cause for name, cause in causes.items()) >= 19


def test_a_large_tables_segment_is_counted_exactly_within_the_rules_own_rows(database, tmp_path):
    database.execute(
        "create table t as select case when n % 2 = 0 then 'ios' else 'web' end as source, n % 7 as version, n % 3 > 0 as is_live, "
        "date '2024-01-01' + cast(n / 1000.0 - 0.4999 as integer) as day, "
        "case when n % 997 > 0 and not (n % 14 = 4 and n >= 20000) then 'a@b' end as email from generate_series(0, 59999) as g (n)"
    )
    hop.record(tmp_path, "t", hop.rule("filled", "NOT_NULL", "email", where="is_live"))
    arguments = ("measure", tmp_path, *database.arguments, "--explain")
    explanation = dq_run(*arguments, "--format", "json").results["filled"]["explanation"]
    rows, failed = database.rows(
        "select count(*), count(*) - count(email) from t where is_live and source = 'ios' and version = 4"
    )[0]
    assert explanation["segments"] == [{"where": {"source": "ios", "version": 4}, "rows": rows, "failed_rows": failed}]
    assert explanation["since"] == "2024-01-21"
    assert "failing rows have source = 'ios' and version = 4, where 67% fail; elsewhere 0.1%." in dq_run(*arguments).out
