"""Gives records the layouts of their live sources."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from dq_runner.errors import DqError
from dq_runner.schema.catalogs.base import Catalog, select
from dq_runner.schema.catalogs.kinds import changing, open_catalog
from dq_runner.schema.compare import changes
from dq_runner.schema.digests import digest_of
from dq_runner.schema.live.discovery import discover
from dq_runner.schema.records import Layout, Record, fold
from dq_runner.schema.validation import strictness
from dq_runner.settings.schema import DEFAULT_PARALLEL, CatalogSpec


@dataclass(frozen=True, slots=True)
class Refreshed:
    subject: str
    changes: tuple[str, ...] = ()
    failure: str | None = None
    skipped: bool = False
    """It has no table or file to be refreshed from, and was not asked for by name."""
    notices: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    """Those that are added, removed or given another type."""


def refresh_digest(outcomes: Sequence[Refreshed]) -> str:
    return digest_of([(one.subject, one.changes) for one in outcomes if one.changes])


def refresh_records(
    spec: CatalogSpec,
    subjects: Sequence[str] = (),
    *,
    dry_run: bool = False,
    parallel: int = DEFAULT_PARALLEL,
    shown: str | None = None,
) -> list[Refreshed]:
    """Gives records the fields, types and keys of their sources. All else in them stays.

    With `shown`, the `refresh_digest` of a dry run, it makes those changes or none.
    """
    with nullcontext(open_catalog(spec, writable=True)) if dry_run else changing(spec) as catalog:
        records = {key: catalog.working[key] for key in select(sorted(catalog.working), subjects)}
        if not records:
            raise DqError(f"{catalog.group} has no sources to refresh. Check the path and the group.")
        discovered = discover(catalog, records, parallel)
        outcomes = [
            _compared(catalog, records[key], live.layout)
            if live.layout
            else Refreshed(key, (), live.message, live.status == "UNSUPPORTED" and not subjects)
            for key, live in discovered.items()
        ]
        if shown not in (None, refresh_digest(outcomes)):
            raise DqError("The changes are no longer those that you saw, so nothing was refreshed. Look again.")
        for outcome in () if dry_run else outcomes:
            if outcome.changes and (layout := discovered[outcome.subject].layout):
                catalog.refresh(records[outcome.subject], layout, set(outcome.fields))
    return outcomes


def _compared(catalog: Catalog, record: Record, live: Layout) -> Refreshed:
    how = replace(strictness(catalog, record, live=True, foreign_keys=True), detailed=True)
    said, notices, fields = [], [], []
    for change in changes(record.layout, live, how, lambda field: False):
        if change.kind == "PRIMARY_KEY_CHANGED" and not catalog.refreshes_key:
            notices.append(
                f"{change.found}. A refresh leaves the key of {record.name} as it is, so edit that yourself."
            )
            continue
        said.append(change.found)
        fields += [change.field] if change.field else []
        if change.kind == "FIELD_REMOVED" and change.field:
            notices += catalog.cost_of_removing(record, change.field)
    present = live.by_name()
    for field in record.layout.fields:
        if not field.type.hop and fold(field.name) in present:
            said.append(f"{field.name} gets its type, {present[fold(field.name)].type.shown(exact=catalog.exact)}")
            fields.append(field.name)
    return Refreshed(record.key, tuple(said), notices=tuple(notices), fields=tuple(fields))
