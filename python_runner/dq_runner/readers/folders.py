"""What a folder holds: a dbt project, a Hop project or catalog, or rule files."""

import os
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.readers.documents import read_documents
from dq_runner.readers.formats import FOR_FOLDERS, detect
from dq_runner.readers.hop.project import VERSIONS_FOLDER


def rule_addresses(folder: Path) -> dict[str, str]:
    """The RULES arguments that a folder or a file stands for, each with its format."""
    if folder.is_file() or any((folder / marker).exists() for marker in ("dbt_project.yml", *FOR_FOLDERS.markers)):
        return {str(folder): detect(folder)}
    found, has_records = {}, False
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != VERSIONS_FOLDER)
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in (".yaml", ".yml", ".json") and (name := _format(path)):
                found[str(path)] = name
            else:
                has_records = has_records or path.suffix.lower() == ".json"
    return found or ({str(folder): FOR_FOLDERS.name} if has_records else {})


def _format(path: Path) -> str | None:
    """None for a file of another kind. YAML that cannot be read counts as a rule file, so that its reader says why."""
    try:
        read_documents(path)
    except DqError:
        return None if path.suffix.lower() == ".json" and ".odcs" not in path.suffixes else "unreadable"
    try:
        return detect(path)
    except DqError:
        return None
