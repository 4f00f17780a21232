"""Wrote the folder `files` when run with the released version, 0.1.0 (commit 63abbdd).

    python -m integration_tests.released.record FOLDER

Never write over `files` with a later version: they stand for what users already have.
"""

import sys
import tempfile
from pathlib import Path

from integration_tests.released import surface
from integration_tests.released.shop import CONTRACT, HISTORY, SPLITS, WAREHOUSE, Shop

_STORE = ("measure", CONTRACT, *WAREHOUSE, *HISTORY, "--persist", "--profile")
_ACKNOWLEDGE_FIELD = ("FIELD_ADDED|channel", *WAREHOUSE, "--comment", "Not loaded yet")

COMMANDS = {
    "history": [
        (*_STORE, "--run-id", "first", "--load-id", "1"),
        (*_STORE, "--run-id", "second", "--load-id", "2"),
        ("history", "ack", CONTRACT, *HISTORY, "--rule", "amount-range", "--comment", "Refunds"),
    ],
    "catalogs": [
        ("schema", "ack", "catalog", *_ACKNOWLEDGE_FIELD),
        ("schema", "tag", "catalog", "v1"),
        ("schema", "ack", CONTRACT, *_ACKNOWLEDGE_FIELD),
        ("schema", "tag", CONTRACT, "v1"),
    ],
    "report": [("measure", CONTRACT, *WAREHOUSE, "--run-id", "saved", "--format", "json", "--output", "report.json")],
    # One load is known by its id, and one by a hash of its rows.
    **{
        f"split_{place}": [("split", CONTRACT, *options, "--load-id", "1"), ("split", CONTRACT, *options)]
        for place, options in SPLITS.items()
    },
}
EXPORTED_DATABASE = {"history": "history", "split_table": "warehouse"}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def record_stored_files(into, scratch):
    for name, commands in COMMANDS.items():
        shop = Shop(scratch / name)
        inputs = shop.files()
        for command in commands:
            done = shop.run(*command)
            assert done.status == 0, done.out + done.err
        if database := EXPORTED_DATABASE.get(name):
            shop.sql(f"export database '{database}.export'", database)
        for path, content in shop.files().items():
            if content != inputs.get(path):
                write(into / name / path, content.replace(f"{shop.folder}/".encode(), b""))


def record_surface(into, scratch):
    for describe in (*surface.WITHOUT_DATA, *surface.ON_THE_SHOP):
        name = describe.__name__
        facts = describe(Shop(scratch / name)) if describe in surface.ON_THE_SHOP else describe()
        write(into / "surface" / f"{name}.txt", "".join(f"{fact}\n" for fact in sorted(set(facts))).encode())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record_stored_files(Path(sys.argv[1]), Path(folder))
        record_surface(Path(sys.argv[1]), Path(folder))
