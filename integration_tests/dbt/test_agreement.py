"""`dq-run test` gives every test the status and the count that `dbt test` gives it."""

import random
import re

import pytest

from integration_tests.dbt import random_tests
from integration_tests.dbt.support import dq_test, run_results, with_manifest
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.engines import counting_passes


def project_with(database, folder, tests, pick):
    database.execute(*random_tests.table_statements(pick))
    project = DbtProject(folder, database)
    project.write("macros/tests.sql", random_tests.MACROS)
    project.sources(tests)
    return project


def compared(project):
    """Asserts that the two agree, and gives dbt's results with the number of tests that went each way."""
    project.dbt("test")
    by_dbt = run_results(project)
    run = dq_test(project, *with_manifest(project), "--format", "json")
    assert run_results(project) == by_dbt
    judged_nothing = {name for name, result in run.results.items() if "Nothing was evaluated" in result["message"]}
    assert {name: result["status"] for name, result in run.results.items()} == {
        name: "skip" if name in judged_nothing and one[0] == "pass" else one[0] for name, one in by_dbt.items()
    }
    return by_dbt, [int(count) for count in re.search(r"tests: (\d+) .*, (\d+) .*, (\d+) in dbt", run.err).groups()]


@pytest.mark.parametrize(("seed", "count"), [(1, 80), pytest.param(2, 250, marks=pytest.mark.exhaustive)])
def test_random_tests_configs_and_rows(database, tmp_path, seed, count):
    pick = random.Random(f"{seed} {database.engine}")
    by_dbt, (scanned, queried, delegated) = compared(
        project_with(database, tmp_path, random_tests.random_tests(pick, count), pick)
    )

    assert {"pass", "warn", "fail"} <= {status for status, _ in by_dbt.values()}
    assert scanned + queried == count
    assert delegated == 0
    assert scanned > count / 2


@pytest.mark.slow
def test_unusual_and_broken_sql(database, tmp_path):
    queries = [*random_tests.OTHER_SQL, *random_tests.BROKEN_SQL]
    tests = {
        table: [generic(f"{table}_{number}", "as_written", sql=sql) for number, sql in enumerate(queries)]
        + [generic(f"{table}_sound", "not_null", column_name="size")]
        for table in ("empty", "few")
    }
    by_dbt, (_, _, delegated) = compared(project_with(database, tmp_path, tests, random.Random(3)))

    assert delegated == sum(status == "error" for status, _ in by_dbt.values()) == 2 * len(random_tests.BROKEN_SQL) - 1


def test_a_large_table_is_read_once_for_all_its_tests(postgres, tmp_path):
    tests = [
        generic("present", "not_null", {"where": "flag", "severity": "warn"}, column_name="size"),
        generic("known", "accepted_values", {"error_if": "> 9"}, column_name="word", values=["a"]),
        generic("short", "rows_where", condition="length(word) > 1"),
        generic("positive", "through_layers", expression="amount > 0"),
        generic("filled", "table_holds", condition="count(*) > 10000"),
    ]
    project = project_with(postgres, tmp_path, {"large": tests}, random.Random(4))
    project.dbt("test")
    by_dbt = run_results(project)

    with counting_passes(postgres, "large", 7200) as passes:
        dq_test(project, *with_manifest(project))

    assert passes == [1]
    assert run_results(project) == by_dbt


def test_a_test_runs_in_the_sessions_zone_and_a_rule_in_utc(database, tmp_path):
    database.execute("create table events as select timestamptz '2024-01-01 20:00:00+00' as moment")
    if database.engine == "postgres":
        database.execute(f"alter database {database.target['dbname']} set TimeZone to 'Asia/Tokyo'")
    else:
        database.target["settings"] = {"TimeZone": "Asia/Tokyo"}
    project, next_day = DbtProject(tmp_path, database), "cast(moment as date) = date '2024-01-02'"
    project.write("macros/tests.sql", random_tests.MACROS)
    rule = generic("in_utc", "dq.row_condition", condition=f"not ({next_day})")
    project.sources({"events": [generic("in_tokyo", "rows_where", condition=next_day), rule]})

    assert compared(project) == ({"in_tokyo": ("fail", 1), "in_utc": ("pass", 0)}, [2, 0, 0])
