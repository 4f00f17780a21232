"""Scores the monitor, with its default settings and no history, on the cases that incidents.py wrote.

python benchmarks/incidents.py incidents1.duckdb --seed 1
python benchmarks/monitor.py incidents1.duckdb
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import datetime, time, timedelta
from timeit import repeat

import duckdb

import dq_runner
from dq_runner.model.report import Result


def findings(database: str, case: str, as_of: datetime) -> list[Result]:
    report = dq_runner.monitor(table=f"cases.{case}", connect=database, as_of=as_of).report
    if report.doubt:
        raise SystemExit(f"{case}: {report.results[0].message}")
    return [result for result in report.results if result.is_finding]


def print_times(database: str) -> None:
    """Times the commands on twenty copies of one case's rows, the faster of two runs."""
    with tempfile.TemporaryDirectory() as folder:
        with duckdb.connect(database, read_only=True) as connection:
            (case, day), *_ = connection.execute("select name, day from truth order by name").fetchall()
            connection.execute(f"attach '{folder}/large.duckdb' as large (read_write)")
            connection.execute(f"create table large.flights as select one.* from cases.{case} as one, range(20)")
            (rows,), *_ = connection.execute("select count(*) from large.flights").fetchall()

        def seconds(*words: str) -> float:
            command = [sys.executable, "-m", "dq_runner", *words, "--table", "flights"]
            command += ["--connect", f"{folder}/large.duckdb"]
            return min(repeat(lambda: subprocess.run(command, check=True, capture_output=True), number=1, repeat=2))

        monitor = ("monitor", "--as-of", str(day + timedelta(1)))
        profile, first = seconds("profile"), seconds(*monitor)
        later = seconds(*monitor, "--persist")  # the second of its runs finds the buckets in history
    print(
        f"On {rows:,} rows: profile {profile:.1f} s, the monitor's first run {first:.1f} s, a later one {later:.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("databases", nargs="+")
    counts = Counter[str]()
    databases = parser.parse_args().databases
    for database in databases:
        with duckdb.connect(database, read_only=True) as connection:
            cases = connection.execute("select name, day, kind, columns from truth order by kind, day").fetchall()
        for case, day, kind, columns in cases:
            found = findings(database, case, datetime.combine(day + timedelta(1), time()))
            is_named = bool(found and found[0].field in columns)
            counts.update(
                incidents=bool(kind), found=bool(kind and found), clean=not kind, alarms=bool(found and not kind),
                with_column=bool(columns), named=is_named,
            )  # fmt: skip
            if bool(found) != bool(kind) or (columns and not is_named):
                print(f"{case} {day} {kind or 'clean'} {columns}: {found[0].message if found else 'nothing found'}")
    print(f"Incidents found: {counts['found']} of {counts['incidents']}")
    print(f"Clean days with an alarm: {counts['alarms']} of {counts['clean']}")
    print(f"First finding names a right column: {counts['named']} of {counts['with_column']}")
    print_times(databases[0])


if __name__ == "__main__":
    main()
