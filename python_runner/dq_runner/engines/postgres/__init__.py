"""PostgreSQL, opened by its driver. Nothing is set for a whole session, so a pooler may share the connection."""

import re
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from typing import Any

from dq_runner.engines.base import Cause, Engine, T, TableDescription, root_cause
from dq_runner.engines.connection import Connection
from dq_runner.engines.dbt_columns import PostgresColumn
from dq_runner.engines.postgres.writer import PostgresWriter
from dq_runner.errors import DqError
from dq_runner.limits import budget

_IDLE = 0
"""libpq's status of a connection that is in no transaction."""
_DESCRIBE = """
select n.nspname, c.relname, c.relkind in ('r', 'p'),
  (select coalesce(json_agg(json_build_array(
       a.attname,
       case t.typtype when 'd' then format_type(t.typbasetype, t.typtypmod) else format_type(t.oid, a.atttypmod) end,
       format_type(t.oid, a.atttypmod)) order by a.attnum), '[]')
   from pg_attribute a join pg_type t on t.oid = a.atttypid
   where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped),
  (select coalesce(json_agg(json_build_array(
       k.conname,
       array(select a.attname from unnest(k.conkey) with ordinality u(number, place)
             join pg_attribute a on a.attrelid = k.conrelid and a.attnum = u.number order by u.place),
       pn.nspname, p.relname,
       array(select a.attname from unnest(k.confkey) with ordinality u(number, place)
             join pg_attribute a on a.attrelid = k.confrelid and a.attnum = u.number order by u.place))
     order by k.conname), '[]')
   from pg_constraint k left join pg_class p on p.oid = k.confrelid left join pg_namespace pn on pn.oid = p.relnamespace
   where k.conrelid = c.oid and k.contype in ('p', 'f')
     and not exists (select from pg_constraint above where above.oid = k.conparentid and above.conrelid = c.oid))
from pg_class c join pg_namespace n on n.oid = c.relnamespace
where c.relkind in ('r', 'p', 'v', 'm', 'f') and lower(c.relname) in ({names})
  and coalesce(lower(n.nspname) = lower({schema}), pg_table_is_visible(c.oid))
"""
_DBT_COLUMNS = """
select column_name, data_type, character_maximum_length, numeric_precision, numeric_scale
from information_schema.columns
where table_name = (select relname from pg_class where oid = to_regclass({name}))
  and table_schema = (select nspname from pg_namespace n join pg_class c on c.relnamespace = n.oid
                      where c.oid = to_regclass({name}))
order by ordinal_position
"""
_REPLACED_TABLES = """
select from pg_locks l
where l.pid = pg_backend_pid() and l.locktype = 'relation' and not exists (
  select from pg_class c where c.oid = l.relation and c.relfilenode in (0, pg_relation_filenode(l.relation)) offset 0)
"""
"""The tables in use that were truncated, rewritten or created after the snapshot. To that snapshot they look empty."""


class Postgres(Engine):
    default_schema = "public"
    driver_package = "psycopg2-binary"
    minds_letter_case = True
    limits_unsized_types = False
    dbt_column = PostgresColumn

    def literal(self, text: str) -> str:
        plain = super().literal(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in plain else plain

    def adapt_functions(self, tree: Any) -> Any:
        from dq_runner.engines.postgres.functions import for_postgres

        return for_postgres(tree)

    def in_database(self, database: str) -> Connection:
        return Connection(self.connection.name, {**self.connection.settings, "dbname": database})

    def _driver(self) -> AbstractContextManager[None]:
        if not isinstance(self.connection.settings.get("search_path"), str | None):
            name = self.connection.name
            raise DqError(f"Connection {name}: its `search_path` must be one text, such as 'sales,public'. Correct it.")
        return self._without_adapter()

    def _connect(self) -> Any:
        import psycopg2

        from dq_runner.engines.postgres.urls import libpq_options

        options, left = libpq_options(self.connection.settings), budget().run_seconds_left()
        if left is not None:  # nothing can cancel this wait. libpq's least limit is two seconds
            options["connect_timeout"] = max(min(int(options.get("connect_timeout") or left), int(left)), 2)
        handle = psycopg2.connect(**options)
        handle.autocommit = True  # so that psycopg2 leaves it to `_begin`
        return handle

    def _begin(self, isolation: str = "repeatable read") -> None:
        statements = [f"begin isolation level {isolation}" + ("" if self.writable else " read only")]
        if self.in_utc:
            statements.append(
                "set local TimeZone to 'UTC'; set local DateStyle to 'ISO'; set local extra_float_digits to 1"
            )
        if role := self.connection.settings.get("role"):
            statements.append(f"set local role {self._names(role)}")
        if path := self.connection.settings.get("search_path"):
            statements.append(f"set local search_path to {self._names(path)}")
        self.connect().cursor().execute("; ".join(statements))

    def _names(self, listed: str) -> str:
        """Names with commas between them, quoted as PostgreSQL would read each."""
        names = re.findall(r'"(?:[^"]|"")*"|[^,\s]+', listed)
        return ", ".join(name if re.fullmatch('".+"', name) else self.quote(name.lower()) for name in names)

    def _send(self, statement: str) -> Any:
        """Every statement is in a transaction. A writer's sees what others commit, as it must after waiting for a lock."""
        handle = self.connect()
        if handle.info.transaction_status == _IDLE:
            self._begin("read committed" if self.writable else "repeatable read")
        cursor = handle.cursor()
        cursor.execute(statement)
        return cursor

    def _rollback(self) -> None:
        if self._local.handle.info.transaction_status != _IDLE:
            self._local.handle.cursor().execute("rollback")

    def on_one_snapshot(self, read: Callable[[], T]) -> T:
        for _ in range(3):
            answer = read()
            if not self.rows(_REPLACED_TABLES):
                return answer
            self.end_transaction()
        raise DqError("it was replaced three times while it was being read. Measure it when its load has ended")

    def writer(self) -> PostgresWriter:
        return PostgresWriter(self)

    def cause_of(self, error: BaseException) -> Cause:
        """The dialect catches PostgreSQL's own errors in SQL, so one that gets here has cost the connection."""
        return "connection"

    def words_without_rows(self, error: BaseException) -> str | None:
        """These classes of error are about a statement, a right or the server. Within a function, any error may say anything."""
        cause: Any = root_cause(error)
        if not (code := getattr(cause, "pgcode", None)):
            return None
        if "PL/pgSQL function" in (cause.diag.context or ""):
            return f"a trigger or a function raised the error {code}"
        return str(cause.diag.message_primary) if code[:2] in ("0A", "25", "3F", "40", "42", "53", "55", "57") else None

    def session_is_in_utc(self) -> bool:
        zone, style = self.rows("select current_setting('TimeZone'), current_setting('DateStyle')")[0]
        return zone in ("UTC", "Etc/UTC", "GMT") and style.startswith("ISO")

    def dbt_columns_query(self, relation: str) -> str | None:
        """dbt looks for a name without quotes as it is written, and so misses a table whose name was folded."""
        unquoted = re.sub('"[^"]*"', "", relation)
        return _DBT_COLUMNS.format(name=self.literal(relation)) if unquoted == unquoted.lower() else None

    def describe_tables(self, schema: str | None, names: Collection[str]) -> list[TableDescription]:
        query = _DESCRIBE.format(
            schema=self.literal(schema) if schema else "null",
            names=", ".join(f"lower({self.literal(name)})" for name in names),
        )
        return [TableDescription(*row) for row in self.rows(query)]
