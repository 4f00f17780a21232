"""The checks that bring their own SQL."""

from typing import Any

from dq_runner.formats.checks import Check
from dq_runner.formats.entries import Entry
from dq_runner.formats.soda.limits import SQL_SIGNS, Limits
from dq_runner.model.rules import TableName


def failing_condition(condition: str) -> Check:
    return Check("ROW_CONDITION", (), {"condition": condition, "fails_if_true": True})


def failing_query(query: str) -> Check:
    return Check("SQL_ASSERTION", (), {"sql": query, "expect": "ROW_COUNT"})


def of_one_column(query: str, entry: Entry) -> Check:
    """SodaCL takes the last cell that is not null, and dq the first, so only a query of one column means the same to both."""
    selects = getattr(_parsed(query), "selects", [])
    if len(selects) > 1:
        raise entry.problem(
            f"the query gives {len(selects)} columns, of which Soda takes the last that is not null. Select only that one"
        )
    return Check("SQL_ASSERTION", (), {"sql": query})


def groups_beyond(query: str, column: str, limits: Limits) -> Check:
    """The rows of a query whose `column` does not meet the limits. A null meets none."""
    tests = [f"{column} {SQL_SIGNS[name]} {limit}" for name, limit in limits.items() if name in SQL_SIGNS]
    for name, signs in (("outside", ("<=", ">=")), ("strictly_outside", ("<", ">"))):
        if pair := limits.get(name):
            tests.append(f"({column} {signs[0]} {pair[0]} or {column} {signs[1]} {pair[1]})")
    rows = f"select * from (\n{query.strip().rstrip(';')}\n) as dq_groups"
    return Check("SQL_ASSERTION", (), {"sql": f"{rows} where not coalesce({' and '.join(tests)}, false)"})


def first_table(query: str) -> TableName | None:
    from sqlglot import exp

    if (tree := _parsed(query)) is None:
        return None
    local = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    tables = [table for table in tree.find_all(exp.Table, bfs=False) if table.name and table.name.lower() not in local]
    return TableName.of([part.name for part in tables[0].parts]) if tables else None


def _parsed(query: str) -> Any:
    """None if SQLGlot cannot read it. The engine may."""
    import sqlglot

    for dialect in ("duckdb", "bigquery"):
        try:
            return sqlglot.parse_one(query.strip().rstrip(";"), dialect=dialect)
        except (sqlglot.errors.SqlglotError, RecursionError):
            continue
    return None
