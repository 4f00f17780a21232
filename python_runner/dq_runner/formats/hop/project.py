"""The files of a Hop project or bare catalog folder: variables, metadata objects and record definitions."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError, choices
from dq_runner.files import read_json

PROJECT_FILE = "project-config.json"
VERSIONS_FOLDER = "catalog-versions"
_VARIABLE = re.compile(r"\$\{([^${}]+)\}")


def read_variables(document: Mapping[str, Any]) -> dict[str, str]:
    """The variables of an environment file, or of the `config` of a project file."""
    listed = document.get("variables")
    entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
    return {str(entry["name"]): str(entry.get("value") or "") for entry in entries if "name" in entry}


@dataclass(frozen=True, slots=True)
class HopProject:
    home: Path
    variables: Mapping[str, str]
    """Those given, over those of the project. The process environment supplies the rest."""
    metadata_folder: Path
    is_bare: bool
    """True for a catalog folder that was given without its project."""

    @classmethod
    def open(cls, folder: Path, variables: Mapping[str, str]) -> "HopProject":
        """A catalog folder that lies inside a project still gets that project's rule sets and connections."""
        is_bare = not (folder / PROJECT_FILE).is_file() and not (folder / "metadata" / "data-catalog").is_dir()
        parents = folder.resolve().parents if is_bare else ()
        root = next((parent for parent in parents if (parent / PROJECT_FILE).is_file()), folder)
        config = read_json(root / PROJECT_FILE) if (root / PROJECT_FILE).is_file() else {}
        own = read_variables(config["config"]) if isinstance(config.get("config"), dict) else {}
        known = {"PROJECT_HOME": str(root.resolve()), **own, **variables}
        draft = cls(folder, known, root, is_bare)
        base = draft.path(str(config.get("metadataBaseFolder") or "metadata"), root / PROJECT_FILE)
        return cls(folder, known, base, is_bare)

    def resolve(self, text: str, where: object, keep: tuple[str, ...] = ()) -> str:
        """The text with each `${VARIABLE}` filled in, except those in `keep`. `where` is named in errors."""
        if "${" not in text:
            return text

        def fill(text: str, within: tuple[str, ...]) -> str:
            missing = []

            def value(match: re.Match[str]) -> str:
                name = match[1]
                if name in keep:
                    return match[0]
                if name in within:
                    raise DqError(f"{where}: the variable {name} refers to itself. Give it a plain value.")
                if name in self.variables:
                    return fill(self.variables[name], (*within, name))
                if name not in os.environ:
                    missing.append(name)
                return os.environ.get(name, "")

            filled = _VARIABLE.sub(value, text)
            if missing:
                names = ", ".join(dict.fromkeys(missing))
                raise DqError(f"{where}: no value for {names}. Pass --var {missing[0]}=VALUE, or export it.")
            return filled

        return fill(text, ())

    def path(self, text: str, where: object) -> Path:
        """A path from a project file: variables filled in, and taken from the project's home if relative."""
        return Path(self.variables["PROJECT_HOME"]) / self.resolve(text, where).replace("\\", "/")

    def metadata_files(self, kind: str) -> dict[str, Path]:
        """The metadata objects of a kind, such as `rdbms`, by name."""
        return {path.stem: path for path in sorted((self.metadata_folder / kind).glob("*.[jJ][sS][oO][nN]"))}

    def metadata(self, kind: str, name: str) -> tuple[Path, dict[str, Any]]:
        files = self.metadata_files(kind)
        if name not in files:
            label = kind.replace("-", " ")
            raise DqError(f"There is no {label} '{name}' in {self.metadata_folder / kind}. {choices(name, files)}")
        return files[name], read_json(files[name])

    def catalogs(self) -> dict[str, Path]:
        """The root folder of each enabled catalog, by the name of its connection."""
        if self.is_bare:
            return {self.home.resolve().name: self.home}
        roots = {}
        for name, path in self.metadata_files("data-catalog").items():
            document = read_json(path)
            if document.get("enabled") is False:
                continue
            try:
                roots[name] = self.path(document["catalog"]["FILE"]["storageDirectory"], path)
            except (KeyError, TypeError, AttributeError):
                raise DqError(f"{path}: has no catalog.FILE.storageDirectory. dq reads file catalogs only.") from None
            if not roots[name].is_dir():
                raise DqError(f"{path}: the catalog folder {roots[name]} does not exist. Correct storageDirectory.")
        if not roots:
            raise DqError(
                f"{self.home}: has no enabled catalog in metadata/data-catalog. Give the catalog folder itself."
            )
        return roots


def record_files(root: Path) -> Iterator[tuple[str, Path]]:
    """Each record below a catalog root, in a fixed order, with the key `namespace/name` that its place implies."""

    def unreadable(error: OSError) -> None:
        raise DqError(f"{error.filename}: cannot be listed ({error.strerror}). Check its permissions.")

    for folder, folders, names in os.walk(root, onerror=unreadable, followlinks=True):
        left_out = (VERSIONS_FOLDER, "metadata") if Path(folder) == root else (VERSIONS_FOLDER,)
        folders[:] = sorted(name for name in folders if name not in left_out and not name.startswith("."))
        namespace = Path(folder).relative_to(root).as_posix()
        for name in sorted(names):
            if name.lower().endswith(".json") and not name.startswith("."):
                yield f"{namespace}/{name[:-5]}".removeprefix("./"), Path(folder, name)
