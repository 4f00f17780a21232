"""Where the rows of a record lie when that is not in a database."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from dq_runner.files import is_remote
from dq_runner.model.rules import DataFile, DeclaredColumn, Notation

_TYPES = {1: "DOUBLE", 2: "VARCHAR", 3: "TIMESTAMP", 4: "BOOLEAN", 5: "BIGINT", 6: "DECIMAL", 9: "TIMESTAMP"}
_NAMES = {"number": 1, "string": 2, "date": 3, "boolean": 4, "integer": 5, "bignumber": 6, "timestamp": 9}
_ICEBERG = {
    "catalogUri": "catalog_uri",
    "warehouse": "warehouse",
    "snapshotId": "version",
    "branch": "branch",
    "s3Endpoint": "endpoint_url",
    "s3AccessKey": "access_key",
    "s3SecretKey": "secret_key",
}


def _section(holder: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    return found if isinstance(found := holder.get(name), dict) else {}


def _fields(record: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    listed = _section(record, "dvSource").get("fields") or _section(record, "physicalTable").get("fields")
    return [one for one in listed if isinstance(one, dict) and one.get("name")] if isinstance(listed, list) else []


def declared_columns(record: Mapping[str, Any]) -> dict[str, DeclaredColumn]:
    return {str(field["name"]): _column_type(field) for field in _fields(record)}


def _column_type(field: Mapping[str, Any]) -> DeclaredColumn:
    """`sourceDataType` may be one of Hop's own types, such as Number, and is then no database's."""
    written, source = str(field.get("hopType") or "").lower(), str(field.get("sourceDataType") or "")
    number = int(written) if written.isdecimal() else _NAMES.get(written, 0)
    general = "DATE" if number == 3 and source.lower() == "date" else _TYPES.get(number)
    is_hops_own = source.lower() in _NAMES and source[0].isupper() and not source.isupper()
    return DeclaredColumn(
        general, "" if is_hops_own else source, _notation(general, _section(_section(field, "inputOptions"), "csv"))
    )


def _notation(general: str | None, given: Mapping[str, Any]) -> Notation:
    if general in ("DATE", "TIMESTAMP") and given.get("format"):
        return Notation(pattern=str(given["format"]))
    if general not in ("DOUBLE", "BIGINT", "DECIMAL"):
        return Notation()
    decimal = given.get("decimalSymbol") or {".": ",", ",": "."}.get(str(given.get("groupingSymbol")))
    decimal = decimal or ("." if set(str(given.get("format"))) & set(".,") else None)
    return Notation(decimal=decimal and str(decimal), currency=given.get("currencySymbol") or None)


def primary_key(record: Mapping[str, Any]) -> tuple[str, ...]:
    places = {str(field["name"]): str(field.get("primaryKeyPosition") or 0) for field in _fields(record)}
    return tuple(
        sorted((name for name, at in places.items() if at.isdecimal() and int(at)), key=lambda name: int(places[name]))
    )


def data_file(record: Mapping[str, Any], home: Path, resolve: Callable[[str], str]) -> DataFile | None:
    """`resolve` fills in variables, and a relative path is taken from `home`."""
    source, files, iceberg = (_section(record, name) for name in ("dvSource", "physicalFile", "physicalIcebergTable"))
    csv, kind = _section(source, "csvFormat"), str(source.get("sourceType") or "").lower()

    def filled(holder: Mapping[str, Any], key: str) -> str:
        return resolve(str(holder.get(key) or ""))

    def placed(address: str) -> str:
        return address if is_remote(address) else str((home / address.replace("\\", "/")).absolute())

    if kind in ("database", "composite", "pipeline"):
        return None
    if iceberg.get("tableName") and kind in ("iceberg", ""):
        options: dict[str, Any] = {name: value for key, name in _ICEBERG.items() if (value := filled(iceberg, key))}
        parts = [*filter(None, filled(iceberg, "namespace").split(".")), filled(iceberg, "tableName")]
        address = (
            ".".join(parts) if "catalog_uri" in options else placed("/".join([options.get("warehouse", "."), *parts]))
        )
        return DataFile(address, "iceberg", options, declared_columns(record))
    if not (address := filled(csv, "singleFilename") or filled(files, "folder")):
        return None
    options = {key: filled(csv, key) for key in ("delimiter", "enclosure", "encoding")}
    options |= {"include": filled(files, "includeFileMask"), "exclude": filled(files, "excludeFileMask")}
    options |= {"header": csv.get("headerPresent") is not False, "recursive": bool(files.get("includeSubfolders"))}
    return DataFile(
        placed(address),
        kind if kind in ("csv", "json", "parquet", "excel", "delta", "iceberg") else None,
        options,
        declared_columns(record),
    )
