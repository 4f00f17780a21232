"""Writers turn a report into text."""

from importlib import import_module

from dq_runner.model.report import Report

WRITERS = {
    "text": "text.render",
    "json": "json_report.render",
    "oors": "oors.as_json",
    "oors-yaml": "oors.as_yaml",
    "junit": "junit.render",
    "markdown": "summary.markdown",
    "html": "summary.html",
}
"""Each `--format`, and the function in this package that writes it."""


def render(report: Report, name: str) -> str:
    module, _, function = WRITERS[name].partition(".")
    text: str = getattr(import_module(f"{__name__}.{module}"), function)(report)
    return text
