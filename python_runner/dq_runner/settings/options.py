"""What a run is asked to do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from dq_runner.connections import Connections

Progress = Callable[[str, int | None], None]
"""Told the name of what was just finished, and how many there are in all if that is known."""


@dataclass(frozen=True, slots=True)
class ReadOptions:
    variables: Mapping[str, str] = field(default_factory=dict)
    groups: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    """Keys, or their last parts."""
    namespaces: tuple[str, ...] = ()
    rule_sets: tuple[str, ...] = ()
    keep_empty: bool = False
    """Whether a table without rules is a subject too, to be profiled."""
    implied: bool = True
    """Whether what a contract's schema and service levels imply becomes rules too."""
    server: str | None = None
    table_names: Mapping[str, str] = field(default_factory=dict)
    """Dotted table names in the rule files, or their first parts, and what stands for them in the database."""
    filters: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The values to select, by id, asset, field, type and dimension."""
    drafts: Mapping[str, list[Any]] = field(default_factory=dict)
    """By a Hop record's key, the `qualityRules` to read in place of those in its file."""

    @property
    def is_scoped(self) -> bool:
        return bool(self.groups or self.subjects or self.namespaces)

    def scopes_of(self, key: str) -> set[str]:
        """The `subjects` and `namespaces` that take in a key. A namespace is a prefix of whole path segments."""
        return {name for name in self.subjects if f"/{key}".endswith(f"/{name}") or key.endswith(f".{name}")} | {
            prefix for prefix in self.namespaces if key.startswith((f"{prefix.rstrip('/')}/", f"{prefix}."))
        }


@dataclass(frozen=True, slots=True)
class HistoryOptions:
    persist: bool = False
    connection: str | None = None
    """A connection's name, or a URL or path."""
    schema: str | None = None
    environment: str | None = None
    create: bool = True
    strict: bool = False
    publish: bool = False
    keep_values: bool = False
    """Whether row values are stored too."""
    found: Any = None
    """The history itself, from a caller that has looked it up already."""
    is_the_projects: bool = False
    """Whether it is a dbt project's var dq_history that asks for the run to be stored."""

    @property
    def is_named(self) -> bool:
        """Whether the user has asked for history, so that its absence is worth a word."""
        return self.persist or bool(self.connection or self.found)


@dataclass(frozen=True, slots=True)
class DbtOptions:
    """dbt's own options, for the dbt projects among the rules."""

    all_tests: bool = True
    """Whether to run every test when nothing is selected. Otherwise only dq's are run."""
    select: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    selector: str | None = None
    state: Path | None = None
    defer: bool = False
    variables: Mapping[str, Any] = field(default_factory=dict)
    flags: Mapping[str, str] = field(default_factory=dict)
    """dbt's flags by their names in lower case, such as {"store_failures": "true"}."""
    manifest: Path | None = None
    """A manifest.json to use in place of a parse."""
    program: str | None = None
    """The dbt to start, if not the one on the PATH."""
    writes_artifacts: bool = False
    """Whether to leave run_results.json and manifest.json in the project's target folder."""

    @property
    def has_selection(self) -> bool:
        return bool(self.select or self.exclude or self.selector)


@dataclass(frozen=True, slots=True)
class SplitOptions:
    good: str | None = None
    quarantine: str | None = None
    good_format: str | None = None
    quarantine_format: str | None = None
    write_mode: str | None = None
    quarantine_mode: str | None = None
    into: str | None = None
    """The connection, by name or address, that holds the tables to write."""
    max_share: float | None = None
    """The largest share of the rows, from 0 to 1, that may be quarantined."""
    csv_for_people: bool = False
    storage: Mapping[str, str] = field(default_factory=dict)
    """File options, of which those about S3 count."""
    disposition: str = "FAIL_ON_BLOCKING"
    """Which broken rules about the whole table stop the split."""
    on_drift: str | None = None
    on_existing_key: str | None = None
    on_resent: str | None = None
    provenance: bool = False
    """Whether the good rows get their load's id and their file."""
    release: bool = False
    """Whether the quarantine is read in place of the subject's own rows."""
    allow_empty: bool = False
    """Whether an overwrite may leave no good row."""
    allow_unsalted: bool = False
    """Whether a mask may hash without a salt."""
    also_writes: Sequence[str] = ()
    """The tables that foreign keys, triggers or views are meant to change along with the destination."""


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
class MonitorOptions:
    """Tables to monitor in place of rule files, and the parameters of their rule MONITOR."""

    tables: tuple[str, ...] = ()
    schema: str | None = None
    time_field: str | None = None
    """None stands for each table's only date or timestamp."""
    bucket: str = "day"
    sensitivity: str = "normal"
    look_back: int = 2
    exclude: tuple[str, ...] = ()
    values: str = "findings"
    """Where a category may be named: none, findings, or history too."""


@dataclass(frozen=True, slots=True)
class LocateOptions:
    """Which rules are read, and where their tables are. The fields are those of `MeasureOptions`, as in the next two."""

    read: ReadOptions
    connections: Connections
    input_format: str | None
    table: str | None
    where: str | None
    data: tuple[str, ...]
    data_options: Mapping[str, str] = field(repr=False)
    monitor: MonitorOptions | None


@dataclass(frozen=True, slots=True)
class ReportOptions:
    """How the report names its run."""

    read: ReadOptions
    run_id: str | None
    load_id: str | None
    lifecycle: str
    labels: Mapping[str, str]
    as_of: datetime | None
    started_by: str
    series: str | None
    stale_after: timedelta | None


@dataclass(frozen=True, slots=True)
class ScanOptions:
    """How tables are read."""

    threads: int | None = None
    profile: ProfileOptions = ProfileOptions()
    less: ReadLess = ReadLess()
    dry_run: bool = False
    show_rows: int = 0
    key: tuple[str, ...] = ()
    explain: bool = False
    load_rules: tuple[str, ...] | None = None
    """For a split, the ids of its own rules. Rows that come from a quarantine are then judged without its columns."""


@dataclass(frozen=True, slots=True)
class MeasureOptions:
    """All that a caller can ask of a run. Each step is handed only its own part."""

    read: ReadOptions = field(default_factory=ReadOptions)
    connections: Connections = field(default_factory=Connections)
    input_format: str | None = None
    table: str | None = None
    """[DATABASE.]SCHEMA.TABLE, in place of the table of the one subject."""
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
    dbt: DbtOptions = field(default_factory=DbtOptions)
    monitor: MonitorOptions | None = None
    explain: bool = False
    """Whether each finding gets an `explanation`, which reads its table again."""
    series: str | None = None
    """A name for the rows measured. Each series has its own baselines, findings and acknowledgements."""
    stale_after: timedelta | None = None
    """The age at which the subjects go stale, from this run on. Zero goes back to their own rhythm."""

    @property
    def for_locating(self) -> LocateOptions:
        return LocateOptions(**{one.name: getattr(self, one.name) for one in fields(LocateOptions)})

    @property
    def for_report(self) -> ReportOptions:
        return ReportOptions(**{one.name: getattr(self, one.name) for one in fields(ReportOptions)})

    @property
    def for_scan(self) -> ScanOptions:
        return ScanOptions(self.threads, self.profile, self.less, self.dry_run, self.show_rows, self.key, self.explain)
