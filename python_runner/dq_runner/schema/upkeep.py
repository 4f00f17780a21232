"""What changes a catalog, on request: tagging, acknowledging and refreshing. And reading its versions."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from dq_runner.errors import DqError, choices
from dq_runner.files import read_json
from dq_runner.formats.edits import json_text
from dq_runner.login import current_user
from dq_runner.schema.catalogs.base import Acknowledgements, is_named, select
from dq_runner.schema.catalogs.kinds import open_catalog
from dq_runner.schema.compare import changes
from dq_runner.schema.issues import EXTENT_KEY, Issue
from dq_runner.schema.live.discovery import discover
from dq_runner.schema.validation import Validation, strictness
from dq_runner.schema.versions import Version
from dq_runner.settings.schema import DEFAULT_PARALLEL, CatalogSpec, ValidationOptions

_REVOCATIONS = "revocations.json"


def tag_version(spec: CatalogSpec, tag: str, *, description: str = "", by: str | None = None) -> Version:
    catalog = open_catalog(spec, writable=True)
    keys = catalog.subjects(catalog.working)
    if missing := [key.rpartition("/")[2] for key in keys if key not in catalog.working]:
        raise DqError(f"The models use sources that have no record: {', '.join(missing)}. Publish them, then tag.")
    if not keys:
        raise DqError(f"{catalog.group} has no sources to tag. Check the path and the group.")
    records = [catalog.working[key] for key in keys]
    for record in records:
        _ = record.layout  # what cannot be read must not be frozen
    return catalog.store.create(catalog.resolve(tag, "The tag"), records, catalog.group, description, by)


def list_versions(spec: CatalogSpec) -> list[Version]:
    return open_catalog(spec).store.versions()


def _one(wanted: str, known: Iterable[tuple[str, str]], subjects: Sequence[str], what: str) -> tuple[str, str]:
    """The subject and issue id that an id, or its first parts, can only mean."""
    known = [(key, id_) for key, id_ in known if not subjects or any(is_named(key, name) for name in subjects)]
    given = wanted.strip().lower().replace("->", "→")
    ids = {item: item[1].lower().replace("->", "→") for item in known}
    found = [item for item, id_ in ids.items() if id_ == given]
    found = found or [item for item, id_ in ids.items() if id_.startswith(given.rstrip("|") + "|")]
    if not found:
        raise DqError(f"There is no {what} '{wanted}'. {choices(wanted, {id_ for _, id_ in known})}")
    if len(found) > 1:
        listed = "; ".join(f"{id_} on {key.rpartition('/')[2]}" for key, id_ in found[:8])
        raise DqError(f"'{wanted}' fits {len(found)}: {listed}. Give the whole id, and --subject.")
    return found[0]


def acknowledge(
    spec: CatalogSpec, issue_id: str, comment: str, options: ValidationOptions | None = None, *, by: str | None = None
) -> Issue:
    """Accepts an issue that a validation with these options finds now."""
    if not comment.strip():
        raise DqError("An acknowledgement needs a comment. Say with --comment why the issue is acceptable.")
    catalog, options = open_catalog(spec, writable=True), options or ValidationOptions()
    report = Validation(catalog, replace(options, subjects=(), impact=False)).report()
    issues = {(issue.subject, issue.id): issue for issue in report.issues}
    issue = issues[_one(issue_id, issues, options.subjects, f"issue in {report.mode} with the id")]
    entry = {
        "issueId": issue.id,
        "comment": comment.strip(),
        "acknowledgedAt": int(time.time() * 1000),
        "acknowledgedBy": by or current_user(),
    } | ({EXTENT_KEY: issue.extent} if issue.extent else {})

    def add(listed: Acknowledgements) -> Acknowledgements:
        amended = [
            {key: value for key, value in known.items() if key != EXTENT_KEY} | entry
            if known.get("issueId") == issue.id
            else known
            for known in listed
        ]
        return amended if any(known.get("issueId") == issue.id for known in listed) else [*listed, entry]

    catalog.amend_acknowledgements(issue.subject, add)
    return replace(issue, acknowledgement=comment.strip())


def list_acknowledgements(spec: CatalogSpec) -> dict[str, Acknowledgements]:
    catalog = open_catalog(spec)
    return {subject: catalog.acknowledgements(subject) for subject in catalog.acknowledged_subjects()}


def revoke(spec: CatalogSpec, issue_id: str, subjects: Sequence[str] = (), *, by: str | None = None) -> tuple[str, str]:
    """Removes an acknowledgement, whether or not its issue remains. Returns the subject and the whole id.

    With `by`, who revoked it is noted for `list_revocations`.
    """
    catalog = open_catalog(spec, writable=True)
    known = [
        (key, str(a.get("issueId"))) for key in catalog.acknowledged_subjects() for a in catalog.acknowledgements(key)
    ]
    subject, whole = _one(issue_id, known, subjects, "acknowledgement of")
    catalog.amend_acknowledgements(subject, lambda listed: [a for a in listed if a.get("issueId") != whole])
    if by is not None:
        entry = {
            "subject": subject,
            "issueId": whole,
            "revokedAt": int(time.time() * 1000),
            "revokedBy": by or current_user(),
        }
        json_text.edit(
            catalog.store.folder / _REVOCATIONS,
            lambda noted: noted.update(revocations=[*list_revocations(spec), entry]),
        )
    return subject, whole


def list_revocations(spec: CatalogSpec) -> Acknowledgements:
    path = open_catalog(spec).store.folder / _REVOCATIONS
    return list(read_json(path).get("revocations") or ()) if path.exists() else []


@dataclass(frozen=True, slots=True)
class Refreshed:
    subject: str
    changes: tuple[str, ...] = ()
    failure: str | None = None
    skipped: bool = False
    """It has no table or file to be refreshed from, and was not asked for by name."""


def refresh_records(
    spec: CatalogSpec, subjects: Sequence[str] = (), *, dry_run: bool = False, parallel: int = DEFAULT_PARALLEL
) -> list[Refreshed]:
    """Gives records the fields, types and keys of their sources. All else in them stays."""
    catalog = open_catalog(spec, writable=True)
    records = {key: catalog.working[key] for key in select(sorted(catalog.working), subjects)}
    if not records:
        raise DqError(f"{catalog.group} has no sources to refresh. Check the path and the group.")
    outcomes = []
    for key, live in discover(catalog, records, parallel).items():
        if live.layout is None:
            outcomes.append(Refreshed(key, (), live.message, live.status == "UNSUPPORTED" and not subjects))
            continue
        record = records[key]
        how = replace(strictness(catalog, record, live=True, foreign_keys=True), detailed=True)
        found = list(changes(record.layout, live.layout, how, lambda field: False))
        untyped = [f for f in record.layout.fields if not f.type.hop and f.name.lower() in live.layout.by_name()]
        changed = {change.field for change in found if change.field} | {field.name for field in untyped}
        if (found or untyped) and not dry_run:
            catalog.refresh(record, live.layout, changed)
        outcomes.append(Refreshed(key, (*(c.found for c in found), *(f"{f.name} gets its type" for f in untyped))))
    return outcomes
