"""Python's patterns, LIKE patterns and the formats of strftime as regular expressions, which every engine can match."""

import re

from dq_runner.formats.checks import BRACKETS, with_classes

_LEAP_ENDINGS = "(?:0[48]|[2468][048]|[13579][26])"
_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
_CLOCK = {
    "H": "(?:[01]?[0-9]|2[0-3])",
    "I": "(?:0?[1-9]|1[0-2])",
    "M": "[0-5]?[0-9]",
    "S": "[0-5]?[0-9]",
    "f": "[0-9]{1,6}",
    "p": "[ap]m",
    "z": "(?:z|[+-][0-9]{2}:?[0-5][0-9])",
    "%": "%",
}
_CALENDAR = (
    ((1, 3, 5, 7, 8, 10, 12), "3[01]|29", False),
    ((4, 6, 9, 11), "30|29", False),
    ((2,), "29", True),
    (range(1, 13), "0?[1-9]|1[0-9]|2[0-8]", False),
)
"""Which months have which days, and whether that takes a leap year."""


def _literal(text: str) -> str:
    return re.sub(r"([\\^$.|?*+()\[\]{}])", r"\\\1", text)


def of_python(pattern: str) -> str:
    r"""To Python, \w, \d and \s reach beyond ASCII, and $ also matches before a last line break."""
    pattern = with_classes(pattern, {"w": r"_\p{L}\p{N}", "d": r"\p{Nd}", "s": r"\v\p{Z}\s"})
    is_by_line = re.match(r"\(\?[a-z]*m", pattern)
    others = {r"\Z": r"\z", "{,": "{0,", "$": "$" if is_by_line else r"\n?$"}
    pattern = re.sub(r"(\\\\)|\\u([0-9a-fA-F]{4})", lambda found: found[1] or rf"\x{{{found[2]}}}", pattern)
    return re.sub(rf"(?s){BRACKETS}|\\.|\{{,(?=\d+\}})|\$", lambda found: others.get(found[0], found[0]), pattern)


def of_like(pattern: str, escape: str) -> str:
    pieces = re.findall(rf"(?s){re.escape(escape)}.|.", pattern)
    return "(?s)^" + "".join({"%": ".*", "_": "."}.get(one) or _literal(one[-1]) for one in pieces) + "$"


def of_strftime(layout: str) -> str | None:
    """It matches what Python's strptime reads, so 30 February does not. None if the layout has another directive."""
    pieces, choices = re.findall(r"(?s)%.|\s+|.", layout), []
    for months, days, is_leap in _CALENDAR:
        parts = _CLOCK | {
            "d": f"(?:{days})",
            "m": "(?:" + "|".join(f"0?{month}" if month < 10 else str(month) for month in months) + ")",
            "b": "(?:" + "|".join(_NAMES[month - 1][:3] for month in months) + ")",
            "B": "(?:" + "|".join(_NAMES[month - 1] for month in months) + ")",
            "Y": f"(?:[0-9]{{2}}{_LEAP_ENDINGS}|{_LEAP_ENDINGS}00)" if is_leap else "[0-9]{4}",
            "y": f"(?:00|{_LEAP_ENDINGS})" if is_leap else "[0-9]{2}",
        }
        if any(piece[0] == "%" and piece[1:] not in parts for piece in pieces):
            return None
        choices.append(
            "".join(parts[one[1]] if one[0] == "%" else r"\s+" if one.isspace() else _literal(one) for one in pieces)
        )
    return f"(?i)^(?:{'|'.join(dict.fromkeys(choices))})$"
