"""`generate` into a project that has its own selectors, sources and models."""

import pytest

from dq_runner.dbt.generation.layout import Layout
from dq_runner.dbt.project import Project
from dq_runner.model.rules import Subject
from dq_runner.settings.options import DbtOptions
from integration_tests.dbt_project import DbtProject
from integration_tests.engines import counting_passes
from integration_tests.rule_cases import create
from tests import hop
from tests.support import BIN, dq_run

SELECTORS = "# ours\nselectors:\n- name: nightly  # keep\n  definition: 'tag:nightly'\n"
TRICKY = "{{ 2*3 }},{% x,{# y,env_var('HOME'),é😀\\"


@pytest.fixture(scope="module")
def generated(engine, new_database, tmp_path_factory):
    database, folder = new_database(engine), tmp_path_factory.mktemp("generate")
    texts = [*TRICKY.split(","), "6"]
    database.execute(
        *create("orders", "x varchar(20)", texts),
        *create('"Odd {{ name }}"', "x varchar(20)", texts),
        *create("fine", "x integer", [None]),
    )
    allowed = hop.rule("allowed", "ALLOWED_VALUES", "x", values=TRICKY) | {"description": "{{ nope() }}"}
    hop.record(folder / "catalog", "orders", allowed, hop.rule("rows", "MIN_ROW_COUNT"))
    hop.record(folder / "catalog", "odd {{ x }}", allowed, table="Odd {{ name }}")
    hop.record(folder / "catalog", "fine", hop.rule("present", "NOT_NULL", "x", "WARNING"))
    hop.record(folder / "catalog", "from_fine", hop.rule("big", "MIN_ROW_COUNT", min="5"), type="DV_HUB")
    project = DbtProject(folder / "project", database, install=False)
    project.write("selectors.yml", SELECTORS)
    project.sources({"orders": [], "fine": []})
    project.write("models/from_orders.sql", "select * from {{ source('raw', 'orders') }}")
    project.write("models/from_fine.sql", "select * from {{ source('raw', 'fine') }}")
    before = (project.folder / "models/sources.yml").read_text()
    done = dq_run("generate", folder / "catalog", "--into", project.folder)
    assert done.status == 0, done.err
    assert (project.folder / "models/sources.yml").read_text() == before
    project.write("models/from_odd.sql", "select * from {{ source('shop', 'odd_name') }}")
    return project, project.dbt("build")


def statuses(run):
    return {
        name.rpartition("_")[0] if name.startswith("dq_") else name: node["status"] for name, node in run.nodes.items()
    }


def test_build_skips_what_depends_on_a_failed_source(generated):
    assert statuses(generated[1]) == {
        "dq_measure_orders": "warn",
        "dq_gate_orders": "fail",
        "from_orders": "skipped",
        "dq_measure_odd_x": "warn",
        "dq_gate_odd_x": "fail",
        "from_odd": "skipped",
        "dq_measure_fine": "warn",
        "dq_gate_fine": "warn",
        "from_fine": "success",
        "dq_measure_from_fine": "warn",
        "dq_gate_from_fine": "fail",
    }
    assert generated[1].log.count("[allowed]: 1 of 6 rows is not one of {{ 2*3 }}, {% x") == 2


@pytest.mark.parametrize("engine", ["duckdb"], indirect=True)
def test_selectors(generated):
    project, _ = generated
    runs = {
        name: project.dbt("test", "--selector", name)
        for name in ("dq_measure", "dq_gate", "dq_pre_update", "dq_post_update")
    }
    assert {name: (run.status, sorted(statuses(run))) for name, run in runs.items()} == {
        "dq_measure": (0, ["dq_measure_fine", "dq_measure_from_fine", "dq_measure_odd_x", "dq_measure_orders"]),
        "dq_gate": (1, ["dq_gate_fine", "dq_gate_from_fine", "dq_gate_odd_x", "dq_gate_orders"]),
        "dq_pre_update": (1, ["dq_gate_fine", "dq_gate_odd_x", "dq_gate_orders"]),
        "dq_post_update": (0, ["dq_measure_from_fine"]),
    }


@pytest.mark.parametrize("engine", ["postgres"], indirect=True)
def test_measuring_and_gating_share_one_scan_and_one_result(generated):
    project, _ = generated
    with counting_passes(project.database, "orders", 6) as passes:
        gate = dq_run("gate", project.folder, "--format", "json")
    assert gate.status == 1
    assert passes == [1]
    assert {subject["key"].rpartition("/")[2]: len(subject["results"]) for subject in gate.json["subjects"]} == {
        "orders": 2, "odd {{ x }}": 1, "fine": 1, "from_fine": 1,
    }  # fmt: skip


@pytest.mark.parametrize("engine", ["duckdb"], indirect=True)
def test_generating_again_changes_nothing_and_bad_rules_write_nothing(generated, tmp_path):
    project, _ = generated

    def contents():
        return {
            path: path.read_bytes()
            for pattern in ("*.yml", "models/**/*.*", "tests/**/*.*")
            for path in project.folder.glob(pattern)
        }

    before = contents()
    hop.record(tmp_path, "bad", hop.rule("ratio", "NULL_RATIO_MAX", "x", maxRatio="5"), hop.rule("type", "NOPE"))

    again = dq_run("generate", project.folder.parent / "catalog", "--into", project.folder)
    refused = dq_run("generate", tmp_path, "--into", project.folder)

    assert again.status == 0
    assert refused.status == 2
    assert refused.err.count("Error: ") == 2
    assert contents() == before
    assert (project.folder / "selectors.yml").read_text().startswith(SELECTORS)


def test_selectors_keep_the_tests_whose_name_the_project_has_too(new_database, tmp_path):
    project = DbtProject(tmp_path / "project", new_database("duckdb"))
    project.write("macros/own.sql", "{% test not_empty_string(model, column_name) %}select 1{% endtest %}")
    project.write("models/m.sql", "select 'a' as x")
    columns = "columns: [{name: x, data_tests: [dq.not_empty_string, not_empty_string, not_null]}]"
    project.write(
        "models/p.yml", f"models: [{{name: m, {columns}}}]\nsources: [{{name: s, tables: [{{name: t, {columns}}}]}}]"
    )
    hop.record(tmp_path / "catalog", "fine", hop.rule("rows", "MIN_ROW_COUNT"))
    assert dq_run("generate", tmp_path / "catalog", "--into", project.folder).status == 0
    selected = {
        name: {node for node in project.dbt("test", "--selector", name).nodes if "_x" in node}
        for name in ("dq_gate", "dq_pre_update", "dq_post_update")
    }
    on_source, on_model = "dq_source_not_empty_string_s_t_x", "dq_not_empty_string_m_x"
    assert selected == {"dq_gate": {on_source, on_model}, "dq_pre_update": {on_source}, "dq_post_update": {on_model}}


def test_generated_tests_refer_only_to_nodes_that_dbt_has(tmp_path):
    files = {
        "dbt_project.yml": "{name: p, profile: p, sources: {p: {s: {shut: {+enabled: false}}}}, "
        "models: {p: {old: {+enabled: false}, stock: {+alias: inventory}}}}",
        "profiles.yml": "p: {target: dev, outputs: {dev: {type: duckdb}}}",
        "models/stock.sql": "select 1",
        "models/old/past.sql": "select 1",
        "models/old/revived.sql": "{{ config(enabled=true) }} select 1",
        "models/orders_v1.sql": "select 1",
        "models/orders.sql": "select 2",
        "models/renamed.sql": "{{ config(materialized='table', alias='dim_x') }} select 1",
        "models/retired.sql": "{{ config(enabled=false) }} select 1",
        "snapshots/all.sql": "{% snapshot history %} {{ config(unique_key='x', strategy='check', check_cols='all') }}"
        " select 1 {% endsnapshot %}",
        "models/p.yml": "models: [{name: orders, versions: [{v: 1}, {v: 2, config: {alias: orders}}]}]\n"
        "sources: [{name: s, tables: [{name: kept}, {name: shut}, {name: gone, config: {enabled: false}}]},\n"
        "  {name: moving, schema: '{{ target.schema }}', tables: [{name: anywhere}]}]",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    expected = {
        "orders_v1": "ref('orders', v=1)",
        "orders": "ref('orders', v=2)",
        "dim_x": "ref('renamed')",
        "history": "ref('history')",
        "kept": "source('s', 'kept')",
        "inventory": "ref('stock')",
        "revived": "ref('revived')",
    } | dict.fromkeys(("renamed", "retired", "all", "gone", "shut", "past", "stock"))
    layout = Layout.read(Project(tmp_path, options=DbtOptions(program=str(BIN / "dbt"))))
    assert {name: layout.existing(Subject(name, table=name, lifecycle="POST_UPDATE")) for name in expected} == expected
    assert layout.existing(Subject("a", schema="prod", table="anywhere")) == "source('moving', 'anywhere')"


def test_a_project_without_tables_of_its_own_needs_no_dbt(tmp_path):
    hop.record(tmp_path / "catalog", "fine", hop.rule("rows", "MIN_ROW_COUNT"))
    generate = ("generate", tmp_path / "catalog", "--into", tmp_path / "project")
    assert [dq_run(*generate, env={"PATH": "", "DQ_DBT": "nowhere"}).status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("command", [("gate",), ("schema", "validate")])
def test_a_folder_that_is_both_a_hop_and_a_dbt_project_is_not_guessed_at(command, tmp_path):
    (tmp_path / "dbt_project.yml").write_text("name: shop")
    (tmp_path / "project-config.json").write_text("{}")
    said = "Error: .: is a project of two kinds. Name the one to read: dbt_project.yml or project-config.json.\n"
    assert dq_run(*command, ".", cwd=tmp_path).err == said


def test_the_file_that_marks_a_project_says_which_is_meant(tmp_path):
    hop.record(hop.project(tmp_path), "fine", hop.rule("rows", "MIN_ROW_COUNT"))
    (tmp_path / "dbt_project.yml").write_text("name: shop")
    assert dq_run("generate", tmp_path / "project-config.json", "--into", tmp_path).status == 0
