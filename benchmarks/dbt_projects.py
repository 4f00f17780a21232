"""Times `dq-run test` beside `dbt test` on the plain dbt projects of the workloads w1 and w2, and prints a Markdown table.

    python benchmarks/dbt_projects.py --dsn postgresql://bench@localhost:5432/bench
    python benchmarks/dbt_projects.py --duckdb bench.duckdb

Both start from a warm parse, and every test's status and count must agree. The schema dq_bench of the database is
replaced. Run it on a quiet machine.
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from speed import BIN, WALL_SECONDS, Bench, Timing, bench_parser
from timing import fastest_of_each


def outcomes(project: Path) -> dict[str, tuple[str, int | None]]:
    path = project / "target/run_results.json"
    results = json.loads(path.read_text())["results"]
    path.unlink()
    return {result["unique_id"]: (result["status"], result["failures"]) for result in results}


def compare(bench: Bench, workload: str) -> bool:
    """Prints the table for one workload, and says whether the commands agree."""
    project = bench.out / workload / "dbt"
    env = {"BENCH_ENGINE": bench.target["type"], "BENCH_DUCKDB": bench.address}
    commands = {
        "dbt test": [BIN / "dbt", "test"],
        "dq-run test": [BIN / "dq-run", "test"],
        "dq-run test --manifest": [BIN / "dq-run", "test", "--manifest", "target/manifest.json"],
    }
    subprocess.run([BIN / "dbt", "parse", "--quiet"], cwd=project, env=bench.env | env, check=True)
    bench.timed(workload, commands["dq-run test --manifest"], project, **env)  # brings the tables into memory

    def run_once(command: list[object]) -> Timing:
        return bench.timed(workload, command, project, **env) | {"outcomes": outcomes(project)}

    jobs = {name: partial(run_once, command) for name, command in commands.items()}
    timings = fastest_of_each(jobs, WALL_SECONDS, bench.arguments.runs)
    stock = timings["dbt test"]
    print(f"| {workload} | Seconds | Times as fast | Passes | Results |\n|---|---|---|---|---|")
    for name, run in timings.items():
        same = "as dbt's" if run["outcomes"] == stock["outcomes"] else "DIFFERENT"
        print(
            f"| {name} | {run['wall_s']:.1f} | {stock['wall_s'] / run['wall_s']:.1f} | {run['passes'] or ''} | {same} |"
        )
    print(flush=True)
    return all(run["outcomes"] == stock["outcomes"] for run in timings.values())


def main() -> None:
    parser = bench_parser(__doc__)
    parser.add_argument("--keep", type=Path, help="write the projects to this folder, and leave them there")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments, (arguments.keep or Path(scratch)).resolve())
        bench.script("workload.py", "--out", bench.out, "--rows", arguments.rows, "--tables", arguments.tables)
        agreed = [compare(bench, name) for name in ("w1", "w2") if (bench.out / name).is_dir()]
    sys.exit(0 if all(agreed) else "dq-run test and dbt test disagree.")


if __name__ == "__main__":
    main()
