"""Locks on the destinations that lie in files, and the completion of a release that was cut off between its two places.

Two places cannot be changed at one stroke unless both are tables. So a release first leaves a note in the place that it
changes last, with the rows for it. Whoever next takes that place's lock finishes the release if the other place shows
it, and otherwise discards the note.
"""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from dq_runner.data.addresses import store
from dq_runner.engines import Scratch, open_engine, open_scratch
from dq_runner.engines.writer import LoadRecord
from dq_runner.errors import DqError
from dq_runner.files import is_remote, locked
from dq_runner.limits import budget
from dq_runner.loads.destinations import Destination, Files, hidden_file, real_address
from dq_runner.loads.files import FileStore, open_files
from dq_runner.loads.identity import short_hash
from dq_runner.loads.plans import Plan, explained
from dq_runner.loads.stores import Change, Commit, Rows, Store, in_order
from dq_runner.loads.tables import TableStore


@contextmanager
def locked_files(plan: Plan) -> Iterator[None]:
    """They are always taken in one order, and before any database is opened, so two splits never wait for each other."""
    places = sorted(
        (one for one in plan.places.values() if isinstance(one, Files)), key=lambda one: real_address(one.address)
    )
    with ExitStack() as held:
        for place in places:
            with explained(f"{place}: cannot be written", plan, reads_rows=False):
                held.enter_context(_locked(place))
        for place in places:
            with explained(f"{place}: cannot be written", plan):
                system, path = store(place.address, plan.storage)
                if system.exists(hidden_file(place, path, "release")):
                    _finish_release(plan, place)
                elif system.exists(rows := hidden_file(place, path, "release-rows")):
                    system.rm_file(rows)
        yield


@contextmanager
def _locked(place: Files) -> Iterator[None]:
    """A store such as S3 has no locks, so only the runs on this machine are kept apart there."""
    address = real_address(place.address)
    if is_remote(address):
        lock = Path(tempfile.gettempdir(), f"dq-{short_hash(address, 20)}.lock")
    elif place.is_folder and Path(address).is_file():
        raise DqError(f"{place}: is a file, not a folder. Choose another place.")
    else:
        lock = Path(hidden_file(place, address, "lock"))
    is_new_folder = place.is_folder and not lock.parent.exists()
    with ExitStack() as held:
        held.callback(_remove_if_empty, lock.parent) if is_new_folder else None
        try:
            held.enter_context(locked(lock, -1 if (left := budget().run_seconds_left()) is None else max(left, 0)))
        except TimeoutError:
            raise DqError(
                f"{place}: another split was still writing it when the time of --timeout ran out. Nothing was written."
            ) from None
        yield


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def note_release(
    last: FileStore, change: Change, first: tuple[Destination, str] | None, plan: Plan, scratch: Scratch
) -> tuple[Commit, Commit]:
    """What leaves the note, and what removes it. `first` is the other place, and the key under which it notes the release."""
    system, path = store(last.place.address, plan.storage)
    note, rows = hidden_file(last.place, path, "release"), hidden_file(last.place, path, "release-rows")
    content = {
        "key": change.load.key,
        "digest": change.load.as_text(),
        "mode": change.mode,
        "columns": list(change.key),
    }
    details = {"first": first and [_name_of(first[0]), first[1]], "read": dict(last.read_state)}
    steps = last.publish(change.rows.as_file(scratch), rows), last.publish(content | details, note)

    def remove() -> None:
        system.rm_file(note)
        system.rm_file(rows)

    return in_order(*steps), remove


def _name_of(place: Destination) -> str:
    return real_address(place.address) if isinstance(place, Files) else str(place)


def _finish_release(plan: Plan, place: Files) -> None:
    system, path = store(place.address, plan.storage)
    paths = [hidden_file(place, path, what) for what in ("release", "release-rows")]
    note = json.loads(system.cat_file(paths[0]))
    with open_scratch() as scratch, ExitStack() as cleanup:
        has_begun = (
            not note["first"]
            or note["first"][1] in _other_store(plan, place, note["first"][0], scratch, cleanup).loads()
        )
        last = open_files(place, plan.storage, scratch, cleanup)
        if has_begun and (note["mode"] == "release" or note["key"] not in last.loads()):
            system.get_file(paths[1], str(rows := scratch.new_file()))
            last.read_state = note["read"]
            last.prepare(
                Change(
                    Rows.in_file(rows, scratch),
                    LoadRecord.from_text(note["key"], note["digest"]),
                    note["mode"],
                    note["columns"],
                )
            )()
    for one in paths:
        system.rm_file(one)


def _other_store(plan: Plan, place: Files, name: str, scratch: Scratch, cleanup: ExitStack) -> Store:
    for other in plan.places.values():
        if _name_of(other) == name and isinstance(other, Files):
            return open_files(other, plan.storage, scratch, cleanup)
        if _name_of(other) == name and plan.database and not isinstance(other, Files):
            writer = cleanup.enter_context(open_engine(plan.database, writable=True)).writer()
            cleanup.enter_context(writer.transaction())
            return TableStore(other, writer)
    raise DqError(
        f"{place}: a release between it and {name} was cut off. Nothing was written. Run that release again first."
    )
