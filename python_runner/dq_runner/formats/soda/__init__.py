"""Soda's files: SodaCL, the contracts of Soda 4, and the connections of both."""

from dq_runner.formats.source import Format

FORMAT = Format(
    "soda",
    "Soda",
    f"{__name__}.files",
    ("checks for TABLE", "dataset", "checks", "columns"),
    key_start=r"checksfor|foreach|configurationsfor|filter.+\[|profilecolumns|automatedmonitoring"
    r"|(discover|sample)(datasets|tables)",
    shared_key_start=r"configurationsfor|filter.+\[|variables$",
)
