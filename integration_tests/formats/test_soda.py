"""Soda's files in dq's commands. `other_tools/` holds the meaning of each check to the real Soda."""

from datetime import timedelta

import pytest

import dq_runner as dq
from dq_runner.errors import DqError
from dq_runner.formats.soda.connection import read_connection
from integration_tests.dbt_project import DbtProject
from integration_tests.formats.support import Says, odcs, outcomes, results, write
from integration_tests.history.support import day, fill
from integration_tests.rule_cases import create
from tests.support import dq_run, shared

ORDERS = create(
    "orders",
    "id integer, status varchar(9), qty integer",
    [(1, "new", 1), (1, "paid", 5), (1, "N/A", None), (2, None, -1)],
)
CSV = "id,status,qty,day\n1,new,1,31/01/2024\n1,paid,5,13/02/2024\n2,lost,x,14/02/2024\n"


@pytest.fixture
def shop(database):
    database.execute(*ORDERS)
    return database


@pytest.fixture
def small(duck):
    duck.execute(*ORDERS)
    return duck


def measured(database, folder, text, **options):
    return dq.measure(write(folder, "checks.yml", text), connect=database.url, **options)


def test_a_check_is_cited_in_its_own_words(shop, tmp_path):
    report = measured(
        shop,
        tmp_path,
        """
checks for orders:
  - duplicate_count(id) = 0
  - missing_percent(status):
      name: Status is known
      missing values: [N/A]
      warn: when > 10%
      fail: when > 50%
""",
    )

    assert outcomes(report) == {"duplicate_count(id) = 0": ("fail", 3), "Status is known": ("warn", 2)}
    cited = [(one.citation.type, one.citation.metric, one.severity, one.value) for one in report.results]
    assert cited == [
        ("duplicate_count", "duplicate_count(id) = 0", "BLOCKING", 1),
        ("missing_percent", "missing_percent(status)", "WARNING", 50),
    ]
    assert report.subjects[0].key == "soda/checks/orders"


def test_what_cannot_run_is_an_error_that_names_it_and_the_rest_still_run(small, tmp_path):
    report = measured(
        small,
        tmp_path,
        """
checks for orders:
  - row_count > 0
  - distribution_difference(qty) < 0.2
  - row_count same as orders in archive
  - invalid_count(qty) = 0
  - invalid_count(id) = 0:
      valid mn: 0
  - missng_count(id) = 0
  - row_count > 1:
      filter: status = '${state}'
  - max(qty) < 9:
    filter: id = 1
  - two = 0:
      two query: select 1, 0
  - freshness(id) > 1d
  - avg(qty) < 1,5
for each column c:
  checks: []
""",
    )

    assert outcomes(report) == {
        "row_count > 0": ("pass", 4),
        "distribution_difference(qty) < 0.2": Says("line 4: dq cannot run distribution_difference"),
        "row_count same as orders in archive": Says("cannot count orders in archive"),
        "invalid_count(qty) = 0": Says("would count nothing"),
        "invalid_count(id) = 0": Says("line 8: the key `valid mn` is unknown. Did you mean 'valid min'?"),
        "missng_count(id) = 0": Says("Did you mean 'missing_count'?"),
        "row_count > 1": Says("the variable state is not set"),
        "max(qty) < 9": Says("`filter` is indented like the check"),
        "two = 0": Says("gives 2 columns"),
        "freshness(id) > 1d": Says("must be a maximum age"),
        "avg(qty) < 1,5": Says("is no threshold"),
        "for each column c": Says("cannot run the section"),
    }
    assert dq.gate(report).exit_status == 2


def test_a_limit_that_soda_ignores_gets_a_note(small, tmp_path):
    sodacl = measured(small, tmp_path, "checks for orders:\n  - row_count > 0:\n      fail: when < 100\n")
    text = "dataset: shop/main/orders\ncolumns: []\nchecks:\n  - row_count:\n      must_be_greater_than: 100\n"
    contract = measured(small, tmp_path, text)

    assert [sodacl.status, contract.status] == ["pass", "pass"]
    assert list(sodacl.notices) == [Says("line 3: `fail` is ignored, by Soda too")]
    assert list(contract.notices) == [Says("line 5: `must_be_greater_than` is ignored, by Soda too")]


def test_a_contract_refuses_what_would_be_passed_over(small, tmp_path):
    checks = [
        {"invalid": {"name": "misspelt", "valid_valus": [1]}},
        {"missing": {"name": "computed", "column_expression": "qty + 1"}},
        {"reconciliation": {"name": "paid"}},
        {"missing": {"name": "runs"}},
    ]
    contract = {"dataset": "shop/elsewhere/main/orders", "columns": [{"name": "qty", "checks": checks}]}

    assert outcomes(measured(small, tmp_path, contract)) == {
        "misspelt": Says("Did you mean 'valid_values'?"),
        "computed": Says("cannot run a check on a `column_expression`"),
        "paid": Says("cannot run the check `reconciliation`"),
        "runs": ("fail", 1),
    }


def test_variables_come_from_the_option_the_environment_and_the_file(small, tmp_path, monkeypatch):
    text = """
variables: {a: "1", b: "1", c: "${a}"}
checks for ${name}:
  - row_count = ${a}
  - row_count = ${b}
  - row_count = ${c}
  - row_count = ${env_var('DQ_UNSET', '4')}:
      filter: timestamp '${NOW}' > date '2020-01-01'
"""
    monkeypatch.setenv("a", "2")
    monkeypatch.setenv("b", "3")

    report = measured(small, tmp_path, text, var={"a": "4", "name": "orders"})

    assert [(result.expected, result.status) for result in report.results] == [
        ("4", "pass"),
        ("3", "fail"),
        ("4", "pass"),
        ("4", "pass"),
    ]


def test_for_each_takes_the_tables_that_match_and_none_is_an_error(shop, tmp_path):
    shop.execute('create table "Order lines" (id integer)', "create table order_log (id integer)")

    def section(*datasets):
        return {"for each dataset T": {"datasets": list(datasets), "checks": ["row_count > 0"]}}

    report = measured(shop, tmp_path, section("order%", "exclude %log"))

    assert [(one.asset, one.row_count) for one in report.subjects] == [("Order lines", 0), ("orders", 4)]
    with pytest.raises(DqError, match="no table matches `datasets`"):
        measured(shop, tmp_path, section("invoice%"))


def test_group_by_counts_the_groups_that_break_each_level(shop, tmp_path):
    query = "select id, count(*) as n from orders group by id"
    checks = [{"n": {"name": "size", "warn": "when > 0", "fail": "when between 3 and 9"}}]
    text = {"checks for orders": [{"group by": {"query": query, "fields": ["id"], "checks": checks}}]}

    assert outcomes(measured(shop, tmp_path, text)) == {
        "group by [size]": ("fail", 1),
        "group by [size, warn]": ("warn", 2),
    }


def test_change_and_anomaly_checks_run_on_history(duck, tmp_path):
    text = """
checks for t:
  - change for row_count between -5 and 5
  - change avg last 3 percent for row_count < 50%
  - change for missing_percent(x) < 10
  - anomaly detection for row_count
  - anomaly score for avg(x) < default
  - schema:
      fail: {when schema changes: any}
"""

    def run(number, rows, nulls=0):
        fill(duck, rows, nulls)
        report = measured(duck, tmp_path, text, persist=True, as_of=day(0) + timedelta(minutes=number))
        return "".join(result.status[0] for result in report.results)

    assert [run(number, 100 + number % 2) for number in range(6)] == ["ssssss", *["pppssp"] * 4, "pppppp"]
    assert run(6, 110, nulls=10) == "fpppfp"
    assert run(7, 200, nulls=50) == "fffffp"


def test_a_file_is_split_and_its_text_is_judged_as_it_is_written(tmp_path):
    text = """
checks for orders:
  - schema:
      fail:
        when wrong column type: {id: integer, qty: integer}
        when wrong column index: {day: 3}
  - invalid_count(day) = 0:
      valid format: date eu
  - invalid_count(status) = 0:
      valid values: [new, lost]
  - values in (id) must exist in crm.customers (id)
  - paid = 1:
      paid query: select count(*) from orders where status = 'paid'
"""
    data = [
        f"orders={write(tmp_path, 'o.csv', CSV)}",
        f"customers={write(tmp_path, 'c.csv', 'id' + chr(10) + '1' + chr(10) + '2')}",
    ]

    done = dq.split(
        write(tmp_path, "checks.yml", text), data=data, good=tmp_path / "good.csv", quarantine=tmp_path / "bad.csv"
    )

    assert [one.status for one in done.report.results] == ["pass", "pass", "fail", "pass", "pass", "fail"]
    assert (tmp_path / "good.csv").read_text().splitlines()[1].startswith("1,new,1,31/01/2024")
    assert (done.report.subjects[0].split.good_rows, done.report.subjects[0].split.quarantined_rows) == (1, 2)


def test_custom_rules_of_odcs_run_in_each_form(shop, tmp_path):
    def custom(name, engine, implementation, **more):
        return {"id": name, "type": "custom", "engine": engine, "implementation": implementation, **more}

    on_table = [
        custom("document", "soda", "checks for orders:\n  - row_count > 9\n  - min(qty) < 0\n"),
        custom("line", "soda", "duplicate_count(id) = 0", severity="warning"),
        custom("third", "soda", "type: duplicate_percent\ncolumns: [id, status]\nmust_be_less_than: 1"),
        custom("elsewhere", "soda", {"checks for customers": ["row_count > 0"]}),
        custom("staged", "soda", {"checks for stage.orders": ["row_count > 0"]}),
        custom(
            "mild", "gx", {"type": "expect_table_row_count_to_equal", "kwargs": {"value": 0}, "severity": "warning"}
        ),
        custom("count", "greatExpectations", "type: expect_table_row_count_to_be_between\nkwargs: {minValue: 5}"),
    ]
    on_column = [
        custom("known", "soda", {"type": "no_invalid_values", "valid_min": 0}),
        custom("present", "great-expectations", {"expectation_type": "expect_column_values_to_not_be_null"}),
    ]
    contract = odcs({"name": "orders", "quality": on_table, "properties": [{"name": "qty", "quality": on_column}]})

    assert outcomes(measured(shop, tmp_path, contract, implied=False)) == {
        "document [row_count > 9]": ("fail", 4),
        "document [min(qty) < 0]": ("pass", -1),
        "line": ("warn", 3),
        "third": ("pass", 0),
        "elsewhere": Says("the checks are for customers"),
        "staged": Says("the checks are for stage.orders"),
        "mild": ("warn", 4),
        "count": ("fail", 4),
        "known": ("fail", 1),
        "present": ("fail", 1),
    }


def test_a_folder_is_one_scan_whose_files_share_filters_and_configurations(small, tmp_path):
    folder = tmp_path / "soda"
    for name in ("x", "y"):
        (folder / name).mkdir(parents=True)
    shared_parts = {"configurations for orders": {"missing values for status": ["N/A"]}}
    write(
        folder,
        "settings.yml",
        shared_parts | {"filter orders [first]": {"where": "id = ${id}"}, "variables": {"id": 1}},
    )
    write(folder, "configuration.yml", {"data_source shop": {"type": "duckdb"}})
    write(folder, "profile.yml", {"profile columns": {"columns": ["%"]}})
    write(folder / "x", "checks.yml", {"checks for orders [first]": ["missing_count(status) = 0"]})
    write(folder / "y", "checks.yml", {"checks for orders": ["row_count = 4"]})

    report = dq.measure(folder, connect=small.url)

    assert [subject.key for subject in report.subjects] == ["soda/checks/orders"]
    assert outcomes(report) == {"missing_count(status) = 0 [first]": ("fail", 1), "row_count = 4": ("pass", 4)}
    assert sum("configuration.yml: is passed over" in notice for notice in report.notices) == 1


def test_a_folder_without_rules_is_not_passed_over(small, tmp_path):
    (tmp_path / "empty").mkdir()
    checks = write(tmp_path, "checks.yml", {"checks for orders": ["row_count = 4"]})

    done = dq_run("gate", tmp_path / "empty", checks, "--connect", small.url)

    assert (done.status, "empty: has no rule file" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "text"), [("typo.yml", "check for orders:\n  - row_count > 9\n"), ("cut.json", '{"name": "s", "exp')]
)
def test_a_file_of_a_folder_that_is_not_understood_is_an_error(small, tmp_path, name, text):
    (folder := tmp_path / "rules").mkdir()
    write(folder, "checks.yml", {"checks for orders": ["row_count = 4"]})
    write(folder, name, text)

    done = dq_run("gate", folder, "--connect", small.url)

    assert (done.status, name in done.err) == (2, True)


def test_split_holds_the_rows_to_every_file_about_their_table(tmp_path):
    files = [
        write(
            tmp_path, "status.yml", {"checks for orders": [{"invalid_count(status) = 0": {"valid values": ["new"]}}]}
        ),
        write(tmp_path, "price.yml", {"checks for orders": [{"invalid_count(price) = 0": {"valid length": 4}}]}),
    ]
    data = write(tmp_path, "o.csv", "status,price\nnew,1.50\nlost,1.50\nnew,2.5\n")

    dq.split(files, data=data, good=tmp_path / "good.csv", quarantine=tmp_path / "bad.csv")

    assert (tmp_path / "good.csv").read_text() == "status,price\nnew,1.50\n"


def test_a_quoted_name_is_another_table(postgres, tmp_path):
    postgres.execute("create table orders as select 1 as id", 'create table "Orders" as select null::integer as id')
    checks = {f"checks for {name}": ["missing_count(id) = 0"] for name in ("orders", '"Orders"')}

    assert sorted(one.status for one in measured(postgres, tmp_path, checks).results) == ["fail", "pass"]


def test_a_forbidden_pattern_is_matched_or_refused(small, tmp_path):
    checks = [
        {"schema": {"name": pattern, "fail": {"when forbidden column present": [pattern]}}}
        for pattern in (".*tus", "%mail", "(qty|ssn)")
    ]

    assert outcomes(measured(small, tmp_path, {"checks for orders": checks})) == {
        ".*tus": ("fail", 1),
        "%mail": ("pass", 0),
        "(qty|ssn)": Says("cannot match the columns"),
    }


def test_a_contract_runs_only_on_the_data_source_that_it_names(small, tmp_path):
    source = write(tmp_path, "source.yml", {"type": "duckdb", "name": "dev", "connection": {"database": small.url}})

    def gate(name):
        contract = {"dataset": f"{name}/db/main/orders", "checks": [{"row_count": None}]}
        return dq_run("gate", write(tmp_path, "orders.yml", contract), "--connect", source)

    assert gate("dev").status == 0
    assert (gate("prod").status, "is for the data source prod" in gate("prod").err) == (2, True)


@pytest.mark.parametrize("password", ["*hunter2", "!hunter2 x", '"a${hunter2 b}"'])
def test_a_mistake_in_a_connection_file_does_not_show_the_password(tmp_path, password):
    file = write(tmp_path, "source.yml", f"data_source shop:\n  type: postgres\n  password: {password}\n")

    with pytest.raises(DqError, match="line 3") as raised:
        read_connection(None, str(file))

    assert "hunter2" not in str(raised.value)


def test_a_secret_does_not_go_into_a_check(small, tmp_path, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_SALT", "hunter2")
    check = {"failed rows": {"fail condition": "status = '${DBT_ENV_SECRET_SALT}'"}}

    assert outcomes(measured(small, tmp_path, {"checks for orders": [check]})) == {"failed rows": Says("is a secret")}


def test_files_about_one_table_can_be_generated_one_after_another(postgres, tmp_path):
    postgres.execute(*ORDERS)
    project = DbtProject(tmp_path / "project", postgres, install=False)
    for name, check in (("size", "row_count = 4"), ("nulls", "missing_count(qty) = 0")):
        file = write(tmp_path, f"{name}.yml", {"checks for public.orders": [check]})
        assert dq_run("generate", file, "--into", project.folder).status == 0

    nodes = project.dbt("test", "--select", "tag:dq_gate").nodes

    assert sorted(node["status"] for node in nodes.values()) == ["fail", "pass"]


def test_generated_tests_give_the_same_verdicts_under_dbt(postgres, tmp_path):
    postgres.execute(*ORDERS)
    checks = [
        {"missing_count(qty)": {"warn": "when > 0", "fail": "when > 1"}},
        {"percentile(qty, 0.5) = 1": {"missing values": [-1]}},
        {"failed rows": {"fail condition": "status = '{{ x }}'"}},
        {"schema": {"fail": {"when required column missing": ["id"]}}},
    ]
    expectations = [{"type": "expect_column_values_to_be_unique", "kwargs": {"column": "id", "mostly": 0.5}}]
    files = [write(tmp_path, "checks.yml", {"checks for public.orders": checks})]
    files += [write(tmp_path, "suite.yml", {"name": "suite", "expectations": expectations})]
    project = DbtProject(tmp_path / "project", postgres, install=False)

    done = dq_run("generate", *files, "--map-table", "suite=public.orders", "--into", project.folder)

    assert done.status == 0, done.err
    nodes = project.dbt("test", "--select", "tag:dq_gate").nodes
    assert {name.rpartition("_")[0]: (node["status"], node["failures"]) for name, node in nodes.items()} == {
        "dq_gate_public_orders": ("warn", 1),
        "dq_gate_suite": ("fail", 1),
    }


def test_a_connection_file_names_the_database_and_its_schema(postgres, tmp_path, monkeypatch):
    postgres.execute("create schema raw", "create table raw.t as select 1 as x", "create table raw.u as select 2 as x")
    monkeypatch.setenv("SHOP_PORT", str(postgres.target["port"]))
    source = {"type": "postgres", "host": "127.0.0.1", "port": "${SHOP_PORT}", "username": "dq", "password": "hunter2"}
    source |= {"database": postgres.target["dbname"], "schema": "raw"}
    other = {"type": "duckdb", "path": "other.duckdb"}
    file = write(tmp_path, "configuration.yml", {"data_source shop": source, "data_source other": other})
    checks = write(
        tmp_path, "checks.yml", {"checks for t": ["row_count = 1", {"n = 2": {"n query": "select x from u"}}]}
    )

    done = dq_run("gate", checks, "--connect", f"shop={file}", "--format", "json")

    assert (done.status, len(done.results), "hunter2" in done.out + done.err) == (0, 2, False)
    assert "Choose one, as in --connect NAME=" in dq_run("gate", checks, "--connect", file).err
    assert "Give it as --connect" in dq_run("gate", checks, file).err


def test_connection_files_become_the_targets_of_other_engines(tmp_path):
    def settings(kind, **keys):
        return dict(read_connection(None, str(write(tmp_path, "s.yml", {"type": kind, "connection": keys}))).settings)

    login = {"host": "h", "user": "u", "password": "007"}
    assert settings("redshift", **login, port=5439, database="d") == login | {
        "type": "redshift",
        "port": 5439,
        "dbname": "d",
    }
    assert settings("snowflake", account="a", username="u") == {"type": "snowflake", "account": "a", "user": "u"}
    assert settings("mysql", **login, database="d").items() >= {"type": "mysql", "dbname": "d", **login}.items()
    with pytest.raises(DqError, match="Use a dbt target"):
        settings("bigquery", project_id="p")


SAMPLES = {
    "sodacl_sales.yml": (20, 0),
    "sodacl_youtube_core.yml": (15, 0),
    "sodacl_products_sales.yml": (20, 0),
    "sodacl_transactions_partly_invalid.yml": (12, 3),
    "contract_renewable_ranking.yml": (16, 0),
    "contract_raw_orders.yaml": (2, 0),
}
"""The checks of each, and how many of them Soda itself refuses."""


@pytest.mark.parametrize("name", SAMPLES)
def test_every_check_of_a_sample_that_soda_accepts_is_read(name, duck):
    report = dq.measure(shared(f"samples/soda/{name}"), connect=duck.url, var={"ds": "2024-01-31"})

    refused = [one for one in report.results if one.citation.refusal]
    assert (len(report.results), len(refused)) == SAMPLES[name]


def test_a_sample_contract_on_a_copy_of_its_table(database):
    columns = "order_id integer, customer_id bigint, order_date date, status varchar(9)"
    database.execute("create schema raw", *create("raw.orders", columns, [(1, 1, None, "a")] * 3))

    report = dq.measure(shared("samples/soda/contract_raw_orders.yaml"), connect=database.url)

    assert outcomes(report) == {"duplicate(order_id)": ("fail", 2), "schema": ("fail", 1)}
    assert "customer_id is declared as integer" in results(report)["schema"].message
