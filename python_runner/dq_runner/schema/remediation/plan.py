"""What a remediation changes in the models, and the DDL that each target table then needs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import SubElement

from dq_runner.errors import DqError, choices
from dq_runner.lineage.graph import Graph
from dq_runner.lineage.hop_files import text
from dq_runner.schema import target_axis
from dq_runner.schema.added_scale import AddedScale
from dq_runner.schema.catalogs.base import select
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.schema.model_axis import Misfit, lost_fields, misfits
from dq_runner.schema.records import Field, Layout, fold
from dq_runner.schema.remediation.sources import hold_to_sources
from dq_runner.schema.target_axis import Lag
from dq_runner.schema.types import ColumnType, is_narrower, widest

if TYPE_CHECKING:
    from dq_runner.engines.ddl import Ddl

_ORDER = {"HUB": 0, "LINK": 1, "SATELLITE": 2}


@dataclass(frozen=True, slots=True)
class Target:
    """A column that has to hold a catalog field."""

    layer: str
    table: str
    column: str
    type: ColumnType
    field: str
    confidence: str


@dataclass(frozen=True, slots=True)
class Section:
    connection: str
    table: str
    statements: tuple[str, ...]


@dataclass(slots=True)
class Plan:
    narrows: list[Misfit]
    edits: dict[Path, dict[tuple[str, int], dict[str, str]]] = field(default_factory=dict)
    """For each model file, the new children of its elements by their tag and number."""
    targets: list[Target] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    dialects: dict[str, "Ddl"] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Scope:
    subjects: Sequence[str]
    fields: Sequence[str]
    offline: bool
    tables_created_automatically: bool
    dialect: str | None
    parallel: int


def make_plan(catalog: HopCatalog, scope: Scope) -> Plan:
    records = {key: catalog.working[key] for key in select(sorted(catalog.working), scope.subjects)}
    known = {name for record in records.values() for name in record.layout.by_name()} if scope.fields else set()
    for name in scope.fields:
        if fold(name) not in known:
            raise DqError(f"No source in scope has a field '{name}'. {choices(name, known)}")
    wanted = set(map(fold, scope.fields))
    unfit = [misfit for misfit in misfits(catalog, records) if not wanted or fold(misfit.field) in wanted]
    plan = Plan([misfit for misfit in unfit if not misfit.is_mistyped])
    _widen_models(plan)
    # A field that is asked for by name gets its DDL even if the models were widened before.
    named = [(key, f.name) for key, r in records.items() if wanted for f in r.layout.fields if fold(f.name) in wanted]
    graph = catalog.graph(catalog.working)
    plan.notices += _beyond_widening(unfit, lost_fields(catalog, graph, records))
    widened: dict[str, dict[str, Field]] = {}
    models = {model.key: model for model in catalog.models}
    for key, name in dict.fromkeys([*((n.subject, n.field) for n in plan.narrows), *named]):
        for step in graph.downstream(key, name, copies_only=True):
            table, column = step.end.table, step.end.column or ""
            kind, model = graph.type_of(table.key, column), models[table.key]
            is_stored = model.needs_ddl or text(model.element, "materialization") == "TABLE"
            if is_stored and kind.is_sized and kind.length and column not in widened.setdefault(table.key, {}):
                widened[table.key][column] = Field(column, kind)
                plan.targets.append(Target(table.layer, table.name, column, kind, name, step.confidence))
    if scope.subjects or scope.fields:
        fed = [(key, None) for key in records] if not wanted else named
        reached = {step.end.table.key for key, name in fed for step in graph.downstream(key, name)}
        models = {key: model for key, model in models.items() if key in reached}
    if scope.offline:
        plan.notices.append("The lengths are the catalog's. No source was looked at, so one may have grown since.")
    else:
        feeding = {key for model in models.keys() & graph.tables.keys() for key in graph.sources_of(model)}

        def is_in_scope(key: str, name: str) -> bool:
            return key in records and (not wanted or fold(name) in wanted)

        added_scale = AddedScale(catalog, lambda: graph, scope.parallel, scope.tables_created_automatically)
        keys = sorted(feeding & catalog.working.keys())
        plan.notices += hold_to_sources(catalog, graph, keys, is_in_scope, added_scale, scope.parallel)
    lags = [target_axis.target_table(catalog, graph, m) for m in models.values() if m.needs_ddl or m.key in widened]
    for name in {lag.connection for lag in lags}:
        with suppress(DqError):  # the script runs without the connection's settings, so it has to name the schema
            preferred = catalog.named_connection(name or None).default_schema
            for lag in (lag for lag in lags if lag.connection == name):
                lag.schema = lag.schema or preferred
    if not scope.offline:
        target_axis.inspect(catalog, [lag for lag in lags if lag.model.needs_ddl], scope.parallel)
    for failure in dict.fromkeys(lag.failure for lag in lags if lag.failure):
        if not widened:
            raise DqError(f"The models hold every catalog length, and the tables cannot be checked. {failure}")
        plan.notices.append(
            f"The tables were not looked at, so missing ones and missing columns have no DDL. {failure}"
        )
    lags.sort(key=lambda lag: _ORDER.get(lag.model.kind, len(_ORDER)))
    present = {
        lag.model.key: lag for lag in lags if lag.live or (lag.missing and not scope.tables_created_automatically)
    }
    for lag in lags:
        own = widened.get(lag.model.key, {})
        if (own or (lag.findings() and not lag.failure)) and (not lag.missing or lag.model.key in present):
            if lag.connection not in plan.dialects:
                plan.dialects[lag.connection] = _dialect(catalog, lag.connection, scope.dialect)
            if statements := _statements(plan, lag, own, graph, present):
                plan.sections.append(Section(lag.connection, lag.table, statements))
    plan.notices += catalog.notices
    return plan


def _beyond_widening(unfit: list[Misfit], lost: dict[tuple[str, str], list[str]]) -> list[str]:
    notices = [
        f"{one.field} is {one.needs.shown(exact=False)}, but {one}. Remediation only widens, so change that yourself."
        for one in unfit
        if one.is_mistyped and not one.is_lossless
    ]
    notices += [
        f"{key.rpartition('/')[2]} has no field {name}. Take it out of {' and '.join(tables)} yourself."
        for (key, name), tables in lost.items()
    ]
    return list(dict.fromkeys(notices))


def _widen_models(plan: Plan) -> None:
    """Notes the edits, and makes them in the parsed models too, so that all that follows sees the new lengths."""
    numbers: dict[int, tuple[str, int]] = {}
    for root, tag in {(narrow.model.root, narrow.element.tag) for narrow in plan.narrows}:
        numbers |= {id(element): (tag, number) for number, element in enumerate(root.iter(tag))}
    for narrow in plan.narrows:
        kind = widest(narrow.widened, narrow.model.stated_type(narrow.element))
        sizes = {"length": str(kind.length)} | (
            {"precision": str(kind.scale)} if kind.scale != narrow.has.scale else {}
        )
        plan.edits.setdefault(narrow.model.path, {}).setdefault(numbers[id(narrow.element)], {}).update(sizes)
        for tag, value in sizes.items():
            child = narrow.element.find(tag)
            (SubElement(narrow.element, tag) if child is None else child).text = value


def _dialect(catalog: HopCatalog, connection: str, given: str | None) -> "Ddl":
    from dq_runner.engines.ddl import Ddl

    try:
        return Ddl(given or catalog.named_connection(connection or None).engine)
    except DqError:
        if given or connection not in catalog.project.metadata_files("rdbms"):
            raise
        return Ddl(next(iter(catalog.project.metadata("rdbms", connection)[1].get("rdbms") or ["unknown"])))


def _statements(
    plan: Plan, lag: Lag, widened: dict[str, Field], graph: Graph, present: dict[str, Lag]
) -> tuple[str, ...]:
    from dq_runner.schema.remediation.columns import ddl_column  # imports SQLGlot, which takes a while

    ddl, shape = plan.dialects[lag.connection], graph.tables[lag.model.key].shape

    def name_of(table: Lag) -> str:
        return ddl.name(table.schema, table.live.name if table.live else table.table, exact=bool(table.live))

    found: list[str | None] = []
    if lag.missing:
        keyed = lag.model.flag("generatePrimaryKeys")
        parents = [(own, present[key]) for own, key in shape.references if key in present]
        parents = [
            (own, parent)
            for own, parent in parents
            if parent.missing or (parent.live and parent.live.layout.primary_key)
        ]
        links = [(own, name_of(parent), parent.fields[0].name) for own, parent in parents]
        links = links if keyed and lag.model.flag("generateForeignKeys") else []
        found.append(
            ddl.create(
                name_of(lag),
                [ddl_column(one.name, one.type) for one in lag.fields],
                shape.primary_key if keyed else (),
                links,
            )
        )
    for column in lag.fields if lag.missing else lag.absent:
        if not column.type.hop:
            plan.notices.append(
                f"The type of {lag.table}.{column.name} is not known, so it is made as text. Review it."
            )
    live = lag.live.layout.by_name() if lag.live else {}
    changed = [ddl_column(column.name, column.type) for column in lag.absent]
    # A column that is wide enough here may not be in the next environment, so the script still checks it there.
    for name, column in ({fold(n): f for n, f in widened.items()} | {fold(n.name): n for n, _ in lag.narrow}).items():
        has = live.get(name)
        if has and (
            has.type.family != column.type.family
            or (not ddl.widens_only_if_narrower and not is_narrower(has.type, column.type))
        ):
            continue
        kind = widest(column.type, has.type) if has and not ddl.widens_only_if_narrower else column.type
        changed.append(ddl_column(has.name if has else column.name, kind))
    layout = lag.live.layout if lag.live else Layout(tuple(lag.fields), tuple(shape.primary_key))
    existing = [ddl_column(one.name, one.type) for one in layout.fields]
    key = {fold(name) for name in layout.primary_key or ()}
    if lag.live and any(fold(one.name) in key for one in changed):
        after = {fold(one.name): one for one in (*existing, *changed)}
        ddl.check_key(name_of(lag), [one for name, one in after.items() if name in key])
    if not lag.live:  # the model has the new lengths already
        existing = [one for one in existing if fold(one.name) not in {fold(new.name) for new in changed}]
    changed = ddl.fitted(name_of(lag), changed, {*key, *(own for own, _ in shape.references)}, existing)
    found += [ddl.add(name_of(lag), one) for one in changed[: len(lag.absent)]]
    for wider in changed[len(lag.absent) :]:
        has = live.get(fold(wider.name))
        found.append(ddl.widen(name_of(lag), wider, exact=bool(has), present_scale=has.type.scale if has else None))
    plan.notices += [notice for notice in ddl.notices if notice not in plan.notices]
    for needs, has in lag.mistyped:
        plan.notices.append(
            f"{lag.table}.{has.name} is {has.type.label(exact=True)} and the model needs {needs.type.shown(exact=False)}. "
            "A change of type can lose data, so it has no DDL: convert it by hand."
        )
    return tuple(filter(None, found))
