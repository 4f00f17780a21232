"""A monitor's settings for a table, from a trial of the monitor on it."""

from dataclasses import replace

from dq_runner.model.report import Result
from dq_runner.model.rules import Rule, Subject

BUCKETS = ("day", "month")
"""They are tried in turn. Days serve for weekly rows too, as the monitor learns the days of the week."""


def has_times(subject: Subject) -> bool:
    return any(column.kind in ("date", "timestamp", "timestamptz") for column in subject.columns.values())


def trial(subject: Subject, bucket: str) -> Subject:
    """The subject with a monitor alone. Its key is that of a proposed rule."""
    keys = [rule.fields for rule in subject.rules if rule.type == "UNIQUE" and rule.severity == "BLOCKING"]
    parameters: dict[str, object] = {"time_field": "auto", **({} if bucket == "day" else {"bucket": bucket})}
    if keys and all(field in subject.columns for field in keys[0]):
        parameters["key"] = list(keys[0])
    return replace(subject, rules=(Rule("monitor", "MONITOR", parameters=parameters, severity="WARNING"),))


def proposal(tried: Subject, result: Result) -> Rule:
    (rule,) = tried.rules
    evidence = f"Rows come regularly by {result.time_field}."
    return replace(rule, parameters={**rule.parameters, "time_field": result.time_field}, description=evidence)
