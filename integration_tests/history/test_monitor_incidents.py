"""An incident gives one alert, and one decision settles all of a monitor's findings on a table."""

import re
import shlex
from dataclasses import replace

import pytest
import yaml

import dq_runner
from dq_runner.model.report import Report, Result, SubjectReport
from tests.support import dq_run

PASS = Result("monitor", "MONITOR", None, "WARNING", "consistency", "pass", value=100, metric_key="m", message="usual")
VOLUME = replace(PASS, status="warn", value=200, excess=1, finding_keys="volume", message="too many rows")
DROPPED = replace(VOLUME, field="net kg", value=None, finding_keys="dropped", message="the column is gone")
NULLS = Result("filled", "NOT_NULL", "id", "WARNING", None, "warn", excess=1, finding_keys="nulls", message="nulls")


@pytest.fixture
def run(duck):
    """Judges and stores a report that has these results for each table."""
    ids = iter(range(100))

    def judged(tables, persist=True, **settings):
        subjects = [SubjectReport(key, 100, tuple(own), has_all_rules=True) for key, own in tables.items()]
        dq_runner.gate(
            Report(f"run {next(ids)}", tuple(subjects)), history=duck.target["path"], persist=persist, **settings
        )

    return judged


def heard(webhook):
    """What each address was told since the last call."""
    posts, webhook.posts = webhook.posts, []
    return {path[1:]: re.findall(r"^(?:WARN|RECOVERED) t.*: (.*)", post["message"], re.M) for path, post in posts}


def test_a_monitors_finding_is_sent_once_if_the_run_is_stored(run, webhook, tmp_path):
    routes = {"usual": {}, "always": {"hold_unchanged": False}}
    listed = [{"name": name, "to": f"{webhook.url}/{name}", **more} for name, more in routes.items()]
    (tmp_path / "alerts.yml").write_text(yaml.safe_dump({"routes": listed}))

    def told(*results, to="one", **more):
        run({"t": results}, alerts=tmp_path / "alerts.yml", notify=f"{webhook.url}/{to}", **more)
        return heard(webhook)

    both = [VOLUME.message, DROPPED.message]
    assert told(VOLUME, DROPPED) == {"one": both, "usual": both, "always": both}
    assert told(VOLUME, DROPPED, to="two") == {"two": both, "always": both}
    assert told(VOLUME, DROPPED, persist=False) == {"one": both, "usual": both, "always": both}
    assert told(VOLUME, NULLS) == {"one": ["nulls"], "usual": ["nulls"], "always": [VOLUME.message, "nulls"]}
    assert told(VOLUME, DROPPED, NULLS)["one"] == [DROPPED.message, "nulls"]
    assert told(replace(VOLUME, excess=2), DROPPED)["one"] == [VOLUME.message]
    assert told(PASS) == {}
    assert told(VOLUME)["one"] == [VOLUME.message]


def history(duck, command, *more):
    return dq_run("history", command, "--history", duck.target["path"], "--rule", "monitor", *more)


def decisions(duck, kind):
    return duck.rows(f"select subject_key, field_name from dv_ops.quality_decision where kind = '{kind}' order by 1, 2")


def test_one_decision_settles_all_of_a_monitors_findings(run, duck):
    run({"t": [VOLUME, DROPPED], "u": [PASS]})
    findings, rows = "2 findings of t [monitor] on the table as a whole, net kg.", [("t", "net kg"), ("t", None)]

    assert history(duck, "accept", "--restart").out == f"Accepted {findings} The monitor learns afresh from there.\n"
    assert history(duck, "ack", "--comment", "known").out == f"Acknowledged {findings}\n"
    assert history(duck, "ack", "--revoke").out == f"Revoked the acknowledgement of {findings}\n"
    assert [decisions(duck, kind) for kind in ("restart", "ack", "revoke")] == [rows] * 3


def test_each_choice_that_is_offered_works(run, duck):
    run({"t": [VOLUME, DROPPED], "raw.t": [VOLUME], "u": [PASS]})

    def offered(*more):
        return re.findall("`(.*?)`", history(duck, "accept", *more).err)

    tables = ["--environment default --subject raw.t", "--environment default --subject t"]
    assert offered() == tables
    assert (choices := offered("--field", "nope")) == [
        tables[0],
        f"{tables[1]} --field ''",
        f"{tables[1]} --field 'net kg'",
    ]
    assert [history(duck, "accept", *shlex.split(choice)).out for choice in choices] == [
        "Accepted the finding of raw.t [monitor] on the table as a whole.\n",
        "Accepted the finding of t [monitor] on the table as a whole.\n",
        "Accepted the finding of t [monitor] on net kg.\n",
    ]
    assert decisions(duck, "accept") == [("raw.t", None), ("t", "net kg"), ("t", None)]
