"""Six rows whose flaws are known, and rules that must find exactly those."""

from dataclasses import dataclass
from typing import Any

AWKWARD_TEXT = "it's 5% \\ -- é;"
COLUMNS = ("id", "word", "amount", "ratio", "seen", "weight", "note")
ROWS: list[tuple[Any, ...]] = [
    (1, "a", "0.1", "0.5", "2024-03-10 02:30:00", "0.1", ""),
    (2, "A", "0.2", "1.5", "2024-03-10 02:30:00.000001", "0.2", "aa"),
    (2, "a ", None, "2.5", None, None, None),
    (2**53, AWKWARD_TEXT, None, None, None, "1234567890.1234567", None),
    (2**53 + 1, " ", None, None, None, None, None),
    (None, None, None, None, None, None, None),
]


@dataclass(frozen=True, slots=True)
class Case:
    claim: str
    type: str
    field: str | list[str]
    parameters: dict[str, Any]
    value: Any
    """What the rule must measure: how many rows fail, or under `group_by` how many segments."""

    @property
    def entry(self) -> dict[str, Any]:
        return {
            "id": self.claim,
            "type": self.type,
            **({"fields": self.field} if self.field else {}),
            **self.parameters,
        }


_OWN_FIRST_ROWS = {"to": "dq_probe", "to_where": "id < 3"}
CASES = [
    Case("nulls are counted", "NOT_NULL", "id", {}, 1),
    Case("a blank is not an empty text", "NOT_EMPTY_STRING", "word", {}, 0),
    Case("letter case and trailing blanks count", "ALLOWED_VALUES", "word", {"values": ["a"]}, 4),
    Case("a trailing blank sorts higher", "RANGE", "word", {"max": "a"}, 2),
    Case("quotes and backslashes stay text", "ALLOWED_VALUES", "word", {"forbidden": [AWKWARD_TEXT]}, 1),
    Case("length is in characters", "MAX_LENGTH", "word", {"max": len(AWKWARD_TEXT)}, 0),
    Case("a pattern matches the whole text", "REGEX", "word", {"pattern": r"a|[\d]"}, 4),
    Case("a pattern counts characters", "REGEX", "word", {"pattern": r".{1,2}|.*- .;"}, 0),
    Case("a pattern can match an empty text", "REGEX", "note", {"pattern": "^a*$"}, 0),
    Case("large integers are exact", "RANGE", "id", {"max": str(2**53)}, 1),
    Case("microseconds are exact", "RANGE", "seen", {"max": "2024-03-10 02:30:00"}, 1),
    Case("repeated keys are found", "UNIQUE", "id", {}, 2),
    Case("a float can be a key, in segments too", "UNIQUE", "ratio", {"group_by": "id"}, 0),
    Case("texts that look alike are distinct", "MAX_DISTINCT", "word", {"max": 1}, 5),
    Case("decimals add up exactly", "STATISTIC", "amount", {"statistic": "sum", "max": "0.3"}, 0.3),
    Case("floats add up as they print", "STATISTIC", "weight", {"statistic": "sum", "max": 1, "where": "id < 3"}, 0.3),
    Case("a float keeps all its digits", "STATISTIC", "weight", {"statistic": "max", "max": 1}, 1234567890.1234567),
    Case("a float's decimals count", "ROW_CONDITION", "weight", {"predicate": {"multiple_of": "0.1"}}, 4),
    Case("a median is exact", "STATISTIC", "ratio", {"statistic": "median", "max": 1}, 1.5),
    Case(
        "each segment has its median",
        "STATISTIC",
        "ratio",
        {"statistic": "median", "max": "1.9", "group_by": "id", "where": "id < 3"},
        1,
    ),
    Case("a filter narrows a rule", "NOT_NULL", "amount", {"where": "id = 2"}, 1),
    Case("each segment is checked separately", "NOT_NULL", "amount", {"group_by": "id"}, 4),
    Case("a condition that is unknown fails", "ROW_CONDITION", "", {"condition": "ratio > 1"}, 4),
    Case("missing keys are found", "REFERENCES", "id", _OWN_FIRST_ROWS | {"null_allowed": "false"}, 3),
    Case("a key can have two fields", "REFERENCES", ["id", "word"], _OWN_FIRST_ROWS, 2),
    Case("your own SQL runs", "SQL_ASSERTION", "", {"sql": "select * from ${schemaTable} where id = 2"}, 2),
    Case(
        "your own SQL keeps its order",
        "SQL_ASSERTION",
        "",
        {"sql": "select ratio * 2 as x from ${schemaTable} where id < 3 order by 1 desc", "expect": "ONE_ROW_TRUE"},
        5,
    ),
]

PATHS = {"struct": ".price", "list of structs": "[*].price", "JSON": ".a.Price"}
"""The way to the member Price, in those of `SAMPLE_VALUES` that have one."""
