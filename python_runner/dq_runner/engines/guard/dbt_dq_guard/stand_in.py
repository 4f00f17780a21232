"""Tests a PostgreSQL table's new version under its temporary name.

dbt renames the new version into place, and from then until the commit no one can read the table. So the tests run
just before that, with the one name replaced by the other.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .sessions import Session
from .statements import Statement, name_pattern, statements_in

_SCANS = """
select sum(pg_stat_get_xact_numscans(id)) from (
  select to_regclass(%s)::oid union all select indexrelid from pg_index where indrelid = to_regclass(%s)) as own(id)
"""
_WRITES = """
select id, pg_relation_filenode(id), pg_stat_get_xact_tuples_inserted(id), pg_stat_get_xact_tuples_updated(id),
  pg_stat_get_xact_tuples_deleted(id)
from (select to_regclass(%s)::oid) as own(id)
"""
_MAY_STAND_IN = "select current_setting('track_counts')::boolean and has_database_privilege(current_database(), 'temp')"


class StandIn:
    def __init__(self, session: Session, table: Any, new_version: Any) -> None:
        self._session, self._table, self._new = session, str(table), str(new_version)
        name, bare = name_pattern(table, needs_schema=True), re.escape(table.identifier)
        self._as_table = re.compile(rf"(?<!'){name}|(?<=regclass\('){name}|{name}(?='(::| as )regclass)", re.IGNORECASE)
        self._as_qualifier = re.compile(rf'(?<![\w."])"?{bare}"?\s*\.', re.IGNORECASE)
        self._as_text = re.compile(rf"'{bare}'|{name}'", re.IGNORECASE)
        self._view = f"pg_temp.{session.adapter.quote(table.identifier)}"
        self._was_looked_up = False
        self._tested: Any = None
        self.asked: list[Statement] = []
        """What dbt has sent for the tests that it ran itself, which takes in their macros' queries."""
        self.sent_since: list[Statement] = []
        """What the materialization and its hooks have sent after the tests."""

    def is_possible(self) -> bool:
        return bool(self._session.rows(_MAY_STAND_IN)[0][0])

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """A view of the table's own name serves the tests that write `orders.amount`."""
        session, usual = self._session, self._session.rewrite
        scans = session.rows(_SCANS, [self._table, self._table])
        session.rows(f"create temporary view {self._view} as select * from {self._new}")
        session.rewrite = lambda sql: self._rewritten(usual(sql))
        try:
            yield
        finally:
            session.rewrite = usual
        session.rows(f"drop view {self._view} cascade")
        has_read_old = scans != session.rows(_SCANS, [self._table, self._table])
        has_seen_old_columns = self._was_looked_up and session.columns(self._table) != session.columns(self._new)
        self._tested = None if has_read_old or has_seen_old_columns else self._state(self._new)

    @property
    def was_tested(self) -> bool:
        """False if a test got at the old version after all, as it can through a function or the catalog."""
        return self._tested is not None

    def is_what_was_tested(self) -> bool:
        """Asked after the rename. A post-hook may have changed the table since."""
        return bool(self._tested == self._state(self._table))

    def unsettled(self, queries: Mapping[str, str | None]) -> list[str]:
        """Which of these tests read the catalog, which has the old version until the rename, or what a hook has written."""
        writes = [one for one in self.sent_since if not one.keeps_rows]
        names = [name for one in writes for name in one.changed_tables]

        def is_affected(one: Statement) -> bool:
            return (one.reads_catalog and not one.lists_columns) or any(name in one.code for name in names)

        if not all(one.changed_tables for one in writes) or any(map(is_affected, self.asked)):
            return list(queries)
        return [key for key, sql in queries.items() if any(map(is_affected, statements_in(sql or "")))]

    def _state(self, table: str) -> Any:
        return self._session.rows(_WRITES, [table]), self._session.columns(table)

    def _rewritten(self, sql: str) -> str:
        name = self._view if self._as_qualifier.search(sql) else self._new
        sql = self._as_table.sub(lambda _: name, sql)
        self._was_looked_up |= bool(self._as_text.search(sql))
        return sql
