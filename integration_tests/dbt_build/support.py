"""Small dbt projects without the package, and running `dq-run build` on them."""

import json

from integration_tests.dbt_project import DbtProject, generic
from tests.support import dq_run

NO_ROWS_WHERE = (
    "{% test no_rows_where(model, condition) %} select * from {{ model }} where {{ condition }} {% endtest %}"
)


def plain_project(folder, database, install=False, **config):
    project = DbtProject(folder, database, install=install, **config)
    project.write("macros/no_rows_where.sql", NO_ROWS_WHERE)
    return project


def add_model(project, name, sql, tests=(), **config):
    project.write(f"models/{name}.sql", sql)
    entry = {"name": name, "config": {"materialized": "table", **config}, "data_tests": list(tests)}
    project.write(f"models/{name}.yml", {"models": [entry]})


def positive(model, **config):
    return generic(f"{model}_positive", "no_rows_where", config, condition="amount < 0")


def shop(folder, database, tests=None, install=False, project_config=None, **config):
    """raw_orders, with three rows, feeds the table orders, and that the table revenue."""
    database.execute("create table raw_orders (id integer, amount integer)")
    database.execute("insert into raw_orders values (1, 10), (2, 20), (3, 30)")
    project = plain_project(folder, database, install, **(project_config or {}))
    project.sources({"raw_orders": []})
    own = [positive("orders")] if tests is None else tests
    add_model(project, "orders", "select * from {{ source('raw', 'raw_orders') }}", own, **config)
    add_model(project, "revenue", "select sum(amount) as amount from {{ ref('orders') }}", [positive("revenue")])
    return project


def spoil(database):
    database.execute("insert into raw_orders values (4, -5)")


def dq_build(project, *arguments, env=None):
    """The report is JSON unless `arguments` ask for another format."""
    if getattr(project, "version", None):
        arguments = (*arguments, "--dbt", project.command[0])
    elif not (project.folder / "target/partial_parse.msgpack").exists():
        project.parse()
    return dq_run("build", project.folder, "--format", "json", *arguments, env=env)


def statuses(project):
    """Of each node in the project's run_results.json, by its name."""
    results = json.loads((project.folder / "target/run_results.json").read_text())["results"]
    named = ((result["unique_id"].split("."), result["status"]) for result in results)
    return {key[-1 if key[0] == "unit_test" else 2]: status for key, status in named if key[0] != "operation"}


def models(run):
    """The subjects of a JSON report, with or without results, by the last part of their keys."""
    return {subject["key"].rpartition(".")[2]: subject for subject in (*run.json["subjects"], *run.json["unmeasured"])}


def amounts(database, table="orders"):
    return [amount for (amount,) in database.rows(f"select amount from {table} order by 1")]
