"""Which catalog to open and how to validate it, as the command line and other programs state it."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from dq_runner.connections import Connection, Connections, from_url, is_address
from dq_runner.errors import DqError
from dq_runner.files import is_remote, local_copy
from dq_runner.schema.catalogs.base import Catalog
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.schema.issues import FailureSeverity, Mode
from dq_runner.schema.live.discovery import DEFAULT_PARALLEL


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

    def open(self, *, writable: bool = False) -> Catalog:
        if writable and is_remote(str(self.address)):
            raise DqError(f"{self.address}: a remote catalog is only read. Change a local checkout of it.")
        path = local_copy(str(self.address))
        if path.name in ("dbt_project.yml", "project-config.json"):
            path = path.parent
        is_hop = path.is_dir() and ((path / "project-config.json").is_file() or not (path / "dbt_project.yml").exists())
        if is_hop:
            return HopCatalog(path, self.group, self.variables, self.connections)
        if self.group:
            raise DqError("--group is for Hop projects. Narrow a dbt project or a contract with --subject.")
        from dq_runner.schema.catalogs.dbt import DbtCatalog
        from dq_runner.schema.catalogs.dbt_manifest import DbtProject
        from dq_runner.schema.catalogs.odcs import OdcsCatalog

        if path.is_dir():
            return DbtCatalog(DbtProject(path, self.manifest, self.connections, self.variables))
        models = self.dbt_project or (self.manifest and self.manifest.parent.parent)
        project = DbtProject(models, self.manifest, self.connections, self.variables) if models else None
        return OdcsCatalog(path, self.server, self.variables, self.connections, project)


@dataclass(frozen=True, slots=True)
class History:
    """Where harvests are kept."""

    connection: str | None = None
    """A connection's name or an address. By default, the connection OPS or else the default one."""
    schema: str = "dv_ops"
    create: bool = True

    def resolve(self, catalog: Catalog) -> Connection:
        given = self.connection
        if given and is_address(given):
            return from_url("history", given)
        if given:
            return catalog.named_connection(given)
        has_ops = isinstance(catalog, HopCatalog) and "OPS" in catalog.project.metadata_files("rdbms")
        if has_ops or "ops" in {str(name).lower() for name in catalog.connections.given}:
            return catalog.named_connection("OPS")
        try:
            return catalog.named_connection(None)
        except DqError:
            raise DqError("No database is named for harvests. Pass --history NAME or --history URL.") from None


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


@contextmanager
def without_collector() -> Iterator[None]:
    """Parsed records and models hold no cycles, and looking for some in millions of objects costs more than parsing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
