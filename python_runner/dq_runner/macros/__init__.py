"""Runs the macros of the dbt package on an engine, without a dbt project."""
