"""The rules as their files have them, and the editor of a Hop record's bindings."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dq_runner.console.access import Role, needs
from dq_runner.console.jobs import apart
from dq_runner.console.pages.new_runs import begin, started_as, suggestions_page
from dq_runner.console.shared import paged, tell, workspace
from dq_runner.dbt.outline import Outline
from dq_runner.errors import DqError
from dq_runner.history.last_runs import last_runs
from dq_runner.model.rules import SEVERITIES, Subject
from dq_runner.schema.digests import digest_of
from dq_runner.workflows.binding_checks import NEW, flaws, not_in_force, with_errors
from dq_runner.workflows.bindings import (
    Binding,
    Conflict,
    Edit,
    RecordRules,
    add_rules,
    carried_over,
    changed_lines,
    draft_bindings,
    save_bindings,
)

pages = Blueprint("rules", __name__)
_Listed = list[tuple[str, Binding | None]]
"""Edits that are only listed: each binding's label, and what was to become of it."""


@dataclass(frozen=True, slots=True)
class _Draft:
    """An edit that was reviewed or tested. It is kept until a form that was drawn with it saves, replaces or discards it."""

    edit: Edit
    made_on: RecordRules

    @property
    def name(self) -> str:
        return digest_of(self.edit)

    def listed(self, places: list[int]) -> _Listed:
        wanted = self.edit.applied_to(self.made_on)
        return [(wanted[at].label, None if at in self.edit.removed else wanted[at]) for at in places]


@pages.get("/rules")
@needs(Role.ANALYST)
def listing() -> str:
    words = request.args.get("q", "").lower().split()
    listed: dict[str, tuple[Subject | None, int]] = {}
    if workspace().is_dbt:
        listed = {row["subject_key"]: (None, row["rules"]) for row in workspace().standing().subjects if row["rules"]}
    listed |= {key: (subject, len(subject.rules)) for key, subject in workspace().subjects().items()}
    chosen = [(key, *listed[key]) for key in sorted(listed) if all(word in key.lower() for word in words)]
    return render_template("rules.html", page=paged(chosen), library=workspace().library())


def _editor(key: str, record: RecordRules | None, edit: Edit | None = None, **more: object) -> str:
    """With `edit` in its form, or else the draft."""
    draft: _Draft | None = g.sign_in.drafts.get(key)
    shown: dict[str, Any] = {"beside": {}, "draft": draft}
    if draft and record and not edit:
        edit, lost = carried_over(draft.edit, draft.made_on, record)
        shown |= {"lost": draft.listed(lost), "is_carried_over": record.revision != draft.made_on.revision}
        try:
            bindings = draft_bindings(record, edit)
            shown["changes"] = [] if bindings is None else changed_lines(record, bindings)
        except DqError as error:
            shown["problems"] = error.problems
    elif draft and not record:
        shown["lost"] = draft.listed(draft.edit.touched(draft.made_on)) + _added(draft.edit)
    subject, outline = workspace().subjects().get(key), workspace().outline()
    is_of_dbt = not subject and workspace().is_dbt
    if isinstance(outline, Outline) and not outline.has(key):
        is_of_dbt = False
    shown |= {"subject": subject, "is_of_dbt": is_of_dbt, "library": workspace().library(), "severities": SEVERITIES}
    shown["rules"] = with_errors(subject.rules) if subject else []
    if not (subject or record):
        with suppress(DqError):  # without a history there is no more to say
            shown["is_measured"] = any(row["subject_key"] == key for row in workspace().standing().subjects)
            shown["is_monitored"] = any(run.settings.monitor for run in last_runs(workspace().history, key))
    return render_template("bindings.html", key=key, record=record, edit=edit or Edit("", {}), **shown | more)


def _added(edit: Edit) -> _Listed:
    return [(f"{edit.new.label} (new)", edit.new)] if edit.new.rule_set else []


@pages.get("/rules/subject")
@needs(Role.ANALYST)
def show() -> str:
    key = request.args.get("key", "")
    return _editor(key, workspace().bindings(key))


def _posted_edit() -> Edit:
    form = request.form

    def binding(place: int | str) -> Binding:
        try:
            rule_set, rule_id = map(str, json.loads(form.get(f"rule-{place}") or '["", ""]'))
        except (ValueError, TypeError):
            abort(400)
        field, severity = (form.get(f"{name}-{place}", "").strip() for name in ("field", "severity"))
        return Binding(rule_set, rule_id, field, severity, f"enabled-{place}" in form)

    bindings = {place: binding(place) for place in form.getlist("place", type=int)}
    return Edit(form["revision"], bindings, tuple(form.getlist("remove", type=int)), binding(NEW))


def _refused(key: str, record: RecordRules | None, edit: Edit, *problems: str) -> ResponseReturnValue:
    """For a form that was drawn for another state of things. The edits that it had are listed."""
    unsaved: _Listed = [
        (request.form.get(f"label-{place}", ""), None)
        if place in edit.removed
        else (binding.label if binding.rule_set else request.form.get(f"label-{place}", ""), binding)
        for place, binding in edit.bindings.items()
        if place in edit.removed or binding.settings != request.form.get(f"was-{place}")
    ]
    return _editor(key, record, problems=problems, unsaved=unsaved + _added(edit)), 409


@pages.post("/rules/subject")
def save() -> ResponseReturnValue:
    """Saves the form's edits; or, as its button `then` says, tests them unsaved, shows what they change, or discards them."""
    key, then, edit = request.args.get("key", ""), request.form.get("then"), _posted_edit()
    record, draft = workspace().bindings(key), g.sign_in.drafts.get(key)
    is_draft = draft is not None and draft.edit == edit
    if draft and not is_draft and request.form.get("draft") != draft.name:
        problem = "Nothing was done, as you have reviewed other edits since that page was drawn. They are shown below."
        return _refused(key, record, edit, problem)
    if then == "discard":
        g.sign_in.drafts.pop(key, None)
        tell("Your edits were discarded.")
        return redirect(url_for("rules.show", key=key))
    if record is None:
        return _refused(key, record, edit, "Nothing was saved, as no Hop catalog here has this record.")
    try:
        bindings = draft_bindings(record, edit)
        if beside := flaws(workspace(), key, record, edit, bindings, apart):
            problems = [beside.get(None) or "Nothing was saved. Correct the binding that is marked below."]
            return _editor(key, record, edit, problems=problems, beside=beside), 422
        has_changed = not then and save_bindings(record, edit)
    except Conflict as error:
        if not is_draft:
            return _refused(key, record, edit, *error.problems)
        problem = f"Nothing was saved or tested, as {record.path.name} has changed. Look over your edits again."
        return _editor(key, record, problems=[problem] if then != "edit" else []), 409 if then != "edit" else 200
    except DqError as error:
        return _editor(key, record, edit, problems=error.problems), 422
    if then and bindings is not None:
        g.sign_in.drafts[key] = _Draft(edit, record)
    else:
        g.sign_in.drafts.pop(key, None)
    if then == "test":
        return _test(key, bindings)
    if not then or bindings is None:
        tell(f"Saved {record.path.name}." if has_changed else "Nothing was changed.")
    return redirect(url_for("rules.show", key=key, _anchor="review" if then else None))


def _test(key: str, bindings: list[Any] | None) -> ResponseReturnValue:
    if not ((subject := workspace().subject(key, bindings)) and subject.rules):
        tell("These bindings enable no rule, so there is nothing to test.")
        return redirect(url_for("rules.show", key=key))
    if bindings is None:
        return begin("test", key)
    form = [item for item in request.form.items(multi=True) if item[0] not in ("csrf_token", "once", "then", "draft")]
    return begin("test", key, bindings, form)


@pages.post("/jobs/<name>/accept")
def accept(name: str) -> ResponseReturnValue:
    own = started_as(name)
    if not (own.key and own.suggestions):
        abort(400)
    record = workspace().bindings(own.key) or abort(404, "Only the records of a Hop catalog can be edited here.")
    wanted, subject = request.form.getlist("rule", type=int), workspace().subject(own.key)
    chosen = [rule for place, rule in enumerate(own.suggestions) if place in wanted]
    fresh = not_in_force(workspace(), own.key, chosen)
    try:
        taken = [rule.id for rule in subject.rules] if subject else []
        added = add_rules(record, request.form["revision"], fresh, taken) if fresh or not chosen else []
    except Conflict as error:
        return suggestions_page(name, error.problems, wanted), 409
    said = [f"Added {', '.join(added)}."] if added else []
    said += (
        [f"The record has {', '.join(known)} already."]
        if (known := [one.id for one in chosen if one not in fresh])
        else []
    )
    tell(" ".join(said) or "No suggestion was chosen, so nothing was changed.")
    return redirect(url_for("rules.show", key=own.key))
