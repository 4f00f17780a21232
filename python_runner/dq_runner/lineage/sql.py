"""Which columns of which tables feed each column of a query, as SQLGlot resolves them."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope

from dq_runner.engines import CASELESS_DIALECT, USUAL_DIALECT
from dq_runner.lineage.graph import SQL_REFERENCE, TABLE_LEVEL, Column, Input, Shape, Table, Uneven
from dq_runner.lineage.rewrites import MAY_BE_NO_COLUMN, in_plain_form
from dq_runner.schema.types import ColumnType, from_sql

_UNKNOWN = "dq unknown column"
"""Stands in for the columns of a table that nothing declares, so that `*` can still be expanded."""
NO_COLUMNS = """rowid ctid xmin xmax tableoid filename _partitiontime _partitiondate _table_suffix _file_name _metadata user
    current_role current_schema sysdate level rownum year quarter month week day hour minute second millisecond epoch""".split()  # noqa: SIM905
"""Names that SQL may use like a column's, although no table lists them."""
_SPELT, _RENAMED = "dq_spelt", "dq_renamed"
"""Note on a name how it was written, and on a query that a list gives its columns new names."""
_Origin = tuple[str, str, bool]
"""A table's key, a column, and whether the value is passed on unchanged."""

logging.getLogger("sqlglot").setLevel(logging.ERROR)


@dataclass(frozen=True, slots=True)
class Query:
    tree: Any
    """None for SQL that cannot be parsed."""

    @classmethod
    def parse(cls, sql: str, dialect: str | None) -> "Query":
        try:
            known = dialect if dialect and sqlglot.Dialect.get(dialect) else None
            trees = [tree for tree in sqlglot.parse(sql, read=known) if tree and not isinstance(tree, exp.Semicolon)]
        except (SqlglotError, RecursionError):
            return cls(None)
        tree = in_plain_form(trees[0]) if len(trees) == 1 else None
        return cls(tree if isinstance(tree, exp.Query) else None)

    def table_names(self) -> list[tuple[str, ...]]:
        try:
            return [name_parts(table) for table in _real_tables(self.tree)] if self.tree else []
        except SqlglotError:
            return []

    def shape(self, find: Callable[[tuple[str, ...]], Table | None], rate: Callable[[str], str]) -> Shape | None:
        """None if it cannot be resolved. `find` looks up a dotted name; `rate` gives a table key's confidence."""
        try:
            return _Resolver(self.tree.copy(), find).shape(rate) if self.tree else None
        except (SqlglotError, RecursionError):
            return None


def name_parts(table: exp.Table) -> tuple[str, ...]:
    return tuple(part.lower() for part in (table.catalog, table.db, table.name) if part)


def is_doubtful(column: exp.Column) -> bool:
    """Whether what reads as a column may be a function's schema or a lambda's variable."""
    return bool(column.meta.get(MAY_BE_NO_COLUMN) or column.find_ancestor(exp.Comprehension, exp.Lambda))


def spellings(tree: Any) -> dict[str, str]:
    """How a query writes each name, by its lower case. A column's spelling goes before an alias's, then a quoted one."""
    names = sorted(tree.find_all(exp.Identifier), key=lambda name: (isinstance(name.parent, exp.Column), name.quoted))
    return {name.name.lower(): name.name for name in names}


def _real_tables(tree: Any) -> list[exp.Table]:
    """The tables that a query names, other than its own common table expressions."""
    return [
        table
        for scope in traverse_scope(tree)
        for table in scope.tables
        if isinstance(table.this, exp.Identifier)
        and (table.db or table.name.lower() not in {name.lower() for name in scope.cte_sources})
    ]


class _Resolver:
    def __init__(self, tree: Any, find: Callable[[tuple[str, ...]], Table | None]) -> None:
        self.spelling = spellings(tree)
        for name in tree.find_all(exp.Identifier):
            name.meta[_SPELT] = name.name
        for named in tree.find_all(exp.CTE, exp.Subquery):
            if named.alias_column_names:
                named.this.unnest().meta[_RENAMED] = True
        self.tables: dict[str, Table] = {}
        schema: dict[str, Any] = {}
        for number, node in enumerate(_real_tables(tree)):
            table, stand_in = find(name_parts(node)), f"dq_table_{number}"
            columns = table.columns if table else {}
            if table:
                self.tables[stand_in] = table
                self.spelling = {name: column.name for name, column in columns.items()} | self.spelling
            names = [*columns, _UNKNOWN] if not (table and columns) or table.shape.is_partial else list(columns)
            schema[stand_in] = dict.fromkeys((f'"{name}"' for name in names), "text")
            if not node.alias:
                node.set("alias", exp.TableAlias(this=node.this.copy()))
            for part, value in (("this", exp.to_identifier(stand_in)), ("db", None), ("catalog", None)):
                node.set(part, value)
        for column in tree.find_all(exp.Column):
            column.meta["written"] = True
        self.tree = qualify(
            tree,
            dialect=CASELESS_DIALECT,
            schema=schema,
            validate_qualify_columns=False,
            allow_partial_qualification=True,
        )
        self.scopes = {id(scope.expression): scope for scope in traverse_scope(self.tree)}
        self.known: dict[tuple[int, int], list[_Origin]] = {}
        self.names: dict[int, list[str]] = {}
        self.ordered: dict[int, bool] = {}
        self.unplaced: dict[tuple[str, str], None] = {}
        """Each table's key and column that is taken by a position which is not known."""

    def shape(self, rate: Callable[[str], str]) -> Shape:
        root = self.tree.unnest()
        columns = []
        for position, name in enumerate(self._names(root)):
            if name not in (_UNKNOWN, "*"):
                origins = [origin for origin in self._output(root, position) if origin[1] != _UNKNOWN]
                inputs = tuple(Input(key, read, rate(key), same) for key, read, same in origins)
                columns.append(Column(self._spelt(root, position), inputs, self._stated(root, position)))
            else:
                self._output(root, position)  # notes what it takes by position
        named = [(key, name) for key, name, _ in self._references() if name != _UNKNOWN]
        uses = [Input(key, name, SQL_REFERENCE) for key, name in named if (key, name) not in self.unplaced]
        uses += [Input(key, None if name == _UNKNOWN else name, TABLE_LEVEL) for key, name in self.unplaced]
        unresolved = list(self._unresolved())
        # A name that cannot be placed may be a column of any table that has more columns than are known.
        uses += [
            Input(t.key, name, SQL_REFERENCE)
            for name, _ in unresolved
            for t in self.tables.values()
            if name in t.columns
        ]
        is_opaque = (
            self.tree.find(exp.Columns, exp.Pivot, exp.PositionalColumn)
            or any(
                not isinstance(star.parent, exp.Count) and not isinstance(star.parent, exp.Column)
                for star in self.tree.find_all(exp.Star)
            )
            or any(select.is_star for select in self.tree.find_all(exp.Select))
        )
        if is_opaque:
            uses += [Input(table.key, None, TABLE_LEVEL) for table in self.tables.values()]
        missing = tuple(dict.fromkeys(self.spelling.get(name, name) for name, is_sure in unresolved if is_sure))
        is_partial = bool(is_opaque) or _UNKNOWN in self._names(root)
        read_from = {read.table for read in (*uses, *(read for column in columns for read in column.inputs))}
        return Shape(
            tuple(columns),
            tuple(dict.fromkeys(uses)),
            is_partial=is_partial,
            missing=() if is_opaque else missing,
            counted=tuple(table.key for table in self.tables.values() if table.key not in read_from),
            is_ordered=self._is_ordered(root),
            by_position=tuple(dict.fromkeys(key for key, _ in self.unplaced)),
            uneven=() if is_opaque else tuple(self._uneven()),
        )

    def _uneven(self) -> Iterator[Uneven]:
        """`unnest` may make several columns of one struct, and a natural join one of two, so neither is counted."""
        if any(join.method for join in self.tree.find_all(exp.Join)) or any(
            item.find(exp.Explode, exp.Unnest) for select in self.tree.find_all(exp.Select) for item in select.selects
        ):
            return
        for node in self.tree.find_all(exp.SetOperation):
            sides = (node.this, node.expression)
            if not node.args.get("by_name") and all(map(self._is_ordered, sides)):
                narrow, wide = sorted(map(self._names, sides), key=len)
                if 0 < len(narrow) < len(wide):
                    yield Uneven(node.key, tuple(narrow), tuple(wide))

    def _spelt(self, query: Any, position: int) -> str:
        """A column's name as its own select writes it, or else as the table does from which `*` brings it."""
        query = query.unnest()
        name = self._names(query)[position]
        if isinstance(query, exp.SetOperation):
            side = query.this if name in self._names(query.this) else query.expression
            return self._spelt(side, self._names(side).index(name))
        item = query.selects[position]
        value = item.unalias()
        is_passed_on = isinstance(value, exp.Column) and value.name == name
        for written in (item.args.get("alias"), value.this if is_passed_on else None):
            if isinstance(written, exp.Identifier) and _SPELT in written.meta:
                return str(written.meta[_SPELT])
        source = self.scopes[id(query)].sources.get(value.table) if is_passed_on else None
        if isinstance(source, Scope) and isinstance(source.expression, exp.Query):
            if name in (names := self._names(source.expression)):
                return self._spelt(source.expression, names.index(name))
        elif isinstance(source, exp.Table) and (table := self.tables.get(source.name)) and name in table.columns:
            return table.columns[name].name
        return self.spelling.get(name, name)

    def _is_ordered(self, query: Any) -> bool:
        """Whether the positions of its columns are known. They are not if `*` brings along a table's that are not."""
        query = query.unnest()
        if isinstance(query, exp.SetOperation):
            sides = (query.this, query.expression) if query.args.get("by_name") else (query.this,)
            return all(map(self._is_ordered, sides))
        if id(query) not in self.ordered and isinstance(query, exp.Select):
            self.ordered[id(query)] = True  # ends the walk of a recursive query
            values = (select.unalias() for select in query.selects)
            starred = {one.table for one in values if isinstance(one, exp.Column) and not one.meta.get("written")}
            sources = self.scopes[id(query)].sources
            self.ordered[id(query)] = not query.is_star and all(self._has_order(sources.get(one)) for one in starred)
        return self.ordered.get(id(query), True)

    def _has_order(self, source: Any) -> bool:
        """The same of something in a `from`."""
        if isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier):
            return bool((table := self.tables.get(source.name)) and table.columns and table.is_ordered)
        return not isinstance(source, Scope) or self._is_ordered(source.expression)

    def _offered(self, source: Any) -> list[str]:
        """The names of the columns of something in a `from`."""
        if isinstance(source, exp.Table) and (table := self.tables.get(source.name)):
            names = [*source.alias_column_names, *list(table.columns)[len(source.alias_column_names) :]]
            return [*names, _UNKNOWN] if table.shape.is_partial or not names else names
        if isinstance(source, Scope) and isinstance(source.expression, exp.Query):
            return self._names(source.expression)
        return [_UNKNOWN]

    def _unresolved(self) -> Iterator[tuple[str, bool]]:
        """Each name that the text reads and that nothing in reach is known to have, and whether it surely is a missing column."""
        for scope in (scope for scope in self.scopes.values() if isinstance(scope.expression, exp.Select)):
            reach = _in_reach(scope)
            for column in scope.find_all(exp.Column):
                is_qualified = column.table in reach
                name = column.name if is_qualified or not column.table else column.table
                offered = [
                    own
                    for source in ([reach[column.table]] if is_qualified else reach.values())
                    for own in self._offered(source)
                ]
                clause = column.find_ancestor(exp.Select, exp.Order, exp.Group, exp.Having, exp.Qualify, exp.Distinct)
                is_output = (
                    not is_qualified and not isinstance(clause, exp.Select) and name in self._names(scope.expression)
                )
                if column.meta.get("written") and not (
                    column.is_star or is_output or name in reach or (is_qualified and name in offered)
                ):
                    yield name, not (is_doubtful(column) or name in (*offered, *NO_COLUMNS) or _UNKNOWN in offered)

    def _whole_row(self, node: Any, scope: Scope) -> Iterator[_Origin]:
        """What `to_json(t)` or `row(t.*)` reads: every column of t."""
        name = node.table if node.is_star else "" if node.args.get("table") else node.name
        for column in self._offered(source) if (source := _in_reach(scope).get(name)) else ():
            yield from ((key, read, False) for key, read, _ in self._column(exp.column(column, name), scope))

    def _names(self, query: Any) -> list[str]:
        query = query.unnest()
        if not isinstance(query, exp.SetOperation):
            if id(query) not in self.names:
                self.names[id(query)] = [select.alias_or_name for select in query.selects]
            return self.names[id(query)]
        names = self._names(query.this)
        return list(dict.fromkeys(names + self._names(query.expression))) if query.args.get("by_name") else names

    @staticmethod
    def _stated(query: Any, position: int) -> ColumnType:
        value = query.selects[position].unalias() if position < len(query.selects) else None
        if isinstance(value, exp.Cast):
            return from_sql(value.to.sql(USUAL_DIALECT))
        return ColumnType("String") if isinstance(value, exp.Literal) and value.is_string else ColumnType()

    def _output(self, query: Any, position: int) -> list[_Origin]:
        query = query.unnest()
        if (memo := (id(query), position)) not in self.known:
            self.known[memo] = []  # ends the walk of a recursive query
            if query.meta.get(_RENAMED) and not self._is_ordered(query):
                for other in range(len(self._names(query))):
                    self._leave_unplaced(self._trace(query, other))
            else:
                self.known[memo] = list(dict.fromkeys(self._trace(query, position)))
        return self.known[memo]

    def _leave_unplaced(self, origins: Iterable[_Origin]) -> None:
        self.unplaced.update({(key, name): None for key, name, _ in origins})

    def _trace(self, query: Any, position: int) -> Iterator[_Origin]:
        if isinstance(query, exp.SetOperation) and query.args.get("by_name"):
            name = self._names(query)[position]
            for side in (query.this, query.expression) if isinstance(query, exp.Union) else (query.this,):
                if name in (names := self._names(side)):
                    yield from self._output(side, names.index(name))
        elif isinstance(query, exp.SetOperation):
            first, second = query.this, query.expression
            yield from self._output(first, position)
            if not isinstance(query, exp.Union):
                return
            count = len(self._names(second))
            if self._is_ordered(first) and self._is_ordered(second) and len(self._names(first)) == count:
                yield from self._output(second, position)
            else:
                self._leave_unplaced(origin for other in range(count) for origin in self._output(second, other))
        elif isinstance(query, exp.Select) and position < len(query.selects):
            yield from self._value(query.selects[position].unalias(), self.scopes[id(query)])

    def _value(self, value: Any, scope: Scope) -> Iterator[_Origin]:
        for node in value.walk(prune=lambda node: isinstance(node, exp.Select | exp.SetOperation)):
            if _is_row(node):
                yield from self._whole_row(node, scope)
            elif isinstance(node, exp.Column):
                yield from ((key, name, same and _passes(node, value)) for key, name, same in self._column(node, scope))
            elif isinstance(node, exp.Select | exp.SetOperation):
                for position in range(len(node.selects)):
                    yield from ((key, name, False) for key, name, _ in self._output(node, position))
            elif isinstance(node, exp.Window) and node.alias:
                for window in scope.expression.args.get("windows") or ():
                    if window.name == node.alias:
                        yield from ((key, name, False) for key, name, _ in self._value(window, scope))

    def _column(self, column: exp.Column, scope: Scope) -> Iterator[_Origin]:
        owner: Scope | None = scope
        while owner and column.table not in owner.sources:
            owner = owner.parent
        source: Any = owner.sources[column.table] if owner else None
        if isinstance(source, exp.Table) and source.name in self.tables:
            table, names = self.tables[source.name], source.alias_column_names
            known = list(table.columns.values())
            renamed = column.name in names[: len(known)]
            found = known[names.index(column.name)] if renamed else table.columns.get(column.name)
            if names and not table.is_ordered:
                self._leave_unplaced((table.key, name, False) for name in (_UNKNOWN, *(one.name for one in known)))
            else:
                yield table.key, found.name if found else column.name, True
        elif isinstance(source, Scope) and isinstance(source.expression, exp.Query):
            query = source.expression
            while isinstance(query.parent, exp.SetOperation):  # a recursive query sees only its first branch
                query = query.parent
            if column.name in (names := self._names(query)):
                yield from self._output(query, names.index(column.name))
        elif owner and source is not None:  # unnest, lateral and other functions that yield rows
            call = source.expression if isinstance(source, Scope) else source
            if (memo := (id(call), -1)) not in self.known:
                self.known[memo] = []
                self.known[memo] = [(key, name, False) for key, name, _ in self._value(call, owner)]
            yield from self.known[memo]

    def _references(self) -> Iterator[_Origin]:
        """What the text names, which is all but the columns that `*` brings along. Those count too where their
        number matters: in a union, under `distinct`, or under a list of new names."""
        for scope in self.scopes.values():
            selected = scope.expression.selects if isinstance(scope.expression, exp.Select) else ()
            projected = {id(select.unalias()) for select in selected}
            parent = scope.expression.parent
            by_position = isinstance(parent, exp.SetOperation) and not parent.args.get("by_name")
            needs_all = by_position or scope.outer_columns or scope.expression.args.get("distinct")
            for column in scope.columns:
                if column.meta.get("written") or needs_all or id(column) not in projected:
                    yield from self._column(column, scope)
            for node in filter(_is_row, scope.find_all(exp.Column, exp.TableColumn)):
                yield from self._whole_row(node, scope)


def _in_reach(scope: Scope) -> dict[str, Any]:
    """What a name in this scope can be a column of, by alias."""
    outer = (
        _in_reach(scope.parent)
        if scope.parent and (scope.is_subquery or scope.is_udtf or scope.can_be_correlated)
        else {}
    )
    return outer | {name: source for name, (_, source) in scope.selected_sources.items()} | dict(scope.lateral_sources)


def _is_row(node: Any) -> bool:
    """Whether a node may stand for a whole row."""
    return isinstance(node, exp.TableColumn) or (isinstance(node, exp.Column) and (node.is_star or not node.table))


def _passes(column: Any, value: Any) -> bool:
    """Whether an expression gives the column's value as it is, or one no longer."""
    node = column
    while node is not value:
        parent = node.parent
        keeps = (exp.Paren, exp.Coalesce, exp.Min, exp.Max, exp.Trim, exp.Upper, exp.Lower, exp.AnyValue)
        first = (exp.Nullif, exp.Window, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue)
        branch = isinstance(parent, exp.If | exp.Case) and node.arg_key != "this"
        if not (isinstance(parent, keeps) or branch or (isinstance(parent, first) and node.arg_key == "this")):
            return False
        node = parent
    return True
