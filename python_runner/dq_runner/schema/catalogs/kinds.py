"""Opens a catalog as the kind that it is: a Hop project, a dbt project, a dq.yml or a contract."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from dq_runner.errors import DqError
from dq_runner.files import is_remote, local_copy
from dq_runner.formats.detection import DBT, detect, root_of
from dq_runner.formats.edits.replacement import editing
from dq_runner.schema.catalogs.base import Catalog
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.settings.config_file import DEFAULT_NAME
from dq_runner.settings.options import DbtOptions
from dq_runner.settings.schema import CatalogSpec


def open_catalog(spec: CatalogSpec, *, writable: bool = False) -> Catalog:
    if writable and is_remote(str(spec.address)):
        raise DqError(f"{spec.address}: a remote catalog is only read. Change a local checkout of it.")
    named = local_copy(str(spec.address))
    kind, path = detect(named), root_of(named)
    if kind == "hop":
        return HopCatalog(path, spec.group, spec.variables, spec.connections)
    if spec.group:
        raise DqError("--group is for Hop projects. Narrow a dbt project or a contract with --subject.")
    from dq_runner.dbt.project import Project
    from dq_runner.schema.catalogs.dbt import DbtCatalog
    from dq_runner.schema.catalogs.dbt_models import DbtModels
    from dq_runner.schema.catalogs.dq import DqCatalog
    from dq_runner.schema.catalogs.odcs import OdcsCatalog

    folder = path if kind == DBT else spec.dbt_project or (spec.manifest and spec.manifest.parent.parent)
    options = DbtOptions(manifest=spec.manifest, program=spec.dbt)
    models = DbtModels(Project(folder.resolve(), spec.connections, spec.variables, options=options)) if folder else None
    if models and kind == DBT:
        return DbtCatalog(models)
    if kind == "dq":
        return DqCatalog(path / DEFAULT_NAME if path.is_dir() else path, spec.variables, spec.connections, models)
    return OdcsCatalog(path, spec.server, spec.variables, spec.connections, models)


@contextmanager
def changing(spec: CatalogSpec) -> Iterator[Catalog]:
    """The catalog as it is once no other run can change it, so that what is checked still holds when it is written."""
    catalog = open_catalog(spec, writable=True)
    folder = catalog.root if isinstance(catalog, HopCatalog) else catalog.home
    with ExitStack() as stack:
        try:
            stack.enter_context(editing(folder))
        except OSError as error:
            raise DqError(f"{folder}: cannot be changed ({error.strerror}). Check the permissions.") from None
        yield open_catalog(spec)
