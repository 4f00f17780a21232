"""The `QUALITY_ALERT` lines that Hop's log sink writes, for log monitors that already look for them."""

from dq_runner.model.verdict import Verdict
from dq_runner.outputs.builds import outcome, troubled


def alert_lines(verdict: Verdict) -> list[str]:
    """None without a finding or a build that went wrong. Each is one line whatever its text, so that no text can pose as an alert."""
    findings, report = verdict.findings, verdict.report
    builds = troubled(report.subjects)
    if not (findings or builds):
        return []
    levels = " ".join(f"{name}={count}" for name, count in verdict.levels.items())
    lines = [
        f"QUALITY_ALERT runId={report.run_id} lifecycle={report.lifecycle} mode={verdict.disposition} "
        f"failed={str(not verdict.is_open).lower()} findings={len(findings)} {levels} summary={verdict.summary}"
    ]
    lines += [
        f"QUALITY_ALERT finding subject={key} rule={result.rule_id} severity={result.severity} "
        f"field={result.field or ''} message={result.wording}"
        for key, result in findings
    ]
    lines += [
        f"QUALITY_ALERT build subject={one.key} outcome={(outcome(one) or '').replace(' ', '_')} message={one.build_summary}"
        for one in builds
    ]
    return [" ".join(line.split()) for line in lines]
