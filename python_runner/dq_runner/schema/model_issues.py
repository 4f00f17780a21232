"""The issues of the models axis, each with its advice."""

from collections.abc import Iterator
from dataclasses import replace

from dq_runner.lineage.graph import Graph
from dq_runner.schema import advice
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.schema.issues import BLOCKING, WARNING, Axis, Issue
from dq_runner.schema.model_axis import Misfit, lost_fields, misfits
from dq_runner.schema.records import Records

_ByField = dict[tuple[str, str, bool], list[Misfit]]
"""By subject, field, and whether it is the type that differs."""


def _by_field(catalog: HopCatalog, records: Records) -> _ByField:
    found: _ByField = {}
    for misfit in misfits(catalog, records):
        found.setdefault((misfit.subject, misfit.field, misfit.is_mistyped), []).append(misfit)
    return found


def model_issues(
    catalog: HopCatalog, graph: Graph, contract: Records, tag: str | None, compared: str
) -> Iterator[Issue]:
    """`contract` holds the records of version `tag`, or else of the working catalog. The issues have no impact yet."""
    misfitting = _by_field(catalog, contract)
    keys = {key for key, _, _ in misfitting} if tag else set()
    now = _by_field(catalog, {key: catalog.working[key] for key in keys if key in catalog.working}) if keys else {}
    for (key, field, is_mistyped), own in misfitting.items():
        is_so_now = not tag or (key, field, is_mistyped) in now
        found = f"{field} is {own[0].needs.shown(exact=False) if is_mistyped else own[0].needs.label()}, but "
        found += " and ".join(dict.fromkeys(map(str, own)))
        if is_mistyped:
            is_lossless = all(misfit.is_lossless for misfit in own)
            kind, severity, signature = "MODEL_ATTRIBUTE_TYPE_DIFFERS", WARNING if is_lossless else BLOCKING, "type"
            advised = advice.on_mistyped_model(tag, is_lossless=is_lossless, is_mistyped_now=is_so_now)
        else:
            kind, severity, signature = "MODEL_ATTRIBUTE_NARROWER", BLOCKING, "narrower"
            advised = advice.on_narrow_model(tag, is_narrow_now=is_so_now)
        yield Issue(kind, severity, key, field, signature, Axis.MODELS, compared, found, advice=advised)
    for (key, field), tables in lost_fields(catalog, graph, contract).items():
        found = f"{field} is read by {' and '.join(tables)}, but the record has no such field"
        issue = Issue("MAPPING_BROKEN", BLOCKING, key, field, "", Axis.MODELS, compared, found)
        yield replace(issue, advice=advice.BROKEN_MAPPING)
