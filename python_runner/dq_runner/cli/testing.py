"""The command `test`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from dq_runner.cli import dbt_options
from dq_runner.cli.command import Command
from dq_runner.cli.measuring import gate, judge, measure_options, show_dry_run
from dq_runner.workflows.steps.projects import NothingChanged

_FOR_RULE_FILES = {
    *("rules", "report", "input_format", "group", "namespace", "rule_set", "table", "where", "implied", "server"),
    *("map_table", "var", "var_file", "connect", "connection_env", "data", "data_option", "incremental", "look_back"),
    *("sample", "seed", "mail_server", "id", "asset", "field", "type", "dimension", "all_tests", "exclude"),
}
"""The options of `gate` that `test` does without."""
_TAKE_SEVERAL = {"--select", "-s", "--exclude"}


class _TakesDbtsSpelling(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """dbt reads `--select a b` as two selections, and `-t` as `--target`."""
        spelt: list[str] = []
        for argument in args:
            is_further = spelt[-2:-1] and spelt[-2] in _TAKE_SEVERAL and not argument.startswith("-")
            if is_further and not Path(argument, "dbt_project.yml").is_file():
                spelt.append(spelt[-2])
            spelt.append("--target" if argument == "-t" else argument)
        return super().parse_args(ctx, spelt)


@click.command(cls=_TakesDbtsSpelling, params=[one for one in gate.params if one.name not in _FOR_RULE_FILES])
@click.argument("project", required=False, type=click.Path(path_type=Path))
@click.option("--project-dir", type=click.Path(path_type=Path), envvar="DBT_PROJECT_DIR", help="The same as PROJECT.")
@click.option("--exclude", multiple=True, metavar="NODES", help="What to leave out, in dbt's syntax.")
@dbt_options.flag_options
@click.option("--dry-run", is_flag=True, help="Say how each test would run and why, print the SQL, and run nothing.")
def test(project: Path | None, project_dir: Path | None, dry_run: bool, **given: Any) -> int:
    """Run a dbt project's tests, as `dbt test` would.

    The tests of one table share one scan. PROJECT is the current folder if none is given, and gets
    target/run_results.json. Exit status: 0 the gate is open, 1 a test fails, 2 there is no trustworthy verdict.

    \b
    dq-run test --select orders+ --target prod
    """
    unset = {one.name: () if one.multiple else None for one in gate.params if one.name in _FOR_RULE_FILES}
    options = measure_options(unset | given | {"all_tests": True, "input_format": "dbt", "exclude": ()})
    options = replace(options, dbt=replace(options.dbt, exclude=given["exclude"], writes_artifacts=not dry_run))
    folder = (str(project or project_dir or "."),)
    try:
        return show_dry_run(folder, options) if dry_run else judge(folder, options, unset | given)
    except NothingChanged as outcome:
        click.echo(f"{outcome} The gate is open.", err=True)
        return 0
