"""What a dbt project's results are evidence of, under plain dbt and under the runner."""

import datetime
import uuid

import pytest

from integration_tests.dbt.support import HAVE_DBT_RUN_EVERY_TEST, dq_test, subjects, trust, with_manifest
from integration_tests.dbt_project import DbtProject, generic
from tests.support import dq_run

pytestmark = pytest.mark.slow

ORDERS = "model.shop.orders"
EVIDENCE = """
    select s.subject_key, s.table_key, s.source_tables, s.omitted_rules, s.table_version, r.rule_id, r.rule_key
    from dv_ops.quality_subject_detail as s
    left join dv_ops.quality_result as r on r.quality_run_id = s.quality_run_id and r.subject_key = s.subject_key
    where s.quality_run_id = '{}' and s.subject_key like 'model.%' order by 1, 6
"""


def shop(database, folder):
    database.execute(
        "create table loaded as select 1 as id, date '2024-01-02' as day", "create table other as select 1 as id"
    )
    project = DbtProject(folder, database, vars={"dq_history": True})
    project.sources({"loaded": [], "other": []})
    project.write(
        "models/staged.sql", "{{ config(materialized='ephemeral') }} select * from {{ source('raw', 'loaded') }}"
    )
    project.write("models/orders.sql", "{{ config(materialized='table') }} select * from {{ ref('staged') }}")
    project.write("models/notes.sql", "select * from {{ source('raw', 'other') }}")
    listed = [{"id": "filled", "type": "min_row_count"}, {"id": "small", "type": "max_row_count", "max": 9}]
    tests = [
        generic("once", "unique", column_name="id"),
        generic("known", "accepted_values", column_name="day", values=[datetime.date(2024, 1, 2)]),
        generic("listed", "dq.rules", rules=listed),
    ]
    given = [{"input": "ref('staged')", "format": "sql", "rows": "select 1 as id, current_date as day"}]
    unit_test = {"name": "copies", "model": "orders", "given": given, "expect": {"rows": [{"id": 2}]}}
    project.write("models/orders.yml", {"models": [{"name": "orders", "data_tests": tests}], "unit_tests": [unit_test]})
    project.dbt("run")
    return project


def test_the_hook_and_the_runner_store_the_same_tables_and_rules(database, tmp_path):
    project, schema = shop(database, tmp_path), database.default_schema
    project.dbt("test", env={"DQ_RUN_ID": "by dbt"})
    run = dq_test(project, *with_manifest(project), "--run-id", "by dq", "--format", "json")
    stored = database.rows(EVIDENCE.format("by dbt"))

    assert [row for row in database.rows(EVIDENCE.format("by dq")) if row[5] != "copies"] == stored
    assert {row[:4] for row in stored} == {
        ("model.shop.notes", f"here/{schema}.notes", f"|here/{schema}.other|", ""),
        (ORDERS, f"here/{schema}.orders", f"|here/{schema}.loaded|", ""),
    }
    assert len({result["rule_key"] for result in run.results.values()} - {None}) == 3
    assert subjects(run)["orders"]["table_rows"] == 1
    assert list(subjects(run, "unmeasured")) == ["notes"]
    assert run.json["notices"][-1] == "1 model has no data test: notes."
    assert run.results["copies"]["status"] == "fail"
    assert run.status == 1
    assert trust(database) == {"orders": "trusted", "notes": "unknown"}


def test_a_model_with_only_a_unit_test_is_named_as_untested(duck, tmp_path):
    project = DbtProject(tmp_path, duck, install=False)
    project.write("models/notes.sql", "select 1 as id")
    unit_test = {"name": "is_one", "model": "notes", "given": [], "expect": {"rows": [{"id": 1}]}}
    project.write("models/notes.yml", {"unit_tests": [unit_test]})

    assert dq_test(project, "--format", "json").json["notices"][-1] == "1 model has no data test: notes."


def test_a_table_is_trusted_once_each_of_its_rules_has_run(duck, tmp_path):
    project = shop(duck, tmp_path)
    filtered = dq_run(
        "gate", project.folder, *with_manifest(project), "--id", "once", "--id", "known", "--id", "filled"
    )
    assert filtered.status == 0, filtered.err
    assert trust(duck)["orders"] == "partial"

    selected = dq_test(project, "--select", "once", "--format", "json")
    assert trust(duck)["orders"] == "partial"
    assert len(subjects(selected)["orders"]["omitted_rules"]) == 2
    assert selected.json["unmeasured"] == []

    project.dbt("test", "--select", "listed")
    assert trust(duck)["orders"] == "trusted"

    before = duck.rows("select trust, since, measured_at, stale_at, rules from dv_ops.quality_subject_status")
    alone = dq_test(project, "--select", "test_type:unit", "--format", "json")
    assert alone.status == 1
    assert subjects(alone)["orders"]["has_all_rules"] is False
    assert duck.rows("select trust, since, measured_at, stale_at, rules from dv_ops.quality_subject_status") == before


def test_a_pass_on_the_rows_that_a_policy_shows_is_partial(postgres, tmp_path):
    role = f"dq_{uuid.uuid4().hex[:12]}"
    postgres.execute(
        f"create role {role} login",
        f"grant create on database {postgres.target['dbname']} to {role}",
        "create table hidden as select 7 as id, n from generate_series(1, 10) as n",
        "create table shown as select 1 as id",
        "create view seen with (security_invoker) as select * from hidden",
        "alter table hidden enable row level security",
        "create policy first_row on hidden using (n = 1)",
        f"grant select on hidden, shown, seen to {role}",
    )
    tests = {name: [generic(f"{name}_once", "unique", column_name="id")] for name in ("hidden", "shown", "seen")}
    with_package, without = (
        DbtProject(tmp_path / "with", postgres, vars={"dq_history": True}),
        DbtProject(tmp_path / "without", postgres, install=False),
    )
    for project in (with_package, without):
        project.write("profiles.yml", {"shop": {"target": "dev", "outputs": {"dev": postgres.target | {"user": role}}}})
        project.sources(tests)
    expected = {"hidden_once": ("pass", True), "shown_once": ("pass", False), "seen_once": ("pass", True)}

    assert with_package.dbt("test").status == 0
    assert trust(postgres) == {"hidden": "partial", "shown": "trusted", "seen": "partial"}

    scanned = dq_test(with_package, *with_manifest(with_package), "--format", "json")
    assert {name: (one["status"], one["hides_rows"]) for name, one in scanned.results.items()} == expected
    assert subjects(scanned)["hidden"]["table_rows"] is None

    without.write("macros/own.sql", HAVE_DBT_RUN_EVERY_TEST)
    left = dq_test(without, "--format", "json")
    assert {name: (one["status"], one["hides_rows"]) for name, one in left.results.items()} == expected
    assert "3 in dbt" in left.json["notices"][0]
