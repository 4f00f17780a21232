"""What follows a schema change: refreshing the catalog, and the package that widens the models. Each is shown first."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dq_runner import schema as gate
from dq_runner.console.access import Role, needs
from dq_runner.console.jobs import apart
from dq_runner.console.pages.lineage import chosen_catalog
from dq_runner.console.pages.schema import asked_validation, left_to_do, survey_of
from dq_runner.console.shared import tell
from dq_runner.errors import DqError
from dq_runner.schema.refresh import refresh_digest
from dq_runner.schema.remediation.package import NO_REMEDIATION, unused_name
from dq_runner.schema.remediation.sources import OutgrownCatalog
from dq_runner.wording import counted

pages = Blueprint("remediation", __name__)


def _named(argument: str) -> list[str]:
    return list(filter(None, [request.args.get(argument, "").strip()]))


def _to_validation(notices: Sequence[str]) -> ResponseReturnValue:
    """The chosen baseline against the sources and the models, where what has just changed leads to the next step."""
    kept = ("catalog", "baseline", "check_targets", "tables_created_automatically", "subject", "issue")
    arguments: dict[str, Any] = {name: request.args[name] for name in kept if request.args.get(name)}
    if notices:
        arguments["after"] = left_to_do.add(notices)
    return redirect(url_for("schema.show", mode=gate.Mode.LIVE_SOURCE, check_models=1, impact=1, **arguments))


@pages.get("/schema/refresh")
def preview_refresh(problems: Sequence[str] = ()) -> str:
    catalog, spec, _ = chosen_catalog()
    shown: dict[str, Any] = {"catalog": catalog, "asked": asked_validation()}
    try:
        shown["outcomes"] = apart(partial(gate.refresh_records, spec, _named("subject"), dry_run=True))
        shown["digest"] = refresh_digest(shown["outcomes"])
    except DqError as error:
        problems = error.problems
    return render_template("refresh.html", problems=problems, **shown)


@pages.post("/schema/refresh")
def refresh() -> ResponseReturnValue:
    spec, shown = chosen_catalog()[1], request.form.get("shown", "")
    try:
        outcomes = apart(partial(gate.refresh_records, spec, _named("subject"), shown=shown))
    except DqError as error:
        return preview_refresh(error.problems), 422
    changed = [one for one in outcomes if one.changes]
    names = ", ".join(one.subject.rpartition("/")[2] for one in changed)
    tell(f"Made {counted(sum(len(one.changes) for one in changed), 'change')} to the catalog, in {names}.")
    failed = [one for one in outcomes if one.failure and not one.skipped]
    notices = [f"{one.subject.rpartition('/')[2]} was not refreshed. {one.failure}" for one in failed]
    return _to_validation([*notices, *(notice for one in outcomes for notice in one.notices)])


def _scope() -> dict[str, Any]:
    switches = {name: bool(request.args.get(name)) for name in ("offline", "tables_created_automatically")}
    return {"subjects": _named("subject"), "fields": _named("field"), **switches}


def _previewed(spec: gate.CatalogSpec, name: str, scope: dict[str, Any]) -> dict[str, Any]:
    """The package, or else the sources that have to be refreshed before there can be one."""
    name = name or unused_name(spec, *scope["fields"])
    try:
        return {"name": name, "package": gate.remediate(spec, name, dry_run=True, **scope)}
    except OutgrownCatalog as error:
        return {"name": name, "outgrown": error.found}


@pages.get("/schema/remediation")
@needs(Role.ANALYST)
def preview(problems: Sequence[str] = ()) -> str:
    catalog, spec, _ = chosen_catalog()
    shown: dict[str, Any] = {"catalog": catalog, "asked": asked_validation()}
    try:
        shown["survey"] = survey_of(spec)
        if not shown["survey"].can_remediate:
            return render_template("remediation.html", why_not=NO_REMEDIATION, problems=problems, **shown)
        shown |= apart(partial(_previewed, spec, request.args.get("name", "").strip(), _scope()))
    except DqError as error:
        problems = error.problems
    if problems and "outgrown" in shown:
        problems = ["A source has grown since you saw the package, so nothing was written."]
    return render_template("remediation.html", problems=problems, **shown)


@pages.post("/schema/remediation")
def write() -> ResponseReturnValue:
    spec, name, shown = chosen_catalog()[1], request.args.get("name", ""), request.form.get("shown", "")
    try:
        package = apart(partial(gate.remediate, spec, name, shown=shown, **_scope()))
    except DqError as error:
        return preview(error.problems), 422
    what_next = " No database was changed, so run the DDL before the next load." if package.sections else ""
    tell(f"Wrote {len(package.files)} files to {package.folder}.{what_next}")
    return _to_validation(package.notices)
