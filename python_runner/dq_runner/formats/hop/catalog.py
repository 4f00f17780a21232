"""The rules that a Hop catalog binds to its records."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import Field

from dq_runner.errors import DqError, choices
from dq_runner.files import read_json
from dq_runner.formats.contracts import UNREADABLE
from dq_runner.formats.hop import data_files, groups, rdbms
from dq_runner.formats.hop.project import HopProject, record_files
from dq_runner.formats.source import RuleSource
from dq_runner.formats.validation import Lenient, validate
from dq_runner.model.rules import Rule, Subject
from dq_runner.settings.options import ReadOptions

RULE_SETS = "data-quality-rule-set"
_FILE_SOURCES = ("CSV", "JSON", "PARQUET", "ICEBERG")


class _Rule(Lenient):
    id: str = ""
    name: str | None = None
    description: str | None = None
    type: str = ""
    severity: str = ""
    field_name: str = ""
    enabled: bool = True
    parameters: dict[str, Any] = Field(default_factory=dict)


class _RuleSet(Lenient):
    rule: list[_Rule] = Field(default_factory=list)


class _Binding(Lenient):
    rule_set_name: str = ""
    rule_id: str = ""
    inline_rule: _Rule | None = None
    severity_override: str = ""
    field_name_override: str = ""
    enabled: bool = True


class _Table(Lenient):
    database_meta_name: str = ""
    schema_name: str = ""
    table_name: str = ""


class _Record(Lenient):
    namespace: str = ""
    name: str = ""
    type: str = ""
    physical_table: _Table | None = None
    physical_file: dict[str, Any] | None = None
    physical_iceberg_table: dict[str, Any] | None = None
    quality_rules: list[Any] = Field(default_factory=list)


def _unreadable(rule_id: str, error: DqError | str) -> Rule:
    return Rule(rule_id, UNREADABLE, error=" ".join(str(error).splitlines()))


def _bound_twice(rule: Rule, how: str, path: Path) -> Rule:
    on = f" on {', '.join(rule.fields)}" if rule.fields else ""
    fix = "Keep one binding of it. To treat one rule of a set differently, bind the set's rules one by one."
    return replace(rule, error=rule.error or f"{path.name} binds '{rule.id}'{on} twice, {how}. {fix}")


class _Bindings:
    """Turns bindings into rules. Whatever is wrong with one becomes a rule in error, beside the others."""

    def __init__(self, project: HopProject) -> None:
        self._project = project
        self._rule_set = cache(self._read_rule_set)

    def _read_rule_set(self, name: str) -> tuple[Path, dict[str, list[_Rule]]]:
        """The set's file, and its rules by their id. All of them are under the empty id."""
        path, document = self._project.metadata(RULE_SETS, name)
        rules = validate(_RuleSet, document, path).rule
        if not rules:
            raise DqError(f"{path}: has no rules under the key `rule`. Add some, or unbind the set.")
        by_id: dict[str, list[_Rule]] = {}
        for rule in rules:
            by_id.setdefault(rule.id.strip(), []).append(rule)
        return path, by_id | {"": rules}

    def of_record(self, record: _Record, path: Path, extra_sets: tuple[str, ...]) -> list[Rule]:
        rules: list[Rule] = []
        places: dict[tuple[str, tuple[str, ...]], int] = {}
        for index, binding in enumerate(record.quality_rules):
            for rule in self._bound(binding, path, f"qualityRules[{index}]"):
                place = places.setdefault((rule.id, rule.fields), len(rules)) if rule.id else len(rules)
                if place == len(rules):
                    rules.append(rule)
                    continue
                twin = rules[place]
                is_alike = (twin.type, twin.parameters) == (rule.type, rule.parameters)
                if not is_alike or twin.where != rule.where:
                    twins = "rules with different filters" if is_alike else "different rules"
                    rules.append(replace(rule, error=f"Two {twins} have the id '{rule.id}'. Give each its own."))
                elif twin.severity.upper() != rule.severity.upper():
                    rules[place] = _bound_twice(twin, f"as {twin.severity} and as {rule.severity}", path)
        for rule in self._switched_off(record, path):
            if (bound := places.get((rule.id, rule.fields))) is not None:
                rules[bound] = _bound_twice(rules[bound], "enabled and disabled", path)
        for name in extra_sets:
            taken = {rule.id for rule in rules} - {""}
            rules += [rule for rule in self._bound({"ruleSetName": name}, path, name) if rule.id not in taken]
        return rules

    def _switched_off(self, record: _Record, path: Path) -> Iterator[Rule]:
        """The library rules that a disabled binding names one by one. It would not stop another binding from running them."""
        for raw in record.quality_rules:
            if isinstance(raw, dict) and raw.get("inlineRule"):  # which spares most bindings a second validation
                continue
            with suppress(DqError):
                binding = validate(_Binding, raw, path)
                if not binding.enabled and binding.rule_id.strip() and not binding.inline_rule:
                    origin, rules = self._library(binding, path)
                    yield from (self._rule(rule, binding, origin) for rule in rules)

    def _bound(self, raw: Any, path: Path, place: str) -> Iterator[Rule]:
        try:
            binding = validate(_Binding, raw, f"{path}, {place}")
        except DqError as error:
            yield _unreadable(place, error)
            return
        if not binding.enabled:
            return
        try:
            origin, rules = (path, [binding.inline_rule]) if binding.inline_rule else self._library(binding, path)
        except DqError as error:
            yield replace(_unreadable(binding.rule_id or binding.rule_set_name or place, error), origin=str(path))
            return
        yield from (self._rule(rule, binding, origin) for rule in rules if rule.enabled)

    def _library(self, binding: _Binding, path: Path) -> tuple[Path, list[_Rule]]:
        if not binding.rule_set_name.strip():
            raise DqError("The binding has neither inlineRule nor ruleSetName. Give one of them.")
        origin, rules = self._rule_set(self._project.resolve(binding.rule_set_name.strip(), path))
        wanted = self._project.resolve(binding.rule_id.strip(), path)
        chosen = rules.get(wanted)
        if not chosen:
            raise DqError(
                f"The rule set {origin.stem} has no rule '{wanted}'. {choices(wanted, (rule.id for rule in rules['']))}"
            )
        return origin, chosen

    def _rule(self, rule: _Rule, binding: _Binding, origin: Path) -> Rule:
        fill = partial(self._project.resolve, where=origin, keep=("schemaTable",))
        bare = Rule(
            id=rule.id.strip(),
            type=rule.type.strip().upper(),
            severity=binding.severity_override.strip() or rule.severity.strip() or "BLOCKING",
            name=rule.name or None,
            description=rule.description or None,
            origin=str(origin),
        )
        try:
            field = fill(binding.field_name_override.strip() or rule.field_name.strip())
            parameters = {
                key: fill(value) if isinstance(value, str) else value for key, value in rule.parameters.items()
            }
        except DqError as error:
            return replace(bare, error=str(error))
        # Hop has no place of its own for these three, so they are written among the parameters.
        fields = [name.strip() for name in str(parameters.pop("fields", None) or "").split(",") if name.strip()]
        if binding.field_name_override.strip() and len(fields) > 1:
            said = (
                f"The rule has the fields {', '.join(fields)}, so the field override '{field}' cannot stand for them."
            )
            return replace(bare, error=f"{said} Remove the override, or add a rule for those fields.")
        fields = [] if binding.field_name_override.strip() else fields
        where, dimension = parameters.pop("where", None) or None, parameters.pop("dimension", None) or None
        return replace(
            bare,
            fields=tuple(fields or filter(None, [field])),
            parameters=parameters,
            where=where,
            dimension=dimension,
            has_variable_filter=where is not None and where != rule.parameters["where"],
        )


def _subject(project: HopProject, key: str, record: _Record, path: Path, rules: list[Rule]) -> Subject:
    lifecycle = "PRE_UPDATE" if record.type.upper() in ("", "DV_SOURCE", "UNKNOWN") else "POST_UPDATE"
    document, table = read_json(path), record.physical_table or _Table()
    subject = Subject(
        key,
        tuple(rules),
        lifecycle=lifecycle,
        origin=str(path),
        columns=data_files.declared_columns(document),
        primary_key=data_files.primary_key(document),
    )
    has_table = bool(table.table_name.strip())
    is_file = not has_table or str((document.get("dvSource") or {}).get("sourceType")) in _FILE_SOURCES
    fill, home = partial(project.resolve, where=path), Path(project.variables["PROJECT_HOME"])
    try:
        if is_file and (data := data_files.data_file(document, home, fill)):
            return replace(subject, data=data)
        if not has_table:
            raise DqError(
                f"{path}: has rules but no physicalTable.tableName and no file. Name its table, or unbind them."
            )
        connection, schema, name = (
            fill(text.strip()) for text in (table.database_meta_name, table.schema_name, table.table_name)
        )
    except DqError as error:
        return replace(subject, error=str(error))
    subject = replace(subject, has_variable_table=name != table.table_name.strip())
    return replace(subject, connection=connection or None, schema=schema or None, table=name)


def _records(project: HopProject, first: str = "") -> Iterator[tuple[str, Path, _Record | DqError]]:
    files = [file for root in dict.fromkeys(project.catalogs().values()) for file in record_files(root)]
    for key, path in sorted(files, key=lambda file: file[0] != first):
        try:
            record = validate(_Record, read_json(path), path)
        except DqError as error:
            yield key, path, error
            continue
        if record.name or record.physical_table or record.quality_rules or key == first:
            yield (f"{record.namespace}/{record.name}" if record.namespace and record.name else key), path, record


def record_path(project: HopProject, key: str) -> Path | None:
    """The file of the record that has this subject key. Most lie where their key says, so those are tried first."""
    for found, path, record in _records(project, first=key):
        if found == key:
            if isinstance(record, DqError):
                raise record
            return path
    return None


def _group_keys(project: HopProject, names: tuple[str, ...], keys: list[str]) -> tuple[set[str], list[Subject]]:
    """The keys of the groups' sources, and a subject in error for each source that the catalog lacks."""
    found, missing = set(), []
    for group in names:
        for name, key in groups.source_keys(project, groups.source_names(project, group), keys).items():
            if key:
                found.add(key)
            else:
                error = f"The models of the group {group} use the source {name}, which the catalog lacks. Publish it."
                missing.append(Subject(name, (_unreadable("record", error),), error=error))
    return found, missing


def read(folder: Path, options: ReadOptions) -> RuleSource:
    project = HopProject.open(folder, options.variables)
    bindings = _Bindings(project)
    records = list(_records(project))
    keys = [key for key, _, _ in records]
    in_groups, subjects = _group_keys(project, options.groups, keys)
    for key, path, record in records:
        if options.is_scoped and key not in in_groups and not options.scopes_of(key):
            continue
        if key in options.drafts and isinstance(record, _Record):
            record = record.model_copy(update={"quality_rules": options.drafts[key]})
        if isinstance(record, DqError):
            subjects.append(Subject(key, (_unreadable("record", record),), error=str(record)))
        elif (rules := bindings.of_record(record, path, options.rule_sets)) or (
            options.keep_empty and (record.physical_table or record.physical_file or record.physical_iceberg_table)
        ):
            subjects.append(_subject(project, key, record, path, rules))
    operations = [
        _subject(project, key, record, path, [])
        for name in ("quality_run", "load_run")
        for key, path, record in records
        if key.endswith(f"/operations/{name}") and isinstance(record, _Record)
    ]
    return RuleSource(
        tuple(subjects),
        partial(rdbms.connection, project),
        keys=tuple(keys),
        variable=lambda name: project.resolve(project.variables.get(name, ""), folder) or None,
        history=next(((table.connection, table.schema) for table in operations if not table.error), None),
    )
