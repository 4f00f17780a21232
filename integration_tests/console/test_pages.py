"""Every page on the demo, as each role sees it. Nothing here changes the shop."""

import http.client
import re
from urllib.parse import urlsplit

import pytest

from dq_runner import api
from dq_runner.console.access import Access
from dq_runner.console.app import create_app
from dq_runner.workflows.workspace import Workspace
from integration_tests.console.support import SHOP, post, press, table, text
from tests.schema.projects import snapshot

ORDERS = f"key={SHOP}/orders"
FINDING = f"/result?{ORDERS}&rule=amount-range&field=amount"
PAGES = [
    "/",
    f"/subject?{ORDERS}",
    f"{FINDING}&rows=1",
    "/findings",
    "/runs",
    "/rules",
    f"/rules/subject?{ORDERS}",
    "/schema?mode=LIVE_SOURCE&check_models=1&impact=1",
    "/schema/remediation?name=wider",
    "/lineage",
    "/lineage?name=sat_order",
]


def test_the_overview(console, visit):
    page = visit(console, "analyst")

    assert table(page, "subjects", 0, 1, 2, 3) == [
        ("Fail", f"{SHOP}/orders", "75%", "2 failed, 6 passed"),
        ("Warn", f"{SHOP}/customers", "80%", "1 warned, 4 passed 1 acknowledged"),
        ("Pass", f"{SHOP}/products", "100%", "3 passed"),
    ]
    assert ("validity", "Fail", "60%") in table(page, "dimensions")
    assert table(page, "changes") == [
        ("orders · customer-exists", "Pass", "Fail"),
        ("products · price-positive", "Fail", "Pass"),
    ]
    page.get_by_label("Search").fill("CUST")
    press(page, "Filter")
    assert table(page, "subjects", 1) == [(f"{SHOP}/customers",)]
    for query, names in {
        "status=pass": ["products"],
        "dimension=validity": ["orders", "customers"],
        "changed=1": ["orders", "products"],
        "q=amount-range": [],
        "page=99&endpoint=x&_external=1": ["orders", "customers", "products"],
    }.items():
        page.goto(f"/?{query}")
        assert table(page, "subjects", 1) == [(f"{SHOP}/{name}",) for name in names]


def test_a_subject(console, visit):
    page = visit(console, "analyst")
    page.goto(f"/subject?{ORDERS}")

    assert "Not trusted since" in text(page, "#standing")
    assert table(page, "rules", 0, 1, 4)[0] == ("Fail", "amount-range", "3 of 998 rows are outside 0 to 1000")
    assert [status for (status,) in table(page, "runs", 0)] == ["Fail"] * 3 + ["Pass"] * 2 + ["Warn"] + ["Pass"] * 5
    assert table(page, "profile", 0, 2, 3, 4)[0] == ("amount", "2", "401", "-19.99")
    images = page.locator("figure img")
    assert images.count() == 8
    page.wait_for_function("image => image.naturalWidth > 0", arg=images.first.element_handle())
    usual = page.locator("figure", has_text="usual-volume").locator("img")
    fixed, learned = (page.request.get(image.get_attribute("src")).text() for image in (images.first, usual))
    assert re.findall(r'id="(band|fail|warn)"', fixed) == ["fail"]
    assert re.findall(r'id="(band|fail|warn)"', learned) == ["band", "warn"]


def test_failing_rows_come_on_request_and_by_the_stored_query(console, visit):
    page = visit(console, "analyst")
    page.goto(f"{FINDING}&sql=select+1&failed_rows_sql=select+1")
    assert "-19.99" not in page.content()

    press(page, "Show failing rows")

    assert sorted(table(page, "rows", 0, 3)) == [("307", "-19.99"), ("607", "-19.99"), ("907", "-19.99")]
    assert table(page, "values", 2)[:4] == [("3",), ("2",), ("1",), ("0",)]


def test_runs(console, visit):
    page = visit(console, "analyst")
    press(page, "Runs")
    assert table(page, "runs", 0, 2, 3, 4)[0] == ("Fail", "81.25%", "customers, orders, products", "3")
    assert len(table(page, "runs")) == 11

    page.locator("#runs a").nth(5).click()
    page.locator("#subjects a", has_text="orders").click()

    page.wait_for_selector("#results")
    assert table(page, "results", 0, 1)[:2] == [("Warn", "usual-volume"), ("Pass", "not-empty")]


def test_every_page_fits_a_phone_and_offers_an_analyst_no_write(console, visit):
    page = visit(console, "analyst", viewport={"width": 375, "height": 700})
    for address in PAGES:
        assert page.goto(address).status == 200, address
        assert page.evaluate("document.documentElement.scrollWidth") == 375, address
        assert page.locator("[role=alert], main form[method=post] button").count() == 0, address


def test_a_viewer_sees_statuses_and_nothing_of_rules(console, visit):
    page = visit(console, "viewer")
    assert page.locator("header nav a").all_inner_texts() == ["Overview"]
    assert table(page, "subjects", 0, 2) == [("Fail", "75%"), ("Warn", "80%"), ("Pass", "100%")]
    assert table(page, "changes") == [(f"{SHOP}/products", "Fail", "Pass")]
    page.goto(f"/subject?{ORDERS}")
    assert "Not trusted since" in text(page, "#standing")
    for address in (*PAGES, "/?changed=1", f"/subject?key={SHOP}/customers"):
        page.goto(address)
        without_random_tokens = re.sub(r'name="(csrf_token|once)" value="[^"]*"', "", page.content())
        assert not re.search("amount|customer-exists|price|email|998|sign-up|duckdb", without_random_tokens), address


@pytest.mark.parametrize("role", [None, "viewer", "analyst"])
def test_every_route_holds_its_role(role, console, shop, visit):
    """Whatever is added to the application is refused here until this test names who may have it."""
    open_to = {
        None: {"GET /sign-in", "POST /sign-in", "GET /static/x"},
        "viewer": {"GET /", "GET /subject", "GET /scores.svg"},
        "analyst": {
            f"GET /{path}"
            for path in ("result", "chart/x.svg", "runs", "run", "rules", "rules/subject", "schema", "lineage")
        }
        | {"GET /schema/remediation", "GET /findings", "GET /result/rows.csv"},
    }
    allowed = set().union(*list(open_to.values())[: list(open_to).index(role) + 1])
    routes = create_app(Workspace(shop, api.MeasureOptions()), Access.of({}, ()), 0).url_map.iter_rules()
    asked = {f"{method} {re.sub('<.*>', 'x', r.rule)}" for r in routes for method in r.methods & {"GET", "POST"}}
    page, before, refused = visit(console, role), snapshot(shop), set()
    page.goto("/sign-in")
    form = {"csrf_token": page.locator("[name=csrf_token]").first.input_value(), "kind": "measure", "tag": "v2"}

    for method, path in map(str.split, asked - {"POST /sign-in", "POST /sign-out"}):
        answer = page.request.fetch(path, method=method, form=form if method == "POST" else None)
        if answer.status == (403 if role else 401):
            refused.add(f"{method} {path}")

    assert refused == asked - allowed - {"POST /sign-out"}
    assert len(refused) >= 9
    assert snapshot(shop) == before


def test_the_token_becomes_a_cookie(console, visit):
    page = visit(console, None)
    assert text(page, "h1") == "Sign in"
    assert page.goto("/?token=wrong-é").status == 401
    page.goto(f"/subject?token={console.tokens['viewer']}&key={SHOP}/orders")
    assert "token" not in page.url
    assert text(page, "h1") == "orders"
    (cookie,) = page.context.cookies()
    assert cookie["httpOnly"] is True
    assert cookie["sameSite"] == "Lax"

    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/sign-in")
    assert page.goto("/").status == 401
    page.get_by_label("Token").fill(console.tokens["editor"])
    press(page, "Sign in")
    assert text(page, ".who span") == "editor"


def test_a_write_from_another_site_is_refused(console, shop, visit):
    page, before = visit(console), snapshot(shop)
    assert page.request.post("/schema/tag", form={"tag": "v2"}).status == 400
    assert post(page, "/schema/tag", tag="v2", csrf_token="forged").status == 400
    assert post(page, "/schema/tag", {"Sec-Fetch-Site": "same-site"}, tag="v2").status == 403
    assert snapshot(shop) == before


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 302), ("[::1]", 302), ("other.example", 400), ("localhost.example", 400), ("", 400)],
)
def test_the_host_header(host, status, console):
    address = urlsplit(console.address)
    assert address.hostname == "127.0.0.1"
    connection = http.client.HTTPConnection(address.hostname, address.port)
    connection.request("GET", f"/?token={console.tokens['editor']}", headers={"Host": host})
    assert connection.getresponse().status == status
    connection.close()


def test_a_request_names_no_path_and_no_variable(console, shop, visit):
    page, before = visit(console), snapshot(shop.parent)
    for address in ("/schema?catalog=..", "/static/..%2Fapp.py"):
        assert page.goto(address).status == 404, address
    page.goto("/schema/remediation?name=../../out")
    assert "cannot name a package" in text(page, "[role=alert]")
    assert post(page, "/schema/remediation?name=../../out", digest="").status == 422
    page.goto("/schema?mode=LIVE_SOURCE&baseline=${SHOP_SECRET}")
    assert "cannot hold a variable" in text(page, "[role=alert]")
    assert post(page, "/schema/tag", tag="${SHOP_SECRET}").status == 422
    assert snapshot(shop.parent) == before


def test_a_viewer_cannot_filter_by_what_rules_did(console, visit):
    """A rule of orders broke in the last run, but orders was failing already."""
    for role, names in (("analyst", ["orders", "products"]), ("viewer", ["products"])):
        page = visit(console, role)
        page.goto("/?changed=1")
        assert table(page, "subjects", 1) == [(f"{SHOP}/{name}",) for name in names]
