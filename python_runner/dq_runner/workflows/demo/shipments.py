"""A table of the shop whose rules are in a dq.yml, as a new user's would be."""

from pathlib import Path

from dq_runner.connections import Connections, from_url
from dq_runner.engines import open_engine
from dq_runner.files import write_text
from dq_runner.model.report import Report
from dq_runner.settings.config_file import DEFAULT_NAME
from dq_runner.settings.options import HistoryOptions, MeasureOptions
from dq_runner.workflows.check import check
from dq_runner.workflows.demo.shop import DATABASE

RULES = f"""\
connect: {DATABASE}
tables:
  shipments:
    key: [shipment_id]
    owners: [warehouse@example.com]
    rules:
      - {{type: references, field: order_id, to: orders}}
      - {{type: allowed_values, field: carrier, values: [post, courier]}}
      - {{id: weighed, type: range, field: "parcels[*].kg", min: 0.1, max: 30}}
"""
# One scale in the warehouse gives grams.
_SHIPMENTS = """
create or replace table shipments as
select i as shipment_id, 2 * i as order_id, ['post', 'post', 'courier'][1 + i % 3] as carrier,
       [{'kg': 1 + (i * n) % 20 * case when i % 100 = 7 and n = 2 then 1000 else 1 end} for n in range(1, 2 + i % 2)] as parcels
from range(1, 401) as numbers (i)
"""


def check_shipments(folder: Path) -> Report:
    """Writes the table and its rules, and stores their run in the shop's history."""
    database = str(folder / DATABASE)
    with open_engine(from_url("shop", database), writable=True) as engine:
        engine.execute(_SHIPMENTS)
    write_text(folder / DEFAULT_NAME, RULES, replace=True)
    options = MeasureOptions(connections=Connections.parse([database]), history=HistoryOptions(persist=True))
    return check(folder / DEFAULT_NAME, options).report
