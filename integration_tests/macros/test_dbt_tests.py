"""How dq's tests behave among dbt's own features. One `dbt build` serves most of the assertions."""

import json

import pytest

from integration_tests.dbt.support import HAVE_DBT_RUN_EVERY_TEST
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.engines import counting_passes
from integration_tests.rule_cases import create
from tests.support import dq_run

LONG = "m" * 59
STORE = {"store_failures": True}
MIXED = [
    {"id": "positive", "type": "range", "field": "x", "min": 2},
    {"id": "present", "type": "not_null", "field": "x", "severity": "warning"},
    {"id": "many", "type": "min_row_count", "min": 9, "severity": "info"},
]
SLOW = {"postgres": "select pg_sleep(600)", "duckdb": "select * from range(1000000000000) t (n) where hash(n) = 1"}


def listed(name, *tests, **more):
    return {"name": name, "data_tests": list(tests), **more}


@pytest.fixture(scope="module")
def project(engine, new_database, tmp_path_factory):
    database = new_database(engine)
    database.execute(
        *create("nulls", "x integer", [None] * 40),
        *create("few", "x integer", [1, 2, None]),
        *create("texts", "x varchar(20)", ["{{ 2*3 }}", "{% x", "{# y", "6"]),
        *create("berths", '"Berth" varchar(3)', ["a", None]),
        *create("children", "ref integer, state varchar(3)", [(1, "on"), (8, "on"), (9, "off")]),
    )
    sets = {
        "keys": [{"id": "key-present", "type": "not_null"}, {"id": "key-unique", "type": "unique"}],
        "linked": [{"id": "linked", "type": "references", "field": "ref", "to": "ref('parent')", "to_field": "x"}],
    }
    project = DbtProject(tmp_path_factory.mktemp("shop"), database, vars={"dq_rule_sets": sets, "floor": 2})
    berth = {"name": "Berth", "quote": True, "data_tests": [generic("berth", "dq.not_null")]}
    sources = [
        listed(
            "nulls",
            generic("limited", "dq.not_null", STORE | {"limit": 5}, column_name="x"),
            generic("under_both", "dq.not_null", {"warn_if": ">40", "error_if": ">50"}, column_name="x"),
            generic("between", "dq.not_null", {"warn_if": ">10", "error_if": ">50"}, column_name="x"),
            generic("over_both", "dq.not_null", {"warn_if": ">1", "error_if": ">=40"}, column_name="x"),
            generic("only_warns", "dq.not_null", {"severity": "warn"}, column_name="x"),
            generic("no_limit", "dq.not_null", {"limit": 0}, column_name="x"),
            generic("own_count", "dq.not_null", {"fail_calc": "count(*)", "error_if": ">2"}, column_name="x"),
            generic("stock", "not_null", column_name="x"),
            generic("stock_unique", "unique", column_name="x"),
        ),
        listed(
            "few",
            generic("mixed", "dq.rules", STORE, rules=MIXED),
            generic("soft", "dq.rules", rules=MIXED[1:], lifecycle="post_update"),
            generic("from_var", "dq.range", column_name="x", min="{{ var('floor') }}", dimension="accuracy"),
            generic("stored_pass", "dq.range", STORE, column_name="x", min=0),
            generic("stored_query", "dq.sql_assertion", STORE, sql="select x * 10 as y from ${schemaTable} where x > 1"),
            generic("from_set", "dq.rules", rule_sets=[{"name": "keys", "field": "x"}]),
            generic("no_set", "dq.rules", rule_sets=["kyes"]),
            generic("slow", "dq.sql_assertion", {"severity": "warn"}, sql=SLOW[engine], queryTimeoutSeconds=0.3),
            generic("part_broken", "dq.rules", rules=[
                {"id": "bad-sql", "type": "row_condition", "condition": "nope > 1"},
                {"id": "bad-type", "type": "rang"},
                {"id": "still-seen", "type": "range", "field": "x", "max": 0},
            ]),
        ),
        listed("texts", generic("braces", "dq.allowed_values", STORE, column_name="x", values=["6"])),
        listed("berths", columns=[berth]),
        listed(
            "children",
            generic("filtered", "dq.references", {"where": "state = 'on'"}, column_name="ref", to="ref('parent')", to_field="x"),
            generic("to_ephemeral", "dq.references", STORE, column_name="ref", to="ref('fleeting')", to_field="x"),
            generic("set_with_ref", "dq.rules", rule_sets="linked"),
        ),
    ]  # fmt: skip
    project.write(
        "models/sources.yml", {"sources": [{"name": "raw", "schema": database.default_schema, "tables": sources}]}
    )
    project.write("seeds/seeded.csv", "x,y\n1,a\n,b\n")
    project.write("models/parent.sql", "{{ config(materialized='table') }} select 1 as x union all select null")
    project.write(
        "models/inner_one.sql", "{{ config(materialized='ephemeral') }} select x from {{ ref('parent') }} -- end"
    )
    project.write("models/fleeting.sql", "{{ config(materialized='ephemeral') }} select * from {{ ref('inner_one') }}")
    project.write(f"models/{LONG}a.sql", "select cast(null as integer) as x")
    project.write(f"models/{LONG}b.sql", "select cast(null as integer) as x union all select null")
    snapshot = {
        "name": "snapped",
        "relation": "source('raw', 'texts')",
        "config": {"unique_key": "x", "strategy": "check", "check_cols": "all"},
    }
    project.write(
        "snapshots/snapped.yml",
        {"snapshots": [snapshot | {"data_tests": [generic("on_snapshot", "dq.max_row_count", max=3)]}]},
    )
    unnamed = [{"name": "x", "data_tests": [{"dq.not_null": {"config": STORE}}]}]
    models = [
        listed("fleeting", generic("ephemeral", "dq.not_null", STORE, column_name="x"),
               generic("ephemeral_rows", "dq.statistic", statistic="count", min=2, max=2)),
        listed(f"{LONG}a", columns=unnamed),
        listed(f"{LONG}b", columns=unnamed),
    ]  # fmt: skip
    project.write(
        "models/models.yml",
        {"models": models, "seeds": [listed("seeded", generic("on_seed", "dq.not_null", column_name="x"))]},
    )
    return project


@pytest.fixture(scope="module")
def built(project):
    assert project.dbt("build", "--exclude-resource-type", "test").status == 0
    return project.dbt("test")


def stored(project, name, columns="*"):
    return project.database.rows(f'select {columns} from {project.database.default_schema}_dbt_test__audit."{name}"')


OUTCOMES = {
    "limited": ("fail", 40),
    "under_both": ("pass", 0),
    "between": ("warn", 40),
    "over_both": ("fail", 40),
    "only_warns": ("warn", 40),
    "no_limit": ("error", None),
    "own_count": ("error", None),
    "stock": ("fail", 40),
    "stock_unique": ("pass", 0),
    "mixed": ("fail", 3),
    "soft": ("warn", 2),
    "from_var": ("fail", 1),
    "stored_pass": ("pass", 0),
    "stored_query": ("fail", 1),
    "from_set": ("fail", 1),
    "no_set": ("error", None),
    "slow": ("error", None),
    "part_broken": ("error", None),
    "braces": ("fail", 3),
    "berth": ("fail", 1),
    "filtered": ("fail", 1),
    "to_ephemeral": ("fail", 2),
    "set_with_ref": ("fail", 1),
    "ephemeral": ("fail", 1),
    "ephemeral_rows": ("pass", 0),
    "on_seed": ("fail", 1),
    "on_snapshot": ("fail", 1),
}


def test_outcomes(built):
    assert {name: built.outcome(name) for name in OUTCOMES} == OUTCOMES


def test_a_failure_reads_like_a_sentence(built):
    assert "dq FAIL source.shop.raw.few x [from_var]: 1 of 2 rows is below 2" in built.log
    assert "dq WARN source.shop.raw.few [many]: the row count is 3; expected at least 9" in built.log


def test_a_broken_rule_hides_no_other(built):
    assert "[still-seen]: 2 of 2 rows are above 0" in built.log
    assert "[bad-sql]: The rule could not be evaluated" in built.nodes["part_broken"]["message"]
    assert "[bad-type]: The rule type 'rang' is unknown. Did you mean 'RANGE'?" in built.nodes["part_broken"]["message"]
    assert "no rule set 'kyes'" in built.nodes["no_set"]["message"]


def test_stored_failures_are_the_real_rows(project, built):
    assert stored(project, "limited", "dq_failures, x") == [(40, None)] * 5
    assert sorted(stored(project, "braces", "x")) == [("{# y",), ("{% x",), ("{{ 2*3 }}",)]
    assert sorted(stored(project, "mixed", "dq_rule_id, x")) == [("many", None), ("positive", 1), ("present", None)]
    assert sorted(stored(project, "to_ephemeral", "ref")) == [(8,), (9,)]
    assert stored(project, "stored_query", "y") == [(20,)]
    assert stored(project, "stored_pass", "x") == []


def test_long_names_keep_their_failures_apart(project, built):
    nodes = json.loads((project.folder / "target/manifest.json").read_text())["nodes"].values()
    aliases = [
        node["alias"]
        for node in sorted(nodes, key=lambda node: node["name"])
        if node["name"].startswith(f"dq_not_null_{LONG}")
    ]
    assert [(len(alias) <= 63, len(stored(project, alias))) for alias in aliases] == [(True, 1), (True, 2)]


def test_tags(project, built):
    nodes = json.loads((project.folder / "target/manifest.json").read_text())["nodes"].values()
    tags = {node["name"]: set(node["tags"]) for node in nodes}
    assert tags["from_var"] == {"dq", "dq_range", "dq_accuracy", "dq_pre_update"}
    assert tags["on_seed"] == {"dq", "dq_not_null", "dq_completeness", "dq_post_update"}
    assert tags["soft"] == {"dq", "dq_not_null", "dq_min_row_count", "dq_completeness", "dq_post_update"}
    assert tags["from_set"] == {"dq", "dq_not_null", "dq_unique", "dq_completeness", "dq_uniqueness", "dq_pre_update"}


def test_dbts_own_tests_are_left_alone(project, built):
    nodes = json.loads((project.folder / "target/manifest.json").read_text())["nodes"].values()
    stock = [node for node in nodes if node["name"].startswith("stock")]
    assert [
        (
            node["tags"],
            node["config"]["fail_calc"],
            "dq_" in node["compiled_code"].replace(project.database.target.get("dbname", "?"), ""),
        )
        for node in stock
    ] == [([], "count(*)", False)] * 2


def test_the_runner_agrees_with_dbt(project, built):
    gate = dq_run("gate", project.folder, "--format", "json")

    results = {result["rule_id"]: result for subject in gate.json["subjects"] for result in subject["results"]}
    single = OUTCOMES.keys() & results.keys()
    assert gate.status == 2
    assert len(single) == 21
    assert {name: results[name]["status"] for name in single} == {name: OUTCOMES[name][0] for name in single}
    assert results["still-seen"]["status"] == "fail"
    assert results["bad-sql"]["status"] == "error"
    assert results["berth"]["field"] == "Berth"
    assert results["limited"]["failed_rows"] == 40
    assert len(project.database.rows(results["ephemeral"]["failed_rows_sql"])) == 1
    if project.database.engine == "postgres":
        assert "cancelled at the time limit of 0.3 s" in results["slow"]["message"]
        assert project.database.scalar("select count(*) from pg_stat_activity where wait_event = 'PgSleep'") == 0


def test_only_selected_rules_are_measured_and_compiling_reads_nothing(postgres, tmp_path):
    postgres.execute(*create("few", "x integer", [1, 2, None]))
    project = DbtProject(tmp_path, postgres)
    rules = [
        generic("wanted", "dq.range", column_name="x", min=2),
        generic("other", "dq.row_condition", condition="1 / (x - 1) > 0"),
    ]
    project.sources({"few": rules})

    with counting_passes(postgres, "few", 3) as compiling:
        assert project.dbt("compile").status == 0
    with counting_passes(postgres, "few", 3) as testing:
        tested = project.dbt("test", "--select", "tag:dq_range")
    postgres.execute("update few set x = 5")

    assert compiling == [0]
    assert testing == [1]
    assert "other" not in tested.nodes
    assert tested.outcome("wanted") == ("fail", 1)
    assert project.dbt("retry").outcome("wanted") == ("pass", 0)


def test_the_others_go_on_when_the_scanning_node_dies(duck, tmp_path):
    """On DuckDB, nothing can catch a failure in a subquery."""
    duck.execute(*create("texts", "x varchar", ["1", "no", None]))
    project = DbtProject(tmp_path, duck)
    fatal = generic("fatal", "dq.row_condition", condition="cast(x as integer) in (select 1)")
    project.sources(
        {"texts": [fatal, *(generic(f"length_{n}", "dq.max_length", column_name="x", max=n) for n in range(6))]}
    )

    project.write("macros/in_dbt.sql", HAVE_DBT_RUN_EVERY_TEST)

    gate = dq_run("gate", project.folder, "--format", "json")

    assert gate.status == 2
    assert {name: result["failed_rows"] for name, result in gate.results.items()} == {
        "fatal": None, "length_0": 2, "length_1": 1, "length_2": 0, "length_3": 0, "length_4": 0, "length_5": 0,
    }  # fmt: skip


def test_exit_statuses_for_a_dbt_project(duck, tmp_path):
    duck.execute(*create("few", "x integer", [1, None]))
    project = DbtProject(tmp_path, duck)
    project.sources({"few": [generic("stock", "not_null", column_name="x")]})
    nothing = dq_run("gate", project.folder, "--no-all-tests")
    project.sources({"few": [generic("present", "dq.not_null", column_name="x")]})
    project.write("models/off.sql", "{{ config(enabled=false) }} select 1 as x")
    project.write("models/off.yml", {"models": [listed("off", generic("unwanted", "dq.not_null", column_name="x"))]})
    closed = dq_run("gate", project.folder)
    project.sources({"few": [generic("nowhere", "dq.references", column_name="x", to="ref('typo')")]})
    broken = dq_run("gate", project.folder)

    assert nothing.status == 2
    assert closed.status == 1
    assert broken.status == 2
    assert "Nothing was selected" in nothing.err
    assert "1 of 2 rows is null" in closed.out
    assert "the test nowhere names a table that is missing" in broken.err
