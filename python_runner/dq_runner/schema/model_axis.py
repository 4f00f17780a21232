"""Model attributes that do not fit the catalog fields that feed them, and fields that models read and records lack."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter, methodcaller
from xml.etree.ElementTree import Element

from dq_runner.lineage.graph import Graph
from dq_runner.lineage.hop_files import ModelTable, SourceCards, text, texts
from dq_runner.lineage.hop_tables import attribute_feeds
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.schema.records import Record, Records, fold
from dq_runner.schema.types import HOP_CODES, UNBOUNDED, ColumnType, from_hop, is_decimal_for_float, is_narrower, widest

_DIMENSIONAL_FIELDS = (
    "natural_keys/natural_key",
    "attributes/attribute",
    "key_fields/key_field",
    "measures/measure",
    "degenerate_dimensions/*",
    "dimension_roles/*",
)


@dataclass(frozen=True, slots=True)
class Misfit:
    """An attribute or key that is narrower than its field, or of another type."""

    model: ModelTable
    element: Element
    column: str
    has: ColumnType
    subject: str
    field: str
    needs: ColumnType

    @property
    def is_mistyped(self) -> bool:
        return self.has.family != self.needs.family or is_decimal_for_float(self.has, self.needs)

    @property
    def is_lossless(self) -> bool:
        """Whether it is of another type that still holds every value, as when a model converts on purpose."""
        has, digits = self.has, self.needs.length or 18
        if (has.family, self.needs.family) == ("Number", "Integer"):
            return not has.length or has.length - (has.scale or 0) >= digits
        if has.family != "String" or self.needs.family == "Binary":
            return False
        characters = {"Integer": digits + 2, "Boolean": 1, "Timestamp": 29}.get(self.needs.family or "")
        characters = characters or (self.needs.length or 22) + 2
        return not has.length or has.length >= characters

    @property
    def widened(self) -> ColumnType:
        return widest(self.has, self.needs) if self.has.length else replace(self.has, length=self.needs.length)

    def __str__(self) -> str:
        return f"{self.model.table_name}.{self.column} " + (
            f"is {self.has.label()}" if self.has.length or self.is_mistyped else "has no length"
        )


def misfits(catalog: HopCatalog, contract: Records) -> list[Misfit]:
    cards = SourceCards(catalog.project)
    links = {model.name: model for model in catalog.models if model.kind == "LINK"}
    found = []
    for model in catalog.models:
        for element, source, name in _fed(model, links, catalog, contract):
            subject = catalog.source_keys.get(catalog.resolve(source, model.path), "")
            if subject not in contract or not (field := contract[subject].layout.by_name().get(fold(name))):
                continue
            has = model.stated_type(element)
            has = has if has.hop in HOP_CODES else replace(has, hop=field.type.hop)
            unset = has.length is None and model.kind == "SATELLITE" and has.family == field.type.family == "String"
            if unset:
                has = replace(has, length=cards.effective_length(contract[subject], name))
            misfit = Misfit(model, element, text(element, "name"), has, subject, field.name, field.type)
            lacks_length = unset and not has.length and field.type.length not in (None, UNBOUNDED)
            if is_narrower(has, field.type) or lacks_length or (field.type.hop and misfit.is_mistyped):
                found.append(misfit)
    return found


def lost_fields(catalog: HopCatalog, graph: Graph, contract: Records) -> dict[tuple[str, str], list[str]]:
    """By subject and name, each field that a record lacks, with the tables that read it."""
    hubs = {model.name: model for model in catalog.models if model.kind == "HUB"}
    spelt: dict[tuple[str, str], str] = {}
    found: dict[tuple[str, str], dict[str, None]] = {}
    for model in catalog.models:
        if model.is_alias or not (model.sources or model.layer == "DV"):
            continue
        records = [contract[key] for name in model.sources if (key := catalog.source_keys[name]) in contract]
        named = _named_fields(model, hubs)
        if named is not None and all(named <= _names(record) for record in records):
            continue
        if model.layer == "DV":
            columns = graph.tables[model.key].shape.columns
            reads = [(read.table, read.column or "") for column in columns for read in column.inputs]
        else:  # the lineage of these leaves out what the record lacks
            reads = [(record.key, name) for record in records for name in sorted(named or ())]
        for key, name in reads:
            if name and key in contract and fold(name) not in contract[key].layout.by_name():
                found.setdefault((key, spelt.setdefault((key, fold(name)), name)), {})[model.table_name] = None
    return {field: list(tables) for field, tables in found.items()}


def _names(record: Record) -> set[str]:
    try:
        return set(map(itemgetter("name"), record.raw_fields))
    except (KeyError, TypeError):
        return set()


def _named_fields(model: ModelTable, hubs: dict[str, ModelTable]) -> set[str] | None:
    """All the fields that a table may read, where that is plain without its lineage, which costs far more."""
    element = model.element
    if model.layer != "DV":
        fields = [field for path in _DIMENSIONAL_FIELDS for field in element.findall(path)]
        return {text(field, "sourceFieldName") or text(field, "fieldName") for field in fields} - {""}
    if not (hub := model if model.kind == "HUB" else hubs.get(text(element, "hub"))):
        return None
    named = set(map(methodcaller("findtext", "name"), element.findall("attributes")))
    for key in hub.element.findall("businessKeys"):
        named.update(texts(key, "sourceFieldNames/*"))
        named.update((text(key, "name"), text(key, "sourceFieldName")))
    named.update(texts(element, "parentKeySourceFields/*"))
    return {*named, text(element, "drivingKey"), text(element, "drivingKeySourceField")} - {""}


def _fed(
    model: ModelTable, links: dict[str, ModelTable], catalog: HopCatalog, contract: Records
) -> Iterator[tuple[Element, str, str]]:
    """Each key or attribute that needs a look, with the source and the field that feed it."""
    element = model.element
    if model.kind == "SATELLITE":
        attributes = element.findall("attributes")
        mapped = attribute_feeds(model, links.get(text(element, "link")))
        for attribute in attributes if mapped else ():
            name = text(attribute, "name")
            for source, field in mapped.get(fold(name)) or [(source, name) for source in model.sources]:
                yield attribute, source, field
        for source in () if mapped else model.sources:
            if record := contract.get(catalog.source_keys[source]):
                yield from ((found, source, text(found, "name")) for found in _unlike(attributes, record))
    elif model.layer == "DV":
        is_link = model.kind == "LINK"
        feeders = texts(element, "linkHubSources/linkHubSource/source") if is_link else model.sources
        for key in element.findall("dependentChildKeys/dependentChildKey" if is_link else "businessKeys"):
            for source in texts(key, "recordSourceName") or feeders:
                if record := contract.get(catalog.source_keys.get(catalog.resolve(source, model.path), "")):
                    field = text(key, "sourceFieldName") or text(key, "name")
                    yield from ((found, source, field) for found in _unlike([key], record, field))


def _unlike(elements: list[Element], record: Record, field: str | None = None) -> list[Element]:
    """Leaves out what repeats its field's type, length and scale to the letter, as nearly all do, without typing either."""
    try:
        raws = dict(zip(map(itemgetter("name"), record.raw_fields), record.raw_fields, strict=True))
        return [
            element
            for element in elements
            if (raw := raws.get(field or element.findtext("name"))) is None
            or (length := element.findtext("length") or "") != (raw.get("length") or "")
            or (element.findtext("precision") or "") != (raw.get("precision") or "")
            or (length in ("", "-1") and "(" in str(raw.get("sourceDataType")))
            or element.findtext("dataType") != from_hop(raw.get("hopType"), raw.get("sourceDataType"), None, None).hop
        ]
    except (KeyError, TypeError, AttributeError):
        return elements
