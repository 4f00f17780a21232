"""Acknowledging issues and revoking that. No decision is erased.

A record holds only the acknowledgements that are in force, because Hop reads it. The others are kept beside the versions.
"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from dq_runner.errors import DqError, choices
from dq_runner.files import read_json
from dq_runner.formats.edits import json_text
from dq_runner.formats.edits.replacement import all_or_none
from dq_runner.login import current_user
from dq_runner.schema.catalogs.base import Acknowledgements, Catalog, is_named
from dq_runner.schema.catalogs.kinds import changing, open_catalog
from dq_runner.schema.digests import digest_of
from dq_runner.schema.issues import EXTENT_KEY, Issue, title_of
from dq_runner.schema.validation import Validation
from dq_runner.settings.schema import CatalogSpec, ValidationOptions

_PAST = "revocations.json"
_REVOKED, _REPLACED = "revocations", "replaced"
"""The file's two lists. An acknowledgement is replaced when its issue has changed and is acknowledged again."""


@dataclass(frozen=True, slots=True)
class Decision:
    subject: str
    issue_id: str
    by: str
    at: datetime | None
    comment: str
    is_revocation: bool = False
    is_in_force: bool = False

    @property
    def title(self) -> str:
        return f"{title_of(self.issue_id)} in {self.subject.rpartition('/')[2]}"

    @property
    def digest(self) -> str:
        return digest_of(self.subject, self.issue_id, self.by, self.at, self.comment)

    def is_about(self, subject: str, issue_id: str) -> bool:
        return (self.subject, self.issue_id.lower()) == (subject, issue_id.lower())

    def __str__(self) -> str:
        what = f"{self.title} was {'revoked' if self.is_revocation else 'acknowledged'}"
        when = f" at {self.at:%Y-%m-%d %H:%M} UTC" if self.at else ""
        return what + (f" by {self.by}" if self.by else "") + when + (f' ("{self.comment}")' if self.comment else "")


def acknowledge(
    spec: CatalogSpec,
    issue_id: str,
    comment: str,
    options: ValidationOptions | None = None,
    *,
    by: str | None = None,
    shown: str | None = None,
) -> Issue:
    """Accepts an issue that a validation with these options finds now. With `shown`, only if that is its `digest`."""
    if not comment.strip():
        raise DqError("An acknowledgement needs a comment. Say why the issue is acceptable.")
    options = options or ValidationOptions()
    with changing(spec) as catalog:
        report = Validation(catalog, replace(options, subjects=(), impact=False)).report()
        issues = {(issue.subject, issue.id): issue for issue in report.issues if shown in (None, issue.digest)}
        if shown is not None and not issues:
            raise DqError("The issue has changed or gone since you saw it, so nothing was acknowledged. Look again.")
        issue = issues[_one(issue_id, issues, options.subjects, f"issue in {report.mode} with the id")]
        earlier = [entry for entry in catalog.acknowledgements(issue.subject) if _has_id(entry, issue.id)]
        if issue.acknowledged:
            first = _acknowledgement(issue.subject, earlier[0])
            raise DqError(f"{first}. That stands, and yours was not stored. Revoke it first to give another reason.")
        if not report.can_acknowledge(issue):
            raise DqError(f"Acknowledging this would leave no source to check. {issue.why}")
        entry = {
            "issueId": issue.id,
            "comment": comment.strip(),
            "acknowledgedAt": int(time.time() * 1000),
            "acknowledgedBy": by or current_user(),
        } | ({EXTENT_KEY: issue.extent} if issue.extent else {})

        def add(listed: Acknowledgements) -> Acknowledgements:
            amended = [
                {key: value for key, value in known.items() if key != EXTENT_KEY} | entry
                if _has_id(known, issue.id)
                else known
                for known in listed
            ]
            return amended if any(_has_id(known, issue.id) for known in listed) else [*listed, entry]

        with _keeping(catalog, _REPLACED, [{"subject": issue.subject, **known} for known in earlier]):
            catalog.amend_acknowledgements(issue.subject, add)
    return replace(issue, acknowledgement=comment.strip())


def revoke(
    spec: CatalogSpec,
    issue_id: str,
    subjects: Sequence[str] = (),
    *,
    by: str | None = None,
    comment: str = "",
    shown: str | None = None,
) -> tuple[str, str]:
    """Ends an acknowledgement, whether or not its issue remains. Returns the subject and the whole id.

    With `shown`, only if that is the acknowledgement's `digest`.
    """
    with changing(spec) as catalog:
        standing = [one for one in _in_force(catalog) if shown in (None, one.digest)]
        if shown is not None and not standing:
            raise DqError(why_not_in_force(decisions_of(catalog, past_decisions(catalog)), shown))
        subject, whole = _one(
            issue_id, {(one.subject, one.issue_id) for one in standing}, subjects, "acknowledgement of"
        )
        revocation = {"revokedAt": int(time.time() * 1000), "revokedBy": by or current_user()}
        revocation |= {"revokedComment": comment.strip()} if comment.strip() else {}
        ended = [entry for entry in catalog.acknowledgements(subject) if _has_id(entry, whole)]
        with _keeping(catalog, _REVOKED, [{"subject": subject, **entry, **revocation} for entry in ended]):
            catalog.amend_acknowledgements(subject, lambda listed: [one for one in listed if not _has_id(one, whole)])
    return subject, whole


def why_not_in_force(decisions: Sequence[Decision], shown: str) -> str:
    """What became of the acknowledgement with that digest. The decisions are newest first."""
    seen = next((one for one in decisions if one.digest == shown), None)
    newest = seen and next(one for one in decisions if one.is_about(seen.subject, seen.issue_id))
    since = f" Since then, {newest}." if newest and newest != seen else ""
    return f"The acknowledgement that you saw is no longer in force, so there is nothing to revoke.{since}"


def list_acknowledgements(spec: CatalogSpec) -> dict[str, Acknowledgements]:
    catalog = open_catalog(spec)
    return {subject: catalog.acknowledgements(subject) for subject in catalog.acknowledged_subjects()}


def past_decisions(catalog: Catalog) -> list[Decision]:
    """The acknowledgements that are no longer in force, and the revocations; oldest first."""
    found = [_acknowledgement(str(entry.get("subject")), entry) for entry in _past(catalog, _REPLACED)]
    for entry in _past(catalog, _REVOKED):
        acknowledgement = _acknowledgement(str(entry.get("subject")), entry)
        revocation = replace(
            acknowledgement,
            by=str(entry.get("revokedBy") or ""),
            at=_moment(entry.get("revokedAt")),
            comment=str(entry.get("revokedComment") or ""),
            is_revocation=True,
        )
        # Earlier versions of dq noted only the revocation.
        found += [acknowledgement, revocation] if acknowledgement.by or acknowledgement.comment else [revocation]
    return _oldest_first(found)


def decisions_of(catalog: Catalog, past: Sequence[Decision]) -> list[Decision]:
    """The past ones with those in force, whether or not their issues remain; newest first."""
    return _oldest_first([*past, *_in_force(catalog)])[::-1]


def _oldest_first(decisions: list[Decision]) -> list[Decision]:
    return sorted(decisions, key=lambda one: one.at.timestamp() if one.at else 0)


def _in_force(catalog: Catalog) -> list[Decision]:
    return [
        replace(_acknowledgement(subject, entry), is_in_force=True)
        for subject in catalog.acknowledged_subjects()
        for entry in catalog.acknowledgements(subject)
    ]


def _acknowledgement(subject: str, entry: Mapping[str, Any]) -> Decision:
    by, comment = (str(entry.get(key) or "") for key in ("acknowledgedBy", "comment"))
    return Decision(subject, str(entry.get("issueId")), by, _moment(entry.get("acknowledgedAt")), comment)


def _moment(milliseconds: object) -> datetime | None:
    if isinstance(milliseconds, int) and 0 < milliseconds < 10**14:
        return datetime.fromtimestamp(milliseconds / 1000, UTC)
    return None


def _has_id(entry: Mapping[str, Any], issue_id: str) -> bool:
    return str(entry.get("issueId")).lower() == issue_id.lower()


def _past(catalog: Catalog, name: str) -> Acknowledgements:
    path = catalog.store.folder / _PAST
    listed = (read_json(path).get(name) if path.exists() else None) or []
    if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        raise DqError(f"{path}: `{name}` must be a list of objects. Correct it.")
    return listed


@contextmanager
def _keeping(catalog: Catalog, name: str, ended: Acknowledgements) -> Iterator[None]:
    """Notes what the block is about to end before it does, so that no failure can erase a decision."""
    path = catalog.store.folder / _PAST
    with all_or_none([path]):
        if ended:
            entries = [*_past(catalog, name), *ended]
            json_text.edit(path, lambda noted: noted.update({name: entries}))
        yield


def _one(wanted: str, known: Iterable[tuple[str, str]], subjects: Sequence[str], what: str) -> tuple[str, str]:
    """The subject and issue id that an id, or its first parts, can only mean."""
    known = sorted((key, id_) for key, id_ in known if not subjects or any(is_named(key, name) for name in subjects))
    given = wanted.strip().lower().replace("->", "→")
    ids = {item: item[1].lower().replace("->", "→") for item in known}
    found = [item for item, id_ in ids.items() if id_ == given]
    found = found or [item for item, id_ in ids.items() if id_.startswith(given.rstrip("|") + "|")]
    if not found:
        raise DqError(f"There is no {what} '{wanted}'. {choices(wanted, {id_ for _, id_ in known})}")
    if len(found) > 1:
        listed = "; ".join(f"{id_} on {key.rpartition('/')[2]}" for key, id_ in found[:8])
        raise DqError(f"'{wanted}' matches {len(found)} issues: {listed}. Give the whole id, and --subject.")
    return found[0]
