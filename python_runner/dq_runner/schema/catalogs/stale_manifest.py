"""Whether a manifest that was given still says what its project's files say of sources and models. dbt is not started."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from dq_runner.dbt.parser import project_files
from dq_runner.dbt.project import read_yaml
from dq_runner.errors import DqError
from dq_runner.files import read_text

Node = Mapping[str, Any]


def refuse_stale(path: Path, manifest: Node, home: Path) -> None:
    """A fresh checkout makes every file newer than the manifest, so those files are compared with it."""
    disabled = [node for nodes in (manifest.get("disabled") or {}).values() for node in nodes]
    by_file: dict[Path, list[Node]] = {}
    for node in (*manifest["nodes"].values(), *manifest["sources"].values(), *disabled):
        if node.get("package_name") == manifest["metadata"].get("project_name"):
            by_file.setdefault(home / node["original_file_path"], []).append(node)
    model_folders = [home / str(part) for part in read_yaml(home / "dbt_project.yml").get("model-paths") or ["models"]]
    for file in project_files(home):
        if file.stat().st_mtime > path.stat().st_mtime and any(map(file.is_relative_to, model_folders)):
            nodes = by_file.get(file, [])
            if not (_has_model(file, nodes) if file.suffix == ".sql" else _has_sources(file, nodes)):
                raise DqError(
                    f"{path}: is out of date, since {file} has changed. Run `dbt compile`, or leave out --manifest."
                )


def _has_model(file: Path, nodes: Iterable[Node]) -> bool:
    return any(node.get("raw_code", "").split() == read_text(file).split() for node in nodes)


def _has_sources(file: Path, nodes: Iterable[Node]) -> bool:
    """What only dbt could render is taken to be the same."""
    written = {
        (source.get("name"), table.get("name"), *column)
        for source in read_yaml(file).get("sources") or ()
        for table in source.get("tables") or ()
        for column in _columns(table.get("columns") or ())
    }
    parsed = {
        (node["source_name"], node["name"], *column)
        for node in nodes
        if node["resource_type"] == "source"
        for column in _columns(node["columns"].values())
    }
    return "{{" in str(written) or {tuple(map(str, one)) for one in written} == {tuple(map(str, one)) for one in parsed}


def _columns(columns: Iterable[Node]) -> list[tuple[Any, Any]]:
    """The first stands for the table itself."""
    return [(None, None), *((column.get("name"), column.get("data_type")) for column in columns)]
