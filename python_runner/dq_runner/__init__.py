"""The runner of dq: reads rules, has dbt measure them, and presents the results.

For orchestrators, `dq_runner.api` has `measure`, `gate` and `validate_schema`; docs/python-api.md describes them.
"""
