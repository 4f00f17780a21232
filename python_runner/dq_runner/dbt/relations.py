"""What a test's macros get from `ref()`, `source()` and `adapter.get_columns_in_relation`."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dq_runner.engines.dbt_columns import DbtColumn
from dq_runner.macros.host import MacroHost
from dq_runner.macros.templates import NeedsDbt, StandIn

_PART = r'"(?:[^"]|"")+"|`[^`]+`|[\w$-]+'
_KINDS_OF_PART = ("database", "schema", "identifier")
_ONLY_IN_DBT_1 = ("literal", "can_expand_to", "string_type", "numeric_type", "is_struct")
"""The methods of a column that dbt 2 is not known to share."""


@Mapping.register  # as dbt's is, which macros test for
class Relation(StandIn):
    def __init__(
        self, text: str, *, whole_name: str | None = None, note: Callable[[str], None] = lambda name: None, **parts: Any
    ) -> None:
        """`text` is `whole_name` less the parts that `include` has left out. `note` is told each such spelling."""
        super().__init__("relation", render=lambda: text, include=self._include, get=self._get, **parts)
        self._text, self._whole_name, self._note, self._parts = text, whole_name or text, note, parts
        self._included = dict.fromkeys(_KINDS_OF_PART, True)

    def __str__(self) -> str:  # type: ignore[override]
        return self._text

    def _include(self, database: Any = None, schema: Any = None, identifier: Any = None) -> "Relation":
        name = whole_name(self)
        if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}", name):
            raise NeedsDbt("leaves out a part of a name that is not a table's")
        given = zip(_KINDS_OF_PART, (database, schema, identifier), strict=True)
        included = self._included | {kind: is_in for kind, is_in in given if is_in is not None}
        written = dict(zip(reversed(_KINDS_OF_PART), reversed(re.findall(_PART, name)), strict=False))
        if any(is_in and kind not in written for kind, is_in in zip(_KINDS_OF_PART, (database, schema), strict=False)):
            raise NeedsDbt("asks for a part of a table's name that the manifest leaves out")
        text = ".".join(written[kind] for kind in _KINDS_OF_PART if included[kind] and kind in written)
        if included["identifier"]:
            self._note(text)
        relation = Relation(text, whole_name=name, note=self._note, **self._parts)
        relation._included = included
        return relation

    def _get(self, key: str, default: Any = None) -> Any:
        """dbt-utils tells a relation from a text by the end of the name of its class."""
        if key != "metadata":
            raise NeedsDbt(f"uses relation.get('{key}')")
        return {"type": StandIn("the class of a relation", endswith="Relation".endswith)}


def whole_name(relation: Relation) -> str:
    return relation._whole_name


def read_columns(host: MacroHost, name: str) -> list[DbtColumn]:
    """The columns of the relation of this quoted name, read within the transaction that the host has open.

    There are none if it is missing, or if dq cannot tell what the engine's dbt adapter would say.
    """
    query = host.engine.dbt_columns_query(name)
    rows = host.in_transaction.attempt({"prefix": ""}, query)["rows"] if query else None
    columns = [host.engine.dbt_column(*row) for row in rows or ()]
    return columns if all(column.is_the_same_in_every_version for column in columns) else []


class Columns:
    """Answers `adapter.get_columns_in_relation`. It reads each table once, so keep it only while no table can change."""

    def __init__(self, host: MacroHost) -> None:
        self._host = host
        self._known: dict[str, list[DbtColumn]] = {}

    def of(self, name: str) -> list[DbtColumn]:
        if name not in self._known:
            self._known[name] = read_columns(self._host, name)
        if not self._known[name]:
            raise NeedsDbt(f"asks for the columns of {name}, which only dbt can tell")
        return self._known[name]


class _Column(StandIn):
    def __getitem__(self, name: str) -> Any:
        """Filters such as `map(attribute=...)` try this first."""
        return getattr(self, name)


def for_macros(columns: Sequence[DbtColumn], listing: str, dbt_version: str) -> list[StandIn]:
    """Whatever else a macro asks of one of these is left to dbt. `listing` is the adapter's macro that reads columns."""
    lacking = () if dbt_version.startswith("1.") else _ONLY_IN_DBT_1
    return [
        _Column("column", **{name: getattr(one, name) for name in one.known_names(listing) if name not in lacking})
        for one in columns
    ]
