"""`suggest`: profiles subjects, proposes rules for them, and tries those on the same data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from dq_runner.data.scratch_tables import Located, staged
from dq_runner.dbt.parser import Parsed
from dq_runner.errors import DqError
from dq_runner.files import write_text
from dq_runner.formats.detection import refuse_unmatched
from dq_runner.model.rules import DeclaredColumn, Subject
from dq_runner.settings.commands import SuggestOptions
from dq_runner.settings.options import MeasureOptions
from dq_runner.suggestions.formats import FORMATS
from dq_runner.suggestions.projects import is_tested_already, tables_of
from dq_runner.suggestions.proposals import MOST_CATEGORIES, propose
from dq_runner.workflows.command import Addresses, command, listed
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
    subjects = propose_rules(rules, options, notices.append)
    if any(subject.data and subject.data.options for subject in subjects):
        notices.append("The file was read with options that the rules do not hold. Pass --data-option to `gate` too.")
    if options.format == "dbt" and any(subject.data for subject in subjects):
        notices.append(
            "These are tests for a dbt project. For a file that `gate` and `split` read, pass --format odcs."
        )
    text = FORMATS[options.format](subjects)
    if options.output:
        write_text(options.output, text, replace=False)
    return Suggestions(subjects, text, list(map(options.caller.in_own_words, notices)))


def propose_rules(
    rules: Addresses, options: MeasureOptions, note: Callable[[str], None] = lambda text: None
) -> list[Subject]:
    """A proposal is kept only if it passes on the data. `note` is told how a file was read, such as which sheet."""
    options = replace(options, read=replace(options.read, keep_empty=True))
    sources, folders = read_sources(listed(rules), options)
    if folders and (sources or len(folders) > 1):
        raise DqError(f"{folders[0]}: suggest takes a dbt project on its own. Leave out the other rules.")
    for parsed in parse_projects(folders, options):
        return _for_project(parsed, options)
    refuse_unmatched(options.read, [key for source in sources for key in source.keys])
    located = [(replace(subject, rules=(), pipeline=None), place) for subject, place in locate(sources, options)]
    with staged(located) as (opened, notices):
        for notice in notices:
            note(notice)
        return _tried(opened, options)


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
