"""Runs commands of the project's own dbt, whose version need not be the runner's."""

import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dq_runner.dbt.manifest import Manifest
from dq_runner.dbt.processes import Finished, base_environment, run_process
from dq_runner.dbt.project import Project, target_of
from dq_runner.engines import Connection, engine_of, guard
from dq_runner.engines.borrowed import BORROWED
from dq_runner.errors import DqError, missing_extra
from dq_runner.files import write_bytes
from dq_runner.limits import budget

PARTIAL_PARSE = "partial_parse.msgpack"
_GUARD_NOTE = "guard"


@dataclass(frozen=True, slots=True)
class Dbt:
    project: Project
    program: str
    artifacts: Path
    is_private: bool = True
    """Whether the artifacts and the log are this run's alone, so that runs in one folder do not disturb each other."""

    def run(
        self,
        *arguments: str,
        environment: Mapping[str, str] | None = None,
        is_stuck: Callable[[], bool] | None = None,
        on_line: Callable[[str], None] | None = None,
    ) -> Finished:
        """dbt is stopped when the run's time is over, or when `is_stuck` says so."""
        deadline = budget().deadline

        def must_stop() -> bool:
            return (deadline is not None and time.monotonic() > deadline) or bool(is_stuck and is_stuck())

        command = [self.program, *arguments, *self._shared_arguments()]
        variables = {**base_environment(), **(environment or {})}
        for name, value in {**self.project.options.flags, "print": "true", "write_json": "true"}.items():
            variables[f"DBT_{name.upper()}"] = value
            variables.pop(f"DBT_ENGINE_{name.upper()}", None)  # which would win
        if self.project.options.builds and self.is_private and self._can_be_guarded():
            variables["DQ_GUARD_NOTE"] = str(self.artifacts / _GUARD_NOTE)
        if variables.keys() & {"DQ_GUARD_NOTE", "DQ_GUARD_ADDRESS"}:
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, (str(guard.FOLDER), variables.get("PYTHONPATH"))))
        with ExitStack() as stack:
            if arguments[0] not in ("parse", "ls") and (target := self._target()):  # those two open no database
                stack.enter_context(engine_of(target).reserved())
            poll = must_stop if deadline or is_stuck else None
            return run_process(command, self.project.folder, variables, poll, on_line)

    def _can_be_guarded(self) -> bool:
        return bool((target := self._target()) and target.engine in BORROWED)

    @property
    def has_loaded_guard(self) -> bool:
        return (self.artifacts / _GUARD_NOTE).exists()

    def output(self, *arguments: str) -> str:
        """What a command prints. It must succeed."""
        if (finished := self.run(*arguments)).status:
            raise DqError(f"{self.project.folder}: dbt {arguments[0]} failed: {finished.complaint}")
        return finished.output

    def manifest(self) -> Manifest:
        return Manifest(self.artifacts / "manifest.json")

    def _target(self) -> Connection | None:
        with suppress(DqError):  # dbt will say what is wrong with the profile
            return target_of(self.project)
        return None

    @property
    def log(self) -> str:
        path = self.artifacts / "dbt.log"
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""

    def events(self) -> Iterator[Mapping[str, Any] | None]:
        """Each event in dbt's log as it is written, and None whenever there is no further one yet."""
        log = self.artifacts / "dbt.log"
        while not log.exists():
            yield None
        with log.open("rb") as file:
            line = b""
            while True:
                line += file.readline()
                if not line.endswith(b"\n"):
                    yield None
                    continue
                with suppress(ValueError):  # a line that is no event
                    yield json.loads(line)
                line = b""

    def publish(self, name: str, folder: Path) -> None:
        """Puts an artifact where dbt would have left it. A project that cannot be written to goes without."""
        with suppress(OSError, DqError):
            write_bytes(folder / name, (self.artifacts / name).read_bytes(), replace=True)

    def _shared_arguments(self) -> Sequence[str]:
        project = self.project
        arguments = ["--project-dir", str(project.folder.resolve()), "--log-format", "text"]
        if self.is_private:
            arguments += ["--quiet", "--target-path", str(self.artifacts), "--log-path", str(self.artifacts)]
            arguments += ["--log-level-file", "info", "--log-format-file", "json"]
        if profiles := project.profiles.file:
            arguments += ["--profiles-dir", str(profiles.parent.resolve())]
        for option, value in (("--target", project.target_name), ("--profile", project.profiles.chosen)):
            arguments += [option, value] if value else []  # dbt 1.10 does not know the variables' newer names
        if project.variables:
            arguments += ["--vars", json.dumps(dict(project.variables), default=str)]
        return arguments


def find_program(given: str | None) -> str:
    """The dbt that was named, or the one that `dbt` starts in the user's shell, or the one installed with dq-run."""
    found = (
        shutil.which(given) if given else shutil.which("dbt") or shutil.which("dbt", path=Path(sys.executable).parent)
    )
    if not found:
        missing = f"--dbt {given}: there is no such program" if given else "There is no dbt on the PATH"
        advice = f"{missing}. Give the path of the project's dbt with --dbt, such as .venv/bin/dbt."
        raise DqError(advice if given else f"{advice} {missing_extra('Without one, a dbt project', 'dbt')}")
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
