"""Reads just enough of SQL to tell which statements change a table, and which end a transaction."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

_TOKEN = re.compile(
    r"""(?P<blank>--[^\n]*|/\*.*?\*/|\b[eE]'(?:[^'\\]|\\.)*'|'[^']*'|\$(?P<tag>[A-Za-z_]\w*|)\$.*?\$(?P=tag)\$)|"[^"]*"|;""",
    re.DOTALL,
)
_CHANGE = (
    r"(?:(?:insert(?:\s+or\s+\w+)?|merge)\s+into|update|delete\s+from|truncate(?:\s+table)?|^copy"
    r"|(?:drop|alter|refresh|create(?:\s+or\s+replace)?(?:\s+unlogged)?)\s+(?:table|(?:materialized\s+)?view)"
    r"(?:\s+if(?:\s+not)?\s+exists|\s+concurrently)?|rename\s+to)(?:\s+only)?"
)
_NAME = r'(?:"[^"]*"|[\w$]+)'
_CATALOG = re.compile(r"\b(information_schema|pg_\w+|duckdb_\w+|has_\w+_privilege|\w*regclass|(obj|col)_description)\b")
_SELECTS_FROM_CATALOG = re.compile(
    rf"(select|with)\b.*\bfrom\s+({_NAME}\.)*(information_schema|pg_\w+|duckdb_\w+)\b", re.DOTALL
)
_LISTS_COLUMNS = re.compile(r"select\s+column_name,\s+data_type,.*\binformation_schema\.columns\b", re.DOTALL)
_KEEPS_ROWS = re.compile(
    r"(begin|commit|end|set|reset|vacuum|analyze|checkpoint|comment|grant|revoke|create\s+(unique\s+)?index|create\s+temp\w*|drop"
    r"|alter\s+table\s+\S+\s+rename\s+to)\b"
)
_TIME_OF_TRANSACTION = re.compile(
    r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|\bas\s+\w+|(?<![\w.])(?:"""
    r"(?P<zoned>(?:now|transaction_timestamp|get_current_timestamp)\s*\(\s*\)|current_timestamp\b(?:\s*\(\s*\d*\s*\))?)"
    r"|(?P<local>localtimestamp\b(?:\s*\(\s*\d*\s*\))?))",
    re.DOTALL | re.IGNORECASE,
)


class Statement(NamedTuple):
    text: str
    code: str
    """The text in lower case, without comments and strings."""

    @property
    def commits(self) -> bool:
        return bool(re.match(r"(commit|end)\b", self.code))

    @property
    def controls_transaction(self) -> bool:
        return self.commits or bool(re.match(r"(begin|start\s+transaction|abort|rollback(?!.*\bto\b))\b", self.code))

    @property
    def needs_no_transaction(self) -> bool:
        return bool(
            re.match(r"(vacuum|(force\s+)?checkpoint|(create|drop|reindex)\s[\w\s]*\bconcurrently)\b", self.code)
        )

    @property
    def reads_catalog(self) -> bool:
        return bool(_CATALOG.search(self.code))

    @property
    def lists_columns(self) -> bool:
        """As dbt's `get_columns_in_relation` does."""
        return bool(_LISTS_COLUMNS.match(self.code))

    @property
    def keeps_rows(self) -> bool:
        """Whether it is known to write no row. Any `select` could call a function that does."""
        is_lookup = bool(_SELECTS_FROM_CATALOG.match(self.code)) and not self.changed_tables
        return is_lookup or bool(_KEEPS_ROWS.match(self.code))

    @property
    def calls(self) -> bool:
        """Whether it may run a procedure or a function, and does nothing else."""
        return bool(re.match(r"(call|do)\b|select\s+[\w.\"]+\s*\([^;]*\)$", self.code))

    @property
    def changed_tables(self) -> list[str]:
        """The last part of each name."""
        return [name.strip('"') for name in re.findall(rf"\b{_CHANGE}\s+(?:{_NAME}\s*\.\s*)*({_NAME})", self.code)]


def statements_in(sql: str) -> list[Statement]:
    found, code, start, position = [], [], 0, 0
    for token in _TOKEN.finditer(sql):
        code.append(sql[position : token.start()])
        position = token.end()
        if token[0] == ";":
            found.append(Statement(sql[start : token.start()], "".join(code).strip().lower()))
            code, start = [], position
        else:
            code.append(" " if token["blank"] else token[0])
    found.append(Statement(sql[start:], ("".join(code) + sql[position:]).strip().lower()))
    return [statement for statement in found if statement.code]


def without_transaction_control(sql: str) -> str:
    found = statements_in(sql)
    kept = [statement.text for statement in found if not statement.controls_transaction]
    return sql if len(kept) == len(found) else "\n;".join(kept) or "select 1"


def name_pattern(relation: Any, *, needs_schema: bool) -> str:
    """Matches a table's name with or without quotes, and with or without the parts in front."""
    database, schema, name = (
        rf'(?:"{re.escape(part)}"|{re.escape(part)}(?![\w$]))'
        for part in (relation.database or "", relation.schema, relation.identifier)
    )
    return rf'(?<![\w."])(?:(?:{database}\s*\.\s*)?{schema}\s*\.\s*){"" if needs_schema else "?"}{name}'


def change_pattern(relation: Any) -> re.Pattern[str]:
    """Finds, in a statement's code, that it changes this table."""
    return re.compile(rf"\b{_CHANGE}\s+{name_pattern(relation, needs_schema=False)}(?!\s*\.)", re.IGNORECASE)


def at_time(sql: str, present: str) -> str:
    """Puts the expression `present` for `now()` and the like, which would give the start of the model's transaction."""

    def replaced(found: re.Match[str]) -> str:
        return present if found["zoned"] else f"cast({present} as timestamp)" if found["local"] else found[0]

    return _TIME_OF_TRANSACTION.sub(replaced, sql)
