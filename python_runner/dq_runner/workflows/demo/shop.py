"""A small shop: a Hop project, and a DuckDB file in which some rows are flawed on purpose."""

import json
import shutil
from pathlib import Path
from typing import Any

from dq_runner.connections import from_url
from dq_runner.engines import open_engine
from dq_runner.errors import DqError
from dq_runner.files import write_text
from dq_runner.formats.hop.project import VERSIONS_FOLDER
from dq_runner.schema import CatalogSpec, tag_version
from dq_runner.workflows.demo import models

DATABASE = "shop.duckdb"
_MARK = "The shop of dq-run demo"
NAMESPACE = "hop/shop/sources"

# $ago is the number of days before today. Addresses have been going bad for two weeks; five days ago a load was cut
# short; refunds came in three days ago; a price was mended today, and today's orders have strangers among their customers.
_TABLES = (
    """create or replace table customers as
    select i as customer_id,
           case when i % 50 = 0 and $ago < 18 - i / 12.5 then 'customer' || i || '.example.com'
                else 'customer' || i || '@example.com' end as email,
           ['NL', 'DE', 'FR', 'BE'][1 + i % 4] as country,
           case when i % (25 + 2 * $ago) > 0 then '+31 20 555 ' || (1000 + i) end as phone
    from range(1, 201) as numbers (i)""",
    """create or replace table orders as
    select i as order_id,
           case when i % 400 = 0 and $ago = 0 then 900 + i else 1 + i % 200 end as customer_id,
           ['NEW', 'PAID', 'SHIPPED', 'SHIPPED'][1 + i % 4] as status,
           cast(case when i % 300 = 7 and i > 7 and i < 1000 - 300 * $ago then -19.99
                     when i % (500 - $ago * 61 % 290) > 0 then 5 + (i * 37) % 400 end as decimal(9, 2)) as amount,
           now() - to_days($ago) - to_minutes(i) as ordered_at
    from range(1, 1 + case when $ago = 5 then 410 else 1000 - 6 * $ago + $ago * 37 % 41 - $ago * 19 % 31 end) as numbers (i)""",
    """create or replace table products as
    select i as product_id, 'Product ' || i as name,
           cast(case when i = 7 and $ago in (1, 2) then 0 else 2.5 * i end as decimal(7, 2)) as price,
           'EUR' as currency
    from range(1, 61) as numbers (i)""",
)
_TYPES = {"Number": 1, "String": 2, "Integer": 5, "Timestamp": 9}
_FIELDS = {
    "customers": "customer_id Integer, email String, country String, phone String",
    "orders": "order_id Integer, customer_id Integer, status String, amount Number, ordered_at Timestamp",
    "products": "product_id Integer, name String, price Number",
}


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
        _rule("usual-volume", "ANOMALY", "", "WARNING", seasonality="none"),
    ],
    "products": [
        _rule("product-unique", "UNIQUE", "product_id"),
        _rule("price-positive", "RANGE", "price", min="0.01"),
    ],
}


_LIBRARY = [
    _rule("not-empty", "MIN_ROW_COUNT"),
    _rule("required", "NOT_NULL"),
    _rule("not-blank", "NOT_EMPTY_STRING", severity="WARNING"),
]


def _field(declared: str, amount_digits: int) -> dict[str, Any]:
    name, kind = declared.split()
    size = {"length": str(amount_digits if name == "amount" else 7), "precision": "2"} if kind == "Number" else {}
    return {"name": name, "sourceDataType": kind, "hopType": _TYPES[kind], **size}


def _documents(amount_digits: int) -> dict[str, Any]:
    documents: dict[str, Any] = {
        "project-config.json": {"description": _MARK, "metadataBaseFolder": "${PROJECT_HOME}/metadata"},
        "metadata/rdbms/SHOP.json": {
            "name": "SHOP",
            "rdbms": {"DUCKDB": {"databaseName": f"${{PROJECT_HOME}}/{DATABASE}"}},
        },
        "metadata/data-catalog/catalog.json": {"catalog": {"FILE": {"storageDirectory": "${PROJECT_HOME}/catalog"}}},
        "metadata/data-quality-rule-set/basics.json": {"name": "basics", "rule": _LIBRARY},
        "metadata/resource-definition-group/shop.json": {
            "name": "shop",
            "data_vault_model": ["${PROJECT_HOME}/models/shop.hdv"],
            "dimensional_model": ["${PROJECT_HOME}/models/shop.hdm"],
        },
    }
    for table, rules in _RULES.items():
        fields = [_field(declared, amount_digits) for declared in _FIELDS[table].split(",")]
        documents[f"catalog/{NAMESPACE}/{table}.json"] = {
            "namespace": NAMESPACE,
            "name": table,
            "type": "DV_SOURCE",
            "physicalTable": {"databaseMetaName": "SHOP", "tableName": table},
            "qualityRules": [
                {"ruleSetName": "basics", "ruleId": "not-empty"},
                *({"inlineRule": rule} for rule in rules),
            ],
            "dvSource": {"sourceType": "DATABASE", "fields": fields},
        }
    return documents


def _write_project(folder: Path, amount_digits: int) -> None:
    for name, document in _documents(amount_digits).items():
        write_text(folder / name, json.dumps(document, indent=2) + "\n", replace=True)
    write_text(folder / "models/shop.hdv", models.VAULT, replace=True)
    write_text(folder / "models/shop.hdm", models.STAR, replace=True)


def load_day(folder: Path, days_ago: int, *first: str) -> None:
    """Fills the tables as they were on that day, after the statements `first`."""
    with open_engine(from_url("shop", str(folder / DATABASE)), writable=True) as engine:
        for statement in (*first, *_TABLES):
            engine.execute(statement.replace("$ago", str(days_ago)))


def write_shop(folder: Path) -> None:
    """Writes today's shop into a new or empty folder, or over an earlier shop, whose history and versions go.

    Since version v1 its amounts have outgrown the vault's, and its products have a column that the catalog lacks.
    """
    config = folder / "project-config.json"
    if folder.is_dir() and any(folder.iterdir()) and not (config.is_file() and _MARK.encode() in config.read_bytes()):
        raise DqError(f"{folder}: holds other files. Name a new or empty folder.")
    _write_project(folder, amount_digits=6)
    load_day(folder, 0, "drop schema if exists dv_ops cascade")
    shutil.rmtree(folder / "catalog" / VERSIONS_FOLDER, ignore_errors=True)
    tag_version(CatalogSpec(folder), "v1", description="The layout that the vault was built for", by="demo")
    _write_project(folder, amount_digits=9)
