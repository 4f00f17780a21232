"""Whether an edited binding would give rules that can run, found out before it is saved."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from dq_runner.errors import choices
from dq_runner.macros.host import without_database
from dq_runner.model.rules import Rule


@cache
def _types() -> dict[str, Any]:
    return without_database().rule_types()


def binding_problem(rules: Sequence[Rule], declared: Sequence[str], live: Callable[[], Sequence[str]]) -> str | None:
    """`rules` are those of one binding. `live` gives the table's columns, and is asked only about a field that is not `declared`."""
    for rule in rules:
        if rule.error:
            return rule.error
        takes = _types().get(rule.type, {}).get("fields")
        if takes in ("one", "some") and not rule.fields:
            return f"The rule {rule.id} needs a field, and has none of its own. Name one here."
        for field in () if takes == "none" else rule.fields:
            if not _has(declared, field) and (known := [*declared, *live()]) and not _has(known, field):
                return f"There is no field '{field}' for the rule {rule.id}. {choices(field, dict.fromkeys(known))}"
    return None


def _has(names: Sequence[str], field: str) -> bool:
    """A dotted field may be a part of a column."""
    return bool({field.lower(), field.lower().partition(".")[0].partition("[")[0]} & {name.lower() for name in names})
