"""The part of a run that splits a subject's rows, once it has been measured."""

from dataclasses import replace

from dq_runner.connections import Connections
from dq_runner.datafiles.staging import Located
from dq_runner.errors import DqError
from dq_runner.report import Report
from dq_runner.run.locating import Work
from dq_runner.run.options import ScanOptions
from dq_runner.split import splitting


def plan_load(
    work: Work, into: splitting.SplitOptions, scan: ScanOptions, connections: Connections
) -> splitting.Plan | None:
    if work.project_folders or len(work.located) > 1:
        raise DqError("split takes one subject of a rule file. Pick it with --subject; in dbt, use dq.accepted.")
    if scan.less.incremental or scan.less.sample or scan.dry_run or any(one.sample for one in work.subjects):
        raise DqError(
            "split reads every row, so it takes no sample, --incremental or --dry-run. Narrow it with --where."
        )
    return splitting.plan(*work.located[0], into, connections) if work.located else None


def split_rows(report: Report, located: Located, plan: splitting.Plan, given_run_id: str | None) -> Report:
    """The report with its split. Nothing is written if the report allows no verdict."""
    (subject, source), (measured,) = located, report.subjects
    if source is None or report.doubt:
        return report
    outcome = splitting.split(subject, source, measured, report, plan, report.load_id or given_run_id)
    return replace(report, subjects=(replace(measured, split=outcome),))
