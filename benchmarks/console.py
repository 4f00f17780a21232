"""Times the console's pages on a Hop catalog of 1,000 subjects, whose history has a million results.

    python benchmarks/console.py [--dsn postgresql://user@host/database]

One subject of 20 rules is really measured and stored; SQL then copies that run to every subject on each of 50 days,
with a few findings that come and go. With --dsn the history is on PostgreSQL too, in a schema that is dropped afterwards.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
from timing import RUNS

from dq_runner import api

RULES, DAYS = 20, 50
TEMPLATE = "shop/t0"
BREAKS = "(s * 131 + result_seq * 17 + (d + s) / 3 * 7) % 211 < 1"
OWN_TABLE = {"table_key": "table_key || case when s = 0 then '' else '_' || s end"}
COPIES = {
    "quality_run": {"subject_count": "{subjects}"},
    "quality_run_detail": {},
    "quality_profile_subject": {},
    "quality_subject_detail": OWN_TABLE,
    "quality_profile_field": {},
    "quality_field_detail": {},
    "quality_result": {
        **OWN_TABLE,
        "result_seq": f"s * {RULES} + result_seq",
        "status": f"case when {BREAKS} then 'fail' else status end",
        "value": f"case when {BREAKS} then 1 + d % 5 else 0 end",
        "excess": f"case when {BREAKS} then 1 end",
        "finding_keys": f"case when {BREAKS} then 'finding' end",
    },
}
"""Each table, with what its copies have in place of the template's values. `s` counts subjects and `d` days."""


def write_catalog(folder: Path, subjects: int) -> None:
    kinds = [("NOT_NULL", {}), ("RANGE", {"min": "0"}), ("UNIQUE", {}), ("MIN_DISTINCT", {"min": "1"})]
    rules = [
        {"id": f"rule-{n}", "type": kinds[n % 4][0], "fieldName": f"c{n // 4}", "parameters": kinds[n % 4][1]}
        for n in range(RULES)
    ]
    (folder / "shop").mkdir(parents=True)
    for number in range(subjects):
        record = {"namespace": "shop", "name": f"t{number}", "physicalTable": {"tableName": "t"}}
        record["qualityRules"] = [{"inlineRule": rule} for rule in rules]
        (folder / f"shop/t{number}.json").write_text(json.dumps(record, indent=2))
    with duckdb.connect(folder.parent / "data.duckdb") as database:
        database.execute(
            f"create table t as select {', '.join(f'i as c{n}' for n in range(5))} from range(1000) as r (i)"
        )


@contextmanager
def cursor_on(history: str):
    if "://" not in history:
        with duckdb.connect(history) as database:
            database.execute("set integer_division = true")
            yield database
        return
    import psycopg2

    with closing(psycopg2.connect(history)) as connection:
        connection.autocommit = True
        yield connection.cursor()


def fill_history(cursor, schema: str, subjects: int) -> int:
    for table, own in COPIES.items():
        cursor.execute(f"select * from {schema}.{table} limit 0")
        columns = [column[0] for column in cursor.description]
        times = {
            name: f"{name} - ({DAYS} - d) * interval '1 day'" for name in columns if name.endswith(("_at", "as_of"))
        }
        changed = times | {"quality_run_id": "'run-' || d", "subject_key": "'shop/t' || s"} | own
        items = ", ".join(changed.get(name, name).format(subjects=subjects) for name in columns)
        cursor.execute(f"create temp table template as select * from {schema}.{table}")
        cursor.execute(f"delete from {schema}.{table}")
        each = f", generate_series(0, {subjects - 1}) as subjects (s)" if "subject_key" in columns else ""
        days = f"generate_series({DAYS if 'field' in table else 1}, {DAYS}) as days (d)"
        order = "d, s" if each else "d"
        cursor.execute(f"insert into {schema}.{table} select {items} from template, {days}{each} order by {order}")
        cursor.execute("drop table template")
        cursor.execute(f"analyze {schema}.{table}")
    cursor.execute(
        f"insert into {schema}.quality_decision "
        "(decision_id, decided_at, environment, kind, subject_key, rule_id, field_name, comment, coverage) "
        "select 'ack-' || result_seq, measured_at, environment, 'ack', subject_key, rule_id, field_name, 'known', coverage "
        f"from {schema}.quality_result where quality_run_id = 'run-{DAYS}' and status = 'fail' and result_seq % 3 = 0"
    )
    cursor.execute(f"select count(*) from {schema}.quality_result")
    return cursor.fetchone()[0]


def time_pages(arguments: list[str], store_a_run) -> None:
    command = [sys.executable, "-m", "dq_runner", "serve", *arguments, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            address, token = re.search(r"(http://\S+)/(\?token=\S+)", server.stdout.readline()).groups()
            browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())

            def get(path: str) -> tuple[float, str]:
                started = time.perf_counter()
                text = browser.open(address + path).read().decode()
                return time.perf_counter() - started, text

            get(f"/{token}")
            chart = re.search(r'src="(/chart/[^"]+)"', get("/subject?key=shop/t7")[1])[1]
            pages = {
                "overview, after a new run": "/",
                "overview, after a rule edit": "/",
                "overview": "/",
                "overview, filtered": "/?q=t1&status=fail",
                "subject": "/subject?key=shop/t7",
                "one chart": chart,
                "a rule of it": "/result?key=shop/t7&rule=rule-1&field=c0",
                "runs": "/runs",
                "a run": f"/run?id=run-{DAYS}&key=shop/t7",
                "rules": "/rules",
                "a subject's rules": "/rules/subject?key=shop/t7",
            }
            for name, path in pages.items():
                times = []
                for _ in range(RUNS):
                    if "new run" in name:
                        store_a_run()
                    if "edit" in name:
                        Path(arguments[0], f"{TEMPLATE}.json").touch()
                    times.append(get(path)[0])
                print(f"  {name:28}{min(times):6.2f} s", flush=True)
        finally:
            server.terminate()


def measure(folder: Path, history: str, subjects: int) -> None:
    schema, data = f"dq_bench_{uuid.uuid4().hex[:8]}", str(folder.parent / "data.duckdb")
    options = api.MeasureOptions(
        api.ReadOptions(subjects=(TEMPLATE,)),
        api.Connections.parse([data]),
        lifecycle="PRE_UPDATE",
        history=api.HistoryOptions(True, history, schema, strict=True),
    )
    api.measure([str(folder)], options)
    try:
        with cursor_on(history) as cursor:
            results = fill_history(cursor, schema, subjects)
        print(
            f"{'PostgreSQL' if '://' in history else 'DuckDB'}: {subjects:,} subjects, {results:,} results", flush=True
        )
        arguments = [str(folder), "--connect", data, "--history", history, "--history-schema", schema]
        time_pages(arguments, lambda: api.measure([str(folder)], options))
    finally:
        if "://" in history:
            with cursor_on(history) as cursor:
                cursor.execute(f"drop schema {schema} cascade")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dsn", help="a PostgreSQL database in which a schema may be made")
    parser.add_argument("--subjects", type=int, default=1000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_catalog(folder := Path(scratch, "catalog"), given.subjects)
        for history in filter(None, (str(Path(scratch, "history.duckdb")), given.dsn)):
            measure(folder, history, given.subjects)


if __name__ == "__main__":
    main()
