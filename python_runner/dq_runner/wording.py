"""Counts and lists, as messages say them."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    """As in "1 row" and "2,500 rows"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some_of(names: Iterable[str], most: int = 5) -> str:
    """As in "a, b, c and 12 more"."""
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")
