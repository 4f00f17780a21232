"""Model attributes that are narrower than the catalog fields that feed them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter
from xml.etree.ElementTree import Element

from dq_runner.lineage.hop_files import ModelTable, SourceCards, text, texts
from dq_runner.lineage.hop_tables import attribute_feeds
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.schema.records import Record, Records, fold
from dq_runner.schema.types import UNBOUNDED, ColumnType, is_narrower, widest


@dataclass(frozen=True, slots=True)
class Narrow:
    model: ModelTable
    element: Element
    column: str
    has: ColumnType
    subject: str
    field: str
    needs: ColumnType

    @property
    def widened(self) -> ColumnType:
        return widest(self.has, self.needs) if self.has.length else replace(self.has, length=self.needs.length)

    def __str__(self) -> str:
        return f"{self.model.table_name}.{self.column} " + (
            f"is {self.has.label()}" if self.has.length else "has no length"
        )


def narrow_attributes(catalog: HopCatalog, contract: Records) -> list[Narrow]:
    cards = SourceCards(catalog.project)
    links = {model.name: model for model in catalog.models if model.kind == "LINK"}
    found = []
    for model in catalog.models:
        for element, source, name in _fed(model, links, catalog, contract):
            subject = catalog.source_keys.get(catalog.resolve(source, model.path), "")
            if subject not in contract or not (field := contract[subject].layout.by_name().get(fold(name))):
                continue
            has = model.stated_type(element)
            has = has if has.hop else replace(has, hop=field.type.hop)
            unset = has.length is None and model.kind == "SATELLITE" and has.family == field.type.family == "String"
            if unset:
                has = replace(has, length=cards.effective_length(contract[subject], name))
            if is_narrower(has, field.type) or (
                unset and not has.length and field.type.length not in (None, UNBOUNDED)
            ):
                found.append(Narrow(model, element, text(element, "name"), has, subject, field.name, field.type))
    return found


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
    """Leaves out what repeats its field's length and scale to the letter, as nearly all do, without typing either."""
    try:
        raws = dict(zip(map(itemgetter("name"), record.raw_fields), record.raw_fields, strict=True))
    except (KeyError, TypeError):
        return elements
    return [
        element
        for element in elements
        if (raw := raws.get(field or element.findtext("name"))) is None
        or (length := element.findtext("length") or "") != (raw.get("length") or "")
        or (element.findtext("precision") or "") != (raw.get("precision") or "")
        or (length in ("", "-1") and "(" in str(raw.get("sourceDataType")))
    ]
