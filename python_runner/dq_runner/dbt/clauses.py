"""Cuts a simple SELECT into its clauses, as pieces of the original text.

SQLGlot reads each piece, but never writes one: it would respell functions and casts, and the engine must see the SQL
that dbt would have sent.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokens import Token  # type: ignore[attr-defined]  # its own module differs between versions

_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE)
_CLAUSES = (TokenType.SELECT, TokenType.FROM, TokenType.WHERE, TokenType.GROUP_BY, TokenType.HAVING)
_NOT_SCALAR = (
    exp.From,
    exp.SetOperation,
    exp.Alias,
    exp.Window,
    exp.Columns,
    exp.Unnest,
    exp.Explode,
    exp.Placeholder,
    exp.PositionalColumn,
)


class NotSimple(Exception):
    """The query is more than filters and aggregates over one table. The message completes "The test ..."."""


@dataclass(frozen=True, slots=True)
class Item:
    """One entry of a select list."""

    sql: str
    name: str | None


@dataclass(frozen=True, slots=True)
class Select:
    source: "Select | str"
    """The query that it reads from, or the name of a table."""
    source_alias: str | None
    items: tuple[Item, ...] | None
    """None stands for `*`."""
    is_distinct: bool
    where: str | None
    group_by: tuple[str, ...]
    having: str | None


def tokens_of(sql: str, dialect: str) -> list[Token]:
    try:
        return Dialect.get_or_raise(dialect).tokenize(sql)
    except SqlglotError:
        raise NotSimple("has SQL that dq cannot read") from None


@lru_cache(maxsize=4096)
def expression_of(sql: str, dialect: str) -> exp.Expression:
    """The tree of one scalar expression. It is shared between callers, so do not change it."""
    try:
        (tree,) = Dialect.get_or_raise(dialect).parse_into(exp.Condition, sql)
    except (SqlglotError, ValueError, RecursionError):
        raise NotSimple("has a clause that a shared scan cannot hold, such as UNION, ORDER BY or LIMIT") from None
    if not isinstance(tree, exp.Expression) or tree.find(*_NOT_SCALAR) or _aggregates_in_subquery(tree):
        raise NotSimple("has a subquery, a window or a function that gives several rows")
    return tree


def _aggregates_in_subquery(tree: exp.Expression) -> bool:
    """A SELECT without FROM is otherwise just an expression of the row."""
    return any(select.find(exp.AggFunc) for select in tree.find_all(exp.Select))


def name_of(identifier: exp.Identifier, dialect: str) -> str:
    """A name as the engine compares it."""
    return Dialect.get_or_raise(dialect).normalize_identifier(identifier.copy()).name


def closing_position(tokens: Sequence[Token], opening: int) -> int:
    depth = 0
    for position in range(opening, len(tokens)):
        depth += (tokens[position].token_type in _OPENING) - (tokens[position].token_type in _CLOSING)
        if depth == 0:
            return position
    raise NotSimple("has a parenthesis that is not closed")


def outside_parentheses(tokens: Sequence[Token]) -> Iterator[int]:
    position = 0
    while position < len(tokens):
        if tokens[position].token_type in _OPENING:
            position = closing_position(tokens, position)
        else:
            yield position
        position += 1


def read_select(sql: str, dialect: str) -> Select:
    """The query, with each common table expression put where it is read."""
    return _Reader(sql, dialect).query(tokens_of(sql, dialect), {})


@dataclass(frozen=True, slots=True)
class _Reader:
    sql: str
    dialect: str

    def query(self, tokens: Sequence[Token], known: Mapping[str, Select]) -> Select:
        if tokens and tokens[0].token_type == TokenType.WITH:
            tokens, known = self._after_common_tables(tokens, known)
        clauses = self._clauses(tokens)
        if any(token.token_type == TokenType.ALL for token in clauses.get(TokenType.GROUP_BY, ())):
            raise NotSimple("has GROUP BY ALL")
        listed = clauses[TokenType.SELECT]
        is_distinct = listed[0].token_type == TokenType.DISTINCT
        listed = listed[is_distinct:]
        is_star = [token.token_type for token in listed] == [TokenType.STAR]
        source, source_alias = self._source(clauses[TokenType.FROM], known)
        return Select(
            source,
            source_alias,
            None if is_star else tuple(map(self._item, _parted_at_commas(listed))),
            is_distinct,
            self._expression(clauses[TokenType.WHERE]) if TokenType.WHERE in clauses else None,
            tuple(map(self._expression, _parted_at_commas(clauses.get(TokenType.GROUP_BY, [])))),
            self._expression(clauses[TokenType.HAVING]) if TokenType.HAVING in clauses else None,
        )

    def _after_common_tables(
        self, tokens: Sequence[Token], known: Mapping[str, Select]
    ) -> tuple[Sequence[Token], Mapping[str, Select]]:
        while tokens and tokens[0].token_type in (TokenType.WITH, TokenType.COMMA):
            if [token.token_type for token in tokens[2:4]] != [TokenType.ALIAS, TokenType.L_PAREN]:
                raise NotSimple("has a WITH clause that is recursive, materialized or names its columns")
            end = closing_position(tokens, 3)
            known = {**known, self._name(tokens[1]): self.query(tokens[4:end], known)}
            tokens = tokens[end + 1 :]
        return tokens, known

    def _clauses(self, tokens: Sequence[Token]) -> dict[TokenType, Sequence[Token]]:
        starts = [
            position
            for position in outside_parentheses(tokens)
            if tokens[position].token_type in _CLAUSES
            and not (position and tokens[position - 1].token_type == TokenType.DISTINCT)  # IS DISTINCT FROM
        ]
        kinds = [tokens[position].token_type for position in starts]
        pieces = [tokens[start + 1 : end] for start, end in zip(starts, [*starts[1:], len(tokens)], strict=False)]
        is_in_order = kinds == [kind for kind in _CLAUSES if kind in kinds]
        if not (is_in_order and tuple(kinds[:2]) == _CLAUSES[:2] and starts[0] == 0 and all(pieces)):
            raise NotSimple("is not a single SELECT")
        return dict(zip(kinds, pieces, strict=True))

    def _source(self, tokens: Sequence[Token], known: Mapping[str, Select]) -> tuple[Select | str, str | None]:
        source: Select | str
        if tokens[0].token_type == TokenType.L_PAREN:
            end = closing_position(tokens, 0)
            source, name, rest = self.query(tokens[1:end], known), None, tokens[end + 1 :]
        else:
            name, rest = self._name(tokens[0]), tokens[1:]
            source = known.get(name, name)
        if len(rest) == 2 and rest[0].token_type == TokenType.ALIAS:
            rest = rest[1:]
        if len(rest) > 1:
            raise NotSimple("joins, samples or limits what it reads")
        return source, self._name(rest[0]) if rest else name

    def _item(self, tokens: Sequence[Token]) -> Item:
        if len(tokens) > 2 and tokens[-2].token_type == TokenType.ALIAS:
            return Item(self._expression(tokens[:-2]), self._name(tokens[-1]))
        sql = self._expression(tokens)
        tree = expression_of(sql, self.dialect)
        is_column = isinstance(tree, exp.Column) and isinstance(tree.this, exp.Identifier)
        return Item(sql, name_of(tree.this, self.dialect) if is_column else None)

    def _expression(self, tokens: Sequence[Token]) -> str:
        if not tokens or any(token.token_type == TokenType.SEMICOLON for token in tokens):
            raise NotSimple("is not a single SELECT")
        sql = self.sql[tokens[0].start : tokens[-1].end + 1]
        for star in expression_of(sql, self.dialect).find_all(exp.Star):
            if not isinstance(star.parent, exp.Count):
                raise NotSimple("selects * together with other things")
        return sql

    def _name(self, token: Token) -> str:
        is_quoted = token.token_type == TokenType.IDENTIFIER
        if not (is_quoted or self.sql[token.start : token.end + 1].isidentifier()):
            raise NotSimple("reads something other than a table")
        return name_of(exp.Identifier(this=token.text, quoted=is_quoted), self.dialect)


def _parted_at_commas(tokens: Sequence[Token]) -> list[Sequence[Token]]:
    commas = [position for position in outside_parentheses(tokens) if tokens[position].token_type == TokenType.COMMA]
    bounds = zip([-1, *commas], [*commas, len(tokens)], strict=True)
    return [tokens[start + 1 : end] for start, end in bounds] if tokens else []
