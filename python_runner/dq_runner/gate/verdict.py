"""Applies a disposition to a report."""

from collections import Counter
from dataclasses import dataclass

from dq_runner.errors import DqError, choices
from dq_runner.report import Report, Result

DISPOSITIONS = {"FAIL_ON_BLOCKING": ("blocking",), "FAIL_ON_WARNINGS": ("blocking", "warning"), "ALERT_ONLY": ()}
"""The levels of finding that close the gate."""
LEVELS = ("blocking", "warning", "info")


def level(finding: Result) -> str:
    """A blocking rule that dbt's `error_if` holds to a warning counts as a warning."""
    return "blocking" if finding.status == "fail" else "info" if finding.severity == "INFO" else "warning"


@dataclass(frozen=True, slots=True)
class Verdict:
    report: Report
    disposition: str

    def __post_init__(self) -> None:
        if self.disposition not in DISPOSITIONS:
            raise DqError(f"The disposition '{self.disposition}' is unknown. {choices(self.disposition, DISPOSITIONS)}")

    @property
    def findings(self) -> list[tuple[str, Result]]:
        return [(key, result) for key, result in self.report.entries() if result.is_finding]

    @property
    def levels(self) -> dict[str, int]:
        counted = Counter(level(result) for _, result in self.findings)
        return {name: counted[name] for name in LEVELS}

    @property
    def exit_status(self) -> int:
        """0 open, 1 closed, 2 no trustworthy verdict. An error outranks a finding, under ALERT_ONLY too."""
        if self.report.doubt:
            return 2
        return int(any(level(result) in DISPOSITIONS[self.disposition] for _, result in self.findings))

    @property
    def is_open(self) -> bool:
        return self.exit_status == 0

    @property
    def summary(self) -> str:
        found = ", ".join(f"{count} {name}" for name, count in self.levels.items() if count)
        findings = f"findings: {found}" if found else "no findings"
        if doubt := self.report.doubt:
            return f"No verdict: {doubt}; {findings}"
        return f"Gate {'open' if self.is_open else 'closed'} under {self.disposition}; {findings}"
