"""What a dbt project already has, read from its files so that no profile is needed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dq_runner.dbt.generation.refs import inherited, is_enabled, named, table_refs
from dq_runner.dbt.project import read_yaml
from dq_runner.errors import DqError
from dq_runner.files import read_text
from dq_runner.model.rules import Subject

MARK = "Written by dq-run generate"


@dataclass(frozen=True, slots=True)
class SourceTable:
    source: str
    name: str
    schema: str | None
    """None when Jinja decides it."""
    identifier: str


@dataclass(slots=True)
class Layout:
    folder: Path
    config: dict[str, Any]
    sources: list[SourceTable] = field(default_factory=list)
    refs: dict[str, str] = field(default_factory=dict)
    """The `ref()` of each enabled model, seed and snapshot, by the name of its table in lower case."""
    generated: set[Path] = field(default_factory=set)

    @classmethod
    def read(cls, folder: Path) -> "Layout":
        layout = cls(folder, read_yaml(folder / "dbt_project.yml"))
        files = {
            path: inherited(layout.config.get(f"{kind}s"), [*layout.place(root, path), path.stem])
            for kind in ("model", "seed", "snapshot")
            for root in layout.paths(f"{kind}-paths", f"{kind}s")
            for path in sorted(root.rglob("*"))
            if path.is_file()
        }
        layout.refs = table_refs(files, [read_yaml(path) for path in files if path.suffix in (".yml", ".yaml")])
        models = layout.paths("model-paths", "models")
        for path, root in sorted((file, folder) for folder in models for file in folder.rglob("*.y*ml")):
            if MARK in read_text(path)[:200]:
                layout.generated.add(path)
            else:
                layout.sources += _source_tables(
                    read_yaml(path), layout.config.get("sources"), layout.place(root, path)
                )
        layout.generated |= {path for path in layout.tests.glob("*.sql") if MARK in read_text(path)[:200]}
        return layout

    def paths(self, key: str, default: str) -> list[Path]:
        return [self.folder / name for name in self.config.get(key) or [default]]

    def place(self, root: Path, path: Path) -> list[str]:
        """The names under which dbt_project.yml configures a file's folder."""
        return [str(self.config.get("name")), *path.parent.relative_to(root).parts]

    @property
    def models(self) -> Path:
        return self.paths("model-paths", "models")[0] / "dq"

    @property
    def tests(self) -> Path:
        return self.paths("test-paths", "tests")[0] / "dq"

    def has_schema_of(self, subject: Subject) -> bool:
        """Whether a source names the subject's schema and table outright, so that no target can change them."""
        wanted = (str(subject.schema).lower(), str(subject.table).lower())
        return any((str(found.schema).lower(), found.identifier.lower()) == wanted for found in self.sources)

    def existing(self, subject: Subject) -> str | None:
        """The `source()` or `ref()` for the subject's table, if the project has it. Only a target is a model."""
        table, schema = str(subject.table).lower(), (subject.schema or "").lower()
        named = [found for found in self.sources if found.identifier.lower() == table]
        fitting = [found for found in named if schema and (found.schema or "").lower() == schema]
        fitting = fitting or [found for found in named if not schema or found.schema is None]
        if len(fitting) > 1:
            fitting = [
                found for found in fitting if found.source.lower() == (subject.connection or "").lower()
            ] or fitting
        if len(fitting) > 1:
            names = " and ".join(f"{found.source}.{found.name}" for found in fitting)
            raise DqError(f"{subject.key}: its table could be the source {names}. Give the subject a schema.")
        if fitting:
            return f"source({fitting[0].source!r}, {fitting[0].name!r})"
        return self.refs.get(table) if subject.lifecycle != "PRE_UPDATE" else None


def _source_tables(document: dict[str, Any], configs: Any, place: list[str]) -> list[SourceTable]:
    found = []
    for source in named(document, "sources"):
        schema = str(source.get("schema") or source["name"])
        for table in named(source, "tables"):
            above = inherited(configs, [*place, source["name"], table["name"]])
            if not is_enabled(above, source.get("config"), table.get("config")):
                continue
            identifier = str(table.get("identifier") or table["name"])
            found.append(
                SourceTable(str(source["name"]), str(table["name"]), None if "{{" in schema else schema, identifier)
            )
    return found
