"""Replays the flights of 2013 one day per run, and prints the days that each ANOMALY rule flags.

python examples/flights/load.py flights.duckdb
python benchmarks/flights_anomaly.py flights.duckdb
"""

import json
import sys
import tempfile
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from dq_runner import api
from dq_runner.connections import Connections
from dq_runner.settings.options import HistoryOptions

RULES = {
    "daily-flights": ("", {}),
    "cancelled-share": ("dep_time", {"metric": "null_ratio"}),
    "cancelled-share-by-ten-points": ("dep_time", {"metric": "null_ratio", "minChange": "0.1"}),
}


def replay(address: str, days: int = 365) -> dict[str, list[date]]:
    """Keeps its history in a scratch database of its own."""
    bindings = [
        {"inlineRule": {"id": name, "type": "ANOMALY", "fieldName": field, "parameters": parameters}}
        for name, (field, parameters) in RULES.items()
    ]
    record = {
        "name": "flights",
        "physicalTable": {"schemaName": "nyc", "tableName": "flights"},
        "qualityRules": bindings,
    }
    flagged: dict[str, list[date]] = {name: [] for name in RULES}
    with tempfile.TemporaryDirectory() as catalog:
        Path(catalog, "flights.json").write_text(json.dumps(record))
        for day in (datetime(2013, 1, 1, tzinfo=UTC) + timedelta(number) for number in range(days)):
            options = api.MeasureOptions(
                connections=Connections.parse([address]),
                where=f"month = {day.month} and day = {day.day}",
                as_of=day,
                history=HistoryOptions(persist=True, connection=f"{catalog}/history.duckdb", strict=True),
            )
            report = api.measure([catalog], options)
            if report.doubt:
                sys.exit(f"{day:%Y-%m-%d}: {report.doubt}")
            for result in report.results:
                flagged[result.rule_id] += [day.date()] * result.is_finding
    return flagged


if __name__ == "__main__":
    for rule, found in replay(sys.argv[1]).items():
        print(f"{rule}: {len(found)} days: {', '.join(f'{day:%a %d %b}' for day in found)}")
