"""`demo`: a small shop whose data is flawed on purpose, and some weeks of its past."""

from dataclasses import dataclass
from pathlib import Path

from dq_runner.model.report import Report
from dq_runner.settings.commands import CommandOptions
from dq_runner.workflows.command import command
from dq_runner.workflows.demo.past import write_past
from dq_runner.workflows.demo.payments import monitor_payments
from dq_runner.workflows.demo.shipments import check_shipments
from dq_runner.workflows.demo.shop import write_shop
from dq_runner.workflows.steps.conclusions import present


@dataclass(frozen=True, slots=True)
class Demo:
    today: Report
    monitored: Report
    """What the monitor finds in the table that has no rules."""
    shipments: Report
    """Of the table whose rules are in the folder's dq.yml."""


@command
def demo(folder: str | Path = "dq-demo", *, options: CommandOptions) -> Demo:
    """Writes the shop into a new folder, and measures `days` days of it and today."""
    write_shop(Path(folder))
    today = present(write_past(Path(folder), options.days, options.caller.display), options)
    return Demo(today, monitor_payments(Path(folder)), check_shipments(Path(folder)))
