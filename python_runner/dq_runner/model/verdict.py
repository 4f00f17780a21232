"""Applies a disposition to a report."""

from collections import Counter
from dataclasses import dataclass

from dq_runner.errors import DqError, choices
from dq_runner.model.report import Report, Result

DISPOSITIONS = {"FAIL_ON_BLOCKING": ("blocking",), "FAIL_ON_WARNINGS": ("blocking", "warning"), "ALERT_ONLY": ()}
"""The levels of finding that close the gate."""
LEVELS = ("blocking", "warning", "info")
SINKS = ("log", "ops_table")


def read_sinks(text: str) -> set[str]:
    """The sinks in a list with commas; a blank one means the log."""
    names = {name.strip().lower() for name in text.split(",")} - {""}
    if unknown := sorted(names - set(SINKS)):
        raise DqError(*(f"The alert sink '{name}' is unknown. {choices(name, SINKS)}" for name in unknown))
    return names or {"log"}


def level(finding: Result) -> str:
    """A blocking rule that dbt's `error_if` holds to a warning counts as a warning."""
    return "blocking" if finding.status == "fail" else "info" if finding.severity == "INFO" else "warning"


def closes_gate(result: Result, disposition: str) -> bool:
    """Whether this result alone keeps a load from going on."""
    is_open_finding = result.is_finding and not result.acknowledged
    return result.status == "error" or (is_open_finding and level(result) in DISPOSITIONS[disposition])


@dataclass(frozen=True, slots=True)
class Verdict:
    report: Report
    disposition: str
    fail_on_skipped: bool = False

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
    def open_levels(self) -> Counter[str]:
        """The number of findings at each level that no one has acknowledged."""
        return Counter(level(result) for _, result in self.findings if not result.acknowledged)

    @property
    def exit_status(self) -> int:
        """0 open, 1 closed, 2 no trustworthy verdict. An error outranks a finding, under ALERT_ONLY too."""
        if self.report.doubt:
            return 2
        if self.fail_on_skipped and self.report.counts["skip"]:
            return 1
        return int(any(closes_gate(result, self.disposition) for result in self.report.results))

    @property
    def is_open(self) -> bool:
        return self.exit_status == 0

    def __bool__(self) -> bool:
        """`if gate(report):` must not let every load through."""
        return self.is_open

    def raise_if_closed(self) -> None:
        """Fails the task of an orchestrator that calls it."""
        if not self.is_open:
            raise DqError(f"{self.summary}.", *self.report.errors)

    def _repr_html_(self) -> str | None:
        return self.report.as_html(self.report, f"{self.summary}.") if self.report.as_html else None

    def sinks(self, listed: set[str], alert_on_gate_failure: bool) -> set[str]:
        """Those of the listed sinks that are to fire."""
        if not (self.findings or any(subject.build in ("held back", "failed") for subject in self.report.subjects)):
            return set()
        return listed if self.disposition == "ALERT_ONLY" or alert_on_gate_failure else listed - {"ops_table"}

    @property
    def summary(self) -> str:
        found = ", ".join(f"{count} {name}" for name, count in self.levels.items() if count)
        findings = f"findings: {found}" if found else "no findings"
        if acknowledged := sum(bool(result.acknowledged) for _, result in self.findings):
            findings += f", of which {acknowledged} acknowledged"
        if doubt := self.report.doubt:
            return f"No verdict: {doubt}; {findings}"
        if skipped := self.report.counts["skip"]:
            findings += f"; {skipped} of {len(self.report.results)} rules skipped"
            findings += ", which --fail-on-skipped does not allow" if self.fail_on_skipped else ""
        return f"Gate {'open' if self.is_open else 'closed'} under {self.disposition}; {findings}"
