"""Random loads and runs on two databases, held to the promise: whenever history says `trusted`, every known rule holds on
every row that was there at the table's last run. The model keeps the true rows.

It also updates rows in place between increments. These two engines see that by their checksums; docs/reference/large-tables.md names
those that do not.

A build that is held back leaves the rows as they were. Until one is published, the table is broken if it was, and else stale.
"""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pytest

from dq_runner import api
from dq_runner.history.standing import standing
from integration_tests.dbt_project import DbtProject
from integration_tests.history import builds
from integration_tests.history.support import history_of, measure
from tests import hop

RULES = {
    "x_present": (hop.rule("x_present", "NOT_NULL", "x"), lambda row: row.x is not None),
    "y_positive": (hop.rule("y_positive", "RANGE", "y", min="0"), lambda row: row.y >= 0),
    "y_small": (hop.rule("y_small", "RANGE", "y", max="100"), lambda row: row.y <= 100),
}
SUBJECTS = {"contract": ("x_present", "y_positive"), "watch": ("y_small",)}
MODEL_RULE = "x_present"
"""The dbt model has this rule as a `not_null` test."""


@dataclass(frozen=True)
class Row:
    id: int
    day: int
    x: int | None = 1
    y: int = 1

    def __str__(self):
        return f"({self.id}, {self.day}, {'null' if self.x is None else self.x}, {self.y})"


@dataclass
class Table:
    """The table `t` of one database, and what a careful observer of its runs would know."""

    database: object
    rows: list = field(default_factory=list)
    rows_at_last_run: list = field(default_factory=list)
    known_rules: set = field(default_factory=set)
    unmended: dict = field(default_factory=dict)
    """By subject and rule, the days of each finding that no later run has read again; None is all of them."""
    has_failed_build: bool = False
    is_held_back: bool = False

    def insert(self, rows, table="t"):
        if rows:
            self.database.execute(f"insert into {table} values {', '.join(map(str, rows))}")

    def replace(self, rows, table="t"):
        self.database.execute(f"drop table if exists {table}", f"create table {table} (id int, day int, x int, y int)")
        self.insert(rows, table)

    def holds(self, rows):
        return all(RULES[rule][1](row) for rule in self.known_rules for row in rows)


class Play:
    def __init__(self, seed, production, dev, folder, has_dbt):
        self.chance, self.rules, self.shared = random.Random(seed), folder / "rules", {"connection": production.url}
        self.tables, self.project, self.seen = [Table(production), Table(dev)], None, set()
        for table in self.tables:
            table.rows = [Row(10 * n, n % 3) for n in range(1, 13)]
            table.replace(table.rows)
        for subject, rules in SUBJECTS.items():
            hop.record(self.rules, subject, *(RULES[rule][0] for rule in rules), table="t")
        if has_dbt:
            self.project = DbtProject(
                folder / "dbt", production, vars={"dq_history": True, "dq_environment": "default"}
            )
            self.project.write("models/t.sql", "{{ config(materialized='table') }} select * from staged")
            test = "models: [{name: t, columns: [{name: x, data_tests: [not_null]}]}]"
            self.project.write("models/t.yml", test)

    def row(self, number):
        flaw = self.chance.choices([{}, {"x": None}, {"y": -1}, {"y": 999}], [5, 1, 1, 1])[0]
        return Row(number, self.chance.randrange(3), **flaw)

    def append(self, table):
        table.rows.append(self.row(max(row.id for row in table.rows) + 10))
        table.insert(table.rows[-1:])

    def insert_late(self, table):
        """Behind any watermark, and half of the time in place of another row."""
        free = set(range(1, 100)) - {row.id for row in table.rows}
        table.rows.append(self.row(self.chance.choice(sorted(free))))
        table.insert(table.rows[-1:])
        if self.chance.random() < 0.5:
            table.database.execute(f"delete from t where id = {table.rows.pop(0).id}")

    def rebuilt(self, table):
        """The same keys, with other values in two rows."""
        changed = {row.id for row in self.chance.sample(table.rows, 2)}
        return [self.row(row.id) if row.id in changed else row for row in table.rows]

    def rebuild(self, table):
        table.rows = self.rebuilt(table)
        table.replace(table.rows)

    def update_in_place(self, table):
        place = self.chance.randrange(len(table.rows))
        table.rows[place] = row = self.row(table.rows[place].id)
        values = f"day = {row.day}, x = {'null' if row.x is None else row.x}, y = {row.y}"
        table.database.execute(f"update t set {values} where id = {row.id}")

    def mend(self, table):
        table.rows = [row for row in table.rows if all(holds(row) for _, holds in RULES.values())]
        table.database.execute("delete from t where x is null or y < 0 or y > 100")

    def run(self, table, kind=None, subject=None):
        kinds = ["whole", "filter", "sample", "increment", "selection", "backfill"]
        kind = kind or self.chance.choices(kinds, [3, 2, 1, 5, 2, 1])[0]
        subject, day = subject or self.chance.choice(list(SUBJECTS)), self.chance.randrange(3)
        filters = {"id": (self.chance.choice(SUBJECTS[subject]),)} if kind == "selection" else {}
        given = {
            "filter": {"where": f"day = {day}"},
            "sample": {"less": api.ReadLess(sample=50, seed=self.chance.randrange(99))},
            "increment": {"less": api.ReadLess("id")},
            "backfill": {"as_of": datetime.now(UTC) - timedelta(30)},
        }.get(kind, {})
        read = api.ReadOptions(subjects=(subject,), filters=filters)
        report = measure(self.rules, table.database, self.shared, read=read, **given)
        table.known_rules |= set(SUBJECTS[subject])
        table.rows_at_last_run = list(table.rows)
        for result in report.results:
            rows, days = day if kind == "filter" else None, table.unmended.setdefault((subject, result.rule_id), set())
            if result.status == "fail" and kind != "backfill":
                days.add(rows)
            elif result.scope != "sample" and kind != "backfill":
                days -= {rows} if kind == "filter" else set(days)
            if kind == "increment":
                is_true = all(map(RULES[result.rule_id][1], table.rows))
                assert result.status == ("pass" if is_true else "fail")

    def build(self, table):
        """dbt builds production's table, or fails to, and may or may not test it."""
        table, rows = self.tables[0], self.rebuilt(self.tables[0])
        table.replace(rows, "staged")
        table.has_failed_build = self.chance.random() < 0.4
        if table.has_failed_build:
            table.database.execute("drop table staged")
        self.project.dbt(self.chance.choice(["build", "run"]))
        table.rows = table.rows if table.has_failed_build else rows
        table.is_held_back &= table.has_failed_build
        table.known_rules.add(MODEL_RULE)
        table.rows_at_last_run = list(table.rows)

    def protected_build(self, table, rows=None):
        """The new rows are published only if the contract holds on them."""
        rows, read = rows or self.rebuilt(table), api.ReadOptions(subjects=("contract",))
        before = self.trusts()[table is self.tables[1]]
        report = builds.build(self.rules, table.database, lambda: table.replace(rows), history=self.shared, read=read)
        table.is_held_back = report.subjects[0].build == "held back"
        table.unmended |= {
            ("contract", rule): table.unmended.get(("contract", rule), set()) if table.is_held_back else set()
            for rule in SUBJECTS["contract"]
        }
        if table.is_held_back:
            assert self.trusts()[table is self.tables[1]] == ("broken" if before == "broken" else "stale")
        else:
            table.rows, table.rows_at_last_run = rows, list(rows)
            table.known_rules |= set(SUBJECTS["contract"])

    def settle(self, table):
        """Once the rows are sound and every subject has been run on all of them, the table must be trusted."""
        self.mend(table)
        if table.is_held_back:
            self.protected_build(table, table.rows)
        if self.project and table is self.tables[0]:
            table.replace(table.rows, "staged")
            assert self.project.dbt("build").status == 0
            table.has_failed_build = False
        for subject in SUBJECTS:
            self.run(table, "whole", subject)
        assert self.trusts()[table is self.tables[1]] == "trusted"

    def trusts(self):
        """Production's, which holds the history, and dev's."""
        rows = self.tables[0].database.rows("select table_key, trust from dv_ops.quality_table_status")
        found = {not key.startswith("here/"): trust for key, trust in rows}
        assert len(found) == len(rows)
        return [found.get(False), found.get(True)]

    def check(self):
        for table, trust in zip(self.tables, self.trusts(), strict=True):
            self.seen.add(trust)
            assert trust != "trusted" or table.holds(table.rows_at_last_run)
            assert trust == "broken" or not (table.has_failed_build or any(table.unmended.values()))
            assert trust == "broken" or (trust == "stale") == table.is_held_back

    def check_subjects(self):
        """A subject is trusted only if all of its tables are, and the overview says what the view does."""
        production, trusts = self.tables[0].database, self.trusts()
        viewed = dict(production.rows("select subject_key, trust from dv_ops.quality_subject_status"))
        assert {row["subject_key"]: row["trust"] for row in standing(history_of(production)).subjects} == viewed
        for subject in SUBJECTS:
            own = {
                trust
                for table, trust in zip(self.tables, trusts, strict=True)
                if subject in dict(table.unmended.keys())
            }
            assert (viewed.get(f"{hop.NAMESPACE}/{subject}") == "trusted") == (own == {"trusted"})


def play(seed, steps, production, dev, folder, has_dbt=False, holds=0):
    """Gives the trusts that came up."""
    game = Play(seed, production, dev, folder, has_dbt)
    game.run(game.tables[0])
    for step in range(steps):
        table = game.chance.choices(game.tables, [3, 1])[0]
        if game.chance.random() < 0.6:
            changes = [game.append, game.insert_late, game.rebuild, game.update_in_place, game.mend]
            game.chance.choices(changes, [2, 2, 2, 2, 3])[0](table)
        moves = [game.run, game.settle, game.build, game.protected_build]
        game.chance.choices(moves, [10, 1, 1.5 * has_dbt, holds])[0](table)
        game.check()
        if step % 5 == 4:
            game.check_subjects()
    game.settle(game.tables[0])
    return game.seen - {None}


def test_a_trusted_table_holds_every_known_rule(duck, new_database, tmp_path):
    assert play(1, 15, duck, new_database("duckdb"), tmp_path) == {"trusted", "partial", "broken"}


def test_a_build_that_is_held_back_leaves_it_stale_or_broken(postgres, new_database, tmp_path):
    assert play(3, 10, postgres, new_database("postgres"), tmp_path, holds=10) >= {"stale", "broken"}


@pytest.mark.slow
@pytest.mark.exhaustive_on("duckdb")
def test_it_does_so_over_a_long_history_with_dbt_builds(database, new_database, tmp_path):
    seen = play(2, 40, database, new_database(database.engine), tmp_path, has_dbt=True, holds=2)
    assert seen == {"trusted", "partial", "stale", "broken"}
