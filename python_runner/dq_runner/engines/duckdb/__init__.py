"""The engine duckdb."""
