"""Finds the columns in which a contract's transformations leave the clear text of a masked field."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from dq_runner.errors import DqError
from dq_runner.model.rules import Step

_WHOLE_ROW = "*"


def copies_of(masked: Collection[str], steps: Sequence[Step]) -> dict[str, str]:
    """By lower-case name, each column that is made from a masked field, or that one is made from, with that field.

    Raises DqError if a step hides where a masked field goes.
    """
    if not masked:
        return {}
    links = [link for step in steps for link in _links(step, masked)]
    found = {name.lower(): name for name in masked}
    for backwards in (True, False):
        for new, sources in reversed(links) if backwards else links:
            if backwards and new in found:
                found |= {source: found[new] for source in sources - {_WHOLE_ROW} if source not in found}
            elif not backwards and new not in found and (used := sources & {*found, _WHOLE_ROW}):
                found[new] = found.get(min(used)) or min(masked)
    if _WHOLE_ROW in found:
        raise DqError(
            f"A transformation may pass on the masked field {found[_WHOLE_ROW]} in a column whose name dq cannot tell. "
            "Give each column of its SQL a name with AS, and list the columns of a union."
        )
    return {name: field for name, field in found.items() if name not in map(str.lower, masked)}


def _links(step: Step, masked: Collection[str]) -> Iterator[tuple[str, set[str]]]:
    """Each column that the step makes, with those that it reads for that. `*` stands for a name that is not known."""
    if step.query:
        import sqlglot

        try:
            yield from _links_in(sqlglot.parse_one(step.query, dialect="duckdb"))
        except sqlglot.errors.SqlglotError:
            yield _WHOLE_ROW, {name.lower() for name in masked}
    yield from ((new.lower(), {old.lower()}) for old, new in step.rename.items())


def _links_in(query: Any) -> Iterator[tuple[str, set[str]]]:
    from sqlglot import exp

    tables = {name.lower() for one in query.find_all(exp.Table, exp.Subquery) for name in (one.name, one.alias)}

    def read_by(value: Any) -> set[str]:
        columns = list(value.find_all(exp.Column))
        names = {part.name.lower() for column in columns for part in column.parts[:-1]} - tables
        names |= {column.name.lower() for column in columns}
        unnamed = value.find_all(exp.Star, exp.Columns, exp.PositionalColumn)
        is_whole = any(not isinstance(star.parent, exp.Count) for star in unnamed)
        is_whole |= any(column.name.lower() in tables and not column.table for column in value.find_all(exp.Column))
        return names | ({_WHOLE_ROW} if is_whole else set())

    for node in query.walk(bfs=False):
        if isinstance(node, exp.Pivot) or (isinstance(node, exp.TableAlias) and node.columns):
            yield _WHOLE_ROW, read_by(node.parent)
    for node in reversed(list(query.walk())):  # the innermost first
        if isinstance(node, exp.Alias):
            yield node.alias.lower(), read_by(node.this)
        elif isinstance(node, exp.Select) and not node.find_ancestor(exp.Alias, exp.Where, exp.Having, exp.Qualify):
            unnamed = [one for one in node.expressions if not isinstance(one, exp.Alias | exp.Column | exp.Star)]
            yield from ((_WHOLE_ROW, read_by(one)) for one in unnamed)
        elif isinstance(node, exp.SetOperation) and not node.args.get("by_name"):
            first, second = node.left.selects, node.right.selects
            stars = [any(one.is_star for one in side) for side in (first, second)]
            if any(stars) and (not all(stars) or query.find(exp.Subquery, exp.CTE) or len(first) + len(second) > 2):
                yield _WHOLE_ROW, {_WHOLE_ROW}
            for named, other in zip(first, second, strict=False):
                if not named.is_star:
                    yield named.alias_or_name.lower(), read_by(other)
