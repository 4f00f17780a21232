"""Settles where a split's rows go, and refuses what would lose some, before any row is read."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial

from dq_runner.connections import Connection, Connections, from_url, is_address
from dq_runner.data.addresses import would_read
from dq_runner.data.frames.base import SessionFrame
from dq_runner.data.options import Options, read_options
from dq_runner.engines import Engine, engine_of, open_engine
from dq_runner.engines.writer import Column
from dq_runner.errors import DqError, first_line
from dq_runner.limits import TimedOut
from dq_runner.loads.destinations import Destination, Files, Table, read_destination, real_address, table_beside
from dq_runner.loads.transformations import refuse_changing_twice
from dq_runner.macros.host import open_host
from dq_runner.macros.requests import in_own_sql
from dq_runner.model.rules import Pipeline, Subject, TableName
from dq_runner.outputs.disclosure import without_values
from dq_runner.settings.options import MeasureOptions, SplitOptions

KEY_IS_NEW, LOAD_IS_LATEST = "key_is_new", "load_is_latest"
"""The ids of the reasons for which what a destination has keeps a good row in the quarantine."""


@dataclass(frozen=True, slots=True)
class Plan:
    places: Mapping[str, Destination]
    database: Connection | None
    """Where the tables among them are."""
    options: SplitOptions
    disposition: str
    """Which broken rules about the whole table stop the split."""
    storage: Options
    key: Sequence[str] = ()
    """Empty unless keys are compared with the destination's."""
    is_release: bool = False
    """Whether the quarantine is the input."""
    table_columns: Mapping[str, Sequence[Column]] = field(default_factory=dict)
    """Those of each side that is a table already."""
    read_state: Mapping[str, str] = field(default_factory=dict)
    """For a release from files, their state before they were read."""

    @property
    def sets_keys_aside(self) -> bool:
        return bool(self.key) and self.places["good"].mode == "append"

    @property
    def load_rules(self) -> tuple[str, ...]:
        """The ids of the split's own reasons that it judges anew. Asked to load a taken key, it has judged that too."""
        return (LOAD_IS_LATEST, *([KEY_IS_NEW] if self.key or self.options.on_existing_key else []))


def choose_places(
    subject: Subject, source: Connection | None, options: SplitOptions, connections: Connections
) -> tuple[dict[str, Destination], Connection | None]:
    """Each side's place, and the database of those that are tables. The options win over the contract."""
    pipeline, places = subject.pipeline or Pipeline(), dict[str, Destination]()
    stated, wanted = pipeline.quarantine, pipeline.materialization
    if refusals := [*wanted.refusals, *(() if options.good else wanted.target_refusals)]:
        raise DqError(*refusals)
    source = source if source and not source.is_data_file else None
    read = partial(
        read_destination, has_database=bool(source or options.into or connections.given or connections.target)
    )
    if given := options.good or wanted.target:
        kind = options.good_format or (None if options.good else wanted.format)
        places["good"] = read(given, kind, options.write_mode or wanted.write_mode, for_people=options.csv_for_people)
    mode = options.quarantine_mode or stated.write_mode
    if given := options.quarantine or (stated.table and f"table:{stated.table}") or stated.target:
        kind = options.quarantine_format or (None if options.quarantine else stated.format)
        places["quarantine"] = read(given, kind, mode, for_people=True)
    elif isinstance(good := places.get("good"), Table):
        places["quarantine"] = table_beside(good, "quarantine", mode)
    elif (stated.enabled or options.release or not places) and (places or not subject.frame):
        raise DqError(
            "split needs somewhere to put the bad rows. Pass --quarantine with a file, a folder or table:NAME."
            + ("" if places else " To load the good rows, pass --good too.")
        )
    unsalted = [name for name, mask in wanted.masks.items() if mask.method == "hash" and not mask.salt]
    if unsalted and ("good" in places or subject.frame) and not options.allow_unsalted:
        raise DqError(
            f"{subject.origin}: masks {unsalted[0]} by hash, and without a salt anyone could find the values by trying likely "
            "ones. Put a secret into the variable LAKELOGIC_PII_SALT."
        )
    if not any(isinstance(place, Table) for place in places.values()):
        return places, None
    if options.into and (is_address(options.into) or "." in options.into):  # a new file may have any ending
        return places, from_url("into", options.into)
    return places, source if source and not options.into else connections.resolve(options.into)


def plan(subject: Subject, source: Connection | None, asked: MeasureOptions) -> Plan:
    options, connections, key = asked.split, asked.connections, asked.key
    places, database = choose_places(subject, source, options, connections)
    source = source if source and not source.is_data_file else None
    if places and isinstance(subject.frame, SessionFrame):
        raise DqError("A Spark frame is split into two frames, for you to write. Leave out --good and --quarantine.")
    if places and subject.frame:
        subject.frame.refuse_rounding(subject.frame.names)
    if database and not engine_of(database).writer().takes_rows:
        raise DqError(
            f"split reads {database.engine} but writes no tables there. Pass --into with another database, or give "
            "--good and --quarantine as files."
        )
    for writer in [engine_of(connection).writer() for connection in (source, database) if connection]:
        if writer.keeps_rows_inside and (source != database or any(isinstance(one, Files) for one in places.values())):
            raise DqError(
                f"On {writer.engine.name.title()}, split reads a table and writes tables of the same connection, so that no row "
                "passes through the driver. Give --good and --quarantine as table:SCHEMA.NAME, and no --into or --data."
            )
    storage = read_options({**(subject.data.options if subject.data else {}), **asked.data_options})
    for place in places.values():
        if isinstance(place, Files) and subject.data and _overlaps(place, real_address(subject.data.path), storage):
            raise DqError(
                f"{place}: shares files with the input {subject.data.path}, so rows would be lost or read again. "
                "Choose a place outside it or, to release rows, pass --release."
            )
    planned = Plan(places, database, options, asked.gate.disposition, storage, _key(subject, places, options, key))
    with explained("The destinations cannot be looked up", planned, reads_rows=False):
        planned = _with_lookups(planned, subject, source)
    return _as_release(planned, subject, source) if planned.is_release else planned


def _key(
    subject: Subject, places: Mapping[str, Destination], options: SplitOptions, given: Sequence[str]
) -> Sequence[str]:
    """The columns whose values are to be in the destination once. An overwrite compares them only with each other."""
    good, choice = places.get("good"), options.on_existing_key
    if choice == "quarantine" and (len(places) < 2 or (good and good.mode != "append")):
        raise DqError("--on-existing-key quarantine needs --good, a quarantine and --write-mode append. Pass those.")
    if not good or (choice == "load" and good.mode != "merge"):
        return ()
    if good.mode == "merge" and isinstance(good, Files) and good.format in ("csv", "json"):
        raise DqError(
            f"{good}: rows cannot be merged into {good.format}. Choose a table, Parquet or Delta, or another --write-mode."
        )
    is_needed = choice == "quarantine" or good.mode == "merge"
    declared = subject.primary_key if is_needed or subject.enforces_key else ()
    if not (key := [name.strip() for names in given for name in names.split(",")] or declared) and is_needed:
        raise DqError(f"{subject.key}: declares no key by which to match rows with those in {good}. Pass --key COLUMN.")
    for name, mask in (subject.pipeline or Pipeline()).materialization.masks.items():
        if mask.method != "hash" and name.lower() in map(str.lower, key):
            if good.mode == "overwrite":
                return ()
            raise DqError(
                f"{subject.key}: its key column {name} is masked by {mask.method}, so different keys would look alike in "
                f"{good}. Mask it by hash, or pass another --key{'' if is_needed else ' or --on-existing-key load'}."
            )
    return key


def _with_lookups(planned: Plan, subject: Subject, source: Connection | None) -> Plan:
    """Asks the engines which of the input and the two sides are one place, and which columns the tables have."""
    places, database, columns = planned.places, planned.database, {}
    tables = {side: place.name for side, place in places.items() if isinstance(place, Table)}
    own: dict[str, Hashable] = {side: str(name).lower() for side, name in tables.items()}
    own |= {side: real_address(place.address) for side, place in places.items() if isinstance(place, Files)}
    behind: dict[str, set[Hashable]] = {side: {one} for side, one in own.items()}
    own["input"], behind["input"] = subject.data and real_address(subject.data.path), set()
    if database and (not database.file or database.file.exists()):
        with open_engine(database) as engine:
            writer = engine.writer()
            for side, name in tables.items():
                is_replaced = places[side].mode != "append"
                own[side], behind[side] = writer.identity(name), writer.tables_behind(name) if is_replaced else set()
                columns[side] = writer.table_columns(writer.resolve(name)) or []
    if source and tables and not subject.error:
        with open_host(source) as host:
            located, writer = in_own_sql(subject, host), host.engine.writer()
            name = TableName(located.database, located.schema, str(located.table))
            own["input"] = writer.identity(name)
            behind["input"] = writer.tables_behind(name) if any(behind.values()) else set()
    if len(places) > 1 and own["good"] == own["quarantine"]:
        raise DqError("--good and --quarantine name the same place. Give each its own.")
    is_release = own["input"] == own.get("quarantine", ())
    for side, place in places.items():
        if (own["input"] == own[side] or behind["input"] & behind[side]) and not (is_release and side == "quarantine"):
            raise DqError(f"{place}: is the input too, or holds its rows. Choose another.")
    return replace(planned, is_release=is_release, table_columns=columns)


def _as_release(planned: Plan, subject: Subject, source: Connection | None) -> Plan:
    place, good, options = planned.places["quarantine"], planned.places.get("good"), planned.options
    if isinstance(place, Table) and source != planned.database:
        raise DqError(f"{place}: is the input too. To release its rows, pass --release.")
    if place.mode == "append" and not options.release:
        raise DqError(f"{place}: is the input too. Pass --release to keep only the rows that still fail.")
    if options.release and not good:
        raise DqError("--release needs somewhere to put the rows that now pass. Pass --good, as you did for the load.")
    if subject.where or (subject.sql and subject.sql.where) or planned.storage.version is not None or not good:
        raise DqError(
            f"{place}: is the input, so overwriting it would lose rows. Pass --good, and no row filter or version."
        )
    if good.mode == "overwrite" and options.release and options.write_mode:
        raise DqError(f"{good}: a release adds to the good rows. Leave out --write-mode overwrite.")
    refuse_changing_twice(subject)
    good = replace(good, mode="append") if good.mode == "overwrite" and not options.write_mode else good
    return replace(planned, places={"good": good, "quarantine": replace(place, mode="release")})


def _overlaps(place: Files, data: str, options: Options) -> bool:
    """Whether the input, without being the place, takes in files that are written there."""
    address = real_address(place.address)
    if address == data:
        return False
    if not place.is_folder:
        return would_read(data, address, options)
    folder, _, name = data.rpartition("/")
    ending = {"json": "jsonl", "csv": "csv"}.get(place.format or "", "parquet")
    is_a_load = fnmatchcase(address, folder) and re.match(r"part-[0-9a-f]*[-*?]", name)
    return bool(is_a_load) or would_read(data, f"{address}/part-0.{ending}", options)


@contextmanager
def explained(what: str, todo: Plan, engine: Engine | None = None, *, reads_rows: bool = True) -> Iterator[None]:
    """Puts any library's failure into words. An engine names the key or the row that it refused, which goes into the detail."""
    try:
        yield
    except TimedOut as error:
        raise DqError(f"{what}. {error} Nothing was written.") from None
    except DqError:
        raise
    except Exception as error:  # each driver and each store's library has exceptions of its own
        lines = (engine.explain(error) if engine else first_line(error)).splitlines() or [type(error).__name__]
        details = [line.removeprefix("DETAIL:").strip() for line in lines if line.startswith("DETAIL:")]
        said = todo.storage.redact(": ".join([lines[0], *details]).rstrip(".")[:500])
        may_quote = reads_rows and not isinstance(error, OSError)
        cause = ((engine and engine.words_without_rows(error)) or without_values(said)) if may_quote else said
        advice = "Put that right and run it again: nothing is appended twice."
        if cause.lower() == "duplicate key":
            advice = (
                "Name the key with --key to set such a row aside, or pass --write-mode merge to replace the old one."
            )
        raise DqError(f"{what} ({cause}). {advice}", detail=None if cause == said else said) from error
