"""The JSON Schema of dq.yml, by which an editor completes and checks it. It is made from the declarations of the rule
types and of the settings. Where dq takes a value as text too, so does the schema."""

from collections.abc import Iterable, Mapping
from typing import Any

import click

from dq_runner.formats.entries import camel_case
from dq_runner.macros.host import without_database
from dq_runner.model.rules import SEVERITIES
from dq_runner.settings.commands import COMMANDS
from dq_runner.settings.config_file import settings_in_file, shared_settings
from dq_runner.settings.declaration import Setting

Schema = dict[str, Any]

_SCALAR = {"type": ["string", "number", "boolean"]}
_NAMES = {"type": ["string", "array"], "items": {"type": "string"}}
_OPERATORS = ("equal_to", "not_equal_to", "greater_than", "at_least", "less_than", "at_most")


def _or_text(kind: str, pattern: str, **limits: Any) -> Schema:
    return {"type": [kind, "string"], "pattern": rf"^\s*({pattern})\s*$|\$\{{", **limits}


_NUMBER = r"[-+]?[0-9.]+([eE][-+]?[0-9]+)?"
KINDS: dict[str, tuple[str, Schema]] = {
    "count": ("a whole number", _or_text("integer", _NUMBER, minimum=0)),
    "number": ("a number", _or_text("number", _NUMBER)),
    "amount": ("a number", _or_text("number", _NUMBER)),
    "ratio": ("a number from 0 to 1", _or_text("number", _NUMBER, minimum=0, maximum=1)),
    "boolean": ("`true` or `false`", _or_text("boolean", "[TtFfYyNn][A-Za-z]*")),
    "text": ("text", _SCALAR),
    "exact": ("text", _SCALAR),
    "scalar": ("a number, date, time or text", {"type": ["string", "number"]}),
    "list": ("a list", {"not": {"type": "object"}, "minItems": 1}),
    "tolerance": ("a number of rows, or a share such as `1%`", _or_text("number", f"{_NUMBER} *%?", minimum=0)),
    "change": ("a number, or a percentage such as `20%`", _or_text("number", f"{_NUMBER} *%?", minimum=0)),
    "limits": (
        "limits, such as `{at_most: 5}`",
        {
            "type": "object",
            "properties": {name: _or_text("number", _NUMBER) for name in _OPERATORS}
            | {name: {"type": "array"} for name in ("outside", "strictly_outside")},
            "additionalProperties": False,
        },
    ),
    "duration": ("a span such as `2 days`", {"type": "string", "pattern": r"^\s*[0-9.]+ *[A-Za-z]+\s*$|\$\{"}),
    "relation": ("a table's name, or in dbt a `ref()` or `source()`", {"type": "string"}),
    "mapping": ("a mapping", {"type": "object"}),
    "mappings": ("a list of mappings", {"type": "array", "items": {"type": "object"}}),
}
"""For each kind of parameter that the macros know: what it takes in words, and as a schema."""


def json_schema() -> Schema:
    tables = {"type": "object", "additionalProperties": _table(), "description": "Each table's name, with its rules."}
    sets = {
        "type": "object",
        "additionalProperties": {"type": "array", "items": {"$ref": "#/definitions/rule_of_a_set"}},
        "description": "Lists of rules that tables use by name.",
    }
    top: Schema = {name: _setting(one, is_shared=True) for name, one in shared_settings().items()}
    definitions = {"rule_of_a_set": _rule(is_whole=False), "rule": _rule(is_whole=True)}
    for command in COMMANDS:
        own = {
            name: _defined(definitions, name, _setting(one, is_shared=False))
            for name, one in settings_in_file(command).items()
        }
        section = _closed(own) | {"type": ["object", "null"], "description": f"Settings for {command} alone."}
        top[command] = {"anyOf": [top[command], section]} if command in top else section
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "dq.yml"}
    return head | _closed({"tables": tables, "rule_sets": sets, **top}) | {"definitions": definitions}


def _defined(definitions: Schema, name: str, schema: Schema) -> Schema:
    """Most settings are the same for every command that takes them, and are then written once."""
    return {"$ref": f"#/definitions/{name}"} if definitions.setdefault(name, schema) == schema else schema


def _closed(properties: Mapping[str, Any]) -> Schema:
    return {"type": "object", "properties": dict(properties), "additionalProperties": False}


def _in_any_case(word: str) -> str:
    return "".join(f"[{char.lower()}{char.upper()}]" if char.isalpha() else char for char in word)


def _one_of(words: Iterable[str]) -> Schema:
    """The words for an editor to offer, and their other spellings."""
    words = list(words)
    spellings = "|".join(_in_any_case(word).replace("_", "[-_]") for word in words)
    return {"anyOf": [{"enum": words}, {"type": "string", "pattern": rf"^({spellings})$|\$\{{"}]}


def _setting(setting: Setting, *, is_shared: bool) -> Schema:
    described = {"description": setting.help}
    if setting.is_flag:
        return described | {"type": ["boolean", "string", "null"]}
    if isinstance(setting.kind, click.Choice):
        words = [str(word) for word in setting.kind.choices]
        return described | ({"type": "string", "examples": words} if is_shared else _one_of(words))
    kinds = ["string", "number", "null", *["array"] * setting.is_repeatable]
    return described | {"type": kinds + ["object"] * ("=" in (setting.metavar or "") or setting.metavar == "YAML")}


def _table() -> Schema:
    columns = {"type": ["object", "array"], "additionalProperties": {"type": ["string", "null"]}}
    return _closed(
        {
            "rules": {"type": "array", "items": {"$ref": "#/definitions/rule"}},
            "key": _NAMES | {"description": "The columns that identify a row. They must be present and unique."},
            "columns": columns | {"description": "The columns that the table must have, each with its SQL type."},
            "owners": _NAMES | {"description": "Who answers for the table. Alerts can be routed by them."},
            "rule_sets": {"type": ["array", "string", "object"], "description": "The rule sets that apply to it."},
            "connection": {"type": "string", "description": "The name of its connection, if not the default."},
            "description": {"type": "string"},
        }
    )


def _rule(*, is_whole: bool) -> Schema:
    """A rule of a set need not be whole, as the table that uses it may give the rest."""
    types = without_database().known_types()
    labels = {
        "type": _one_of(name.lower() for name in types),
        "id": _SCALAR | {"description": "Names the rule in reports and history."},
        "field": _NAMES | {"description": "A column, or a path into one such as items[*].price."},
        "fields": _NAMES,
        "column_name": _NAMES,
        "severity": _one_of([*(word.lower() for word in SEVERITIES), "error", "warn"]),
        "where": {"type": "string", "description": "A SQL condition. The rule sees only the rows that meet it."},
        "stage": KINDS["count"][1],
        "by_engine": {"type": "object"},
        **dict.fromkeys(("dimension", "name", "description", "skip"), _SCALAR),
    }
    cases = [
        {
            "if": {"properties": {"type": {"pattern": f"^{_in_any_case(name)}$"}}, "required": ["type"]},
            "then": _needs(declared) if is_whole else _parameters(declared, labels),
        }
        for name, declared in types.items()
    ]
    if is_whole:
        return {"allOf": [{"$ref": "#/definitions/rule_of_a_set"}, *(case for case in cases if case["then"])]}
    return {"type": "object", "properties": labels, "required": ["type"], "allOf": cases}


def _parameters(declared: Mapping[str, Any], labels: Iterable[str]) -> Schema:
    own: Schema = dict.fromkeys(labels, True)
    other_spellings = {}
    for name, kind in declared["spellings"].values():
        words, schema = KINDS[kind] if isinstance(kind, str) else ("one of " + ", ".join(kind), _one_of(kind))
        own[name] = {"description": f"Takes {words}.", **schema}
        if "_" in name:
            other_spellings[camel_case(name)] = own[name] | {"doNotSuggest": True}
    return _closed(own | other_spellings)


def _needs(declared: Mapping[str, Any]) -> Schema:
    spellings = [*dict.fromkeys(one for name in declared["needs"] for one in (name, camel_case(name)))]
    groups = [[*spellings, "by_engine"]] if spellings else []
    groups += [["field", "fields", "column_name"]] if declared["fields"] in ("one", "some") else []
    return {"allOf": [{"anyOf": [{"required": [name]} for name in names]} for names in groups]} if groups else {}
