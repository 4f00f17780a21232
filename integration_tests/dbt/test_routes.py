"""Which tests stay out of dbt in projects that ask for columns, override macros or hold faulty tests."""

import json
import re

import pytest

from dq_runner.dbt.measurement import Measurer, RuleSettings
from dq_runner.dbt.parser import parse
from dq_runner.dbt.project import Project, target_of
from dq_runner.dbt.routes import LeftToDbt, Router
from dq_runner.engines import engine_of
from dq_runner.macros.host import MacroHost, open_host
from dq_runner.settings.options import DbtOptions
from integration_tests.dbt import random_tests
from integration_tests.dbt.support import dq_test, on_dbt, run_results, versions, with_manifest
from integration_tests.dbt_project import DbtProject, InProcessProject, generic

COLUMN_TESTS = """
{% test described(model) %}
select 1 as n where 1 = 0
{% for c in adapter.get_columns_in_relation(model) %}
-- {{ [c.name, c.column, c.quoted, c.dtype, c.data_type, c.char_size] | join("|") }}
-- {{ [c.is_string(), c.is_number(), c.is_integer(), c.is_float(), c.is_numeric(), c.is_string() and c.string_size()] }}
{% endfor %}
{% endtest %}

{% test sized(model) %}
select 1 as n where 1 = 0
{% for c in adapter.get_columns_in_relation(model) %}-- {{ [c.numeric_precision, c.numeric_scale, c.literal(1)] }}
{% endfor %}
{% endtest %}

{% test filled(model) %}
{% if execute and not (model is mapping and model.get('metadata', {}).get('type', '').endswith('Relation'))
    or model.is_cte %}{{ exceptions.raise_compiler_error("not a table") if execute }}{% endif %}
select * from {{ model }} where 1 = 0
{% for name in adapter.get_columns_in_relation(model) | map(attribute="quoted") %} or {{ name }} is null{% endfor %}
{% endtest %}
"""
TYPES = (
    'id integer, "Mixed Case" varchar(9), note text, loose varchar, code char(2), price numeric(8, 2), any_size numeric, '
    "big bigint, ratio double precision, small real, flag boolean, day date, moment timestamptz, tags integer[], u uuid"
)
WITHOUT_DATABASE = """
{% macro ref() %}
{% do return(builtins.ref(*varargs, version=kwargs.get("version")).include(database=false)) %}
{% endmacro %}
"""
OBSERVER = """
{% materialization test, default %}
    {% set result = dbt.materialization_test_default() %}
    {% do run_query("insert into observed values ('" ~ model.name ~ "')") %}
    {% do adapter.commit() %}
    {{ return(result) }}
{% endmaterialization %}
"""
"""It has the outline of Elementary's."""


def ways(run):
    """The numbers of tests in a scan, in a query of their own and in dbt."""
    return [int(count) for count in re.search(r"tests?: (\d+) .*, (\d+) .*, (\d+) in dbt", run.err).groups()]


def compiled(project):
    results = json.loads((project.folder / "target/run_results.json").read_text())["results"]
    return {one["unique_id"].split(".")[2]: one["compiled_code"].strip() for one in results}


def parsed_from(project):
    return parse(Project(project.folder, options=DbtOptions(manifest=project.folder / "target/manifest.json")))


def reasons(parsed, host):
    """Why each test is left to dbt, or None."""
    routes = Router(parsed, host.engine).plan(list(parsed.manifest.data_tests.values()), host)
    return {one.test["name"]: one.reason if isinstance(one, LeftToDbt) else None for one in routes}


def with_columns(project):
    project.database.execute(f"create table wide ({TYPES})", "insert into wide (id) values (1), (2)")
    project.write("macros/tests.sql", COLUMN_TESTS)
    project.sources({"wide": [generic(name, name) for name in ("described", "sized", "filled")]})
    project.dbt("test")
    return project


@pytest.fixture(scope="module")
def asking(engine, new_database, tmp_path_factory):
    return with_columns(DbtProject(tmp_path_factory.mktemp("shop"), new_database(engine), install=False))


def test_a_tests_macros_get_the_columns_that_dbt_gives_them(asking):
    by_dbt = compiled(asking)

    run = dq_test(asking, *with_manifest(asking), "--format", "json")

    assert ways(run) == [1, 2, 0]
    assert run_results(asking) == {"described": ("pass", 0), "sized": ("pass", 0), "filled": ("fail", 2)}
    assert compiled(asking) == by_dbt
    assert by_dbt["described"].count("--") == 30


@pytest.mark.parametrize("version", versions("1.10", "2")[1:])
def test_other_versions_of_dbt_give_the_same_columns(version, duck, tmp_path):
    project = with_columns(on_dbt(version, DbtProject(tmp_path, duck, install=False)))
    by_dbt = next(tmp_path.glob("target/compiled/**/described*.sql")).read_text().strip()

    parsed = parsed_from(project)
    with open_host(target_of(parsed.project)) as host:
        routes = Router(parsed, host.engine).plan(list(parsed.manifest.data_tests.values()), host)

    assert [one.rendered.sql.strip() for one in routes if one.test["name"] == "described"] == [by_dbt]


def test_columns_are_read_in_the_open_transaction_and_again_for_each_plan(asking):
    parsed = parsed_from(asking)
    filled = [test for test in parsed.manifest.data_tests.values() if test["name"] == "filled"]
    with open_host(target_of(parsed.project), writable=True) as host:
        router = Router(parsed, host.engine, is_within_dbt=True)
        (before,) = router.plan(filled, host)
        host.engine.end_transaction()
        host.engine.execute("begin; drop table wide")
        (missing,) = router.plan(filled, host)
        host.engine.execute("create table wide as select 1 as fresh")
        (after,) = router.plan(filled, host)
        assert host.engine.rows("select fresh from wide") == [(1,)]
        host.engine.end_transaction()
        (stale,) = Measurer(host, parsed.manifest, RuleSettings({}, {}), 1).run([after])

    assert before.rendered.sql.count(" is null") == 15
    assert missing.reason.endswith('"wide", which only dbt can tell')
    assert after.rendered.sql.split()[-4:] == ["or", '"fresh"', "is", "null"]
    assert stale.reason == "asks for the columns of a table that has changed since"


def test_the_projects_own_way_to_list_columns_is_left_to_dbt(asking):
    parsed = parsed_from(asking)
    name = f"{asking.database.engine}__get_columns_in_relation"
    parsed.manifest.macros[f"macro.shop.{name}"] = {"name": name, "package_name": "shop", "macro_sql": ""}
    with open_host(target_of(parsed.project)) as host:
        assert set(reasons(parsed, host).values()) == {f"uses shop's own {name}"}


def test_a_ref_without_the_database_shares_the_scan(database, tmp_path):
    project = DbtProject(tmp_path, database, install=False)
    project.write("macros/tests.sql", WITHOUT_DATABASE + COLUMN_TESTS)
    project.write("models/orders.sql", "select 1 as id union all select null union all select 7")
    tests = [
        generic("present", "not_null", column_name="id"),
        generic("known", "accepted_values", {"where": "id > 0"}, column_name="id", values=[1]),
        generic("once", "unique", column_name="id"),
        generic("filled", "filled"),
    ]
    project.write("models/models.yml", {"models": [{"name": "orders", "data_tests": tests}]})
    built = project.dbt("build")

    run = dq_test(project, *with_manifest(project), "--format", "json")

    assert ways(run) == [4, 0, 0]
    assert run_results(project) == {
        "present": ("fail", 1),
        "known": ("fail", 1),
        "once": ("pass", 0),
        "filled": ("fail", 1),
    }
    assert compiled(project) == {name: built.nodes[name]["compiled_code"].strip() for name in run.results}
    assert f'from "{database.default_schema}"."orders"' in compiled(project)["present"]


def test_only_the_tests_that_the_engine_refuses_leave_a_scan(database, tmp_path):
    database.execute(
        "create table orders as select n as id, case when n = 2500 then 'x' else '1' end as late, 'x' as early "
        "from generate_series(1, 3000) as series (n)"
    )
    faulty = {5: "nope > 0", 30: "cast(early as integer) > 0", 31: "id = 'x'", 77: "cast(late as integer) > 1"}
    tests = [generic(f"t{n}", "rows_where", condition=faulty.get(n, f"id <= {n}")) for n in range(80)]
    tests.append(generic("t80", "rows_where", {"where": "cast(late as integer) > 0"}, condition="id > 0"))
    project = DbtProject(tmp_path, database, install=False)
    project.write("macros/tests.sql", random_tests.MACROS)
    project.sources({"orders": tests})
    project.parse()

    run = dq_test(project, *with_manifest(project), "--format", "json")

    errors = {f"t{n}": ("error", None) for n in (*faulty, 80)}
    assert run_results(project) == {f"t{n}": ("fail" if n else "pass", n) for n in range(80)} | errors
    assert ways(run) == [76, 0, 5]


def test_a_materialization_that_only_observes_gets_the_tests_with_failures(duck, tmp_path):
    duck.execute("create table orders as select 1 as id, null as note", "create table observed (name text)")
    flag = {"require_explicit_package_overrides_for_builtin_materializations": False}
    project = DbtProject(tmp_path, duck, install=False, flags=flag)
    project.write("dbt_packages/elementary/dbt_project.yml", {"name": "elementary", "version": "0.25.0"})
    project.write("dbt_packages/elementary/macros/test.sql", OBSERVER)
    project.sources({"orders": [generic(name, "not_null", column_name=name) for name in ("id", "note")]})
    project.parse()

    run = dq_test(project, *with_manifest(project), "--format", "json")

    assert (ways(run), run_results(project)) == ([1, 0, 1], {"id": ("pass", 0), "note": ("fail", 1)})
    assert duck.rows("select name from observed") == [("note",)]

    def planned(*macros):
        parsed = parsed_from(project)
        for package, source in macros:
            macro = parsed.manifest.macros["macro.elementary.materialization_test_default"]
            macro = macro | {"package_name": package, "macro_sql": source}
            parsed.manifest.macros[f"macro.{package}.materialization_test_default"] = macro
        with open_host(target_of(parsed.project)) as host:
            route = Router(parsed, host.engine).plan(list(parsed.manifest.data_tests.values()), host)[0]
        return route.reason if isinstance(route, LeftToDbt) else route.if_failing

    meddling = OBSERVER.replace("adapter.commit()", "store_result('main', none)")
    assert planned(("elementary", meddling)) == "is run by elementary's own materialization_test_default"
    assert planned(("other", OBSERVER)) == "is run by other's own materialization_test_default"
    project.write("dbt_project.yml", {"name": "shop", "version": "1.0.0", "profile": "shop"})
    project.parse()
    assert planned(("other", OBSERVER)) is None  # without the flag, dbt passes over a package's
    calling = "{% materialization test, default %}\n{{ return(elementary.materialization_test_default()) }}\n"
    assert planned(("shop", calling + "{% endmaterialization %}")) == "has failures, of which Elementary keeps samples"
    assert planned(("shop", OBSERVER)) == "is run by shop's own materialization_test_default"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "configs"),
    [
        (
            {
                "type": "snowflake",
                "account": "none",
                "user": "u",
                "password": "p",
                "database": "d",
                "warehouse": "small",
            },
            {"snowflake_warehouse": "large", "query_tag": "nightly"},
        ),
        (
            {"type": "bigquery", "method": "oauth-secrets", "token": "none", "project": "p"},
            {"reservation": "projects/p/reservations/r", "job_execution_timeout_seconds": 5},
        ),
    ],
    ids=["snowflake", "bigquery"],
)
def test_a_test_with_a_session_of_its_own_is_left_to_dbt(target, configs, tmp_path):
    """dbt only parses here, and no connection is opened."""
    project = InProcessProject(tmp_path, target | {"schema": "s"}, install=False)
    tests = [generic(name, "not_null", {name: value}, column_name="id") for name, value in configs.items()]
    usual = {"snowflake_warehouse": "small", "query_group": "of another engine"}
    project.sources({"orders": [*tests, generic("usual", "not_null", usual, column_name="id")]})
    project.parse()
    parsed = parsed_from(project)
    host = MacroHost(engine_of(target_of(parsed.project)))

    assert reasons(parsed, host) == {name: f"has a {name} of its own" for name in configs} | {"usual": None}

    parsed.manifest.macros["macro.shop.set_query_tag"] = {
        "name": "set_query_tag",
        "package_name": "shop",
        "macro_sql": "",
    }
    assert reasons(parsed, host)["usual"] == ("is run by shop's own set_query_tag" if "query_tag" in configs else None)
