"""A finding's page explains it on request, and draws a monitor's buckets."""

import pytest

from dq_runner.workflows.demo.payments import monitor_payments
from integration_tests.console.support import SHOP, press, text

pytestmark = pytest.mark.slow


def test_a_finding_is_explained_and_a_monitors_buckets_are_drawn(shop, console, visit):
    monitored = monitor_payments(shop).subjects[0]
    page = visit(console)

    page.goto(f"/result?key={SHOP}/orders&rule=amount-range&field=amount")
    press(page, "Explain")
    assert "3 of 998 rows are outside 0 to 1000. Since 20" in text(page, "#explanation")

    (finding,) = [one for one in monitored.results if one.type == "MONITOR"]
    page.goto(f"/result?key={monitored.key}&rule={finding.rule_id}&field={finding.field}")
    chart = page.request.get(page.get_attribute("#buckets img", "src")).text()
    assert 'id="values"' in chart
    assert 'id="warn"' in chart
