"""History under plain dbt takes in every test, and dq's tests keep in step with dbt's other features."""

import shutil

import pytest

from integration_tests.dbt.support import dq_test, on_dbt, run_results, versions, with_manifest
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.rule_cases import create
from tests.support import dq_run

ORDERS = "model.shop.orders"


def shop(database, folder, tests, version, **config):
    project = on_dbt(version, DbtProject(folder, database, **{"vars": {"dq_history": True}} | config))
    project.write("models/orders.sql", "{{ config(materialized='table') }} select * from {{ source('raw', 'loaded') }}")
    freshness = {"loaded_at_field": "moment", "freshness": {"error_after": {"count": 1, "period": "day"}}}
    table = {
        "name": "loaded",
        "config": freshness,
        "data_tests": [generic("stamped", "not_null", column_name="moment")],
    }
    project.write(
        "models/sources.yml", {"sources": [{"name": "raw", "schema": database.default_schema, "tables": [table]}]}
    )
    describe(project, tests)
    return project


def describe(project, tests):
    project.write("models/orders.yml", {"models": [{"name": "orders", "data_tests": tests}]})


def load(database, ids):
    rows = ", ".join(f"({number}, timestamp '2020-01-01')" for number in ids)
    database.execute(
        "create table if not exists loaded (id integer, moment timestamp)",
        "delete from loaded",
        f"insert into loaded values {rows}",
    )


def delta(change):
    """It has no name, so dbt names it after its limit."""
    return {"dq.row_count_delta": {"arguments": {"max_change": change}}}


def statuses(database, environment="dev"):
    query = f"select rule_id, status from dv_ops.quality_rule_status where environment = '{environment}'"
    return dict(database.rows(query))


def trusted(database):
    rows = database.rows("select environment, subject_key from dv_ops.quality_subject_status where is_trusted")
    return set(rows)


@pytest.mark.parametrize(
    "version", [*versions("2"), *(pytest.param(one, marks=pytest.mark.exhaustive) for one in ("1.10", "1.12"))]
)
def test_a_failing_test_of_dbts_ends_trust_and_teaches_no_baseline(duck, tmp_path, version):
    own = [generic("once", "unique", column_name="id"), generic("present", "dq.not_null", column_name="id")]
    project = shop(duck, tmp_path, [*own, delta("20%")], version)
    load(duck, range(10))
    first = project.dbt("build")
    assert (first.status, len(first.nodes)) == (0, 5), first.log  # history's models cost no node

    load(duck, [*range(10), 1, 1])
    assert project.dbt("build").status == 1
    assert duck.rows(
        "select rule_type, field_name, dimension, status, rows_failed from dv_ops.quality_rule_status where rule_id = 'once'"
    ) == [("DBT_TEST", "id", "uniqueness", "fail", 3)]
    assert ("dev", ORDERS) not in trusted(duck)

    # 14 rows are within 25% of the 12 that had repeats, but not of the 10 before them, under the limit's former name.
    load(duck, range(14))
    describe(project, [*own, delta("25%")])
    edited = project.dbt("build")
    assert "12.5, as it was 10 before" in edited.log
    assert statuses(duck) == {
        "stamped": "pass",
        "once": "pass",
        "present": "pass",
        "dq_row_count_delta_orders_25_": "fail",
    }


def test_freshness_is_recorded_and_no_partial_run_ends_another_kinds_finding(duck, tmp_path, version=None):
    project = shop(
        duck,
        tmp_path,
        [generic("once", "unique", column_name="id"), generic("present", "dq.not_null", column_name="id")],
        version,
    )
    load(duck, [1, 1])
    project.dbt("source", "freshness")
    project.dbt("build")
    gate = dq_run("gate", project.folder, *with_manifest(project), "--no-all-tests")

    assert gate.status == 0
    assert "2 tests that are not dq's were left out" in gate.err
    assert duck.scalar("select count(*) from dv_ops.quality_run") == 3
    assert statuses(duck) == {"source_freshness": "fail", "stamped": "pass", "once": "fail", "present": "pass"}
    assert trusted(duck) == set()


@pytest.mark.parametrize("version", versions("2"))
def test_a_developers_schema_under_productions_target_name_is_kept_apart(duck, tmp_path, version):
    project = shop(duck, tmp_path, [delta("20%")], version)
    load(duck, range(100))
    project.dbt("build")
    project.write("profiles.yml", {"shop": {"target": "dev", "outputs": {"dev": duck.target | {"schema": "anna"}}}})
    load(duck, range(10))

    built = project.dbt("build")
    gate = dq_run("gate", project.folder, *with_manifest(project), "--format", "json")

    assert built.status == 0
    assert gate.status == 0
    assert gate.json["environment"] == "dev:anna"
    assert duck.rows("select environment, value from dv_ops.quality_result where value > 0 order by measured_at") == [
        ("dev", 100), ("dev:anna", 10), ("dev:anna", 10),
    ]  # fmt: skip


@pytest.fixture(scope="module", params=versions("2"))
def with_features(request, new_database, tmp_path_factory):
    """A project with history on, a threshold for all its tests, a rule set, and a model that splits its input."""
    database = new_database("duckdb")
    sets = {"keys": [{"type": "range", "field": "id", "max": 9}]}
    tests = [
        generic("present", "dq.not_null", column_name="id"),
        generic("filled", "dq.min_row_count", {"error_if": "> 0"}),
        generic("recent", "dq.freshness", {"error_if": "> 0"}, column_name="moment", max_age="99999 days"),
        generic("steady", "dq.row_count_delta", max_change="1%"),
        generic("shared", "dq.rules", rule_sets=["keys"]),
    ]
    config = {"vars": {"dq_history": True, "dq_rule_sets": sets}, "data_tests": {"+error_if": ">10"}}
    project = shop(database, tmp_path_factory.mktemp("shop"), tests, request.param, **config)
    load(database, [1, "null", "null", "null", "null"])
    project.write("models/sound.sql", "{{ dq.accepted(ref('orders'), [{'type': 'not_null', 'field': 'id'}]) }}")
    project.write(
        "models/findings.sql", "select 1 as n" if request.param else "select * from {{ ref('quality_open_findings') }}"
    )
    given = [{"input": "ref('orders')", "rows": [{"id": 7}, {"id": None}]}]
    project.write("models/fleeting.sql", "{{ config(materialized='ephemeral') }} select * from {{ ref( 'orders' ) }}")
    project.write("models/fleeter.sql", "{{ config(materialized='ephemeral') }} select * from {{ ref('fleeting') }}")
    project.write(
        "models/fleeter.yml",
        {"models": [{"name": "fleeter", "data_tests": [generic("passing_by", "dq.not_null", column_name="id")]}]},
    )
    project.write(
        "models/sound.yml",
        {"unit_tests": [{"name": "splits", "model": "sound", "given": given, "expect": {"rows": [{"id": 7}]}}]},
    )
    project.built = project.dbt("build")
    project.outcomes = run_results(project)
    project.state = shutil.copytree(project.folder / "target", tmp_path_factory.mktemp("state"), dirs_exist_ok=True)
    return project


def test_the_projects_error_if_stands_with_history_on(with_features):
    assert with_features.built.status == 0, with_features.built.log
    assert with_features.outcomes["present"] == ("warn", 4), with_features.built.log


def test_an_ephemeral_model_is_measured(with_features):
    assert with_features.outcomes["passing_by"] == ("warn", 4)


def test_a_model_that_splits_its_input_has_a_unit_test(with_features):
    assert with_features.outcomes["splits"][0] == "pass"


@pytest.mark.parametrize("with_features", versions(), indirect=True, scope="module")
def test_a_model_reads_history_by_ref(with_features):
    """dbt 2 has no models for history."""
    assert with_features.database.rows("select rule_id, rows_failed from findings where rule_id = 'present'") == [
        ("present", 4)
    ]


def test_state_sees_an_edited_rule_set(with_features):
    edited = "{dq_rule_sets: {keys: [{type: range, field: id, max: 0}]}}"
    modified = ("--select", "state:modified+", "--state", with_features.state, "--vars", edited)
    if with_features.version:  # dbt 2 does not compare the configs of tests, so there it takes the runner
        dq_test(with_features, *modified, "--dbt", *with_features.command)
    else:
        with_features.dbt("build", *modified)
    assert run_results(with_features) == {"shared": ("warn", 1)}


def test_an_empty_build_skips_what_needs_rows_and_still_finds_a_misspelt_column(with_features):
    with_features.write(
        "models/findings.yml",
        {
            "models": [
                {"name": "findings", "data_tests": [generic("misspelt", "dq.min_distinct", column_name="nope", min=1)]}
            ]
        },
    )
    run = with_features.dbt("build", "--empty", "--exclude", "splits")
    (with_features.folder / "models/findings.yml").unlink()

    assert {
        name: node["status"]
        for name, node in run.nodes.items()
        if node["status"] not in ("pass", "success") and "fleet" not in name
    } == {"misspelt": "error"}
    assert run.log.count("--empty leaves them out") == 3


@pytest.mark.parametrize(
    ("test", "said"),
    [
        (generic("typo", "dq.range", column_name="id", mni=1, max=2), "RANGE has no parameter 'mni'."),
        pytest.param(
            generic("typo", "dq.rules", rules=[{"type": "min_row_count", "minn": 1}]),
            "MIN_ROW_COUNT has no parameter 'minn'. Did you mean 'min'?",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            generic("typo", "dq.rules", rule_set="keys"), "dq.rules has no argument 'rule_set'.", marks=pytest.mark.slow
        ),
    ],
)
def test_a_misspelt_parameter_stops_the_parse(with_features, test, said):
    with_features.write("models/findings.yml", {"models": [{"name": "findings", "data_tests": [test]}]})
    parsed = with_features.dbt("parse")
    (with_features.folder / "models/findings.yml").unlink()

    assert parsed.status
    assert f"the test typo: {said}" in parsed.log
    assert "models/findings.yml" in parsed.log or with_features.version  # dbt 2 does not tell a macro the file


@pytest.mark.slow
@pytest.mark.parametrize("is_parsed_by_dbt", [False, True])
def test_a_test_that_dbts_partial_parser_loses_still_closes_the_gate(duck, tmp_path, is_parsed_by_dbt):
    duck.execute(*create("loaded", "id integer", [1, None]))
    project = DbtProject(tmp_path, duck)
    source = {"name": "raw", "schema": "main", "tables": [{"name": "loaded"}]}
    snapshot = {
        "name": "kept",
        "relation": "source('raw', 'loaded')",
        "config": {"unique_key": "id", "strategy": "check", "check_cols": "all"},
    }
    model = {"name": "orders", "data_tests": [generic("present", "dq.not_null", column_name="id")]}
    project.write("models/sources.yml", {"sources": [source]})
    project.write("models/orders.sql", "select * from {{ source('raw', 'loaded') }}")
    project.write("models/other.sql", "select 1 as id")
    project.write(
        "models/other.yml",
        {"models": [{"name": "other", "data_tests": [generic("sound", "dq.not_null", column_name="id")]}]},
    )
    project.write("models/orders.yml", {"snapshots": [snapshot], "models": [model]})
    project.dbt("run")
    assert dq_run("gate", project.folder).status == 1

    project.write("models/sources.yml", {"sources": [source | {"description": "edited"}]})
    if is_parsed_by_dbt:
        project.dbt("parse")

    assert dq_run("gate", project.folder).status == 1
