"""A user's dbt project."""
