"""`dq-run build` beside `dbt build`, on random projects. DQ_BUILD_SEEDS=40 runs more of them."""

import os
from random import Random

import pytest

from integration_tests.dbt_build.random_projects import load_night, random_project, write_seed
from integration_tests.dbt_build.support import dq_build, models, statuses

SEEDS = range(int(os.environ.get("DQ_BUILD_SEEDS", "1")))
ALONE = ("--threads", "1")
"""On DuckDB 2.0, plain dbt can fail when it replaces a table with an index beside another model."""
RELATIONS = {
    "postgres": "select relname, relacl::text, (select count(*) from pg_index where indrelid = c.oid) from pg_class as c "
    "where relkind in ('r', 'v', 'm') and relnamespace = current_schema()::regnamespace",
    "duckdb": "select table_name, table_type, (select count(*) from duckdb_indexes() as i where i.table_name = t.table_name) "
    "from information_schema.tables as t where table_schema = 'main'",
}


def contents(database):
    """Each table's and view's grants or type, number of indexes, and rows."""
    return {
        name: (*more, sorted(database.rows(f"select {'name' if name == 'audit' else 'id, kind, amount'} from {name}")))
        for name, *more in database.rows(RELATIONS[database.engine])
    }


def stored_failures(database):
    schema = f"{database.default_schema}_dbt_test__audit"
    return {name: database.rows(f"select id, amount from {schema}.{name}") for name in database.tables(schema)}


@pytest.mark.parametrize(
    "seed", [*SEEDS, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in (101, 102, 103))]
)
def test_it_does_what_dbt_does_but_publishes_no_failing_model(engine, own_database, tmp_path, seed):
    plain, guarded = own_database(engine), own_database(engine)
    of_dbt, kinds = random_project(tmp_path / "dbt", plain, Random(f"{engine} {seed}"))
    of_dq, _ = random_project(tmp_path / "dq", guarded, random := Random(f"{engine} {seed}"))
    load_night(plain, 1)
    load_night(guarded, 1)

    assert (of_dbt.dbt("build", *ALONE).status, dq_build(of_dq).status) == (0, 0)
    assert statuses(of_dq) == statuses(of_dbt)
    assert (before := contents(guarded)) == contents(plain)

    spoiled = random.choice(
        [name for name, kind in kinds.items() if seed % 3 == 2 or kind not in ("view", "ephemeral")]
    )
    for project in (of_dbt, of_dq):
        load_night(project.database, 2)
        write_seed(project, is_spoiled=spoiled == "prices")
    of_dbt.dbt("build", *ALONE, env={"SPOIL": spoiled})
    run = dq_build(of_dq, env={"SPOIL": spoiled})

    expected, tables = statuses(of_dbt), {name for name, kind in kinds.items() if kind not in ("view", "ephemeral")}
    failed = {name for name, status in expected.items() if status in ("fail", "error")}
    held = {name.partition("_")[0] for name in failed} & tables
    assert statuses(of_dq) == expected | dict.fromkeys(held, "error")
    assert {name for name, model in models(run).items() if model["build"] == "held back"} == held
    assert run.status == (2 if "error" in expected.values() else 1 if failed else 0)
    after, published = contents(guarded), contents(plain)
    assert {name: after[name] for name in held} == {name: before[name] for name in held}
    built = {name for name in tables - held if expected[name] == "success"}
    assert {name: after[name] for name in built} == {name: published[name] for name in built}
    assert published.keys() <= after.keys() <= before.keys()
    assert stored_failures(guarded) == stored_failures(plain)
