"""`monitor`: tables that have no rule but MONITOR."""

from functools import partial

from dq_runner.errors import DqError
from dq_runner.formats.given_data import bare_subject, named_files
from dq_runner.formats.source import RuleSource
from dq_runner.macros.host import open_host
from dq_runner.model.rules import Rule, Subject, TableName
from dq_runner.model.verdict import Verdict
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.command import command
from dq_runner.workflows.steps.conclusions import judge
from dq_runner.workflows.steps.measurement import measure_tables
from dq_runner.workflows.steps.records import Run, begin, finish
from dq_runner.workflows.steps.work import work_on


@command
def monitor(*, options: MeasureOptions) -> Verdict:
    """Finds what is unusual in the newest day, hour or week of `table`, of each table of `schema`, or of `data`."""
    return judge(partial(watch, options), options)


def watch(options: MeasureOptions) -> Run:
    subjects = _monitored_subjects(options)
    work = work_on([RuleSource(subjects, keys=tuple(subject.key for subject in subjects))], options)
    report, past = begin(work)
    return finish(measure_tables(report, work, past), work, past)


def _monitored_subjects(options: MeasureOptions) -> tuple[Subject, ...]:
    rules = (Rule("monitor", "MONITOR", parameters=_parameters(options), severity="WARNING"),)
    names = [TableName.parse(table) for table in options.monitor.tables] + _tables_in_schema(options)
    subjects = [Subject(".".join(name.parts), rules, name.name, name.schema, database=name.database) for name in names]
    for name, address in named_files(options.data).items():
        subjects.append(Subject(key := name or bare_subject(address).key, rules, key))
    if not subjects:
        raise DqError("There is nothing to monitor. Give --table, --schema or --data.")
    return tuple({subject.key: subject for subject in subjects}.values())


def _parameters(options: MeasureOptions) -> dict[str, object]:
    return {
        "time_field": options.monitor.time_field or "auto",
        "bucket": options.monitor.bucket,
        "sensitivity": options.monitor.sensitivity,
        "look_back": options.monitor.look_back,
        **({"exclude": list(options.profile.exclude)} if options.profile.exclude else {}),
        "values": {None: "findings", True: "history", False: "none"}[options.values],
    }


def _tables_in_schema(options: MeasureOptions) -> list[TableName]:
    if (schema := options.monitor.schema) is None:
        return []
    place = TableName.parse(f"{schema}.table")
    with open_host(options.connections.resolve(None)) as host:
        tables = host.macros.stored_columns({"schema": place.schema, "database": place.database}, "")
    if not tables:
        raise DqError(
            f"--schema {schema}: it has no table that this login can see. Check its name and its letter case."
        )
    return [TableName(place.database, place.schema, name) for name in sorted(tables)]
