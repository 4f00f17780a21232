"""Which `ref()` gives which table. dbt drops a test whose `ref()` is unknown or disabled with no more than a warning."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dq_runner.files import read_text

_SNAPSHOT = re.compile(r"\{%-?\s*snapshot\s+(\w+)(.*?)endsnapshot", re.DOTALL)
_CONFIG = re.compile(r"\bconfig\s*\(.*?(?:\}\}|\Z)", re.DOTALL)
_SETTING = re.compile(r"""\b(alias|enabled)\s*=\s*["']?(\w+)""")


def named(document: dict[str, Any], key: str) -> list[dict[str, Any]]:
    return [entry for entry in document.get(key) or () if isinstance(entry, dict) and "name" in entry]


def _merged(*configs: Any) -> dict[str, Any]:
    return {key: value for config in configs if isinstance(config, dict) for key, value in config.items()}


def is_enabled(*configs: Any) -> bool:
    """Later configs win."""
    return str(_merged(*configs).get("enabled")).lower() != "false"


def inherited(tree: Any, names: Sequence[str]) -> dict[str, Any]:
    """What a section of dbt_project.yml sets for the node whose project, folders and name are `names`."""
    if not isinstance(tree, dict):
        return {}
    own = {str(key).removeprefix("+"): value for key, value in tree.items() if not isinstance(value, dict)}
    return own | (inherited(tree.get(names[0]), names[1:]) if names else {})


def _defined(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """The name of each node in a file, with what its `config()` says."""
    text = read_text(path) if path.suffix != ".csv" else ""
    for name, code in _SNAPSHOT.findall(text) or [(path.stem, text)]:
        yield name, dict(_SETTING.findall(" ".join(_CONFIG.findall(code))))


def table_refs(files: Mapping[Path, dict[str, Any]], documents: Sequence[dict[str, Any]]) -> dict[str, str]:
    """`files` has what each file inherits."""
    defined = [(path, *node) for path in files if path.suffix in (".sql", ".py", ".csv") for node in _defined(path)]
    inline = {name: config for _, name, config in defined}
    above = {name: files[path] for path, name, _ in defined}
    entries = [entry for one in documents for key in ("models", "seeds", "snapshots") for entry in named(one, key)]
    inline |= {str(entry["name"]): {} for entry in entries if "relation" in entry}  # a snapshot written in YAML
    nodes = []
    for entry in entries:
        name = str(entry["name"])
        for version in entry.get("versions") or ():
            own = f"{name}_v{version.get('v')}"
            file = next((stem for stem in (version.get("defined_in"), own, name) if stem in inline), None)
            config = _merged(
                above.get(file or ""), entry.get("config"), version.get("config"), inline.pop(file or "", None)
            )
            nodes.append((own.replace(".", "_"), f"ref({name!r}, v={version.get('v')!r})", config))
    stated = {str(entry["name"]): entry.get("config") for entry in entries}
    nodes += [
        (name, f"ref({name!r})", _merged(above.get(name), stated.get(name), config)) for name, config in inline.items()
    ]
    return {str(config.get("alias") or name).lower(): call for name, call, config in nodes if is_enabled(config)}
