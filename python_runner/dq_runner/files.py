"""Reading text as people save it, and writing files whole or not at all."""

import atexit
import codecs
import json
import os
import shutil
import tempfile
import uuid
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError

MAX_BYTES = 64 * 2**20


def is_remote(address: str) -> bool:
    return "://" in address


def filesystem(address: str) -> tuple[Any, str]:
    """The fsspec filesystem of an address, and the path within it."""
    import fsspec

    try:
        system, path = fsspec.core.url_to_fs(address)
    except (ImportError, ValueError) as error:
        raise DqError(f"{address.split('://')[0]}:// cannot be used: {error}") from None
    return system, path


def local_copy(address: str) -> Path:
    """A local path as it is; a remote file or folder as a temporary copy that lasts for the process."""
    if not is_remote(address):
        if not Path(address).exists():
            raise DqError(f"{address}: there is no such file or folder. Check the path.")
        return Path(address)
    system, path = filesystem(address)
    folder = Path(tempfile.mkdtemp(prefix="dq-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = folder / (Path(path).name or "rules")
    try:
        system.get(path, str(copy), recursive=True)
    except Exception as error:  # each filesystem library has exceptions of its own
        raise DqError(f"{address}: cannot be fetched ({error}). Check the address and the credentials.") from None
    return copy


def decode(data: bytes) -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark; failing those, Windows-1252."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    if b"\0" in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252")


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise DqError(f"{path}: is larger than the limit of {max_bytes // 2**20} MB. Split it into several files.")
        return decode(path.read_bytes())
    except OSError as error:
        raise DqError(f"{path}: cannot be read ({error.strerror}). Check the path and its permissions.") from None
    except UnicodeDecodeError:
        raise DqError(f"{path}: is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.") from None


def read_json(path: Path, max_bytes: int = MAX_BYTES) -> dict[str, Any]:
    """The JSON object in a file."""
    try:
        document = json.loads(read_text(path, max_bytes))
    except json.JSONDecodeError as error:
        raise DqError(
            f"{path}, line {error.lineno}, column {error.colno}: is not valid JSON ({error.msg}). Correct it there."
        ) from None
    except RecursionError:
        raise DqError(f"{path}: is nested too deeply to be read. Check that it is the right file.") from None
    if not isinstance(document, dict):
        raise DqError(f"{path}: must hold a JSON object, in braces. Check that it is the right file.")
    return document


def refuse_existing(address: str) -> None:
    """Stops before any work is done when `write_text` would later refuse to replace the file."""
    if filesystem(address)[0].exists(address) if is_remote(address) else Path(address).exists():
        raise DqError(f"{address}: exists, and is never replaced. Remove it or choose another name.")


def write_text(address: str | Path, text: str, *, replace: bool) -> None:
    """Writes UTF-8, with line ends as given. Readers see the old file or the whole new one."""
    write_bytes(address, text.encode(), replace=replace)


def write_bytes(address: str | Path, data: bytes, *, replace: bool) -> None:
    if not replace:
        refuse_existing(str(address))
    try:
        if is_remote(str(address)):
            system, path = filesystem(str(address))
            system.pipe_file(path, data)
        else:
            _write_local(Path(address), data, replace)
    except OSError as error:
        raise DqError(
            f"{address}: cannot be written ({error.strerror or error}). Check the folder, its rights and its space."
        ) from None


def _write_local(path: Path, data: bytes, replace: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(data)
        if replace and path.exists():
            shutil.copymode(path, draft)
        if not replace:
            os.close(os.open(path, os.O_CREAT | os.O_EXCL))  # claims the name, or fails if another run has
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
