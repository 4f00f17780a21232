"""Subjects from other tools' files in a form that a dbt test can hold, on whichever engine the project runs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dq_runner.engines import ENGINES
from dq_runner.errors import DqError
from dq_runner.macros.translate import translated
from dq_runner.model.rules import Rule, Subject, both

_ENGINES = list(ENGINES)
"""The first gets the rule itself. Its SQL may mean something else on another: on Spark, "name" is a text."""


def portable(subjects: Sequence[Subject]) -> list[Subject]:
    if problems := [f"{subject.origin or subject.key}: {text}" for subject in subjects for text in _obstacles(subject)]:
        raise DqError(*problems)
    origins: dict[str, str | None] = {}
    for subject in subjects:
        if (first := origins.setdefault(subject.key, subject.origin)) != subject.origin and subject.contract:
            raise DqError(
                f"{first} and {subject.origin} both have rules under the key {subject.key}. Rename one of them."
            )
    return [_for_every_engine(subject) if subject.sql else subject for subject in subjects]


def _obstacles(subject: Subject) -> list[str]:
    found = []
    if subject.sample:
        found.append("a dbt test cannot sample its table. Take the sampling out, or run the rules with dq-run.")
    if subject.pipeline:
        last = max(rule.stage for rule in subject.rules)
        found += [
            f"a dbt test cannot run the transformation {step.name}. Build it as a model and take it out of the "
            "contract, or run the contract with dq-run."
            for step in subject.pipeline.steps
            if step.stage <= last
        ]
        if screens := ", ".join(rule.id for rule in subject.pipeline.screens):
            found.append(f"the selected rules check only the rows that pass {screens}. Select those too.")
    return found


def _filtered(rule: Rule, where: str | None) -> Rule:
    """A query that does not read the subject is not touched by its row filter."""
    if "${schemaTable}" not in str(rule.parameters.get("sql", "${schemaTable}")):
        return rule
    return replace(rule, where=both(rule.where, where))


def _for_every_engine(subject: Subject) -> Subject:
    first, *others = (translated(subject, engine) for engine in _ENGINES)
    rules = []
    for index, own in enumerate(first.rules):
        rule, by_engine = _filtered(own, first.where), dict[str, dict[str, Any]]()
        if "by_engine" in own.parameters:  # its author has said what differs
            rules.append(rule)
            continue
        for engine, other in zip(_ENGINES[1:], others, strict=True):
            entry = _filtered(other.rules[index], other.where).entry() | ({"error": other.error} if other.error else {})
            if differences := {key: value for key, value in entry.items() if rule.entry().get(key) != value}:
                alike = next((names for names, same in by_engine.items() if same == differences), None)
                by_engine[f"{alike}, {engine}" if alike else engine] = by_engine.pop(alike or "", differences)
        rules.append(replace(rule, parameters={**rule.parameters, "by_engine": by_engine}) if by_engine else rule)
    return replace(first, rules=tuple(rules), where=None)
