"""Whether a binding gives rules that can run and that the record lacks, found out before it is saved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from dq_runner.data.scratch_tables import staged
from dq_runner.errors import DqError, choices
from dq_runner.macros.host import without_database
from dq_runner.macros.requests import rules_by_key
from dq_runner.model.rules import Rule
from dq_runner.settings.options import MeasureOptions
from dq_runner.suggestions.formats import hop_rule
from dq_runner.workflows.bindings import Binding, Edit, RecordRules, switched_on
from dq_runner.workflows.steps.measurement import measure_subjects
from dq_runner.workflows.steps.subjects import locate, read_sources
from dq_runner.workflows.workspace import Workspace

NEW = "new"
Place = int | str
"""That of one of the record's bindings, or `NEW`."""


@dataclass(frozen=True, slots=True)
class Trial:
    """What planning some rules on their table has shown. No row is judged for it."""

    problems: Mapping[tuple[str, tuple[str, ...]], str] = field(default_factory=dict)
    """By a rule's id and fields."""
    columns: Sequence[str] = ()
    error: str | None = None
    """Why the table could not be read."""


def flaws(
    workspace: Workspace,
    key: str,
    record: RecordRules,
    edit: Edit,
    draft: list[Any] | None,
    run: Callable[[Callable[[], Trial]], Trial],
) -> dict[Place | None, str]:
    """By its place, what is wrong with each binding to which the edit gives another rule or field, or that it enables.
    Under None is what is wrong with the bindings together. `run` calls what reads the table."""
    if not edit.new.rule_set and (edit.new.field or edit.new.severity):
        return {NEW: "The new binding has an override but no rule. Choose its rule."}
    if draft is None:
        return {}
    kept: dict[Place, Binding] = {at: one for at, one in enumerate(edit.applied_to(record)) if at not in edit.removed}
    kept |= {NEW: edit.new} if edit.new.rule_set else {}
    raws = {
        place: switched_on(raw)
        for (place, binding), raw in zip(kept.items(), draft, strict=True)
        if isinstance(place, str) or _is_bound_anew(record.bindings[place], binding)
    }

    def rules_of(bindings: list[Any] | None) -> Sequence[Rule]:
        return subject.rules if (subject := workspace.subject(key, bindings)) else ()

    rules = {place: rules_of([raw]) for place, raw in raws.items()}
    found: dict[Place | None, str | None] = {
        place: _idle(record, kept[place]) or _twice(record, kept, place) or _unfit(kept[place], rules[place])
        for place in raws
    }
    if open_places := [place for place in raws if not found[place] and any(rule.fields for rule in rules[place])]:
        trial = run(partial(try_out, workspace.rules, workspace.options, key, [raws[place] for place in open_places]))
        found |= {place: _on_table(rules[place], trial, record.fields) for place in open_places}
    if not any(found.values()):
        before, after = ({rule.error for rule in rules_of(bindings)} for bindings in (None, draft))
        found[None] = " ".join(sorted(filter(None, after - before)))
    return {place: flaw for place, flaw in found.items() if flaw}


def with_errors(rules: Sequence[Rule]) -> list[Rule]:
    """Gives an error to each rule that no table could make run, such as one with an unknown severity."""
    read = without_database().read_rules([rule.entry() for rule in rules])
    return [replace(rule, error=" ".join(own["problems"]) or None) for rule, own in zip(rules, read, strict=True)]


def not_in_force(workspace: Workspace, key: str, suggested: Sequence[Rule]) -> list[Rule]:
    """The suggestions that ask for something else than each of the record's rules, inline or from the library."""

    def meanings(bindings: list[Any] | None) -> list[tuple[object, ...]]:
        subject = workspace.subject(key, bindings)
        read = without_database().read_rules([rule.entry() for rule in subject.rules] if subject else [])
        return [
            (rule["type"], list(map(_field_key, rule["fields"])), rule["parameters"], rule["where"])
            for rule in read
            if not rule["problems"]
        ]

    own = meanings(None)
    return [rule for rule in suggested if not any(one in own for one in meanings([{"inlineRule": hop_rule(rule)}]))]


def _field_key(name: str) -> tuple[str, ...]:
    """The same for each way to write a field: in any case, and with quotes or without."""
    return tuple(part.lower() for part in without_database().name_parts(name) or [name])


def _is_bound_anew(old: Binding, new: Binding) -> bool:
    return (old.label, old.field) != (new.label, new.field) or (new.enabled and not old.enabled)


def _idle(record: RecordRules, binding: Binding) -> str | None:
    if not record.is_idle(binding):
        return None
    home = record.path.name if binding.inline else f"the rule set {binding.rule_set}"
    return f"This would run nothing, as {binding.label} is disabled in {home}. Enable it in that file first."


def _twice(record: RecordRules, bindings: Mapping[Place, Binding], place: Place) -> str | None:
    def bound(binding: Binding) -> dict[tuple[str, tuple[str, ...]], str]:
        """Each rule that it names, with the field if the rule's type reads one."""
        fields = {
            rule["id"]: "" if _takes(rule["type"].upper()) == "none" else binding.field or rule["fieldName"]
            for rule in record.rules_of(binding)
            if rule["id"] and rule["enabled"]
        }
        return {(rule, _field_key(name)): f"{rule} on {name}" if name else rule for rule, name in fields.items()}

    own = bound(bindings[place])
    for other in (binding for at, binding in bindings.items() if at != place):
        if twins := [own[rule] for rule in bound(other) if rule in own]:
            advice = "Change that binding instead." if other.enabled else "That binding is disabled. Enable it instead."
            return f"The record has the rule {twins[0]} already, by {other.label}. {advice}"
    return None


@cache
def _types() -> dict[str, Any]:
    return without_database().rule_types()


def _takes(rule_type: str) -> str | None:
    """How many fields a rule of this type reads: none, one, some or any."""
    return str(_types()[rule_type]["fields"]) if rule_type in _types() else None


def _unfit(binding: Binding, rules: Sequence[Rule]) -> str | None:
    for rule, checked in zip(rules, with_errors(rules), strict=True):
        if not rule.error and _takes(rule.type) in ("one", "some") and not rule.fields:
            return f"The rule {rule.id} needs a field, and has none of its own. Name one here."
        if checked.error:
            return checked.error
    if binding.field and rules and all(_takes(rule.type) == "none" for rule in rules):
        return f"The rule {rules[0].id} judges the whole table, so it takes no field. Leave this empty."
    return None


def _on_table(rules: Sequence[Rule], trial: Trial, declared: Sequence[str]) -> str | None:
    """While the table cannot be read, only the fields that the record declares are known to be there."""
    known = declared if trial.error else trial.columns
    for rule in rules:
        name = next((name for name in rule.fields if name.lower() not in map(str.lower, known)), None)
        if name and trial.error:
            near = f" {choices(name, known)}" if known else ""
            return f"The record declares no field '{name}'.{near} Its table cannot be asked: {trial.error}"
        if problem := trial.problems.get((rule.id, rule.fields)):
            is_column = name and not set(name) & set('.["`')  # and no path into one
            return f"The table has no field '{name}'. {choices(str(name), known)}" if is_column else problem
    return None


def try_out(rules: Sequence[str], options: MeasureOptions, key: str, bindings: list[Any]) -> Trial:
    """A dry run of these bindings in place of the record's own."""
    options = replace(options, dry_run=True, read=replace(options.read, subjects=(key,), drafts={key: bindings}))
    try:
        located = [one for one in locate(read_sources(rules, options)[0], options) if one[0].key == key]
        with staged(located) as (opened, _):
            subject, connection = opened[0]
            subject = replace(subject, rules=tuple(replace(rule, origin=None) for rule in subject.rules))
            (report,) = measure_subjects([(subject, connection)], options, None)
    except DqError as error:
        return Trial(error=str(error))
    if report.error:
        return Trial(error=report.error)
    errors = {result.rule_key: result.message for result in report.results if result.status == "error"}
    keyed = rules_by_key(subject.rules).items()
    return Trial({(rule.id, rule.fields): errors[own] for own, rule in keyed if own in errors}, report.columns or ())
