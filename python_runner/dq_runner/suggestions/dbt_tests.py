"""Proposed rules as dbt's own generic tests, for a project that does not have the package."""

import re
from collections.abc import Sequence
from typing import Any

from dq_runner.dbt.generation.nodes import inert_text
from dq_runner.model.rules import Rule

_TESTS = {"NOT_NULL": "not_null", "UNIQUE": "unique", "ALLOWED_VALUES": "accepted_values"}


def has_own_test(rule: Rule) -> bool:
    """dbt puts a value into SQL as it stands, where engines differ on a backslash, and it renders braces."""
    values = rule.parameters.get("values", ())
    is_column = len(rule.fields) == 1 and not re.search(r'["`.\[{]', rule.fields[0])
    is_plain = all("\\" not in value and inert_text(value) == value for value in values)
    return rule.type in _TESTS and is_column and is_plain


def columns_with_tests(rules: Sequence[Rule]) -> list[dict[str, Any]]:
    columns: dict[str, dict[str, Any]] = {}
    for rule in rules:
        (name,) = rule.fields
        quote = {} if re.fullmatch(r"[a-z_][a-z0-9_]*", name) and not _is_keyword(name) else {"quote": True}
        columns.setdefault(name, {"name": name, **quote, "data_tests": []})["data_tests"].append(_test(rule))
    return list(columns.values())


def _test(rule: Rule) -> Any:
    stated: dict[str, Any] = {}
    if values := rule.parameters.get("values"):
        stated["arguments"] = {"values": [value.replace("'", "''") for value in values]}
    if rule.severity != "BLOCKING":
        stated["config"] = {"severity": "warn"}
    return {_TESTS[rule.type]: stated} if stated else _TESTS[rule.type]


def _is_keyword(name: str) -> bool:
    from sqlglot import Tokenizer

    return name.upper() in {*Tokenizer.KEYWORDS, "ORDER", "GROUP", "USER", "CHECK", "TO"}
