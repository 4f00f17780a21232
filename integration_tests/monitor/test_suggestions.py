"""`suggest` proposes a table's monitor."""

import yaml

import dq_runner
from integration_tests.monitor.support import days


def proposed(duck, query):
    duck.execute(f"create or replace table orders as {query}")
    suggestions = dq_runner.suggest(table="orders", connect=duck.url)
    (table,) = yaml.safe_load(suggestions.text)["tables"].values()
    return [rule for rule in table["rules"] if rule["type"] == "monitor"], suggestions.notices


def test_a_table_whose_rows_come_regularly_gets_a_monitor(duck):
    monitor = {"type": "monitor", "time_field": "day", "key": ["id"], "severity": "warning"}
    daily = days(0, 30, day="current_date - 29 + cast(d as integer)", last_update="timestamp '2020-01-01'")
    assert proposed(duck, daily) == ([monitor], [])
    monthly = days(0, 11, day="date_trunc('month', current_date) - to_months(cast(11 - d as integer))")
    assert proposed(duck, monthly) == ([monitor | {"bucket": "month"}], [])
    assert proposed(duck, days(0, 0)) == ([], [])


def test_a_monitor_that_would_warn_is_only_mentioned(duck):
    rules, (notice,) = proposed(duck, days(0, 30))
    assert rules == []
    assert "orders could have {type: monitor, time_field: day, bucket: day}, but that would warn: " in notice
