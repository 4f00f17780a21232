"""A frame's good and bad rows as frames of the caller's kind."""

from dataclasses import dataclass
from typing import Any

from dq_runner.data.frames.base import REASONS, ROW_NUMBER, LocalFrame
from dq_runner.engines import Engine
from dq_runner.loads.queries import Queries
from dq_runner.model.rules import Subject


@dataclass(frozen=True, slots=True)
class Parts:
    good: Any
    quarantined: Any
    with_reasons: Any
    counts: tuple[int, int]
    """Of the good and of the quarantined rows."""


def refuse_earlier_marks(subject: Subject) -> None:
    """Such columns would make the frame a quarantine, whose rows have their places in other files."""
    marks = [name for name in subject.frame.names if name.lower().startswith("_dq_")]
    if set(marks) - {"_dq_load_id", "_dq_source_file"}:
        raise subject.frame.refusal(f"has the columns {', '.join(marks)} from an earlier split. Drop them")


def part_frame(subject: Subject, engine: Engine, queries: Queries) -> Parts:
    """The caller's own rows are picked by their places, so no value or type passes through SQL. A contract that casts,
    transforms or masks makes other rows, and those are the queries' results."""
    frame, sql = subject.frame, queries.sql
    bad = f"from ({sql['quarantine']}) as dq_bad"
    if isinstance(frame, LocalFrame) and not subject.pipeline:
        places = f"select _dq_source_line - 1 as place, {REASONS} {bad} order by place"
        good = frame.taken(
            engine.unfetched(f"select {ROW_NUMBER} - 1 as place from ({queries.good_lines}) order by place")
        )
        reasons = frame.taken(engine.unfetched(places))
        quarantined = frame.taken(engine.unfetched(f"select place from ({places}) order by place"))
    else:
        added = queries.columns.added
        own = [name for name in engine.unfetched(sql["quarantine"]).columns if name not in added]
        errors = subject.pipeline.quarantine.errors_column if subject.pipeline else REASONS
        listed = ", ".join(map(engine.quote, own))
        good = frame.made_of(
            engine.unfetched(
                f"select {', '.join(map(engine.quote, queries.columns.written))} from ({sql['good']}) as dq_good"
            )
        )
        quarantined = frame.made_of(engine.unfetched(f"select {listed} {bad}"))
        reasons = frame.made_of(engine.unfetched(f"select {listed}, {errors or 'null'} as {REASONS} {bad}"))
    good_rows, bad_rows = (
        engine.rows(f"select count(*) from ({sql[side]}) as dq_rows")[0][0] for side in ("good", "quarantine")
    )
    return Parts(good, quarantined, reasons, (good_rows, bad_rows))
