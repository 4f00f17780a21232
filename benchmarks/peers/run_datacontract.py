"""Runs in datacontract-cli's own environment: prints, for each contract, whether each of its rules passed."""

import json
import sys
from importlib.metadata import version
from pathlib import Path

import yaml
from datacontract.data_contract import DataContract

WORDS = {"passed": "pass", "failed": "fail"}


def verdicts(path: str) -> dict[str, str]:
    """Two rules of one metric on one column break the peer's query, so it gets one rule of each list at a time."""
    contract, found = yaml.safe_load(Path(path).read_text()), {}
    elements = [element for table in contract["schema"] for element in (table, *table["properties"])]
    lists = [element["quality"] for element in elements]
    for turn in range(max(map(len, lists))):
        for element, rules in zip(elements, lists, strict=True):
            element["quality"] = rules[turn : turn + 1]
        for check in DataContract(data_contract_str=yaml.safe_dump(contract), server="files").test().checks:
            result = check.result and check.result.value
            found[check.qualityId or f"{check.field}:{check.type}"] = WORDS.get(result, f"{result}: {check.reason}")
    return found


print(json.dumps({"version": version("datacontract-cli"), "verdicts": [verdicts(path) for path in sys.argv[1:]]}))
