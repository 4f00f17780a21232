"""`dq-run test`."""

from pathlib import Path

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.cli.terminal import exit_status
from dq_runner.settings.commands import CommandOptions

_TAKE_SEVERAL = {"--select", "-s", "--exclude", "--exclude-nodes"}


class _InDbtsSpelling(Command):
    """`dq-run test` takes the place of `dbt test` in a script, with the same words after it."""

    spellings = {"--exclude-nodes": "--exclude", "--exclude": "--exclude-column"}  # noqa: RUF012

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """dbt reads `--select a b` as two selections, and `-t` as `--target`."""
        spelt: list[str] = []
        for argument in args:
            is_further = spelt[-2:-1] and spelt[-2] in _TAKE_SEVERAL and not argument.startswith("-")
            if is_further and not Path(argument, "dbt_project.yml").is_file():
                spelt.append(spelt[-2])
            spelt.append("--target" if argument == "-t" else argument)
        return super().parse_args(ctx, spelt)


@click.command(cls=_InDbtsSpelling)
@click.argument("project", required=False)
def test(project: str | None, options: CommandOptions) -> int:
    """Run a dbt project's tests, as `dbt test` would.

    The tests of one table share one scan. PROJECT is the current folder if none is given, and gets
    target/run_results.json. Exit status: 0 the gate is open, 1 a test fails, 2 there is no trustworthy verdict.

    \b
    dq-run test --select orders+ --target prod
    """
    return exit_status(dq_runner.test(project, options=options), options)
