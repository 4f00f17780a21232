"""Tagging a catalog, and reading its versions."""

from dq_runner.errors import DqError
from dq_runner.schema.catalogs.base import Catalog
from dq_runner.schema.catalogs.kinds import changing, open_catalog
from dq_runner.schema.digests import digest_of
from dq_runner.schema.records import Record
from dq_runner.schema.versions import Version
from dq_runner.settings.schema import CatalogSpec


def records_to_tag(catalog: Catalog) -> list[Record]:
    keys = catalog.subjects(catalog.working)
    if missing := [key.rpartition("/")[2] for key in keys if key not in catalog.working]:
        raise DqError(f"The models use sources that have no record: {', '.join(missing)}. Publish them, then tag.")
    if not keys:
        raise DqError(f"{catalog.group} has no sources to tag. Check the path and the group.")
    records = [catalog.working[key] for key in keys]
    for record in records:
        _ = record.layout  # what cannot be read must not be frozen
    return records


def layouts_digest(records: list[Record]) -> str:
    """It leaves out rules and acknowledgements, which no validation reads from a version."""
    return digest_of([(record.key, record.raw_fields) for record in records])


def tag_version(
    spec: CatalogSpec, tag: str, *, description: str = "", by: str | None = None, shown: str | None = None
) -> Version:
    """With `shown`, the `digest` of a `Survey`, it tags only the layouts that the catalog had then."""
    with changing(spec) as catalog:
        records = records_to_tag(catalog)
        if shown not in (None, layouts_digest(records)):
            raise DqError("The catalog's layouts have changed since you saw them, so nothing was tagged. Look again.")
        return catalog.store.create(catalog.resolve(tag, "The tag"), records, catalog.group, description, by)


def list_versions(spec: CatalogSpec) -> list[Version]:
    return open_catalog(spec).store.versions()
