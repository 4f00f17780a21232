"""The product as users get it: away from the checkout, from a wheel and from a git URL."""

import shutil
import subprocess
import sys

import pytest

from dq_runner.macros.sources import sources
from integration_tests.dbt_project import DbtProject, generic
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


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs(origin, repository, tmp_path):
    requirement = f"dbt-dq @ git+{repository.as_uri()}"
    if origin == "wheel":
        uv("build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, repository)
        (requirement,) = tmp_path.glob("*.whl")
    uv("venv", "--python", sys.executable, tmp_path / "env")
    uv("pip", "install", "--python", tmp_path / "env", "--constraint", ROOT / "constraints.txt", requirement)

    demo = run(
        tmp_path / "env/bin/dq-run", "demo", "--days", "1", cwd=tmp_path, env={"DQ_CACHE_DIR": str(tmp_path / "cache")}
    )

    assert demo.status == 0, demo.err
    assert "3 of 998 rows are outside 0 to 1000" in demo.out
    assert "Gate closed" in demo.err
    assert demo.err.endswith(" serve dq-demo\n")
    (installed,) = tmp_path.glob("env/lib/*/site-packages/dq_runner")
    package = {name for name in files_in(repository) if name.startswith(("macros/", "models/", "dbt_project.yml"))}
    compiled = {name for name in files_in(installed) if name.startswith("macros/compiled/")}
    source = files_in(repository / "python_runner/dq_runner")
    assert files_in(installed) == source | compiled | {f"package/{name}" for name in package}
    assert (len(compiled), (tmp_path / "cache").exists()) == (len(set(sources().values())), False)

    serve = run(tmp_path / "env/bin/dq-run", "serve", "dq-demo", cwd=tmp_path)
    assert (serve.status, "needs the extra `console`" in serve.err) == (2, True)


def test_dbt_deps_then_dbt_test(repository, duck, tmp_path):
    duck.execute(*create("t", "x integer", [1, None, None]))
    project = DbtProject(tmp_path, duck, install=False)
    project.write("packages.yml", {"packages": [{"git": repository.as_uri(), "revision": "main"}]})
    project.sources({"t": [generic("present", "dq.not_null", column_name="x")]})

    assert project.dbt_process("deps").status == 0
    assert project.dbt_process("test").outcome("present") == ("fail", 2)
