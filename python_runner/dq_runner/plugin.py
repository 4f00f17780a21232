"""Reads files into DuckDB: for dbt, as the dbt-duckdb plugin `dq_runner.plugin`, and for the runner."""

from typing import Any


def __getattr__(name: str) -> Any:
    """dbt-duckdb asks this module for `Plugin`. Nothing else here needs dbt, which is slow to import."""
    if name != "Plugin":
        raise AttributeError(name)
    from dq_runner.data.dbt_plugin import Plugin

    return Plugin
