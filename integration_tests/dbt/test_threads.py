"""Calls from Python leave the process as it is, and do not disturb each other in threads."""

import os
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import duckdb
import pytest

from dq_runner import api
from dq_runner.connections import Connections, from_url
from dq_runner.dbt.project import Project, target_of
from dq_runner.engines import open_engine
from dq_runner.errors import DqError
from dq_runner.limits import TimedOut, time_limits
from dq_runner.settings.options import DbtOptions, HistoryOptions
from integration_tests.dbt.support import with_manifest
from integration_tests.dbt.test_profiles import CONTRACT
from integration_tests.dbt_project import DbtProject, InProcessProject, generic
from integration_tests.engines import duckdb_file
from integration_tests.engines.spark import target_for
from tests.support import BIN, absent, dq_process, dq_run, environment, run


def side_by_side(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result(timeout=300) for future in [pool.submit(call) for call in calls]]


def write_rows(folder, nulls):
    (folder / "in").mkdir(parents=True)
    (folder / "in/rows.csv").write_text("id,x\n1,1\n" + "2,\n" * nulls)


def shop(folder, nulls, **target):
    """A built project in which every path is relative: a view on a view on a file, and a source that is that file."""
    write_rows(folder, nulls)
    database = replace(duckdb_file(folder), target={"type": "duckdb", "path": "warehouse.duckdb", **target})
    project = DbtProject(folder, database, install=False)
    project.write("models/raw_rows.sql", "select * from read_csv(['in/rows.csv'])")
    project.write("models/staged.sql", "select * from {{ ref('raw_rows') }}")
    file = {"name": "rows", "config": {"meta": {"external_location": "in/rows.csv"}}}
    project.write("models/all.yml", {
        "models": [{"name": "staged", "data_tests": [generic("in_view", "not_null", column_name="x")]}],
        "sources": [{"name": "files", "tables": [file | {"data_tests": [generic("in_file", "not_null", column_name="x")]}]}],
    })  # fmt: skip
    assert project.dbt("run").status == 0
    return project


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return shop(tmp_path_factory.mktemp("plain"), nulls=1)


@pytest.fixture(scope="module")
def attaching(tmp_path_factory):
    """Its target is opened through dbt-duckdb."""
    folder = tmp_path_factory.mktemp("attaching")
    with duckdb.connect(folder / "crm.duckdb") as crm:
        crm.execute("create table people as select 7 as id")
    (folder / "own").mkdir()
    (folder / "own/shop_plugin.py").write_text(
        "from dbt.adapters.duckdb.plugins import BasePlugin\nclass Plugin(BasePlugin):\n"
        "    def configure_cursor(self, cursor): cursor.execute('set variable greeting = 42')\n"
    )
    more = {"attach": [{"path": "crm.duckdb"}], "module_paths": ["own"], "plugins": [{"module": "shop_plugin"}]}
    return shop(folder, nulls=2, **more)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ, environment(), clear=True):
        yield


def failures(project, **more):
    dbt = DbtOptions(manifest=project.folder / "target/manifest.json", program=str(BIN / "dbt"), **more)
    report = api.measure([str(project.folder)], api.MeasureOptions(dbt=dbt))
    return {result.rule_id: result.failed_rows for result in report.results}


def test_two_projects_each_read_their_own_files(plain, attaching):
    with patch.object(os, "chdir", side_effect=AssertionError("the working directory was changed")):
        found = side_by_side(*(partial(failures, project) for project in (plain, attaching) * 3))
    assert found == [{"in_view": 1, "in_file": 1}, {"in_view": 2, "in_file": 2}] * 3


@pytest.mark.parametrize("name", ["plain", "attaching"])
def test_relative_paths_do_not_send_tests_to_dbt(name, request):
    folder = request.getfixturevalue(name).folder
    done = dq_run("test", folder, "--manifest", folder / "target/manifest.json", "--dry-run")
    assert "0 in dbt" in done.err


def test_an_attached_file_and_a_plugin_are_the_projects(attaching, tmp_path):
    duckdb.connect(tmp_path / "crm.duckdb").close()
    with open_engine(target_of(Project(attaching.folder))) as engine:
        assert engine.rows("select id, getvariable('greeting') from crm.people") == [(7, 42)]


def test_a_file_of_the_same_name_in_the_current_folder_is_not_tested(plain, tmp_path):
    write_rows(tmp_path, nulls=5)
    done = dq_run("test", plain.folder, "--manifest", plain.folder / "target/manifest.json", "--format", "json")
    assert {name: result["value"] for name, result in done.results.items()} == {"in_view": 1, "in_file": 1}


@pytest.mark.parametrize(
    "query",
    [
        "from staged",
        "from 'in/rows.csv'",
        "from range(1), 'in/rows.csv' rows",
        "from range(1) join read_csv('in/rows.csv') on true",
    ],
)
def test_a_query_is_refused_rather_than_read_that_file(plain, query, tmp_path):
    write_rows(tmp_path, nulls=5)
    with open_engine(target_of(Project(plain.folder))) as engine, pytest.raises(DqError) as raised:
        engine.rows(query)
    assert str(raised.value) == (
        "the query reads in/rows.csv, which DuckDB would take from the current folder and not the project's. "
        f"Run dq in {plain.folder}"
    )


@pytest.mark.parametrize(
    "query", ["from rows.csv", "from read_csv(concat('in/', 'rows.csv'))", "from read_csv('in/' || 'rows.csv')"]
)
def test_a_bare_or_computed_path_is_refused_too(plain, query, tmp_path):
    (tmp_path / "rows.csv").write_text("id\n1\n")
    with open_engine(target_of(Project(plain.folder))) as engine, pytest.raises(DqError, match="current folder"):
        engine.rows(query)


def test_the_verdict_stands_when_that_files_rows_cannot_be_shown(plain, tmp_path):
    write_rows(tmp_path, nulls=5)
    done = dq_run("gate", plain.folder, "--select", "staged", "--show-rows", "1", "--exclude", "id", "--format", "json")
    assert done.status == 1, done.err
    assert done.results["in_view"]["value"] == 1
    assert "cannot be shown" in done.err


def test_a_text_that_names_that_file_or_its_view_is_no_obstacle(plain, tmp_path):
    write_rows(tmp_path, nulls=5)
    with open_engine(target_of(Project(plain.folder))) as engine:
        assert engine.rows("select 'staged' in ('in/rows.csv')") == [(False,)]


def test_opening_an_adapter_sets_no_variable(attaching):
    script = (
        "import os, pathlib, sys; from dq_runner.dbt.project import Project, target_of; from dq_runner.engines import open_engine\n"
        "del os.environ['DO_NOT_TRACK']; before = dict(os.environ)\n"
        "with open_engine(target_of(Project(pathlib.Path(sys.argv[1])))): print(sorted(os.environ.items() ^ before.items()))\n"
        "import dbt.flags; print(dbt.flags.get_flags().SEND_ANONYMOUS_USAGE_STATS)"
    )
    assert run(sys.executable, "-c", script, attaching.folder).out == "[]\nFalse\n"


def test_readers_and_writers_of_history_share_one_file(duck, tmp_path):
    duck.execute("create table t as from (values (1), (null)) as rows (x)")
    (tmp_path / "t.yaml").write_text(CONTRACT)

    def measure(persist):
        options = api.MeasureOptions(connections=Connections.parse([duck.url]), history=HistoryOptions(persist=persist))
        return [one.failed_rows for one in api.measure(["t.yaml"], options).results if one.rule_id == "filled"]

    assert side_by_side(*(partial(measure, persist) for persist in (True, False) * 3)) == [[1]] * 6
    assert duck.scalar("select count(*) from dv_ops.quality_run") == 3


def test_a_projects_dbt_gets_the_file_that_another_thread_keeps_reading(plain):
    is_done = threading.Event()

    def in_dbt():
        try:
            return failures(plain, flags={"store_failures": "true"})
        finally:
            is_done.set()

    def keep_reading():
        while not is_done.wait(0.05):
            with open_engine(target_of(Project(plain.folder))):
                is_done.wait(0.5)

    os.environ["DQ_LOCK_SECONDS"] = "0"
    assert side_by_side(in_dbt, keep_reading)[0] == {"in_view": 1, "in_file": 1}


def count_in(file, seconds=None):
    with time_limits(seconds), open_engine(from_url("file", str(file)), writable=True) as engine:
        return engine.rows("select count(*) from range(3)")[0][0]


def test_another_file_need_not_wait(duck, tmp_path):
    with open_engine(from_url("held", duck.url)):
        assert side_by_side(partial(count_in, tmp_path / "other.duckdb", 30)) == [3]


def test_waiting_for_a_file_ends_at_the_time_limit(duck):
    with open_engine(from_url("held", duck.url)), pytest.raises(TimedOut):
        side_by_side(partial(count_in, duck.url, 0.2))


def test_of_two_calls_that_wait_for_each_other_one_gives_way(tmp_path):
    both_hold_one = threading.Barrier(2)

    def cross(first, second):
        with open_engine(from_url(first, first), writable=True):
            both_hold_one.wait(30)
            try:
                return str(count_in(second, 30))
            except DqError as error:
                return str(error).partition(" over ")[0]

    found = side_by_side(partial(cross, "a.duckdb", "b.duckdb"), partial(cross, "b.duckdb", "a.duckdb"))
    assert sorted(found) == ["3", "Two calls wait for each other"]


@pytest.mark.slow
def test_a_local_spark_opens_the_projects_metastore(tmp_path):
    if not shutil.which("java"):
        absent("Spark needs Java 17 or later")
    settings = {"spark.master": "local[1]", "spark.ui.enabled": "false"}
    project = InProcessProject(
        tmp_path / "lake", target_for("sales") | {"server_side_parameters": settings}, install=False
    )
    project.write(
        "models/t.sql", "{{ config(materialized='table', file_format='parquet') }} select cast(null as int) as x"
    )
    project.write(
        "models/t.yml", {"models": [{"name": "t", "data_tests": [generic("filled", "not_null", column_name="x")]}]}
    )
    loopback = {"SPARK_LOCAL_IP": "127.0.0.1"}
    assert project.dbt_process("run", env=loopback).status == 0

    done = dq_process("test", project.folder, *with_manifest(project), "--format", "json", cwd=tmp_path, env=loopback)

    assert done.results["filled"]["failed_rows"] == 1
    assert "0 in dbt" in done.err
    assert not (tmp_path / "metastore_db").exists()
