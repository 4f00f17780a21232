"""A package goes by the catalog's lengths, so those are first held against the live sources."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from dq_runner.errors import DqError
from dq_runner.lineage.graph import Graph
from dq_runner.schema.added_scale import AddedScale
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.schema.compare import changes
from dq_runner.schema.issues import Axis, Issue
from dq_runner.schema.live.discovery import discover
from dq_runner.schema.types import is_decimal_for_float, is_narrower

_HAVE_SIZES = ("DATABASE", "PARQUET")


class OutgrownCatalog(DqError):
    """Sources have grown beyond their records, so a package would be too narrow from the start."""

    def __init__(self, found: dict[str, list[str]]) -> None:
        self.found = found
        """By subject key, a sentence for each such field."""
        super().__init__(
            *(sentence for sentences in found.values() for sentence in sentences),
            "Remediation would use the catalog's smaller lengths. Run `dq-run schema refresh` first, or pass --offline to "
            "go by the catalog as it is.",
        )


def hold_to_sources(
    catalog: HopCatalog,
    graph: Graph,
    keys: Iterable[str],
    is_in_scope: Callable[[str, str], bool],
    added_scale: AddedScale,
    parallel: int,
) -> list[str]:
    """Refuses a field in scope that has grown, if the gate would report that. Returns a notice for each other doubt."""
    records = {key: catalog.working[key] for key in keys if catalog.working[key].source_type in _HAVE_SIZES}
    outgrown: dict[str, list[str]] = {}
    unread: dict[str, list[str]] = {}
    notices = []
    for key, live in discover(catalog, records, parallel).items():
        record = records[key]
        if live.layout is None:
            unread.setdefault(live.message, []).append(record.name)
            continue
        how = replace(catalog.strictness(record, live=True), detailed=True)
        for change in changes(record.layout, live.layout, how, lambda field: True):
            if change.kind != "FIELD_TYPE_CHANGED" or not change.field or not graph.is_read(key, change.field):
                continue
            if added_scale.explains(key, change):
                continue
            before, after = change.types
            found = (
                f"{record.name}.{change.field} is {change.actual} in the source, but {change.expected} in the catalog."
            )
            issue = Issue(change.kind, change.severity, key, change.field, change.signature, Axis.SOURCES, "", found)
            is_open = catalog.detailed and not any(map(issue.is_covered_by, catalog.acknowledgements(key)))
            if is_narrower(before, after) and is_open and is_in_scope(key, change.field):
                outgrown.setdefault(key, []).append(found)
            elif is_narrower(before, after) or before.family != after.family or is_decimal_for_float(before, after):
                notices.append(f"{found} The package goes by the catalog.")
    if outgrown:
        raise OutgrownCatalog(outgrown)
    return notices + [
        f"The lengths of {', '.join(names)} are the catalog's, and could not be checked against the source. {reason}"
        for reason, names in unread.items()
    ]
