"""`dq-run build` either holds a failing model back, or says that it is published."""

import pytest

from integration_tests.dbt_build.support import amounts, dq_build, shop, spoil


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
