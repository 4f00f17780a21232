"""A morning at the console: repeated clicks, mistakes in forms, going back, and a phone."""

import re

import pytest

from integration_tests.console.support import SHOP, press, serving, table, text
from integration_tests.console.test_writes import ORDERS, stored
from tests import hop
from tests.support import dq_run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("fresh_shop")]
FINDING = f"/result?{ORDERS}&rule=amount-range&field=amount"


def send_twice(page, button):
    """As a double click does: two requests at once, of which the browser shows the second's answer."""
    page.get_by_role("button", name=button, exact=True).dblclick(no_wait_after=True, delay=10)
    page.wait_for_selector(".banner[role=status], #results-1, [role=alert]")
    page.wait_for_selector("main:not(:has(#running)) ~ footer")


def test_a_double_click_acts_once(console, shop, visit):
    page = visit(console)
    page.goto(f"/rules/subject?{ORDERS}")
    page.get_by_label("Severity override of amount-range").select_option("WARNING")
    send_twice(page, "Save")
    assert text(page, "[role=status]").startswith("Saved orders.json.")
    page.goto(f"/subject?{ORDERS}")
    send_twice(page, "Measure now")
    assert stored(shop, "select count(*) from dv_ops.quality_run_detail where started_by = 'console'") == [(1,)]

    page.goto(f"/rules/subject?{ORDERS}")
    press(page, "Suggest rules")
    suggestions = page.url
    for said in ("Added order_id-present.", "The record has order_id-present already."):
        page.goto(suggestions)
        page.get_by_label("order_id-present", exact=True).check()
        send_twice(page, "Accept the chosen")
        assert text(page, "[role=status]").startswith(said)


def test_a_binding_is_checked_shown_and_kept_before_it_is_saved(console, shop, visit):
    page, record = visit(console), shop / f"catalog/{SHOP}/orders.json"
    before = record.read_text()
    page.goto(f"/rules/subject?{ORDERS}")
    assert "required" in page.text_content("#library")
    page.get_by_label("Rule of the new binding").select_option(label="basics / required")
    for field, said in (("", "needs a field"), ("amuont", "Did you mean 'amount'?")):
        page.get_by_label("Field override of the new binding").fill(field)
        assert press(page, "Save").status == 422
        assert said in text(page, "#binding-new")

    page.get_by_label("Field override of the new binding").fill("amount")
    press(page, "Review changes")
    assert '"fieldNameOverride": "amount"' in "".join(page.locator(".diff .added").all_inner_texts())
    page.get_by_label("Remove amount-range").check()
    press(page, "Test measure")
    page.go_back()
    assert page.get_by_label("Remove amount-range").is_checked() is True
    assert record.read_text() == before
    press(page, "Discard")
    assert not page.get_by_label("Remove amount-range").is_checked()


def test_forgetting_a_baseline_is_confirmed_and_leaves_a_trace(console, shop, visit):
    stored(shop, "delete from orders where order_id > 300")
    dq_run("gate", shop, "--subject", "orders", "--persist")
    page = visit(console)
    page.goto(f"/result?{ORDERS}&rule=usual-volume")
    press(page, "Accept it and forget earlier ones")
    assert stored(shop, "select count(*) from dv_ops.quality_decision where kind = 'restart'") == [(0,)]
    page.locator("#confirm").get_by_label("Your name").fill("night shift")
    press(page, "Yes, forget them")
    press(page, "Findings")
    assert table(page, "decisions", 1, 2)[0] == ("night shift", "Restarted the baseline")


def test_the_morning_on_a_phone(console, shop, visit):
    dq_run("gate", shop, "--subject", "products", "--persist", "--environment", "dev")
    page = visit(console, None, viewport={"width": 390, "height": 700})
    page.goto(FINDING)
    page.get_by_label("Token").fill(f"{console.address}/?token={console.tokens['editor']}")
    press(page, "Sign in")
    assert text(page, "h1") == "amount-range"

    press(page, "Findings")
    assert table(page, "findings", 2, 3) == [("orders", "blocking"), ("orders", "blocking"), ("customers", "warning")]
    assert table(page, "findings", 4)[1] == ("2 days",)
    assert all(cell.is_visible() for cell in page.locator("#findings tbody tr").last.locator("td, th").all())
    assert page.locator("#findings tbody th").first.bounding_box()["width"] > 200

    press(page, "Overview")
    assert table(page, "subjects", 4, 6) == [("Not trusted", "closed"), ("Trusted", "open"), ("Trusted", "open")]
    assert page.locator("#days tbody tr").first.locator(".fail").count() == 3
    press(page, "Table")
    assert table(page, "subjects", 1) == [(f"{SHOP}/{name}",) for name in ("customers", "orders", "products")]
    press(page, "dev")
    assert table(page, "subjects", 0) == [("Not measured",)] * 2 + [("Pass",)]
    assert page.get_by_role("button", name="Measure all now").count() == 0

    page.goto("/lineage?name=revenue")
    press(page, "Dimensional f_revenue.revenue")
    page.wait_for_function("document.querySelector('.box.focus').getBoundingClientRect().right <= 390")


def test_a_file_source_with_a_duplicate_and_then_without_rules(tmp_path, visit):
    (tmp_path / "rows.csv").write_text("id,note,day\n1,first,2020-01-01\n2,alone,2020-01-01\n1,=again,2020-01-01\n")
    rules = [hop.rule("key", "UNIQUE", "id", count="extra"), hop.rule("fresh", "FRESHNESS", "day", maxAge="1d")]
    file = {
        "physicalTable": None,
        "physicalFile": {"folder": str(tmp_path / "rows.csv")},
        "dvSource": {"sourceType": "CSV"},
    }
    hop.record(tmp_path / "rules", "rows", *rules, **file)
    with serving(tmp_path / "rules", "--history", tmp_path / "history.duckdb") as console:
        page = visit(console)
        for name in ("Measure all now", "Findings", "fresh"):
            press(page, name)
        assert re.search(r">[\d,]+ days<", page.request.get(page.get_attribute(".chart", "src")).text())
        for name in ("Findings", "key", "Show failing rows"):
            press(page, name)
        assert sorted(table(page, "rows", 0, 1)) == [("1", "=again"), ("1", "first")]
        assert (
            "1,'=again,"
            in page.request.get(page.get_by_role("link", name="Download as CSV").get_attribute("href")).text()
        )

        page.goto(f"/rules/subject?key={SHOP}/rows")
        for rule in ("key", "fresh"):
            page.get_by_label(f"Enable {rule}").uncheck()
        for name in ("Save", "Rules"):
            press(page, name)
        assert table(page, "subjects", 2) == [("0",)]
        page.locator("#subjects tbody a").click()
        press(page, "Suggest rules")
        assert ("id-present",) in table(page, "suggestions", 0)
