"""The settings of the commands that read rules."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from operator import not_
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dq_runner.connections import Connections
from dq_runner.model.rules import LIFECYCLES
from dq_runner.model.run_settings import RunSettings
from dq_runner.model.verdict import DISPOSITIONS, read_sinks
from dq_runner.outputs import WRITERS
from dq_runner.settings import kinds, shared
from dq_runner.settings.declaration import Setting, flag, made_from, repeatable, setting, taking
from dq_runner.settings.kinds import Choice
from dq_runner.settings.monitor import MonitorOptions
from dq_runner.settings.shared import HISTORY, JUDGING, RULE_FILES, RUNS

if TYPE_CHECKING:
    from dq_runner.history.store import HistoryStore

RULES, ROWS, IN_DBT, VALUES = "Which rules", "Which rows", "In a dbt project", "Profiles and row values"
"""Headings in `--help`."""
_WITH_HISTORY = f"{RUNS} serve {HISTORY} {shared.VALIDATING} schema_harvest"
_SELECTING = "measure gate test build suggest monitor"
_filter = partial(Setting, commands=RULE_FILES, is_repeatable=True, heading=RULES)
_dbt_flag = partial(Setting, commands="test build", heading=IN_DBT)
_build_flag = partial(Setting, commands="build", heading=IN_DBT, is_local=True)


def _no_database() -> None:
    return None


@dataclass(frozen=True, slots=True)
class ReadOptions:
    variables: Mapping[str, str] = shared.variables_field()
    groups: tuple[str, ...] = repeatable(
        "Only the sources of this resource definition group.", RULE_FILES, "NAME", name="group", heading=RULES
    )
    subjects: tuple[str, ...] = repeatable(
        "Only this subject: namespace/name, or its name.", f"{RULE_FILES} test", "KEY", name="subject", heading=RULES
    )
    namespaces: tuple[str, ...] = repeatable(
        "Only the subjects below this namespace.", RULE_FILES, "PREFIX", name="namespace", heading=RULES
    )
    rule_sets: tuple[str, ...] = repeatable(
        "Also apply this Hop rule set to every subject.",
        RULE_FILES,
        "NAME",
        name="rule_set",
        heading=RULES,
        is_never_empty=True,
    )
    keep_empty: bool = False
    """Whether a table without rules is a subject too, to be profiled."""
    implied: bool = flag(
        "Whether a contract's schema and service levels are rules too.  [default: they are]",
        f"{RULE_FILES} serve",
        default=True,
        heading=RULES,
    )
    server: str | None = taking(shared.SERVER)
    table_names: Mapping[str, str] = setting(
        "Read project.dataset[.table] as schema[.table].",
        f"{RULE_FILES} serve monitor",
        "FROM=TO",
        name="map_table",
        heading="Connections",
        is_repeatable=True,
        then=partial(kinds.pairs, "--map-table"),
    )
    filters: Mapping[str, tuple[str, ...]] = made_from(
        dict,
        _filter("Only the rule with this id.", metavar="ID", name="id"),
        _filter("Only the rules of this table, as its rule file names it.", metavar="NAME", name="asset"),
        _filter("Only the rules on this field. Needs --asset.", metavar="PATH", name="field"),
        _filter("Only this type of rule: library, sql, NOT_NULL...", metavar="TYPE", name="type"),
        _filter("Only the rules of this dimension.", metavar="NAME", name="dimension"),
        default={},
    )
    drafts: Mapping[str, list[Any]] = field(default_factory=dict)
    """By a Hop record's key, the `qualityRules` to read in place of those in its file."""
    data_formats: Mapping[str | None, str | None] = field(default_factory=dict)
    """For each table that `data` has rows for, `frame` or the file's format, if its name tells that. The tables are in
    lower case, and None stands for the one subject."""
    shared_files: tuple[Path, ...] = ()
    """The run's other files of the same format, if they declare something for all files."""
    list_tables: Callable[[], Sequence[str] | None] = field(default=_no_database, compare=False, repr=False)
    """Gives the tables among which a pattern chooses, or None if there is no database to ask."""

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
    persist: bool = flag("Store the run in history.", RUNS)
    connection: str | None = setting(
        "The connection that holds history.",
        _WITH_HISTORY,
        "NAME|URL",
        name="history",
        heading="History",
        is_never_empty=True,
    )
    schema: str | None = setting(
        "The schema that holds history.  [default: dv_ops]",
        _WITH_HISTORY,
        "NAME",
        name="history_schema",
        heading="History",
        dbt_var="dq_history_schema",
    )
    environment: str | None = setting(
        "Keeps apart the runs of dev and prod.  [default: the dbt target]",
        f"{RUNS} serve {HISTORY}",
        "NAME",
        heading="History",
        dbt_var="dq_environment",
    )
    create: bool = flag(
        "Never create or alter the history tables.",
        f"{RUNS} schema_harvest",
        name="no_create_history",
        heading="History",
        then=not_,
    )
    strict: bool = flag("Exit 2 if the run cannot be stored.", RUNS, name="strict_history", heading="History")
    publish: bool = flag("Put each table's status into its comment.", RUNS, heading="History")
    keep_values: bool = taking(shared.VALUES, bool)
    """Whether row values are stored too."""
    found: "HistoryStore | None" = None
    """The history itself, from a caller that has looked it up already."""

    @property
    def is_named(self) -> bool:
        """Whether the user has asked for history, so that its absence is worth a word."""
        return self.persist or bool(self.connection or self.found)


def _as_dbts_variables(**given: Any) -> dict[str, str]:
    """By dbt's name for each flag, as its environment variable holds it."""

    def text(value: Any) -> str:
        if isinstance(value, tuple | list):
            return " ".join(value)
        return (
            str(value).lower()
            if isinstance(value, bool)
            else str(value.resolve() if isinstance(value, Path) else value)
        )

    return {name.removeprefix("dbt_"): text(value) for name, value in given.items()}


@dataclass(frozen=True, slots=True)
class DbtOptions:
    """dbt's own options, for the dbt projects among the rules."""

    all_tests: bool = flag(
        "Whether to run every test of a dbt project, or only dq's.  [default: every test]",
        "measure gate serve",
        default=True,
        heading=IN_DBT,
    )
    freshness: bool = flag(
        "Also check the freshness of the sources, as `dbt source freshness` does.", "measure gate test", heading=IN_DBT
    )
    select: tuple[str, ...] = repeatable(
        "What to take, in dbt's syntax.", _SELECTING, "NODES", aliases=("-s",), heading=IN_DBT, is_never_empty=True
    )
    exclude: tuple[str, ...] = repeatable(
        "What to leave out, in dbt's syntax.", _SELECTING, "NODES", name="exclude_nodes", heading=IN_DBT
    )
    selector: str | None = setting("A selection from selectors.yml.", _SELECTING, "NAME", heading=IN_DBT)
    state: Path | None = setting(
        "The artifacts to compare with.", _SELECTING, "FOLDER", kind=shared.EXISTING_FOLDER, heading=IN_DBT
    )
    defer: bool = flag(
        "Read the tables that this target lacks where --state has them.", "measure gate test build", heading=IN_DBT
    )
    variables: Mapping[str, Any] = setting(
        "dbt's vars, such as '{day: 2024-01-31}'.",
        f"{_SELECTING} serve generate lint",
        "YAML",
        name="vars",
        kind=kinds.yaml_mapping,
        default={},
        heading=IN_DBT,
    )
    flags: Mapping[str, str] = made_from(
        _as_dbts_variables,
        _dbt_flag(
            "Have dbt run the tests, and keep their failing rows.",
            name="store_failures",
            kind=click.BOOL,
            default=False,
        ),
        _dbt_flag("As in dbt: a test that warns fails.", name="warn_error", kind=click.BOOL, default=False),
        _dbt_flag("As in dbt.", metavar="YAML", name="warn_error_options"),
        _dbt_flag("As in dbt.", name="favor_state", kind=click.BOOL, default=False),
        _dbt_flag("As in dbt.", name="indirect_selection", kind=Choice(["eager", "cautious", "buildable", "empty"])),
        _dbt_flag("Where run_results.json goes.  [default: target]", metavar="FOLDER", name="target_path"),
        _dbt_flag("As dbt's -x: stop at the first failure.", name="fail_fast", kind=click.BOOL, default=False),
        _dbt_flag("As in dbt.", metavar="FOLDER", name="defer_state", kind=shared.EXISTING_FOLDER),
        _dbt_flag("As dbt's --profile NAME, which works too.", metavar="NAME", name="dbt_profile"),
        _dbt_flag(
            "As in dbt.", metavar="TYPE", name="resource_types", aliases=("--resource-type",), is_repeatable=True
        ),
        _dbt_flag(
            "As in dbt.",
            metavar="TYPE",
            name="exclude_resource_types",
            aliases=("--exclude-resource-type",),
            is_repeatable=True,
        ),
        _build_flag("As dbt's -f: build incremental models anew.", name="full_refresh", kind=click.BOOL, default=False),
        _build_flag("As in dbt: build the models without rows.", name="empty", kind=click.BOOL, default=False),
        _build_flag("As dbt's --sample, which works too.", metavar="SPAN", name="dbt_sample"),
        _build_flag("As in dbt.", metavar="TIME", name="event_time_start"),
        _build_flag("As in dbt.", metavar="TIME", name="event_time_end"),
        default={},
    )
    manifest: Path | None = setting(
        "A manifest.json to use in place of a parse.",
        "measure gate test suggest monitor",
        "FILE",
        kind=click.Path(dir_okay=False, path_type=Path),
        heading=IN_DBT,
    )
    program: str | None = taking(shared.DBT)
    writes_artifacts: bool = False
    """Whether to leave run_results.json and manifest.json in the project's target folder."""
    builds: bool = False
    """Whether the project's models are to be built."""

    @property
    def has_selection(self) -> bool:
        return bool(self.select or self.exclude or self.selector)


@dataclass(frozen=True, slots=True)
class ProfileOptions:
    full: bool = flag(
        "Also profile every column, in the same scan.", "measure gate test build split", name="profile", heading=VALUES
    )
    exclude: tuple[str, ...] = repeatable(
        "Show no value of this column, and leave it out of profiles; * is any text.",
        f"{RUNS} suggest serve",
        "COLUMN",
        aliases=("--exclude-column",),
        heading=VALUES,
        adds_up=True,
    )
    values: bool = taking(shared.VALUES, bool)
    """Whether a profile may hold row values: the most frequent ones, and a text column's least and greatest."""
    top: int = 10


@dataclass(frozen=True, slots=True)
class ReadLess:
    """Rules that can be judged on some of the rows are; the others still read the whole table."""

    incremental: str | None = setting(
        "Judge only the rows past the last stored run's watermark.", "measure gate", "FIELD", heading=ROWS
    )
    look_back: str | None = setting(
        "Also judge rows this far before the watermark, such as 2h, or a number.", "measure gate", "SPAN", heading=ROWS
    )
    sample: float | None = setting(
        "Judge a sample of the rows. 100 judges them all, even if the rule file asks for a sample.",
        "measure gate",
        "PERCENT",
        kind=click.FloatRange(0, 100, min_open=True),
        heading=ROWS,
    )
    seed: int = setting(
        "The same seed picks the same sample.",
        "measure gate",
        "N",
        kind=click.IntRange(0, 2**31 - 1),
        default=1,
        heading=ROWS,
    )


@dataclass(frozen=True, slots=True)
class GateOptions:
    disposition: str = setting(
        "Which findings close the gate.",
        "gate test build monitor split",
        kind=Choice(DISPOSITIONS),
        default="FAIL_ON_BLOCKING",
    )
    fail_on_skipped: bool = flag("Also close the gate if any rule was skipped.", "gate test")
    report: str | None = setting("Judge this saved JSON report and measure nothing.", "gate", "FILE")
    alert_sinks: set[str] = setting(
        "Where findings are noted: log (stderr), ops_table (history), or both.  [default: log]",
        "gate test build",
        "LIST",
        heading="Alerts",
        is_repeatable=True,
        then=lambda listed: read_sinks(",".join(listed)),
    )
    alert_on_gate_failure: bool = flag(
        "Write to ops_table also when the disposition can close the gate.", "gate test build", heading="Alerts"
    )


_WRITTEN_FORMATS = Choice(["parquet", "csv", "json", "delta"])


@dataclass(frozen=True, slots=True)
class SplitOptions:
    good: str | None = setting(
        "For the good rows: a file, a folder or table:SCHEMA.NAME.", "split", "PLACE", is_never_empty=True
    )
    quarantine: str | None = setting(
        "For the others.  [default: the contract's, or beside a --good table]", "split", "PLACE", is_never_empty=True
    )
    good_format: str | None = setting("[default: by the file's name, else parquet]", "split", kind=_WRITTEN_FORMATS)
    quarantine_format: str | None = setting(
        "[default: by the file's name, else parquet]", "split", kind=_WRITTEN_FORMATS
    )
    write_mode: str | None = setting(
        "For the good rows. A merge goes by --key.  [default: the contract's, else append]",
        "split",
        kind=Choice(["append", "overwrite", "merge"]),
    )
    quarantine_mode: str | None = setting(
        "[default: the contract's, else append]", "split", kind=Choice(["append", "overwrite"])
    )
    into: str | None = setting(
        "The database of the tables to write.  [default: the subject's]", "split", "NAME|URL", is_never_empty=True
    )
    max_share: float | None = setting(
        "Close the gate above this share of bad rows, such as 5%.",
        "split",
        "SHARE",
        name="max_quarantined",
        kind=kinds.share,
        is_never_empty=True,
    )
    csv_for_people: bool = flag("Keep spreadsheets from running formulas in the good rows' CSV too.", "split")
    on_drift: str | None = setting(
        "What to do about a new, missing or renamed column.  [default: stop]",
        "split",
        kind=Choice(["stop", "ignore", "add"]),
    )
    on_existing_key: str | None = setting(
        "What to do with a row whose key is among the good rows already.  [default: quarantine]",
        "split",
        kind=Choice(["load", "quarantine"]),
    )
    on_resent: str | None = setting(
        "What to do with rows that an earlier load brought too.  [default: stop an append]",
        "split",
        kind=Choice(["load", "stop"]),
    )
    allow_empty: bool = flag("Let an overwrite go on when no row is good.", "split")
    allow_unsalted: bool = flag("Let a mask hash without LAKELOGIC_PII_SALT.", "split")
    also_writes: tuple[str, ...] = repeatable(
        "A table that a trigger, foreign key or view may change too.", "split", "TABLE"
    )
    provenance: bool = flag("Give the good rows their load's id and their file, in two more columns.", "split")
    release: bool = flag("Read the quarantine, and move the rows that now pass to the good rows.", "split")


@dataclass(frozen=True)
class MeasureOptions(shared.Options):
    """All that can be asked of a run."""

    read: ReadOptions = field(default_factory=ReadOptions)
    connections: Connections = shared.connections_field()
    input_format: str | None = setting(
        "The format of RULES, if it is not detected.",
        f"{RULE_FILES} lint",
        kind=Choice(["dq", "hop", "odcs", "lakelogic", "dataplex", "soda", "gx", "dbt"]),
        heading=RULES,
    )
    table: str | None = setting(
        "Check this table in place of the subject's own.", RULE_FILES, "[DB.]SCHEMA.TABLE", is_never_empty=True
    )
    where: str | None = setting(
        "Only the rows that meet this condition.", f"{RULE_FILES} monitor", "SQL", heading=ROWS, is_never_empty=True
    )
    data: tuple[str, ...] = taking(shared.DATA)
    data_options: Mapping[str, str] = shared.data_options_field()
    format: str = setting("The report's format.", f"{RUNS} demo history_show", kind=Choice(WRITERS), default="text")
    dry_run: bool = flag(
        "Print the SQL and how it would be run, and measure nothing.", "measure test monitor", is_local=True
    )
    show_rows: int = setting(
        "Put N failing rows of each rule into the report.",
        "measure gate test build split",
        "N",
        kind=click.IntRange(0, 1000),
        default=0,
    )
    key: tuple[str, ...] = repeatable(
        "Identify a row by this column.  [default: the declared key]",
        "measure gate test build split",
        "COLUMN",
        heading=VALUES,
    )
    explain: bool = flag("Say where each finding's rows lie, since when, and who owns what it feeds.", JUDGING)
    threads: int | None = setting(
        "Tables measured at once.  [default: 4]", RUNS, "N", kind=click.IntRange(1, 64), heading="Time and threads"
    )
    lifecycle: str | None = setting(
        "The run's place in a load.  [default: AD_HOC]",
        RUNS,
        kind=Choice(LIFECYCLES),
        heading="History",
        dbt_var="dq_lifecycle",
    )
    load_id: str | None = setting(
        "Ties together the runs of one load.", RUNS, "ID", heading="History", dbt_var="dq_load_id"
    )
    run_id: str | None = setting(
        "The run's id, in place of a new UUID.", RUNS, "ID", heading="History", dbt_var="dq_run_id"
    )
    labels: Mapping[str, str] = setting(
        "A label to keep with the run.",
        RUNS,
        "K=V",
        name="label",
        heading="History",
        dbt_var="dq_labels",
        is_repeatable=True,
        adds_up=True,
        then=partial(kinds.pairs, "--label"),
    )
    as_of: datetime | None = setting(
        "The date or time that the data stands for, if not now.",
        RUNS,
        "TIME",
        kind=kinds.moment,
        heading=ROWS,
        dbt_var="dq_as_of",
    )
    series: str | None = setting(
        "Name the rows measured, so that they have their own baselines and findings.",
        RUNS,
        "NAME",
        heading=ROWS,
        dbt_var="dq_series",
        is_never_empty=True,
    )
    stale_after: timedelta | None = setting(
        "The age at which these subjects go stale.  [default: by their rhythm]",
        RUNS,
        "SPAN",
        kind=kinds.age,
        heading="History",
        dbt_var="dq_stale_after",
    )
    started_by: str = setting("What history says started the run.", RUNS, "NAME", default="runner", is_hidden=True)
    history: HistoryOptions = field(default_factory=HistoryOptions)
    less: ReadLess = field(default_factory=ReadLess)
    profile: ProfileOptions = field(default_factory=ProfileOptions)
    dbt: DbtOptions = field(default_factory=DbtOptions)
    gate: GateOptions = field(default_factory=GateOptions)
    split: SplitOptions = field(default_factory=SplitOptions)
    monitor: MonitorOptions = field(default_factory=MonitorOptions)
    earlier: Mapping[str, RunSettings] = field(default_factory=dict)
    """To repeat earlier runs, the settings that each subject had, by its key. `monitor` then takes no other subject."""
