"""Writes the one query that evaluates the formulas of a table's tests."""

from collections.abc import Collection, Sequence

from dq_runner.dbt.counts import TABLE, Aggregate, Formula, columns_in

ROW_COUNT = Formula((Aggregate("count", None, ()),))


def all_of(conditions: Sequence[str]) -> str:
    return " and ".join(f"({condition})" for condition in conditions)


def aggregate_sql(aggregate: Aggregate) -> str:
    argument = aggregate.argument or "*"
    if aggregate.conditions:
        argument = f"case when {all_of(aggregate.conditions)} then {aggregate.argument or 1} end"
    return f"{aggregate.function}({'distinct ' * aggregate.is_distinct}{argument})"


def formula_sql(formula: Formula) -> str:
    """Only a lone count stands without parentheses, since the macros take what starts with `count(` to be one."""
    sql = "".join(part if isinstance(part, str) else aggregate_sql(part) for part in formula.parts)
    return sql if len(formula.parts) == 1 else f"({sql})"


def plain_scan(formulas: Sequence[Formula], table: str, where: str | None) -> str:
    return _select([formula_sql(formula) for formula in formulas], f"{table} as {TABLE}", where)


def columns_of(aggregate: Aggregate, dialect: str) -> set[str]:
    expressions = filter(None, (aggregate.argument, *aggregate.conditions))
    return {name for sql in expressions for name in columns_in(sql, dialect)}


def fits_grouped_scan(formula: Formula, keys: Collection[str], dialect: str) -> bool:
    """Counts add up over groups. Distinct values can be counted only of the columns that are grouped by."""
    return all(
        aggregate.function == "count" and (not aggregate.is_distinct or columns_of(aggregate, dialect) <= set(keys))
        for aggregate in formula.aggregates
    )


def grouped_scan(
    formulas: Sequence[Formula], table: str, where: str | None, keys: dict[str, list[str]], dialect: str
) -> str:
    """A faster scan of a large table: what depends only on columns with few values is evaluated once for each group.

    `keys` holds, for each such column, its quoted name and anything else that must be equal within a group.
    """
    partial_counts: dict[str, str] = {}

    def over_groups(aggregate: Aggregate) -> str:
        if aggregate.is_distinct:
            return aggregate_sql(aggregate)
        if columns_of(aggregate, dialect) <= keys.keys():
            counted = f"case when {aggregate_sql(aggregate).removeprefix('count')} is not null then dq_rows end"
            counted = counted if aggregate.argument or aggregate.conditions else "dq_rows"
        else:
            counted = partial_counts.setdefault(aggregate_sql(aggregate), f"dq_part_{len(partial_counts)}")
        return f"cast(coalesce(sum({counted}), 0) as bigint)"

    items = ["".join(part if isinstance(part, str) else over_groups(part) for part in one.parts) for one in formulas]
    inner = [spellings[0] for spellings in keys.values()]
    inner += ["count(*) as dq_rows", *(f"{sql} as {name}" for sql, name in partial_counts.items())]
    groups = f"select {', '.join(inner)}\nfrom {table} as {TABLE}" + (f"\nwhere {where}" if where else "")
    groups += "\ngroup by " + ", ".join(sql for spellings in keys.values() for sql in spellings)
    return _select(items, f"(\n{groups}\n) as {TABLE}", None)


def binding_check(queries: Sequence[str]) -> str:
    """A query that reads nothing, and fails if the engine would refuse any of these.

    A formula leaves out what does not bear on the count, such as a misspelt column in a select list.
    """
    return "\nunion all\n".join(f"select 1 as n from (\n{query}\n) as dq_test where 1 = 0" for query in queries)


def _select(items: Sequence[str], source: str, where: str | None) -> str:
    listed = ",\n  ".join(f"{sql} as dq_{position}" for position, sql in enumerate(items))
    return f"select\n  {listed}\nfrom {source}" + (f"\nwhere {where}" if where else "")
