"""Dataplex data quality specs."""
