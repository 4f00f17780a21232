"""Starts the project's own dbt as a child process, so its version need not be the runner's."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dq_runner.dbt.project import Project, profiles_file
from dq_runner.errors import DqError
from dq_runner.files import write_bytes

PARTIAL_PARSE = "partial_parse.msgpack"
_SECONDS_TO_STOP = 20


@dataclass(frozen=True, slots=True)
class Finished:
    status: int
    output: str
    was_stopped: bool = False
    """Whether its time ran out."""

    @property
    def complaint(self) -> str:
        """dbt's last words, on one line. What it says of a broken profile can quote a password, so that is left out."""
        if "Credentials in profile" in self.output:
            return "its profile is not valid; `dbt debug` says why."
        said = self.output.partition("Traceback (most")[0]
        words = re.sub(r"\x1b\[[\d;]*m|^\d\d:\d\d:\d\d|^dq-\w+: .*", "", said, flags=re.MULTILINE).split()
        return " ".join(words)[-1500:] or f"it ended with status {self.status}"


@dataclass(frozen=True, slots=True)
class Dbt:
    project: Project
    program: str
    artifacts: Path
    """The target path of this run alone, so that runs in one folder do not disturb each other."""

    def run(
        self, *arguments: str, environment: Mapping[str, str] | None = None, seconds: float | None = None
    ) -> Finished:
        command = [self.program, *arguments, *self._shared_arguments()]
        flags = {f"DBT_{name.upper()}": value for name, value in self.project.options.flags.items()}
        plain_output = {"DBT_PRINT": "true", "DBT_WRITE_JSON": "true", "NO_COLOR": "1", "PYTHONUTF8": "1"}
        variables = {"DO_NOT_TRACK": "1", **os.environ, **flags, **plain_output, **(environment or {})}
        return run_process(command, self.project.folder, variables, seconds)

    def publish(self, name: str, folder: Path) -> None:
        """Puts an artifact where dbt would have left it. A project that cannot be written to goes without."""
        with suppress(OSError, DqError):
            content = (self.artifacts / name).read_bytes()
            folder.mkdir(parents=True, exist_ok=True)
            write_bytes(folder / name, content, replace=True)

    def _shared_arguments(self) -> Sequence[str]:
        project = self.project
        arguments = ["--project-dir", str(project.folder.resolve()), "--target-path", str(self.artifacts)]
        arguments += ["--quiet", "--log-format", "text", "--log-path", str(self.artifacts)]
        arguments += ["--log-level-file", "error"]
        if profiles := profiles_file(project):
            arguments += ["--profiles-dir", str(profiles.parent.resolve())]
        if project.connections.target:
            arguments += ["--target", project.connections.target]
        if project.variables:
            arguments += ["--vars", json.dumps(dict(project.variables), default=str)]
        return arguments


def run_process(command: Sequence[str], folder: Path, variables: Mapping[str, str], seconds: float | None) -> Finished:
    """After `seconds`, or when dq-run is interrupted, dbt is interrupted too, and cancels its queries."""
    try:
        child = subprocess.Popen(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise DqError(f"{command[0]} cannot be started ({error.strerror}). Check --dbt.") from None
    try:
        output, _ = child.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        return Finished(2, _stop(child), was_stopped=True)
    except KeyboardInterrupt:
        _stop(child)
        raise
    return Finished(child.returncode, output)


def _stop(child: "subprocess.Popen[str]") -> str:
    child.send_signal(signal.SIGINT)
    try:
        return child.communicate(timeout=_SECONDS_TO_STOP)[0]
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
        return ""


def find_program(given: str | None) -> str:
    """The dbt that was named, or the one that `dbt` starts in the user's shell, or the one installed with dq-run."""
    found = (
        shutil.which(given) if given else shutil.which("dbt") or shutil.which("dbt", path=Path(sys.executable).parent)
    )
    if not found:
        missing = f"--dbt {given}: there is no such program" if given else "There is no dbt on the PATH"
        raise DqError(f"{missing}. Give the path of the project's dbt with --dbt, such as .venv/bin/dbt.")
    return str(Path(found).absolute())


def is_runners_own(given: str | None) -> bool:
    """Whether the dbt that would be started is in the runner's environment, and so has the same libraries."""
    found = shutil.which(given or "dbt")
    return found is None or Path(found).parent.resolve() == Path(sys.executable).parent.resolve()


@contextmanager
def started(project: Project) -> Iterator[Dbt]:
    program = find_program(project.options.program)
    with tempfile.TemporaryDirectory(prefix="dq-") as folder:
        yield Dbt(project, program, Path(folder))
