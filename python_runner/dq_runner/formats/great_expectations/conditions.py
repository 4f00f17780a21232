"""`row_condition` as a predicate. It is an object, or a text such as `col("age") > 18` or pandas' `age > 18`."""

import ast
import re
from typing import Any

from dq_runner.formats.checks import IS_NULL, Predicate, all_of, any_of, negated, of_field
from dq_runner.formats.entries import Entry, as_value

_TESTS = {"<": "less_than", "<=": "at_most", ">": "greater_than", ">=": "at_least"}
_SIGNS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_SIGNS |= {ast.In: "IN", ast.NotIn: "NOT_IN"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_NULL_TESTS = {"isnull": True, "isna": True, "notnull": False, "notna": False, "isnotnull": False}
_TOKEN = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|`([^`]*)`|[&|~]""")
_LONGEST = 2000


class _NotUnderstood(Exception):
    pass


def row_condition(kwargs: Entry, *, is_pandas: bool) -> Predicate | None:
    """To pandas, a null differs from every value. To SQL that is unknown, and the row is left out."""
    given = kwargs.get("row_condition")
    if given in (None, ""):
        return None
    try:
        if isinstance(given, dict):
            return _of_object(kwargs.child("row_condition"), is_pandas)
        return _of_text(str(given), is_pandas or kwargs.label("condition_parser") == "pandas")
    except (_NotUnderstood, SyntaxError, ValueError, TypeError, RecursionError):
        raise kwargs.problem(
            'dq cannot read this `row_condition`. Compare columns with values, as in col("age") > 18', "row_condition"
        ) from None


def _of_object(entry: Entry, is_pandas: bool) -> Predicate:
    kind = entry.word("type", ("comparison", "nullity", "and", "or", "pass_through"))
    if kind in ("and", "or"):
        return (all_of if kind == "and" else any_of)(_of_object(one, is_pandas) for one in entry.children("conditions"))
    if kind == "pass_through":
        return _of_text(entry.need("pass_through_filter"), is_pandas)
    column = entry.child("column").need("name")
    if kind == "nullity":
        return _nullity(column, entry.flag("is_null"))
    return _comparison(column, entry.need("operator").upper(), entry.get("parameter"), is_pandas)


def _nullity(column: str, is_null: bool) -> Predicate:
    return of_field(column, IS_NULL if is_null else negated(IS_NULL))


def _comparison(column: str, sign: str, value: Any, is_pandas: bool) -> Predicate:
    values = list(value) if isinstance(value, list | tuple | set) else [value]
    if None in values or sign not in _SIGNS.values() or (sign in _TESTS and values != [value]):
        raise _NotUnderstood
    if sign in _TESTS:
        return of_field(column, {_TESTS[sign]: as_value(value)})
    test: Predicate = {"in": list(map(as_value, values))}
    if sign in ("!=", "NOT_IN"):
        test = negated(test) if is_pandas else all_of([negated(IS_NULL), negated(test)])
    return of_field(column, test)


def _of_text(text: str, is_pandas: bool) -> Predicate:
    """It is parsed as Python, and never run. In pandas, & and | bind as loosely as `and` and `or`."""

    def as_python(token: re.Match[str]) -> str:
        return token[1] or (f"col({token[2]!r})" if token[2] else {"&": " and ", "|": " or ", "~": " not "}[token[0]])

    if len(text) > _LONGEST:
        raise _NotUnderstood
    return _of_node(ast.parse(f"({_TOKEN.sub(as_python, text)})", mode="eval").body, is_pandas)


def _of_node(node: ast.expr, is_pandas: bool) -> Predicate:
    match node:
        case ast.BoolOp(op, values):
            return (all_of if isinstance(op, ast.And) else any_of)(_of_node(one, is_pandas) for one in values)
        case ast.UnaryOp(ast.Not(), operand) if is_pandas:
            return negated(_of_node(operand, is_pandas))
        case ast.Compare(left, ops, rights):
            pairs = zip([left, *rights], ops, rights, strict=False)
            return all_of(_of_pair(first, _SIGNS.get(type(op), ""), second, is_pandas) for first, op, second in pairs)
        case ast.Call(ast.Attribute(value, method), []) if method.lower() in _NULL_TESTS and _column(value):
            return _nullity(str(_column(value)), _NULL_TESTS[method.lower()])
        case ast.Call(ast.Attribute(value, "isin"), [values]):
            return _of_pair(value, "IN", values, is_pandas)
    raise _NotUnderstood


def _of_pair(left: ast.expr, sign: str, right: ast.expr, is_pandas: bool) -> Predicate:
    if (column := _column(left)) is not None and (other := _column(right)) is not None:
        return _of_two_columns(column, sign, other, is_pandas)
    if column is not None:
        return _comparison(column, sign, _value(right), is_pandas)
    if (column := _column(right)) is None or sign not in _MIRRORED:
        raise _NotUnderstood
    return _comparison(column, _MIRRORED[sign], _value(left), is_pandas)


def _of_two_columns(first: str, sign: str, second: str, is_pandas: bool) -> Predicate:
    if sign not in _MIRRORED or not is_pandas:
        raise _NotUnderstood
    test = of_field(first, {_TESTS.get(sign, "equal_to"): {"field": second}})
    return negated(test) if sign == "!=" else test


def _column(node: ast.expr) -> str | None:
    match node:
        case ast.Name(name) | ast.Call(ast.Name("col"), [ast.Constant(str(name))]):
            return name
    return None


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Call(ast.Name("date"), [ast.Constant(str(text))]):
            return text
    return ast.literal_eval(node)
