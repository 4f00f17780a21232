"""History knows what dbt has built, so a table is trusted only for tests that ran on it as it is now."""

import shutil
import sys
import uuid

import pytest

from integration_tests.dbt.support import on_dbt, trust, versions
from integration_tests.dbt_project import DbtProject, generic
from tests import hop
from tests.support import dq_run

pytestmark = pytest.mark.slow


def shop(database, folder, version=None):
    """`orders` casts the source's texts to numbers, `totals` is built from it, and `notes` has no test."""
    project = on_dbt(
        version, DbtProject(folder, database, vars={"dq_history": True}, models={"shop": {"+materialized": "table"}})
    )
    database.execute("create table loaded as select '1' as id")
    project.sources({"loaded": []})
    project.write("models/orders.sql", "select cast(id as integer) as id from {{ source('raw', 'loaded') }}")
    project.write("models/totals.sql", "select count(*) as n from {{ ref('orders') }}")
    project.write("models/notes.sql", "select 1 as id")
    orders = [generic("once", "unique", column_name="id"), generic("present", "dq.not_null", column_name="id")]
    totals = [generic("counted", "not_null", column_name="n")]
    project.write(
        "models/tests.yml",
        {"models": [{"name": "orders", "data_tests": orders}, {"name": "totals", "data_tests": totals}]},
    )
    return project


def reasons(database):
    """Why each table that is `partial` is so, by its name without the schema."""
    rows = database.rows("select table_name, reason from dv_ops.quality_table_status where trust = 'partial'")
    return {name.rpartition(".")[2]: reason.partition(": ")[2] for name, reason in rows}


def last_builds(database):
    rows = database.rows(
        "select subject_key, build from dv_ops.quality_subject_detail where build is not null and quality_run_id = "
        "(select quality_run_id from dv_ops.quality_run_detail order by started_at desc limit 1)"
    )
    return {key.rpartition(".")[2]: build for key, build in rows}


def test_a_model_that_fails_to_build_is_broken_until_it_is_built_again(database, tmp_path):
    project = shop(database, tmp_path)
    project.dbt("build")
    assert trust(database) == {"orders": "trusted", "totals": "trusted", "notes": "unknown"}
    assert database.rows("select rule_id from dv_ops.quality_result where rule_type = 'DBT_BUILD'") == []

    database.execute("update loaded set id = 'Jane Doe'")
    assert project.dbt("build").status == 1
    assert last_builds(database) == {"orders": "failed", "totals": "skipped", "notes": "built"}
    assert trust(database) == {"orders": "broken", "totals": "partial", "notes": "unknown"}
    cause = {"duckdb": "could not convert string", "postgres": "invalid input syntax for type integer"}[database.engine]
    advice = "dbt's log has the whole error. fix it, then run `dbt build --select orders`."
    assert database.rows(
        "select rule_id, status, lower(message) from dv_ops.quality_result where rule_type = 'DBT_BUILD'"
    ) == [("build", "error", f"dbt could not build the model: {cause}. {advice}")]
    assert database.rows("select success from dv_ops.quality_run order by measured_at") == [(True,), (False,)]

    database.execute("update loaded set id = '2'")
    project.dbt("retry")
    assert trust(database) == {"orders": "trusted", "totals": "trusted", "notes": "unknown"}


@pytest.mark.parametrize("version", versions("2"))
def test_a_run_leaves_the_jobs_id_to_its_tests(duck, tmp_path, version):
    project, job = shop(duck, tmp_path, version), {"DQ_RUN_ID": "nightly"}
    project.dbt("build")
    project.dbt("run", env=job)
    assert trust(duck) == {"orders": "partial", "totals": "partial", "notes": "unknown"}

    project.dbt("test", env=job)
    assert duck.rows("select quality_run_id from dv_ops.quality_run order by measured_at")[1:] == [("nightly",)]
    assert trust(duck) == {"orders": "trusted", "totals": "trusted", "notes": "unknown"}

    project.dbt("build", "--select", "orders", env=job)
    assert trust(duck) == {"orders": "trusted", "totals": "trusted", "notes": "unknown"}

    project.dbt("build", "--select", "orders", env=job)  # a repeat, so its build is stored and its tests are not
    assert trust(duck) == {"orders": "partial", "totals": "trusted", "notes": "unknown"}
    assert duck.rows("select subject_key from dv_ops.quality_decision") == []


def test_each_command_of_a_job_is_stored_once(duck, tmp_path, monkeypatch):
    project, job = shop(duck, tmp_path), {"DQ_RUN_ID": "nightly"}
    limit = {"loaded_at_field": "now()", "freshness": {"error_after": {"count": 1, "period": "day"}}}
    tables = [{"name": "loaded", "config": limit, "data_tests": [generic("given", "not_null", column_name="id")]}]
    project.write("models/sources.yml", {"sources": [{"name": "raw", "schema": "main", "tables": tables}]})
    duck.execute("insert into loaded values ('1')")
    runs = """
        select d.quality_run_id = 'nightly', labels_json, count(*), count(case when status = 'fail' then 1 end)
        from dv_ops.quality_run_detail as d join dv_ops.quality_result using (quality_run_id)
        group by d.quality_run_id, labels_json, started_at order by started_at
    """

    project.dbt("test", "--select", "given", env=job)
    assert reasons(duck) == {"loaded": "its freshness has not been checked"}

    checked = project.dbt("source", "freshness", env=job)
    assert "History has another command under the run id nightly, so this one is stored as" in checked.log
    assert trust(duck)["loaded"] == "trusted"
    assert "already in history, and was not stored again" in project.dbt("source", "freshness", env=job).log

    project.dbt("build", "--select", "orders", env=job)
    monkeypatch.setattr(sys, "argv", ["dbt", "retry"])  # from which dbt takes its command line
    project.dbt("retry", env=job)
    duck.execute("delete from orders where rowid = 1")
    project.dbt("retry", env=job)

    label = '{"dq_run_id": "nightly"}'
    assert duck.rows(runs) == [
        (True, "{}", 1, 0),
        (False, label, 1, 0),
        (False, label, 2, 1),
        (False, label, 1, 1),
        (False, label, 1, 0),
    ]
    assert duck.rows("select rule_id from dv_ops.quality_open_findings") == []


@pytest.mark.parametrize("version", versions("2"))
def test_a_build_outdates_the_views_and_the_tests_that_read_it(duck, tmp_path, version):
    project = shop(duck, tmp_path, version)
    project.write("models/passed_on.sql", "{{ config(materialized='ephemeral') }} select * from {{ ref('orders') }}")
    project.write("models/seen.sql", "{{ config(materialized='view') }} select * from {{ ref('passed_on') }}")
    project.write("models/seen_again.sql", "{{ config(materialized='view') }} select * from {{ ref('seen') }}")
    project.write("models/lines.sql", "select 1 as id")
    tests = {name: [generic(f"{name}_id", "not_null", column_name="id")] for name in ("seen", "seen_again", "lines")}
    tests["lines"].append(generic("ordered", "relationships", column_name="id", to="ref('orders')", field="id"))
    project.write("models/more.yml", {"models": [{"name": name, "data_tests": own} for name, own in tests.items()]})
    outdated = "dbt built a table that it or its tests read after some of its rules last ran"
    project.dbt("run")
    project.dbt("test")
    assert reasons(duck) == {}

    project.dbt("build", "--select", "orders")  # which runs `ordered` too
    assert reasons(duck) == {"seen": outdated, "seen_again": outdated}

    project.dbt("run", "--select", "orders")
    project.dbt("test", "--select", "seen", "once", "present")
    assert reasons(duck) == {"seen_again": outdated, "lines": outdated}
    assert {name for name, word in trust(duck).items() if word == "trusted"} == {"orders", "totals", "seen"}


def test_a_build_ends_no_finding_of_a_source_whose_test_reads_it(duck, tmp_path):
    project = shop(duck, tmp_path)
    limit = {"loaded_at_field": "timestamp '2020-01-01'", "freshness": {"error_after": {"count": 1, "period": "day"}}}
    tests = [generic("noted", "relationships", column_name="id", to="ref('notes')", field="id")]
    tables = [{"name": "loaded", "config": limit, "data_tests": tests}]
    project.write("models/sources.yml", {"sources": [{"name": "raw", "schema": "main", "tables": tables}]})
    project.dbt("source", "freshness")
    project.dbt("run", "--select", "notes")

    assert last_builds(duck) == {"notes": "built", "loaded": "input built"}
    assert duck.rows("select rule_id from dv_ops.quality_open_findings") == [("source_freshness",)]


def test_a_command_that_only_builds_succeeds_where_it_cannot_write_history(postgres, tmp_path):
    project, role = shop(postgres, tmp_path), f"dq_{uuid.uuid4().hex[:12]}"

    def warning(*options):
        done = project.dbt("run", "--select", "notes", "--warn-error", *options)
        assert done.status == 0, done.log
        return done.log.partition("dq: these builds are not stored, because ")[2].partition(". ")[0]

    assert warning() == "there is no history in dv_ops yet"
    assert postgres.rows("select 1 from pg_namespace where nspname = 'dv_ops'") == []

    project.dbt("build")
    postgres.execute("update dv_ops.quality_format set version = 2")
    assert warning() == "the history in dv_ops has format 2, and this dq writes format 3"
    assert postgres.rows("select version from dv_ops.quality_format") == [(2,)]

    postgres.execute(
        "update dv_ops.quality_format set version = 3",
        f"create role {role} login",
        f"grant all on schema {postgres.default_schema} to {role}",
        f"alter table notes owner to {role}",
    )
    project.write("profiles.yml", {"shop": {"target": "dev", "outputs": {"dev": postgres.target | {"user": role}}}})
    assert warning() == "this role may not write to the history in dv_ops"
    assert postgres.scalar("select count(*) from dv_ops.quality_run_detail") == 1

    postgres.execute(
        f"grant usage on schema dv_ops to {role}", f"grant select, insert on all tables in schema dv_ops to {role}"
    )
    assert warning("--vars", "{dq_create_history: false}") == ""
    assert last_builds(postgres) == {"notes": "built"}


def test_a_clone_under_dbt_2_takes_trust_and_mends_no_build(duck, tmp_path):
    project = shop(duck, tmp_path / "shop", "2")
    project.dbt("build")
    state = shutil.copytree(project.folder / "target", tmp_path / "state")
    project.write("models/notes.sql", "select missing")
    project.dbt("run", "--select", "notes")

    project.dbt("clone", "--state", state, "--select", "totals", "notes")
    assert last_builds(duck) == {"totals": "cloned", "notes": "cloned"}
    assert trust(duck) == {"orders": "trusted", "totals": "partial", "notes": "broken"}


def test_a_failed_build_ends_with_its_table(duck, tmp_path):
    project = shop(duck, tmp_path)
    project.dbt("build")
    for name in ("totals", "notes"):
        project.write(f"models/{name}.sql", "select missing")
    project.dbt("run")
    tables = "select table_name, trust from dv_ops.quality_table_status where table_name not like '%orders' order by 1"
    assert duck.rows(tables) == [("main.notes", "broken"), ("main.totals", "broken")]

    project.write("models/totals.sql", "{{ config(materialized='ephemeral') }} select 1 as n")
    project.write("models/notes.sql", "{{ config(schema='moved') }} select 1 as id")
    project.dbt("build")
    assert duck.rows(tables) == [("main.notes", "broken"), ("main_moved.notes", "unknown")]

    retired = dq_run("history", "retire", project.folder, "--table-key", "here/main.notes")
    assert retired.status == 0, retired.err
    project.dbt("build")
    assert duck.rows(tables) == [("main_moved.notes", "unknown")]
    assert duck.rows("select subject_key, trust from dv_ops.quality_subject_status order by 1") == [
        ("model.shop.orders", "trusted"),
        ("model.shop.totals", "trusted"),
    ]
    assert duck.scalar("select count(*) from dv_ops.quality_decision") == 2


def test_each_command_that_replaces_a_table_says_so(duck, tmp_path):
    project = shop(duck, tmp_path)
    project.write("seeds/codes.csv", "id\n1\n")
    config = {"unique_key": "id", "strategy": "check", "check_cols": "all"}
    project.write("snapshots/kept.yml", {"snapshots": [{"name": "kept", "relation": "ref('codes')", "config": config}]})
    project.write("tests/first.sql", "select 1 as n where false")
    project.dbt("test", "--select", "first")  # which creates history
    project.dbt("seed")
    assert last_builds(duck) == {"codes": "built"}
    project.dbt("snapshot")
    assert last_builds(duck) == {"kept": "built"}

    project.dbt("build", "--empty", "--select", "orders", "totals")
    project.dbt("compile")
    assert last_builds(duck) == {"orders": "built", "totals": "built"}
    assert duck.scalar("select count(*) from dv_ops.quality_result") == 1

    project.dbt("test")
    assert duck.rows("select subject_key from dv_ops.quality_decision") == []

    duck.execute("update loaded set id = 'Jane Doe'")
    project.dbt("build", "--fail-fast", "--select", "orders+")
    assert last_builds(duck) == {"orders": "failed", "totals": "skipped"}


def test_a_finding_ends_when_a_models_last_test_is_removed(duck, tmp_path):
    project = shop(duck, tmp_path)
    duck.execute("insert into loaded values ('1')")
    project.dbt("build")
    assert trust(duck)["orders"] == "broken"

    totals = {"name": "totals", "data_tests": [generic("counted", "not_null", column_name="n")]}
    project.write("models/tests.yml", {"models": [totals]})
    project.dbt("build")
    assert trust(duck) == {"orders": "unknown", "totals": "trusted", "notes": "unknown"}


def test_a_model_stays_trusted_when_a_rule_file_judges_it_after_its_build(duck, tmp_path):
    project = shop(duck, tmp_path / "dbt")
    hop.record(tmp_path / "rules", "orders", hop.rule("present", "NOT_NULL", "id"))
    for _ in range(2):
        project.dbt("build")
        gate = dq_run("gate", tmp_path / "rules", "--connect", duck.url, "--persist", "--environment", "dev")
        assert gate.status == 0
        judged = "select trust, subjects from dv_ops.quality_table_status where table_name = 'main.orders'"
        assert duck.rows(judged) == [("trusted", 2)]


def test_a_build_outdates_the_test_of_an_ephemeral_model_that_reads_it(duck, tmp_path):
    project = shop(duck, tmp_path)
    project.write("models/recent.sql", "{{ config(materialized='ephemeral') }} select * from {{ ref('orders') }}")
    project.write("tests/positive.sql", "select * from {{ ref('recent') }} where id < 0")
    found = []
    for command in (("build",), ("run", "--select", "orders"), ("test",)):
        project.dbt(*command)
        found += duck.rows("select trust from dv_ops.quality_subject_status where subject_key = 'model.shop.recent'")
    assert found == [("trusted",), ("partial",), ("trusted",)]
