"""A dbt project and a contract find the same target in profiles.yml, and it is rendered as dbt renders it."""

import os
import sys

import pytest
import yaml
from dbt.config.renderer import ProfileRenderer
from dbt_common.context import set_invocation_context

from dq_runner.connections import Connections
from dq_runner.dbt.project import Project, target_of
from dq_runner.engines import open_engine
from dq_runner.errors import DqError
from integration_tests.dbt.support import dq_test, run_results
from integration_tests.dbt_project import DbtProject, generic
from tests.support import dq_run, run

CONTRACT = """{apiVersion: v3.1.0, kind: DataContract, id: shop, schema: [
  {name: t, properties: [{name: x, quality: [{id: filled, metric: nullValues, mustBe: 0}]}]}]}"""
WITHOUT_DBT = "import sys; sys.modules.update(dbt=None, dbt_common=None); from dq_runner.cli import main; main()"
FINDERS = {
    "project": lambda folder: target_of(Project(folder)),
    "contract": lambda folder: Connections().resolve(None),
}


@pytest.fixture(autouse=True)
def alone(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("DBT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def write_profiles(folder, **profiles):
    """Each profile is given as its targets, of which the first is the default."""
    folder.mkdir(exist_ok=True)
    document = {name: {"target": next(iter(outputs)), "outputs": outputs} for name, outputs in profiles.items()}
    (folder / "profiles.yml").write_text(yaml.safe_dump(document))
    return folder


def in_schema(schema):
    return {"type": "duckdb", "schema": schema}


@pytest.mark.parametrize("find", FINDERS.values(), ids=list(FINDERS))
@pytest.mark.parametrize("prefix", ["DBT_", "DBT_ENGINE_"])
@pytest.mark.parametrize(
    ("variables", "schema"),
    [
        ({"PROFILES_DIR": "one"}, "one_dev"),
        ({"PROFILES_DIR": "one", "TARGET": "prod"}, "one_prod"),
        ({"PROFILES_DIR": "two", "PROFILE": "other"}, "other_dev"),
        ({"TARGET": "prod"}, "home_prod"),
    ],
)
def test_dbts_variables_choose_the_target(find, prefix, variables, schema, tmp_path, monkeypatch):
    (tmp_path / "dbt_project.yml").write_text("{name: shop, profile: shop}")
    write_profiles(tmp_path / "one", shop={"dev": in_schema("one_dev"), "prod": in_schema("one_prod")})
    write_profiles(tmp_path / "two", shop={"dev": in_schema("two_dev")}, other={"dev": in_schema("other_dev")})
    write_profiles(tmp_path / ".dbt", shop={"dev": in_schema("home_dev"), "prod": in_schema("home_prod")})
    for name, value in variables.items():
        monkeypatch.setenv(prefix + name, value)
    assert find(tmp_path).default_schema == schema


@pytest.mark.parametrize("find", FINDERS.values(), ids=list(FINDERS))
def test_the_newer_name_of_a_variable_wins(find, tmp_path, monkeypatch):
    for name in ("DBT_PROFILES_DIR", "DBT_ENGINE_PROFILES_DIR"):
        monkeypatch.setenv(name, str(write_profiles(tmp_path / name, shop={"dev": in_schema(name)})))
    assert find(tmp_path).default_schema == "DBT_ENGINE_PROFILES_DIR"


def test_an_exported_target_does_not_replace_a_rule_files_own_connection(tmp_path, monkeypatch):
    write_profiles(tmp_path, shop={"dev": in_schema("dev")})
    monkeypatch.setenv("DBT_TARGET", "dev")
    own = Connections.parse(["crm.duckdb"]).resolve(None)
    assert Connections().resolve("crm", [lambda name: own]) is own


def test_a_contract_and_a_project_are_measured_on_the_same_target(duck, tmp_path):
    duck.execute("create table t as from (values (1), (null), (null)) as rows (x)")
    project = DbtProject(tmp_path / "shop", duck, install=False)
    project.sources({"t": [generic("filled", "not_null", {"store_failures": True}, column_name="x")]})
    (project.folder / "profiles.yml").unlink()
    (tmp_path / "t.yaml").write_text(CONTRACT)
    folder = write_profiles(tmp_path / "elsewhere", other={"dev": in_schema("dev"), "prod": duck.target})
    chosen = {"PROFILES_DIR": str(folder), "PROFILE": "other", "TARGET": "prod", "WRITE_JSON": "false"}
    env = {f"DBT_ENGINE_{name}": value for name, value in chosen.items()}

    dq_test(project, env=env)

    assert run_results(project) == {"filled": ("fail", 2)}
    assert dq_run("measure", "t.yaml", "--format", "json", env=env).results["filled"]["failed_rows"] == 2


@pytest.mark.parametrize(
    "written",
    [
        "{{ env_var('PORT') }}",
        "{{ env_var('PORT') | as_number }}",
        "{{ env_var('PORT') | int + 1 }}",
        "{{ env_var('PORT') | as_text }}",
        "{{ env_var('UNSET', 'True') | as_bool }}",
        "{{ env_var('UNSET', '[1, 2]') | as_native }}",
        "{{ env_var('UNSET', 'no literal') | as_native }}",
        "{{ env_var('UNSET', '') }}",
        "port_{{ env_var('PORT') | as_number }}",
        "{% if env_var('PORT') == '5432' %}usual{% else %}odd{% endif %}",
        "{{ env_var('DBT_ENV_SECRET_WORD') }}",
        "{{ var('day') }}",
        "{{ var('night', default='none given') | upper }}",
        "{{ fromjson(env_var('UNSET', '{\"a\": 1}')) }}",
        "{{ local_md5('a') }}",
        {"deep": [{"er": "{{ env_var('PORT') | as_number }}"}]},
    ],
    ids=str,
)
def test_a_value_is_rendered_as_by_dbt(written, tmp_path, monkeypatch):
    monkeypatch.setenv("PORT", "5432")
    monkeypatch.setenv("DBT_ENV_SECRET_WORD", "hush")
    write_profiles(tmp_path, shop={"dev": {"type": "any", "value": written}})
    set_invocation_context(os.environ)
    by_dbt = ProfileRenderer({"day": 7}).render_data({"value": written})["value"]
    assert repr(target_of(Project(tmp_path, variables={"day": 7})).settings["value"]) == repr(by_dbt)


def test_a_password_may_have_braces(tmp_path):
    write_profiles(tmp_path, shop={"dev": {"type": "any", "password": "a{{b{%"}})
    assert target_of(Project(tmp_path)).settings["password"] == "a{{b{%"


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("{{ env_var('UNSET') }}", "uses the variable UNSET, which is not in dq's environment. Set it, or correct the target."),
        ("{{ env_var('KEPT', 1) }}", "takes the variable KEPT from .env, which only dbt reads. Set it, or correct the target."),
        ("{{ 'hush' | as_number }}", "cannot be rendered (ValueError). Check its Jinja and its variables."),
        ("{{ env_var('HOME') | as_bool }}", "cannot be rendered (ValueError). Check its Jinja and its variables."),
        ("hush{{", "cannot be rendered (TemplateSyntaxError). Check its Jinja and its variables."),
    ],
)  # fmt: skip
def test_a_value_that_cannot_be_rendered_is_named_and_not_shown(written, said, tmp_path):
    (tmp_path / ".env").write_text("KEPT=5\n")
    write_profiles(tmp_path, shop={"dev": {"type": "any", "port": written}})
    with pytest.raises(DqError) as raised:
        target_of(Project(tmp_path))
    assert str(raised.value) == f"{tmp_path}/profiles.yml: `port` {said}"


def test_a_secret_variable_is_hidden_whichever_setting_it_fills(tmp_path, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_FILE", "hush")
    (tmp_path / "hush.duckdb").write_text("no database")
    write_profiles(tmp_path, shop={"dev": {"type": "duckdb", "path": "{{ env_var('DBT_ENV_SECRET_FILE') }}.duckdb"}})
    with pytest.raises(DqError, match="cannot be opened") as raised, open_engine(target_of(Project(tmp_path))):
        pass
    assert "hush" not in str(raised.value)


def measure_without_dbt(folder, target, *options, env=None):
    (folder / "t.yaml").write_text(CONTRACT)
    write_profiles(folder, shop={"dev": target})
    return run(sys.executable, "-c", WITHOUT_DBT, "gate", "t.yaml", "--target", "dev", *options, cwd=folder, env=env)


def test_a_target_with_jinja_is_opened_without_dbt(database, tmp_path):
    database.execute("create table t (x int)", "insert into t values (1), (null)")
    target = database.target | {"threads": "{{ env_var('THREADS') | as_number }}"}
    done = measure_without_dbt(tmp_path, target, "--format", "json", "--persist", env={"THREADS": "2"})
    assert done.results["filled"]["failed_rows"] == 1


@pytest.mark.parametrize(
    ("target", "advice"),
    [
        ({"type": "duckdb", "keep_open": False}, "needs the extra `dbt`"),
        ({"type": "spark", "method": "thrift"}, "needs the extra `spark`"),
        ({"type": "snowflake"}, "--with dbt-snowflake '.[dbt]'"),
    ],
)
def test_a_target_that_needs_an_adapter_says_what_to_install(target, advice, tmp_path):
    done = measure_without_dbt(tmp_path, target)
    assert advice in " ".join((done.out + done.err).split())
