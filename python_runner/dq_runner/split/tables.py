"""Writes tables in one transaction, which also notes the load in `dq_split_loads` beside each."""

from collections.abc import Mapping, Sequence
from typing import Any

from dq_runner.engines.quoting import quoted
from dq_runner.errors import DqError
from dq_runner.macro_host.host import MacroHost
from dq_runner.split.destinations import Load, Table
from dq_runner.split.transfer import Columns

_LEDGER = "dq_split_loads"
_LOSSES = {("float", "integer"), ("decimal", "integer"), ("timestamp", "date"), ("timestamptz", "date")}
"""The kinds between which an insert rounds in silence."""


def write_tables(session: MacroHost, queries: Mapping[Table, str], load: Load, run_id: str) -> list[Table]:
    """Gives the tables that held the load already."""
    plans, checks = [], []
    for table, query in queries.items():
        parts = [*filter(None, [table.schema or session.connection.default_schema]), table.name]
        there = session.call("open_table", parts)
        items, risks = (
            (None, [])
            if there["error"]
            else fitted_items(
                table, session.call("describe", query), _columns(session, there), session.connection.engine
            )
        )
        plans.append((table, there["parts"], query, items))
        checks += [(table, query, *risk) for risk in risks]
    with session.transaction() as cursor:
        for table, query, value, is_changed, target in checks:
            cursor.execute(f"select {value} from ({query}) as dq_rows where {is_changed} limit 1")
            refuse_changed(table, target, cursor.fetchall())
        mark = "%s" if session.connection.engine == "postgres" else "?"
        return [plan[0] for plan in plans if not _write(cursor, mark, *plan, load, run_id)]


def refuse_changed(table: Table, target: Mapping[str, str], found: Sequence[Sequence[Any]]) -> None:
    for (value,) in found:
        raise DqError(
            f"{table}: its column {target['name']} is {target['type']}, which would change the value "
            f"'{value}'. Nothing was written. Change the column's type, or declare the field's."
        )


def _columns(session: MacroHost, there: Mapping[str, Any]) -> dict[str, Mapping[str, str]]:
    """On PostgreSQL, `describe` gives no scales, and no name for a type such as uuid."""
    if session.connection.engine != "postgres":
        return dict(there["columns"])
    with session.transaction() as cursor:
        cursor.execute(
            "select attname, format_type(atttypid, atttypmod) from pg_attribute where attrelid = %s::regclass",
            [".".join(map(quoted, there["parts"]))],
        )
        types = dict(cursor.fetchall())
    return {name: {**column, "type": types[column["name"]]} for name, column in there["columns"].items()}


def _is_changed(value: str, kind: str, target: Mapping[str, str], engine: str) -> str | None:
    """SQL for whether a value would be rounded, or lose its leading zero, on its way into the column."""
    stored, has_scale = f"cast({value} as {target['type']})", target["kind"] == "decimal" and "(" in target["type"]
    if kind in ("float", "decimal") and has_scale:
        return f"{stored} <> {value}"
    if kind == "text" and target["kind"] in ("integer", "decimal", "float"):
        matches, double = ("rlike", "double") if engine == "spark" else ("~", "double precision")
        is_code = f"{value} {matches} '^ *[-+]?0[0-9].*'"
        is_rounded = f"cast({stored} as {double}) <> cast({value} as {double})"
        return f"{is_code} or {is_rounded}" if has_scale or target["kind"] == "integer" else is_code
    return None


def fitted_items(
    table: Table, columns: Columns, there: Mapping[str, Mapping[str, str]], engine: str
) -> tuple[dict[str, str], list[tuple[str, str, Mapping[str, str]]]]:
    """What goes into each column of a table that exists, and the values to look at first."""
    known, items, risks = {name.lower(): column for name, column in there.items()}, {}, []
    for column in columns:
        target = there.get(column["name"]) or known.get(column["name"].lower())
        value = "`" + column["name"].replace("`", "``") + "`" if engine == "spark" else quoted(column["name"])
        if target is None:
            raise DqError(f"{table}: has no column {column['name']}. Nothing was written. Add it, or drop the table.")
        if (column["kind"], target["kind"]) in _LOSSES:
            raise DqError(
                f"{table}: its column {target['name']} is {target['type']}, which would cut short values of the type "
                f"{column['type']}. Nothing was written. Widen the column, or declare the field's type."
            )
        is_parsed = column["kind"] == "text" and target["kind"] != "text"
        items[target["sql"]] = f"cast({value} as {target['type']})" if is_parsed else value
        if is_changed := _is_changed(value, column["kind"], target, engine):
            risks.append((value, is_changed, target))
    return items, risks


def _write(
    cursor: Any,
    mark: str,
    table: Table,
    parts: list[str],
    query: str,
    items: dict[str, str] | None,
    load: Load,
    run_id: str,
) -> bool:
    def run(statement: str, *values: str) -> Any:
        """Where values go is marked with a null character, which no name holds."""
        escaped = statement.replace("%", "%%") if values and mark == "%s" else statement
        cursor.execute(escaped.replace("\0", mark), values or None)
        return cursor.fetchall() if statement.startswith("select") else None

    name, ledger = (".".join(map(quoted, [*parts[:-1], last])) for last in (parts[-1], _LEDGER))
    if len(parts) > 1 and not run("select 1 from information_schema.schemata where schema_name = \0", parts[0]):
        run(f"create schema if not exists {quoted(parts[0])}")
    run(
        f"create table if not exists {ledger} (table_name text, load_key text, digest text, run_id text, "
        "written_at timestamptz default current_timestamp, primary key (table_name, load_key))"
    )
    if items is None or table.mode == "overwrite":
        run(f"delete from {ledger} where table_name = \0", parts[-1])
    found = run(f"select digest from {ledger} where table_name = \0 and load_key = \0", parts[-1], load.key)
    if load.is_among(found[0][0] if found else None, table):
        return False
    noted = (parts[-1], load.key, load.digest, run_id)
    run(f"insert into {ledger} (table_name, load_key, digest, run_id) values (\0, \0, \0, \0)", *noted)
    if items is None:
        run(f"create table {name} as {query}")
        return True
    if table.mode == "overwrite":
        run(f"delete from {name}")
    run(f"insert into {name} ({', '.join(items)}) select {', '.join(items.values())} from ({query}) as dq_rows")
    return True
