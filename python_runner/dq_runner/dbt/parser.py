"""Has dbt parse a project and say which tests are selected."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from dq_runner.dbt.command import PARTIAL_PARSE, Dbt, started
from dq_runner.dbt.configuration import Configuration
from dq_runner.dbt.manifest import Manifest, Node
from dq_runner.dbt.project import Project, read_yaml
from dq_runner.errors import DqError
from dq_runner.files import read_text
from dq_runner.settings.options import DbtOptions

_LISTED = re.compile(r'^\{.*"unique_id".*\}$', re.MULTILINE)
_LIST = ("ls", "--output", "json", "--output-keys", "unique_id")
_UNMATCHED = re.compile(r"selection criterion '([^']+)' does not match")
_BY_STATE = re.compile(r"\b(state|result|source_status):")
_MAKES_A_TEST = ("raw_code", "test_metadata", "config", "given", "expect")
_YAML = (".yml", ".yaml")


@dataclass(frozen=True, slots=True)
class Parsed:
    project: Project
    settings: Configuration
    manifest: Manifest
    selected: list[Node]
    """The data tests and unit tests that `dbt test` would run."""
    notices: tuple[str, ...] = ()
    listed: frozenset[str] = frozenset()
    """Everything that a selection takes in, be it a test or not."""
    has_added_tests: bool = False
    """Whether dq has selected more than dbt would."""
    unmatched_excludes: tuple[str, ...] = ()
    """The plain names among those to exclude that dbt knows no node by."""
    has_guard: bool = False
    """Before a build, whether dbt has loaded the guard."""


def selection_arguments(options: DbtOptions) -> list[str]:
    arguments = ["--select", *options.select] if options.select else []
    arguments += ["--exclude", *options.exclude] if options.exclude else []
    arguments += ["--selector", options.selector] if options.selector else []
    return arguments + (["--state", str(options.state.resolve())] if options.state else [])


def parse(project: Project) -> Parsed:
    parsed = _parse(project)
    if path := parsed.settings.deferred_manifest:
        parsed.manifest.defer_to(Manifest(path))
    return parsed


def _parse(project: Project) -> Parsed:
    options, settings = project.options, Configuration(project)
    if not (project.folder / "dbt_project.yml").is_file():
        raise DqError(f"{project.folder}: holds no dbt_project.yml. Name the folder of a dbt project.")
    if project.connections.given:
        raise DqError(f"{project.folder}: a dbt project connects through its profile. Use --target, not --connect.")
    has_default_selector = any(
        selector.get("default") for selector in read_yaml(project.folder / "selectors.yml").get("selectors") or ()
    )
    is_narrowed = has_default_selector or any(map(settings.is_set, ("resource_types", "exclude_resource_types")))
    needs_listing = options.has_selection or (options.all_tests and is_narrowed)
    if options.manifest and not needs_listing:
        return _from_given(Manifest(options.manifest), project, settings)
    arguments = [*_LIST, *selection_arguments(options)] if needs_listing else ["parse"]
    with started(project) as dbt:
        output, manifest = _parse_without_loss(dbt, settings, arguments)
        _refuse_unmatched(options, dbt)
        unmatched = tuple(
            one for one in options.exclude if one in _UNMATCHED.findall(dbt.log) and not set(one) & set(":+@/")
        )
        has_guard = dbt.has_loaded_guard
        if options.writes_artifacts and not (
            options.state and options.state.resolve() == settings.target_path.resolve()
        ):
            dbt.publish("manifest.json", settings.target_path)
    if not needs_listing:
        return Parsed(project, settings, manifest, _all_tests(manifest), has_guard=has_guard)
    listed = _listed(output)
    tests = _tests_among(listed, manifest)
    return Parsed(project, settings, manifest, tests, listed=listed, unmatched_excludes=unmatched, has_guard=has_guard)


def fresh_manifest(project: Project, *arguments: str) -> Manifest:
    """The manifest that a command such as `parse` or `compile` gives. Nothing is written into the project."""
    with started(project) as dbt:
        dbt.output(*arguments)
        return dbt.manifest()


def manifest_of_tables(project: Project) -> Manifest:
    """For a reader of sources and models. With a given manifest dbt is not started, so newer files are compared with it."""
    if not (path := project.options.manifest):
        return fresh_manifest(project, "parse")
    manifest, folders = Manifest(path), project.folders("model") if project.document else []
    nodes = manifest.own_nodes()
    for file in project.changed_since(path.stat().st_mtime):
        own = (node for node in nodes if project.folder / node["original_file_path"] == file)
        if any(map(file.is_relative_to, folders)) and not _still_holds(file, own):
            raise DqError(
                f"{path}: is out of date, since {file} has changed. Run `dbt compile`, or leave out --manifest."
            )
    return manifest


def _still_holds(file: Path, nodes: Iterable[Node]) -> bool:
    """Whether a file has the same model, or the same sources and columns. What only dbt could render is taken to be so."""
    if file.suffix == ".sql":
        return any(node.get("raw_code", "").split() == read_text(file).split() for node in nodes)
    written = {
        (str(source.get("name")), str(table.get("name"))): _declared_columns(table.get("columns") or ())
        for source in read_yaml(file).get("sources") or ()
        for table in source.get("tables") or ()
    }
    sources = (node for node in nodes if node["resource_type"] == "source")
    parsed = {(node["source_name"], node["name"]): _declared_columns(node["columns"].values()) for node in sources}
    return "{{" in str(written) or written == parsed


def _declared_columns(columns: Iterable[Node]) -> set[tuple[str, str]]:
    return {(str(column.get("name")), str(column.get("data_type"))) for column in columns}


def _refuse_unmatched(options: DbtOptions, dbt: Dbt) -> None:
    """dbt only warns of a selection that matches nothing, and runs the others. One by state is meant to, on a quiet day."""
    selected = " ".join(options.select).split()
    misspelt = [
        one for one in dict.fromkeys(_UNMATCHED.findall(dbt.log)) if one in selected and not _BY_STATE.search(one)
    ]
    if misspelt:
        raise DqError(
            *(f"--select {one} matches nothing in the project. `dbt ls` shows what it has." for one in misspelt)
        )


def _from_given(manifest: Manifest, project: Project, settings: Configuration) -> Parsed:
    """A fresh checkout makes every file newer than the manifest, so it takes a parse to tell whether one has changed."""
    _refuse_foreign(manifest, project, settings)
    written = min(manifest.path.stat().st_mtime, datetime.fromisoformat(manifest.metadata["generated_at"]).timestamp())
    if not (newer := next(project.changed_since(written), None)):
        return Parsed(project, settings, manifest, _all_tests(manifest))
    parsed = parse(replace(project, options=replace(project.options, manifest=None, writes_artifacts=False)))
    given, now = (
        {test["unique_id"]: [test.get(key) for key in _MAKES_A_TEST] for test in _all_tests(one)}
        for one in (manifest, parsed.manifest)
    )
    if changed := sorted(key for key in given.keys() | now.keys() if given.get(key) != now.get(key)):
        raise DqError(
            f"{manifest.path}: is out of date. The test {changed[0].split('.')[2]} has been added, changed or removed "
            "since it was written. Run `dbt parse`, or leave out --manifest."
        )
    notice = f"{newer} is newer than {manifest.path}, so the project was parsed after all."
    return replace(parsed, project=project, notices=(notice,))


def select_again(parsed: Parsed, options: DbtOptions) -> list[Node]:
    """The tests that other options select."""
    return _tests_among(list_again(parsed, options), parsed.manifest)


def list_again(parsed: Parsed, options: DbtOptions) -> frozenset[str]:
    """The unique id of everything that other options select."""
    with started(parsed.project) as dbt:
        reuse_last_parse(dbt, parsed.settings)
        return _listed(dbt.output(*_LIST, *selection_arguments(options)))


def _all_tests(manifest: Manifest) -> list[Node]:
    return [*manifest.data_tests.values(), *manifest.unit_tests.values()]


def _listed(output: str) -> frozenset[str]:
    return frozenset(json.loads(line)["unique_id"] for line in _LISTED.findall(output))


def _tests_among(listed: frozenset[str], manifest: Manifest) -> list[Node]:
    return [test for test in _all_tests(manifest) if test["unique_id"] in listed]


def _refuse_foreign(manifest: Manifest, project: Project, settings: Configuration) -> None:
    """Refuses the manifest of another project or target."""
    path, engine = manifest.path, manifest.metadata.get("adapter_type")
    if (name := project.document.get("name")) != manifest.project_name:
        raise DqError(f"{path}: is the manifest of {manifest.project_name}, not of {name}. Check --manifest.")
    if settings.target.get("type", engine) != engine:
        raise DqError(f"{path}: was parsed for {engine}, but the target is {settings.target['type']}. Check --target.")
    if schema := _other_target_schema(manifest, settings):
        raise DqError(f"{path}: was parsed for the schema {schema}, which is not this target's. Check --target.")


def _other_target_schema(manifest: Manifest, settings: Configuration) -> str | None:
    """The manifest does not name its target. But unless the project names schemas its own way, its tests' schema tells."""
    if "schema" not in settings.target or f"macro.{manifest.project_name}.generate_schema_name" in manifest.macros:
        return None
    for test in manifest.data_tests.values():
        schema, suffix, _ = test["schema"].rpartition("_dbt_test__audit")
        if suffix and test["package_name"] == manifest.project_name:
            return str(schema) if schema != settings.target["schema"] else None
    return None


def _parse_without_loss(dbt: Dbt, settings: Configuration, arguments: Sequence[str]) -> tuple[str, Manifest]:
    """dbt's partial parser can lose a test when a YAML file changes, and the gate would then open.

    So the project's last parse is used only if no YAML file is newer. An earlier `dbt` command may already have lost a
    test from it, so the project is also parsed in full if a file lists more tests than the manifest has of it.
    """
    is_partial = reuse_last_parse(dbt, settings)
    output, manifest = dbt.output(*arguments), dbt.manifest()
    if is_partial and _lacks_tests(manifest, dbt.project):
        (dbt.artifacts / PARTIAL_PARSE).unlink()
        output, manifest = dbt.output(*arguments), dbt.manifest()
    dbt.publish(PARTIAL_PARSE, settings.target_path)
    return output, manifest


def reuse_last_parse(dbt: Dbt, settings: Configuration) -> bool:
    """Lets dbt start from the project's last parse, unless a YAML file has changed since. Says whether it does."""
    last_parse = settings.target_path / PARTIAL_PARSE
    if not last_parse.is_file() or any(dbt.project.changed_since(last_parse.stat().st_mtime, _YAML)):
        return False
    shutil.copy(last_parse, dbt.artifacts / PARTIAL_PARSE)
    return True


def _lacks_tests(manifest: Manifest, project: Project) -> bool:
    tests = {node["unique_id"]: node for node in manifest.own_nodes() if node["resource_type"] == "test"}
    parsed = Counter(project.folder / test["original_file_path"] for test in tests.values())
    for path in project.files():
        with suppress(DqError):  # dbt has read the project, so this is a file that it ignores
            if path.suffix in _YAML and _tests_listed_in(read_yaml(path)) > parsed[path]:
                return True
    return False


def _tests_listed_in(value: Any) -> int:
    if isinstance(value, list):
        return sum(map(_tests_listed_in, value))
    if not isinstance(value, dict):
        return 0
    own = sum(len(tests) for key in ("tests", "data_tests") if isinstance(tests := value.get(key), list))
    holders = ("models", "seeds", "snapshots", "sources", "tables", "versions", "columns")
    return own + sum(_tests_listed_in(value.get(key)) for key in holders)
