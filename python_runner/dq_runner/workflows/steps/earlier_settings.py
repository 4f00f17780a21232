"""A run that repeats an earlier one takes that one's settings, and every run notes its own for history."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dq_runner.formats.entries import bare_key
from dq_runner.model.report import Report, SubjectReport
from dq_runner.model.rules import Rule, Subject
from dq_runner.model.run_settings import RunSettings
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.steps.variables import given_variables, settings_of_files


def with_overrides(rule: Rule, overrides: Mapping[str, Any]) -> Rule:
    spellings = {bare_key(name): name for name in rule.parameters}
    respelt = {spellings.get(bare_key(name), name): value for name, value in overrides.items()}
    if (parameters := {**rule.parameters, **respelt}) == rule.parameters:
        return rule
    return replace(rule, parameters=parameters, origin=rule.origin and f"{rule.origin}, or in the options given")


def as_earlier(subject: Subject, options: MeasureOptions) -> Subject:
    if not (earlier := options.earlier.get(subject.key)):
        return subject
    rules = (with_overrides(rule, earlier.overrides) if rule.type == "MONITOR" else rule for rule in subject.rules)
    return replace(subject, rules=tuple(rules), masked=(*subject.masked, *earlier.exclude))


def with_settings(report: Report, written: Sequence[Subject], options: MeasureOptions) -> Report:
    """`written` are the subjects as their files have them."""
    of_files = settings_of_files(written, options) if options.history.persist else {}
    of_others = RunSettings(variables=sorted(given_variables(options)))

    def noted(subject: SubjectReport) -> SubjectReport:
        own, earlier = subject.settings, options.earlier.get(subject.key, RunSettings())
        settings = replace(
            of_files.get(subject.key, of_others),
            exclude=sorted({*options.profile.exclude, *earlier.exclude}),
            is_of_monitor=own.is_of_monitor,
            overrides=_without_stored_values(own.overrides or earlier.overrides),
            monitor=_without_stored_values(own.monitor),
            table=own.table,
            schema=own.schema or earlier.schema,
        )
        return replace(subject, settings=settings) if settings.document() else subject

    return replace(report, subjects=tuple(map(noted, report.subjects)))


def _without_stored_values(monitor: Mapping[str, Any]) -> Mapping[str, Any]:
    """Only a run that is asked to may store row values, so --values is not repeated."""
    return {**monitor, "values": "findings"} if monitor.get("values") == "history" else monitor
