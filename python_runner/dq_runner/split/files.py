"""Writes files, folders and Delta tables. Each is made ready under a hidden name, and then put in its place."""

import codecs
import json
import re
import shutil
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dq_runner.datafiles.options import Options, library
from dq_runner.datafiles.places import delta_storage, store
from dq_runner.engines import Scratch
from dq_runner.engines.quoting import parquet_rows, quoted, text
from dq_runner.engines.types import read_type
from dq_runner.errors import DqError
from dq_runner.files import is_remote
from dq_runner.split.destinations import Files, Load

Commit = Callable[[], None]
_PART = re.compile(r"part-[0-9a-f]{20}-[0-9a-f]{14}\.(parquet|csv|jsonl)")


@dataclass(frozen=True, slots=True)
class FileWriter:
    scratch: Scratch
    options: Options
    load: Load
    cleanup: ExitStack

    def prepare(self, place: Files, rows: Path) -> Commit | None:
        """What is left to do to publish the rows of a Parquet file; None if the load is there already."""
        system, path = store(place.address, self.options)
        is_delta = system.isdir(f"{path}/_delta_log")
        if is_delta and place.format not in (None, "delta"):
            raise DqError(f"{place}: is a Delta table, not a folder of {place.format} files. Choose another place.")
        if place.is_folder and system.isfile(path):
            raise DqError(f"{place}: is a file, not a folder. Choose another place.")
        if is_delta or place.format == "delta":
            return self._delta(place, rows, is_delta)
        if not is_remote(place.address):
            system.makedirs(path if place.is_folder else path.rpartition("/")[0] or "/", exist_ok=True)
        return (self._folder if place.is_folder else self._file)(place, rows, system, path)

    def _folder(self, place: Files, rows: Path, system: Any, path: str) -> Commit | None:
        """A load is one file, named after it. Overwriting removes no file that a split did not write."""
        listed = system.ls(path, detail=False) if system.exists(path) else []
        names = [name for one in listed if _PART.fullmatch(name := one.rpartition("/")[2])]
        ending = {"json": "jsonl"}.get(place.format or "", place.format or "parquet")
        found = next((name[26:40] for name in names if name.startswith(f"part-{self.load.key}-")), None)
        if place.mode == "append" and self.load.is_among(found, place):
            return None
        own = f"part-{self.load.key}-{self.load.digest}.{ending}"
        draft = self._draft(system, f"{path}/{own}", self._formatted(place, rows))

        def commit() -> None:
            """The new rows first take the place of an old file, so a folder of one file never shows both or none."""
            old = names if place.mode == "overwrite" else []
            first = next((name for name in old if name.endswith(ending)), own) if not is_remote(place.address) else own
            system.mv(draft, f"{path}/{first}")
            for name in old:
                if name != first:
                    system.rm_file(f"{path}/{name}")
            if first != own:
                system.mv(f"{path}/{first}", f"{path}/{own}")

        return commit

    def _file(self, place: Files, rows: Path, system: Any, path: str) -> Commit | None:
        """The loads in a single file are listed in a hidden one beside it. That is written first, with the size that
        the file will have, so a run that dies between the two is seen for what it was."""
        folder, _, name = path.rpartition("/")
        ledger, loads = f"{folder}/.{name}.dq-loads", dict[str, str]()
        is_added = place.mode == "append" and system.exists(path) and system.size(path) > 0
        if place.mode == "append" and system.exists(path) and system.exists(ledger):
            noted = json.loads(system.cat_file(ledger))
            loads = noted["loads"] if noted["size"] in (None, system.size(path)) else noted["before"]
            if self.load.is_among(loads.get(self.load.key), place):
                return None
        made = self._formatted(place, rows)
        if is_added:
            old = self.scratch.new_file()
            system.get_file(path, str(old))
            made = self._joined(place, old, made)
        noted = {"loads": loads | {self.load.key: self.load.digest}, "before": loads, "size": made.stat().st_size}
        draft, notes = self._draft(system, path, made), []
        for state in (noted, noted | {"before": {}, "size": None}):
            (note := self.scratch.new_file()).write_text(json.dumps(state))
            notes.append(self._draft(system, ledger, note))

        def commit() -> None:
            for source, target in ((notes[0], ledger), (draft, path), (notes[1], ledger)):
                system.mv(source, target)

        return commit

    def _draft(self, system: Any, path: str, made: Path) -> str:
        draft = f"{path.rpartition('/')[0]}/.dq-{uuid.uuid4().hex}.tmp"

        def discard() -> None:
            with suppress(OSError):
                system.rm_file(draft)

        self.cleanup.callback(discard)
        system.put_file(str(made), draft)
        if "file" in system.protocol and Path(path).is_file():
            shutil.copymode(path, draft)
        return draft

    def _formatted(self, place: Files, rows: Path) -> Path:
        if place.format in (None, "parquet"):
            return rows
        made, items = self.scratch.new_file(), []
        for name, kind in self.scratch.columns(parquet_rows(rows)).items():
            value = quoted(name)
            if place.format == "csv" and read_type(kind).is_nested:
                value = f"to_json({value})"
            if place.format == "csv" and place.for_people:
                value = rf"regexp_replace({value}, '^(''*[-=+@\t\r])', '''\1')" if kind == "VARCHAR" else value
                name = re.sub(r"^('*[-=+@])", r"'\1", name)
            items.append(f"{value} as {quoted(name)}")
        tabs = f", delimiter {text(chr(9))}" if place.address.lower().endswith((".tsv", ".tab")) else ""
        query = f"select {', '.join(items)} from ({parquet_rows(rows)})"
        self.scratch.execute(f"copy ({query}) to {text(made)} (format {place.format}{tabs})")
        return made

    def _joined(self, place: Files, old: Path, new: Path) -> Path:
        if place.format == "parquet":
            both = self.scratch.new_file()
            self.scratch.writer().export(
                f"{parquet_rows(old)} union all by name {parquet_rows(new)}", both, self.scratch
            )
            return both
        with old.open("r+b") as target, new.open("rb") as source:
            first = target.readline().removeprefix(codecs.BOM_UTF8).strip()
            if first != source.readline().strip() if place.format == "csv" else not first.endswith(b"}"):
                raise DqError(f"{place}: has other columns or another layout than these rows. Choose another file.")
            target.seek(-1, 2)
            target.write(b"" if target.read(1) == b"\n" else b"\n")
            shutil.copyfileobj(source, target)
        return old

    def _delta(self, place: Files, rows: Path, exists: bool) -> Commit | None:
        """The load is noted in the commit, and holds until a later one overwrites the table."""
        delta, storage = library("deltalake", "delta"), delta_storage(place.address, self.options)
        if exists and place.mode == "append":
            for entry in delta.DeltaTable(place.address, storage_options=storage).history():
                if entry.get("dq_load") == self.load.key and self.load.is_among(entry.get("dq_digest"), place):
                    return None
                if entry.get("operationParameters", {}).get("mode") == "Overwrite":
                    break

        def commit() -> None:
            noted = delta.CommitProperties(custom_metadata={"dq_load": self.load.key, "dq_digest": self.load.digest})
            delta.write_deltalake(
                place.address,
                self.scratch.to_arrow(parquet_rows(rows)),
                mode=place.mode,
                schema_mode="overwrite" if place.mode == "overwrite" else "merge",
                storage_options=storage,
                commit_properties=noted,
            )

        return commit
