"""Times `dq-run measure` on w1 and w2 from its catalog, and from the same rules in Soda's and Great Expectations' files.

    python benchmarks/rule_files.py --dsn postgresql://bench@localhost:5432/bench

The formats take turns, and every count is checked. As for speed.py, use a quiet machine and an installed dq.
"""

import json
import re
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from speed import BIN, Bench, bench_parser
from timing import fastest_of_each


def write_files(bench: Bench, workload: str) -> dict[str, list[object]]:
    """The arguments for each format. workload.py has written the catalog and the contracts of Soda 4."""
    folder, tables = bench.out / workload, bench.tables(workload)
    sodacl = {
        f"checks for {table['schema']}.{table['table']}": [
            bench.harness["soda3_rule"](table["table"], *rule) for rule in table["rules"].items()
        ]
        for table in tables
    }
    (folder / "checks.yml").write_text(yaml.safe_dump(json.loads(json.dumps(sodacl)), sort_keys=False))
    suites: list[object] = []
    for table in tables:
        expectations = [as_expectation(*bench.harness["gx_rule"](*rule)) for rule in table["rules"].items()]
        path = folder / f"suite_{table['table']}.json"
        path.write_text(json.dumps({"name": table["table"], "expectations": expectations}, indent=2))
        suites += [path, "--map-table", f"{table['table']}={table['schema']}.{table['table']}"]
    contracts: list[object] = [*sorted(folder.glob("soda/*.yml"))]
    return {"catalog": ["catalog"], "SodaCL": ["checks.yml"], "Soda 4": contracts, "Great Expectations": suites}


def as_expectation(class_name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    kind = re.sub(r"(?<!^)(?=[A-Z])", "_", class_name).lower()
    return {"type": kind, "id": arguments.pop("meta")["id"], "kwargs": arguments}


def seconds(bench: Bench, workload: str, rules: list[object]) -> float:
    folder = bench.out / workload
    (folder / "report.json").unlink(missing_ok=True)
    command = [BIN / "dq-run", "measure", *rules, "--connect", bench.address, "--format", "json", "-o", "report.json"]
    timing = bench.timed(workload, command, folder)
    found = [
        (
            subject["key"].rpartition("/")[2].rpartition(".")[2],
            ((result["citation"] or {}).get("id") or result["rule_id"]).rpartition("__")[2],
            result["failed_rows"],
            result["status"] == "pass",
        )
        for subject in json.loads((folder / "report.json").read_text())["subjects"]
        for result in subject["results"]
    ]
    if wrong := bench.harness["grade"](found, bench.tables(workload)):
        sys.exit(f"dq gave a wrong count from {rules[0]}: {wrong}")
    return float(timing["wall_s"])


def main() -> None:
    arguments = bench_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as out:
        bench = Bench(arguments, Path(out))
        bench.script("workload.py", "--out", out, "--rows", arguments.rows, "--tables", arguments.tables)
        print("| | Rules from | Seconds | Times the catalog |\n|---|---|---|---|")
        for workload in (name for name in ("w1", "w2") if Path(out, name).is_dir()):
            formats = write_files(bench, workload)
            jobs = {name: partial(seconds, bench, workload, rules) for name, rules in formats.items()}
            jobs["catalog"]()  # brings the tables into memory
            times = fastest_of_each(jobs, float, arguments.runs)
            for name, taken in times.items():
                print(f"| {workload} | {name} | {taken:.2f} | {taken / times['catalog']:.2f} |", flush=True)


if __name__ == "__main__":
    main()
