"""PostgreSQL's spelling of common functions of other engines that SQLGlot passes on unchanged."""

import re
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import UnsupportedError

_SECONDS = {"MICROSECOND": "0.000001", "MILLISECOND": "0.001", "SECOND": 1, "MINUTE": 60, "HOUR": 3600, "DAY": 86400}


def _form(template: str, *operands: Any) -> Any:
    """The template with its columns a and b replaced."""
    by_name = dict(zip("ab", operands, strict=False))
    return sqlglot.parse_one(template, dialect="postgres").transform(
        lambda node: exp.paren(by_name[node.name]) if isinstance(node, exp.Column) else node
    )


def _rewritten(node: Any) -> Any:
    if isinstance(node, exp.TimestampDiff) and (seconds := _SECONDS.get(node.text("unit").upper())):
        return _form(f"trunc(extract(epoch from a - b) / {seconds})", node.this, node.expression)
    if isinstance(node, exp.EndsWith):
        return _form("(right(a, length(b)) = b)", node.this, node.expression)
    if isinstance(node, exp.IsNan):
        return _form("(cast(a as double precision) = 'NaN')", node.this)
    if isinstance(node, exp.IsInf):
        return _form("(abs(cast(a as double precision)) = 'Infinity')", node.this)
    if isinstance(node, exp.CurrentDatetime) and not node.this:
        return _form("(current_timestamp at time zone 'UTC')")
    if isinstance(node, exp.Round) and node.args.get("decimals"):
        return _form("round(cast(a as numeric), b)", node.this, node.args["decimals"])
    if isinstance(node, exp.CountIf):  # a sum over no rows would be null
        return _form("count(case when a then 1 end)", node.this)
    if isinstance(node, exp.RegexpLike | exp.RegexpFullMatch):
        return _match(node)
    return node


def _match(node: Any) -> Any:
    """PostgreSQL's `~` finds a part, and takes RE2's word boundary for a backspace."""
    pattern, flags = node.expression, node.args.get("flag") or node.args.get("options")
    if flags and flags.name not in ("i", "c"):
        raise UnsupportedError(f"PostgreSQL has no match with the flags {flags.name}")
    if pattern.is_string or isinstance(pattern, exp.RawString):
        boundaries = {r"\b": r"\y", r"\B": r"\Y", r"\z": r"\Z"}
        pattern = exp.Literal.string(re.sub(r"\\.", lambda found: boundaries.get(found[0], found[0]), pattern.name))
    is_whole = isinstance(node, exp.RegexpFullMatch) or node.args.get("full_match")
    operator = "~*" if flags and flags.name == "i" else "~"
    return _form(f"(a {operator} ('^(?:' || b || ')$'))" if is_whole else f"(a {operator} b)", node.this, pattern)


def for_postgres(tree: Any) -> Any:
    root = exp.Paren(this=tree)
    for node in reversed(list(tree.walk())):  # operands before what holds them
        if (rewritten := _rewritten(node)) is not node:
            node.replace(rewritten)
    return root.this
