"""Contracts in the Open Data Contract Standard, 3.0 to 3.2."""
