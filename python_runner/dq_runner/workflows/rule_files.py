"""The subjects in a folder's rule files, which are read again when a file changes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from dq_runner.connections import Connection
from dq_runner.formats.detection import DBT
from dq_runner.formats.folders import rule_addresses
from dq_runner.formats.hop.catalog import RULE_SETS
from dq_runner.formats.hop.project import PROJECT_FILE, HopProject, record_files
from dq_runner.formats.reading import read_all
from dq_runner.formats.source import RuleSource
from dq_runner.model.rules import Subject
from dq_runner.settings.options import MeasureOptions, ReadOptions
from dq_runner.workflows.steps.subjects import locate, read_options

State = TypeVar("State")
_states: ContextVar[dict[object, Any] | None] = ContextVar("states of files", default=None)


@contextmanager
def files_unchanged() -> Iterator[None]:
    """Within it files are looked at once, however often their subjects are asked for."""
    token = _states.set({})
    try:
        yield
    finally:
        _states.reset(token)


def state_of_files(look: Callable[[], State]) -> State:
    known = _states.get()
    if known is None:
        return look()
    state: State = known[look] if look in known else known.setdefault(look, look())
    return state


class RuleFiles:
    """What one command would run: a project, a folder of rule files or one file, under these options."""

    def __init__(self, path: Path, options: MeasureOptions) -> None:
        self.path, self.formats = path, set(rule_addresses(path).values())
        self.is_hop, self.is_dbt = self.formats == {"hop"}, self.formats == {DBT}
        # A dbt project connects through its profile, so an address is meant for something beside it.
        self.options = replace(options, connections=replace(options.connections, given={})) if self.is_dbt else options
        self._stamp: object = None
        self._sources: Sequence[RuleSource] = ()
        self._subjects: dict[str, Subject] = {}
        self._fingerprints: tuple[object, dict[str, list[str]]] = (None, {})

    @property
    def addresses(self) -> list[str]:
        return [str(self.path)] if self.is_hop or self.is_dbt else list(rule_addresses(self.path))

    def subjects(self) -> dict[str, Subject]:
        """With rules or not. A dbt project has none."""
        if (stamp := state_of_files(self._sizes_and_times)) != self._stamp:
            sources = self._read(self.options.read)
            self._sources, self._subjects, self._stamp = sources, _by_key(sources), stamp
        return self._subjects

    def subject(self, key: str, draft: list[Any] | None = None) -> Subject | None:
        """It is read by itself. A `draft` stands in for its bindings."""
        drafts = {} if draft is None else {key: draft}
        return _by_key(self._read(replace(self.options.read, subjects=(key,), drafts=drafts))).get(key)

    def fingerprints(self) -> dict[str, list[str]]:
        """Those of each subject that has rules."""
        if (subjects := self.subjects()) is not self._fingerprints[0]:
            having = [subject for subject in subjects.values() if subject.rules]
            self._fingerprints = subjects, {one.key: [rule.fingerprint() for rule in one.rules] for one in having}
        return self._fingerprints[1]

    def located(self, subject: Subject) -> tuple[Subject, Connection | None]:
        """One of the `subjects` with its database. Without one, it is a file's or has an `error`."""
        sources = [replace(one, subjects=(subject,)) for one in self._sources if subject.key in one.keys]
        return next(iter(locate(sources[:1], self.options)), (subject, None))

    def hop_project(self) -> HopProject:
        return HopProject.open(self.path, self.options.read.variables)

    def _read(self, options: ReadOptions) -> list[RuleSource]:
        everything = replace(self.options, read=replace(options, keep_empty=True))
        return read_all(self.addresses, read_options(everything))[0]

    def _sizes_and_times(self) -> object:
        files = list(map(Path, self.addresses))
        if self.is_hop:
            project = self.hop_project()
            files = [path for root in project.catalogs().values() for _, path in record_files(root)]
            files += [*project.metadata_files(RULE_SETS).values(), *self.path.glob(PROJECT_FILE)]
        try:
            return [(str(path), (stat := path.stat()).st_mtime_ns, stat.st_size) for path in files]
        except OSError:
            return object()  # unlike any other, so that the reader says what is wrong


def _by_key(sources: Sequence[RuleSource]) -> dict[str, Subject]:
    return {subject.key: subject for source in sources for subject in source.subjects}
