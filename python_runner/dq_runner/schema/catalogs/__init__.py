"""What serves as a catalog: a Hop project, the sources of a dbt project, or an ODCS contract."""
