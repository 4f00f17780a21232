"""What every command that reads users' tables does around its own work."""

import sys
from typing import Any

import click

from dq_runner.cli.help import Sectioned
from dq_runner.errors import DqError
from dq_runner.limits import time_limits
from dq_runner.outputs.disclosure import Audience, disclosed_problems


class Command(Sectioned):
    def invoke(self, ctx: click.Context) -> Any:
        """The time limits are for all of it, alerts included. Unless stderr is a terminal, it is taken for a log."""
        try:
            with time_limits(ctx.params.get("timeout"), ctx.params.get("statement_timeout")):
                return super().invoke(ctx)
        except DqError as error:
            audience = Audience.of(sys.stderr, Audience.RECORD)
            raise DqError(*disclosed_problems(error, audience, ctx.params.get("values"))) from error
