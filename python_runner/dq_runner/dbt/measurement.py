"""Runs tests over the runner's own connection: one scan for each table, and a query for each of the other tests."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from dq_runner.dbt.counts import TABLE, Aggregate, Formula, columns_in
from dq_runner.dbt.manifest import Manifest
from dq_runner.dbt.outcomes import Outcome, status_of
from dq_runner.dbt.relations import read_columns
from dq_runner.dbt.routes import LeftToDbt, Queried, RuleTest, Scanned, meets_threshold
from dq_runner.dbt.table_rows import rows_behind
from dq_runner.macros.host import MacroHost

_ROW_COUNT = Formula((Aggregate("count", None, ()),))
_TRIAL_ROWS = 1000
"""When a scan has failed, the tests at fault are first looked for on so many rows."""

Unsettled = Queried | LeftToDbt
"""A test that has to go another way than was planned."""


@dataclass(frozen=True, slots=True)
class RuleSettings:
    """What the macros need to judge dq's own tests."""

    past: Mapping[str, Any]
    profile: Mapping[str, Any]
    show_rows: int = 0
    key: Sequence[str] = ()
    dry_run: bool = False
    explain: bool = False


class _Late(Exception):
    """A scan has met a time limit."""


@dataclass(slots=True)
class _Table:
    name: str
    prefix: str
    scanned: list[Scanned] = field(default_factory=list)
    rule_tests: list[RuleTest] = field(default_factory=list)
    hides_rows: bool = False
    values: dict[str, Any] = field(default_factory=dict)
    """What the formulas have come to, by their SQL."""


@dataclass(frozen=True, slots=True)
class Measurer:
    host: MacroHost
    manifest: Manifest
    settings: RuleSettings
    threads: int

    def run(self, routes: Sequence[Scanned | RuleTest | Queried]) -> Iterator[Outcome | LeftToDbt]:
        """Gives each test's outcome as it ends. A test that the engine refuses is left to dbt, which may know more."""
        changed = self._with_other_columns(routes)
        by_id = {route.test["unique_id"]: route for route in routes if changed.isdisjoint(route.rendered.columns)}
        for route in routes:
            if route.test["unique_id"] not in by_id:
                yield LeftToDbt(route.test, "asks for the columns of a table that has changed since")
        for found in self._measure(list(by_id.values())):
            route = by_id[found.test["unique_id"]]
            if isinstance(found, LeftToDbt) or not (found.failures or found.status in ("warn", "fail")):
                yield found
            elif route.if_failing:
                yield LeftToDbt(found.test, route.if_failing)
            else:
                yield found if isinstance(route, RuleTest) else self._with_table_rows(found, route)

    def _with_other_columns(self, routes: Sequence[Scanned | RuleTest | Queried]) -> set[str]:
        """The tables whose columns are no longer those that the tests were rendered with, as after a hook."""
        told = list({name: known for route in routes for name, known in route.rendered.columns.items()}.items())
        now = self.host.each(lambda one: read_columns(self.host, one[0]), told, self.threads) if told else ()
        return {told[position][0] for position, columns in now if columns != told[position][1]}

    def _with_table_rows(self, outcome: Outcome, route: Scanned | Queried) -> Outcome:
        rendered = route.rendered
        rows = rows_behind(rendered.sql, rendered.tables_in_sql, self.host.engine.sql_dialect)
        return replace(outcome, failed_rows_sql=rendered.prefix + rows) if rows else outcome

    def _measure(self, routes: Sequence[Scanned | RuleTest | Queried]) -> Iterator[Outcome | LeftToDbt]:
        tables: dict[tuple[str, str], _Table] = {}
        for route in routes:
            if not isinstance(route, Queried):
                table = tables.setdefault(
                    (route.table, route.rendered.prefix), _Table(route.table, route.rendered.prefix)
                )
                table.scanned.append(route) if isinstance(route, Scanned) else table.rule_tests.append(route)
        queried = [route for route in routes if isinstance(route, Queried)]
        for found in self._each(
            self._scan_table, list(tables.values()), lambda table: table.scanned + table.rule_tests
        ):
            if isinstance(found, Queried):
                queried.append(found)
            else:
                yield found
        for found in self._each(lambda route: [self._query(route)], queried, lambda route: [route]):
            assert not isinstance(found, Queried)
            yield found

    def _each(
        self, work: Callable[[Any], list[Outcome | Unsettled]], jobs: Sequence[Any], routes_of: Callable[[Any], Any]
    ) -> Iterator[Outcome | Unsettled]:
        def timed(job: Any) -> list[Outcome | Unsettled]:
            started, found = time.monotonic(), work(job)
            share = (time.monotonic() - started) / len(found)
            return [replace(one, seconds=share) if isinstance(one, Outcome) else one for one in found]

        for position, found in self.host.each(timed, jobs, self.threads):
            if isinstance(found, BaseException):
                if os.environ.get("DQ_TRACEBACK"):
                    raise found
                found = [LeftToDbt(route.test, f"failed in dq ({found})") for route in routes_of(jobs[position])]
            yield from found

    def _attempt(self, query: str, prefix: str = "") -> dict[str, Any]:
        return self.host.in_transaction.attempt({"prefix": prefix}, query)

    def _query(self, route: Queried) -> Outcome | LeftToDbt:
        """The statement is the one that dbt's materialization would send."""
        test, config, sql = route.test, route.test["config"], route.rendered.query
        count, limit = config["fail_calc"], "" if config.get("limit") is None else f"\nlimit {config['limit']}"
        query = (
            f"select {count} as failures, {count} {config['warn_if']} as should_warn, "
            f"{count} {config['error_if']} as should_error\nfrom (\n{sql}{limit}\n) dbt_internal_test"
        )
        if self.settings.dry_run:
            return Outcome(
                test, "query", "skip", message=f"It runs as it is, since it {route.reason}.", statements=[query]
            )
        answer = self._attempt(query)
        if answer.get("cause") == "timeout":
            return Outcome(test, "query", "error", message=f"The test could not be evaluated: {answer['error']}.")
        if len(answer["rows"] or ()) != 1 or not _is_verdict(*answer["rows"][0]):
            return LeftToDbt(test, "gave no verdict over dq's connection")
        failures, should_warn, should_error = answer["rows"][0]
        status = status_of(test, should_warn=should_warn, should_error=should_error)
        return Outcome(
            test, "query", status, int(failures), sql=sql, failed_rows_sql=sql, hides_rows=answer["hides_rows"]
        )

    def _scan_table(self, table: _Table) -> list[Outcome | Unsettled]:
        scanned, alone = self._fit_for_scan(table)
        formulas, where = _wanted(scanned, may_filter=not table.rule_tests)
        found: list[Outcome | Unsettled] = [*alone]
        if table.rule_tests:
            found += self._measure_rules(table, [sql for sql in formulas if TABLE not in sql], table.values)
        if self.settings.dry_run:
            planned = [table.prefix + statement["sql"] for statement in self._statements(table, formulas, where)]
            return found + [_in_dry_run(route, planned) for route in scanned]
        try:
            if not self._scan(table, formulas, where):
                self._scan_in_halves(table, self._without_faulty(table, _unmeasured(scanned, table)), len(scanned))
        except _Late as late:
            message = f"The test could not be evaluated: {late}."
            return found + [Outcome(route.test, "scan", "error", message=message) for route in scanned]
        return found + [_judged(route, table.values, table.hides_rows) for route in scanned]

    def _scan(self, table: _Table, formulas: Mapping[str, Formula], where: str | None) -> bool:
        """Measures the formulas that the table lacks, and gives whether it has them all then."""
        for statement in self._statements(table, formulas, where):
            if answer := self._one_row(statement["sql"], table):
                table.values.update(zip(statement["aggregates"], answer["rows"][0][1:], strict=True))
                table.hides_rows |= answer["hides_rows"]
        return formulas.keys() <= table.values.keys()

    def _one_row(self, query: str, table: _Table) -> dict[str, Any] | None:
        answer = self._attempt(query, table.prefix)
        if answer.get("cause") == "timeout":
            raise _Late(answer["error"])
        return answer if len(answer["rows"] or ()) == 1 else None

    def _without_faulty(self, table: _Table, routes: list[Scanned]) -> list[Scanned]:
        """Those that the engine can measure on the table's first rows. Most faults show there, at little cost."""
        formulas, where = _wanted(routes)
        first_rows = f"(select * from {table.name}{self.host.in_transaction.dialect()['limit'] % _TRIAL_ROWS})"
        trials = self.host.in_transaction.plan_formulas(first_rows, dict.fromkeys(formulas), _tail(where))
        if all(self._one_row(trial["sql"], table) for trial in trials):
            return routes
        return [one for half in _halves(routes) for one in self._without_faulty(table, half)]

    def _scan_in_halves(self, table: _Table, routes: list[Scanned], failed: int) -> None:
        """`failed` is the number of tests in the scan that has just failed, which is not sent again."""
        if len(routes) == failed or not self._scan(table, *_wanted(routes)):
            for half in _halves(routes):
                self._scan_in_halves(table, half, len(routes))

    def _fit_for_scan(self, table: _Table) -> tuple[list[Scanned], list[Queried]]:
        """The tests that stay in the scan, and those that are better run alone."""
        reasons: dict[int, str] = {}
        if any(
            route.formula.only_proves_zero for route in table.scanned
        ) and self.host.in_transaction.sorting_slows_scan(table.name):
            reason = "looks for repeats in a large table, where a query of its own is faster"
            reasons = {id(route): reason for route in table.scanned if route.formula.only_proves_zero}
        for start in range(0, len(table.scanned), 100):
            if self._is_refused(table, batch := table.scanned[start : start + 100]):
                reasons |= {
                    id(route): "is refused by the engine" for route in batch if self._is_refused(table, [route])
                }
        alone = [
            Queried(route.test, route.rendered, reasons[id(route)]) for route in table.scanned if id(route) in reasons
        ]
        return [route for route in table.scanned if id(route) not in reasons], alone

    def _is_refused(self, table: _Table, routes: Sequence[Scanned]) -> bool:
        """A formula leaves out what does not bear on the count, such as a misspelt column in a select list."""
        rowless = (f"select 1 as n from (\n{route.rendered.sql}\n) as dq_test where 1 = 0" for route in routes)
        return "error" in self._attempt("\nunion all\n".join(rowless), table.prefix)

    def _statements(self, table: _Table, wanted: Mapping[str, Formula], where: str | None) -> list[dict[str, Any]]:
        formulas = [one for sql, one in wanted.items() if sql not in table.values]
        may_group = bool(formulas) and not table.prefix and self.host.in_transaction.is_large_table(table.name)
        parts = {one.sql: list(map(self._for_grouping, one.parts)) if may_group else None for one in formulas}
        return list(self.host.in_transaction.plan_formulas(table.name, parts, _tail(where)))

    def _for_grouping(self, part: str | Aggregate) -> str | dict[str, Any]:
        """A part of a formula as `scan/by_value.sql` takes it."""
        if isinstance(part, str):
            return part
        expressions = filter(None, (part.argument, *part.conditions))
        columns = {name for sql in expressions for name in columns_in(sql, self.host.engine.sql_dialect or "")}
        test = f"{str(part).removeprefix(part.function)} is not null"
        return {"sql": str(part), "columns": list(columns), "test": test, "gain": int(part.function == "count")}

    def _measure_rules(self, table: _Table, along: list[str], values: dict[str, Any]) -> list[Outcome]:
        """dq's own tests. Their scan takes the other tests' formulas `along`, and `values` gains what these come to."""
        tests = [
            {
                "node": route.test,
                "tested": self.manifest.tested(route.test),
                "type": route.rendered.rule_type,
                "arguments": route.arguments,
                "where": route.where,
                "sets": route.rule_sets,
            }
            for route in table.rule_tests
        ]
        request = {name: getattr(self.settings, name) for name in self.settings.__slots__}
        request |= {"table": table.name, "prefix": table.prefix, "tests": tests, "also": along}
        answer = self.host.in_transaction.measure_tests(request, self.manifest.nodes)
        values.update({sql: answer["numbers"][sql] for sql in along if sql in answer["numbers"]})
        table.hides_rows = answer["hides_rows"]
        values.update(dict.fromkeys(along) if self.settings.dry_run else {})
        return [
            Outcome(route.test, "scan", **found, statements=answer["statements"])
            for route, found in zip(table.rule_tests, answer["tests"], strict=True)
        ]


def _wanted(routes: Sequence[Scanned], *, may_filter: bool = True) -> tuple[dict[str, Formula], str | None]:
    """The formulas of these tests by their SQL, and a condition for the rows that they need.

    Rows outside every test's `where` are not read, so that the engine can use an index or skip partitions.
    """
    is_filtered = may_filter and all(_filter_of(route) for route in routes)
    wanted = [one for route in routes for one in (route.formula, _rows_of(route))]
    wanted += [route.formula.failing_rows for route in routes if route.formula.failing_rows]
    formulas = {one.sql: one for one in (wanted if is_filtered else [_ROW_COUNT, *wanted]) if routes}
    return formulas, " or ".join(dict.fromkeys(f"({_filter_of(one)[0]})" for one in routes)) if is_filtered else None


def _unmeasured(routes: Sequence[Scanned], table: _Table) -> list[Scanned]:
    return [route for route in routes if not _wanted([route])[0].keys() <= table.values.keys()]


def _halves(routes: list[Scanned]) -> list[list[Scanned]]:
    """There are none of a single test."""
    middle = len(routes) // 2
    return [routes[:middle], routes[middle:]] if middle else []


def _tail(where: str | None) -> str:
    return f"\nwhere {where}" if where else ""


def _is_verdict(failures: Any = None, should_warn: Any = None, should_error: Any = None, *more: Any) -> bool:
    """dbt takes nothing but a whole number and two booleans."""
    is_count = type(failures) in (int, float, Decimal) and Decimal(failures).is_finite() and failures == int(failures)
    return is_count and isinstance(should_warn, bool) and isinstance(should_error, bool) and not more


def _filter_of(route: Scanned) -> tuple[str, ...]:
    """The test's `where` config as the formula has it: the first condition of each of its aggregates."""
    is_applied = route.test["config"].get("where") and "dbt_subquery" in route.rendered.sql
    return route.formula.aggregates[0].conditions[:1] if is_applied else ()


def _rows_of(route: Scanned) -> Formula:
    return Formula((Aggregate("count", None, _filter_of(route)),))


def _in_dry_run(route: Scanned, statements: list[str]) -> Outcome:
    return Outcome(route.test, "scan", "skip", message="It shares its table's scan.", statements=statements)


def _judged(route: Scanned, values: Mapping[str, Any], hides_rows: bool) -> Outcome | Queried:
    test, config, count = route.test, route.test["config"], values.get(route.formula.sql)
    if count is None:
        return Queried(test, route.rendered, "made its table's scan fail")
    if count and route.formula.only_proves_zero:
        return Queried(test, route.rendered, "has repeats to count")
    failures = int(count if config.get("limit") is None else min(count, config["limit"]))
    should_warn, should_error = (meets_threshold(failures, config[key]) for key in ("warn_if", "error_if"))
    status, sql = status_of(test, should_warn=should_warn, should_error=should_error), route.rendered.query
    found = Outcome(
        test,
        "scan",
        status,
        failures,
        sql=sql,
        failed_rows_sql=sql,
        row_count=values.get(_ROW_COUNT.sql),
        hides_rows=hides_rows,
    )
    if of_values := route.formula.failing_rows:
        return replace(found, failing_rows=None if (total := values.get(of_values.sql)) is None else int(total))
    if len(route.formula.parts) > 1:
        return found
    # It counts rows of the table, which can then be shown whole, and not only by the columns that the test selects.
    conditions = route.formula.aggregates[0].condition or "1 = 1"
    rows = f"{route.rendered.prefix}select * from {route.table} as {TABLE} where {conditions}"
    return replace(found, evaluated_rows=values.get(_rows_of(route).sql), failed_rows_sql=rows, failing_rows=int(count))
