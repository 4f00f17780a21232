#!/usr/bin/env python3
"""Time w1's rules on a frame, with dq, pandera and dataframely, and check every count.

    pip install pandera dataframely polars
    frames.py
    frames.py --rows 10000 --runs 30

Each tool runs in a process of its own, which reads the same Parquet file into a frame and then validates it several times.
The time is the fastest of those calls. The memory is how far the process grew above its size with the frame loaded, at
the peak of any call, as a share of the frame's own size. Linux only, as the peak comes from /proc.
"""

from __future__ import annotations

import argparse
import ctypes
import gc
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import workload
from timing import RUNS

Counts = dict[str, int]
Run = tuple[Callable[[], Any], Callable[[Any], Counts]]
"""What is timed, and how to get each column rule's number of failing rows from what that gives."""


def with_dq(frame: Any, table: workload.Table, command: str = "measure") -> Run:
    import dq_runner as dq

    rules = [{"id": one.id, "type": one.type, "field": one.column or None, **one.parameters} for one in table.rules]
    if command == "split":
        return lambda: dq.split(rules, data=frame, disposition="ALERT_ONLY"), lambda done: dq_counts(done.report)
    return lambda: dq.measure(rules, data=frame), dq_counts


def dq_counts(report: Any) -> Counts:
    return {result.rule_id: result.failed_rows for result in report.results}


def column_rules(table: workload.Table) -> list[workload.Rule]:
    """The peers have no rule for a row count or a share of nulls, so they are spared those four."""
    return [one for one in table.rules if one.column and one.type != "NULL_RATIO_MAX"]


def pandera_check(rule: workload.Rule, check: Any) -> Any:
    p, named = rule.parameters, {"error": rule.id}
    match rule.type:
        case "RANGE" if len(p) == 2:
            return check.in_range(p["min"], p["max"], **named)
        case "RANGE":
            return check.ge(p["min"], **named) if "min" in p else check.le(p["max"], **named)
        case "ALLOWED_VALUES":
            return check.isin(p["values"], **named)
        case "REGEX":
            return check.str_matches(p["pattern"], **named)
        case "NOT_EMPTY_STRING":
            return check.ne("", **named)
    return check.str_length(min_value=p.get("min"), max_value=p.get("max"), **named)


def with_pandera(frame: Any, table: workload.Table) -> Run:
    import pandera.errors

    is_pandas = hasattr(frame, "iloc")
    pa = __import__("pandera.pandas" if is_pandas else "pandera.polars", fromlist=["Check"])
    checks: dict[str, list[Any]] = {column.name: [] for column in table.columns}
    for rule in (one for one in column_rules(table) if one.type != "NOT_NULL"):
        checks[rule.column].append(pandera_check(rule, pa.Check))
    schema = pa.DataFrameSchema({name: pa.Column(checks=own, nullable=False) for name, own in checks.items()})

    def validate() -> Any:
        try:
            schema.validate(frame, lazy=True)
        except pandera.errors.SchemaErrors as errors:
            return errors.failure_cases

    def counts(cases: Any) -> Counts:
        found: Counts = {}
        for column, check in zip(cases["column"], cases["check"], strict=True):
            name = f"{column}_not_null" if check == "not_nullable" else check
            found[name] = found.get(name, 0) + 1
        return found

    return validate, counts


def with_dataframely(frame: Any, table: workload.Table) -> Run:
    import dataframely as dy

    def test(rule: workload.Rule) -> Callable[[Any], Any]:
        p = rule.parameters
        return {
            "RANGE": lambda c: (
                c.is_between(p["min"], p["max"]) if len(p) == 2 else c >= p["min"] if "min" in p else c <= p["max"]
            ),
            "ALLOWED_VALUES": lambda c: c.is_in(p["values"]),
            "REGEX": lambda c: c.str.contains(p["pattern"]),
            "NOT_EMPTY_STRING": lambda c: c != "",
            "MIN_LENGTH": lambda c: c.str.len_chars() >= p["min"],
            "MAX_LENGTH": lambda c: c.str.len_chars() <= p["max"],
        }[rule.type]

    columns = {}
    for name, kind in frame.schema.items():
        own = {one.id: test(one) for one in column_rules(table) if one.column == name and one.type != "NOT_NULL"}
        columns[name] = getattr(dy, kind.base_type().__name__)(nullable=False, check=own or None)
    schema = type("Orders", (dy.Schema,), columns)

    def counts(outcome: Any) -> Counts:
        names = ((key.replace("|nullability", "_not_null"), count) for key, count in outcome[1].counts().items())
        return {name.rpartition("check__")[2]: count for name, count in names}

    return lambda: schema.filter(frame), counts


TOOLS = {
    "dq": with_dq,
    "dq split": partial(with_dq, command="split"),
    "pandera": with_pandera,
    "dataframely": with_dataframely,
}
CASES = [
    ("pandas", "dq"),
    ("pandas", "pandera"),
    ("polars", "dq"),
    ("polars", "dq split"),
    ("polars", "pandera"),
    ("polars", "dataframely"),
    ("arrow", "dq"),
]


def read_frame(library: str, path: str) -> tuple[Any, int]:
    """With its size in bytes."""
    if library == "pandas":
        import pandas

        frame = pandas.read_parquet(path)
        return frame, int(frame.memory_usage(deep=True).sum())
    if library == "polars":
        import polars

        frame = polars.read_parquet(path)
        return frame, int(frame.estimated_size())
    import pyarrow.parquet

    frame = pyarrow.parquet.read_table(path)
    return frame, frame.nbytes


def memory(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def time_one(library: str, tool: str, path: str, rows: int, runs: int) -> dict[str, float]:
    table, (frame, size) = workload.deep(rows), read_frame(library, path)
    TOOLS[tool](frame[:1000], table)[0]()  # so that imports count towards neither time nor memory
    validate, counts = TOOLS[tool](frame, table)
    release_free_memory()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, times = memory("VmRSS"), []
    for _ in range(runs):
        outcome, start = None, time.perf_counter()
        outcome = validate()
        times.append(time.perf_counter() - start)
    growth, found = memory("VmHWM") - before, counts(outcome)
    for rule in table.rules if tool.startswith("dq") else column_rules(table):
        if (found.get(rule.id) or 0) != (true := workload.truth(table, rule)["violating_rows"] or 0):
            raise SystemExit(f"{tool} on {library}: {rule.id} has {found.get(rule.id)} failing rows, not {true}.")
    return {"seconds": min(times), "frame": size, "growth": growth}


def release_free_memory() -> None:
    """What reading the file left over would hide a call's own memory."""
    gc.collect()
    if "pyarrow" in sys.modules:
        sys.modules["pyarrow"].default_memory_pool().release_unused()
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    time.sleep(1)


def write_rows(rows: int, path: Path) -> None:
    """Amounts are floats and dates are timestamps, as they usually are in pandas. Python's objects would slow pandera."""
    import duckdb

    columns = ", ".join(column.sql() for column in workload.deep(rows).columns)
    usual = "amount::double as amount, discount::double as discount, order_date::timestamp as order_date"
    duckdb.sql(f"select * replace ({usual}) from (select {columns} from range(1, {rows + 1}) as t (i))").to_parquet(
        str(path)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=RUNS, help="the fastest counts")
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.one:
        print(json.dumps(time_one(*given.one, given.rows, given.runs)))
        return
    with tempfile.TemporaryDirectory() as folder:
        write_rows(given.rows, path := Path(folder, "orders.parquet"))
        print("| Frame | Tool | Seconds | Frame, MB | Further memory |\n|---|---|---|---|---|")
        for library, tool in CASES:
            command = [sys.executable, __file__, *sys.argv[1:], "--one", library, tool, str(path)]
            found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            share = f"{found['growth'] / found['frame']:.0%}"
            print(f"| {library} | {tool} | {found['seconds']:.3f} | {found['frame'] / 1e6:.0f} | {share} |", flush=True)


if __name__ == "__main__":
    main()
