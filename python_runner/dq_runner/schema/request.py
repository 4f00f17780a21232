"""Which catalog to open and how to validate it, as the command line and other programs state it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from dq_runner.connections import Connection, from_url, is_address
from dq_runner.errors import DqError
from dq_runner.schema.catalogs.base import Catalog
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.settings.schema import History


@contextmanager
def without_collector() -> Iterator[None]:
    """Parsed records and models hold no cycles, and looking for some in millions of objects costs more than parsing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def harvest_connection(history: History, catalog: Catalog) -> Connection:
    given = history.connection
    if given and is_address(given):
        return from_url("history", given)
    if given:
        return catalog.named_connection(given)
    has_ops = isinstance(catalog, HopCatalog) and "OPS" in catalog.project.metadata_files("rdbms")
    if has_ops or "ops" in {str(name).lower() for name in catalog.connections.given}:
        return catalog.named_connection("OPS")
    try:
        return catalog.named_connection(None)
    except DqError:
        raise DqError("No database is named for harvests. Pass --history NAME or --history URL.") from None
