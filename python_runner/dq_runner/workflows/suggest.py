"""`suggest`: profiles subjects, proposes rules for them, and tries those on the same data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from dq_runner.data.scratch_tables import Located, staged
from dq_runner.data.warehouse import table_for
from dq_runner.dbt.parser import Parsed
from dq_runner.errors import DqError
from dq_runner.files import write_text
from dq_runner.formats.reading import refuse_unmatched
from dq_runner.formats.source import Given
from dq_runner.model.rules import DeclaredColumn, Subject
from dq_runner.settings.commands import SuggestOptions
from dq_runner.settings.options import MeasureOptions
from dq_runner.suggestions import monitors
from dq_runner.suggestions.dbt_tests import has_own_test
from dq_runner.suggestions.formats import FORMATS, as_nodes
from dq_runner.suggestions.projects import is_tested_already, tables_of
from dq_runner.suggestions.proposals import MOST_CATEGORIES, propose
from dq_runner.workflows.command import Addresses, command, listed, project_here, rules_for_a_look
from dq_runner.workflows.steps.conclusions import refuse_existing_output
from dq_runner.workflows.steps.measurement import measure_subjects, refuse_unknown_columns
from dq_runner.workflows.steps.project_settings import parse_projects
from dq_runner.workflows.steps.subjects import locate, read_sources


@dataclass(frozen=True, slots=True)
class Suggestions:
    subjects: Sequence[Subject]
    """Each with proposed rules in place of its own."""
    text: str
    """The same as a file of the format that was asked for."""
    notices: Sequence[str]


@command
def suggest(rules: Addresses = (), *, options: SuggestOptions) -> Suggestions:
    """Proposes rules for `table` or `data`, for the rules' subjects, or for a dbt project's models."""
    refuse_existing_output(options)
    notices: list[str] = []
    given = rules_for_a_look(rules, options)
    if not (given or options.table or options.data):
        given = listed(project_here() or ())
    subjects, project = _proposed(given, options, notices.append, with_monitors=options.format in ("", "dq"))
    if any(subject.data and subject.data.options for subject in subjects):
        notices.append("The file was read with options that the rules do not hold. Pass --data-option to `gate` too.")
    if project and options.format in ("", "dbt"):
        has_package = "macro.dq.test_rules" in project.manifest.macros
        subjects = subjects if has_package else _with_dbts_own_tests(subjects, notices.append)
        text = as_nodes(subjects, has_package=has_package)
    else:
        text = FORMATS[options.format or "dq"](subjects)
    if options.output:
        write_text(options.output, text, replace=False)
    return Suggestions(subjects, text, list(map(options.caller.in_own_words, notices)))


def propose_rules(rules: Addresses, options: MeasureOptions) -> list[Subject]:
    """A proposal is kept only if it passes on the data."""
    return _proposed(listed(rules), options, lambda notice: None)[0]


def _proposed(
    rules: Sequence[Given], options: MeasureOptions, note: Callable[[str], None], *, with_monitors: bool = False
) -> tuple[list[Subject], Parsed | None]:
    """With the dbt project, if it is for one. `note` is told how a file was read, such as which sheet."""
    options = replace(options, read=replace(options.read, keep_empty=True))
    sources, folders = read_sources(rules, options)
    if folders and (sources or len(folders) > 1):
        raise DqError(f"{folders[0]}: suggest takes a dbt project on its own. Leave out the other rules.")
    for parsed in parse_projects(folders, options):
        return _for_project(parsed, options), parsed
    refuse_unmatched(options.read, [key for source in sources for key in source.keys])
    located = [(replace(subject, rules=(), pipeline=None), place) for subject, place in locate(sources, options)]
    with staged(located) as (opened, notices):
        for notice in notices:
            note(notice)
        own_names = {subject.key: table_for(subject) for subject, _ in located}  # a frame's view may have another
        subjects = _tried(opened, options)
        places = {subject.key: place for subject, place in opened}
        if with_monitors:
            subjects = [_with_monitor((one, places[one.key]), note) for one in subjects]
        return [replace(one, table=own_names[one.key]) for one in subjects], None


def _with_monitor(located: Located, note: Callable[[str], None]) -> Subject:
    """Adds a monitor if rows come regularly and it has no finding. If it has one, `note` is told."""
    subject, place = located
    for bucket in monitors.BUCKETS if monitors.has_times(subject) else ():
        tried = monitors.trial(subject, bucket)
        result = measure_subjects([(tried, place)], MeasureOptions(), None)[0].results[0]
        if result.time_field and result.status == "pass":
            return replace(subject, rules=(*subject.rules, monitors.proposal(tried, result)))
        if result.time_field and result.is_finding:
            note(
                f"{subject.key} could have {{type: monitor, time_field: {result.time_field}, bucket: {bucket}}}, "
                f"but that would warn: {result.message}."
            )
        if result.time_field:
            break
    return subject


def _with_dbts_own_tests(subjects: Sequence[Subject], note: Callable[[str], None]) -> list[Subject]:
    kept = [replace(one, rules=tuple(filter(has_own_test, one.rules))) for one in subjects]
    if left := sum(len(one.rules) for one in subjects) - sum(len(one.rules) for one in kept):
        note(
            f"dbt has no test of its own for {left} further rules. To get those too, add the package dq to the project."
        )
    return [subject for subject in kept if subject.rules]


def _for_project(parsed: Parsed, options: MeasureOptions) -> list[Subject]:
    """What the project's tests already check is not proposed again."""
    located = tables_of(
        replace(parsed, project=replace(parsed.project, folder=parsed.project.folder.resolve())), options.read
    )
    subjects = _tried(located, options)
    subjects = [
        replace(one, rules=tuple(rule for rule in one.rules if not is_tested_already(rule, one, parsed)))
        for one in subjects
    ]
    return [subject for subject in subjects if subject.rules]


def _tried(located: Sequence[Located], options: MeasureOptions) -> list[Subject]:
    every_column = replace(options.profile, full=True, values=True, top=MOST_CATEGORIES)
    profiles = measure_subjects(located, replace(options, profile=every_column), None)
    if problems := [problem for report in profiles if (problem := report.error or report.profile_problem)]:
        raise DqError(*problems)
    refuse_unknown_columns(options, profiles)
    proposed = [
        (
            replace(
                subject,
                rules=tuple(propose(profile, subject.table or "")),
                columns={column["field"]: DeclaredColumn(kind=column["kind"]) for column in profile.profile},
                schema=subject.schema or (place.default_schema if place else None),
            ),
            place,
        )
        for (subject, place), profile in zip(located, profiles, strict=True)
    ]
    passing = [
        replace(
            subject,
            rules=tuple(
                rule for rule, result in zip(subject.rules, tried.results, strict=False) if result.status == "pass"
            ),
        )
        for (subject, _), tried in zip(proposed, measure_subjects(proposed, MeasureOptions(), None), strict=True)
    ]
    if not any(subject.rules for subject in passing):
        raise DqError("There are no rows to propose rules from. Load some, or widen --where.")
    return [subject for subject in passing if subject.rules]
