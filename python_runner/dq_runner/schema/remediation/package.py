"""Edits the models and writes a remediation package. It changes neither the catalog nor any database."""

import re
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.files import write_text
from dq_runner.formats.edits.replacement import all_or_none, editing, rewrite
from dq_runner.formats.edits.xml_text import set_children
from dq_runner.outputs import pages
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.schema.catalogs.kinds import open_catalog
from dq_runner.schema.digests import digest_of
from dq_runner.schema.remediation.plan import Plan, Scope, Section, Target, make_plan
from dq_runner.schema.remediation.workflow import SqlAction, workflow_xml
from dq_runner.settings.schema import DEFAULT_PARALLEL, CatalogSpec

NO_REMEDIATION = (
    "Remediation widens the models of a Hop resource definition group, and there is none here. Refresh the catalog, "
    "and change the tables that are built from it yourself."
)
_PACKAGES = Path("workflows", "schema-remediation")


@dataclass(frozen=True, slots=True)
class Package:
    folder: Path
    files: dict[str, str]
    """The text of each file, by name. Empty when there is nothing to remediate."""
    model_changes: tuple[str, ...]
    targets: tuple[Target, ...]
    tables: tuple[str, ...]
    """Those that have DDL."""
    notices: tuple[str, ...]
    sections: tuple[Section, ...] = ()
    """The statements for each table, without what the script puts around them."""
    model_files: tuple[Path, ...] = ()

    @property
    def digest(self) -> str:
        scripts = [text for name, text in self.files.items() if name.endswith(".sql")]
        return digest_of(self.model_changes, scripts, self.notices)


def remediate(
    spec: CatalogSpec,
    name: str,
    *,
    into: Path | None = None,
    subjects: Sequence[str] = (),
    fields: Sequence[str] = (),
    offline: bool = False,
    tables_created_automatically: bool = False,
    dialect: str | None = None,
    dry_run: bool = False,
    parallel: int = DEFAULT_PARALLEL,
    shown: str | None = None,
) -> Package:
    """The package goes to `into/name`, by default below the project's `workflows/schema-remediation`.

    With `shown`, the `digest` of a dry run, it writes that package or none.
    """
    if not re.fullmatch(r"\w[\w .-]{0,99}", name):
        raise DqError(f"'{name}' cannot name a package. Use letters, digits, dots, dashes and underscores.")
    catalog = open_catalog(spec, writable=True)
    if not (isinstance(catalog, HopCatalog) and catalog.can_remediate):
        raise DqError(NO_REMEDIATION)
    folder = (into or catalog.home / _PACKAGES) / name
    with editing(catalog.home):
        if folder.exists():
            raise DqError(f"{folder}: exists, and is never replaced. Remove it or choose another --name.")
        plan = make_plan(catalog, Scope(subjects, fields, offline, tables_created_automatically, dialect, parallel))
        changes = tuple(
            dict.fromkeys(f"{n.model.path.name}: {n}, widened to {n.widened.label()}" for n in plan.narrows)
        )
        package = Package(
            folder,
            _files(name, plan, changes) if plan.edits or plan.sections else {},
            changes,
            tuple(plan.targets),
            tuple(s.table for s in plan.sections),
            tuple(plan.notices),
            tuple(plan.sections),
            tuple(plan.edits),
        )
        if shown not in (None, package.digest):
            raise DqError("The package is no longer the one that you saw, so nothing was written. Look again.")
        if package.files and not dry_run:
            _write(folder, package.files, plan)
    return package


def unused_name(spec: CatalogSpec, field: str = "") -> str:
    """A name for a package that none in the usual folder has."""
    folder = open_catalog(spec).home / _PACKAGES
    stem = "widen-" + re.sub(r"[^\w.-]+", "-", field)[:80] if field else "remediation"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not (folder / name).exists())


def _files(name: str, plan: Plan, changes: Sequence[str]) -> dict[str, str]:
    from dq_runner.engines.ddl import comment

    files, actions = {}, []
    connections = list(dict.fromkeys(section.connection for section in plan.sections))
    for connection in connections:
        ddl, texts = plan.dialects[connection], []
        for section in (section for section in plan.sections if section.connection == connection):
            texts.append("\n".join([comment(f"Connection: {connection}  Table: {section.table}"), *section.statements]))
            actions.append(SqlAction(f"DDL {section.table}", connection, ddl.script(texts[-1:])))
        suffix = "-" + re.sub(r"[^\w.-]", "_", connection) if len(connections) > 1 else ""
        heading = comment(f"Schema remediation {name}, for {connection} ({ddl.dialect}). Review it before you run it.")
        files[f"{name}-apply-ddl{suffix}.sql"] = f"{heading}\n\n{ddl.script(texts)}"
    if actions:
        files[f"{name}-apply-ddl.hwf"] = workflow_xml(f"{name}-apply-ddl", actions)
    targets = [(t.layer, f"{t.table}.{t.column}", t.field, t.type.label(), t.confidence) for t in plan.targets]
    blocks: list[pages.Block] = [
        pages.Facts({"Files": ", ".join(files) or "No DDL is needed", "Catalog": "Not modified"}),
        pages.Paragraph(
            "No database was changed. Run the script or the workflow on each environment before its next load."
        ),
        *pages.section("To look at", pages.Items(plan.notices)),
        *pages.section("Models widened to the catalog", pages.Items(changes)),
        *pages.section("Columns", pages.Table(("Layer", "Column", "Catalog field", "Type", "Confidence"), targets)),
    ]
    for section in plan.sections:
        blocks += [
            pages.Heading(f"DDL for {section.table} on {section.connection}"),
            pages.Code("\n".join(section.statements)),
        ]
    title = f"Schema remediation: {name}"
    return files | {
        f"{name}-report.md": pages.markdown(title, blocks),
        f"{name}-report.html": pages.html(title, blocks),
    }


def _write(folder: Path, files: dict[str, str], plan: Plan) -> None:
    """Both the package and the edits, or neither."""
    draft = folder.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        for name, text in files.items():
            write_text(draft / name, text, replace=False)
        with all_or_none(plan.edits):
            for path, wanted in plan.edits.items():
                rewrite(path, partial(set_children, wanted=wanted))
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
