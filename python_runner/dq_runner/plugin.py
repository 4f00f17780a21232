"""The dbt-duckdb plugin `dq_runner.plugin`, which reads files into DuckDB. Only dbt imports this module."""

from dq_runner.data.dbt_plugin import Plugin

__all__ = ["Plugin"]
