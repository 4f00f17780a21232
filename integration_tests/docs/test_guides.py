"""The README, the tutorial and the guides, followed step by step: each command gives its exit status and prints what
the page shows. test_install.py follows the guide to installing, and test_orchestrators.py runs Airflow and Dagster."""

import re
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from xml.etree import ElementTree

import pandas
import pytest
import yaml

from integration_tests.docs.reader import Reader, blocks, on_duckdb, page, section
from tests.support import ROOT, dq_run, environment, invoke_dbt

TUTORIAL_STATUSES = [0, 0, 1, 1, 0, 0, 0, 0]


def test_the_readme(nightly_build):
    shutil.copy(nightly_build / "exports/monday.csv", nightly_build / "orders.csv")
    start, _, rest = page("README.md").partition("**A table or a file.**")
    reader = Reader(nightly_build, names={"frame": pandas.DataFrame({"amount": [5, -1, 7]})})
    assert reader.follow(start) == [0, 0]

    shutil.copy(ROOT / "examples/tutorial/tuesday.csv", nightly_build / "orders.csv")
    (nightly_build / "checks.yml").write_text("checks for orders:\n  - row_count = 200\n")
    assert reader.follow(rest) == [1, 0, 0, 0]
    assert len(pandas.read_parquet(nightly_build / "good.parquet")) == 177
    assert list(reader.names["done"].quarantined.amount) == [-1]


def test_a_split_without_a_place_for_the_good_rows_does_not_say_that_it_loaded_them(tmp_path):
    (tmp_path / "dq.yml").write_text(blocks(page("README.md"), "yaml")[0])
    split = partial(dq_run, "split", "--data", ROOT / "examples/tutorial/tuesday.csv", cwd=tmp_path)

    assert "pass --good too" in split().err
    assert split("--quarantine", "bad.csv").out.splitlines()[-1].startswith("CHECKED")
    assert "--release needs somewhere" in dq_run("split", "--release", "--quarantine", "bad.csv", cwd=tmp_path).err


def test_the_tutorial(tmp_path):
    folder = shutil.copytree(ROOT / "examples/tutorial", tmp_path / "tutorial")
    query = on_duckdb(folder / "shop.duckdb")

    assert Reader(folder).follow(page("docs/tutorial.md")) == TUTORIAL_STATUSES

    assert query("select count(distinct order_id), count(distinct country) from orders") == [(400, 3)]
    assert query("select trust from dv_ops.quality_subject_status") == [("trusted",)]
    assert blocks(page("docs/tutorial.md"), "yaml") == [(folder / "dq.yml").read_text()]


@pytest.mark.parametrize(
    ("guide", "outcomes"),
    [("gate-a-load", [1, 1, 0, 0]), ("schema-change", [1, 0, 0, 0, 0, 0]), ("monitor", [0, 0, 0])],
)
def test_a_guide_on_the_demo(guide, outcomes, demo):
    assert Reader(demo).follow(page(f"docs/guides/{guide}.md")) == outcomes


def test_the_queries_for_analysts(demo):
    reader = Reader(demo, query=on_duckdb(demo / "dq-demo/shop.duckdb"))
    assert reader.follow(page("docs/guides/trust-a-table.md")) == [1, 5, 2, 16, 6]


def test_frames(tmp_path):
    reader = Reader(tmp_path)
    reader.follow(page("docs/guides/frames.md"))
    assert list(reader.names["done"].good.index) == ["a"]


@pytest.mark.parametrize("keeps_a_record", [False, True])
def test_nightly_files(tmp_path, postgres, keeps_a_record):
    text = page("docs/guides/nightly-files.md")
    for name, lines in re.findall(r"(?m)^- `(\w+\.csv)`: (.*)", text):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in re.findall("`(.*?)`", lines)))
    if keeps_a_record:
        text = re.sub(r"--data (\w+)\.csv", r"\g<0> --persist --provenance --load-id \1", text)

    reader = Reader(tmp_path, {"WAREHOUSE": postgres.url}, postgres.execute)
    assert reader.follow(text) == [0, 1, 1, 1, 0, 0, 0, 0]

    assert postgres.rows("select id, amount from clean.orders order by id") == [(1, 10), (2, 20.5), (3, 30), (4, 40)]
    if not keeps_a_record:
        return
    assert postgres.rows(
        "select id, cast(amount as text), channel, _dq_load_id, _dq_source_file from clean.orders order by id"
    ) == [
        (1, "10.00", None, "mon", "mon.csv"),
        (2, "20.50", None, "mon", "mon.csv"),
        (3, "30.00", "web", "thu", "thu.csv"),
        (4, "40.00", "shop", "fri", "fri.csv"),
    ]
    assert postgres.rows(
        "select id, _dq_load_id, _dq_source_file, _dq_source_line, _dq_errors from clean.orders_quarantine"
    ) == [(2, "fri", "fri.csv", 2, ["key_is_new: its key (id) is already in table:clean.orders"])]
    stops = "select rule_id from dv_ops.quality_finding where rule_id in ('not_empty', 'load_resent', 'load_columns')"
    assert sorted(postgres.rows(stops)) == [("load_columns",), ("load_resent",), ("not_empty",)]


def test_dbt_build(nightly_build):
    reader = Reader(nightly_build, query=on_duckdb(nightly_build / "shop.duckdb"))
    assert reader.follow(page("docs/guides/dbt-build.md")) == [0, 0, 0, 1, 2, 1, 0, 0, 0]
    assert reader.query("select amount from revenue order by day") == [(65,), (90,)]


def test_commands_find_the_dbt_project_in_whose_folder_they_run(nightly_build):
    shutil.copy(nightly_build / "exports/monday.csv", nightly_build / "orders.csv")
    assert dq_run("build", cwd=nightly_build).status == 0

    monitored = dq_run("monitor", "--format", "json", cwd=nightly_build).json["subjects"]
    assert [subject["key"] for subject in monitored] == ["model.shop.orders", "model.shop.revenue"]
    assert len(dq_run("history", "list", "--format", "json", cwd=nightly_build).json) == 2
    assert "For the dbt project, run `dq-run test`" in dq_run("gate", cwd=nightly_build).err
    assert "- name: revenue" in dq_run("suggest", cwd=nightly_build).out


def test_dbt_tests(nightly_build):
    package = nightly_build.parent / "dq"
    for folder in ("macros", "models"):
        shutil.copytree(ROOT / folder, package / folder)
    shutil.copy(ROOT / "dbt_project.yml", package)
    assert Reader(nightly_build).follow(page("docs/guides/dbt-tests.md")) == [0, 0, 1]


def test_the_rules_in_place_of_other_packages_tests(tmp_path, duck):
    duck.execute(
        "create table orders as select id, 50 as amount, 'paid' as status, current_date - (id % 60)::int as day "
        "from range(600) as numbers (id)",
        "create table raw_orders as select id from orders",
    )
    rules = [yaml.safe_load(rule) for rule in re.findall(r"\| `(\{.*\})` \|", page("docs/guides/dbt-tests.md"))]
    (tmp_path / "dq.yml").write_text(yaml.safe_dump({"tables": {"orders": {"rules": rules}}}))

    report = dq_run("measure", "--connect", duck.url, "--format", "json", cwd=tmp_path).json

    assert report["counts"] == {"pass": 15, "fail": 0, "skip": 0, "warn": 0, "error": 0}


def test_ci(demo):
    assert Reader(demo).follow(section(page("docs/guides/pipelines.md"), "CI")) == [1]
    assert len(ElementTree.parse(demo / "dq.xml").findall(".//failure")) == 2


@pytest.fixture
def cloud(tmp_path):
    """Serves a folder on loopback, in place of dbt Cloud's API."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "cloud"))
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()


def test_dbt_cloud(nightly_build, cloud, tmp_path, postgres):
    shutil.copy(nightly_build / "exports/tuesday.csv", nightly_build / "orders.csv")
    artifacts = tmp_path / "cloud/api/v2/accounts/1/runs/2/artifacts"
    assert invoke_dbt(["build", "--target-path", str(artifacts)], nightly_build, environment()).status == 1
    shutil.rmtree(nightly_build)
    variables = {"CLOUD_URL": cloud, "TOKEN": "none", "ACCOUNT": "1", "RUN": "2", "STEP": "4", "no_proxy": "127.0.0.1"}

    reader = Reader(tmp_path, variables | {"WAREHOUSE": postgres.url})
    assert reader.follow(section(page("docs/guides/pipelines.md"), "dbt Cloud")) == [0, 1]

    findings = postgres.rows("select rule_id from dv_ops.quality_open_findings order by 1")
    assert findings == [("known_status",), ("unique_orders_id",)]
