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

    Each run is a process of its own, and the next is planned when it ends: runs never overlap, times that pass meanwhile
    are left out, and a failed run does not end the schedule.
    """
    of_gate = gate.make_context("schedule", list(arguments))
    return dq_runner.schedule(of_gate.params["rules"], options=options, **gate.stated(of_gate))
