"""The schema gate: validating, acknowledging, tagging and remediating."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dq_runner import schema as gate
from dq_runner.console.access import Role, needs
from dq_runner.console.diagrams import Arrow, Diagram, Spot, lay_out
from dq_runner.console.jobs import apart
from dq_runner.console.pages.lineage import chosen_catalog, trace
from dq_runner.console.shared import Kept, decider, paged, tell, workspace
from dq_runner.errors import DqError
from dq_runner.schema.issues import title_of
from dq_runner.schema.upkeep import list_revocations

pages = Blueprint("schema", __name__)
_CHECKS = ("check_sources", "check_version", "check_models", "check_targets", "tables_created_automatically")
_ASKED = ("catalog", "mode", "baseline", "target_version", *_CHECKS, "impact")


@dataclass(frozen=True, slots=True)
class _Validated:
    asked: dict[str, str]
    stamp: int
    report: gate.SchemaReport
    diagrams: dict[gate.Issue, Diagram] = field(default_factory=dict)


_validated: Kept[_Validated] = Kept(20)
"""So that choosing an issue does not read every source again."""
_decided: Kept[list[dict[str, Any]]] = Kept(8)


def _asked() -> dict[str, str]:
    """The other version counts only in the mode that compares two."""
    unused = () if request.args.get("mode") == gate.Mode.VERSION_VS_VERSION else ("target_version",)
    return {name: request.args[name] for name in _ASKED if request.args.get(name) and name not in unused}


def _plain(text: str) -> str:
    """Hop would fill a variable in from the environment, and the page would then show it."""
    if "${" in text:
        raise DqError("A tag cannot hold a variable here. Write it out.")
    return text.strip()


def _options(asked: dict[str, str], subjects: tuple[str, ...] = ()) -> gate.ValidationOptions:
    if asked.get("mode") not in list(gate.Mode):
        abort(400, "There is no such mode.")
    baseline, target = (_plain(asked.get(name, "")) or None for name in ("baseline", "target_version"))
    switches: dict[str, Any] = {name: name in asked for name in (*_CHECKS, "impact")}
    return gate.ValidationOptions(
        gate.Mode(asked["mode"]), baseline, target, subjects=subjects, history=workspace().options.history, **switches
    )


def _impact(spec: gate.CatalogSpec, issue: gate.Issue) -> Diagram:
    """The issue says what is affected, and the working catalog's lineage by which way, as far as that still has it."""
    source: Spot = ("SOURCE", issue.subject.rpartition("/")[2], issue.field)
    affected: dict[Spot, str] = {(own.layer, own.table, own.column): own.confidence for own in issue.impact}
    arrows: list[Arrow] = []
    with suppress(DqError):
        starts, steps, _ = trace(spec, f"{issue.subject}.{issue.field}", "downstream") if issue.field else ([], [], [])
        arrows = [(source if start in starts else start, end, how) for start, end, how in steps]
        arrows = [arrow for arrow in arrows if arrow[1] in affected and (arrow[0] in affected or arrow[0] == source)]
    reached = {end for _, end, _ in arrows}
    return lay_out([*arrows, *((source, end, how) for end, how in affected.items() if end not in reached)], [source])


def _decisions(spec: gate.CatalogSpec) -> list[dict[str, Any]]:
    """The acknowledgements, whether or not their issues remain, and the revocations; newest first."""
    entries = [entry | {"subject": key} for key, listed in gate.list_acknowledgements(spec).items() for entry in listed]
    rows = []
    for entry in (*entries, *list_revocations(spec)):
        at = entry.get("revokedAt") or entry.get("acknowledgedAt")
        moment = datetime.fromtimestamp(at / 1000, UTC) if isinstance(at, int) and 0 < at < 10**14 else None
        rows.append(entry | {"at": moment, "by": entry.get("revokedBy") or entry.get("acknowledgedBy") or ""})
    return sorted(rows, key=lambda row: row["at"].timestamp() if row["at"] else 0, reverse=True)


def _known_decisions(spec: gate.CatalogSpec) -> list[dict[str, Any]]:
    """Read once for each state of the folder's files, since a dbt project has to be parsed for them."""
    name = repr((spec.address, spec.group, workspace().catalog_stamp()))
    if (known := _decided.get(name)) is None:
        known = _decided.claim(name, apart(partial(_decisions, spec)))
    return known


def _kept_report(asked: dict[str, str], stamp: int) -> _Validated | None:
    """The report that a link names, unless a file has changed since or the page is being reloaded."""
    kept = _validated.get(request.args.get("report", ""))
    is_reload = request.cache_control.max_age == 0 or request.cache_control.no_cache
    return kept if kept and (kept.asked, kept.stamp) == (asked, stamp) and not is_reload else None


@pages.get("/schema")
@needs(Role.ANALYST)
def show(form_problems: Sequence[str] = ()) -> str:
    catalog, spec, catalogs = chosen_catalog()
    asked = _asked()
    shown: dict[str, Any] = {
        "catalog": catalog,
        "catalogs": catalogs,
        "asked": asked,
        "versions": [],
        "form_problems": form_problems,
    }
    try:
        shown["versions"] = apart(partial(gate.list_versions, spec))
        shown["decisions"] = _known_decisions(spec)
        if "mode" not in asked:
            return render_template("schema.html", **shown)
        name, stamp = request.args.get("report", ""), workspace().catalog_stamp()
        if not (validated := _kept_report(asked, stamp)):
            validated = _Validated(asked, stamp, apart(partial(gate.validate_schema, spec, _options(asked))))
            name = _validated.add(validated)
    except DqError as error:
        return render_template("schema.html", problems=error.problems, **shown)
    issues, wanted = validated.report.issues, (request.values.get("subject"), request.values.get("issue"))
    page = paged(issues, 50)
    issue = next((own for own in issues if (own.subject, own.id) == wanted), page.items[0] if issues else None)
    if issue and issue.impact and issue not in validated.diagrams:
        validated.diagrams[issue] = _impact(spec, issue)
    shown |= {"report": validated.report, "name": name, "page": page, "issue": issue}
    return render_template("schema.html", diagram=issue and validated.diagrams.get(issue), **shown)


def _back(**more: str) -> ResponseReturnValue:
    arguments: dict[str, Any] = _asked() | more
    return redirect(url_for("schema.show", **arguments))


def _done(action: Callable[[], str], **chosen: str) -> ResponseReturnValue:
    """Says what the action says it did, or shows the page again with why it could not."""
    try:
        tell(action())
    except DqError as error:
        return show(error.problems), 422
    return _back(**chosen)


@pages.post("/schema/acknowledge")
def acknowledge() -> ResponseReturnValue:
    subject, issue, comment = (request.form.get(name, "") for name in ("subject", "issue", "comment"))

    def action() -> str:
        apart(
            partial(gate.acknowledge, chosen_catalog()[1], issue, comment, _options(_asked(), (subject,)), by=decider())
        )
        return f"Acknowledged: {title_of(issue)} in {subject.rpartition('/')[2]}."

    return _done(action, subject=subject, issue=issue)


@pages.post("/schema/revoke")
def revoke() -> ResponseReturnValue:
    subject, issue = request.form["subject"], request.form["issue"]

    def action() -> str:
        apart(partial(gate.revoke, chosen_catalog()[1], issue, (subject,), by=decider()))
        return f"Revoked the acknowledgement of: {title_of(issue)} in {subject.rpartition('/')[2]}."

    return _done(action, subject=subject, issue=issue)


@pages.post("/schema/tag")
def tag() -> ResponseReturnValue:
    def action() -> str:
        (catalog, spec, _), name = chosen_catalog(), _plain(request.form["tag"])
        version = apart(
            partial(gate.tag_version, spec, name, description=request.form.get("description", ""), by=decider())
        )
        return (
            f"Tagged {catalog} as {version.tag}, with {version.record_count} record{'s' * (version.record_count != 1)}."
        )

    return _done(action)


def _digest(package: gate.Package) -> str:
    scripts = [text for name, text in package.files.items() if name.endswith(".sql")]
    return hashlib.sha256(repr((package.model_changes, scripts)).encode()).hexdigest()


def _remediate(*, dry_run: bool) -> gate.Package:
    given = request.args
    scope: dict[str, Any] = {
        "subjects": list(filter(None, [given.get("subject", "").strip()])),
        "fields": list(filter(None, [given.get("field", "").strip()])),
        **{name: bool(given.get(name)) for name in ("offline", "tables_created_automatically")},
    }
    return apart(partial(gate.remediate, chosen_catalog()[1], given.get("name", ""), dry_run=dry_run, **scope))


@pages.get("/schema/remediation")
@needs(Role.ANALYST)
def preview(problems: Sequence[str] = ()) -> str:
    shown: dict[str, Any] = {"catalog": chosen_catalog()[0], "problems": problems}
    try:
        if request.args.get("name"):
            shown["package"] = _remediate(dry_run=True)
            shown["digest"] = _digest(shown["package"])
    except DqError as error:
        shown["problems"] = error.problems
    return render_template("remediation.html", **shown)


@pages.post("/schema/remediation")
def write() -> ResponseReturnValue:
    try:
        if _digest(_remediate(dry_run=True)) != request.form["digest"]:
            return preview(
                ["The package is no longer the one that you saw, so nothing was written. This is the new one."]
            ), 409
        package = _remediate(dry_run=False)
    except DqError as error:
        return preview(error.problems), 422
    tell(f"Wrote {len(package.files)} files to {package.folder}. The catalog and the databases were not changed.")
    return _back()
