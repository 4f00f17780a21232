"""Finds the columns that a transformation would change again if it ran a second time."""

from collections.abc import Iterator
from typing import Any

from dq_runner.model.rules import Step


def changed_each_time(step: Step) -> Iterator[str]:
    import sqlglot
    from sqlglot import exp

    try:
        query = sqlglot.parse_one(str(step.query), dialect="duckdb")
    except sqlglot.errors.SqlglotError:
        return
    for item in query.find_all(exp.Alias):
        name = step.rename.get(item.alias, item.alias)
        is_from_itself = any(column.name.lower() == name.lower() for column in item.this.find_all(exp.Column))
        if is_from_itself and not _only_cleans(item.this.unnest()):
            yield name


def _only_cleans(value: Any) -> bool:
    """Whether doing it again changes nothing, as with trimming, or with a mapping whose results are not mapped on."""
    from sqlglot import exp

    if isinstance(value, exp.Case) and value.this is not None:
        mapping = {one.this.name: one.args["true"] for one in value.args["ifs"]}
        is_closed = all(
            isinstance(new, exp.Literal | exp.Null) and mapping.get(new.name, new) == new for new in mapping.values()
        )
        return is_closed and value.args.get("default") == value.this
    plain = (exp.Column, exp.Identifier, exp.Paren, exp.Literal, exp.Null, exp.Boolean, exp.DataType, exp.DataTypeParam)
    cleaning = (exp.Cast, exp.Trim, exp.Lower, exp.Upper, exp.Coalesce, exp.Nullif, exp.Abs, exp.Round)
    return all(isinstance(node, (*plain, *cleaning, exp.Replace, exp.RegexpReplace)) for node in value.walk())
