"""From what a user types, or writes in a dbt target, to a connection."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dq_runner.engines.connection import Connection
from dq_runner.engines.mysql import urls as mysql_urls
from dq_runner.engines.postgres import urls
from dq_runner.engines.reservations import first_bytes
from dq_runner.errors import DqError


def is_address(given: str) -> bool:
    """Whether an option that takes NAME|URL has a URL or a file. What may hold a password is never taken for a name."""
    return bool(re.search(r"[/\\]|:.*@|password *=|\.(duck(db)?|ddb|db|sqlite3?)$", given, re.IGNORECASE))


def from_url(name: str, url: str, base: Path = Path()) -> Connection:
    """`postgresql://…`, `mysql://…`, or the path of a DuckDB or SQLite file, which is taken from `base`."""
    scheme, separator, rest = url.strip().removeprefix("jdbc:").partition("://")
    if separator and scheme.lower().partition("+")[0] in ("postgres", "postgresql"):
        return urls.from_url(name, rest)
    if separator and scheme.lower().partition("+")[0] in mysql_urls.SCHEMES:
        return mysql_urls.from_url(name, rest)
    if separator and scheme.lower() not in ("duckdb", "sqlite"):
        raise DqError(
            f"Connection {name}: {scheme}:// is not an address dq reads. Give postgresql://user@host:port/database, "
            "mysql://user@host:port/database or the path of a DuckDB or SQLite file; "
            "reach another engine through a dbt target (--profiles-dir)."
        )
    if not separator and re.search(r":[^/\\]*@|password *=", url):  # not shown, as it may hold a password
        raise DqError(
            f"Connection {name}: its address is not a URL. Write it as postgresql://USER:PASSWORD@HOST/DATABASE."
        )
    path = (base / Path(rest.partition("?")[0] if separator else url).expanduser()).absolute()
    try:
        is_sqlite = first_bytes(path, 15) == b"SQLite format 3"
    except OSError:
        is_sqlite = scheme.lower() == "sqlite"
    return Connection(name, {"type": "sqlite" if is_sqlite else "duckdb", "path": str(path)})


def from_target(name: str, target: Mapping[str, Any], where: object) -> Connection:
    """A target of profiles.yml, with its Jinja filled in. `where` is that file."""
    settings = dict(target)
    if "type" not in settings:
        raise DqError(f"{where}: the target {name} has no `type`. Add it.")
    if settings["type"] in mysql_urls.SCHEMES:
        return mysql_urls.from_target(name, settings)
    if settings["type"] == "postgres":
        aliases = {"database": "dbname", "pass": "password"}
        settings = {aliases.get(key, key): value for key, value in settings.items()}
        for key in sorted({"host", "user", "dbname"} - settings.keys()):
            raise DqError(f"{where}: the target {name} has no `{key}`. Add it.")
    return Connection(name, settings, settings.get("schema") or settings.get("dataset"))
