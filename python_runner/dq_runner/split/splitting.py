"""Parts a measured subject's rows, checks that none is lost, and has both sides published."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from dq_runner.engines import SCRATCH, Connection, Scratch, open_engine, open_scratch
from dq_runner.engines.writer import Writer
from dq_runner.errors import DqError
from dq_runner.macro_host.host import open_host
from dq_runner.report import Report, Result, Split
from dq_runner.rules import Pipeline, Subject, TableName
from dq_runner.split.destinations import Files, Load, Table
from dq_runner.split.drift import Drift
from dq_runner.split.files import FileStore, open_files
from dq_runner.split.locks import locked_files
from dq_runner.split.planning import Plan, SplitOptions, explained
from dq_runner.split.publishing import Publisher
from dq_runner.split.queries import Queries, plan_queries
from dq_runner.split.stopping import GateClosed, judge_counts, judge_table_rules, without_table_rules
from dq_runner.split.stores import Rows, Store
from dq_runner.split.tables import TableStore

__all__ = ["SplitOptions", "holding_input", "load_result", "split"]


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


def split(subject: Subject, source: Connection, run: Report, plan: Plan, name: str | None) -> Report:
    """The report of the one subject, with its split. `name` is the id under which a retry of this load will come."""
    with locked_files(plan):
        return _split(subject, source, run, plan, name)


def load_result(rule_id: str, status: str, message: str, failed_rows: int | None = None) -> Result:
    """A finding about the load itself, which history and alerts then treat like any other."""
    dimension = "schema" if rule_id == "load_columns" else "uniqueness" if status == "fail" else None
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


def _split(subject: Subject, source: Connection, run: Report, plan: Plan, name: str | None) -> Report:
    with open_scratch() as scratch:
        work = _Split(subject, run, plan, name, scratch)
        try:
            with ExitStack() as drafts, ExitStack() as database:
                work.do(source, drafts, database)
        except GateClosed as closed:
            work.outcome = replace(work.outcome, closed_by=str(closed))
            work.results += [load_result(closed.rule_id, "fail", str(closed))] if closed.rule_id else []
    (measured,) = work.run.subjects
    subjects = (replace(measured, split=work.outcome, results=(*measured.results, *work.results)),)
    return replace(run, subjects=subjects, notices=tuple(dict.fromkeys([*run.notices, *work.notices])))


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

    def do(self, source: Connection, drafts: ExitStack, database: ExitStack) -> None:
        """Closing `database` commits the tables."""
        plan, subject = self.plan, self.subject
        is_direct = source == plan.database and source.name != SCRATCH
        files = self._open_files(drafts)
        host = database.enter_context(open_host(source, writable=is_direct))
        queries, writer = (
            plan_queries(subject, host, self.run, plan, self.name, self._text_columns(files)),
            host.engine.writer(),
        )
        with explained(f"{subject.key}: its rows cannot be split", plan, host.engine):
            database.enter_context(writer.transaction() if is_direct else host.engine.transaction())
            if hidden := writer.hidden_columns(TableName(subject.database, subject.schema, str(subject.table))):
                self.notices.append(
                    f"Invisible columns are not written: {', '.join(hidden)}. To keep them, split a view that selects them."
                )
            staged = self._staged(writer, queries.sql) if is_direct else queries.sql
            sides, load = self._read(writer, staged, is_direct)
        self._judge(queries)
        if not is_direct:
            database.close()
        stores: dict[str, Store] = dict(files)
        if plan.database:
            if not is_direct:
                writer = database.enter_context(open_engine(plan.database, writable=True)).writer()
                database.enter_context(writer.transaction())
            for side, place in plan.places.items():  # the good rows' first, as many loads may share one quarantine
                if isinstance(place, Table):
                    with explained(f"{place}: cannot be written", plan, writer.engine):
                        stores[side] = TableStore(place, writer, staged.get("addresses", ""))
        publisher = Publisher(plan, stores, queries.columns, load, self.scratch, self.notices)
        publisher.decide(sides)
        self._count_taken_keys(publisher.taken_keys)
        publisher.write(database.close)
        self.outcome = replace(self.outcome, already_written=tuple(publisher.already_written))

    def _open_files(self, drafts: ExitStack) -> dict[str, FileStore]:
        stores = {}
        for side, place in self.plan.places.items():
            if isinstance(place, Files):
                with explained(f"{place}: cannot be written", self.plan):
                    stores[side] = store = open_files(place, self.plan.storage, self.scratch, drafts)
                    store.clear_drafts()
                    store.read_state = self.plan.read_state
                    if place.mode == "release" and store.state() != store.read_state:
                        raise DqError(
                            f"{place}: was changed while its rows were being released. Run the release again."
                        )
        return stores

    def _text_columns(self, files: Mapping[str, FileStore]) -> dict[str, list[str]]:
        found = {side: list(names) for side, names in self.plan.text_columns.items()}
        for side, store in files.items():
            if store.place.mode == "overwrite" or not self.subject.loaded_file:
                continue
            with explained(f"{store.place}: cannot be written", self.plan):
                columns = store.columns() if store.keeps_types else None
                # A quarantine CSV does not say whether 12 was a number or a text, and the good rows' JSON does.
                if self.plan.is_release and side == "good" and store.place.format == "json" and (rows := store.rows()):
                    columns = store.writer.columns(rows)
            found[side] = [column.name for column in columns or () if column.type.kind == "text"]
        return found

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

    def _read(self, writer: Writer, queries: Mapping[str, str], is_direct: bool) -> tuple[dict[str, Rows], Load]:
        """Both sides, from one state of the input. Rows that stay in their database are never written to a file."""
        totals, sides = [int(number) for number in writer.engine.rows(queries["totals"])[0]], {}
        for side in ("quarantine", "good"):
            sides[side], place = Rows(writer, queries[side]), self.plan.places.get(side)
            if place and not (is_direct and isinstance(place, Table)):
                sides[side] = Rows.in_file(sides[side].as_file(self.scratch), self.scratch)
        counts = {side: rows.count() for side, rows in sides.items()}
        good, bad, measured = counts["good"], counts["quarantine"], self.run.subjects[0].row_count
        has_steps = self.subject.pipeline and self.subject.pipeline.steps
        # What others have added to a quarantine since it was measured is released as well.
        if not has_steps and not good + bad == totals[0] == (totals[0] if self.plan.is_release else measured):
            raise DqError(
                f"{self.subject.key}: {good} good and {bad} quarantined rows do not add up to the {measured} that were "
                "measured. Nothing was written. Run it while the table is still, and with rules that hold no chance or clock."
            )
        places = [str(self.plan.places[side]) if side in self.plan.places else None for side in ("good", "quarantine")]
        self.outcome = Split(totals[0], good, bad, totals[0] - good - bad, places[0], places[1])
        load = Load.of(self.subject.key, self.name, totals, counts, self.run.run_id)
        return {side: sides[side] for side in self.plan.places}, load

    def _judge(self, queries: Queries) -> None:
        wanted, drift = (self.subject.pipeline or Pipeline()).materialization, queries.columns.drift
        judge_counts(self.subject, self.outcome, self.plan.options)
        if self.plan.options.release:
            self.run = without_table_rules(self.run, queries.row_rules)
        self.notices += judge_table_rules(self.subject, self.run, queries.row_rules, self.plan.options)
        if drift.new and wanted.undeclared == "stop" and not self.plan.options.on_drift:
            raise GateClosed(
                f"{Drift(drift.new)}, and the contract takes none that it does not declare", "load_columns"
            )
        if drift.missing and not self.subject.loaded_file:
            self.notices.append(f"{self.subject.key}: {Drift(missing=drift.missing)}, though declared.")
        self.notices += wanted.notices

    def _count_taken_keys(self, count: int) -> None:
        if count:
            good, bad = self.outcome.good_rows - count, self.outcome.quarantined_rows + count
            self.outcome = replace(self.outcome, good_rows=good, quarantined_rows=bad)
            rows = "1 row has a key" if count == 1 else f"{count:,} rows have a key"
            self.results.append(
                load_result("key_is_new", "fail", f"{rows} that is already in {self.outcome.good}", count)
            )
            judge_counts(self.subject, self.outcome, self.plan.options)
