"""Times the monitor's first run beside `profile`, on a table and on ten times its rows or its columns.

python benchmarks/monitor_speed.py [--rows 100000] [postgresql://bench@localhost/bench] [mysql://bench@localhost/bench]

Without an address it times DuckDB. It replaces the table `events`.
"""

import argparse
import subprocess
import sys
import tempfile

from timing import fastest_seconds

from dq_runner.connections import Connections
from dq_runner.engines import open_engine

COLUMNS = [
    "n",
    "concat('user', n, '@example.com')",
    "concat('store ', n * 7919 % 13)",
    "n * 7919 % 50021",
    "n * 104729 % 9973 / 100.0",
    "case when n % 11 > 0 then concat('item ', n * 31 % 1009) end",
]
"""Two unique columns, a category, a reference, an amount and a text with nulls."""


def make_table(address: str, rows: int, columns: int) -> None:
    """The rows lie evenly in the 57 days that end on 14 June 2024."""
    digits = " union all ".join(f"select {digit} as d" for digit in range(10))
    places = range(len(str(rows - 1)))
    number = " + ".join(f"d{place}.d * {10**place}" for place in places)
    numbers = f"select cast({number} as decimal(18, 0)) as n from "
    numbers += " cross join ".join(f"({digits}) as d{place}" for place in places)
    is_mysql = address.startswith("mysql")
    numbers = numbers.replace("decimal(18, 0)", "signed" if is_mysql else "bigint")
    day = "date '2024-06-14' - " + ("interval (n % 57) day" if is_mysql else "cast(n % 57 as integer)")
    values = ", ".join(f"{COLUMNS[place % len(COLUMNS)]} as c{place}" for place in range(columns))
    with open_engine(Connections.parse([address]).resolve(None), writable=True) as engine, engine.transaction():
        engine.execute("drop table if exists events")
        engine.execute(
            f"create table events as select {day} as happened_on, {values} from ({numbers}) t where n < {rows}"
        )
        engine.execute("analyze table events" if is_mysql else "analyze events")


def seconds(address: str, *words: str) -> float:
    command = [sys.executable, "-m", "dq_runner", *words, "--table", "events", "--connect", address]
    return fastest_seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("servers", nargs="*")
    parser.add_argument("--rows", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for address in options.servers or [f"{folder}/events.duckdb"]:
            for rows, columns in ((options.rows, 12), (10 * options.rows, 12), (options.rows, 120)):
                make_table(address, rows, columns)
                profile, monitor = seconds(address, "profile"), seconds(address, "monitor", "--as-of", "2024-06-15")
                print(
                    f"{address.partition(':')[0] if options.servers else 'duckdb'}, {rows:,} rows, {columns} columns: "
                    f"profile {profile:.2f} s, monitor {monitor:.2f} s, {monitor / profile:.1f} times",
                    flush=True,
                )


if __name__ == "__main__":
    main()
