"""A subject's two `dq.rules` nodes: one that only warns and one that gates. They share a scan.

A table that the project does not know becomes a source with the tests in its YAML. One that it does know cannot be
declared twice, and its YAML is the user's, so it gets singular tests: those block its children under `dbt build` too.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dq_runner.dbt.generation.layout import MARK, Layout, SourceTable
from dq_runner.engines import DEFAULT_SCHEMA_IN_JINJA
from dq_runner.model.rules import Subject, both
from dq_runner.outputs.yaml_text import dump

_SEVERITIES = {"measure": "warn", "gate": "error"}
_RENDERED = re.compile(r"\{[{%#]|^\s*(env_var|ref|var|source|doc)\s*\(|\r|\n$")
"""Text that dbt would evaluate or alter in a test's arguments."""
_HEADER = f"{MARK}, which replaces this file. Change the rules at their origin."


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_") or "t"


def _stem(subject: Subject) -> str:
    """Short enough for PostgreSQL's 63 bytes with any prefix, and different for every key."""
    return f"{_slug(subject.key.rpartition('/')[2])[:36]}_{hashlib.sha256(subject.key.encode()).hexdigest()[:8]}"


def paths(subject: Subject, layout: Layout) -> list[Path]:
    """The YAML file, then the singular tests."""
    stem = _stem(subject)
    return [layout.models / f"{stem}.yml", *(layout.tests / f"dq_{role}_{stem}.sql" for role in _SEVERITIES)]


def files(subjects: Sequence[Subject], layout: Layout) -> dict[Path, str]:
    written: dict[Path, str] = {}
    declared: dict[tuple[str | None, str | None, str | None], SourceTable] = {}
    others = layout.generated_sources(layout.generated - {paths(subject, layout)[0] for subject in subjects})
    for subject in subjects:
        yaml_path, *sql_paths = paths(subject, layout)
        place = (subject.connection, subject.schema, subject.table)
        twin = declared.get(place)
        if call := layout.existing(subject) or (twin and f"source({twin.source!r}, {twin.name!r})"):
            written |= {path: _singular(subject, call, role) for path, role in zip(sql_paths, _SEVERITIES, strict=True)}
        else:
            declared[place] = _new_source(subject, [*layout.sources, *others, *declared.values()])
            written[yaml_path] = _source_yaml(subject, declared[place])
    return written


def _new_source(subject: Subject, taken: list[SourceTable]) -> SourceTable:
    source, name = _slug(subject.schema or subject.connection or "dq"), _slug(str(subject.table))
    if any((other.source, other.name) == (source, name) for other in taken):
        name = _stem(subject)
    return SourceTable(source, name, subject.schema, str(subject.table))


def _entries(subject: Subject) -> list[Any]:
    entries = [replace(rule, where=both(rule.where, subject.where)).entry() for rule in subject.rules]
    plain: list[Any] = json.loads(json.dumps(entries, default=str))
    return plain


def _singular(subject: Subject, call: str, role: str) -> str:
    rules = "".join(f"        {entry!r},\n" for entry in _entries(subject))
    return (
        f"{{# {_HEADER} #}}\n"
        f"{{{{ config(severity={_SEVERITIES[role]!r}, tags=['dq_{role}']) }}}}\n"
        f"{{{{ dq.test_rules(\n    {call},\n    subject={subject.key!r},\n    lifecycle={subject.lifecycle!r},\n"
        f"    rules=[\n{rules}    ],\n) }}}}\n"
    )


def _is_rendered(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_is_rendered, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and bool(_RENDERED.search(value))


def inert_entry(entry: dict[str, Any]) -> Any:
    """The entry as it is or, if dbt would render some of it, as JSON with the braces in its strings escaped."""
    if not _is_rendered(entry):
        return entry
    return re.sub(
        r'"(?:[^"\\]|\\.)*"', lambda text: text[0].replace("{", r"\u007b").replace("}", r"\u007d"), json.dumps(entry)
    )


def inert_text(text: str) -> str:
    """Text for a place that dbt renders once."""
    return f"{{{{ {text!r} }}}}" if _is_rendered(text) else text


def _source_yaml(subject: Subject, table: SourceTable) -> str:
    rules = [inert_entry(entry) for entry in _entries(subject)]
    arguments = {"subject": inert_text(subject.key), "lifecycle": subject.lifecycle, "rules": rules}
    tests = [
        {
            "dq.rules": {
                "name": f"dq_{role}_{_stem(subject)}",
                "config": {"severity": severity, "tags": [f"dq_{role}", "dq", f"dq_{subject.lifecycle.lower()}"]},
                "arguments": arguments,
            }
        }
        for role, severity in _SEVERITIES.items()
    ]
    default = f"{{{{ var('dq_schema_{table.source}', {DEFAULT_SCHEMA_IN_JINJA}) }}}}"
    source = {
        "name": table.source,
        "schema": inert_text(table.schema.replace('"', '""')) if table.schema else default,
        "tables": [
            {"name": table.name, "identifier": inert_text(table.identifier.replace('"', '""')), "data_tests": tests}
        ],
    }
    return f"# {_HEADER}\n" + dump({"version": 2, "sources": [source]})
