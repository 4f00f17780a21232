#!/usr/bin/env python3
"""Time the SQL floor and the peer tools on a folder written by workload.py; print JSON.

    peers.py OUT --dsn postgresql://user@localhost:5432/bench [--only floor,soda] [--workloads w1]
    peers.py OUT --duckdb bench.duckdb

Needs `uv`, and `psql` for PostgreSQL. Pinned tools are installed once under the system
temp dir. Every run is a new process, with telemetry off and a scratch home folder; the
logs stay in OUT/<workload>/runs. `peak_rss_mb` and `client_cpu_s` leave out the server.
`seq_scans` counts each parallel worker; `passes` is rows read / rows in the workload.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote, urlsplit

PINS = {
    "floor": ["duckdb==2.0.1"],
    "dbt": ["dbt-core==1.11.16", "dbt-postgres==1.11.0", "dbt-duckdb==1.12.0", "duckdb==2.0.1"],
    "soda": ["soda-postgres==4.28.0", "soda-duckdb==4.28.0", "duckdb==2.0.1"],
    "soda3": ["soda-core-postgres==3.5.6"],
    "datacontract": ["datacontract-cli[postgres,duckdb]==1.2.8"],
    "gx": ["great_expectations[postgresql]==1.25.0"],
}
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "GX_ANALYTICS_ENABLED": "false",
    "SODA_CORE_TELEMETRY_ENABLED": "false",
}
# The Soda 4 CLI takes one contract per process, so "soda-api" runs them all in one.
SODA_API = """
import json, sys
from soda_core.common.yaml import ContractYamlSource, DataSourceYamlSource
from soda_core.contracts.contract_verification import ContractVerificationSession
session = ContractVerificationSession.execute(
    contract_yaml_sources=[ContractYamlSource.from_file_path(p) for p in sys.argv[2:]],
    data_source_yaml_sources=[DataSourceYamlSource.from_file_path(sys.argv[1])])
json.dump([[v.check_collection.dataset_name, c.check.name, c.threshold_value, c.outcome.name == "PASSED"]
           for v in session.contract_verification_results for c in v.check_results], open("result.json", "w"))
"""
GX = """
import json, os, sys
import great_expectations as gx
from great_expectations.data_context.types.base import ProgressBarsConfig
from sqlalchemy import URL
e, out = os.environ, []
context = gx.get_context(mode="ephemeral")
context.variables.progress_bars = ProgressBarsConfig(globally=False)
url = URL.create("postgresql+psycopg2", e["PGUSER"], e["PGPASSWORD"], e["PGHOST"], int(e["PGPORT"]), e["PGDATABASE"])
source = context.data_sources.add_postgres("bench", connection_string=url.render_as_string(hide_password=False))
for schema, table, rules in json.load(open(sys.argv[1])):
    asset = source.add_table_asset(table, table_name=table, schema_name=schema)
    suite = gx.ExpectationSuite(table, [getattr(gx.expectations, name)(**kwargs) for name, kwargs in rules])
    result = asset.add_batch_definition_whole_table("all").get_batch().validate(suite, result_format=sys.argv[2])
    out += [[table, r.expectation_config.meta["id"], r.result.get("unexpected_count"), bool(r.success)]
            for r in result.results]
json.dump(out, open("result.json", "w"))
"""
DUCKDB = """
import duckdb, sys
db = duckdb.connect(sys.argv[1], read_only=True)
for sql in open(sys.argv[2]).read().split(";")[:-1]:
    print(*db.execute(sql).fetchone(), sep="|")
"""
ODCS_OPTIONS = {
    "RANGE": {"min": "minimum", "max": "maximum"},
    "MIN_LENGTH": {"min": "minLength"},
    "MAX_LENGTH": {"max": "maxLength"},
    "NOT_EMPTY_STRING": {"min": "minLength"},
}


def tool(name: str, program: str) -> str:
    home = Path(tempfile.gettempdir()) / "dq-bench-venvs" / name
    stamp = home / "pins.txt"
    if not stamp.exists() or stamp.read_text().split() != PINS[name]:
        subprocess.run(["uv", "venv", "-q", "--allow-existing", "--python", "3.11", home], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--compile-bytecode", "-p", home, *PINS[name]], check=True)
        stamp.write_text("\n".join(PINS[name]))
    return str(home / "bin" / program)


def gx_rule(rule_id: str, r: dict) -> list:
    p = r["parameters"]
    bounds = {"min_value": p.get("min"), "max_value": p.get("max")}
    name, kwargs = {
        "NOT_NULL": ("ColumnValuesToNotBeNull", {}),
        "NULL_RATIO_MAX": ("ColumnValuesToNotBeNull", {"mostly": 1 - p.get("maxRatio", 0)}),
        "RANGE": ("ColumnValuesToBeBetween", bounds),
        "ALLOWED_VALUES": ("ColumnValuesToBeInSet", {"value_set": p.get("values")}),
        "REGEX": ("ColumnValuesToMatchRegex", {"regex": p.get("pattern")}),
        "MIN_LENGTH": ("ColumnValueLengthsToBeBetween", bounds),
        "MAX_LENGTH": ("ColumnValueLengthsToBeBetween", bounds),
        "NOT_EMPTY_STRING": ("ColumnValuesToNotBeInSet", {"value_set": [""]}),
    }.get(r["type"], ("TableRowCountToBeBetween", bounds))
    return ["Expect" + name, {**kwargs, "meta": {"id": rule_id}, **({"column": r["column"]} if r["column"] else {})}]


def soda3_rule(table: str, rule_id: str, r: dict) -> dict:
    c, p, name = r["column"], r["parameters"], {"name": f"{table}__{rule_id}"}
    if not c:
        return {f"row_count >= {p['min']}" if "min" in p else f"row_count <= {p['max']}": name}
    if r["type"] == "NOT_NULL":
        return {f"missing_count({c}) = 0": name}
    if r["type"] == "NULL_RATIO_MAX":
        return {f"missing_percent({c}) <= {100 * p['maxRatio']}": name}
    keys = {"min": "valid min", "max": "valid max", "values": "valid values", "pattern": "valid regex"}
    suffix = " length" if r["type"].endswith("LENGTH") else ""
    validity = {keys[k] + suffix: v for k, v in p.items()} or {"valid min length": 1}
    return {f"invalid_count({c}) = 0": {**name, **validity}}


def odcs_table(t: dict, ids: dict) -> dict:
    """One ODCS schema object; `ids` learns which rule each reported check belongs to."""
    table, columns = {"name": t["table"], "quality": []}, {}
    for rule_id, r in t["rules"].items():
        kind, c, p = r["type"], r["column"], r["parameters"]
        owner = columns.setdefault(c, {"name": c, "logicalType": "string", "quality": []}) if c else table
        if kind in ODCS_OPTIONS:
            owner["logicalType"] = "number" if kind == "RANGE" else "string"
            for key, value in (p or {"min": 1}).items():
                option = ODCS_OPTIONS[kind][key]
                owner.setdefault("logicalTypeOptions", {})[option] = value
                ids[t["table"], c, "field_" + option.replace("Length", "_length")] = rule_id
            continue
        owner["quality"].append(
            {
                "id": f"{t['table']}__{rule_id}",
                "type": "library",
                **{
                    "NOT_NULL": {"metric": "nullValues", "mustBe": 0},
                    "NULL_RATIO_MAX": {
                        "metric": "nullValues",
                        "unit": "percent",
                        "mustBeLessOrEqualTo": 100 * p.get("maxRatio", 0),
                    },
                    "ALLOWED_VALUES": {
                        "metric": "invalidValues",
                        "arguments": {"validValues": p.get("values")},
                        "mustBe": 0,
                    },
                    "REGEX": {"metric": "invalidValues", "arguments": {"pattern": p.get("pattern")}, "mustBe": 0},
                    "MIN_ROW_COUNT": {"metric": "rowCount", "mustBeGreaterOrEqualTo": p.get("min")},
                    "MAX_ROW_COUNT": {"metric": "rowCount", "mustBeLessOrEqualTo": p.get("max")},
                }[kind],
            }
        )
    for column in columns.values():
        if "logicalTypeOptions" not in column:
            del column["logicalType"]
    return {**table, "properties": list(columns.values())}


def plan(name: str, folder: Path, work: Path, tables: list[dict], env: dict):
    """Return the commands to time, and a reader from their logs to (table, rule, count, passed)."""
    duck = env.get("BENCH_DUCKDB")

    def save(file: str, content: object) -> str:
        (work / file).write_text(json.dumps(content, indent=1))  # JSON is valid YAML
        return file

    def result(_logs: object = None):
        return json.loads((work / "result.json").read_text())

    def read_floor(logs):
        for t, line in zip(tables, logs[0].splitlines(), strict=False):
            for (rule_id, r), n in zip(t["rules"].items(), map(int, line.split("|")[1:]), strict=False):
                p = r["parameters"]
                yield (
                    t["table"],
                    rule_id,
                    n,
                    (n <= p.get("maxRatio", 0) * t["rows"] if r["column"] else p.get("min", n) <= n <= p.get("max", n)),
                )

    def read_soda(logs):
        row = r"(\w+) +\|[^|\n]+\| \S+ (PASSED|FAILED) +\| \w+: ([\d.]+)"
        return [
            (t["table"], rule_id, float(n), outcome == "PASSED")
            for t, log in zip(tables, logs, strict=False)
            for rule_id, outcome, n in re.findall(row, log)
        ]

    def read_datacontract(_logs):
        found = {}
        for c in result()["checks"]:
            key = (c.get("model"), c.get("field"), c["type"])
            rule_id = ids.get(key) or (c.get("qualityId") or "").partition("__")[2]
            if rule_id and c["result"] in ("passed", "failed") and c["diagnostics"]:  # none: the check broke
                n, passed = found.get((key[0], rule_id), (0, True))  # a two-sided range is two checks
                found[key[0], rule_id] = n + (c["diagnostics"]["value"] or 0), passed and c["result"] == "passed"
        return [(*key, *value) for key, value in found.items()]

    if name in ("count", "floor"):
        sql = str(folder / f"{name}.sql")
        command = (
            [tool("floor", "python"), "-c", DUCKDB, duck, sql]
            if duck
            else ["psql", "-XAt", "-v", "ON_ERROR_STOP=1", "-f", sql]
        )
        return [command], read_floor if name == "floor" else None
    if name == "dbt":
        where = [
            "--project-dir",
            str(folder / "dbt"),
            "--profiles-dir",
            str(folder / "dbt"),
            "--target-path",
            str(work),
            "--log-path",
            str(work),
        ]
        subprocess.run([tool("dbt", "dbt"), "parse", *where], env=env, capture_output=True, check=True)
        return [[tool("dbt", "dbt"), "test", *where]], lambda _: [
            (*r["unique_id"].split(".")[2].split("__"), r["failures"], r["status"] == "pass")
            for r in json.loads((work / "run_results.json").read_text())["results"]
            if r["status"] in ("pass", "fail")
        ]
    if name in ("gx", "gx-boolean"):
        suites = [[t["schema"], t["table"], [gx_rule(*r) for r in t["rules"].items()]] for t in tables]
        detail = "BASIC" if name == "gx" else "BOOLEAN_ONLY"
        return [[tool("gx", "python"), "-c", GX, save("suites.json", suites), detail]], result
    server = (
        {"database": duck}
        if duck
        else {"host": env["PGHOST"], "port": int(env["PGPORT"]), "database": env["PGDATABASE"]}
    )
    if name == "datacontract":
        ids: dict = {}
        contract = save(
            "odcs.yaml",
            {
                "apiVersion": "v3.1.0",
                "kind": "DataContract",
                "id": "bench",
                "version": "1.0.0",
                "status": "active",
                "servers": [{"server": "bench", "type": env["BENCH_ENGINE"], "schema": tables[0]["schema"], **server}],
                "schema": [odcs_table(t, ids) for t in tables],
            },
        )
        return [
            [tool(name, name), "test", contract, "--output", "result.json", "--output-format", "json"]
        ], read_datacontract
    if name == "soda3":
        config = save(
            "config.yml",
            {
                "data_source bench": {
                    "type": "postgres",
                    **server,
                    "schema": tables[0]["schema"],
                    "username": env["PGUSER"],
                    "password": "${PGPASSWORD}",
                }
            },
        )
        checks = save(
            "checks.yml",
            {f"checks for {t['table']}": [soda3_rule(t["table"], *r) for r in t["rules"].items()] for t in tables},
        )
        return [[tool(name, "soda"), "scan", "-d", "bench", "-c", config, "-srf", "result.json", checks]], lambda _: [
            (*c["name"].split("__"), c["diagnostics"]["value"], c["outcome"] == "pass") for c in result()["checks"]
        ]
    login = {} if duck else {"user": env["PGUSER"], "password": "${env.PGPASSWORD}"}
    source = save("source.yml", {"type": env["BENCH_ENGINE"], "name": "bench", "connection": {**server, **login}})
    contracts = [str(folder / "soda" / f"{t['table']}.yml") for t in tables]
    if name == "soda-api":
        return [[tool("soda", "python"), "-c", SODA_API, source, *contracts]], result
    return [[tool("soda", "soda"), "contract", "verify", "-ds", source, "-c", c] for c in contracts], read_soda


def spawn(command: list[str], log: Path, env: dict, timeout: float):
    with log.open("w") as sink:
        child = subprocess.Popen(command, cwd=log.parent, env=env, stdout=sink, stderr=subprocess.STDOUT)
        timer = threading.Timer(timeout, child.kill)
        timer.start()
        _, status, usage = os.wait4(child.pid, 0)
        timer.cancel()
    child.returncode = os.waitstatus_to_exitcode(status)
    return child.returncode, usage


def scans(schema: str, env: dict) -> list[int]:
    time.sleep(0.5)  # backends publish their counters as they exit
    sql = f"select sum(seq_scan), sum(seq_tup_read) from pg_stat_user_tables where schemaname = '{schema}'"
    return [int(n) for n in subprocess.check_output(["psql", "-XAtc", sql], env=env, text=True).split("|")]


def grade(found: list, tables: list[dict]) -> dict:
    """Compare verdicts on all rules, and counts on the rules that allow no violating row."""
    got = {(table, rule_id): rest for table, rule_id, *rest in found}
    wrong: dict = {"not_reported": [], "wrong_verdict": [], "different_count": [], "no_count": []}
    for t in tables:
        for rule_id, r in t["rules"].items():
            n, passed = got.get((t["table"], rule_id), (None, None))
            counted = r["column"] and r["type"] != "NULL_RATIO_MAX"
            kind = (
                "not_reported"
                if passed is None
                else "wrong_verdict"
                if passed != r["passed"]
                else None
                if not counted or n == r["violating_rows"]
                else "no_count"
                if n is None
                else "different_count"
            )
            if kind:
                wrong[kind].append(f"{t['table']}.{rule_id}: got {n}, truth {r['violating_rows']}")
    return {kind: {"rules": len(items), "first": items[:5]} for kind, items in wrong.items() if items}


def measure(name: str, folder: Path, env: dict, runs: int, timeout: float) -> dict:
    tables = list(json.loads((folder / "expected.json").read_text()).values())
    work = folder / "runs" / name
    (work / ".soda").mkdir(parents=True, exist_ok=True)
    (work / ".soda" / "config.yml").write_text("send_anonymous_usage_stats: false\n")  # Soda 3
    env, postgres, samples = {**env, "HOME": str(work)}, env["BENCH_ENGINE"] == "postgres", []
    commands, read = plan(name, folder, work, tables, env)
    logs = [work / f"{n}.log" for n in range(len(commands))]
    for _ in range(runs):
        for stale in ("result.json", "run_results.json"):
            (work / stale).unlink(missing_ok=True)
        before = scans(tables[0]["schema"], env) if postgres else []
        load, start = os.getloadavg()[0], time.perf_counter()
        with ThreadPoolExecutor(4 if postgres else 1) as pool:
            done = list(pool.map(lambda command, log: spawn(command, log, env, timeout), commands, logs))
        sample = {
            "wall_s": round(time.perf_counter() - start, 3),
            "client_cpu_s": round(sum(u.ru_utime + u.ru_stime for _, u in done), 2),
            "peak_rss_mb": max(u.ru_maxrss for _, u in done) // (2**20 if sys.platform == "darwin" else 2**10),
            "load_before_after": [round(load, 2), round(os.getloadavg()[0], 2)],
            "exit_codes": sorted({code for code, _ in done}),
        }
        if postgres:
            count, rows = (b - a for a, b in zip(before, scans(tables[0]["schema"], env), strict=False))
            sample |= {"seq_scans": count, "passes": round(rows / sum(t["rows"] for t in tables), 1)}
        try:
            found = list(read([log.read_text() for log in logs])) if read else None
        except (OSError, KeyError, ValueError):
            found = []
        if found == [] or sample["exit_codes"][0] < 0 or (not read and any(sample["exit_codes"])):
            return {"error": f"no results, see {work.relative_to(folder.parent)}", **sample}
        samples.append({**sample, "mismatches": grade(found, tables) if read else None})
    return {**min(samples, key=lambda s: s["wall_s"]), "all_wall_s": [s["wall_s"] for s in samples]}


def main() -> None:
    names = ["count", "floor", "dbt", "soda", "soda-api", "datacontract", "soda3", "gx", "gx-boolean"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="the folder workload.py wrote for this database")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--dsn", help="postgresql://user[:password]@host[:port]/database")
    target.add_argument("--duckdb", type=Path)
    parser.add_argument("--only", default=",".join(names), help="default: %(default)s")
    parser.add_argument("--workloads", default="w1,w2")
    parser.add_argument("--runs", type=int, default=3, help="the fastest is reported")
    parser.add_argument("--timeout", type=float, default=600, help="seconds per process")
    args = parser.parse_args()
    chosen = args.only.split(",")
    if set(chosen) - set(names):
        parser.error(f"--only takes {','.join(names)}")
    env = {**os.environ, **NO_TELEMETRY, "BENCH_ENGINE": "duckdb" if args.duckdb else "postgres"}
    if args.duckdb:
        env["BENCH_DUCKDB"] = str(args.duckdb.resolve())
        chosen = [name for name in chosen if not name.startswith(("gx", "soda3"))]
    else:
        url = urlsplit(args.dsn)
        if not (url.hostname and url.username and url.path[1:]):
            parser.error("--dsn must be a URL with a user, a host and a database")
        password = unquote(url.password or "") or env.get("PGPASSWORD") or "unused"  # some tools insist on one
        env.pop("BENCH_DUCKDB", None)
        env |= {
            "PGHOST": url.hostname,
            "PGPORT": str(url.port or 5432),
            "PGDATABASE": url.path[1:],
            "PGUSER": unquote(url.username),
            "PGPASSWORD": password,
            "DATACONTRACT_POSTGRES_USERNAME": unquote(url.username),
            "DATACONTRACT_POSTGRES_PASSWORD": password,
        }
    results: dict = {}
    for workload in args.workloads.split(","):
        if (args.out / workload).is_dir():
            for name in chosen:
                timing = measure(name, args.out.resolve() / workload, env, args.runs, args.timeout)
                results.setdefault(workload, {})[name] = timing
                print(workload, name, json.dumps(timing), file=sys.stderr, flush=True)
    if not results:
        parser.error(f"nothing to run in {args.out}")
    print(
        json.dumps({"engine": env["BENCH_ENGINE"], "cpus": os.cpu_count(), "pins": PINS, "results": results}, indent=2)
    )


if __name__ == "__main__":
    main()
