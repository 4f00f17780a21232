"""Profiles subjects, proposes rules for them, and tries those on the same data."""

from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import replace

from dq_runner.data.scratch_tables import Located, staged
from dq_runner.dbt.parser import Parsed
from dq_runner.errors import DqError
from dq_runner.formats.detection import refuse_unmatched
from dq_runner.model.report import SubjectReport
from dq_runner.model.rules import Subject
from dq_runner.settings.options import MeasureOptions, Progress, ScanOptions
from dq_runner.suggestions.projects import is_tested_already, tables_of
from dq_runner.suggestions.proposals import MOST_CATEGORIES, propose
from dq_runner.workflows.steps.measurement import measure_subjects, refuse_unknown_columns
from dq_runner.workflows.steps.projects import parse_projects
from dq_runner.workflows.steps.subjects import locate, read_sources


def suggest(
    rules: Sequence[str],
    options: MeasureOptions,
    progress: Progress | None = None,
    note: Callable[[str], None] = lambda text: None,
) -> list[Subject]:
    """The subjects with proposed rules in place of their own. A proposal is kept only if it passes on the data.
    `note` is told how a file was read, such as which sheet."""
    options = replace(options, read=replace(options.read, keep_empty=True))
    sources, projects = read_sources(rules, options.for_locating)
    if projects:
        if sources or len(projects) > 1:
            raise DqError(f"{projects[0]}: suggest takes a dbt project on its own. Leave out the other rules.")
        return _for_project(parse_projects(projects, options)[0], options, progress)
    refuse_unmatched(options.read, [key for source in sources for key in source.keys])
    located = [
        (replace(subject, rules=(), pipeline=None), place) for subject, place in locate(sources, options.for_locating)
    ]
    with staged(located) as (opened, notices):
        for notice in notices:
            note(notice)
        return _tried(opened, options, progress)


def _for_project(parsed: Parsed, options: MeasureOptions, progress: Progress | None) -> list[Subject]:
    """What the project's tests already check is not proposed again."""
    located = tables_of(
        replace(parsed, project=replace(parsed.project, folder=parsed.project.folder.resolve())), options.read
    )
    with chdir(parsed.project.folder):  # a view may read files by relative paths
        subjects = _tried(located, options, progress)
    subjects = [
        replace(one, rules=tuple(rule for rule in one.rules if not is_tested_already(rule, one, parsed)))
        for one in subjects
    ]
    return [subject for subject in subjects if subject.rules]


def _tried(located: Sequence[Located], options: MeasureOptions, progress: Progress | None) -> list[Subject]:
    tell = progress or (lambda name, total: None)

    def measure(subjects: Sequence[Located], scan: ScanOptions) -> list[SubjectReport]:
        return measure_subjects(subjects, scan, {}, lambda key, total: tell(key, 2 * len(located)))

    profiles = measure(
        located, ScanOptions(profile=replace(options.profile, full=True, values=True, top=MOST_CATEGORIES))
    )
    if problems := [problem for report in profiles if (problem := report.error or report.profile_problem)]:
        raise DqError(*problems)
    refuse_unknown_columns(options.profile.exclude, profiles)
    proposed = [
        (
            replace(
                subject,
                rules=tuple(propose(profile, subject.table or "")),
                kinds={column["field"]: column["kind"] for column in profile.profile},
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
        for (subject, _), tried in zip(proposed, measure(proposed, ScanOptions()), strict=True)
    ]
    if not any(subject.rules for subject in passing):
        raise DqError("There are no rows to propose rules from. Load some, or widen --where.")
    return [subject for subject in passing if subject.rules]
