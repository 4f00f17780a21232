"""The runner of dq: reads rules, has dbt measure them, and presents the results."""
