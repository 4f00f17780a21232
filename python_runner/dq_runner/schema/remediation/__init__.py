"""Widening models to the catalog, and the package of DDL that goes with it."""
