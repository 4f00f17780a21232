"""Hop projects to validate: a copy of the retail sample, and a small shop that is written here."""

import json
import shutil
from contextlib import contextmanager

from dq_runner.connections import Connections
from dq_runner.schema import CatalogSpec, ValidationOptions, validate_schema
from tests.support import shared, write_json

HOP_TYPES = {"Number": 1, "String": 2, "Date": 3, "Boolean": 4, "Integer": 5, "BigNumber": 6, "Timestamp": 9}


def field(name, kind="String", length="", scale="", key=0, **more):
    sizes = {"length": str(length), "precision": str(scale)}
    return {
        "name": name,
        "sourceDataType": kind,
        **sizes,
        "hopType": HOP_TYPES[kind],
        "primaryKeyPosition": key,
        **more,
    }


def snapshot(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def found(report):
    return sorted((issue.subject.rpartition("/")[2], issue.id, issue.severity) for issue in report.issues)


def affected(issue):
    return {entry.place: entry.confidence for entry in issue.impact}


class Project:
    def __init__(self, home, catalog, sources):
        self.home, self.catalog, self.sources, self.connect = home, catalog, sources, []
        self.connections = None
        """For a database that has no URL to put in `connect`."""

    @property
    def spec(self):
        return CatalogSpec(self.home, connections=self.connections or Connections.parse(self.connect))

    def validate(self, mode="LIVE_SOURCE", **options):
        return validate_schema(self.spec, ValidationOptions(mode, **options))

    def path(self, source):
        return self.sources / f"{source}.json"

    @contextmanager
    def editing(self, source):
        record = json.loads(self.path(source).read_text())
        yield record
        write_json(self.path(source), record)

    def change(self, source, name, /, **values):
        with self.editing(source) as record:
            next(item for item in record["dvSource"]["fields"] if item["name"] == name).update(values)

    def drop(self, source, name):
        with self.editing(source) as record:
            record["dvSource"]["fields"] = [item for item in record["dvSource"]["fields"] if item["name"] != name]

    def add(self, source, new):
        with self.editing(source) as record:
            record["dvSource"]["fields"].append(new)

    def edit_model(self, file, old, new):
        path = self.home / "models" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def write_source(self, name, fields, **parts):
        table = {"databaseMetaName": "CRM", "schemaName": "", "tableName": name}
        source = {"sourceType": "DATABASE", "fields": fields}
        write_json(
            self.path(name), {"name": name, "type": "DV_SOURCE", "physicalTable": table, "dvSource": source} | parts
        )


def retail(folder):
    home = folder / "retail"
    shutil.copytree(shared("samples/hop/retail"), home, copy_function=shutil.copyfile)
    for path in (home, *home.rglob("*")):
        path.chmod(0o755)
    shutil.rmtree(home / "workflows")
    catalog = home / "work/edw-catalog"
    return Project(home, catalog, catalog / "hop/retail-example/sources")


VAULT = """<data-vault-model>
  <configuration><targetDatabase>Vault</targetDatabase><hashKeyDataType>HEX</hashKeyDataType>
    <generatePrimaryKeys>Y</generatePrimaryKeys><generateForeignKeys>Y</generateForeignKeys></configuration>
  <tables>
    <table><name>hub_client</name><tableType>HUB</tableType><hashKeyFieldName>client_hk</hashKeyFieldName>
      <businessKeys><name>id</name><dataType>Integer</dataType><length>9</length></businessKeys>
      <recordSources><recordSource>clients</recordSource></recordSources></table>
    <table><name>sat_client</name><tableType>SATELLITE</tableType><hub>hub_client</hub>
      <recordSource>clients</recordSource>
      <attributes><name>Surname</name><dataType>String</dataType><length>50</length></attributes>
      <attributes><name>credit</name><dataType>Number</dataType><length>9</length><precision>2</precision></attributes>
      <attributes><name>visits</name><dataType>Integer</dataType><length>4</length></attributes></table>
    <table><name>hub_sale</name><tableType>HUB</tableType><hashKeyFieldName>sale_hk</hashKeyFieldName>
      <businessKeys><name>id</name><dataType>Integer</dataType></businessKeys>
      <recordSources><recordSource>sales</recordSource></recordSources></table>
  </tables>
</data-vault-model>
"""
SHOP_TABLES = (
    "create table clients (id int primary key, surname varchar(50), credit numeric(9,2), visits smallint, "
    "note varchar(20))",
    'create table sales (id int primary key, client_id int constraint sold_to references clients (id), "at" timestamp)',
)


def shop(folder):
    """`note`, `client_id` and `at` are not mapped."""
    home = folder / "shop"
    project = Project(home, home / "catalog", home / "catalog/hop/shop/sources")
    write_json(home / "project-config.json", {})
    write_json(home / "metadata/data-catalog/main.json", {"catalog": {"FILE": {"storageDirectory": "catalog"}}})
    write_json(home / "metadata/resource-definition-group/shop.json", {"data_vault_model": ["models/shop.hdv"]})
    (home / "models").mkdir()
    (home / "models/shop.hdv").write_text(VAULT)
    key = field("id", "Integer", 9, 0, key=1)
    amounts = [field("credit", "Number", 9, 2), field("visits", "Integer", 4, 0)]
    project.write_source("clients", [key, field("surname", length=50), *amounts, field("note", length=20)])
    link = {"fkConstraintName": "sold_to", "fkPosition": 1, "fkReferencedTable": "clients", "fkReferencedColumn": "id"}
    project.write_source("sales", [key, field("client_id", "Integer", 9, 0, **link), field("at", "Timestamp")])
    return project
