"""The part of a run that has dbt projects tested."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dq_runner.dbt.project import Project, run_tests
from dq_runner.errors import DqError
from dq_runner.macro_host.host import Budget
from dq_runner.readers.formats import refuse_unmatched
from dq_runner.readers.selection import select_results, unmatched
from dq_runner.report import Report, SubjectReport
from dq_runner.run.options import MeasureOptions, Progress

if TYPE_CHECKING:
    from dq_runner.run.locating import Work


def project_at(folder: Path, options: MeasureOptions) -> Project:
    if options.data or options.show_rows:
        raise DqError(
            f"{folder}: --data and --show-rows do not apply to a dbt project. Use the plugin and store_failures."
        )
    if options.where or options.table:
        raise DqError(f"{folder}: --where and --table do not apply to a dbt project. Use dbt's config `where`.")
    if options.less.incremental or options.less.sample or options.dry_run:
        raise DqError(
            f"{folder}: --sample, --incremental and --dry-run are for rule files. A dq test takes `incremental`."
        )
    profile = options.profile
    asked = {
        "dq_profile": profile.full,
        "dq_profile_values": profile.values,
        "dq_profile_exclude": list(profile.exclude),
    }
    variables = {name: value for name, value in asked.items() if value} | dict(options.read.variables)
    return Project(folder, options.connections, variables, options.threads)


def test_projects(
    report: Report,
    projects: Sequence[Project],
    work: "Work",
    past: Mapping[str, Any],
    budget: Budget,
    progress: Progress,
) -> Report:
    """The report with the selected results of these projects' tests."""
    read, keys = work.options.read, [key for source in work.sources for key in source.keys]
    settings = {name: getattr(report, name) for name in ("run_id", "load_id", "as_of", "environment")}
    settings["lifecycle"] = None if report.lifecycle == "AD_HOC" else report.lifecycle
    tested: list[SubjectReport] = []
    for project in projects:
        project = replace(project, settings=settings, variables={**project.variables, **budget.variables()})
        for subject in run_tests(project, lambda name: progress(name, None), past):
            keys.append(subject.key)
            if not read.is_scoped or read.scopes_of(subject.key):
                has_all_rules = subject.has_all_rules and not read.filters
                lifecycle = settings["lifecycle"] or subject.lifecycle
                tested.append(replace(subject, lifecycle=lifecycle, has_all_rules=has_all_rules))
    refuse_unmatched(read, keys)
    tested = select_results(tested, read.filters)
    return replace(report.with_notices(unmatched(work.sources, read.filters, tested)), subjects=tuple(tested))
