"""Runs in LakeLogic's own environment: splits orders.csv into two Parquet files, and prints their row counts."""

import json
import sys

from lakelogic import DataProcessor

result = DataProcessor(contract=sys.argv[1], engine=sys.argv[2]).run_source("orders.csv")
for name, rows in (("good", result.good), ("bad", result.bad)):
    rows.write_parquet(f"lakelogic-{name}.parquet")
print(json.dumps([len(result.good), len(result.bad)]))
