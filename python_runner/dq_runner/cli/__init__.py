"""The command `dq-run`. A command's module is imported only when it is needed, and imports dbt only to run."""

import gc
import os
import signal
import sys
import traceback
from importlib import import_module

import click

from dq_runner.errors import DqError
from dq_runner.limits import INTERRUPTED, watching

COMMANDS = ["demo", "gate", "build", "test", "split", "monitor", "suggest", "profile", "measure", "lint"]
COMMANDS += ["history", "serve", "schema", "generate", "schedule", "check-engine"]
"""The most used come first. Each is in the module of its name."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"{__name__}.{name}"), name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="dbt-dq")
def dq_run() -> None:
    """Keep bad data out of a warehouse.

    To see dq at work, run `dq-run demo`. To start on your own data:

    \b
    dq-run build                                       in a dbt project, in place of `dbt build`
    dq-run suggest --data orders.csv --output dq.yml   writes rules for a file
    dq-run gate --data orders.csv                      checks it against them

    Exit status: 0 the load may go on, 1 the data is bad, 2 dq could not tell.
    """


def main() -> None:
    """Runs a command, whose return value is the exit status. Whatever goes wrong exits 2, never 0 or 1."""
    gc.set_threshold(100_000)  # importing dbt makes many objects and no garbage
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop cancels queries as Ctrl-C does
    try:
        with watching(owns_process=True):
            status = dq_run.main(prog_name="dq-run", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = 2
    except (click.Abort, KeyboardInterrupt):
        click.echo(INTERRUPTED, err=True)
        status = 2
    except DqError as error:
        for problem in error.problems:
            click.echo(f"Error: {problem}", err=True)
        status = 2
    except Exception as error:
        if os.environ.get("DQ_TRACEBACK"):
            traceback.print_exc()
        click.echo(f"Error: dq-run failed ({type(error).__name__}: {error}). DQ_TRACEBACK=1 shows where.", err=True)
        status = 2
    gc.freeze()  # spares the interpreter a last walk over them
    sys.exit(status or 0)
