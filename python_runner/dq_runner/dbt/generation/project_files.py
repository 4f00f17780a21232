"""The project-wide files: selectors, the package, and dbt_project.yml if there is none. Comments survive an edit."""

import re
import shutil
from pathlib import Path
from typing import Any

from dq_runner import package_files
from dq_runner.dbt.generation.layout import MARK, Layout
from dq_runner.dbt.project import read_yaml
from dq_runner.errors import DqError
from dq_runner.files import read_text
from dq_runner.formats.edits import yaml_text

_COPY = "dq_package"


def _tags(*names: str) -> list[Any]:
    return [{"method": "tag", "value": name} for name in names]


def _untagged(prefix: str, *unless: Any) -> dict[str, Any]:
    """dbt loses the tags of a dq test if the project has another test of that name. Its default name still tells."""
    criteria = [{"method": "fqn", "value": f"*.{prefix}*"}, {"method": "test_type", "value": "generic"}]
    return {"intersection": [*criteria, {"exclude": [*_tags("dq"), *unless]}]}


def _definitions() -> dict[str, tuple[str, Any]]:
    on_sources = _untagged("dq_source_")
    before = {"intersection": [*_tags("dq", "dq_pre_update"), {"exclude": _tags("dq_measure")}]}
    after = {"intersection": [*_tags("dq", "dq_post_update"), {"exclude": _tags("dq_gate")}]}
    return {
        "dq_measure": ("Every generated rule; findings only warn", {"union": _tags("dq_measure")}),
        "dq_gate": (
            "Every dq test; a blocking finding fails",
            {"union": [*_tags("dq"), _untagged("dq_"), {"exclude": _tags("dq_measure")}]},
        ),
        "dq_pre_update": (
            "The gate on sources, before a load",
            {"union": [before, on_sources]},
        ),
        "dq_post_update": (
            "The checks on targets, after a load; generated rules only warn",
            {"union": [after, _untagged("dq_", {"method": "fqn", "value": "*.dq_source_*"})]},
        ),
    }


def _appended(path: Path, key: str, entries: list[Any]) -> dict[Path, str]:
    """The file with these entries added to its list `key`, in the file's own indentation."""

    def append(document: Any) -> None:
        if not isinstance(document, dict) or not isinstance(document.get(key) or [], list):
            raise DqError(f"{path}: `{key}` must be a list. Correct it first.")
        document[key] = [*(document.get(key) or ()), *entries]

    return {path: yaml_text.changed(path, read_text(path) if path.is_file() else "", append)}


def selectors(layout: Layout) -> dict[Path, str]:
    path, wanted = layout.folder / "selectors.yml", _definitions()
    for selector in read_yaml(path).get("selectors") or ():
        taken = wanted.pop(selector.get("name", ""), None) if isinstance(selector, dict) else None
        if taken and MARK not in str(selector.get("description")):
            raise DqError(f"{path}: has a selector {selector['name']} of its own. Rename it, then generate again.")
    entries = [
        {"name": name, "description": f"{purpose}. {MARK}.", "definition": definition}
        for name, (purpose, definition) in wanted.items()
    ]
    return _appended(path, "selectors", entries) if entries else {}


def project(layout: Layout) -> dict[Path, str]:
    path = layout.folder / "dbt_project.yml"
    return {} if path.exists() else {path: 'name: dq_checks\nversion: "1.0.0"\nconfig-version: 2\nprofile: dq_checks\n'}


def _installed(layout: Layout) -> Path:
    return layout.folder / str(layout.config.get("packages-install-path") or "dbt_packages") / "dq"


def _package_list(layout: Layout) -> tuple[Path, list[Any]]:
    for name in ("dependencies.yml", "packages.yml"):
        if listed := read_yaml(layout.folder / name).get("packages"):
            return layout.folder / name, [entry for entry in listed if isinstance(entry, dict)]
    return layout.folder / "packages.yml", []


def package_entry(layout: Layout) -> tuple[dict[Path, str], list[str]]:
    """An entry for a copy of the package, unless the project already asks for dq; and what the user must still do."""
    path, listed = _package_list(layout)
    if _installed(layout).exists() or {"local": _COPY} in listed:
        return {}, []
    for entry in listed:
        is_local = (
            "local" in entry and read_yaml(layout.folder / entry["local"] / "dbt_project.yml").get("name") == "dq"
        )
        if is_local or re.search(r"\bdq(\.git)?/?$", str(entry.get("git") or entry.get("package") or "")):
            return {}, ["Run `dbt deps` to install the package dq."]
    return _appended(path, "packages", [{"local": _COPY}]), []


def install_package(layout: Layout) -> list[str]:
    """Brings the project's copy of the package up to this version, and installs it as `dbt deps` would."""
    if {"local": _COPY} not in _package_list(layout)[1]:
        return []
    copy, installed = layout.folder / _COPY, _installed(layout)
    if copy.exists() and read_yaml(copy / "dbt_project.yml").get("name") != "dq":
        raise DqError(f"{copy}: is not a copy of the package dq, and is kept. Move it, then generate again.")
    for folder in (copy,) if installed.is_symlink() else (copy, installed):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for part in (package_files.ROOT / name for name in package_files.PARTS if (package_files.ROOT / name).exists()):
            (shutil.copytree if part.is_dir() else shutil.copyfile)(part, folder / part.name)
    return [f"Copied the package dq to {copy}"]
