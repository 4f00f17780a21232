"""Reports in the shape that `dq-run build` gives them, from real measures of rows that are then published or dropped."""

from dataclasses import replace

from dq_runner.history.runs import keep
from dq_runner.model.verdict import Verdict
from dq_runner.settings.options import HistoryOptions
from integration_tests.history.support import history_of, measure


def store(report, history):
    assert keep(history, HistoryOptions(persist=True), report, {}, ()) == ()
    return report


def build(rules, database, make, is_protected=True, history=None, **more):
    """`make` creates the new version of `t`. If that closes the gate and is protected, the old one is put back."""
    database.execute("alter table t rename to published")
    make()
    report = measure(rules, database, (history or {}) | {"persist": False}, **more)
    if is_protected and not Verdict(report, "FAIL_ON_BLOCKING"):
        database.execute("drop table t", "alter table published rename to t")
        rows = database.scalar("select count(*) from t")
        fate = {"build": "held back", "protection": "full", "published_rows": rows}
        fate |= {"table_rows": None, "table_version": None, "skipped_models": ("model.shop.a", "model.shop.b")}
    else:
        database.execute("drop table published")
        fate = {"build": "built", "protection": "full" if is_protected else "none"}
        fate |= {"protection_gap": None if is_protected else "it is a snapshot"}
    report = replace(report, subjects=tuple(replace(subject, **fate) for subject in report.subjects))
    return store(report, history_of(database, **history or {}))
