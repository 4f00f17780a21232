"""Recognises a test whose number of rows is a formula of aggregates over one table, so that it can share a scan.

    select id from orders where id is null           the count of the rows where id is null
    select count(*) from orders having count(*) < 9  1 if the count of all rows is below 9, else 0

No list of known tests is needed: a test is taken apart layer by layer, from the table outward.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from sqlglot import TokenType, exp

from dq_runner.dbt.clauses import (
    NotSimple,
    Select,
    closing_position,
    expression_of,
    name_of,
    outside_parentheses,
    read_select,
    tokens_of,
)

TABLE = "dq_table"
"""What the formulas call the table."""

_AGGREGATES = frozenset(
    {"count", "sum", "min", "max", "avg", "median", "bool_and", "bool_or"}
    | {"stddev", "stddev_pop", "stddev_samp", "variance", "var_pop", "var_samp"}
)
"""They take one argument and ignore nulls, so a CASE around the argument does what a WHERE would."""
_COMPARISONS = (exp.In, exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Is)


@dataclass(frozen=True, slots=True)
class Aggregate:
    function: str
    argument: str | None
    """None stands for `*`."""
    conditions: tuple[str, ...]
    """It takes in only the rows that meet all of these."""
    is_distinct: bool = False

    @property
    def condition(self) -> str:
        return " and ".join(f"({condition})" for condition in self.conditions)

    def __str__(self) -> str:
        argument = f"case when {self.condition} then {self.argument or 1} end" if self.conditions else self.argument
        return f"{self.function}({'distinct ' * self.is_distinct}{argument or '*'})"


@dataclass(frozen=True, slots=True)
class Formula:
    parts: tuple[str | Aggregate, ...]
    """Joined, they are SQL for the number of rows that the test gives."""
    only_proves_zero: bool = False
    """If so, any other result says just that the test has to be run as it is."""
    failing_rows: "Formula | None" = None
    """For a test that counts values, the number of rows that have those values."""

    @property
    def aggregates(self) -> list[Aggregate]:
        return [part for part in self.parts if isinstance(part, Aggregate)]

    @property
    def sql(self) -> str:
        """Only a lone count stands without parentheses, since the macros take what starts with `count(` to be one."""
        sql = "".join(map(str, self.parts))
        return sql if len(self.parts) == 1 else f"({sql})"


@dataclass(frozen=True, slots=True)
class _Layer:
    """What a SELECT gives, in terms of the table's own columns."""

    grain: Literal["row", "value", "table"] = "row"
    """It has a row for each row of the table, for each value of `key`, or one in all."""
    columns: dict[str, str] | None = None
    """The SQL of each of its columns, by name. None stands for the table's own."""
    row_conditions: tuple[str, ...] = ()
    group_conditions: tuple[str, ...] = ()
    key: str = ""
    computed: tuple[str, ...] = ()
    """Every expression that was selected so far, other than columns and constants."""


def formula_of(sql: str, table: str, dialect: str) -> Formula | str:
    """The formula for a test of `table`, which is spelt as in the SQL, or why there is none."""
    if sql.count(table) != 1 or TABLE in sql.lower():
        return "does not read exactly one table, once"
    return _formula_of(sql.replace(table, TABLE), dialect)


@lru_cache(maxsize=4096)
def _formula_of(sql: str, dialect: str) -> Formula | str:
    """Without the table's name, most tests of a project have the same few texts."""
    try:
        return _formula(_layer(read_select(sql, dialect), dialect), dialect)
    except NotSimple as reason:
        return str(reason)


def columns_in(sql: str, dialect: str) -> set[str]:
    return {name_of(column.this, dialect) for column in expression_of(sql, dialect).find_all(exp.Column)}


def selection_of(select: Select, dialect: str) -> tuple[list[str], tuple[str, ...]]:
    """The named columns and the conditions of a query that only filters the table, in terms of the table's columns."""
    if (layer := _layer(select, dialect)).grain != "row":
        raise NotSimple("groups its rows")
    return list((layer.columns or {}).values()), layer.row_conditions


def _layer(select: Select, dialect: str) -> _Layer:
    if isinstance(select.source, Select):
        below = _layer(select.source, dialect)
    elif select.source.lower() == TABLE:
        below = _Layer()
    else:
        raise NotSimple("reads another table than its own")
    _refuse_aliases_in_clauses(select, dialect)

    def resolved(sql: str) -> str:
        return _resolved(sql, below.columns, select.source_alias, dialect)

    layer = below
    if select.where:
        if _has_aggregate(select.where, dialect):
            raise NotSimple("has an aggregate in its WHERE clause")
        layer = _filtered(layer, resolved(select.where))
    items = [resolved(item.sql) for item in select.items or ()]
    aggregates = select.having or any(_has_aggregate(item.sql, dialect) for item in select.items or ())
    if select.group_by or select.is_distinct or aggregates:
        layer = _grouped(layer, select, items, [resolved(key) for key in select.group_by], dialect)
        if select.is_distinct and (aggregates or select.group_by):
            raise NotSimple("groups its rows twice")
    if select.having:
        layer = _filtered(layer, resolved(select.having))
    if select.items is None:
        return layer
    named = [(item.name, sql) for item, sql in zip(select.items, items, strict=True) if item.name]
    if len(dict(named)) < len(named):
        raise NotSimple("selects two columns of one name")
    computed = tuple(sql for sql in items if not _is_plain(sql, dialect))
    return replace(layer, columns=dict(named), computed=layer.computed + computed)


def _filtered(layer: _Layer, condition: str) -> _Layer:
    if layer.grain == "row":
        return replace(layer, row_conditions=(*layer.row_conditions, condition))
    return replace(layer, group_conditions=(*layer.group_conditions, condition))


def _grouped(layer: _Layer, select: Select, items: list[str], group_by: list[str], dialect: str) -> _Layer:
    if layer.grain != "row" or select.items is None:
        raise NotSimple("groups its rows twice, or by every column")
    keys = items if select.is_distinct else group_by
    if not keys:
        return replace(layer, grain="table")
    key = items[0] if select.group_by == ("1",) else keys[0]
    if len(keys) > 1 or not isinstance(expression_of(key, dialect).unnest(), exp.Column):
        raise NotSimple("groups by something other than one column")
    return replace(layer, grain="value", key=key)


def _refuse_aliases_in_clauses(select: Select, dialect: str) -> None:
    """Engines differ on whether such a name means the alias or a column of the table."""
    clauses = filter(None, (select.where, select.having, *select.group_by))
    used = {name for clause in clauses for name in columns_in(clause, dialect)}
    if any(item.name in used and _column_name(item.sql, dialect) != item.name for item in select.items or ()):
        raise NotSimple("uses an alias in the SELECT that defines it")


def _column_name(sql: str, dialect: str) -> str | None:
    tree = expression_of(sql, dialect).unnest()
    return name_of(tree.this, dialect) if isinstance(tree, exp.Column) else None


def _is_plain(sql: str, dialect: str) -> bool:
    tree = expression_of(sql, dialect).unnest()
    is_count = isinstance(tree, exp.Count) and all(
        isinstance(part, exp.Count | exp.Star | exp.Distinct | exp.Paren | exp.Column | exp.Identifier)
        for part in tree.walk()
    )
    return is_count or isinstance(tree, exp.Column | exp.Literal | exp.Boolean | exp.Null)


def _is_text_constant(sql: str, dialect: str) -> bool:
    """As a column it is text. Written into a comparison it takes the other side's type, which may ignore case or padding."""
    return expression_of(sql, dialect).unnest().is_string


def _has_aggregate(sql: str, dialect: str) -> bool:
    return expression_of(sql, dialect).find(exp.AggFunc) is not None


def _resolved(sql: str, columns: dict[str, str] | None, alias: str | None, dialect: str) -> str:
    """The expression with each column of the layer below replaced by what it stands for."""
    edits: list[tuple[int, int, str]] = []
    for column in expression_of(sql, dialect).find_all(exp.Column):
        name, qualifier = column.this, column.args.get("table")
        is_located = all("start" in part.meta for part in column.parts)
        if not is_located or column.args.get("db") or (qualifier and name_of(qualifier, dialect) != alias):
            raise NotSimple("names a column in a way that dq cannot follow")
        if columns is None:
            edits += [(qualifier.meta["start"], qualifier.meta["end"], TABLE)] if qualifier else []
        elif (meaning := columns.get(name_of(name, dialect))) is None:
            raise NotSimple(f"uses {name.name}, which its source does not select")
        elif _is_text_constant(meaning, dialect):
            raise NotSimple(f"selects the constant {name.name}, which could take another type in a shared scan")
        else:
            edits.append(((qualifier or name).meta["start"], name.meta["end"], f"({meaning})"))
    # A name that SQLGlot did not take for a column would be left to mean the table's column of that name.
    renamed = {name.lower() for name, meaning in (columns or {}).items() if _column_name(meaning, dialect) != name}
    if renamed and expression_of(sql, dialect).find(exp.Lambda, exp.Comprehension):
        raise NotSimple("has a lambda, whose variable could hide a column of the table")
    for token in tokens_of(sql, dialect) if renamed else ():
        is_replaced = any(start <= token.start <= end for start, end, _ in edits)
        if token.text.lower() in renamed and token.token_type != TokenType.STRING and not is_replaced:
            raise NotSimple("names a column in a way that dq cannot follow")
    for start, end, text in sorted(edits, reverse=True):
        sql = sql[:start] + text + sql[end + 1 :]
    return sql


def _formula(layer: _Layer, dialect: str) -> Formula:
    conditions = layer.row_conditions + layer.group_conditions
    # What is computed and never looked at could still fail, or change the number of rows, as unnest() does.
    if not all(any(_is_part_of(sql, one, dialect) for one in conditions) for sql in layer.computed):
        raise NotSimple("selects an expression that it does not filter on")
    if layer.grain == "row":
        return Formula((Aggregate("count", None, conditions),))
    return _formula_of_values(layer, dialect) if layer.grain == "value" else _formula_of_table(layer, dialect)


def _is_part_of(sql: str, condition: str, dialect: str) -> bool:
    """Its text is not enough: `a / b` is no part of `a / b2 > 1`."""
    return sql in condition and expression_of(sql, dialect) in expression_of(condition, dialect).walk()


def _formula_of_values(layer: _Layer, dialect: str) -> Formula:
    """How many values meet a condition, as in accepted_values; or whether any is repeated, as in unique."""
    trees = [expression_of(condition, dialect) for condition in layer.group_conditions]
    if any(asks_for_repeats(tree) for tree in trees):
        rows = Aggregate("count", None, layer.row_conditions)
        values = Aggregate("count", layer.key, layer.row_conditions, is_distinct=True)
        return Formula((rows, " - ", values), only_proves_zero=True) if len(trees) == 1 else _too_much_of_groups()
    for tree in trees:
        # A comparison gives the same answer for all the rows of a group. A function may not: 1.0 and 1.00 are one group.
        is_compared = all(
            name_of(column.this, dialect) == _column_name(layer.key, dialect)
            and isinstance(_parent_beyond_parentheses(column), _COMPARISONS)
            for column in tree.find_all(exp.Column)
        )
        if not is_compared or tree.find(exp.AggFunc, exp.Anonymous, exp.Collate):
            _too_much_of_groups()
    conditions = layer.row_conditions + layer.group_conditions
    rows, present = Aggregate("count", None, conditions), Aggregate("count", layer.key, conditions)
    values = replace(present, is_distinct=True)
    parts = (values, " + case when ", rows, " > ", present, " then 1 else 0 end")  # null is a group too
    return Formula(parts, failing_rows=Formula((rows,)))


def _too_much_of_groups() -> Formula:
    raise NotSimple("has a condition on each group of rows")


def asks_for_repeats(tree: exp.Expression) -> bool:
    """Whether it is `count(*) > 1`."""
    if not isinstance(compared := tree.unnest(), exp.GT):
        return False
    counted = compared.this.unnest()
    is_row_count = isinstance(counted, exp.Count) and isinstance(counted.this, exp.Star)
    return is_row_count and compared.expression == exp.Literal.number(1)


def _parent_beyond_parentheses(column: exp.Column) -> object:
    parent = column.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    return parent


def _formula_of_table(layer: _Layer, dialect: str) -> Formula:
    """One row if a condition on aggregates holds, and none if not."""
    condition = " and ".join(f"({condition})" for condition in layer.group_conditions) or "1 = 1"
    parts = _parted_at_aggregates(condition, layer.row_conditions, dialect)
    around = expression_of("".join(part if isinstance(part, str) else "(0)" for part in parts), dialect)
    if len(parts) == 1 or around.find(exp.Column, exp.AggFunc, exp.Anonymous, exp.Filter, exp.WithinGroup):
        raise NotSimple("has an aggregate that dq does not know")
    return Formula(("case when ", *parts, " then 1 else 0 end"))


def _parted_at_aggregates(sql: str, conditions: tuple[str, ...], dialect: str) -> list[str | Aggregate]:
    tokens = tokens_of(sql, dialect)
    parts: list[str | Aggregate] = []
    done = 0
    for position, token in enumerate(tokens[:-1]):
        function = sql[token.start : token.end + 1].lower()
        if token.start < done or function not in _AGGREGATES or tokens[position + 1].token_type != TokenType.L_PAREN:
            continue
        end = closing_position(tokens, position + 1)
        inside = tokens[position + 2 : end]
        is_distinct = bool(inside) and inside[0].token_type == TokenType.DISTINCT
        inside = inside[is_distinct:]
        if not inside or any(inside[one].token_type == TokenType.COMMA for one in outside_parentheses(inside)):
            raise NotSimple("has an aggregate that dq does not know")
        argument = sql[inside[0].start : inside[-1].end + 1]
        if argument != "*" and _has_aggregate(argument, dialect):
            raise NotSimple("has an aggregate of an aggregate")
        parts += [
            sql[done : token.start],
            Aggregate(function, None if argument == "*" else argument, conditions, is_distinct),
        ]
        done = tokens[end].end + 1
    return [*parts, sql[done:]]
