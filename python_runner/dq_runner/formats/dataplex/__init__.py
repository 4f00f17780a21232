"""Dataplex data quality specs."""

from dq_runner.formats.source import Format

FORMAT = Format(
    "dataplex", "Dataplex", f"{__name__}.spec", ("rules", "dataQualitySpec", "rowFilter", "samplingPercent")
)
