"""The example in examples/flights, held to hand-written SQL on the real data."""

import shutil
import sys

import pytest

from tests.support import ROOT, dq_run, run

pytestmark = pytest.mark.slow


def repeated(keys, where="true"):
    return f"select sum(n) from (select count(*) as n from nyc.flights where {where} group by {keys} having count(*) > 1) t"


def rows(where):
    return f"select count(*) from nyc.flights where {where}"


FAILED_ROWS = {
    "departed": rows("dep_time is null"),
    "tail-known": rows("tailnum is null"),
    "arrival-mostly-there": rows("arr_delay is null"),
    "from-new-york": rows("origin not in ('EWR', 'JFK', 'LGA')"),
    "clock-time": rows("dep_time not between 0 and 2359"),
    "left-within-ten-hours": rows("dep_delay > 600"),
    "far-enough-from-newark": rows("origin = 'EWR' and distance < 100"),
    "registration": rows("tailnum not similar to 'N[1-9][0-9]{0,2}[0-9A-Z]{0,2}'"),
    "full-registration": rows("length(tailnum) < 6"),
    "carrier-code": rows("length(carrier) > 2"),
    "plausible-speed": rows("distance >= air_time * 10"),
    "carrier-exists": rows("carrier not in (select carrier from nyc.airlines)"),
    "destination-exists": rows("dest not in (select faa from nyc.airports)"),
    "plane-exists": rows("tailnum not in (select tailnum from nyc.planes)"),
    "one-flight-a-day": repeated("year, month, day, carrier, flight"),
    "one-plane-at-a-time": repeated("tailnum, time_hour, minute", "tailnum is not null"),
    "arrived-so-departed": rows("arr_time is not null and dep_time is null"),
}
VALUES = {
    "a-year-of-flights": rows("true"),
    "many-destinations": "select count(distinct dest) from nyc.flights",
    "usual-delay": "select percentile_cont(0.95) within group (order by dep_delay) from nyc.flights",
}


def test_counts_are_those_of_hand_written_sql(database, tmp_path):
    example = shutil.copytree(
        ROOT / "examples/flights", tmp_path / "flights", ignore=shutil.ignore_patterns("dbt_packages", "target")
    )
    (example / "dbt_packages").mkdir()
    (example / "dbt_packages/dq").symlink_to(ROOT)
    assert run(sys.executable, example / "load.py", database.url).status == 0
    if database.engine == "duckdb":
        shutil.copy(database.url, example / "flights.duckdb")
    login = {f"PG{name.upper()}": str(database.target.get(key)) for name, key in
             (("host", "host"), ("port", "port"), ("user", "user"), ("database", "dbname"))}  # fmt: skip

    gate = dq_run("gate", ".", "--target", database.engine, "--format", "json", cwd=example, env=login)

    results = gate.results
    assert gate.status == 1
    assert results.keys() == FAILED_ROWS.keys() | VALUES.keys()
    assert {name: results[name]["failed_rows"] for name in FAILED_ROWS} == {
        name: database.scalar(sql) for name, sql in FAILED_ROWS.items()
    }
    assert {name: results[name]["value"] for name in VALUES} == {
        name: database.scalar(sql) for name, sql in VALUES.items()
    }
    assert results["a-year-of-flights"]["value"] == 336_776
    assert results["destination-exists"]["failed_rows"] == 7_602
