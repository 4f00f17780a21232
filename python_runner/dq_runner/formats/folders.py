"""What a folder holds: a dbt project, a Hop project or catalog, or rule files."""

import os
import re
from contextlib import suppress
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.files import read_text
from dq_runner.formats.detection import FOR_FOLDERS, MARKERS, detect, format_with, has_tables, unknown_format
from dq_runner.formats.hop.project import VERSIONS_FOLDER
from dq_runner.settings.config_file import DEFAULT_NAME


def rule_addresses(folder: Path) -> dict[str, str]:
    """The RULES arguments that a folder or a file stands for, each with its format."""
    if folder.is_file() or any((folder / marker).exists() for marker in MARKERS):
        if not (name := detect(folder)):
            raise unknown_format(folder)
        return {str(folder): name}
    documents = documents_below(folder)
    found = {str(path): name for path in documents if (name := _format(path))}
    has_json = any(path.suffix.lower() == ".json" for path in documents)
    return found or ({str(folder): FOR_FOLDERS.name} if has_json else {})


def documents_below(folder: Path) -> list[Path]:
    """Its YAML and JSON files, without hidden ones and a catalog's older versions."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != VERSIONS_FOLDER)
        found += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
    return [path for path in found if path.suffix.lower() in (".yaml", ".yml", ".json")]


def has_records(folder: Path) -> bool:
    """Whether it is a Hop catalog, told without parsing its files."""
    for path in folder.rglob("*.json"):
        with suppress(DqError):
            if re.search(r'"(qualityRules|physical(Table|File|IcebergTable))"\s*:', read_text(path)):
                return True
    return False


def _format(path: Path) -> str | None:
    """None for a file of another kind. One that cannot be read counts if it looks like a rule file, so that its reader says why."""
    try:
        is_other = path.name in MARKERS or (path.name == DEFAULT_NAME and not has_tables(path))
        return None if is_other else detect(path)
    except DqError:
        return "unreadable" if _looks_like_rules(path) else None


def _looks_like_rules(path: Path) -> bool:
    """By its name, or by a key at the start of a line that tells one of the formats."""
    if ".odcs" in path.suffixes or path.suffix.lower() == ".json":
        return ".odcs" in path.suffixes
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            start = file.read(2**20).replace("\0", "").lstrip("\ufffd")
    except OSError:
        return True
    return bool(format_with(re.findall(r"^[\"']?([\w-][^\"':\n]*)[\"']?\s*:", start, re.MULTILINE)))
