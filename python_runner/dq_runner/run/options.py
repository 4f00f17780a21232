"""What a run is asked to do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from dq_runner.connections import Connections
from dq_runner.history.places import HistoryOptions
from dq_runner.readers.source import ReadOptions

Progress = Callable[[str, int | None], None]
"""Told the name of what was just finished, and how many there are in all if that is known."""


@dataclass(frozen=True, slots=True)
class ProfileOptions:
    full: bool = False
    """Whether to profile every column. Otherwise a profile holds only what the rules have measured."""
    exclude: tuple[str, ...] = ()
    """Columns to leave out; * stands for any text."""
    values: bool = False
    """Whether the report may hold row values: the most frequent ones, and a text column's least and greatest."""
    top: int = 10


@dataclass(frozen=True, slots=True)
class ReadLess:
    """Rules that can be judged on some of the rows are; the others still read the whole table."""

    incremental: str | None = None
    """The field by which new rows are told."""
    look_back: str | None = None
    sample: float | None = None
    """A percentage."""
    seed: int = 1


@dataclass(frozen=True, slots=True)
class MeasureOptions:
    read: ReadOptions = field(default_factory=ReadOptions)
    connections: Connections = field(default_factory=Connections)
    input_format: str | None = None
    table: str | None = None
    """SCHEMA.TABLE, in place of the table of the one subject."""
    where: str | None = None
    lifecycle: str = "AD_HOC"
    load_id: str | None = None
    run_id: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    threads: int | None = None
    timeout: float | None = None
    """Seconds for the whole run. A rule that is not measured by then is in error."""
    statement_timeout: float | None = None
    as_of: datetime | None = None
    """The time that the data stands for, when loading the past. History is ordered by it."""
    started_by: str = "runner"
    history: HistoryOptions = field(default_factory=HistoryOptions)
    less: ReadLess = field(default_factory=ReadLess)
    dry_run: bool = False
    """Plans the statements and runs none: every rule is skipped, and nothing is stored."""
    profile: ProfileOptions = field(default_factory=ProfileOptions)
    data: tuple[str, ...] = ()
    """[NAME=]FILE items, each in place of the rows of a subject or a link."""
    data_options: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What to assume of every file, such as its `date_order`."""
    show_rows: int = 0
    """How many failing rows of each rule the report holds."""
    key: tuple[str, ...] = ()
    """The columns by which those are shown, if not the declared key."""
