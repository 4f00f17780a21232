"""Random edits, renames and decisions among runs, held against a small model of the rules in docs/reference/trust.md."""

import random
import re
from dataclasses import dataclass, field

import pytest

from dq_runner import api
from dq_runner.console.access import Access, Role
from dq_runner.console.app import create_app
from dq_runner.history.decisions import Finding, decide, retire
from dq_runner.workflows.workspace import Workspace
from integration_tests.history.support import history_of, measure, options
from tests import hop

SERIES = {"whole": ((1, 2), {}), "filtered": ((1,), {"where": "store = 1"})}
SERIES |= {f"store {n}": ((n,), {"where": f"store = {n}", "series": f"store {n}"}) for n in (1, 2)}
"""The stores that each kind of run reads, and its options."""

SOUND = {"trusted": "sound", "partial": "sound"}


def name_of(series):
    return series if series.startswith("store") else ""


@dataclass
class Seen:
    series: str
    nulls: int
    is_blocking: bool
    run_id: str
    is_covered: bool = False
    """Whether it was acknowledged when it was made."""


@dataclass
class RulePast:
    is_current: bool = True
    open: dict = field(default_factory=dict)
    """By series, the latest last."""
    acks: dict = field(default_factory=dict)
    """By the series' name."""

    def judge(self, seen):
        """Whether this result closes its run's gate."""
        self.is_current = True
        self.open = {series: one for series, one in self.open.items() if seen.series not in ("whole", series)}
        if not seen.nulls:
            self.acks = {name: ack for name, ack in self.acks.items() if seen.series not in ("whole", ack.series)}
            return False
        ack = self.acks.get(name_of(seen.series))
        seen.is_covered = bool(
            ack and ack.series == seen.series and seen.nulls <= ack.nulls and seen.is_blocking <= ack.is_blocking
        )
        self.open[seen.series] = seen
        return seen.is_blocking and not seen.is_covered

    def is_acknowledged(self, seen):
        ack = self.acks.get(name_of(seen.series))
        return bool(ack) and (seen.is_covered or ack is seen)

    def findings(self):
        """One on the whole table that is not acknowledged takes the place of one under a filter."""
        hidden = "filtered" if "whole" in self.open and not self.is_acknowledged(self.open["whole"]) else None
        return [seen for series, seen in self.open.items() if self.is_current and series != hidden]


class Shop:
    def __init__(self, seed, database, folder):
        self.chance, self.database, self.folder = random.Random(seed), database, folder
        self.files = {name: {"x": True, "y": False} for name in "ab"}
        """Whether each subject's rule on each column is blocking."""
        self.pasts, self.retired = {}, set()
        self.load()
        self.write()
        access = Access.of({}, ())
        self.workspace = Workspace(folder, options(database, {"persist": False}))
        self.browser = create_app(self.workspace, access, 0).test_client()
        self.browser.get(f"/?token={access.tokens[Role.ANALYST]}")

    def load(self):
        self.nulls = {(column, store): self.chance.choice([0, 0, 1, 2]) for column in "xy" for store in (1, 2)}
        cells = [
            [store, *("null" if row < self.nulls[c, store] else 1 for c in "xy")]
            for store in (1, 2)
            for row in range(3)
        ]
        rows = ", ".join(f"({', '.join(map(str, row))})" for row in cells)
        self.database.execute(
            "drop table if exists t", f"create table t as select * from (values {rows}) as given (store, x, y)"
        )

    def write(self):
        for path in self.folder.rglob("*.json"):
            path.unlink()
        for name, rules in self.files.items():
            bound = [
                hop.rule(column, "NOT_NULL", column, "BLOCKING" if blocks else "WARNING")
                for column, blocks in rules.items()
            ]
            hop.record(self.folder, name, *bound, table="t")

    def edit(self):
        rules, column = self.chance.choice(list(self.files.values())), self.chance.choice("xy")
        if len(rules) > 1 and self.chance.random() < 0.5:
            del rules[column]
        else:
            rules[column] = not rules.get(column)
        self.write()

    def rename(self):
        self.files[self.chance.choice(sorted(set("abcd") - set(self.files)))] = self.files.pop(
            self.chance.choice(list(self.files))
        )
        self.write()

    def run(self):
        series, selection = self.chance.choice(list(SERIES)), self.chance.choice([None, None, "subject", "rule"])
        name = self.chance.choice(list(self.files))
        column = self.chance.choice(list(self.files[name]))
        read = {"subject": {"subjects": (name,)}, "rule": {"filters": {"id": (column,)}}}.get(selection, {})
        report = measure(self.folder, self.database, read=api.ReadOptions(**read), **SERIES[series][1])
        closing = []
        for subject, rules in self.files.items():
            chosen = [one for one in rules if {"subject": subject == name, "rule": one == column}.get(selection, True)]
            if chosen and selection != "rule":
                self.end_rules(subject)
            for one in chosen:
                self.retired.discard(subject)
                seen = Seen(
                    series, sum(self.nulls[one, store] for store in SERIES[series][0]), rules[one], report.run_id
                )
                closing.append(self.pasts.setdefault((subject, one), RulePast()).judge(seen))
        for subject in {subject for subject, _ in self.pasts} - set(self.files) if not selection else ():
            self.end_subject(subject)
        assert api.gate(report).exit_status == any(closing)

    def end_rules(self, subject):
        for past in (past for (own, _), past in self.pasts.items() if own == subject):
            past.is_current = False

    def end_subject(self, subject):
        self.end_rules(subject)
        self.retired.add(subject)
        for past in (past for (own, _), past in self.pasts.items() if own == subject):
            past.open = {}

    def findings(self):
        return [
            (rule, seen, past.is_acknowledged(seen)) for rule, past in self.pasts.items() for seen in past.findings()
        ]

    def decide(self):
        if self.findings():
            (subject, column), seen, is_known = self.chance.choice(self.findings())
            acks, name = self.pasts[subject, column].acks, name_of(seen.series)
            finding = Finding(column, f"{hop.NAMESPACE}/{subject}", run_id=seen.run_id, series=name)
            decide(history_of(self.database), "revoke" if is_known else "ack", finding, "known")
            if is_known:
                del acks[name]
            else:
                acks[name] = seen

    def retire(self):
        self.end_subject(subject := self.chance.choice(list(self.pasts))[0])
        retire(history_of(self.database), subject)

    def check(self):
        """All subjects speak of one table. Whether that is trusted or partial is for test_status_model.py."""
        findings, expected = self.findings(), dict.fromkeys(self.retired, ("retired", None, 0))
        is_broken = any([*past.open.values()][-1].is_blocking for past in self.pasts.values() if past.findings())
        for subject in {subject for subject, _ in self.pasts} - self.retired:
            own = [(seen, is_known) for rule, seen, is_known in findings if rule[0] == subject]
            expected[subject] = (
                "broken" if is_broken else "sound",
                "closed" if any(seen.is_blocking and not is_known for seen, is_known in own) else "open",
                sum(is_known for _, is_known in own),
            )
        viewed = self.database.rows(
            "select right(subject_key, 1), trust, gate, acknowledged from dv_ops.quality_subject_status"
        )
        assert {row[0]: (SOUND.get(row[1], row[1]), *row[2:]) for row in viewed} == expected
        columns = "right(subject_key, 1), rule_id, coalesce(series, ''), rows_failed, is_acknowledged"
        listed = f"select {columns} from dv_ops.quality_open_findings"
        assert sorted(self.database.rows(listed)) == sorted(
            (*rule, name_of(seen.series), seen.nulls, known) for rule, seen, known in findings
        )
        shown = self.workspace.standing().subjects
        assert sorted(
            (row["subject_key"][-1], row["trust"], row["gate"], row["acknowledged"]) for row in shown
        ) == sorted(viewed)
        assert self.browser.get("/findings").text.count('data-label="open for"') == len(findings)
        # The page also doubts a subject whose rules were edited since their last run.
        trusted = re.search(r'id="trusted".*?<b>(\d+)</b>', self.browser.get("/").text)
        assert int(trusted[1]) <= sum(row[1] == "trusted" for row in viewed)


def play(seed, steps, database, folder):
    shop = Shop(seed, database, folder)
    shop.run()
    for step in range(steps):
        shop.chance.choices([shop.run, shop.decide, shop.edit, shop.rename, shop.retire], [12, 6, 2, 1.5, 0.7])[0]()
        if shop.chance.random() < 0.3:
            shop.load()
        if step % 5 == 4:
            shop.check()


def test_the_views_the_console_and_the_gate_agree_with_the_model(duck, tmp_path):
    play(1, 10, duck, tmp_path / "rules")


@pytest.mark.slow
@pytest.mark.exhaustive_on("duckdb")
def test_they_agree_over_a_long_history(database, tmp_path):
    play(len(type(database).__name__), 25, database, tmp_path / "rules")
