"""The monitor as a dbt test, and an alert that leads from a broken source to what is built from it."""

import json
from random import Random

import pytest
import yaml

from integration_tests.conformance.shop_days import COLUMNS, orders
from integration_tests.conformance.test_monitor import NEXT_DAY
from integration_tests.dbt.support import dq_test, on_dbt, versions, with_manifest
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.rule_cases import create

MONITOR = generic("watch", "dq.monitor", time_field="ordered_on")


@pytest.mark.parametrize("version", versions("2"))
def test_under_plain_dbt_it_warns_and_history_gets_each_finding(version, duck, tmp_path):
    project = on_dbt(version, DbtProject(tmp_path, duck, vars={"dq_history": True}))
    duck.execute(*create("orders", COLUMNS, orders(Random(1), 200, days=15, damage="dollars for cents")))
    duck.execute("update orders set store = upper(store) where ordered_on = '2024-06-14'")
    duck.execute("create view shifts as select timezone('Asia/Tokyo', ordered_on::timestamp) as began_at from orders")
    in_tokyo = {"time_field": "auto", "timezone": "Asia/Tokyo", "lag": "1 hour", "look_back": 3}
    calendars = [
        generic("local", "dq.monitor", holidays=["2024-06-10"], exclude=["none*"], **in_tokyo),
        generic("months", "dq.monitor", time_field="began_at", bucket="month", allow_empty=True),
        generic("country", "dq.monitor", holidays=["JP"], **in_tokyo),
    ]
    project.sources({"orders": [MONITOR], "shifts": calendars})

    run = project.dbt("test", env={"DQ_AS_OF": str(NEXT_DAY)})

    assert run.outcome("watch") == ("warn", 1), run.log
    assert [run.outcome(name)[0] for name in ("local", "months")] == ["pass", "pass"], run.log
    assert "dbt cannot look up the holidays of JP" in run.log
    assert "the values of cents are smaller than usual on 14 June 2024" in run.log
    assert duck.rows(
        "select field_name, status from dv_ops.quality_open_findings where rule_id = 'watch' order by 1"
    ) == [
        ("cents", "warn"),
        ("store", "warn"),
    ]
    assert duck.rows(
        "select verdict, count(*) from dv_ops.quality_bucket where field_name = '' and rule_id = 'watch' "
        "group by 1 order by 1"
    ) == [("flagged", 1), (None, 56)]

    duck.execute(
        "insert into orders select * replace (ordered_on + 1 as ordered_on) from orders where ordered_on = '2024-06-14'"
    )
    later = project.dbt("test", "--select", "watch", env={"DQ_AS_OF": "2024-06-16"})
    assert "on 15 June 2024; their mean is 52.9, and usually about 4600. This began on 14 June 2024" in later.log


def test_one_alert_names_a_doubled_source_what_is_built_from_it_and_the_owners(duck, tmp_path, webhook):
    project = DbtProject(tmp_path / "shop", duck)
    duck.execute(*create("orders", COLUMNS, orders(Random(1), 200, days=15, damage="loaded twice")))
    duck.execute("create view sales as select * from orders", "update orders set email = null where store = 'west'")
    source = {"name": "orders", "data_tests": [MONITOR], "config": {"meta": {"owner": "loading@example.com"}}}
    sales = {
        "name": "sales",
        "config": {"group": "finance"},
        "columns": [{"name": "email", "data_tests": ["not_null"]}],
    }
    board = {"name": "board", "type": "dashboard", "depends_on": ["ref('revenue')"], "owner": {"name": "Reporting"}}
    groups = [{"name": "finance", "owner": {"name": "Finance", "email": "finance@example.com"}}]
    listed = {"sources": [{"name": "raw", "schema": "main", "tables": [source]}], "models": [sales]}
    project.write("models/all.yml", listed | {"exposures": [board], "groups": groups})
    project.write("models/sales.sql", "select * from {{ source('raw', 'orders') }}")
    project.write("models/revenue.sql", "select sum(cents) from {{ ref('sales') }}")
    routes = {"loading": {"owners": ["loading@*"]}, "finance": {"groups": ["finance"]}, "others": {"tags": ["other"]}}
    listed = [{"name": name, "to": f"{webhook.url}/{name}", **filters} for name, filters in routes.items()]
    (tmp_path / "alerts.yml").write_text(yaml.safe_dump({"routes": listed}))
    project.dbt("parse")

    options = ("--explain", "--as-of", NEXT_DAY, "--alerts", tmp_path / "alerts.yml", "--format", "json")
    results = dq_test(project, *with_manifest(project), *options).results

    sent = {path: json.dumps(post) for path, post in webhook.posts}
    assert sorted(sent) == ["/finance", "/loading"]
    for words in (
        "source.shop.raw.orders",
        "Built from it: model.shop.sales, model.shop.revenue, exposure.shop.board.",
        "Owners: loading@example.com, Finance <finance@example.com>, Reporting.",
    ):
        assert words in sent["/loading"]
    explanation = results["not_null_sales_email"]["explanation"]
    assert explanation["upstream"] == ["source.shop.raw.orders"]
    assert explanation["segments"][0]["where"] == {"store": "west"}
