"""Records what users of a release have. Run it in a checkout of that release:

    python -m integration_tests.released.record stored FOLDER    # histories, catalogs, reports and loads
    python -m integration_tests.released.record docs FOLDER      # the names, commands and programs that its docs show

Run this in today's checkout, with the release's in CHECKOUT:

    python -m integration_tests.released.record histories FOLDER 0.2 CHECKOUT    # a longer history, for each engine

That plays the runs of story.py. First add the release to `STEPS` there, and to `ENGINES` in histories.py.

In `files`, the folders named `0.2` and `docs` are from 0.2.0 (commit 124fcf9), and the rest is from 0.1.0 (commit 63abbdd). Never write
over stored files with a later version.
"""

import re
import sys
import tempfile
from pathlib import Path

from integration_tests.released import surface
from integration_tests.released.shop import CONTRACT, HISTORY, SPLITS, WAREHOUSE, Shop
from tests.support import ROOT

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


def record_docs(into, scratch):
    """The reference of commands lists every option, and reports and history are formats. Of the rest, only a name that
    the docs spell out is kept."""
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    for_contributors = ("architecture.md", "contributing.md", "decisions.md")
    text = "".join(page.read_text(encoding="utf-8") for page in pages if page.name not in for_contributors)
    for describe in (*surface.WITHOUT_DATA, *surface.ON_THE_SHOP):
        name = describe.__name__
        facts = set(describe(Shop(scratch / name)) if describe in surface.ON_THE_SHOP else describe())
        if describe not in (surface.commands, surface.reports_and_history):
            facts = {fact for fact in facts if re.search(rf"(?i)\b{re.escape(fact.split()[-1])}\b", text)}
        write(into / "docs" / f"{name}.txt", "".join(f"{fact}\n" for fact in sorted(facts)).encode())
    blocks = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).replace("\\\n", " ")
    lines = {" ".join(line.split()).removesuffix(" || true") for line in re.findall(r"(?m)^dq-run .*", blocks)}
    write(into / "docs/command_lines.txt", "".join(f"{line}\n" for line in sorted(lines)).encode())


def record_histories(into, scratch, release, checkout):
    from integration_tests.released import histories  # it needs today's runner, which a release's checkout lacks

    for engine, content in histories.recordings(release, Path(checkout).resolve(), scratch).items():
        write(into / "histories" / release / f"{engine}.json.xz", content)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record = {"stored": record_stored_files, "docs": record_docs, "histories": record_histories}[sys.argv[1]]
        record(Path(sys.argv[2]), Path(folder), *sys.argv[3:])
