"""The entries under `quality`: library metrics, SQL, text and custom rules."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from dq_runner.errors import DqError, choices
from dq_runner.formats.contracts import UNREADABLE, refused
from dq_runner.formats.documents import parse_documents, plain
from dq_runner.formats.entries import Entry, as_number, as_text, bare_key
from dq_runner.formats.odcs import expressif
from dq_runner.formats.odcs.elements import Element
from dq_runner.formats.odcs.other_tools import OtherTools
from dq_runner.formats.odcs.servers import Server
from dq_runner.formats.odcs.standard import OPERATORS, Standard
from dq_runner.model.rules import Citation, Rule

_LIMITS = dict(
    zip(OPERATORS, ("equal_to", "not_equal_to", "greater_than", "at_least", "less_than", "at_most"), strict=False)
)
"""Our name for each operator that takes one number."""
_METRICS = {
    "nullValues": (),
    "missingValues": ("missingValues",),
    "invalidValues": ("validValues", "pattern"),
    "duplicateValues": ("properties",),
    "rowCount": (),
}
"""Each metric, with its arguments."""
_OLD_METRICS = {"duplicateCount": "duplicateValues", "validValues": "invalidValues"}
_SEVERITIES = dict.fromkeys(("warning", "warn", "low", "minor"), "WARNING") | dict.fromkeys(
    ("info", "information", "informational", "trivial"), "INFO"
)
_PLACEHOLDER = re.compile(r"""(["'`]?)\$?\{\s*(object|table|model|property|column|field|schema)\s*\}\1""")


def derived_id(element: Element, what: str) -> str:
    return "_".join(filter(None, [element.table.name, element.field, what]))


def rules(element: Element, standard: Standard, server: Server, others: OtherTools) -> Iterator[Rule]:
    for index, (item, line) in enumerate(element.entry.items("quality")):
        citation = Citation("unknown", f"{element.path}/quality/{index}", field=element.field)
        rule = Rule(
            derived_id(element, "rule"), UNREADABLE, (element.column,) if element.parent else (), citation=citation
        )
        try:
            entry = Entry(item, element.entry.file, line, "a rule")
            rule = _labelled(rule, citation, entry, element)
            if slips := standard.slips(entry, "DataQuality"):
                raise DqError(" ".join(slips))
            if _kind(entry) == "custom" and others.runs(entry.need("engine")):
                yield from others.read(_document(entry), entry, rule, element)
            else:
                yield _read(rule, entry, element, server)
        except DqError as error:
            yield refused(rule, error)


def _kind(entry: Entry) -> str:
    """An entry without a type is a library rule, unless its keys say otherwise."""
    if kind := entry.label("type"):
        return kind.strip().lower()
    if entry.get("metric", "rule") is None:
        if entry.get("query", "engine") is not None:
            return "sql" if entry.get("query") is not None else "custom"
        if entry.get("description") and not any(map(entry.has, OPERATORS)):
            return "text"
    return "library"


def _labelled(rule: Rule, citation: Citation, entry: Entry, element: Element) -> Rule:
    own_id, kind, severity, metric = (
        entry.label("id"),
        _kind(entry),
        entry.label("severity"),
        entry.label("metric", "rule"),
    )
    return replace(
        rule,
        id=own_id or derived_id(element, metric or kind),
        name=entry.label("name"),
        description=entry.label("description"),
        dimension=entry.label("dimension"),
        severity=_SEVERITIES.get(bare_key(severity or ""), "BLOCKING"),
        origin=entry.place(),
        citation=replace(
            citation,
            type=kind,
            id=own_id,
            path=f"{element.path}/quality/{own_id}" if own_id else citation.path,
            severity=severity,
            metric=metric,
            threshold={key: plain(entry.get(key)) for key in OPERATORS if entry.get(key) is not None} or None,
            unit=entry.label("unit") or ("rows" if kind == "library" else None),
        ),
    )


def _read(rule: Rule, entry: Entry, element: Element, server: Server) -> Rule:
    kind = entry.word("type", ("library", "sql", "custom", "text")) or _kind(entry)
    if kind == "text":
        return replace(rule, type="TEXT", skip="A text rule is prose, which cannot be run.")
    if kind == "sql":
        query = _PLACEHOLDER.sub(lambda found: _name(found, entry, element, server), entry.need("query"))
        return replace(
            rule,
            type="SQL_ASSERTION",
            fields=() if element.obstacle or element.is_within_items else rule.fields,
            parameters={"sql": query} | _expectation(entry),
        )
    if kind == "custom" and bare_key(entry.need("engine")) not in ("dq", "expressif"):
        said = f"rule is for the engine {entry.need('engine')}, which dq does not run"
        if rule.severity == "BLOCKING":
            problem = entry.problem(f"the {said}. Write it for the engine dq, or give it the severity warning")
            return refused(replace(rule, type="CUSTOM"), problem)
        return replace(rule, type="CUSTOM", skip=f"The {said}.")
    if element.obstacle:
        raise entry.problem(element.obstacle)
    if kind == "library":
        return _library(rule, entry, element)
    if bare_key(entry.need("engine")) == "dq":
        return _own(rule, entry, element)
    return expressif.read(rule, _implementation(entry), entry)


def limits(entry: Entry) -> dict[str, Any]:
    """Every operator must hold. Between leaves out both ends."""
    found: dict[str, Any] = {}
    for operator, name in _LIMITS.items():
        if (given := entry.get(operator)) is not None:
            found[name] = int(given) if isinstance(given, bool) else entry.number(operator)
    if between := entry.pair("mustBeBetween"):
        found["greater_than"] = max(between[0], found.get("greater_than", between[0]))
        found["less_than"] = min(between[1], found.get("less_than", between[1]))
    if outside := entry.pair("mustNotBeBetween"):
        found["outside"] = list(outside)
    return found


def _needed_limits(entry: Entry) -> dict[str, Any]:
    if not (found := limits(entry)):
        raise entry.problem("the rule has no operator. Add one, such as `mustBe: 0`")
    return found


def _expectation(entry: Entry) -> dict[str, Any]:
    exact = entry.get("mustBe")
    if isinstance(exact, str) and as_number(exact) is None and sum(map(entry.has, OPERATORS)) == 1:
        return {"expect": "SCALAR_EQ", "expect_value": exact}
    return {"must_be": _needed_limits(entry)}


def placed_names(table: Element, server: Server) -> frozenset[str]:
    """All that a placeholder may stand for in a table's rules."""
    parts = table.physical_name.replace('"', "").split(".")
    return frozenset(filter(None, [server.schema, *parts, *(element.physical_name for element in table.walk())]))


def _name(found: re.Match[str], entry: Entry, element: Element, server: Server) -> str:
    """What a placeholder stands for: a name, quoted as the server's dialect quotes it."""
    (mark, word), schema = found.groups(), server.schema
    if word in ("property", "column", "field"):
        if not element.parent:
            raise entry.problem(
                f"the query has {{{word}}}, but the rule is not on a property. Name the column", "query"
            )
        parts = [part.physical_name for part in element.lineage[1:] if not part.is_item]
    elif word == "schema" and not schema:
        raise entry.problem("the query has {schema}, but the server names none. Take it out", "query")
    else:
        parts = [str(schema)] if word == "schema" else element.table.physical_name.replace('"', "").split(".")
    if mark == "'":
        return "'" + ".".join(parts).replace("'", "''") + "'"
    mark = server.name_mark
    return ".".join(mark + part.replace(mark, mark * 2) + mark for part in parts)


def _library(rule: Rule, entry: Entry, element: Element) -> Rule:
    written, names = entry.need("metric", "rule"), {name: name for name in _METRICS} | _OLD_METRICS
    metric = next((metric for name, metric in names.items() if bare_key(name) == bare_key(written)), None)
    if metric is None:
        key = "metric" if entry.has("metric") else "rule"
        raise entry.problem(f"the metric '{written}' is not in the ODCS library. {choices(written, _METRICS)}", key)
    arguments, in_percent = (
        entry.child("arguments"),
        entry.word("unit", ("rows", "row", "percent", "%")) in ("percent", "%"),
    )
    if arguments.map and not _METRICS[metric]:
        raise entry.problem(f"{metric} takes no `arguments`. Take them out", "arguments")
    arguments.only(_METRICS[metric])
    must_be = limits(entry) or {"equal_to": 0} if bare_key(written) == "validvalues" else _needed_limits(entry)
    if metric == "rowCount":
        if element.is_within_items:
            raise entry.problem("rowCount counts a table's rows, not items. Move it up, or use minItems and maxItems")
        if in_percent:
            raise entry.problem("rowCount cannot be a percentage. Take `unit` out", "unit")
        parameters = {"statistic": "count", "must_be": must_be}
        return replace(rule, type="STATISTIC", fields=(), parameters=parameters)
    judged = {"must_be": must_be} | ({"unit": "percent", "if_empty": "error"} if in_percent else {})
    if metric == "duplicateValues":
        named = tuple(map(element.table.column_of, arguments.names("properties")))
        if not (fields := named or rule.fields):
            raise entry.problem("duplicateValues on a table needs `arguments` with `properties`. Name its key")
        return replace(rule, type="UNIQUE", fields=fields, parameters={"count": "extra", "nulls_equal": True} | judged)
    if not element.parent:
        raise entry.problem(f"{metric} is a metric of a property. Move the rule under one")
    own, parameters = _counted(metric, arguments, entry)
    return replace(rule, type=own, parameters=parameters | judged)


def _counted(metric: str, arguments: Entry, entry: Entry) -> tuple[str, dict[str, Any]]:
    if metric == "nullValues":
        return "NOT_NULL", {}
    if metric == "missingValues":
        return "ALLOWED_VALUES", {"forbidden": arguments.values("missingValues") or [None, ""]}
    values, pattern = arguments.values("validValues") or entry.values("validValues"), arguments.text("pattern")
    if values and pattern:
        listed = [value for value in values if value is not None]
        return "ALLOWED_VALUES", {"values": listed, "pattern": pattern, "null_allowed": False}
    if pattern:
        return "REGEX", {"pattern": pattern, "match_mode": "FIND", "null_allowed": False}
    if not values:
        raise entry.problem("invalidValues needs `arguments` with `validValues` or `pattern`. Add one")
    return "ALLOWED_VALUES", {"values": values, "null_allowed": False}


def _document(entry: Entry) -> Any:
    """The `implementation`, which may be written as YAML or JSON text."""
    given = entry.get("implementation")
    if given is None:
        raise entry.problem("`implementation` is missing. Add it")
    if isinstance(given, str):
        documents = parse_documents(given, f"{entry.place('implementation')}, in `implementation`")
        return plain(documents[0]) if documents else None
    return given


def _implementation(entry: Entry) -> Entry:
    return Entry(_document(entry), entry.file, entry.line, "`implementation`")


def _own(rule: Rule, entry: Entry, element: Element) -> Rule:
    """A rule of one of our own types, written as an item of `dq.rules`. An operator limits its failing rows."""
    own = _implementation(entry)
    labels = ("type", "field", "fields", "columnname", "where", "severity", "dimension", "id", "name", "description")
    parameters = {key: plain(value) for key, value in own.map.items() if bare_key(key) not in labels}
    if must_be := limits(entry):
        parameters |= {"must_be": must_be} | (
            {"unit": "percent"} if bare_key(entry.text("unit") or "") == "percent" else {}
        )
    severity = own.text("severity")
    return replace(
        rule,
        type=own.need("type").upper(),
        fields=tuple(map(element.table.column_of, own.names("fields", "field", "column_name"))) or rule.fields,
        where=own.text("where"),
        severity=as_text(severity).upper() if severity and not entry.has("severity") else rule.severity,
        dimension=rule.dimension or own.text("dimension"),
        parameters=parameters,
    )
