"""Everything that is particular to a database engine."""
