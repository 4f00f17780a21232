"""The first step of a run: what is to be measured, under which settings, and where its history is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dq_runner.data.scratch_tables import Located
from dq_runner.data.warehouse import Warehouse
from dq_runner.dbt.parser import Parsed
from dq_runner.errors import DqError
from dq_runner.formats.given_data import named_files
from dq_runner.formats.reading import read_all
from dq_runner.formats.source import Given, Notification, RuleSource
from dq_runner.history.location import find_history, in_targets_environment
from dq_runner.history.store import HistoryStore
from dq_runner.model.rules import Subject
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.steps.project_settings import (
    keeps_own_history,
    parse_projects,
    project_at,
    with_project_history,
    with_project_vars,
)
from dq_runner.workflows.steps.subjects import locate, read_options, read_sources


@dataclass(frozen=True, slots=True)
class Work:
    options: MeasureOptions
    """With the vars of a dbt project in place of defaults."""
    sources: Sequence[RuleSource]
    located: Sequence[Located]
    """The selected subjects of the rule files, each with its database."""
    projects: Sequence[Parsed]
    history: HistoryStore | DqError
    """Or why it is not known."""
    has_project_history: bool = False
    """Whether it is a dbt project's var dq_history that asks for the run to be stored."""
    addresses: Sequence[Given] = ()

    @property
    def subjects(self) -> list[Subject]:
        return [subject for subject, _ in self.located]

    @property
    def notifications(self) -> tuple[Notification, ...]:
        return tuple(notification for source in self.sources for notification in source.notifications)

    @property
    def warehouse(self) -> Warehouse:
        """Where the other tables are that the rules of a file name."""
        return Warehouse(self.options.connections, list(named_files(self.options.data).values()))


def find_work(rules: Sequence[Given], options: MeasureOptions) -> Work:
    sources, folders = read_sources(rules, options)
    return replace(work_on(sources, options, parse_projects(folders, options)), addresses=rules)


def work_on(sources: Sequence[RuleSource], options: MeasureOptions, parsed: Sequence[Parsed] = ()) -> Work:
    located, projects = locate(sources, options), [one.project for one in parsed]
    options = with_project_vars(options, projects)
    if has_project_history := bool(parsed) and keeps_own_history(parsed[0].settings, options):
        options = with_project_history(options, parsed[0].settings)
    history = find_history(options, sources, projects, [connection for _, connection in located])
    if parsed and not options.history.environment and isinstance(history, HistoryStore):
        history = in_targets_environment(history, parsed[0])
    return Work(options, sources, located, parsed, history, has_project_history)


def history_of(rules: Sequence[str], options: MeasureOptions) -> HistoryStore:
    """The history that `options` name, or else the one of these rules. No dbt project is parsed for it."""
    sources, folders = read_all(rules, read_options(options), options.input_format)
    projects = [project_at(folder, options) for folder in folders]
    connections = [connection for _, connection in locate(sources, options)]
    history = find_history(with_project_vars(options, projects), sources, projects, connections, ask_catalog=True)
    if isinstance(history, DqError):
        raise history
    return history
