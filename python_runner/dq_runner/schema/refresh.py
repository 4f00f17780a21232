"""Gives records the layouts of their live sources."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.files import read_text
from dq_runner.formats.edits.replacement import all_or_none, rewrite
from dq_runner.schema.added_scale import AddedScale
from dq_runner.schema.catalogs.base import Catalog, select
from dq_runner.schema.catalogs.kinds import changing, open_catalog
from dq_runner.schema.compare import changes
from dq_runner.schema.digests import digest_of
from dq_runner.schema.live.discovery import discover
from dq_runner.schema.records import Layout, Record, fold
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

    A record whose source cannot be read, or whose text cannot be edited, has a `failure`, in a dry run too.
    The others are all written or none is. With `shown`, the `refresh_digest` of a dry run, only if they are as it showed.
    """
    with nullcontext(open_catalog(spec, writable=True)) if dry_run else changing(spec) as catalog:
        records = {key: catalog.working[key] for key in select(sorted(catalog.working), subjects)}
        if not records:
            raise DqError(f"{catalog.group} has no sources to refresh. Check the path and the group.")
        discovered = discover(catalog, records, parallel)
        outcomes, drafts = [], _Drafts()
        added_scale = AddedScale(catalog, partial(catalog.graph, catalog.working), parallel)
        for key, live in discovered.items():
            if not live.layout:
                outcomes.append(Refreshed(key, (), live.message, live.status == "UNSUPPORTED" and not subjects))
                continue
            outcome = _compared(catalog, records[key], live.layout, added_scale)
            try:
                if outcome.changes:
                    edit = partial(catalog.refreshed, records[key], layout=live.layout, changed=set(outcome.fields))
                    drafts.change(Path(records[key].path), edit)
            except DqError as error:
                outcome = Refreshed(key, (), f"{'; '.join(outcome.changes)}. {error}")
            outcomes.append(outcome)
        if shown not in (None, refresh_digest(outcomes)):
            raise DqError("The changes are no longer those that you saw, so nothing was refreshed. Look again.")
        if not dry_run:
            drafts.write()
    return outcomes


class _Drafts:
    """The new text of each file, which may hold many records."""

    def __init__(self) -> None:
        self._old: dict[Path, str] = {}
        self._new: dict[Path, str] = {}

    def change(self, path: Path, edit: Callable[[str], str]) -> None:
        if path not in self._old:
            self._old[path] = read_text(path)
        self._new[path] = edit(self._new.get(path, self._old[path]))

    def write(self) -> None:
        try:
            with all_or_none(self._new):
                for path in self._new:
                    rewrite(path, partial(self._replacement, path))
        except DqError as error:
            raise DqError(*error.problems, "Nothing was refreshed.") from None
        except OSError as error:
            raise DqError(
                f"{error.filename}: cannot be changed ({error.strerror}), so nothing was refreshed. Check the permissions."
            ) from None

    def _replacement(self, path: Path, text: str) -> str:
        if text != self._old[path]:
            raise DqError(f"{path}: was changed during the refresh. Look again.")
        return self._new[path]


def _compared(catalog: Catalog, record: Record, live: Layout, added_scale: AddedScale) -> Refreshed:
    how = replace(catalog.strictness(record, live=True, foreign_keys=True), detailed=True)
    said, notices, fields = [], [], []
    for change in changes(record.layout, live, how, lambda field: False):
        if added_scale.explains(record.key, change):
            continue
        if change.kind == "PRIMARY_KEY_CHANGED" and not catalog.refreshes_key:
            notices.append(
                f"{change.found}. A refresh leaves the key of {record.name} as it is, so edit that yourself."
            )
            continue
        said.append(change.found)
        fields += [change.field] if change.field else []
        if change.kind == "FIELD_REMOVED" and change.field:
            notices += catalog.cost_of_removing(record, change.field)
        if change.types and change.field:
            if live.is_guessed(change.types[1]):
                notices.append(
                    f"{record.name}.{change.field} gets another type only because some values in the file cannot be "
                    f"read as {change.expected}. If those are mistakes, keep the old type and have the file corrected."
                )
            notices += catalog.cost_of_retyping(record, change.field, *change.types)
    present = live.by_name()
    for field in record.layout.fields:
        if not field.type.hop and fold(field.name) in present:
            said.append(f"{field.name} gets its type, {present[fold(field.name)].type.shown(exact=catalog.exact)}")
            fields.append(field.name)
    return Refreshed(record.key, tuple(said), notices=tuple(notices), fields=tuple(fields))
