"""The incidents that any table can have."""

from datetime import datetime

import pytest

import dq_runner
from integration_tests.monitor.support import days, found, judge, stored
from tests.support import shared


@pytest.mark.parametrize(
    ("usual", "now", "finding"),
    [
        (21, 21, "pass"),
        (21, 42, [(None, "volume")]),
        (21, 9, [(None, "volume")]),
        (2, 1, [(None, "volume")]),
        (2, 0, [(None, "freshness")]),
        (1, 0, [(None, "freshness")]),
    ],
)
def test_a_count_that_is_always_exact_may_not_change(usual, now, finding, duck):
    duck.execute(f"create table t as {days(0, 59, f'if(d < 59, {usual}, {now})', store=None)}")
    assert found(judge(duck, 59)) == finding


@pytest.mark.parametrize("share", [1, 0.2])
def test_a_real_day_that_is_loaded_twice_has_repeated_rows(share, duck):
    retail, day = shared("samples/tables/retail.parquet"), "cast(invoicedate as date) = '2011-03-15'"
    duck.execute(
        f"create table t as from '{retail}' where invoicedate < '2011-03-16'",
        f"insert into t from t where {day} qualify percent_rank() over (order by invoiceno, stockcode) <= {share}",
    )
    (result,) = judge(duck, 0, as_of=datetime(2011, 3, 16))
    assert (result.field, result.metric) == (None, "repeated_rows")
    assert result.message.startswith("the table has repeated rows on 15 March 2011: ")


def test_rows_that_come_again_under_new_ids_have_repeated_keys(database):
    again = days(20, 20, 20, id="-n", code="'c' || d || '-' || n")
    database.execute(f"""create table t as {days(0, 20, code="'c' || d || '-' || n")} union all {again}""")
    database.execute("update t set id = 2000100 - id where id < 0")
    (result,) = judge(database, 20)
    assert result.message.startswith(
        "the table has repeated keys in code on 21 January 2024: 20 of its 120 rows repeat another; usually none does"
    )


def test_one_repeat_of_a_declared_key_is_a_finding(duck):
    duck.execute(f"create table t as {days(0, 20, 500, line='n')}", "update t set line = 1 where id = 2000005")
    assert found(judge(duck, 20)) == "pass"
    assert found(judge(duck, 20, key=["store", "line"])) == [("store, line", "repeated_keys")]


def test_findings_in_a_column_do_not_change_what_is_usual_for_the_volume(duck):
    duck.execute(f"create table t as {days(0, 34, store='if(d >= 30 and n < 9, null, n % 4)')}")
    assert [found(stored(duck, day)) for day in range(30, 35)] == [[("store", "null_share")]] * 5
    assert found(stored(duck, 35)) == [(None, "freshness"), ("store", "null_share")]


@pytest.mark.parametrize("more", [{}, {"group_by": "store"}, {"metric": "sum", "field": "price"}])
def test_anomaly_fails_on_every_empty_day(more, duck):
    duck.execute(f"create table t as {days(0, 59)}")
    rule = {"type": "anomaly", "time_field": "day"} | more
    statuses = [
        dq_runner.measure([rule], table="t", connect=duck.url, as_of=as_of).results[0].status
        for as_of in ("2024-03-01", "2024-03-02", "2024-03-15", "2024-04-20", "2024-04-26", "2024-09-01")
    ]
    assert statuses == ["pass"] + ["fail"] * 5


@pytest.mark.parametrize("has_history", [False, True])
@pytest.mark.parametrize(
    ("day", "metric"),
    [("null", "no_time"), ("date '0001-01-01'", "no_time"), ("date '2099-01-01'", "future_time")],
)
def test_rows_that_are_in_no_bucket_are_a_finding(day, metric, has_history, duck):
    duck.execute(f"create table t as {days(0, 30)}")
    assert found(judge(duck, 29, persist=has_history)) == "pass"
    duck.execute(f"insert into t {days(40, 44, 1000, day=day)}")
    (result,) = judge(duck, 30, persist=has_history)
    assert (result.field, result.metric, result.value) == ("day", metric, 5000)
    assert duck.scalar(f"select count(*) from ({result.failed_rows_sql})") == 5000


def test_history_shows_a_few_new_rows_without_a_time_among_old_ones(duck):
    duck.execute(f"create table t as {days(0, 40)} union all {days(50, 50, 20, day='null')}")
    assert [found(stored(duck, day)) for day in (38, 39)] == ["pass", "pass"]
    duck.execute(f"insert into t {days(51, 51, 15, day='null')}")
    assert stored(duck, 40)[0].message == (
        "day has no value in 35 rows, which the monitor cannot check; before, it was 20 rows"
    )


@pytest.mark.parametrize(
    ("change", "finding", "message"),
    [
        ("alter table t drop column price", ("price", "missing_column"), "the column price is gone"),
        ("alter table t add column tax integer", ("tax", "new_column"), "the column tax is new"),
        (
            "alter table t alter price type text",
            ("price", "column_type"),
            "the column price has changed its type from decimal to text",
        ),
        ("delete from t where day < '2024-01-11'", (None, "vanished_rows"), "1000 older rows have vanished"),
        ("delete from t where day = '2024-02-20'", (None, "vanished_rows"), "100 older rows have vanished"),
        (
            "delete from t where day < '2024-03-01' and id % 2 = 0",
            (None, "vanished_rows"),
            "3000 older rows have vanished",
        ),
    ],
)
def test_a_change_of_the_table_is_a_finding_until_it_is_accepted(change, finding, message, duck):
    duck.execute(f"create table t as {days(0, 74)}")
    assert found(stored(duck, 70)) == "pass"
    duck.execute(change)
    first, second = stored(duck, 71), stored(duck, 72)
    assert (found(first), found(second), first[0].message) == ([finding], [finding], message)
    assert first[0].finding_keys == second[0].finding_keys
    dq_runner.history_accept(history=duck.url, rule="monitor")
    assert [found(stored(duck, day)) for day in (73, 74)] == ["pass", "pass"]


def test_a_table_that_loses_its_time_field_has_a_finding(duck):
    duck.execute(f"create table t as {days(0, 21)}")
    assert found(stored(duck, 20)) == "pass"
    duck.execute("alter table t alter day type text")
    assert found(stored(duck, 21)) == [("day", "column_type")]


def test_a_table_that_keeps_a_fixed_span_has_lost_nothing(duck):
    duck.execute(f"create table t as {days(0, 19)}")
    for day in range(20, 25):
        duck.execute(f"insert into t {days(day, day)}", "delete from t where day = (select min(day) from t)")
        assert found(stored(duck, day)) == "pass"


def test_a_price_that_creeps_up_is_found_and_stays_one_finding(duck):
    price = "(20.0 + (n * 37 + d * 11) % 30) * 1.03 ** least(greatest(d - 56, 0), 24)"
    duck.execute(f"create table t as {days(0, 86, price=price)}")
    assert found(judge(duck, 80)) == [("price", "level")]
    results = [stored(duck, day)[0] for day in range(72, 87, 2)]
    assert [result.status for result in results] == ["pass"] + ["warn"] * 7
    assert len({result.since for result in results[1:]}) == 1


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        ({"price": "if(d > 33, null, 1.5 + n)"}, ("price", "null_share")),
        ({"price": "if(d > 33, 100, 1) * (1.5 + n)"}, ("price", "level")),
        ({"rows": "if(d > 33, 40, 100) + d * 7 % 5"}, (None, "volume")),
        ({"store": "'store ' || n % if(d > 33, 3, 4)"}, ("store", "missing_category")),
    ],
)
def test_a_first_run_finds_what_has_been_broken_for_six_days(damage, finding, duck):
    duck.execute(f"create table t as {days(0, 39, **damage)}")
    (result,) = judge(duck, 39)
    assert (result.field, result.metric, result.since) == (*finding, "2024-02-04")
    assert "This began on 4 February 2024" in result.message


def test_money_is_watched_as_a_number(postgres):
    price = "cast((20.0 + (n * 37 + d * 11) % 30) * case when d = 20 then 100 else 1 end as money)"
    postgres.execute(f"create table t as {days(0, 20, price=price)}")
    assert [found(judge(postgres, day)) for day in (19, 20)] == ["pass", [("price", "level")]]


def test_a_table_whose_rows_have_stopped_stays_a_finding(duck):
    duck.execute(f"create table t as {days(0, 29)}")
    assert "its data ended on 30 January 2024" in judge(duck, 89)[0].message
    results = [stored(duck, day)[0] for day in (29, 30, 60, 89, 200)]
    assert [(one.status, one.since) for one in results] == [("pass", None)] + [("warn", "2024-01-31")] * 4
    assert duck.rows("select trust, reason from dv_ops.quality_table_status") == [
        ("stale", "t: its rows have stopped coming")
    ]


def test_a_load_that_stops_halfway_ends_early(duck):
    at = "timestamp '2024-01-01 08:00:00' + to_days(d) + to_minutes(n * 37 % 600)"
    duck.execute(f"create table t as {days(0, 40, '100 + d * 7919 % 200', day=at)}")
    duck.execute("delete from t where day > '2024-02-10 13:00:00'")
    assert "the rows end at about 12:5" in judge(duck, 40)[0].message.replace(" on 10 February 2024", "")


def test_two_columns_of_like_numbers_are_seen_to_be_swapped(duck):
    low, high = "10.0 + d * 7 % 9 + n", "14.0 + d * 7 % 9 + n"
    columns = {"low": f"if(d = 40, {high}, {low})", "high": f"if(d = 40, {low}, {high})"}
    duck.execute(f"create table t as {days(0, 40, 2, **columns)}")
    assert judge(duck, 40)[0].message.startswith("low and high seem to be swapped on 10 February 2024")


@pytest.mark.parametrize("has_history", [False, True])
def test_a_column_of_few_values_that_fills_with_junk_is_a_finding(has_history, duck):
    status = "if(d = 20, 100 + hash(n) % 400, [200, 200, 300, 404][1 + n % 4])"
    duck.execute(f"create table t as {days(0, 20, 1000, status=status)}")
    assert found(judge(duck, 19, persist=has_history)) == "pass"
    assert found(judge(duck, 20, persist=has_history)) == [("status", "many_values")]


def test_a_weekly_load_that_stopped_long_ago_is_a_finding(duck):
    duck.execute(f"create table t as {days(0, 200, 'if(d % 7 = 0, 100, 0)')}")
    assert found(judge(duck, 240)) == [(None, "freshness")]


def test_the_value_of_a_buckets_only_row_is_neither_told_nor_stored(duck):
    duck.execute(f"create table t as {days(0, 20, 1, price='if(d = 20, 7654321, 4321 + d % 3)')}")
    (result,) = stored(duck, 20)
    assert (result.message, result.value) == ("the values of price are larger than usual on 21 January 2024", None)
    assert duck.rows(
        "select distinct metrics_json ->> 'mean', metrics_json ->> 'level' from dv_ops.quality_bucket "
        "where field_name = 'price' order by 1"
    ) == [("4300.0", "8.38"), ("7700000.0", "15.86")]


def test_a_table_whose_rows_often_repeat_is_seen_to_be_loaded_twice(duck):
    duck.execute(f"create table t as {days(0, 40, 40, id=None, store=None, price='least(n, 40 - d * 7 % 17)')}")
    assert found(judge(duck, 40)) == "pass"
    duck.execute("insert into t from t where day = '2024-02-10'")
    assert found(judge(duck, 40)) == [(None, "repeated_rows")]


@pytest.mark.parametrize(("last_id", "finding"), [("1000000 + n", "pass"), ("(d * 100 + n) * 100", [("id", "level")])])
def test_a_serial_number_may_leap_but_not_change_its_unit(last_id, finding, duck):
    duck.execute(f"create table t as {days(0, 30, id=f'if(d < 30, d * 100 + n, {last_id})')}")
    assert found(judge(duck, 30)) == finding
