"""Refuses a load whose contract's transformations would change values in a way that nobody meant."""

import re
from collections.abc import Collection

from dq_runner.errors import DqError
from dq_runner.formats.lakelogic.repeated_steps import changed_each_time
from dq_runner.model.rules import POST, Subject


def refuse_changing_twice(subject: Subject) -> None:
    """A quarantine holds its rows as transformed, and a release transforms them again."""
    has_post_rules = any(rule.stage == POST and rule.severity == "BLOCKING" for rule in subject.rules)
    for step in subject.pipeline.steps if subject.pipeline else ():
        for name in changed_each_time(step) if step.query and (step.stage < POST or has_post_rules) else ():
            raise DqError(
                f"{subject.key}: the transformation {step.name} changes the column {name}, which the quarantine holds "
                "as changed, so a release would change it twice. Nothing was written. Release with a copy of the contract "
                "that lacks this transformation."
            )


def refuse_removing_rivals(subject: Subject, removed_rows: int) -> None:
    """A step that keeps one row of each key would set the quarantined rows of different loads against each other."""
    for step in subject.pipeline.steps if subject.pipeline and removed_rows > 0 else ():
        if re.search(r"(?i)\b(over|distinct|qualify|group\s+by)\b", step.query or ""):
            raise DqError(
                f"{subject.key}: the transformation {step.name} would remove {removed_rows} of the quarantined rows, and may "
                "keep the wrong one of a key. Nothing was written. Delete the rows that are no longer wanted from the quarantine."
            )


def refuse_lost_zeros(subject: Subject, names: Collection[str]) -> None:
    """These columns were read as numbers by a guess, and the transformations do not pass their texts on."""
    for name in names:
        raise DqError(
            f"{subject.key}: the column {name} has values such as 1.9 and 1.10, which may be numbers or texts. Nothing was "
            "written. Declare its type."
        )
