"""Empty databases on real engines, behind one small interface."""

import glob
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import port_for
import psycopg

from tests.support import ROOT, absent


@dataclass
class Database:
    engine: str
    url: str
    """What `--connect` takes."""
    target: dict
    """A target for profiles.yml."""

    @property
    def default_schema(self):
        return "public" if self.engine == "postgres" else "main"

    def connect(self):
        if self.engine == "postgres":
            return closing(psycopg.connect(self.url, autocommit=True))
        return closing(duckdb.connect(self.url))

    def execute(self, *statements):
        with self.connect() as connection:
            for statement in statements:
                connection.execute(statement)

    def rows(self, query):
        with self.connect() as connection:
            return [tuple(row) for row in connection.execute(query).fetchall()]

    def scalar(self, query):
        return self.rows(query)[0][0]


def duckdb_file(folder):
    path = Path(folder) / "warehouse.duckdb"
    duckdb.connect(path).close()
    return Database("duckdb", str(path), {"type": "duckdb", "path": str(path), "schema": "main", "threads": 4})


def postgres_database(host, port, name, user="dq"):
    target = {"type": "postgres", "host": host, "port": port, "user": user, "password": "", "dbname": name}
    return Database(
        "postgres", f"postgresql://{user}@{host}:{port}/{name}", target | {"schema": "public", "threads": 4}
    )


def _postgres_binaries():
    on_path = shutil.which("initdb")
    candidates = [on_path and Path(on_path).resolve().parent, ROOT / ".tools/postgres/bin"]
    if shutil.which("pg_config"):
        candidates.append(subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True).stdout.strip())
    candidates += glob.glob("/usr/lib/postgresql/*/bin")  # noqa: PTH207
    found = next((Path(folder) for folder in candidates if folder and Path(folder, "initdb").exists()), None)
    return found or absent("no PostgreSQL server is installed")


@contextmanager
def postgres_server(*settings):
    """Starts a throwaway server on loopback and yields its port. PostgreSQL refuses root, so root uses `nobody`."""
    binaries, folder, port = _postgres_binaries(), tempfile.mkdtemp(prefix="dq-postgres-"), port_for.get_port(None)
    account = {}
    if os.geteuid() == 0:
        shutil.chown(folder, "nobody")
        account = {"user": "nobody", "group": 65534, "extra_groups": []}

    def call(program, *arguments, check=True):
        subprocess.run(
            [binaries / program, "-D", "data", *arguments], cwd=folder, check=check, capture_output=True, **account
        )

    options = " ".join(f"-c {setting}" for setting in ("listen_addresses=127.0.0.1", "fsync=off", *settings))
    try:
        call("initdb", "-U", "dq", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        call("pg_ctl", "-w", "-l", "log", "-o", f"-p {port} -k {folder} {options}", "start")
        yield port
    finally:
        call("pg_ctl", "-m", "immediate", "stop", check=False)
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def counting_passes(database, table, rows):
    """Yields a list that afterwards holds how often PostgreSQL read the table's rows."""

    def tuples_read():
        others = "select count(*) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()"
        for _ in range(200):  # a backend reports its statistics as it exits
            if not database.scalar(f"{others} and backend_type <> 'autovacuum worker'"):
                break
            time.sleep(0.05)
        return database.scalar(f"select seq_tup_read from pg_stat_user_tables where relname = '{table}'")

    passes, before = [], tuples_read()
    yield passes
    passes.append((tuples_read() - before) / rows)
