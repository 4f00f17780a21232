"""Times dq-run on the workload w1 on a standalone Spark cluster, at two sizes, checks every count, and prints a Markdown table.

    python benchmarks/spark_cluster.py

It starts a master and two workers of one core each on loopback, and keeps their tables and metastore in a temporary folder.
The rows and the rules are those of workload.py. Run it on a quiet machine.
"""

import argparse
import json
import os
import runpy
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import duckdb
import pyspark
import yaml
from timing import fastest_of_each

HERE = Path(__file__).resolve().parent
SPARK = Path(pyspark.__file__).parent / "bin"
HOST, WORKERS, FILES = "127.0.0.1", 2, 8
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
"""For the Java processes that are not timed."""
ENV = os.environ | {
    "DO_NOT_TRACK": "1",
    "SPARK_HOME": str(SPARK.parent),
    "SPARK_LOCAL_IP": HOST,
    "SPARK_DAEMON_MEMORY": "512m",
    "SPARK_DAEMON_JAVA_OPTS": QUICK_START,
    "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    "PYSPARK_PYTHON": sys.executable,
}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def wait_until(is_ready: Callable[[], bool], log: Path) -> None:
    deadline = time.monotonic() + 120
    while not is_ready():
        if time.monotonic() > deadline:
            sys.exit(f"The cluster did not start:\n{log.read_text()}")
        time.sleep(0.2)


@contextmanager
def cluster(out: Path) -> Iterator[str]:
    """Yields the master's address once both workers have joined it."""
    port, log = free_port(), out / "master.log"
    address = f"spark://{HOST}:{port}"
    with ExitStack() as stack:

        def start(role: str, sink: Path, *arguments: object) -> None:
            command = [SPARK / "spark-class", f"org.apache.spark.deploy.{role.lower()}.{role}", "--host", HOST]
            command += ["--webui-port", free_port(), *arguments]
            written = stack.enter_context(sink.open("w"))
            process = subprocess.Popen(list(map(str, command)), env=ENV, stdout=written, stderr=subprocess.STDOUT)
            stack.enter_context(process)
            stack.callback(process.terminate)

        start("Master", log, "--port", port)
        wait_until(lambda: "ALIVE" in log.read_text(), log)
        for number in range(WORKERS):
            folder = out / f"worker{number}"
            start("Worker", folder.with_suffix(".log"), "--cores", 1, "--memory", "2g", "--work-dir", folder, address)
        wait_until(lambda: log.read_text().count("Registering worker") == WORKERS, log)
        yield address


def load(workload: dict[str, Any], sizes: list[int], out: Path) -> None:
    """Writes each size as Parquet files with its rules, and enters it in the metastore as dq_bench.orders_SIZE."""
    statements = ["create schema dq_bench"]
    for rows in sizes:
        table, folder = workload["deep"](rows), out / str(rows)
        workload["write"](folder, [table], "duckdb", "")
        (folder / "data").mkdir()
        columns = ", ".join(column.sql() for column in table.columns)
        for part in range(FILES):
            numbers = f"generate_series({rows * part // FILES + 1}, {rows * (part + 1) // FILES}) as g(i)"
            duckdb.execute(f"copy (select {columns} from {numbers}) to '{folder}/data/{part}.parquet'")
        statements.append(f"create table dq_bench.orders_{rows} using parquet location '{folder}/data'")
    command = [
        SPARK / "spark-sql",
        "--master",
        "local[1]",
        "--driver-java-options",
        QUICK_START,
        "--conf",
        "spark.ui.enabled=false",
        "-e",
        ";".join(statements),
    ]
    subprocess.run(command, cwd=out, env=ENV, check=True, capture_output=True)


def measure(rows: int, master: str, out: Path, grade: Callable[..., Any]) -> dict[str, Any]:
    folder = out / str(rows)
    shutil.rmtree(folder / "events", ignore_errors=True)
    (folder / "events").mkdir()
    settings = {
        "spark.master": master,
        "spark.driver.host": HOST,
        "spark.executor.memory": "1500m",
        "spark.ui.enabled": "false",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": str(WORKERS),
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
        "spark.eventLog.dir": str(folder / "events"),
    }
    target = {
        "type": "spark",
        "method": "session",
        "host": HOST,
        "schema": "dq_bench",
        "server_side_parameters": settings,
    }
    (folder / "profiles.yml").write_text(yaml.safe_dump({"bench": {"outputs": {"BENCH": target}}}))
    command = [Path(sys.executable).with_name("dq-run"), "measure", folder / "catalog", "--profiles-dir", folder]
    command += ["--table", f"dq_bench.orders_{rows}", "--format", "json"]

    start = time.perf_counter()
    done = subprocess.run(command, cwd=out, env=ENV, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stdout + done.stderr)

    (subject,) = json.loads(done.stdout)["subjects"]
    found = [("orders", one["rule_id"], one["failed_rows"], one["status"] == "pass") for one in subject["results"]]
    events = [json.loads(line) for log in (folder / "events").iterdir() for line in log.read_text().splitlines()]
    tasks = [event for event in events if event["Event"] == "SparkListenerTaskEnd"]
    read: Counter[str] = Counter()
    for task in tasks:
        read[task["Task Info"]["Executor ID"]] += task["Task Metrics"]["Input Metrics"]["Records Read"]
    return {
        "seconds": seconds,
        "measuring": subject["seconds"],
        "read": [count for _, count in sorted(read.items())],
        "to_driver": sum(task["Task Metrics"]["Result Size"] for task in tasks),
        "mismatches": grade(found, list(json.loads((folder / "expected.json").read_text()).values())),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=20_000_000, help="of the larger table; the smaller has a fifth")
    arguments = parser.parse_args()
    if arguments.rows < 5000:
        parser.error("--rows must be at least 5000")
    small, large = arguments.rows // 5, arguments.rows
    grade = runpy.run_path(str(HERE / "peers.py"))["grade"]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        load(runpy.run_path(str(HERE / "workload.py")), [small, large], out)
        with cluster(out) as master:
            jobs = {rows: partial(measure, rows, master, out, grade) for rows in (small, large)}
            runs = fastest_of_each(jobs, itemgetter("seconds"))

    print("| Rows | Whole process, s | Measuring, s | Passes | Rows read by each worker | To the driver, kB | Counts |")
    print("|---|---|---|---|---|---|---|")
    for rows, run in runs.items():
        shares = " and ".join(f"{count:,}" for count in run["read"])
        print(
            f"| {rows:,} | {run['seconds']:.1f} | {run['measuring']:.1f} | {sum(run['read']) / rows:.1f} | {shares} "
            f"| {run['to_driver'] / 1000:.0f} | {run['mismatches'] or 'exact'} |"
        )
    per_row = (runs[large]["measuring"] - runs[small]["measuring"]) / (large - small)
    if per_row > 0 and runs[large]["measuring"] > 1.25 * runs[small]["measuring"]:
        minutes = (runs[large]["seconds"] + per_row * (10**9 - large)) / 60
        print(
            f"\nEach further million rows costs {per_row * 1e6:.2f} s. Extrapolated, not measured: a billion rows would take "
            f"{minutes:.0f} minutes on these {WORKERS} cores."
        )
    else:
        print("\nThe two times are too close to extrapolate from. Give more --rows.")
    sys.exit("dq gave a wrong count." if any(run["mismatches"] for run in runs.values()) else 0)


if __name__ == "__main__":
    main()
