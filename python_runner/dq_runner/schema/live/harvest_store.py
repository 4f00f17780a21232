"""Hop's `schema_harvest_*` tables: writing one run, and reading one back."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dq_runner.connections import Connection
from dq_runner.engines.quoting import quoted
from dq_runner.errors import DqError
from dq_runner.schema.live.database import Session, session
from dq_runner.schema.live.discovery import Discovery
from dq_runner.schema.records import Field, ForeignKey, Layout
from dq_runner.schema.types import from_hop

EXPECTED, DISCOVERED = "EXPECTED", "DISCOVERED"
_TABLES = {  # a number is the length of a VARCHAR, and * marks the primary key
    "run": "started_at t, finished_at t, resource_group_name 255, catalog_connection 255, expected_baseline 128, "
    "status 16, subject_count i, change_count i, error_count i, subjects_with_changes i, workflow_name 255, "
    "workflow_execution_id 64, scope_summary 2000",
    "subject": "subject_key* 512, catalog_connection 255, source_type 32, database_meta_name 255, schema_name 255, "
    "table_name 255, discovery_status 32, in_sync b, change_count i, message 4000",
    "field": "subject_key* 512, field_role* 16, field_name* 255, hop_type 64, field_length 64, field_precision 64, "
    "primary_key_position i, source_data_type 128",
    "change": "change_seq* i, subject_key 512, change_kind 64, field_name 255, expected_detail 2000, "
    "actual_detail 2000, severity 16",
    "fk": "subject_key* 512, field_role* 16, constraint_name* 255, child_schema 255, child_table 255, "
    "child_columns 2000, parent_schema 255, parent_table 255, parent_columns 2000",
}
_SQL_TYPES = {"t": "timestamp", "i": "bigint", "b": "boolean"}
Row = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class StoredRun:
    run_id: str
    baseline: str | None
    finished_at: str
    expected: Mapping[str, Layout]
    discovered: Mapping[str, Discovery]


def _columns(table: str) -> list[tuple[str, str, bool]]:
    items = [item.split() for item in f"harvest_run_id* 64, {_TABLES[table]}".split(", ")]
    return [(name.rstrip("*"), kind, name.endswith("*")) for name, kind in items]


def _name(schema: str, table: str) -> str:
    return f"{quoted(schema)}.schema_harvest_{table}"


def _existing(link: Session, schema: str) -> set[str]:
    query = "select table_name from information_schema.tables where table_schema = %s"
    return {name.removeprefix("schema_harvest_") for (name,) in link.rows(query, [schema]) if "harvest_" in name}


def layout_rows(subject: str, role: str, layout: Layout) -> Iterator[tuple[str, Row]]:
    """A key position of NULL says that the source cannot have keys."""
    common, key = {"subject_key": subject, "field_role": role}, layout.primary_key
    for field in {field.name: field for field in layout.fields}.values():
        position = None if key is None else key.index(field.name) + 1 if field.name in key else 0
        kind = field.type
        sizes = {"field_length": kind.length, "field_precision": kind.scale}
        types = {"hop_type": kind.hop, "source_data_type": kind.sql}
        yield "field", {**common, "field_name": field.name, "primary_key_position": position, **sizes, **types}
    for link in layout.foreign_keys:
        parent = {"parent_schema": link.parent_schema, "parent_table": link.parent_table}
        columns = {"child_columns": ",".join(link.columns), "parent_columns": ",".join(link.parent_columns)}
        yield "fk", {**common, "constraint_name": link.name, **parent, **columns}


def write(connection: Connection, schema: str, run_id: str, rows: Sequence[tuple[str, Row]], create: bool) -> None:
    """The whole run or nothing of it."""
    with session(connection, writable=True) as link:
        if link.engine == "postgres":
            link.run("select pg_advisory_xact_lock(hashtext(%s))", [f"dq {schema}"])
        if absent := [table for table in _TABLES if table not in _existing(link, schema)]:
            if not create:
                raise DqError(f"{_name(schema, absent[0])} does not exist. Run once without --no-create-history.")
            if not link.rows("select 1 from information_schema.schemata where schema_name = %s", [schema]):
                link.run(f"create schema {quoted(schema)}")
        for table in _TABLES:
            columns = _columns(table)
            names = ", ".join(name for name, _, _ in columns)
            typed = ", ".join(f"{name} {_SQL_TYPES.get(kind, f'varchar({kind})')}" for name, kind, _ in columns)
            if table in absent:
                key = ", ".join(name for name, _, is_key in columns if is_key)
                link.run(f"create table {_name(schema, table)} ({typed}, primary key ({key}))")
            own = [{"harvest_run_id": run_id, **row} for kind, row in rows if kind == table]
            # Rows travel as one JSON text per batch, which both engines take far faster than row after row.
            if link.engine == "postgres":
                reader = f"select * from json_to_recordset(%s) as given({typed})"
            else:
                structure = json.dumps([{name: _SQL_TYPES.get(kind, "varchar") for name, kind, _ in columns}])
                reader = f"select given.* from (select unnest(from_json(%s, '{structure}')) as given)"
            for start in range(0, len(own), 5000):
                batch = [{n: _fitted(row.get(n), kind) for n, kind, _ in columns} for row in own[start : start + 5000]]
                link.run(f"insert into {_name(schema, table)} ({names}) {reader}", [json.dumps(batch)])


def _fitted(value: Any, kind: str) -> Any:
    if value is None or not kind.isdecimal():
        return value
    return str(value) if len(str(value)) <= int(kind) else str(value)[: int(kind) - 1] + "…"


def read(connection: Connection, schema: str, group: str, run_id: str | None) -> StoredRun:
    """The run of that id, or the group's latest."""
    with session(connection) as link:
        tables = _existing(link, schema)
        if not {"run", "subject", "field"} <= tables:
            raise DqError(f"Schema {schema} of {connection.address} holds no harvest. Run `dq-run schema harvest`.")
        runs = link.rows(
            f"select harvest_run_id, expected_baseline, finished_at, resource_group_name from {_name(schema, 'run')} "
            f"where {'harvest_run_id' if run_id else 'resource_group_name'} = %s "
            "order by started_at desc nulls last limit 1",
            [run_id or group],
        )
        if not runs:
            wanted = f"run {run_id}" if run_id else f"of {group}"
            raise DqError(f"There is no harvest {wanted} in schema {schema}. Run `dq-run schema harvest`.")
        run_id, baseline, finished_at, harvested = runs[0]
        if harvested != group:
            raise DqError(f"Harvest {run_id} is of {harvested}, not of {group}. Give one of this group's runs.")

        def fetch(table: str) -> list[Row]:
            names = [name for name, _, _ in _columns(table)]
            query = f"select {', '.join(names)} from {_name(schema, table)} where harvest_run_id = %s order by 2, 3, 4"
            return [dict(zip(names, row, strict=True)) for row in link.rows(query, [run_id])] if table in tables else []

        subjects, layouts = fetch("subject"), _layouts(fetch("field"), fetch("fk"))
    discovered = {}
    for row in subjects:
        layout = layouts.get((row["subject_key"], DISCOVERED)) if row["discovery_status"] == "OK" else None
        message = row["message"] or "The harvest stored no fields for it"
        discovered[row["subject_key"]] = Discovery(row["discovery_status"], layout, message)
    expected = {subject: layout for (subject, role), layout in layouts.items() if role == EXPECTED}
    return StoredRun(str(run_id), baseline, str(finished_at)[:19], expected, discovered)


def _layouts(fields: list[Row], links: list[Row]) -> dict[tuple[str, str], Layout]:
    grouped: dict[tuple[str, str], list[Row]] = {}
    for row in fields:
        grouped.setdefault((row["subject_key"], row["field_role"]), []).append(row)
    layouts = {}
    for key, rows in grouped.items():
        kinds = [from_hop(r["hop_type"], r["source_data_type"], r["field_length"], r["field_precision"]) for r in rows]
        positions = sorted((r["primary_key_position"], r["field_name"]) for r in rows if r["primary_key_position"])
        keyless = all(row["primary_key_position"] is None for row in rows)
        layouts[key] = Layout(
            tuple(Field(row["field_name"], kind) for row, kind in zip(rows, kinds, strict=True)),
            None if keyless else tuple(name for _, name in positions),
        )
    for row in links:
        if (key := (row["subject_key"], row["field_role"])) in layouts:
            own, parents = (tuple(map(str.strip, (row[f"{n}_columns"] or "").split(","))) for n in ("child", "parent"))
            link = ForeignKey(row["constraint_name"], own, row["parent_schema"] or "", row["parent_table"], parents)
            layouts[key] = replace(layouts[key], foreign_keys=(*layouts[key].foreign_keys, link))
    return layouts
