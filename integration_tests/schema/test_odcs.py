import pytest

from dq_runner.connections import Connections
from dq_runner.errors import DqError
from dq_runner.schema import (
    CatalogSpec,
    ValidationOptions,
    acknowledge,
    harvest_schemas,
    refresh_records,
    revoke,
    tag_version,
    validate_schema,
)
from tests.schema.projects import found
from tests.support import shared

CONTRACT = """\
kind: DataContract
schema:
  - name: ships
    physicalName: ShipLog
    properties:
      - name: id   # never reused
        physicalType: int
        primaryKey: true
        quality:
          - metric: nullValues
            mustBe: 0
      - name: total
        semanticType: measure
      - name: weight
        physicalName: net kg
        logicalType: number
        physicalType: DECIMAL(9,2)
      - name: seen
        logicalType: timestamp
"""


def test_a_contract_as_the_catalog(database, tmp_path):
    path = tmp_path / "port.odcs.yaml"
    path.write_text(CONTRACT)
    database.execute('create table "ShipLog" (id integer primary key, "net kg" numeric(9,2), seen timestamptz)')
    spec = CatalogSpec(path, connections=Connections.parse([database.url]))
    assert found(validate_schema(spec)) == []
    tag_version(spec, "v1")

    database.execute('alter table "ShipLog" alter "net kg" type numeric(11,2)', 'alter table "ShipLog" add ok boolean')
    expected = [
        ("ships", "FIELD_ADDED|ok|", "WARNING"),
        ("ships", "FIELD_TYPE_CHANGED|net kg|expected length 9 → actual length 11", "BLOCKING"),
    ]
    harvest_schemas(spec)
    assert [found(validate_schema(spec, ValidationOptions(mode))) for mode in ("LIVE_SOURCE", "HARVEST_RUN")] == [
        expected
    ] * 2
    acknowledge(spec, "FIELD_TYPE_CHANGED", "no")
    assert validate_schema(spec).status == "WARNING"
    revoke(spec, "FIELD_TYPE_CHANGED")
    assert path.read_text() == CONTRACT

    refresh_records(spec)
    added = "      - name: ok\n        logicalType: boolean\n        physicalType: boolean\n"
    assert path.read_text() == CONTRACT.replace("DECIMAL(9,2)", "numeric(11,2)") + added
    assert found(validate_schema(spec)) == []
    assert found(validate_schema(spec, ValidationOptions("WORKING_VS_VERSION", "v1"))) == expected


def test_a_contracts_own_servers(duck, tmp_path):
    duck.execute('create table "ShipLog" (id integer primary key, "net kg" numeric(9,2))')
    (tmp_path / "ShipLog.csv").write_text("id;net kg;seen;flag\n1;2,5;2026-01-01 10:00;NL\n")
    path = tmp_path / "port.yaml"
    path.write_text(
        CONTRACT + "servers:\n- {server: lake, type: local, path: '{model}.csv', format: csv}\n"
        "- {server: house, type: duckdb, database: '${WAREHOUSE}'}\n"
    )

    def issues(server):
        return validate_schema(CatalogSpec(path, server=server, variables={"WAREHOUSE": duck.url})).issues

    assert [[issue.id for issue in issues(server)] for server in ("lake", "house")] == [
        ["FIELD_ADDED|flag|"],
        ["MAPPING_BROKEN|seen|"],
    ]
    assert "--server" in issues(None)[0].found
    with pytest.raises(DqError, match="Did you mean 'house'"):
        issues("hous")


@pytest.mark.parametrize(("name", "count"), [("full-example", 2), ("relationships", 3), ("all-schema-types", 3)])
def test_published_contracts_can_be_versioned(tmp_path, name, count):
    path = tmp_path / "contract.yaml"
    path.write_bytes(shared(f"samples/odcs/{name}.odcs.yaml").read_bytes())
    assert tag_version(CatalogSpec(path), "v1").record_count == count
    assert validate_schema(CatalogSpec(path), ValidationOptions("WORKING_VS_VERSION", "v1")).status == "PASS"
