"""Times the offline modes of the schema gate against merely loading the JSON that they compare.

python benchmarks/schema_gate.py [--sources 1000 10000] [--runs 5] [--profile]
"""

import argparse
import cProfile
import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from dq_runner.schema import CatalogSpec, Mode, ValidationOptions, tag_version, validate_schema

FIELDS = 50
TARGET = 3


def write(path: Path, document: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2))


def record(number: int, stamp: int, drifted: bool) -> dict[str, object]:
    fields = [
        {
            "name": f"field_{place}",
            "description": None,
            "sourceDataType": "String",
            "length": "75" if drifted and place == 7 else "50",
            "precision": "",
            "hopType": 2,
            "primaryKeyPosition": int(place == 0),
            "inputOptions": None,
        }
        for place in range(FIELDS)
    ]
    table = {"databaseMetaName": "CRM", "schemaName": "", "tableName": f"source_{number}"}
    head = {"name": f"source_{number}", "type": "DV_SOURCE", "origin": {"updatedAt": stamp}, "physicalTable": table}
    return head | {"dvSource": {"sourceType": "DATABASE", "fields": fields}}


def model_tables(number: int) -> str:
    """A hub, and a satellite that maps every other field, with the elements that Hop writes."""
    attributes = "".join(
        f"<attributes><name>field_{place}</name><description/><dataType>String</dataType><length>50</length>"
        "<precision/><includeInChangeDataCapture>Y</includeInChangeDataCapture></attributes>\n"
        for place in range(1, FIELDS)
    )
    source = f"<recordSource>source_{number}</recordSource>"
    return (
        f"<table><name>hub_{number}</name><tableType>HUB</tableType><recordSources>{source}</recordSources>"
        "<businessKeys><name>field_0</name><dataType>String</dataType><length>50</length></businessKeys></table>\n"
        f"<table><name>sat_{number}</name><tableType>SATELLITE</tableType><hub>hub_{number}</hub>{source}"
        f"{attributes}</table>\n"
    )


def build(home: Path, count: int, models: bool) -> None:
    """Between the two tags every file changes, so none can be passed over, and 1 source in 100 drifts."""
    write(home / "project-config.json", {})
    write(home / "metadata/data-catalog/main.json", {"catalog": {"FILE": {"storageDirectory": "catalog"}}})
    if models:
        starts = range(0, count, 100)
        for start in starts:
            tables = "".join(map(model_tables, range(start, min(start + 100, count))))
            (home / f"{start}.hdv").write_text(f"<data-vault-model><tables>{tables}</tables></data-vault-model>")
        write(home / "metadata/resource-definition-group/all.json", {"data_vault_model": [f"{s}.hdv" for s in starts]})
    for stamp, tag in enumerate(("old", "new")):
        for number in range(count):
            document = record(number, stamp, drifted=tag == "new" and number % 100 == 0)
            write(home / f"catalog/hop/{home.name}/sources/source_{number}.json", document)
        tag_version(CatalogSpec(home), tag)


def load(paths: list[Path]) -> None:
    """Keeps nothing, which is the fastest that plain loading gets."""
    for path in paths:
        json.loads(path.read_bytes())


def timed(job: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    job()
    return time.perf_counter() - wall, time.process_time() - cpu


def measure(home: Path, count: int, models: bool, runs: int, profile: bool) -> None:
    paths = list(home.glob("catalog/catalog-versions/snapshots/*/records/**/*.json"))
    for mode in (Mode.WORKING_VS_VERSION, Mode.VERSION_VS_VERSION):
        job = partial(validate_schema, CatalogSpec(home), ValidationOptions(mode, "old", "new"))
        report = job()
        assert (report.subject_count, len(report.issues)) == (count, len(range(0, count, 100)) * (1 + models))
        times = [(*timed(partial(load, paths)), *timed(job)) for _ in range(runs)]
        load_wall, load_cpu, wall, cpu = map(min, zip(*times, strict=True))
        print(
            f"| {count:,} | {'with' if models else 'without'} | {mode} | {load_wall:.2f} / {load_cpu:.2f} "
            f"| {wall:.2f} / {cpu:.2f} | {wall / load_wall:.1f} / {cpu / load_cpu:.1f} | {cpu / count * 1000:.2f} |"
        )
        if profile:
            cProfile.runctx("job()", {}, {"job": job}, sort="tottime")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=int, nargs="+", default=[1000, 10000])
    parser.add_argument("--runs", type=int, default=5, help="the fastest counts")
    parser.add_argument("--profile", action="store_true")
    arguments = parser.parse_args()
    print(f"Seconds as wall / CPU, the best of {arguments.runs}. The target is a ratio under {TARGET}.\n")
    print("| Sources | Models | Mode | Load JSON | Validate | Ratio | CPU ms per source |\n" + "|---" * 7 + "|")
    for models in (False, True):
        for count in arguments.sources:
            with tempfile.TemporaryDirectory() as folder:
                build(Path(folder), count, models)
                measure(Path(folder), count, models, arguments.runs, arguments.profile)
    assert not any(name.partition(".")[0] == "dbt" for name in sys.modules), "dbt was imported"


if __name__ == "__main__":
    main()
