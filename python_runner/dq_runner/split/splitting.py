"""Has the macros part a measured subject's rows, checks that none is lost, and publishes both sides."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection, Connections, from_url, is_address
from dq_runner.datafiles.options import Options, read_options
from dq_runner.datafiles.places import would_read
from dq_runner.datafiles.scratch import Scratch, first_line, open_scratch
from dq_runner.datafiles.staging import SCRATCH
from dq_runner.errors import DqError
from dq_runner.files import is_remote
from dq_runner.macro_host.host import MacroHost, open_host
from dq_runner.macro_host.requests import in_own_sql, request
from dq_runner.report import Report, Split, SubjectReport
from dq_runner.rules import DATASET, Quarantine, Subject
from dq_runner.split import transfer
from dq_runner.split.destinations import Destination, Files, Load, Table, quarantine_beside, read_destination
from dq_runner.split.files import Writer
from dq_runner.split.spark_tables import staging
from dq_runner.split.tables import write_tables

_SIDES = ("quarantine", "good")
"""In the order in which they are published: good rows never appear without the others being kept."""


@dataclass(frozen=True, slots=True)
class SplitOptions:
    good: str | None = None
    quarantine: str | None = None
    good_format: str | None = None
    quarantine_format: str | None = None
    write_mode: str | None = None
    quarantine_mode: str | None = None
    into: str | None = None
    """The connection, by name or address, that holds the tables to write."""
    max_share: float | None = None
    """The largest share of the rows, from 0 to 1, that may be quarantined."""
    csv_for_people: bool = False
    storage: Mapping[str, str] = field(default_factory=dict)
    """File options, of which those about S3 count."""


@dataclass(frozen=True, slots=True)
class Plan:
    places: Mapping[str, Destination]
    database: Connection | None
    """Where the tables among them are."""
    options: SplitOptions
    storage: Options
    is_release: bool
    """Whether the quarantine is the input. It is then replaced last, as it holds the only copy of the good rows."""


def plan(subject: Subject, source: Connection | None, options: SplitOptions, connections: Connections) -> Plan:
    """Settles the destinations, before any row is read."""
    stated = subject.pipeline.quarantine if subject.pipeline else Quarantine()
    source = source if source and source.engine != "sqlite" else None
    has_database = bool(source or options.into or connections.given or connections.target)
    mode, places = options.quarantine_mode or options.write_mode or stated.write_mode, dict[str, Destination]()
    if options.good:
        places["good"] = read_destination(
            options.good,
            options.good_format,
            options.write_mode or "append",
            has_database=has_database,
            for_people=options.csv_for_people,
        )
    if given := options.quarantine or (stated.table and f"table:{stated.table}") or stated.target:
        kind = options.quarantine_format or (None if options.quarantine else stated.format)
        places["quarantine"] = read_destination(given, kind, mode, has_database=has_database, for_people=True)
    elif isinstance(good := places.get("good"), Table):
        places["quarantine"] = quarantine_beside(good, mode)
    elif stated.enabled or not places:
        raise DqError(
            "split needs somewhere to put the bad rows. Pass --quarantine with a file, a folder or table:NAME."
        )
    if len({_real(str(place)).lower() for place in places.values()}) < len(places):
        raise DqError("--good and --quarantine name the same place. Give each its own.")
    database = None
    if any(isinstance(place, Table) for place in places.values()):
        if options.into and (is_address(options.into) or "." in options.into):  # a new file may have any ending
            database = from_url("into", options.into)
        else:
            database = source if source and not options.into else connections.resolve(options.into)
    engines = {connection.engine for connection in (source, database) if connection}
    for engine in engines - {"postgres", "duckdb", "spark"}:
        raise DqError(f"split works on PostgreSQL, DuckDB and Spark, not {engine}. In dbt, use dq.accepted.")
    if "spark" in engines and (source != database or any(isinstance(place, Files) for place in places.values())):
        raise DqError(
            "On Spark, split reads a table and writes tables of the same connection, so that no row passes through the "
            "driver. Give --good and --quarantine as table:SCHEMA.NAME, and no --into or --data."
        )
    storage = read_options({**(subject.data.options if subject.data else {}), **options.storage})
    for side, place in places.items():
        if isinstance(place, Files) and subject.data and _overlaps(place, _real(subject.data.path), storage):
            raise DqError(
                f"{place}: shares files with the input {subject.data.path}, so rows would be lost or read again. "
                "Choose a place outside it or, to release rows, give --data the same address as --quarantine."
            )
        if _is_input(place, subject, source, database) and (place.mode == "append" or side == "good"):
            advice = (
                "Pass --quarantine-mode overwrite to keep only the rows that still fail"
                if side != "good"
                else "Choose another"
            )
            raise DqError(f"{place}: is the input too. {advice}.")
        if _is_input(place, subject, source, database) and (subject.where or "good" not in places):
            raise DqError(f"{place}: is the input, so overwriting it would lose rows. Pass --good, and no --where.")
    is_release = any(_is_input(place, subject, source, database) for place in places.values())
    return Plan(places, database, options, storage, is_release)


def _real(address: str) -> str:
    return address.rstrip("/") if is_remote(address) else os.path.realpath(address)


def _overlaps(place: Files, data: str, options: Options) -> bool:
    """Whether the input, without being the place, takes in files that are written there."""
    address = _real(place.address)
    if address == data:
        return False
    if not place.is_folder:
        return would_read(data, address, options)
    folder, _, name = data.rpartition("/")
    ending = {"json": "jsonl", "csv": "csv"}.get(place.format or "", "parquet")
    is_a_load = fnmatchcase(address, folder) and re.match(r"part-[0-9a-f]*[-*?]", name)
    return bool(is_a_load) or would_read(data, f"{address}/part-0.{ending}", options)


def _is_input(place: Destination, subject: Subject, source: Connection | None, database: Connection | None) -> bool:
    if isinstance(place, Files):
        return bool(subject.data and _real(subject.data.path) == _real(place.address))
    if not source or source != database:
        return False
    default = source.default_schema or {"postgres": "public", "spark": "default"}.get(source.engine, "main")
    return f"{place.schema or default}.{place.name}".lower() == f"{subject.schema or default}.{subject.table}".lower()


def split(
    subject: Subject, source: Connection, measured: SubjectReport, run: Report, todo: Plan, name: str | None
) -> Split:
    """`name` is the id under which a retry of this load will come."""
    tables = {side: place for side, place in todo.places.items() if isinstance(place, Table)}
    if source.engine == "spark":
        with open_host(source, writable=True) as session, staging(session, tables) as stage:
            totals, counts = stage.take(_queries(subject, session, run))
            outcome = _outcome(subject, measured, totals[0], counts, todo)
            if outcome.closed_by:
                return outcome
            held = stage.publish(Load.of(subject.key, name, totals, counts), is_release=todo.is_release)
            return replace(outcome, already_written=tuple(map(str, held)))
    with open_scratch() as scratch, ExitStack() as cleanup:
        is_direct = bool(tables) and source == todo.database and source.name != SCRATCH
        files = {side: scratch.folder / f"{side}.parquet" for side in _SIDES}
        with ExitStack() as sessions:
            session = sessions.enter_context(open_host(source, writable=is_direct))
            queries = _queries(subject, session, run)
            exported = {side: path for side, path in files.items() if not (is_direct and side in tables)}
            with _explained(f"{subject.key}: its rows cannot be split", source, todo):
                totals, counts = _take(session, queries, exported, scratch)
            outcome = _outcome(subject, measured, totals[0], counts, todo)
            if outcome.closed_by:
                return outcome
            load, commits = Load.of(subject.key, name, totals, counts), {}
            for side in _SIDES:
                if isinstance(place := todo.places.get(side), Files):
                    with _explained(f"{place}: cannot be written", source, todo):
                        commits[place] = Writer(scratch, todo.storage, load, cleanup).prepare(place, files[side])
            skipped: list[Destination] = [place for place, commit in commits.items() if commit is None]
            if todo.is_release and isinstance(good := todo.places["good"], Files) and (first := commits.pop(good)):
                with _explained(f"{good}: cannot be written", source, todo):
                    first()
            if todo.database:
                if not is_direct:
                    sessions.close()
                    session = sessions.enter_context(open_host(todo.database, writable=True))
                with _explained(f"{' and '.join(map(str, tables.values()))}: cannot be written", todo.database, todo):
                    rows = {place: _held(session, side, exported.get(side), scratch) for side, place in tables.items()}
                    skipped += write_tables(session, rows, load, run.run_id)
        for place, commit in commits.items():
            with _explained(f"{place}: cannot be written", source, todo):
                commit() if commit else None
        return replace(outcome, already_written=tuple(map(str, skipped)))


def _queries(subject: Subject, session: MacroHost, run: Report) -> dict[str, Any]:
    asked = request(in_own_sql(subject, session), session.connection) | {"reopen": True}
    queries: dict[str, Any] = session.call("plan_split", asked, _labels(subject, run))
    if queries["problems"]:
        raise DqError(*queries["problems"])
    return queries


def _labels(subject: Subject, run: Report) -> dict[str, Any]:
    lakelogic = None
    if subject.pipeline and subject.contract and subject.contract.standard == "LakeLogic":
        categories = {rule.id: rule.category for rule in (*subject.rules, *subject.pipeline.screens)}
        lakelogic = {"categories": categories, "reasons": subject.pipeline.quarantine.include_error_reason}
    return {"run_id": run.run_id, "at": run.started_at, "lakelogic": lakelogic}


def _take(
    session: MacroHost, queries: Mapping[str, str], files: Mapping[str, Path], scratch: Scratch
) -> tuple[tuple[int, int], dict[str, int]]:
    """Reads both sides from one snapshot: into their files or, where they have none, into temporary tables."""
    columns, counts = {side: session.call("describe", queries[side]) for side in files}, {}
    with session.transaction() as cursor:
        cursor.execute(queries["totals"])
        count, digest = cursor.fetchall()[0]
        for side in _SIDES:
            if side not in files:
                cursor.execute(f"create temporary table dq_{side} as {queries[side]}")
                cursor.execute(f"select count(*) from dq_{side}")
                counts[side] = cursor.fetchall()[0][0]
            elif session.connection.engine == "postgres":
                counts[side] = transfer.from_postgres(cursor, queries[side], columns[side], files[side], scratch)
            else:
                counts[side] = transfer.from_duckdb(cursor, queries[side], columns[side], files[side])
    return (int(count), int(digest)), counts


def _held(session: MacroHost, side: str, file: Path | None, scratch: Scratch) -> str:
    """A query by which the database that is written reads one side."""
    if file and session.connection.engine == "duckdb":
        return transfer.rows_of(file)
    if file:
        with session.transaction() as cursor:
            transfer.into_postgres(cursor, f"dq_{side}", file, scratch)
    return f"select * from dq_{side}"


def _outcome(subject: Subject, measured: SubjectReport, total: int, counts: Mapping[str, int], todo: Plan) -> Split:
    good, bad = counts["good"], counts["quarantine"]
    if not (subject.pipeline and subject.pipeline.steps) and not good + bad == total == measured.row_count:
        raise DqError(
            f"{subject.key}: {good} good and {bad} quarantined rows do not add up to the {measured.row_count} that were "
            "measured. Nothing was written. Run it while the table is still, and with rules that hold no chance or clock."
        )
    stated, limit = subject.pipeline.quarantine if subject.pipeline else Quarantine(), todo.options.max_share
    of_all = {rule.id for rule in subject.rules if rule.stage >= DATASET}
    aborting = [result.rule_id for result in measured.results if result.status == "fail" and result.rule_id in of_all]
    closed_by = None
    if bad and limit is not None and bad / (good + bad) > limit:
        closed_by = f"{100 * bad / (good + bad):.4g}% of the rows are bad, and the limit is {100 * limit:.4g}%"
    elif bad and (stated.fail_on_quarantine or not stated.enabled):
        setting = "fail_on_quarantine" if stated.enabled else "quarantine.enabled: false"
        closed_by = f"there are bad rows, and the contract has {setting}"
    elif aborting:
        closed_by = f"{', '.join(aborting)} failed, and the contract has fail_pipeline_on_dataset_error"
    places = [str(todo.places[side]) if side in todo.places else None for side in ("good", "quarantine")]
    return Split(total, good, bad, total - good - bad, places[0], places[1], closed_by)


@contextmanager
def _explained(what: str, connection: Connection, todo: Plan) -> Iterator[None]:
    try:
        yield
    except DqError:
        raise
    except Exception as error:  # each driver and each store's library has exceptions of its own
        cause = todo.storage.redact(connection.redact(first_line(error)))
        raise DqError(f"{what} ({cause}). Put that right and run it again: nothing is appended twice.") from error
