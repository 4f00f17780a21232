"""Patterns for dates and times: Java's, as contracts write them, and strptime's.

date_patterns("MM/dd/yyyy") == [DatePattern("%m/%d/%Y", r"\\d{1,2}/\\d{1,2}/\\d{4}")]
"""

import re
from dataclasses import dataclass

from dq_runner.errors import DqError

_JAVA = {
    "[yuY]{2}": "%y",
    "[yuY]+": "%Y",
    "[ML]{1,2}": "%m",
    "[ML]{3}": "%b",
    "[ML]{4}": "%B",
    "d{1,2}": "%d",
    "D{1,3}": "%j",
    "E{1,3}": "%a",
    "E{4}": "%A",
    "H{1,2}": "%H",
    "h{1,2}": "%I",
    "a": "%p",
    "m{1,2}": "%M",
    "s{1,2}": "%S",
    "S{1,9}": "%f",
    "X+|x+|Z+": "%z",
}
_DIGITS = {"%Y": 4, "%y": 2, "%m": 2, "%d": 2, "%j": 3, "%H": 2, "%I": 2, "%M": 2, "%S": 2}
_SHAPES = {"%f": r"\d{1,6}", "%z": r"(Z|[+-]\d\d(:?\d\d)?)", "%%": "%"} | dict.fromkeys(
    ("%a", "%A", "%b", "%B", "%p"), "[A-Za-z]+"
)
_ISO = re.compile(r"(?i)iso[-_ ]?(8601|\w*(date|time|instant))|rfc[-_ ]?3339")


@dataclass(frozen=True, slots=True)
class DatePattern:
    strptime: str
    shape: str
    """A regular expression for the texts that it may be given. strptime alone would read 2024111 as 1 November."""


def date_patterns(written: str) -> list[DatePattern]:
    """One for each way to leave out the parts in brackets. A mere word, such as date, gives none."""
    if _ISO.fullmatch(written.strip()):  # ISO's usual form is read beside any pattern
        return date_patterns("%Y%m%d")
    if re.fullmatch(r"(?i)date|date-?time|time|timestamp", written.strip()):
        return []
    if "%" in written:
        return [_with_shape(re.findall(r"%.|.", written.replace("%-", "%")))]
    if optional := re.search(r"\[([^\[\]]*)\]", written):
        before, after = written[: optional.start()], written[optional.end() :]
        return date_patterns(before + optional[1] + after) + date_patterns(before + after)
    return [_with_shape(_from_java(written))]


def _from_java(written: str) -> list[str]:
    pieces: list[str] = []
    for token in re.finditer(r"'((?:[^']|'')*)'|([A-Za-z])\2*|.", written):
        if token[1] is not None:
            pieces += token[1].replace("''", "'") or "'"
        elif token[2] and token[0] != "T":
            directive = next((own for letters, own in _JAVA.items() if re.fullmatch(letters, token[0])), None)
            if directive is None:
                raise DqError(f"dq cannot read `{token[0]}` in the date format {written}")
            pieces.append(directive)
        else:
            pieces.append(token[0])
    # People write YYYY-MM-DD, yyyy-mm-dd and hh:mm for what Java spells otherwise, and can mean only one thing by each.
    has = set(pieces).__contains__
    meant = {"%M": "%m"} if not any(map(has, ("%H", "%I", "%m", "%b", "%B"))) else {}
    meant |= {"%j": "%d"} if meant or any(map(has, ("%m", "%b", "%B"))) else {}
    meant |= {"%I": "%H"} if not has("%p") else {}
    pieces = [meant.get(piece, piece) for piece in pieces]
    if any(pieces.count(directive) > 1 for directive in _DIGITS):
        raise DqError(f"the date format {written} has one field twice. MM is the month, and mm the minute")
    return pieces


def _with_shape(pieces: list[str]) -> DatePattern:
    """A number may lack its leading zero only if something sets it off from the numbers beside it."""
    shape = []
    for before, piece, after in zip(["", *pieces], pieces, [*pieces[1:], ""], strict=False):
        if digits := _DIGITS.get(piece):
            is_fixed = piece in ("%Y", "%y") or before in _DIGITS or after in (*_DIGITS, "%f")
            shape.append(rf"\d{{{digits}}}" if is_fixed else rf"\d{{1,{digits}}}")
        elif piece.startswith("%"):
            shape.append(_SHAPES.get(piece, ".+"))
        else:
            shape.append(" +" if piece == " " else re.escape(piece))
    return DatePattern("".join(pieces), "".join(shape))
