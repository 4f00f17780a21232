"""The rows that break a rule now, by the query that its stored result holds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from dq_runner.connections import Connection
from dq_runner.data.scratch_tables import staged
from dq_runner.dbt.configuration import Configuration
from dq_runner.dbt.project import target_of
from dq_runner.engines import MEMORY
from dq_runner.errors import DqError
from dq_runner.macros.calls import Row
from dq_runner.macros.host import open_host
from dq_runner.macros.requests import request
from dq_runner.macros.sql_guard import objection
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.steps.project_settings import hidden_by, project_at
from dq_runner.workflows.steps.subjects import locate, read_sources

LIMIT, SECONDS = 10_000, 60


@dataclass(frozen=True, slots=True)
class FailingRows:
    columns: list[str]
    rows: list[Sequence[str | None]]
    has_more: bool


def failing_rows(rules: Sequence[str], options: MeasureOptions, result: Row) -> FailingRows:
    """`result` is a row of `quality_rule_status`. The query runs on a read-only connection to its subject's database."""
    key, query = result["subject_key"], result["failed_rows_sql"]
    if not query:
        raise DqError(f"{result['rule_id']} judges the table as a whole, so it has no failing rows.")
    if query.endswith(" [shortened]"):
        raise DqError("History holds only the start of this long query. `dq-run measure --format json` has all of it.")
    if result["is_stand_in"]:
        raise DqError(
            "This result is of a file or table given in place of the subject's own. Measure that with --show-rows."
        )
    if result["rule_type"] != "UNIQUE" or "[*]" in (result["field_name"] or ""):
        return _from_subject(rules, options, key, query)
    found = _from_subject(rules, options, key, _with_first_rows(query) if "repeating" in result["message"] else query)
    fields = (result["field_name"] or "").lower().split(", ")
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


def column_names(rules: Sequence[str], options: MeasureOptions, key: str) -> list[str]:
    """The columns that a subject's table has now; none if it cannot be read."""
    everything = replace(options, read=replace(options.read, subjects=(key,), keep_empty=True))
    with suppress(DqError), staged(locate(read_sources(rules, everything)[0], everything)) as (opened, _):
        for subject, connection in (one for one in opened if one[0].key == key):
            with open_host(connection or MEMORY) as host:
                return list(host.macros.column_names(request(subject, host.connection)))
    return []


def _from_subject(rules: Sequence[str], options: MeasureOptions, key: str, query: str) -> FailingRows:
    sources, folders = read_sources(rules, options)
    if folders:
        project = project_at(folders[0], options)
        target, hidden = target_of(project), (*options.profile.exclude, *hidden_by(Configuration(project)))
        return _fetch(target, query, hidden)
    located = locate(sources, options)
    own = next((subject for subject, _ in located if subject.key == key), None)
    if own is None:
        raise DqError(f"{key} is not in these rule files, so its database is not known. Run its query there.")
    together = [one for one in located if one[0] is own or (own.contract and one[0].contract == own.contract)]
    with staged(together) as (opened, _):
        subject, connection = next(one for one in opened if one[0].key == key)
        if connection is None:
            raise DqError(subject.error or f"{key} has no database. Pass --connect.")
        return _fetch(connection, query, (*options.profile.exclude, *subject.masked))


def _fetch(connection: Connection, query: str, hidden: Sequence[str]) -> FailingRows:
    if reason := objection(query, connection.engine):
        raise DqError(f"The stored query was refused: {reason}.")
    with open_host(connection) as host:
        answer = host.macros.first_rows(query, LIMIT + 1, SECONDS, hidden)
    if "error" in answer:
        raise DqError(f"The failing rows could not be read: {answer['error']}.")
    return FailingRows(answer["columns"], answer["rows"][:LIMIT], len(answer["rows"]) > LIMIT)
