"""What became of the dbt models whose builds went wrong, in the words that reports, alerts and the console share."""

from collections import Counter
from collections.abc import Iterable, Sequence

from dq_runner.model.report import SubjectReport

_OUTCOMES = ("published with failing rows", "published unchecked", "held back", "not built", "stopped the build")
"""The most pressing first."""


def outcome(subject: SubjectReport) -> str | None:
    """A few words for a subject's `build_summary`, if it has one."""
    if not subject.build_summary:
        return None
    if subject.build == "built":
        fails = any(result.status == "fail" and not result.acknowledged for result in subject.results)
        return "published with failing rows" if fails else "published unchecked"
    return {"held back": "held back", "failed": "not built"}.get(subject.build or "", "stopped the build")


def troubled(subjects: Iterable[SubjectReport]) -> list[SubjectReport]:
    """Those that have a `build_summary`, the most pressing first."""
    return sorted((one for one in subjects if one.build_summary), key=lambda one: _OUTCOMES.index(outcome(one)))


def outcome_tally(subjects: Iterable[SubjectReport]) -> str:
    """As in "1 published with failing rows, 2 held back"."""
    return ", ".join(f"{count:,} {words}" for words, count in Counter(map(outcome, troubled(subjects))).items())


def build_line(subject: SubjectReport) -> str:
    """As in "HELD BACK orders: 2 tests failed, held back; ..."."""
    return f"{(outcome(subject) or '').upper()} {(subject.build_summary or '').rstrip('.')}."


def fates(subjects: Sequence[SubjectReport]) -> list[tuple[str, str, str]]:
    """Each subject of a build with its key, what became of it and why. Those that went wrong come first."""
    stopped = {one.key: one for one in troubled(subjects)}
    outcomes = {key: outcome(one) or "" for key, one in stopped.items()}
    listed = [(key, outcomes[key], (one.build_summary or "").partition(": ")[2]) for key, one in stopped.items()]
    untroubled = [one for one in subjects if one.key not in stopped]
    for subject in (one for one in untroubled if one.build == "skipped"):
        causes = [
            f"{_name(one)} ({outcomes[key]})" for key, one in stopped.items() if subject.key in one.skipped_models
        ]
        reason = f"it is built from {', '.join(causes)}" if causes else "dbt skipped it; dbt's log says why"
        listed.append((subject.key, "skipped", reason))
    for subject in (one for one in untroubled if one.build in ("built", "cloned")):
        tested = "every test ran before it was published" if subject.protection == "full" else ""
        reason = f"not fully protected, because {subject.protection_gap}" if subject.protection_gap else tested
        listed.append((subject.key, "published" if subject.build == "built" else "cloned", reason))
    return listed


def _name(subject: SubjectReport) -> str:
    return subject.key.split(".", 2)[-1]
