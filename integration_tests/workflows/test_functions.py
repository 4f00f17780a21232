"""Each command is a function that does all that the command does."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

import dq_runner as dq
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.history.support import fill
from tests import hop
from tests.support import dq_run, environment

PRESENT = hop.rule("present", "NOT_NULL", "x")


@pytest.fixture(autouse=True)
def folder(tmp_path):
    with chdir(tmp_path), patch.dict(os.environ, environment(), clear=True):
        yield tmp_path


@pytest.fixture
def rules(tmp_path):
    hop.record(tmp_path / "rules", "t", PRESENT)
    return "rules"


def without_times(report):
    subjects = [subject | {"seconds": None} for subject in report["subjects"]]
    return report | {"subjects": subjects, "started_at": None, "finished_at": None, "notices": None}


def test_four_ways_give_the_same_run(duck, rules):
    fill(duck, 10, nulls=3)
    settings = {"connect": duck.url, "where": "x is null or x > 5", "run_id": "one", "lifecycle": "pre-update"}
    settings |= {"label": "team=checkout", "show_rows": 2, "disposition": "ALERT_ONLY", "format": "json"}
    words = [word for name, value in settings.items() for word in (f"--{name.replace('_', '-')}", value)]

    typed = dq_run("gate", rules, *words)
    exported = dq_run("gate", rules, env={f"DQ_{name.upper()}": str(value) for name, value in settings.items()})
    verdict = dq.gate(rules, output="report.json", **settings)
    Path("dq.yml").write_text(yaml.safe_dump(settings))
    filed = dq_run("gate", rules)

    assert [typed.status, exported.status, filed.status, verdict.exit_status] == [0, 0, 0, 0]
    assert typed.results["present"]["failed_rows"] == 3
    assert without_times(exported.json) == without_times(typed.json)
    assert without_times(filed.json) == without_times(typed.json)
    assert without_times(yaml.safe_load(Path("report.json").read_text())) == without_times(typed.json)
    assert filed.err.splitlines()[0] == "Settings were read from dq.yml."
    assert filed.json["notices"] == ["Settings were read from dq.yml."]


def test_a_function_sends_alerts(duck, rules, webhook, caplog):
    fill(duck, 3, nulls=1)

    with caplog.at_level(logging.WARNING, "dq_runner"):
        verdict = dq.gate(rules, connect=duck.url, notify=webhook.url)
    with pytest.raises(dq.DqError, match="no such file"):
        dq.gate("missing", notify=webhook.url)

    assert [posted["title"] for _, posted in webhook.posts] == [
        "dq: 1 finding in hop/shop/sources/t",
        "dq: the run failed",
    ]
    assert [line.split()[0] for line in caplog.messages] == ["QUALITY_ALERT"] * 2
    with pytest.raises(dq.DqError, match="Gate closed under FAIL_ON_BLOCKING"):
        verdict.raise_if_closed()


def test_the_schema_gate_sends_alerts(duck, webhook):
    duck.execute("create table orders (id integer)")
    columns = [{"name": name, "logicalType": "integer", "physicalType": "integer"} for name in ("id", "total")]
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "shop", "version": "1", "status": "active"}
    Path("shop.yaml").write_text(yaml.safe_dump(head | {"schema": [{"name": "orders", "properties": columns}]}))

    found = dq.schema_validate("shop.yaml", connect=duck.url, notify=webhook.url)

    ((_, posted),) = webhook.posts
    assert found.gate_closed
    assert "total" in posted["message"]


def test_split_is_true_only_if_it_wrote(duck, rules):
    fill(duck, 10, nulls=3)
    Path("dq.yml").write_text(yaml.safe_dump({"connect": duck.url, "split": {"good": "table:clean"}}))

    stopped = dq.split(rules, max_quarantined="10%")
    loaded = dq.split(rules)

    assert [stopped.exit_status, loaded.exit_status] == [1, 0]
    assert not stopped
    assert loaded.rows.quarantined_rows == 3
    assert duck.scalar("select count(*) from clean") == 7
    with pytest.raises(dq.DqError, match="nothing was written"):
        stopped.raise_if_closed()


def test_history_by_functions(duck, rules):
    fill(duck, 3, nulls=1)
    Path("dq.yml").write_text(yaml.safe_dump({"connect": duck.url, "persist": True}))

    assert not dq.gate(rules, load_id=1)
    assert dq.history_ack(rules, rule="present", comment="Known")["rule_id"] == "present"
    assert dq.gate(rules, load_id=2)
    assert dq.gate(rules, load_id=3, persist=False)
    assert [run["load_id"] for run in dq.history_list(rules)] == ["2", "1"]
    assert dq.history_prune(rules, keep=1, yes=True) == 1
    assert dq.history_show(rules).load_id == "2"


def test_a_saved_report_is_not_narrowed_in_silence(duck, rules):
    fill(duck, 3, nulls=1)
    report = dq.measure(rules, connect=duck.url)
    with pytest.raises(dq.DqError, match="`where` would do nothing"):
        dq.gate(report, where="x > 0")


def test_a_shared_exclude_may_be_for_another_table_but_not_misspelt(duck):
    duck.execute("create table t as select 1 as id, 'a@example.com' as email")
    Path("dq.yml").write_text("exclude: [email, iban]")
    assert [one["field"] for one in dq.profile(table="t", connect=duck.url).subjects[0].profile] == ["id"]
    assert dq.profile(table="t", connect=duck.url, exclude="id").subjects[0].profile == ()
    for text in ("exclude: emial", "exclude: email, iban", "profile: {exclude: iban}"):
        Path("dq.yml").write_text(text)
        with pytest.raises(dq.DqError, match="there is no such column"):
            dq.profile(table="t", connect=duck.url)


def test_a_lost_secret_is_alerted(rules, webhook):
    Path("dq.yml").write_text(yaml.safe_dump({"connect": "${LOST}", "notify": webhook.url}))
    assert dq_run("gate", rules).status == 2
    with pytest.raises(dq.DqError, match="LOST is not set"):
        dq.gate(rules)
    assert ["LOST is not set" in posted["message"] for _, posted in webhook.posts] == [True, True]


def test_measuring_and_then_gating_tells_once(duck, rules, webhook):
    fill(duck, 3, nulls=1)
    Path("dq.yml").write_text(yaml.safe_dump({"connect": duck.url, "notify": webhook.url, "output": "report.txt"}))
    assert dq.gate(dq.measure(rules)).exit_status == 1
    assert len(webhook.posts) == 1


def test_a_schedule_passes_keywords_on(duck, rules):
    fill(duck, 3, nulls=1)
    assert dq.schedule(rules, cron="* * * * * *", max_runs=1, connect=duck.url, persist=True, label={"a": "b"}) == 1
    assert duck.rows("select started_by, labels_json from dv_ops.quality_run_detail") == [("schedule", '{"a": "b"}')]


def test_calls_in_threads_keep_their_own_settings(database, rules, folder):
    fill(database, 100, nulls=0)

    def gate(number):
        verdict = dq.gate(
            rules, connect=database.url, where=f"x <= {number}", load_id=number, persist=True, strict_history=True
        )
        return verdict.report.load_id, verdict.report.subjects[0].where, verdict.is_open

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(gate, range(1, 9)))

    assert found == [(str(number), f"x <= {number}", True) for number in range(1, 9)]
    assert database.scalar("select count(distinct load_id) from dv_ops.quality_run") == 8
    assert Path.cwd() == folder


@pytest.fixture
def project(duck, tmp_path):
    fill(duck, 3, nulls=1)
    duck.execute("create table good as select 1 as x")
    made = DbtProject(tmp_path / "project", duck)
    made.sources({name: [generic(name, "dq.not_null", column_name="x")] for name in ("t", "good")})
    return made


def test_exclude_has_one_meaning_whatever_else_is_given(project):
    for more in ([], ["--all-tests"], ["--profile"]):
        refused = dq_run("gate", project.folder, "--exclude", "source:shop.t", *more)
        assert "Give it as --exclude-nodes." in refused.err
        assert dq_run("gate", project.folder, "--exclude-nodes", "t", *more).status == 0


def test_a_shared_exclude_hides_the_values_of_a_saved_report(duck):
    duck.execute("create table t as select 'ann@example.com' as x")
    hop.record(Path("rules"), "t", hop.rule("short", "MAX_LENGTH", "x", max="3"))
    dq.measure("rules", connect=duck.url, show_rows=1, format="json", output="report.json")
    assert "ann@" in dq_run("gate", "--report", "report.json").out

    hidden = dq_run("gate", "--report", "report.json", env={"DQ_EXCLUDE": "x"})

    assert hidden.status == 1
    assert "ann@" not in hidden.out + hidden.err
