"""Has the macros measure subjects, one database after another."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from dq_runner.connections import MEMORY, Connection
from dq_runner.data.scratch_tables import Located
from dq_runner.errors import DqError, choices
from dq_runner.macros.host import MacroHost, open_host, without_database
from dq_runner.macros.requests import in_own_sql, request, rule_ids, rules_by_key
from dq_runner.model.report import Result, SubjectReport
from dq_runner.model.rules import Subject
from dq_runner.settings.options import Progress, ScanOptions


def measure_subjects(
    located: Sequence[Located], options: ScanOptions, past: Mapping[str, Any], progress: Progress
) -> list[SubjectReport]:
    """A report for each subject, in the order given. One that has no connection has an `error` that says why.

    Such a subject still goes through the macros, which name what else is wrong with its rules.
    """
    batches: dict[Connection, dict[int, Subject]] = {}
    for index, (subject, connection) in enumerate(located):
        batches.setdefault(connection or MEMORY, {})[index] = subject

    def measure_on(connection: Connection, subjects: Mapping[int, Subject]) -> dict[int, SubjectReport]:
        with open_host(connection) as host:
            return _measure(host, subjects, options, past, lambda key: progress(key, len(located)))

    reports: dict[int, SubjectReport] = {}
    for connection, subjects in batches.items():
        try:
            reports |= measure_on(connection, subjects)
        except DqError as error:
            reports |= measure_on(MEMORY, {index: replace(one, error=str(error)) for index, one in subjects.items()})
    return [reports[index] for index in range(len(located))]


def refuse_unknown_columns(excluded: Sequence[str], reports: Sequence[SubjectReport]) -> None:
    """A misspelt --exclude would leave the column in. It may be meant for a table that could not be read."""
    if not excluded or any(report.error for report in reports) or all(report.columns is None for report in reports):
        return
    names = list(dict.fromkeys(name for report in reports for name in report.columns or ()))
    if unknown := [one for one in excluded if not without_database().call("names_matching", names, [one])]:
        raise DqError(*(f"--exclude {one}: there is no such column. {choices(one, names)}" for one in unknown))


def default_dimensions() -> dict[str, str]:
    """Each rule type's dimension, as the macros declare it."""
    return {name: declared["dimension"] for name, declared in without_database().call("rule_types").items()}


def _measure(
    host: MacroHost,
    subjects: Mapping[int, Subject],
    options: ScanOptions,
    past: Mapping[str, Any],
    on_done: Callable[[str], None],
) -> dict[int, SubjectReport]:
    indexes, own = list(subjects), [in_own_sql(subject, host) for subject in subjects.values()]
    requests = [request(subject, host.connection) | _settings(subject, options, past) for subject in own]
    reports = {}
    for position, answer in host.read_each("measure", requests, options.threads or 4):
        subject = subjects[indexes[position]]
        if isinstance(answer, BaseException):
            answer = host.call("measure", requests[position] | {"error": f"The table could not be measured: {answer}"})
        report = _report(subject, answer, bool(options.profile.exclude))
        reports[indexes[position]] = replace(report, engine=host.engine.name)
        on_done(subject.key)
    return reports


def _settings(subject: Subject, options: ScanOptions, past: Mapping[str, Any]) -> dict[str, Any]:
    """What the macro `measure` takes beside the subject itself."""
    file = subject.data and subject.data.path
    return {
        "profile": asdict(options.profile) | {"exclude": [*options.profile.exclude, *subject.masked]},
        "past": {**past, **past.get("subjects", {}).get(subject.key, {})},
        "scan_scope": asdict(options.less) | {"for_every_rule": subject.scope_covers_every_rule, "file": file},
        "dry_run": options.dry_run,
        "explain": options.explain,
        "show_rows": options.show_rows,
        "reopen": None if options.load_rules is None else rule_ids(subject, options.load_rules),
    } | ({"key": options.key} if options.key else {})


def _report(subject: Subject, answer: dict[str, Any], hides_columns: bool) -> SubjectReport:
    results = []
    for key, rule in rules_by_key(subject.rules).items():
        further = answer["results"][key].pop("further", ())
        result = Result(**answer["results"][key], citation=rule.citation)
        if result.status == "error" and rule.origin and rule.origin not in result.message and not answer["error"]:
            place = f" (In {rule.origin}.)"
            result = replace(result, message=result.message + place, detail=result.detail and result.detail + place)
        elif result.status == "error" and subject.error_detail and not (subject.masked or hides_columns):
            result = replace(result, detail=f"{result.message} Details: {subject.error_detail}.")
        results += [result, *(Result(**found, citation=rule.citation) for found in further)]
    results += [Result(**found) for found in answer["cast_results"]]
    results = [replace(one, audience={"owners": subject.owners}) for one in results] if subject.owners else results
    return SubjectReport(
        subject.key,
        answer["row_count"],
        tuple(results),
        sample_percent=subject.sample,
        asset=subject.asset,
        contract=subject.contract,
        seconds=answer["seconds"],
        table=answer["table"],
        where=subject.where,
        profile=tuple(answer["profile"]),
        error=answer["error"],
        statements=answer["statements"],
        columns=None if answer["error"] else tuple(answer["columns"]),
    )
