"""One history, as a place that the macros can be called on."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from dq_runner.connections import Connection
from dq_runner.engines import is_unwritten
from dq_runner.errors import DqError
from dq_runner.macros.calls import ByName, HistoryCalls, Row
from dq_runner.macros.host import MacroHost, open_host


class NoHistory(DqError):
    """No run has been stored there yet."""


@dataclass(frozen=True, slots=True)
class Opened:
    host: MacroHost
    place: Mapping[str, Any]

    @property
    def macros(self) -> HistoryCalls:
        return ByName(lambda macro, *arguments: self.host.call(macro, self.place, *arguments))

    def select(
        self, name: str, wanted: Mapping[str, str | Sequence[str]], order: str | None = None, limit: int | None = None
    ) -> list[Row]:
        """The rows of a table or view in which each column of `wanted` has that value, or one of those."""
        return self.macros.select_history(name, wanted, order, limit)

    def view(self, name: str, **wanted: Sequence[str]) -> list[Row]:
        """A view's rows in this environment, as today's macros define it, from the stored rows that have the `wanted` values."""
        return self.macros.select_narrowed(name, {"environment": [self.place["environment"]], **wanted})


@dataclass(frozen=True, slots=True)
class HistoryStore:
    connection: Connection
    schema: str = "dv_ops"
    environment: str = "default"
    create: bool = True
    database: str | None = None
    """Another database that the connection reaches."""

    def __str__(self) -> str:
        return f"{self.schema} at {self.connection.address}"

    @property
    def is_unwritten_file(self) -> bool:
        return self.connection.file is not None and is_unwritten(self.connection.file)

    @contextmanager
    def open(self, *, writable: bool = False) -> Iterator[Opened]:
        with open_host(self.connection, writable=writable) as host:
            yield Opened(host, {key: getattr(self, key) for key in ("schema", "environment", "create", "database")})

    @contextmanager
    def open_existing(self, *, writable: bool = False) -> Iterator[Opened]:
        """As `open`, for work that makes no sense without earlier runs."""
        absent = NoHistory(
            f"There is no history in {self}. Run with --persist first, or check --history and --history-schema."
        )
        if self.is_unwritten_file:
            raise absent
        with self.open(writable=writable) as opened:
            if not (version := opened.macros.inspect_history()["version"]):
                raise absent
            yield Opened(opened.host, {**opened.place, "version": version})
