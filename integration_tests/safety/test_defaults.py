"""With no option given, dq does the safe thing. An option loosens, and never tightens."""

import hashlib

import openpyxl
import pytest

from integration_tests.dbt.support import with_manifest
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.loads.support import lakelogic, rows_in
from integration_tests.safety.support import AMOUNT, ID, NOT_EMPTY, own_rule, said, statuses
from tests.support import dq_run

OVERWRITE, MERGE = ("--write-mode", "overwrite"), ("--write-mode", "merge")


def test_what_a_schema_declares_is_a_rule(shop):
    shop.contract(ID, AMOUNT, quality=[NOT_EMPTY])
    rows = "id,amount 1,5 1,6 ,7 2,-2 3,8"
    loaded = shop.load("mon.csv", rows)
    assert loaded.status == 0
    assert shop.good() == [(3, 8)]
    assert len(shop.quarantined()) == 4
    assert loaded.out.splitlines()[-1].startswith("LOADED")

    found = {name: one["failed_rows"] for name, one in shop.gate("--data", "mon.csv").results.items()}
    assert (found["orders_primaryKey"], found["orders_id_required"], found["orders_amount_minimum"]) == (2, 1, 1)
    assert statuses(shop.gate("--data", "mon.csv", "--no-implied")) == {"not_empty": "pass"}


def test_a_declared_column_must_be_there_and_of_its_type(shop):
    shop.database.execute("create table orders as select 1 as id, 'a@example.com' as email")
    shop.contract(ID, {"name": "email", "logicalType": "integer"}, {"name": "phone", "logicalType": "string"})
    gate = shop.gate()
    message = gate.results["orders_columns"]["message"]
    assert gate.status == 1
    assert "email is declared as integer" in message
    assert "phone is missing" in message


def test_a_rule_about_the_whole_file_stops_the_load(shop):
    shop.contract(ID, AMOUNT, quality=[NOT_EMPTY | {"mustBeGreaterThan": 1}])
    shop.load("mon.csv", "id,amount 1,5 2,6")
    for rows in ("id,amount", "id,amount 3,7"):
        stopped = shop.load("tue.csv", rows, *OVERWRITE)
        assert stopped.status == 1
        assert "not_empty failed" in said(stopped)
        assert shop.good() == [(1, 5), (2, 6)]
    assert shop.load("tue.csv", rows, *OVERWRITE, "--disposition", "ALERT_ONLY").status == 0
    assert shop.good() == [(3, 7)]


@pytest.mark.parametrize("rows", ["id,amount 2,-1 3,-1", "id,amount"])
def test_an_overwrite_without_a_good_row_stops(shop, rows):
    shop.load("mon.csv", "id,amount 1,5")
    stopped = shop.load("tue.csv", rows, *OVERWRITE, "--disposition", "ALERT_ONLY")
    assert stopped.status == 1
    assert "--allow-empty" in said(stopped)
    assert shop.good() == [(1, 5)]
    assert shop.quarantined() == []
    assert shop.load("tue.csv", rows, *OVERWRITE, "--allow-empty").status == 0
    assert shop.good() == []


def test_an_overwrite_keeps_the_rows_that_await_repair(shop):
    shop.load("mon.csv", "id,amount 1,5 2,-1 3,-1", *OVERWRITE)
    for _ in range(2):
        assert shop.load("tue.csv", "id,amount 4,5 5,-1", *OVERWRITE).status == 0
        assert shop.good() == [(4, 5)]
        assert shop.quarantined("id") == [(2,), (3,), (5,)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("mon.csv", "--load-id", "1"), ("mon.csv", "--load-id", "2")),
        (("mon.csv",), ("tue.csv",)),
        (("mon.csv",), ("tue.csv", "--load-id", "2")),
    ],
)
def test_rows_that_are_sent_again_stop_the_load(shop, first, second):
    shop.contract(AMOUNT)
    assert [shop.load(first[0], "amount 5 6", *first[1:]).status for _ in range(2)] == [0, 0]
    stopped = shop.load(second[0], "amount 6 5", *second[1:])
    assert stopped.status == 1
    assert "got the same rows" in said(stopped)
    assert shop.good("amount") == [(5,), (6,)]
    assert shop.load(second[0], "amount 6 5", *second[1:], "--on-resent", "load").status == 0
    assert shop.good("amount") == [(5,), (5,), (6,), (6,)]


def test_a_declared_key_is_loaded_once(shop):
    assert [shop.load(f"{n}.csv", f"id,amount 1,{n} {n},0").status for n in (2, 3, 4)] == [0, 0, 0]
    assert shop.good() == [(1, 2), (2, 0), (3, 0), (4, 0)]
    assert sorted(shop.quarantined()) == [(1, 3), (1, 4)]
    assert shop.release().status == 0
    assert len(shop.good()) == 4
    assert len(shop.quarantined()) == 2


@pytest.mark.parametrize("good", ["table:good", "good.parquet", "good/"])
def test_a_missing_column_stops_a_merge_or_keeps_its_values(shop, good):
    def merge(name, rows, *options):
        data = shop.file(name, *rows.split())
        return shop.run("split", "--data", data, "--good", good, "--quarantine", "bad.csv", *MERGE, *options)

    def stored():
        found = [] if good.startswith("table") else rows_in(shop.folder / good)
        return sorted(tuple(row.values()) for row in found) or shop.good("id, amount, note")

    merge("mon.csv", "id,amount,note 1,5,kept")
    stopped = merge("tue.csv", "id,amount 1,6 2,7")
    assert stopped.status == 1
    assert "note is missing" in said(stopped)
    assert stored() == [(1, 5, "kept")]
    allowed = merge("tue.csv", "id,amount 1,6 2,7", "--on-drift", "ignore")
    assert "keeps the values" in said(allowed)
    assert stored() == [(1, 6, "kept"), (2, 7, None)]


def test_a_first_load_that_lacks_a_declared_column_stops(shop):
    shop.contract(ID, AMOUNT, {"name": "note"})
    stopped = shop.load("mon.csv", "id,amount 1,5")
    assert stopped.status == 1
    assert "note is missing" in said(stopped)
    assert shop.database.tables() == set()


def test_a_second_sheet_with_the_same_header_is_not_left_out(duck_shop):
    book = openpyxl.Workbook()
    for sheet, row in ((book.active, [1, 5]), (book.create_sheet("More"), [2, -1])):
        sheet.append(["id", "amount"])
        sheet.append(row)
    book.save(duck_shop.folder / "mon.xlsx")
    refused = duck_shop.run("gate", "--data", "mon.xlsx")
    assert refused.status == 2
    assert "sheet" in refused.err
    assert duck_shop.gate("--data", "mon.xlsx", "--data-option", "sheet=More").status == 1


def test_a_blocking_rule_that_cannot_run_is_an_error(duck_shop):
    duck_shop.database.execute("create table orders as select 1 as id")
    unknown = {"type": "custom", "engine": "other", "implementation": "x"}
    rules = [
        unknown | {"id": "blocks"},
        unknown | {"id": "warns", "severity": "warning"},
        {"id": "prose", "type": "text"},
    ]
    duck_shop.contract({"name": "id"}, quality=rules)
    gate = duck_shop.gate()
    assert gate.status == 2
    assert [statuses(gate)[rule["id"]] for rule in rules] == ["error", "skip", "skip"]


@pytest.fixture
def project(duck, tmp_path):
    duck.execute("create table t as select 1 as x, 'a' as email union all select 1, 'b'")
    project = DbtProject(tmp_path / "project", duck)
    project.sources({"t": [generic("good", "dq.not_null", column_name="x")]})
    return project


def add_failing_test(project):
    project.sources(
        {"t": [generic("good", "dq.not_null", column_name="x"), generic("once", "unique", column_name="x")]}
    )


def test_a_gate_runs_all_of_a_projects_tests(project):
    add_failing_test(project)
    gate, own = (dq_run("gate", project.folder, "--format", "json", *more) for more in ((), ("--select", "tag:dq")))
    assert gate.status == 1
    assert statuses(gate) == {"good": "pass", "once": "fail"}
    assert own.status == 0
    assert statuses(own) == {"good": "pass"}


@pytest.mark.parametrize("command", ["gate", "test"])
def test_a_manifest_that_lacks_a_new_test_gives_no_verdict(project, command):
    project.dbt("parse")
    assert dq_run(command, project.folder, *with_manifest(project)).status == 0
    add_failing_test(project)
    stale = dq_run(command, project.folder, *with_manifest(project))
    assert stale.status == 2
    assert "manifest" in stale.err


def test_a_selector_that_matches_nothing_is_an_error(project):
    done = dq_run("test", project.folder, "-s", "good", "-s", "typo")
    assert done.status == 2
    assert "typo" in done.err


@pytest.mark.parametrize("command", ["profile", "monitor", "suggest"])
def test_an_excluded_column_that_is_not_there_is_an_error(duck, command):
    duck.execute("create table t as select 'ann@example.com' as email")
    done = dq_run(command, "--table", "t", *duck.arguments, "--exclude", "emial")
    assert done.status == 2
    assert "emial" in said(done)
    assert "ann@" not in said(done)


def test_a_hash_needs_a_salt(shop):
    lakelogic(shop.folder, [{"name": "email", "type": "string", "pii": True, "masking": "hash"}])
    refused = shop.load("mon.csv", "id,email 1,ann@example.com")
    assert refused.status == 2
    assert "LAKELOGIC_PII_SALT" in refused.err
    assert shop.database.tables() == set()
    shop.env = {"LAKELOGIC_PII_SALT": "pepper"}
    shop.load("mon.csv", "id,email 1,ann@example.com")
    assert shop.good("email") == [(hashlib.sha256(b"pepperann@example.com").hexdigest(),)]


def test_a_finding_that_reaches_no_one_gives_no_verdict(duck_shop, webhook):
    data = duck_shop.file("mon.csv", "id,amount", "1,-1")
    alerting = ("--data", data, "--disposition", "ALERT_ONLY", "--notify", webhook.url)
    assert duck_shop.gate(*alerting).status == 0
    webhook.failures = 99
    assert duck_shop.gate(*alerting).status == 2


def test_the_schema_gate_reads_the_whole_file(duck_shop):
    data = duck_shop.file("mon.csv", "id,amount", *(f"{n},1" for n in range(2400)), "2400,many")
    done = dq_run("schema", "validate", "orders.yaml", "--data", data, cwd=duck_shop.folder)
    assert done.status == 1
    assert "amount" in done.out


def test_what_hop_lets_pass_is_said_on_stderr(duck_shop):
    duck_shop.contract({"name": "amount"}, quality=[own_rule("positive", "range", field="amount", min=0)])

    def measure(amount, *options):
        data = duck_shop.file("mon.csv", "amount", amount)
        return duck_shop.run("measure", "--data", data, "--persist", "--run-id", "one", *options)

    assert ["results differ" in measure(amount).err for amount in (1, 1, -1)] == [False, False, True]
    (duck_shop.folder / "history.duckdb").write_text("no database")
    unstored = measure(1, "--history", "history.duckdb")
    assert unstored.status == 0
    assert "not stored" in unstored.err


@pytest.mark.parametrize("changed", ["models/sources.yml", "models/new.sql", "models/old.sql"])
def test_the_schema_gate_refuses_a_manifest_that_is_out_of_date(project, changed):
    def sources(*names):
        table = {"name": "t", "columns": [{"name": name} for name in names]}
        return {"sources": [{"name": "raw", "schema": "main", "tables": [table]}]}

    files = {"models/sources.yml": sources("x", "email"), "models/old.sql": "select x from {{ source('raw', 't') }}\n"}
    for step in ("before", "after"):
        for name, content in files.items():
            project.write(name, content)
        if step == "before":
            project.dbt("compile")
    validate = ("schema", "validate", project.folder, *with_manifest(project))
    assert dq_run(*validate).status == 0
    project.write(changed, sources("x", "email", "phone") if changed.endswith("yml") else "select 1 as phone")
    stale = dq_run(*validate)
    assert stale.status == 2
    assert "is out of date" in stale.err
