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
    assert stored(duck, 30)[0].message.endswith("Nothing is unusual in the 4 days before, which no run had judged")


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
