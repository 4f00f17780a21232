"""Row rules: those under `quality`, and those that the model's fields state. A null fails nearly all of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.contracts import unreadable
from dq_runner.formats.entries import Entry, as_number, as_value
from dq_runner.formats.lakelogic.entries import LABELS, kind_of, labelled, placed, read_list
from dq_runner.model.rules import POST, PRE, Rule, Step

_FIELD = ("field", "column")
_SHORTHANDS = {
    "accepted_values": ("values",),
    "regex_match": ("pattern",),
    "range": ("min", "max", "inclusive"),
    "referential_integrity": ("reference", "key"),
    "lifecycle_window": (
        *("event_ts", "timestamp_field", "event_key", "reference", "dim_table", "reference_key", "dim_key"),
        *("start_field", "end_field"),
    ),
}
_FIELD_VITAL = ("required", "rules", "accepted_values", "min", "max", "max_length", "type")
_FIELD_OTHER = (
    "name pii phi sensitive classification description foreign_key nullable milestone generated security_groups "
    "masking masking_format pii_vault extraction_task extraction_examples range"
)
_NO_RULE = {"nullable": "`required`", "range": "`min` and `max`", "foreign_key": "`referential_integrity`"}
_NOT_NULL = re.compile(r'\s*\(?\s*["`]?([^"`]+?)["`]?\s+is\s+not\s+null\s*\)?\s*', re.IGNORECASE)


def read(
    quality: Entry, fields: Sequence[Entry], keys: Sequence[Rule], steps: Sequence[Step], notices: list[str]
) -> list[Rule]:
    """`keys` are the rules that deduplicating implies."""
    listed = read_list(quality, "row_rules", "quality", _rules)
    own = [read_list(field, "rules", f"model/fields/{field.need('name')}", _rules) for field in fields]
    stated = [rule for rule in (*listed, *(rule for rules in own for rule in rules)) if rule.severity == "BLOCKING"]
    enforce, rules = quality.flag("enforce_required", True), list[Rule]()
    for field, written in zip(fields, own, strict=True):
        name = field.need("name")
        path = f"model/fields/{name}"
        rules += [unreadable(name, path, slip) for slip in field.sift(_FIELD_OTHER.split(), _FIELD_VITAL, notices)]
        notices += [
            f"{field.place(key)}: a field's `{key}` gives no rule, as in LakeLogic. To check it, write {instead}."
            for key, instead in _NO_RULE.items()
            if (field.get(key) is False and not field.get("required") if key == "nullable" else field.get(key))
        ]
        try:
            constraints = list(_constraints(field, name, enforce))
            implied = [rule for rule in constraints if not _is_covered(rule, stated)]
            notices += [
                f"{field.place()}: the field's own {rule.id} is not run; a rule of that kind on {name} takes its place."
                for rule in constraints
                if rule not in implied and rule.parameters and all(rule.parameters != one.parameters for one in stated)
            ]
        except DqError as error:
            implied = [unreadable(name, path, error)]
        rules += [placed(rule, path) for rule in implied]
        rules += [replace(rule, citation=rule.citation and replace(rule.citation, field=name)) for rule in written]
    rules += listed
    rules += [rule for rule in keys if not _is_covered(rule, [one for one in rules if one.severity == "BLOCKING"])]
    return [replace(rule, stage=_stage(rule, steps)) if rule.stage < PRE else rule for rule in rules]


def _rules(entry: Entry) -> Iterator[Rule]:
    kind = kind_of(entry, ("sql", "not_null", *_SHORTHANDS))
    if kind == "sql":
        condition = entry.need("sql").replace("{dataset}", "source")
        yield labelled(Rule("row_rule", "ROW_CONDITION", parameters={"condition": condition}), kind, entry)
    elif kind == "not_null":
        found = list(_not_null(entry, kind, [entry]))
        if not found:
            raise entry.problem("`not_null` names no field. Add one", kind)
        yield from found
    else:
        inner = entry.child(kind).only([*_FIELD, *_SHORTHANDS[kind], *LABELS])
        field = inner.need(*(("event_key", *_FIELD) if kind == "lifecycle_window" else _FIELD))
        yield labelled(_shorthand(kind, field, inner), kind, inner, entry)


def _not_null(holder: Entry, key: str, outer: list[Entry]) -> Iterator[Rule]:
    """A name, a mapping with `field` or `fields`, or a list of either."""
    for item, line in holder.items(key):
        if isinstance(item, str | int):
            yield labelled(not_null(str(item), "not_null"), "not_null", *outer)
            continue
        inner = Entry(item, holder.file, line, f"`{key}`").only([*_FIELD, "fields", "columns", *LABELS])
        keys = [name for name in (*_FIELD, "fields", "columns") if inner.get(name) is not None]
        if not keys:
            raise inner.problem("`field` is missing. Add it")
        for name in keys:
            yield from _not_null(inner, name, [inner, *outer])


def not_null(field: str, suffix: str) -> Rule:
    return Rule(f"{field}_{suffix}", "NOT_NULL", (field,), dimension="completeness")


def _shorthand(kind: str, field: str, entry: Entry, values_key: str = "values") -> Rule:
    parameters: dict[str, Any]
    dimension = "validity"
    if kind == "accepted_values":
        if not (values := [value for value in entry.values(values_key) or () if value is not None]):
            raise entry.problem(f"`{values_key}` is missing. Add it")
        own, parameters = "ALLOWED_VALUES", {"values": values}
    elif kind == "regex_match":
        own, parameters = "REGEX", {"pattern": entry.need("pattern"), "match_mode": "FIND"}
    elif kind == "range":
        bounds = {key: _bound(entry.get(key)) for key in ("min", "max") if entry.text(key) is not None}
        if not bounds:
            raise entry.problem("`range` needs `min` or `max`. Add one")
        strict = {} if entry.flag("inclusive", True) else {f"strict_{key}": True for key in bounds}
        own, parameters = "RANGE", bounds | strict
    else:
        own, dimension = "REFERENCES", "consistency"
        key = entry.need("key") if kind == "referential_integrity" else entry.need("reference_key", "dim_key")
        parameters = {"to": entry.need("reference", "dim_table"), "to_field": key}
        if kind == "lifecycle_window":
            parameters["at"] = entry.need("event_ts", "timestamp_field")
            parameters["valid_from"] = entry.text("start_field") or "start_date"
            parameters["valid_to"] = entry.text("end_field") or "end_date"
    return Rule(f"{field}_{kind}", own, (field,), parameters | {"null_allowed": False}, dimension=dimension)


def _bound(value: Any) -> Any:
    return (as_number(value) or value) if "_" in str(value) else as_value(value)


def _constraints(field: Entry, name: str, enforce_required: bool) -> Iterator[Rule]:
    unlabelled = Entry(None, field.file, field.line)
    if field.flag("required") and enforce_required:
        yield labelled(not_null(name, "required"), "required", unlabelled)
    if field.get("accepted_values"):
        yield labelled(_shorthand("accepted_values", name, field, "accepted_values"), "accepted_values", unlabelled)
    if field.get("min", "max") is not None:
        yield labelled(_shorthand("range", name, field), "range", unlabelled)
    if (length := field.number("max_length")) is not None:
        rule = Rule(f"{name}_max_length", "MAX_LENGTH", (name,), {"max": length}, dimension="validity")
        yield labelled(rule, "max_length", unlabelled)


def _is_covered(rule: Rule, stated: Sequence[Rule]) -> bool:
    """Whether a blocking rule of the same kind on the same field takes the place of an implied one."""
    for other in stated:
        written = _NOT_NULL.fullmatch(other.parameters.get("condition", ""))
        kind, fields = ("NOT_NULL", [written[1]]) if written else (other.type, list(other.fields))
        if kind == rule.type and [field.lower() for field in fields] == [rule.fields[0].lower()]:
            return True
    return False


def _stage(rule: Rule, steps: Sequence[Step]) -> int:
    """A rule without a phase comes after the post steps if it reads a column that only they make."""
    made = {PRE: set[str](), POST: set[str]()}
    for step in steps:
        query = re.sub(r"'[^']*'", "", step.query or "").lower()
        aliases = set() if step.rename else set(re.findall(r'\bas\s+"?(\w+)', query))
        # A column that a step also reads was there before it.
        names = aliases | {name.lower() for name in step.rename.values()}
        uses = re.findall(r"\w+", re.sub(r'\bas\s+"?\w+|\bdq_link\."[^"]*"', "", query))
        made[step.stage] |= names - set(uses)
    condition = re.sub(r"'[^']*'", "", rule.parameters.get("condition", ""))
    read = {name.lower() for name in (*rule.fields, rule.parameters.get("at", ""), *re.findall(r"\w+", condition))}
    return POST if read & (made[POST] - made[PRE]) else PRE
