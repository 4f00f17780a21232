"""The editor of a Hop record's bindings: what it refuses, and that no reviewed edit is lost unsaid."""

import json
from contextlib import contextmanager

import duckdb
import pytest

from integration_tests.console.support import SHOP, press, serving, table, text
from tests.support import dq_run, write_json

ORDERS, CUSTOMERS = (f"/rules/subject?key={SHOP}/{name}" for name in ("orders", "customers"))
BASICS = "metadata/data-quality-rule-set/basics.json"
pytestmark = pytest.mark.usefixtures("fresh_shop")


@contextmanager
def editing(path):
    yield (document := json.loads(path.read_text()))
    write_json(path, document)


def severities(record):
    bindings = json.loads(record.read_text())["qualityRules"]
    return {
        one.get("ruleId") or one["inlineRule"]["id"]: one["severityOverride"]
        for one in bindings
        if one.get("severityOverride")
    }


def review(page, rule="amount-range", severity="WARNING", button="Review changes"):
    page.get_by_label(f"Severity override of {rule}").select_option(severity)
    return press(page, button)


def bind(page, rule, field=""):
    """Gives what is said against the new binding, or None if it was saved."""
    page.get_by_label("Rule of the new binding").select_option(label=rule)
    page.get_by_label("Field override of the new binding").fill(field)
    return None if press(page, "Save").status == 200 else text(page, "#flaw-new")


@pytest.mark.parametrize("button", ["Review changes", "Test measure"])
def test_an_edit_is_kept_when_a_suggestion_is_accepted(button, console, record, visit):
    page = visit(console)
    page.goto(ORDERS)
    page.get_by_label("Remove usual-volume").check()
    review(page, button=button)
    page.goto(ORDERS)
    press(page, "Suggest rules")
    page.get_by_label("order_id-present", exact=True).check()
    press(page, "Accept the chosen")

    assert text(page, "[role=status]") == "Added order_id-present."
    assert "on orders.json as it is now: it has changed since you made them" in text(page, "#kept")
    assert severities(record) == {}
    press(page, "Save")
    assert severities(record) == {"amount-range": "WARNING"}
    assert table(page, "rules", 0)[-2:] == [("orders-recent",), ("order_id-present",)]
    assert page.locator("#kept").count() == 0


def test_edits_follow_their_bindings_in_a_changed_file_or_are_listed(console, record, visit):
    page = visit(console)
    page.goto(ORDERS)
    page.get_by_label("Enable status-known").uncheck()
    review(page)
    with editing(record) as document:
        document["qualityRules"][5]["inlineRule"]["parameters"]["values"] = "NEW"
        del document["qualityRules"][0]

    assert press(page, "Save").status == 409
    assert severities(record) == {}
    for _ in range(2):
        assert text(page, "#lost ul") == "status-known, disabled"
        assert page.get_by_label("Severity override of amount-range").input_value() == "WARNING"
        page.goto(ORDERS)
    press(page, "Save")
    assert severities(record) == {"amount-range": "WARNING"}
    assert ("status-known",) in table(page, "rules", 0)


def test_a_draft_outlives_a_refusal_and_another_tab(console, record, visit):
    page = visit(console)
    others = [page.context.new_page() for _ in range(2)]
    for tab in (page, *others):
        tab.goto(ORDERS)
    review(page)
    assert "needs a field" in bind(page, "basics / required")
    for other, button in zip(others, ("Review changes", "Save"), strict=True):
        assert review(other, "order-unique", "INFO", button).status == 409
        assert text(other, "#unsaved ul") == "order-unique, severity INFO"

    press(page, "Rules")
    assert table(page, "subjects", 0)[1] == (f"{SHOP}/orders unsaved edits",)
    page.goto(ORDERS)
    press(page, "Save")
    assert severities(record) == {"amount-range": "WARNING"}


def test_the_page_of_an_older_test_does_not_replace_a_newer_draft(console, record, visit):
    tested = visit(console)
    tested.goto(ORDERS)
    review(tested, button="Test measure")
    (page := tested.context.new_page()).goto(ORDERS)
    review(page, severity="INFO")
    assert press(tested, "Save").status == 409
    assert tested.get_by_label("Severity override of amount-range").input_value() == "INFO"
    assert severities(record) == {}


def test_a_draft_whose_rule_or_record_is_gone(console, shop, record, visit):
    page = visit(console)
    page.goto(ORDERS)
    page.get_by_label("Rule of the new binding").select_option(label="basics / required")
    page.get_by_label("Field override of the new binding").fill("status")
    review(page)
    with editing(shop / BASICS) as document:
        del document["rule"][1]
    assert page.goto(ORDERS).status == 200
    assert "basics has no rule 'required'" in text(page, "[role=alert]")
    assert page.get_by_label("Rule of the new binding").input_value() == '["basics", "required"]'

    record.unlink()
    page.goto(ORDERS)
    assert text(page, "#lost ul") == "amount-range, severity WARNING basics / required (new), field status"
    press(page, "Discard")
    assert (text(page, "[role=status]"), page.locator("#lost").count()) == ("Your edits were discarded.", 0)


def test_a_field_is_checked_against_the_table(database, shop, visit):
    database.execute("create table customers (customer_id int, email text, extra json)")
    record = shop / f"catalog/{SHOP}/customers.json"
    before = record.read_text()
    with serving(shop, "--connect", f"SHOP={database.url}", "--history", shop / "shop.duckdb") as console:
        page = visit(console)
        page.goto(CUSTOMERS)
        assert "has no field 'email.foo': email has no members" in bind(page, "basics / required", "email.foo")
        assert "has no field 'emial'. Did you mean 'email'?" in bind(page, "basics / required", "emial")
        assert "has no field 'phone'" in bind(page, "basics / required", "phone")  # which the record declares
        page.get_by_label("Enable the new binding").uncheck()
        assert "has no field 'nope'" in bind(page, "basics / required", "nope")
        assert record.read_text() == before
        page.get_by_label("Enable the new binding").check()
        assert bind(page, "basics / required", "extra.city") is None
        assert table(page, "rules", 0, 2)[-1] == ("required", "extra.city")
        page.get_by_label("Enable phone-mostly-there").uncheck()  # a rule that cannot run can be switched off
        assert press(page, "Save").status == 200


def test_without_its_table_a_record_takes_only_the_fields_that_it_declares(console, shop, visit):
    with editing(shop / f"catalog/{SHOP}/customers.json") as document:
        document["physicalTable"]["tableName"] = "not_loaded_yet"
    page = visit(console)
    page.goto(CUSTOMERS)
    said = bind(page, "basics / required", "email.foo")
    assert said.startswith("The record declares no field 'email.foo'. Did you mean 'email'? Its table cannot be asked:")
    assert bind(page, "basics / required", "email") is None


def test_a_rule_is_not_bound_twice_or_to_a_field_that_it_ignores(console, record, visit):
    page = visit(console)
    page.goto(ORDERS)
    assert bind(page, "basics / required", "status") is None
    before = record.read_text()
    said = "The record has the rule {} already, by basics / {}. Change that binding instead."
    for field in ("STATUS", '"status"'):
        assert bind(page, "basics / required", field) == said.format(f"required on {field}", "required")
    for rule, field in (("not-empty", ""), ("not-empty", "amount"), ("every rule", "amount")):
        assert bind(page, f"basics / {rule}", field) == said.format("not-empty", "not-empty")
    page.get_by_label("Enable basics / not-empty").uncheck()
    assert bind(page, "basics / not-empty").endswith("That binding is disabled. Enable it instead.")
    page.get_by_label("Remove basics / not-empty").check()
    assert "judges the whole table, so it takes no field" in bind(page, "basics / not-empty", "nope")
    assert record.read_text() == before


def test_a_conflict_lists_only_what_was_edited(console, record, visit):
    page = visit(console)
    page.goto(ORDERS)
    page.get_by_label("Remove usual-volume").check()
    with editing(record) as document:
        del document["qualityRules"][0]
    assert review(page, button="Save").status == 409
    assert text(page, "#unsaved ul") == "amount-range, severity WARNING usual-volume: removed"


def test_a_suggestion_that_repeats_a_library_rule_is_not_added(console, record, visit):
    page, before = visit(console), record.read_text()
    page.goto(ORDERS)
    press(page, "Suggest rules")
    page.get_by_label("not-empty", exact=True).check()
    press(page, "Accept the chosen")
    assert (text(page, "[role=status]"), record.read_text()) == ("The record has not-empty already.", before)


def test_a_rule_that_no_run_can_read_is_shown_with_its_error(console, record, visit):
    with editing(record) as document:
        document["qualityRules"][0]["severityOverride"] = "${SEV}"
    page = visit(console)
    page.goto(ORDERS)
    assert [row for row in table(page, "rules", 0, 3, 4) if "Error" in row[2]] == [
        ("not-empty", "${SEV}", "Error The severity '${SEV}' is unknown. Use BLOCKING, WARNING or INFO.")
    ]


def test_a_disabled_library_rule_is_shown_as_that_and_refused(console, shop, record, visit):
    page, before = visit(console), record.read_text()
    page.goto(ORDERS)
    with editing(shop / BASICS) as document:
        document["rule"][0]["enabled"] = document["rule"][2]["enabled"] = False
    assert bind(page, "basics / not-blank", "status") == (
        "This would run nothing, as basics / not-blank is disabled in the rule set basics. Enable it in that file first."
    )
    assert record.read_text() == before

    page.goto(ORDERS)
    assert page.locator("#binding-new option:disabled").all_text_contents() == [
        "basics / not-empty (disabled)",
        "basics / not-blank (disabled)",
    ]
    assert text(page, "#binding-0 .tag") == "disabled in the library"
    assert table(page, "library-1", 0) == [("not-empty disabled",), ("required",), ("not-blank disabled",)]
    review(page, button="Save")
    assert json.loads(record.read_text())["qualityRules"][0] == json.loads(before)["qualityRules"][0]


def test_parameters_are_shown_in_plain_words(console, shop, visit):
    parameters = {"values": ["a", None, ["b", 1]], "nullAllowed": False, "warn": {"max": 5, "strict": True}, "to": None}
    with editing(shop / BASICS) as document:
        document["rule"][1]["parameters"] = parameters | {"min": 0, "only": []}
    page = visit(console, "analyst")
    press(page, "Rules")
    assert page.locator("#library code").all_text_contents() == [
        "values: a, (empty), (b, 1)",
        "nullAllowed: false",
        "warn: (max: 5, strict: true)",
        "min: 0",
        "only: (empty)",
    ]


def test_a_table_that_is_no_record_says_where_its_rules_are(shop, visit):
    rules = "{sales.listed: {rules: [{type: not_null, field: id}]}}"
    (shop / "dq.yml").write_text(f"connect: shop.duckdb\ntables: {rules}\n")
    (shop / f"catalog/{SHOP}/products.json").unlink()
    with duckdb.connect(shop / "shop.duckdb") as database:
        database.execute("create table visits as select now() - to_days(range::int) as seen_at from range(30)")
    assert dq_run("monitor", "--table", "visits", "--connect", shop / "shop.duckdb", "--persist").status == 0
    with serving(shop) as console:
        page = visit(console)
        for key, said, buttons in (
            ("sales.listed", f"Edit these in {shop / 'dq.yml'}.", ["Suggest rules", "Test measure"]),
            (f"{SHOP}/products", "No rule file here has this table. It was measured by rules that are kept", []),
            ("visits", "No rule file here has this table. It is watched by dq-run monitor", []),
            ("unheard-of", "No rule file here has this table. History has no result for it either.", []),
        ):
            assert page.goto(f"/rules/subject?key={key}").status == 200
            assert said in text(page, "main")
            assert page.locator("main button").all_text_contents() == buttons
            assert page.locator("[role=alert]").count() == 0


def test_a_record_without_rules_has_nothing_to_test(console, record, visit):
    with editing(record) as document:
        document["qualityRules"] = []
    page = visit(console)
    page.goto(ORDERS)
    assert press(page, "Test measure").status == 200
    assert text(page, "[role=status]") == "These bindings enable no rule, so there is nothing to test."


def test_another_environment_is_kept_and_offers_no_run(console, shop, visit):
    dq_run("measure", shop, "--subject", "orders", "--persist", "--environment", "staging")
    page = visit(console)
    for path, button in (("/lineage", "Trace"), ("/rules", "Filter")):
        page.goto(f"{path}?environment=staging")
        press(page, button)
        assert "environment=staging" in page.url
    page.locator("#subjects tbody a").first.click()
    assert page.locator("main button").all_text_contents() == ["Review changes", "Save"]
    assert "and not those of staging" in text(page, "#why-no-test")
