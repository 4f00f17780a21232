"""Every case of every rule type, through the runner's macro calls and as hand-written tests under dbt."""

import pytest

from integration_tests.conformance.cases import (
    IDS,
    as_dbt_test,
    cases_for,
    cases_for_dbt,
    check_on,
    load_cases,
    write_catalog,
)
from integration_tests.dbt.support import HAVE_DBT_RUN_EVERY_TEST
from integration_tests.rule_cases import CASES, ERROR_CASES
from tests.support import dq_run

EVERY_CASE = [pytest.param(name, marks=pytest.mark.needs(*case.needs)) for name, case in CASES.items()]
CASES_FOR_SLOW_ENGINES = [name for name in list(CASES)[::6] if name not in ERROR_CASES]


@pytest.fixture(scope="module")
def loaded(engine, new_database):
    database = new_database(engine)
    load_cases(database, cases_for(database))
    return database


@pytest.fixture(scope="module")
def by_runner(loaded, tmp_path_factory):
    catalog = write_catalog(tmp_path_factory.mktemp("catalog"), cases_for(loaded))
    return dq_run("measure", catalog, *loaded.arguments, "--format", "json").results


def cases_under_dbt(database):
    """Where each query is slow, every sixth case. `database` may also be an engine's class."""
    cases = cases_for_dbt(database)
    return {name: case for name, case in cases.items() if not database.is_slow or name in CASES_FOR_SLOW_ENGINES}


def has_results_under_dbt(engine):
    """dq-run cannot reach a database in this process through dbt, so there the results are read from history."""
    return not engine.is_in_process or engine.gaps.keys().isdisjoint({"history", "quick history"})


def case_under_dbt(name):
    return pytest.param(name, marks=pytest.mark.needs(only_if=lambda engine: name in cases_under_dbt(engine)))


@pytest.fixture(scope="module")
def by_dbt(loaded, tmp_path_factory):
    tests = {IDS[name]: [as_dbt_test(IDS[name], case.rule)] for name, case in cases_under_dbt(loaded).items()}
    project = loaded.project(tmp_path_factory.mktemp("project"))
    project.sources(tests)
    if not loaded.is_in_process:
        project.write("macros/in_dbt.sql", HAVE_DBT_RUN_EVERY_TEST)
        return dq_run("measure", project.folder, "--format", "json").results
    project.dbt("test", "--vars", "{dq_history: true, dq_run_id: cases, dq_values: true}")
    return dq_run(
        "history", "show", "--history", "SHOP", *loaded.arguments, "--run", "cases", "--format", "json"
    ).results


@pytest.mark.parametrize("name", EVERY_CASE)
def test_a_case_under_the_runner(name, loaded, by_runner):
    check_on(loaded, name, by_runner[IDS[name]])


@pytest.mark.needs("dbt", only_if=has_results_under_dbt)
@pytest.mark.parametrize("name", [case_under_dbt(name) for name in CASES])
@pytest.mark.slow_on("duckdb")
def test_a_case_under_dbt(name, loaded, by_dbt):
    check_on(loaded, name, by_dbt[IDS[name]])


def test_the_runner_measured_each_case_and_wrote_nothing(loaded, by_runner):
    assert len(by_runner) == len(cases_for(loaded))
    assert_nothing_was_written(loaded)


@pytest.mark.needs("dbt", only_if=has_results_under_dbt)
@pytest.mark.slow_on("duckdb")
def test_dbt_measured_each_case_and_wrote_nothing(loaded, by_dbt):
    assert len(by_dbt) == len(cases_under_dbt(loaded))
    assert_nothing_was_written(loaded)


def assert_nothing_was_written(database):
    assert database.scalar("select count(*) from parents") == 3
    assert "copied" not in database.tables()
