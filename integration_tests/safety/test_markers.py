"""Every cell holds a marker, and no command may leave one in history, in an alert or in a log line, whatever becomes of it.

Stderr is no terminal here, so it counts as a log. Stdout is the report, which may show values.
"""

import csv
import gzip
import json
from datetime import datetime, timedelta
from random import Random

import pytest

from integration_tests.dbt_project import DbtProject, generic
from integration_tests.loads.support import lakelogic
from integration_tests.safety.support import Shop, history_text, own_rule
from tests.support import dq_run

pytestmark = pytest.mark.slow_on("duckdb")

COLUMNS = {"id": "bigint", "amount": "bigint", "email": "text", "shop": "text", "seen": "timestamp"}
AS_OF = datetime(2024, 6, 15)
RULES = {
    "present": ("not_null", {"field": "email"}),
    "once": ("unique", {"field": "shop"}),
    "small": ("range", {"field": "amount", "max": 5}),
    "small_in_each": ("range", {"field": "amount", "max": 5, "group_by": "shop"}),
    "listed": ("allowed_values", {"field": "shop", "values": ["north"]}),
    "shaped": ("regex", {"field": "email", "pattern": "x"}),
    "short": ("max_length", {"field": "email", "max": 2}),
    "few": ("max_distinct", {"field": "shop", "max": 1}),
    "ordered": ("row_condition", {"condition": "amount < 0"}),
    "known": ("references", {"field": "email", "to": "orders", "to_field": "shop"}),
    "recent": ("freshness", {"field": "seen", "max_age": "1 second"}),
    "steady": ("row_count_delta", {"group_by": "shop", "max_change": 0}),
    "usual": ("anomaly", {"group_by": "shop", "time_field": "seen"}),
    "watched": ("monitor", {"time_field": "seen"}),
    "rows": ("sql_assertion", {"sql": "select * from orders"}),
    **{name: ("statistic", {"field": "amount", "statistic": name, "max": 5}) for name in ("min", "max", "median")},
    "greatest_in_each": ("statistic", {"field": "amount", "statistic": "max", "max": 5, "group_by": "shop"}),
}
BROKEN_RULES = {
    "cast": ("row_condition", {"condition": "cast(email as integer) > 0"}),
    "cast_in_query": ("sql_assertion", {"sql": "select 1 from orders where cast(email as date) is null"}),
    "overflow": ("row_condition", {"condition": "cast(amount as smallint) > 0"}),
    "no_truth": ("sql_assertion", {"sql": "select max(email) from orders", "expect": "ONE_ROW_TRUE"}),
}
OWN_SQL = [
    {"id": "one_number", "type": "sql", "query": "select max(amount) from orders", "mustBe": 0},
    {"id": "no_number", "type": "sql", "query": "select max(email) from orders", "mustBe": 0},
]


class Planted:
    """A table and its file. The marker is six digits, so that numbers and times can end in it too."""

    def __init__(self, shop, seed, webhook, mail):
        self.shop, self.webhook, self.mail, self.logs = shop, webhook, mail, []
        pick = Random(seed)
        self.marker = marker = "".join(pick.sample("123456789", 6))
        self.rows = []
        for n in pick.sample(range(1, 9999), 1487):  # a prime, so that no mean ends in the marker by chance
            ago, name = n % 16 + 1, f"s{pick.randrange(3)}"
            seen = AS_OF - timedelta(days=ago) + timedelta(seconds=pick.randrange(80000), microseconds=int(marker))
            shop_name = f"{'new' if ago == 1 and pick.random() < 0.6 else name}-{marker}"
            self.rows.append(
                (f"{n}{marker}", f"{pick.randint(1, 999)}{marker}", f"u{n}-{marker}@x.org", shop_name, str(seen))
            )
        values = ", ".join(map(str, self.rows))
        shop.database.execute(f"create table orders ({self.columns()})", f"insert into orders values {values}")
        self.save("orders.csv", self.rows)

    def columns(self, **changed):
        return ", ".join(f"{name} {kind}" for name, kind in (COLUMNS | changed).items())

    def save(self, name, rows, header=True):
        with (self.shop.folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([COLUMNS, *rows] if header else rows)
        return name

    def run(self, *words, alerts=True):
        notify = ("--notify", self.webhook.url, "--notify", f"{self.mail.url}&to=ops@example.com") if alerts else ()
        done = dq_run(*words, *notify, cwd=self.shop.folder, env={"LAKELOGIC_PII_SALT": "pepper"})
        assert (self.marker in done.err) == ("--values" in words), words
        return done

    def stored(self, command, *more, alerts=True):
        return self.run(command, "orders.yaml", *self.shop.database.arguments, "--persist", *more, alerts=alerts)

    def leaks(self):
        places = {
            "history": history_text(self.shop.database),
            "webhook": json.dumps(self.webhook.posts),
            "mail": " ".join(
                part.get_content() for _, one in self.mail for part in one.walk() if not part.is_multipart()
            ),
        }
        assert min(map(len, places.values())) > 100
        found = {place: text.find(self.marker) for place, text in places.items()}
        return {place: places[place][max(at - 300, 0) : at + 20] for place, at in found.items() if at >= 0}


@pytest.fixture
def planted(tmp_path, database, webhook, mail, request):
    return Planted(Shop(tmp_path, database), request.node.name, webhook, mail)


def write_rules(planted, rules, *more):
    listed = [own_rule(name, kind, **parameters) for name, (kind, parameters) in rules.items()]
    planted.shop.contract({"name": "id", "logicalType": "integer", "primaryKey": True}, quality=[*listed, *more])


def test_measuring(planted):
    showing = ("--as-of", AS_OF, "--show-rows", 3, "--explain", "--profile", "--publish")
    write_rules(planted, RULES, OWN_SQL[0])
    gate = planted.stored("gate", *showing, "--alert-sinks", "LOG,OPS_TABLE", "--alert-on-gate-failure")
    assert gate.status == 1
    assert planted.marker in gate.out
    planted.shop.database.execute("delete from orders where shop like 's0%'")
    assert planted.stored("measure", *showing).status == 0
    assert planted.stored("gate", "--data", "orders.csv", *showing[:-1]).status == 1
    assert planted.stored("profile", alerts=False).status == 0
    watching = ("--table", "orders", *planted.shop.database.arguments)
    monitored = planted.run("monitor", *watching, "--persist", "--as-of", AS_OF, "--explain")
    assert monitored.status == 0
    assert planted.marker in monitored.out
    assert planted.run("suggest", *watching, alerts=False).status == 0

    write_rules(planted, BROKEN_RULES, *OWN_SQL)
    broken = planted.stored("gate", "--format", "json", "--alert-sinks", "LOG,OPS_TABLE", "--alert-on-gate-failure")
    assert {name for name, one in broken.results.items() if one["status"] == "error"} == {
        *BROKEN_RULES,
        "no_number",
    } - {"no_truth"}
    assert planted.leaks() == {}
    assert planted.marker not in planted.shop.database.comment_on("orders")

    planted.stored("gate", "--values")
    assert set(planted.leaks()) == {"history", "webhook", "mail"}


def test_files_that_cannot_be_read(planted):
    folder, rows, marker = planted.shop.folder, planted.rows[:50], planted.marker
    typed = [{"name": name, "logicalType": kind} for name, kind in (("amount", "number"), ("seen", "timestamp"))]
    planted.shop.contract({"name": "id", "logicalType": "integer", "primaryKey": True}, *typed)
    whole = (folder / "orders.csv").read_bytes()
    contents = {
        "quote.csv": whole + f'1,2,"{marker}'.encode(),
        "cut.csv.gz": gzip.compress(whole)[:-900],
        "cut.json": f'[{{"id": 1, "email": "{marker}"}}, {{"id": "{marker}'.encode(),
        "broken.jsonl": f'{{"id": 1}}\n{{"id": {marker} "email"}}\n'.encode(),
        "twice.json": f'[{{"id": {marker}, "id": "{marker}x"}}]'.encode(),
        "values.json": f'["{marker}", "{marker}"]'.encode(),
        **{f"text.{ending}": whole for ending in ("parquet", "sqlite")},
        "damaged.xlsx": b"PK\x03\x04" + whole,
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    names = [
        *contents,
        planted.save("headless.csv", rows, header=False),
        planted.save("ragged.csv", [*rows, (*rows[0], marker, marker), rows[1][:2]]),
        planted.save("mistyped.csv", [*rows, (f"x{marker}",) * 5]),
        planted.save("ambiguous.csv", [(*row[:4], f"03/04/2024 10:00:00.{marker}") for row in rows]),
    ]
    for number, name in enumerate(names):
        assert planted.stored("gate", "--data", name).status in (1, 2), name
        planted.stored("split", "--data", name, "--good", f"table:good{number}")
        planted.stored("profile", "--data", name, alerts=False)
        planted.run("schema", "validate", "orders.yaml", "--data", name, alerts=False)
    assert planted.leaks() == {}


def test_loads_that_are_written_or_refused(planted):
    database, columns = planted.shop.database, planted.columns
    lakelogic(planted.shop.folder, ["amount bigint"], [{"name": "even", "sql": "amount < 9e8"}], primary_key=["id"])
    refusing = {
        "checked": columns(amount="bigint check (amount < 0)"),
        "narrow": columns(amount="smallint"),
        "mistyped": columns(email="integer"),
        "distinct_shops": columns(shop="text unique"),
        "referring": columns(email="text references emails (email)"),
        "filled": columns(more="text default null not null"),
    }
    database.execute("create table emails (email text primary key)")
    if database.engine == "postgres":
        refusing |= {
            "short": columns(email="varchar(3)"),
            "filled": columns(more="text default nullif('', '') not null"),
        }
        refusing |= {"raising": columns()}
    database.execute(*(f"create table {name} ({own})" for name, own in refusing.items()))
    if database.engine == "postgres":
        database.execute(
            "create function tell() returns trigger language plpgsql as $$ begin raise 'no %', new using hint = new.email; end $$",
            "create trigger tell before insert on raising for each row execute function tell()",
        )
    for source in ((), ("--data", "orders.csv")):
        own = source or ("--table", "orders")
        for name in refusing:
            assert planted.stored("split", *own, "--good", f"table:{name}", "--on-drift", "ignore").status == 2, name
        assert (
            planted.stored("split", *own, "--good", "table:good", "--write-mode", "merge", "--key", "shop").status == 2
        )

    again = planted.save("again.csv", planted.rows[:9])
    loads = [("--data", name) for name in ("orders.csv", "orders.csv", again)] + [("--release",)]
    assert [planted.stored("split", *load, "--good", "table:good").status for load in loads] == [0, 0, 0, 0]
    assert planted.leaks() == {}


def test_a_dbt_project(planted):
    project = DbtProject(planted.shop.folder / "project", planted.shop.database, vars={"dq_history": True})
    tests = [generic("plain", "accepted_values", column_name="shop", values=["north"])]
    for name, (kind, parameters) in (RULES | BROKEN_RULES).items():
        arguments = {{"field": "column_name"}.get(key, key): value for key, value in parameters.items()}
        tests.append(
            generic(name, f"dq.{kind}", **arguments | ({"to": "source('raw', 'orders')"} if "to" in arguments else {}))
        )
    project.sources({"orders": tests})
    project.write("tests/casting.sql", "select 1 from {{ source('raw', 'orders') }} where cast(email as integer) > 0")

    assert planted.run("test", project.folder, "--as-of", AS_OF, "--show-rows", 3, "--explain", "--profile").status == 2
    log = project.dbt("test", "--exclude", "casting", "--vars", json.dumps({"dq_as_of": str(AS_OF)})).log
    project.dbt("test", "--select", "casting")  # dbt itself prints that error
    own_lines = [line for line in log.splitlines() if "dq " in line or "dq:" in line]
    assert len(own_lines) > 10
    assert [line for line in own_lines if planted.marker in line] == []
    assert planted.leaks() == {}
