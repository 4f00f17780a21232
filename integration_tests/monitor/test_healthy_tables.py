"""What is no incident, and what the calendar's parameters excuse."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest

import dq_runner
from integration_tests.monitor.support import FIRST_DAY, days, found, judge, stored
from integration_tests.workflows.test_monitor import load


def test_orders_of_many_lines_raise_at_most_one_alarm_in_two_weeks(duck, tmp_path):
    random, lines = Random(1), []
    for order in range(70 * 60):
        country = f"country {random.randrange(20)}" if random.random() < 0.04 else "home"
        day = FIRST_DAY + timedelta(order // 60)
        lines += [(day, order, line, country) for line in range(random.randint(1, 60))]
    load(duck, tmp_path, "t", "day date, order_id integer, line integer, country text", lines)
    assert sum(found(judge(duck, day)) != "pass" for day in range(56, 70)) <= 1


def test_each_table_of_an_application_is_quiet_and_says_what_was_chosen(postgres):
    placed = "timestamp '2024-01-01' + d * interval '1 day' + n * interval '1 minute'"
    times = {"day": None, "updated_at": f"{placed} + interval '1 minute'", "placed_at": placed}
    times["shipped_at"] = f"case when n % 5 > 0 then {placed} + interval '1 hour' end"
    postgres.execute(
        "create schema app",
        "create table app.countries as select n, timestamp '2020-01-01' as last_update from generate_series(1, 50) as n",
        "create table app.people as select n, date '1970-01-01' + n as birth_date from generate_series(1, 500) as n",
        "create table app.imports (started_at timestamp)",
        f"create table app.orders as {days(0, 40, **times)}",
        "create table app.payments (day date, id bigint, store text, price numeric) partition by range (day)",
        "create table app.payments_1 partition of app.payments for values from ('2024-01-01') to ('2024-02-01')",
        "create table app.payments_2 partition of app.payments for values from ('2024-02-01') to ('2024-03-01')",
        f"insert into app.payments {days(0, 40)}",
    )
    for _ in range(2):  # history must keep the choices
        report = dq_runner.monitor(schema="app", connect=postgres.url, as_of="2024-02-11", persist=True).report
        results = {subject.key[4:]: subject.results[0] for subject in report.subjects}
        assert {name: result.status for name, result in results.items()} == {
            "countries": "skip", "imports": "skip", "orders": "pass", "payments": "pass", "people": "skip",
        }  # fmt: skip
        assert results["orders"].message.endswith("Its time field is placed_at, chosen over shipped_at and updated_at")
        assert "Rows cannot be grouped into days by birth_date, so" in results["people"].message
        assert results["countries"].message.endswith(
            "Going by last_update, too few days have rows, so the table is compared as a whole with its earlier runs"
        )
    postgres.execute("truncate app.countries")
    (result,) = judge(postgres, 41, "app.countries", persist=True)
    assert result.message.startswith("the table is empty; it had rows in earlier runs")


def test_a_table_that_is_named_may_not_be_empty(duck):
    duck.execute("create table t (day date)")
    assert found(judge(duck, 1)) == [(None, "volume")]


@pytest.mark.parametrize(
    ("as_of_day", "cause"),
    [
        ({"store": "if(d = {0}, 'pending', if(n % 9 = 0, 'returned', 'done'))"}, "Rows change after they come"),
        ({"rows": "if(d = {0}, 120, 200) + d * 7 % 9"}, "Rows come late"),
        ({"rows": "if(d = {0}, 0, 200)"}, "Rows come late"),
    ],
)
def test_a_finding_proposes_the_lag_under_which_it_is_quiet(as_of_day, cause, duck):
    def on(day, **options):
        rows = days(0, day, **{name: value.format(day) for name, value in as_of_day.items()})
        duck.execute(f"create or replace table t as {rows}")
        return stored(duck, day, **options)

    assert on(30)[0].message.endswith(f"If {cause.lower()}, set `lag: 1 day`")
    assert on(31)[0].message.endswith(
        f"{cause}: the same finding on 31 January 2024 has since gone. To wait for them, set `lag: 1 day`"
    )
    assert [found(on(day, lag="1 day")) for day in (32, 33, 34)] == ["pass"] * 3


@pytest.mark.parametrize("column", ["instant", "timezone('America/New_York', instant)"])
@pytest.mark.parametrize("change", [datetime(2024, 3, 10, 7, tzinfo=UTC), datetime(2024, 11, 3, 6, tzinfo=UTC)])
def test_traffic_keeps_to_the_local_clocks_when_they_change(change, column, duck):
    duck.execute(
        f"create table t as select {column} as seen_at from ("
        f"select timestamptz '{change}' + to_hours(h) + to_seconds(n * 17) as instant, n from range(-400, 40) as hours (h), "
        "range(200) as hits (n)) where n < if(hour(timezone('America/New_York', instant)) between 8 and 19, 200, 20)"
    )
    options = {"bucket": "hour", "timezone": "America/New_York"}
    assert found(stored(duck, 0, as_of=change - timedelta(hours=3), **options)) == "pass"
    (result,) = stored(duck, 0, as_of=change + timedelta(hours=22), **options)
    assert (result.status, "Nothing is unusual in the 2" in result.message) == ("pass", True), result.message
    if column == "instant":
        assert found(stored(duck, 0, as_of=change - timedelta(hours=3), bucket="hour")) == "pass"
        assert found(stored(duck, 0, as_of=change + timedelta(hours=22), bucket="hour")) == [(None, "volume")]


@pytest.mark.parametrize("holidays", [["US"], ["gb-eng", "2024-02-19"]])
def test_a_holiday_may_be_empty_or_quiet_but_not_broken(holidays, duck):
    duck.execute(f"create table t as {days(0, 48)}")
    assert found(judge(duck, 49)) == [(None, "freshness")]
    assert (
        judge(duck, 49, holidays=holidays)[0].message == "the table has 0 rows on 19 February 2024, which is a holiday"
    )
    assert found(judge(duck, 50, holidays=holidays)) == [(None, "freshness")]
    duck.execute(f"insert into t {days(49, 49, 20)}")
    assert found(judge(duck, 49, holidays=holidays)) == "pass"
    duck.execute("update t set price = null where day = '2024-02-19'")
    assert found(judge(duck, 49, holidays=holidays)) == [("price", "null_share")]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"holidays": ["XX"]}, "`holidays` has XX, which is neither a date nor a country that dq knows."),
        ({"holidays": ["2024-02-30"]}, "`holidays` has 2024-02-30, which is neither a date"),
        ({"holidays": ["US"], "bucket": "week"}, "`holidays` cannot be used with `bucket: week`."),
        ({"timezone": "New York"}, "`timezone` is New York, but must be a name such as Europe/Paris."),
        ({"key": ["number"]}, "number"),
    ],
)
def test_a_wrong_parameter_is_an_error(options, problem, duck):
    duck.execute(f"create table t as {days(0, 20)}")
    (result,) = judge(duck, 20, **options)
    assert (result.status, problem in result.message) == ("error", True), result.message


def test_anomaly_takes_the_calendars_parameters(duck):
    duck.execute(f"create table t as {days(0, 48)}")
    rules = [{"type": "anomaly", "time_field": "day"} | more for more in ({}, {"lag": "1 day"}, {"holidays": "US"})] + [
        {"type": "anomaly", "lag": "1 day"}
    ]
    results = dq_runner.measure(rules, table="t", connect=duck.url, as_of="2024-02-20").results
    assert [result.status for result in results] == ["fail", "pass", "pass", "error"]
    assert results[3].message.startswith("`lag` needs a `time_field`. Name a date or timestamp column.")


def test_a_queue_may_be_empty_and_a_snapshot_may_grow_by_a_month(duck):
    statuses = []
    for run, (jobs, months) in enumerate(zip([0, 3, 0, 8, 1, 0, 2], [3] * 6 + [6], strict=True)):
        snapshots = days(0, months - 1, day="date '2023-07-01' + to_months(cast(d as integer))", id="d * 100 + n")
        duck.execute(
            f"create or replace table jobs as from range({jobs})", f"create or replace table snapshots as {snapshots}"
        )
        report = dq_runner.monitor(schema="main", connect=duck.url, as_of=f"2024-01-0{run + 1}", persist=True).report
        statuses += [result.message for result in report.results if result.status not in ("skip", "pass")]
    assert statuses == []
    assert report.results[1].message.endswith("If rows come each month, set `bucket: month`")


def test_a_column_is_no_key_for_being_unique_in_small_buckets(duck):
    duck.execute(f"create table t as {days(0, 56, '200 * 0.9 ** (56 - d) + 1', stock='hash(d, n) % 100')}")
    assert found(judge(duck, 56)) == "pass"


def test_versions_may_come_and_go(duck):
    version = "'v' || (d - n % 4 + 14) // 14"
    duck.execute(f"create table t as {days(0, 74, 200, version=version)}")
    assert [found(stored(duck, day)) for day in (68, 74)] == ["pass", "pass"]


def test_columns_that_follow_the_calendar_may_step(duck):
    day = "date '2024-11-01' + cast(d as integer)"
    parts = {"month": f"month({day})", "month_name": f"monthname({day})", "season": "1 + (d > 58)::int"}
    parts |= {
        "quarter": f"'Q' || quarter({day})",
        "is_workday": f"isodow({day}) < 6 and d <> 61",
        "rate": "if(d > 62, 100, 1)",
    }
    duck.execute(f"create table t as {days(0, 63, day=day, **parts)}")
    runs = [stored(duck, 0, as_of=as_of) for as_of in ("2024-12-29", "2025-01-03", "2025-01-04")]
    assert [found(results) for results in runs] == ["pass", "pass", [("rate", "level")]]
