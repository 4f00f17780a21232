"""The run_results.json and manifest.json of a dbt that ran elsewhere."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dq_runner.dbt.build_run import Built, read_results
from dq_runner.dbt.configuration import Configuration
from dq_runner.dbt.manifest import Manifest
from dq_runner.dbt.parser import Parsed
from dq_runner.dbt.processes import Finished
from dq_runner.dbt.project import Project
from dq_runner.errors import DqError

_WITH_VERDICT = ("build", "test", "run", "seed", "snapshot", "retry", "clone")
_FULL_NAMES = {"generate": "docs generate", "freshness": "source freshness"}
"""dbt notes only the last word of a command."""


def read_artifacts(
    address: str, document: Mapping[str, Any], manifest_path: Path, project: Project
) -> tuple[Parsed, Built]:
    """`document` is the run_results.json at `address`."""
    if not manifest_path.is_file():
        raise DqError(f"{address}: needs the manifest.json of the same run. Put it beside it, or give --manifest.")
    manifest = Manifest(manifest_path)
    try:
        if (command := document["args"]["which"]) not in _WITH_VERDICT:
            raise DqError(
                f"{address}: was written by `dbt {_FULL_NAMES.get(command, command)}`, which runs no tests. "
                "Give the run_results.json of `dbt build` or `dbt test`."
            )
        known = manifest.nodes.keys() | manifest.unit_tests.keys()
        for key in (result["unique_id"] for result in document["results"]):
            if key.startswith(("model.", "seed.", "snapshot.", "test.", "unit_test.")) and key not in known:
                raise DqError(f"{manifest_path}: lacks {key}, which {address} has. Give the manifest of the same run.")
        built = read_results(document, manifest, Finished(0, ""))
    except (AttributeError, KeyError, TypeError) as error:
        raise DqError(
            f"{address}: is not a valid run_results.json ({type(error).__name__}: {error}). Download it again."
        ) from None
    return Parsed(project, Configuration(project), manifest, [one.test for one in built.outcomes]), built
