"""Writers turn a report into text."""

from importlib import import_module

from dq_runner.report import Report

WRITERS = {"text": "text.render", "json": "json_report.render"}
"""Each `--format`, and the function in this package that writes it."""


def render(report: Report, name: str) -> str:
    module, _, function = WRITERS[name].partition(".")
    text: str = getattr(import_module(f"{__name__}.{module}"), function)(report)
    return text
