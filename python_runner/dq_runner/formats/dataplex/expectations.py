"""One rule of a spec. A null fails unless `ignoreNull` takes it out of the rows that are evaluated."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.contracts import UNREADABLE, refused
from dq_runner.formats.dataplex.rule_filter import RuleFilter
from dq_runner.formats.entries import Entry, as_text
from dq_runner.model.rules import Citation, Rule

_BOUNDS = ("minValue", "maxValue", "strictMinEnabled", "strictMaxEnabled")
_KINDS = {
    "nonNullExpectation": ("NOT_NULL", ()),
    "rangeExpectation": ("RANGE", _BOUNDS),
    "setExpectation": ("ALLOWED_VALUES", ("values",)),
    "regexExpectation": ("REGEX", ("regex",)),
    "uniquenessExpectation": ("UNIQUE", ()),
    "rowConditionExpectation": ("ROW_CONDITION", ("sqlExpression",)),
    "statisticRangeExpectation": ("STATISTIC", ("statistic", *_BOUNDS)),
    "tableConditionExpectation": ("TABLE_CONDITION", ("sqlExpression",)),
    "sqlAssertion": ("SQL_ASSERTION", ("sqlStatement",)),
    "templateReference": (UNREADABLE, ()),
}
"""Each expectation, with our type for it and its keys."""
_KEYS = (
    "column",
    "dimension",
    "name",
    "description",
    "threshold",
    "ignoreNull",
    "suspended",
    "attributes",
    "debugQueries",
)
_MAY_IGNORE_NULL = ("RANGE", "ALLOWED_VALUES", "REGEX", "UNIQUE")
_BY_ROW = ("NOT_NULL", "ROW_CONDITION", *_MAY_IGNORE_NULL)
_IN_SQL = ("ROW_CONDITION", "TABLE_CONDITION", "SQL_ASSERTION")


def read_rule(item: Any, line: int, index: int, file: object, chosen: RuleFilter, notices: list[str]) -> Rule:
    rule = Rule(f"rule_{index + 1}", UNREADABLE, citation=Citation("unknown", f"rules/{index}"))
    try:
        entry = Entry(item, file, line, "a rule")
        # Tools that write every key leave the unused expectations null; people leave the one they mean empty.
        kinds = [kind for kind in _KINDS if entry.get(kind) is not None] or list(filter(entry.has, _KINDS))
        kind, name, column = (kinds or ["unknown"])[0], entry.label("name"), entry.label("column")
        own = _KINDS[kind][0] if kinds else UNREADABLE
        rule = Rule(
            id=name or ("_".join(filter(None, [column, own.lower()])) if own != UNREADABLE else rule.id),
            type=own,
            fields=(column,) if column else (),
            dimension=entry.label("dimension"),
            name=name,
            description=entry.label("description"),
            origin=entry.place(),
            citation=Citation(kind, f"rules/{index}", name, column),
        )
        labels = {f"attributes.{key}": as_text(value) for key, value in entry.child("attributes").map.items()}
        if entry.flag("suspended"):
            return replace(rule, skip="The rule is suspended.")
        if not chosen.selects(labels | {"name": name or ""}):
            return replace(rule, skip="The spec's `filter` leaves the rule out.")
        entry.only([*_KEYS, *_KINDS])
        if len(kinds) != 1:
            raise entry.problem(f"a rule needs exactly one of {', '.join(kinds or _KINDS)}")
        if own == UNREADABLE:
            raise entry.problem("the rule's template is kept in Google's catalog. Write it out as a `sqlAssertion`")
        if own not in _IN_SQL:
            entry.need("column")
        parameters = _parameters(own, entry.child(kind).only(_KINDS[kind][1]))
        return replace(rule, parameters=parameters | _counting(own, entry, notices))
    except DqError as error:
        return refused(rule, error)


def _sql(entry: Entry, key: str) -> str:
    return entry.need(key).replace("`${data()}`", "${data()}").replace("${data()}", "${schemaTable}")


def _parameters(own: str, entry: Entry) -> dict[str, Any]:
    if own == "ALLOWED_VALUES":
        if not (values := [as_text(value) for value in entry.values("values") or () if value is not None]):
            raise entry.problem("`values` is missing. Add it")
        return {"values": values}
    if own == "REGEX":
        return {"pattern": entry.need("regex"), "match_mode": "FIND"}
    if own in _IN_SQL:
        return (
            {"sql": _sql(entry, "sqlStatement")}
            if own == "SQL_ASSERTION"
            else {"condition": _sql(entry, "sqlExpression")}
        )
    if own not in ("RANGE", "STATISTIC"):
        return {}
    bounds: dict[str, Any] = {end: text for end in ("min", "max") if (text := entry.text(f"{end}Value"))}
    if not bounds:
        raise entry.problem("`minValue` or `maxValue` is missing. Add one")
    bounds |= {f"strict_{end}": True for end in bounds if entry.flag(f"strict{end.title()}Enabled")}
    if own == "STATISTIC":
        entry.need("statistic")
        bounds["statistic"] = str(entry.word("statistic", ("MEAN", "MIN", "MAX"))).lower()
    return bounds


def _counting(own: str, entry: Entry, notices: list[str]) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    if own in _MAY_IGNORE_NULL:
        parameters["null_allowed"] = entry.flag("ignoreNull")
    elif entry.flag("ignoreNull"):
        notices.append(f"{entry.place('ignoreNull')}: `ignoreNull` applies to range, set, regex and uniqueness only.")
    threshold = entry.number("threshold") or 1
    if not 0 < threshold <= 1:
        raise entry.problem("`threshold` must be a share from 0 to 1, such as 0.95 for 95%", "threshold")
    if threshold < 1 and own in _BY_ROW:
        parameters["tolerance"] = f"{(100 - 100 * Decimal(str(threshold))).normalize():f}%"
    elif threshold < 1:
        notices.append(f"{entry.place('threshold')}: `threshold` applies to rules on rows only.")
    return parameters
