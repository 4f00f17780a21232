"""The rows of a program's frame that break a rule. They are looked for only when the program asks."""

from dataclasses import dataclass, replace
from typing import Any

from dq_runner.data.frames.base import ROW_NUMBER, LocalFrame
from dq_runner.data.scratch_tables import staged
from dq_runner.engines import Engine, open_engine
from dq_runner.errors import DqError
from dq_runner.history.runs import Past
from dq_runner.macros.host import without_database
from dq_runner.model.report import Result
from dq_runner.model.rules import Rule, Subject
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.steps.measurement import measure_subjects
from dq_runner.workflows.steps.work import Work


@dataclass(frozen=True, slots=True)
class FrameRows:
    work: Work
    past: Past

    def __reduce__(self) -> tuple[Any, ...]:
        """A report that is pickled or copied leaves the frames behind."""
        return type(None), ()

    def __call__(self, key: str, result: Result) -> Any:
        located = [(subject, place) for subject, place in self.work.located if subject.key == key and subject.frame]
        if not located:
            raise DqError(f"{key} was not given as a frame. Pass `show_rows`, or run the result's `failed_rows_sql`.")
        if result.status == "error":
            raise DqError(f"{result.rule_id} was not evaluated, so its failing rows are not known. {result.message}")
        if not result.failed_rows_sql:
            raise DqError(f"{result.rule_id} has no failing rows: it was skipped, or judges the table as a whole.")
        subject = located[0][0]
        place = next(
            (n for n, one in enumerate(subject.rules) if one.fingerprint(is_exact=True) == result.rule_key), None
        )
        is_own = place is not None and without_database().rule_types()[subject.rules[place].type]["shape"] != "query"
        is_picked = is_own and isinstance(subject.frame, LocalFrame) and not subject.pipeline
        with staged(located[:1], self.work.warehouse, for_split=is_picked) as ([(subject, connection)], _):
            if connection is None:
                raise DqError(str(subject.error))
            with open_engine(connection, in_utc=True) as engine, engine.explaining_errors():
                if not (is_picked and place is not None):
                    return subject.frame.made_of(
                        engine.unfetched(_without_hidden(result.failed_rows_sql, subject, engine))
                    )
                return subject.frame.taken(
                    engine.unfetched(self._places(subject, subject.rules[place], result, engine))
                )

    def _places(self, subject: Subject, rule: Rule, result: Result, engine: Engine) -> str:
        """The rule is measured again on rows that carry their places, along with those that decide which rows it sees."""
        assert subject.loaded_file
        table = engine.quote(str(subject.table))
        engine.execute(f"create or replace view {table} as select * from {subject.loaded_file.carrying_table}")
        numbered = replace(subject, rules=(rule, *(one for one in subject.rules if one.stage < rule.stage)))
        (again,) = measure_subjects(
            [(numbered, engine.connection)], MeasureOptions(less=self.work.options.less), self.past
        )
        if again.results[0].failed_rows != result.failed_rows or not again.results[0].failed_rows_sql:
            raise DqError(f"{result.rule_id} no longer finds the rows that it counted. Measure the frame again.")
        return f"select {ROW_NUMBER} - 1 as place from ({again.results[0].failed_rows_sql}) order by place"


def _without_hidden(query: str, subject: Subject, engine: Engine) -> str:
    """Without the columns that the contract masks, and those that dq adds for its casts."""
    names = engine.unfetched(query).columns
    hidden = without_database().names_matching(names, [*subject.masked, "dq_uncast_*"])
    kept = [engine.quote(name) for name in names if name not in hidden] or ["null as hidden"]
    return f"select {', '.join(kept)} from (\n{query}\n) as dq_failing" if hidden else query
