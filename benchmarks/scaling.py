"""Shows what ten times the rows, rules or tables costs `dq-run measure`, and checks every count.

    python benchmarks/scaling.py [--dsn postgresql://bench@localhost:5432/bench]

Without --dsn it runs on a DuckDB file. The schema dq_scaling of the database is replaced. Run it on a quiet machine.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb
import psycopg
from timing import RUNS, fastest_seconds

from dq_runner.formats.reading import read_all
from dq_runner.settings.options import ReadOptions

BASES = {  # what grows: (rows of each table, rules of each table, tables)
    "rows": (1_000_000, 20, 1),
    "rules": (10_000, 400, 1),
    "tables": (1_000, 10, 100),
}


def connected(address: str) -> closing[Any]:
    return closing(psycopg.connect(address, autocommit=True) if "://" in address else duckdb.connect(address))


def load(address: str, rows: int, tables: int) -> None:
    is_server = "://" in address
    with connected(address) as connection:
        connection.execute("drop schema if exists dq_scaling cascade; create schema dq_scaling")
        for table in range(tables):
            name = f"dq_scaling.t{table}"
            connection.execute(
                f"create table {name} as select n as id, 'user' || n as name from generate_series(1, {rows}) as s (n)"
            )
            connection.execute(f"vacuum analyze {name}" if is_server else "checkpoint")


def rule(number: int) -> dict[str, Any]:
    """Each is different, and `number` rows break it."""
    if number % 2:
        return {"id": str(number), "type": "RANGE", "fieldName": "id", "parameters": {"min": str(number + 1)}}
    condition = f"id > {number} and name like 'user%'"
    return {"id": str(number), "type": "ROW_CONDITION", "parameters": {"condition": condition}}


def write_record(catalog: str, table: int, rules: int) -> None:
    record = {
        "namespace": "scaling",
        "name": f"t{table}",
        "physicalTable": {"databaseMetaName": "DB", "schemaName": "dq_scaling", "tableName": f"t{table}"},
        "qualityRules": [{"inlineRule": rule(number)} for number in range(rules)],
    }
    Path(catalog, f"t{table}.json").write_text(json.dumps(record))


def seconds(address: str, rows: int, rules: int, tables: int) -> float:
    load(address, rows, tables)
    with tempfile.TemporaryDirectory() as catalog:
        for table in range(tables):
            write_record(catalog, table, rules)
        command = [sys.executable, "-m", "dq_runner", "measure", catalog, "--connect", address, "--format", "json"]
        taken = []
        for _ in range(RUNS):
            start = time.perf_counter()
            report = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
            taken.append(time.perf_counter() - start)
    counts = [[result["failed_rows"] for result in subject["results"]] for subject in json.loads(report)["subjects"]]
    if counts != [list(range(rules))] * tables:
        sys.exit("dq gave a wrong count.")
    return min(taken)


def profile_seconds(address: str, columns: int) -> float:
    """`dq-run profile` of 1,000 rows."""
    cells = ", ".join(f"cast(n % {2 + column % 50} as integer) as c{column}" for column in range(columns))
    with connected(address) as connection:
        connection.execute("drop table if exists dq_scaling.wide")
        connection.execute(f"create table dq_scaling.wide as select {cells} from generate_series(1, 1000) as s (n)")
    command = [sys.executable, "-m", "dq_runner", "profile", "--table", "dq_scaling.wide", "--connect", address]
    return fastest_seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))


def reading_seconds(rules: int) -> float:
    """Reading a Hop record with that many rules, and measuring nothing."""
    with tempfile.TemporaryDirectory() as catalog:
        write_record(catalog, 0, rules)
        return fastest_seconds(lambda: read_all([catalog], ReadOptions()))


def history_seconds(dsn: str, runs: int) -> float:
    """The server's time for a stored, incremental run of 20 rules and an ANOMALY on 100,000 rows, after that many daily runs."""
    load(dsn, 100_000, 1)
    with tempfile.TemporaryDirectory() as catalog, connected(dsn) as connection:
        write_record(catalog, 0, 0)
        record = json.loads(Path(catalog, "t0.json").read_text())
        rules = [{"id": str(n), "type": "RANGE", "fieldName": "id", "parameters": {"min": str(-n)}} for n in range(20)]
        record["qualityRules"] = [{"inlineRule": one} for one in (*rules, {"id": "usual", "type": "ANOMALY"})]
        Path(catalog, "t0.json").write_text(json.dumps(record))
        command = [sys.executable, "-m", "dq_runner", "gate", catalog, "--connect", dsn, "--incremental", "id"]
        command += ["--persist", "--strict-history", "--history-schema", "dq_scaling"]

        def busy_so_far() -> float:
            time.sleep(0.5)  # a backend reports as it exits
            query = "select active_time / 1000 from pg_stat_database where datname = current_database()"
            return float(connection.execute(query).fetchone()[0])

        def run() -> float:
            before = busy_so_far()
            subprocess.run(command, check=True, capture_output=True)
            return busy_so_far() - before

        run()
        repeat_the_run(connection, runs - 1)
        return min(run() for _ in range(RUNS))


def repeat_the_run(connection: Any, days: int) -> None:
    """Stores history's one run again for each of so many earlier days."""
    for table in ("run", "run_detail", "subject_detail", "profile_subject", "profile_field", "field_detail", "result"):
        name = f"dq_scaling.quality_{table}"
        cells = [
            "quality_run_id || day"
            if column.name == "quality_run_id"
            else column.name + " - day * interval '1 day'" * (column.type_display == "timestamp")
            for column in connection.execute(f"select * from {name} limit 0").description
        ]
        earlier = f"from {name}, generate_series(1, {days}) as day order by day desc"
        connection.execute(f"insert into {name} select {', '.join(cells)} {earlier}")
        connection.execute(f"vacuum analyze {name}")
    connection.execute("select pg_stat_force_next_flush()")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--dsn")
    dsn = parser.parse_args().dsn
    print("| Ten times the | From | Seconds | Then | Times |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        address = dsn or str(Path(folder, "scaling.duckdb"))
        for position, (what, base) in enumerate(BASES.items()):
            small = seconds(address, *base)
            large = seconds(address, *(size * 10 if index == position else size for index, size in enumerate(base)))
            print(f"| {what} | {base[position]:,} | {small:.1f} | {large:.1f} | {large / small:.1f} |", flush=True)
        small, large = profile_seconds(address, 160), profile_seconds(address, 1600)
        print(f"| columns to profile | 160 | {small:.1f} | {large:.1f} | {large / small:.1f} |", flush=True)
    if dsn:
        small, large = history_seconds(dsn, 365), history_seconds(dsn, 3650)
        print(f"| runs in history, by the server's time | 365 | {small:.3f} | {large:.3f} | {large / small:.1f} |")
    small, large = reading_seconds(800), reading_seconds(8000)
    print(f"| rules to read | 800 | {small:.3f} | {large:.3f} | {large / small:.1f} |")


if __name__ == "__main__":
    main()
