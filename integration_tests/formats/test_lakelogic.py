"""LakeLogic contracts on each engine: the manual's examples, the published cases, stages and transformations."""

import re
import textwrap

import pytest
import yaml

from integration_tests.formats.support import Says, load_jsonl, manual, measure, outcomes, results, write
from tests.support import shared

TABLES = """
create table customers (customer_id int, email text, status text, created_at date, age int, country_code text,
    phone text, event_date_parsed date);
insert into customers values
    (1, 'a@x.org', 'ACTIVE', '2024-01-01', 18, 'NL', '1', '2024-01-01'),
    (1, 'b@x.org', 'ACTIVE', '2024-01-01', 120, 'NL', null, '2024-01-01'),
    (3, 'c@x.org', 'PENDING', '2024-01-01', 40, 'DE', '3', '2024-01-01'),
    (4, 'd@x.org', 'ACTIVE', '2024-01-01', 40, 'DE', '4', null),
    (null, null, null, null, null, null, null, null),
    (6, 'a@x.org', 'GONE', '2024-01-01', 17, 'XX', null, null),
    (7, 'e@temp-mail.com', 'ACTIVE', '2024-01-01', 30, 'NL', null, '2024-01-01'),
    (8, 'no at sign', 'ACTIVE', '2024-01-01', 30, 'NL', null, '2024-01-01');
create table dim_countries (code text, label text, start_date date, end_date date);
insert into dim_countries values ('NL', 'Holland', '2020-01-01', null), ('DE', 'Germany', '2020-01-01', '2023-12-31');
create table raw (id int, "Name" text, qty text, seen date, op text);
insert into raw values (1, ' Ann ', '5', '2024-01-02', 'U'), (1, 'old', '1', '2024-01-01', 'I'),
    (2, 'BOB', 'many', '2024-01-01', 'I'), (3, 'cy', '-1', '2024-01-01', 'I'), (4, 'di', '7', '2024-01-01', 'D'),
    (null, 'ed', '2', '2024-01-01', 'I'), (null, 'flo', '200', '2024-01-01', 'I');
create table nothing (x int);
"""

CONTRACTS = {
    "labels": """
        model:
          fields:
            - {name: customer_id, type: int, required: true}
            - {name: age, type: int, min: 18, max: 100, rules: [{name: adult, sql: age >= 18, severity: info}]}
            - {name: phone, type: string, max_length: 0}
            - {name: status, accepted_values: [ACTIVE, PENDING, GONE]}
        primary_key: [customer_id]
        quality:
          fail_pipeline_on_dataset_error: true
          row_rules:
            - range: {column: age, min: 18, max: 120, inclusive: false, severity: warning, name: strict}
    """,
    "warnings_keep_rows": """
        model: {fields: [{name: customer_id, required: true}]}
        quality:
          enforce_required: false
          row_rules: [{not_null: {field: phone, severity: warning}}]
          dataset_rules:
            - row_count_between: {min: 8}
            - unique: phone
            - {name: pair, unique: [status, country_code]}
            - {name: truth, sql: 'select count(*) > 100 from {dataset}'}
            - {name: edge, sql: 'select count(*) from customers', must_be_between: [8, 9]}
            - null_ratio: {field: phone, max: 62.5}
    """,
    "references": """
        links: [{name: places, path: 'table:cat.SCHEMA.dim_countries', filter: "code <> 'DE'"}]
        quality:
          row_rules:
            - referential_integrity: {field: country_code, reference: places, key: code, severity: warning}
            - {name: in_sql, sql: country_code in (select code from places), severity: warning}
            - lifecycle_window: {event_ts: created_at, event_key: country_code, reference: dim_countries,
                                 reference_key: code}
          dataset_rules: [{row_count_between: {min: 4, max: 4}}]
    """,
    "window": """
        quality:
          row_rules: [{name: once, sql: count(*) over (partition by email) = 1}]
          dataset_rules: [{row_count_between: {min: 6, max: 6}}]
    """,
    "joins": """
        transformations:
          - join: {reference: dim_countries, on: country_code, key: code, fields: [label], prefix: c_}
          - lookup: {field: since, reference: dim_countries, on: country_code, key: code, value: start_date}
          - bucket: {field: band, source: age, bins: [{label: young, lt: 35}], default: old}
        quality:
          row_rules:
            - not_null: [email, c_label]
            - accepted_values: {field: band, values: [young], severity: warning}
          dataset_rules: [{name: dated, sql: select count(since) from source, must_be_between: [6, 6]}]
    """,
    "steps": """
        source: {type: table, path: 'table:raw'}
        model: {fields: [{name: qty, type: int}]}
        transformations:
          - {phase: pre, filter: {sql: "op <> 'D'"}}
          - deduplicate: {on: [id], sort_by: [seen]}
          - trim: {fields: [name]}
          - lower: {fields: [Name]}
          - rename: {from: Name, to: who}
          - map_values: {field: op, mapping: {U: update, I: insert}}
          - coalesce: {field: id, default: 0, output: filled}
          - drop: {columns: [seen]}
          - derive: {field: twice, sql: qty * 2}
          - sql: select * from source where op = 'update' or twice > 100
        quality:
          row_rules:
            - accepted_values: {field: who, values: [ann, bob, cy, ed, flo]}
            - {name: positive, sql: qty is null or qty > 0}
            - {name: small, sql: twice < 10}
            - not_null: filled
    """,
    "duckdb_sql": """
        quality:
          row_rules:
            - {name: whole, sql: "regexp_full_match(status, 'ACT|GONE')"}
            - {name: any_case, sql: "regexp_matches(status, 'act', 'i')"}
            - range: {field: age, max: 1_000}
    """,
    "pivot": """
        transformations: [{phase: pre, pivot: {id_vars: [a]}}]
        quality: {row_rules: [not_null: email]}
    """,
    "late_rollup": """
        transformations: [{rollup: {group_by: [status]}}]
        quality: {row_rules: [not_null: email], dataset_rules: [unique: status]}
    """,
    "broken": """
        quality:
          row_rules: [not_null: nope, not_null: email]
          dataset_rules: [unique: email]
    """,
    "empty": """
        source: {path: 'table:nothing'}
        quality: {dataset_rules: [null_ratio: {field: x, max: 0.5}]}
    """,
}


@pytest.fixture(scope="module")
def loaded(engine, new_database):
    database = new_database(engine)
    database.execute(TABLES)
    return database


def manual_contract():
    def items(first, last):
        text = manual("lakelogic-quality-rules.txt", first, last)
        return yaml.safe_load("\n".join(line for line in text.splitlines() if re.match("  ", line)))

    row_rules, dataset_rules = (
        items("Row-Level Rules", "Dataset-Level"),
        items("Dataset-Level Rules", "Severity Levels"),
    )
    return {"dataset": "customers", "quality": {"row_rules": row_rules, "dataset_rules": dataset_rules}}


@pytest.fixture(scope="module")
def report(loaded, tmp_path_factory):
    folder = tmp_path_factory.mktemp("contracts")
    files = []
    for name, text in CONTRACTS.items():
        source = "" if text.lstrip().startswith("source:") else "source: {type: table, path: customers}\n"
        body = textwrap.dedent(text).replace("SCHEMA", loaded.default_schema)
        files.append(write(folder, f"{name}.yaml", f"dataset: {name}\n{source}{body}"))
    return measure(loaded, *files, implied=False, table_names={"cat": ""})


EXPECTED = {
    "customers": {
        "email_not_null": ("fail", 1),
        "customer_id_required": ("fail", 1),
        "email_not_null_2": ("fail", 1),
        "status_not_null": ("fail", 1),
        "created_at_not_null": ("fail", 1),
        "status_accepted_values": ("fail", 2),
        "email_regex_match": ("fail", 2),
        "age_range": ("fail", 2),
        "country_code_referential_integrity": ("fail", 2),
        "email_domain_valid": ("fail", 2),
        "derived_date_not_null": ("fail", 1),
        "customer_id_unique": ("warn", 1),
        "email_unique": ("pass", 0),
        "phone_null_ratio": ("warn", 1),
        "row_count_between": ("warn", 3),
        "active_customer_ratio": ("pass", pytest.approx(2 / 3)),
    },
    "labels": {
        "customer_id_required": ("fail", 1),
        "age_range": ("fail", 3),
        "adult": ("warn", 2),
        "phone_max_length": ("fail", 3),
        "status_accepted_values": ("fail", 1),
        "strict": ("warn", 4),
        "customer_id_unique": ("pass", 0),
    },
    "warnings_keep_rows": {
        "phone_not_null": ("warn", 5),
        "row_count_between": ("warn", 8),
        "phone_unique": ("warn", 5),
        "pair": ("warn", 3),
        "truth": ("warn", False),
        "edge": ("pass", 8),
        "phone_null_ratio": ("pass", 5),
    },
    "references": {
        "country_code_referential_integrity": ("warn", 4),
        "in_sql": ("warn", 4),
        "country_code_lifecycle_window": ("fail", 4),
        "row_count_between": ("pass", 4),
    },
    "window": {"once": ("fail", 2), "row_count_between": ("pass", 6)},
    "joins": {
        "email_not_null": ("fail", 1),
        "c_label_not_null": ("fail", 1),
        "band_accepted_values": ("warn", 3),
        "dated": ("pass", 6),
    },
    "steps": {
        "who_accepted_values": ("pass", 0),
        "positive": ("fail", 1),
        "small": ("fail", 1),
        "filled_not_null": ("pass", 0),
        "id_required_for_dedup": ("fail", 2),
        "qty_type": ("fail", 1),
    },
    "duckdb_sql": {"whole": ("fail", 7), "any_case": ("fail", 3), "age_range": ("fail", 1)},
    "pivot": {"email_not_null": Says("dq does not run `pivot`")},
    "late_rollup": {"email_not_null": ("fail", 1), "status_unique": Says("dq does not run `rollup`")},
    "broken": {
        "nope_not_null": Says("has no field 'nope'"),
        "email_not_null": ("fail", 1),
        "email_unique": Says("cannot run while nope_not_null is in error"),
    },
    "empty": {"x_null_ratio": ("warn", 0)},
}


@pytest.mark.parametrize("name", CONTRACTS)
def test_contract(name, report):
    assert outcomes(report, name) == EXPECTED[name]


def test_failing_rows_can_be_fetched(report, loaded):
    assert [row[-1] for row in loaded.rows(results(report, "steps")["qty_type"].failed_rows_sql)] == ["many"]


def test_the_manuals_examples(loaded, tmp_path):
    report = measure(loaded, write(tmp_path, "manual.yaml", manual_contract()))
    assert outcomes(report) == EXPECTED["customers"]
    found = results(report)
    assert found["age_range"].dimension == "correctness"
    assert found["derived_date_not_null"].evaluated_rows == 4
    assert [row[0] for row in loaded.rows(found["derived_date_not_null"].failed_rows_sql)] == [4]


def test_a_selected_dataset_rule_still_judges_the_good_rows(loaded, tmp_path):
    quality = {"row_rules": [{"not_null": "phone"}], "dataset_rules": [{"row_count_between": {"min": 5, "max": 9}}]}
    contract = write(tmp_path, "c.yaml", {"dataset": "customers", "quality": quality})
    report = measure(loaded, contract, filters={"id": ("row_count_between",)})
    assert outcomes(report) == {"row_count_between": ("warn", 3)}


def test_the_published_cases(loaded, tmp_path):
    folders = sorted(path.parent for path in shared("samples/lakelogic").glob("*/case.yaml"))
    files = []
    for number, folder in enumerate(folders):
        load_jsonl(loaded, f"case_{number}", folder / "input.jsonl")
        contract = yaml.safe_load((folder / "contract.olc.yaml").read_text()) | {"dataset": f"case_{number}"}
        contract["quality"].setdefault("dataset_rules", []).append({"row_count_between": {"min": 0, "max": 9}})
        files.append(write(tmp_path, f"{number}.yaml", contract))
    report = measure(loaded, *files)
    assert len(folders) == 4
    for folder, subject in zip(folders, report.subjects, strict=True):
        expected = yaml.safe_load((folder / "case.yaml").read_text())["assertions"]
        found = results(report, subject.key.rpartition("/")[2])
        assert subject.row_count == expected["rows_input"]
        assert found["row_count_between"].value == expected["rows_accepted"]
        assert {name: found[name].failed_rows for name in expected.get("failed_rules", ())} == expected.get(
            "failed_rules", {}
        )
        assert sum(result.status == "warn" for result in subject.results) == len(
            expected.get("dataset_rules_failed", ())
        )
