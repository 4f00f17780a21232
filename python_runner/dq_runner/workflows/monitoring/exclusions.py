"""`--exclude-table`, and the words for the tables that are left out."""

import re
from collections.abc import Sequence

from dq_runner.errors import choices
from dq_runner.model.rules import Subject, TableName
from dq_runner.wording import some_of


def without_excluded(subjects: Sequence[Subject], patterns: Sequence[str]) -> tuple[list[Subject], list[str]]:
    """The subjects that no pattern matches, and a notice for each pattern."""
    left_out, notices = set[str](), []
    tables = [one.table or one.key for one in subjects]
    for pattern in dict.fromkeys(patterns):
        expression = re.compile(re.escape(pattern).replace(r"\*", ".*"), re.IGNORECASE | re.DOTALL)
        keys = [one.key for one in subjects if any(map(expression.fullmatch, _names(one)))]
        left_out.update(keys)
        notices.append(
            f"--exclude-table {pattern} leaves out {some_of(keys)}."
            if keys
            else f"--exclude-table {pattern} matches none of the tables to monitor. {choices(pattern, tables)}"
        )
    return [one for one in subjects if one.key not in left_out], notices


def _names(subject: Subject) -> list[str]:
    parts = TableName(subject.database, subject.schema, subject.table or "").parts
    return [subject.key, *filter(None, [subject.asset]), *(".".join(parts[start:]) for start in range(len(parts)))]
