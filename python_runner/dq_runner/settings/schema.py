"""The settings of the schema gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from dq_runner.connections import Connections
from dq_runner.errors import DqError

DEFAULT_PARALLEL = 8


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
    address: str | Path
    """A Hop project or catalog folder, a dbt project, or an ODCS contract."""
    group: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    connections: Connections = field(default_factory=Connections)
    dbt_project: Path | None = None
    """For a contract: the dbt project whose models read its tables."""
    manifest: Path | None = None
    """A compiled `manifest.json` to read, in place of running dbt."""
    server: str | None = None
    """For a contract: which of its servers holds the data."""


@dataclass(frozen=True, slots=True)
class History:
    """Where harvests are kept."""

    connection: str | None = None
    """A connection's name or an address. By default, the connection OPS or else the default one."""
    schema: str = "dv_ops"
    create: bool = True


@dataclass(frozen=True, slots=True)
class ValidationOptions:
    mode: Mode = Mode.LIVE_SOURCE
    baseline: str | None = None
    target_version: str | None = None
    failure_severity: FailureSeverity = FailureSeverity.FAIL_ON_BLOCKING
    subjects: Sequence[str] = ()
    check_sources: bool = False
    """Also compare with the live sources, in a mode that does not."""
    check_version: bool = False
    """Also compare the working catalog with the baseline, in a mode that does not."""
    check_models: bool = True
    check_targets: bool = False
    tables_created_automatically: bool = False
    impact: bool = True
    parallel: int = DEFAULT_PARALLEL
    harvest_run: str | None = None
    history: History = History()
    data: Sequence[str] = ()
    """[NAME=]FILE items, each compared in place of a source's own table or files."""
    data_options: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)

    def __post_init__(self) -> None:
        if self.data and self.mode != Mode.LIVE_SOURCE and not self.check_sources:
            raise DqError(f"--mode {self.mode} looks at no source, so --data would be ignored. Add --check-sources.")
