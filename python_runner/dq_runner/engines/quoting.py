"""Names and texts in SQL, as PostgreSQL, DuckDB and SQLite write them. The macros quote for rules."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"
