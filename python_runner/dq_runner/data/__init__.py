"""Turns CSV, JSON, Excel, Parquet and other files into tables, for the runner and for the dbt plugin."""
