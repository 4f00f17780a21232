"""The rows that break a rule now, by the query that its stored result holds."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime

from dq_runner.connections import Connection
from dq_runner.data.scratch_tables import staged
from dq_runner.dbt.configuration import Configuration
from dq_runner.dbt.project import target_of
from dq_runner.dbt.table_rows import rows_of_table
from dq_runner.errors import DqError
from dq_runner.history.standing import utc_now
from dq_runner.macros.calls import Row
from dq_runner.macros.host import open_host
from dq_runner.macros.sql_guard import objection
from dq_runner.model.run_settings import RunSettings
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.steps.project_settings import hidden_by, project_at
from dq_runner.workflows.steps.subjects import locate, read_sources

LIMIT, LONGEST_VALUE, SECONDS = 10_000, 500, 60


@dataclass(frozen=True, slots=True)
class FailingRows:
    columns: list[str]
    rows: list[Sequence[str | None]]
    """At most `LIMIT`. A value of more than `LONGEST_VALUE` characters is cut, and ends in an ellipsis."""
    total: int | None
    """None if there are more than those, and they could not be counted in time."""
    read_at: datetime
    has_cut_values: bool
    query: str


def refuse_unreadable(result: Row) -> None:
    if not result["failed_rows_sql"]:
        raise DqError(f"{result['rule_id']} judges the table as a whole, so it has no failing rows.")
    if result["failed_rows_sql"].endswith(" [shortened]"):
        raise DqError("History holds only the start of this long query. `dq-run measure --format json` has all of it.")


def failing_rows(rules: Sequence[str], options: MeasureOptions, result: Row) -> FailingRows:
    """`result` is a row of `quality_result` with its `table_name`. `rules` and `options` are those of a run that measures
    its subject, and the query runs on a read-only connection to that run's database."""
    refuse_unreadable(result)
    is_of_repeats = result["rule_type"] == "UNIQUE" and "[*]" not in (result["field_name"] or "")
    with _database(rules, options, result["subject_key"]) as (connection, hidden):
        query = result["failed_rows_sql"]
        if is_of_repeats and "repeating" in result["message"]:
            query = _with_first_rows(query)
        elif result["rule_type"] == "DBT_TEST":  # dbt's own hook stores the test's query as it is
            query = rows_of_table(query, result["table_name"], connection.engine)
        found = _fetch(connection, query, (*options.profile.exclude, *hidden))
    fields = (result["field_name"] or "").lower().split(", ") if is_of_repeats else []
    places = [place for place, name in enumerate(found.columns) if name.lower() in fields]
    found.rows.sort(key=lambda row: [row[place] or "" for place in places])
    return found


def _with_first_rows(query: str) -> str:
    """A query for the rows that repeat an earlier key, changed to give the earlier row too."""
    before, numbering, after = query.rpartition("row_number() over (")
    depth = 1
    for token in re.finditer(r"""'[^']*'|"[^"]*"|`[^`]*`|[()]""", after if numbering else ""):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not depth and after[token.end() :].startswith(" = 1"):
            frame = " rows between unbounded preceding and unbounded following"
            return f"{before}count(*) over ({after[: token.start()]}{frame}{after[token.start() :]}"
        if not depth:
            break
    return query


@contextmanager
def _database(rules: Sequence[str], options: MeasureOptions, key: str) -> Iterator[tuple[Connection, Sequence[str]]]:
    """A subject's database, and the columns that its rules hide. A file is loaded for as long as this lasts."""
    earlier = options.earlier.get(key, RunSettings())
    everything = replace(options, read=replace(options.read, subjects=(), keep_empty=True))
    sources, folders = read_sources(rules, everything) if rules else ([], [])
    if folders:
        project = project_at(folders[0], options)
        yield target_of(project), [*hidden_by(Configuration(project)), *earlier.exclude]
        return
    if earlier.monitor:
        yield options.connections.resolve(None), earlier.exclude
        return
    located = locate(sources, options)
    own = next((subject for subject, _ in located if subject.key == key), None)
    if own is None:
        raise DqError(f"{key} is not in these rule files, so its database is not known. Run its query there.")
    together = [one for one in located if one[0] is own or (own.contract and one[0].contract == own.contract)]
    with staged(together) as (opened, _):
        subject, connection = next(one for one in opened if one[0].key == key)
        if connection is None:
            raise DqError(subject.error or f"{key} has no database. Pass --connect.")
        yield connection, subject.masked


def _fetch(connection: Connection, query: str, hidden: Sequence[str]) -> FailingRows:
    if reason := objection(query, connection.engine):
        raise DqError(f"The stored query was refused: {reason}.")
    with open_host(connection) as host:
        read_at, answer = utc_now(), host.macros.first_rows(query, LIMIT + 1, SECONDS, hidden, LONGEST_VALUE + 1)
        if "error" in answer:
            raise DqError(f"The failing rows could not be read: {answer['error']}.")
        rows = answer["rows"]
        total = host.macros.count_rows(query, SECONDS) if len(rows) > LIMIT else len(rows)
    has_cut_values = any(len(value or "") > LONGEST_VALUE for row in rows[:LIMIT] for value in row)
    return FailingRows(
        list(map(_heading, answer["columns"])),
        [list(map(_cut, row)) for row in rows[:LIMIT]],
        total,
        read_at,
        has_cut_values,
        query,
    )


def _cut(value: str | None) -> str | None:
    return f"{value[:LONGEST_VALUE]}…" if value and len(value) > LONGEST_VALUE else value


def _heading(column: str) -> str:
    """A file that has values which cannot be read gets columns for those."""
    kind, _, name = column.partition(":")
    if kind in ("dq_misfit", "dq_written"):
        return f"{name}, as written" if name else "what is wrong with the row"
    return "place in the file" if column == "dq_place" else column
