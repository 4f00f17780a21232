"""Whether the macros by which dbt runs a test are dbt's own, or others that are known to give the same verdict."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from dq_runner.dbt.manifest import Node
from dq_runner.dbt.parser import Parsed
from dq_runner.engines import Engine

_HELPERS = re.compile(r"(\w+__)?(get_test_sql|get_limit_subquery_sql|should_store_failures|statement)")
_LABELS_SESSION = re.compile(r"(\w+__)?set_query_tag")
_ONLY_CALLS = re.compile(
    r"\{%-?materializationtest,[^%]*%\}(?:\{\{|\{%-?do)-?return\((\w+)\.(materialization_test_\w+)\(\)\)-?[}%]\}"
    r"\{%-?endmaterialization-?%\}"
)
_SETS_VERDICT = re.compile(r"store_(raw_)?result\(|statement\(|context\.update\((?!\{.sql.:temp_table_sql\}\))")


@dataclass(frozen=True, slots=True)
class Materialization:
    obstacle: str | None = None
    """Why every test is left to dbt, if so."""
    keeps_failures: str | None = None
    """Why a test with failures has to run in dbt too, if so. Both complete "The test ..."."""


def read_materialization(parsed: Parsed, engine: Engine) -> Materialization:
    manifest, keeps_failures = parsed.manifest, None
    built_in = {"dbt", *(f"dbt_{name}" for name in engine.dialects)}
    # An adapter's own materialization only labels the session. Its own wording of the SQL would be another matter.
    for macro in manifest.macros.values():
        if macro["package_name"] != "dbt" and _HELPERS.fullmatch(macro["name"]):
            return _run_by(macro)
    if "query_tag" in engine.session_configs:
        overriding = {manifest.project_name, *parsed.settings.dispatch_order("dbt")} - built_in
        for macro in manifest.macros.values():
            if macro["package_name"] in overriding and _LABELS_SESSION.fullmatch(macro["name"]):
                return _run_by(macro)
    for macro in _candidates(parsed, engine):
        called = _called_by(macro, parsed)
        if _only_observes(called, parsed):
            keeps_failures = "has failures, of which Elementary keeps samples"
        elif called["package_name"] not in built_in:
            return _run_by(macro)
    return Materialization(keeps_failures=keeps_failures)


def _run_by(macro: Node) -> Materialization:
    return Materialization(f"is run by {macro['package_name']}'s own {macro['name']}")


def _candidates(parsed: Parsed, engine: Engine) -> Iterator[Node]:
    """dbt takes a package's materialization in place of its own only if the project turns a flag off."""
    names = {f"materialization_test_{name}" for name in (*engine.dialects, "default")}
    takes_any = parsed.settings.is_turned_off("require_explicit_package_overrides_for_builtin_materializations")
    for macro in parsed.manifest.macros.values():
        if macro["name"] in names and (takes_any or macro["package_name"] == parsed.manifest.project_name):
            yield macro


def _called_by(macro: Node, parsed: Parsed) -> Node:
    """The materialization that does the work, if this one only calls it."""
    call = _ONLY_CALLS.fullmatch(_code(macro))
    return parsed.manifest.macros.get(f"macro.{call[1]}.{call[2]}", macro) if call else macro


def _only_observes(macro: Node, parsed: Parsed) -> bool:
    """Elementary's calls dbt's, and then takes samples of the failures. Nothing in its folder may set another verdict."""
    if macro["package_name"] != "elementary" or "dbt.materialization_test_default" not in _code(macro):
        return False
    settings = parsed.settings.variables_for(parsed.manifest.project_name)
    scoped = settings.get("elementary")
    for known in (settings, scoped if isinstance(scoped, dict) else {}):
        if str(known.get("tests_use_temp_tables", False)).lower() != "false":
            return False
    return not any(
        _SETS_VERDICT.search(_code(other))
        for other in parsed.manifest.macros.values()
        if other["package_name"] == "elementary" and _folder(other) == _folder(macro)
    )


def _folder(macro: Node) -> PurePosixPath:
    return PurePosixPath(macro["original_file_path"].replace("\\", "/")).parent


def _code(macro: Node) -> str:
    """Without comments and spaces."""
    return re.sub(r"(?s)\{#.*?#\}|\s+", "", macro["macro_sql"])
