"""An ordinary dbt project that installs the package, and ways to run dbt on it."""

import json
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import yaml

from dq_runner import api
from tests.support import BIN, ROOT, environment, invoke_dbt, run


@dataclass
class DbtRun:
    status: int
    log: str
    nodes: dict
    """dbt's own result for each node, by the node's name."""

    def outcome(self, name):
        return self.nodes[name]["status"], self.nodes[name]["failures"]


class DbtProject:
    command = (BIN / "dbt",)

    def __init__(self, folder, database, install=True, **config):
        self.folder, self.database = Path(folder), database
        self.write("dbt_project.yml", {"name": "shop", "version": "1.0.0", "profile": "shop", **config})
        self.write("profiles.yml", {"shop": {"target": "dev", "outputs": {"dev": database.target}}})
        if install:
            self.write("packages.yml", {"packages": [{"local": str(ROOT)}]})
            (self.folder / "dbt_packages").mkdir(exist_ok=True)
            (self.folder / "dbt_packages/dq").symlink_to(ROOT)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)
        path.write_text(text, encoding="utf-8")

    def sources(self, tables, schema=None):
        """Declares tables, given as {name: its tests}, as the source `raw`."""
        listed = [{"name": name, "data_tests": tests} for name, tests in tables.items()]
        source = {"name": "raw", "schema": schema or self.database.default_schema, "tables": listed}
        self.write("models/sources.yml", {"sources": [source]})

    def dbt(self, *arguments, env=None):
        """Runs dbt in this process, which is several times as quick as starting it."""
        return self._results_of(self._invoke, arguments, env)

    def dbt_process(self, *arguments, env=None):
        """Runs the `dbt` command: for a test of its exit, of its time zone, or of another version in `command`."""
        if self.command == DbtProject.command:
            self.parse()
        return self._results_of(self._start, arguments, env)

    def parse(self):
        """Leaves a partial parse, which spares a dbt in another process the seconds that parsing the macros takes."""
        self._invoke(["parse"], None)

    def _results_of(self, run_dbt, arguments, env):
        results = self.folder / "target/run_results.json"
        if arguments[0] != "retry":
            results.unlink(missing_ok=True)
        done = run_dbt([*map(str, arguments), "--no-use-colors"], env)
        listed = json.loads(results.read_text())["results"] if results.exists() else []
        listed = [node for node in listed if not node["unique_id"].startswith("operation.")]
        return DbtRun(done.status, done.out + done.err, {node["unique_id"].split(".")[2]: node for node in listed})

    def _start(self, arguments, env):
        return run(*self.command, *arguments, cwd=self.folder, env=env)

    def _invoke(self, arguments, env):
        places = ["--project-dir", str(self.folder), "--profiles-dir", str(self.folder)]
        return invoke_dbt([*arguments, *places], self.folder, environment(env))


class InProcessProject(DbtProject):
    """For a target that only this process can reach."""

    def __init__(self, folder, target, **config):
        super().__init__(folder, SimpleNamespace(target=target, default_schema=target["schema"]), **config)

    def options(self, **more):
        return api.MeasureOptions(connections=api.Connections(profiles_dir=self.folder, target="dev"), **more)

    def measure(self, catalog, **more):
        return api.measure([str(catalog)], self.options(**more))


def generic(name, kind, config=None, **arguments):
    """A generic test as YAML has it."""
    return {kind: {"name": name, "arguments": arguments, **({"config": config} if config else {})}}
