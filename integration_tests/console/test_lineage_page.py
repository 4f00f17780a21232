"""The lineage page on each kind of project."""

import pytest

from integration_tests import retail
from integration_tests.console.support import SHOP, press, serving, table, text
from integration_tests.dbt_project import DbtProject
from integration_tests.formats.support import odcs, write
from tests.support import dq_run

THROUGH_BOXES = """svg => {
  const boxes = [...svg.querySelectorAll(".box")], found = new Set();
  for (const arrow of svg.querySelectorAll(".arrow"))
    for (let along = 1; along < arrow.getTotalLength(); along += 2)
      for (const box of boxes)
        if (box.querySelector("rect").isPointInFill(arrow.getPointAtLength(along))) found.add(box.textContent.trim());
  return [...found];
}"""
CODES = r"\b(SOURCE|MODEL|DV|BV|DM|DIRECT|LOOKUP|[A-Z]+_[A-Z_]+)\b"


def boxes(page):
    return page.locator(".box title").all_text_contents()


def is_plain(page, address):
    return page.goto(address).status == 200 and page.locator("[role=alert]").count() == 0


def follow_every_link(page, address):
    """Gives the headings of the traces that were reached."""
    addresses, headings = [address], set()
    for one in addresses:
        assert is_plain(page, one), one
        headings.update(page.locator(".card:has(.diagram) h2").all_text_contents())
        links = page.locator("main a[href^='/lineage']").evaluate_all("all => all.map(a => a.getAttribute('href'))")
        addresses += [link for link in dict.fromkeys(links) if link not in addresses]
    return headings


def test_no_arrow_runs_through_a_box_and_no_code_is_shown(visit):
    with serving(retail.project()) as console:
        page = visit(console, "analyst")
        for name in ("d_customer", "f_orders", "hub_customer", "d_customer.cust_address"):
            page.goto(f"/lineage?name={name}")
            assert page.locator(".arrow").count() > 2
            assert page.locator(".diagram svg").evaluate(THROUGH_BOXES) == []
            assert page.locator("main").evaluate("(main, codes) => main.textContent.match(codes)", CODES) is None
        page.set_viewport_size({"width": 1400, "height": 1000})
        page.goto("/lineage?name=d_customer")
        assert page.locator(".diagram").evaluate("box => box.scrollWidth - box.clientWidth") == 0


def test_a_column_in_both_directions(console, visit):
    page = visit(console, "analyst")
    for link in ("Lineage", "sat_order", "amount"):
        press(page, link)
    steps = [("Source orders.amount", "Data Vault sat_order.amount")]
    steps += [("Data Vault sat_order.amount", f"Dimensional {end}") for end in ("f_orders.amount", "f_revenue.revenue")]
    assert table(page, "steps", 0, 1) == steps
    assert table(page, "steps", 2) == [("loaded from it",), ("derived by SQL",), ("derived by SQL",)]
    for direction, expected in (("upstream", steps[:1]), ("downstream", steps[1:])):
        page.select_option("[name=direction]", direction)
        press(page, "Trace")
        assert table(page, "steps", 0, 1) == expected
    assert is_plain(page, "/lineage?name=sat_ordr")
    assert "Did you mean 'sat_order'?" in text(page, ".banner")


def test_a_click_keeps_the_direction(console, visit):
    page = visit(console, "analyst")
    page.goto("/lineage?name=f_revenue&direction=upstream")
    for link in ("sat_order", "amount", "Source orders.amount", "All tables", "sat_order"):
        press(page, link)
        assert page.input_value("[name=direction]") == "upstream"
    assert boxes(page) == ["orders", "sat_order"]


def test_every_table_of_the_demo_has_a_page(console, visit):
    page = visit(console, "analyst")
    assert is_plain(page, f"/lineage?subject={SHOP}/orders")
    assert page.locator(".box.focus title").all_text_contents() == ["orders"]
    for key in ("payments", "shipments", "orders"):  # the last is not the catalog's table of that name
        assert is_plain(page, f"/lineage?subject={key}")
        assert text(page, "#no-lineage") == (
            f"No lineage is known for {key}: no catalog here has it as a source or a model."
        )
    press(page, "products")
    assert page.locator("#no-lineage").count() == 0


def test_a_contract_on_a_csv_and_rule_files_with_and_without_columns(tmp_path, visit):
    (folder := tmp_path / "rules").mkdir()
    (tmp_path / "rows.csv").write_text("id,price.eur\n1,2\n")
    columns = [{"name": "id", "required": True}, {"name": "price.eur"}]
    servers = [{"server": "files", "type": "local", "path": str(tmp_path / "rows.csv"), "format": "csv"}]
    write(folder, "rows.odcs.yaml", odcs({"name": "rows", "properties": columns}, servers=servers))
    bare = {"rules": [{"type": "not_null", "field": "id"}]}
    write(folder, "dq.yml", {"tables": {"bare": bare}})
    with serving(folder, "--history", tmp_path / "history.duckdb") as console:
        page = visit(console, "analyst")
        contract = next(key for key in page.locator("#subjects tbody a").all_text_contents() if key != "bare")
        assert follow_every_link(page, "/lineage?subject=bare") == {"rows", "rows.id", "rows.price.eur"}
        assert is_plain(page, f"/lineage?subject={contract}")
        assert (boxes(page), page.locator("#no-models").count()) == (["rows"], 1)

        write(folder, "dq.yml", {"tables": {"bare": bare, "sales.typed": bare | {"columns": {"id": "integer"}}}})
        assert is_plain(page, "/lineage?subject=sales.typed")
        assert boxes(page) == ["sales.typed"]
        press(page, "id")
        assert boxes(page) == ["sales.typed.id"]


def test_a_history_without_any_catalog(measured_shop, tmp_path, visit):
    with serving(tmp_path, "--history", measured_shop / "shop.duckdb") as console:
        page = visit(console, "analyst")
        assert is_plain(page, "/lineage")
        assert text(page, "main").endswith("a Hop project or a dbt project, and there is none here.")
        assert is_plain(page, "/lineage?subject=payments")
        assert text(page, "#no-lineage") == "No lineage is known for payments."


@pytest.mark.slow
@pytest.mark.exhaustive_on("duckdb")
def test_dbt_sources_without_columns(database, tmp_path, visit):
    database.execute(
        "create table customers (id int, email text, nickname text)",
        "create table orders (id int, customer_id int, amount int)",
        "create table events (id int, kind text)",
    )
    project = DbtProject(tmp_path, database, install=False)
    project.sources({"customers": [], "orders": [], "events": []})
    for name in ("customers", "orders", "events"):
        project.write(f"models/stg_{name}.sql", f"select * from {{{{ source('raw', '{name}') }}}}")
    project.write(
        "models/spending.sql",
        "select email, sum(amount) as spent, (select count(*) from {{ ref('stg_events') }}) as events "
        "from {{ ref('stg_orders') }} o join {{ ref('stg_customers') }} c on c.id = customer_id group by 1",
    )
    with serving(tmp_path) as console:
        page = visit(console, "analyst")
        page.goto("/lineage?name=nickname")  # which no model names
        assert table(page, "columns") == [("Source raw.customers.nickname",), ("Model stg_customers.nickname",)]
        database.execute("alter table events add nickname text")
        page.reload()
        assert ("Source raw.events.nickname",) in table(page, "columns")
        page.goto("/lineage?name=spending.spent&direction=upstream")
        assert table(page, "steps", 0, 1) == [
            ("Model stg_orders.amount", "Model spending.spent"),
            ("Source raw.orders.amount", "Model stg_orders.amount"),
        ]
        assert page.locator(".banner").count() == 0
        page.goto("/lineage?subject=source.shop.raw.orders")
        assert boxes(page) == ["raw.orders", "stg_orders", "spending"]
    found = dq_run("schema", "lineage", tmp_path, "spending.email", "--format", "json").json
    assert [(step["from"]["table"], step["from"]["column"]) for step in found["upstream"]] == [
        ("stg_customers", "email"),
        ("raw.customers", "email"),
    ]
