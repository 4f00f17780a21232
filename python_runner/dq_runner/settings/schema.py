"""The settings of the schema gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import click

from dq_runner.connections import Connections
from dq_runner.settings import shared
from dq_runner.settings.declaration import flag, repeatable, setting, taking
from dq_runner.settings.kinds import Choice
from dq_runner.settings.options import HistoryOptions
from dq_runner.settings.shared import SCHEMA, VALIDATING

DEFAULT_PARALLEL = 8
_READING_SOURCES = f"{VALIDATING} schema_harvest schema_refresh schema_remediate"
_REPORT_FORMATS = Choice(["text", "json", "markdown", "html", "junit"])


class Mode(StrEnum):
    LIVE_SOURCE = "LIVE_SOURCE"
    WORKING_VS_VERSION = "WORKING_VS_VERSION"
    VERSION_VS_VERSION = "VERSION_VS_VERSION"
    HARVEST_RUN = "HARVEST_RUN"


class FailureSeverity(StrEnum):
    FAIL_ON_BLOCKING = "FAIL_ON_BLOCKING"
    FAIL_ON_WARNINGS = "FAIL_ON_WARNINGS"
    WARN_ONLY = "WARN_ONLY"


@dataclass(frozen=True, slots=True)
class CatalogSpec:
    address: str | Path = ""
    """A Hop project or catalog folder, a dbt project, or an ODCS contract."""
    group: str | None = setting("The resource definition group, if a Hop project has several.", SCHEMA, "NAME")
    variables: Mapping[str, str] = shared.variables_field()
    connections: Connections = shared.connections_field()
    dbt_project: Path | None = setting(
        "The dbt project whose models read a contract's tables, to show what a change affects.",
        SCHEMA,
        "FOLDER",
        kind=shared.EXISTING_FOLDER,
    )
    manifest: Path | None = setting(
        "A compiled manifest.json to read in place of running dbt.",
        SCHEMA,
        "FILE",
        kind=click.Path(exists=True, dir_okay=False, path_type=Path),
    )
    server: str | None = taking(shared.SERVER)
    dbt: str | None = taking(shared.DBT)


@dataclass(frozen=True, slots=True)
class ValidationOptions:
    mode: Mode = setting(
        "Compare the catalog with the live sources, the catalog with --baseline, --baseline with "
        "--target-version, or the two sides of a harvest.",
        VALIDATING,
        kind=Choice(list(map(str, Mode))),
        default="LIVE_SOURCE",
        then=Mode,
    )
    baseline: str | None = setting(
        "The tagged version to expect.  [default: the catalog as it is]",
        f"{VALIDATING} schema_harvest",
        "TAG",
        is_never_empty=True,
    )
    target_version: str | None = setting(
        "In VERSION_VS_VERSION, the later version. In LIVE_SOURCE, the version to expect, in place of --baseline.",
        VALIDATING,
        "TAG",
        is_never_empty=True,
    )
    failure_severity: FailureSeverity = setting(
        "Which issues give exit status 1: blocking ones, warnings too, or none.",
        "schema_validate",
        kind=Choice(list(map(str, FailureSeverity))),
        default="FAIL_ON_BLOCKING",
        then=FailureSeverity,
    )
    subjects: Sequence[str] = repeatable("Only this source.", _READING_SOURCES, "NAME", name="subject")
    check_sources: bool = flag("Also compare with the live sources.", VALIDATING)
    check_version: bool = flag("Also compare the catalog with --baseline.", VALIDATING)
    check_models: bool = flag("Compare Hop's models with the catalog.  [default: on]", VALIDATING, default=True)
    check_targets: bool = flag("Also compare the target databases with Hop's models.", VALIDATING)
    tables_created_automatically: bool = flag(
        "Leave out tables that the load will create.", f"{VALIDATING} schema_remediate"
    )
    impact: bool = flag("Name what each issue affects downstream.  [default: on]", "schema_validate", default=True)
    parallel: int = setting(
        "How many schemas or files are read at once.",
        _READING_SOURCES,
        "N",
        kind=click.IntRange(1, 64),
        default=DEFAULT_PARALLEL,
    )
    harvest_run: str | None = setting(
        "The harvest that HARVEST_RUN reads.  [default: $DV_SCHEMA_HARVEST_RUN_ID, or the latest]",
        VALIDATING,
        "ID",
        is_never_empty=True,
    )
    history: HistoryOptions = field(default_factory=HistoryOptions)
    data: Sequence[str] = taking(shared.DATA)
    data_options: Mapping[str, str] = shared.data_options_field()

    @property
    def reads_sources(self) -> bool:
        return self.mode == Mode.LIVE_SOURCE or self.check_sources


@dataclass(frozen=True)
class SchemaOptions(shared.Options):
    catalog: CatalogSpec = field(default_factory=CatalogSpec)
    validation: ValidationOptions = field(default_factory=ValidationOptions)
    format: str = setting(
        "The output's format.",
        "schema_harvest schema_versions schema_lineage",
        kind=Choice(["text", "json"]),
        default="text",
    )
    description: str = setting("What this version is.", "schema_tag", "TEXT", default="")
    by: str | None = setting("Who decides.  [default: your login]", "schema_tag schema_ack", "NAME")
    comment: str = setting("The reason. Required, except with --revoke.", "schema_ack", "TEXT", default="")
    revoke: bool = flag("Take the acknowledgement back.", "schema_ack", is_local=True)
    direction: str = setting(
        "Show where it comes from, where it goes, or both.",
        "schema_lineage",
        kind=Choice(["upstream", "downstream", "both"]),
        default="both",
    )
    dry_run: bool = flag("Show what would be done, and change nothing.", "schema_refresh schema_remediate")


@dataclass(frozen=True)
class SchemaReportOptions(SchemaOptions):
    format: str = setting("The report's format.", kind=_REPORT_FORMATS, default="text")
    report_dir: str | None = setting(
        "Also write reports to this local or remote folder, replacing the last.", metavar="FOLDER"
    )
    report_name: str | None = setting(
        "The name of the reports in --report-dir, without an extension.  [default: GROUP-schema-validation]",
        metavar="NAME",
    )
    report_format: tuple[str, ...] = repeatable(
        "The formats of the reports in --report-dir.", kind=_REPORT_FORMATS, default=("markdown", "html")
    )


@dataclass(frozen=True)
class RemediationOptions(SchemaOptions):
    name: str = setting(
        "The name of the folder for the script and its report. One that exists is never replaced.",
        metavar="NAME",
        is_required=True,
        is_local=True,
    )
    into: Path | None = setting(
        "Where that folder goes.  [default: workflows/schema-remediation]",
        metavar="FOLDER",
        kind=shared.FOLDER,
        is_local=True,
        is_never_empty=True,
    )
    fields: tuple[str, ...] = repeatable(
        "Only this field. It gets DDL even if its models are wide enough.", metavar="NAME", name="field", is_local=True
    )
    offline: bool = flag("Connect to no database, and widen the models to the catalog as it is.")
    dialect: str | None = setting("The SQL dialect.  [default: that of the connection]", metavar="NAME")
