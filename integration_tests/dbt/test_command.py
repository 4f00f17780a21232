"""`dq-run test` on a project without the dq package: what goes which way, and what dbt's options do."""

import json
import shutil

import pytest

from dq_runner.dbt.configuration import Configuration
from dq_runner.dbt.project import Project
from integration_tests.dbt.support import dq_test, run_results, with_manifest
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.rule_cases import create
from tests.support import dq_process, dq_run

MACROS = """
{% test below(model, column_name, top) %}select * from {{ model }} where {{ column_name }} >= {{ top }}{% endtest %}

{% test has_columns(model) %}
select 1 as n where {{ run_query("select * from " ~ model).columns | length if execute else 0 }} <> 9
{% endtest %}

{% test in_ci(model) %}select * from {{ model }} where {{ "true" if invocation_id is defined else "false" }}{% endtest %}

{#- The project's own meaning of dbt's test: an empty text is missing too. -#}
{% macro default__test_not_null(model, column_name) %}
select * from {{ model }} where nullif(cast({{ column_name }} as varchar), '') is null
{% endmacro %}
"""
EXPECTED = {
    "named": ("fail", 2),
    "once": ("fail", 1),
    "cheap": ("warn", 2),
    "linked": ("pass", 0),
    "wide": ("fail", 1),
    "unseen": ("fail", 4),
    "kept": ("fail", 1),
    "fleeting_cheap": ("fail", 1),
    "no_free_orders": ("fail", 1),
    "doubles": ("pass", 0),
}


def shop(database, folder, **config):
    database.execute(
        *create(
            "orders", "id integer, name varchar, price integer", [(1, "a", 0), (2, "", 5), (2, None, 9), (3, "d", 1)]
        )
    )
    project = DbtProject(folder, database, install=False, **{"vars": {"top": 5}} | config)
    project.write("macros/tests.sql", MACROS)
    return project


@pytest.fixture(scope="module")
def project(new_database, tmp_path_factory):
    project = shop(new_database("duckdb"), tmp_path_factory.mktemp("shop"))
    project.sources({"orders": [
        generic("named", "not_null", column_name="name"),
        generic("once", "unique", column_name="id"),
        generic("cheap", "below", {"severity": "warn", "meta": {"dimension": "accuracy"}}, column_name="price", top="{{ var('top') }}"),
        generic("linked", "relationships", column_name="id", to="ref('doubled')", field="id"),
        generic("wide", "has_columns"),
        generic("unseen", "in_ci"),
        generic("kept", "below", {"store_failures": True}, column_name="price", top=9),
    ]})  # fmt: skip
    project.write("models/doubled.sql", "select id, 2 * price as price from {{ source('raw', 'orders') }}")
    project.write(
        "models/fleeting.sql", "{{ config(materialized='ephemeral') }} select * from {{ ref('doubled') }} -- end"
    )
    project.write("tests/no_free_orders.sql", "select * from {{ ref('doubled') }} where price = 0")
    given = [{"input": "source('raw', 'orders')", "rows": [{"price": 2}]}]
    project.write("models/models.yml", {
        "models": [{"name": "fleeting", "data_tests": [generic("fleeting_cheap", "below", column_name="price", top=11)]}],
        "unit_tests": [{"name": "doubles", "model": "doubled", "given": given, "expect": {"rows": [{"price": 4}]}}],
    })  # fmt: skip
    assert project.dbt("run").status == 0
    return project


@pytest.fixture(scope="module")
def tested(project):
    run = dq_test(project, "--format", "json", "--show-rows", "5", "--persist")
    run.artifact, run.outcomes = (
        json.loads((project.folder / "target/run_results.json").read_text()),
        run_results(project),
    )
    return run


def test_every_kind_of_test_gets_dbts_verdict(project, tested):
    assert (tested.status, tested.outcomes) == (1, EXPECTED)
    assert "10 tests: 4 in their table's shared scan, 2 in queries of their own, 4 in dbt." in tested.err
    assert project.database.rows("select price from main_dbt_test__audit.kept") == [(9,)]


def test_results_are_like_dqs_own(project, tested):
    named, cheap = tested.results["named"], tested.results["cheap"]
    assert named["field"] == "name"
    assert named["dimension"] == "completeness"
    assert named["message"] == "2 of 4 rows fail not_null"
    assert named["dbt_unique_id"].startswith("test.shop.named.")
    assert named["failing_rows"] == [{"id": "2", "name": ""}, {"id": "2", "name": None}]
    assert cheap["severity"] == "WARNING"
    assert cheap["dimension"] == "accuracy"
    assert len(project.database.rows(cheap["failed_rows_sql"])) == 2
    assert tested.results["once"]["failing_rows"] == [
        {"id": "2", "name": "", "price": "5"},
        {"id": "2", "name": None, "price": "9"},
    ]
    assert {subject["key"]: subject["row_count"] for subject in tested.json["subjects"]} == {
        "source.shop.raw.orders": 4, "model.shop.doubled": 4, "model.shop.fleeting": 4,
    }  # fmt: skip
    assert project.database.scalar("select count(*) from dv_ops.quality_subject_status where not is_trusted") == 3


def test_a_dry_run_says_why(project, tested):
    planned = dq_run("test", project.folder, *with_manifest(project), "--dry-run")

    for line in (
        "named: It shares its table's scan.",
        "linked: It runs as it is, since it does not read exactly one table, once.",
        "wide: It is left to dbt, since it uses adapter.execute.",
        "unseen: It is left to dbt, since it uses invocation_id.",
        "kept: It is left to dbt, since it stores its failures.",
        "doubles: It is left to dbt, since it is a unit test.",
    ):
        assert line in planned.out


def test_dbt_retries_what_failed(project, tested):
    from dbt.artifacts.schemas.run import RunResultsArtifact

    RunResultsArtifact.validate(tested.artifact)
    project.write("target/run_results.json", json.dumps(tested.artifact))
    project.dbt("retry")
    assert run_results(project) == {name: outcome for name, outcome in EXPECTED.items() if outcome[0] == "fail"}


def test_gate_says_what_it_leaves_out(project, tested):
    gate = dq_run("gate", project.folder, *with_manifest(project), "--no-all-tests")
    assert gate.status == 2
    assert "10 tests that are not dq's were left out" in gate.err


def test_only_the_subject_is_read_and_a_finding_can_be_acknowledged(project, tested):
    only = (*with_manifest(project), "--subject", "fleeting")
    before = dq_test(project, *only)
    assert before.status == 1
    assert run_results(project) == {"fleeting_cheap": ("fail", 1)}
    acknowledged = dq_run(
        "history",
        "ack",
        project.folder,
        "--subject",
        "model.shop.fleeting",
        "--rule",
        "fleeting_cheap",
        "--comment",
        "known",
    )
    assert acknowledged.status == 0, acknowledged.err
    assert dq_test(project, *only).status == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("--vars", "top=3"), "--vars takes a YAML mapping"),
        (("--dbt", "nowhere/dbt"), "--dbt nowhere/dbt: there is no such program"),
        (("--manifest", "nowhere.json"), "nowhere.json: cannot be read"),
        (("--select", ""), "--select is empty"),
    ],
)
def test_bad_options(project, arguments, said):
    run = dq_run("test", project.folder, *arguments)
    assert run.status == 2, run.err
    assert said in run.err, run.err


@pytest.mark.slow
def test_selection_vars_and_flags_are_dbts(project, tested):
    chosen = dq_test(
        project, "-s", "cheap", "named", "once", "--exclude", "test_name:unique", "--vars", "{top: 9}", "--warn-error"
    )
    assert chosen.status == 1
    assert run_results(project) == {"cheap": ("fail", 1), "named": ("fail", 2)}
    misspelt = dq_process("test", project.folder, "--select", "ordres", "--persist")
    assert misspelt.status == 2
    assert "ordres matches nothing" in misspelt.err


@pytest.mark.slow
def test_state_sees_a_var_and_defers(duck, tmp_path):
    project = shop(duck, tmp_path / "shop")
    project.write("models/built.sql", "select * from {{ source('raw', 'orders') }}")
    project.sources({"orders": []})
    tests = [
        generic("cheap", "below", column_name="price", top="{{ var('top') }}"),
        generic("named", "not_null", column_name="name"),
    ]
    project.write("models/built.yml", {"models": [{"name": "built", "data_tests": tests}]})
    project.dbt("build")
    state = shutil.copytree(project.folder / "target", tmp_path / "state")
    project.write("profiles.yml", {"shop": {"target": "ci", "outputs": {"ci": duck.target | {"schema": "ci"}}}})
    modified = ("--select", "state:modified", "--state", state, "--defer")

    unchanged = dq_test(project, *modified)
    changed = dq_test(project, *modified, "--vars", "{top: 1}")

    assert unchanged.status == 0
    assert "no test differs" in unchanged.err
    assert changed.status == 1
    assert run_results(project) == {"cheap": ("fail", 3)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hooks", "expected"),
    [
        ({"on-run-start": "insert into orders values (4, null, 99)"}, {"named": 3, "cheap": 3}),
        ({"on-run-end": "delete from orders"}, {"named": 2, "cheap": 2}),
        (
            {"on-run-start": "update orders set price = 7", "on-run-end": "delete from orders"},
            {"named": 2, "cheap": 4},
        ),
    ],
    ids=["start", "end", "both"],
)
def test_hooks_run_once_and_in_their_order(duck, tmp_path, hooks, expected):
    project = shop(duck, tmp_path, **hooks)
    project.sources(
        {
            "orders": [
                generic("named", "not_null", column_name="name"),
                generic("cheap", "below", column_name="price", top=5),
            ]
        }
    )

    run = dq_test(project)

    assert run_results(project) == {name: ("fail", count) for name, count in expected.items()}
    assert "2 in their table's shared scan" in run.err
    assert duck.scalar("select count(*) from orders") == (0 if "on-run-end" in hooks else 5)


def test_the_manifest_of_another_target_is_refused(project, tested, tmp_path):
    target = project.database.target | {"schema": "anna"}
    (tmp_path / "profiles.yml").write_text(json.dumps({"shop": {"target": "dev", "outputs": {"dev": target}}}))
    run = dq_run("test", project.folder, *with_manifest(project), "--profiles-dir", tmp_path)
    assert run.status == 2
    assert "was parsed for the schema main" in run.err


def test_flags_in_the_profile_are_heeded(tmp_path, monkeypatch):
    monkeypatch.setenv("DBT_PROFILES_DIR", str(tmp_path))
    (tmp_path / "dbt_project.yml").write_text("{name: shop, profile: shop}")
    (tmp_path / "profiles.yml").write_text("config: {warn_error_options: {error: [LogTestResult]}}")
    settings = Configuration(Project(tmp_path))
    assert settings.is_set("warn_error_options") is True
    assert settings.is_set("warn_error") is False


def test_a_retry_keeps_what_turns_a_warning_into_a_failure(project, tested):
    strict = "{error: [LogTestResult]}"
    dq_test(project, *with_manifest(project), "--subject", "fleeting", "--warn-error-options", strict)
    assert json.loads((project.folder / "target/run_results.json").read_text())["args"]["warn_error_options"] == strict


def test_the_projects_own_rule_for_storing_failures_is_left_to_dbt(project, tested, tmp_path):
    manifest = json.loads((project.folder / "target/manifest.json").read_text())
    own = manifest["macros"]["macro.dbt.should_store_failures"] | {"package_name": "shop"}
    manifest["macros"]["macro.shop.should_store_failures"] = own
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    planned = dq_run("test", project.folder, "--manifest", tmp_path / "manifest.json", "--dry-run")
    assert "named: It is left to dbt, since it is run by shop's own should_store_failures." in planned.out
