"""What the readers of Soda's and Great Expectations' files share: a check in dq's terms, and the table that it is about."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dq_runner.engines.quoting import quoted
from dq_runner.model.rules import ABOUT_TEXT, DataFile, DeclaredColumn, Rule
from dq_runner.settings.options import ReadOptions

Predicate = Mapping[str, Any]
"""A condition without SQL, as the macros in spec/predicates.sql read it."""
IS_NULL: Predicate = {"is": "null"}
BRACKETS = r"\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]"
"""A class of characters in a pattern, such as [^a-z]."""

_OWN_TYPES: dict[tuple[str, ...], tuple[str, tuple[str, ...]]] = {
    ("in",): ("ALLOWED_VALUES", ("values",)),
    ("has_match",): ("REGEX", ("pattern",)),
    ("min_length",): ("MIN_LENGTH", ("min",)),
    ("max_length",): ("MAX_LENGTH", ("max",)),
    ("at_least",): ("RANGE", ("min",)),
    ("at_most",): ("RANGE", ("max",)),
    ("at_least", "at_most"): ("RANGE", ("min", "max")),
}
"""The tests for which there is a rule type, with its name for each test's argument."""


@dataclass(frozen=True, slots=True)
class Check:
    """What a rule measures. Its reader adds the limits and the labels."""

    type: str
    fields: tuple[str, ...] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    part: str | None = None
    """Tells it from the others, where one check of the tool becomes several rules."""

    def adding(self, **parameters: Any) -> "Check":
        """With those of the parameters that are not None."""
        stated = {name: value for name, value in parameters.items() if value is not None}
        return Check(self.type, self.fields, {**self.parameters, **stated}, self.part)

    def only(self, *predicates: Predicate | None) -> "Check":
        """On those of its rows that meet the predicates."""
        stated = [one for one in (self.parameters.get("only"), *predicates) if one]
        return self.adding(only=all_of(stated)) if stated else self

    def as_rule(self, labelled: Rule) -> Rule:
        name = f"{labelled.id} [{self.part}]" if self.part else labelled.id
        citation = labelled.citation and replace(labelled.citation, field=", ".join(self.fields) or None)
        return replace(
            labelled, id=name, type=self.type, fields=self.fields, parameters=self.parameters, citation=citation
        )


@dataclass(frozen=True, slots=True)
class Table:
    """What a check must know of its table, and what it leaves there for the subject."""

    is_file: bool = False
    """Whether the rows come from a file or a frame, and not from a database."""
    notices: list[str] = field(default_factory=list)
    columns: dict[str, DeclaredColumn] = field(default_factory=dict)
    """The types in which a file of text is read."""
    names: set[str] = field(default_factory=set)
    """The columns that stand in SQL which dq wrote."""
    quote: str = '"'
    is_text_file: bool = False
    """Whether they may come from a CSV file or a workbook, in which a word can stand for null."""

    @classmethod
    def of(
        cls, options: ReadOptions, names: Sequence[str], own: DataFile | None, notices: list[str], quote: str = '"'
    ) -> "Table":
        """The table that goes by these `names`. `own` is the file that the rule file gives it."""
        given = [kind for name, kind in options.data_formats.items() if name in (None, *map(str.lower, names))]
        formats = given or ([own.format] if own else [])
        is_text_file = any(kind in (None, "csv", "tsv", "excel") for kind in formats)
        return cls(bool(formats), notices, quote=quote, is_text_file=is_text_file)

    def declared_columns(self, rules: Sequence[Rule]) -> dict[str, DeclaredColumn]:
        """A pattern or a length is about the text that a file has, and not about dq's spelling of its value."""
        if not self.is_file:
            return {}
        plain = DeclaredColumn(is_for_text=True)
        texts = [name for rule in rules if _is_about_text(rule) for name in rule.fields]
        return self.columns | {
            name: replace(self.columns.get(name, plain), is_judged_as_written=True) for name in texts
        }

    def in_sql(self, column: str) -> str:
        self.names.add(column)
        return quoted(column) if self.quote == '"' else f"`{column.replace('`', '``')}`"


def _is_about_text(rule: Rule) -> bool:
    is_in_predicate = re.search(r"'(has_match|min_length|max_length)': ", repr(rule.parameters))
    return bool(is_in_predicate) or rule.type in ABOUT_TEXT or rule.parameters.get("of") == "length"


def all_of(predicates: Iterable[Predicate]) -> Predicate:
    first, *others = predicates
    return {"all": [first, *others]} if others else first


def any_of(predicates: Iterable[Predicate]) -> Predicate:
    first, *others = predicates
    return {"any": [first, *others]} if others else first


def negated(predicate: Predicate) -> Predicate:
    return predicate["not"] if list(predicate) == ["not"] else {"not": predicate}


def of_field(name: str, predicate: Predicate) -> Predicate:
    return {"field": name, **predicate}


def values_meet(column: str, tests: Sequence[Predicate]) -> Check:
    """Every value that is not null meets all the tests. A type of its own has the plainer message."""
    names, arguments = (tuple(part) for part in zip(*(next(iter(test.items())) for test in tests), strict=True))
    if names in _OWN_TYPES and arguments != ([],):
        kind, keys = _OWN_TYPES[names]
        check = Check(kind, (column,), dict(zip(keys, arguments, strict=True)))
        return check.adding(match_mode="FIND") if kind == "REGEX" else check
    if names == ("not",) and arguments[0].get("in"):
        return Check("ALLOWED_VALUES", (column,), {"forbidden": arguments[0]["in"]})
    return Check("ROW_CONDITION", (column,), {"predicate": all_of(tests), "null_allowed": True})


def with_classes(pattern: str, members: Mapping[str, str]) -> str:
    r"""The pattern with the `members` of classes such as \w, which are given by their letters, written out."""

    def within(found: re.Match[str]) -> str:
        return members.get(found[0][1], found[0])

    def written_out(found: re.Match[str]) -> str:
        if found[0][0] == "[":
            return re.sub(r"(?s)\\.", within, found[0])
        letter = found[0][1]
        return f"[{'^' * letter.isupper()}{members[letter.lower()]}]" if letter.lower() in members else found[0]

    return re.sub(rf"(?s){BRACKETS}|\\.", written_out, pattern)


def with_own_letters(pattern: str) -> str:
    r"""The tools hand a pattern to the database, and PostgreSQL's \w takes in é. dq's does not, but [[:alnum:]] does."""
    return with_classes(pattern, {"w": "_[:alnum:]"})


def sql_value(value: Any) -> str | None:
    """None for a text with a backslash, which engines read in different ways."""
    if not isinstance(value, str):
        return str(value).lower()
    return None if "\\" in value else "'" + value.replace("'", "''") + "'"
