"""Files as the subjects of each rule format."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import deltalake

from dq_runner.workflows.suggest import propose_rules
from integration_tests.data.support import FOUND, HEADER, arrow, contract, iceberg_catalog, measure, options, save
from integration_tests.formats.support import Says, manual, odcs, outcomes, results, write
from tests.schema.projects import field
from tests.support import dq_run, write_json


def test_every_format_gives_the_same_report(tmp_path):
    paths = [save(tmp_path / f"o.{kind}") for kind in ("csv", "tsv", "json", "jsonl", "parquet", "xlsx", "sqlite")]
    deltalake.write_deltalake(tmp_path / "delta", arrow())
    paths += [tmp_path / "delta", iceberg_catalog(tmp_path / "lake").metadata_location.removeprefix("file://")]
    reports = [measure(contract(tmp_path), path, show_rows=2) for path in paths]
    assert outcomes(reports[0]) == FOUND
    assert results(reports[0])["positive"].failing_rows == [{"id": "2"}]
    unnamed = [[replace(one, coverage="", finding_keys=None) for one in report.results] for report in reports]
    assert unnamed == [unnamed[0]] * 9  # those two tell one file from another


def test_misfits_are_findings_with_their_lines(tmp_path):
    (tmp_path / "o.csv").write_text("id,zip,amount,day,note\n1,007,secret,2024-01-01,a\n2,007,1,2024-01-01,a,b\n")
    steps = [{"select": {"columns": HEADER}}]
    report = measure(contract(tmp_path, source={"path": "o.csv"}), where="amount > 0")
    assert results(report)["amount_type"].message == "1 of 2 rows is not a valid float (o.csv, line 2)"
    assert results(report)["row_format"].message.endswith("(o.csv, line 3: 6 cells where the header has 5)")
    assert "secret" not in str(report.document())
    found = outcomes(measure(contract(tmp_path, source={"path": "o.csv"}, transformations=steps)))
    assert (found["amount_type"], found["row_format"]) == (("fail", 1), ("fail", 1))


def test_a_lakelogic_link_is_opened(tmp_path):
    save(tmp_path / "o.parquet")
    (tmp_path / "zips.csv").write_text("zip,town\n007,A\n010,B\n")
    rule = {"referential_integrity": {"field": "zip", "reference": "zips", "key": "zip", "name": "known"}}
    links = [{"name": "zips", "path": "zips.csv", "type": "csv"}]
    rules = contract(tmp_path, source={"path": "*.parquet"}, links=links, quality={"row_rules": [rule]})
    assert outcomes(measure(rules))["known"] == ("fail", 2)


def _odcs(folder, server):
    query = "select count(*) from orders where zip not in (select zip from zips)"
    quality = [{"id": "strays", "type": "sql", "query": query, "mustBe": 0}]
    ids = {"name": "id", "logicalType": "integer", "quality": [{"id": "ids", "metric": "nullValues", "mustBe": 0}]}
    tables = ({"name": "orders", "properties": [ids], "quality": quality}, {"name": "zips"})
    return write(folder, "c.odcs.yaml", odcs(*tables, servers=[server]))


def test_an_odcs_server_of_files(tmp_path):
    save(tmp_path / "orders.csv")
    (tmp_path / "zips.csv").write_text("zip\n007\n")
    rules = _odcs(tmp_path, {"server": "s", "type": "local", "path": "./{model}.csv", "format": "csv"})
    assert outcomes(measure(rules)) == {"orders_columns": ("pass", 0), "ids": ("fail", 1), "strays": ("fail", 3)}
    (tmp_path / "other.csv").write_text("zip\n007\n010\n")
    assert outcomes(measure(rules, f"zips={tmp_path}/other.csv"))["strays"] == ("fail", 2)
    (tmp_path / "orders.csv").unlink()
    assert outcomes(measure(rules))["ids"] == Says("there is no csv file there")


def test_sqlite_as_a_server_and_as_a_connection(tmp_path):
    path = save(tmp_path / "o.sqlite").rename(tmp_path / "warehouse.db")
    with closing(sqlite3.connect(path)) as link, link:
        link.execute("create table zips as select '007' as zip")
    lines = manual("packata-quality-run.txt", "- server: local-db", "The authored").removeprefix("- ").splitlines()
    rules, before = _odcs(tmp_path, dict(line.split(": ") for line in lines)), path.read_bytes()
    assert outcomes(measure(rules)) == {"orders_columns": ("pass", 0), "ids": ("fail", 1), "strays": ("fail", 3)}
    assert outcomes(measure(contract(tmp_path), connect=path)) == FOUND
    assert path.read_bytes() == before


def test_hop_records_of_files_and_iceberg(tmp_path):
    (tmp_path / "cat/in").mkdir(parents=True)
    for name, content in {"s1.txt": "1|'a|é'\n|b\n", "s2.txt": "|c\n", "s3.bak": "|d\n"}.items():
        (tmp_path / "cat/in" / name).write_bytes(content.encode("latin-1"))
    table = iceberg_catalog(tmp_path / "lake")
    first = table.current_snapshot().snapshot_id
    table.append(arrow())
    lake = {"catalogUri": f"sqlite:///{tmp_path}/lake/catalog.db", "namespace": "shop", "tableName": "orders"}
    dialect = {"delimiter": "|", "enclosure": "'", "encoding": "ISO-8859-1", "headerPresent": False}
    fields = [field("id", "Integer"), field("note")]
    records = {
        "files": {
            "physicalFile": {"folder": "${PROJECT_HOME}/in", "includeFileMask": "s.*", "excludeFileMask": ".*bak"},
            "dvSource": {"sourceType": "CSV", "fields": fields, "csvFormat": dialect},
        },
        "now": {"physicalIcebergTable": lake, "dvSource": {"sourceType": "ICEBERG", "fields": fields}},
        "then": {"physicalIcebergTable": lake | {"snapshotId": first}, "dvSource": {"sourceType": "ICEBERG"}},
    }
    for name, parts in records.items():
        rules = [{"inlineRule": {"id": name, "type": "NOT_NULL", "fieldName": "id"}}]
        record = {"namespace": "s", "name": name, "type": "DV_SOURCE", "qualityRules": rules, **parts}
        write_json(tmp_path / f"cat/s/{name}.json", record)
    assert outcomes(measure(tmp_path / "cat")) == {"files": ("fail", 2), "now": ("fail", 2), "then": ("fail", 1)}


def test_an_iceberg_folder_gives_only_committed_rows(tmp_path):
    table = iceberg_catalog(tmp_path / "lake")
    table.append(arrow())  # as far as the folder shows, its writer may have stopped before the commit
    folder = Path(table.location().removeprefix("file://"))
    assert "Name its catalog with the option catalog_uri" in measure(contract(tmp_path), folder).subjects[0].error
    (folder / "metadata/version-hint.text").write_text("1\n")
    assert measure(contract(tmp_path), folder).subjects[0].row_count == 4


def test_profile_and_suggest_take_a_file(tmp_path):
    path = save(tmp_path / "orders.xlsx")
    (subject,) = propose_rules([], options(path))
    assert ("NOT_NULL", ("zip",)) in [(rule.type, rule.fields) for rule in subject.rules]
    (found,) = dq_run("profile", "--data", path.name, "--format", "json", cwd=tmp_path).json["subjects"]
    assert found["key"] == "orders"
    assert found["row_count"] == 4
    assert len(found["profile"]) == 5


def test_a_file_that_is_only_referred_to_is_not_held_to_physical_types(tmp_path):
    (tmp_path / "child.csv").write_text("parent_id\na\n")
    (tmp_path / "parent.csv").write_text("id,amount\na,123.456\n")
    amount = {"name": "amount", "logicalType": "number", "physicalType": "decimal(4,2)"}
    schema = [
        {"name": "child", "properties": [{"name": "parent_id", "relationships": [{"to": "parent.id"}]}]},
        {"name": "parent", "properties": [{"name": "id", "logicalType": "string"}, amount]},
    ]
    servers = [{"server": "files", "type": "local", "path": "./{model}.csv", "format": "csv"}]
    rules = write(tmp_path, "c.yaml", {"apiVersion": "v3.1.0", "id": "c", "servers": servers, "schema": schema})
    assert [dq_run("gate", rules, "--subject", name).status for name in ("child", "parent")] == [0, 1]
