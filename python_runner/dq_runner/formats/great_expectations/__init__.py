"""Suites of Great Expectations, versions 0.x and 1.x."""

from dq_runner.formats.source import Format

FORMAT = Format("gx", "Great Expectations", f"{__name__}.suite", ("expectations", "expectation_suite_name"))
