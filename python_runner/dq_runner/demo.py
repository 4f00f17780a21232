"""A small shop: a Hop project, and a DuckDB file in which some rows are flawed on purpose."""

import json
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError
from dq_runner.files import write_text

DATABASE = "shop.duckdb"
_MARK = "The shop of dq-run demo"
_NAMESPACE = "hop/shop/sources"

_TABLES = """
create or replace table customers as
select i as customer_id,
       case when i % 50 = 0 then 'customer' || i || '.example.com' else 'customer' || i || '@example.com' end as email,
       ['NL', 'DE', 'FR', 'BE'][1 + i % 4] as country,
       case when i % 25 > 0 then '+31 20 555 ' || (1000 + i) end as phone
from range(1, 201) as numbers (i);

create or replace table orders as
select i as order_id,
       case when i % 400 = 0 then 900 + i else 1 + i % 200 end as customer_id,
       ['NEW', 'PAID', 'SHIPPED', 'SHIPPED'][1 + i % 4] as status,
       cast(case when i % 300 = 7 and i > 7 then -19.99
                 when i % 500 > 0 then 5 + (i * 37) % 400 end as decimal(9, 2)) as amount,
       now() - to_minutes(i) as ordered_at
from range(1, 1001) as numbers (i);
"""


def _rule(rule_id: str, kind: str, field: str = "", severity: str = "BLOCKING", **parameters: str) -> dict[str, Any]:
    return {"id": rule_id, "type": kind, "fieldName": field, "severity": severity, "parameters": parameters}


_RULES = {
    "customers": [
        _rule("customer-unique", "UNIQUE", "customer_id"),
        _rule("email-shape", "REGEX", "email", "WARNING", pattern="[^@]+@[^@]+"),
        _rule("country-known", "ALLOWED_VALUES", "country", values="NL,DE,FR,BE"),
        _rule("phone-mostly-there", "NULL_RATIO_MAX", "phone", "WARNING", maxRatio="0.05"),
    ],
    "orders": [
        _rule("order-unique", "UNIQUE", "order_id"),
        _rule("amount-range", "RANGE", "amount", min="0", max="1000"),
        _rule("amount-present", "NOT_NULL", "amount", tolerance="1%"),
        _rule("customer-exists", "REFERENCES", "customer_id", to="customers"),
        _rule("status-known", "ALLOWED_VALUES", "status", values="NEW,PAID,SHIPPED", nullAllowed="false"),
        _rule("orders-recent", "FRESHNESS", "ordered_at", "WARNING", maxAge="1 day"),
    ],
}


def _documents() -> dict[str, Any]:
    documents: dict[str, Any] = {
        "project-config.json": {"description": _MARK, "metadataBaseFolder": "${PROJECT_HOME}/metadata"},
        "metadata/rdbms/SHOP.json": {
            "name": "SHOP",
            "rdbms": {"DUCKDB": {"databaseName": f"${{PROJECT_HOME}}/{DATABASE}"}},
        },
        "metadata/data-catalog/catalog.json": {"catalog": {"FILE": {"storageDirectory": "${PROJECT_HOME}/catalog"}}},
        "metadata/data-quality-rule-set/basics.json": {"name": "basics", "rule": [_rule("not-empty", "MIN_ROW_COUNT")]},
    }
    for table, rules in _RULES.items():
        documents[f"catalog/{_NAMESPACE}/{table}.json"] = {
            "namespace": _NAMESPACE,
            "name": table,
            "type": "DV_SOURCE",
            "physicalTable": {"databaseMetaName": "SHOP", "tableName": table},
            "qualityRules": [{"ruleSetName": "basics"}, *({"inlineRule": rule} for rule in rules)],
        }
    return documents


def write_shop(folder: Path) -> None:
    """Writes the shop into a new or empty folder, or over an earlier shop."""
    import duckdb

    config = folder / "project-config.json"
    if folder.is_dir() and any(folder.iterdir()) and not (config.is_file() and _MARK.encode() in config.read_bytes()):
        raise DqError(f"{folder}: holds other files. Name a new or empty folder.")
    for name, document in _documents().items():
        write_text(folder / name, json.dumps(document, indent=2) + "\n", replace=True)
    try:
        with duckdb.connect(folder / DATABASE) as database:
            database.execute(_TABLES)
    except duckdb.IOException as error:
        raise DqError(f"{folder / DATABASE}: cannot be written ({error}). Close what has it open.") from None
