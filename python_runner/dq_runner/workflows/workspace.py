"""A folder of rules with its history and its catalogs, for a program that stays open on it."""

import copy
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.detection import DBT
from dq_runner.formats.folders import rule_addresses
from dq_runner.formats.hop import groups
from dq_runner.formats.hop.catalog import RULE_SETS
from dq_runner.formats.hop.project import PROJECT_FILE, VERSIONS_FOLDER, HopProject, record_files
from dq_runner.formats.reading import read_all
from dq_runner.history.standing import Standing, held_to_files, standing
from dq_runner.history.store import HistoryStore, NoHistory
from dq_runner.macros.calls import Row
from dq_runner.model.rules import Subject
from dq_runner.schema import CatalogSpec
from dq_runner.settings.options import MeasureOptions, ReadOptions
from dq_runner.workflows.bindings import RecordRules, read_bindings, read_library
from dq_runner.workflows.steps.subjects import locate, read_options
from dq_runner.workflows.steps.work import history_of

_CATALOG_FILES = (".json", ".yaml", ".yml", ".sql", ".py", ".csv", ".hdv", ".hbv", ".hdm", ".hsm", ".xml")
_NO_CATALOG_FOLDERS = ("target", "logs", "node_modules", "venv")


class Workspace:
    """It holds no connection and no file open."""

    def __init__(self, folder: Path, options: MeasureOptions) -> None:
        self.folder, self.options = folder.resolve(), options
        formats = set(rule_addresses(self.folder).values())
        if not formats and not options.history.connection:
            raise DqError(
                f"{folder}: holds no Hop project, dbt project or rule file. Name a folder that does, or pass --history "
                "to look at a history alone. `dq-run demo` writes one to try."
            )
        self.has_rules, self.is_hop, self.is_dbt = bool(formats), formats == {"hop"}, formats == {DBT}
        self._history: HistoryStore | None = None
        self._standing: Standing | None = None
        self._subjects: tuple[object, dict[str, Subject]] | None = None
        self._declared: tuple[object, dict[str, list[str]]] | None = None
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
    def can_measure(self) -> bool:
        return self.has_rules and self.home == self

    @property
    def environments(self) -> list[str]:
        """Those that history had when it was last read, and the workspace's own."""
        known = self.home._standing.environments if self.home._standing else []
        return sorted({*known, self.home.history.environment}) if known else []

    @property
    def rules(self) -> list[str]:
        return [str(self.folder)] if self.is_hop or self.is_dbt else list(rule_addresses(self.folder))

    @property
    def history(self) -> HistoryStore:
        if self._history is None:
            try:
                self._history = history_of(self.rules, self.options)
            except DqError as error:
                # Unless it is named, history is in the first subject's database, so what hides that is the cause.
                sources, _ = read_all(self.rules, read_options(self.options))
                located = () if self.options.history.connection else locate(sources, self.options)
                raise DqError(*error.problems, *[one.error for one, _ in located if one.error][:1]) from None
        return self._history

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
            declared = self._fingerprints()
        except DqError as error:
            return [held_to_files(row, None) for row in measured], error.problems
        rows = [held_to_files(row, declared.pop(row["subject_key"], [])) for row in measured]
        return [*rows, *({"subject_key": key, "status": "unmeasured", "trust": "unknown"} for key in declared)], ()

    def _fingerprints(self) -> dict[str, list[str]]:
        """Those of each subject that has rules."""
        subjects = self.subjects()
        if self._declared is None or self._declared[0] is not subjects:
            having = [subject for subject in subjects.values() if subject.rules]
            self._declared = subjects, {one.key: [rule.fingerprint() for rule in one.rules] for one in having}
        return dict(self._declared[1])

    def subjects(self) -> dict[str, Subject]:
        """The tables in the rule files, with rules or not. They are read again when a file changes. A dbt project has none."""
        stamp = self._stamp()
        if self._subjects is None or self._subjects[0] != stamp:
            self._subjects = stamp, self._read(self.options.read)
        return self._subjects[1]

    def _stamp(self) -> object:
        files = list(map(Path, self.rules))
        if self.is_hop:
            project = self._hop_project()
            files = [path for root in project.catalogs().values() for _, path in record_files(root)]
            files += [*project.metadata_files(RULE_SETS).values(), *self.folder.glob(PROJECT_FILE)]
        try:
            return [(str(path), (stat := path.stat()).st_mtime_ns, stat.st_size) for path in files]
        except OSError:
            return object()  # unlike any other, so that the reader says what is wrong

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

    def subject(self, key: str, draft: list[Any] | None = None) -> Subject | None:
        """A `draft` stands in for its bindings."""
        return self._read(
            replace(self.options.read, subjects=(key,), drafts={} if draft is None else {key: draft})
        ).get(key)

    def library(self) -> dict[str, list[dict[str, Any]]]:
        """The rules of each of Hop's rule sets."""
        return read_library(self._hop_project()) if self.is_hop else {}

    def _read(self, options: ReadOptions) -> dict[str, Subject]:
        sources, _ = read_all(self.rules, read_options(replace(self.options, read=replace(options, keep_empty=True))))
        return {subject.key: subject for source in sources for subject in source.subjects}

    def bindings(self, key: str) -> RecordRules | None:
        """None unless the subject is a Hop record."""
        return read_bindings(self._hop_project(), key) if self.is_hop else None

    def _hop_project(self) -> HopProject:
        return HopProject.open(self.folder, self.options.read.variables)

    def run_options(self, subject: str | None, *, persist: bool, draft: list[Any] | None = None) -> MeasureOptions:
        """A run that learns from this history, and is stored there with a profile if `persist` says so. A `draft` stands
        in for the subject's bindings."""
        drafts = {subject: draft} if subject and draft is not None else {}
        history = replace(self.options.history, persist=persist)
        with suppress(*() if persist or self.is_dbt else (DqError,)):  # or the project's hook would store it
            history = replace(history, found=self.history)
        return replace(
            self.options,
            read=replace(self.options.read, subjects=(subject,) if subject else (), drafts=drafts),
            history=history,
            profile=replace(self.options.profile, full=persist and bool(subject)),
            started_by="console",
        )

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
        if self.is_hop and (names := self._hop_project().metadata_files(groups.KIND)):
            return {name: replace(whole, group=name) for name in names}
        if self.is_hop or self.is_dbt:
            return {self.folder.name: whole}
        contracts = [Path(address) for address, name in rule_addresses(self.folder).items() if name in ("odcs", "dq")]
        home = self.folder if self.folder.is_dir() else self.folder.parent
        return {path.relative_to(home).as_posix(): replace(whole, address=path) for path in contracts}
