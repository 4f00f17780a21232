"""Has the macros measure subjects, one database after another."""

import fnmatch
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from difflib import get_close_matches
from functools import partial
from typing import Any

from dq_runner.connections import MEMORY, Connection
from dq_runner.data.scratch_tables import Located, staged
from dq_runner.errors import DqError, choices
from dq_runner.formats.selection import refuse_empty
from dq_runner.history.runs import Past
from dq_runner.macros.host import MacroHost, open_host, without_database
from dq_runner.macros.requests import in_own_sql, request, rule_ids, rules_by_key
from dq_runner.model.report import Report, Result, SubjectReport
from dq_runner.model.rules import Rule, Subject
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.steps.origins import origins, rule_files
from dq_runner.workflows.steps.work import Work


def measure_tables(report: Report, work: Work, past: Past) -> Report:
    """The report with the subjects of the rule files."""
    if not report.subjects and not work.located:
        refuse_nothing_selected(work)
    with staged(work.located, work.warehouse) as (opened, notices):
        return add_measured(
            report.with_notices(dict.fromkeys(notices)), work, measure_subjects(opened, work.options, past)
        )


def refuse_nothing_selected(work: Work) -> None:
    refuse_empty(work.sources, work.options.read.filters)
    files = ", ".join(one for one in work.addresses if isinstance(one, str)) or "the list"
    raise DqError(f"Nothing was selected: there is no enabled rule in {files} within the scope given.")


def add_measured(report: Report, work: Work, measured: Sequence[SubjectReport]) -> Report:
    """Each subject is marked with the rules that it was measured by, so that history can tell when they change."""
    origin_of, file_of = origins(work.sources, work.options.read), rule_files(work.sources)
    marked = [
        replace(
            _with_rule_keys(found, subject),
            has_all_rules=bool(found.results) and _omitted_rules(subject) == (),
            rule_keys=" ".join(map(Rule.fingerprint, subject.rules)),
            omitted_rules=_omitted_rules(subject),
            rule_sets=tuple(work.options.read.rule_sets),
            is_filtered=bool(work.options.where),
            origin=origin_of.get(subject.key),
            rules_from=file_of.get(subject.key),
        )
        for subject, found in zip(work.subjects, measured, strict=True)
    ]
    refuse_unknown_columns(work.options, [*report.subjects, *marked])
    return replace(report, subjects=(*report.subjects, *marked))


def _omitted_rules(subject: Subject) -> tuple[str, ...] | None:
    """None if they are not known, because an entry that could not be read may be any rule."""
    if any(rule.error and rule.type == "UNKNOWN" for rule in subject.rules):
        return None
    return tuple(rule.fingerprint(is_exact=True) for rule in subject.omitted_rules)


def _with_rule_keys(report: SubjectReport, subject: Subject) -> SubjectReport:
    """`measure_subjects` gives each result the key of its rule in `rules_by_key`. That becomes the fingerprint of the rule
    as its file has it, before a file was loaded for it or its SQL was translated."""
    keys = {key: rule.fingerprint(is_exact=True) for key, rule in rules_by_key(subject.rules).items()}
    results = [replace(one, rule_key=keys.get(one.rule_key or "")) for one in report.results]
    return replace(report, results=tuple(results))


def measure_subjects(
    located: Sequence[Located], options: MeasureOptions, past: Past | None, load_rules: Sequence[str] | None = None
) -> list[SubjectReport]:
    """A report for each subject, in the order given. One that has no connection has an `error` that says why.

    Such a subject still goes through the macros, which name what else is wrong with its rules. A split gives the ids
    of its own rules as `load_rules`, and rows that come from a quarantine are then judged without its columns.
    """
    batches: dict[Connection, dict[int, Subject]] = {}
    for index, (subject, connection) in enumerate(located):
        batches.setdefault(connection or MEMORY, {})[index] = subject

    settings = partial(_settings, options=options, past=past or {}, load_rules=load_rules)

    def measure_on(connection: Connection, subjects: Mapping[int, Subject]) -> dict[int, SubjectReport]:
        with open_host(connection) as host:
            return _measure(host, subjects, options, settings, len(located))

    reports: dict[int, SubjectReport] = {}
    for connection, subjects in batches.items():
        try:
            reports |= measure_on(connection, subjects)
        except DqError as error:
            reports |= measure_on(MEMORY, {index: replace(one, error=str(error)) for index, one in subjects.items()})
    return [reports[index] for index in range(len(located))]


def refuse_unknown_columns(options: MeasureOptions, reports: Sequence[SubjectReport]) -> None:
    """A misspelt --exclude would leave the column in. It may be meant for a table that could not be read.

    A name that is excluded for all commands may also be meant for another run, unless it is close to one of these columns.
    """
    excluded = options.profile.exclude if options.caller.checks_columns else ()
    if (
        not excluded
        or any(one.error or one.columns == () for one in reports)
        or all(report.columns is None for report in reports)
    ):
        return
    names = list(dict.fromkeys(name for report in reports for name in report.columns or ()))
    unknown = [one for one in excluded if not without_database().names_matching(names, [one])]
    unknown = [one for one in unknown if one not in options.caller.shared_columns or _looks_misspelt(one, names)]
    if unknown:
        raise DqError(*(f"--exclude {one}: there is no such column. {choices(one, names)}" for one in unknown))


def _looks_misspelt(excluded: str, names: Sequence[str]) -> bool:
    """Several names in one, as in "email, phone", count too."""
    known = [name.lower() for name in names]
    parts = [excluded.lower(), *re.split(r"[\s,;]+", excluded.lower())]
    return any(get_close_matches(part, known, cutoff=0.75) or fnmatch.filter(known, part) for part in parts)


def _measure(
    host: MacroHost,
    subjects: Mapping[int, Subject],
    options: MeasureOptions,
    settings: Callable[[Subject], dict[str, Any]],
    total: int,
) -> dict[int, SubjectReport]:
    indexes, own = list(subjects), [in_own_sql(subject, host) for subject in subjects.values()]
    requests = [request(subject, host.connection) | settings(subject) for subject in own]
    reports = {}
    for position, answer in host.each(host.in_transaction.measure, requests, options.threads or 4):
        subject = subjects[indexes[position]]
        if isinstance(answer, BaseException):
            answer = host.macros.measure(requests[position] | {"error": f"The table could not be measured: {answer}"})
        report = _report(subject, answer, bool(options.profile.exclude))
        reports[indexes[position]] = replace(report, engine=host.engine.name)
        options.caller.display.progress(subject.key, total)
    return reports


def _settings(
    subject: Subject, options: MeasureOptions, past: Mapping[str, Any], load_rules: Sequence[str] | None
) -> dict[str, Any]:
    """What the macro `measure` takes beside the subject itself."""
    file = subject.data and subject.data.path
    less = replace(options.less, sample=None) if options.less.sample == 100 else options.less
    return {
        "profile": asdict(options.profile) | {"exclude": [*options.profile.exclude, *subject.masked]},
        "past": {**past, **past.get("subjects", {}).get(subject.key, {})},
        "scan_scope": asdict(less) | {"for_every_rule": subject.scope_covers_every_rule, "file": file},
        "read_from": subject.read_from,
        "dry_run": options.dry_run,
        "explain": options.explain,
        "show_rows": options.show_rows,
        "reopen": None if load_rules is None else rule_ids(subject, load_rules),
    } | ({"key": options.key} if options.key else {})


def _report(subject: Subject, answer: dict[str, Any], hides_columns: bool) -> SubjectReport:
    results = []
    for key, rule in rules_by_key(subject.rules).items():
        further = answer["results"][key].pop("further", ())
        result = Result(**answer["results"][key], citation=rule.citation, rule_key=key)
        result = replace(result, variable_filter=rule.where) if rule.has_variable_filter else result
        if result.status == "error" and rule.origin and rule.origin not in result.message and not answer["error"]:
            place = f" (In {rule.origin}.)"
            result = replace(result, message=result.message + place, detail=result.detail and result.detail + place)
        elif result.status == "error" and subject.error_detail and not (subject.masked or hides_columns):
            result = replace(result, detail=f"{result.message} Details: {subject.error_detail}.")
        results += [result, *(Result(**found, citation=rule.citation, rule_key=key) for found in further)]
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
        location=answer["location"],
        read_from=subject.read_from,
        table_rows=answer["table_rows"],
        table_version=answer["table_version"],
        columns=None if answer["error"] else tuple(answer["columns"]),
    )
