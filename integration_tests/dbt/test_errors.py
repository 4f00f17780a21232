"""What history keeps of the errors that dbt reports: their kind, and no row's value."""

import pytest

from integration_tests.dbt.support import dq_test, with_manifest
from integration_tests.dbt_project import DbtProject

pytestmark = pytest.mark.slow

PEOPLE = "{{ source('raw', 'people') }}"
READ_A_NAME = (
    f"-- {PEOPLE}\n{{% set who = run_query('select who from ' ~ source('raw', 'people'))[0][0] if execute else '' %}}\n"
)
ERRORS = {
    "raised": (
        READ_A_NAME + "{{ exceptions.raise_compiler_error('No tariff for ' ~ who) if execute }}",
        "an error in its Jinja, whose text may quote a row",
    ),
    "pivoted": (READ_A_NAME + f'select "{{{{ who }}}}" from {PEOPLE}', "column ... does not exist"),
    "called": (READ_A_NAME + "select {{ who }}(1)", "function ... does not exist"),
    "as_table": (f"select 1 as n from {PEOPLE} where cast(who as regclass) is null", "relation ... does not exist"),
    "as_role": (
        f"select 1 as n from {PEOPLE} where cast(who as regrole) is null",
        "an error whose text may quote a row",
    ),
    "misspelt": (f"select woh from {PEOPLE}", 'column "woh" does not exist'),
    "undefined": ("select {{ no_such_macro() if execute }}", '"no_such_macro" is undefined'),
}


def test_an_error_names_only_what_the_code_itself_names(postgres, tmp_path):
    postgres.execute("create table people as select 'jane_doe' as who")
    project = DbtProject(tmp_path, postgres, vars={"dq_history": True}, models={"shop": {"+materialized": "table"}})
    project.sources({"people": []})
    for name, (sql, _) in ERRORS.items():
        project.write(f"models/{name}.sql", sql)
        project.write(f"tests/test_{name}.sql", sql)

    tested = project.dbt("test", env={"DQ_RUN_ID": "by dbt"})
    run = dq_test(project, *with_manifest(project), "--run-id", "by dq")

    assert "No tariff for jane_doe" in tested.log
    stored = "select rule_id, message from dv_ops.quality_result where rule_type = 'DBT_TEST' and quality_run_id = '{}'"
    of_tests = {f"test_{name}": f"dbt could not run the test: {said}." for name, (_, said) in ERRORS.items()}
    assert dict(postgres.rows(stored.format("by dbt"))) == of_tests
    by_dq = {name: message.partition(" See ")[0] for name, message in postgres.rows(stored.format("by dq"))}
    assert by_dq == of_tests, run.err

    project.dbt("run")
    assert dict(postgres.rows("select subject_key, message from dv_ops.quality_result where rule_id = 'build'")) == {
        f"model.shop.{name}": f"dbt could not build the model: {said}. "
        f"dbt's log has the whole error. Fix it, then run `dbt build --select {name}`."
        for name, (_, said) in ERRORS.items()
    }
    assert postgres.rows("select 1 from dv_ops.quality_run where infra_errors_json like '%jane%'") == []


def test_dbt_lets_no_secret_variable_into_a_tests_sql(duck, tmp_path):
    project = DbtProject(tmp_path, duck, vars={"dq_history": True})
    project.write("tests/keyed.sql", "select '{{ env_var('DBT_ENV_SECRET_KEY') if execute }}' as key")

    project.dbt("test", env={"DBT_ENV_SECRET_KEY": "hunter2"})
    dq_test(project, *with_manifest(project), env={"DBT_ENV_SECRET_KEY": "hunter2"})

    assert duck.rows("select status, failed_rows_sql, message like '%hunter2%' from dv_ops.quality_result") == [
        ("error", None, False),
        ("error", None, False),
    ]
