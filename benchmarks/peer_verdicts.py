"""Compares dq's verdicts with those of datacontract-cli and LakeLogic, on the same contracts and seeded data.

    python benchmarks/peer_verdicts.py [--environments DIR] [--tables N]

Each peer is installed into an environment of its own and reads local files only. The exit status is 1 if a verdict
differs where no departure of the peer's is listed here.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import yaml

from dq_runner import api
from dq_runner.connections import Connections
from dq_runner.model.report import Result
from dq_runner.settings.options import ReadOptions

HERE = Path(__file__).resolve().parent
PEERS = {"datacontract": "datacontract-cli[duckdb]==1.2.8", "lakelogic": "lakelogic==1.84.0"}
OFFLINE = {"DO_NOT_TRACK": "1", "LAKELOGIC_OFFLINE": "true", "LAKELOGIC_REMOTE_OBSERVER": "false"}
DEPARTURES = {
    "between_at_end": "includes the ends of mustBeBetween; the standard leaves them out",
    "not_between_at_end": "includes the ends of mustNotBeBetween; the standard leaves them out",
    "duplicate_rows": "counts repeated keys, where Packata counts the rows beyond each key's first",
    "null_not_listed": "takes a null as valid, where Packata does not unless it is listed",
    "null_not_missing": "always takes a null as missing, where Packata does so only if it is listed",
    "no_nulls_allowed": "wants a null ratio strictly below `max`; its manual says at most",
    "false_query": "passes a query that gives false; its manual says that it must be true",
    "rows_kept_by_warning": "quarantines rows that break a warning; its manual says that they are kept",
}
"""By the id of the rule that shows it."""
Verdicts = dict[str, Any]


def write_table(folder: Path, seed: int) -> None:
    """Every third table is clean; the others have faults at a rate of their own."""
    rng = random.Random(seed)
    rate = rng.choice((0.01, 0.05, 0.2)) if seed % 3 else 0

    def cell(good: Any, *bad: Any) -> Any:
        return rng.choice(bad) if rng.random() < rate else good

    rows = [
        (
            cell(n, 1, 2),
            cell(rng.choice(("paid", "open")), "lost", "", "N/A"),
            cell(f" User{n}@example.org", None, "nobody"),
            cell(rng.randint(1, 99), None, -5, 0, 100),
            cell(rng.choice(("NL", "DE")), None, "nl", "XX"),
        )
        for n in range(1, rng.choice((50, 100, 150)) + 1)
    ]
    with duckdb.connect(folder / "w.duckdb") as database:
        database.execute("create table t (id bigint, status text, email text, amount bigint, country text)")
        database.executemany("insert into t values (?, ?, ?, ?, ?)", rows)
        database.execute("create table countries as select unnest(['NL', 'DE']) as code")
        for name in ("t", "countries"):
            database.table(name).write_parquet(str(folder / f"{name}.parquet"))


def write_contract(folder: Path, name: str) -> Path:
    path = folder / f"{name}.yaml"
    path.write_text((HERE / "peers" / path.name).read_text().replace("FOLDER", str(folder)))
    return path


def peer(name: str, environments: Path, contracts: Sequence[Path]) -> tuple[str, list[Verdicts]]:
    python, uv = environments / name / "bin/python", [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", environments / name], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, PEERS[name]], check=True)
    own = {key: value for key, value in os.environ.items() if not key.startswith(("LAKELOGIC", "DATACONTRACT"))}
    command = [python, HERE / "peers" / f"run_{name}.py", *contracts]
    done = subprocess.run(command, env=own | OFFLINE, cwd=contracts[0].parent, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    answer = json.loads(done.stdout.splitlines()[-1])
    return answer["version"], answer["verdicts"]


def measure(contract: Path, **read: Any) -> list[Result]:
    connections = Connections.parse([str(contract.with_name("w.duckdb"))])
    return api.measure([str(contract)], api.MeasureOptions(ReadOptions(**read), connections)).results


def verdict(result: Result) -> str:
    return {"warn": "fail", "error": f"error: {result.message}"}.get(result.status, result.status)


def our_odcs(contract: Path) -> Verdicts:
    """An implied rule goes by the name that the peer has for it."""
    names = {"required": "required", "unique": "unique", "minimum": "minimum", "maximum": "maximum", "pattern": "regex"}
    names |= {"minLength": "min_length", "maxLength": "max_length"}
    found = {}
    for result in measure(contract, server="database"):
        if result.type == "SCHEMA":
            continue
        cited = result.citation
        is_implied = cited and cited.type == "implied"
        found[f"{cited.field}:field_{names[cited.metric]}" if is_implied else result.rule_id] = verdict(result)
    return found


def our_lakelogic(contract: Path) -> Verdicts:
    """A row rule's failing rows, and a dataset rule's verdict."""
    results = measure(contract, table_names={"countries": "main.countries"}, implied=False)
    dataset = {rule["name"] for rule in yaml.safe_load(contract.read_text())["quality"]["dataset_rules"]}
    found = {one.rule_id: verdict(one) if one.rule_id in dataset else one.failed_rows for one in results}
    return found | {"good_rows": next(one.value for one in results if one.rule_id == "size")}


def compare(title: str, ours: Sequence[Verdicts], theirs: Sequence[Verdicts], renamed: dict[str, str]) -> int:
    same, known, unexplained = Counter[bool](), Counter[str](), []
    for table, (own, other) in enumerate(zip(ours, theirs, strict=True)):
        for name, found in own.items():
            if found == other.get(name):
                same[found in ("pass", 0) or name == "good_rows"] += 1
            elif renamed.get(name, name) in DEPARTURES and name in other:
                known[renamed.get(name, name)] += 1
            else:
                unexplained.append(f"table {table}, {name}: dq {found}, peer {other.get(name)}")
    total = same.total() + known.total() + len(unexplained)
    print(f"{title}: {same.total()} of {total} agree ({same[False]} of them findings), {len(unexplained)} unexplained")
    print(*(f"  {count} differ as the peer {DEPARTURES[name]}" for name, count in known.items()), sep="\n")
    print(*(f"  UNEXPLAINED {line}" for line in unexplained[:20]), sep="\n")
    return len(unexplained)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--environments", type=Path, default=HERE.parent / ".tools/peers")
    parser.add_argument("--tables", type=int, default=12)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        folders = [Path(root, str(seed)) for seed in range(given.tables)]
        for seed, folder in enumerate(folders):
            folder.mkdir()
            write_table(folder, seed)
        unexplained = 0
        for name, contract, ours, renamed in (
            ("datacontract", "odcs", our_odcs, {}),
            ("lakelogic", "lakelogic", our_lakelogic, {}),
            ("lakelogic", "lakelogic_warning", our_lakelogic, {"good_rows": "rows_kept_by_warning"}),
        ):
            contracts = [write_contract(folder, contract) for folder in folders]
            version, theirs = peer(name, given.environments.absolute(), contracts)
            unexplained += compare(f"{name} {version}, {contract}.yaml", [*map(ours, contracts)], theirs, renamed)
    return int(unexplained > 0)


if __name__ == "__main__":
    sys.exit(main())
