"""Subjects as an ODCS contract: library metrics where they give the same verdict, else rules for the engine `dq`."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.entries import as_number
from dq_runner.formats.odcs.standard import DIMENSIONS
from dq_runner.model.rules import Rule, Subject, both
from dq_runner.outputs import yaml_text

_SEVERITIES = {"BLOCKING": "error", "WARNING": "warning", "INFO": "info"}
_LOGICAL_TYPES = {"text": "string", "decimal": "number", "float": "number", "timestamptz": "timestamp"} | {
    kind: kind for kind in ("integer", "boolean", "date", "time", "timestamp")
}


def render(subjects: Sequence[Subject]) -> str:
    tables = [_table(subject) for subject in subjects]
    name = tables[0]["name"]
    contract: dict[str, Any] = {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": name,
        "name": name,
        "version": "0.1.0",
        "status": "draft",
    }
    if len(subjects) == 1 and (data := subjects[0].data):
        form = data.format or data.path.rpartition(".")[2]
        options = {key: data.options[key] for key in ("delimiter", "encoding") if key in data.options}
        contract["servers"] = [{"server": "local", "type": "local", "path": data.path, "format": form} | options]
    plain = json.loads(json.dumps(contract | {"schema": tables}, default=str))
    return yaml_text.dump(plain)


def _table(subject: Subject) -> dict[str, Any]:
    if subject.pipeline or subject.sql or subject.sample:
        raise DqError(
            f"{subject.key}: ODCS cannot hold its transformations, sampling or SQL dialect. Keep its own file."
        )
    table: dict[str, Any] = {"name": subject.asset or subject.table or subject.key.rpartition("/")[2]}
    if subject.table and (physical := ".".join(filter(None, [subject.schema, subject.table]))) != table["name"]:
        table["physicalName"] = physical
    properties: dict[str, dict[str, Any]] = {
        name: {"name": name} | ({"logicalType": _LOGICAL_TYPES[column.kind]} if column.kind in _LOGICAL_TYPES else {})
        for name, column in subject.columns.items()
        if not _is_path(name, subject)
    }
    # On these a null fails already, so a library metric that counts it too changes no verdict.
    required = {
        rule.fields[0]
        for rule in subject.rules
        if (rule.type.upper(), rule.severity) == ("NOT_NULL", "BLOCKING")
        and not (rule.parameters or rule.where or rule.skip)
    }
    quality = []
    for rule in subject.rules:
        # A property must be a column, so a rule on a path stands on the table and names its field itself.
        has_path = any(_is_path(name, subject) for name in rule.fields)
        entry = _entry(rule, both(rule.where, subject.where), set(rule.fields) <= required, has_path)
        if len(rule.fields) == 1 and not has_path:
            properties.setdefault(rule.fields[0], {"name": rule.fields[0]}).setdefault("quality", []).append(entry)
        else:
            quality.append(entry)
    return table | {
        key: found for key, found in (("properties", [*properties.values()]), ("quality", quality)) if found
    }


def _is_path(field: str, subject: Subject) -> bool:
    """Whether it leads into a column. A profiled subject lists such fields beside its columns."""
    if not re.search(r"[.\[]", field):
        return False
    spellings = (one for name in subject.columns for one in (name, '"' + name.replace('"', '""') + '"'))
    return field not in subject.columns or any(field.startswith((f"{one}.", f"{one}[")) for one in spellings)


def _entry(rule: Rule, where: str | None, is_required: bool, has_path: bool) -> dict[str, Any]:
    if rule.error:
        raise DqError(f"The rule {rule.id} cannot be written: {rule.error}")
    library = None if where or has_path else _library(rule, is_required)
    dimension = "conformity" if rule.dimension == "validity" else rule.dimension
    fields = list(rule.fields) if len(rule.fields) > 1 or has_path else None
    own = {"type": rule.type.upper(), "fields": fields, "where": where}
    implementation = {key: value for key, value in (own | dict(rule.parameters)).items() if value is not None}
    body = (
        {"type": "library"} | library
        if library
        else {"type": "custom", "engine": "dq", "implementation": implementation}
    )
    labels = {
        "id": "".join(char if char.isascii() and (char.isalnum() or char in "_-") else "_" for char in rule.id) or None,
        "name": rule.name,
        "description": rule.description or rule.skip,
        "dimension": dimension if dimension in DIMENSIONS else None,
        "severity": _SEVERITIES.get(rule.severity, rule.severity),
    }
    return {key: value for key, value in labels.items() if value} | ({"type": "text"} if rule.skip else body)


def _library(rule: Rule, is_required: bool) -> dict[str, Any] | None:
    kind, given, none = rule.type.upper(), dict(rule.parameters), {"mustBe": 0}
    if kind == "NOT_NULL" and not given:
        return {"metric": "nullValues"} | none
    if kind == "NULL_RATIO_MAX" and given.keys() == {"max_ratio"} and as_number(given["max_ratio"]) is not None:
        most = as_number(f"{(100 * Decimal(str(given['max_ratio']))).normalize():f}")
        return {"metric": "nullValues", "mustBeLessOrEqualTo": most, "unit": "percent"}
    if kind == "MIN_ROW_COUNT" and given.keys() <= {"min"} and not rule.fields:
        return {"metric": "rowCount", "mustBeGreaterOrEqualTo": as_number(given.get("min", 1))}
    if kind == "MAX_ROW_COUNT" and given.keys() == {"max"} and not rule.fields:
        return {"metric": "rowCount", "mustBeLessOrEqualTo": as_number(given["max"])}
    if kind == "UNIQUE" and not given and is_required:
        key = {"arguments": {"properties": list(rule.fields)}} if len(rule.fields) > 1 else {}
        return {"metric": "duplicateValues"} | key | none
    null_allowed = given.pop("null_allowed", True)
    if kind == "ALLOWED_VALUES" and given.keys() == {"values"} and isinstance(given["values"], list | tuple):
        nulls = [None] if null_allowed is True and not is_required and None not in given["values"] else []
        arguments: dict[str, Any] = {"validValues": [*given["values"], *nulls]}
    elif kind == "REGEX" and given.keys() == {"pattern"} and (is_required or null_allowed is False):
        arguments = {"pattern": f"^(?:{given['pattern']})$"}
    else:
        return None
    is_plain = isinstance(null_allowed, bool) and not str(given.get("pattern")).startswith("(?")
    return {"metric": "invalidValues", "arguments": arguments} | none if is_plain else None
