"""The run of a dbt build: one that dq has dbt make, or one that dbt has made elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dq_runner.dbt.artifacts import read_artifacts
from dq_runner.dbt.build_run import NO_TEST, Built, run_build
from dq_runner.dbt.guarded import GuardedTests
from dq_runner.dbt.offline import offline_macros
from dq_runner.dbt.parser import Parsed
from dq_runner.dbt.project import Project
from dq_runner.dbt.reports import ProjectReport
from dq_runner.errors import DqError
from dq_runner.model.report import Report, Result, SubjectReport
from dq_runner.model.verdict import closes_gate
from dq_runner.settings.options import MeasureOptions
from dq_runner.wording import counted, some_of
from dq_runner.workflows.steps.projects import NothingChanged, choose_tests, prepare, with_rest_of_project, with_rows
from dq_runner.workflows.steps.records import Run, begin, finish
from dq_runner.workflows.steps.work import Work, work_on


def build_project(work: Work) -> Run:
    (parsed,), options = work.projects, work.options
    _, notices = choose_tests(parsed, options.read)
    report, past = begin(work)
    steps, reporter = prepare(parsed, report, options, past, lambda name: None)
    guard = GuardedTests(steps, reporter, options.gate.disposition)
    built = run_build(steps, guard, options.caller.display.step)
    _refuse_empty(built, parsed)
    with steps.time_limit():
        found = steps.report(reporter, steps.inspect(list(built.outcomes)), (), built.builds)
        subjects, of_rows = with_rows(list(found.subjects), steps, options)
    report = report.with_notices([*notices, *guard.notices, *of_rows, *_protection_notices(found)])
    shown = with_project(report, replace(found, subjects=subjects), work)
    if not parsed.settings.builds_some_rows:
        return replace(finish(shown, work, past), problems=tuple(built.problems))
    run = finish(with_project(report, steps.report(reporter, (), (), built.builds), work), work, past)
    notice = "Under --empty or --sample the tests do not see the data, so history gets only the builds."
    report = replace(run.report, subjects=shown.subjects, unmeasured=shown.unmeasured)
    return replace(run, report=report.with_notices([notice] if past["is_kept"] else []), problems=tuple(built.problems))


def run_of_artifacts(address: str, document: Mapping[str, Any], options: MeasureOptions) -> Run:
    """Of a run_results.json. No table is read, as it may have changed since, and no dbt is started."""
    stated, metadata = document.get("args") or {}, document["metadata"]
    # The selection only tells a run of some tests from a run of all.
    is_narrowed = any(stated.get(name) for name in ("select", "exclude", "selector"))
    if isinstance(stated.get("vars"), Mapping):
        options = replace(options, dbt=replace(options.dbt, variables={**stated["vars"], **options.dbt.variables}))
    of_dbt = replace(options.dbt, selector="dbt's own" if is_narrowed else None)
    connections = replace(options.connections, target=options.connections.target or stated.get("target"))
    project = Project(Path(address).absolute().parents[1], connections, options=of_dbt)
    manifest = options.dbt.manifest or Path(address).with_name("manifest.json")
    parsed, built = read_artifacts(address, document, manifest, project)
    if stated.get("empty") or stated.get("sample"):
        raise DqError(f"{address}: is of a run under --empty or --sample, whose tests do not see the data.")
    work = work_on([], replace(options, run_id=options.run_id or metadata.get("invocation_id")), [parsed])
    report, past = begin(work)
    report = replace(report, started_at=metadata.get("invocation_started_at") or metadata["generated_at"])
    _, reporter = prepare(parsed, report, work.options, past, lambda name: None)
    offline = offline_macros(project, locates=False)
    found = reporter.report(built.outcomes, (), built.builds, offline, offline)
    run = finish(with_project(report, found, work), work, past | {"dbt_stores": False})
    return replace(run, problems=tuple(built.problems))


def _refuse_empty(built: Built, parsed: Parsed) -> None:
    if built.outcomes or built.builds:
        return
    options = parsed.project.options
    if built.problems:
        raise DqError(*built.problems)
    if options.state and any(
        method in part for part in options.select for method in ("state:", "result:", "source_status:")
    ):
        raise NothingChanged(f"Nothing was selected: no model or test differs from {options.state}.")
    raise DqError("Nothing was selected: dbt finds nothing to build. `dbt ls` shows what it selects.")


def with_project(report: Report, found: ProjectReport, work: Work) -> Report:
    """The report with a build's subjects. A build that has left models out is never reported as one that went well."""
    options = work.options
    if not any(closes_gate(result, options.gate.disposition) for one in found.subjects for result in one.results):
        every = [_as_not_built(one) if one.build == "skipped" else one for one in (*found.subjects, *found.unmeasured)]
        found = replace(found, subjects=[one for one in every if one.results])
        found = replace(found, unmeasured=[one for one in every if not one.results])
    subjects = tuple(replace(one, lifecycle=options.lifecycle or one.lifecycle) for one in found.subjects)
    return replace(with_rest_of_project(report, found, work.projects[0], options.read), subjects=subjects)


def _as_not_built(subject: SubjectReport) -> SubjectReport:
    message = "dbt skipped it, for a reason that does not close the gate. dbt's log says which. Build it again."
    result = Result("build", "DBT_BUILD", None, "BLOCKING", None, "error", message=message, dbt_unique_id=subject.key)
    return replace(subject, results=(*subject.results, result))


def _protection_notices(found: ProjectReport) -> list[str]:
    """How many models were tested before they were published, and each reason why the others were not."""
    subjects = [one for one in (*found.subjects, *found.unmeasured) if one.protection]
    by_gap: dict[str | None, list[SubjectReport]] = {}
    for subject in subjects:
        if subject.protection_gap not in (None, NO_TEST):  # another notice names the models without a test
            by_gap.setdefault(subject.protection_gap, []).append(subject)
    full = sum(one.protection == "full" for one in subjects)
    total = f"{full:,} of {counted(len(subjects), 'model')} had every test run before the commit."
    return [total] * bool(full) + [
        f"{'Not' if all(one.protection == 'none' for one in own) else 'Not fully'} protected, because {gap}: {_names(own)}."
        for gap, own in by_gap.items()
    ]


def _names(subjects: Sequence[SubjectReport]) -> str:
    return some_of(sorted(subject.key.split(".", 2)[-1] for subject in subjects))
