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
    if isinstance(subject.frame, LocalFrame) and not subject.pipeline:
        return _picked(subject, engine, queries)
    good, bad = (f"from ({queries.sql[side]}) as dq_rows" for side in ("good", "quarantine"))
    own = [name for name in engine.unfetched(f"select * {bad}").columns if name not in queries.columns.added]
    listed, written = (", ".join(map(engine.quote, names)) for names in (own, queries.columns.written))
    errors = subject.pipeline.quarantine.errors_column if subject.pipeline else REASONS
    selects = (f"{written} {good}", f"{listed} {bad}", f"{listed}, {errors or 'null'} as {REASONS} {bad}")
    good_rows, bad_rows, with_reasons = (subject.frame.made_of(engine.unfetched(f"select {one}")) for one in selects)
    good_count, bad_count = (engine.rows(f"select count(*) {rows}")[0][0] for rows in (good, bad))
    return Parts(good_rows, bad_rows, with_reasons, (good_count, bad_count))


def _picked(subject: Subject, engine: Engine, queries: Queries) -> Parts:
    """Without a row filter, the rules run once: the good rows are those that are not bad."""
    frame = subject.frame
    is_filtered = subject.where or (subject.sql and subject.sql.where)
    places = {
        "dq_bad": f"select _dq_source_line - 1 as place, {REASONS} from ({queries.sql['quarantine']})",
        "dq_good": f"select {ROW_NUMBER} - 1 as place from ({queries.good_lines})"
        if is_filtered
        else f"select place from range({frame.row_count}) as every (place) anti join dq_bad using (place)",
    }
    for name, query in places.items():
        engine.execute(f"create temporary table {name} as {query}")
    selects = ("place from dq_good", "place from dq_bad", "* from dq_bad")
    good, bad, with_reasons = (frame.taken(engine.unfetched(f"select {one} order by place")) for one in selects)
    (counts,) = engine.rows("select (select count(*) from dq_good), (select count(*) from dq_bad)")
    return Parts(good, bad, with_reasons, (counts[0], counts[1]))
