"""A table of the shop that has no rules, and an incident in it that only the monitor finds."""

from pathlib import Path

from dq_runner.connections import Connections, from_url
from dq_runner.engines import open_engine
from dq_runner.model.report import Report
from dq_runner.settings.monitor import MonitorOptions
from dq_runner.settings.options import HistoryOptions, MeasureOptions
from dq_runner.workflows.demo.shop import DATABASE
from dq_runner.workflows.monitor import watch

# Since yesterday, version 4.2 of the iOS app sends no amount.
_PAYMENTS = """
create or replace table payments as
select 1000 * (43 - day) + n as payment_id, paid_on, app, version, method,
       case when not (paid_on = current_date - 1 and app = 'ios' and version = '4.2')
            then 500 + hash(day, n, 4) % 9000 end::integer as cents
from (
    select day, n, current_date - day::integer as paid_on,
           ['ios', 'ios', 'android', 'web'][1 + (hash(day, n, 1) % 4)::integer] as app,
           ['4.1', '4.2'][1 + (hash(day, n, 2) % 2)::integer] as version,
           ['card', 'card', 'transfer'][1 + (hash(day, n, 3) % 3)::integer] as method
    from range(1, 43) as days (day), range(440) as numbers (n)
    where n < 400 + hash(day) % 40
)
"""


def monitor_payments(folder: Path) -> Report:
    """Writes the table, and stores what the monitor makes of it in the shop's history."""
    database = str(folder / DATABASE)
    with open_engine(from_url("shop", database), writable=True, in_utc=True) as engine:
        engine.execute(_PAYMENTS)
    options = MeasureOptions(
        connections=Connections.parse([database]),
        history=HistoryOptions(persist=True),
        monitor=MonitorOptions(tables=("payments",)),
        explain=True,
    )
    return watch(options).report
