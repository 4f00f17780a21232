"""Models whose hooks, grants or clock make the moment of a test matter."""

from integration_tests.dbt_build.support import add_model, amounts, dq_build, models, positive, shop, spoil, statuses
from integration_tests.dbt_project import generic

RAW = "select * from {{ source('raw', 'raw_orders') }}"


def add_test(project, name, model, sql):
    project.write(f"tests/{name}.sql", f"-- {{{{ ref('{model}') }}}}\n{sql}")


def outcomes(run, *names):
    return {name: (models(run)[name]["build"], models(run)[name]["protection"]) for name in names}


def test_tests_see_what_hooks_and_grants_do_after_the_rename(postgres, tmp_path):
    project = shop(tmp_path, postgres, [])
    postgres.execute(
        "create table audit (note text)",
        "create function meddle() returns void language plpgsql as 'begin update meddled set amount = -1; end'",
        "create function negate(regclass) returns void language plpgsql "
        "as $$ begin execute format('update %s set amount = -1', $1); end $$",
        "create procedure purge() language plpgsql as 'begin delete from purged; end'",
    )
    add_model(
        project, "meddled", RAW, [positive("meddled")], post_hook={"sql": "select meddle()", "transaction": False}
    )
    by_name = {"sql": "select negate('{{ this }}'::regclass)", "transaction": False}
    add_model(project, "negated", RAW, [positive("negated")], post_hook=by_name)
    add_model(project, "granted", RAW, grants={"select": ["public"]})
    add_test(
        project,
        "is_private",
        "granted",
        "select 1 from information_schema.table_privileges where table_name = 'granted' and grantee = 'PUBLIC'",
    )
    add_model(project, "keyed", RAW, post_hook="alter table {{ this }} add primary key (id)")
    has_key = "select 1 from pg_index where indrelid = '{{ ref('keyed') }}'::regclass having count(*) = 0"
    add_test(project, "has_key", "keyed", has_key)
    for name, count in (("audited", "0"), ("misaudited", "1")):
        add_model(project, name, RAW, post_hook=f"insert into audit values ('{name}')")
        add_test(project, f"{name}_note", name, f"select 1 from audit where note = '{name}' having count(*) = {count}")
    purges = {"sql": "call purge()", "transaction": False}
    negated = f"select id, -amount as amount from ({RAW}) as raw"
    add_model(project, "purged", negated, [positive("purged")], materialized="incremental", pre_hook=purges)
    add_model(project, "viewed", negated)
    add_test(project, "through_view", "viewed", "select * from dashboard where amount < 0")
    names = ("meddled", "granted", "keyed", "audited", "misaudited", "purged", "viewed")
    postgres.execute(*(f"create table {name} as select * from raw_orders" for name in names))
    postgres.execute("create view dashboard as select * from viewed")

    run = dq_build(project)

    assert outcomes(run, *names) == {
        "meddled": ("built", "partial"),
        "granted": ("held back", "full"),
        "keyed": ("built", "full"),
        "audited": ("built", "full"),
        "misaudited": ("held back", "full"),
        "purged": ("built", "none"),
        "viewed": ("held back", "full"),
    }
    assert [statuses(project)[name] for name in ("meddled_positive", "through_view")] == ["fail", "error"]
    assert [amounts(postgres, name) for name in ("purged", "dashboard")] == [[-30, -20, -10], [10, 20, 30]]
    assert statuses(project)["negated_positive"] == "fail"
    assert postgres.rows("select note from audit") == [("audited",)]


def test_early_commits_the_clock_and_a_skipped_neighbour(database, tmp_path):
    project = shop(tmp_path, database)
    empties = "{% if is_incremental() %} delete from {{ this }} {% endif %}"
    cleans = "vacuum {{ this }}" if database.engine == "postgres" else "checkpoint"
    early = [{"sql": sql, "transaction": False} for sql in (empties, cleans)]
    add_model(project, "vacuumed", RAW, [positive("vacuumed")], materialized="incremental", pre_hook=early)
    commits = f"{empties}; commit; begin"
    add_model(project, "committed", RAW, [positive("committed")], materialized="incremental", pre_hook=commits)
    in_past = generic(
        "in_past", "no_rows_where", condition="loaded_at >= current_timestamp or 'now()' <> 'now' || '()'"
    )
    add_model(project, "stamped", "select now() as loaded_at", [in_past])
    add_model(project, "known", "select * from {{ ref('orders') }}")
    for name, rows in (("orphaned", RAW), ("sound", f"{RAW} where id < 4")):
        has_parent = generic(f"{name}_known", "relationships", column_name="id", to="ref('known')", field="id")
        add_model(project, name, rows, [has_parent])
    database.execute(
        *(f"create table {name} as select * from raw_orders" for name in ("vacuumed", "committed", "known", "orphaned"))
    )
    spoil(database)

    run = dq_build(project, "--threads", "1")

    assert outcomes(run, "vacuumed", "committed", "stamped", "known", "orphaned", "sound") == {
        "vacuumed": ("built", "none"),
        "committed": ("built", "none"),
        "stamped": ("built", "full"),
        "known": ("skipped", None),
        "orphaned": ("held back", "full"),
        "sound": ("built", "full"),
    }
    assert [amounts(database, name) for name in ("vacuumed", "committed")] == [[-5, 10, 20, 30]] * 2
    found = statuses(project)
    assert [found[name] for name in ("committed_positive", "orphaned_known", "sound_known")] == [
        "fail",
        "fail",
        "skipped",
    ]
