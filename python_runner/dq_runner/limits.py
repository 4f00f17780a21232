"""Ends any wait on Ctrl-C, on SIGTERM and at the time limits.

    with time_limits(seconds=600, statement_seconds=30):
        with waiting(connection.cancel):
            connection.execute(statement)

A driver that waits for its server lets no signal handler run, and knows no deadline. So each such wait is registered, and
a thread beside it cancels it. Python code that may run for long calls `check_time` now and then.
"""

import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field

from dq_runner.errors import DqError

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_LAST_SECONDS = 2
"""What a statement still gets when the run's time is over, so that the run can tidy up and be stored."""
_PATIENCE = 5
"""The seconds after which the command gives up on a wait that it has cancelled."""
_OVERTIME = 15
"""The seconds past its deadline at which the command is interrupted, whatever it is doing."""
INTERRUPTED = "Interrupted: there is no verdict."


class TimedOut(DqError):
    def __init__(self, option: str = "--timeout") -> None:
        super().__init__(
            f"The time limit of {option} was reached. Check whether another session holds a lock, or raise the limit."
        )


@dataclass(frozen=True, slots=True)
class Budget:
    deadline: float | None = None
    """The `time.monotonic()` after which no query on users' tables may run."""
    statement_seconds: float | None = None

    def run_seconds_left(self) -> float | None:
        return None if self.deadline is None else self.deadline - time.monotonic()

    def seconds_left(self) -> float | None:
        """How long the next query may take."""
        return _least(self.statement_seconds, self.run_seconds_left())

    def variables(self) -> dict[str, float]:
        """The budget as the vars that the macros heed under dbt."""
        left = self.run_seconds_left()
        stated = {
            "dq_deadline": None if left is None else time.time() + left,
            "dq_statement_timeout": self.statement_seconds,
        }
        return {name: value for name, value in stated.items() if value is not None}


def _least(*limits: float | None) -> float | None:
    return min((limit for limit in limits if limit is not None), default=None)


@dataclass(eq=False, slots=True)
class _Wait:
    cancel: Callable[[], object]
    started: float
    expiry: float | None
    option: str
    cancelled_at: float | None = None


@dataclass(slots=True)
class _Watch:
    owns_process: bool
    waits: set[_Wait] = field(default_factory=set)
    signalled_at: float | None = None
    deadline: float | None = None
    """The run's, for as long as it has not been interrupted for passing it."""
    is_overdue: bool = False

    def follow(self, signals: socket.socket) -> None:
        """Runs until the other end of the socket is closed. Python writes the number of each signal to it."""
        while True:
            if select.select([signals], [], [], 0.05)[0]:
                if not (numbers := signals.recv(64)):
                    return
                if self.signalled_at is None and set(numbers) & set(_SIGNALS):
                    self.signalled_at = time.monotonic()
            self._cancel_late_waits()
            if self.owns_process and self.deadline is not None and time.monotonic() > self.deadline + _OVERTIME:
                self.deadline, self.is_overdue = None, True
                os.kill(os.getpid(), signal.SIGTERM)

    def _cancel_late_waits(self) -> None:
        for wait in self.waits.copy():
            expiry, now = wait.expiry, time.monotonic()
            if self.signalled_at is not None:
                expiry = _least(expiry, wait.started + (0 if wait.started <= self.signalled_at else _LAST_SECONDS))
            if expiry is None or now < expiry:
                continue
            if wait.cancelled_at is None:
                wait.cancelled_at = now
                # Cancelling talks to the server too, and so may hang.
                threading.Thread(target=self._cancel, args=(wait,), daemon=True).start()
            elif self.owns_process and now > wait.cancelled_at + _PATIENCE:
                is_interrupted = self.signalled_at is not None and not self.is_overdue
                print(INTERRUPTED if is_interrupted else f"Error: {TimedOut(wait.option)}", file=sys.stderr, flush=True)
                os._exit(2)

    def _cancel(self, wait: _Wait) -> None:
        """A request that reaches the server just before the statement does is lost, so it is repeated."""
        while wait in self.waits:
            with suppress(Exception):
                wait.cancel()
            time.sleep(0.2)


_budget = ContextVar("budget", default=Budget())  # noqa: B039 - it is frozen
_watch = ContextVar[_Watch | None]("watch", default=None)


def budget() -> Budget:
    return _budget.get()


def is_out_of_time() -> bool:
    watch, left = _watch.get(), budget().run_seconds_left()
    return (left is not None and left <= 0) or bool(watch and watch.is_overdue)


def check_time() -> None:
    """Raises if the run's time is over, or if it has been interrupted in another thread."""
    watch, left = _watch.get(), budget().run_seconds_left()
    if left is not None and left <= 0:
        raise TimedOut
    if watch and watch.signalled_at is not None:
        raise DqError(INTERRUPTED)


@contextmanager
def watching(*, owns_process: bool = False) -> Iterator[_Watch]:
    """Cancels the waits of this block on a signal. With `owns_process`, a wait that does not end then ends the process."""
    if watch := _watch.get():
        yield watch
        return
    watch = _Watch(owns_process)
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    thread = threading.Thread(target=watch.follow, args=(receiver,), daemon=True)
    thread.start()
    with receiver, ExitStack() as undo:
        undo.callback(thread.join)
        undo.enter_context(sender)
        undo.callback(_watch.reset, _watch.set(watch))
        if threading.current_thread() is threading.main_thread():
            earlier = signal.set_wakeup_fd(sender.fileno())
            undo.callback(signal.set_wakeup_fd, earlier)
            if earlier != -1:  # the caller's event loop listens for signals, and must go on hearing them
                signal.set_wakeup_fd(earlier)
        try:
            yield watch
        except BaseException:
            if watch.is_overdue:
                raise TimedOut from None
            raise


@contextmanager
def time_limits(seconds: float | None = None, statement_seconds: float | None = None) -> Iterator[None]:
    """The block may take `seconds` from now, and each statement in it `statement_seconds`. Limits around it still hold."""
    outer = budget()
    deadline = _least(outer.deadline, None if seconds is None else time.monotonic() + seconds)
    with watching() as watch, _under(Budget(deadline, _least(outer.statement_seconds, statement_seconds))):
        watch.deadline = deadline
        try:
            yield
        finally:
            watch.deadline = None if watch.is_overdue else outer.deadline


@contextmanager
def limited_by_the_engine(seconds: float | None) -> Iterator[None]:
    """For statements that carry a time limit of their own. They are cancelled only if the engine does not keep to it."""
    with _under(Budget(None, None if seconds is None else seconds + 1)):
        yield


@contextmanager
def starting_up() -> Iterator[None]:
    """For statements that only start an engine, which may take longer than a query is allowed."""
    with _under(Budget(budget().deadline)):
        yield


@contextmanager
def _under(limits: Budget) -> Iterator[None]:
    token = _budget.set(limits)
    try:
        yield
    finally:
        _budget.reset(token)


@contextmanager
def waiting(cancel: Callable[[], object] = lambda: None, *, is_statement: bool = True) -> Iterator[None]:
    """The block waits in a driver or a library, from which `cancel` frees it. Raises TimedOut if that was needed."""
    if (watch := _watch.get()) is None:
        yield
        return
    limits, now = budget(), time.monotonic()
    of_run = None if limits.deadline is None else max(limits.deadline, now + _LAST_SECONDS)
    own = now + limits.statement_seconds if is_statement and limits.statement_seconds else None
    expiry = _least(of_run, own)
    wait = _Wait(cancel, now, expiry, "--statement-timeout" if own and own == expiry else "--timeout")
    watch.waits.add(wait)
    try:
        yield
    except Exception:
        if wait.cancelled_at is None:
            raise
        raise (TimedOut(wait.option) if watch.signalled_at is None else DqError(INTERRUPTED)) from None
    finally:
        watch.waits.discard(wait)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C and SIGTERM take effect after the block, which must be short. Its waits are still cancelled."""
    received: list[int] = []
    with ExitStack() as undo:
        for number in _SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if (handler := signal.getsignal(number)) is not None:
                signal.signal(number, lambda number, frame: received.append(number))
                undo.callback(signal.signal, number, handler)
        yield
    for caught in received[:1]:
        signal.raise_signal(caught)
