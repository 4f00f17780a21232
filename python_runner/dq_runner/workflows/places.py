"""Whether a connection reaches the table that history has results of, and not a namesake in another database."""

from collections.abc import Sequence

from dq_runner.connections import Connection
from dq_runner.history.store import HistoryStore
from dq_runner.macros.host import open_host


class Places:
    """It asks each database once."""

    def __init__(self) -> None:
        self._home: dict[str, str] | None = None
        self._known: dict[tuple[Connection, tuple[str, ...]], tuple[str, str]] = {}

    def reaches(
        self,
        history: HistoryStore,
        connection: Connection,
        names: Sequence[str],
        table_key: str,
        *,
        in_schema: bool = False,
    ) -> bool:
        """`names` stand before the table's own. The table must be in their database and, `in_schema`, in their schema."""
        if self._home is None:
            with history.open_existing() as opened:
                self._home = opened.macros.history_home()
        if (asked := (connection, tuple(names))) not in self._known:
            with open_host(connection) as host:
                location = host.macros.table_location([*names, "dq_any_table"]) or {}
                place = host.macros.table_keys(location, "table", self._home)["place_key"] or ""
            self._known[asked] = place.removesuffix(location["schema"]), f"{place}."
        database, schema = self._known[asked]
        return table_key.startswith(schema if in_schema else database)
