"""`dq-run check-engine`."""

import pytest

from dq_runner.workflows import check_engine
from tests.support import dq_run


@pytest.mark.needs("quick history", "quick statuses")
def test_all_that_dq_offers_holds_and_nothing_is_left(database):
    checked = dq_run("check-engine", *database.arguments, "--scratch-schema", "dq_scratch")

    absent = len(database.gaps.keys() & {"history", "schema gate"})
    words = [line[:9].strip() for line in checked.out.splitlines()[:-2]]
    assert checked.status == 0, checked
    assert words.count("ok") == 19 - absent, checked
    assert words.count("not here") == absent, checked
    assert database.tables("dq_scratch") == set()


def test_a_wrong_result_is_told(duck, monkeypatch):
    monkeypatch.setattr(check_engine, "ROWS", check_engine.ROWS[:-1])
    checked = dq_run("check-engine", *duck.arguments)
    assert checked.status == 1
    assert checked.out.splitlines()[0] == "FAILED   nulls are counted: expected 1, but: 0 of 5 rows are null"


def test_a_schema_that_exists_is_never_dropped(duck):
    duck.execute("create schema kept", "create table kept.t (x integer)", "create schema empty")
    refusals = [dq_run("check-engine", *duck.arguments, "--scratch-schema", name) for name in ("kept", "KEPT", "empty")]
    assert [refused.status for refused in refusals] == [2, 2, 2]
    assert duck.tables("kept") == {"t"}
