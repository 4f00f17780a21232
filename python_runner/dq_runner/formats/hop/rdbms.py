"""The database connections in a Hop project's `metadata/rdbms`."""

import os
from pathlib import Path

from dq_runner.connections import Connection, from_url
from dq_runner.engines.mysql.urls import mysql
from dq_runner.engines.postgres.urls import postgres
from dq_runner.errors import DqError
from dq_runner.formats.hop.project import HopProject

_PREFIX = "Encrypted "
_SEED_VARIABLE = "HOP_TWO_WAY_PASSWORD_ENCODER_SEED"
_DEFAULT_SEED = "0933910847463829827159347601486730416058"
_KEYS = ("hostname", "port", "databaseName", "username", "password", "manualUrl")


def connection(project: HopProject, name: str) -> Connection | None:
    """The project's connection of that name, or None if it has none."""
    if name not in project.metadata_files("rdbms"):
        return None
    path, document = project.metadata("rdbms", name)
    override = f"Pass --connect {name}=URL, or add a dbt target named {name}."
    try:
        ((plugin, raw),) = document["rdbms"].items()
        stated = [str(raw.get(key) or "") for key in _KEYS]
        preferred = str((raw.get("attributes") or {}).get("PREFERRED_SCHEMA_NAME") or "")
    except (KeyError, ValueError, AttributeError):
        raise DqError(f"{path}: `rdbms` must hold the settings of one database type. {override}") from None
    if stated[-1]:
        stated[:3] = "", "", ""  # a manual URL replaces them, so their variables need no value
    # Filled in as one text, so that one message names every missing variable.
    host, port, database, user, password, url, schema = project.resolve("\0".join([*stated, preferred]), path).split(
        "\0"
    )
    if plugin in ("DUCKDB", "SQLITE"):
        file = url.removeprefix(f"jdbc:{plugin.lower()}:") or database
        return Connection(name, from_url(name, file, Path(project.variables["PROJECT_HOME"])).settings, schema or None)
    is_mysql = plugin in ("MYSQL", "MARIADB") or url.startswith(("jdbc:mysql:", "jdbc:mariadb:"))
    if not is_mysql and plugin not in ("POSTGRESQL", "GREENPLUM") and not url.startswith("jdbc:postgresql:"):
        raise DqError(f"{path}: dq cannot use Hop's connections of type {plugin}. {override}")
    settings = dict(from_url(name, url).settings) if url else {"host": host, "port": port, "dbname": database}
    login = {"user": user, "password": _reveal(password, project, path)}
    settings |= {key: value for key, value in login.items() if value}
    return (mysql if is_mysql else postgres)(name, schema or None, **settings)


def _reveal(password: str, project: HopProject, path: Path) -> str:
    """Hop's default encoder hides a password as the exclusive or of its bytes and a seed."""
    if not password.startswith(_PREFIX):
        return password
    if not (digits := password.removeprefix(_PREFIX).strip()):
        return ""
    try:
        seed = int(project.variables.get(_SEED_VARIABLE) or os.environ.get(_SEED_VARIABLE) or _DEFAULT_SEED)
        number = int(digits, 16) ^ seed
        return number.to_bytes((number.bit_length() + 8) // 8, signed=True).lstrip(b"\0").decode()
    except ValueError:
        raise DqError(f"{path}: its password cannot be decoded. Set {_SEED_VARIABLE}, or use a variable.") from None
