"""The sections of a SodaCL file. Each table that has checks becomes a subject."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.checks import Table
from dq_runner.formats.contracts import unreadable
from dq_runner.formats.documents import read_mapping
from dq_runner.formats.dq.names import with_links
from dq_runner.formats.entries import Entry, as_text, bare_key, nearest
from dq_runner.formats.soda import queries, validity
from dq_runner.formats.soda.lines import NAME, Section, read_check, unquoted
from dq_runner.formats.soda.variables import Variables
from dq_runner.model.rules import ForeignSql, Rule, Subject, TableName, mapped_table
from dq_runner.settings.options import ReadOptions

_FOR_A_TABLE = re.compile(rf"(?i)(checks\s+for|filter|configurations\s+for)\s+({NAME})\s*(?:\[\s*([^\]]+?)\s*\])?")
_FOR_EACH = re.compile(r"(?i)for\s+each\s+(?:dataset|table)\s+(\w+)")
_FOR_THE_CLOUD = re.compile(r"(?i)automated monitoring|profile columns|(discover|sample) (datasets|tables)")


@dataclass(frozen=True, slots=True)
class _Checked:
    """A table and the rules that the sections have given it so far."""

    written: str
    name: TableName
    table: Table
    is_variable: bool
    rules: list[Rule] = field(default_factory=list)


def is_contract(top: Entry) -> bool:
    return top.has("dataset") or top.has("columns")


def _is_declaration(key: str) -> bool:
    """As in a scan of Soda, these count in all files."""
    return bare_key(key).startswith(("filter", "configurations"))


def read(top: Entry, options: ReadOptions, notices: list[str]) -> list[Subject]:
    sheet = Sheet(top, options, notices)
    sheet.read_checks()
    return [sheet.subject(checked) for checked in sheet.tables.values() if checked.rules]


class Sheet:
    """A file of SodaCL while it is read."""

    def __init__(self, top: Entry, options: ReadOptions, notices: list[str], only: Table | None = None) -> None:
        """With `only`, every section is about that one table."""
        self._top, self._options, self._notices, self._only = top, options, notices, only
        others = [Entry(read_mapping(path), path) for path in ([] if only else options.shared_files)]
        self._others = [other for other in others if not is_contract(other)]
        declared = {
            name: as_text(value)
            for file in (*self._others, top)
            for name, value in file.child("variables").map.items()
            if value is not None
        }
        self._variables = Variables(options.variables, declared)
        self._filters: dict[tuple[str, str], str] = {}
        self._defaults: dict[str, dict[str, dict[str, Any]]] = {}
        self._problems: list[Rule] = []
        self.tables: dict[str, _Checked] = {}

    def read_checks(self) -> None:
        """A section that cannot be read is a rule in error, and the others still run."""
        files = (*self._others, self._top)
        sections = [(file, key) for file in files for key in file.map if _is_declaration(key)]
        for file, key in [*sections, *((self._top, key) for key in self._top.map if not _is_declaration(key))]:
            try:
                self._read_section(file, key)
            except DqError as error:
                self._problems += [unreadable(key, key, error)] if file is self._top else []
        if self._problems and not self.tables:
            raise DqError(*(str(rule.error) for rule in self._problems))
        for checked in list(self.tables.values())[:1]:
            checked.rules.extend(self._problems)

    def _read_section(self, top: Entry, key: str) -> None:
        header = self._variables.text(key, top.place(key)).strip()
        if found := _FOR_A_TABLE.fullmatch(header):
            kind, written, filter_name = bare_key(found[1]), found[2], found[3]
            if kind == "filter":
                self._filters[written.lower(), filter_name] = top.child(key).only(["where"]).need("where")
            elif kind == "configurationsfor":
                self._read_defaults(written, top.child(key))
            else:
                self._add(self._table(written, is_variable="${" in key), top, key, filter_name, self._variables)
        elif found := _FOR_EACH.fullmatch(header):
            section = top.child(key).only(["datasets", "tables", "checks"])
            for name in self._datasets(section):
                variables = replace(self._variables, given={**self._variables.given, found[1]: unquoted(name)})
                self._add(self._table(name), section, "checks", None, variables)
        elif bare_key(header) == "checks":
            self._read_queries(key)
        elif _FOR_THE_CLOUD.match(header):
            self._notices.append(f"{top.place(key)}: `{key}` only feeds Soda Cloud, so it is passed over.")
        elif bare_key(header) != "variables":
            hint = "`checks for TABLE`" if not nearest(header, ["variables"]) else "`variables`"
            raise top.problem(f"dq cannot run the section `{key}`. Start it as in {hint}, or take it out", key)

    def _table(self, written: str, *, is_variable: bool = False) -> _Checked:
        name = TableName.parse(written)
        table = self._only or Table.of(self._options, [name.name], None, self._notices)
        identity = str(name) if '"' in written else str(name).lower()
        return self.tables.setdefault(identity, _Checked(written, name, table, is_variable))

    def _section(self, checked: _Checked, path: str, variables: Variables) -> Section:
        defaults = self._defaults.get(str(checked.name).lower(), {})
        has_schema = bool(checked.name.schema) and not checked.table.is_file
        return Section(self._top.file, path, checked.table, variables, has_schema, None, self._filters, None, defaults)

    def _add(self, checked: _Checked, holder: Entry, key: str, filter_name: str | None, variables: Variables) -> None:
        if not isinstance(holder.get(key), list):
            raise holder.problem(f"`{key}` must hold a list of checks, each after a dash", key)
        section = self._section(checked, key, variables)
        if filter_name:
            if (where := self._filters.get((checked.written.lower(), filter_name))) is None:
                raise holder.problem(
                    f"the filter {filter_name} is not declared. Add `filter {checked.written} [{filter_name}]`", key
                )
            section = replace(section, filter_name=filter_name, where=where)
        for index, (item, line) in enumerate(holder.items(key)):
            checked.rules.extend(read_check(item, line, index, section))

    def _read_defaults(self, written: str, section: Entry) -> None:
        defaults = self._defaults.setdefault(str(TableName.parse(written)).lower(), {})
        for key, value in section.map.items():
            name, _, column = key.partition(" for ")
            if not column or bare_key(name) not in map(bare_key, validity.KEYS):
                raise section.problem(f"`{key}` is unknown. Write it as in `valid values for status`", key)
            filled = self._variables.filled(value, section.place(key))
            defaults.setdefault(unquoted(column.strip()).lower(), {})[name] = filled

    def _read_queries(self, key: str) -> None:
        """These checks name no table, so each is reported under the first one that its query reads."""
        section = Section(self._top.file, key, self._only or Table(notices=self._notices), self._variables)
        for index, (item, line) in enumerate(self._top.items(key)):
            for rule in read_check(item, line, index, section):
                name = queries.first_table(rule.parameters["sql"]) if "sql" in rule.parameters else None
                if name or self._only:
                    self._table(str(name) if name and not self._only else "dataset").rules.append(rule)
                elif rule.error:
                    self._problems.append(rule)
                else:
                    problem = f"{rule.origin}: the check names no table. Move it under `checks for TABLE`."
                    self._problems.append(unreadable(rule.id, f"{key}/{index}", problem))

    def _datasets(self, section: Entry) -> Iterator[str]:
        """The tables of a `for each`. The database is asked for its tables only if a pattern has a wildcard."""
        patterns: dict[str, list[str]] = {"include": [], "exclude": []}
        for written in section.names("datasets", "tables"):
            side, pattern = re.findall(r"(?is)^(?:(include|exclude)\s+)?(.*)", written.strip())[0]
            pattern = self._variables.text(pattern, section.place()).replace("*", "%")
            patterns[side.lower() or "include"].append(pattern.rpartition(".")[2])  # a data source may come first
        names = patterns["include"] or ["%"]
        if "%" in "".join(names) and (tables := self._options.list_tables()) is not None:
            listed = [name for name in tables if any(_is_like(name, pattern) for pattern in names)]
            names = [*listed, *(one for one in names if "%" not in one and not any(_is_like(n, one) for n in listed))]
        names = [name for name in names if not any(_is_like(name, pattern) for pattern in patterns["exclude"])]
        if not names:
            raise section.problem(
                "no table matches `datasets`, so its checks would check nothing. Correct the patterns"
            )
        return (name if re.fullmatch(r"[\w%]+", name) else '"{}"'.format(name.replace('"', '""')) for name in names)

    def subject(self, checked: _Checked) -> Subject:
        name, table = mapped_table(checked.name.parts, self._options.table_names), checked.table
        subject = Subject(
            key=f"soda/{Path(str(self._top.file)).stem}/{checked.name}",
            rules=tuple(checked.rules),
            database=name.database,
            schema=name.schema,
            table=name.name,
            asset=checked.name.name,
            columns=table.declared_columns(checked.rules),
            has_variable_table=checked.is_variable,
            sql=ForeignSql(own_names=(str(checked.name),), table_names=self._options.table_names),
        )
        return with_files(subject, self._options)


def with_files(subject: Subject, options: ReadOptions) -> Subject:
    """Lets `--data NAME=FILE` stand in for the other tables that the checks name, with or without their schema."""
    said = repr([(rule.where, rule.parameters) for rule in subject.rules])
    files = "|".join(re.escape(name) for name in options.data_formats if name)
    return with_links(subject, re.findall(rf"(?i)\b(?:\w+\.){{0,2}}(?:{files})\b", said)) if files else subject


def _is_like(name: str, pattern: str) -> bool:
    wildcards: Mapping[str, str] = {"%": ".*", "_": "."}
    return bool(re.fullmatch("".join(wildcards.get(char) or re.escape(char) for char in pattern), name, re.IGNORECASE))
