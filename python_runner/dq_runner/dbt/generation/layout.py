"""Where generated tests go in a dbt project, and which tables the project has already."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dq_runner.dbt.manifest import Node, is_enabled
from dq_runner.dbt.parser import fresh_manifest
from dq_runner.dbt.project import Project
from dq_runner.errors import DqError
from dq_runner.files import read_text
from dq_runner.formats.documents import read_mapping
from dq_runner.model.rules import Subject

MARK = "Written by dq-run generate"
_TABLES = ("model", "seed", "snapshot")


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
    models: Path
    tests: Path
    generated: set[Path] = field(default_factory=set)
    sources: list[SourceTable] = field(default_factory=list)
    refs: dict[str, str] = field(default_factory=dict)
    """The `ref()` of each enabled model, seed and snapshot, by the name of its table in lower case."""

    @classmethod
    def read(cls, project: Project) -> "Layout":
        """dbt is started only if the project has tables of its own."""
        models, tests = (project.folders(kind)[0] / "dq" for kind in ("model", "test"))
        layout = cls(project.folder, project.document, models, tests)
        files = {path for path in project.files(*_TABLES) if path.suffix in (".yml", ".yaml", ".sql", ".py", ".csv")}
        candidates = [*(path for path in files if path.suffix in (".yml", ".yaml")), *tests.glob("*.sql")]
        layout.generated = {path for path in candidates if MARK in read_text(path)[:200]}
        if layout.config and files - layout.generated:
            for node in fresh_manifest(project, "parse").own_nodes():
                if is_enabled(node) and project.folder / node["original_file_path"] not in layout.generated:
                    layout._add(node)
        return layout

    def _add(self, node: Node) -> None:
        if node["resource_type"] == "source":
            schema = None if "{{" in (node.get("unrendered_schema") or "") else node["schema"]
            self.sources.append(SourceTable(node["source_name"], node["name"], schema, node["identifier"]))
        elif node["resource_type"] in _TABLES:
            version = "" if node.get("version") is None else f", v={node['version']!r}"
            self.refs[node["alias"].lower()] = f"ref({node['name']!r}{version})"

    @staticmethod
    def generated_sources(files: Iterable[Path]) -> list[SourceTable]:
        """The tables that earlier runs have declared in these files. dbt allows no second one under such a name."""
        return [
            SourceTable(source["name"], table["name"], None, table["name"])
            for path in files
            if path.suffix != ".sql"
            for source in read_mapping(path).get("sources") or ()
            for table in source["tables"]
        ]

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
            raise DqError(
                f"{subject.key}: its table could be the source {names}. Name the table's schema in the rule file."
            )
        if fitting:
            return f"source({fitting[0].source!r}, {fitting[0].name!r})"
        return self.refs.get(table) if subject.lifecycle != "PRE_UPDATE" else None
