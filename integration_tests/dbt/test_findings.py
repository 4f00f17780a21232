"""What `dq-run test` shows of a test that fails or cannot run."""

import re
from pathlib import Path

import pytest

from integration_tests.dbt.support import dq_test, on_dbt, with_manifest
from integration_tests.dbt_project import DbtProject, generic

ORDERS = "{{ source('raw', 'orders') }}"
CUSTOMERS = "source('raw', 'customers')"
MACROS = """
{% test cheap(model) %}select price from {{ model }} where price > 8{% endtest %}
{% test twice(model, column_name) %}select {{ column_name }} from {{ model }} group by 1 having count(*) > 1{% endtest %}
{% test mistyped(model) %}
select *
from {{ model }}
where id > 0 adn id < 9
{% endtest %}
"""
TYPO = r'dbt could not run the test: syntax error at or near "adn"\. See line (\d+) of (.*)\.'
ROWS = {
    "present": [{"id": "4", "status": None}, {"id": "5", "status": None}],
    "known": [{"id": "2", "status": "lost"}, {"id": "3", "status": "lost"}],
    "once": [{"id": "2", "status": "lost"}, {"id": "3", "status": "lost"}],
    "twice": [{"id": str(n), "status": word} for n, word in ((2, "lost"), (3, "lost"), (4, None), (5, None))],
    "linked": [{"id": "3", "customer": "9"}],
    "cheap": [{"id": "5", "status": None, "customer": "9", "price": "9"}],
    "computed": [{"id": str(n), "status": "lost", "customer": one, "price": "2"} for n, one in ((2, "1"), (3, "9"))],
}


@pytest.fixture(scope="module")
def project(engine, new_database, tmp_path_factory):
    database = new_database(engine)
    database.execute(
        "create table customers as select 1 as id union all select null",
        "create table orders (id integer, status text, customer integer, price integer)",
        "insert into orders values (1, 'paid', 1, 1), (2, 'lost', 1, 2), (3, 'lost', 9, 2), (4, null, null, 3), (5, null, 9, 9)",
    )
    project = DbtProject(tmp_path_factory.mktemp("shop"), database, install=False)
    project.write("macros/tests.sql", MACROS)

    def tests(suffix, config):
        return [
            generic(f"present{suffix}", "not_null", config, column_name="status"),
            generic(f"known{suffix}", "accepted_values", config, column_name="status", values=["paid"]),
            generic(f"once{suffix}", "unique", config, column_name="status"),
            generic(f"twice{suffix}", "twice", config, column_name="status"),
            generic(f"computed{suffix}", "unique", config, column_name="price + 1"),
            generic(f"cheap{suffix}", "cheap", config),
            generic(f"linked{suffix}", "relationships", config | {"where": "id < 5"}, column_name="customer", to=CUSTOMERS, field="id"),
        ]  # fmt: skip

    orders = [*tests("", {}), *tests("_in_dbt", {"store_failures": True}), generic("in_macro", "mistyped")]
    project.sources({"orders": orders, "customers": []})
    project.write("tests/typo.sql", f"-- a remark\n\nselect id\nfrom {ORDERS}\nwhere id > 0\n  adn price < 0\n")
    project.write("models/doubled.sql", f"select id, 2 * price as price from {ORDERS}")
    given = [{"input": "source('raw', 'orders')", "rows": [{"id": 1, "price": 4321}]}]
    unit_test = {"name": "doubles", "model": "doubled", "given": given, "expect": {"rows": [{"id": 1, "price": 5}]}}
    project.write("models/models.yml", {"unit_tests": [unit_test]})
    project.parse()
    return project


@pytest.fixture(scope="module")
def tested(project):
    return dq_test(project, *with_manifest(project), "--format", "json", "--show-rows", "9", "--persist")


@pytest.mark.parametrize("suffix", ["", "_in_dbt"])
def test_failing_rows_are_the_tables_own(tested, suffix):
    shown = {name: sorted(tested.results[name + suffix]["failing_rows"], key=lambda row: row["id"]) for name in ROWS}
    assert shown == ROWS


@pytest.mark.parametrize(("name", "text"), [("typo", "  adn price < 0"), ("in_macro", "where id > 0 adn id < 9")])
def test_a_typo_is_told_with_its_token_line_and_file(project, tested, name, text):
    line, file = re.fullmatch(TYPO, tested.results[name]["message"]).groups()

    assert Path(file).is_relative_to(project.folder / "target/compiled/shop")
    assert Path(file).read_text().split("\n")[int(line) - 1] == text


def test_a_unit_tests_rows_are_reported_and_not_stored(project, tested):
    assert tested.results["doubles"]["message"] == "the test fails"
    assert (
        tested.results["doubles"]["detail"]
        == "the test fails: actual differs from expected:\n@@,id,price\n→ ,1 ,5→8642"
    )
    assert project.database.rows("select message from dv_ops.quality_result where rule_id = 'doubles'") == [
        ("the test fails",)
    ]


@pytest.mark.parametrize("engine", ["duckdb"], scope="module")
def test_a_unit_tests_rows_are_a_table_unless_they_are_withheld(project):
    def shown(*options):
        return dq_test(project, *with_manifest(project), "--subject", "doubled", *options).out

    lines = [line.strip() for line in shown().splitlines()]
    assert lines[lines.index("@@,id,price") + 1] == "→ ,1 ,5→8642"
    assert "8642" not in shown("--no-values")
    assert "8642" not in shown("--exclude-column", "price")


@pytest.mark.slow
def test_dbt_2_tells_a_typo_and_a_unit_tests_rows_too(duck, tmp_path):
    project = on_dbt("2", DbtProject(tmp_path, duck, install=False))
    duck.execute("create table orders as select 1 as id")
    project.write("macros/tests.sql", MACROS)
    project.sources({"orders": [generic("in_macro", "mistyped")]})
    project.write("models/copied.sql", f"select id from {ORDERS}")
    given = [{"input": "source('raw', 'orders')", "rows": [{"id": 1}]}]
    unit_test = {"name": "copies", "model": "copied", "given": given, "expect": {"rows": [{"id": 2}]}}
    project.write("models/models.yml", {"unit_tests": [unit_test]})

    found = dq_test(project, "--dbt", project.command[0], "--format", "json").results

    line, file = re.fullmatch(TYPO, found["in_macro"]["message"]).groups()
    assert Path(file).read_text().split("\n")[int(line) - 1] == "where id > 0 adn id < 9"
    assert (found["in_macro"]["status"], found["copies"]["status"]) == ("error", "fail")
    assert found["copies"]["detail"].split("\n")[4] == "| 2 -> 1 |"
