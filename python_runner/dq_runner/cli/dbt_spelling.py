"""Commands that take the place of dbt's in a script, with the same words after them."""

from collections.abc import Mapping
from pathlib import Path

import click

from dq_runner.cli.command import Command

_TAKE_SEVERAL = {"--select", "-s", "--exclude", "--exclude-nodes"}
_TAKE_SEVERAL |= {f"--{start}resource-type{end}" for start in ("", "exclude-") for end in ("", "s")}


class WithDbtsSelection(Command):
    synonyms: Mapping[str, str] = {}
    """dbt's words for options that have another name here."""
    takes_several = _TAKE_SEVERAL - {"--exclude"}

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """dbt reads `--select a b` as two selections."""
        spelt: list[str] = []
        for argument in args:
            if spelt[-2:-1] and spelt[-2] in self.takes_several and _is_value(argument):
                spelt.append(spelt[-2])
            option, sign, value = argument.partition("=")
            spelt.append(self.synonyms.get(option, option) + sign + value)
        return super().parse_args(ctx, spelt)


class InDbtsSpelling(WithDbtsSelection):
    spellings = {"--exclude-nodes": "--exclude", "--exclude": "--exclude-column"}  # noqa: RUF012
    synonyms = {"-t": "--target", "-x": "--fail-fast", "-f": "--full-refresh", "--sample": "--dbt-sample"}  # noqa: RUF012
    takes_several = _TAKE_SEVERAL

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--profile NAME` is dbt's option, and `--profile` alone profiles the columns."""
        spelt = [
            f"--dbt-{argument[2:]}"
            if argument.startswith("--profile=") or (argument == "--profile" and _is_value(following))
            else argument
            for argument, following in zip(args, [*args[1:], "-"], strict=False)
        ]
        return super().parse_args(ctx, spelt)


def _is_value(argument: str) -> bool:
    """Whether it is neither an option nor the project."""
    return not argument.startswith("-") and not Path(argument, "dbt_project.yml").is_file()
