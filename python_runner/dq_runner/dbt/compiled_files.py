"""Keeps the compiled SQL of a test that the database refused, and finds the line at fault in it."""

import glob
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from dq_runner.dbt.manifest import Manifest, Node
from dq_runner.dbt.outcomes import Outcome
from dq_runner.errors import DqError
from dq_runner.files import write_text

_EXCERPT = re.compile(r"LINE (\d+): (?:\.\.\.)?(.*?)(?:\.\.\.)?$", re.MULTILINE)


def with_compiled_file(outcome: Outcome, artifacts: Path, target_path: Path) -> Outcome:
    """dbt has written to `artifacts`, which is about to be removed. The file goes where `dbt test` would have left it."""
    result: Mapping[str, Any] = outcome.dbt_result or {}
    if outcome.status != "error" or not outcome.message or outcome.test["resource_type"] != "test":
        return outcome
    place = _place(outcome.test, artifacts / "compiled")
    sql = _text(artifacts / "compiled" / place) or result.get("compiled_code")
    if not sql:
        return outcome
    file = target_path / "compiled" / place
    in_artifacts = re.compile(rf"(?:\s*compiled (?:code|SQL) at )?{re.escape(str(artifacts))}.*?\.sql", re.IGNORECASE)
    message = in_artifacts.sub("", outcome.message)
    try:
        write_text(file, sql, replace=True)
    except DqError:  # a project that cannot be written to goes without
        return replace(outcome, message=message)
    line = _line_at_fault(outcome.message, sql, _text(artifacts / "run" / place))
    message = re.sub(r"LINE \d+:", f"LINE {line}:", message, count=1) if line else message
    message += f"\n  compiled code at {file}"
    at_fault = f"line {line} of {file}" if line else str(file)
    return replace(outcome, message=message, at_fault=at_fault, dbt_result={**result, "message": message})


def with_macros(test: Node, manifest: Manifest) -> Node:
    """The test, with the macros that it calls added to its code. An error may name what is written in any of them."""
    code = [macro["macro_sql"] for macro in manifest.macros_called_by(test)]
    return {**test, "raw_code": "\n".join([test.get("raw_code") or "", *code])}


def _place(test: Node, compiled: Path) -> Path:
    """A YAML file has many tests, so it stands for a folder. dbt 2 has one folder for all generic tests."""
    written, own = Path(test["original_file_path"]), Path(test["path"])
    usual = Path(test["package_name"], written if written.name == own.name else written / own)
    others = (compiled / test["package_name"]).glob(f"**/generic_tests/{glob.escape(own.name)}")
    return usual if (compiled / usual).is_file() else next((one.relative_to(compiled) for one in others), usual)


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except OSError:
        return ""


def _line_at_fault(message: str, sql: str, statement: str) -> int | None:
    """The engine counts the lines of the whole `statement`, after a comment of dbt's. So its excerpt is looked for."""
    if not (found := _EXCERPT.search(message)) or not (excerpt := "".join(found[2].split())):
        return None
    lines = [number for number, line in enumerate(sql.split("\n"), 1) if excerpt in "".join(line.split())]
    before = statement.lstrip().partition(sql.strip())[0].count("\n") - sql.partition(sql.strip())[0].count("\n")
    return min(lines, key=lambda number: abs(number + before + 1 - int(found[1])), default=None)
