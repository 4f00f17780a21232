"""What a dbt project's own vars say about history, which the runner heeds as the package's hook would."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from dq_runner.dbt.parser import Parsed
from dq_runner.dbt.project import target_of
from dq_runner.errors import DqError
from dq_runner.history.location import Places
from dq_runner.history.runs import record_alert
from dq_runner.history.store import HistoryStore
from dq_runner.model.report import Report
from dq_runner.model.verdict import Verdict


def with_project_history(places: Places, projects: Sequence[Parsed]) -> Places:
    """A project that keeps history under plain dbt keeps it here too, and under the same environment."""
    if not projects:
        return places
    parsed, options = projects[0], places.options
    if parsed.settings.is_on("dq_history") and not options.is_named:
        creates = options.create and str(parsed.settings.package_variable("dq_create_history")).lower() != "false"
        publishes = options.publish or parsed.settings.is_on("dq_publish")
        keeps_values = options.keep_values or any(map(parsed.settings.is_on, ("dq_values", "dq_profile_values")))
        options = replace(
            options, persist=True, create=creates, publish=publishes, keep_values=keeps_values, is_the_projects=True
        )
        places = replace(places, options=options)
    history = places.find([])
    if options.environment or parsed.settings.package_variable("dq_environment") or isinstance(history, DqError):
        return places
    environment = _target_environment(history, parsed)
    found = options.found and replace(options.found, environment=environment)
    return replace(places, environment=environment, options=replace(options, found=found))


def with_project_labels(report: Report, projects: Sequence[Parsed], places: Places, run_id: str | None) -> Report:
    """The vars that describe a run to the project's own history, where no option has said otherwise."""
    if not places.options.is_the_projects:
        return report
    variable = projects[0].settings.package_variable
    lifecycle = str(variable("dq_lifecycle") or report.lifecycle).upper()
    return replace(
        report,
        run_id=str(run_id or variable("dq_run_id") or report.run_id),
        load_id=report.load_id or (variable("dq_load_id") and str(variable("dq_load_id"))),
        as_of=report.as_of or (variable("dq_as_of") and _in_utc(str(variable("dq_as_of")))),
        lifecycle=lifecycle if report.lifecycle == "AD_HOC" else report.lifecycle,
        labels={**(variable("dq_labels") or {}), **report.labels},
    )


def _in_utc(text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise DqError(f"The var dq_as_of is '{text}'. Give the year first, as in 2024-01-31T08:30.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).isoformat()


def record_project_alert(report: Report, projects: Sequence[Parsed], places: Places) -> tuple[str, ...]:
    """Writes the row of quality_alert that the project's var dq_ops_table asks for. Gives what failed."""
    if not (places.options.is_the_projects and projects[0].settings.is_on("dq_ops_table")):
        return ()
    gates = any(result.severity == "BLOCKING" for result in report.results)
    verdict = Verdict(report, "FAIL_ON_BLOCKING" if gates else "ALERT_ONLY")
    is_due = verdict.sinks({"ops_table"}, projects[0].settings.is_on("dq_alert_on_gate_failure"))
    return record_alert(places.find([]), places.options, verdict) if is_due else ()


def _target_environment(history: HistoryStore, parsed: Parsed) -> str:
    with suppress(DqError):  # reading the past meets the same failure, and reports it
        if not history.is_unwritten_file:
            target = target_of(parsed.project)
            databases = (node.get("database") for node in parsed.manifest.data_tests.values())
            is_elsewhere = history.database or history.connection != target
            own = {"schema": target.default_schema or "", "database": next(databases, None) if is_elsewhere else None}
            with history.open() as opened:
                return str(opened.call("target_environment", parsed.manifest.graph(), own))
    return history.environment
