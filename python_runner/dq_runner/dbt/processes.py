"""Starts dbt as a child process, follows what it prints, and stops it."""

import json
import os
import re
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from dq_runner.engines import guard
from dq_runner.errors import DqError

_SECONDS_TO_STOP = 10
_waiting: ContextVar["subprocess.Popen[str] | None"] = ContextVar("waiting", default=None)


@dataclass(frozen=True, slots=True)
class Finished:
    status: int
    output: str
    was_stopped: bool = False
    """Whether its time ran out."""

    @property
    def complaint(self) -> str:
        """dbt's last words, on one line. What it says of a broken profile can quote a password, so that is left out."""
        if self.was_stopped:
            return "the time limit of --timeout was reached. Raise the limit."
        if "Credentials in profile" in self.output:
            return "its profile is not valid; `dbt debug` says why."
        said = self.output.partition("Traceback (most")[0]
        words = re.sub(r"\x1b\[[\d;]*m|^\d\d:\d\d:\d\d|^dq-\w+: .*", "", said, flags=re.MULTILINE).split()
        return " ".join(words)[-1500:] or f"it ended with status {self.status}"


def base_environment() -> dict[str, str]:
    return {"DO_NOT_TRACK": "1", **os.environ, "NO_COLOR": "1", "PYTHONUTF8": "1"}


def run_process(
    command: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    must_stop: Callable[[], bool] | None,
    on_line: Callable[[str], None] | None = None,
) -> Finished:
    """When `must_stop` says so, or when dq-run is interrupted, dbt is interrupted too, and cancels its queries."""
    child = _start(command, folder, variables)
    lines: list[str] = []
    has_ended = threading.Event()  # a thread whose `join` was interrupted would seem to have ended

    def read() -> None:
        assert child.stdout
        with child.stdout:
            for line in child.stdout:
                lines.append(line)
                with suppress(OSError):  # a closed terminal must not leave dbt waiting to be read
                    if on_line:
                        on_line(line)
        has_ended.set()

    threading.Thread(target=read, daemon=True).start()
    try:
        while not (must_stop and must_stop()):
            if has_ended.wait(0.1):
                return Finished(child.wait(), "".join(lines))
    finally:
        if child.poll() is None:
            child.send_signal(signal.SIGINT)
            has_ended.wait(_SECONDS_TO_STOP)
            child.kill()
            child.wait()
            has_ended.wait(1)
    return Finished(2, "".join(lines), was_stopped=True)


@contextmanager
def warming_up(program: str) -> Iterator[None]:
    """Importing dbt takes seconds. So the process for the block's `dbt build` does that while another parses the project."""
    if not (warm_start := _warm_start_of(program)):
        yield
        return
    with _open([*warm_start, "dbt.task.build", "agate"], None, base_environment()) as child:
        token = _waiting.set(child)
        try:
            yield
        finally:
            _waiting.reset(token)
            child.kill()


def _start(command: Sequence[str], folder: Path, variables: Mapping[str, str]) -> "subprocess.Popen[str]":
    program, *arguments = command
    warm_start, waiting = _warm_start_of(program), _waiting.get() if arguments[0] == "build" else None
    child = waiting or _open(warm_start or command, folder, variables)
    paths = [path for path in variables.get("PYTHONPATH", "").split(os.pathsep) if path == str(guard.FOLDER)]
    assert child.stdin
    with suppress(BrokenPipeError), child.stdin:  # its output says why it has ended
        if warm_start:
            print(json.dumps([arguments, str(folder.absolute()), dict(variables), paths]), file=child.stdin)
    return child


def _warm_start_of(program: str) -> list[str] | None:
    """The command that has `warm_start.py` run this program, if it is a script such as pip or pipx writes."""
    with suppress(OSError), Path(program).open("rb") as file:
        if found := re.fullmatch(rb"#!(/\S*python[\d.]*(?: -[EI])?)\s*", file.readline(1000)):
            return [*os.fsdecode(found[1]).split(), str(Path(__file__).with_name("warm_start.py")), program]
    return None


def _open(command: Sequence[str], folder: Path | None, variables: Mapping[str, str]) -> "subprocess.Popen[str]":
    try:
        return subprocess.Popen(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise DqError(f"{command[0]} cannot be started ({error.strerror}). Check --dbt.") from None
