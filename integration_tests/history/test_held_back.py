"""A build that was held back leaves its table stale. Its rows are no evidence about that table, and teach nothing."""

from dataclasses import replace
from datetime import UTC, datetime
from html import unescape
from xml.etree import ElementTree

import pytest

from dq_runner import api
from dq_runner.console.access import Access, Role
from dq_runner.console.app import create_app
from dq_runner.history import past_runs
from dq_runner.history.decisions import Finding, decide
from dq_runner.history.runs import record_alert
from dq_runner.history.standing import open_findings, standing
from dq_runner.history.subject import part_of, subject_past
from dq_runner.model.report import Report, Result, SubjectReport
from dq_runner.model.verdict import Verdict
from dq_runner.outputs import render
from dq_runner.outputs.log_lines import alert_lines
from dq_runner.workflows.workspace import Workspace
from integration_tests.dbt_project import DbtProject
from integration_tests.history.builds import build, store
from integration_tests.history.support import by_id, counts, fill, history_of, measure, options
from integration_tests.history.test_alerts import notifier
from tests import hop
from tests.support import dq_run

KEY = f"{hop.NAMESPACE}/t"
HELD = f"{KEY}: 1 test failed, held back; the previous version's 5 rows are still published; 2 models skipped"
RULES = (hop.rule("present", "NOT_NULL", "x"), hop.rule("few", "MAX_ROW_COUNT", max="10"))
NOT_BUILT = Result("build", "DBT_BUILD", None, "BLOCKING", None, "error", message="dbt could not build the model.")


class Model:
    def __init__(self, database, folder, *rules):
        self.database, self.folder, self.history = database, folder / "rules", history_of(database)
        hop.record(self.folder, "t", *rules or RULES)
        fill(database, 5)

    def build(self, rows, nulls=0, **more):
        return build(self.folder, self.database, lambda: fill(self.database, rows, nulls), **more)

    def test(self, **more):
        return measure(self.folder, self.database, **more)

    def status(self):
        (row,) = self.database.rows("select trust, status, gate, reason from dv_ops.quality_table_status")
        return *row[:3], row[3] and row[3].partition(": ")[2]

    def findings(self):
        columns = "rule_id, is_held_back, is_acknowledged"
        return self.database.rows(f"select {columns} from dv_ops.quality_open_findings order by 1, 2")


def test_a_table_is_stale_from_a_hold_to_the_next_published_build(database, tmp_path):
    model, stale = Model(database, tmp_path), ("stale", "pass", "closed", "a newer build was held back")
    model.build(5)
    held = model.build(8, nulls=1)
    assert model.status() == stale
    assert database.rows("select distinct status from dv_ops.quality_rule_status") == [("pass",)]
    assert past_runs.show_run(model.history, held.run_id).subjects[0].build_summary == HELD

    decide(model.history, "ack", Finding("present"), "known")
    model.test()
    model.test()
    assert past_runs.prune(model.history, None, 1, None, remove=True) == 2
    now = standing(model.history)
    assert [(row["trust"], row["gate"]) for row in now.subjects] == [("stale", "open")]
    assert [(row["rule_id"], row["is_acknowledged"]) for row in open_findings(model.history, now)] == [
        ("present", True)
    ]

    assert model.build(8, nulls=1).subjects[0].build == "built"
    assert model.status() == ("broken", "fail", "open", "the rule present fails")

    model.build(20)
    assert model.status() == ("broken", "fail", "closed", "the rule present fails; a newer build was held back")
    assert model.findings() == [("few", True, False), ("present", False, True)]

    fill(database, 5)
    model.test()
    assert database.rows("select rule_id from dv_ops.quality_acknowledgements") == []
    model.build(6)
    assert model.status() == ("trusted", "pass", "open", None)


def test_only_the_last_hold_counts_and_it_removes_no_rule(postgres, tmp_path):
    model = Model(postgres, tmp_path)
    model.build(5, nulls=1)
    assert model.status() == ("stale", "skip", "closed", "a newer build was held back")

    model.build(5, nulls=1, is_protected=False)
    model.build(5, nulls=2)
    assert model.findings() == [("present", False, False), ("present", True, False)]
    hop.record(model.folder, "t", RULES[1])
    model.build(20)
    assert model.findings() == [("few", True, False), ("present", False, False)]


def test_another_subject_of_the_model_shares_its_hold(duck, tmp_path):
    model = Model(duck, tmp_path)
    fill(duck, 5, nulls=1)
    report = model.test(history={"persist": False})
    (named,) = report.subjects
    own = replace(named, key="model.shop.t", results=(replace(NOT_BUILT, status="fail"),), build="held back")
    store(replace(report, subjects=(own, named)), model.history)
    assert model.findings() == [("build", True, False), ("present", True, False)]
    assert model.status()[0] == "stale"

    untested = replace(own, results=(), build="built")
    store(Report("run", (), started_at=datetime.now(UTC).isoformat(), unmeasured=(untested,)), model.history)
    assert model.findings() == []


def test_rejected_rows_teach_nothing_until_a_value_is_accepted(database, tmp_path):
    segments = hop.rule("segments", "ROW_COUNT_DELTA", maxChange="100", groupBy="x") | {"severity": "INFO"}
    model = Model(database, tmp_path, RULES[0], hop.rule("steady", "ROW_COUNT_DELTA", maxChange="3"), segments)
    model.build(5)
    learnt = counts(database, "bucket", "profile_field")
    model.build(8, nulls=1)
    assert by_id(model.build(11))["steady"].baseline == 5
    assert counts(database, "bucket", "profile_field") == learnt != [0, 0]

    decide(model.history, "accept", Finding("steady"))
    assert model.build(11).subjects[0].build == "built"


def test_rejected_rows_move_no_watermark(duck, tmp_path):
    model, less = Model(duck, tmp_path, RULES[0]), api.ReadLess("x")
    report = model.test(history={"schema": "elsewhere"}, less=less)
    assert report.results[0].watermark_state
    store(replace(report, subjects=(replace(report.subjects[0], build="held back"),)), model.history)
    assert model.test(less=less).results[0].scope == "whole"


def test_alerts_tell_a_hold_from_published_rows(postgres, webhook, tmp_path):
    model = Model(postgres, tmp_path)
    route = notifier(tmp_path, {"name": "a", "to": [webhook.url], "hold_unchanged": True, "announce_recovery": True})

    def told(report):
        webhook.posts.clear()
        assert route.tell(report, model.history).failures == []
        return [post["title"].replace(f" in {KEY}", "") for _, post in webhook.posts]

    assert told(model.build(5, nulls=1)) == ["dq: 1 finding: held back"]
    assert webhook.posts[0][1]["message"].splitlines()[:2] == [
        f"HELD BACK {HELD}.",
        f"FAIL {KEY} x [present] (held back): 1 of 5 rows is null",
    ]
    assert told(model.test()) == []
    assert told(model.build(5, nulls=1)) == []
    assert told(model.build(5, nulls=1, is_protected=False)) == ["dq: 1 finding: published with failing rows"]
    assert "but it is published; it is a snapshot" in webhook.posts[0][1]["message"]
    assert told(model.build(5, nulls=1)) == ["dq: 1 finding: held back"]
    assert told(model.build(20)) == ["dq: 1 finding: held back"]
    assert told(model.test()) == []
    assert told(model.build(5)) == ["dq: 2 recovered"]


def test_every_output_says_what_became_of_each_build(duck, webhook, tmp_path):
    failed = Result("present", "NOT_NULL", "x", "BLOCKING", None, "fail", message="1 of 5 rows is null")
    subjects = (
        SubjectReport("model.shop.a", 5, (failed,), build="held back"),
        SubjectReport("model.shop.b", 5, (failed,), build="built"),
        SubjectReport("model.shop.c", None, (NOT_BUILT,), build="failed"),
    )
    report = Report("run", subjects, started_at=datetime.now(UTC).isoformat())
    verdict, history = Verdict(report, "ALERT_ONLY"), history_of(duck)
    notifier(tmp_path, {"to": [webhook.url]}).tell(report, history)
    record_alert(history, api.HistoryOptions(), verdict)
    ((_, post),) = webhook.posts
    texts = [unescape(render(report, name)) for name in ("junit", "markdown", "html")]
    texts += [post["message"], " ".join(alert_lines(verdict)), duck.scalar("select summary from dv_ops.quality_alert")]

    assert [subject.key for subject in subjects for text in texts if subject.build_summary not in text] == []
    assert post["title"].endswith("in 3 tables: 1 published with failing rows, 1 held back, 1 not built")
    assert [one.get("message") for one in ElementTree.fromstring(render(report, "junit")).iter("failure")] == [
        "1 of 5 rows is null (held back)",
        "1 of 5 rows is null (published with failing rows)",
    ]
    not_built = Verdict(replace(report, subjects=subjects[2:]), "FAIL_ON_BLOCKING")
    assert not_built.sinks({"log"}, False) == {"log"}
    assert "outcome=not_built" in alert_lines(not_built)[1]


@pytest.mark.parametrize("was_tested", [True, False])
def test_the_console_shows_a_hold(postgres, tmp_path, was_tested):
    model, access = Model(postgres, tmp_path), Access.of({}, ())
    if was_tested:
        model.build(5)
    held = model.build(5, nulls=1)
    client = create_app(Workspace(model.folder, options(postgres)), access, 0).test_client()

    def page(path, **query):
        answer = client.get(path, query_string=query | {"token": access.tokens[Role.EDITOR]}, follow_redirects=True)
        assert answer.status_code == 200
        return unescape(answer.text)

    assert 'id="count-held"' in page("/")
    assert '<span class="tag">held back</span>' in page("/findings")
    assert HELD in page("/subject", key=KEY)
    assert HELD.partition(": ")[2] in page("/run", id=held.run_id)
    part = part_of(subject_past(model.history, KEY).rules[0])
    result = page("/result", key=KEY, rule="present", field="x", part=part)
    assert "Acknowledge the finding to let the next build publish them." in result
    assert "Show failing rows" not in result


def test_a_route_by_the_tag_or_owner_of_a_test_or_column(duck, webhook, tmp_path):
    project = DbtProject(tmp_path / "shop", duck, install=False)
    fill(duck, 3, nulls=1)
    own = {"description": "Billing needs it.", "config": {"tags": ["urgent"], "meta": {"owner": "ann"}}}
    column = {"name": "x", "config": {"tags": ["pii"]}, "data_tests": [{"not_null": own}, "unique"]}
    source = {"name": "raw", "schema": duck.default_schema, "tables": [{"name": "t", "columns": [column]}]}
    project.write("models/sources.yml", {"sources": [source]})
    wanted = {"urgent": "tags", "ann": "owners", "pii": "tags", "other": "tags"}
    routes = [{"to": [f"{webhook.url}/{name}"], key: [name]} for name, key in wanted.items()]
    project.write("alerts.yml", {"routes": routes})

    run = dq_run("test", project.folder, "--profiles-dir", project.folder, "--alerts", project.folder / "alerts.yml")

    assert run.status == 1, run.err
    assert [path for path, post in webhook.posts if "(Billing needs it.)" in post["message"]] == [
        "/urgent",
        "/ann",
        "/pii",
    ]
