"""An incident is one finding from its first bucket until it ends or is accepted."""

import pytest

import dq_runner
from integration_tests.monitor.support import days, found, judge, stored

NOISY_ROWS = "(200 + d * 7919 % 23)"
CHANGES = {
    "unit": ({"price": "if(d >= 30, 100, 1) * (20.0 + n * d % 30)"}, ("price", "level")),
    "store": ({"store": "'store ' || n % if(d >= 30, 3, 4)"}, ("store", "missing_category")),
    "volume": ({"rows": f"{NOISY_ROWS} * if(d >= 30, 0.5, 1) * if(d % 7 > 4, 0.5, 1)"}, (None, "volume")),
    "nulls": ({"price": "if(d >= 30 and n % 5 = 0, null, 20.0 + n * d % 30)"}, ("price", "null_share")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_lasting_change_is_one_finding_with_one_alert(change, duck, webhook):
    columns, finding = CHANGES[change]
    duck.execute(f"create table t as {days(0, 102, **({'rows': NOISY_ROWS} | columns))}")
    runs = [stored(duck, day, notify=webhook.url) for day in (29, 30, 31, 32, 35, 58, 100)]
    assert [found(results) for results in runs] == ["pass"] + [[finding]] * 6
    assert {(results[0].since, results[0].finding_keys) for results in runs[1:]} == {
        ("2024-01-31", runs[1][0].finding_keys)
    }
    assert len(webhook.posts) == 1
    assert duck.rows(
        "select first_seen = (select min(measured_at) from dv_ops.quality_result where status = 'warn') "
        "from dv_ops.quality_open_findings"
    ) == [(True,)]
    dq_runner.history_accept(history=duck.url, rule="monitor")
    assert [found(stored(duck, day)) for day in (101, 102)] == ["pass", "pass"]


def test_an_incident_outlasts_a_day_without_rows_and_ends_when_it_is_mended(duck):
    price = "if(d between 25 and 28, null, 20.0 + n)"
    duck.execute(f"create table t as {days(0, 30, 'if(d % 7 > 4, 0, 100)', price=price)}")
    broken = [("price", "null_share")]
    assert [found(stored(duck, day)) for day in range(24, 31)] == ["pass", *[broken] * 4, "pass", "pass"]


def test_a_run_judges_the_buckets_that_no_run_has(duck):
    duck.execute(f"create table t as {days(0, 30, 'if(d = 23, 0, 100)', price='if(d = 22, null, 20.0 + n)')}")
    assert found(judge(duck, 25)) == "pass"
    assert found(stored(duck, 20)) == "pass"
    results = stored(duck, 25)
    assert [(one.metric, one.since) for one in results] == [("freshness", "2024-01-24"), ("null_share", "2024-01-23")]
    assert stored(duck, 30)[0].message.endswith("Nothing is unusual in the 4 days before it either")


@pytest.mark.parametrize(
    ("choice", "left"),
    [({"restart": True}, "skip"), ({}, "pass"), ({"field": "price"}, [("store", "null_share")])],
)
def test_findings_are_accepted_together_or_by_their_field(choice, left, duck):
    columns = {"price": "if(d >= 20, 100, 1) * (20.0 + n)", "store": "if(d >= 20 and n < 30, null, 'north')"}
    duck.execute(f"create table t as {days(0, 21, **columns)}")
    assert sorted(found(stored(duck, 20))) == [("price", "level"), ("store", "null_share")]
    dq_runner.history_accept(history=duck.url, rule="monitor", **choice)
    assert found(stored(duck, 21)) == left


def test_a_new_fault_beside_an_open_incident_is_told(duck, webhook):
    rows, store = "if(d = 23, 40, 100)", "if(d >= 20 and n % 5 = 0, null, 'north')"
    duck.execute(f"create table t as {days(0, 23, rows, store=store)}")
    runs = [found(stored(duck, day, notify=webhook.url)) for day in range(20, 24)]
    assert runs == [[("store", "null_share")]] * 3 + [[(None, "volume"), ("store", "null_share")]]
    assert len(webhook.posts) == 2


def test_accepting_some_nulls_does_not_accept_all(duck):
    price = "if(d > 22 or d > 19 and n <= 85, null, 20.0 + n)"
    duck.execute(f"create table t as {days(0, 23, price=price)}")
    assert found(stored(duck, 20)) == [("price", "null_share")]
    dq_runner.history_accept(history=duck.url, rule="monitor")
    assert [found(stored(duck, day)) for day in (22, 23)] == ["pass", [("price", "null_share")]]


def test_accepting_an_empty_day_does_not_accept_an_outage(duck):
    duck.execute(f"create table t as {days(0, 19)}")
    assert found(stored(duck, 20)) == [(None, "freshness")]
    dq_runner.history_accept(history=duck.url, rule="monitor")
    assert [found(stored(duck, day)) for day in (21, 22, 23)] == ["pass", *[[(None, "freshness")]] * 2]


def test_an_incident_outlasts_a_day_on_which_its_column_is_null(duck):
    duck.execute(f"create table t as {days(0, 22, price='if(d = 21, null, if(d > 19, 100, 1) * (20.0 + n))')}")
    assert [stored(duck, day)[0].since for day in (20, 21, 22)] == ["2024-01-21", "2024-01-22", "2024-01-21"]


def test_vanished_rows_that_are_restored_end_their_finding_while_old_ones_expire(duck):
    def after(day, *statements):
        duck.execute(f"insert into t {days(day, day)}", f"delete from t where id // 100000 <= {day - 70}", *statements)
        return found(stored(duck, day))

    duck.execute(f"create table t as {days(0, 69)}")
    assert [after(70), after(71, "delete from t where id // 100000 = 40"), after(72)] == [
        "pass", [(None, "vanished_rows")], [(None, "vanished_rows")],
    ]  # fmt: skip
    assert after(73, f"insert into t {days(40, 40)}") == "pass"


def test_a_purge_that_was_accepted_may_come_again(duck):
    def after_purge(day, first_kept):
        duck.execute(f"delete from t where id // 100000 < {first_kept}", f"insert into t {days(day, day)}")
        return found(stored(duck, day))

    duck.execute(f"create table t as {days(0, 69)}")
    assert [after_purge(70, 0), after_purge(71, 7)] == ["pass", [(None, "vanished_rows")]]
    dq_runner.history_accept(history=duck.url, rule="monitor")
    assert [after_purge(72, 14), after_purge(73, 40)] == ["pass", [(None, "vanished_rows")]]


@pytest.mark.parametrize(
    "columns",
    [
        {"store": "'store ' || n % if(d >= 32, 3, 4)"},
        {"price": "if(d >= 32 and hash(d, n) % 7 = 0, null, 20.0 + n)"},
        {"day": "timestamp '2024-01-01' + to_days(d) + to_minutes(n * if(d % 7 > 4, 90, 11))", "cut": "d >= 32"},
    ],
)
def test_small_weekends_neither_end_an_incident_nor_make_it_new(columns, duck, webhook):
    duck.execute(f"create table t as {days(0, 42, 'if(d % 7 > 4, 15, 120) + d * 7 % 5', **columns)}")
    if "cut" in columns:
        duck.execute("delete from t where cut and hour(day) >= 12", "alter table t drop column cut")
    runs = [stored(duck, day, notify=webhook.url) for day in (32, 33, 34, 35, 40, 42)]
    assert {(len(results), results[0].since) for results in runs} == {(1, "2024-02-02")}
    assert len(webhook.posts) == 1


def test_a_steady_flow_of_rows_without_a_time_is_told_once_and_can_be_accepted(duck, webhook):
    def after(day, timeless):
        duck.execute(f"insert into t {days(day, day)} union all {days(day, day, timeless, day='null')}")
        return found(stored(duck, day, notify=webhook.url))

    duck.execute(f"create table t as {days(0, 39)}")
    assert [after(40, 0), after(41, 10), after(42, 10), after(43, 10)] == ["pass", *[[("day", "no_time")]] * 3]
    assert len(webhook.posts) == 1
    dq_runner.history_accept(history=duck.url, rule="monitor")
    assert [after(44, 10), after(45, 12), after(46, 90)] == ["pass", "pass", [("day", "no_time")]]


def test_a_run_for_an_earlier_day_hides_no_loss(duck):
    duck.execute(f"create table t as {days(0, 41)}")
    assert [found(stored(duck, day)) for day in (40, 20)] == ["pass", "pass"]
    duck.execute("delete from t where id // 100000 = 35")
    assert found(stored(duck, 41)) == [(None, "vanished_rows")]


def test_earlier_days_that_are_loaded_again_have_repeated_rows(duck):
    duck.execute(f"create table t as {days(0, 30)}")
    assert found(stored(duck, 30)) == "pass"
    duck.execute("insert into t from t", f"insert into t {days(31, 31)}")
    (result,) = stored(duck, 31)
    assert (result.metric, result.since) == ("repeated_rows", "2024-01-30")


def test_a_second_category_that_is_lost_is_told(duck, webhook):
    store = "'store ' || n % (10 - (d > 19)::int - (d > 21)::int)"
    duck.execute(f"create table t as {days(0, 22, 1000, store=store)}")
    runs = [stored(duck, day, notify=webhook.url)[0] for day in (20, 21, 22)]
    assert [result.segment for result in runs] == ["store 9", "store 9", "store 8"]
    assert len(webhook.posts) == 2
