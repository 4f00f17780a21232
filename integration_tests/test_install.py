"""The product as users get it: away from the checkout, from a wheel and from a git URL."""

import json
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial

import pytest

from dq_runner.macros.sources import sources
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.docs.reader import Reader, blocks, page
from integration_tests.docs.test_guides import TUTORIAL_STATUSES
from integration_tests.rule_cases import create
from tests.support import BIN, ROOT, run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's files, committed to a repository of their own."""
    folder = tmp_path_factory.mktemp("repository") / "dq"
    listed = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    for command in ("init -q -b main", "add -A", "-c user.name=dq -c user.email=dq@example.com commit -q -m dq"):
        subprocess.run(["git", *command.split()], cwd=folder, check=True)
    return folder


def files_in(folder):
    return {
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"
    }


def uv(*arguments):
    done = run(BIN / "uv", *arguments)
    assert done.status == 0, done.err
    return done.out


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, repository)
    return next(folder.glob("*.whl"))


class Environment:
    """A new virtual environment, whose programs see neither the checkout nor any other dbt."""

    def __init__(self, folder):
        self.folder = folder
        uv("venv", "--python", sys.executable, folder)

    def install(self, *arguments):
        uv("pip", "install", "--python", self.folder, *arguments)

    def versions(self):
        listed = json.loads(uv("pip", "list", "--python", self.folder, "--format", "json"))
        return {package["name"]: package["version"] for package in listed}

    def run(self, program, *arguments, cwd, env=None):
        variables = [f"PATH={self.folder / 'bin'}", f"DQ_CACHE_DIR={self.folder / 'cache'}"]
        unset = ("-u", "PYTHONPATH", "-u", "DQ_DBT", "-u", "DQ_STRICT_MACROS")
        return run("env", *unset, *variables, program, *arguments, cwd=cwd, env=env)


@pytest.fixture(scope="module", params=["wheel", "git"])
def bare(request, repository, tmp_path_factory):
    """dq without extras."""
    environment = Environment(tmp_path_factory.mktemp("bare"))
    origin = (
        request.getfixturevalue("wheel") if request.param == "wheel" else f"dbt-dq @ git+file://localhost{repository}"
    )
    environment.install("--constraint", ROOT / "constraints.txt", origin)
    return environment


def test_nothing_of_dbt_is_installed(bare):
    assert [name for name in bare.versions() if name.startswith("dbt")] == ["dbt-dq"]


def test_every_file_is_installed(bare, repository):
    (installed,) = bare.folder.glob("lib/*/site-packages/dq_runner")
    package = {name for name in files_in(repository) if name.startswith(("macros/", "models/", "dbt_project.yml"))}
    compiled = {name for name in files_in(installed) if name.startswith("macros/compiled/")}
    source = files_in(repository / "python_runner/dq_runner")
    assert files_in(installed) == source | compiled | {f"package/{name}" for name in package}
    assert len(compiled) == len(set(sources().values()))


def test_the_demo_runs(bare, tmp_path):
    demo = bare.run("dq-run", "demo", "--days", "1", cwd=tmp_path)

    assert demo.status == 0, demo.err
    assert "3 of 998 rows are outside 0 to 1000" in demo.out
    assert "Gate closed" in demo.err
    assert demo.err.endswith(" serve dq-demo\n")
    assert not (bare.folder / "cache").exists()
    assert "needs the extra `console`" in bare.run("dq-run", "serve", "dq-demo", cwd=tmp_path).err
    assert bare.run("dq-run", "schema", "validate", "dq-demo", cwd=tmp_path).status == 1
    assert bare.run("dq-run", "generate", "dq-demo", "--into", "project", cwd=tmp_path).status == 0


def test_the_tutorial_runs(bare, tmp_path):
    folder = shutil.copytree(ROOT / "examples/tutorial", tmp_path / "tutorial")
    reader = Reader(folder, dq_run=partial(bare.run, "dq-run"))
    assert reader.follow(page("docs/tutorial.md")) == TUTORIAL_STATUSES


def test_the_readme_installs_a_tool_with_the_console(repository, wheel, tmp_path):
    line = blocks(page("README.md"), "console")[0].removeprefix("$ ")
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path), "UV_PYTHON": sys.executable}
    done = run(BIN / "uv", *shlex.split(line, comments=True)[1:], cwd=repository, env=places)
    assert done.status == 0, done.err

    assert run(tmp_path / "dq-run", "--version").out.split()[-1] == wheel.name.split("-")[1]
    assert run(tmp_path / "tools/dbt-dq/bin/python", "-c", "import dq_runner.console.app").status == 0
    assert wheel.name in page("docs/guides/install.md")


def test_a_report_names_the_packages_that_are_there(bare, tmp_path):
    folder = shutil.copytree(ROOT / "examples/tutorial", tmp_path / "tutorial")
    done = bare.run("dq-run", "measure", "--data", "monday.csv", "--format", "oors", cwd=folder)
    assert f'"duckdb": "{bare.versions()["duckdb"]}"' in done.out, done.err


def test_a_project_is_tested_with_a_dbt_from_elsewhere(bare, duck, tmp_path):
    duck.execute(*create("t", "x integer", [1, None, None]))
    project = DbtProject(tmp_path, duck, install=False)
    project.sources({"t": [generic("present", "not_null", column_name="x")]})

    assert "needs the extra `dbt`" in bare.run("dq-run", "test", cwd=tmp_path).err
    done = bare.run("dq-run", "test", "--dbt", BIN / "dbt", "--format", "json", cwd=tmp_path)
    assert done.results["present"]["failed_rows"] == 2


@pytest.mark.parametrize("extras", ["[dbt]", pytest.param("", marks=pytest.mark.exhaustive)])
def test_beside_dbt_1_12_no_version_changes_and_the_plugin_runs(extras, wheel, duck, tmp_path):
    environment = Environment(tmp_path / "env")
    environment.install("--only-binary", "dbt-core-experimental-parser", "dbt-core==1.12.0", "dbt-duckdb")
    before = environment.versions()

    environment.install(f"{wheel}{extras}")

    assert {name: version for name, version in environment.versions().items() if name in before} == before
    uv("pip", "check", "--python", environment.folder)
    target = duck.target | {"plugins": [{"module": "dq_runner.plugin", "alias": "dq"}]}
    project = DbtProject(tmp_path / "shop", replace(duck, target=target), install=False)
    project.write("in/words.csv", "n;word\n1;one\n2;\n")
    table = {"name": "words", "config": {"meta": {"plugin": "dq", "path": "in/words.csv"}}}
    project.write(
        "models/copied.sql", "{{ config(materialized='table') }} select * from {{ source('files', 'words') }}"
    )
    project.write("models/all.yml", {
        "sources": [{"name": "files", "tables": [table]}],
        "models": [{"name": "copied", "data_tests": [generic("present", "not_null", column_name="word")]}],
    })  # fmt: skip
    ran = environment.run("dbt", "run", cwd=project.folder)
    assert ran.status == 0, ran.out
    assert duck.rows("from copied order by n") == [(1, "one"), (2, None)]
    tested = environment.run("dq-run", "test", cwd=project.folder)  # opens the target through this dbt's adapter
    assert "1 test: 1 in their table's shared scan" in tested.err


def test_dbt_deps_then_dbt_test(repository, duck, tmp_path):
    duck.execute(*create("t", "x integer", [1, None, None]))
    project = DbtProject(tmp_path, duck, install=False)
    project.write("packages.yml", {"packages": [{"git": repository.as_uri(), "revision": "main"}]})
    project.sources({"t": [generic("present", "dq.not_null", column_name="x")]})

    assert project.dbt_process("deps").status == 0
    assert project.dbt_process("test").outcome("present") == ("fail", 2)
