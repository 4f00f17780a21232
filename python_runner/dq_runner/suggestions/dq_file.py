"""Proposed rules as a dq.yml: a line for each, with its evidence as a comment."""

import re
from collections.abc import Sequence
from typing import Any

from dq_runner.engines.quoting import quoted
from dq_runner.model.rules import Rule, Subject
from dq_runner.outputs import yaml_text


def as_dq(subjects: Sequence[Subject]) -> str:
    lines = ["tables:"]
    for subject in subjects:
        parts = (subject.database, subject.schema, subject.table)
        name = ".".join(quoted(part) if re.search('[."`]', part) else part for part in parts if part)
        lines.append(f"  {_one_line(name)}:")
        if subject.connection and not subject.data:
            lines.append(f"    connection: {_one_line(subject.connection)}")
        lines.append("    rules:")
        lines += [f"      - {_one_line(_entry(rule))}  # {_comment(rule)}" for rule in subject.rules]
    return "\n".join(lines) + "\n"


def _entry(rule: Rule) -> dict[str, Any]:
    """An id is written only where the default one, which is made of the fields, would be long."""
    entry: dict[str, Any] = {"type": rule.type.lower()}
    if len(rule.fields) > 1:
        entry |= {"id": rule.id.replace("-", "_"), "fields": list(rule.fields)}
    elif rule.fields:
        entry["field"] = rule.fields[0]
    return entry | dict(rule.parameters) | ({} if rule.severity == "BLOCKING" else {"severity": rule.severity.lower()})


def _comment(rule: Rule) -> str:
    return " ".join((rule.description or "").split())


def _one_line(value: Any) -> str:
    return yaml_text.one_line(_without_variables(value))


def _without_variables(value: Any) -> Any:
    """A value of the data that looks like ${NAME} must stay that text."""
    if isinstance(value, dict):
        return {key: _without_variables(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_variables, value))
    return re.sub(r"\$\{[^}]*\}", r"$\g<0>", value) if isinstance(value, str) else value
