"""The JSON report, which other programs read."""

import json

from dq_runner.model.report import Report


def render(report: Report) -> str:
    return json.dumps(report.document(), indent=2, allow_nan=False) + "\n"
