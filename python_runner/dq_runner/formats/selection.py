"""Choosing rules by id, asset, field, type and dimension. Values of one filter are alternatives, every filter must
hold, and matching is exact."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from dq_runner.errors import DqError, choices
from dq_runner.formats.odcs.standard import DIMENSIONS
from dq_runner.formats.source import RuleSource
from dq_runner.model.report import Result, SubjectReport
from dq_runner.model.rules import Rule, Subject

Filters = Mapping[str, tuple[str, ...]]
_USUAL = {"dimension": (*DIMENSIONS, "validity", "schema"), "type": ("library", "sql", "custom", "text")}


def _labels(subject: Subject, rule: Rule) -> dict[str, set[str | None]]:
    """A rule answers to what its file calls it, and to what the report does."""
    cited, dimension = rule.citation, rule.dimension
    return {
        "id": {rule.id, cited.id if cited else None},
        "asset": {subject.asset or subject.key.rpartition("/")[2]},
        "field": {cited.field} if cited else set(rule.fields),
        "type": {rule.type, cited.type if cited else None},
        "dimension": {dimension, dimension and dimension.lower()},
    }


def _result_labels(report: SubjectReport, result: Result) -> dict[str, set[str | None]]:
    subject = Subject(report.key, asset=report.key.rpartition("/")[2].rpartition(".")[2])
    fields = tuple(result.field.split(", ")) if result.field else ()
    return _labels(subject, Rule(result.rule_id, result.type, fields, dimension=result.dimension))


def _meets(labels: Mapping[str, set[str | None]], filters: Filters) -> bool:
    return all(labels[name] & set(values) for name, values in filters.items())


def select_rules(subject: Subject, filters: Filters, dimensions: Callable[[], Mapping[str, str]]) -> Subject | None:
    """The subject with the rules that the filters leave, if any. `dimensions` gives each type's default."""
    if not filters:
        return subject
    kept, left = list[Rule](), list[Rule]()
    for rule in subject.rules:
        labels = _labels(subject, rule)
        if "dimension" in filters and not rule.dimension and not rule.citation:
            labels["dimension"] = {dimensions().get(rule.type)}
        (kept if _meets(labels, filters) else left).append(rule)
    if not kept:
        return None
    last = max(rule.stage for rule in kept)
    screens = tuple(rule for rule in left if rule.stage < last and rule.severity == "BLOCKING")
    pipeline = subject.pipeline and replace(subject.pipeline, screens=screens)
    return replace(subject, rules=tuple(kept), omitted_rules=(*subject.omitted_rules, *left), pipeline=pipeline)


def select_results(reports: Sequence[SubjectReport], filters: Filters) -> list[SubjectReport]:
    """The same for a dbt project, whose rules are known only once its tests have run."""
    selected = []
    for report in reports:
        results = [result for result in report.results if _meets(_result_labels(report, result), filters)]
        if results or not filters:
            selected.append(replace(report, results=tuple(results)))
    return selected


def unmatched(sources: Sequence[RuleSource], filters: Filters, reports: Sequence[SubjectReport] = ()) -> list[str]:
    """A sentence for each value that no rule of the sources or the reports has."""
    labels = [_labels(subject, rule) for source in sources for subject in source.subjects for rule in subject.rules]
    labels += [_result_labels(report, result) for report in reports for result in report.results]
    found = []
    for name, values in filters.items():
        known = {label for own in labels for label in own[name] if label}
        found += [
            f"--{name} {value} matches no rule. {choices(value, known)}" for value in values if value not in known
        ]
    return found


def refuse_misspelt(sources: Sequence[RuleSource], filters: Filters, reports: Sequence[SubjectReport]) -> None:
    """A value that matches nothing may be a typo for a rule that would fail. A usual dimension or type is none."""
    doubted = {
        name: tuple(value for value in values if value not in _USUAL.get(name, ())) for name, values in filters.items()
    }
    if misspelt := unmatched(sources, doubted, reports):
        raise DqError(*misspelt)


def refuse_empty(sources: Sequence[RuleSource], filters: Filters) -> None:
    """Called when no rule is left: names each value that matches none, and passes on what the readers noted."""
    notices = [notice for source in sources for notice in source.notices]
    if filters:
        raise DqError("Nothing was selected: no rule meets every filter.", *unmatched(sources, filters), *notices)
    if notices:
        raise DqError("Nothing was selected: there is no rule to run.", *notices)
