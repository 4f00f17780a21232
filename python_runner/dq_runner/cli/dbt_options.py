"""dbt's own options, for the commands that take a dbt project."""

import re
from pathlib import Path
from typing import Any

import click

from dq_runner.cli.options import bundle, option
from dq_runner.dbt.project import dbt_variable
from dq_runner.errors import DqError
from dq_runner.settings.options import DbtOptions

_FLAGS = ("store_failures", "warn_error", "warn_error_options", "favor_state", "indirect_selection", "target_path")

program_options = bundle(
    option("--dbt", metavar="PATH", help="The project's dbt.  [default: the one on the PATH]"),
    click.option("--vars", "dbt_vars", metavar="YAML", help="dbt's vars, such as '{day: 2024-01-31}'."),
)

selection_options = bundle(
    click.option(
        "--select", "-s", multiple=True, metavar="NODES", help="What to take of a dbt project, in dbt's syntax."
    ),
    click.option("--selector", metavar="NAME", help="The same, from selectors.yml."),
    click.option(
        "--state", type=click.Path(exists=True, file_okay=False, path_type=Path), help="The artifacts to compare with."
    ),
    click.option("--manifest", type=click.Path(dir_okay=False, path_type=Path), help="Use this in place of a parse."),
    program_options,
)

all_tests_option = option(
    "--all-tests/--no-all-tests",
    default=None,
    help="Whether to run every test of a dbt project, or only dq's.  [default: every test]",
)

test_options = bundle(
    selection_options,
    click.option("--defer", is_flag=True, help="Read the tables that this target lacks where --state has them."),
)

flag_options = bundle(
    click.option("--store-failures", is_flag=True, help="Have dbt run the tests, and keep their failing rows."),
    click.option("--warn-error", is_flag=True, help="As in dbt: a test that warns fails."),
    click.option("--warn-error-options", metavar="YAML", help="As in dbt."),
    click.option("--favor-state", is_flag=True, help="As in dbt."),
    click.option(
        "--indirect-selection", type=click.Choice(["eager", "cautious", "buildable", "empty"]), help="As in dbt."
    ),
    click.option("--target-path", metavar="FOLDER", help="Where run_results.json goes.  [default: target]"),
)


def excluded_nodes(given: dict[str, Any]) -> tuple[str, ...]:
    """--exclude names columns to leave out of a profile, unless it can only be meant as dbt's option."""
    is_dbts = (given.get("select") or given.get("all_tests")) and not given.get("profile")
    return tuple(value for value in given.get("exclude", ()) if is_dbts or re.match(r"[+@\d]*[a-z_.]+:", value))


def read_dbt_options(given: dict[str, Any]) -> DbtOptions:
    """What any of the options above gave."""
    select = tuple(given.get("select", ()))
    if any(not value.strip() for value in select):
        raise DqError("--select is empty. Give it a value, or leave it out.")
    state = given.get("state") or (
        (select or given.get("selector")) and (folder := dbt_variable("state")) and Path(folder)
    )
    return DbtOptions(
        all_tests=given.get("all_tests") is not False,
        select=select,
        exclude=excluded_nodes(given),
        selector=given.get("selector"),
        state=state or None,
        defer=bool(given.get("defer")),
        variables=_variables(given.get("dbt_vars")),
        flags={name: "true" if given[name] is True else given[name] for name in _FLAGS if given.get(name)},
        manifest=given.get("manifest"),
        program=given.get("dbt"),
    )


def _variables(text: str | None) -> dict[str, Any]:
    if not text:
        return {}
    import yaml

    try:
        variables = yaml.safe_load(text)
    except yaml.YAMLError:
        variables = None
    if not isinstance(variables, dict):
        raise DqError("--vars takes a YAML mapping. Write it as '{name: value, other: value}'.")
    return variables
