"""Times `dq-run build` beside `dbt build` on the workload w3, and prints a Markdown table.

    python benchmarks/dbt_build.py --dsn postgresql://bench@localhost:5432/bench
    python benchmarks/dbt_build.py --duckdb bench.duckdb

Each command starts from a warm parse and replaces the tables of an earlier build. Every node's status must agree. The
schema dq_w3 of the database is replaced. Run it on a quiet machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from dbt_projects import outcomes
from speed import BIN

COMMANDS = {
    "dbt build": [BIN / "dbt", "build"],
    "dq-run build": [BIN / "dq-run", "build", "--dbt", BIN / "dbt"],
    "dbt run, with no test": [BIN / "dbt", "run"],
}


def seconds_for(command: list[str | Path], project: Path) -> float:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    started = time.perf_counter()
    subprocess.run(command, cwd=project, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--dsn")
    target.add_argument("--duckdb", type=Path)
    parser.add_argument("--runs", type=int, default=1, help="the commands take turns, and the fastest run counts")
    arguments = parser.parse_args()
    database = ["--dsn", arguments.dsn] if arguments.dsn else ["--duckdb", arguments.duckdb]
    seconds, found = {name: list[float]() for name in COMMANDS}, {}
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch)
        subprocess.run([sys.executable, Path(__file__).with_name("models.py"), project, *database], check=True)
        seconds_for(COMMANDS["dq-run build"], project)
        for name, command in list(COMMANDS.items()) * arguments.runs:
            seconds[name].append(seconds_for(command, project))
            found[name] = outcomes(project)
    print("| w3 | Seconds | Times as fast |\n|---|---|---|")
    for name, times in seconds.items():
        print(f"| {name} | {min(times):.1f} | {min(seconds['dbt build']) / min(times):.2f} |")
    sys.exit(0 if found["dq-run build"] == found["dbt build"] else "dq-run build and dbt build disagree.")


if __name__ == "__main__":
    main()
