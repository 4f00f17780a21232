"""Describes what the docs offer to programs as lists of plain facts, such as "gate --load-id reads DQ_LOAD_ID".

`record.py` keeps the facts whose names the released docs show. A later version is compatible if it still has all of
those. So each fact must stay true when something is added beside it. Defaults are no facts: the changelog has their changes.
"""

import json
import re

import click
import yaml

from dq_runner.cli import dq_run as command_line
from integration_tests.released.shop import CONTRACT, HISTORY, SPLITS, WAREHOUSE
from tests.support import BIN, ROOT, run


def commands(command=command_line, path="dq-run"):
    yield path
    context = click.Context(command)
    for option in command.params:
        if isinstance(option, click.Option):
            yield from _option(option, path, command)
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def _option(option, path, command):
    for flag in (*option.opts, *option.secondary_opts):
        yield f"{path} {flag} {'is a flag' if option.is_flag else 'takes a value'}"
    if not (setting := getattr(command, "settings", {}).get(option.name)):
        return
    for name in (f"{path} {flag}" for flag in option.opts):
        if setting.is_repeatable:
            yield f"{name} can be repeated"
        for variable in setting.variables(command.function_name):
            yield f"{name} reads {variable}"
        for choice in getattr(setting.kind, "choices", ()):
            yield f"{name} can be {choice}"


def variables():
    """The environment variables that belong to no option, and dbt's vars."""
    for path in (ROOT / "python_runner").rglob("*.py"):
        for name in re.findall(r"\b(?:DQ|QUALITY_HISTORY)_[A-Z_]+\b", path.read_text(encoding="utf-8")):
            yield f"variable {name}"
    for path in (ROOT / "macros").rglob("*.sql"):
        text = path.read_text(encoding="utf-8")
        for name in re.findall(r'\bvar\("dq_(\w+)"', text) + re.findall(r'\bdq\.(?:setting|is_on)\("(\w+)"', text):
            yield f"var dq_{name}"
        for name in re.findall(r'\bdq\.setting\("(\w+)"', text):
            yield f"under dbt, a variable stands for dq_{name}"


def macros():
    for path in (ROOT / "macros").rglob("*.sql"):
        text = path.read_text(encoding="utf-8")
        yield from (f"test {name}" for name in re.findall(r"\{%-? *test (\w+)\(", text))
        yield from (f"macro dq.{name}" for name in re.findall(r"\{%-? *macro (\w+)\(", text))


def dbt_project(shop):
    """The selectors that `generate` writes, and the models and tags that dbt finds in that project."""
    project = shop.folder / "project"
    assert shop.run("generate", CONTRACT, "--into", "project").status == 0
    for selector in yaml.safe_load((project / "selectors.yml").read_text())["selectors"]:
        yield f"selector {selector['name']}"

    profile = yaml.safe_load((project / "dbt_project.yml").read_text())["profile"]
    outputs = {"dev": {"type": "duckdb", "path": "../warehouse.duckdb"}}
    (project / "profiles.yml").write_text(yaml.safe_dump({profile: {"target": "dev", "outputs": outputs}}))
    (project / "models/totals.sql").write_text("select 1 as id")
    tests = ["dq.not_null", {"dq.unique": {"arguments": {"lifecycle": "AD_HOC"}}}]
    model = {"name": "totals", "columns": [{"name": "id", "data_tests": tests}]}
    (project / "models/totals.yml").write_text(yaml.safe_dump({"models": [model]}))

    parsed = run(BIN / "dbt", "parse", "--vars", "{dq_history: true}", cwd=project)
    assert parsed.status == 0, parsed.out
    for node in json.loads((project / "target/manifest.json").read_text())["nodes"].values():
        if node["resource_type"] == "test":
            yield from (f"tag {tag}" for tag in node["tags"])
        elif node["resource_type"] == "model" and node["package_name"] == "dq":
            yield from (f"model {node['name']} has the tag {tag}" for tag in node["tags"])


def keys(document, path):
    """The path of every key in a JSON document."""
    if isinstance(document, dict):
        for key, value in document.items():
            yield f"{path}.{key}"
            yield from keys(value, f"{path}.{key}")
    elif isinstance(document, list):
        for item in document:
            yield from keys(item, f"{path}[]")


def reports_and_history(shop):
    """The keys of both JSON reports, and the columns of the history's tables and views."""
    as_json = ("--format", "json")
    stored = shop.run("measure", CONTRACT, *WAREHOUSE, *HISTORY, "--persist", "--profile", "--show-rows", "1", *as_json)
    yield from keys(stored.json, "report")
    assert shop.run("history", "ack", CONTRACT, *HISTORY, "--rule", "amount-range", "--comment", "Refunds").status == 0
    yield from keys(shop.run("split", CONTRACT, *SPLITS["table"], *HISTORY, *as_json).json, "report")
    yield from keys(shop.run("history", "list", CONTRACT, *HISTORY, *as_json).json, "history list")

    shop.sql("alter table orders drop column customer")
    assert shop.run("schema", "ack", CONTRACT, "FIELD_ADDED|channel", *WAREHOUSE, "--comment", "Unused").status == 0
    yield from keys(shop.run("schema", "validate", CONTRACT, *WAREHOUSE, *as_json).json, "schema report")

    columns = "select table_name, column_name, data_type from information_schema.columns where table_schema = 'dv_ops'"
    yield from (f"{table}.{column} is {kind}" for table, column, kind in shop.sql(columns, "history"))


WITHOUT_DATA = (commands, variables, macros)
ON_THE_SHOP = (dbt_project, reports_and_history)
