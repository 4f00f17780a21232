"""Contracts in the Open Data Contract Standard, 3.0 to 3.2."""

from dq_runner.formats.source import Format

FORMAT = Format("odcs", "ODCS", f"{__name__}.contract", ("apiVersion", "schema", "slaProperties"), options=("server",))
