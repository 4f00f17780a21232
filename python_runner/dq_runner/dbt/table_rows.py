"""Finds the rows of a table that are behind a test's failures, where the test itself gives values, counts or a few columns."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from dq_runner.dbt.clauses import NotSimple, Select, expression_of, read_select
from dq_runner.dbt.counts import TABLE, asks_for_repeats, formula_of, selection_of
from dq_runner.engines import engine_named

_REFERENCES = [
    re.compile(shape.replace(" ", r"\s+"), re.DOTALL | re.IGNORECASE)
    for shape in (
        r"with child as \((?P<child>.+)\), parent as \((?P<parent>.+)\) select from_field from child left join parent "
        r"on child\.from_field = parent\.(?P<key>to_field) where parent\.to_field is null",
        r"with left_table as \((?P<child>.+)\), right_table as \((?P<parent>.+)\), exceptions as \( "
        r"select left_table\.id, right_table\.id as right_id from left_table left join right_table "
        r"on left_table\.id = right_table\.(?P<key>id) where right_table\.id is null \) select \* from exceptions",
    )
]
"""dbt's `relationships` and dbt-utils' `relationships_where`."""


def rows_of_table(sql: str, table: str | None, engine: str) -> str:
    """As `rows_behind`, for a test as dbt has compiled it and a table as dbt names it; or else the test's own query."""
    names = [table, table.partition(".")[2] or table] if table else []
    return rows_behind(sql, names, engine_named(engine).sql_dialect) or sql


def rows_behind(sql: str, tables: Iterable[str], dialect: str | None) -> str | None:
    """A query for whole rows of the table that the test judges, which is the first of `tables` that fits.

    None if the test has another shape than a filter, a list of values, a search for repeats or a reference.
    """
    for table in tables if dialect and TABLE not in sql.lower() else ():
        with suppress(NotSimple):
            if condition := _condition(sql.strip(), table, dialect or ""):
                return f"select * from {table} as {TABLE} where {condition}"
    return None


def _condition(sql: str, table: str, dialect: str) -> str | None:
    for shape in _REFERENCES:
        if found := shape.fullmatch(sql):
            key, kept = _one_value(_read(found["child"], table, dialect), dialect)
            parents = f"(select {found['key']} as dq_key from ({found['parent']}) as dq_parent) as dq_parents"
            return f"{kept} and not exists (select 1 from {parents} where dq_parents.dq_key = ({key}))"
    formula = formula_of(sql, table, dialect)
    if not isinstance(formula, str) and len((counted := formula.failing_rows or formula).parts) == 1:
        return counted.aggregates[0].condition or "1 = 1"
    select = _read(sql, table, dialect)
    if not (select.having and asks_for_repeats(expression_of(select.having, dialect)) and select.items):
        return None
    if select.group_by not in (("1",), (select.items[0].sql,)) or select.is_distinct:
        return None
    key, kept = _one_value(replace(select, items=select.items[:1], group_by=(), having=None), dialect)
    rows = f"from {table} as {TABLE} where {kept}"
    repeats = f"({key}) in (select {key} {rows} group by 1 having count(*) > 1)"
    if f"({key} is not null)" not in kept:  # null is a group too
        repeats = f"({repeats} or ({key}) is null and (select count(*) {rows} and ({key}) is null) > 1)"
    return f"{kept} and {repeats} order by {key}"


def _read(sql: str, table: str, dialect: str) -> Select:
    if sql.count(table) != 1:
        raise NotSimple("does not read exactly one table, once")
    return read_select(sql.replace(table, TABLE), dialect)


def _one_value(select: Select, dialect: str) -> tuple[str, str]:
    """The SQL of the one column that it selects, and of its filter."""
    values, conditions = selection_of(select, dialect)
    if len(values) != 1:
        raise NotSimple("does not select one value")
    return values[0], " and ".join(f"({condition})" for condition in conditions) or "1 = 1"
