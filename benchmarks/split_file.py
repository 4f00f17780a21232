"""Splits a large CSV, and a smaller one beside LakeLogic on the same contract. Prints seconds and peak memory."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from timing import fastest_of_each

HERE = Path(__file__).parent
LAKELOGIC = "lakelogic==1.84.0"
OFFLINE = {"DO_NOT_TRACK": "1", "LAKELOGIC_OFFLINE": "true", "LAKELOGIC_REMOTE_OBSERVER": "false"}
ROW_BYTES = 131
ROWS = """
copy (
    select
        i as id,
        case when i % 1000 = 1 then 'nobody' else 'customer' || hash(i) % 1000000 || '@example.org' end as email,
        ['new', 'paid', 'shipped', 'returned'][1 + i % 4] as status,
        case when i % 100 = 2 then -1 else (hash(i + 1) % 100000) / 100 end as amount,
        date '2024-01-01' + cast(i % 365 as integer) as day,
        'Leave the parcel at the door, please. Ref ' || md5(cast(i as varchar)) as note
    from range({rows}) as numbers(i)
) to '{path}'
"""


class Run(NamedTuple):
    printed: str
    seconds: float
    peak_megabytes: float


def timed(command: list[object], folder: Path) -> Run:
    own = {key: value for key, value in os.environ.items() if not key.startswith(("LAKELOGIC", "DQ_"))}
    started = time.monotonic()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = subprocess.Popen(
            [str(part) for part in command], cwd=folder, env=own | OFFLINE, stdout=out, stderr=err
        )
        _, status, usage = os.wait4(process.pid, 0)
        out.seek(0)
        err.seek(0)
        if status:
            sys.exit(err.read())
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Run(out.read(), time.monotonic() - started, megabytes)


def compare(megabytes: int, peer: Path | None) -> None:
    rows = megabytes * 2**20 // ROW_BYTES
    bad = len(range(1, rows, 1000)) + len(range(2, rows, 100))
    with tempfile.TemporaryDirectory(prefix="dq-benchmark-") as name:
        folder, contract = Path(name), HERE.absolute() / "peers/split.yaml"
        write = "import duckdb, sys; duckdb.sql(sys.argv[1])"  # in a process of its own, to keep this one small
        timed([sys.executable, "-c", write, ROWS.format(rows=rows, path="orders.csv")], folder)
        print(f"{(folder / 'orders.csv').stat().st_size / 2**20:,.0f} MB, {rows:,} rows, {bad:,} of them bad")

        def with_dq() -> Run:
            with tempfile.TemporaryDirectory() as out:
                places = ["--good", f"{out}/good", "--quarantine", f"{out}/bad", "--format", "json"]
                run = timed(
                    [sys.executable, "-m", "dq_runner", "split", contract, "--data", "orders.csv", *places], folder
                )
            found = json.loads(run.printed)["subjects"][0]["split"]
            assert (found["good_rows"], found["quarantined_rows"]) == (rows - bad, bad), found
            return run

        def with_lakelogic(engine: str) -> Run:
            run = timed([peer, HERE.absolute() / "peers/split_lakelogic.py", contract, engine], folder)
            assert json.loads(run.printed.splitlines()[-1]) == [rows - bad, bad], run.printed
            return run

        jobs = {f"lakelogic {engine}": partial(with_lakelogic, engine) for engine in ("polars", "duckdb") if peer}
        for tool, run in fastest_of_each({"dq": with_dq} | jobs, attrgetter("seconds")).items():
            print(f"  {tool:18}{run.seconds:6.1f} s {run.peak_megabytes:6.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=2048, help="the large file; 0 leaves it out")
    parser.add_argument("--peer-megabytes", type=int, default=200, help="the file for both tools; 0 leaves it out")
    parser.add_argument("--environments", type=Path, default=HERE.parent / ".tools/peers")
    given = parser.parse_args()
    if given.peer_megabytes:
        python, uv = given.environments.absolute() / "lakelogic/bin/python", [sys.executable, "-m", "uv", "--quiet"]
        if not python.exists():
            subprocess.run([*uv, "venv", python.parents[1]], check=True)
        subprocess.run([*uv, "pip", "install", "--python", python, LAKELOGIC], check=True)
        compare(given.peer_megabytes, python)
    if given.megabytes:
        compare(given.megabytes, None)


if __name__ == "__main__":
    main()
