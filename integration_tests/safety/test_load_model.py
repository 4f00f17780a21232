"""Random loads into tables with random keys, collations, triggers, constraints and policies.

Each load leaves the rows that `Model` predicts, or stops with nothing changed in any table. The model knows nothing of what the
table does to its rows, only how it compares keys.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from random import Random
from uuid import UUID, uuid4

import pytest

from integration_tests.safety.support import AMOUNT, Shop, said

TABLES, LOADS = 14, 4


@dataclass(frozen=True)
class Key:
    logical: str
    sql: dict
    """Its type on each engine that has it."""
    texts: tuple
    read: object
    """From a file's text, or a stored value's, to what the table compares."""


def _on_both(sql):
    return {"duckdb": sql, "postgres": sql}


WORDS = ("a", "A", "b", "B", "c", "é", "d", "e")
KEYS = (
    Key("integer", _on_both("integer"), tuple("1234567"), int),
    Key("number", _on_both("numeric(6,2)"), ("1.5", "1.50", "2", "2.25", "3", "4", "2.251"), Decimal),
    Key("date", _on_both("date"), tuple(f"2024-01-1{n}" for n in range(7)), date.fromisoformat),
    Key("string", _on_both("text"), WORDS, str),
    Key("string", {"duckdb": "text collate nocase", "postgres": "text collate ignoring_case"}, WORDS, str.lower),
    Key("string", {"postgres": "char(2)"}, ("a", "A", "bb", "c", "d", "eee"), str.rstrip),
    Key(
        "string",
        _on_both("uuid"),
        tuple(case(f"{n:08}-aaaa-aaaa-aaaa-{'a' * 12}") for n in range(4) for case in (str, str.upper)),
        UUID,
    ),
)


def _trigger(when, body, kind="trigger", deferred=""):
    return (
        f"create function odd() returns trigger language plpgsql as $$ begin {body}; end $$; "
        f"create {kind} odd {when} on good {deferred} for each row execute function odd()"
    )


HARMLESS = {
    "nothing": _on_both("select 1"),
    "an index": _on_both("create index on_amount on good (amount)"),
    "a trigger that only looks": {"postgres": _trigger("before insert or update", "return new")},
    "a policy that hides nothing": {
        "postgres": "alter table good enable row level security; create policy p on good using (true)"
    },
}
HAZARDS = {
    "drops new rows": {"postgres": _trigger("before insert", "return case when new.amount % 3 > 0 then new end")},
    "keeps old rows": {"postgres": _trigger("before update or delete", "return null")},
    "changes values": {
        "postgres": _trigger("before insert or update", "new.amount = least(new.amount, 50); return new")
    },
    "changes other rows": {
        "postgres": _trigger("after insert", "update good set amount = 1 where amount < new.amount; return null")
    },
    "deletes at the commit": {
        "postgres": _trigger(
            "after insert",
            "delete from good where amount < 40; return null",
            "constraint trigger",
            "initially deferred",
        )
    },
    "writes elsewhere": {
        "postgres": _trigger("after insert or delete", "insert into other values (null); return null"),
        "duckdb": "create trigger odd after insert on good for each statement insert into other values (null)",
    },
    "a rule": {"postgres": "create rule deaf as on update to good do instead nothing"},
    "hides rows": {
        "postgres": "alter table good enable row level security; create policy p on good using (amount > 40)"
    },
    "refuses by policy": {
        "postgres": "alter table good enable row level security; create policy p on good using (true) with check (amount > 20)"
    },
    "cannot delete": {
        "postgres": "alter table good enable row level security; create policy r on good for select using (true); "
        "create policy w on good for insert with check (true)"
    },
}


@dataclass
class Model:
    key: Key
    good: dict = field(default_factory=dict)
    bad: Counter = field(default_factory=Counter)
    """Quarantined rows are known by their amounts, which never repeat."""

    def after(self, rows, mode):
        """None if no load could be right, as when the table takes two of its keys for one."""
        in_file = str if self.key.logical == "string" else self.key.read
        counts = Counter(in_file(key) for key, _ in rows)
        passed = [(self.key.read(key), amount) for key, amount in rows if amount >= 0 and counts[in_file(key)] == 1]
        passed = [(key, amount) for key, amount in passed if mode != "append" or key not in self.good]
        if len(dict(passed)) < len(passed) or (mode == "overwrite" and not passed):
            return None
        set_aside = Counter(amount for _, amount in rows) - Counter(amount for _, amount in passed)
        return Model(self.key, ({} if mode == "overwrite" else self.good) | dict(passed), self.bad + set_aside)


def make_table(database, pick, loader):
    """Gives the model of a table with two rows, and whether a load has nothing to fear from it but its types."""
    engine = database.engine
    key = pick.choice([key for key in KEYS if engine in key.sql])
    habit, sql = pick.choice(
        [(name, sql[engine]) for name, sql in (HAZARDS if pick.random() < 0.6 else HARMLESS).items() if engine in sql]
    )
    constraint = pick.choice(["", "", "primary key", "unique", "primary key"])
    check = pick.choice(["", "", "", "check (amount <> 77 and amount < 90)"])
    is_referred_to = constraint and pick.random() < 0.3
    first = {key.read(key.texts[n]): (key.texts[n], amount) for n, amount in ((0, 30), (2, 60))}
    database.execute(
        f"create table good (id {key.sql[engine]} {constraint}, amount integer {check})",
        f"insert into good values {', '.join(map(str, first.values()))}",
        f"create table other (id {key.sql[engine]} {'references good (id)' * bool(is_referred_to)}"
        f"{' on delete cascade' * bool(is_referred_to and engine == 'postgres')})",
        f"insert into other values ('{key.texts[0]}')",
        sql,
        *([f"grant all on good, other to {loader}"] if engine == "postgres" else []),
    )
    is_plain = habit in HARMLESS and "policy" not in habit and not check and not is_referred_to
    return (
        Model(key, {key: amount for key, (_, amount) in first.items()}),
        is_plain,
        f"{key.sql[engine]} {constraint} {check}, {habit}",
    )


def state(database):
    tables = database.tables() - {"dq_split_loads"}
    return {table: Counter(map(repr, database.rows(f"select * from {table}"))) for table in tables}


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.exhaustive)])
@pytest.mark.slow_on("duckdb")
def test_a_load_leaves_what_the_model_predicts_or_changes_nothing(engine, own_database, tmp_path, seed):
    pick, outcomes = Random(f"{engine} {seed}"), Counter()
    for _ in range(TABLES):
        database, loader = own_database(engine), f"loader_{uuid4().hex}"
        shop = Shop(tmp_path, database)
        if engine == "postgres":
            database.execute(
                "create collation ignoring_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
                f"create role {loader} login; grant all on schema public to {loader}",
            )
            shop = Shop(tmp_path, replace(database, url=database.url.replace("dq@", f"{loader}@")))
        model, is_plain, story = make_table(database, pick, loader)
        shop.contract({"name": "id", "logicalType": model.key.logical, "primaryKey": True}, AMOUNT)
        amounts = pick.sample([n for n in range(-20, 100) if n not in (30, 60)], 4 * LOADS)
        for number in range(LOADS):
            mode = pick.choice(["append", "merge", "overwrite"])
            rows = [(pick.choice(model.key.texts), amounts.pop()) for _ in range(pick.randint(1, 4))]
            before, expected = state(database), model.after(rows, mode)

            done = shop.load(
                f"{number}.csv", " ".join(["id,amount", *(f"{key},{n}" for key, n in rows)]), "--write-mode", mode
            )

            story += f"; {mode} {rows}"
            outcomes[mode, done.status == 0] += 1
            if done.status:
                assert state(database) == before, story
                is_unfit = "would change a value" in done.err or "value too long" in done.err
                assert not (is_plain and expected) or is_unfit, f"{story}: {said(done)}"
                continue
            assert expected, story
            stored = [
                (model.key.read(key), amount)
                for key, amount in database.rows("select cast(id as text), amount from good")
            ]
            assert Counter(stored) == Counter(expected.good.items()), story
            assert (
                Counter(amount for (amount,) in database.rows("select amount from good_quarantine")) == expected.bad
            ), story
            assert state(database)["other"] == before["other"], story
            model = expected
    assert len(outcomes) == 6, "each mode is to be both written and stopped"
