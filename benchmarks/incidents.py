"""Ways in which a day's load goes wrong, for any table. Each is a query over `day_rows`, which holds that day's rows."""

from dataclasses import dataclass
from random import Random

import duckdb

LOADS = ["loaded twice", "a fifth twice", "half lost", "nothing came"]
COLUMNS = ["times 100", "null", "zero", "swapped"]
SUBTLE = [
    "stopped halfway", "a tenth null", "a fifth zero", "lower case", "padded", "cut short", "category lost",
    "category renamed",
]  # fmt: skip
"""Further kinds, which the benchmark counts apart."""

NUMBER_TYPES = ("BIGINT", "INTEGER", "DOUBLE")


@dataclass(frozen=True)
class Incident:
    kind: str
    query: str
    columns: tuple[str, ...] = ()
    """Those that a good finding would name."""


def draw(db: duckdb.DuckDBPyConnection, time_field: str, kind: str, pick: Random) -> Incident | None:
    """An incident of that kind in columns picked at random. None if several tries change no row."""
    types = {name: of_type for name, of_type, *_ in db.execute("describe day_rows").fetchall() if name != time_field}
    for _ in range(10):
        incident = _incident(db, time_field, types, kind, pick)
        if incident and _changes_rows(db, incident.query):
            return incident
    return None


def _changes_rows(db: duckdb.DuckDBPyConnection, query: str) -> bool:
    differences = f"(({query}) except all from day_rows) union all (from day_rows except all ({query}))"
    return bool(db.execute(f"{differences} limit 1").fetchall())


def _share_of_rows(share: float, order: str = "hash(day_rows)") -> str:
    """True for that share of the rows, and for at least one."""
    return f"row_number() over (order by {order}) <= ceil({share} * count(*) over ())"


def _incident(
    db: duckdb.DuckDBPyConnection, time_field: str, types: dict[str, str], kind: str, pick: Random
) -> Incident | None:
    latest_first = f'"{time_field}" desc, hash(day_rows)'
    of_rows = {
        "loaded twice": "from day_rows union all from day_rows",
        "a fifth twice": f"from day_rows union all (from day_rows qualify {_share_of_rows(0.2)})",
        "half lost": f"from day_rows qualify not {_share_of_rows(0.5)}",
        "stopped halfway": f"from day_rows qualify not {_share_of_rows(0.5, latest_first)}",
        "nothing came": "from day_rows where false",
    }
    if kind in of_rows:
        return Incident(kind, of_rows[kind])
    numbers = [name for name, of_type in types.items() if of_type in NUMBER_TYPES]
    texts = [name for name, of_type in types.items() if of_type == "VARCHAR"]
    of_columns = {
        "times 100": (numbers, "{} * 100", 1),
        "null": (list(types), "null", 1),
        "zero": (numbers, "0", 1),
        "a tenth null": (list(types), "null", 0.1),
        "a fifth zero": (numbers, "0", 0.2),
        "lower case": (texts, "lower({})", 1),
        "padded": (texts, "{} || ' '", 0.3),
        "cut short": (texts, "left({0}, length({0}) // 2)", 1),
    }
    if kind in of_columns:
        names, value, share = of_columns[kind]
        if not names:
            return None
        column = f'"{(name := pick.choice(names))}"'
        changed = f"case when {_share_of_rows(share)} then {value.format(column)} else {column} end"
        return Incident(kind, f"select * replace ({changed} as {column}) from day_rows", (name,))
    if kind == "swapped":
        pairs = [(one, other) for one in types for other in types if one < other and types[one] == types[other]]
        if not pairs:
            return None
        one, other = pick.choice(pairs)
        return Incident(
            kind, f'select * replace ("{one}" as "{other}", "{other}" as "{one}") from day_rows', (one, other)
        )
    return _in_a_category(db, pick.choice(texts), kind, pick) if texts else None


def _in_a_category(db: duckdb.DuckDBPyConnection, name: str, kind: str, pick: Random) -> Incident | None:
    """The category has from 4% to 60% of the day's rows."""
    shares = f"""select "{name}" from day_rows where "{name}" is not null group by 1
        having count(*) / (select count(*) from day_rows) between 0.04 and 0.6 order by 1"""
    if not (values := db.execute(shares).fetchall()):
        return None
    is_other = f""""{name}" is distinct from '{pick.choice(values)[0].replace("'", "''")}'"""
    if kind == "category lost":
        return Incident(kind, f"from day_rows where {is_other}", (name,))
    renamed = f"""case when {is_other} then "{name}" else reverse("{name}") end"""
    return Incident(kind, f'select * replace ({renamed} as "{name}") from day_rows', (name,))
