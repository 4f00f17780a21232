"""No pass, acknowledgement or baseline speaks for more than it has seen."""

import json
import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from dq_runner import api
from dq_runner.history.decisions import Finding, decide
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.history.support import by_id, counts, fill, history_of, measure, options
from integration_tests.rule_cases import create
from tests import hop
from tests.support import write_json

PRESENT = hop.rule("present", "NOT_NULL", "x")
UNSTORED = {"persist": False}


def test_an_acknowledgement_covers_its_own_finding_alone(duck, tmp_path):
    def rules(limit):
        hop.record(
            tmp_path,
            "t",
            PRESENT,
            hop.rule("segment", "NOT_NULL", "x", groupBy="country"),
            hop.rule("deeper", "STATISTIC", "y", statistic="max", max="1", groupBy="country"),
            hop.rule("side", "STATISTIC", "z", statistic="max", min="10", max="20"),
            hop.rule("edited", "MAX_ROW_COUNT", max=limit),
        )

    def covered(history=UNSTORED, **more):
        return [result.rule_id for result in measure(tmp_path, duck, history, **more).results if result.acknowledged]

    duck.execute(
        *create("t", "id int, country text, x int, y int, z int", [(1, "DE", None, 2, 25), (2, "FR", 1, 1, 25)])
    )
    rules("0")
    names = list(by_id(measure(tmp_path, duck)))
    for name in names:
        decide(history_of(duck), "ack", Finding(name), "known")
    assert covered(None, less=api.ReadLess("id")) == names
    assert covered(where="id = 1") == []
    assert "present" not in covered(less=api.ReadLess(sample=99.999))
    duck.execute("insert into t values (3, 'DE', null, 1, 25)")
    assert covered(less=api.ReadLess("id")) == ["deeper", "side"]
    duck.execute("delete from t where id = 3", "update t set x = nullif(id, 2), y = 2 * y * y - 1, z = 9")
    rules("1")
    assert covered() == ["present"]


def test_a_saved_report_loses_acknowledgements_that_have_ended(duck, tmp_path):
    fill(duck, 3, nulls=1)
    hop.record(tmp_path / "rules", "t", PRESENT)
    measure(tmp_path / "rules", duck)
    decide(history_of(duck), "ack", Finding("present"), "known", datetime.now(UTC) + timedelta(1))
    document = measure(tmp_path / "rules", duck).document()

    def gate(**history):
        saved = str(write_json(tmp_path / f"{uuid.uuid4()}.json", document))
        return api.gate(report=saved, options=options(duck, UNSTORED | history)).exit_status

    assert [gate(), gate(connection=duck.url)] == [0, 0]
    decide(history_of(duck), "revoke", Finding("present"))
    assert gate(connection=duck.url) == 1
    document["subjects"][0]["results"][0]["acknowledged"]["expires_at"] = "2020-01-01T00:00:00+00:00"
    assert gate() == 1


def test_baselines_are_kept_apart_and_roles_need_only_select_and_insert(postgres, tmp_path):
    fill(postgres, 9)
    fill(postgres, 1, table="other")
    hop.record(tmp_path, "t", hop.rule("steady", "ROW_COUNT_DELTA", maxChange="0"))
    trials = [{}, {"table": "other"}, {"where": "'DE' = 'DE'"}, {"where": "'DE' = 'FR'"}]
    assert [measure(tmp_path, postgres, **trial).status for trial in trials] == ["skip"] * 4

    role = f"dq_{uuid.uuid4().hex[:12]}"
    postgres.execute(f"create role {role} login", f"grant select on t to {role}")
    limited = replace(postgres, url=postgres.url.replace("//dq@", f"//{role}@"))
    unread = measure(tmp_path, limited, UNSTORED).results[0]
    assert unread.status == "error"
    assert "permission denied" in unread.message
    tables = postgres.scalar(
        "select string_agg('dv_ops.' || tablename, ', ') from pg_tables where schemaname = 'dv_ops'"
    )
    postgres.execute(f"grant usage on schema dv_ops to {role}", f"grant select, insert on {tables} to {role}")
    assert measure(tmp_path, limited).status == "pass"
    assert counts(postgres, "run") == [5]


def test_a_dbt_project_and_the_runner_share_a_history_in_another_database(duck, new_database, tmp_path):
    ops = new_database("duckdb")
    duck.execute("create table t as select 'hunter2' as x")
    duck.target["attach"] = [{"path": ops.url, "alias": "ops"}]
    project = DbtProject(tmp_path, duck, vars={"dq_history_database": "ops"})
    project.sources({"t": [generic("steady", "dq.row_count_delta", max_change=0)]})
    project.write("tests/own.sql", "{{ config(tags=['dq']) }} select 1 from t where cast(x as integer) > 0")
    kept = ("--vars", json.dumps({"dq_history": True}))

    project.dbt("test", *kept)
    emptied = project.dbt("build", "--empty", "--select", "steady", *kept)
    duck.execute("insert into t values ('1')")
    unstored = by_id(api.measure([str(project.folder)]))

    assert "not stored in history" in emptied.log
    assert counts(ops, "run") == [1]
    assert unstored["steady"].status == "fail"
    message = ops.scalar("select message from dv_ops.quality_result where rule_id = 'own'")
    assert "Could not convert string" in message
    assert "hunter2" not in message
