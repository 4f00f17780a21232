"""Rules that stand in the wrong place or under a misspelt key are never passed over in silence."""

import pytest

from dq_runner.dbt.generation.layout import Layout
from dq_runner.model.rules import Subject
from tests import hop
from tests.formats.test_readers import HEAD, TABLE, read, rules_of

RULE = "[{metric: nullValues, mustBe: 0}]"
LAKE = "dataset: d\nquality: {row_rules: [{not_null: a}]}\n"
PLEX = "[{column: a, nonNullExpectation: {}}]"
MISPLACED = {  # name: (file, the line of the rules that would be lost)
    "at the top of a contract": (f"{HEAD}{TABLE}quality: {RULE}\n", 9),
    "under columns": (f"{HEAD}{TABLE}  columns:\n  - name: a\n    quality: {RULE}\n", 11),
    "among options": (f"{HEAD}{TABLE}  properties:\n  - name: a\n    logicalTypeOptions:\n      quality: {RULE}\n", 12),
    "row rules at the top": (f"{LAKE}row_rules: [{{not_null: b}}]\n", 3),
    "quality under the model": (f"{LAKE}model:\n  quality:\n    dataset_rules: [{{unique: a}}]\n", 5),
    "quality on a field": (f"{LAKE}model:\n  fields:\n  - name: b\n    quality: [{{sql: b > 0}}]\n", 6),
    "two lists in a scan": (f"rules: {PLEX}\ndataQualitySpec:\n  rules: {PLEX}\n", 3),
}


def source_of(folder, content):
    (folder / "rules.yaml").write_text(content)
    return read(folder / "rules.yaml", implied=False)


@pytest.mark.parametrize(("content", "line"), MISPLACED.values(), ids=list(MISPLACED))
def test_misplaced_rules_are_an_error_beside_the_others(tmp_path, content, line):
    runs, lost = rules_of(source_of(tmp_path, content))
    assert runs.error is None
    assert f"line {line}: the rules under" in lost.error


def test_rules_that_are_used_through_an_alias_are_in_place(tmp_path):
    content = f"{HEAD}shared:\n  key: &key\n    quality: {RULE}\n{TABLE}  properties:\n  - {{name: a, <<: *key}}\n"
    assert [(rule.type, rule.error) for rule in rules_of(source_of(tmp_path, content))] == [
        ("STATISTIC", None),
        ("NOT_NULL", None),
    ]


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        (f"{HEAD}schema: [{{name: t}}]\n", "has no rule to run"),
        (f"{HEAD}{TABLE}servers: [{{server: a, schema: x}}, {{server: b, schema: y}}]\n", "differ in their schema"),
        (f"{LAKE}model: {{fields: [{{name: b, nullable: false}}]}}\n", "`nullable` gives no rule"),
        (f"{LAKE}model: {{fields: [{{name: b, foreign_key: {{contract: c}}}}]}}\n", "`foreign_key` gives no rule"),
        (
            "quality: {row_rules: [{range: {field: b, max: 9}}]}\nmodel: {fields: [{name: b, min: 0}]}\n",
            "own b_range is not run",
        ),
    ],
)
def test_what_is_not_checked_is_noted(tmp_path, content, notice):
    assert notice in " ".join(source_of(tmp_path, content).notices)


ROWS = hop.rule("rows", "MIN_ROW_COUNT", severity="WARNING")


@pytest.mark.parametrize(
    ("binding", "more", "meant"),
    [
        (ROWS | {"paramters": {"min": "100"}}, {}, "parameters"),
        ({"inlineRule": ROWS, "severityOveride": "BLOCKING"}, {}, "severityOverride"),
        ({"inlineRule": ROWS, "fieldName": "b"}, {}, "fieldNameOverride"),
        (None, {"qualityRule": [{"inlineRule": ROWS}]}, "qualityRules"),
    ],
)
def test_a_misspelt_key_in_a_hop_record_is_an_error(tmp_path, binding, more, meant):
    hop.record(tmp_path, "t", *filter(None, [binding]), physicalFile={"folder": "x"}, **more)
    (rule,) = rules_of(read(tmp_path))
    assert f"which looks like `{meant}`" in rule.error


def test_generated_tests_refer_only_to_nodes_that_dbt_has(tmp_path):
    files = {
        "dbt_project.yml": "{name: p, sources: {p: {s: {shut: {+enabled: false}}}}, "
        "models: {p: {old: {+enabled: false}, stock: {+alias: inventory}}}}",
        "models/stock.sql": "select 1",
        "models/old/past.sql": "select 1",
        "models/old/revived.sql": "{{ config(enabled=true) }} select 1",
        "models/orders_v1.sql": "select 1",
        "models/orders.sql": "select 2",
        "models/renamed.sql": "{{ config(materialized='table', alias='dim_x') }} select 1",
        "models/retired.sql": "{{ config(enabled=false) }} select 1",
        "snapshots/all.sql": "{% snapshot history %} select 1 {% endsnapshot %}",
        "models/p.yml": "models: [{name: orders, versions: [{v: 1}, {v: 2, config: {alias: orders}}]}]\n"
        "sources: [{name: s, tables: [{name: kept}, {name: shut}, {name: gone, config: {enabled: false}}]}]",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    expected = {
        "orders_v1": "ref('orders', v=1)",
        "orders": "ref('orders', v=2)",
        "dim_x": "ref('renamed')",
        "history": "ref('history')",
        "kept": "source('s', 'kept')",
        "inventory": "ref('stock')",
        "revived": "ref('revived')",
    } | dict.fromkeys(("renamed", "retired", "all", "gone", "shut", "past", "stock"))
    layout = Layout.read(tmp_path)
    assert {name: layout.existing(Subject(name, table=name, lifecycle="POST_UPDATE")) for name in expected} == expected
