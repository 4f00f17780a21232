"""The `columns` and keys of a dq.yml as a catalog."""

import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection, Connections
from dq_runner.formats.documents import read_mapping
from dq_runner.formats.dq.declarations import declared_columns
from dq_runner.formats.edits import yaml_text
from dq_runner.formats.entries import Entry, bare_key
from dq_runner.model.rules import TableName
from dq_runner.schema.catalogs.base import Amend
from dq_runner.schema.catalogs.dbt_models import DbtModels
from dq_runner.schema.catalogs.declared import declared_field, refreshed_columns
from dq_runner.schema.catalogs.one_file import OneFileCatalog
from dq_runner.schema.issues import NothingToCompare
from dq_runner.schema.records import Layout, Record, Records, fold
from dq_runner.settings.config_file import with_variables


class DqCatalog(OneFileCatalog):
    refreshes_key = False
    """The key is a rule too."""

    def __init__(
        self, path: Path, variables: Mapping[str, str], connections: Connections, project: DbtModels | None
    ) -> None:
        super().__init__(path, path.stem, variables, connections, project)
        self._written: dict[str, str] = {}
        """By subject key, the table's name as the file has it."""

    @cached_property
    def _document(self) -> dict[str, Any]:
        return read_mapping(self.path)

    @cached_property
    def working(self) -> Records:
        tables, records = self._document.get("tables"), {}
        for written, value in tables.items() if isinstance(tables, dict) else ():
            table = Entry(value, self.path, tables.lines[written], written)  # type: ignore[union-attr]
            if table.get("columns"):
                record = self._record(written, table)
                records[record.key], self._written[record.key] = record, written
            else:
                self.notices.append(f"{table.place()}: {written} declares no `columns`, so it is not compared.")
        if not records:
            raise NothingToCompare(
                f"{self.path}: no table declares `columns`, so there is nothing to compare. Add them."
            )
        return records

    def _record(self, written: str, table: Entry) -> Record:
        """Variables stay as they are written: a record may be frozen in a version, and their values may be secrets."""
        name, key = TableName.parse(written), [fold(one) for one in table.names("key")]
        if name.database:
            raise table.problem(f"the schema gate takes no database in a table's name. Leave out {name.database}")
        fields = [
            declared_field(column, declared.physical or None)
            | {"primaryKeyPosition": key.index(fold(column)) + 1 if fold(column) in key else 0}
            for column, declared in declared_columns(table, self.notices).items()
        ]
        physical = {"databaseMetaName": table.text("connection"), "schemaName": name.schema, "tableName": name.name}
        source = {"sourceType": "DATABASE", "fields": fields}
        return Record.of(self.key_of("dq", str(name)), self.path, physicalTable=physical, dvSource=source)

    def resolve(self, text: str, where: object) -> str:
        return str(with_variables(text, str(where), {**os.environ, **self.variables}))

    def connection(self, record: Record) -> Connection:
        name = record.section("physicalTable").get("databaseMetaName")
        return self.named_connection(name and self.resolve(name, self.path))

    def named_connection(self, name: str | None) -> Connection:
        return self.project.connection(None) if self.project and not name else self.connections.resolve(name)

    def _amend_record(self, record: Record, amend: Amend) -> None:
        """Acknowledgements are kept beside the versions, so that the file stays short."""
        if not self._recordless.get(record.key):  # or it has been done already
            self._amend_recordless(record.key, amend)

    def cost_of_removing(self, record: Record, field: str) -> list[str]:
        table = Entry(self._document["tables"][self._written[record.key]], self.path)
        sets = table.get("rule_sets") and [table.get("rule_sets"), self._document.get("rule_sets")]
        rules = repr([table.get("key"), table.get("rules"), sets])
        if not re.search(rf"(?<!\w){re.escape(field)}(?!\w)", rules, re.IGNORECASE):
            return []
        return [f"Any rule on {record.name}.{field} stays, and will be an error. Take it out of {self.path.name}."]

    def refreshed(self, record: Record, text: str, layout: Layout, changed: set[str]) -> str:
        def change(document: Any) -> None:
            table = document["tables"][self._written[record.key]]
            spelt = next(key for key in table if bare_key(key) == "columns")
            known = (
                table[spelt] if isinstance(table[spelt], dict) else dict.fromkeys(Entry(table, self.path).names(spelt))
            )
            columns = refreshed_columns(
                [{"name": name, "type": kind} for name, kind in known.items()],
                lambda column: column["name"],
                layout,
                changed,
                lambda field, _: {"type": field.type.spelling},
                lambda name: {"name": name},
            )
            table[spelt] = {column["name"]: column["type"] for column in columns}

        return yaml_text.changed(self.path, text, change)
