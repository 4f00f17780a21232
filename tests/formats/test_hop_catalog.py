import json

import pytest

from dq_runner.errors import DqError
from dq_runner.formats.folders import rule_addresses
from dq_runner.formats.reading import read_all, refuse_unmatched
from dq_runner.settings.options import ReadOptions
from tests import hop
from tests.schema import projects
from tests.support import shared, write_json

PRESENT = hop.rule("present", "NOT_NULL", "a")
BOUNDED = hop.rule("bounded", "RANGE", "a", "WARNING", min="${FLOOR}")
OFF = hop.rule("off", "NOT_NULL", "z") | {"enabled": False}


def read(folder, **options):
    return read_all([str(folder)], ReadOptions(**options))[0][0]


def rules(folder, **options):
    return [rule for subject in read(folder, **options).subjects for rule in subject.rules]


def brief(folder, **options):
    return [(rule.id, *rule.fields, rule.severity) for rule in rules(folder, **options)]


@pytest.fixture
def catalog(tmp_path):
    return hop.project(tmp_path, {"FLOOR": "${ONE}0", "ONE": "1"}, basics=[PRESENT, BOUNDED, OFF])


BINDINGS = {
    "whole set": ([{"ruleSetName": "basics"}], [("present", "a", "BLOCKING"), ("bounded", "a", "WARNING")]),
    "disabled binding": ([{"ruleSetName": "basics", "enabled": False}], []),
    "disabled rule": ([{"ruleSetName": "basics", "ruleId": "off"}], []),
    "overrides on a whole set": (
        [{"ruleSetName": "basics", "severityOverride": "INFO", "fieldNameOverride": "b"}],
        [("present", "b", "INFO"), ("bounded", "b", "INFO")],
    ),
    "inline beats the set": (
        [{"ruleSetName": "basics", "inlineRule": hop.rule("own", "NOT_NULL", "c"), "severityOverride": "WARNING"}],
        [("own", "c", "WARNING")],
    ),
    "one rule on two fields": (
        [{"ruleSetName": "basics", "ruleId": "present", "fieldNameOverride": name} for name in "ab"],
        [("present", "a", "BLOCKING"), ("present", "b", "BLOCKING")],
    ),
    "the first binding wins": (
        [{"ruleSetName": "basics", "ruleId": "present", "severityOverride": "INFO"}, {"ruleSetName": "basics"}],
        [("present", "a", "INFO"), ("bounded", "a", "WARNING")],
    ),
    "keys in another case": (
        [{"RuleSetName": "basics", "rule_id": "present", "ENABLED": "Y"}],
        [("present", "a", "BLOCKING")],
    ),
}


@pytest.mark.parametrize(("bindings", "expected"), BINDINGS.values(), ids=list(BINDINGS))
def test_bindings(catalog, bindings, expected):
    hop.record(catalog, "t", *bindings)
    assert brief(catalog.parent) == brief(catalog) == expected


def test_the_catalog_wins_over_the_runs_rule_set(catalog):
    hop.record(catalog, "t", hop.rule("present", "NOT_NULL", "own", "INFO"))
    assert brief(catalog, rule_sets=("basics",)) == [("present", "own", "INFO"), ("bounded", "a", "WARNING")]


def test_two_different_rules_with_one_id_are_an_error(catalog):
    hop.record(catalog, "t", hop.rule("same", "RANGE", "a", min="1"), hop.rule("same", "RANGE", "a", max="2"))
    assert [rule.error for rule in rules(catalog)] == [
        None,
        "Two different rules have the id 'same'. Give each its own.",
    ]


def test_variables(catalog, monkeypatch):
    monkeypatch.setenv("FROM_OUTSIDE", "orders")
    sql = hop.rule("sql", "SQL_ASSERTION", sql="select ${FLOOR} from ${schemaTable}")
    hop.record(catalog, "t", sql, table="${FROM_OUTSIDE}")
    (subject,) = read(catalog, variables={"ONE": "2"}).subjects
    assert subject.table == "orders"
    assert subject.rules[0].parameters == {"sql": "select 20 from ${schemaTable}"}
    assert "refers to itself" in rules(catalog, variables={"ONE": "${FLOOR}"})[0].error


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_files_as_people_save_them(catalog, encoding):
    path = hop.record(catalog, "t", hop.rule("é", "NOT_NULL", "a"))
    text = json.dumps(json.loads(path.read_text()), ensure_ascii=False, indent="\t")
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert brief(catalog) == [("é", "a", "BLOCKING")]


def test_wrong_shapes_are_errors_that_name_the_place(catalog):
    hop.record(catalog, "a", {"inlineRule": {"parameters": "min=1"}}, {"enabled": True}, PRESENT)
    hop.record(catalog, "b", qualityRules={"ruleSetName": "basics"})
    hop.record(catalog, "c", PRESENT, physicalTable=None)
    a, b, c = read(catalog).subjects
    assert "a.json, qualityRules[0]: `inlineRule.parameters` must be a valid dictionary" in a.rules[0].error
    assert "neither inlineRule nor ruleSetName" in a.rules[1].error
    assert a.rules[2].error is None
    assert "b.json: `qualityRules` must be a valid list" in b.error
    assert "c.json: has rules but no physicalTable" in c.error


def test_scope(catalog):
    for namespace, name in (("hop/a/sources", "x"), ("hop/ab/sources", "y"), ("catalog-versions/old", "z")):
        hop.record(catalog, name, PRESENT, namespace=namespace)
    (catalog / "hop/ab/sources/torn.json").write_text("{")

    def keys(**options):
        return [subject.key for subject in read(catalog, **options).subjects]

    assert keys() == ["hop/a/sources/x", "hop/ab/sources/torn", "hop/ab/sources/y"]
    assert keys(namespaces=("hop/a",)) == keys(subjects=("x",)) == ["hop/a/sources/x"]
    assert keys(namespaces=("hop/a/",), subjects=("hop/ab/sources/y",)) == ["hop/a/sources/x", "hop/ab/sources/y"]
    with pytest.raises(DqError, match="--subject tron matches no subject"):
        refuse_unmatched(ReadOptions(subjects=("x", "tron")), keys())


def test_a_group_leaves_out_a_source_that_no_model_uses(tmp_path):
    shop = projects.shop(tmp_path)
    shop.write_source("unused", [])
    for name in ("clients", "sales", "unused"):
        with shop.editing(name) as record:
            record["qualityRules"] = [{"inlineRule": hop.rule("rows", "MIN_ROW_COUNT")}]
    assert [subject.key.rpartition("/")[2] for subject in read(shop.home, groups=("shop",)).subjects] == [
        "clients",
        "sales",
    ]


def test_a_group_covers_the_sources_of_its_models():
    retail = shared("samples/hop/retail")
    subjects = read(retail, groups=("retail-sources",), rule_sets=("retail-target-quality",)).subjects
    assert len(subjects) == 15
    assert all(subject.key.startswith("hop/retail-example/sources/") for subject in subjects)
    with pytest.raises(DqError, match="Did you mean 'retail-sources'"):
        read(retail, groups=("retail-source",))


def test_connections_of_the_project(catalog):
    settings = {"hostname": "${HOST}", "port": "6543", "databaseName": "crm", "username": "me"}
    hidden = {"password": "Encrypted 2be98afc86aa7f2e4bb18bd63c99dbdde"}
    folder = catalog.parent / "metadata/rdbms"
    write_json(folder / "A.json", {"rdbms": {"POSTGRESQL": settings | hidden}})
    write_json(
        folder / "B.json",
        {"rdbms": {"POSTGRESQL": settings | {"manualUrl": "jdbc:postgresql://far:1/d?currentSchema=s"}}},
    )
    write_json(folder / "C.json", {"rdbms": {"ORACLE": settings}})
    connection = read(catalog, variables={"HOST": "near"}).connection

    assert connection("A").address == "near:6543/crm"
    assert connection("A").settings["password"] == "password"
    assert connection("B").address == "far:1/d"
    assert connection("B").settings["search_path"] == "s"
    assert connection("B").settings["user"] == "me"
    assert "password" not in repr(connection("A"))
    assert connection("D") is None
    with pytest.raises(DqError, match="Pass --connect C=URL"):
        connection("C")


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ({"ruleId": "present", "severityOverride": "BLOCKING"}, "twice, as WARNING and as BLOCKING"),
        ({"ruleId": "present", "enabled": False}, "twice, enabled and disabled"),
        ({"ruleId": "pair", "fieldNameOverride": "z"}, "the field override 'z' cannot stand for them"),
    ],
)
def test_a_binding_that_could_have_no_effect_is_refused(second, said, tmp_path):
    rules = [hop.rule("present", "NOT_NULL", "x", "WARNING"), hop.rule("pair", "UNIQUE", fields="x, y")]
    hop.record(hop.project(tmp_path, basics=rules), "t", {"ruleSetName": "basics"}, {"ruleSetName": "basics"} | second)
    ((subject,),) = [source.subjects for source in read_all([str(tmp_path)], ReadOptions())[0]]
    assert [said in rule.error for rule in subject.rules if rule.error] == [True]


def test_unrelated_yaml_beside_rule_files_is_ignored(tmp_path):
    (tmp_path / "mkdocs.yml").write_text("site_name: x\nextensions:\n  - emoji: !!python/name:material.emoji\n")
    (tmp_path / "broken.yaml").write_text("apiVersion: v3.0.2\nschema: [")
    assert rule_addresses(tmp_path) == {str(tmp_path / "broken.yaml"): "unreadable"}
