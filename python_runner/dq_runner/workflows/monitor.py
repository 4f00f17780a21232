"""`monitor`: tables judged by no rule but MONITOR."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from dq_runner.engines.quoting import quoted
from dq_runner.errors import DqError
from dq_runner.formats.detection import file_in_own_format
from dq_runner.formats.reading import read_all
from dq_runner.model.report import Report
from dq_runner.model.rules import Subject, TableName
from dq_runner.model.run_settings import RunSettings
from dq_runner.model.verdict import Verdict
from dq_runner.settings.caller import Source
from dq_runner.settings.config_file import DEFAULT_NAME
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.command import command, project_here
from dq_runner.workflows.monitoring.rules import stated_overrides
from dq_runner.workflows.monitoring.tables import monitored_tables, names_tables
from dq_runner.workflows.steps.conclusions import judge
from dq_runner.workflows.steps.measurement import measure_tables
from dq_runner.workflows.steps.project_settings import parse_projects
from dq_runner.workflows.steps.records import Run, begin, finish
from dq_runner.workflows.steps.work import Work, work_on


@command
def monitor(rules: str | Path | None = None, *, options: MeasureOptions) -> Verdict:
    """Finds what is unusual in the newest bucket of `table`, of each table of `schema`, or of `data`.

    `rules` is a dbt project, whose tables are monitored, or a file like dq.yml, whose monitors are run.
    """
    if not isinstance(rules, str | Path | None):
        raise DqError("monitor() takes one dbt project or one dq.yml. A frame is given as `data=`.")
    return judge(partial(watch, options, None if rules is None else str(rules)), options)


def watch(options: MeasureOptions, address: str | None = None) -> Run:
    options = _without_outranked_tables(options, address)
    read = address or _implied_rules(options)
    sources, folders = read_all([read], options.read) if read else ([], [])
    _refuse_misplaced(options, is_project=bool(folders))
    for parsed in parse_projects(folders, options):
        from dq_runner.workflows.monitoring.project import watch_project

        return watch_project(parsed, options)
    work = work_on(monitored_tables(next(iter(sources), None), options, has_own_data=not address), options)
    report, past = begin(work)
    report = replace(report, inventory=None)  # a table that has no monitor is still one of its file's
    return finish(_with_settings(measure_tables(report, work, past), work), work, past)


def _with_settings(report: Report, work: Work) -> Report:
    """History keeps what came from options, since nothing else could say how to run these monitors again."""
    options, of_options = work.options, {key for source in work.sources if not source.address for key in source.keys}
    named = set(map(TableName.parse, options.monitor.tables))

    def settings_of(subject: Subject) -> RunSettings:
        if subject.key not in of_options:
            return RunSettings(is_of_monitor=True, overrides=stated_overrides(options))
        if subject.data or not subject.table:
            return RunSettings(is_of_monitor=True)
        name = TableName(subject.database, subject.schema, subject.table)
        table, schema = ".".join(map(quoted, name.parts)), None if name in named else options.monitor.schema
        return RunSettings(is_of_monitor=True, monitor=subject.rules[0].parameters, table=table, schema=schema)

    settings = {subject.key: settings_of(subject) for subject in work.subjects}
    return replace(report, subjects=tuple(replace(one, settings=settings[one.key]) for one in report.subjects))


def _without_outranked_tables(options: MeasureOptions, address: str | None) -> MeasureOptions:
    """The `table` and `schema` of dq.yml give way to tables or data that are named, and to another rule file."""
    caller, wanted = options.caller, options.monitor
    is_named = names_tables(options) or (bool(options.data) and not caller.is_from_file("data"))
    usual = Path(options.config or DEFAULT_NAME).resolve()
    is_other_file = address and Path(file_in_own_format(address) or address).resolve() != usual

    def gives_way(name: str) -> bool:
        is_usual = caller.sources.get(name) in (Source.SECTION, Source.TOP_OF_FILE)
        return bool((is_named and caller.is_from_file(name)) or (is_other_file and is_usual))

    tables, schema = () if gives_way("table") else wanted.tables, None if gives_way("schema") else wanted.schema
    return replace(options, monitor=replace(wanted, tables=tables, schema=schema))


def _implied_rules(options: MeasureOptions) -> str | None:
    """The current folder's project, for a selection or if nothing else is named. Files alone need nothing of dq.yml."""
    is_selecting = any(map(options.caller.is_stated, ("select", "exclude_nodes", "selector")))
    names_nothing = not (options.caller.own_rules or options.data or options.monitor.tables or options.monitor.schema)
    if (is_selecting or names_nothing) and (project := project_here()):
        return str(Path(project, "dbt_project.yml"))
    return options.caller.own_rules if names_tables(options) or not options.data else None


def _refuse_misplaced(options: MeasureOptions, *, is_project: bool) -> None:
    for name, value in (("table", options.monitor.tables), ("schema", options.monitor.schema)):
        if is_project and value and not options.caller.is_ambient(name):
            raise DqError(f"--{name} does not apply to a dbt project. Choose its tables with --select.")
    for name in ("select", "exclude_nodes", "selector"):
        if not is_project and options.caller.is_stated(name):
            raise DqError(
                f"--{name.replace('_', '-')} is for a dbt project. Name its folder, or choose tables with --table, "
                "--schema and --exclude-table."
            )
