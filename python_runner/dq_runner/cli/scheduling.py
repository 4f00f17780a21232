"""The command `schedule`."""

import subprocess
import sys
import time
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from dq_runner.cli.measuring import gate
from dq_runner.cli.options import option
from dq_runner.errors import DqError


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", metavar="RULES... [OPTIONS OF GATE]", nargs=-1, required=True, type=click.UNPROCESSED)
@option(
    "--cron", required=True, metavar="EXPRESSION", help="Five fields, such as '0 6 * * *'; a sixth in front is seconds."
)
@option("--timezone", default="UTC", show_default=True, help="The zone of the expression.")
@option(
    "--max-runs", type=click.IntRange(1), metavar="N", help="Stop after this many runs, with the last one's status."
)
def schedule(arguments: tuple[str, ...], cron: str, timezone: str, max_runs: int | None) -> int:
    """Run `gate` on a schedule.

    Each run is a process of its own, and the next is planned when it ends: runs never overlap, times that pass meanwhile
    are left out, and a failed run does not end the schedule.
    """
    from cronsim import CronSim, CronSimError

    given = gate.make_context("schedule", list(arguments)).params
    if any(given[key] for key in ("output", "run_id", "as_of", "report")) or not given["rules"]:
        raise DqError(
            "schedule needs RULES, and takes no --output, --run-id, --as-of or --report: every run would have the same."
        )
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError):
        raise DqError(f"--timezone {timezone} is unknown. Give a name such as Europe/Paris.") from None
    runs = status = 0
    while runs != max_runs:
        try:
            due = next(CronSim(cron, datetime.now(zone)))
        except (CronSimError, StopIteration) as error:
            raise DqError(
                f"--cron '{cron}' names no time ({str(error) or 'it never comes'}). '0 6 * * *' is daily at 06:00."
            ) from None
        click.echo(f"The next run is at {due:%Y-%m-%d %H:%M:%S %Z}.", err=True)
        while (left := due.timestamp() - time.time()) > 0:
            time.sleep(min(left, 30))  # in steps, as the clock may jump
        runs, status = runs + 1, _run(arguments)
        click.echo(f"Run {runs} ended with status {status}.", err=True)
    return status


def _run(arguments: tuple[str, ...]) -> int:
    command = [sys.executable, "-m", "dq_runner", "gate", "--started-by", "schedule", *arguments]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            return status if (status := process.wait()) in (0, 1) else 2
        except KeyboardInterrupt:
            process.terminate()
            process.wait()
            raise
