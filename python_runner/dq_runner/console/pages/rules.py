"""The rules as their files have them, and the editor of a Hop record's bindings."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from dq_runner.console.access import Role, needs
from dq_runner.console.jobs import apart
from dq_runner.console.pages.runs import begin, started_as, suggestions_page
from dq_runner.console.shared import paged, tell, workspace
from dq_runner.errors import DqError
from dq_runner.model.rules import SEVERITIES, Subject
from dq_runner.suggestions.formats import hop_rule
from dq_runner.workflows.binding_checks import binding_problem
from dq_runner.workflows.bindings import (
    Binding,
    Conflict,
    RecordRules,
    add_rules,
    changed_lines,
    draft_bindings,
    save_bindings,
)
from dq_runner.workflows.steps.failing_rows import column_names

pages = Blueprint("rules", __name__)


@pages.get("/rules")
@needs(Role.ANALYST)
def listing() -> str:
    words = request.args.get("q", "").lower().split()
    listed: list[tuple[str, Subject | None, int]]
    if workspace().is_dbt:
        listed = [(row["subject_key"], None, row["rules"]) for row in workspace().standing().subjects if row["rules"]]
    else:
        listed = [(key, subject, len(subject.rules)) for key, subject in workspace().subjects().items()]
    chosen = [item for item in listed if all(word in item[0].lower() for word in words)]
    return render_template(
        "rules.html",
        page=paged(sorted(chosen, key=lambda item: item[0])),
        library=workspace().library(),
    )


def _editor(key: str, record: RecordRules | None, **more: object) -> str:
    subject = workspace().subject(key)
    if not (subject or record or workspace().is_dbt):
        abort(404, "The rule files have no such subject. History may know it from another project.")
    shown = {
        "bindings": record.bindings if record else (),
        "new": Binding(),
        "beside": {},
        "library": workspace().library(),
        **more,
    }
    return render_template("bindings.html", key=key, subject=subject, record=record, severities=SEVERITIES, **shown)


@pages.get("/rules/subject")
@needs(Role.ANALYST)
def show() -> str:
    """Edits that were tested or reviewed are still there, unless the file has changed or they are discarded."""
    key = request.args.get("key", "")
    record, form = workspace().bindings(key), g.sign_in.drafts.get(key)
    if not (record and form and form["revision"] == record.revision):
        g.sign_in.drafts.pop(key, None)
        return _editor(key, record)
    edit = _Edit.of(form)
    draft = draft_bindings(record, record.revision, edit.edited, edit.added)
    return _editor(
        key, record, changes=changed_lines(record, draft) if draft is not None else [], **edit.as_typed(record)
    )


def _record(key: str) -> RecordRules:
    return workspace().bindings(key) or abort(404, "Only the records of a Hop catalog can be edited here.")


@dataclass(frozen=True, slots=True)
class _Edit:
    """The editor's form."""

    posted: Mapping[int, Binding]
    removed: list[int]
    new: Binding

    @classmethod
    def of(cls, form: "MultiDict[str, str]") -> "_Edit":
        def binding(place: int | str) -> Binding:
            try:
                rule_set, rule_id = map(str, json.loads(form.get(f"rule-{place}") or '["", ""]'))
            except (ValueError, TypeError):
                abort(400)
            field, severity = (form.get(f"{name}-{place}", "").strip() for name in ("field", "severity"))
            return Binding(rule_set, rule_id, field, severity, f"enabled-{place}" in form)

        return cls(
            {at: binding(at) for at in form.getlist("place", type=int)},
            form.getlist("remove", type=int),
            binding("new"),
        )

    @property
    def edited(self) -> dict[int, Binding | None]:
        return {place: None if place in self.removed else binding for place, binding in self.posted.items()}

    @property
    def added(self) -> list[Binding]:
        return [self.new] if self.new.rule_set else []

    def as_typed(self, record: RecordRules) -> dict[str, Any]:
        typed = [replace(self.posted.get(place, old), inline=old.inline) for place, old in enumerate(record.bindings)]
        return {"bindings": typed, "new": self.new, "removed": self.removed}


def _flaws(key: str, record: RecordRules, edit: _Edit, draft: list[Any]) -> dict[int | str | None, str]:
    """By its place, what is wrong with each binding that the edit changes; under None, with the bindings together."""
    live = cache(partial(apart, partial(column_names, workspace().rules, workspace().options, key)))
    typed = edit.as_typed(record)["bindings"]
    kept: list[tuple[int | str, bool]] = [
        (place, typed[place] != old) for place, old in enumerate(record.bindings) if place not in edit.removed
    ]
    flaws: dict[int | str | None, str] = {}
    for (place, is_changed), raw in zip([*kept, ("new", True)], draft, strict=False):
        subject = workspace().subject(key, [raw]) if is_changed else None
        if subject and (problem := binding_problem(subject.rules, record.fields, live)):
            flaws[place] = problem
    before, after = (
        {rule.error for rule in one.rules} if (one := workspace().subject(key, own)) else set() for own in (None, draft)
    )
    together = " ".join(sorted(filter(None, after - before)))
    return flaws or ({None: together} if together else {})


@pages.post("/rules/subject")
def save() -> ResponseReturnValue:
    """Saves the form's edits; or, as its button `then` says, tests them unsaved, shows what they change, or discards them."""
    key, then, here = (
        request.args.get("key", ""),
        request.form.get("then"),
        url_for("rules.show", key=request.args.get("key", "")),
    )
    record, edit, revision = _record(key), _Edit.of(request.form), request.form["revision"]
    g.sign_in.drafts.pop(key, None)
    if then == "discard":
        return redirect(here)
    try:
        draft = draft_bindings(record, revision, edit.edited, edit.added)
        beside = _flaws(key, record, edit, draft) if draft is not None else {}
        if (edit.new.field or edit.new.severity) and not edit.new.rule_set:
            beside["new"] = "The new binding has an override but no rule. Choose its rule."
        if beside:
            problems = [beside.get(None) or "Nothing was saved. Correct the binding that is marked below."]
            return _editor(key, record, problems=problems, beside=beside, **edit.as_typed(record)), 422
        if then:
            return _keep_unsaved(key, draft, is_tested=then == "test")
        has_changed = save_bindings(record, revision, edit.edited, edit.added)
    except Conflict as error:
        unsaved = [(request.form.get(f"label-{place}", ""), binding) for place, binding in edit.edited.items()]
        unsaved += [(f"{new.rule_set} / {new.rule_id or 'every rule'} (new)", new) for new in edit.added]
        return _editor(key, record, problems=error.problems, unsaved=unsaved), 409
    except DqError as error:
        return _editor(key, record, problems=error.problems, **edit.as_typed(record)), 422
    tell(f"Saved {record.path.name}." if has_changed else "Nothing was changed.")
    return redirect(here)


def _keep_unsaved(key: str, draft: list[Any] | None, *, is_tested: bool) -> ResponseReturnValue:
    form = [item for item in request.form.items(multi=True) if item[0] not in ("csrf_token", "once", "then")]
    if draft is not None:
        g.sign_in.drafts[key] = MultiDict(form)
    if is_tested:
        return begin(
            "test", key, workspace().run_options(key, persist=False, draft=draft), () if draft is None else form
        )
    if draft is None:
        tell("Nothing is changed.")
    return redirect(url_for("rules.show", key=key, _anchor="review"))


@pages.post("/jobs/<name>/accept")
def accept(name: str) -> ResponseReturnValue:
    own = started_as(name)
    if not (own.key and own.suggestions):
        abort(400)
    wanted, record, subject = request.form.getlist("rule", type=int), _record(own.key), workspace().subject(own.key)
    chosen = [rule for place, rule in enumerate(own.suggestions) if place in wanted]
    present = [_meaning(binding.inline) for binding in record.bindings if binding.inline]
    fresh = [rule for rule in chosen if _meaning(hop_rule(rule)) not in present]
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


def _meaning(inline: Mapping[str, Any]) -> list[Any]:
    return [inline.get(name) for name in ("type", "fieldName", "parameters")]
