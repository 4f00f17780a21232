"""Times dq beside its peers on the workloads w1 and w2, checks every count, and prints a Markdown table.

    python benchmarks/speed.py --dsn postgresql://bench@localhost:5432/bench
    python benchmarks/speed.py --duckdb bench.duckdb

workload.py loads the workloads, and peers.py runs the other tools. The schema dq_bench of the database is replaced.
Run it on a quiet machine, with the Python of an environment into which dq was installed as a user would: only then are
its macros shipped compiled.
"""

import argparse
import json
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import yaml
from timing import RUNS, fastest_of_each, seconds_for

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BIN = Path(sys.executable).parent
PEERS = {
    "floor": "hand-written scan",
    "soda-api": "Soda Core",
    "datacontract": "datacontract-cli",
    "gx": "Great Expectations",
    "dbt": "stock dbt tests",
}
Timing = dict[str, Any]
WALL_SECONDS = itemgetter("wall_s")


def bench_parser(description: str | None) -> argparse.ArgumentParser:
    """With the options that `Bench` and its workloads need."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--dsn")
    target.add_argument("--duckdb", type=Path)
    parser.add_argument("--rows", type=int, default=5_000_000, help="of w1; 0 leaves it out")
    parser.add_argument("--tables", type=int, default=100, help="of w2; 0 leaves it out")
    parser.add_argument("--runs", type=int, default=RUNS, help="the fastest counts")
    return parser


class Bench:
    def __init__(self, arguments: argparse.Namespace, out: Path) -> None:
        self.arguments, self.out = arguments, out
        self.address = arguments.dsn or str(arguments.duckdb.resolve())
        self.place = ["--dsn" if arguments.dsn else "--duckdb", self.address]
        self.harness = runpy.run_path(str(HERE / "peers.py"))
        self.env = os.environ | {
            "DO_NOT_TRACK": "1",
            "DQ_CACHE_DIR": str(out / "cache"),
            "PATH": f"{BIN}:{os.environ['PATH']}",
        }
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # or each start of a tool would compile some of it
        self.target: dict[str, Any] = {"type": "duckdb", "path": self.address}
        if arguments.dsn:
            url = urlsplit(arguments.dsn)
            self.target = {"type": "postgres", "host": url.hostname, "port": url.port or 5432, "dbname": url.path[1:]}
            self.target |= {"user": unquote(url.username or ""), "password": unquote(url.password or "")}
            names = {
                "host": "PGHOST",
                "port": "PGPORT",
                "dbname": "PGDATABASE",
                "user": "PGUSER",
                "password": "PGPASSWORD",
            }
            self.env |= {name: str(self.target[key]) for key, name in names.items()}

    def script(self, name: str, *arguments: object) -> str:
        command = [sys.executable, str(HERE / name), *self.place, *map(str, arguments)]
        return subprocess.run(command, env=self.env, check=True, stdout=subprocess.PIPE, text=True).stdout

    def tables(self, workload: str) -> list[dict[str, Any]]:
        return list(json.loads((self.out / workload / "expected.json").read_text()).values())

    def timed(self, workload: str, command: list[object], folder: Path, **env: str) -> Timing:
        def read() -> int:
            return self.harness["scans"]("dq_bench", self.env)[1] if self.arguments.dsn else 0

        before, start = read(), time.perf_counter()
        _, usage = self.harness["spawn"](list(map(str, command)), folder / "run.log", self.env | env, 900)
        seconds = time.perf_counter() - start
        passes = (read() - before) / sum(table["rows"] for table in self.tables(workload))
        return {
            "wall_s": seconds,
            "peak_rss_mb": usage.ru_maxrss // 1024,
            "passes": round(passes, 1) if self.arguments.dsn else None,
        }

    def fastest(self, run: Callable[[], Timing]) -> Timing:
        return min((run() for _ in range(self.arguments.runs)), key=WALL_SECONDS)

    def runner(self, workload: str, *more: str, **env: str) -> Timing:
        folder = self.out / workload
        (folder / "report.json").unlink(missing_ok=True)
        command = [
            BIN / "dq-run",
            "measure",
            "catalog",
            "--connect",
            self.address,
            "--format",
            "json",
            "-o",
            "report.json",
        ]
        timing = self.timed(workload, [*command, *more], folder, **env)
        found = [
            (subject["key"].rpartition("/")[2], result["rule_id"], result["failed_rows"], result["status"] == "pass")
            for subject in json.loads((folder / "report.json").read_text())["subjects"]
            for result in subject["results"]
        ]
        return timing | {"mismatches": self.harness["grade"](found, self.tables(workload))}

    def write_project(self, folder: Path, packages: list[dict[str, str]], files: dict[str, str]) -> None:
        """Writes a dbt project, and parses it."""
        target = self.target | {"schema": "dq_bench", "threads": 4}
        settings = {
            "dbt_project.yml": {"name": "bench", "profile": "bench"},
            "profiles.yml": {"bench": {"target": "t", "outputs": {"t": target}}},
            "packages.yml": {"packages": packages},
        }
        for name, text in (files | {name: yaml.safe_dump(content) for name, content in settings.items()}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        for step in ("deps", "parse"):
            subprocess.run([BIN / "dbt", step, "--quiet"], cwd=folder, env=self.env, check=True)

    def as_dbt_tests(self) -> Timing:
        """w1 as 40 hand-written tests, parsed beforehand as the stock tests are."""
        (table,), folder = self.tables("w1"), self.out / "dq_tests"
        tests = [
            {
                f"dq.{rule['type'].lower()}": {
                    "name": name,
                    "arguments": {"column_name": rule["column"] or None, **rule["parameters"]},
                }
            }
            for name, rule in table["rules"].items()
        ]
        sources = {"sources": [{"name": "dq_bench", "tables": [{"name": table["table"], "data_tests": tests}]}]}
        self.write_project(folder, [{"local": str(ROOT)}], {"models/sources.yml": yaml.safe_dump(sources)})
        timing = self.fastest(lambda: self.timed("w1", [BIN / "dbt", "test"], folder))
        results = json.loads((folder / "target/run_results.json").read_text())["results"]
        found = [
            (table["table"], one["unique_id"].split(".")[2], one["failures"], one["status"] == "pass")
            for one in results
        ]
        return timing | {"mismatches": self.harness["grade"](found, [table])}

    def increment(self) -> str:
        """w1 with an index, when its last hundredth is new. Its rules become INFO, or its flaws would hold the watermark."""
        (table,), folder = self.tables("w1"), self.out / "w1"
        for path in (folder / "catalog").rglob("*.json"):
            path.write_text(path.read_text().replace("BLOCKING", "INFO"))
        more = ("--incremental", "id", "--persist", "--history", str(folder / "history.duckdb"))

        def psql(*statements: str) -> str:
            command = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", *(f"--command={one}" for one in statements)]
            return subprocess.run(command, env=self.env, check=True, stdout=subprocess.PIPE, text=True).stdout

        def busy_seconds() -> float:
            time.sleep(1)  # a backend reports as it exits
            return float(psql("select active_time / 1000 from pg_stat_database where datname = current_database()"))

        def seconds_after(*statements: str) -> float:
            psql(*statements, "vacuum analyze dq_bench.orders")
            before = busy_seconds()
            self.runner("w1", *more)
            return busy_seconds() - before

        new = f"dq_bench.orders where id > {table['rows'] * 99 // 100}"
        whole = seconds_after(
            f"create table dq_bench.new as select * from {new}",
            f"delete from {new}",
            "create index on dq_bench.orders (id)",
        )
        part = seconds_after("insert into dq_bench.orders select * from dq_bench.new", "drop table dq_bench.new")
        return f"The server is busy for {whole:.2f} s on all of w1 and {part:.2f} s on 1% new rows: {part / whole:.3f} times."

    def peer(self, workload: str, name: str) -> Timing:
        printed = self.script("peers.py", self.out, "--only", name, "--workloads", workload, "--runs", 1)
        return json.loads(printed)["results"][workload][name]

    def cost_of_the_package(self) -> str:
        """`dbt build` of one model and no test, from a warm parse, with the package installed and without it."""
        folders = [self.out / name for name in ("with_dq", "without_dq")]
        for folder, packages in zip(folders, ([{"local": str(ROOT)}], []), strict=True):
            self.write_project(folder, packages, {"models/one.sql": "select 1 as id"})

        def seconds(folder: Path) -> float:
            return seconds_for(
                lambda: subprocess.run([BIN / "dbt", "build", "-q"], cwd=folder, env=self.env, check=True)
            )

        with_it, without = fastest_of_each({folder: partial(seconds, folder) for folder in folders}, float, 5).values()
        return f"dbt builds one model in {with_it:.2f} s with the package, and {without:.2f} s without: the fastest of five."

    def without_cache(self, workload: str) -> Timing:
        shutil.rmtree(self.out / "cache", ignore_errors=True)
        return self.runner(workload)

    def compare(self, workload: str, peers: list[str]) -> dict[str, Timing]:
        jobs = {
            "dq-run, nothing cached": partial(self.without_cache, workload),
            "dq-run": partial(self.runner, workload),
        }
        if workload == "w2":
            persist = ("--persist", "--strict-history", "--history-schema", "dq_bench_ops")
            jobs["dq-run --persist"] = partial(self.runner, workload, *persist)
        list(jobs.values())[-1]()  # leaves Python's bytecode, the table in memory, and history's tables
        jobs |= {PEERS.get(name, name): partial(self.peer, workload, name) for name in peers}
        timings = fastest_of_each(jobs, WALL_SECONDS, self.arguments.runs)
        return timings | ({"dq tests under dbt": self.as_dbt_tests()} if workload == "w1" else {})


def table(workload: str, timings: dict[str, Timing]) -> str:
    lines = [f"| {workload} | Seconds | Times dq-run | Passes | Peak MB | Counts |", "|---|---|---|---|---|---|"]
    for name, run in timings.items():
        wrong = ", ".join(
            f"{found['rules']} {kind.replace('_', ' ')}" for kind, found in (run.get("mismatches") or {}).items()
        )
        ratio, counts = run["wall_s"] / timings["dq-run"]["wall_s"], "no result" if "error" in run else wrong or "exact"
        lines.append(
            f"| {name} | {run['wall_s']:.1f} | {ratio:.2f} | {run.get('passes') or ''} | {run['peak_rss_mb']} | {counts} |"
        )
    return "\n".join(lines)


def main() -> None:
    parser = bench_parser(__doc__)
    parser.add_argument("--peers", default="floor,soda-api", help=f"any of {','.join(PEERS)}, or none")
    arguments = parser.parse_args()
    wrong = False
    with tempfile.TemporaryDirectory() as out:
        bench = Bench(arguments, Path(out))
        bench.script("workload.py", "--out", out, "--rows", arguments.rows, "--tables", arguments.tables)
        for workload in (name for name in ("w1", "w2") if Path(out, name).is_dir()):
            timings = bench.compare(workload, list(filter(None, arguments.peers.split(","))))
            wrong = wrong or any(run["mismatches"] for name, run in timings.items() if name.startswith("dq"))
            print(table(workload, timings), end="\n\n", flush=True)
            if workload == "w1" and arguments.dsn:
                print(bench.increment(), end="\n\n", flush=True)
        print(bench.cost_of_the_package())
    sys.exit("dq gave a wrong count." if wrong else 0)


if __name__ == "__main__":
    main()
