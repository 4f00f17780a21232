"""What a contract and a dq.yml share as catalogs: their versions lie beside them, and a dbt project may give the lineage."""

import re
from collections.abc import Mapping
from pathlib import Path

from dq_runner.connections import Connections
from dq_runner.errors import DqError
from dq_runner.formats.hop.project import VERSIONS_FOLDER
from dq_runner.lineage.graph import Graph
from dq_runner.schema.catalogs.base import Catalog
from dq_runner.schema.catalogs.dbt_models import DbtModels
from dq_runner.schema.records import Records, fold


class OneFileCatalog(Catalog):
    def __init__(
        self, path: Path, name: str, variables: Mapping[str, str], connections: Connections, project: DbtModels | None
    ) -> None:
        super().__init__(path.parent, name, path.parent / VERSIONS_FOLDER / name, connections)
        self.path, self.variables, self.project = path, variables, project
        self.knows_usage = project is not None

    def key_of(self, standard: str, table: str) -> str:
        return f"{standard}/{self.group}/sources/" + re.sub(r"[/\\]", "_", table)

    def graph(self, *sides: Records) -> Graph:
        graph, records = self.sources_graph(*sides)
        if self.project:
            tables = {key: found[0].section("physicalTable") for key, found in records.items()}
            keys = {fold(table.get("tableName") or key.rpartition("/")[2]): key for key, table in tables.items()}
            sources = self.project.manifest.sources.items()
            matched = {id_: keys[fold(s["identifier"])] for id_, s in sources if fold(s["identifier"]) in keys}
            if not matched:
                raise DqError(
                    f"The dbt project {self.project.home} has no source for any table in {self.path}. Check --dbt-project."
                )
            self.project.add_models(graph, matched)
        return graph
