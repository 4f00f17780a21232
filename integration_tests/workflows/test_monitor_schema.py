"""Which tables `monitor` takes, and with which settings: of its options, of a schema, and of dq.yml."""

import pytest

import dq_runner
from dq_runner.macros.public_holidays import public_holidays
from dq_runner.workflows import monitor as workflow
from tests.support import dq_run

AS_OF = ("--as-of", "2024-06-15")
USUAL = {"time_field": "auto", "bucket": "day", "sensitivity": "normal", "look_back": 2, "values": "findings"}
DAYS = "select date '2024-06-14' - cast(n % 20 as integer) as day, n as id from generate_series(0, 999) as g (n)"
FILE = """
monitor: {sensitivity: low}
tables:
  orders:
    owners: [checkout@example.com]
    rules:
      - {type: range, field: id, max: 5}
      - {id: watch, type: monitor, time_field: day, lag: 0 hours}
  imports:
    rules: [{type: monitor, skip: loaded by hand}]
  refunds:
    rules: [{type: not_null, field: id}]
"""


@pytest.fixture
def parameters(monkeypatch):
    """Those that the last run gave each table's monitor."""
    seen, measure = {}, workflow.measure_tables

    def noting(report, work, past):
        seen.clear()
        seen.update({subject.key: subject.rules[0].parameters for subject in work.subjects})
        return measure(report, work, past)

    monkeypatch.setattr(workflow, "measure_tables", noting)
    return seen


def monitor(database, *more, **place):
    return dq_run("monitor", *database.arguments, *AS_OF, "--format", "json", *more, **place)


def rules(done):
    return {one["key"]: [result["rule_id"] for result in one["results"]] for one in done.json["subjects"]}


def shop(database, folder):
    database.execute(*(f"create table {name} as {DAYS}" for name in ("orders", "imports", "refunds")))
    (folder / "dq.yml").write_text(FILE)


def test_only_the_parameters_that_are_given_reach_the_rule(duck, tmp_path, parameters):
    duck.execute(f"create table t as {DAYS}")
    (tmp_path / "dq.yml").write_text("timezone: Asia/Tokyo\nkey: [other]")
    monitor(duck, "--table", "t", "--dry-run", cwd=tmp_path, env={"DQ_TIMEZONE": "Asia/Tokyo", "DQ_KEY": "other"})
    assert parameters == {"t": USUAL}

    calendar = ("--lag", "1 day", "--timezone", "Europe/Paris", "--holidays", "US, 2024-12-24", "--holidays", "gb-eng")
    monitor(duck, "--table", "t", "--dry-run", *calendar, "--key", "id", "--key", "day")
    given = {"lag": "1 day", "timezone": "Europe/Paris", "holidays": ["US", "2024-12-24", "gb-eng"]}
    assert parameters == {"t": USUAL | given | {"key": ["id", "day"]}}

    dq_runner.monitor(connect=duck.target["path"], schema="main", bucket="month", holidays=["FR"], dry_run=True)
    assert parameters == {"main.t": USUAL | {"bucket": "month", "holidays": ["FR"], "allow_empty": True}}


def test_a_countrys_holidays_include_the_days_that_are_observed():
    assert {"2021-07-04", "2021-07-05", "2022-11-24"} <= set(public_holidays("us", [2021, 2022]))
    assert set(public_holidays("GB-eng", [2024])) - set(public_holidays("GB", [2024])) == {"2024-04-01", "2024-08-26"}
    assert [public_holidays(code, [2024]) for code in ("XX", "GB-XX", "GB-", "MON", "", "2024-01-01")] == [None] * 6


def test_a_schema_gives_each_kind_of_relation_once(postgres, parameters):
    postgres.execute(
        "create schema other",
        "create table paid (day date, id int) partition by range (day)",
        "create table paid_old partition of paid for values from (minvalue) to ('2024-06-01') partition by hash (id)",
        "create table paid_old_all partition of paid_old for values with (modulus 1, remainder 0)",
        "create table other.paid_new partition of paid for values from ('2024-06-01') to (maxvalue)",
        f"insert into paid {DAYS}",
        f"create table events as {DAYS}",
        "create table clicks () inherits (events)",
        "create view shown as select * from events",
        "create materialized view kept as select * from events",
        "create materialized view waiting as select * from events with no data",
        "create extension file_fdw",
        "create server files foreign data wrapper file_fdw",
        "create foreign table outside (id int) server files options (filename '/dev/null')",
        "create table tmp_1 (id int)",
    )
    done = monitor(postgres, "--schema", "public", "--exclude-table", "TMP_*", "--exclude-table", "evnts")
    assert list(rules(done)) == [f"public.{name}" for name in ("events", "kept", "outside", "paid", "shown")]
    assert [one["key"] for one in done.json["subjects"] if one["results"][0]["status"] == "error"] == []
    assert done.json["notices"] == [
        "public.waiting is left out: it is a materialized view that has not been populated.",
        "public.events counts as one table, so its partitions and child tables are left out: clicks.",
        "public.paid counts as one table, so its partitions and child tables are left out: paid_old, paid_old_all.",
        "--exclude-table TMP_* leaves out public.tmp_1.",
        "--exclude-table evnts matches none of the tables to monitor. Did you mean 'events'?",
    ]
    assert list(rules(monitor(postgres, "--schema", "other"))) == ["other.paid_new"]
    assert list(rules(monitor(postgres, "--schema", "other", "--table", "public.paid"))) == ["public.paid"]
    assert parameters == {"public.paid": USUAL}


def test_history_is_left_out_and_a_users_table_of_such_a_name_is_not(duck):
    duck.execute(f"create table t as {DAYS}", "create schema lab", f"create table lab.quality_result as {DAYS}")
    assert list(rules(monitor(duck, "--schema", "lab", "--persist", "--history-schema", "main"))) == [
        "lab.quality_result"
    ]
    done = monitor(duck, "--schema", "main")
    assert list(rules(done)) == ["main.t"]
    assert done.json["notices"][0].startswith("dq's own history is left out: quality_acknowledgements, ")

    done = monitor(duck, "--schema", "lab", "--exclude-table", "*")
    assert (done.status, done.err.splitlines()[0]) == (2, "Error: There is nothing to monitor: no table is left.")


def test_a_table_takes_its_monitor_from_dq_yml(database, tmp_path, parameters):
    shop(database, tmp_path)
    schema, written = database.default_schema, {"time_field": "day", "lag": "0 hours"}

    done = monitor(database, "--schema", schema, cwd=tmp_path)
    assert rules(done) == {"orders": ["watch"], f"{schema}.refunds": ["monitor"]}
    assert parameters == {"orders": written, f"{schema}.refunds": USUAL | {"sensitivity": "low", "allow_empty": True}}
    assert done.json["notices"][1:] == ["imports is left out, as its monitor has `skip`: loaded by hand."]

    monitor(database, "--table", f"{schema}.ORDERS", "--lag", "1 day", "--bucket", "day", cwd=tmp_path)
    assert parameters == {"orders": written | {"lag": "1 day", "bucket": "day"}}
    assert rules(monitor(database, cwd=tmp_path)) == {"orders": ["watch"]}
    assert rules(monitor(database, tmp_path / "dq.yml")) == {"orders": ["watch"]}


def test_the_schema_of_dq_yml_adds_to_its_monitors_and_gives_way_to_what_is_named(duck, tmp_path):
    shop(duck, tmp_path)
    duck.execute("create schema lab", f"create table lab.t as {DAYS}")
    (tmp_path / "dq.yml").write_text(FILE.replace("sensitivity: low", "schema: lab"))
    (tmp_path / "nightly.yml").write_text("tables: {refunds: {rules: [{type: monitor, time_field: day}]}}")

    def taken(*more):
        return sorted(rules(monitor(duck, *more, cwd=tmp_path)))

    assert taken() == taken("dq.yml") == ["lab.t", "orders"]
    assert taken("--table", "refunds") == ["refunds"]
    assert taken("nightly.yml") == ["nightly/refunds"]


def test_monitor_and_gate_share_a_monitors_history_and_keep_the_other_rules(duck, tmp_path):
    shop(duck, tmp_path)
    dq_run("gate", *duck.arguments, *AS_OF, "--persist", cwd=tmp_path)
    statuses = "select subject_key, rule_id, status from dv_ops.quality_rule_status order by 1, 2"
    before = duck.rows(statuses)

    assert monitor(duck, "--persist", cwd=tmp_path).status == 0

    assert ("orders", "id_range", "fail") in before
    assert duck.rows(statuses) == before
    assert duck.rows("select count(*) from dv_ops.quality_decision") == [(0,)]
    assert duck.rows(
        "select count(distinct (subject_key, rule_id, metric_key, place_key)), count(distinct quality_run_id) "
        "from dv_ops.quality_bucket"
    ) == [(1, 2)]


@pytest.mark.parametrize(
    ("rule", "arguments", "status", "said"),
    [
        ("{type: monitor}", (), 0, "The monitor of t has no `time_field`, so the table is compared as a whole"),
        ("{type: monitr}", ("--table", "t"), 2, "dq.yml, line 1: The rule type 'monitr' is unknown."),
        ("{type: not_null, field: id}", (), 2, "has a monitor. Give one the rule"),
        ("{type: monitor}", ("--select", "t"), 2, "--select is for a dbt project."),
    ],
)
def test_what_may_not_be_meant_is_said(rule, arguments, status, said, duck, tmp_path):
    duck.execute(f"create table t as {DAYS}")
    (tmp_path / "dq.yml").write_text(f"tables: {{t: {{rules: [{rule}]}}}}")
    done = monitor(duck, *arguments, cwd=tmp_path)
    assert said in done.err + done.out
    assert status == 0 or done.status == status
