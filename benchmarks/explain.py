"""Times `dq-run measure` with and without --explain on 6,000 rows, each of whose columns breaks a rule in a segment of its own.

python benchmarks/explain.py
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import duckdb
from timing import RUNS

ROWS, STORES = 6_000, 40


def write_table(folder: Path, columns: int) -> None:
    """Column n is negative in most rows of store n, and in a few others."""
    cells = ", ".join(
        f"case when n % {STORES} = {column % STORES} and hash(n, {column}) % 10 > 0 or hash(n, {column}, 1) % 500 = 0 "
        f"then -1 - cast(hash({column}, n) % 999 as integer) else cast(hash({column}, n) % 7 as integer) end as c{column}"
        for column in range(columns)
    )
    with duckdb.connect(folder / "shop.duckdb") as shop:
        shop.execute(
            f"create table t as select 's' || n % {STORES} as store, {cells} from range({ROWS}) as numbers (n)"
        )
    rules = [{"id": str(n), "type": "RANGE", "fieldName": f"c{n}", "parameters": {"min": "0"}} for n in range(columns)]
    record = {
        "namespace": "explain",
        "name": "t",
        "physicalTable": {"databaseMetaName": "DB", "tableName": "t"},
        "qualityRules": [{"inlineRule": rule} for rule in rules],
    }
    (folder / "t.json").write_text(json.dumps(record))


def measured(folder: Path, *options: str) -> tuple[float, list[dict[str, Any]]]:
    """The seconds of the fastest run, and the results."""
    command = [sys.executable, "-m", "dq_runner", "measure", ".", "--connect", "shop.duckdb", "--format", "json"]
    taken = []
    for _ in range(RUNS):
        start = time.perf_counter()
        report = subprocess.run([*command, *options], cwd=folder, check=True, capture_output=True).stdout
        taken.append(time.perf_counter() - start)
    return min(taken), json.loads(report)["subjects"][0]["results"]


def main() -> None:
    print("Failing columns  Plain  --explain  Times  Stores named")
    for columns in (10, 40, 200):
        with tempfile.TemporaryDirectory() as name:
            write_table(Path(name), columns)
            (plain, _), (explained, results) = measured(Path(name)), measured(Path(name), "--explain")
        named = sum(
            one["explanation"]["segments"][0]["where"] == {"store": f"s{n % STORES}"} for n, one in enumerate(results)
        )
        print(f"{columns:15}  {plain:5.2f}  {explained:9.2f}  {explained / plain:5.1f}  {named:12}", flush=True)


if __name__ == "__main__":
    main()
