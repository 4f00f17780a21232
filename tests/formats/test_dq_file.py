"""`lint`, and the JSON Schema of dq.yml. No database is named."""

import json

import jsonschema
import pytest
import yaml

import dq_runner
from integration_tests.rule_cases import CASES, ERROR_CASES
from tests import hop
from tests.support import ROOT, dq_run

FILES = ROOT / "tests/formats/files"
FLAWED = """\
persist: maybe
rule_sets:
  money: [{type: range, min: 0}, {type: not_null}]
tables:
  sales.orders:
    key: order_id
    rule_sets: [{name: money, field: amount}, mony]
    rules:
      - {type: rang, field: a}
      - {type: range, field: a, min: 5, max: 1}
      - {type: regex, field: a, pattern: "(a"}
      - {type: statistic, field: a, min: 1}
      - {type: row_condition, condition: "a > and"}
      - {type: sql_assertion, sql: "delete from sales.orders"}
      - {type: row_condition, field: a, predicate: {iss: null}}
      - {type: freshness, field: a, max_age: 1d, timezone: Mars}
      - not_null
      - {type: range, field: a, min: 1,000}
      - {type: not_null, field: a, severity: high}
      - {type: regex, field: a, pattern: "(?=a)a"}
"""


def lint(folder, text):
    (folder / "dq.yml").write_text(text)
    return dq_run("lint", cwd=folder)


def test_each_problem_is_named_with_its_line(tmp_path):
    done = lint(tmp_path, FLAWED)

    expected = {
        1: "not a valid boolean",
        7: "no rule set 'mony'. Did you mean 'money'?",
        9: "Did you mean 'RANGE'?",
        10: "`min` is 5, which is above `max`",
        11: "The pattern (a is invalid",
        12: "STATISTIC needs `statistic`",
        13: "The SQL in `condition` cannot be read",
        14: "it would write (DELETE)",
        15: "The predicate",
        16: "`timezone` is Mars",
        17: "A rule must be a mapping",
        18: "`000` is no key of this rule",
        19: "The severity 'high' is unknown",
    }
    problems = [line for line in done.err.splitlines() if line.startswith("Error")]
    assert (done.status, len(problems)) == (2, len(expected))
    for problem, (line, says) in zip(problems, expected.items(), strict=True):
        assert problem.startswith(f"Error: dq.yml, line {line}: ")
        assert says in problem


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("tables:\n  t:\n    rule: []\n", "line 3: the key `rule` is unknown. Did you mean 'rules'?"),
        ("tables:\n  t:\n  rules: [{type: min_row_count}]\n", "line 2: t has no `rules`, `key` or `columns`"),
        ("tables:\n  t: {rules: []}\n", "line 2: t has no rule"),
        ("tables: [t]\n", "line 1: `tables` must be a mapping by name"),
        ("tables:\n", "has no `tables`"),
        ("rules: []\n", "line 1: `rules` belongs to a table"),
        ("table:\n  t: {key: id}\n", "line 1: `table` takes text or a number, not a mapping"),
        ("tables:\n  t:\n    rules: {type: min_row_count}\n", "line 3: `rules` must be a list"),
        ("tables:\n  a.b.c.d: {key: id}\n", "line 2: a.b.c.d: is not a table's name"),
        ("tables:\n  t:\n    columns: {a: numeric(9,2)}\n", "line 3: the type of a is cut off at a comma"),
        ("tables:\n  t:\n    rules: [{type: range, field: a, min: , max: 1}]\n", "line 3: `min` has no value"),
        ("tables:\n  t:\n    rules: [{type: unique, field: a, fields: [b]}]\n", "line 3: `field` and `fields` both"),
        ("tables:\n  t:\n    rules: [{type: min_row_count, by_engine: {duckbd: {min: 2}}}]\n", "mean 'duckdb'?"),
        ("tables:\n  s.t:\n    rules: [{type: sql_assertion, sql: select 1 from t}]\n", "may or may not be s.t"),
        ("tables:\n  t:\n    columns: [a]\n    key: b\n", "line 4: the key b is not among the `columns`"),
        ("tables:\n  t:\n    rules:\n      - {type: not_null, field: a[*].b}\n", "line 4, column"),
        ("tables:\n  ${UNSET}.t: {key: id}\n", "line 2: the variable UNSET is not set"),
    ],
)
def test_a_file_of_the_wrong_shape(text, says, tmp_path):
    done = lint(tmp_path, text)
    assert done.status == 2
    assert says in done.err


def test_secrets_need_not_be_set_and_settings_alone_are_checked(tmp_path):
    assert (
        lint(tmp_path, "connect: ${UNSET}\ntables: {t: {key: id}}\n").out
        == "No problem was found in 2 rules on 1 table.\n"
    )
    assert lint(tmp_path, "connect: ${UNSET}\nformat: junit\n").status == 0


@pytest.mark.parametrize("name", ["odcs", "lakelogic", "dataplex"])
def test_other_formats(name, tmp_path):
    text = (FILES / name / "shop.yaml").read_text()
    word = {"odcs": "mustBe", "lakelogic": "unique", "dataplex": "nonNullExpectation"}[name]
    (tmp_path / "misspelt.yaml").write_text(text.replace(word, word[:-2] + word[-1], 1))

    sound, misspelt = dq_run("lint", FILES / name / "shop.yaml"), dq_run("lint", tmp_path / "misspelt.yaml")

    assert (sound.status, misspelt.status) == (0, 2), sound.err
    assert f"misspelt.yaml, line {text[: text.index(word)].count(chr(10)) + 1}" in misspelt.err


def test_a_hop_catalog(tmp_path):
    hop.record(
        tmp_path, "t", hop.rule("fine", "NOT_NULL", "a"), hop.rule("upside-down", "RANGE", "a", min="2", max="1")
    )
    (record,) = tmp_path.rglob("t.json")
    record.write_text(text := json.dumps(json.loads(record.read_text()), indent=1))

    done = dq_run("lint", tmp_path)

    assert f"t.json, line {text[: text.index('upside-down')].count(chr(10)) + 1}: `min` is 2" in done.err


@pytest.fixture(scope="module")
def validator():
    schema = dq_run("lint", "--json-schema").json
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_neither_lint_nor_the_schema_objects_to_a_rule_that_runs(validator):
    sound = [case.rule for name, case in CASES.items() if name not in ERROR_CASES and case.status != "error"]
    document = json.loads(json.dumps({"tables": {"t": {"rules": sound}}}, default=str))

    assert [error.message for error in validator.iter_errors(document)] == []
    assert dq_runner.lint(document) == f"No problem was found in {len(sound)} rules on 1 table."


def test_the_schema_finds_what_an_editor_should_mark(validator):
    more = "conect: x\ngate: {disposition: never}\n"
    document = yaml.safe_load(
        more + FLAWED + "      - {type: range, field: a}\n      - {type: null_ratio_max, field: a, max_ratio: 5}\n"
    )

    places = {tuple(error.absolute_path)[-2:] for error in validator.iter_errors(document)}

    rules = {("rules", 8), ("rules", 9), ("rules", 12)}
    assert places == {(), ("gate", "disposition"), (0, "type"), (10, "severity"), (13, "max_ratio"), *rules}
