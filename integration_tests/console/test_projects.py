"""The console on each kind of project, and how it starts and stops."""

import os
import socket
import sys
import time

import pytest

from integration_tests import retail
from integration_tests.console.support import press, serving, table, text
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.formats.support import odcs, write
from tests.schema import projects
from tests.support import dq_run, run, write_json

PASSWORD = "pa55-w0rd-of-dq"
MARKUP = "<script>alert('x')<b>&amp;\"{{ 7 * 7 }}$x$"


def test_the_retail_sample_on_postgres(postgres, tmp_path, visit):
    home, target = projects.retail(tmp_path).home, postgres.target
    retail.create_sources(postgres)
    postgres.execute("update customer_demo set segment = 'retail' where customer_id = 1")
    login = {"DB_HOST": target["host"], "DB_PORT": str(target["port"]), "DB_USER": "dq", "DB_PASSWORD": PASSWORD}
    with serving(home, "--var", f"DB_SOURCE_NAME={target['dbname']}", "--history", "CRM", env=login) as console:
        page, seen = visit(console), []
        page.on("load", lambda page: seen.append(page.url))
        assert text(page, ".empty h2") == "No run is stored yet"
        assert set(table(page, "subjects", 0)) == {("Not measured",)}
        page.goto(f"/subject?key={retail.SOURCES}/E2E-customer-demo")
        assert "nothing says that it can be trusted" in text(page, "#standing")

        for name in ("Overview", "Measure all now", "Overview"):
            press(page, name)
        assert [text(page, f"#count-{status} b") for status in ("fail", "warn", "pass")] == ["1", "0", "11"]
        for name in ("E2E-customer-demo · segment-allowed", "Show failing rows"):
            press(page, name)
        assert table(page, "rows", 0, 1) == [("1", "retail")]
        page.get_by_label("Why it may stand").fill("known")
        page.get_by_label("Your name").fill("night shift")
        press(page, "Acknowledge")
        assert postgres.rows("select rule_id from dv_ops.quality_acknowledgements") == [("segment-allowed",)]

        postgres.execute("update dv_ops.quality_result set failed_rows_sql = 'select nextval(''counter'')'")
        postgres.execute("create sequence counter")
        press(page, "Show failing rows")
        assert "read-only transaction" in text(page, "[role=alert]")

        page.goto(f"/rules/subject?key={retail.SOURCES}/E2E-customer-demo")
        page.get_by_label("Severity override of retail-source-quality / segment-allowed").select_option("WARNING")
        press(page, "Save")
        assert ("segment-allowed", "warning") in table(page, "rules", 0, 3)
        postgres.execute("alter table customer_demo drop column segment")
        page.goto(
            f"/schema?mode=LIVE_SOURCE&impact=1&subject={retail.SOURCES}/E2E-customer-demo&issue=MAPPING_BROKEN|segment|"
        )
        assert "sat_customer_demo.segment" in page.locator(".box title").all_text_contents()
        assert PASSWORD not in "".join(page.request.get(address).text() for address in set(seen))
    assert PASSWORD not in console.said


def test_a_project_whose_database_is_not_given(visit):
    with serving(retail.project()) as console:
        page = visit(console, "analyst")
        assert "No database is known for history" in text(page, "[role=alert]")
        assert "no value for DB_" in text(page, "[role=alert]")
        page.goto("/schema?mode=WORKING_VS_VERSION&baseline=v1.0.0")
        assert "Pass 0 blocking, 0 warnings in 15 sources" in text(page, "#standing")


def test_a_folder_of_contracts_with_hostile_text(tmp_path, visit):
    (folder := tmp_path / "contracts").mkdir()
    (tmp_path / "rows.csv").write_text('id,"<i>n</i>"\n1,ok\n2,"' + MARKUP.replace('"', '""') + '"\n')
    rule = {"id": MARKUP, "description": MARKUP, "metric": "invalidValues", "mustBe": 0, "severity": "error"}
    column = {"name": "<i>n</i>", "logicalType": "string", "quality": [rule | {"arguments": {"validValues": ["ok"]}}]}
    servers = [{"server": "files", "type": "local", "path": str(tmp_path / "rows.csv"), "format": "csv"}]
    write(folder, "rows.odcs.yaml", odcs({"name": "<u>rows&?#", "properties": [column]}, servers=servers))
    write(folder, "notes.yaml", {"unrelated": True})
    with serving(folder, "--history", tmp_path / "history.duckdb") as console:
        page = visit(console)

        def is_text(*expected):
            return page.locator("script, main u, main b b, main th i").count() == 0 and all(
                part in page.text_content("main") for part in expected
            )

        press(page, "Measure all now")
        assert is_text(MARKUP, "<u>rows&?#", "<i>n</i>")
        press(page, "Overview")
        assert is_text(MARKUP, "<u>rows&?#")
        page.locator("#subjects tbody a").click()
        press(page, "See rules")
        assert is_text(MARKUP, "edits the rules of a Hop catalog only")
        page.go_back()
        for name in (MARKUP, "Show failing rows"):
            assert is_text(MARKUP, "<i>n</i>")
            press(page, name)
        assert table(page, "rows", 0, 1) == [("2", MARKUP)]
        assert is_text() is True
        for name in ("Lineage", "<u>rows&?#"):
            press(page, name)
        assert is_text("<u>rows&?#", "<i>n</i>")
        for name in ("Schema", "Validate"):
            press(page, name)
        assert table(page, "issues", 1, 2, 3) == [("Field added", "<u>rows&?#", "id")]


@pytest.mark.slow
def test_a_dbt_project(duck, tmp_path, visit):
    duck.execute("create table t as select * from (values (1, 5), (2, null)) as given (id, x)")
    project = DbtProject(tmp_path, duck, vars={"dq_history": True})
    project.sources({"t": [generic("present", "dq.not_null", column_name="x")]})
    project.write("models/doubled.sql", "select 2 * x as twice from {{ source('raw', 't') }}")
    assert project.dbt("test").outcome("present") == ("fail", 1)
    with serving(tmp_path) as console:
        page = visit(console)
        assert "Environment dev" in text(page, ".head")
        page.locator("#subjects tbody a").click()
        for name in ("present", "Show failing rows"):
            press(page, name)
        assert table(page, "rows") == [("2", "null")]

        press(page, "Rules")
        page.locator("#subjects tbody a").click()
        assert "which the console does not edit" in text(page, ".card")
        press(page, "Test measure")
        assert table(page, "results-1", 0, 1) == [("Fail", "present")]
        assert duck.scalar("select count(*) from dv_ops.quality_run") == 1
        page.goto("/")
        page.locator("#subjects tbody a").click()
        press(page, "See lineage")
        assert page.locator(".box title").all_text_contents() == ["raw.t", "doubled"]
        # With a profile that dbt cannot read, and the same size and time, only what the console has kept can answer.
        before = (profile := tmp_path / "profiles.yml").stat()
        profile.write_text("[" * before.st_size)
        os.utime(profile, ns=(before.st_atime_ns, before.st_mtime_ns))
        press(page, "doubled")
        assert page.locator(".box title").all_text_contents() == ["raw.t", "doubled"]


def test_a_run_is_stopped_by_its_button_and_by_closing_the_console(postgres, tmp_path, visit):
    postgres.execute("create table t as select 1 as x")
    rule = {"id": "slow", "type": "ROW_CONDITION", "parameters": {"condition": "pg_sleep(300) is not null"}}
    write_json(
        tmp_path / "t.json", {"name": "t", "physicalTable": {"tableName": "t"}, "qualityRules": [{"inlineRule": rule}]}
    )

    def has_sleepers(count):
        for _ in range(600):
            if postgres.scalar("select count(*) from pg_stat_activity where wait_event = 'PgSleep'") == count:
                return True
            time.sleep(0.05)
        return False

    with serving(tmp_path, "--connect", postgres.url) as console:
        page = visit(console)
        page.get_by_role("button", name="Measure all now").click()
        assert has_sleepers(1)
        assert page.request.get("/").status == 200
        page.get_by_role("button", name="Stop").click()
        assert text(page, "[role=alert]") == "It was stopped, so there is no verdict."
        assert has_sleepers(0)
        page.goto("/")
        page.get_by_role("button", name="Measure all now").click()
        assert has_sleepers(1)
    assert has_sleepers(0)
    assert postgres.scalar("select to_regclass('dv_ops.quality_run')") is None


def test_a_history_that_cannot_be_reached(measured_shop, visit):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with serving(measured_shop, "--history", f"postgresql://dq:{PASSWORD}@{address}/ops") as console:
            told = {role: text(visit(console, role), "[role=alert]") for role in ("analyst", "viewer")}
    assert f"({address}/ops) cannot be opened" in told["analyst"]
    assert told["viewer"] == "The statuses cannot be read just now. The console's own terminal says why."
    assert "cannot be opened" in console.said
    assert PASSWORD not in told["analyst"] + console.said


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({}, "is in use. Choose another with --port"),
        ({"DQ_VIEWER_TOKEN": "short"}, "DQ_VIEWER_TOKEN is too easy to guess"),
        ({"DQ_VIEWER_TOKEN": "x" * 20, "DQ_EDITOR_TOKEN": "x" * 20}, "Two roles have the same token"),
    ],
)
def test_it_does_not_start(variables, said, measured_shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = dq_run("serve", measured_shop, "--port", taken.getsockname()[1], env=variables)
    assert done.status == 2, done.err
    assert done.out == "", done.err
    assert said in done.err, done.err


def test_an_empty_folder_and_a_missing_extra(tmp_path):
    assert "holds no Hop project, dbt project or rule file" in dq_run("serve", tmp_path).err
    without = "import sys; sys.modules['flask'] = None; from dq_runner.cli import main; main()"
    done = run(sys.executable, "-c", without, "serve", tmp_path)
    assert done.status == 2
    assert "needs the extra `console`" in done.err
