"""The trials. Each makes what it needs in the scratch schema, and gives its outcomes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from dq_runner.connections import Connection, Connections
from dq_runner.engines import Engine, engine_of
from dq_runner.engines.sample_values import SAMPLE_VALUES
from dq_runner.errors import DqError
from dq_runner.history.decisions import Finding, decide
from dq_runner.history.store import HistoryStore
from dq_runner.macros.host import open_host
from dq_runner.model.report import Report, Result
from dq_runner.model.rules import TableName
from dq_runner.schema.live.database import describe
from dq_runner.settings.options import HistoryOptions, MeasureOptions, ProfileOptions
from dq_runner.workflows.check import check
from dq_runner.workflows.engine_checks.cases import AWKWARD_TEXT, CASES, COLUMNS, PATHS, ROWS, Case

_DAYS = 20
"""The table of types has a row for each of so many days, which is enough for the monitor."""
_LARGE_RUN = 1100
_NO_DATABASE = "dq_no_such_database"


@dataclass(frozen=True, slots=True)
class Outcome:
    claim: str
    problem: str | None = None
    """None if the claim holds."""
    is_absent: bool = False
    """Whether dq does not offer this on the engine, or the database does not."""


def _tried(claim: str, work: Callable[[], tuple[Any, Any]]) -> Outcome:
    """`work` gives what it found and what was expected."""
    try:
        found, expected = work()
    except DqError as error:
        return Outcome(claim, str(error))
    return Outcome(claim, None if found == expected else f"expected {expected}, but found {found}")


def _judged(claim: str, result: Result, value: Any) -> Outcome:
    holds = result.status not in ("error", "skip") and result.value == value
    return Outcome(claim, None if holds else f"expected {value}, but: {result.wording}")


@dataclass(frozen=True, slots=True)
class Trials:
    connection: Connection
    database: str | None
    schema: str

    @property
    def place(self) -> dict[str, str | None]:
        return {"schema": self.schema, "database": self.database}

    @property
    def count(self) -> int:
        """About how many outcomes there will be."""
        return len(CASES) + len(SAMPLE_VALUES.get(self.connection.engine, ())) + len(PATHS) + 6

    def outcomes(self, *, keeps_history: bool) -> Iterator[Outcome]:
        report = self._measure([case.entry for case in CASES], "dq_probe")
        results = {result.rule_id: result for result in report.results}
        yield from (_judged(case.claim, results[case.claim], case.value) for case in CASES)
        try:
            yield from self._types()
        except DqError as error:
            yield Outcome("each type of column can be checked", str(error))

        engine, claim = engine_of(self.connection), "the schema gate reads a table's columns"
        has_gate = type(engine).describe_tables is not Engine.describe_tables
        yield _tried(claim, self._schema_gate) if has_gate else Outcome(claim, "use the rule SCHEMA", True)
        if engine.has_many_databases:
            yield _tried("a table is looked for in the database that its name gives", self._databases)

        for claim, work in (
            ("history keeps runs, baselines, acknowledgements and statuses", self._history),
            (f"history stores a run of {_LARGE_RUN:,} results", partial(self._large_run, report)),
        ):
            yield _tried(claim, work) if keeps_history else Outcome(claim, "keep it in another database", True)

    def _measure(self, rules: list[dict[str, Any]], table: str, **options: Any) -> Report:
        name = str(TableName(self.database, self.schema, table))
        run = check(rules, MeasureOptions(connections=Connections({None: self.connection}), table=name, **options))
        if run.failures:
            raise DqError(*run.failures)
        return run.report

    # Types of columns.

    def _create_types(self, table: str, values: dict[str, str]) -> str | None:
        """Why the database does not take the table, if it does not."""
        days = [f"{datetime.now(UTC) - timedelta(ago):%F}" for ago in range(1, _DAYS + 1)]
        try:
            with open_host(self.connection, writable=True) as host:
                host.macros.create_table_of_types(self.place, table, values, days)
        except DqError as error:
            return str(error).partition("\n")[0]
        return None

    def _types(self) -> Iterator[Outcome]:
        """Which types a database has goes by its version and settings. If it refuses the table, each is tried alone."""
        values = SAMPLE_VALUES.get(self.connection.engine, {})
        columns = {name: f"of_{name.lower().replace(' ', '_')}" for name in values}
        if self._create_types("dq_types", {columns[name]: values[name] for name in columns}):
            for name, column in list(columns.items()):
                if refusal := self._create_types(f"dq_{column}", {column: values[name]}):
                    del columns[name]
                    yield Outcome(f"the type {name}", f"the database makes no such column. {refusal}", True)
            if refusal := self._create_types("dq_types", {columns[name]: values[name] for name in columns}):
                raise DqError(refusal)

        rules: list[dict[str, Any]] = [{"id": name, "type": "UNIQUE", "field": columns[name]} for name in columns]
        for name in PATHS.keys() & columns.keys():
            for end in ("", "x"):
                path = columns[name] + PATHS[name] + end
                rules.append({"id": f"in {name}{end}", "type": "RANGE", "field": path, "min": 0})
        rules.append({"id": "monitor", "type": "MONITOR", "time_field": "dq_day"})
        report = self._measure(rules, "dq_types", profile=ProfileOptions(full=True, values=True), show_rows=1)
        results = {result.rule_id: result for result in report.results}
        profile = {field["field"].lower(): field for field in report.subjects[0].profile}
        for name, column in columns.items():
            yield _type_outcome(name, results[name], profile.get(column, {}))
        for name in PATHS:
            if name in columns:
                yield _member_outcome(name, results[f"in {name}"], results[f"in {name}x"])
        monitor = results["monitor"]
        yield Outcome("the monitor reads each of those types", None if monitor.status == "pass" else monitor.wording)

    # The schema gate.

    def _columns(self, database: str | None) -> list[tuple[str, str | None]] | None:
        connection = engine_of(self.connection).in_database(database) if database else self.connection
        table = describe(connection, self.schema, ["dq_probe"])["dq_probe"]
        return [(field.name.lower(), field.type.family) for field in table.layout.fields] if table else None

    def _schema_gate(self) -> tuple[Any, Any]:
        families = ("Integer", "String", "Number", "Number", "Timestamp", "Number", "String")
        return self._columns(self.database), list(zip(COLUMNS, families, strict=True))

    def _databases(self) -> tuple[Any, Any]:
        """Whether a rule and the schema gate find the table by three names, and in a database that does not have it."""
        found = []
        for database in (self.database or self.connection.target.get("database"), _NO_DATABASE):
            (result,) = replace(self, database=database)._measure([CASES[0].entry], "dq_probe").results
            try:
                found.append((result.status != "error", bool(self._columns(database))))
            except DqError:
                found.append((result.status != "error", False))
        return found, [(True, True), (False, False)]

    # History.

    @property
    def _store(self) -> HistoryStore:
        return HistoryStore(self.connection, self.schema, database=self.database)

    def _history(self) -> tuple[Any, Any]:
        rules = [CASES[0].entry, Case("steady", "ROW_COUNT_DELTA", "", {"max_change": 0}, len(ROWS)).entry]
        measure = partial(self._measure, rules, "dq_probe", history=HistoryOptions(persist=True, found=self._store))
        measure()
        decide(self._store, "ack", Finding(CASES[0].claim), AWKWARD_TEXT)
        nulls, steady = measure().results
        with self._store.open_existing() as opened:
            statuses = [(row["trust"], row["gate"]) for row in opened.select("quality_subject_status", {})]
        found = (steady.status, (nulls.acknowledged or {}).get("comment"), statuses)
        return found, ("pass", AWKWARD_TEXT, [("broken", "open")])

    def _large_run(self, report: Report) -> tuple[Any, Any]:
        """One result has a long text, in characters of three bytes each."""
        first, subject = report.results[0], report.subjects[0]
        results = [replace(first, rule_id=f"rule {number}") for number in range(_LARGE_RUN - 1)]
        results.append(replace(first, description="€" * 30_000))
        with self._store.open(writable=True) as opened:
            opened.macros.write_run(replace(report, subjects=(replace(subject, results=tuple(results)),)).document())
            return len(opened.select("quality_result", {"quality_run_id": report.run_id})), _LARGE_RUN


def _type_outcome(name: str, repeats: Result, profile: Mapping[str, Any]) -> Outcome:
    claim = f"the type {name} can be checked, shown and profiled"
    if problem := _judged(claim, repeats, _DAYS).problem or profile.get("error"):
        return Outcome(claim, problem)
    found = (len(repeats.failing_rows or ()), profile.get("nulls"), profile.get("distinct"))
    return Outcome(claim, None if found == (1, 0, 1) else f"expected 1 row, 0 nulls and 1 value, but found {found}")


def _member_outcome(name: str, known: Result, misspelt: Result) -> Outcome:
    claim = f"a member within {name if name == 'JSON' else 'a ' + name} is checked, and a misspelt one does not pass"
    if known.status == "error" and ("does not reach into" in known.wording or "has no members" in known.wording):
        return Outcome(claim, "use ROW_CONDITION", True)
    return Outcome(claim, "the misspelt one passes") if misspelt.status == "pass" else _judged(claim, known, _DAYS)
