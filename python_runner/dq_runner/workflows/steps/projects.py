"""The part of a run that has dbt projects tested."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from datetime import datetime
from typing import TYPE_CHECKING

from dq_runner.dbt.manifest import Manifest, Node, is_dq_test
from dq_runner.dbt.parser import Parsed
from dq_runner.dbt.project import target_of
from dq_runner.dbt.relation_names import table_named
from dq_runner.errors import DqError
from dq_runner.formats.reading import refuse_unmatched
from dq_runner.formats.selection import refuse_misspelt, select_results
from dq_runner.history.runs import Past
from dq_runner.limits import TimedOut
from dq_runner.macros.host import MacroHost, without_database
from dq_runner.model.report import Report, SubjectReport
from dq_runner.model.rules import Subject
from dq_runner.settings.options import MeasureOptions, ProfileOptions, ReadOptions
from dq_runner.wording import some_of
from dq_runner.workflows.steps.measurement import measure_subjects
from dq_runner.workflows.steps.project_settings import hidden_by
from dq_runner.workflows.steps.work import Work

if TYPE_CHECKING:
    from dq_runner.dbt.reports import ProjectReport, Reporter
    from dq_runner.dbt.test_run import Testing

_MOST_NAMES = 5


class NothingChanged(DqError):
    """A comparison with an earlier state selected no test, which is what it should do when nothing has changed."""


def test_projects(report: Report, work: Work, past: Past) -> Report:
    """The report with the selected results of these projects' tests and freshness checks."""
    projects, read = work.projects, work.options.read
    keys = [key for source in work.sources for key in source.keys]
    chosen = [choose_tests(parsed, read) for parsed in projects]
    if read.is_scoped:
        keys += [key for one in projects for test in one.selected if (key := _subject_key(test, one.manifest))]
    tested: list[SubjectReport] = []
    for parsed, (tests, notices) in zip(projects, chosen, strict=True):
        sources, of_sources = _choose_sources(parsed, read)
        if not sources:
            _refuse_empty_selection(parsed, tests, notices)
        report = report.with_notices([*parsed.notices, *notices, *of_sources])
        if not (tests or sources):
            continue
        found, summary = _test_project(parsed, tests, sources, report, work.options, past)
        report = with_rest_of_project(report.with_notices(summary), found, parsed, read)
        for subject in found.subjects:
            keys.append(subject.key)
            if not read.is_scoped or read.scopes_of(subject.key):
                tested.append(replace(subject, lifecycle=work.options.lifecycle or subject.lifecycle))
    refuse_unmatched(read, keys)
    selected = _select(tested, read) if read.filters and tested else tested
    if selected or work.located:
        refuse_misspelt(work.sources, read.filters, tested)
    return replace(report, subjects=tuple(selected))


def _select(subjects: Sequence[SubjectReport], read: ReadOptions) -> list[SubjectReport]:
    from dq_runner.dbt.reports import with_selected_results

    return [
        with_selected_results(subject, selected)
        for subject in subjects
        for selected in select_results([subject], read.filters)
    ]


def with_rest_of_project(report: Report, found: "ProjectReport", parsed: Parsed, read: ReadOptions) -> Report:
    """Adds the subjects that have no result. Only a run that nothing has narrowed says what else the project holds."""
    if read.is_scoped or read.filters:
        return replace(report, unmeasured=(*report.unmeasured, *(one for one in found.unmeasured if one.omitted_rules)))
    inventory = found.inventory.beside(report.inventory) if found.inventory else report.inventory
    report = replace(report, inventory=inventory, unmeasured=(*report.unmeasured, *found.unmeasured))
    names = [key.split(".", 2)[2] for key in found.untested_models]
    if not (names and parsed.project.options.all_tests):
        return report
    counted = "1 model has" if len(names) == 1 else f"{len(names):,} models have"
    rest = " --format json lists them all." if len(names) > _MOST_NAMES else ""
    return report.with_notices([f"{counted} no data test: {some_of(names, _MOST_NAMES)}.{rest}"])


def prepare(
    parsed: Parsed, report: Report, options: MeasureOptions, past: Past, progress: Callable[[str], None]
) -> tuple["Testing", "Reporter"]:
    """What runs a project's tests under these options, and what makes subjects of their outcomes."""
    from dq_runner.dbt.measurement import RuleSettings
    from dq_runner.dbt.reports import Reporter
    from dq_runner.dbt.test_run import Testing

    settings = parsed.settings
    profile = asdict(options.profile) | {
        "full": options.profile.full or settings.is_on("dq_profile"),
        "values": options.profile.values or settings.is_on("dq_profile_values"),
        "exclude": [*options.profile.exclude, *hidden_by(settings)],
    }
    for_hook = {name: getattr(report, name) for name in ("run_id", "load_id", "as_of", "environment")}
    for_hook["lifecycle"] = options.lifecycle
    rules = RuleSettings(past, profile, options.show_rows, options.key, options.dry_run, options.explain)
    reporter = Reporter(parsed, past, bool(profile["exclude"]), past["is_kept"] and not options.dry_run)
    return Testing(parsed, rules, for_hook, progress), reporter


def _test_project(
    parsed: Parsed, tests: Sequence[Node], sources: Sequence[Node], report: Report, options: MeasureOptions, past: Past
) -> tuple["ProjectReport", list[str]]:
    from dq_runner.dbt import guarded, run_results, state, test_run

    progress = options.caller.display.progress
    steps, reporter = prepare(parsed, report, options, past, lambda name: progress(name, len(tests)))
    checked = steps.check_freshness(sources)
    is_within_dbt = tests and not options.dry_run and steps.can_borrow and steps.reason_to_run_within_dbt
    outcomes = guarded.GuardedTests(steps, reporter).run(tests) if is_within_dbt else steps.run(tests)
    found = steps.report(reporter, outcomes, checked)
    subjects, notices = with_rows(list(found.subjects), steps, options)
    subjects = _with_profiles(subjects, steps, options) if options.profile.full else subjects
    if options.dbt.writes_artifacts and tests and not options.dry_run:
        run_results.write_run_results(parsed, outcomes, datetime.fromisoformat(report.started_at or ""))
        state.note_vars(parsed)
    if tests and (options.dbt.all_tests or options.dbt.has_selection):
        notices.append(test_run.summary(outcomes, is_dry_run=options.dry_run))
    return replace(found, subjects=subjects), notices


def _with_profiles(subjects: list[SubjectReport], steps: "Testing", options: MeasureOptions) -> list[SubjectReport]:
    """dq's tests take a profile in their scan. A table that has only other tests is read once more for it."""
    bare = {}
    for subject in (one for one in subjects if not one.profile and not options.dry_run):
        if name := table_named(subject.table):
            bare[subject.key] = Subject(subject.key, (), name.name, name.schema, database=name.database)
    if not bare:
        return subjects
    target, wanted = target_of(steps.parsed.project), ProfileOptions(**steps.rules.profile)
    measured = measure_subjects([(one, target) for one in bare.values()], replace(options, profile=wanted), None)
    profiles = {one.key: one.profile for one in measured}
    return [replace(one, profile=profiles.get(one.key, one.profile)) for one in subjects]


def with_rows(
    subjects: list[SubjectReport], steps: "Testing", options: MeasureOptions
) -> tuple[list[SubjectReport], list[str]]:
    """Adds the columns, failing rows and explanations that were asked for. A verdict stands without them."""
    from dq_runner.dbt import failing_rows

    hidden, manifest = list(steps.rules.profile["exclude"]), steps.parsed.manifest
    shows_rows = options.show_rows and any(
        failing_rows.lacks_rows(one) for subject in subjects for one in subject.results
    )
    explains = options.explain and any(
        failing_rows.lacks_explanation(one, own, manifest) for own in subjects for one in own.results
    )
    completed, notices = list(subjects), []
    with steps.connected() if shows_rows or explains or options.profile.exclude else nullcontext() as host:
        if not isinstance(host, MacroHost):
            return subjects, []
        for index, subject in enumerate(subjects):
            if subject.build in ("held back", "failed", "skipped"):  # its table does not have the rows that were tested
                continue
            try:
                completed[index] = subject = failing_rows.with_columns(subject, host) if hidden else subject
                if shows_rows:
                    subject = failing_rows.with_failing_rows(subject, host, options.show_rows, options.key, hidden)
                completed[index] = (
                    failing_rows.with_explanations(subject, host, hidden, manifest) if explains else subject
                )
            except TimedOut:
                raise
            except DqError as error:
                notices.append(f"The rows of {subject.key} cannot be shown: {str(error).rstrip('.')}.")
    return completed, notices


def choose_tests(parsed: Parsed, read: ReadOptions) -> tuple[list[Node], list[str]]:
    """The tests to run, and notices of those that are not. A table outside --subject is not read at all."""
    options, manifest = parsed.project.options, parsed.manifest
    in_scope = [
        test
        for test in parsed.selected
        if not read.is_scoped or not (key := _subject_key(test, manifest)) or read.scopes_of(key)
    ]
    lost = [] if options.has_selection else manifest.lost_tests()
    said = [
        f"{test['original_file_path']}: the test {test['name']} names a table that is missing or disabled."
        for test in lost
    ]
    if problems := [f"{text} Correct it." for test, text in zip(lost, said, strict=True) if is_dq_test(test)]:
        raise DqError(*problems)
    if options.all_tests or options.has_selection:
        return in_scope, [f"{text} dbt leaves it out." for text in said]
    own = [test for test in in_scope if is_dq_test(test)]
    if not (others := len(in_scope) - len(own)):
        return own, []
    left_out = "1 test that is not dq's was" if others == 1 else f"{others} tests that are not dq's were"
    return own, [f"{left_out} left out, by --no-all-tests."]


def _choose_sources(parsed: Parsed, read: ReadOptions) -> tuple[list[Node], list[str]]:
    """The sources whose freshness is to be checked, and a notice if that was asked for and there are none."""
    if not parsed.project.options.freshness:
        return [], []
    from dq_runner.dbt.freshness import chosen_sources

    sources = [one for one in chosen_sources(parsed) if not read.is_scoped or read.scopes_of(one["unique_id"])]
    return sources, [] if sources else [
        "--freshness checked nothing: no selected source has warn_after or error_after."
    ]


def _subject_key(test: Node, manifest: Manifest) -> str | None:
    """None if it takes Jinja to say."""
    return without_database().subject_of_test(test, manifest.sources)


def _refuse_empty_selection(parsed: Parsed, tests: Sequence[Node], notices: Sequence[str]) -> None:
    options = parsed.project.options
    if options.has_selection and not parsed.selected:
        if options.state and any(method in part for part in options.select for method in ("state:", "result:")):
            raise NothingChanged(f"Nothing was selected: no test differs from {options.state}.")
        raise DqError("Nothing was selected: dbt finds no test for this selection. `dbt ls` shows what it selects.")
    if not tests and notices:
        raise DqError(f"Nothing was selected: {parsed.project.folder} has no dq test to run.", *notices)
