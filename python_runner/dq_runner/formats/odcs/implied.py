"""The rules that a contract's schema and its latency imply. Only `required` and a primary key mind a null."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from dq_runner.engines.column_types import read_type
from dq_runner.errors import DqError, choices
from dq_runner.formats.contracts import UNREADABLE, listed_column, refused
from dq_runner.formats.entries import Entry, as_number, as_value, bare_key, nearest
from dq_runner.formats.odcs.elements import Element
from dq_runner.formats.odcs.quality import derived_id
from dq_runner.formats.odcs.servers import default_zone, is_of_time
from dq_runner.model.rules import Citation, Rule

_OCTET = "(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
_HEX = "[0-9a-fA-F]{1,4}"
_LEAP_YEAR = r"(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)"
_DATE = (
    rf"(\d{{4}}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|{_LEAP_YEAR}-02-29)"
)
_TIME = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([Zz]|[+-]\d\d(:?\d\d)?)?"
_FORMATS = {
    "email": r"[^@\s]+@[^@\s]+\.[^@\s]+",
    "uuid": "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    "uri": r"[A-Za-z][A-Za-z0-9+.-]*:[^\s]*",
    "hostname": r"[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?(\.[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?)*",
    "ipv4": rf"{_OCTET}(\.{_OCTET}){{3}}",
    "ipv6": f"({_HEX}:){{7}}{_HEX}|({_HEX}(:{_HEX}){{0,6}})?::({_HEX}(:{_HEX}){{0,6}})?",
}
_FORMATS |= {
    "url": _FORMATS["uri"],
    "byte": "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?",
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}[Tt ]{_TIME}",
}
_ANY_TEXT = ("password", "binary")
"""The formats that every text is of."""
_KIND_OF_LOGICAL = {"string": "text", "date": "date_or_timestamp", "timestamp": "date_or_timestamp"}
_KIND_OF_LOGICAL |= {"array": "nested", "object": "nested", "map": "nested"}
_KIND_OF_LOGICAL |= {kind: kind for kind in ("integer", "number", "boolean", "time")}
_PREDICATES = {
    "multipleOf": "multiple_of",
    "minItems": "min_items",
    "maxItems": "max_items",
    "minProperties": "min_members",
    "maxProperties": "max_members",
}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_OPTIONS = ("minLength", "maxLength", "pattern", "format", "uniqueItems", "required", *_BOUNDS, *_PREDICATES)
_HINTS: tuple[str, ...] = (
    "timezone",
    "defaultTimezone",
    "dimensions",
    "elementType",
    "distanceMetric",
    "normalized",
    "embeddingModel",
)
_HINTS += ("precision", "scale")
_SECONDS = {
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86400: "d day days",
    604800: "w wk week weeks",
    2592000: "mo month months",
    31536000: "y yr yrs year years",
}


def _rule(element: Element, what: str, kind: str, entry: Entry | None = None, **parameters: Any) -> Rule:
    dimensions = {
        "NOT_NULL": "completeness",
        "UNIQUE": "uniqueness",
        "REFERENCES": "consistency",
        "FRESHNESS": "timeliness",
        "SCHEMA": "schema",
    }
    return Rule(
        id=derived_id(element, what),
        type=kind,
        fields=(element.column,) if element.parent else (),
        parameters=parameters,
        dimension=dimensions.get(kind, "conformity"),
        origin=(entry or element.entry).place(what),
        citation=Citation("implied", element.path, field=element.field, metric=what),
    )


def rules(element: Element, tables: Sequence[Element]) -> Iterator[Rule]:
    readers: list[tuple[str, Callable[[], Iterator[Rule]]]] = [
        ("primaryKey", partial(_flags if element.parent else _primary_key, element)),
        ("columns", partial(_columns, element)),
        ("enum", partial(_enum, element)),
        ("logicalTypeOptions", partial(_options, element)),
    ]
    readers += [
        ("relationship", partial(_relationship, element, item, tables)) for item in element.entry.items("relationships")
    ]
    for what, read in readers:
        try:
            for rule in read():
                yield replace(rule, skip=f"Not run: {element.obstacle}.") if element.obstacle else rule
        except DqError as error:
            yield refused(_rule(element, what, UNREADABLE), error)


def _present(element: Element, what: str, parent: Element) -> Rule:
    """A member is required only where the object that holds it is there."""
    rule = _rule(element, what, "NOT_NULL")
    return replace(rule, parameters={"where_present": parent.column}) if parent.parent else rule


def _flags(element: Element) -> Iterator[Rule]:
    entry = element.entry
    if element.parent and (entry.flag("required") or entry.flag("primaryKey")):
        yield _present(element, "required", element.parent)
    if entry.flag("unique"):
        yield _rule(element, "unique", "UNIQUE")


def _primary_key(table: Element) -> Iterator[Rule]:
    parts = table.primary_key()
    if len(parts) > 1 or (parts and not parts[0].entry.flag("unique")):
        yield replace(_rule(table, "primaryKey", "UNIQUE"), fields=tuple(part.column for part in parts))


def _columns(table: Element) -> Iterator[Rule]:
    """The table has each declared column, of the declared kind."""
    stored = [] if table.parent else [child for child in table.children if not child.obstacle]
    if columns := [_column(child) for child in stored]:
        yield _rule(table, "columns", "SCHEMA", columns=columns)


def _column(element: Element) -> dict[str, Any]:
    """`physicalType` counts if dq knows that type, and otherwise `logicalType`."""
    logical = (element.entry.label("logicalType") or "").lower()
    if (
        logical not in _KIND_OF_LOGICAL
        and (near := nearest(logical, _KIND_OF_LOGICAL))
        and read_type(logical).kind == "other"
    ):
        raise element.entry.problem(
            f"there is no logical type '{logical}'. Write '{near}' if that is meant", "logicalType"
        )
    return listed_column(element.physical_name, element.entry.label("physicalType"), _KIND_OF_LOGICAL.get(logical))


def _enum(element: Element) -> Iterator[Rule]:
    values = []
    for item, line in element.entry.items("enum"):
        entry = Entry(item, element.entry.file, line) if isinstance(item, dict) else None
        if entry and not entry.has("value"):
            raise entry.problem("`value` is missing. Add it")
        values.append(as_value(entry.get("value") if entry else item))
    if values:
        yield _rule(element, "enum", "ALLOWED_VALUES", values=values)


def _options(element: Element) -> Iterator[Rule]:
    options = element.entry.child("logicalTypeOptions")
    rule = partial(_rule, element, entry=options)
    if strays := options.strays([*_OPTIONS, *_HINTS]):
        yield refused(rule("logicalTypeOptions", UNREADABLE), " ".join(text for text, _ in strays))
    for key in ("minLength", "maxLength"):
        if (length := options.number(key)) is not None:
            yield replace(rule(key, f"{key[:3].upper()}_LENGTH"), parameters={key[:3]: length})
    if pattern := options.text("pattern"):
        yield rule("pattern", "REGEX", pattern=pattern, match_mode="FIND")
    if name := options.text("format"):
        yield from _format(element, name.lower(), rule, options)
    for key in _BOUNDS:
        # In 3.0 an exclusive bound is a flag beside the bound; since 3.1 it is the bound.
        if options.text(key) is not None and not isinstance(options.get(key), bool):
            end = "min" if "min" in key.lower() else "max"
            strict = key.startswith("exclusive") or options.get(f"exclusive{key}") is True
            zone: dict[str, Any] = {"timezone": zone_name} if (zone_name := default_zone(element)) else {}
            yield rule(key, "RANGE", **{end: as_value(options.get(key)), f"strict_{end}": strict}, **zone)
    for key, test in _PREDICATES.items():
        if (number := options.number(key)) is not None:
            yield rule(key, "ROW_CONDITION", predicate={test: number}, null_allowed=True)
    if options.flag("uniqueItems"):
        yield rule("uniqueItems", "ROW_CONDITION", predicate={"is": "without_repeats"}, null_allowed=True)
    for name in options.names("required"):
        member = next((child for child in element.children if child.name == name), None)
        if not (member and member.entry.flag("required")):
            yield _present(member or Element(options, name, name, element.path, element), "required", element)


def _format(element: Element, name: str, rule: Callable[..., Rule], options: Entry) -> Iterator[Rule]:
    """That of a date or a time says how a file is read, and is no rule."""
    logical = "time" if is_of_time(element) else bare_key(element.entry.label("logicalType") or "string")
    if logical == "string" and name in _FORMATS:
        yield rule("format", "REGEX", pattern=_FORMATS[name])
    elif logical == "string" and name not in _ANY_TEXT:
        problem = options.problem(f"dq has no check for the format {name}. Write it as a `pattern`", "format")
        yield refused(rule("format", "REGEX"), problem)
    elif logical == "integer" and (width := re.fullmatch(r"([iu])(8|16|32|64)", name)):
        least = 0 if width[1] == "u" else -(2 ** (int(width[2]) - 1))
        yield rule("format", "RANGE", min=least, max=least + 2 ** int(width[2]) - 1)
    elif logical == "integer" and name == "u128":
        yield rule("format", "RANGE", min=0)
    elif logical == "integer" and name != "i128":
        problem = options.problem(f"the integer format {name} is unknown. Use one such as i32 or u8", "format")
        yield refused(rule("format", "RANGE"), problem)


def _resolve(reference: str, tables: Sequence[Element], entry: Entry) -> tuple[str, str]:
    """The table and column of `table.column` or `schema/<id>/properties/<id>`. A table outside the contract is taken
    by its name."""
    if "/" in reference:
        known = {element.path: element for table in tables for element in table.walk() if element.parent}
        if found := known.get(reference.strip("#/")):
            return found.table.name, found.column
        raise entry.problem(f"{reference} is not in the contract. {choices(reference, known)}")
    name, _, column = reference.partition(".")
    if not column:
        raise entry.problem(f"{reference} must be written as table.column")
    table = _table(name, tables)
    return (
        (table.name, table.column_of(column)) if table else (reference.rpartition(".")[0], reference.rpartition(".")[2])
    )


def _table(name: str, tables: Sequence[Element]) -> Element | None:
    return next((one for one in tables if name.lower() in (one.name.lower(), one.physical_name.lower())), None)


def _relationship(element: Element, item: tuple[Any, int], tables: Sequence[Element]) -> Iterator[Rule]:
    entry = Entry(item[0], element.entry.file, item[1], "a relationship")
    if slips := entry.sift(("id", "type", "customProperties"), ("from", "to"), []):
        raise DqError(" ".join(slips))
    rule, targets = _rule(element, "relationship", "REFERENCES", entry), entry.names("to")
    if any(target.partition("#")[0] != target and not target.startswith("#") for target in targets):
        problem = "the relationship points into another contract, which dq does not open. Write `to` as table.column"
        yield refused(rule, entry.problem(problem))
        return
    theirs = [_resolve(target, tables, entry) for target in targets]
    if element.parent:
        for table, column in theirs:
            yield replace(rule, parameters={"to": table, "to_field": column})
        if theirs:
            return
    own = [_resolve(source, tables, entry)[1] for source in entry.names("from")]
    if len(own) != len(theirs) or len({table for table, _ in theirs}) != 1:
        raise entry.problem(
            "a relationship's `to` must name columns of one table. A relationship on an object also needs `from`, "
            "with the same number of columns"
        )
    yield replace(
        rule, fields=tuple(own), parameters={"to": theirs[0][0], "to_fields": [column for _, column in theirs]}
    )


def latencies(top: Entry, tables: Sequence[Element]) -> dict[str, list[Rule]]:
    """Freshness rules, by the path of their table. One whose table cannot be told goes to the first, in error."""
    found: dict[str, list[Rule]] = {}
    for index, (item, line) in enumerate(top.items("slaProperties")):
        entry = Entry(item if isinstance(item, dict) else None, top.file, line)
        if bare_key(entry.label("property") or "") not in ("latency", "ly", "freshness"):
            continue
        for reference in (entry.label("element") or top.label("slaDefaultElement") or "").split(","):
            table, rule = tables[0], _rule(tables[0], "latency", "FRESHNESS", entry)
            try:
                table, column = _latency_column(reference.strip(), tables, entry)
                element = table.find(column) or Element(entry, column, column, table.path, table)
                rule = _rule(element, "latency", "FRESHNESS", entry, max_age=f"{_seconds(entry):f} seconds")
                if zone := default_zone(element):
                    rule = replace(rule, parameters={**rule.parameters, "timezone": zone})
            except DqError as error:
                rule = refused(rule, error)
            citation = rule.citation and replace(rule.citation, path=f"slaProperties/{entry.label('id') or index}")
            found.setdefault(table.path, []).append(replace(rule, citation=citation))
    return found


def _latency_column(reference: str, tables: Sequence[Element], entry: Entry) -> tuple[Element, str]:
    if not reference:
        raise entry.problem("the latency names no `element`. Add it, as table.column")
    name, column = _resolve(reference, tables, entry) if re.search("[./]", reference) else ("", reference)
    # The standard's own example misnames the table, so a column that only one table has is enough.
    holders = [table] if (table := _table(name, tables)) else [one for one in tables if one.find(column)]
    if len(holders) != 1:
        raise entry.problem(f"no one table of the contract has {reference}. Write it as table.column", "element")
    return holders[0], column


def _seconds(entry: Entry) -> float:
    value, unit = entry.need("value"), entry.text("unit") or ""
    if iso := re.fullmatch(r"P(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?", value):
        return sum(
            int(count or 0) * size for count, size in zip(iso.groups(), (604800, 86400, 3600, 60, 1), strict=True)
        )
    written = re.fullmatch(r"([\d.]+) *([a-z]+)", f"{value}{unit}".strip().lower())
    number = as_number(written[1]) if written else None
    size = next((size for size, names in _SECONDS.items() if written and written[2] in names.split()), None)
    if number is None or size is None:
        raise entry.problem("the latency needs a number as `value` and a `unit` such as h or d", "value")
    return number * size
