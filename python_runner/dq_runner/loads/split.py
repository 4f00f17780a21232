"""Parts a measured subject's rows, checks that none is lost, and has both sides published."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from dq_runner.engines import SCRATCH, Connection, Scratch, open_engine, open_scratch
from dq_runner.engines.writer import Column, UnstorableText, Writer, has_nul
from dq_runner.errors import DqError
from dq_runner.loads.destinations import Files, Table, real_address
from dq_runner.loads.drift import Drift
from dq_runner.loads.files import FileStore, Folder, open_files
from dq_runner.loads.frames import Parts, part_frame
from dq_runner.loads.identity import Input
from dq_runner.loads.locks import locked_files
from dq_runner.loads.plans import KEY_IS_NEW, Plan, explained
from dq_runner.loads.publication import Publisher
from dq_runner.loads.queries import Queries, plan_queries
from dq_runner.loads.stops import GateClosed, judge_counts, judge_table_rules, refuse_emptying, without_table_rules
from dq_runner.loads.stores import Rows, Store
from dq_runner.loads.tables import TableStore
from dq_runner.loads.transformations import refuse_removing_rivals
from dq_runner.macros.host import MacroHost, open_host
from dq_runner.model.report import Location, Report, Result, Split
from dq_runner.model.rules import Pipeline, Subject


@contextmanager
def holding_input(plan: Plan) -> Iterator[Plan]:
    """A release holds the locks on its files from before it reads them. Any other split takes them when it writes."""
    if not plan.is_release:
        yield plan
        return
    with locked_files(plan):
        if isinstance(place := plan.places["quarantine"], Files):
            with open_scratch() as scratch, ExitStack() as drafts, explained(f"{place}: cannot be read", plan):
                plan = replace(plan, read_state=open_files(place, plan.storage, scratch, drafts).state())
        yield plan


def split(
    subject: Subject, source: Connection, run: Report, plan: Plan, name: str | None
) -> tuple[Report, Parts | None]:
    """The report of the one subject with its split, and the parts of a frame. `name` is the id under which a retry of
    this load will come."""
    with locked_files(plan):
        return _split(subject, source, run, plan, name)


def load_result(rule_id: str, status: str, message: str, failed_rows: int | None = None) -> Result:
    """A finding about the load itself, which history and alerts then treat like any other."""
    dimensions = {"load_columns": "schema", "load_empty": "completeness", "load_written": None}
    dimension = dimensions.get(rule_id, "uniqueness")
    return Result(
        rule_id,
        "LOAD",
        None,
        "BLOCKING",
        dimension,
        "fail" if status == "fail" else "error",
        failed_rows=failed_rows,
        message=message,
    )


def _split(
    subject: Subject, source: Connection, run: Report, plan: Plan, name: str | None
) -> tuple[Report, Parts | None]:
    with open_scratch() as scratch:
        work = _Split(subject, run, plan, name, scratch)
        try:
            with ExitStack() as drafts, ExitStack() as database:
                work.do(source, drafts, database)
        except UnstorableText as error:
            raise DqError(
                f"{_place_of_nul(subject, source, error.column)}: {error}, which {plan.database and plan.database.engine} cannot "
                "store. Nothing was written. Remove the character, or quarantine such rows to a file by a REGEX rule."
            ) from None
        except GateClosed as closed:
            work.outcome = replace(work.outcome, closed_by=str(closed))
            work.results += [load_result(closed.rule_id, "fail", str(closed))] if closed.rule_id else []
    (measured,) = work.run.subjects
    subjects = (
        replace(measured, split=work.outcome, results=(*measured.results, *work.results), loaded_into=work.loaded_into),
    )
    return replace(run, subjects=subjects, notices=tuple(dict.fromkeys([*run.notices, *work.notices]))), work.parts


def _place_of_nul(subject: Subject, source: Connection, name: str) -> str:
    """The file and the line, if the rows came from a file."""
    if subject.loaded_file:
        table = subject.loaded_file.carrying_table
        with open_engine(source) as engine:
            for column in (one for one in engine.writer().columns(f"select * from {table}") if one.name == name):
                place = f"select dq_carried_file, dq_carried_line from {table} where {has_nul(column)} limit 1"
                for file, line in engine.rows(place):
                    return f"{file}, line {line}"
    return subject.key


@dataclass(slots=True)
class _Split:
    subject: Subject
    run: Report
    plan: Plan
    name: str | None
    scratch: Scratch
    outcome: Split = field(init=False)
    notices: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    loaded_into: Location | None = None
    parts: Parts | None = None

    def do(self, source: Connection, drafts: ExitStack, database: ExitStack) -> None:
        """Closing `database` commits the tables."""
        plan, subject = self.plan, self.subject
        is_direct = source == plan.database and source.name != SCRATCH
        files = self._open_files(drafts)
        host = database.enter_context(open_host(source, writable=is_direct))
        queries, writer = (
            plan_queries(subject, host, self.run, plan, self.name, self._stored_columns(files)),
            host.engine.writer(),
        )
        if subject.frame:
            with explained(f"{subject.key}: its rows cannot be split", plan, host.engine), host.engine.cancellable():
                self.parts = part_frame(subject, host.engine, queries)
            if not plan.places:
                self._count(self.run.subjects[0].row_count or 0, *self.parts.counts)
                self._judge(queries)
                return
        location = self._locate_good_rows(host) if is_direct else None
        with explained(f"{subject.key}: its rows cannot be split", plan, host.engine):
            database.enter_context(writer.transaction() if is_direct else host.engine.transaction())
            staged = self._staged(writer, queries.sql) if is_direct else queries.sql
            sides, rows = self._read(writer, staged, is_direct, queries.columns.of_input)
        self._judge(queries)
        if not is_direct:
            database.close()
        stores: dict[str, Store] = dict(files)
        if plan.database:
            if not is_direct:
                host = database.enter_context(open_host(plan.database, writable=True))
                writer, location = host.engine.writer(), self._locate_good_rows(host)
                database.enter_context(writer.transaction())
            for side, place in plan.places.items():  # the good rows' first, as many loads may share one quarantine
                if isinstance(place, Table):
                    with explained(f"{place}: cannot be written", plan, writer.engine, reads_rows=False):
                        stores[side] = TableStore(place, writer, staged.get("addresses", ""))
        publisher = Publisher(plan, stores, queries.columns, self.scratch, self.notices, self._allows_repeats())
        publisher.decide(sides, rows, self.run.run_id)
        self._count_held_rows(publisher.held)
        publisher.write(database.close)
        self.outcome = replace(self.outcome, already_written=tuple(publisher.already_written))
        self.loaded_into = None if self.outcome.good in publisher.already_written else location

    def _locate_good_rows(self, host: MacroHost) -> Location | None:
        if not isinstance(place := self.plan.places.get("good"), Table):
            return None
        with explained(f"{place}: cannot be written", self.plan, host.engine, reads_rows=False):
            return host.macros.table_location(host.engine.writer().resolve(place.name).parts)

    def _open_files(self, drafts: ExitStack) -> dict[str, FileStore]:
        stores = {}
        for side, place in self.plan.places.items():
            if isinstance(place, Files):
                with explained(f"{place}: cannot be written", self.plan, reads_rows=False):
                    stores[side] = store = open_files(place, self.plan.storage, self.scratch, drafts)
                    store.clear_drafts()
                    if side == "good" and self.plan.key and place.mode != "overwrite" and isinstance(store, Folder):
                        store.refuse_unseen_rows()
                    store.read_state = self.plan.read_state
                    if place.mode == "release" and store.state() != store.read_state:
                        raise DqError(
                            f"{place}: was changed while its rows were being released. Run the release again."
                        )
        return stores

    def _stored_columns(self, files: Mapping[str, FileStore]) -> dict[str, Sequence[Column]]:
        """The columns of each place whose types the load must fit."""
        found = dict(self.plan.table_columns)
        for side, store in files.items():
            # A quarantine CSV does not say whether 12 was a number or a text, and the good rows' JSON does.
            is_told_by_json = self.plan.is_release and side == "good" and store.place.format == "json"
            if store.place.mode != "overwrite" and (store.keeps_types or is_told_by_json):
                with explained(f"{store.place}: cannot be written", self.plan):
                    found[side] = store.columns() or []
        return found

    def _allows_repeats(self) -> bool:
        key = sorted(map(str.lower, self.plan.key))
        unique = [
            one
            for one in self.run.results
            if one.type == "UNIQUE" and sorted((one.field or "").lower().split(", ")) == key
        ]
        return self.plan.options.on_existing_key is None and any(one.status == "warn" for one in unique)

    def _staged(self, writer: Writer, queries: Mapping[str, str]) -> dict[str, str]:
        """A side that goes nowhere is only counted."""
        tables = [writer.resolve(place.name) for place in self.plan.places.values() if isinstance(place, Table)]
        wanted = {
            name: query if name in (*self.plan.places, "totals") else f"select 1 as n from ({query}) as dq_rows"
            for name, query in queries.items()
        }
        if self.plan.is_release:
            wanted["addresses"] = writer.row_addresses(tables[-1])
        return writer.stage(wanted, tables[0])

    def _read(
        self, writer: Writer, queries: Mapping[str, str], is_direct: bool, columns: Collection[str]
    ) -> tuple[dict[str, Rows], Input]:
        """Both sides, from one state of the input. Rows that stay in their database are never written to a file."""
        totals, sides = [int(number) for number in writer.engine.rows(queries["totals"])[0]], {}
        for side in ("quarantine", "good"):
            sides[side], place = Rows(writer, queries[side]), self.plan.places.get(side)
            if place and not (is_direct and isinstance(place, Table)):
                sides[side] = Rows.in_file(sides[side].as_file(self.scratch), self.scratch)
        counts = {side: rows.count() for side, rows in sides.items()}
        self._count(totals[0], counts["good"], counts["quarantine"])
        subject, (report,) = self.subject, self.run.subjects
        source = real_address(subject.data.path) if subject.data else f"{report.table} {subject.where or ''}"
        spelling = (
            f"{subject.loaded_file.digest} {subject.where or ''}" if subject.loaded_file and not subject.frame else ""
        )
        rows = Input(
            subject.key, None if self.plan.is_release else self.name, source, spelling, columns, totals, counts
        )
        return {side: sides[side] for side in self.plan.places}, rows

    def _count(self, total: int, good: int, bad: int) -> None:
        measured = self.run.subjects[0].row_count
        has_steps = self.subject.pipeline and self.subject.pipeline.steps
        # What others have added to a quarantine since it was measured is released as well.
        if not has_steps and not good + bad == total == (total if self.plan.is_release else measured):
            raise DqError(
                f"{self.subject.key}: {good} good and {bad} quarantined rows do not add up to the {measured} that were "
                "measured. Nothing was written. Run it while nothing writes to the table, and with no rule that "
                "depends on random values or the current time."
            )
        places = [str(self.plan.places[side]) if side in self.plan.places else None for side in ("good", "quarantine")]
        self.outcome = Split(total, good, bad, total - good - bad, places[0], places[1])

    def _judge(self, queries: Queries) -> None:
        wanted, drift = (self.subject.pipeline or Pipeline()).materialization, queries.columns.drift
        if drift.missing and queries.columns.on_drift not in ("ignore", "add"):
            raise (drift if len(drift.new) == 1 else Drift(missing=drift.missing)).closes_gate()
        judge_counts(self.subject, self.outcome, self.plan)
        if self.plan.is_release:
            refuse_removing_rivals(self.subject, self.outcome.removed_rows)
            self.run = without_table_rules(self.run, queries.row_rules)
        judge_table_rules(self.subject, self.run, queries.row_rules, self.plan.disposition)
        refuse_emptying(self.outcome, self.plan)
        if drift.new and wanted.undeclared == "stop" and not self.plan.options.on_drift:
            raise GateClosed(f"{Drift(drift.new)}, and the contract allows no undeclared columns", "load_columns")
        if drift.missing and not self.subject.loaded_file:
            self.notices.append(f"{self.subject.key}: {Drift(missing=drift.missing)}, though declared.")
        self.notices += wanted.notices

    def _count_held_rows(self, held: Mapping[str, int]) -> None:
        for reason, count in (item for item in held.items() if item[1]):
            good, bad = self.outcome.good_rows - count, self.outcome.quarantined_rows + count
            self.outcome = replace(self.outcome, good_rows=good, quarantined_rows=bad)
            if reason == KEY_IS_NEW:
                found = f"{'1 row has' if count == 1 else f'{count:,} rows have'} a key that is already in {self.outcome.good}"
            else:
                found = f"{'1 row is' if count == 1 else f'{count:,} rows are'} older than a later load into {self.outcome.good}"
            self.results.append(load_result(reason, "fail", found, count))
            judge_counts(self.subject, self.outcome, self.plan)
