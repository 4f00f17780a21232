"""What an editor does on the demo, and what the command line then finds."""

import json

import duckdb
import pytest

from dq_runner import api
from integration_tests.console.support import SHOP, press, table, text
from tests.support import dq_run

ORDERS = f"key={SHOP}/orders"
MARKUP = "<img src=x onerror=alert(1)>'\"{{ 7 * 7 }}"
pytestmark = pytest.mark.usefixtures("fresh_shop")


def stored(shop, query):
    with duckdb.connect(shop / "shop.duckdb") as database:  # for writing, so the console must have let go
        return database.execute(query).fetchall()


def closes_the_gate(shop):
    return not api.gate(api.measure([str(shop)])).is_open


def test_acknowledge_and_revoke(console, shop, visit):
    page = visit(console)
    for rule in ("amount-range", "customer-exists"):
        assert closes_the_gate(shop)
        page.goto(f"/subject?{ORDERS}")
        press(page, rule)
        page.get_by_label("Why it may stand").fill(MARKUP)
        page.get_by_label("Your name").fill("night shift")
        press(page, "Acknowledge")
        assert text(page, "blockquote") == MARKUP
    assert not closes_the_gate(shop)
    assert (
        stored(
            shop,
            "select decided_by, round(epoch(expires_at - decided_at) / 86400) from dv_ops.quality_decision offset 1",
        )
        == [("night shift", 7)] * 2
    )
    assert page.request.get("/").text().count("2 acknowledged") == 1

    press(page, "Revoke")
    assert not closes_the_gate(shop)
    press(page, "Yes, revoke it")

    assert page.locator("blockquote").count() == 0
    assert closes_the_gate(shop) is True
    assert table(page, "decisions", 1, 2) == [("night shift", "Revoked"), ("night shift", "Acknowledged")]


def test_a_finding_is_not_acknowledged_unseen(console, shop, visit):
    page = visit(console)
    page.goto(f"/result?{ORDERS}&rule=amount-range&field=amount")
    stored(shop, "update orders set amount = -1")
    assert dq_run("gate", shop, "--persist", "--strict-history").status == 1

    page.get_by_label("Why it may stand").fill("only three")
    page.get_by_label("Your name").fill("night shift")
    assert press(page, "Acknowledge").status == 409

    assert stored(shop, "select rule_id from dv_ops.quality_decision") == [("email-shape",)]
    page.goto(f"/result?{ORDERS}&rule=amount-range&field=amount&rows=1")
    assert len(table(page, "rows")) == 100
    assert "Page 1" in text(page, "#failing")
    first = table(page, "rows", 0)
    press(page, "Next →")
    assert len({*first, *table(page, "rows", 0)}) == 200
    download = page.request.get(page.get_by_role("link", name="Download as CSV").get_attribute("href"))
    assert len(download.text().splitlines()) == 1 + stored(shop, "select count(*) from orders")[0][0]


def test_measure_now_and_accept_a_value(console, shop, visit):
    page = visit(console)
    stored(shop, "delete from orders where order_id > 300")
    page.goto(f"/subject?{ORDERS}")

    press(page, "Measure now")

    assert table(page, "results-1", 0, 1)[:2] == [("Warn", "usual-volume"), ("Pass", "not-empty")]
    assert stored(shop, "select count(*) from dv_ops.quality_run_detail where started_by = 'console'") == [(1,)]
    press(page, "Overview")
    assert table(page, "subjects", 0) == [("Warn",), ("Warn",), ("Pass",)]
    press(page, "orders · usual-volume")
    page.locator("#baseline").get_by_label("Your name").fill("night shift")
    press(page, "Accept this value")
    assert stored(shop, "select rule_id from dv_ops.quality_decision where kind = 'accept'") == [("usual-volume",)]


def test_edit_bindings_and_test_them(console, shop, record, visit):
    document = json.loads(record.read_text()) | {"owner": {"team": "sales"}}
    document["qualityRules"][0] |= {"note": "kept", "Severity_Override": None}
    record.write_text(before := json.dumps(document, indent="\t"))
    page = visit(console)
    page.goto(f"/rules/subject?{ORDERS}")
    press(page, "Save")
    assert text(page, "[role=status]") == "Nothing was changed."
    assert record.read_text() == before

    page.get_by_label("Severity override of basics / not-empty").select_option("INFO")
    page.get_by_label("Enable customer-exists").uncheck()
    page.get_by_label("Remove usual-volume").check()
    page.get_by_label("Rule of the new binding").select_option(label="basics / required")
    page.get_by_label("Field override of the new binding").fill("${SHOP_SECRET}")
    assert press(page, "Save").status == 422
    assert record.read_text() == before
    assert "s3cret" not in page.content()
    page.get_by_label("Field override of the new binding").fill("amount")  # all else is still as it was typed
    press(page, "Save")

    document["qualityRules"][0]["Severity_Override"] = "INFO"
    document["qualityRules"][4]["enabled"] = False
    document["qualityRules"][7] = {
        "ruleSetName": "basics",
        "ruleId": "required",
        "severityOverride": None,
        "fieldNameOverride": "amount",
        "enabled": True,
    }
    assert record.read_text() == json.dumps(document, indent="\t")
    press(page, "Test measure")
    assert table(page, "results-1", 0, 1)[:3] == [("Fail", "amount-range"), ("Fail", "required"), ("Pass", "not-empty")]
    assert "Nothing was stored" in text(page, "#standing")
    assert stored(shop, "select count(*) from dv_ops.quality_run") == [(11,)]


def test_an_edit_on_disk_is_not_overwritten(console, record, visit):
    page = visit(console)
    page.goto(f"/rules/subject?{ORDERS}")
    page.get_by_label("Severity override of amount-range").select_option("WARNING")
    record.write_text(theirs := record.read_text().replace('"1000"', '"2000"'))

    assert press(page, "Save").status == 409

    assert record.read_text() == theirs
    assert "was changed on disk" in text(page, "[role=alert]")
    assert "amount-range, severity WARNING" in text(page, "#unsaved")
    page.get_by_label("Severity override of amount-range").select_option("WARNING")
    press(page, "Save")
    assert ("amount-range", "warning", "min: 0 max: 2000") in table(page, "rules", 0, 3, 4)


def test_accept_suggestions(console, shop, record, visit):
    library = shop / "metadata/data-quality-rule-set/basics.json"
    rules = json.loads(library.read_text())
    rules["rule"][0]["parameters"] = {"min": "2"}  # so the suggestion has its id, but asks for something else
    library.write_text(json.dumps(rules))
    page = visit(console)
    page.goto(f"/rules/subject?{ORDERS}")
    press(page, "Suggest rules")
    record.write_text(record.read_text() + "\n")
    assert press(page, "Accept the chosen").status == 409

    for rule in ("not-empty", "order_id-present"):
        page.get_by_label(rule, exact=True).check()
    press(page, "Accept the chosen")

    press(page, "Rules")
    assert table(page, "subjects", 2) == [("5",), ("10",), ("3",)]
    results = [(r.rule_id, r.status) for key, r in api.measure([str(shop)]).entries() if key.endswith("orders")]
    assert results[8:] == [("not-empty-2", "pass"), ("order_id-present", "pass")]


def test_a_locked_file_is_explained_and_then_read_again(console, shop, visit):
    page = visit(console, "analyst")
    with duckdb.connect(shop / "shop.duckdb"):
        page.reload()
        assert "not locked" in text(page, "[role=alert]")
    page.reload()
    assert len(table(page, "subjects")) == 3


def test_edits_are_tested_before_they_are_saved(console, record, visit):
    page, before = visit(console), record.read_text()
    page.goto(f"/rules/subject?{ORDERS}")
    page.get_by_label("Remove amount-range").check()
    page.get_by_label("Rule of the new binding").select_option(label="basics / required")
    page.get_by_label("Field override of the new binding").fill("amount")

    press(page, "Test measure")

    assert [rule for status, rule in table(page, "results-1", 0, 1) if status == "Fail"] == [
        "customer-exists",
        "required",
    ]
    press(page, "Go on editing")
    assert page.get_by_label("Remove amount-range").is_checked() is True
    assert record.read_text() == before
    press(page, "Test measure")
    press(page, "Save")
    assert [rule for (rule,) in table(page, "rules", 0) if rule in ("amount-range", "required")] == ["required"]


def test_a_subject_is_not_trusted_on_rules_that_were_never_measured(console, shop, visit):
    editor, viewer, products = visit(console), visit(console, "viewer"), f"key={SHOP}/products"
    editor.goto(f"/rules/subject?{products}")
    editor.get_by_label("Rule of the new binding").select_option(label="basics / required")
    editor.get_by_label("Field override of the new binding").fill("price")
    press(editor, "Save")

    press(editor, "Overview")
    assert table(editor, "subjects", 0, 2, 3)[2] == ("Partly measured", "", "3 passed, 1 not measured")
    assert text(editor, "#count-pass b") == "0"
    viewer.goto(f"/subject?{products}")
    assert "Partly measured Not trusted Its files have rules that no stored run has measured. " in text(
        viewer, "#standing"
    )

    assert dq_run("gate", shop, "--subject", "products", "--where", "product_id < 9", "--persist").status == 0
    viewer.reload()
    assert "No rule fails, but some rule or some rows have not been judged." in text(viewer, "#standing")
    editor.reload()
    why = "The rule not-empty last judged only the rows where product_id < 9"
    assert table(editor, "subjects", 0, 1)[2] == ("Partly measured", f"{SHOP}/products {why}")
