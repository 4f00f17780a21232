"""The shapes that SodaCL's `valid format` can name, as patterns. Like Soda's own, they test no more than the shape."""

_FRACTIONS = {"": "[.,]", " point": "[.]", " comma": ","}
_DAY, _MONTH, _YEAR = "(?:0?[1-9]|[12][0-9]|3[01])", "(?:0?[1-9]|1[0-2])", "(?:[12][0-9])?[0-9]{2}"
_HOURS = {"24h": "(?:[01]?[0-9]|2[0-3])", "12h": "(?:0?[0-9]|1[0-2])"}
_MINUTE = "[0-5]?[0-9]"
_SECOND = f"{_MINUTE}(?:[.,][0-9]+)?"
_CURRENCY = "(?:[a-z]{3}|[A-Z]{3})"
_LETTERS = "A-Za-z\u00c0-\u0233"
_HEX = "[0-9A-Fa-f]"
_GROUP = f"{_HEX}{{1,4}}"
_OCTET = "(?:25[0-5]|(?:2[0-4]|1?[0-9])?[0-9])"


def _signed(name: str, number: str, zero: str, unit: str = "") -> dict[str, str]:
    return {
        name: f"[+-]? *{number}{unit}",
        f"positive {name}": f"[+]? *{number}{unit}",
        f"negative {name}": f"(?:- *{number}|{zero}){unit}",
    }


def _fraction(digit: str, mark: str) -> str:
    return f"(?:{digit}*{mark})?{digit}+"


def _numbers() -> dict[str, str]:
    found = _signed("integer", "[0-9]+", "0+")
    for style, mark in _FRACTIONS.items():
        found |= _signed(f"decimal{style}", _fraction("[0-9]", mark), _fraction("0", mark))
        found |= _signed(f"percentage{style}", _fraction("[0-9]", mark), _fraction("0", mark), " *%")
    amounts = {
        "money": _fraction("[0-9]", "[.,]"),
        "money point": "[0-9]{1,3}(?:,[0-9]{3})*(?:.[0-9]+)?",
        "money comma": "[0-9]{1,3}(?:[.][0-9]{3})*(?:,[0-9]+)?",
    }
    return found | {name: f"[+-]? *{amount} *{_CURRENCY}" for name, amount in amounts.items()}


def _times() -> dict[str, str]:
    orders = {"us": (_MONTH, _DAY, _YEAR), "eu": (_DAY, _MONTH, _YEAR), "inverse": (_YEAR, _MONTH, _DAY)}
    found = {f"date {name}": "[./-]".join(parts) for name, parts in orders.items()}
    for clock, hour in _HOURS.items():
        found[f"time {clock} nosec"] = f"{hour}:{_MINUTE}"
        found[f"time {clock}"] = f"{hour}:{_MINUTE}(?::{_SECOND})?"
        found[f"timestamp {clock}"] = f"{hour}:{_MINUTE}:{_SECOND}"
    hour, sixtieth = _HOURS["24h"], ":?[0-5][0-9]"
    day = "(?:(?:0[1-9]|1[0-2])-?(?:0[1-9]|[12][0-9]|3[01])|[0-3][0-9]{2}|W[0-5][0-9](?:-?[1-7])?)"
    time = f"[T ]{hour}(?:{sixtieth}(?:{sixtieth}(?:[.,][0-9]+)?)?)?(?:Z|[+-]{hour}{sixtieth})?"
    return found | {"date iso 8601": f"[12][0-9]{{3}}-?{day}(?:{time})?"}


def _ipv6() -> str:
    """Eight groups, or fewer with one gap; an address with a zone; or one that ends in an IPv4 address."""

    def groups(most: int) -> str:
        return f"(?:{_GROUP}(?::{_GROUP}){{0,{most - 1}}})?" if most else ""

    gaps = [f"{groups(before)}::{groups(7 - before)}" for before in range(8)]
    mapped = f"(?:::(?:ffff(?::0{{1,4}})?:)?|(?:{_GROUP}:){{1,4}}:){_OCTET}(?:[.]{_OCTET}){{3}}"
    zoned = f"fe80:(?::{_HEX}{{0,4}}){{0,4}}%[0-9A-Za-z]+"
    return "(?:" + "|".join([f"{_GROUP}(?::{_GROUP}){{7}}", *gaps, mapped, zoned]) + ")"


_WHOLE = {
    "uuid": "-".join(f"{_HEX}{{{length}}}" for length in (8, 4, 4, 4, 12)),
    "ip address": "[0-9]{1,3}(?:[.][0-9]{1,3}){3}",
    "ipv4 address": "[0-9]{1,3}(?:[.][0-9]{1,3}){3}",
    "ipv6 address": _ipv6(),
    "email": f"[{_LETTERS}0-9_.%+-]+@[{_LETTERS}0-9_.%-]+[.][A-Za-z]{{2,4}}",
    "phone number": r"(?:(?:[+][0-9]{1,2}\s)?[(]?[0-9]{3}[)]?[\s.-])?[0-9]{3}[\s.-][0-9]{4}",
}
PATTERNS = {name: f"^ *{pattern} *$" for name, pattern in (_numbers() | _times()).items()}
PATTERNS |= {name: f"^{pattern}$" for name, pattern in _WHOLE.items()}
PATTERNS["credit card number"] = "^[0-9]{14}|[0-9]{15}|[0-9]{4}(?:-[0-9]{4}){3}|[0-9]{4}(?: [0-9]{4}){3}$"
NO_PLAIN_NUMBERS = tuple(name for name in _numbers() if "comma" in name or "percentage" in name or "money" in name)
"""The formats of numbers that dq cannot compare with a bound as they stand."""
