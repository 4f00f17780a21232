"""The common Expressif predicates on a value, as the `predicate` of ROW_CONDITION."""

import re
from dataclasses import replace

from dq_runner.errors import DqError
from dq_runner.formats.checks import Predicate
from dq_runner.formats.entries import Entry
from dq_runner.formats.odcs.standard import OPERATORS
from dq_runner.model.rules import Rule

_PLAIN: dict[str, Predicate] = {
    **{name: {"is": name.replace("-", "_")} for name in ("null", "empty", "true", "false")},
    "empty-or-null": {"any": [{"is": "null"}, {"is": "empty"}]},
    "blank": {"is": "blank"},
    "lower-case": {"any": [{"is": "null"}, {"is": "lower_case"}]},
    "upper-case": {"any": [{"is": "null"}, {"is": "upper_case"}]},
    "positive": {"greater_than": 0},
    "positive-or-zero": {"at_least": 0},
    "negative": {"less_than": 0},
    "negative-or-zero": {"at_most": 0},
    "zero": {"equal_to": 0},
    "one": {"equal_to": 1},
    "zero-or-null": {"any": [{"is": "null"}, {"equal_to": 0}]},
    "integer": {"multiple_of": 1},
    "even": {"multiple_of": 2},
    "odd": {"odd_multiple_of": 1},
    "in-the-past": {"less_than": "now"},
    "in-the-past-or-now": {"at_most": "now"},
    "in-the-future": {"greater_than": "now"},
    "in-the-future-or-now": {"at_least": "now"},
}
_WITH_ARGUMENT = {
    "equal-to": "equal_to",
    "greater-than": "greater_than",
    "greater-than-or-equal": "at_least",
    "less-than": "less_than",
    "less-than-or-equal": "at_most",
    "before": "less_than",
    "before-or-same-instant": "at_most",
    "after": "greater_than",
    "after-or-same-instant": "at_least",
    "same-instant": "equal_to",
    "starts-with": "starts_with",
    "ends-with": "ends_with",
    "contains": "contains",
    "matches-regex": "matches",
}
_JOINTS = {"AND": "all", "OR": "any", "XOR": "one"}
_QUOTED = r'"(?:[^"\\]|\\.)*"|`[^`]*`'
_MOST_TERMS = 40


class _Unsupported(Exception):
    """A program that may be good Expressif, but that we do not run."""


def read(rule: Rule, implementation: Entry, entry: Entry) -> Rule:
    program = implementation.only(("version", "kind", "scope", "program")).need("program")
    kind = implementation.word("kind", ("predicate", "expression")) or "predicate"
    scope = implementation.word("scope", ("value", "row", "dataset", "observation")) or "value"
    try:
        if (kind, scope, implementation.text("version") or "1") != ("predicate", "value", "1"):
            raise _Unsupported(f"only version 1 predicates on a value, not this {kind} on a {scope}")
        if not rule.fields:
            raise entry.problem("an Expressif predicate on a value needs a property. Move the rule under one")
        if operator := next(filter(entry.has, OPERATORS), None):
            raise entry.problem(f"a predicate must hold for every value, so it takes no `{operator}`. Take it out")
        predicate = _Parser(program, entry).whole()
    except _Unsupported as reason:
        return replace(rule, type="CUSTOM", skip=f"This Expressif rule is not supported: dq runs {reason}.")
    return replace(rule, type="ROW_CONDITION", parameters={"predicate": predicate})


class _Parser:
    """Operators combine from left to right, with no precedence; braces group."""

    def __init__(self, program: str, entry: Entry) -> None:
        self.rest, self.entry, self.terms = program.strip(), entry, 0

    def whole(self) -> Predicate:
        predicate = self.combination()
        if self.rest.startswith("|"):
            raise _Unsupported("predicates, not the functions that lead up to one")
        if self.rest:
            raise self.problem("an operator such as |AND")
        return predicate

    def problem(self, expected: str) -> DqError:
        place = f"before `{self.rest[:20]}`" if self.rest else "at its end"
        return self.entry.problem(f"the Expressif program needs {expected} {place}. Correct it", "implementation")

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := re.match(pattern, self.rest, re.IGNORECASE | re.DOTALL):
            self.rest = self.rest[found.end() :].lstrip()
        return found

    def combination(self) -> Predicate:
        predicate = self.term()
        while joint := self.take(r"\|\s*(AND|OR|XOR)\b"):
            predicate = {_JOINTS[joint[1].upper()]: [predicate, self.term()]}
        return predicate

    def term(self) -> Predicate:
        self.terms += 1
        if self.terms > _MOST_TERMS:
            raise self.problem(f"to end within {_MOST_TERMS} terms,")
        if self.take("!"):
            return {"not": self.term()}
        if opened := self.take(r"[{(]"):
            predicate = self.combination()
            if not self.take(r"\}" if opened[0] == "{" else r"\)"):
                raise self.problem("a closing bracket")
            return predicate
        if not (name := self.take(r"[a-z][a-z0-9-]*")):
            raise self.problem("a predicate")
        given = self.take(rf'\(((?:{_QUOTED}|[^()"`]|\([^()]*\))*)\)')
        return self.test(
            re.sub(r"^((text|numeric|datetime|boolean)-)?is-", "", name[0].lower()), given[1].strip() if given else ""
        )

    def test(self, name: str, given: str) -> Predicate:
        if name in _PLAIN and not given:
            return _PLAIN[name]
        if name in ("within-interval", "contained-in"):
            if not (found := re.fullmatch(r"I?([\[\]])([^;,]+)[;,]([^;,]+)([\[\]])", given)):
                raise self.problem("an interval such as [1;9[")
            low, high = "at_least" if found[1] == "[" else "greater_than", "at_most" if found[4] == "]" else "less_than"
            ends = [{test: _text(end)} for test, end in ((low, found[2]), (high, found[3])) if "inf" not in end.lower()]
            return {"all": ends} if ends else {"not": {"is": "null"}}
        if name not in (*_PLAIN, *_WITH_ARGUMENT, "any-of", "equivalent-to"):
            raise _Unsupported(f"the common predicates, and `{name}` is not among them")
        if name in _PLAIN or not given:
            raise self.problem(f"{'no' if given else 'an'} argument for {name}")
        if re.match(r"@|\[\w+\]$|#\d+$|\.[a-z]", given) and name != "matches-regex":
            raise _Unsupported("predicates whose arguments are written out")
        if name == "any-of":
            return {"one_of": [_text(item) for item in re.findall(rf"\s*({_QUOTED}|[^,]+)", given.strip("{} "))]}
        return {"one_of": [_text(given)]} if name == "equivalent-to" else {_WITH_ARGUMENT[name]: _text(given)}


def _text(argument: str) -> str:
    text = argument.strip().removeprefix("#") if argument.strip().startswith('#"') else argument.strip()
    return text[1:-1].replace('\\"', '"') if re.fullmatch(_QUOTED, text, re.DOTALL) else text
