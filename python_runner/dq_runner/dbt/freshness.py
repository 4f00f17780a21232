"""Checks the freshness of a project's sources as `dbt source freshness` does, over the runner's own connection.

Whatever cannot be shown to come out as it would in dbt is left to dbt.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, Literal

from dq_runner.dbt.command import is_runners_own
from dq_runner.dbt.hooks import active_hooks
from dq_runner.dbt.manifest import Node, is_enabled, is_loaded_by_plugin
from dq_runner.dbt.neighbours import Neighbours
from dq_runner.dbt.outcomes import Freshness
from dq_runner.dbt.parser import Parsed, list_again
from dq_runner.dbt.renderer import Rendered, Renderer
from dq_runner.dbt.routes import version_obstacle
from dq_runner.limits import TimedOut
from dq_runner.macros.host import MacroHost, without_database
from dq_runner.macros.templates import NeedsDbt

_THIS = re.compile(r"\{\{-?\s*this\s*-?\}\}")
_NEVER_LOADED = datetime(1, 1, 1, tzinfo=UTC)
"""What dbt takes for the newest row of a source that has none."""


@dataclass(frozen=True, slots=True)
class LeftSource:
    source: Node
    reason: str
    """It completes "The check ..."."""


def chosen_sources(parsed: Parsed) -> list[Node]:
    """The sources that have limits. With a selection, only those that it takes in or that lie upstream of those."""
    options, manifest, macros = parsed.project.options, parsed.manifest, without_database()
    sources = {key: one for key, one in manifest.sources.items() if is_enabled(one) and macros.freshness_limits(one)}
    if not options.has_selection:
        return list(sources.values())
    selected = {*parsed.listed, *(manifest.tested(test)["unique_id"] for test in parsed.selected)}
    chosen = sources.keys() & {*selected, *Neighbours(manifest).upstream(*selected)}
    if options.exclude and chosen - parsed.listed:
        chosen -= list_again(parsed, replace(options, select=options.exclude, exclude=(), selector=None))
    return [source for key, source in sources.items() if key in chosen]


def check_sources(
    parsed: Parsed, sources: Sequence[Node], host: MacroHost, threads: int, *, dry_run: bool
) -> Iterator[Freshness | LeftSource]:
    renderer = Renderer(parsed.manifest, parsed.settings, host.engine)
    if reason := _project_obstacle(parsed, renderer):
        yield from (LeftSource(source, reason) for source in sources)
        return
    planned: list[tuple[Node, str]] = []
    for source in sources:
        try:
            planned.append((source, _query(source, parsed, renderer, host)))
        except NeedsDbt as needs:
            yield LeftSource(source, str(needs))
    if dry_run:
        message = "It has a query of its own."
        yield from (Freshness(source, "skip", message=message, statements=[query]) for source, query in planned)
        return
    for position, rows in host.each(host.engine.rows, [query for _, query in planned], threads):
        yield _judged(planned[position][0], rows)


def _project_obstacle(parsed: Parsed, renderer: Renderer) -> str | None:
    for macro in parsed.manifest.macros.values():
        if "collect_freshness" in macro["name"] and macro["package_name"] != "dbt":
            return f"is run by {macro['package_name']}'s own {macro['name']}"
    has_start_hook = any("on-run-start" in hook["unique_id"] for hook in active_hooks(parsed.manifest, renderer))
    return "may depend on an on-run-start hook" if has_start_hook else None


def _query(source: Node, parsed: Parsed, renderer: Renderer, host: MacroHost) -> str:
    """The statement that dbt would send: it gives the time of the newest row, and the database's own time."""
    table, field, row_filter = source["relation_name"], source["loaded_at_field"], source["freshness"].get("filter")
    if is_loaded_by_plugin(source):
        raise NeedsDbt("reads a source that a plugin of the adapter loads")
    if (written := source.get("loaded_at_query")) is not None:
        own = renderer.text(_THIS.sub(lambda _: table, written), source, Rendered())
        start, newest, rest = f"with source_query as (\n{own}\n)\n", "(select * from source_query)", ""
    elif field is not None:
        start, newest, rest = "", f"max({field})", f"\nfrom {table}" + (f"\nwhere {row_filter}" if row_filter else "")
    else:
        raise NeedsDbt("has no loaded_at_field, and asks the warehouse's metadata")
    if reason := host.engine.obstacle(f"{start}{newest}{rest}"):
        raise NeedsDbt(reason)
    may_differ = host.connection.file is not None and not is_runners_own(parsed.project.options.program)
    if may_differ and (reason := version_obstacle(f"{start}{newest}{rest}")):
        raise NeedsDbt(reason)
    now = renderer.text("{{ current_timestamp() }}", source, Rendered()).strip()
    return f"{start}select {newest} as max_loaded_at, {now} as snapshotted_at{rest}"


def _judged(source: Node, rows: Any) -> Freshness | LeftSource:
    if isinstance(rows, TimedOut):
        return Freshness(source, "error", message=f"The source could not be checked. {rows}")
    if isinstance(rows, BaseException) or len(rows) != 1:
        return LeftSource(source, "gave no verdict over dq's connection")
    newest, now = rows[0]
    newest = _NEVER_LOADED if newest is None else newest
    if not (isinstance(newest, datetime) and isinstance(now, datetime)):
        return LeftSource(source, "does not give a timestamp")
    age = _with_offset(now) - _with_offset(newest)
    return Freshness(source, _status(source, age), age.total_seconds())


def _with_offset(moment: datetime) -> datetime:
    """dbt takes a time without a zone to be in UTC. Python would subtract two times of one zone by their clocks."""
    return moment.replace(tzinfo=timezone(moment.utcoffset() or timedelta()))


def _status(source: Node, age: timedelta) -> Literal["pass", "warn", "fail"]:
    def exceeds(name: str) -> bool:
        limit = source["freshness"].get(name) or {}
        is_set = limit.get("period") and limit.get("count") is not None
        return bool(is_set and age > timedelta(**{f"{limit['period']}s": limit["count"]}))

    return "fail" if exceeds("error_after") else "warn" if exceeds("warn_after") else "pass"
