"""The schema gate: validating, acknowledging and tagging."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dq_runner import schema as gate
from dq_runner.console.access import Role, needs
from dq_runner.console.diagrams import Diagram, Spot, lay_out
from dq_runner.console.jobs import apart
from dq_runner.console.pages.lineage import chosen_catalog, trace
from dq_runner.console.shared import Kept, decider, is_reload, paged, tell, workspace
from dq_runner.errors import DqError
from dq_runner.schema.decisions import why_not_in_force
from dq_runner.schema.issues import NothingToCompare, title_of
from dq_runner.schema.survey import Survey, has_harvest, survey
from dq_runner.wording import counted

pages = Blueprint("schema", __name__)
_SWITCHES = (
    "check_sources",
    "check_version",
    "check_models",
    "check_targets",
    "tables_created_automatically",
    "impact",
)
_ASKED = ("catalog", "mode", "baseline", "target_version", *_SWITCHES)


@dataclass(frozen=True, slots=True)
class _Validated:
    asked: dict[str, str]
    stamp: int
    survey: Survey
    has_harvest: bool
    report: gate.SchemaReport
    diagrams: dict[gate.Issue, Diagram | None] = field(default_factory=dict)


_validated: Kept[_Validated] = Kept(20)
"""So that choosing an issue does not read every source again."""
_surveys: Kept[Survey] = Kept(8)
left_to_do: Kept[Sequence[str]] = Kept(20)
"""The notices of a refresh or a package, for the page that follows it. They are too long for a cookie."""


def asked_validation() -> dict[str, str]:
    """The other version counts only in the mode that compares two."""
    unused = () if request.args.get("mode") == gate.Mode.VERSION_VS_VERSION else ("target_version",)
    return {name: request.args[name] for name in _ASKED if request.args.get(name) and name not in unused}


def survey_of(spec: gate.CatalogSpec) -> Survey:
    """A dbt project has to be parsed for it, so that is done once for each state of the folder's files."""
    if not Path(spec.address, "dbt_project.yml").is_file():
        return apart(partial(survey, spec))
    name = repr((spec.address, workspace().catalog_stamp()))
    return _surveys.get(name) or _surveys.claim(name, apart(partial(survey, spec)))


def _plain(text: str) -> str:
    """Hop would fill a variable in from the environment, and the page would then show it."""
    if "${" in text:
        raise DqError("A tag cannot hold a variable here. Write it out.")
    return text.strip()


def _options(asked: dict[str, str], subjects: tuple[str, ...] = ()) -> gate.ValidationOptions:
    if asked.get("mode") not in list(gate.Mode):
        abort(400, "There is no such mode.")
    baseline, target = (_plain(asked.get(name, "")) or None for name in ("baseline", "target_version"))
    switches: dict[str, Any] = {name: name in asked for name in _SWITCHES}
    return gate.ValidationOptions(
        gate.Mode(asked["mode"]), baseline, target, subjects=subjects, history=workspace().options.history, **switches
    )


def _validate(spec: gate.CatalogSpec, options: gate.ValidationOptions) -> gate.SchemaReport | None:
    """None if no source declares its columns, which is how most dbt projects start."""
    try:
        return gate.validate_schema(spec, options)
    except NothingToCompare:
        return None


def _impact(spec: gate.CatalogSpec, issue: gate.Issue) -> Diagram | None:
    """The issue says what is affected, and the working catalog's lineage by which way. None if that has lost a part."""
    source: Spot = ("SOURCE", issue.subject.rpartition("/")[2], issue.field)
    affected: dict[Spot, str] = {(own.layer, own.table, own.column): own.confidence for own in issue.impact}
    try:
        starts, steps, _ = trace(spec, ".".join(filter(None, (issue.subject, issue.field))), "downstream")
    except DqError:
        return None
    arrows = [(source if start in starts else start, end, how) for start, end, how in steps]
    arrows = [arrow for arrow in arrows if arrow[1] in affected and (arrow[0] in affected or arrow[0] == source)]
    reached = {end for _, end, _ in arrows}
    return lay_out([*arrows, *((source, end, how) for end, how in affected.items() if end not in reached)], [source])


def _kept_report(asked: dict[str, str], stamp: int) -> _Validated | None:
    """The report that a link names, unless a file has changed since or the page is being reloaded."""
    kept = _validated.get(request.args.get("report", ""))
    return kept if kept and (kept.asked, kept.stamp) == (asked, stamp) and not is_reload() else None


def _chosen_issue(issues: Sequence[gate.Issue]) -> gate.Issue | None:
    """The one that the request names. If that is gone, another of its field or of its source."""
    subject, id_ = request.values.get("subject"), request.values.get("issue", "")
    name = [*id_.split("|"), ""][1]
    own = [issue for issue in issues if issue.subject == subject]
    return max(own, key=lambda issue: (issue.id == id_, issue.field == name), default=None)


@pages.get("/schema")
@needs(Role.ANALYST)
def show(form_problems: Sequence[str] = ()) -> str:
    if not workspace().catalogs():
        return render_template("no_catalog.html")
    catalog, spec, catalogs = chosen_catalog()
    asked, stamp, name = asked_validation(), workspace().catalog_stamp(), request.args.get("report", "")
    shown: dict[str, Any] = {"catalog": catalog, "catalogs": catalogs, "asked": asked, "form_problems": form_problems}
    shown["left_to_do"] = left_to_do.get(request.args.get("after", ""))
    validated = _kept_report(asked, stamp)
    try:
        shown["survey"] = found = validated.survey if validated else survey_of(spec)
        history = workspace().options.history
        shown["has_harvest"] = validated.has_harvest if validated else apart(partial(has_harvest, spec, history))
        if wanted := request.args.get("revoke"):
            shown["to_revoke"] = next(
                (one for one in found.decisions if one.is_in_force and one.digest == wanted), None
            )
            shown["why_no_revoke"] = why_not_in_force(found.decisions, wanted)
        if "mode" not in asked or found.why_empty:
            return render_template("schema.html", **shown)
        if not validated:
            if not (report := apart(partial(_validate, spec, _options(asked)))):
                return render_template("schema.html", declares_no_columns=True, **shown)
            name = _validated.add(validated := _Validated(asked, stamp, found, shown["has_harvest"], report))
    except DqError as error:
        return render_template("schema.html", problems=error.problems, **shown)
    page = paged(validated.report.issues, 50)
    issue = _chosen_issue(validated.report.issues) or next(iter(page.items), None)
    if issue and issue.impact and issue.axis != gate.Axis.TARGETS and issue not in validated.diagrams:
        validated.diagrams[issue] = _impact(spec, issue)
    shown |= {"report": validated.report, "name": name, "page": page, "issue": issue}
    return render_template("schema.html", diagram=issue and validated.diagrams.get(issue), **shown)


def _done(action: Callable[[], str], **chosen: str) -> ResponseReturnValue:
    """Says what the action says it did, or shows the page as things are now, with why it could not."""
    try:
        tell(action())
    except DqError as error:
        return show(error.problems), 422
    arguments: dict[str, Any] = asked_validation() | chosen
    return redirect(url_for("schema.show", **arguments))


def _decision() -> dict[str, str]:
    """Who decides, and the digest of what their page showed."""
    return {"by": decider(), "shown": request.form.get("shown", "")}


@pages.post("/schema/acknowledge")
def acknowledge() -> ResponseReturnValue:
    subject, issue, comment = (request.form.get(name, "") for name in ("subject", "issue", "comment"))

    def action() -> str:
        options = _options(asked_validation(), (subject,))
        apart(partial(gate.acknowledge, chosen_catalog()[1], issue, comment, options, **_decision()))
        return f"Acknowledged: {title_of(issue)} in {subject.rpartition('/')[2]}."

    return _done(action, subject=subject, issue=issue)


@pages.post("/schema/revoke")
def revoke() -> ResponseReturnValue:
    subject, issue, comment = (request.form.get(name, "") for name in ("subject", "issue", "comment"))

    def action() -> str:
        apart(partial(gate.revoke, chosen_catalog()[1], issue, (subject,), comment=comment, **_decision()))
        return f"Revoked the acknowledgement of: {title_of(issue)} in {subject.rpartition('/')[2]}."

    return _done(action, subject=subject, issue=issue)


@pages.post("/schema/tag")
def tag() -> ResponseReturnValue:
    def action() -> str:
        (catalog, spec, _), name = chosen_catalog(), _plain(request.form.get("tag", ""))
        description = request.form.get("description", "")
        version = apart(partial(gate.tag_version, spec, name, description=description, **_decision()))
        return f"Tagged {catalog} as {version.tag}, with {counted(version.record_count, 'record')}."

    return _done(action)
