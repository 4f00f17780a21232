"""Reads the `tables` of a dq.yml into a subject for each.

tables:
  sales.orders:
    key: [order_id]
    rules:
      - {type: range, field: amount, min: 0}
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.contracts import as_source, fingerprint, left_out
from dq_runner.formats.documents import read_mapping
from dq_runner.formats.dq.declarations import declared_columns, implied_rules
from dq_runner.formats.dq.entries import PLACE, VARIES, as_rules, plain_value
from dq_runner.formats.dq.names import with_names
from dq_runner.formats.entries import Entry
from dq_runner.formats.source import RuleSource
from dq_runner.macros.host import without_database
from dq_runner.model.rules import Contract, Rule, Subject, TableName, mapped_table
from dq_runner.settings.config_file import DEFAULT_NAME, RULE_KEYS, with_variables, wrong_keys
from dq_runner.settings.options import ReadOptions

TABLE_KEYS = ("key", "columns", "owners", "rules", "rule_sets", "connection", "description")
LIST = "the list of rules"
"""What messages call the entries that a program gave."""


def read(path: Path, options: ReadOptions) -> RuleSource:
    document = read_mapping(path)
    contract = Contract("dq", str(path), fingerprint([document.get(key) for key in RULE_KEYS]))
    prefix = "" if path.name == DEFAULT_NAME else f"{path.stem}/"
    reader = _Reader(contract, options, prefix, variables={**os.environ, **options.variables})
    return reader.source(document, wrong_keys(str(path), document))


def read_entries(
    entries: Sequence[Mapping[str, Any]], table: str, options: ReadOptions, *, has_data: bool
) -> RuleSource:
    """A program's rules for one table, or its one mapping with `tables`. No variable is filled in there."""
    is_whole = len(entries) == 1 and "tables" in entries[0]
    if is_whole:
        document = plain_value(entries[0], LIST)
        Entry(document, LIST, line=0).only(RULE_KEYS)
    elif not table:
        raise DqError("A list of rules names no table. Give a frame or a file as --data, or a table as --table.")
    else:
        rules = [plain_value(entry, f"{LIST}, item {index + 1}") for index, entry in enumerate(entries)]
        document = {"tables": {table: {"rules": rules}}}
    contract = Contract("dq", LIST, fingerprint(document))
    return _Reader(contract, options, "" if has_data else "list/", variables=None).source(document)


class _Reader:
    def __init__(self, contract: Contract, options: ReadOptions, prefix: str, variables: Mapping[str, str] | None):
        """`prefix` starts the subjects' keys. Without it, one file's pass would end another's finding of the same id."""
        self._file, self._options, self._contract, self._prefix = contract.source, options, contract, prefix
        self._variables = None if variables is None else {**variables, "schemaTable": "${schemaTable}"}
        self._errors_of_rules, self._notices, self._used_sets = list[str](), list[str](), set[str]()

    def source(self, document: Mapping[str, Any], known_problems: Sequence[str] = ()) -> RuleSource:
        """What is wrong with one rule is that rule's error. Anything else is raised, together with those errors."""
        sets = {name: self._entries(value, name, place) for name, value, place in self._members(document, "rule_sets")}
        subjects, problems = list[Subject](), list(known_problems)
        for name, value, place in self._members(document, "tables"):
            try:
                subjects.append(self._subject(name, value, place, sets))
            except DqError as error:
                problems += [one if one.startswith(self._file) else f"{place}: {one}" for one in error.problems]
        if problems:
            raise DqError(*dict.fromkeys([*problems, *self._errors_of_rules]))
        if not subjects:
            raise DqError(f"{self._file}: has no `tables`, so there is nothing to check. Add one.")
        omitted = sum(len(subject.omitted_rules) for subject in subjects)
        names = [subject.key.removeprefix(self._prefix) for subject in subjects]
        linked = [
            with_names(one, own, names, self._options.table_names) for one, own in zip(subjects, names, strict=True)
        ]
        notices = [*self._notices, *left_out(self._file, omitted, "`key` and `columns`")]
        notices += [f"{self._file}: no table uses the rule set {name}." for name in sets if name not in self._used_sets]
        return as_source(linked, self._options, notices, renames=False)

    def _place(self, holder: Any, key: str | int) -> str:
        if hasattr(holder, "lines"):
            return f"{self._file}, line {holder.lines[key]}"
        return f"{self._file}, item {key + 1}" if isinstance(key, int) else self._file

    def _members(self, document: Mapping[str, Any], key: str) -> Iterator[tuple[str, Any, str]]:
        members = document.get(key) or {}
        if not isinstance(members, dict):
            example = "orders: {rules: [...]}" if key == "tables" else "money: [{type: range, min: 0}]"
            raise DqError(f"{self._place(document, key)}: `{key}` must be a mapping by name, such as `{example}`.")
        for name, value in members.items():
            yield name, value, self._place(members, name)

    def _filled(self, value: Any, place: str) -> Any:
        return with_variables(value, place, self._variables) if self._variables else value

    def _entries(self, listed: Any, name: str, place: str) -> list[dict[str, Any]]:
        """Each with its place, and with its variables filled in."""
        if not isinstance(listed, list | None):
            raise DqError(f"{place}: `{name}` must be a list. Start each rule with a dash, as in `- {{type: ...}}`.")
        entries = []
        for index, written in enumerate(listed or ()):
            place = self._place(listed, index)
            if not isinstance(written, dict):
                written = {"error": "A rule must be a mapping, such as {type: not_null, field: id}."}
            entry = self._filled(plain_value(written, place), place)
            entries.append(entry | {PLACE: place, VARIES: entry.get("where") != written.get("where")})
        return entries

    def _rules(self, table: Entry, sets: Mapping[str, Any]) -> list[Rule]:
        own, place = self._entries(table.get("rules"), "rules", table.place("rules")), table.place("rule_sets")
        uses = self._filled(plain_value(table.get("rule_sets"), place), place)
        if uses:
            for use in uses if isinstance(uses, list) else [uses]:
                self._used_sets.add(str(use.get("name") if isinstance(use, dict) else use))
            own = without_database().listed_entries({"rules": own, "rule_sets": uses}, sets, "`rule_sets`")
        rules = as_rules([{PLACE: place, **entry} for entry in own])
        self._errors_of_rules += [rule.error for rule in rules if rule.error]
        return rules

    def _subject(self, written: str, value: Any, place: str, sets: Mapping[str, Any]) -> Subject:
        if not isinstance(value, dict) or not value:
            raise DqError(f"{place}: {written} has no `rules`, `key` or `columns`. Indent them under its name.")
        table = Entry(value, self._file, line=0)
        rules, columns = self._rules(table, sets), declared_columns(table.only(TABLE_KEYS), self._notices)
        name = TableName.parse(self._filled(written, place))
        implied = list(implied_rules(table, written, columns))
        if not (rules or implied):
            raise DqError(f"{place}: {written} has no rule, so nothing would be checked. Add one, or remove the table.")
        rules = list(_with_distinct_ids([*implied, *rules]))[len(implied) :]
        placed = mapped_table(name.parts, self._options.table_names)
        return Subject(
            key=self._prefix + str(name),
            rules=(*(implied if self._options.implied else ()), *rules),
            omitted_rules=() if self._options.implied else tuple(implied),
            table=placed.name,
            schema=placed.schema,
            database=placed.database,
            connection=self._filled(table.text("connection"), table.place("connection")),
            origin=self._file,
            asset=name.name,
            contract=self._contract,
            columns=columns,
            primary_key=table.names("key"),
            enforces_key=self._options.implied,
            owners=tuple(self._filled(list(table.names("owners")), table.place("owners"))),
            has_variable_table="${" in written,
        )


def _with_distinct_ids(rules: Sequence[Rule]) -> Iterator[Rule]:
    """History and acknowledgements know a rule by its id and its fields."""
    seen: dict[tuple[str, tuple[str, ...]], Rule] = {}
    for rule in rules:
        first = seen.setdefault((rule.id, rule.fields), rule)
        if first is rule or rule.error:
            yield rule
        else:
            problem = f"{rule.origin}: another rule of this table has the id {rule.id}. Give each its own."
            yield replace(rule, error=problem, origin=None)
