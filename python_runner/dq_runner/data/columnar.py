"""Parquet, Delta and Iceberg, whose columns come with their types."""

import glob
import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from dq_runner.data.addresses import File, delta_storage, store
from dq_runner.data.options import library
from dq_runner.data.parts import ANY_DIGITS, Part, Reading
from dq_runner.engines import Scratch
from dq_runner.engines.quoting import one_file, quoted, text
from dq_runner.errors import DqError
from dq_runner.files import is_remote


def _part(reading: Reading, name: str, source: str, line: str, more: dict[str, str] | None = None) -> Part:
    names = list(reading.scratch.columns(f"from {source}"))
    columns = {one: quoted(one) for one in names} | {k: v for k, v in (more or {}).items() if k not in names}
    cells = ", ".join(f"{sql} as c{index}" for index, sql in enumerate(columns.values()))
    query = f"select {line} as dq_line, null::varchar as dq_fault, {cells} from {source}"
    return Part(f"{name}, row", list(columns), query, is_typed=True)


def read_parquet(file: File, reading: Reading) -> Part:
    """Folders such as year=2024 below the address are columns too."""
    path, wide = _without_wide_decimals(file, reading.scratch)
    source = f"read_parquet({one_file(path)}, hive_partitioning = false)"
    partitions = {
        unquote(name): "null::varchar" if value in ("__HIVE_DEFAULT_PARTITION__", "NULL") else text(unquote(value))
        for name, value in re.findall(r"([^/=]+)=([^/]*)/", file.name)
    }
    part = _part(reading, file.name, source, "file_row_number + 1", partitions)
    return replace(part, types=dict.fromkeys(wide, ANY_DIGITS))


def _without_wide_decimals(file: File, scratch: Scratch) -> tuple[Path, list[str]]:
    """A copy in which the decimals of more than 38 digits are text, as they would be read as floats, and their names."""
    path = file.local(scratch)
    wide = [name for (name,) in scratch.rows(f"select name from parquet_schema({one_file(path)}) where precision > 38")]
    if not wide:
        return path, wide
    arrow, parquet = library("pyarrow", "delta"), library("pyarrow.parquet", "delta")
    rows, copy = parquet.ParquetFile(path), scratch.new_file()
    if not set(wide) <= set(rows.schema_arrow.names):
        raise DqError(f"{file.name}: has a decimal of more than 38 digits inside a nested column. Save that as text.")
    schema = arrow.schema(
        [field.with_type(arrow.string()) if field.name in wide else field for field in rows.schema_arrow]
    )
    with parquet.ParquetWriter(copy, schema) as writer:
        for batch in rows.iter_batches():
            writer.write_batch(batch.cast(schema))
    return copy, wide


def _from_batches(reading: Reading, name: str, batches: Any) -> Part:
    table = reading.scratch.from_arrow(batches)
    return _part(reading, name.rstrip("/").rpartition("/")[2], table, "rowid + 1")


def read_delta(address: str, reading: Reading) -> Part:
    options = reading.options
    table = library("deltalake", "delta").DeltaTable(address, options.version, delta_storage(address, options))
    return _from_batches(reading, address, delta_rows(table))


def delta_rows(table: Any) -> Any:
    """An Arrow stream. Of deltalake's readers, only its query engine knows deletion vectors and column mapping."""
    return library("deltalake", "delta").QueryBuilder().register("rows", table).execute('select * from "rows"')


def read_iceberg(address: str, reading: Reading) -> Part:
    """`address` is the table's folder or metadata file or, with a catalog, its dotted name."""
    options = reading.options
    given = {
        "s3.endpoint": options.endpoint_url,
        "s3.access-key-id": options.access_key,
        "s3.secret-access-key": options.secret_key,
        "uri": options.catalog_uri,
        "warehouse": options.warehouse,
    }
    properties = {key: value for key, value in given.items() if value}
    if options.catalog_uri:
        catalog = library("pyiceberg.catalog", "iceberg").load_catalog("default", **properties)
        table = catalog.load_table(options.table or address)
    else:
        static = library("pyiceberg.table", "iceberg").StaticTable
        table = static.from_metadata(_current_metadata(address, reading), properties)
    snapshot = options.version
    if snapshot is None and options.branch and (options.branch != "main" or table.current_snapshot()):
        if not (found := table.snapshot_by_name(options.branch)):
            raise DqError(f"{address}: has no branch or tag '{options.branch}'. Correct it.")
        snapshot = found.snapshot_id
    return _from_batches(reading, address, table.scan(snapshot_id=snapshot).to_arrow_batch_reader())


def _current_metadata(address: str, reading: Reading) -> str:
    """The newest metadata file may be that of a writer that never committed. Only a hint or a catalog can tell."""
    if address.endswith(".metadata.json"):
        return address
    system, path = store(address, reading.options)
    names = [one.rpartition("/")[2] for one in system.glob(f"{glob.escape(path)}/metadata/*.metadata.json")]
    if not names:
        raise DqError(f"{address}: holds no Iceberg table. Check the path, or name its catalog with catalog_uri.")
    hint_file = f"{path}/metadata/version-hint.text"
    hint = system.cat_file(hint_file).decode().strip() if system.exists(hint_file) else None
    pattern = (
        rf"(v?0*{hint}(-.*)?|{hint})(\.gz)?(\.metadata\.json)?" if hint and re.fullmatch(r"[\w.-]+", hint) else ".*"
    )
    if len(current := [name for name in names if re.fullmatch(pattern, name)]) != 1:
        raise DqError(
            f"{address}: its folder does not say which metadata file was committed last. Name its catalog with the option "
            f"catalog_uri, or give the file itself, such as metadata/{max(names)}."
        )
    return f"{address.rstrip('/') if is_remote(address) else path}/metadata/{current[0]}"
