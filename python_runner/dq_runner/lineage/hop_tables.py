"""The columns of each table in Hop's models, in Hop's order, with what feeds them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

from dq_runner.engines import USUAL_DIALECT
from dq_runner.formats.hop.project import HopProject
from dq_runner.lineage.graph import (
    DERIVED_VIA_BV,
    DERIVED_VIA_SQL,
    DIRECT,
    EXPLICIT_MAP,
    HASH_INPUT,
    LOOKUP,
    SQL_REFERENCE,
    TABLE_LEVEL,
    Column,
    Graph,
    Input,
    Shape,
    Table,
)
from dq_runner.lineage.hop_files import ModelTable, SourceCards, text, texts
from dq_runner.schema.records import Record, fold
from dq_runner.schema.types import ColumnType, size, widest

if TYPE_CHECKING:
    from dq_runner.lineage.sql import Query

_TIMESTAMP, _BIGINT = ColumnType("Timestamp"), ColumnType("Integer", length=18)
_HASH_BYTES = {"MD5": 16, "SHA1": 20, "SHA256": 32, "SHA512": 64}
_REF = re.compile(r"\{\{\s*(?:ref|source)\s*\((?:\s*['\"][^'\"]*['\"]\s*,)?\s*['\"]([^'\"]+)['\"]\s*\)\s*\}\}")
_DM_FIELDS = ("attributes/attribute", "key_fields/key_field", "measures/measure", "degenerate_dimensions/*")


def attribute_feeds(table: ModelTable, link: ModelTable | None) -> dict[str, list[tuple[str, str]]]:
    """The source and field that a link maps to each attribute of its satellite."""
    feeds: dict[str, list[tuple[str, str]]] = {}
    for source in link.element.findall("linkSatelliteSources/linkSatelliteSource") if link else ():
        for mapping in source.iter("satelliteSourceKeyField"):
            for item in mapping.iter("attributeSource") if text(mapping, "satelliteName") == table.name else ():
                name = text(item, "attributeField")
                feeds.setdefault(fold(name), []).append((text(source, "source"), text(item, "sourceFieldName") or name))
    return feeds


class HopLineage:
    def __init__(
        self,
        project: HopProject,
        models: Sequence[ModelTable],
        source_keys: Mapping[str, str],
        records: Mapping[str, Sequence[Record]],
        graph: Graph,
    ) -> None:
        self.project, self.models, self.source_keys, self.records = project, models, source_keys, records
        self.graph, self.cards = graph, SourceCards(project)
        self.named: dict[str, list[ModelTable]] = {}
        self.queries: dict[str, Query] = {}
        self.inputs: dict[str, tuple[str, ...]] = {}
        """What each table takes its rows from, which leaves out the dimensions that it looks up."""
        for model in models:
            for name in {fold(model.name), fold(model.table_name)}:
                self.named.setdefault(name, []).append(model)

    def add_tables(self) -> None:
        for model in self.models:
            if not model.is_alias:
                shape = partial(self._shape, model)
                self.inputs[model.key] = tuple(self._reads(model))
                looked_up = [found.key for role in _roles(model) if (found := self._looked_up(role, model))]
                reads = (*self.inputs[model.key], *looked_up)
                self.graph.tables[model.key] = Table(model.key, model.layer, model.table_name, reads, shape)

    def _find(self, name: str, near: ModelTable, *, follow: bool = True) -> ModelTable | None:
        """The table of that name, in the same file if there is one. With `follow`, never an alias."""
        if not name:
            return None
        found = [model for model in self.named.get(fold(name), ()) if model is not near]
        found.sort(key=lambda model: (fold(model.name) != fold(name), model.path != near.path))
        if not (found and follow and found[0].is_alias):
            return next(iter(found), None)
        alias = found[0].element
        real = text(alias, "referencedTableName") or text(alias, "referencedDimensionName") or found[0].table_name
        return next((model for model in self.named.get(fold(real), ()) if not model.is_alias), None)

    def _source(self, name: str, model: ModelTable) -> str:
        name = self.project.resolve(name, model.path)
        return self.source_keys.get(name, name)

    def _reads(self, model: ModelTable) -> Iterator[str]:
        yield from (self.source_keys[name] for name in model.sources)
        element = model.element
        if model.layer == "DV":
            link = self._find(text(element, "link"), model)
            feeds = attribute_feeds(model, link).values()
            yield from (self._source(source, model) for feed in feeds for source, _ in feed)
            return
        names = texts(element, "field_mappings/*/satelliteName") + texts(element, "derivatives/*/dvTableName")
        names += texts(element, "sql_refs/*/resolvedTableName")
        yield from (found.key for name in names if (found := self._find(name, model)))
        if sql := self._sql(model):
            from dq_runner.lineage.sql import Query

            query = Query.parse(sql, USUAL_DIALECT)
            self.queries[model.key] = query = query if query.tree else Query.parse(sql, "tsql")
            parts = query.table_names() if query.tree else [(word,) for word in re.findall(r"\w+", sql)]
            yield from (key for name in parts if (key := self._sql_table(name, model)))

    def _sql(self, model: ModelTable) -> str:
        if fact := self._find(text(model.element, "sourceFactTableName"), model):
            model = fact
        uses_sql = text(model.element, "sourceType") in ("", "SQL")
        sql = text(model.element, "sqlQuery") or (text(model.element, "sourceSql") if uses_sql else "")
        return re.sub(r"\$\{(\w+)\}", r"\1", _REF.sub(r'"\1"', sql))

    def _sql_table(self, parts: tuple[str, ...], model: ModelTable) -> str | None:
        """The key of the model table or, failing that, the source that a name in SQL stands for."""
        if found := self._find(parts[-1], model):
            return found.key
        for key, records in self.records.items():
            if records and fold(str(records[0].section("physicalTable").get("tableName"))) == fold(parts[-1]):
                return key
        return None

    def _shape(self, model: ModelTable) -> Shape:
        if model.kind == "BUSINESS_TABLE":
            return self._selected(model)
        builders = {"HUB": self._hub, "LINK": self._link, "SATELLITE": self._satellite, "SCD2": self._scd2}
        if model.layer == "DM":
            shape = self._dimensional(model)
        elif model.kind in builders:
            shape = builders[model.kind](model)
        else:
            return Shape((), tuple(Input(key, None, TABLE_LEVEL) for key in self.graph.tables[model.key].reads))
        columns = list(shape.columns)
        if model.flag("storeLoadCycleId"):
            columns.append(Column(model.setting("loadCycleIdField", "LOAD_CYCLE_ID"), (), _BIGINT))
        return replace(shape, columns=_merged(columns))

    def _stated(self, model: ModelTable, element: Element, feeds: Iterable[tuple[str, str]], how: str) -> Column:
        inputs = tuple(Input(self._source(source, model), field, how, True) for source, field in feeds if source)
        kind = model.stated_type(element)
        for read in inputs if kind.length is None and kind.family == "String" else ():
            for record in self.records.get(read.table, ())[:1]:
                kind = replace(kind, length=self.cards.effective_length(record, read.column or ""))
        return Column(text(element, "name"), inputs, kind)

    def _hash_name(self, name: str, near: ModelTable) -> str:
        """The hash key of a hub or link. An alias may give it a name of its own."""
        tables = [found for follow in (False, True) if (found := self._find(name, near, follow=follow))]
        own = [text(table.element, "hashKeyFieldName") for table in tables]
        return next(filter(None, own), _hash_name(tables[-1]) if tables else f"{name}_hk")

    def _hub(self, model: ModelTable) -> Shape:
        keys = []
        for key in model.element.findall("businessKeys"):
            fields = texts(key, "sourceFieldNames/*") or [text(key, "sourceFieldName") or text(key, "name")]
            sources = texts(key, "recordSourceName") or model.sources
            keys.append(self._stated(model, key, [(source, f) for source in sources for f in fields], DIRECT))
        hashed = _hashed(model, _hash_name(model), [read for key in keys for read in key.inputs])
        return Shape((hashed, *keys, _record_source(model), _load_date(model)), primary_key=(hashed.name,))

    def _link(self, model: ModelTable) -> Shape:
        hubs: dict[str, list[Input]] = {name: [] for name in texts(model.element, "hubNames")}
        feeders = []
        for source in model.element.findall("linkHubSources/linkHubSource"):
            feeders.append(text(source, "source"))
            for mapping in source.iter("hubSourceKeyField"):
                for key in mapping.iter("businessKeySource"):
                    field = text(key, "sourceFieldName") or text(key, "businessKeyField")
                    read = Input(self._source(feeders[-1], model), field, HASH_INPUT)
                    hubs.setdefault(text(mapping, "hubName"), []).append(read)
        for name, reads in hubs.items():
            if not reads and (hub := self._find(name, model)):  # unmapped keys are found by name
                fields = dict.fromkeys(texts(hub.element, "businessKeys/name"))
                reads += [Input(self._source(source, model), f, HASH_INPUT) for source in feeders for f in fields]
        columns = [_hashed(model, self._hash_name(name, model), reads) for name, reads in hubs.items()]
        parents = [(c.name, hub.key) for c, name in zip(columns, hubs, strict=True) if (hub := self._find(name, model))]
        for key in model.element.findall("dependentChildKeys/dependentChildKey"):
            field = text(key, "sourceFieldName") or text(key, "name")
            columns.append(self._stated(model, key, [(source, field) for source in feeders], DIRECT))
        hashed = _hashed(model, _hash_name(model), [read for column in columns for read in column.inputs])
        return Shape((hashed, *columns, _record_source(model), _load_date(model)), (), (hashed.name,), tuple(parents))

    def _satellite(self, model: ModelTable) -> Shape:
        element, sources = model.element, [self.source_keys[name] for name in model.sources]
        parent_name = text(element, "hub") or text(element, "link")
        parent = self._find(parent_name, model)
        keys = [Input(key, field, HASH_INPUT) for key in sources for field in texts(element, "parentKeySourceFields/*")]
        if not keys and parent and (inherited := self.graph.tables[parent.key].shape.columns):
            keys = [read for read in inherited[0].inputs if read.table in sources]
            names = texts(parent.element, "businessKeys/name")
            keys = keys or [Input(key, name, HASH_INPUT) for key in sources for name in names]
        columns = [_hashed(model, self._hash_name(parent_name, model), keys)]
        if driving := text(element, "drivingKey"):
            field = text(element, "drivingKeySourceField") or driving
            columns.append(Column(driving, tuple(Input(key, field, DIRECT, True) for key in sources)))
        primary_key = (*(column.name for column in columns), _load_date(model).name)
        mapped = attribute_feeds(model, parent)
        for attribute in (attributes := element.findall("attributes")):
            name = text(attribute, "name")
            feeds = mapped.get(fold(name))
            how = EXPLICIT_MAP if feeds else DIRECT
            columns.append(self._stated(model, attribute, feeds or [(source, name) for source in model.sources], how))
        taken = {fold(read.column or "") for column in columns for read in column.inputs}
        for key in () if attributes else sources:
            fields = [column for name, column in self.graph.tables[key].columns.items() if name not in taken]
            columns += [Column(field.name, (Input(key, field.name, DIRECT, True),)) for field in fields]
        columns += [_record_source(model)] if model.flag("storeRecordSource", True) else []
        columns.append(_load_date(model))
        if model.flag("useLoadEndDate"):
            columns.append(Column(model.setting("loadEndDateField", "LOAD_END_DATE"), (), _TIMESTAMP))
        return Shape(tuple(columns), (), primary_key, ((columns[0].name, parent.key),) if parent else ())

    def _scd2(self, model: ModelTable) -> Shape:
        satellites = [self.graph.tables[key] for key in dict.fromkeys(self.graph.tables[model.key].reads)]
        columns = []
        for satellite in satellites if model.flag("includeHashKey", True) else ():
            for key in satellite.shape.columns[:1]:
                columns.append(Column(key.name, (Input(satellite.key, key.name, DIRECT, True),)))
        for mapping in (mappings := model.element.findall("field_mappings/field_mapping")):
            field, found = text(mapping, "sourceFieldName"), self._find(text(mapping, "satelliteName"), model)
            inputs = (Input(found.key, field, EXPLICIT_MAP, True),) if found else ()
            columns.append(Column(text(mapping, "targetFieldName") or field, inputs))
        for satellite in () if mappings else satellites:
            loaded = [column.name for column in satellite.shape.columns[1:] if column.inputs]
            columns += [Column(name, (Input(satellite.key, name, DIRECT, True),)) for name in loaded]
        vault = next((table for table in self.models if satellites and table.key == satellites[0].key), model)
        times = (
            model.setting("functionalTimestampField") or model.setting("loadDateFieldFallback", "LOAD_DATE"),
            model.setting("validFromField", "valid_from"),
            model.setting("validToField", "valid_to"),
        )
        return Shape((*columns, _record_source(vault), *(Column(name, (), _TIMESTAMP) for name in times)))

    def _selected(self, model: ModelTable) -> Shape:
        """What the table's query, record definition or date generator offers."""
        tables, reads = self.graph.tables, self.inputs[model.key]
        if model.key in self.queries:
            shape = self.queries[model.key].shape(
                lambda parts: tables.get(self._sql_table(parts, model) or ""),
                lambda key: DERIVED_VIA_BV if (model.layer, tables[key].layer) == ("DM", "BV") else DERIVED_VIA_SQL,
            )
            if shape is None:
                self.graph.notices.append(f"The SQL of {model.name} cannot be resolved, so its lineage is by table.")
            return shape or Shape((), tuple(Input(key, None, TABLE_LEVEL) for key in reads))
        generated = model.element.findall("dateGenerator/fields/field")
        columns = [Column(text(field, "name"), (), model.stated_type(field)) for field in generated]
        for key in reads:
            columns += [Column(c.name, (Input(key, c.name, DIRECT, True),)) for c in tables[key].shape.columns]
        return Shape(tuple(columns))

    def _dimensional(self, model: ModelTable) -> Shape:
        element, selected = model.element, self._selected(model)
        offered = {fold(column.name): column for column in reversed(selected.columns)}

        def taken(name: str, field: str = "") -> Column:
            return replace(offered.get(fold(field or name), Column(name)), name=name)

        columns = []
        if "DIMENSION" in model.kind and (strategy := text(element, "surrogateKeyStrategy")) != "NONE":
            name = text(element, "surrogateKeyField") or model.setting("dimKeyField", "dim_key")
            if strategy == "USE_SOURCE_FIELD":
                columns.append(taken(name, text(element, "surrogateKeySourceField")))
            else:
                columns.append(Column(name, (), ColumnType() if "HASH" in strategy else replace(_BIGINT, length=9)))
        columns += [taken(name) for name in texts(element, "natural_keys/natural_key/fieldName")]
        if text(element, "scdType") == "TYPE2":
            columns += [
                Column(model.setting("versionField", "version"), (), replace(_BIGINT, length=9)),
                Column(model.setting("dateFromField", "date_from"), (), _TIMESTAMP),
                Column(model.setting("dateToField", "date_to"), (), _TIMESTAMP),
                Column(model.setting("currentFlagField", "is_current"), (), ColumnType("Boolean")),
            ]
        for role in (*element.findall("dimension_roles/*"), *element.findall("dimension_refs/*")):
            column = taken(text(role, "foreignKeyColumn"), text(role, "sourceFieldName"))
            if text(role, "skipDimensionLookup") != "Y" or text(role, "truncateToDateKey") == "Y":
                looked_up = tuple(replace(read, copied=False) for read in column.inputs) + self._lookup(role, model)
                column = Column(column.name, looked_up, self._key_type(text(role, "dimensionTableName"), model))
            columns.append(column)
        for role in element.findall("junk_dimension_roles/*"):
            kind = self._key_type(text(role, "junkDimensionTableName"), model)
            columns.append(Column(text(role, "foreignKeyColumn"), self._lookup(role, model), kind))
        for role in element.findall("range_dimension_roles/*"):
            banded = tuple(replace(read, copied=False) for read in taken(text(role, "sourceFieldName")).inputs)
            columns.append(Column(text(role, "targetFieldName"), banded, ColumnType("String")))
        for field in (field for path in _DM_FIELDS for field in element.findall(path)):
            source = text(field, "sourceFieldName") or text(field, "fieldName")
            columns += [taken(name, source) for name in (text(field, "fieldName"), text(field, "previousFieldName"))]
        columns += [taken(name) for name in texts(element, "weightField")]
        if model.kind == "DIMENSION":
            columns.append(Column(model.setting("loadDateField", "load_dt"), (), _TIMESTAMP))
        dates = texts(element, "effectiveDateSourceField") + texts(element, "dimensionLookupDateField")
        consulted = [replace(read, confidence=SQL_REFERENCE, copied=False) for n in dates for read in taken(n).inputs]
        return Shape(tuple(columns), (*selected.uses, *consulted))

    def _looked_up(self, role: Element, model: ModelTable) -> ModelTable | None:
        """The dimension in which a role finds its key. One that skips the lookup, or computes a date's key, has none."""
        if "Y" in (text(role, "skipDimensionLookup"), text(role, "truncateToDateKey")):
            return None
        found = self._find(text(role, "dimensionTableName") or text(role, "junkDimensionTableName"), model)
        return None if found is model else found

    def _lookup(self, role: Element, model: ModelTable) -> tuple[Input, ...]:
        """The dimension's own key, which is stored, and the natural keys by which it is found."""
        if not (dimension := self._looked_up(role, model)):
            return ()
        names = [column.name for column in self.graph.tables[dimension.key].shape.columns[:1]]
        names += texts(dimension.element, "natural_keys/natural_key/fieldName") + texts(
            dimension.element, "key_fields/key_field/fieldName"
        )
        return tuple(Input(dimension.key, name, LOOKUP) for name in dict.fromkeys(names))

    def _key_type(self, name: str, near: ModelTable) -> ColumnType:
        dimension = self._find(name, near)
        first = self.graph.tables[dimension.key].shape.columns[:1] if dimension else ()
        return self.graph.type_of(dimension.key, first[0].name) if dimension and first else ColumnType()


def _roles(model: ModelTable) -> list[Element]:
    paths = ("dimension_roles/*", "dimension_refs/*", "junk_dimension_roles/*") if model.layer == "DM" else ()
    return [role for path in paths for role in model.element.findall(path)]


def _merged(columns: Iterable[Column]) -> tuple[Column, ...]:
    """One column per name: a hub lists its key once for each source."""
    found: dict[str, Column] = {}
    for column in columns:
        if column.name:
            known = found.setdefault(fold(column.name), column)
            inputs = tuple(dict.fromkeys(known.inputs + column.inputs))
            found[fold(column.name)] = Column(known.name, inputs, widest(known.type, column.type))
    return tuple(found.values())


def _hash_name(model: ModelTable) -> str:
    if model.kind == "LINK":
        return text(model.element, "linkHashKeyFieldName") or f"{model.name}_LK"
    return text(model.element, "hashKeyFieldName") or f"{text(model.element, 'businessKeys/name') or model.name}_HK"


def _hashed(model: ModelTable, name: str, inputs: Iterable[Input]) -> Column:
    count = _HASH_BYTES.get(model.setting("hashAlgorithm", "MD5").upper().replace("-", ""), 16)
    kinds = {"BINARY": ColumnType("Binary", length=count), "HEX": ColumnType("String", length=2 * count)}
    kind = kinds.get(model.setting("hashKeyDataType").upper(), ColumnType("String", length=4 * count - 1))
    return Column(name, tuple(Input(read.table, read.column, HASH_INPUT) for read in inputs), kind)


def _record_source(model: ModelTable) -> Column:
    stated = model.setting("recordSourceFieldLength")
    kind = ColumnType("String", length=size(stated) if stated.isdecimal() else 100)
    return Column(model.setting("recordSourceField", "RECORD_SOURCE"), (), kind)


def _load_date(model: ModelTable) -> Column:
    return Column(model.setting("loadDateField", "LOAD_DATE"), (), _TIMESTAMP)
