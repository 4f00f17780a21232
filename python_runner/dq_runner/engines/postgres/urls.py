"""PostgreSQL's addresses. libpq parses them, so a URL means to dq what it means to psql."""

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from dq_runner.engines.connection import Connection
from dq_runner.errors import DqError

_SEARCH_PATH = re.compile(r"(?<=[?&])(?:search_path|currentSchema)=([^&]*)&?")
"""dq's and JDBC's option for the schemas to search, which libpq does not know."""


def postgres(name: str, default_schema: str | None = None, **given: Any) -> Connection:
    """A connection from separate settings. What is not given comes from libpq's variables and defaults."""
    settings = {"type": "postgres"} | {key: value for key, value in given.items() if value not in (None, "")}
    for key in {"port", "connect_timeout"} & settings.keys():
        if not re.fullmatch(r"[\d,]+", text := str(settings[key]).strip()):
            raise DqError(f"Connection {name}: its {key} must be a whole number. Correct it.")
        settings[key] = int(text) if text.isdecimal() else text  # several hosts have a port each
    return Connection(name, settings, default_schema)


def from_url(name: str, address: str) -> Connection:
    """`address` is what follows `postgresql://`."""
    from psycopg2 import ProgrammingError
    from psycopg2.extensions import parse_dsn

    paths = [unquote(path) for path in _SEARCH_PATH.findall(address)]
    address = _SEARCH_PATH.sub("", address).rstrip("?&")
    address = re.sub(r"@(?=[^/?]*@)", "%40", address)  # libpq would end a password at its first @
    try:
        settings = parse_dsn(f"postgresql://{address}")
        if not re.fullmatch(r"[\d,]*", settings.get("port", "")):
            raise ProgrammingError
    except (ProgrammingError, ValueError) as error:
        # libpq's own message quotes the address, and with it the password.
        option = re.search(r'invalid URI query parameter: "(\w+)"', str(error))
        raise DqError(
            f"Connection {name}: PostgreSQL has no connection option '{option[1]}'. Correct or remove it."
            if option
            else f"Connection {name}: the address is not of the form postgresql://user:password@host:port/database. "
            "Write characters such as / ? % in a password as %2F %3F %25, or set PGPASSWORD."
        ) from None
    return postgres(name, None, search_path=paths[-1] if paths else None, **settings)


def libpq_options(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a target's keys that libpq knows. A dbt target has others too, such as `threads`."""
    from psycopg2 import ProgrammingError
    from psycopg2.extensions import make_dsn

    options: dict[str, Any] = {"fallback_application_name": "dq"}
    if "PGCONNECT_TIMEOUT" not in os.environ:
        options["connect_timeout"] = 10
    for key, value in settings.items():
        try:
            make_dsn(**{key: value})
        except ProgrammingError:
            continue
        if value not in (None, ""):
            options[key] = value
    return options
