"""Rules that stand in the wrong place or under a misspelt key are never passed over in silence."""

import pytest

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
