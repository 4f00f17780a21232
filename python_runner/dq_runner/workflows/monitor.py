"""The subjects of `dq-run monitor`: tables that have no rule but MONITOR."""

from dataclasses import asdict

from dq_runner.errors import DqError
from dq_runner.formats.given_data import bare_subject, named_files
from dq_runner.macros.host import open_host
from dq_runner.model.rules import Rule, Subject, TableName
from dq_runner.settings.options import LocateOptions, MonitorOptions


def monitored_subjects(monitor: MonitorOptions, options: LocateOptions) -> tuple[Subject, ...]:
    stated = asdict(monitor) | {"time_field": monitor.time_field or "auto", "exclude": list(monitor.exclude) or None}
    parameters = {key: value for key, value in stated.items() if key not in ("tables", "schema") and value is not None}
    rules = (Rule("monitor", "MONITOR", parameters=parameters, severity="WARNING"),)
    names = [TableName.parse(table) for table in monitor.tables] + _tables_in(monitor.schema, options)
    subjects = [Subject(".".join(name.parts), rules, name.name, name.schema, database=name.database) for name in names]
    for name, address in named_files(options.data).items():
        subjects.append(Subject(key := name or bare_subject(address).key, rules, key))
    if not subjects:
        raise DqError("There is nothing to monitor. Give --table, --schema or --data.")
    return tuple({subject.key: subject for subject in subjects}.values())


def _tables_in(schema: str | None, options: LocateOptions) -> list[TableName]:
    if schema is None:
        return []
    place = TableName.parse(f"{schema}.table")
    with open_host(options.connections.resolve(None)) as host:
        tables = host.call("stored_columns", {"schema": place.schema, "database": place.database}, "")
    if not tables:
        raise DqError(
            f"--schema {schema}: it has no table that this login can see. Check its name and its letter case."
        )
    return [TableName(place.database, place.schema, name) for name in sorted(tables)]
