"""`dq-run schedule`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.cli.gate import gate
from dq_runner.settings.commands import ScheduleOptions


@click.command(cls=Command, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", metavar="[RULES]... [OPTIONS OF GATE]", nargs=-1, type=click.UNPROCESSED)
def schedule(arguments: tuple[str, ...], options: ScheduleOptions) -> int:
    """Run `gate` on a schedule.

    \b
    dq-run schedule --cron '0 6 * * *' --timezone Europe/Paris --persist

    Runs never overlap: a time that passes during one is left out. A failed run does not end the schedule. Give
    --timeout, so that a stuck query cannot hold it up.
    """
    of_gate = gate.make_context("schedule", list(arguments))
    return dq_runner.schedule(of_gate.params["rules"], options=options, **gate.stated(of_gate))
