"""Seeded tables, the real tools, and the comparison of their verdicts with dq's."""

import json
import math
import os
import random
import subprocess
from datetime import date, datetime, timedelta
from pathlib import Path

from integration_tests.rule_cases import create
from tests.support import ROOT, absent

SEED = int(os.environ.get("DQ_TOOLS_SEED", "1"))
NOW = datetime(2024, 3, 10, 15, 30)
ROWS = 47
COLUMNS = (
    "id integer, qty integer, other integer, amount numeric(10, 2), ratio double precision, status text, "
    "code varchar(20), flag boolean, day date, seen timestamp, zoned timestamp with time zone"
)
NAMES = [column.split()[0] for column in COLUMNS.replace(", 2", "").split(", ")]
TABLES = ("mixed", "blank", "empty")
"""With nulls and repeats, with nothing but nulls, and with no rows."""


def mixed_rows():
    chance = random.Random(SEED)

    def row():
        seen = NOW - timedelta(minutes=chance.randrange(1000, 9000))
        values = (
            chance.randrange(1, 30),
            chance.randrange(-2, 7),
            chance.randrange(0, 5),
            chance.randrange(-500, 9000) / 100,
            chance.randrange(0, 64) / 64,
            chance.choice(["new", "paid", "paid", "Paid", "sent", "N/A", "", "it's"]),
            chance.choice(["A-1", "A-22", "b-333", "A_4", "12", "007", "-5", "x A-1 y", "n/a", "50%", "José"]),
            chance.random() < 0.5,
            date(2024, 3, 8) - timedelta(days=chance.randrange(6)),
            str(seen),
            f"{seen}+02:00",
        )
        return tuple(None if chance.random() < 0.17 else value for value in values)

    return [row() for _ in range(ROWS - 1)] + [(None,) * len(NAMES)]


def load_tables(database):
    parents = [(number, number % 5, chance) for number, chance in enumerate(["new", "paid", None] * 6)]
    database.execute(
        *create("mixed", COLUMNS, mixed_rows()),
        *create("blank", COLUMNS, [(None,) * len(NAMES)] * 3),
        *create("empty", COLUMNS, []),
        *create("parents", "id integer, other integer, status text", parents),
        "create table large as select nullif(n, 1) as id from generate_series(1, 30000) as n",
    )


def run_tool(tool, folder, **job):
    """The verdicts and values of the real tool, which sends no usage statistics."""
    python = ROOT / f".venv/other-tools/{tool.partition('_')[0]}/bin/python"
    if not python.exists():
        absent(f"{tool} is not installed. `make other-tools` does that")
    (folder / ".soda").mkdir(exist_ok=True)
    (folder / ".soda/config.yml").write_text("send_anonymous_usage_stats: false\n")
    (folder / "job.json").write_text(json.dumps(job, default=str))
    quiet = dict.fromkeys(("SODA_CORE_TELEMETRY_ENABLED", "GX_ANALYTICS_ENABLED", "GE_USAGE_STATS"), "false")
    environment = {"HOME": str(folder), "PATH": os.environ["PATH"], "TZ": "UTC", "PGTZ": "UTC", **quiet}
    command = [python, Path(__file__).with_name("run_tool.py"), tool, "job.json", "out.json"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    (folder / "log.txt").write_text(done.stdout + done.stderr)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads((folder / "out.json").read_text())


def is_documented(verdict, result):
    """The two differences that the manual gives for every tool."""
    has_no_value = verdict == "not evaluated" and result.value is None and result.status in ("fail", "warn")
    judged_no_row = verdict == "pass" and result.status == "skip" and result.evaluated_rows == 0
    return has_no_value or judged_no_row


def is_same_value(theirs, ours):
    try:
        return math.isclose(float(theirs), float(ours), rel_tol=1e-9, abs_tol=1e-9)
    except (TypeError, ValueError):
        return theirs == ours


def assert_agreement(theirs, report, has_value):
    """`theirs` is what `run_tool` gives, and `has_value` tells the results whose value means the same to both."""
    ours = {result.name: result for result in report.results}
    assert sorted(ours) == sorted(theirs)
    differences = [
        f"{name} {ours[name].citation.metric}: {verdict} with {value}, but {ours[name].status}: {ours[name].wording}"
        for name, (verdict, value) in theirs.items()
        if not is_documented(verdict, ours[name])
        and (verdict != ours[name].status or (has_value(ours[name]) and not is_same_value(value, ours[name].value)))
    ]
    assert not differences, "\n".join(differences)
