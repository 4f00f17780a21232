"""From an address to its files: folders, globs, gzip and zip, here or in a store."""

import glob
import gzip
import io
import os
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from dq_runner.data.options import Options, library
from dq_runner.engines import Scratch
from dq_runner.errors import DqError, choices
from dq_runner.files import filesystem, is_remote, text_stream

_FORMATS = {
    name: kind
    for kind, names in {
        "csv": "csv tsv tab psv txt",
        "json": "json jsonl ndjson jsonlines",
        "parquet": "parquet pq parq",
        "excel": "excel xlsx xlsm xlsb xls ods",
        "sqlite": "sqlite sqlite3 db",
        "delta": "delta",
        "iceberg": "iceberg",
    }.items()
    for name in names.split()
}
_NO_DATA = re.compile(r"(?i)(^|/)(readme|licen[cs]e)(\.(txt|rst|html)|(-[a-z]+)?)$|\.(md|pdf|crc|ya?ml)$")
"""README.txt and LICENSE-MIT, but not licenses.csv or license_2024.txt."""
_MAGIC = {b"PAR1": "parquet", b"SQLite format 3": "sqlite", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}


@dataclass(frozen=True, slots=True)
class File:
    name: str
    """For messages: its path from the folder, glob or archive that was given."""
    open: Callable[[], Any]
    path: Path | None = None
    """Set if its bytes lie on this machine just as they are."""

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return bytes(stream.read(size))

    def local(self, scratch: Scratch) -> Path:
        if self.path:
            return self.path
        copy = scratch.new_file()
        with self.open() as stream, copy.open("wb") as target:
            shutil.copyfileobj(stream, target, 2**22)
        return copy

    @contextmanager
    def text(self, options: Options) -> Iterator[io.TextIOWrapper]:
        with self.open() as stream:
            yield text_stream(stream, self.start(4), options.encoding)

    def lines(self, stream: IO[str], longest: int) -> Iterator[str]:
        """No more of a line is read than the limit, so a small archive cannot fill the memory."""
        for number, line in enumerate(iter(partial(stream.readline, longest + 1), ""), 1):
            if len(line) > longest:
                raise DqError(
                    f"{self.name}, line {number}: is longer than the limit of {longest // 2**20} MB. Check the file."
                )
            yield line

    def format(self, stated: str | None, options: Options) -> str:
        """Its first bytes decide; between the text formats, what was stated and then its name."""
        start = self.start(15)
        if found := next((kind for magic, kind in _MAGIC.items() if start.startswith(magic)), None):
            return found
        named = format_of(self.name)
        if known := stated or (None if named == "excel" else named):
            return known
        with self.text(options) as lines:
            return "json" if re.match(r'\s*(\[\s*)?\{\s*"', lines.read(200)) else "csv"


def format_named(name: str | None) -> str | None:
    if name and name.lower() not in _FORMATS:
        raise DqError(f"dq does not read the format '{name}'. {choices(name, set(_FORMATS.values()))}")
    return _FORMATS[name.lower()] if name else None


def format_of(name: str) -> str | None:
    return _FORMATS.get(PurePosixPath(name.lower().removesuffix(".gz")).suffix[1:])


def store(address: str, options: Options) -> tuple[Any, str]:
    """The fsspec filesystem of an address, and the path within it."""
    if not is_remote(address):
        return filesystem("/")[0], Path(address).absolute().as_posix()
    if not address.startswith(("s3://", "s3a://")):
        return filesystem(address)
    given = {"endpoint_url": options.endpoint_url, "key": options.access_key, "secret": options.secret_key}
    system = library("s3fs", "s3").S3FileSystem(use_listings_cache=False, **{k: v for k, v in given.items() if v})
    return system, address.partition("://")[2].rstrip("/")


def delta_storage(address: str, options: Options) -> dict[str, str]:
    """The same settings as `store` uses, for deltalake."""
    if not address.startswith(("s3://", "s3a://")):
        return {}
    endpoint = options.endpoint_url or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    given = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ALLOW_HTTP": "true" if endpoint and endpoint.startswith("http://") else None,
        "AWS_ACCESS_KEY_ID": options.access_key,
        "AWS_SECRET_ACCESS_KEY": options.secret_key,
    }
    return {key: value for key, value in given.items() if value}


def table_format(address: str, options: Options) -> str | None:
    """delta or iceberg, if the address is such a table."""
    if options.catalog_uri or address.endswith(".metadata.json"):
        return "iceberg"
    system, path = store(address, options)
    if not system.isdir(path):
        return None
    if system.isdir(f"{path}/_delta_log"):
        return "delta"
    return "iceberg" if system.glob(f"{glob.escape(path)}/metadata/*.metadata.json") else None


def find_files(address: str, kind: str | None, options: Options) -> list[File]:
    system, path = store(address, options)
    if system.isfile(path):
        root, paths = path.rpartition("/")[0], [path]
    elif system.isdir(path):
        root, found = path, system.find(path, maxdepth=None if options.recursive else 1)
        paths = [f"{path}/{name}" for name in _chosen([one[len(path) + 1 :] for one in found], kind, options)]
    else:
        root = re.split(r"[*?\[]", path)[0].rpartition("/")[0]
        found = [one for one in system.glob(path) if system.isfile(one)]
        paths = sorted(one for one in found if not _is_hidden(one[len(root) + 1 :]))
    files = []
    for one in paths:
        local = None if is_remote(address) else Path(one)
        files += _unpacked(File(one[len(root) + 1 :], partial(system.open, one, "rb"), local), kind)
    if not files:
        mask = f" that matches {options.include}" if options.include else ""
        raise DqError(f"{address}: there is no {f'{kind} ' if kind else ''}file there{mask}. Check the path.")
    return files


def would_read(address: str, path: str, options: Options) -> bool:
    """Whether a folder or a glob takes in the file at `path`, once that exists."""
    from fsspec.utils import glob_translate

    if path.startswith(f"{address}/"):
        name = path[len(address) + 1 :]
        return (options.recursive or "/" not in name) and bool(_chosen([name], None, options))
    root = re.split(r"[*?\[]", address)[0].rpartition("/")[0]
    pattern = glob_translate(re.sub(r"(?<=[^/])\*\*+|\*\*+(?=[^/])", "*", address))
    return bool(re.match(pattern, path)) and not _is_hidden(path[len(root) + 1 :])


def _is_hidden(name: str) -> bool:
    """Such as _SUCCESS, __MACOSX, a draft of ours and Excel's lock file."""
    return any(part.startswith((".", "_", "~$")) and "=" not in part for part in name.split("/"))


def _chosen(names: list[str], kind: str | None, options: Options) -> list[str]:
    """The data files of a folder or archive. The masks are regular expressions on the file name, as in Hop."""
    try:
        wanted, unwanted = re.compile(options.include or ".*"), re.compile(options.exclude or "(?!)")
    except re.error as error:
        raise DqError(f"The file mask is no regular expression ({error}). Correct it.") from None
    names = [name for name in sorted(names) if not _is_hidden(name)]
    names = [
        name for name in names if wanted.fullmatch(last := name.rpartition("/")[2]) and not unwanted.fullmatch(last)
    ]
    if options.include:
        return names
    return [name for name in names if not _NO_DATA.search(name) and (not kind or format_of(name) in (kind, None))]


def _unpacked(file: File, kind: str | None) -> list[File]:
    start = file.start(4)
    if start.startswith(b"\x1f\x8b"):
        return [File(file.name, partial(_gunzipped, file))]
    if start != b"PK\x03\x04":
        return [file]
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
    if {"[Content_Types].xml", "mimetype"} & set(names):  # a workbook
        return [file]
    members = [File(f"{file.name}/{name}", partial(_member, file, name)) for name in _chosen(names, kind, Options())]
    return [
        one for member in members for one in ([member] if member.name.endswith(".zip") else _unpacked(member, kind))
    ]


@contextmanager
def _gunzipped(file: File) -> Iterator[Any]:
    with file.open() as stream, gzip.open(stream) as plain:
        yield plain


@contextmanager
def _member(file: File, name: str) -> Iterator[Any]:
    with file.open() as stream, zipfile.ZipFile(stream) as archive, archive.open(name) as member:
        yield member
