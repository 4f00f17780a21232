"""Runs that an editor starts: a measure, a test measure that stores nothing, and a search for suggestions."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dq_runner.console.jobs import Job
from dq_runner.console.offers import runs_of
from dq_runner.console.shared import Kept, paged, tell, workspace
from dq_runner.model.report import STATUSES, worst
from dq_runner.model.rules import Rule
from dq_runner.model.verdict import Verdict
from dq_runner.workflows.reruns.rerun import run_all, suggest_for
from dq_runner.workflows.steps.records import Run

pages = Blueprint("new_runs", __name__)
_TITLES = {"measure": "Measure", "test": "Test measure", "suggest": "Suggestions"}


@dataclass(frozen=True, slots=True)
class Started:
    kind: str
    key: str | None
    job: Job
    unsaved: Sequence[tuple[str, str]] = ()
    """The editor's form, if the test is of edits that are not saved."""

    @property
    def suggestions(self) -> tuple[Rule, ...]:
        """A key also selects the subjects whose keys end in it, so the answer may have those too."""
        subjects = self.job.answer if self.kind == "suggest" and self.job.answer else ()
        return next((subject.rules for subject in subjects if subject.key == self.key), ())


started: Kept[Started] = Kept(30)
_STARTING = threading.Lock()


def under_way() -> list[tuple[str, Started]]:
    """The measures that are running or waiting, with their names."""
    return [(name, own) for name, own in started.items() if own.kind == "measure" and not own.job.done.is_set()]


@pages.post("/jobs")
def start() -> ResponseReturnValue:
    kind, key = request.form["kind"], request.form.get("key") or None
    if kind not in _TITLES or (kind != "measure" and not key):
        abort(400)
    return begin(kind, key)


def begin(
    kind: str, key: str | None, draft: list[Any] | None = None, unsaved: Sequence[tuple[str, str]] = ()
) -> ResponseReturnValue:
    """A `draft` stands in for the bindings of the subject."""
    reruns = runs_of(kind, key, draft)
    with _STARTING:
        name = next((name for name, own in under_way() if (own.kind, own.key) == (kind, key)), None)
        if name:
            tell("This measure is under way already, so no second one was started.")
        else:
            job = Job(partial(suggest_for if kind == "suggest" else run_all, reruns), is_run=True)
            name = started.add(Started(kind, key, job, unsaved))
    started_as(name).job.done.wait(2)
    return redirect(url_for("new_runs.follow", name=name))


def started_as(name: str) -> Started:
    return started.get(name) or abort(404, "The console no longer has this job. Start it again.")


def _about(name: str) -> dict[str, Any]:
    own = started_as(name)
    return {
        "title": _TITLES[own.kind],
        "name": name,
        "key": own.key,
        "kind": own.kind,
        "job": own.job,
        "unsaved": own.unsaved,
    }


def suggestions_page(name: str, problems: Sequence[str] = (), chosen: Sequence[int] = ()) -> str:
    own = started_as(name)
    subject = own.key and workspace().subject(own.key)
    present = {(rule.type, rule.fields) for rule in subject.rules} if subject else set()
    shown = {
        "rules": own.suggestions,
        "present": present,
        "record": workspace().bindings(own.key or ""),
        "chosen": chosen,
    }
    return render_template("suggestions.html", problems=problems, **shown, **_about(name))


@pages.get("/jobs/<name>")
def follow(name: str) -> ResponseReturnValue:
    own, shown = started_as(name), _about(name)
    if not own.job.done.wait(1):
        return render_template("job.html", is_running=True, **shown), {"Refresh": "1"}
    if own.job.problems:
        return render_template("job.html", problems=own.job.problems, **shown)
    if own.kind == "suggest":
        return suggestions_page(name)
    runs: list[Run] = own.job.answer
    subjects = [(run.report.run_id, subject) for run in runs for subject in run.report.subjects]
    subjects.sort(key=lambda item: STATUSES.index(worst(item[1].results)))
    verdicts = [(run, Verdict(run.report, "FAIL_ON_BLOCKING")) for run in runs]
    return render_template("measured.html", verdicts=verdicts, page=paged(subjects, 20), order=STATUSES, **shown)


@pages.post("/jobs/<name>/stop")
def stop(name: str) -> ResponseReturnValue:
    started_as(name).job.stop()
    return redirect(url_for("new_runs.follow", name=name))
