"""The ways in which a value of each type is written, as SQL that gives the value, or null if the text is not one.

Casts alone are too willing: they round 1.5 to an integer and read 01-02-03 as a day in the year 1.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dq_runner.data.date_patterns import date_patterns
from dq_runner.data.options import Options
from dq_runner.engines.column_types import read_type
from dq_runner.engines.quoting import text

VALUE = "\0"
"""Stands for the column in a spelling's SQL."""
TRIMMED = rf"regexp_replace({VALUE}, '^[\s\x{{a0}}]+|[\s\x{{a0}}]+$', '', 'g')"
_CLOCK = r"\d\d?:\d\d(:\d\d([.]\d{1,6}0*)?)?"
"""A timestamp keeps six digits after the second."""
_ISO = rf"\d{{4}}-\d\d-\d\d([T ]{_CLOCK}(Z|[+-]\d\d(:?\d\d)?)?)?"
OWN = r"true|false|-?\d+([.]\d+)?([eE][-+]?\d+)?|\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\d([.]\d+)?)?([+-]\d\d(:\d\d)?)?)?"
"""How dq itself writes the values that are not text."""
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


@dataclass(frozen=True, slots=True)
class Spelling:
    type: str
    sql: str
    option: str | None = None
    """The option that chooses it over its rivals."""

    def of(self, column: str) -> str:
        return self.sql.replace(VALUE, column)

    def only_own(self) -> "Spelling":
        return replace(self, sql=f"case {_when(OWN, VALUE, self.sql)} end")


def _when(pattern: str, value: str, then: str) -> str:
    return f"when regexp_full_match({value}, {text(pattern)}) then {then}"


def significant_digits(number: str) -> str:
    """SQL for the digits of a number or its text, without its exponent and the zeros at either end."""
    return f"trim(regexp_replace(cast({number} as varchar), '[eE].*|[^0-9]', '', 'g'), '0')"


def _number(kind: str, mark: str, is_guess: bool) -> Spelling:
    """A guess takes no leading zero, plus sign or space, nor more digits than it can keep: those are codes."""
    scale = 0 if read_type(kind).kind == "integer" else read_type(kind).scale
    fraction = r"\d*" if scale is None else rf"\d{{0,{scale}}}0*"
    group = "," if mark == "." else "."
    if is_guess:
        whole = rf"-?(0|[1-9]\d{{0,{14 if scale is None else 17}}})"
        rest = rf"([{mark}]\d+([eE][-+]?\d+)?|[eE][-+]\d+)?" if scale is None else ""
        plain, grouped = whole + rest, rf"-?[1-9]\d{{0,2}}([{group}\x{{a0}}\x{{202f}}]\d{{3}}){{1,4}}{rest}"
    else:
        rest = rf"([{mark}]{fraction})?"
        plain = rf"[-+]?\d+{rest}"
        plain += rf"|[-+]?(\d+{rest}|[{mark}]\d+)([eE][-+]?\d+)?|(?i:nan|[-+]?inf(inity)?)" if scale is None else ""
        plain += rf"|[-+]?[{mark}]\d{{1,{scale}}}0*" if scale else ""
        marks = rf"[{group}'\x{{2019}} \x{{a0}}\x{{202f}}]"
        grouped = rf"[-+]?[1-9]\d{{0,2}}({marks}\d{{2}})*({marks}\d{{3}})+{rest}"
    signed = f"replace({TRIMMED}, '\u2212', '-')"
    if not is_guess:  # as accountants write a negative number
        signed = rf"regexp_replace({signed}, '^(?:\((\d.*)\)|(\d.*)-)$', '-\1\2')"
    digits = f"regexp_replace({signed}, {text(f'[^-+0-9a-zA-Z{mark}]')}, '', 'g')"
    direct = VALUE if mark == "." else f"replace({VALUE}, ',', '.')"
    cases = [
        _when(plain, VALUE, f"try_cast({direct} as {kind})"),
        _when(f"{plain}|{grouped}", signed, f"try_cast(replace({digits}, ',', '.') as {kind})"),
    ]
    if read_type(kind).kind == "decimal":
        value = f"try_cast(replace({TRIMMED}, ',', '.') as {kind})"
        exact = f"case when {significant_digits(value)} = {significant_digits(VALUE)} then {value} end"
        cases.append(_when(rf"[-+]?\d+([{mark}]\d*)?[eE][-+]?\d+", TRIMMED, exact))
    return Spelling(kind, f"case {' '.join(cases)} end", f"decimal={mark}")


def _moment(kind: str, order: str, options: Options, short_years: bool) -> Spelling:
    """A time with an offset is moved to UTC. A date takes no time but midnight.

    `short_years` allows dates such as 31/01/24, in which nothing but the order tells the year from the day.
    """

    def formats(*dates: str) -> str:
        return str([date + clock for date in dates for clock in _CLOCKS])

    spaced = f"trim(regexp_replace({TRIMMED}, '[-/, ]+|[.] ', ' ', 'g'))"
    spaced = rf"regexp_replace({spaced}, '^(\d+)[.](\d+)[.]', '\1 \2 ')"
    short = {"dmy": "%d %m %y", "mdy": "%m %d %y", "ymd": "%y %m %d"}[order]
    zoned = f"timezone('UTC', try_cast({VALUE} as timestamptz))"
    joined = rf"regexp_replace(replace({TRIMMED}, 'UTC', '+00'), ' ([+-])', '\1')"
    cases = [
        _when(rf"\d{{4}}-\d\d-\d\d([T ]{_CLOCK})?", VALUE, f"try_cast({VALUE} as timestamp)"),
        _when(_ISO, VALUE, zoned),
        _when(_ISO, TRIMMED, zoned.replace(VALUE, TRIMMED)),
        _when(rf"\d{{4}}-\d\d-\d\d[T ]{_CLOCK} (UTC|[+-]\d\d:?\d\d)", TRIMMED, zoned.replace(VALUE, joined)),
        _when(r"(19|20)\d{6}", TRIMMED, f"try_strptime({TRIMMED}, '%Y%m%d')"),
        _when(r"\d{4} .*", spaced, f"try_strptime({spaced}, {formats('%Y %m %d')})"),
        _when(r"\d\d? \d\d? \d\d( .*)?", spaced, f"try_strptime({spaced}, {formats(short)})" if short_years else "null"),
        _when(r"(\d\d? \pL+|\pL+ \d\d?) \d{4}( .*)?", spaced, f"try_strptime({spaced}, {formats(*_NAMED_MONTHS)})"),
        _when(r"\d\d? \pL+ \d\d( .*)?", spaced, f"try_strptime({spaced}, {formats('%d %b %y')})"),
    ]  # fmt: skip
    if order != "ymd":
        long = formats(short.replace("%y", "%Y"))
        cases.append(_when(r"\d\d? \d\d? \d{4}( .*)?", spaced, f"try_strptime({spaced}, {long})"))
    if order == "mdy" and not options.date_order:  # nobody writes the month first with dots
        cases.insert(3, _when(r"\d\d?[.].*", TRIMMED, "null"))
    if order == "ymd" and not options.date_order:  # nor the year first with anything but dashes
        cases.insert(3, _when(r"\d\d?[./ ].*", TRIMMED, "null"))
    cases.insert(3, _when(r".*:\d\d[.]\d{6}0*[1-9].*", VALUE, "null"))
    moment = f"case {' '.join(cases)} end"
    if patterns := _by_pattern(options):
        moment = f"case {' '.join([*patterns, *cases[:3]])} end"
    if kind == "DATE":
        day = f"list_transform([{moment}], lambda t: case when t = t::date then t::date end)[1]"
        quick = "" if patterns else _when(r"\d{4}-\d\d-\d\d", VALUE, f"try_cast({VALUE} as date)")
        return Spelling(kind, f"case {quick} else {day} end" if quick else day, f"date_order={order}")
    if options.timezone:
        return Spelling(kind, _in_zone(moment, kind, options), f"date_order={order}")
    value = f"timezone('UTC', {moment})" if "ZONE" in kind else f"cast({moment} as {kind})"
    return Spelling(kind, value, f"date_order={order}")


def _by_pattern(options: Options) -> list[str]:
    """The cases for the stated `date_format`. strptime takes no Z for an offset."""
    return [
        _when(
            pattern.shape,
            TRIMMED,
            "try_strptime({}, {})::timestamp".format(
                f"regexp_replace({TRIMMED}, 'Z$', '+00')" if "%z" in pattern.strptime else TRIMMED,
                text(pattern.strptime),
            ),
        )
        for pattern in (date_patterns(options.date_format) if options.date_format else ())
    ]


def _in_zone(moment: str, kind: str, options: Options) -> str:
    """`moment` is in UTC if its text has an offset, and otherwise in the stated zone. A column without a zone keeps that
    zone's clock. A time that the clocks skip, or show twice, is no one instant, and so does not fit a column with a zone."""
    zone, stated = text(options.timezone), date_patterns(options.date_format) if options.date_format else []
    with_offset = [
        r".*\d:\d\d[:\d.]* ?(Z|UTC|[+-]\d\d(:?\d\d)?)",
        *(one.shape for one in stated if "%z" in one.strptime),
    ]
    has_offset = f"regexp_full_match({TRIMMED}, {text('|'.join(with_offset))})"
    if "ZONE" not in kind:
        value = f"cast(if({has_offset}, timezone({zone}, timezone('UTC', t)), t) as {kind})"
    else:
        instant = f"timezone({zone}, t)"
        near = ", ".join(f"timezone({zone}, {instant} + to_minutes({minutes}))" for minutes in (-60, -30, 30, 60))
        is_one_instant = f"timezone({zone}, {instant}) = t and t not in ({near})"
        value = f"case when {has_offset} then timezone('UTC', t) when {is_one_instant} then {instant} end"
    return f"list_transform([{moment}], lambda t: {value})[1]"


def _boolean(yes: str, no: str) -> Spelling:
    return Spelling(
        "BOOLEAN", f"case {_when(f'(?i:{yes})', TRIMMED, 'true')} {_when(f'(?i:{no})', TRIMMED, 'false')} end"
    )


def _moments(kind: str, options: Options, sample: Sequence[str]) -> list[Spelling]:
    """Among dates that start with their year, 24-01-31 is a slip and not a day in 2031. Alone, it may be either."""
    if options.date_order or _by_pattern(options):
        return [_moment(kind, options.date_order or "dmy", options, True)]
    short_years = not any(re.match(r"\d{4}[-/.]", value) for value in sample)
    may_be_year_first = short_years and any(re.match(r"\d\d-\d\d-\d\d\b", value) for value in sample)
    return [_moment(kind, order, options, short_years) for order in ("dmy", "mdy", "ymd")[: 2 + may_be_year_first]]


def declared(kind: str, options: Options, sample: Sequence[str]) -> list[Spelling]:
    """The rival spellings of a type, for a column that starts with these values."""
    if read_type(kind).is_number:
        return [_number(kind, mark, False) for mark in options.decimal or ".,"]
    if read_type(kind).is_date_or_timestamp:
        return _moments(kind, options, sample)
    if kind == "BOOLEAN":
        return [_boolean("true|t|yes|y|1", "false|f|no|n|0")]
    if kind == "TIME":
        usual = f"try_strptime({TRIMMED}, {[clock.strip() for clock in _CLOCKS[1:]]})"
        return [Spelling(kind, f"(case {' '.join([*_by_pattern(options), f'when true then {usual}'])} end)::time")]
    return [Spelling(kind, f"try_cast({VALUE} as {kind})")]


def guesses(sample: list[str], options: Options, is_text: bool) -> list[Spelling]:
    """What an undeclared column with these values might be, the narrowest first. `is_text` leaves only dates."""
    found: list[Spelling] = []
    if not sample:
        return found
    if not is_text and all(re.fullmatch(r"[-\u2212\d][-+\d.,eE\xa0\u202f]*", value) for value in sample):
        found += [_number(kind, mark, True) for kind in ("BIGINT", "DOUBLE") for mark in options.decimal or ".,"]
    if not is_text and all(value.lower() in ("true", "false") for value in sample):
        found.append(_boolean("true", "false"))
    dated = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ]+\w+[-/. ]+\d{4}|\d\d?(/\d\d?/|-[A-Za-z]+-)\d\d|[A-Za-z]+ \d\d?,? \d{4})([T ].*)?"
    if options.date_format or all(re.fullmatch(dated, value) for value in sample):
        has_zone = any(re.search(r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)$", value) for value in sample)
        has_clock = any(":" in value for value in sample)
        kinds = ["TIMESTAMP WITH TIME ZONE"] if has_zone else ["TIMESTAMP"] if has_clock else ["DATE", "TIMESTAMP"]
        found += [spelling for kind in kinds for spelling in _moments(kind, options, sample)]
    return found
