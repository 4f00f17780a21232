"""A verdict is about the table that was named, on one state of it, and reached by whatever address psql would take."""

import threading
import uuid

import duckdb
import pytest
import yaml

from dq_runner.connections import from_url
from dq_runner.engines.postgres import Postgres
from dq_runner.macros import host
from integration_tests.dbt.support import HAVE_DBT_RUN_EVERY_TEST
from integration_tests.dbt_project import generic
from tests import hop
from tests.support import dq_run

FILLED = hop.rule("filled", "NOT_NULL", "a")


def measured(*arguments, **more):
    return dq_run("measure", *arguments, "--format", "json", **more)


def in_file(path, *statements):
    with duckdb.connect(path) as connection:
        for statement in statements:
            rows = connection.execute(statement).fetchall()
    return rows


def test_a_file_may_be_named_like_its_schema(tmp_path):
    shop, history = tmp_path / "shop.duckdb", tmp_path / "dv_ops.duckdb"
    in_file(shop, "create schema shop.shop", "create table shop.shop.t as select null::int as a, 1 as b")
    in_file(shop, "create table shop.shop.parents as select 2 as b", "create table t as select 1 as a")
    hop.record(tmp_path / "rules", "t", FILLED, hop.rule("known", "REFERENCES", "b", to="parents"), schema="shop")
    for _ in range(2):
        done = measured(tmp_path / "rules", "--connect", shop, "--persist", "--history", history)
        assert [one["failed_rows"] for one in done.results.values()] == [1, 1]
        assert done.json["notices"] == []
    assert in_file(history, "select is_trusted, rules from dv_ops.dv_ops.quality_subject_status") == [(False, 2)]
    assert dq_run("schema", "harvest", tmp_path / "rules", "--connect", shop, "--history", history).status == 0
    assert in_file(history, "select discovery_status from dv_ops.dv_ops.schema_harvest_subject") == [("OK",)]


@pytest.fixture
def two_databases(tmp_path):
    """The options for a target whose database is DB1, with RAW attached. Only RAW's order has a null and no customer."""
    for name, value in (("DB1", "1"), ("RAW", "null")):
        orders = f"create table S1.ORDERS as select {value}::int as a, 7 as customer"
        customers = f"create table S1.CUSTOMERS as select coalesce({value} + 6, 8) as id"
        in_file(tmp_path / f"{name}.duckdb", "create schema S1", orders, customers)
    target = {
        "type": "duckdb",
        "path": str(tmp_path / "DB1.duckdb"),
        "attach": [{"path": str(tmp_path / "RAW.duckdb")}],
    }
    (tmp_path / "profiles.yml").write_text(yaml.safe_dump({"shop": {"outputs": {"dev": target}}}))
    return "--profiles-dir", tmp_path, "--target", "dev"


def contract(folder, server):
    nulls = {"id": "filled", "metric": "nullValues", "mustBe": 0}
    query = "select count(*) from {object} where customer not in (select id from CUSTOMERS)"
    orders = {
        "name": "ORDERS",
        "properties": [{"name": "a", "quality": [nulls]}],
        "quality": [{"id": "known", "type": "sql", "query": query, "mustBe": 0}],
    }
    document = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "shop", "version": "1", "status": "active"}
    document |= {"servers": [{"server": "prod", **server}], "schema": [orders, {"name": "CUSTOMERS"}]}
    (folder / "shop.odcs.yaml").write_text(yaml.safe_dump(document))
    return folder / "shop.odcs.yaml"


@pytest.mark.parametrize(
    "server",
    [
        {"type": "snowflake", "account": "a", "database": "RAW", "schema": "S1"},
        {"type": "bigquery", "project": "RAW", "dataset": "S1"},
        {"type": "databricks", "catalog": "RAW", "schema": "S1"},
    ],
)
def test_a_contracts_own_database_is_judged(server, two_databases, tmp_path):
    done = measured(contract(tmp_path, server), *two_databases)
    assert {name: one["status"] for name, one in done.results.items()} == {
        "ORDERS_columns": "pass",
        "filled": "fail",
        "known": "fail",
    }
    assert done.json["subjects"][0]["table"] == '"RAW"."S1"."ORDERS"'


def test_a_database_that_is_not_there_is_an_error(two_databases, tmp_path):
    server = {"type": "snowflake", "account": "a", "database": "PROD", "schema": "S1"}
    done = measured(contract(tmp_path, server), *two_databases)
    assert done.json["status"] == "error"
    assert done.json["subjects"][0]["table"] == '"PROD"."S1"."ORDERS"'


@pytest.mark.parametrize(
    ("table", "status"), [("RAW.S1.ORDERS", "fail"), ('"DB1".S1."ORDERS"', "pass"), ("RAWW.S1.ORDERS", "error")]
)
def test_a_given_table_may_have_three_parts(table, status, two_databases, tmp_path):
    rules = contract(tmp_path, {"type": "snowflake", "account": "a", "database": "DB1", "schema": "S1"})
    assert measured(rules, *two_databases, "--table", table).results["filled"]["status"] == status


def test_three_parts_name_the_connections_own_database(postgres, tmp_path):
    postgres.execute('create table "t.1" as select null::int as a')
    hop.record(tmp_path, "t", FILLED)
    for database, status in ((postgres.target["dbname"], "fail"), ("another", "error")):
        done = measured(tmp_path, *postgres.arguments, "--table", f'{database}.public."t.1"')
        assert done.results["filled"]["status"] == status


@pytest.fixture
def reader(postgres):
    """A login that may only select from a table of ten nulls, which has row-level security."""
    role = f"dq_{uuid.uuid4().hex[:12]}"
    postgres.execute(
        f"create role {role} login",
        "create table t as select null::int as a, n from generate_series(1, 10) as n",
        "create table open_table as select 1 as a",
        "create view seen with (security_invoker) as select * from t",
        "alter table t enable row level security",
        f"grant select on t, seen, open_table to {role}",
    )
    return postgres.url.replace("dq@", f"{role}@")


@pytest.mark.parametrize("table", ["t", "seen"])
def test_rows_that_a_policy_hides_earn_no_pass(table, reader, postgres, tmp_path):
    hop.record(tmp_path, table, FILLED)
    done = measured(tmp_path, "--connect", reader, "--persist", "--history", postgres.url)
    assert done.status == 2
    assert done.results["filled"]["status"] == "error"
    assert postgres.rows("select is_trusted from dv_ops.quality_subject_status") == [(False,)]
    assert "sees only part of the table" in postgres.scalar("select message from dv_ops.quality_result")


@pytest.mark.parametrize(("policy", "failed", "counted"), [("n <= 3", 3, "error"), ("true", 10, "pass")])
def test_the_rows_that_a_policy_shows_still_fail(policy, failed, counted, reader, postgres, tmp_path):
    postgres.execute(f"create policy shown on t using ({policy})")
    hop.record(tmp_path, "t", FILLED, hop.rule("few", "MAX_ROW_COUNT", max=10))
    elsewhere = hop.rule("elsewhere", "SQL_ASSERTION", sql="select * from t where n > 10")
    hop.record(tmp_path, "open_table", hop.rule("own", "NOT_NULL", "a"), elsewhere)
    results = measured(tmp_path, "--connect", reader).results
    assert results["filled"]["failed_rows"] == failed
    assert [results[name]["status"] for name in ("few", "elsewhere", "own")] == [counted, counted, "pass"]


def after_each_query(monkeypatch, change):
    """Has another connection change the table between any two of dq's queries."""
    usual = host.MacroHost._try

    def changing(self, *arguments):
        answer = usual(self, *arguments)
        change()
        return answer

    monkeypatch.setattr(host.MacroHost, "_try", changing)


def test_all_rules_see_one_state_of_a_table_that_grows(postgres, tmp_path, monkeypatch):
    postgres.execute(
        "create sequence ids start 1000", "create table t as select n % 200 as a from generate_series(1, 205) as n"
    )
    after_each_query(
        monkeypatch, lambda: postgres.execute("insert into t select nextval('ids') from generate_series(1, 50)")
    )
    distinct, unique = (
        hop.rule("distinct", "MIN_DISTINCT", "a", min_ratio=1),
        hop.rule("unique", "UNIQUE", "a", tolerance="4.8%"),
    )
    hop.record(tmp_path, "t", FILLED, distinct, unique, hop.rule("itself", "RECONCILE", to="t"))
    results = measured(tmp_path, *postgres.arguments).results
    assert [one["status"] for one in results.values()] == ["pass", "fail", "fail", "pass"]
    assert {one["evaluated_rows"] for one in results.values()} == {205}


def test_a_table_that_is_reloaded_meanwhile_does_not_look_empty(postgres, tmp_path, monkeypatch):
    postgres.execute("create table t as select 1 as a")
    usual, done = Postgres.add_query, threading.Event()

    def reloading(self, statement, auto_begin=False):
        if not done.is_set():
            done.set()
            usual(self, "select 1")  # takes the snapshot
            postgres.execute("begin; truncate t; insert into t values (null), (null); commit")
        return usual(self, statement)

    monkeypatch.setattr(Postgres, "add_query", reloading)
    hop.record(tmp_path, "t", FILLED)
    assert measured(tmp_path, *postgres.arguments).results["filled"]["failed_rows"] == 2


def test_under_dbt_a_rule_takes_all_its_numbers_from_one_statement(postgres, tmp_path):
    """The view has 5 repeated ids, and more ids in each statement than in the one before."""
    postgres.execute(
        "create function turn() returns int language sql as "
        "$$ select (extract(epoch from statement_timestamp() - pg_postmaster_start_time()) * 100)::int % 100000 $$",
        "create view t as select n as a from generate_series(1, 200 + turn()) as n union all select generate_series(1, 5)",
    )
    project = postgres.project(tmp_path)
    rules = [{"type": "min_distinct", "field": "a", "min_ratio": 1, "id": "distinct"}]
    rules += [{"type": "reconcile", "to": "t", "id": "itself"}]
    project.sources({"t": [generic("rules", "dq.rules", rules=rules)]})
    project.write("macros/in_dbt.sql", HAVE_DBT_RUN_EVERY_TEST)
    results = measured(project.folder).results
    assert results["distinct"]["status"] == "fail"
    assert results["itself"]["status"] == "pass"
    assert round((1 - results["distinct"]["value"]) * results["distinct"]["evaluated_rows"]) == 5


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://dq@127.0.0.1:{port}/{dbname}?channel_binding=prefer&options=-c%20search_path%3Dsales",
        "postgresql://dq@127.0.0.1:1,127.0.0.1:{port}/{dbname}?target_session_attrs=read-write&search_path=sales",
        "postgresql://dq:p@ss@127.0.0.1:{port}/{dbname}?currentSchema=Sales,public",
        "postgresql://?service=shop",
        "postgresql:///{dbname}?search_path=sales",
    ],
)
def test_whatever_libpq_takes_as_a_url_connects(address, postgres, tmp_path):
    postgres.execute(
        "create schema sales", "create table sales.t as select null::int as a", "create table t as select 1 as a"
    )
    port, dbname = postgres.target["port"], postgres.target["dbname"]
    (tmp_path / "services").write_text(
        f"[shop]\nhost=127.0.0.1\nport={port}\ndbname={dbname}\nuser=dq\noptions=-c search_path=sales\n"
    )
    variables = {"PGSERVICEFILE": str(tmp_path / "services")}
    if address.startswith("postgresql:///"):
        variables = {"PGHOST": postgres.scalar("show unix_socket_directories"), "PGPORT": str(port), "PGUSER": "dq"}
    hop.record(tmp_path / "rules", "t", FILLED)
    done = measured(tmp_path / "rules", "--connect", address.format(port=port, dbname=dbname), env=variables)
    assert done.results["filled"]["failed_rows"] == 1


def test_a_plus_in_a_password_stays_a_plus():
    assert from_url("shop", "postgresql://me@db/shop?password=a+b%26").settings["password"] == "a+b&"


@pytest.mark.parametrize(
    "address",
    ["postgresql://me:hu%sh@db/shop", "postgresql://me:hush/x@db/shop", "postgresql://me:hush@db/a?ssl_mode=x"],
)
def test_a_faulty_url_is_refused_without_its_password(address, tmp_path):
    hop.record(tmp_path, "t", FILLED)
    done = dq_run("measure", tmp_path, "--connect", address)
    assert done.status == 2
    assert "Connection default" in done.err
    assert "hu" not in done.err


def test_another_tables_database_that_is_not_there_is_an_error(postgres, tmp_path):
    postgres.execute("create table t as select 1 as a")
    known = {"type": "references", "field": "a", "to": "other.public.t"}
    table = {"name": "t", "quality": [{"id": "known", "type": "custom", "engine": "dq", "implementation": known}]}
    document = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "shop", "version": "1", "status": "active"}
    document["schema"] = [table]
    (tmp_path / "shop.yaml").write_text(yaml.safe_dump(document))
    assert measured(tmp_path / "shop.yaml", *postgres.arguments).results["known"]["status"] == "error"
