"""`schedule`: `gate`, again and again."""

import json
import subprocess
import sys
import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dq_runner.errors import DqError
from dq_runner.settings.commands import ScheduleOptions, settings_of
from dq_runner.settings.resolver import as_arguments, resolve
from dq_runner.workflows.command import Addresses, addresses_in, command


def schedule(rules: Addresses = (), *, options: ScheduleOptions | None = None, **settings: Any) -> int:
    """Runs `gate` at the times of `cron`, and gives the last run's exit status. It also takes the keywords of `gate`."""
    own = {name: settings.pop(name) for name in settings_of("schedule") if name in settings}
    return command(_schedule, name="schedule")(addresses_in(rules), settings, options=options, **own)


def _schedule(rules: list[str], of_gate: Mapping[str, Any], *, options: ScheduleOptions) -> int:
    of_gate = {**of_gate, "config": options.config, "started_by": "schedule"}
    each = resolve("gate", of_gate, options.caller, rules=rules)
    if each.output or each.run_id or each.as_of or each.gate.report or not (rules or each.caller.own_rules):
        raise DqError(
            "schedule needs RULES or a dq.yml with tables, and takes no --output, --run-id, --as-of or --report: "
            "every run would have the same."
        )
    arguments = ["gate", *as_arguments("gate", of_gate), "--", *rules]
    runs = status = 0
    while runs != options.max_runs:
        due = _next_time(options.cron, options.timezone)
        options.caller.display.say(f"The next run is at {due:%Y-%m-%d %H:%M:%S %Z}.")
        while (left := due.timestamp() - time.time()) > 0:
            time.sleep(min(left, 30))  # in steps, as the clock may jump
        runs, status = runs + 1, _run(arguments)
        options.caller.display.say(f"Run {runs} ended with status {status}.")
    return status


def _next_time(cron: str, timezone: str) -> datetime:
    from cronsim import CronSim, CronSimError

    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError):
        raise DqError(f"--timezone {timezone} is unknown. Give a name such as Europe/Paris.") from None
    try:
        return next(CronSim(cron, datetime.now(zone)))
    except (CronSimError, StopIteration) as error:
        raise DqError(
            f"--cron '{cron}' names no time ({str(error) or 'it never comes'}). '0 6 * * *' is daily at 06:00."
        ) from None


def _run(arguments: list[str]) -> int:
    """They go through a pipe, since one may hold a password, which the list of processes would show."""
    program = "import json, sys; from dq_runner.cli import main; sys.argv[1:] = json.load(sys.stdin); main()"
    with subprocess.Popen(
        [sys.executable, "-P", "-c", program], stdin=subprocess.PIPE, start_new_session=True
    ) as process:
        try:
            process.communicate(json.dumps(arguments).encode())
            return process.returncode if process.returncode in (0, 1) else 2
        except KeyboardInterrupt:
            process.terminate()
            process.wait()
            raise
