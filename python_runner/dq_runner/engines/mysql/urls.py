"""The addresses of MySQL and MariaDB, as the `mysql` client, SQLAlchemy, JDBC and dbt-mysql write them."""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from dq_runner.engines.connection import Connection
from dq_runner.errors import DqError, choices

SCHEMES = ("mysql", "mariadb")
_OPTIONS = {
    "user": "user",
    "password": "password",
    "socket": "unix_socket",
    "unixsocket": "unix_socket",
    "sslmode": "ssl_mode",
    "sslca": "ssl_ca",
    "sslcert": "ssl_cert",
    "sslkey": "ssl_key",
}
"""The setting for each option of a URL, whose name is in lower case and without - and _."""
_CLIENT_OPTIONS = (
    *("allowpublickeyretrieval", "autoreconnect", "characterencoding", "charset", "connectiontimezone"),
    *("connecttimeout", "defaultfetchsize", "rewritebatchedstatements", "servertimezone", "tinyint1isbit"),
    *("usecursorfetch", "uselegacydatetimecode", "useunicode", "zerodatetimebehavior"),
)
"""Options that tell another client how to fetch and convert values. They do not bear on dq."""
_SSL_MODES = ("disabled", "preferred", "required", "verify_ca", "verify_identity")
_MARIADB_SSL_MODES = {"disable": "disabled", "trust": "required", "verify_full": "verify_identity"}


def mysql(name: str, default_schema: str | None = None, **given: Any) -> Connection:
    """A connection from separate settings. Which of the two servers it is, the server itself says."""
    settings = {key: value for key, value in given.items() if value not in (None, "")} | {"type": "mysql"}
    if "port" in settings:
        if not str(settings["port"]).strip().isdecimal():
            raise DqError(f"Connection {name}: its port must be a whole number. Correct it.")
        settings["port"] = int(settings["port"])
    if "ssl_mode" in settings:
        mode = str(settings["ssl_mode"]).lower().replace("-", "_")
        settings["ssl_mode"] = mode = _MARIADB_SSL_MODES.get(mode, mode)
        if mode not in _SSL_MODES:
            raise DqError(f"Connection {name}: its ssl_mode cannot be '{mode}'. {choices(mode, _SSL_MODES)}")
    return Connection(name, settings, default_schema)


def from_url(name: str, address: str) -> Connection:
    """`address` is what follows `mysql://`."""
    try:
        url = urlsplit(f"//{address}", allow_fragments=False)
        settings: dict[str, Any] = {"host": url.hostname, "port": url.port, "dbname": unquote(url.path[1:])}
        if "@" in url.path or (not url.username and "@" in url.query.partition("=")[0]):
            raise ValueError
    except ValueError:  # its message may quote a part of the password
        raise DqError(
            f"Connection {name}: the address is not of the form mysql://user:password@host:port/database. "
            "Write characters such as / ? [ % in a password as %2F %3F %5B %25, or set MYSQL_PWD."
        ) from None
    settings |= {"user": unquote(url.username or ""), "password": unquote(url.password or "")}
    return mysql(name, **settings | _options(name, dict(parse_qsl(url.query))))


def _options(name: str, given: Mapping[str, str]) -> dict[str, str]:
    settings, switches = {}, {}
    for option, value in given.items():
        key = option.lower().replace("_", "").replace("-", "")
        if key in _OPTIONS:
            settings[_OPTIONS[key]] = value
        elif key in ("usessl", "requiressl", "verifyservercertificate"):
            switches[key] = value.lower() == "true"
        elif key not in _CLIENT_OPTIONS:
            raise DqError(
                f"Connection {name}: dq has no MySQL connection option '{option}'. "
                "Remove it, or use socket, ssl_mode, ssl_ca, ssl_cert or ssl_key."
            )
    if switches.get("verifyservercertificate"):
        settings.setdefault("ssl_mode", "verify_ca")
    elif switches.get("usessl") or switches.get("requiressl"):
        settings.setdefault("ssl_mode", "required")
    return settings


def from_target(name: str, target: Mapping[str, Any]) -> Connection:
    """A target of dbt-mysql, whose `schema` is the database."""
    aliases = {"server": "host", "username": "user", "pass": "password", "database": "dbname"}
    settings = {aliases.get(key, key): value for key, value in target.items() if key != "name"}
    return mysql(name, **settings | {"dbname": target.get("schema") or settings.get("dbname")})


def driver_options(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `pymysql.connect`. Without a mode, TLS is used if the server offers it."""
    options = {key: settings[key] for key in ("host", "port", "unix_socket") if key in settings}
    options |= {
        "database": settings.get("dbname"),
        "user": settings.get("user") or os.environ.get("MYSQL_USER"),
        "password": str(settings.get("password") or os.environ.get("MYSQL_PWD", "")).encode(),
    }
    usual = "verify_ca" if "ssl_ca" in settings else "required" if "ssl_cert" in settings else "preferred"
    mode = settings.get("ssl_mode", "disabled" if settings.get("ssl_disabled") else usual)
    if mode in ("disabled", "preferred"):
        return options | {"ssl_disabled": mode == "disabled"}
    import ssl

    context = ssl.create_default_context(cafile=settings.get("ssl_ca"))
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # the certificates that MySQL makes for itself do not meet it
    context.check_hostname = mode == "verify_identity"
    context.verify_mode = ssl.CERT_NONE if mode == "required" else ssl.CERT_REQUIRED
    if "ssl_cert" in settings:
        context.load_cert_chain(settings["ssl_cert"], settings.get("ssl_key"))
    return options | {"ssl": context}
