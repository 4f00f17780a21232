"""What may be said about a file, under the names that the rule formats have for it."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from importlib import import_module
from typing import Any

from dq_runner.errors import DqError, choices, missing_extra


@dataclass(frozen=True, slots=True)
class Options:
    format: str | None = None
    """`csv`, `json`, `parquet`, `excel`, `sqlite`, `delta` or `iceberg`, if the file's name does not say."""
    delimiter: str | None = None
    """The separator of a CSV's cells."""
    quote: str = '"'
    """The character that quotes a CSV's cells."""
    encoding: str | None = None
    """The text's encoding. A byte-order mark wins over it."""
    header: bool = True
    """With `false`, the declared columns are taken by position."""
    skip: int | None = None
    """The number of lines above the header."""
    decimal: str | None = None
    """`.` or `,`. A number that the file stores as a number keeps its value."""
    date_order: str | None = None
    """`dmy`, `mdy` or `ymd`."""
    date_format: str | None = None
    """A pattern, such as `%d.%m.%Y` or `dd.MM.yyyy`."""
    null_values: tuple[str, ...] = ()
    """What means null, such as `NA,NULL,-999`, among stored numbers and dates too."""
    records: str | None = None
    """The key of a JSON document's list of rows, such as `result.items`, or `.` for none."""
    sheet: str | None = None
    """The sheet of a workbook."""
    table: str | None = None
    """The table of a SQLite file or an Iceberg catalog."""
    include: str | None = None
    """In a folder, a regular expression for the names of the files to read."""
    exclude: str | None = None
    """In a folder, a regular expression for the names to leave out."""
    recursive: bool = True
    """With `false`, a folder's subfolders are left out."""
    version: int | None = None
    """A Delta version, or an Iceberg snapshot's id."""
    branch: str | None = None
    """An Iceberg branch or tag."""
    catalog_uri: str | None = field(default=None, repr=False)
    """The address of an Iceberg catalog."""
    warehouse: str | None = None
    """That catalog's warehouse."""
    endpoint_url: str | None = None
    """For S3. By default, this and the keys come from the usual `AWS_*` variables."""
    access_key: str | None = field(default=None, repr=False)
    """For S3."""
    secret_key: str | None = field(default=None, repr=False)
    """For S3."""
    timezone: str | None = None
    """Of a column's times that have no offset; None stands for UTC. It comes from a rule file, and is no option."""

    def redact(self, message: str) -> str:
        message = re.sub(r"(?<=://)[^/@\s]*:[^/@\s]*@", "***@", message)
        return message.replace(self.secret_key, "***") if self.secret_key else message


def bare_name(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold() or name


_NAMES = {bare_name(item.name): item.name for item in fields(Options) if item.name != "timezone"} | {
    alias: name
    for name, aliases in {
        "delimiter": "sep separator delim",
        "quote": "enclosure quotechar",
        "header": "headerpresent hasheader",
        "skip": "skiprows",
        "null_values": "nullvalue navalues",
        "sheet": "sheetname",
        "version": "snapshotid",
        "endpoint_url": "s3endpoint",
        "access_key": "s3accesskey",
        "secret_key": "s3secretkey",
    }.items()
    for alias in aliases.split()
}
_FLAGS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
_CHOICES = {"decimal": (".", ","), "date_order": ("dmy", "mdy", "ymd")}


def known_only(given: Mapping[str, Any]) -> dict[str, Any]:
    return {_NAMES[bare_name(str(key))]: value for key, value in given.items() if bare_name(str(key)) in _NAMES}


_WITHOUT_EFFECT = ("inferschema", "multiline", "mergeschema")
"""Other readers' options for what dq does anyway."""


def unknown(given: Mapping[str, Any]) -> list[str]:
    return [str(key) for key in given if bare_name(str(key)) not in (*_NAMES, *_WITHOUT_EFFECT)]


def refuse_unknown(given: Mapping[str, Any]) -> dict[str, Any]:
    for key in unknown(given):
        raise DqError(f"There is no file option '{key}'. {choices(key, set(_NAMES.values()))}")
    return known_only(given)


def read_options(given: Mapping[str, Any]) -> Options:
    return Options(**{key: _value(key, value) for key, value in known_only(given).items() if value not in (None, "")})


def _value(name: str, given: Any) -> Any:
    value = str(given)
    if name == "null_values":
        return tuple(map(str, given)) if isinstance(given, list | tuple) else tuple(value.split(","))
    if name in ("header", "recursive"):
        if value.lower() not in _FLAGS:
            raise DqError(f"The file option {name} must be true or false, not '{value}'. Correct it.")
        return _FLAGS[value.lower()]
    if name in ("skip", "version"):
        if not value.isdecimal():
            raise DqError(f"The file option {name} must be a whole number, not '{value}'. Correct it.")
        return int(value)
    if name in _CHOICES:
        if value.lower() not in _CHOICES[name]:
            allowed = " or ".join(map(repr, _CHOICES[name]))
            raise DqError(f"The file option {name} must be {allowed}, not '{value}'. Correct it.")
        return value.lower()
    if name == "encoding":
        try:
            return codecs.lookup(value).name
        except LookupError:
            raise DqError(f"The encoding '{value}' is unknown. Use a name such as utf-8 or windows-1252.") from None
    if name == "quote" and len(value) != 1:
        raise DqError(f"The file option quote must be one character, not '{value}'. Correct it.")
    return "\t" if name == "delimiter" and value.lower() in ("\\t", "tab") else value


def library(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise missing_extra("This file", extra) from None
