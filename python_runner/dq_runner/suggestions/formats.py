"""Proposed rules as files that dq and the user's other tools read."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from dq_runner.dbt.generation.nodes import inert_entry, inert_text
from dq_runner.engines import DEFAULT_SCHEMA_IN_JINJA
from dq_runner.errors import DqError
from dq_runner.formats.entries import camel_case
from dq_runner.model.rules import Rule, Subject
from dq_runner.outputs import odcs_contract, yaml_text
from dq_runner.suggestions.dbt_tests import columns_with_tests
from dq_runner.suggestions.dq_file import as_dq


def _test_of(subject: Subject) -> dict[str, Any]:
    return {"dq.rules": {"arguments": {"rules": [inert_entry(rule.entry()) for rule in subject.rules]}}}


def as_nodes(subjects: Sequence[Subject], *, has_package: bool) -> str:
    """Tests for a dbt project's own tables, each under the key by which dbt knows its kind."""
    sections: dict[str, dict[str, dict[str, Any]]] = {}
    for subject in subjects:
        kind, _, name = subject.key.split(".", 2)
        name, _, rest = name.partition(".")
        entry = sections.setdefault(f"{kind}s", {}).setdefault(name, {"name": name})
        tests = {"data_tests": [_test_of(subject)]} if has_package else {"columns": columns_with_tests(subject.rules)}
        if kind == "source":
            entry.setdefault("tables", []).append({"name": rest, **tests})
        elif rest:
            entry.setdefault("versions", []).append({"v": int(rest[1:]) if rest[1:].isdigit() else rest[1:], **tests})
        else:
            entry.update(tests)
    moves = [f"#   {subject.asset}: {subject.origin}\n" for subject in subjects if subject.origin]
    note = (
        "# dbt takes one description of each table, so move these tests into the file that has it:\n" if moves else ""
    )
    document = {"version": 2} | {key: list(entries.values()) for key, entries in sections.items()}
    return note + "".join(moves) + yaml_text.dump(document)


def as_dbt(subjects: Sequence[Subject]) -> str:
    sources: dict[str | None, list[dict[str, Any]]] = {}
    for subject in subjects:
        test = _test_of(subject)
        sources.setdefault(subject.schema, []).append({"name": inert_text(str(subject.table)), "data_tests": [test]})
    default = {"name": "main", "schema": "{{ " + DEFAULT_SCHEMA_IN_JINJA + " }}"}
    listed = [
        ({"name": inert_text(schema)} if schema else default) | {"tables": tables} for schema, tables in sources.items()
    ]
    return yaml_text.dump({"version": 2, "sources": listed})


def as_hop(subjects: Sequence[Subject]) -> str:
    if len(subjects) != 1:
        raise DqError(f"A Hop rule set is for one table, but {len(subjects)} are selected. Add --subject.")
    (subject,) = subjects
    document = {"name": f"{subject.table}-suggested", "rule": [hop_rule(rule) for rule in subject.rules]}
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def hop_rule(rule: Rule) -> dict[str, Any]:
    kind, parameters = rule.type, dict(rule.parameters)
    if values := parameters.pop("values", None):
        if any(re.search(r"[,;|]|\$\{|^\s|\s$|^$", value) for value in values):
            # Hop's list cannot hold these, and a pattern can.
            kind = "REGEX"
            parameters["pattern"] = "|".join(re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", value) for value in values)
        else:
            parameters["values"] = ",".join(values)
    if len(rule.fields) > 1:
        parameters["fields"] = ",".join(rule.fields)
    return {
        "id": rule.id,
        "name": rule.id,
        "description": rule.description,
        "type": kind,
        "severity": rule.severity,
        "fieldName": rule.fields[0] if len(rule.fields) == 1 else "",
        "enabled": True,
        "parameters": {
            camel_case(key): value if isinstance(value, str) else json.dumps(value) for key, value in parameters.items()
        },
    }


FORMATS: dict[str, Callable[[Sequence[Subject]], str]] = {
    "dq": as_dq,
    "dbt": as_dbt,
    "hop": as_hop,
    "odcs": odcs_contract.render,
}
