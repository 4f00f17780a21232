"""A folder of rules with its history and its catalogs, for a program that stays open on it."""

import copy
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dq_runner.connections import from_url
from dq_runner.dbt.outline import Outline
from dq_runner.dbt.parser import manifest_of_tables
from dq_runner.errors import DqError
from dq_runner.formats.detection import MARKERS, has_tables
from dq_runner.formats.folders import rule_addresses
from dq_runner.formats.hop import groups
from dq_runner.formats.hop.project import VERSIONS_FOLDER
from dq_runner.history.location import environment_of
from dq_runner.history.standing import Standing, held_to_files, standing
from dq_runner.history.store import HistoryStore, NoHistory
from dq_runner.macros.calls import Row
from dq_runner.model.rules import Subject
from dq_runner.schema import CatalogSpec
from dq_runner.settings.config_file import DEFAULT_NAME
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.bindings import RecordRules, read_bindings, read_library
from dq_runner.workflows.places import Places
from dq_runner.workflows.rule_files import RuleFiles, state_of_files
from dq_runner.workflows.steps.project_settings import project_at
from dq_runner.workflows.steps.work import history_of

_CATALOG_FILES = (".json", ".yaml", ".yml", ".sql", ".py", ".csv", ".hdv", ".hbv", ".hdm", ".hsm", ".xml")
_NO_CATALOG_FOLDERS = ("target", "logs", "node_modules", "venv")


def file_beside_project(folder: Path) -> Path | None:
    """The dq.yml of a Hop or dbt project, if it has tables of its own. One that cannot be read may have."""
    file = folder / DEFAULT_NAME
    if not (file.is_file() and any((folder / marker).exists() for marker in MARKERS)):
        return None
    with suppress(DqError):
        return file if has_tables(file) else None
    return file


class Workspace:
    """It holds no connection and no file open. `beside` are the options for the `file_beside_project`, if they differ."""

    def __init__(self, folder: Path, options: MeasureOptions, beside: MeasureOptions | None = None) -> None:
        self.folder, self.files = folder.resolve(), RuleFiles(folder.resolve(), options)
        if not (self.files.formats or options.history.connection or options.connections.given):
            raise DqError(
                f"{folder}: holds no Hop project, dbt project or rule file. Name a folder that does, or pass --connect "
                "or --history to look at a history alone. `dq-run demo` writes one to try."
            )
        self.options, self.has_rules = self.files.options, bool(self.files.formats)
        self.is_hop, self.is_dbt = self.files.is_hop, self.files.is_dbt
        self.has_catalogs = self.is_hop or self.is_dbt or bool(self.files.formats & {"odcs", "dq"})
        file = file_beside_project(self.folder)
        self.all_files = [self.files] * self.has_rules + ([RuleFiles(file, beside or options)] if file else [])
        self.scratch: TemporaryDirectory[str] | None = None
        """Holds the history, if the rules are about files alone and no database is named."""
        self.places = Places()
        self._history: HistoryStore | None = None
        self._standing: Standing | None = None
        self._outline: tuple[int, Outline | DqError] | None = None
        self._lock = threading.RLock()
        self._others: dict[str, Workspace] = {}
        self.home = self
        """The workspace in the environment that it was opened in, which is the only one that it can measure."""

    def in_environment(self, name: str) -> "Workspace":
        """A view of the same folder and history, with the runs of another environment."""
        if name == self.home.history.environment:
            return self.home
        if name not in self._others:
            other = copy.copy(self.home)
            other._history, other._standing = replace(self.home.history, environment=name), None
            self._others[name] = other
        return self._others[name]

    @property
    def environments(self) -> list[str]:
        """Those that history had when it was last read, and the workspace's own."""
        known = self.home._standing.environments if self.home._standing else []
        return sorted({*known, self.home.history.environment}) if known else []

    @property
    def rules(self) -> list[str]:
        return self.files.addresses

    @property
    def history(self) -> HistoryStore:
        if self._history is None:
            with self._lock:
                self._history = self._history or self._find_history()
        return self._history

    def _find_history(self) -> HistoryStore:
        try:
            return history_of(self.rules, self.options)
        except DqError as error:
            if self.options.history.connection or self.is_dbt:
                raise
            # Unless it is named, history is in the first subject's database, so what hides that is the cause.
            for cause in filter(None, (self.files.located(one)[0].error for one in self.files.subjects().values())):
                raise DqError(*error.problems, cause) from None
        self.scratch = TemporaryDirectory(prefix="dq-history-", ignore_cleanup_errors=True)
        connection = from_url("history", f"{self.scratch.name}/history.duckdb")
        return HistoryStore(connection, environment=environment_of(self.options, ()))

    def standing(self) -> Standing:
        """Empty if no run has been stored yet."""
        try:
            self._standing = standing(self.history, self._standing)
        except NoHistory:
            self._standing = Standing()
        return self._standing

    def statuses(self, measured: Sequence[Row]) -> tuple[list[Row], tuple[str, ...]]:
        """These statuses held to the rule files, then the files' other subjects; and what keeps the files from being read."""
        try:
            declared = {key: own for files in self.all_files for key, own in files.fingerprints().items()}
        except DqError as error:
            return [held_to_files(row, None) for row in measured], error.problems
        if isinstance(outline := self.outline(), Outline):
            declared = {key: list[str]() for key in outline.checked} | declared
        rows = [held_to_files(row, declared.pop(row["subject_key"], [])) for row in measured]
        return [*rows, *({"subject_key": key, "status": "unmeasured", "trust": "unknown"} for key in declared)], ()

    def subjects(self) -> dict[str, Subject]:
        """The tables in the rule files, with rules or not. A dbt project's are in its `outline`."""
        return {key: subject for files in self.all_files for key, subject in files.subjects().items()}

    def subject(self, key: str, draft: list[Any] | None = None) -> Subject | None:
        """A `draft` stands in for its bindings."""
        return next(filter(None, (files.subject(key, draft) for files in self.all_files)), None)

    def outline(self) -> Outline | DqError | None:
        """That of a dbt project, or why dbt cannot parse it. dbt is asked again when a file changes."""
        if not self.is_dbt:
            return None
        with self._lock:
            home, stamp = self.home, state_of_files(self.home.catalog_stamp)
            if home._outline is None or home._outline[0] != stamp:
                try:
                    manifest = manifest_of_tables(project_at(self.folder, self.options))
                    home._outline = stamp, Outline(manifest, all_tests=self.options.dbt.all_tests)
                except DqError as error:
                    home._outline = stamp, DqError(*error.problems)
            return home._outline[1]

    def owners(self, key: str, field: str | None = None) -> list[str]:
        """Those of a table, and of its columns in `field`. There are none while the files cannot be read."""
        if isinstance(outline := self.outline(), Outline) and (named := outline.owners(key, field)):
            return named
        with suppress(DqError):
            return list(subject.owners) if (subject := self.subjects().get(key)) else []
        return []

    def catalog_stamp(self) -> int:
        """Changes with any file that a catalog or its lineage is read from."""
        found, one_file = [], [(str(self.folder.parent), list[str](), [self.folder.name])]
        walked = (
            os.walk(self.folder)
            if self.folder.is_dir()
            else chain(one_file, os.walk(self.folder.parent / VERSIONS_FOLDER))
        )
        for parent, folders, names in walked:
            folders[:] = sorted(
                name for name in folders if not name.startswith(".") and name not in _NO_CATALOG_FOLDERS
            )
            for name in (name for name in sorted(names) if name.endswith(_CATALOG_FILES) and not name.startswith(".")):
                with suppress(OSError):
                    found.append((parent, name, (stat := Path(parent, name).stat()).st_mtime_ns, stat.st_size))
        return hash(tuple(found))

    def library(self) -> dict[str, list[dict[str, Any]]]:
        """The rules of each of Hop's rule sets."""
        return read_library(self.files.hop_project()) if self.is_hop else {}

    def bindings(self, key: str) -> RecordRules | None:
        """None unless the subject is a Hop record."""
        return read_bindings(self.files.hop_project(), key) if self.is_hop else None

    def catalogs(self) -> dict[str, CatalogSpec]:
        """What the schema gate can be asked about, by name: Hop's groups, the dbt project, or each contract or dq.yml."""
        read = self.options.read
        whole = CatalogSpec(
            self.folder,
            None,
            read.variables,
            self.options.connections,
            server=read.server,
            dbt=self.options.dbt.program,
        )
        if self.is_hop and (names := self.files.hop_project().metadata_files(groups.KIND)):
            return {name: replace(whole, group=name) for name in names}
        if self.is_hop or self.is_dbt:
            return {self.folder.name: whole}
        contracts = [Path(address) for address, name in rule_addresses(self.folder).items() if name in ("odcs", "dq")]
        home = self.folder if self.folder.is_dir() else self.folder.parent
        return {path.relative_to(home).as_posix(): replace(whole, address=path) for path in contracts}
