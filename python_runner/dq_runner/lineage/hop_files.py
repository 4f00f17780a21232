"""The tables in Hop's model files, and the source-model cards that say how long a feed's text is."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

from dq_runner.errors import DqError
from dq_runner.formats.hop.groups import read_model
from dq_runner.formats.hop.project import HopProject
from dq_runner.schema.records import Record, fold
from dq_runner.schema.types import HOP_TYPES, ColumnType, from_hop, size

_LAYERS = {
    "data-vault-model": ("DV", "data-vault-configuration"),
    "business-vault-model": ("BV", "business-vault-configuration"),
    "dimensional-model": ("DM", "dimensional-configuration"),
}
_SOURCES = {
    "HUB": ("recordSources/recordSource", "recordSource", "businessKeys/recordSourceName"),
    "SATELLITE": ("recordSource",),
    "LINK": ("linkHubSources/linkHubSource/source", "linkSatelliteSources/linkSatelliteSource/source"),
}
_WITHOUT_TABLE = ("LINKED_TABLE", "DIMENSION_ALIAS", "RANGE_DIMENSION")


def text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def texts(element: Element, path: str) -> list[str]:
    children = [element]
    for tag in path.split("/"):  # a plain tag is looked up in C, a path in Python
        children = [child for parent in children for child in parent.findall(tag)]
    return [found for child in children if (found := (child.text or "").strip())]


@dataclass(frozen=True, slots=True, eq=False)
class ModelTable:
    path: Path
    root: Element
    element: Element
    layer: str
    kind: str
    name: str
    table_name: str
    settings: Mapping[str, Any]
    sources: tuple[str, ...]

    @property
    def key(self) -> str:
        return f"{self.layer}:{self.path}:{self.name}"

    @property
    def is_alias(self) -> bool:
        return self.kind in _WITHOUT_TABLE

    @property
    def needs_ddl(self) -> bool:
        """Hop creates it from a list of columns, unlike a query's result or a table that is managed elsewhere."""
        managed = text(self.element, "integrationMode") in ("", "HOP_MANAGED")
        return managed and not self.is_alias and self.kind != "BUSINESS_TABLE"

    def setting(self, key: str, default: str = "") -> str:
        """The table's own value, or else its configuration's."""
        value = text(self.element, key) or self.settings.get(key)
        return default if value in (None, "") else str(value).strip()

    def flag(self, key: str, default: bool = False) -> bool:
        return self.setting(key, str(default)).upper() in ("Y", "YES", "TRUE")

    def stated_type(self, element: Element) -> ColumnType:
        kind = text(element, "dataType") or text(element, "hopType")
        try:
            return from_hop(kind, None, text(element, "length"), text(element, "precision"))
        except ValueError:
            raise DqError(
                f"{self.path}: the length and precision of {self.name}.{text(element, 'name')} must be whole numbers "
                "or empty. Correct them."
            ) from None


def _parse(path: Path) -> Element:
    """Without the elements that Hop repeats in every attribute and nothing here reads: they are a third of the work."""
    try:
        data = path.read_bytes()
        for unread in (b"<description/>", b"<includeInChangeDataCapture>Y</includeInChangeDataCapture>"):
            data = data.replace(unread, b"")
        return fromstring(data)
    except (OSError, ParseError):
        return read_model(path)  # says where the fault is in the file as it stands


def read_tables(project: HopProject, path: Path) -> Iterator[ModelTable]:
    root = _parse(path)
    if root.tag not in _LAYERS:
        raise DqError(f"{path}: is not a Data Vault, Business Vault or dimensional model. Take it out of the group.")
    layer, kind = _LAYERS[root.tag]
    inline = root.find("configuration")
    settings: dict[str, Any] = {child.tag: child.text for child in (() if inline is None else inline)}
    if (name := text(root, "configurationName")) and (inline is None or name in project.metadata_files(kind)):
        settings = project.metadata(kind, name)[1]
    for element in root.findall("tables/table"):
        table_type, physical = text(element, "tableType").upper(), text(element, "tableName")
        if layer == "DV":
            names = [n for where in _SOURCES.get(table_type, _SOURCES["HUB"]) for n in texts(element, where)]
        else:
            names = texts(element, "sourceRecordName") if text(element, "sourceType") == "RECORD_DEFINITION" else []
        sources = tuple(dict.fromkeys(project.resolve(name, path) for name in names))
        name = text(element, "name") or physical
        yield ModelTable(path, root, element, layer, table_type, name, physical or name, settings, sources)


class SourceCards:
    """The types that the cards of `.hsm` files give their fields, after mapping profiles and field overrides."""

    def __init__(self, project: HopProject) -> None:
        self._project = project
        self._files: dict[Path, Element] = {}
        self._types: dict[str, dict[str, ColumnType]] = {}

    def effective_length(self, record: Record, field: str) -> int | None:
        if record.key not in self._types:
            try:
                self._types[record.key] = self._card_types(record)
            except (ValueError, re.error):
                raise DqError(
                    f"{record.path}: its source-model card or a data type mapping has a length that is no whole "
                    "number, or a broken pattern. Correct it."
                ) from None
        return self._types[record.key].get(fold(field), ColumnType()).length

    def _card_types(self, record: Record) -> dict[str, ColumnType]:
        source, origin = record.section("dvSource"), record.section("origin")
        files = [source.get(f"{kind}SourceModelFilename") for kind in ("composite", "json", "pipeline")]
        file = next((str(f) for f in (*files, origin.get("modelFilename")) if str(f).lower().endswith(".hsm")), None)
        if file is None or not (path := self._project.path(file, record.path)).is_file():
            return {}
        if path not in self._files:
            self._files[path] = read_model(path)
        root = self._files[path]
        names = [source.get(key) for key in ("compositeSourceQueryName", "jsonSourceName", "pipelineSourceName")]
        cards = [card for section in root if section.tag != "relationships" for card in section]
        published = [c for c in cards if record.name in (text(c, "publishedCatalogName"), text(c, "catalogSourceName"))]
        named = [card for card in cards if text(card, "name") in (*names, origin.get("modelElementName"))]
        return next((self._fields(card, root) for card in (*published, *named)), {})

    def _fields(self, card: Element, root: Element) -> dict[str, ColumnType]:
        profiles = texts(card, "dataTypeMappingNames/dataTypeMappingName")
        rules = [r for name in profiles for r in self._project.metadata("data-type-mapping", name)[1].get("rule") or ()]
        overrides = {fold(text(o, "sourceFieldName")): o for o in card.findall("fieldTypeMappings/fieldTypeMapping")}
        found = {}
        for element in (*card.findall("columns/column"), *card.findall("fields/field")):
            name = text(element, "name") or text(element, "alias") or text(element, "columnName")
            native = text(element, "sourceDataType")
            kind = from_hop(text(element, "hopType"), native, text(element, "length"), text(element, "precision"))
            for table in root.findall("tables/table") if card.tag == "query" else ():
                if text(table, "name") == text(element, "tableName"):
                    kind = self._fields(table, root).get(fold(text(element, "columnName")), kind)
            override = overrides.get(fold(name))
            if rule := next((rule for rule in rules if _applies(rule, name, native, kind)), None):
                hop = HOP_TYPES.get(rule.get("targetHopType"), kind.hop)
                kind = replace(kind, hop=hop, length=size(rule.get("targetLength")) or kind.length)
            if override is not None and text(override, "disabled") != "Y":
                kind = replace(kind, length=size(text(override, "length")) or kind.length)
                name = text(override, "targetFieldName") or name
            found[fold(name)] = kind
        return found


def _applies(rule: Mapping[str, Any], name: str, native: str, kind: ColumnType) -> bool:
    def matches(key: str, value: str) -> bool:
        return not rule.get(key) or fnmatchcase(value.lower(), str(rule[key]).lower())

    below, above = size(rule.get("matchLengthBelow")), size(rule.get("matchLengthAbove"))
    return (
        rule.get("enabled") is not False
        and matches("matchHopType", kind.hop or "")
        and matches("matchFieldNamePattern", name)
        and matches("matchSourceDataTypePattern", native)
        and not (rule.get("matchLengthAbsent") and kind.length)
        and (below is None or 0 < (kind.length or 0) < below)
        and (above is None or (kind.length or 0) > above)
    )
