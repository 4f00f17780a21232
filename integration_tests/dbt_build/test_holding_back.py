"""What `dq-run build` publishes, and what it says."""

import json

import pytest

from integration_tests.dbt.support import on_dbt, trust
from integration_tests.dbt_build.support import add_model, amounts, dq_build, models, positive, shop, spoil, statuses
from integration_tests.dbt_project import generic
from tests.support import dq_run

HELD = {"orders": "error", "orders_positive": "fail", "revenue": "skipped", "revenue_positive": "skipped"}


@pytest.mark.parametrize(
    ("kind", "version"),
    [
        ("postgres", None),
        *(pytest.param(*case, marks=pytest.mark.slow) for case in (("postgres", "1.10"), ("duckdb", "1.12"))),
        *(pytest.param(*case, marks=pytest.mark.exhaustive) for case in (("postgres", "1.12"), ("duckdb", "1.10"))),
    ],
)
def test_a_bad_night_from_the_failure_to_its_repair(own_database, tmp_path, kind, version):
    database = own_database(kind)
    tests = [positive("orders", store_failures=True)]
    project = on_dbt(version, shop(tmp_path, database, tests))
    assert dq_build(project, "--persist").status == 0
    spoil(database)

    run = dq_build(project, "--persist", "--format", "text", "--show-rows", "5")

    assert run.status == 1
    assert (
        "orders: 1 test failed, held back; the previous version's 3 rows are still published; 1 model skipped"
        in run.out
    )
    assert "HELD BACK sql table model" in run.err
    assert statuses(project) == HELD
    assert (amounts(database), amounts(database, "revenue")) == ([10, 20, 30], [60])
    assert database.rows(f"select * from {database.default_schema}_dbt_test__audit.orders_positive") == [(4, -5)]
    assert database.tables() == {"raw_orders", "orders", "revenue"}
    assert trust(database)["orders"] == "stale"

    database.execute("update raw_orders set amount = 5 where id = 4")
    assert project.dbt("retry").status == 0
    assert (amounts(database), amounts(database, "revenue")) == ([5, 10, 20, 30], [65])


@pytest.mark.exhaustive_on("postgres")
def test_a_first_build_that_fails_leaves_no_table_and_shows_its_rows(database, tmp_path):
    rule = generic("in_range", "dq.range", column_name="amount", min=0)
    stored = generic("in_dbt", "dq.range", {"store_failures": True}, column_name="amount", min=-1)
    project = shop(tmp_path, database, [positive("orders"), rule, stored], install=True, materialized="incremental")
    spoil(database)

    run = dq_build(project, "--show-rows", "5", "--values", "--fail-fast")

    assert run.status == 1
    assert statuses(project) == HELD | {"in_range": "fail", "in_dbt": "fail"}
    assert database.tables() == {"raw_orders"}
    orders = models(run)["orders"]
    assert [orders[key] for key in ("build", "protection", "published_rows", "skipped_models")] == [
        *("held back", "full", None, ["model.shop.revenue"])
    ]
    assert [run.results[name]["failing_rows"] for name in ("orders_positive", "in_range")] == [
        [{"id": "4", "amount": "-5"}]
    ] * 2
    assert database.rows(f"select id from {database.default_schema}_dbt_test__audit.in_dbt") == [(4,)]


@pytest.mark.exhaustive_on("duckdb")
def test_an_acknowledged_finding_publishes_and_skips_nothing(database, tmp_path):
    grouped = generic("once", "unique", column_name="amount")
    project = shop(tmp_path, database, [positive("orders"), grouped])
    database.execute("insert into raw_orders values (4, -5), (5, 10)")
    assert dq_build(project, "--persist").status == 1
    for rule in ("orders_positive", "once"):
        acked = dq_run(
            "history", "ack", *database.arguments, "--rule", rule, "--environment", "dev", "--comment", "A refund"
        )
        assert acked.status == 0, acked.err

    run = dq_build(project, "--persist")

    assert run.status == 0
    assert statuses(project) == {
        "orders": "success", "orders_positive": "warn", "once": "warn", "revenue": "success", "revenue_positive": "pass",
    }  # fmt: skip
    assert amounts(database, "revenue") == [65]

    database.execute("insert into raw_orders values (6, -7)")
    assert dq_build(project, "--persist").status == 1
    assert amounts(database) == [-5, 10, 10, 20, 30]


def test_each_model_says_whether_it_was_protected(database, tmp_path):
    project = shop(tmp_path, database, [positive("orders", severity="warn")])
    spoil(database)
    raw = "select * from {{ source('raw', 'raw_orders') }}"
    cleans = "delete from {{ this }} where amount < 0"
    spoils = {"sql": "update {{ this }} set amount = -1; commit", "transaction": False}
    later = generic("has_child", "relationships", column_name="id", to="ref('child')", field="id")
    add_model(project, "shown", raw, [positive("shown")], materialized="view")
    add_model(project, "untested", raw)
    add_model(project, "cleaned", raw, [positive("cleaned")], post_hook=cleans)
    add_model(
        project,
        "meddled",
        f"{raw} where amount > 0",
        [positive("meddled")],
        post_hook=spoils if database.engine == "postgres" else spoils | {"sql": "update {{ this }} set amount = -1"},
    )
    add_model(project, "parent", raw, [later, generic("has_id", "not_null", column_name="id")])
    add_model(project, "child", "select * from {{ ref('parent') }} where id > 1")
    add_model(project, "misspelt", raw, [generic("typo", "not_null", column_name="amuont")])
    add_model(project, "broken", "select nothing from {{ ref('untested') }}", [positive("broken")])

    run = dq_build(project)

    assert run.status == 2
    assert {name: (one["build"], one["protection"], one["protection_gap"]) for name, one in models(run).items()} == {
        "orders": ("built", "full", None),
        "revenue": ("built", "full", None),
        "shown": ("built", "none", "it is a view, which has no earlier rows to keep"),
        "untested": ("built", "none", "it has no test"),
        "cleaned": ("built", "full", None),
        "meddled": (
            "built",
            "partial",
            "a hook or its materialization may change it after the commit, so it was tested again",
        ),
        "parent": ("built", "partial", "a test also reads a model that is built after it"),
        "child": ("held back", "full", None),
        "misspelt": ("held back", "full", None),
        "broken": ("failed", None, None),
    }
    found = statuses(project)
    assert [found[name] for name in ("cleaned_positive", "meddled_positive", "has_child", "typo")] == [
        "pass",
        "fail",
        "fail",
        "error",
    ]
    assert "run `dq-run build --select broken`" in models(run)["broken"]["results"][0]["message"]
    assert database.tables() == {"raw_orders", "orders", "revenue", "shown", "untested", "cleaned", "meddled", "parent"}


def test_tests_of_the_new_version_never_pass_on_the_old_one(postgres, tmp_path):
    """They run while the new version still has another name."""
    project = shop(tmp_path, postgres, [])
    raw, bad = "select * from {{ source('raw', 'raw_orders') }}", "where amount < 0"
    for name in ("qualified", "hidden", "catalog"):
        add_model(project, name, raw)
    project.write("tests/by_name.sql", "select * from {{ ref('qualified') }} where qualified.amount < 0")
    project.write("tests/by_function.sql", "-- {{ ref('hidden') }}\nselect * from negative() as id")
    postgres.execute(
        f"create function negative() returns setof integer language plpgsql as 'begin return query select id from hidden {bad}; end'"
    )
    project.write(
        "tests/by_catalog.sql",
        "select 1 from information_schema.columns where table_name = '{{ ref('catalog').name }}' and column_name = 'secret'",
    )
    assert project.dbt("build").status == 0
    spoil(postgres)
    postgres.execute("alter table raw_orders add column secret text")

    run = dq_build(project)

    assert {name: one["status"] for name, one in run.results.items() if name.startswith("by_")} == dict.fromkeys(
        ("by_name", "by_function", "by_catalog"), "fail"
    )
    assert [amounts(postgres, name) for name in ("qualified", "hidden", "catalog")] == [[10, 20, 30]] * 3


def test_a_test_cannot_commit_its_model_and_a_unit_test_comes_first(database, tmp_path):
    project = shop(tmp_path, database)
    project.write(
        "tests/commits.sql", "{% do run_query('select 1; commit') %} select 1 from {{ ref('orders') }} where false"
    )
    add_model(project, "doubled", "select amount * 3 as amount from {{ source('raw', 'raw_orders') }}")
    given = [{"input": "source('raw', 'raw_orders')", "rows": [{"amount": 1}]}]
    unit = {"name": "doubles", "model": "doubled", "given": given, "expect": {"rows": [{"amount": 2}]}}
    project.write("models/units.yml", {"unit_tests": [unit]})
    spoil(database)

    assert dq_build(project).status == 1
    assert statuses(project) == HELD | {"commits": "pass", "doubles": "fail", "doubled": "skipped"}
    assert database.tables() == {"raw_orders"}


def test_a_python_model_is_held_back(duck, tmp_path):
    project = shop(tmp_path, duck, [])
    for name, kind in (("whole", "table"), ("growing", "incremental"), ("new", "incremental")):
        project.write(f"models/{name}.py", "def model(dbt, session):\n    return dbt.ref('orders').to_arrow_table()\n")
        entry = {"name": name, "config": {"materialized": kind}, "data_tests": [positive(name)]}
        project.write(f"models/{name}.yml", {"models": [entry]})
    assert project.dbt("build", "--exclude", "new").status == 0
    spoil(duck)

    assert dq_build(project).status == 1
    assert [amounts(duck, name) for name in ("whole", "growing")] == [[10, 20, 30]] * 2
    assert duck.tables() == {"raw_orders", "orders", "revenue", "whole", "growing"}

    again = dq_run("gate", "--report", project.folder / "target/run_results.json", "--format", "json")
    assert [(models(again)[name]["build"], models(again)[name]["published_rows"]) for name in ("whole", "new")] == [
        *(("held back", 3), ("held back", None))
    ]


def test_dbts_options_are_taken(duck, tmp_path):
    project = shop(tmp_path, duck, materialized="incremental")
    assert project.dbt("build").status == 0
    profiles = {"other": {"target": "dev", "outputs": {"dev": duck.target}}}
    project.write("profiles.yml", profiles)

    run = dq_build(project, "-f", "-s", "orders", "revenue", "--exclude-resource-type", "test", "--profile", "other")

    assert (run.status, statuses(project)) == (0, {"orders": "success", "revenue": "success"})
    assert amounts(duck) == [10, 20, 30]
    assert models(run)["orders"]["protection_gap"] == "a test was skipped or not selected"
    misspelt = dq_build(project, "--select", "orders", "revenu", "--profile=other")
    assert (misspelt.status, "--select revenu matches nothing" in misspelt.err) == (2, True)


def test_a_hook_that_fails_leaves_no_verdict_but_the_run_is_stored(duck, tmp_path):
    project = shop(tmp_path, duck, project_config={"on-run-end": "select nothing"})

    run = dq_build(project, "--persist")

    assert (run.status, "shop-on-run-end-0 failed" in run.err) == (2, True)
    assert duck.scalar("select count(*) from dv_ops.quality_result") == 2


@pytest.mark.parametrize("hook", ["SQL", "{% if execute %}{{ run_query('SQL') }}{% endif %}"])
def test_the_error_of_a_hook_quotes_no_row(duck, tmp_path, hook):
    duck.execute("create table people as select 'ann@example.com' as email")
    project = shop(tmp_path, duck, project_config={"on-run-end": hook.replace("SQL", "select email::int from people")})

    for run in (dq_build(project), dq_run("test", project.folder)):
        assert (run.status, "failed: Could not convert string." in run.err) == (2, True)
        assert "ann@" not in run.out + run.err


def test_a_dbt_that_cannot_load_the_guard_builds_nothing(duck, tmp_path):
    project = shop(tmp_path, duck)
    project.parse()
    wrapper = tmp_path / "wrapped"
    wrapper.write_text(f'#!/bin/sh\nunset PYTHONPATH\nexec {project.command[0]} "$@"\n')
    wrapper.chmod(0o755)

    run = dq_build(project, "--dbt", wrapper)

    assert (run.status, "does not load dq's plugin" in run.err) == (2, True)
    assert duck.tables() == {"raw_orders"}


@pytest.mark.slow
def test_without_the_guarantee_it_says_once_that_a_failing_model_is_published(duck, tmp_path):
    project = on_dbt("2", shop(tmp_path, duck))
    duck.execute("create table raw_orders as select 4 as id, -5 as amount")

    run = dq_build(project, "--format", "text", "--persist")

    assert run.status == 1
    assert "orders: 1 test failed, but it is published; 1 model skipped" in run.out
    assert (run.out + run.err).count("Not protected, because dq holds models back only with dbt 1.10 to 1.12") == 1
    assert "model orders" in run.err or "model main.orders" in run.err
    assert trust(duck)["orders"] == "broken"


def test_gate_judges_and_stores_the_artifacts_of_a_dbt_that_ran_elsewhere(database, tmp_path):
    project = shop(tmp_path / "shop", database)
    spoil(database)
    add_model(project, "broken", "select nothing")
    project.dbt("build")
    artifacts = (project.folder / "target").rename(tmp_path / "downloaded")
    report = ("gate", "--report", artifacts / "run_results.json", "--format", "json")

    run, again = (dq_run(*report, "--persist", "--history", database.url) for _ in range(2))

    assert (run.status, again.status) == (2, 2)
    assert run.json["run_id"] == json.loads((artifacts / "run_results.json").read_text())["metadata"]["invocation_id"]
    assert {name: (one["build"], one["status"]) for name, one in models(run).items()} == {
        "orders": ("built", "fail"), "revenue": ("skipped", "skip"), "broken": ("failed", "error"),
    }  # fmt: skip
    assert database.scalar("select count(*) from dv_ops.quality_run") == 1
    (artifacts / "manifest.json").unlink()
    assert "manifest.json" in dq_run(*report).err
