"""Has the macros part a measured subject's rows, checks that none is lost, and publishes both sides."""

import os
import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from fnmatch import fnmatchcase

from dq_runner.connections import Connection, Connections, from_url, is_address
from dq_runner.datafiles.options import Options, read_options
from dq_runner.datafiles.places import would_read
from dq_runner.engines import SCRATCH, Engine, engine_of, open_engine, open_scratch
from dq_runner.engines.quoting import parquet_rows
from dq_runner.errors import DqError
from dq_runner.files import is_remote
from dq_runner.macro_host.host import MacroHost, open_host
from dq_runner.macro_host.requests import in_own_sql, request
from dq_runner.report import Report, Split, SubjectReport
from dq_runner.rules import DATASET, Pipeline, Quarantine, Subject, TableName
from dq_runner.split.destinations import Destination, Files, Load, Table, quarantine_beside, read_destination
from dq_runner.split.files import Commit, FileWriter
from dq_runner.split.tables import prepare_table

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
    source = source if source and not source.is_data_file else None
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
    database = None
    if any(isinstance(place, Table) for place in places.values()):
        if options.into and (is_address(options.into) or "." in options.into):  # a new file may have any ending
            database = from_url("into", options.into)
        else:
            database = source if source and not options.into else connections.resolve(options.into)
    writers = [engine_of(connection).writer() for connection in (source, database) if connection]
    has_files = any(isinstance(place, Files) for place in places.values())
    for writer in writers:
        if writer.keeps_rows_inside and (source != database or has_files):
            raise DqError(
                f"On {writer.engine.name.title()}, split reads a table and writes tables of the same connection, so that no row "
                "passes through the driver. Give --good and --quarantine as table:SCHEMA.NAME, and no --into or --data."
            )
    storage = read_options({**(subject.data.options if subject.data else {}), **options.storage})
    for place in places.values():
        if isinstance(place, Files) and subject.data and _overlaps(place, _real(subject.data.path), storage):
            raise DqError(
                f"{place}: shares files with the input {subject.data.path}, so rows would be lost or read again. "
                "Choose a place outside it or, to release rows, give --data the same address as --quarantine."
            )
    identities = _identities(subject, source, database, places)
    if len(places) > 1 and identities["good"] == identities["quarantine"]:
        raise DqError("--good and --quarantine name the same place. Give each its own.")
    if identities["input"] == identities.get("good", ()):
        raise DqError(f"{places['good']}: is the input too. Choose another.")
    is_release = identities["input"] == identities.get("quarantine", ())
    if is_release:
        place = places["quarantine"]
        if isinstance(place, Table) and source != database:
            raise DqError(f"{place}: is the input too. To release its rows, leave out --into.")
        if place.mode == "append":
            raise DqError(
                f"{place}: is the input too. Pass --quarantine-mode overwrite to keep only the rows that still fail."
            )
        if subject.where or "good" not in places:
            raise DqError(f"{place}: is the input, so overwriting it would lose rows. Pass --good, and no --where.")
    return Plan(places, database, options, storage, is_release)


def _identities(
    subject: Subject, source: Connection | None, database: Connection | None, places: Mapping[str, Destination]
) -> dict[str, Hashable]:
    """Something for the input and for each side that is equal only where two of them are one place."""
    found: dict[str, Hashable] = {
        side: _real(place.address) for side, place in places.items() if isinstance(place, Files)
    }
    found["input"] = subject.data and _real(subject.data.path)
    tables = {side: place.name for side, place in places.items() if isinstance(place, Table)}
    if database and (not database.file or database.file.exists()):
        with open_engine(database) as engine:
            found |= {side: engine.writer().identity(name) for side, name in tables.items()}
    if source and tables and not subject.error:
        with open_host(source) as host:
            own = in_own_sql(subject, host)
            found["input"] = host.engine.writer().identity(TableName(own.database, own.schema, str(own.table)))
    return {side: str(name).lower() for side, name in tables.items()} | found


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


def split(
    subject: Subject, source: Connection, measured: SubjectReport, run: Report, todo: Plan, name: str | None
) -> Split:
    """`name` is the id under which a retry of this load will come."""
    tables = {side: place for side, place in todo.places.items() if isinstance(place, Table)}
    is_direct = bool(tables) and source == todo.database and source.name != SCRATCH
    with open_scratch() as scratch, ExitStack() as drafts, ExitStack() as database:
        host = database.enter_context(open_host(source, writable=is_direct))
        queries, writer = _queries(subject, host, run), host.engine.writer()
        files = {side: scratch.new_file() for side in todo.places if not (is_direct and side in tables)}
        with _explained(f"{subject.key}: its rows cannot be split", host.engine, todo):
            database.enter_context(writer.transaction() if is_direct else host.engine.transaction())
            if is_direct:
                queries = writer.stage(queries, writer.resolve(next(iter(tables.values())).name))
            totals = tuple(map(int, host.engine.rows(queries["totals"])[0]))
            for side, path in files.items():
                writer.export(queries[side], path, scratch)
            counts = {
                side: scratch.writer().count(parquet_rows(files[side]))
                if side in files
                else writer.count(queries[side])
                for side in _SIDES
            }
        outcome = _outcome(subject, measured, totals[0], counts, todo)
        if outcome.closed_by:
            return outcome
        if todo.database and not is_direct:
            database.close()
            writer = database.enter_context(open_engine(todo.database, writable=True)).writer()
            database.enter_context(writer.transaction())
        load, commits = Load.of(subject.key, name, totals, counts), dict[Destination, Commit | None]()
        for place, side in (
            (todo.places[side], side) for side in _SIDES[:: -1 if todo.is_release else 1] if side in todo.places
        ):
            with _explained(f"{place}: cannot be written", writer.engine, todo):
                if isinstance(place, Files):
                    commits[place] = FileWriter(scratch, todo.storage, load, drafts).prepare(place, files[side])
                else:
                    rows = writer.receive(files[side], scratch) if side in files else queries[side]
                    commits[place] = prepare_table(writer, place, rows, load, run.run_id)
        # Nothing that is done to a table shows before the transaction ends.
        for place, commit in sorted(commits.items(), key=lambda item: isinstance(item[0], Files)):
            with _explained(f"{place}: cannot be written", writer.engine, todo):
                if isinstance(place, Files) and todo.is_release and place == todo.places["quarantine"]:
                    database.close()
                commit() if commit else None
        with _explained("The tables cannot be written", writer.engine, todo):
            database.close()
    return replace(outcome, already_written=tuple(str(place) for place, commit in commits.items() if commit is None))


def _queries(subject: Subject, host: MacroHost, run: Report) -> dict[str, str]:
    """For the good rows, the quarantined ones, and the input's totals."""
    pipeline = subject.pipeline or Pipeline()
    categories = {rule.id: rule.category for rule in (*subject.rules, *pipeline.screens)}
    labels = {"run_id": run.run_id, "at": run.started_at, "categories": categories} | asdict(pipeline.quarantine)
    planned = host.call("plan_split", request(in_own_sql(subject, host), host.connection) | {"reopen": True}, labels)
    if planned["problems"]:
        raise DqError(*planned["problems"])
    return {name: planned[name] for name in (*_SIDES, "totals")}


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
def _explained(what: str, engine: Engine, todo: Plan) -> Iterator[None]:
    try:
        yield
    except DqError:
        raise
    except Exception as error:  # each driver and each store's library has exceptions of its own
        cause = todo.storage.redact(engine.explain(error).partition("\n")[0].rstrip("."))
        raise DqError(f"{what} ({cause}). Put that right and run it again: nothing is appended twice.") from error
