"""PostgreSQL: one throwaway server for each test process, and an empty database for each test."""

import glob
import os
import re
import shutil
import subprocess
import tempfile
import time
import uuid
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path

import port_for
import psycopg

from integration_tests.engines.database import Database
from integration_tests.rule_cases import POSTGRES_NOCASE, Nested, Sql
from tests.support import ROOT, absent

_SPARE = defaultdict(list)
"""By port, the databases that tests have left and that were emptied. That takes a tenth of the time of making and dropping one."""
_IS_CHANGED_OUTSIDE_SCHEMAS = """
select datacl is not null or exists (select from pg_db_role_setting where setdatabase = d.oid)
    or exists (select from pg_stat_activity where datid = d.oid and pid <> pg_backend_pid() and backend_type = 'client backend')
    or exists (select from pg_default_acl) or exists (select from pg_event_trigger) or exists (select from pg_publication)
    or exists (select from pg_extension where extname <> 'plpgsql')
from pg_database as d where datname = current_database()
"""


class Postgres(Database):
    engine = "postgres"

    @classmethod
    @contextmanager
    def empty(cls, folder, fixture):
        port, name = fixture("postgres_port"), f"dq_{uuid.uuid4().hex[:12]}"
        server, database = (postgres_database("127.0.0.1", port, one) for one in ("postgres", name))
        spare = _SPARE[port]
        server.execute(f"alter database {spare.pop()} rename to {name}" if spare else f"create database {name}")
        try:
            yield database
        finally:
            if _could_be_emptied(database):
                spare.append(name)
            else:
                server.execute(f"drop database {name} with (force)")

    def connect(self):
        return closing(psycopg.connect(self.url, autocommit=True))

    def create_for_reading(self, tables):
        self.execute(POSTGRES_NOCASE)
        super().create_for_reading({name: self._with_composites(name, *table) for name, table in tables.items()})

    def _with_composites(self, table, columns, rows):
        """The table with a composite type for each struct, and its nested values as PostgreSQL makes them."""
        while struct := re.search(r"struct(\([^()]*\))", columns):
            name = f"{table}_type_{columns.count('struct(')}"
            self.execute(f"create type {name} as {struct[1]}")
            columns = columns.replace(struct[0], name, 1)

        def made(value, column):
            if not isinstance(value, Nested):
                return value
            record = f"jsonb_build_object('v', cast({value.text} as jsonb))"
            return Sql(f"(select v from jsonb_to_record({record}) as r (v {column.partition(' ')[2]}))")

        declared = re.split(r", (?!\d)", columns)
        return columns, [tuple(map(made, row if isinstance(row, tuple) else (row,), declared)) for row in rows]

    def comment_on(self, table):
        return self.scalar(f"select obj_description('{table}'::regclass)")


def _could_be_emptied(database):
    """Drops every schema, unless a test has left a session open or has changed something that no schema holds."""
    with database.connect() as connection:
        if connection.execute(_IS_CHANGED_OUTSIDE_SCHEMAS).fetchone()[0]:
            return False
        own = "select string_agg(quote_ident(nspname), ', ') from pg_namespace where nspname !~ '^(pg_|information_schema$)'"
        if schemas := connection.execute(own).fetchone()[0]:
            connection.execute(f"drop schema {schemas} cascade")
        connection.execute("create schema public; grant usage on schema public to public")
    return True


def postgres_database(host, port, name, user="dq"):
    target = {"type": "postgres", "host": host, "port": port, "user": user, "password": "", "dbname": name}
    return Postgres(f"postgresql://{user}@{host}:{port}/{name}", target | {"schema": "public", "threads": 4})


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
