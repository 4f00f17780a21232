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
from functools import partial
from operator import itemgetter
from pathlib import Path

from dbt_projects import outcomes
from speed import BIN
from timing import RUNS, fastest_of_each, seconds_for

COMMANDS = {
    "dbt build": [BIN / "dbt", "build"],
    "dq-run build": [BIN / "dq-run", "build", "--dbt", BIN / "dbt"],
    "dbt run, with no test": [BIN / "dbt", "run"],
}


def build(command: list[str | Path], project: Path) -> tuple[float, dict[str, tuple[str, int | None]]]:
    """The seconds that it took, and each node's outcome."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    seconds = seconds_for(
        lambda: subprocess.run(command, cwd=project, env=environment, check=True, capture_output=True)
    )
    return seconds, outcomes(project)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--dsn")
    target.add_argument("--duckdb", type=Path)
    parser.add_argument("--runs", type=int, default=RUNS, help="the fastest counts")
    arguments = parser.parse_args()
    database = ["--dsn", arguments.dsn] if arguments.dsn else ["--duckdb", arguments.duckdb]
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch)
        subprocess.run([sys.executable, Path(__file__).with_name("models.py"), project, *database], check=True)
        build(COMMANDS["dq-run build"], project)
        jobs = {name: partial(build, command, project) for name, command in COMMANDS.items()}
        runs = fastest_of_each(jobs, itemgetter(0), arguments.runs)
    dbt_seconds, dbt_outcomes = runs["dbt build"]
    print("| w3 | Seconds | Times as fast |\n|---|---|---|")
    for name, (seconds, _) in runs.items():
        print(f"| {name} | {seconds:.1f} | {dbt_seconds / seconds:.2f} |")
    sys.exit(0 if runs["dq-run build"][1] == dbt_outcomes else "dq-run build and dbt build disagree.")


if __name__ == "__main__":
    main()
