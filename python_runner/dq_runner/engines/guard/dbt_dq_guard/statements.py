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
