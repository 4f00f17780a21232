"""A single file or a folder as a destination. Each file is made ready under a hidden name, and then put in its place."""

import json
import re
import shutil
import uuid
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dq_runner.data.addresses import find_files, format_of, store
from dq_runner.data.options import Options
from dq_runner.engines import Scratch
from dq_runner.engines.writer import Column, LoadRecord
from dq_runner.errors import DqError
from dq_runner.files import is_remote
from dq_runner.loads import formats
from dq_runner.loads.casts import fitted
from dq_runner.loads.destinations import Files, hidden_file
from dq_runner.loads.identity import RELEASE, short_hash
from dq_runner.loads.keys import has_key_in, with_stored_values
from dq_runner.loads.stores import Change, Commit, Rows, Store, in_order, matching

_PART = re.compile(r"part-([0-9a-f]{20})-([0-9a-f]{14})\.(parquet|csv|jsonl)")


class FileStore(Store):
    """What the kinds of destination that lie in files have in common."""

    place: Files

    def __init__(self, place: Files, options: Options, scratch: Scratch, cleanup: ExitStack) -> None:
        self.place, self.writer = place, scratch.writer()
        self._options, self._scratch, self._cleanup = options, scratch, cleanup
        self._system, self._path = store(place.address, options)
        self._format = formats.of(place, scratch)
        self.keeps_types = isinstance(self._format, formats.Parquet)
        self.read_state: Mapping[str, str] = {}
        """For a release, what `state` gave before the rows were read."""
        self._folder = self._path if place.is_folder else self._path.rpartition("/")[0]
        self._ledger = hidden_file(place, self._path, "loads")
        # Several destinations may share a folder, so a draft's name says whose it is.
        self._drafts = ".dq-" + short_hash(self._path[len(self._folder) :], 8) + "-"

    def state(self) -> dict[str, str]:
        """The files that a release would read, each with something that changes when the file does."""
        if not self._system.exists(self._path):
            return {}
        paths = [f"{self._folder}/{file.name}" for file in find_files(self.place.address, None, self._options)]
        return {path: self._system.ukey(path) for path in paths}

    def clear_drafts(self) -> None:
        """Those of runs that were killed. One that does not say whose it is can only be from version 0.1."""
        for name in self._names():
            if re.fullmatch(rf"({re.escape(self._drafts)}|\.dq-)[0-9a-f]{{32}}\.tmp", name):
                self._system.rm_file(f"{self._folder}/{name}")

    def publish(self, made: Path | Mapping[str, Any], path: str) -> Commit:
        """Copies a file, or writes JSON, to a draft. Gives what puts that draft in its place."""
        draft = f"{self._folder}/{self._drafts}{uuid.uuid4().hex}.tmp"

        def discard() -> None:
            with suppress(OSError):
                self._system.rm_file(draft)

        self._cleanup.callback(discard)
        if isinstance(made, Path):
            self._system.put_file(str(made), draft)
        else:
            self._system.pipe_file(draft, json.dumps(made).encode())
        if not is_remote(self.place.address) and Path(path).is_file():
            shutil.copymode(path, draft)
        return lambda: self._system.mv(draft, path)

    def for_keys(self, mode: str) -> "SingleFile":
        address = hidden_file(self.place, self.place.address, "keys")
        return SingleFile(Files(address, "parquet", mode, False, False), self._options, self._scratch, self._cleanup)

    def _read_back(self, made: Path, expected: int) -> Path:
        """A quote that an old file leaves open, for one, would swallow the rows that are added to it."""
        if (found := self._format.count(made)) != expected:
            raise DqError(
                f"{self.place}: would have {found} rows after this load, not the expected {expected}. Nothing was "
                "written. Check its last line for an unclosed quote."
            )
        return made

    def _completed(self, change: Change) -> Change:
        """A merged row takes the place of the old one, so it must have the old one's values in the columns that it lacks."""
        if change.mode != "merge" or (there := self.rows()) is None:
            return change
        return replace(change, rows=with_stored_values(change.rows, change.rows.derived(there), change.key, self.place))

    def _names(self) -> list[str]:
        listed = self._system.ls(self._folder, detail=False) if self._system.exists(self._folder) else []
        return sorted(one.rpartition("/")[2] for one in listed)

    def _local(self, path: str) -> Path:
        if not is_remote(self.place.address):
            return Path(path)
        self._system.get_file(path, str(copy := self._scratch.new_file()))
        return copy

    def _read_json(self, path: str) -> Any:
        return json.loads(self._system.cat_file(path)) if self._system.exists(path) else {}

    def _without_keys_of(self, change: Change, path: str) -> Path | None:
        """The rows of a Parquet file whose keys the change does not bring. None if that is all of them."""
        old = Rows.in_file(self._local(path), self._scratch)
        kept = old.derived(
            f"select * from ({old.query}) as dq_rows where not {has_key_in(old, change.rows, change.key)}"
        )
        return None if kept.count() == old.count() else kept.as_file(self._scratch)


class SingleFile(FileStore):
    """Its loads are listed in a hidden file beside it. That is written first, with the size that the file will have, so a
    run that dies between the two is seen for what it was."""

    def _has_content(self) -> bool:
        return bool(self._system.exists(self._path) and self._system.size(self._path))

    def columns(self) -> list[Column] | None:
        return self._format.columns(self._local(self._path)) if self._has_content() else None

    def rows(self) -> str | None:
        return self._format.rows([self._local(self._path)]) if self._has_content() else None

    def loads(self) -> dict[str, LoadRecord]:
        if not self._system.exists(self._path) or not (noted := self._read_json(self._ledger)):
            return {}
        loads = noted["loads"] if noted["size"] in (None, self._system.size(self._path)) else noted["before"]
        return {key: LoadRecord.from_text(key, text) for key, text in loads.items()}

    def prepare(self, change: Change) -> Commit:
        change, old_rows = self._completed(change), 0
        if change.mode in ("append", "merge") and self._has_content():
            kept = self._without_keys_of(change, self._path) if change.mode == "merge" else None
            old = kept or self._local(self._path)
            made, old_rows = self._format.joined(old, change.rows), self._format.count(old)
        else:
            made = self._format.written(change.rows)
        self._read_back(made, old_rows + change.rows.count())
        before = {key: load.as_text() for key, load in self.loads().items()}
        loads = ({} if change.mode == "overwrite" else before) | {change.load.key: change.load.as_text()}
        return in_order(
            self.publish({"loads": loads, "before": before, "size": made.stat().st_size}, self._ledger),
            self.publish(made, self._path),
            self.publish({"loads": loads, "before": {}, "size": None}, self._ledger),
        )


class Folder(FileStore):
    """A load is one file, named after it. A hidden file lists the loads whose files a release has removed, and another has
    the rest of what is known of each load. That is written first, and counts only once the load's file is there."""

    @property
    def _details(self) -> str:
        return hidden_file(self.place, self._path, "load-details")

    def _parts(self) -> list[str]:
        return [f"{self._path}/{name}" for name in self._names() if _PART.fullmatch(name)]

    def _own_parts(self) -> list[str]:
        return [path for path in self._parts() if path.endswith(self._format.ending)]

    def columns(self) -> list[Column] | None:
        """Those of the newest file."""
        paths = [path for path in self._own_parts() if self._system.size(path)]
        return self._format.columns(self._local(max(paths, key=self._system.modified))) if paths else None

    def rows(self) -> str | None:
        paths = [self._local(path) for path in self._own_parts() if self._system.size(path)]
        return self._format.rows(paths) if paths else None

    def loads(self) -> dict[str, LoadRecord]:
        named = {found[1]: found[2] for name in self._names() if (found := _PART.fullmatch(name))}
        details = self._read_json(self._details)
        return {
            key: LoadRecord.from_text(key, details.get(f"{key}-{digest}", digest))
            for key, digest in (self._read_json(self._ledger) | named).items()
        }

    def refuse_unseen_rows(self) -> None:
        """For a load that goes by keys. Whoever reads the folder also gets the rows of files that dq did not write."""
        others = [name for name in self._names() if format_of(name) and name[0] not in "._"]
        for name in (name for name in others if not (_PART.fullmatch(name) and name.endswith(self._format.ending))):
            raise DqError(
                f"{self.place}: also holds {name}, whose keys dq does not look at. Nothing was written. Move that file away, "
                "or load it with split."
            )

    def _like_the_others(self, rows: Rows) -> Rows:
        """A reader takes the columns and their types from one file, and would round the values of the others to those."""
        if not self.keeps_types or not (there := self.columns()):
            return rows
        targets, quote = matching(rows.columns, there), self.writer.engine.quote
        new = [column for column in rows.columns if column.name not in targets]
        if [(one.name, one.spelling) for one in rows.columns] == [(one.name, one.spelling) for one in (*there, *new)]:
            return rows
        typed = fitted(self.writer, rows.query, targets | {one.name: one for one in new}, self.place)
        items = [
            quote(one.name)
            if one in (*targets.values(), *new)
            else f"cast(null as {one.spelling}) as {quote(one.name)}"
            for one in (*there, *new)
        ]
        return rows.derived(f"select {', '.join(items)} from ({typed})")

    def prepare(self, change: Change) -> Commit:
        """Overwriting removes no file that a split did not write, and a release none that it did not read."""
        load, rows = change.load, self._completed(change).rows
        rows = self._like_the_others(rows) if change.mode in ("append", "merge") else rows
        made = self._read_back(self._format.written(rows), rows.count())
        name = load.key.removeprefix(RELEASE)
        own, steps, old = f"{self._path}/part-{name}-{load.digest}.{self._format.ending}", [], []
        details = {f"{key}-{one.digest}": one.as_text() for key, one in self.loads().items()}
        note = self.publish(
            details | {f"{key}-{load.digest}": load.as_text() for key in (name, load.key)}, self._details
        )
        if change.mode == "merge":
            steps = [
                self.publish(kept, path) for path in self._own_parts() if (kept := self._without_keys_of(change, path))
            ]
        elif change.mode == "release":
            loads = {key: one.digest for key, one in self.loads().items()} | {load.key: load.digest}
            steps, old = [self.publish(loads, self._ledger)], list(self.read_state)
        elif change.mode == "overwrite":
            old = [*self._parts(), self._ledger]
        # The new rows first take the place of an old file, so a folder of one file never shows both or none.
        is_swapped = change.mode == "overwrite" and not is_remote(self.place.address)
        first = next((path for path in old if is_swapped and path.endswith(self._format.ending)), own)
        steps.append(self.publish(made, first))

        def commit() -> None:
            in_order(note, *steps)()
            for path in old:
                if path != first and self._system.exists(path):
                    self._system.rm_file(path)
            if first != own:
                self._system.mv(first, own)

        return commit


def open_files(place: Files, options: Options, scratch: Scratch, cleanup: ExitStack) -> FileStore:
    """`cleanup` discards the drafts that were not published."""
    from dq_runner.loads.delta import DeltaTable

    system, path = store(place.address, options)
    is_delta = system.isdir(f"{path}/_delta_log")
    if is_delta and place.format not in (None, "delta"):
        raise DqError(f"{place}: is a Delta table, not a folder of {place.format} files. Choose another place.")
    if place.is_folder and system.isfile(path):
        raise DqError(f"{place}: is a file, not a folder. Choose another place.")
    kind = DeltaTable if is_delta or place.format == "delta" else Folder if place.is_folder else SingleFile
    return kind(place, options, scratch, cleanup)
