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
        "Check only the sources of this Hop resource definition group.", RULE_FILES, "NAME", name="group", heading=RULES
    )
    subjects: tuple[str, ...] = repeatable(
        "Check only this table of the rules, by its name or by its key in the report.",
        f"{RULE_FILES} test",
        "KEY",
        name="subject",
        heading=RULES,
    )
    namespaces: tuple[str, ...] = repeatable(
        "Check only the tables whose key starts with this path.", RULE_FILES, "PREFIX", name="namespace", heading=RULES
    )
    rule_sets: tuple[str, ...] = repeatable(
        "Also apply this Hop rule set to every table.",
        RULE_FILES,
        "NAME",
        name="rule_set",
        heading=RULES,
        is_never_empty=True,
    )
    keep_empty: bool = False
    """Whether a table without rules is a subject too, to be profiled."""
    implied: bool = flag(
        "Enforce what the rule file declares, such as required columns, keys and types.  [default: on]",
        f"{RULE_FILES} serve",
        default=True,
        heading=RULES,
    )
    server: str | None = taking(shared.SERVER)
    table_names: Mapping[str, str] = setting(
        "Replace a table's name, or its first parts, in the rules and their SQL: acme.sales=staging turns "
        "acme.sales.orders into staging.orders. An empty TO is the default schema. The longest match wins.",
        f"{RULE_FILES} serve monitor",
        "FROM=TO",
        name="map_table",
        heading="Connections",
        is_repeatable=True,
        then=partial(kinds.pairs, "--map-table"),
    )
    filters: Mapping[str, tuple[str, ...]] = made_from(
        dict,
        _filter("Run only the rule with this id or name.", metavar="ID", name="id"),
        _filter("Run only the rules of this table, as its rule file names it.", metavar="NAME", name="asset"),
        _filter(
            "Run only the rules on this field, with dots for a nested one. Needs --asset.", metavar="PATH", name="field"
        ),
        _filter(
            "Run only this type of rule, as dq or the rule file calls it, such as NOT_NULL or sql.",
            metavar="TYPE",
            name="type",
        ),
        _filter("Run only the rules of this dimension, such as completeness.", metavar="NAME", name="dimension"),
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
        "The database that holds history.  [default: that of the tables]",
        _WITH_HISTORY,
        "NAME|URL",
        name="history",
        heading="History",
        is_never_empty=True,
    )
    schema: str | None = setting(
        "The schema that holds history.  [default: $QUALITY_HISTORY_SCHEMA, or dv_ops]",
        _WITH_HISTORY,
        "NAME",
        name="history_schema",
        heading="History",
        dbt_var="dq_history_schema",
    )
    environment: str | None = setting(
        "A name, such as prod, that keeps runs apart in one history.  [default: the dbt target's name, or default]",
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
    strict: bool = flag(
        "Exit with 2 if the run cannot be stored. Without this, the failure is only logged.",
        RUNS,
        name="strict_history",
        heading="History",
    )
    publish: bool = flag(
        "Add each table's status and score to its comment. The login must own the table.", RUNS, heading="History"
    )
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
        "Run every test of a dbt project, or only dq's.  [default: every test]",
        "measure gate serve",
        default=True,
        heading=IN_DBT,
    )
    freshness: bool = flag(
        "Also check the freshness of the sources, as `dbt source freshness` does.", "measure gate test", heading=IN_DBT
    )
    select: tuple[str, ...] = repeatable(
        "The nodes to run, in dbt's syntax.", _SELECTING, "NODES", aliases=("-s",), heading=IN_DBT, is_never_empty=True
    )
    exclude: tuple[str, ...] = repeatable(
        "The nodes to leave out, in dbt's syntax.", _SELECTING, "NODES", name="exclude_nodes", heading=IN_DBT
    )
    selector: str | None = setting("A selection from selectors.yml.", _SELECTING, "NAME", heading=IN_DBT)
    state: Path | None = setting(
        "As in dbt: the artifacts of an earlier run, for state: and result: selections.",
        _SELECTING,
        "FOLDER",
        kind=shared.EXISTING_FOLDER,
        heading=IN_DBT,
    )
    defer: bool = flag(
        "As in dbt: read the tables that this target lacks from where --state has them.",
        "measure gate test build",
        heading=IN_DBT,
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
        "Read this manifest.json, so that dbt need not parse the project. It must be up to date, and for the same "
        "target and vars.",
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
        "Hide this column's values from all output, and leave it out of profiles and the monitor. * stands for "
        "any text.",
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
        "Check only the rows in which this field is higher than in the last stored run.",
        "measure gate",
        "FIELD",
        heading=ROWS,
    )
    look_back: str | None = setting(
        "With --incremental, start this much earlier, for late rows. A span such as 2h, or a number.",
        "measure gate",
        "SPAN",
        heading=ROWS,
    )
    sample: float | None = setting(
        "Check a random sample of the rows. 100 checks them all, even if the rule file asks for a sample.",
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
        "Which findings give exit status 1: those of blocking rules, warnings too, or none.",
        "gate test build monitor split",
        kind=Choice(DISPOSITIONS),
        default="FAIL_ON_BLOCKING",
    )
    fail_on_skipped: bool = flag("Also exit with 1 if any rule was skipped.", "gate test")
    report: str | None = setting(
        "Read no table, and decide from this saved JSON report, or from dbt's run_results.json.", "gate", "FILE"
    )
    alert_sinks: set[str] = setting(
        "Where findings are noted: log (stderr), ops_table (history), or both.  [default: log]",
        "gate test build",
        "LIST",
        heading="Alerts",
        is_repeatable=True,
        then=lambda listed: read_sinks(",".join(listed)),
    )
    alert_on_gate_failure: bool = flag(
        "Write to ops_table under any --disposition, and not only under ALERT_ONLY.",
        "gate test build",
        heading="Alerts",
    )


_WRITTEN_FORMATS = Choice(["parquet", "csv", "json", "delta"])


@dataclass(frozen=True, slots=True)
class SplitOptions:
    good: str | None = setting(
        "Where the good rows go: table:[DB.][SCHEMA.]NAME, a .parquet, .csv or .jsonl file, or a folder, which "
        "gets a file for each load. Files may be on s3://.  [default: the contract's target, or they are only "
        "counted]",
        "split",
        "PLACE",
        is_never_empty=True,
    )
    quarantine: str | None = setting(
        "Where the bad rows go, written as for --good.  [default: the contract's target, or NAME_quarantine "
        "beside a good table]",
        "split",
        "PLACE",
        is_never_empty=True,
    )
    good_format: str | None = setting(
        "The format of the good rows.  [default: by the file's name, or parquet]", "split", kind=_WRITTEN_FORMATS
    )
    quarantine_format: str | None = setting(
        "The format of the bad rows.  [default: by the file's name, or parquet]", "split", kind=_WRITTEN_FORMATS
    )
    write_mode: str | None = setting(
        "How the good rows are written. A merge replaces the rows that have the same key. In a folder, an "
        "overwrite removes only dq's earlier loads.  [default: the contract's, or append]",
        "split",
        kind=Choice(["append", "overwrite", "merge"]),
    )
    quarantine_mode: str | None = setting(
        "How the bad rows are written.  [default: the contract's, or append]",
        "split",
        kind=Choice(["append", "overwrite"]),
    )
    into: str | None = setting(
        "The database of the tables to write.  [default: the one that is read]",
        "split",
        "NAME|URL",
        is_never_empty=True,
    )
    max_share: float | None = setting(
        "Load nothing if more than this share of the rows is bad, such as 5%.",
        "split",
        "SHARE",
        name="max_quarantined",
        kind=kinds.share,
        is_never_empty=True,
    )
    csv_for_people: bool = flag(
        "Put an apostrophe before texts that a spreadsheet would run as formulas, in the good rows' CSV as in the "
        "quarantine's.",
        "split",
    )
    on_drift: str | None = setting(
        "When the input has a new column or lacks one: stop, ignore the new one, or add it. The last two leave a "
        "missing column null, or in a merge as it was.  [default: stop]",
        "split",
        kind=Choice(["stop", "ignore", "add"]),
    )
    on_existing_key: str | None = setting(
        "What an append does with a row whose key is already in the destination.  [default: quarantine]",
        "split",
        kind=Choice(["load", "quarantine"]),
    )
    on_resent: str | None = setting(
        "What to do if an earlier load had the same rows.  [default: stop an append, load a merge or an overwrite]",
        "split",
        kind=Choice(["load", "stop"]),
    )
    allow_empty: bool = flag("Let an overwrite go on when no row is good.", "split")
    allow_unsalted: bool = flag(
        "Let a LakeLogic contract hash a column without the secret in LAKELOGIC_PII_SALT.", "split"
    )
    also_writes: tuple[str, ...] = repeatable(
        "Allow the load to change this table too, through a trigger, a foreign key or a view.", "split", "TABLE"
    )
    provenance: bool = flag(
        "Add the columns _dq_load_id and _dq_source_file to the good rows. Later loads then fill them too.", "split"
    )
    release: bool = flag("Check the quarantined rows again, and load those that now pass.", "split")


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
        "Check this table, in place of the one that the rules name.",
        RULE_FILES,
        "[DB.]SCHEMA.TABLE",
        is_never_empty=True,
    )
    where: str | None = setting(
        "Check only the rows that meet this condition.",
        f"{RULE_FILES} monitor",
        "SQL",
        heading=ROWS,
        is_never_empty=True,
    )
    data: tuple[str, ...] = taking(shared.DATA)
    data_options: Mapping[str, str] = shared.data_options_field()
    format: str = setting("The report's format.", f"{RUNS} demo history_show", kind=Choice(WRITERS), default="text")
    dry_run: bool = flag(
        "Print the SQL and how it would be run. Check and store nothing.", "measure test monitor", is_local=True
    )
    show_rows: int = setting(
        "Show up to N failing rows of each rule, by their key and the rule's fields.",
        "measure gate test build split",
        "N",
        kind=click.IntRange(0, 1000),
        default=0,
    )
    key: tuple[str, ...] = repeatable(
        "A column that identifies a row, alone or with others.  [default: the declared key]",
        "measure gate test build split",
        "COLUMN",
        heading=VALUES,
    )
    explain: bool = flag(
        "Say what each finding's rows have in common, when it began, what is built from the table, and who owns it.",
        JUDGING,
    )
    threads: int | None = setting(
        "How many tables are checked at once.  [default: 4]",
        RUNS,
        "N",
        kind=click.IntRange(1, 64),
        heading="Time and threads",
    )
    lifecycle: str | None = setting(
        "Label the run as the check before a load, after it, or neither.  [default: AD_HOC]",
        RUNS,
        kind=Choice(LIFECYCLES),
        heading="History",
        dbt_var="dq_lifecycle",
    )
    load_id: str | None = setting(
        "Name the load, so that history ties its runs together and split knows a retry.  [default: "
        "$DV_WORKFLOW_EXECUTION_ID]",
        RUNS,
        "ID",
        heading="History",
        dbt_var="dq_load_id",
    )
    run_id: str | None = setting(
        "The run's id, of up to 64 characters. A run is stored only once.  [default: a new UUID]",
        RUNS,
        "ID",
        heading="History",
        dbt_var="dq_run_id",
    )
    labels: Mapping[str, str] = setting(
        "A label to store with the run. workflow_name and workflow_execution_id fill Hop's columns.",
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
        "The date or time that the data stands for, as in a backfill.  [default: now]",
        RUNS,
        "TIME",
        kind=kinds.moment,
        heading=ROWS,
        dbt_var="dq_as_of",
    )
    series: str | None = setting(
        "Name the rows that are checked, such as one store's, so that they have their own baselines and findings.",
        RUNS,
        "NAME",
        heading=ROWS,
        dbt_var="dq_series",
        is_never_empty=True,
    )
    stale_after: timedelta | None = setting(
        "Call these tables stale after this long without a run, such as 36h. It holds until a run gives another, "
        "or auto.  [default: by how often they are run]",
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
