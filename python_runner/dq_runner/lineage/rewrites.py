"""Rewrites SQL that reads columns in an unusual way into plain selects, whose columns can then be traced.

The result is never run. It only has to read the same columns, and give the same names.
"""

from typing import Any

from sqlglot import exp

MAY_BE_NO_COLUMN = "dq_may_be_no_column"
"""Marks a name that is a column only if some table has it."""


def in_plain_form(tree: Any) -> Any:
    for pivot in reversed(list(tree.find_all(exp.Pivot))):
        tree = _without_pivot(tree, pivot)
    for call in list(tree.find_all(exp.Dot)):
        _name_receiver(call)
    for star in list(tree.find_all(exp.Star)):
        _name_exceptions(star)
    return tree


def _name_receiver(call: exp.Dot) -> None:
    """In `b.abs()`, b is a column; in `util.abs(x)` it is a schema."""
    if isinstance(call.expression, exp.Func) and all(isinstance(n, exp.Dot | exp.Identifier) for n in call.this.walk()):
        names = [node.copy() for node in call.this.walk(bfs=False) if isinstance(node, exp.Identifier)]
        column = exp.column(names[1], names[0]) if len(names) > 1 else exp.column(names[0])
        column.meta[MAY_BE_NO_COLUMN] = True
        call.set("this", column)


def _name_exceptions(star: exp.Star) -> None:
    """`* exclude (b)` and `* replace (1 as b)` fail without b, just as a filter on it would."""
    names = [item.alias_or_name for key in ("except_", "except", "replace") for item in star.args.get(key) or ()]
    names += [item.this.name for item in star.args.get("rename") or ()]
    table = star.parent.table if isinstance(star.parent, exp.Column) else None
    if select := star.parent_select:
        for name in filter(None, names):
            select.where(exp.column(name, table or None).is_(exp.null()), copy=False)


def _without_pivot(tree: Any, pivot: exp.Pivot) -> Any:
    """A pivot whose columns depend on the data stays, and its query then counts as reading everything."""
    is_statement = pivot.arg_key != "pivots"
    source: Any = pivot.this if is_statement else pivot.parent
    made = _unpivoted(pivot) if pivot.args.get("unpivot") else _pivoted(pivot)
    if not made or source is None or len(source.args.get("pivots") or ()) > 1:
        return tree
    rows = source.copy()
    rows.set("pivots", None)
    group = pivot.args.get("group")
    taken = dict.fromkeys(column.name for value in made for column in value.find_all(exp.Column))
    rest = exp.Star(except_=[exp.column(name) for name in taken])
    select = exp.select(*([key.copy() for key in group.expressions] if group else [rest]), *made).from_(rows)
    if is_statement:
        select.set("with_", pivot.args.get("with_"))
        pivot.replace(select)
        return select if pivot is tree else tree
    alias = pivot.args.get("alias") or exp.TableAlias(this=exp.to_identifier(source.alias_or_name or "dq_pivot"))
    source.replace(exp.Subquery(this=select, alias=alias.copy()))
    return tree


def _made_of(name: str, parts: list[Any]) -> exp.Expression:
    value: exp.Expression = exp.Alias(
        this=exp.Anonymous(this="dq_made_of", expressions=[part.copy() for part in parts]),
        alias=exp.to_identifier(name),
    )
    return value


def _unpivoted(pivot: exp.Pivot) -> list[exp.Expression]:
    into, fields = pivot.args.get("into"), pivot.args.get("fields") or []
    if fields:
        label, listed = fields[0].this.name, fields[0].expressions
        values = [name.name for value in pivot.expressions for name in value.find_all(exp.Identifier)]
    else:
        label, listed = into.this.name if into else "name", pivot.expressions
        values = [value.name for value in into.expressions] if into else ["value"]
    if any(item.find(exp.Columns, exp.Star) for item in listed):
        return []
    groups = [list(item.find_all(exp.Column, bfs=False)) for item in listed]
    fed = [[column for group in groups for column in group[place :: len(values)]] for place in range(len(values))]
    return [_made_of(label, []), *map(_made_of, values, fed)]


def _pivoted(pivot: exp.Pivot) -> list[exp.Expression]:
    read = [
        *(value.unalias() for value in pivot.expressions),
        *(field.this for field in pivot.args.get("fields") or ()),
    ]
    is_dynamic = any(field.find(exp.Select, exp.PivotAny) for field in pivot.args.get("fields") or ())
    return [] if is_dynamic else [_made_of(name.name, read) for name in pivot.args.get("columns") or ()]
