"""Follows the statements of one model's materialization, and lets its commit through only if its tests allow."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from .sessions import Postgres
from .stand_in import StandIn
from .statements import at_time, change_pattern, statements_in, without_transaction_control
from .tests import Judged, Tester


class HeldBack(Exception):
    """Ends a materialization before its commit."""


class Gate:
    def __init__(
        self, tester: Tester, model: Any, context: Any, tests: list[str], storing: Collection[str], is_stock: bool
    ) -> None:
        """`storing` are the tests that store their failures. A materialization `is_stock` if it comes with dbt."""
        self._tester, self._session, self._adapter = tester, tester.session, tester.session.adapter
        self._model, self._context, self._tests, self._storing = model, context, tests, storing
        self._is_stock = is_stock
        self._session.rewrite = lambda sql: at_time(sql, self._session.present_time())
        self._table = self._adapter.Relation.create_from(tester.task.config, model).incorporate(type="table")
        self._previous = self._cached()
        self._changes = change_pattern(self._table)
        self._stand_in: StandIn | None = None
        self._backup: Any = None
        self._rows_before_call: int | None = None
        self._rejected: dict[str, tuple[list[Any], list[Any]]] = {}
        self._has_change = self._has_begun = self._has_cached = False
        self.judged: dict[str, Judged] = {}
        self.is_testing = self.has_passed = self.is_changed_afterwards = False
        self.gap: str | None = None
        """Why readers may have seen rows that were not tested."""

    def _cached(self) -> Any:
        return self._adapter.get_relation(self._table.database, self._table.schema, self._table.identifier)

    @property
    def _is_built(self) -> bool:
        return self._context["load_result"]("main") is not None

    @property
    def _can_hold(self) -> bool:
        """After a change to the previous version was committed, a rollback would leave neither version whole."""
        return not (self.gap and self._previous)

    # What the materialization does.

    def send(self, send: Callable[[str], Any], sql: str, auto_begin: bool) -> Any:
        found = statements_in(sql)
        if self._stand_in:
            (self._stand_in.asked if self.is_testing else self._stand_in.sent_since).extend(found)
        if self.is_testing:  # nothing that a test says may commit the model, or roll it back
            return send(self._session.rewrite(without_transaction_control(sql)))
        self._after_call()
        changes = [one for one in found if self._changes.search(one.code)]
        if self.has_passed:
            self.is_changed_afterwards |= bool(changes) or not all(one.keeps_rows for one in found)
        elif any(one.commits for one in found):
            self._before_commit(changes_too=bool(changes))
        elif self._has_begun and any(one.needs_no_transaction for one in found):
            self._commit()
        else:
            if auto_begin and not self._session.connection.transaction_open:
                self._adapter.connections.begin()
            if changes:
                self._before_change(may_begin=auto_begin or not changes[0].code.startswith("create table"))
            self._session.note(lambda: send(sql))
            if self._model.config.pre_hook and not self._is_built and any(one.calls for one in found):
                self._before_call()
        return send(sql)

    def _before_call(self) -> None:
        """A pre-hook's procedure may empty the table. Only the rows tell."""
        if self._previous and self._previous.is_table and self._cached():
            self._rows_before_call = self._previous_rows()

    def _after_call(self) -> None:
        """This waits for the next statement, since on DuckDB a query would discard the call's own result."""
        before, self._rows_before_call = self._rows_before_call, None
        if before is None:
            return
        is_committed = not self._session.is_in_transaction()
        self._has_change |= self._previous_rows() != before
        if is_committed:
            self._before_commit(changes_too=False)

    def _previous_rows(self) -> int:
        return int(self._session.rows(f"select count(*) from {self._previous}")[0][0])

    def submit_python(self, submit: Callable[[], Any]) -> Any:
        """A Python model may write through a connection of its own, so its transaction starts only afterwards."""
        self._session.note(submit)
        response = submit()
        self._before_change(may_begin=True)
        return response

    def before_rename(self, old: Any, new: Any) -> None:
        if self.is_testing or self.has_passed or str(old) != str(self._table):
            return
        self._backup = new
        is_swap = self._is_stock and self._is_built and self._can_hold and not self._has_change
        if not (is_swap and isinstance(self._session, Postgres) and self._previous and self._previous.is_table):
            return
        stand_in = StandIn(self._session, self._table, self._context["make_intermediate_relation"](self._table))
        if stand_in.is_possible():
            self._before_change(may_begin=True)
            self._stand_in = stand_in
            with stand_in.in_place():
                self._test(self._tests)
            if stand_in.was_tested and not self._unsettled(stand_in):
                self._hold_if_blocked()

    def after_last_statement(self) -> None:
        """A materialization that never commits has relied on a commit after each statement."""
        if self._has_begun and not self.has_passed:
            self._commit()

    def _commit(self) -> None:
        """Ends a transaction that dbt has not asked for."""
        self._before_commit(changes_too=False)
        self._session.rows("commit")
        self._session.connection.transaction_open = False

    def _before_change(self, *, may_begin: bool) -> None:
        self._has_change = True
        if may_begin and not self._session.is_in_transaction():
            self._session.begin()
            self._has_begun = True

    def _before_commit(self, *, changes_too: bool) -> None:
        if self._is_built and self._can_hold and (self._has_change or (self._is_stock and not changes_too)):
            self._decide()
            self.is_changed_afterwards = changes_too
        elif self._has_change or changes_too:
            self.gap = "a hook or its materialization commits a change to it before its tests can run"
        self._has_change = self._has_begun = False

    # The tests.

    def _decide(self) -> None:
        if not self._cached():  # a test may ask dbt whether the table is there
            self._adapter.cache_added(self._table)
            self._has_cached = True
        if self._stand_in and self._stand_in.is_what_was_tested():
            self._test(self._unsettled(self._stand_in))
        else:
            self._drop_backup()
            self._test(self._tests)
        self._hold_if_blocked()
        self.has_passed = True

    def _drop_backup(self) -> None:
        """PostgreSQL's views have followed the old version to its new name. dbt drops them all right after the commit."""
        is_unread = self._stand_in and self._stand_in.was_tested
        if self._backup and self._is_stock and isinstance(self._session, Postgres) and not is_unread:
            self._session.rows(f"drop {self._previous.type.replace('_', ' ')} if exists {self._backup} cascade")

    def _unsettled(self, stand_in: StandIn) -> list[str]:
        """The tests that may come out otherwise after the rename. The other name may cause an error, and a hook mend a row."""
        doubtful = ("error", "fail") if self._model.config.post_hook else ("error",)
        affected = stand_in.unsettled({key: one.sql for key, one in self.judged.items()})
        return [key for key, one in self.judged.items() if one.status in doubtful or key in affected]

    def _is_blocked(self) -> bool:
        return any(one.blocks for one in self.judged.values())

    def _hold_if_blocked(self) -> None:
        if self._is_blocked():
            raise HeldBack

    def _test(self, tests: list[str]) -> None:
        session = self._session
        was_open, self.is_testing = session.connection.transaction_open, True
        try:
            while tests:
                rebuilds = session.rebuilds
                self._tester.forget_scans(self._table)
                self.judged |= self._tester.measure(tests, runs_all=True)
                if self._is_blocked():
                    self._set_failures_aside(tests)
                if self._is_blocked() or session.rebuilds == rebuilds:
                    break
        finally:
            self._tester.forget_scans(self._table)
            session.connection.transaction_open, self.is_testing = was_open, False

    def _set_failures_aside(self, tests: list[str]) -> None:
        for key in tests:
            self._rejected.pop(key, None)
            if key in self._storing and (found := self.judged[key]).sql and found.status != "error":
                self._rejected[key] = self._tester.failing_rows(key, found.sql)

    # Holding the model back.

    def roll_back(self) -> int | None:
        """Gives the number of rows that stay published. None if there is no such table."""
        self._session.reopen()
        self._drop_what_was_committed()
        if self._has_cached:
            self._adapter.cache_dropped(self._table)
        if self._backup and self._previous and not self._cached():
            self._adapter.cache_renamed(self._backup, self._previous)
        if self._previous:
            self._adapter.cache_added(self._previous)
            with suppress(Exception):  # a view may no longer be readable
                return self._previous_rows()
        return None

    def store_failures(self) -> None:
        for key, (columns, rows) in self._rejected.items():
            self._session.reopen()
            self._tester.store(key, columns, rows)

    def _drop_what_was_committed(self) -> None:
        """A Python model writes its table outside the transaction, and so does any model after a hook's `commit`."""
        left = [self._context["make_intermediate_relation"](self._table)] if self._is_stock else []
        if self._is_stock and getattr(self._model, "language", "sql") == "python":
            left += self._temporary_tables()
        self._session.begin()
        for table in left + ([] if self._previous else [self._table]):
            self._session.rows(f"drop table if exists {table}")
        self._session.rows("commit")
        self._session.reopen()

    def _temporary_tables(self) -> list[Any]:
        """dbt-duckdb gives an incremental Python model's new rows a lasting table, with the time in its name."""
        start = f"{self._table.identifier}__dbt_tmp".lower()
        tables = self._adapter.list_relations_without_caching(self._table.without_identifier())
        self._session.reopen()
        return [table for table in tables if table.identifier.lower().startswith(start)]
