"""A country's holidays, which the macros get as `dq_holidays`. Under plain dbt they have no such function."""

import re
from collections.abc import Iterable


def public_holidays(code: str, years: Iterable[int]) -> list[str] | None:
    """The ISO dates of a country such as US, or of a part of one such as GB-ENG, with the days on which they are
    observed. None if the code is unknown."""
    import holidays

    country, dash, part = code.strip().upper().partition("-")
    if not re.fullmatch("[A-Z]{2,3}", country):
        return None
    try:
        whole = holidays.country_holidays(country)
    except (NotImplementedError, TypeError):  # the second for a constant of the library, such as MON
        return None
    parts = {name.upper(): name for name in (*whole.subdivisions, *whole.subdivisions_aliases)}
    if dash and part not in parts:
        return None
    found = holidays.country_holidays(country, subdiv=parts.get(part), years=list(years), observed=True)
    return sorted(day.isoformat() for day in found)
