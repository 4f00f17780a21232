"""Tries dq on a user's own database: rules on rows whose flaws are known, then history and the schema gate."""

import json
import tempfile
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection, Connections
from dq_runner.engines import Engine
from dq_runner.errors import DqError
from dq_runner.history.decisions import Finding, decide
from dq_runner.history.store import HistoryStore
from dq_runner.macros.host import open_host
from dq_runner.model.report import Report
from dq_runner.schema.live.database import describe
from dq_runner.settings.commands import CommandOptions
from dq_runner.settings.options import HistoryOptions, MeasureOptions
from dq_runner.workflows.check import check
from dq_runner.workflows.command import command

AWKWARD_TEXT = "it's 5% \\ -- é;"
ROWS: list[dict[str, Any]] = [
    {"id": 1, "word": "a", "amount": "0.1", "ratio": "0.5", "seen": "2024-03-10 02:30:00"},
    {"id": 2, "word": "A", "amount": "0.2", "ratio": "1.5", "seen": "2024-03-10 02:30:00.000001"},
    {"id": 2, "word": "a ", "amount": None, "ratio": "2.5", "seen": None},
    {"id": 2**53, "word": AWKWARD_TEXT, "amount": None, "ratio": None, "seen": None},
    {"id": 2**53 + 1, "word": " ", "amount": None, "ratio": None, "seen": None},
    {"id": None, "word": None, "amount": None, "ratio": None, "seen": None},
]


@dataclass(frozen=True, slots=True)
class Case:
    claim: str
    type: str
    field: str
    parameters: dict[str, Any]
    value: Any
    """What the rule must measure: for a rule on rows, how many of them fail."""


CASES = [
    Case("nulls are counted", "NOT_NULL", "id", {}, 1),
    Case("a blank is not an empty text", "NOT_EMPTY_STRING", "word", {}, 0),
    Case("letter case and trailing blanks count", "ALLOWED_VALUES", "word", {"values": ["a"]}, 4),
    Case("quotes and backslashes stay text", "ALLOWED_VALUES", "word", {"forbidden": [AWKWARD_TEXT]}, 1),
    Case("length is in characters", "MAX_LENGTH", "word", {"max": len(AWKWARD_TEXT)}, 0),
    Case("a pattern matches the whole text", "REGEX", "word", {"pattern": r"a|\d"}, 4),
    Case("large integers are exact", "RANGE", "id", {"max": str(2**53)}, 1),
    Case("microseconds are exact", "RANGE", "seen", {"max": "2024-03-10 02:30:00"}, 1),
    Case("repeated keys are found", "UNIQUE", "id", {}, 2),
    Case("texts that look alike are distinct", "MAX_DISTINCT", "word", {"max": 1}, 5),
    Case("decimals add up exactly", "STATISTIC", "amount", {"statistic": "sum", "max": "0.3"}, 0.3),
    Case("a median is exact", "STATISTIC", "ratio", {"statistic": "median", "max": 1}, 1.5),
    Case("a filter narrows a rule", "NOT_NULL", "amount", {"where": "id = 2"}, 1),
    Case("segments are judged apart", "NOT_NULL", "amount", {"groupBy": "id"}, 4),
    Case("a condition that is unknown fails", "ROW_CONDITION", "", {"condition": "ratio > 1"}, 4),
    Case(
        "missing keys are found", "REFERENCES", "id", {"to": "dq_probe", "toWhere": "id < 3", "nullAllowed": False}, 3
    ),
    Case("your own SQL runs", "SQL_ASSERTION", "", {"sql": "select * from ${schemaTable} where id = 2"}, 2),
]


@dataclass(frozen=True, slots=True)
class Outcome:
    claim: str
    problem: str | None = None
    """None if the claim holds."""
    is_absent: bool = False
    """Whether dq does not offer this on the engine."""


@command
def check_engine(*, options: CommandOptions) -> list[Outcome]:
    """Tries dq on the database of `connect` or `target`, and gives what holds there and what does not."""
    outcomes = []
    for outcome in _outcomes(options.connections.resolve(None), options.scratch_schema):
        options.caller.display.progress(outcome.claim, len(CASES) + 2)
        outcomes.append(outcome)
    return outcomes


def _outcomes(connection: Connection, schema: str | None) -> Iterator[Outcome]:
    """It creates a schema, which must be new, and drops it at the end."""
    place = {"schema": schema or f"dq_check_{uuid.uuid4().hex[:8]}", "database": None}
    with open_host(connection, writable=True) as host:
        keeps_history = host.macros.dialect()["history"]
        host.macros.create_scratch_schema(place)
    try:
        with open_host(connection, writable=True) as host:
            host.macros.create_probe(place, ROWS)
        with tempfile.TemporaryDirectory() as folder:
            probe = _Probe(connection, str(place["schema"]), Path(folder))
            yield from probe.rules()
            claim = "the schema gate reads a table's columns"
            has_gate = type(host.engine).describe_tables is not Engine.describe_tables
            yield _tried(claim, probe.schema_gate) if has_gate else Outcome(claim, "use the rule SCHEMA", True)
            claim = "history keeps runs, baselines, acknowledgements and statuses"
            yield _tried(claim, probe.history) if keeps_history else Outcome(claim, "keep it in another database", True)
    finally:
        with open_host(connection, writable=True) as host:
            host.macros.drop_scratch_schema(place)


def _tried(claim: str, work: Callable[[], tuple[Any, Any]]) -> Outcome:
    """`work` gives what it found and what was expected."""
    try:
        found, expected = work()
    except DqError as error:
        return Outcome(claim, str(error))
    return Outcome(claim, None if found == expected else f"expected {expected}, but found {found}")


@dataclass(frozen=True, slots=True)
class _Probe:
    connection: Connection
    schema: str
    folder: Path

    def measure(self, cases: list[Case], history: HistoryStore | None = None) -> Report:
        rules = [
            {"id": case.claim, "type": case.type, "fieldName": case.field, "parameters": case.parameters}
            for case in cases
        ]
        record = {"namespace": "dq", "name": "dq_probe", "type": "DV_SOURCE"} | {
            "physicalTable": {"databaseMetaName": "probe", "schemaName": self.schema, "tableName": "dq_probe"},
            "qualityRules": [{"inlineRule": rule | {"severity": "BLOCKING"}} for rule in rules],
        }
        (self.folder / "dq").mkdir(exist_ok=True)
        (self.folder / "dq/dq_probe.json").write_text(json.dumps(record), encoding="utf-8")
        kept = HistoryOptions(persist=bool(history), found=history)
        run = check(self.folder, MeasureOptions(connections=Connections({None: self.connection}), history=kept))
        if run.failures:
            raise DqError(*run.failures)
        return run.report

    def rules(self) -> Iterator[Outcome]:
        results = {result.rule_id: result for result in self.measure(CASES).results}
        for case in CASES:
            result = results[case.claim]
            holds = result.status != "error" and result.value == case.value
            yield Outcome(case.claim, None if holds else f"expected {case.value}, but: {result.wording}")

    def schema_gate(self) -> tuple[Any, Any]:
        table = describe(self.connection, self.schema, ["dq_probe"])["dq_probe"]
        found = [(field.name.lower(), field.type.family) for field in table.layout.fields] if table else None
        return found, list(zip(ROWS[0], ("Integer", "String", "Number", "Number", "Timestamp"), strict=True))

    def history(self) -> tuple[Any, Any]:
        store = HistoryStore(self.connection, self.schema)
        cases = [CASES[0], Case("steady", "ROW_COUNT_DELTA", "", {"maxChange": 0}, len(ROWS))]
        self.measure(cases, store)
        decide(store, "ack", Finding(CASES[0].claim), AWKWARD_TEXT)
        nulls, steady = self.measure(cases, store).results
        with store.open_existing() as opened:
            statuses = [(row["trust"], row["gate"]) for row in opened.select("quality_subject_status", {})]
        found = (steady.status, (nulls.acknowledged or {}).get("comment"), statuses)
        return found, ("pass", AWKWARD_TEXT, [("broken", "open")])
