"""Runs in LakeLogic's own environment: prints, for each contract, the rows that each rule set aside and the verdicts."""

import json
import re
import sys
from collections import Counter
from importlib.metadata import version
from pathlib import Path

import polars
from lakelogic import DataProcessor


def verdicts(path: str) -> dict[str, object]:
    processor = DataProcessor(contract=path, engine="duckdb")
    good, bad = processor.run(polars.read_parquet(Path(path).with_name("t.parquet")))
    reasons = [reason for row in bad["_lakelogic_errors"].to_list() for reason in row] if len(bad) else []
    failed = Counter(re.sub(r"(?s).*?Rule failed: (\S+).*", r"\1", reason) for reason in reasons)
    found: dict[str, object] = {rule.name: failed[rule.name] for rule in processor.adapter.get_row_rules()}
    found |= {one["name"]: "pass" if one["passed"] else "fail" for one in processor.adapter.dataset_rule_results}
    return found | {"good_rows": len(good)}


print(json.dumps({"version": version("lakelogic"), "verdicts": [verdicts(path) for path in sys.argv[1:]]}))
