"""Work that reads the user's tables is done in a process of its own: dbt's state is global, DuckDB's file lock lasts
as long as a connection, and pages must go on being served meanwhile."""

import multiprocessing
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any, TypeVar

from dq_runner.errors import DqError
from dq_runner.limits import watching
from dq_runner.settings.caller import Display

Answer = TypeVar("Answer")
_running: set["Job"] = set()
_ONE_AT_A_TIME = threading.Lock()
_PROCESSES: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")


def prepare() -> None:
    """Starts the server that jobs are forked from, which spares each of them its imports."""
    if _PROCESSES.get_start_method() == "forkserver":
        from multiprocessing import forkserver

        workflows = [f"dq_runner.workflows.{name}" for name in ("reruns.plans", "suggest", "steps.failing_rows")]
        forkserver.set_forkserver_preload([__name__, *workflows, "sqlglot"])
        forkserver.ensure_running()


class _Steps(Display):
    def __init__(self, pipe: Any) -> None:
        self._pipe = pipe

    def progress(self, name: str, total: int | None) -> None:
        self._pipe.send(("step", total))


def _work(pipe: Any, task: Callable[..., Any], is_run: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the console passes Ctrl-C on, once
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # which cancels the queries under way
    try:
        with watching():
            answer = task(_Steps(pipe)) if is_run else task()
        pipe.send(("answer", answer))
    except DqError as error:
        pipe.send(("problems", error.problems))
    except KeyboardInterrupt:
        pass
    except Exception as error:
        pipe.send(("problems", (f"dq failed ({type(error).__name__}). The same command of dq-run shows why.",)))


class Job:
    """`task` and its answer are pickled, so no password is on a command line. A run is given a `Display` for its
    progress, and waits for the runs before it."""

    def __init__(self, task: Callable[..., Any], *, is_run: bool = False) -> None:
        self.answer: Any = None
        self.problems: tuple[str, ...] = ()
        self.steps, self.total = 0, None
        self.process: Any = None
        self.done = threading.Event()
        self._is_stopped = False
        _running.add(self)
        threading.Thread(target=self._follow, args=(task, is_run), daemon=True).start()

    def _follow(self, task: Callable[..., Any], is_run: bool) -> None:
        kind, value = "", None
        try:
            with _ONE_AT_A_TIME if is_run else nullcontext(), suppress(EOFError):
                ours, theirs = _PROCESSES.Pipe(duplex=False)
                with ours:
                    with theirs:
                        if self._is_stopped:
                            return
                        process = _PROCESSES.Process(target=_work, args=(theirs, task, is_run))
                        process.start()
                    self.process = process
                    if self._is_stopped:
                        process.terminate()
                    while (message := ours.recv())[0] == "step":
                        self.steps, self.total = self.steps + 1, message[1]
                    kind, value = message
                process.join()
        finally:
            lost = (
                "It was stopped, so there is no verdict." if self._is_stopped else "Its process ended with no answer."
            )
            self.answer = value if kind == "answer" else None
            self.problems = () if kind == "answer" else value or (lost,)
            _running.discard(self)
            self.done.set()

    def stop(self) -> None:
        self._is_stopped = True
        if self.process and not self.done.is_set():
            self.process.terminate()


def apart(task: Callable[[], Answer]) -> Answer:
    """Waits for the task's answer, or raises what it raised."""
    job = Job(task)
    job.done.wait()
    if job.problems:
        raise DqError(*job.problems)
    answer: Answer = job.answer
    return answer


def stop_all() -> None:
    jobs = list(_running)
    for job in jobs:
        job.stop()
    for job in jobs:
        if not job.done.wait(10) and job.process:
            job.process.kill()
