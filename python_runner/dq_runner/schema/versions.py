"""Tagged versions of a catalog, in Hop's layout."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError, choices
from dq_runner.files import read_json, write_bytes, write_text
from dq_runner.formats.edits import json_text
from dq_runner.formats.edits.replacement import editing
from dq_runner.login import current_user
from dq_runner.schema.records import Record

INDEX, MANIFEST, SEAL = "versions.json", "manifest.json", "dq-seal.json"
_OURS = " (dq)"
"""Ends `createdBy`. Hop's files get no key that Hop does not know, so the seal is a file of its own."""


@dataclass(frozen=True, slots=True)
class Version:
    tag: str
    snapshot_id: str
    created_at: str
    created_by: str
    description: str
    group: str
    record_count: int
    made_by_dq: bool
    fault: str | None
    """How its files differ from what was tagged."""
    actual_hash: str

    @property
    def author(self) -> str:
        return self.created_by.removesuffix(_OURS)

    @property
    def tampered(self) -> bool:
        return self.made_by_dq and self.fault is not None

    @property
    def integrity(self) -> str:
        return "TAMPERED" if self.tampered else "HASH_MISMATCH" if self.fault else "INTACT"


def _content_hash(files: Iterable[tuple[str, bytes]]) -> str:
    digest = hashlib.sha256()
    for name, data in sorted(files, key=lambda file: file[0].encode("utf-16-be")):  # the order in which Java sorts
        digest.update(name.encode())
        digest.update(data)
    return f"sha256:{digest.hexdigest()}"


class VersionStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _entries(self) -> dict[str, dict[str, Any]]:
        path = self.folder / INDEX
        listed = (read_json(path, 2**30).get("versions") or []) if path.exists() else []
        try:
            return {entry["tag"].strip(): entry | {"snapshotId": entry["snapshotId"].strip()} for entry in listed}
        except (KeyError, TypeError, AttributeError):
            raise DqError(f"{path}: each of `versions` needs a `tag` and a `snapshotId`. Restore the file.") from None

    def versions(self) -> list[Version]:
        return [self._read(entry)[0] for entry in self._entries().values()]

    def load(self, tag: str) -> tuple[Version, dict[str, Record]]:
        entries = self._entries()
        if tag not in entries:
            raise DqError(f"There is no version '{tag}' in {self.folder}. {choices(tag, entries)}")
        version, records = self._read(entries[tag])
        if not records and not version.tampered:
            raise DqError(f"Version {tag} has no records in {self.folder / 'snapshots'}. Restore its snapshot.")
        return version, records

    def _read(self, entry: dict[str, Any]) -> tuple[Version, dict[str, Record]]:
        if re.search(r"[/\\]|^\.*$", entry["snapshotId"]):
            raise DqError(
                f"{self.folder / INDEX}: the snapshotId of {entry['tag']} is not a valid folder name. Restore it."
            )
        snapshot = self.folder / "snapshots" / entry["snapshotId"]
        files = {}
        for folder, _, names in os.walk(snapshot / "records"):
            prefix = Path(folder).relative_to(snapshot / "records").as_posix()
            for name in names:
                if name.lower().endswith(".json") and not name.startswith("."):
                    relative = f"{prefix}/{name}".removeprefix("./")
                    files[relative] = Record(relative[:-5], f"{folder}/{name}")
        actual = _content_hash((name, record.data) for name, record in files.items())
        ours = (snapshot / SEAL).exists() or str(entry.get("createdBy")).endswith(_OURS)
        fault = None if actual == entry.get("contentHash") else "its records do not match its content hash"
        if ours and not fault:
            fault = _broken_seal(snapshot, entry)
        version = Version(
            tag=entry["tag"],
            snapshot_id=entry["snapshotId"],
            created_at=str(entry.get("createdAt") or ""),
            created_by=str(entry.get("createdBy") or ""),
            description=str(entry.get("description") or ""),
            group=str((entry.get("scope") or {}).get("resourceDefinitionGroup") or ""),
            record_count=len(files),
            made_by_dq=ours,
            fault=fault,
            actual_hash=actual,
        )
        return version, {record.key: record for record in files.values()}

    def create(self, tag: str, records: list[Record], group: str, description: str, by: str | None) -> Version:
        """The snapshot is complete before the index names it, so a run that is cut short leaves no half version."""
        tag = tag.strip()
        if not tag or re.search(r"[/\\\x00-\x1f]|\.\.", tag) or len(tag) > 128:
            raise DqError(f"'{tag}' cannot be a tag. Use 1 to 128 characters without /, \\ or two dots in a row.")
        created = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        slug = re.sub(r"[^a-z0-9._]+", "-", tag.lower())
        files = dict(sorted((f"{record.key}.json", record.data) for record in records))
        keys = [name[:-5] for name in files]
        entry: dict[str, Any] = {
            "tag": tag,
            "snapshotId": f"{created.replace(':', '').replace('.', '-')}-{slug}",
            "createdAt": created,
            "createdBy": (by or current_user()) + _OURS,
            "description": description,
            "scope": {
                "resourceDefinitionGroup": group,
                "namespaces": sorted({key.rpartition("/")[0] for key in keys}),
                "recordKeys": keys,
            },
            "recordCount": len(files),
            "contentHash": _content_hash(files.items()),
        }
        snapshot = self.folder / "snapshots" / entry["snapshotId"]
        try:
            snapshot.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise DqError(f"{snapshot.parent}: cannot be made ({error.strerror}). Check the permissions.") from None
        with editing(snapshot.parent):
            if tag in self._entries():
                raise DqError(f"Version {tag} exists, and a tag never changes. Choose another tag.")
            try:
                for name, data in files.items():
                    write_bytes(snapshot / "records" / name, data, replace=False)
                manifest = json_text.dump(entry | {"recordRelativePaths": list(files)})
                write_text(snapshot / MANIFEST, manifest, replace=False)
                write_text(snapshot / SEAL, json_text.dump(_seal(entry, manifest.encode())), replace=False)
                self._list(entry)
            except BaseException:
                shutil.rmtree(snapshot, ignore_errors=True)
                raise
        return self._read(entry)[0]

    def _list(self, entry: dict[str, Any]) -> None:
        def append(index: dict[str, Any]) -> None:
            index |= {} if index else {"schemaVersion": 1}
            index["versions"] = [*(index.get("versions") or []), entry]

        json_text.edit(self.folder / INDEX, append)


def _seal(entry: dict[str, Any], manifest: bytes) -> dict[str, Any]:
    stated = {key: entry.get(key) for key in ("tag", "snapshotId", "contentHash")}
    return stated | {"manifestHash": _content_hash([(MANIFEST, manifest)])}


def _broken_seal(snapshot: Path, entry: dict[str, Any]) -> str | None:
    try:
        intact = read_json(snapshot / SEAL) == _seal(entry, (snapshot / MANIFEST).read_bytes())
    except (DqError, OSError):
        return "its manifest or its seal is missing or unreadable"
    return None if intact else f"its manifest or its entry in {INDEX} does not match its seal"
