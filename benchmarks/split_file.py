"""Splits a large CSV, and a smaller one beside LakeLogic on the same contract. Prints seconds and peak memory."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def timed(command: list[object], folder: Path) -> tuple[str, str]:
    """What it printed, and its time and peak resident memory in words."""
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
        return out.read(), f"{time.monotonic() - started:6.1f} s {megabytes:6.0f} MB"


def compare(megabytes: int, peer: Path | None) -> None:
    rows = megabytes * 2**20 // ROW_BYTES
    bad = len(range(1, rows, 1000)) + len(range(2, rows, 100))
    with tempfile.TemporaryDirectory(prefix="dq-benchmark-") as name:
        folder, contract = Path(name), HERE.absolute() / "peers/split.yaml"
        write = "import duckdb, sys; duckdb.sql(sys.argv[1])"  # in a process of its own, to keep this one small
        timed([sys.executable, "-c", write, ROWS.format(rows=rows, path="orders.csv")], folder)
        print(f"{(folder / 'orders.csv').stat().st_size / 2**20:,.0f} MB, {rows:,} rows, {bad:,} of them bad")
        places = ["--good", "good", "--quarantine", "bad", "--format", "json"]
        out, cost = timed(
            [sys.executable, "-m", "dq_runner", "split", contract, "--data", "orders.csv", *places], folder
        )
        found = json.loads(out)["subjects"][0]["split"]
        assert (found["good_rows"], found["quarantined_rows"]) == (rows - bad, bad), found
        print(f"  dq                {cost}", flush=True)
        for engine in ("polars", "duckdb") if peer else ():
            out, cost = timed([peer, HERE.absolute() / "peers/split_lakelogic.py", contract, engine], folder)
            assert json.loads(out.splitlines()[-1]) == [rows - bad, bad], out
            print(f"  lakelogic {engine}  {cost}", flush=True)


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
