"""The columns that a source must have although it does not declare them, as the models' SQL names them.

A name is followed back through each `*` that could have brought it along, from model to model, until it reaches a source.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from dq_runner.lineage.graph import SOURCE, Graph, Table
from dq_runner.lineage.sql import NO_COLUMNS, is_doubtful, name_parts, spellings

_Homes = frozenset[str] | None
"""The keys of the sources that a name could come from, with an empty one for any table that is no source. None if the name
is known to be there."""
_NOWHERE: _Homes = frozenset()
_ELSEWHERE: _Homes = frozenset([""])


@dataclass(frozen=True, slots=True)
class Inferred:
    columns: dict[str, dict[str, str]]
    """By a source's key, each further column under its name in lower case."""
    unplaced: list[tuple[str, str]]
    """Each model and name that it reads, which more than one table could have."""


@dataclass(frozen=True, slots=True)
class _Model:
    scopes: dict[int, Scope]
    root: Any
    find: Callable[[tuple[str, ...]], Table | None]
    spelling: dict[str, str]


def infer_columns(graph: Graph, complete: Collection[str]) -> Inferred:
    """`complete` are the keys of the sources whose columns are all known."""
    search = _Search(graph, complete)
    names = []
    for key, model in search.models.items():
        with suppress(SqlglotError, RecursionError):
            names += [(key, name, model.spelling[name], homes) for name, homes in search.names_in(model) if homes]
    columns: dict[str, dict[str, str]] = {}
    for _, name, spelt, homes in names:
        if len(homes) == 1 and homes != _ELSEWHERE:
            columns.setdefault(next(iter(homes)), {}).setdefault(name, spelt)
    unplaced = [
        (graph.tables[key].name, spelt)
        for key, name, spelt, homes in names
        if any(homes) and not any(name in columns.get(home, ()) for home in homes)
    ]
    return Inferred(columns, list(dict.fromkeys(unplaced)))


def _either(found: Sequence[_Homes]) -> _Homes:
    known = [homes for homes in found if homes is not None]
    return frozenset().union(*known) if len(known) == len(found) else None


class _Search:
    def __init__(self, graph: Graph, complete: Collection[str]) -> None:
        self.complete = complete
        self.models: dict[str, _Model] = {}
        self._found: dict[tuple[int, str], _Homes] = {}
        for key, read in graph.queries.items():
            query, find = read()
            if query.tree is None:
                continue
            spelling = spellings(query.tree)
            for name in query.tree.find_all(exp.Identifier):
                name.set("this", name.name.lower())
            with suppress(SqlglotError, RecursionError):
                scopes = {id(scope.expression): scope for scope in traverse_scope(query.tree)}
                self.models[key] = _Model(scopes, query.tree, find, spelling)

    def names_in(self, model: _Model) -> Iterator[tuple[str, _Homes]]:
        for scope in model.scopes.values():
            for column in scope.find_all(exp.Column) if not isinstance(scope.expression, exp.SetOperation) else ():
                if isinstance(column.this, exp.Identifier) and not is_doubtful(column):
                    yield self._of_column(model, scope, column)
            for join in scope.expression.args.get("joins") or ():
                sources = _sources(scope)
                before = (
                    list(sources)[: list(sources).index(join.alias_or_name)] if join.alias_or_name in sources else []
                )
                for name in (one.name for one in join.args.get("using") or () if before):
                    yield name, self._in_source(model, sources[join.alias_or_name], name)
                    yield name, _either([self._in_source(model, sources[alias], name) for alias in before])

    def _of_column(self, model: _Model, scope: Scope, column: exp.Column) -> tuple[str, _Homes]:
        levels = list(_levels(scope))
        for sources in levels:
            if column.table in sources:
                return column.name, self._in_source(model, sources[column.table], column.name)
        name = column.parts[0].name  # in `address.city`, the column is address
        is_row = column.name == name and any(name in sources for sources in levels)
        if is_row or name in NO_COLUMNS or _is_own_output(scope, column, name):
            return name, None
        found = (_either([self._in_source(model, one, name) for one in sources.values()]) for sources in levels)
        return name, next((homes for homes in found if homes != _NOWHERE), _NOWHERE)

    def _in_source(self, model: _Model, source: Any, name: str) -> _Homes:
        """`source` is something in a `from`."""
        node = source.expression if isinstance(source, Scope) else source
        if renamed := source.outer_columns if isinstance(source, Scope) else source.alias_column_names:
            return None if name in renamed else _NOWHERE
        if isinstance(node, exp.Query):
            return self._in_query(model, node, name)
        table = model.find(name_parts(node)) if isinstance(node, exp.Table) else None
        if table is None:
            return _ELSEWHERE
        if other := self.models.get(table.key):
            return self._in_query(other, other.root, name)
        if name in table.columns:
            return None
        if table.layer == SOURCE:
            return _NOWHERE if table.key in self.complete else frozenset([table.key])
        return _ELSEWHERE if table.shape.is_partial else _NOWHERE

    def _in_query(self, model: _Model, query: Any, name: str) -> _Homes:
        query = query.unnest()
        if (memo := (id(query), name)) not in self._found:
            self._found[memo] = _NOWHERE  # ends the walk of a recursive query
            is_select = isinstance(query, exp.Select)
            self._found[memo] = (self._in_select if is_select else self._in_branches)(model, query, name)
        return self._found[memo]

    def _in_branches(self, model: _Model, query: Any, name: str) -> _Homes:
        """A union has the names of its first branch, unless it goes by name."""
        if not isinstance(query, exp.SetOperation):
            return _ELSEWHERE
        sides = (query.this, query.expression) if query.args.get("by_name") else (query.this,)
        return _either([self._in_query(model, side, name) for side in sides])

    def _in_select(self, model: _Model, query: exp.Select, name: str) -> _Homes:
        sources = _sources(model.scopes[id(query)]) if id(query) in model.scopes else {}
        found: list[_Homes] = []
        for item in query.selects:
            if not isinstance(star := item.this if isinstance(item, exp.Column) else item, exp.Star):
                found.append(None if item.alias_or_name == name else _NOWHERE)
                continue
            renames = star.args.get("rename") or ()
            dropped = [*(star.args.get("except_") or star.args.get("except") or ()), *(one.this for one in renames)]
            if name in (one.alias for one in renames):
                return None
            if name not in (one.name for one in dropped):
                behind = [one for alias, one in sources.items() if item is star or alias == item.text("table")]
                found += [self._in_source(model, source, name) for source in behind]
        return _either(found)


def _sources(scope: Scope) -> dict[str, Any]:
    return {alias: source for alias, (_, source) in scope.selected_sources.items()}


def _levels(scope: Scope) -> Iterator[dict[str, Any]]:
    """What a name in this scope can be a column of, by alias: the scope's own tables first, then those around it."""
    yield _sources(scope)
    if scope.parent and (scope.is_subquery or scope.is_udtf or scope.can_be_correlated):
        for sources in _levels(scope.parent):
            yield {alias: source for alias, source in sources.items() if source is not scope}


def _is_own_output(scope: Scope, column: exp.Column, name: str) -> bool:
    """Whether a name may be one that its own select has given to a value by then."""
    if not isinstance(select := scope.expression, exp.Select):
        return False
    part: Any = column
    while part.parent and part.parent is not select:
        part = part.parent
    earlier = select.selects[: part.index] if part.arg_key == "expressions" else select.selects
    return any(isinstance(item, exp.Alias) and item.alias == name for item in earlier)
