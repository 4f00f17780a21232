"""`dq-run build` either holds a failing model back, or says that it is published."""

import pytest

from integration_tests.dbt_build.support import add_model, amounts, dq_build, plain_project, shop, spoil, statuses
from integration_tests.dbt_project import generic


@pytest.mark.needs("dbt", only_if=lambda engine: engine.engine in ("postgres", "snowflake"))
def test_a_failing_model_is_held_back_unless_that_is_a_declared_gap(database, tmp_path):
    project = shop(tmp_path, database)
    assert project.dbt("run", "--select", "orders").status == 0
    spoil(database)

    run = dq_build(project, "--format", "text")

    is_published = "holding back" in database.gaps
    assert (run.status, amounts(database)) == (1, [-5] * is_published + [10, 20, 30])
    assert f"orders: 1 test failed, {'but it is published' if is_published else 'held back'};" in run.out
    assert run.err.count("Not protected, because dq holds models back only on PostgreSQL and DuckDB") == is_published


@pytest.mark.needs("dbt", only_if=lambda engine: engine.engine in ("postgres", "duckdb"))
def test_a_model_is_held_to_the_sizes_of_its_columns_before_it_is_published(database, tmp_path):
    def sized(name, data_type):
        return generic(name, "dq.schema", {}, columns=[{"name": "price", "data_type": data_type}])

    project = plain_project(tmp_path, database, install=True)
    tests = [sized("same", "numeric(10,2)"), sized("other", "numeric(12,4)")]
    add_model(project, "prices", "select cast(1 as numeric(10, 2)) as price", tests)

    assert dq_build(project).status == 1
    assert [statuses(project)[name] for name in ("same", "other")] == ["pass", "fail"]
