"""Refuses a load whose contract's transformations would change values in a way that nobody meant."""

from collections.abc import Collection, Iterator
from typing import Any

from dq_runner.errors import DqError
from dq_runner.rules import POST, Step, Subject


def refuse_changing_twice(subject: Subject) -> None:
    """A quarantine holds its rows as transformed, and a release transforms them again."""
    has_post_rules = any(rule.stage == POST and rule.severity == "BLOCKING" for rule in subject.rules)
    for step in subject.pipeline.steps if subject.pipeline else ():
        for name in _changed_each_time(step) if step.query and (step.stage < POST or has_post_rules) else ():
            raise DqError(
                f"{subject.key}: the transformation {step.name} changes the column {name}, which the quarantine holds "
                "as changed, so a release would change it twice. Nothing was written. Release with a copy of the contract "
                "that lacks this transformation."
            )


def _changed_each_time(step: Step) -> Iterator[str]:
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


def refuse_lost_zeros(subject: Subject, names: Collection[str]) -> None:
    """These columns were read as numbers by a guess, and the transformations do not pass their texts on."""
    for name in names:
        raise DqError(
            f"{subject.key}: the column {name} has values such as 1.9 and 1.10, which may be numbers or texts. Nothing was "
            "written. Declare its type."
        )
