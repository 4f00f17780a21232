"""The Schema, Refresh and Remediation pages, on each kind of catalog."""

import json
import re

import duckdb
import pytest
import yaml

from dq_runner.schema import acknowledge, harvest_schemas, remediate, tag_version
from integration_tests.console.support import press, serving, table, text
from integration_tests.dbt_project import DbtProject
from integration_tests.formats.support import odcs, write
from tests.schema import projects
from tests.support import dq_run

pytestmark = pytest.mark.slow
MARKUP = "<script>alert('x')<b>&amp;\"{{ 7 * 7 }}$x$"
LIVE = "/schema?mode=LIVE_SOURCE&check_models=1&impact=1"
WRITE = "Write the package and edit the models"
CLIENTS = (
    "create table clients (id int primary key, surname varchar(50), credit numeric(9,2), visits smallint, "
    "note varchar(20))",
    'create table sales (id int primary key, client_id int, "at" timestamp)',
)
# DuckDB keeps no length of text, so there a number grows.
GROWTH = {
    "postgres": ("surname", "varchar({})", "String({})", "character_maximum_length", (50, 75, 90)),
    "duckdb": ("credit", "numeric({},2)", "Number({},2)", "numeric_precision", (9, 14, 17)),
}


def hop_shop(folder, database):
    """Its sources and its vault are in one database, and agree with the catalog and the models."""
    project = projects.shop(folder)
    project.connect = [database.url]
    with project.editing("sales") as record:
        record["dvSource"]["fields"][1] = projects.field("client_id", "Integer", 9, 0)
    database.execute(*CLIENTS)
    database.execute(remediate(project.spec, "create", dry_run=True).files["create-apply-ddl.sql"])
    return project


def decide(page, form, button, name, **fields):
    for label, value in {"Your name": name, **fields}.items():
        page.locator(form).get_by_label(label).fill(value)
    return press(page, button).status


def accept(page, name, why):
    return decide(page, "#detail", "Acknowledge", name, **{"Why it is acceptable": why})


def offered(page):
    """The names of the links that look like buttons, and of the fields of the form that validates."""
    fields = page.locator("#validation :is(select, [type=checkbox])").evaluate_all("all => all.map(one => one.name)")
    return [*page.locator("main a.button").all_inner_texts(), *fields]


def assert_plain(page):
    assert page.locator("[role=alert]").all_inner_texts() == []
    assert re.findall(r"\b[A-Z]+_[A-Z_]+\b|\d\dT\d\d|\bNone\b|\(dq\)", page.inner_text("main")) == []


@pytest.mark.exhaustive_on("duckdb")
def test_a_widened_column_goes_from_its_issue_to_a_package(database, tmp_path, visit):
    shop = hop_shop(tmp_path, database)
    field, sql, label, size, (old, new, newer) = GROWTH[database.engine]

    def grow(length):
        database.execute(f"alter table clients alter {field} type {sql.format(length)}")

    grow(new)
    with serving(shop.home, "--connect", database.url) as console:
        page = visit(console)
        for name in ("Schema", "Remediation…"):
            press(page, name)
        stale = f"clients.{field} is {label.format(new)} in the source, but {label.format(old)} in the catalog."
        assert text(page, "#outgrown ul") == stale
        assert page.locator("#preview").count() == 0
        assert_plain(page)

        for name in ("Schema", "Validate"):
            press(page, name)
        assert table(page, "issues", 0, 1, 3) == [("Blocking", "Field type changed", field)]
        assert text(page, "#advice") == (
            "Values may be cut, rounded or refused on load. To accept the change, refresh the record. "
            "Remediation then widens the models that are too narrow, and writes the DDL."
        )
        press(page, "Refresh clients…")
        assert table(page, "changes") == [("clients", f"{field} was {label.format(old)} and is {label.format(new)}")]

        before = projects.snapshot(shop.home)
        grow(newer)
        assert press(page, "Refresh the catalog").status == 422
        assert text(page, "[role=alert]").startswith("The changes are no longer those that you saw")
        assert table(page, "changes", 1) == [(f"{field} was {label.format(old)} and is {label.format(newer)}",)]
        assert projects.snapshot(shop.home) == before
        grow(new)
        page.goto(page.url)
        press(page, "Refresh the catalog")
        assert text(page, ".banner.pass") == "Made 1 change to the catalog, in clients."
        assert table(page, "issues", 1, 3) == [("Model attribute narrower", field)]
        assert [name.lower() for name in page.locator(".box title").all_text_contents()] == [
            f"clients.{field}",
            f"sat_client.{field}",
        ]

        press(page, "Preview the remedy")
        assert table(page, "targets", 0, 2) == [("Data Vault", label.format(new))]
        assert_plain(page)
        before = projects.snapshot(shop.home)
        grow(newer)
        assert press(page, WRITE).status == 422
        assert text(page, "[role=alert]") == "A source has grown since you saw the package, so nothing was written."
        grow(new)
        page.goto(page.url)
        shop.change("clients", field, length=str(newer))
        assert press(page, WRITE).status == 422
        assert text(page, "[role=alert]").startswith("The package is no longer the one that you saw")
        shop.change("clients", field, length=str(new))
        assert projects.snapshot(shop.home) == before
        page.goto(page.url)
        press(page, WRITE)
        assert text(page, "#standing p") == "✓ Pass 0 blocking, 0 warnings in 2 sources"

        database.execute(
            (shop.home / f"workflows/schema-remediation/widen-{field}/widen-{field}-apply-ddl.sql").read_text()
        )
        sizes = f"select {size} from information_schema.columns where lower(column_name) = '{field}'"
        assert database.rows(sizes) == [(new,), (new,)]

        grow(newer)
        for name in ("Validate", "Refresh clients…", "Refresh the catalog", "Preview the remedy"):
            press(page, name)
        assert page.get_by_label("Package name").get_attribute("placeholder") == f"widen-{field}-2"


def test_a_refresh_keeps_the_baseline_and_repeats_its_notices(duck, tmp_path, visit):
    shop = hop_shop(tmp_path, duck)
    tag_version(shop.spec, "base")
    duck.execute("alter table clients drop visits")
    (shop.catalog / "catalog-versions/revocations.json").write_text("<<<<<<< HEAD")
    with serving(shop.home, "--connect", duck.url) as console:
        page = visit(console)
        page.goto(f"{LIVE}&baseline=base")
        assert "revocations.json, line 1, column 1: is not valid JSON" in text(page, "#why-no-past")
        for name in ("Refresh…", "Refresh the catalog"):
            press(page, name)
        assert (
            text(page, "#left-to-do")
            == "A model reads clients.visits, so its loads will fail. Take it out of the model."
        )
        assert "version base against the live sources" in text(page, "#standing")
        assert table(page, "issues", 0, 1, 3) == [("Blocking", "Mapping broken", "visits")]


def test_the_command_line_writes_no_package_for_a_stale_length_in_silence(database, tmp_path):
    shop = hop_shop(tmp_path, database)
    field, sql, label, _, (old, new, _) = GROWTH[database.engine]
    database.execute(f"alter table clients alter {field} type {sql.format(new)}", "drop table sat_client")
    stale = f"clients.{field} is {label.format(new)} in the source, but {label.format(old)} in the catalog."

    def remediated(*more, url=database.url):
        done = dq_run("schema", "remediate", shop.home, "--name", "wider", "--connect", url, *more)
        return done.status, " ".join(done.err.split())

    status, said = remediated()
    assert (status, stale in said, "dq-run schema refresh" in said) == (2, True, True)
    assert not (shop.home / "workflows").exists()
    goes_by_catalog = (0, f"Notice: {stale} The package goes by the catalog.")
    assert remediated("--dry-run", "--field", "visits") == goes_by_catalog
    assert remediated("--dry-run", "--offline") == (
        0,
        "Notice: The lengths are the catalog's. No source was looked at, so one may have grown since.",
    )
    acknowledge(shop.spec, "FIELD_TYPE_CHANGED", "We cut the values")
    assert remediated("--dry-run") == goes_by_catalog
    database.execute("drop table clients")
    assert remediated("--dry-run")[1].startswith("Notice: The lengths of clients are the catalog's, and could not be")


@pytest.mark.exhaustive_on("duckdb")
def test_a_decision_applies_to_what_was_shown_and_is_never_erased(database, tmp_path, visit):
    shop = hop_shop(tmp_path, database)
    database.execute("alter table clients add born date")
    with serving(shop.home, "--connect", database.url) as console:
        ann, bob = visit(console), visit(console)
        ann.goto(LIVE)
        database.execute("alter table clients alter born type int using null")
        assert accept(ann, "Ann", "A date") == 422
        assert text(ann, "[role=alert]").startswith("The issue has changed or gone since you saw it")
        assert "born is new, as Integer" in text(ann, "#detail")

        bob.goto(LIVE)
        assert accept(ann, "Ann", MARKUP) == 200
        assert "0 blocking, 0 warnings" in text(ann, "#standing")
        assert accept(bob, "Bob", "Mine") == 422
        assert re.sub(r"[\d-]+ [\d:]+", "TIME", text(bob, "[role=alert]")) == (
            f'Field added (born) in clients was acknowledged by Ann at TIME UTC ("{MARKUP}"). That stands, and yours '
            "was not stored. Revoke it first to give another reason."
        )

        for page in (ann, bob):
            press(page, "Revoke")
        assert decide(ann, "#confirm", "Yes, revoke it", "Cy", **{"Why it is revoked": "We load it now"}) == 200
        assert "0 blocking, 1 warning" in text(ann, "#standing")
        assert accept(ann, "Ann", "Not yet after all") == 200
        assert decide(bob, "#confirm", "Yes, revoke it", "Bob") == 422
        assert "no longer in force" in text(bob, "[role=alert]")
        assert '("Not yet after all")' in text(bob, "[role=alert]")
        assert table(bob, "decisions", 1, 2, 4, 5) == [
            ("Ann", "Acknowledged", "Not yet after all", "Revoke"),
            ("Cy", "Revoked", "We load it now", ""),
            ("Ann", "Acknowledged", MARKUP, "ended"),
        ]
        (entry,) = json.loads(shop.path("clients").read_text())["validationAcknowledgements"]
        assert list(entry) == ["issueId", "comment", "acknowledgedAt", "acknowledgedBy", "acknowledgedExtent"]

        shop.add("clients", projects.field("born", "Integer"))
        assert decide(ann, "#tag", "Tag the working catalog", "Ann", **{"New tag": "v1"}) == 422
        assert text(ann, "[role=alert]").startswith("The catalog's layouts have changed since you saw them")
        assert decide(ann, "#tag", "Tag the working catalog", "Ann", Description=MARKUP) == 200
        assert table(ann, "versions", 0, 2, 5) == [("v1", "Ann", MARKUP)]
        assert_plain(ann)


def test_the_command_line_keeps_each_decision(duck, tmp_path):
    shop = hop_shop(tmp_path, duck)
    (shop.catalog / "catalog-versions").mkdir()
    released = {
        "subject": "hop/shop/sources/sales",
        "issueId": "FIELD_ADDED|fax|",
        "revokedAt": 60_000,
        "revokedBy": "Al",
    }
    (shop.catalog / "catalog-versions/revocations.json").write_text(json.dumps({"revocations": [released]}))

    def ack(*arguments):
        return dq_run("schema", "ack", shop.home, *arguments, "--connect", duck.url)

    for length, name in (("60", "Ann"), ("70", "Bob")):
        shop.change("clients", "surname", length=length)
        assert ack("MODEL_ATTRIBUTE_NARROWER", "--comment", length, "--by", name).status == 0
    assert ack("MODEL_ATTRIBUTE_NARROWER", "--comment", "Mine").status == 2
    assert ack("MODEL_ATTRIBUTE_NARROWER", "--revoke", "--comment", "No", "--by", "Cy").status == 0
    listed, narrower = ack(), "Earlier: Model attribute narrower (surname) in clients was"
    assert listed.out == "Nothing is acknowledged.\n"
    assert re.sub(r" at [\d-]+ [\d:]+ UTC", "", listed.err).splitlines() == [
        "Earlier: Field added (fax) in sales was revoked by Al.",
        f'{narrower} acknowledged by Ann ("60").',
        f'{narrower} acknowledged by Bob ("70").',
        f'{narrower} revoked by Cy ("No").',
    ]


def test_following_an_issues_advice_ends_it(database, tmp_path):
    shop = hop_shop(tmp_path, database)
    tag_version(shop.spec, "v1")
    database.execute("alter table clients add fax int")
    harvest_schemas(shop.spec)

    def advice(*mode, **options):
        issues = shop.validate(*mode, **options).issues
        return [
            (one.why.removeprefix("Nothing loads this field yet. To accept the change, "), one.advice.remedy)
            for one in issues
        ]

    assert advice() == [("refresh the record.", "refresh")]
    assert advice(baseline="v1") == [("refresh the record, tag a new version and use that in place of v1.", "refresh")]
    assert advice("HARVEST_RUN") == [("refresh the record and harvest again.", "refresh")]
    assert dq_run("schema", "refresh", shop.home, "--connect", database.url).status == 0
    assert advice() == []
    assert advice("HARVEST_RUN") == [("harvest again.", None)]
    for mode in ("LIVE_SOURCE", "WORKING_VS_VERSION"):
        assert advice(mode, baseline="v1") == [("tag a new version and use that in place of v1.", None)]
    tag_version(shop.spec, "v2")
    harvest_schemas(shop.spec)
    assert advice("VERSION_VS_VERSION", baseline="v1", target_version="v2") == [("use v2 in place of v1.", None)]
    assert advice(baseline="v2") == advice("WORKING_VS_VERSION", baseline="v2") == advice("HARVEST_RUN") == []


def test_the_demos_issues_and_their_impact(console, visit):
    page = visit(console, "analyst")
    press(page, "Schema")
    assert table(page, "versions", 0, 2, 3, 4) == [("v1", "demo", "3", "Intact")]
    press(page, "Validate")
    assert text(page, "#standing p") == "✕ Blocked 1 blocking, 1 warning in 3 sources"
    assert table(page, "issues", 0, 1, 2, 3) == [
        ("Blocking", "Model attribute narrower", "orders", "amount"),
        ("Warning", "Field added", "products", "currency"),
    ]
    boxes = page.locator(".box title").all_text_contents()
    assert sorted(boxes) == ["f_orders.amount", "f_revenue.revenue", "orders.amount", "sat_order.amount"]
    assert page.locator(".arrow").count() == 3
    assert_plain(page)

    page.select_option("[name=mode]", "WORKING_VS_VERSION")
    page.get_by_label("Models").uncheck()
    press(page, "Validate")
    assert "Choose one as the Baseline" in text(page, "form [role=alert]")
    page.select_option("[name=baseline]", "v1")
    press(page, "Validate")
    assert "version v1 against the working catalog. Axes: version." in text(page, "#standing")
    assert table(page, "issues", 1, 3) == [("Field type changed", "amount")]


def test_the_demos_forms_use_what_they_show_and_act_once(console, shop, visit):
    page = visit(console)
    page.goto("/schema")
    assert decide(page, "#tag", "Tag the working catalog", "Ann", **{"New tag": "v1"}) == 422
    page.get_by_label("New tag").fill("v2")
    page.get_by_role("button", name="Tag the working catalog").dblclick(no_wait_after=True, delay=10)
    assert " as v2, with 3 records." in text(page, "[role=status]")

    page.goto("/schema?mode=VERSION_VS_VERSION&baseline=v1&target_version=v2")
    page.select_option("[name=mode]", "LIVE_SOURCE")
    press(page, "Validate")
    assert "version v1 against the live sources" in text(page, "#standing")

    page.goto(f"{LIVE}&tables_created_automatically=1")
    press(page, "Field added")
    with duckdb.connect(shop / "shop.duckdb") as database:
        database.execute("alter table products drop currency")
    page.reload()
    assert table(page, "issues", 1) == [("Model attribute narrower",)]
    press(page, "Preview the remedy")
    assert page.get_by_label("Loads create missing tables").is_checked() is True
    assert "CREATE" not in text(page, "#preview")
    page.get_by_role("button", name=WRITE).dblclick(no_wait_after=True, delay=10)
    assert text(page, "[role=status]").startswith("Wrote ")
    assert [path.name for path in (shop / "workflows/schema-remediation").iterdir()] == ["widen-amount"]


def test_a_hop_project_is_offered_what_it_has(duck, tmp_path, visit):
    shop = hop_shop(tmp_path, duck)
    duck.execute("drop table hub_sale", "alter table clients drop visits")
    with serving(shop.home, "--connect", duck.url) as console:
        page, analyst = visit(console), visit(console, "analyst")
        press(page, "Schema")
        switches = ["check_models", "check_targets", "tables_created_automatically", "impact"]
        assert offered(page) == ["Refresh…", "Remediation…", *switches]
        tag_version(shop.spec, "v1")
        harvest_schemas(shop.spec)
        page.reload()
        modes = page.locator("[name=mode] option").all_inner_texts()
        assert modes == ["The live sources", "The working catalog", "The latest harvest"]

        page.get_by_label("Target databases").check()
        press(page, "Validate")
        assert table(page, "issues", 1, 3) == [("Mapping broken", "visits"), ("Target DDL required", "hub_sale")]
        assert page.locator("#detail a.button").all_inner_texts() == ["Lineage of clients"]
        analyst.goto(page.url)
        assert offered(analyst)[:2] == ["Remediation…", "Lineage of clients"]
        press(page, "Target DDL required")
        assert table(page, "impact") == [("Data Vault", "hub_sale", "loaded from it")]
        press(page, "Preview the remedy")
        assert text(page, "#statements").startswith("CREATE TABLE IF NOT EXISTS")
        for name in ("Schema", "Refresh…"):
            press(page, name)
        assert text(page, ".banner").startswith("A model reads clients.visits, so its loads will fail.")

        duck.execute("drop table clients", "drop table sales")
        page.goto(LIVE)
        assert text(page, "#advice") == "Nothing is known about this source's layout. Make it reachable."
        assert page.locator("#detail form").count() == 0
        press(page, "Refresh…")
        assert text(page, "#preview") == "There is nothing to refresh."
        assert_plain(page)


def test_a_contract_on_a_local_file(tmp_path, visit):
    (tmp_path / "rows.csv").write_text("id,amount,note\nA1,1.5,x\n")
    columns = [{"name": name, "logicalType": "integer"} for name in ("id", "gone")]
    servers = [{"server": "files", "type": "local", "path": "rows.csv", "format": "csv"}]
    contract = write(tmp_path, "rows.odcs.yaml", odcs({"name": "rows", "properties": columns}, servers=servers))
    with serving(contract) as console:
        page = visit(console)
        for name in ("Schema", "Validate"):
            press(page, name)
        assert offered(page) == ["Refresh…"]
        assert table(page, "issues", 1, 3) == [
            ("Field type changed", "id"),
            ("Mapping broken", "gone"),
            ("Field added", "amount"),
            ("Field added", "note"),
        ]
        assert text(page, "#advice").startswith("Some values in the file cannot be read as Integer.")
        assert_plain(page)
        press(page, "Refresh…")
        assert len(table(page, "changes")) == 4
        press(page, "Refresh the catalog")
        assert text(page, "#standing p") == "✓ Pass 0 blocking, 0 warnings in 1 source"
        page.goto("/schema/remediation")
        assert text(page, "#why-not").endswith("change the tables that are built from it yourself.")
        assert_plain(page)


def test_contracts_each_have_their_own_tags(tmp_path, visit):
    for name in ("first", "second"):
        write(tmp_path, f"{name}.odcs.yaml", odcs({"name": name, "properties": [{"name": "id"}]}, id=name))
    with serving(tmp_path) as console:
        page = visit(console)
        for name in ("Schema", "second.odcs.yaml", "Validate"):
            press(page, name)
        assert "No database is named. Start the console with --connect" in text(page, "#detail")
        assert_plain(page)
        decide(page, "#tag", "Tag the working catalog", "Ann", **{"New tag": "v1"})
        assert text(page, ".banner.pass") == "Tagged second.odcs.yaml as v1, with 1 record."
        press(page, "first.odcs.yaml")
        assert table(page, "versions") == []


def test_a_dq_yml_is_refreshed_but_for_its_key(database, tmp_path, visit):
    database.execute("create table orders (id int, code int primary key, amount numeric(12,2))")
    rules = write(tmp_path, "dq.yml", {"tables": {"orders": {"key": ["id"]}}})
    with serving(rules, "--connect", database.url) as console:
        page = visit(console)
        press(page, "Schema")
        assert text(page, "#why-not") == "dq.yml: no table declares columns, so there is nothing to compare. Add them."
        assert page.locator("main form, main a.button").count() == 0

        write(
            tmp_path,
            "dq.yml",
            {"tables": {"orders": {"key": ["id"], "columns": {"id": None, "amount": "numeric(9,2)"}}}},
        )
        for name in ("Schema", "Validate", "Primary key changed"):
            press(page, name)
        assert text(page, "#advice").endswith("To accept the change, edit the record.")
        assert offered(page) == ["Refresh…"]
        press(page, "Refresh…")
        assert table(page, "changes", 1) == [
            ("amount was numeric(9,2) and is numeric(12,2)",),
            ("code is new, as integer",),
            ("id gets its type, integer",),
        ]
        assert "A refresh leaves the key of orders as it is" in text(page, ".banner")
        press(page, "Refresh the catalog")
        assert table(page, "issues", 1) == [("Primary key changed",)]
        assert_plain(page)
    columns = {"id": "integer", "amount": "numeric(12,2)", "code": "integer"}
    assert yaml.safe_load(rules.read_text()) == {"tables": {"orders": {"key": ["id"], "columns": columns}}}


def test_a_dbt_project_that_declares_no_columns(duck, tmp_path, visit):
    duck.execute("create table t (id int, x numeric(9,2))")
    project = DbtProject(tmp_path, duck, install=False)
    project.sources({"t": []})
    project.write("models/doubled.sql", "select 2 * x as twice from {{ source('raw', 't') }}")
    project.parse()
    with serving(tmp_path) as console:
        page = visit(console)
        page.goto(LIVE)
        assert text(page, "#standing").startswith("No source declares its columns, so nothing was compared.")
        assert offered(page) == ["Refresh…", "impact"]
        assert_plain(page)
        press(page, "Refresh…")
        assert table(page, "changes") == [("raw.t", "id is new, as integer"), ("raw.t", "x is new, as numeric(9,2)")]
        press(page, "Refresh the catalog")
        assert text(page, "#standing p") == "✓ Pass 0 blocking, 0 warnings in 1 source"


def test_a_history_alone_has_no_catalog(tmp_path, visit):
    with serving(tmp_path, "--history", tmp_path / "history.duckdb") as console:
        page = visit(console)
        assert page.goto("/schema").status == 200
        assert text(page, "h2") == "No layout is declared here"
        assert_plain(page)
