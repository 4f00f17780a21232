"""The overview reads only recent results. It must say what the views say over all of them."""

import random
from collections import Counter

from dq_runner.history.standing import standing
from dq_runner.history.subject import LAST_RUNS, subject_past
from dq_runner.model.report import Report, Result, SubjectReport
from integration_tests.history.support import day, history_of

COLUMNS = ("subject_key", "status", "score", "rules", "passed", "warned", "failed", "errors", "skipped", "on_some_rows")


def random_subject(chance, number):
    """Rules come and go, on either side of a load, and some subjects are judged on a part of their rows."""
    coverage = "increment" if number % 3 == 0 and chance.random() < 0.5 else "whole"
    statuses = chance.choices(["pass", "fail", "warn", "error", "skip"], [8, 2, 1, 1, 1], k=4)
    results = tuple(
        Result(
            f"r{place}",
            "NOT_NULL",
            None,
            "BLOCKING" if place else "INFO",
            "validity",
            status,
            coverage=coverage,
            scope=coverage,
        )
        for place, status in enumerate(statuses)
        if not place or chance.random() < 0.6
    )
    lifecycle = chance.choices(["PRE_UPDATE", "POST_UPDATE", "AD_HOC"], [6, number % 2, 2])[0]
    return SubjectReport(f"s{number}", 1, results, lifecycle=lifecycle, has_all_rules=chance.random() < 0.8)


def store(history, number, subjects, environment="default"):
    report = Report(f"run{number}", tuple(subjects), started_at=day(number).isoformat(), environment=environment)
    with history.open(writable=True) as opened:
        opened.macros.write_run(report.document())


def test_it_agrees_with_the_views(database):
    chance, history, known = random.Random(8), history_of(database), None
    for number in range(16):
        subjects = [random_subject(chance, key) for key in range(90) if chance.random() < 0.8]
        store(history, number, subjects, "other" if number % 5 == 4 else "default")
        if number % 3:
            continue
        known = standing(history, known)
        viewed = database.rows(
            f"select {', '.join(COLUMNS)} from dv_ops.quality_subject_status where environment = 'default'"
        )
        assert sorted(tuple(row[name] for name in COLUMNS) for row in known.subjects) == sorted(viewed)
    assert standing(history, known) is known
    assert len(Counter(row["status"] for row in known.subjects)) >= 4
    assert known.environments == ["default", "other"]


def test_a_subject_shows_its_last_runs_and_its_own_status(duck):
    history = history_of(duck)
    with history.open(writable=True) as opened:
        for number in range(LAST_RUNS + 2):
            subjects = tuple(
                SubjectReport(status, number, (Result("r", "NOT_NULL", "x", "BLOCKING", None, status, value=number),))
                for status in ("pass", "fail")
            )
            opened.macros.write_run(Report(f"run{number}", subjects, started_at=day(number).isoformat()).document())

    past = subject_past(history, "pass")

    assert [(run["status"], run["row_count"]) for run in past.runs] == [("pass", size) for size in range(51, 1, -1)]
    assert [point["value"] for point in past.trends["r", "x"]] == list(range(2, 52))
    assert past.status["since"] == day(0).replace(tzinfo=None)
