"""Hop's `schema_harvest_*` tables: writing one run, and reading one back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dq_runner.errors import DqError
from dq_runner.history.store import HistoryStore
from dq_runner.schema.live.discovery import Discovery
from dq_runner.schema.records import Field, ForeignKey, Layout
from dq_runner.schema.types import from_hop

EXPECTED, DISCOVERED = "EXPECTED", "DISCOVERED"
Row = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class StoredRun:
    run_id: str
    baseline: str | None
    finished_at: str
    expected: Mapping[str, Layout]
    discovered: Mapping[str, Discovery]


def layout_rows(subject: str, role: str, layout: Layout) -> Iterator[tuple[str, Row]]:
    """A key position of NULL says that the source cannot have keys."""
    common, key = {"subject_key": subject, "field_role": role}, layout.primary_key
    for field in {field.name: field for field in layout.fields}.values():
        position = None if key is None else key.index(field.name) + 1 if field.name in key else 0
        kind = field.type
        sizes = {"field_length": kind.length, "field_precision": kind.scale}
        name = kind.narrow or (kind.sql if kind.second_digits is None else kind.spelling)
        types = {"hop_type": kind.hop, "source_data_type": name}
        yield "field", {**common, "field_name": field.name, "primary_key_position": position, **sizes, **types}
    for link in layout.foreign_keys:
        parent = {"parent_schema": link.parent_schema, "parent_table": link.parent_table}
        columns = {"child_columns": ",".join(link.columns), "parent_columns": ",".join(link.parent_columns)}
        yield "fk", {**common, "constraint_name": link.name, **parent, **columns}


def write(store: HistoryStore, run_id: str, rows: Sequence[tuple[str, Row]]) -> None:
    """The whole run or nothing of it."""
    tables: dict[str, list[Row]] = {}
    for table, row in rows:
        tables.setdefault(f"schema_harvest_{table}", []).append({"harvest_run_id": run_id, **row})
    with store.open(writable=True) as opened:
        opened.macros.write_harvest(tables)


def read(store: HistoryStore, group: str, run_id: str | None) -> StoredRun:
    """The run of that id, or the group's latest."""
    with store.open() as opened:
        tables = opened.macros.read_harvest(group, run_id)
    if not tables:
        raise DqError(
            f"Schema {store.schema} of {store.connection.address} holds no harvest. Run `dq-run schema harvest`."
        )
    if not tables["schema_harvest_run"]:
        wanted = f"run {run_id}" if run_id else f"of {group}"
        raise DqError(f"There is no harvest {wanted} in schema {store.schema}. Run `dq-run schema harvest`.")
    (run,) = tables["schema_harvest_run"]
    if (harvested := run["resource_group_name"]) != group:
        raise DqError(f"Harvest {run_id} belongs to {harvested}, not to {group}. Give the id of a harvest of {group}.")
    layouts = _layouts(tables["schema_harvest_field"], tables["schema_harvest_fk"])
    discovered = {}
    for row in tables["schema_harvest_subject"]:
        layout = layouts.get((row["subject_key"], DISCOVERED)) if row["discovery_status"] == "OK" else None
        message = row["message"] or "The harvest stored no fields for it"
        discovered[row["subject_key"]] = Discovery(row["discovery_status"], layout, message)
    expected = {subject: layout for (subject, role), layout in layouts.items() if role == EXPECTED}
    return StoredRun(
        run["harvest_run_id"], run["expected_baseline"], str(run["finished_at"])[:19], expected, discovered
    )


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
