"""Opens a catalog as the kind that it is: a Hop project, a dbt project or a contract."""

from dq_runner.errors import DqError
from dq_runner.files import is_remote, local_copy
from dq_runner.schema.catalogs.base import Catalog
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.settings.schema import CatalogSpec


def open_catalog(spec: CatalogSpec, *, writable: bool = False) -> Catalog:
    if writable and is_remote(str(spec.address)):
        raise DqError(f"{spec.address}: a remote catalog is only read. Change a local checkout of it.")
    path = local_copy(str(spec.address))
    if path.name in ("dbt_project.yml", "project-config.json"):
        path = path.parent
    is_hop = path.is_dir() and ((path / "project-config.json").is_file() or not (path / "dbt_project.yml").exists())
    if is_hop:
        return HopCatalog(path, spec.group, spec.variables, spec.connections)
    if spec.group:
        raise DqError("--group is for Hop projects. Narrow a dbt project or a contract with --subject.")
    from dq_runner.schema.catalogs.dbt import DbtCatalog
    from dq_runner.schema.catalogs.dbt_manifest import DbtProject
    from dq_runner.schema.catalogs.odcs import OdcsCatalog

    if path.is_dir():
        return DbtCatalog(DbtProject(path, spec.manifest, spec.connections, spec.variables))
    models = spec.dbt_project or (spec.manifest and spec.manifest.parent.parent)
    project = DbtProject(models, spec.manifest, spec.connections, spec.variables) if models else None
    return OdcsCatalog(path, spec.server, spec.variables, spec.connections, project)
