"""Reading text as people save it, and writing files whole or not at all, one writer at a time."""

import atexit
import codecs
import io
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from dq_runner.errors import DqError

MAX_BYTES = 64 * 2**20
WINDOWS_1252 = "dq-windows-1252"
"""An error handler for UTF-8, since files get joined from parts in both encodings."""


def _as_windows_1252(error: Any) -> tuple[str, int]:
    stray = error.object[error.start : error.start + 1]
    return stray.decode("cp1252", "ignore") or stray.decode("latin-1"), error.start + 1


codecs.register_error(WINDOWS_1252, _as_windows_1252)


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


def text_stream(stream: IO[bytes], start: bytes, stated: str | None = None) -> io.TextIOWrapper:
    """Text in UTF-8, UTF-16 or UTF-32, as its first four bytes show. A byte that is no UTF-8 is read as Windows-1252."""
    encoding = json.detect_encoding(start)
    if encoding == "utf-8" and stated and not stated.startswith(("utf", "ascii")):
        encoding = stated
    return io.TextIOWrapper(stream, encoding, WINDOWS_1252 if encoding.startswith("utf-8") else "strict", newline="")


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise DqError(f"{path}: is larger than the limit of {max_bytes // 2**20} MB. Split it into several files.")
        data = path.read_bytes()
        return text_stream(io.BytesIO(data), data[:4]).read()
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


@contextmanager
def locked(lock_file: Path, seconds: float = -1) -> Iterator[bool]:
    """Waits for whoever else holds the lock, for at most `seconds`. The lock file is removed afterwards.

    A thread may take a lock that it holds already, and is then given False.
    """
    from filelock import FileLock

    lock = FileLock(lock_file, is_singleton=True)
    with lock.acquire(seconds):
        try:
            yield lock.lock_counter == 1
        finally:
            if lock.lock_counter == 1:
                with suppress(OSError):
                    lock_file.unlink()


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
            f"{address}: cannot be written ({error.strerror or error}). Check the folder, its permissions and the free space."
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
