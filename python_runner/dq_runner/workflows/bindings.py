"""Edits the rules that a Hop record binds. Whatever an edit does not name stays in the file as it was."""

import difflib
import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError, choices
from dq_runner.files import read_json, read_text
from dq_runner.formats.edits import json_text
from dq_runner.formats.edits.replacement import rewrite
from dq_runner.formats.hop.catalog import RULE_SETS, record_path
from dq_runner.formats.hop.project import HopProject
from dq_runner.model.rules import SEVERITIES, Rule
from dq_runner.schema.records import Record
from dq_runner.suggestions.formats import hop_rule


class Conflict(DqError):
    """The file is no longer the one that the edit was made on."""


@dataclass(frozen=True, slots=True)
class Binding:
    rule_set: str = ""
    rule_id: str = ""
    """Empty for every rule of the set."""
    field: str = ""
    severity: str = ""
    enabled: bool = True
    inline: Mapping[str, Any] | None = None
    """The rule itself, if it is not from the library. An edit cannot change it."""

    @property
    def label(self) -> str:
        if self.inline:
            return str(_get(self.inline, "id") or "inline rule")
        return f"{self.rule_set} / {self.rule_id or 'every rule'}"

    @property
    def settings(self) -> str:
        """All that an edit can change, as a text by which a form can tell what it was drawn with."""
        rule = ("", "") if self.inline else (self.rule_set, self.rule_id)
        return json.dumps([*rule, self.field, self.severity, self.enabled])


@dataclass(frozen=True, slots=True)
class RecordRules:
    path: Path
    revision: str
    """Tells whether the file has changed since."""
    bindings: tuple[Binding, ...]
    library: Mapping[str, Sequence[Mapping[str, Any]]]
    """As `read_library` gives it."""
    fields: tuple[str, ...]

    def rules_of(self, binding: Binding) -> list[Mapping[str, Any]]:
        """The rules that a binding names, as they are written, whether or not they are enabled."""
        if binding.inline:
            return [_described(binding.inline)]
        return [rule for rule in self.library.get(binding.rule_set, ()) if binding.rule_id in ("", rule["id"])]

    def is_idle(self, binding: Binding) -> bool:
        """Whether all its rules are disabled where they are written, so that enabling it runs none."""
        return bool(rules := self.rules_of(binding)) and not any(rule["enabled"] for rule in rules)

    @property
    def on_offer(self) -> list[Binding]:
        """A binding for each rule set, and for each of its rules."""
        ids = {name: ["", *(rule["id"] for rule in rules)] for name, rules in self.library.items()}
        return [Binding(name, rule_id) for name, own in ids.items() for rule_id in dict.fromkeys(own)]


@dataclass(frozen=True, slots=True)
class Edit:
    revision: str
    """That of the record which it was made on."""
    bindings: Mapping[int, Binding]
    """What becomes of the binding at each of these places."""
    removed: tuple[int, ...] = ()
    new: Binding = Binding()
    """It is added if it has a rule set."""

    def applied_to(self, record: RecordRules) -> list[Binding]:
        """The record's bindings as edited, with the removed ones and without the new one."""
        return [replace(self.bindings.get(place, old), inline=old.inline) for place, old in enumerate(record.bindings)]

    def touched(self, record: RecordRules) -> list[int]:
        """The places of the bindings that it changes or removes."""
        pairs = enumerate(zip(record.bindings, self.applied_to(record), strict=True))
        return [place for place, (old, new) in pairs if old != new or place in self.removed]


_KEYS = {
    "rule_set": "ruleSetName",
    "rule_id": "ruleId",
    "severity": "severityOverride",
    "field": "fieldNameOverride",
    "enabled": "enabled",
}


def _spelt(document: Mapping[str, Any], key: str) -> str:
    """A key as this document writes it: the reader takes any case, with or without underscores."""
    return next((own for own in document if own.replace("_", "").strip().lower() == key.lower()), key)


def _get(document: Any, key: str) -> Any:
    return document.get(_spelt(document, key)) if isinstance(document, dict) else None


def _is_enabled(raw: Any) -> bool:
    return str(_get(raw, "enabled")).lower() not in ("false", "f", "n", "no", "off", "0")


def _binding(raw: Any) -> Binding:
    texts = {name: str(_get(raw, key) or "").strip() for name, key in _KEYS.items() if name != "enabled"}
    inline = _get(raw, "inlineRule")
    return Binding(**texts, enabled=_is_enabled(raw), inline=inline if isinstance(inline, dict) else None)


def _revision(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _listed(document: Mapping[str, Any]) -> list[Any]:
    return list(_get(document, "qualityRules") or ())


def _described(rule: Any) -> dict[str, Any]:
    texts = {key: str(_get(rule, key) or "").strip() for key in ("id", "type", "fieldName", "severity", "description")}
    parameters = given if isinstance(given := _get(rule, "parameters"), dict) else {}
    return texts | {"parameters": parameters, "enabled": _is_enabled(rule)}


def read_library(project: HopProject) -> dict[str, list[dict[str, Any]]]:
    """The rules of each rule set, as they are written."""
    files = project.metadata_files(RULE_SETS).items()
    return {name: list(map(_described, _get(read_json(file), "rule") or ())) for name, file in files}


def read_bindings(project: HopProject, key: str) -> RecordRules | None:
    """None if the catalog has no such record."""
    if (path := record_path(project, key)) is None:
        return None
    text = read_text(path)
    fields = tuple(field.name for field in Record(key, str(path)).layout.fields)
    bindings = tuple(map(_binding, _listed(json.loads(text))))
    return RecordRules(path, _revision(text), bindings, read_library(project), fields)


def save_bindings(record: RecordRules, edit: Edit) -> bool:
    """Says whether the file changed."""
    return _rewrite(record, edit.revision, lambda listed: _edited(listed, record, edit))


def draft_bindings(record: RecordRules, edit: Edit) -> list[Any] | None:
    """The `qualityRules` that `save_bindings` would write, or None if it would change nothing."""
    listed = _listed(_unchanged(record, edit.revision, read_text(record.path)))
    return None if (new := _edited(listed, record, edit)) == listed else new


def carried_over(edit: Edit, made_on: RecordRules, record: RecordRules) -> tuple[Edit, list[int]]:
    """The same edit of the record as it is now; and the old places of the edited bindings that it no longer has."""
    free, places = dict(enumerate(record.bindings)), {}
    for old, binding in enumerate(made_on.bindings):
        if (new := next((place for place, other in free.items() if other == binding), None)) is not None:
            places[old] = new
            del free[new]
    wanted, touched = edit.applied_to(made_on), edit.touched(made_on)
    bindings = {places[old]: wanted[old] for old in touched if old in places}
    removed = tuple(places[old] for old in edit.removed if old in places)
    return Edit(record.revision, bindings, removed, edit.new), [old for old in touched if old not in places]


def changed_lines(record: RecordRules, draft: list[Any]) -> list[str]:
    """What saving a draft would change in the record's file, as the lines of a unified diff."""
    text = read_text(record.path)
    document = json.loads(text)
    new = json_text.patch(text, document | {_spelt(document, "qualityRules"): draft})
    return list(difflib.unified_diff(text.splitlines(), new.splitlines(), lineterm="", n=4))[2:]


def _edited(listed: list[Any], record: RecordRules, edit: Edit) -> list[Any]:
    kept = [(raw, edit.bindings.get(at, _binding(raw))) for at, raw in enumerate(listed) if at not in edit.removed]
    new = [({**dict.fromkeys(_KEYS.values()), "enabled": True}, edit.new)] if edit.new.rule_set else []
    return [_with(raw, binding, record) for raw, binding in (*kept, *new)]


def switched_on(raw: dict[str, Any]) -> dict[str, Any]:
    """One of a draft's bindings, as it would be if it were enabled."""
    return raw | {_spelt(raw, "enabled"): True}


def _with(raw: Any, wanted: Binding, record: RecordRules) -> Any:
    old = _binding(raw)
    names = [name for name in _KEYS if getattr(wanted, name) != getattr(old, name)]
    names = [name for name in names if not (old.inline and name in ("rule_set", "rule_id"))]
    if not names:
        return raw
    if "rule_set" in names or "rule_id" in names:
        if wanted.rule_set not in record.library:
            raise DqError(f"There is no rule set '{wanted.rule_set}'. {choices(wanted.rule_set, record.library)}")
        known = [rule["id"] for rule in record.library[wanted.rule_set] if rule["id"]]
        if wanted.rule_id and wanted.rule_id not in known:
            raise DqError(f"{wanted.rule_set} has no rule '{wanted.rule_id}'. {choices(wanted.rule_id, known)}")
    if "severity" in names and wanted.severity not in ("", *SEVERITIES):
        raise DqError(f"'{wanted.severity}' is no severity. {choices(wanted.severity, SEVERITIES)}")
    if "field" in names and "${" in wanted.field:  # it would be filled in from the environment, and then be shown
        raise DqError("A field override cannot be given a variable here. Name the field, or edit the file.")
    raw = raw if isinstance(raw, dict) else {}
    values = {name: getattr(wanted, name) for name in names}
    return raw | {_spelt(raw, _KEYS[name]): None if value == "" else value for name, value in values.items()}


def add_rules(record: RecordRules, revision: str, rules: Sequence[Rule], taken: Sequence[str] = ()) -> list[str]:
    """Adds rules inline, and gives their ids: one that the record or `taken` has already gets a number."""
    used = {*taken, *(str(_get(binding.inline, "id")) for binding in record.bindings)}
    inline = []
    for rule in map(hop_rule, rules):
        numbered = (f"{rule['id']}-{number}" for number in range(2, len(used) + 3))
        used.add(free := next(name for name in (rule["id"], *numbered) if name not in used))
        inline.append(rule | {"id": free, "name": free})
    _rewrite(record, revision, lambda listed: [*listed, *({"inlineRule": rule, "enabled": True} for rule in inline)])
    return [rule["id"] for rule in inline]


def _unchanged(record: RecordRules, revision: str, text: str) -> Any:
    """The document, if it is still the one that the edit was made on."""
    if _revision(text) != revision:
        raise Conflict(
            f"{record.path.name} was changed on disk after you opened it, so nothing was saved. "
            "Make your edit again on what it holds now."
        )
    return json.loads(text)


def _rewrite(record: RecordRules, revision: str, change: Callable[[list[Any]], list[Any]]) -> bool:
    def patch(text: str) -> str:
        document = _unchanged(record, revision, text)
        if (new := change(_listed(document))) == _listed(document):
            return text
        return json_text.patch(text, document | {_spelt(document, "qualityRules"): new})

    return rewrite(record.path, patch)
