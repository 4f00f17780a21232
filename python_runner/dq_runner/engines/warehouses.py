"""The engines that are opened by their dbt adapter alone, and differ from the defaults only in small ways."""

import re

from dq_runner.engines.base import Engine


class Redshift(Engine):
    has_many_databases = True


class Snowflake(Engine):
    has_many_databases = True

    def stored_name(self, name: str) -> str:
        """A name in lower case was most likely created without quotes, and so is kept in upper case."""
        return name.upper() if re.fullmatch(r"[a-z_][a-z0-9_]*", name) else name


class BigQuery(Engine):
    has_many_databases = has_exact_table_names = True

    def quote(self, name: str) -> str:
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


class Databricks(Engine):
    has_many_databases = True

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def databases(self) -> list[str]:
        return [row[0] for row in self.rows("show catalogs")]


class Trino(Engine):
    has_many_databases = True

    def explain(self, error: BaseException) -> str:
        """The client wraps the engine's words in quotes, and a report would leave them all out as a row's value."""
        return re.sub(r'(?s)^Trino\w+\(.*?message="(.*)", query_id=.*', r"\1", super().explain(error))

    def databases(self) -> list[str]:
        return [row[0] for row in self.rows("show catalogs")]
