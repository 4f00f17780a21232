"""The tutorial and the guides, followed step by step: each command gives its exit status and prints what the page shows."""

import re
import shlex
import shutil

import duckdb
import pytest
import yaml

from dq_runner.workflows.demo import write_shop
from integration_tests.formats.support import write
from tests.support import ROOT, dq_run, run


def follow(text, folder):
    """The exit status of each command. A block of text must be in what the command before it printed."""
    statuses, printed = [], ""
    for language, block in re.findall(r"```(sh|text)\n(.*?)```", text, re.DOTALL):
        if language == "text":
            assert [line for line in block.splitlines() if " ".join(line.split()).strip(".") not in printed] == []
            continue
        for line in block.replace("\\\n", " ").splitlines():
            program, *words = shlex.split(line)
            done = dq_run(*words, cwd=folder) if program == "dq-run" else run(program, *words, cwd=folder)
            statuses.append(done.status)
            printed = " ".join((done.out + done.err).split())
    return statuses


def test_the_tutorial(tmp_path):
    folder = shutil.copytree(ROOT / "examples/tutorial", tmp_path / "tutorial")

    assert follow((ROOT / "docs/tutorial.md").read_text(), folder) == [0, 0, 0, 1, 1, 0, 0, 0, 0]

    with duckdb.connect(folder / "shop.duckdb") as shop:
        assert shop.sql("select count(distinct order_id), count(distinct country) from orders").fetchall() == [(400, 3)]
        assert shop.sql("select trust from dv_ops.quality_subject_status").fetchall() == [("trusted",)]
    (shown,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    assert shown == (folder / "dq.yml").read_text()


@pytest.mark.parametrize(
    ("page", "statuses"), [("gate-a-load.md", [1, 1, 0, 0]), ("schema-change.md", [1, 0, 0, 0, 0, 0])]
)
def test_a_guide_on_the_demo(page, statuses, tmp_path):
    write_shop(tmp_path / "dq-demo")
    assert follow((ROOT / "docs" / page).read_text(), tmp_path) == statuses


def test_the_bad_night(tmp_path):
    folder = shutil.copytree(ROOT / "examples/nightly_build", tmp_path / "shop")
    page = (ROOT / "docs/bad-night.md").read_text()
    (query,) = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    night, _, morning = page.partition("## Finding the rows")

    assert follow(night, folder) == [0, 0, 0, 1]
    with duckdb.connect(folder / "shop.duckdb") as shop:
        assert shop.sql(query).fetchall() == re.findall(r"\| (main\S+) \| (\w+) \| (.*) \|", night)
    assert follow(morning, folder) == [1, 0, 0, 0]
    with duckdb.connect(folder / "shop.duckdb") as shop:
        assert shop.sql("select amount from revenue order by day").fetchall() == [(65,), (90,)]


def test_each_translation_of_another_tools_test_can_be_measured(tmp_path, duck):
    duck.execute(
        "create table orders as select 1 as order_id, 1 as line, 5 as total, 1 as tax, 'a' as store, current_date as ordered_at",
        "create table customers as select 1 as id, true as is_active",
        "create table raw_orders as select 1 as id",
    )
    fields = {"allowed_values": "store", "not_empty_string": "store", "regex": "store", "freshness": "ordered_at"}
    without_field = ("row_condition", "min_row_count", "reconcile", "monitor")
    rules = []
    for kind, arguments in re.findall(
        r"\| `dq\.(\w+)` \| `(\{.*?\})`", (ROOT / "docs/from-other-tools.md").read_text()
    ):
        rule = {"type": kind, **yaml.safe_load(re.sub(r"ref\('(\w+)'\)", r"\1", arguments))}
        if not (kind in without_field or "fields" in rule or (kind == "anomaly" and "metric" not in rule)):
            rule["field"] = fields.get(kind, "total")
        rules.append({"id": f"r{len(rules)}", "type": "custom", "engine": "dq", "implementation": rule})
    contract = {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": "shop",
        "schema": [{"name": "orders", "quality": rules}],
    }

    done = dq_run("measure", write(tmp_path, "orders.yaml", contract), "--connect", duck.url)

    assert done.status == 0, done.out
    assert "19 rules" in done.out, done.out
