"""Everything that starts dbt. Importing this package does not import dbt; its modules do."""
