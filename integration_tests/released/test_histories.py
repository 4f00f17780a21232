"""A history that a release wrote gives the right statuses: before it is migrated, after that, and after further runs."""

import pytest

from dq_runner.history.standing import standing
from integration_tests.released import story

TRUST_IN_BOTH = {
    "odcs/shop/sound": "trusted",
    "odcs/shop/refunded": "broken",
    "odcs/shop/steady": "trusted",
    "odcs/shop/halves": "broken",  # id = 1 failed, and then id = 2 passed
    "odcs/shop/sampled": "partial",
    "odcs/shop/filtered": "partial",
    "odcs/shop/grown": "partial",
    "odcs/shop/selected": "partial",
    "odcs/shop/delivered": "trusted",  # Monday's file failed, and Tuesday's passed
    "odcs/shop/learning": "partial",  # the same, beside a blocking rule that still has no baseline
    "odcs/shop/staged": "broken",  # it failed, and then another table passed in its place
    "odcs/shop/swapped": "trusted",  # only another table has been judged in its place
    "odcs/shop/shared": "broken",
    "source.mart.raw.shared": "broken",  # its own test passes, but the contract fails on the same table
    "model.mart.customers": "trusted",
    "model.mart.payments": "broken",
}
TRUST = {
    "0.1": TRUST_IN_BOTH,
    "0.2": TRUST_IN_BOTH
    | {
        "odcs/shop/stores": "broken",  # in one of two named series
        "odcs/old/former": "retired",
        "odcs/shop/watched": "broken",
        "watched": "broken",  # the monitor passes, but the contract fails on the same table
    },
}
FRESH = {"odcs/new/fresh": "trusted"}
MENDED = ("halves", "staged", "stores", "shared")
AFTER_A_FULL_RUN = {f"odcs/shop/{table}": "trusted" for table in story.TABLES} | {
    "odcs/shop/refunded": "broken",
    "odcs/shop/watched": "broken",
    "odcs/shop/learning": "partial",
    "source.mart.raw.shared": "trusted",
}


def known_on(engine, trust):
    """An old run on the bare name `shared` does not tell its schema. dq takes the usual one of history's engine, so the
    dbt source is known to be the same table only where history is beside it."""
    return {key: one for key, one in trust.items() if engine == "duckdb" or key != "source.mart.raw.shared"}


def statuses(database):
    """{subject: trust}, and the subjects whose gates are closed."""
    rows = database.native_rows("select subject_key, trust, gate from dv_ops.quality_subject_status")
    return {key: trust for key, trust, _ in rows}, {key for key, _, gate in rows if gate == "closed"}


def stored_rows(database, columns):
    return {
        (table, row) for table, names in columns.items() for row in database.native_rows(f"select {names} from {table}")
    }


def stored_columns(history):
    """{table: the list of its columns}."""
    with history.store.open() as opened:
        found = opened.macros.inspect_history()["columns"]
    kept = "select table_name from information_schema.tables where table_schema = 'dv_ops' and table_type <> 'VIEW'"
    tables = ["quality_log"] if "quality_log" in found else [name for (name,) in history.database.rows(kept)]
    return {f"dv_ops.{table}": ", ".join(found[table]) for table in tables}


@pytest.mark.parametrize("release", TRUST)
def test_statuses_are_right_before_the_first_write(release, engine, old_history):
    history = old_history(release, engine)
    trust = {row["subject_key"]: row["trust"] for row in standing(history.store).subjects}
    assert known_on(engine, trust) == known_on(engine, TRUST[release])
    assert history.database.rows("select version from dv_ops.quality_format") == [(int(release[-1]),)]


@pytest.mark.parametrize(
    ("release", "kind"),
    [
        *((release, kind) for release in TRUST for kind in ("duckdb", "postgres")),
        *(pytest.param("0.2", kind, marks=pytest.mark.slow) for kind in ("spark", "trino")),
        pytest.param("0.1", "spark", marks=pytest.mark.exhaustive),
    ],
)
def test_statuses_are_right_after_the_migration_and_after_a_further_run(release, kind, old_history):
    history = old_history(release, kind)
    database, columns = history.database, stored_columns(history)
    before = stored_rows(database, columns)

    history.migrate()
    trust, closed = statuses(database)
    assert known_on(kind, trust) == known_on(kind, TRUST[release] | FRESH)
    unacknowledged = {"odcs/shop/halves", "odcs/shop/staged", "odcs/shop/shared", "model.mart.payments"}
    assert closed == unacknowledged | ({"odcs/shop/stores", "odcs/shop/watched"} & trust.keys())

    story.change(history.folder, *(f"update {table} set amount = 10" for table in MENDED))
    results = history.measure(story.CONTRACT).results
    assert results["steady-usual"]["baseline"] == 200
    assert results["refunded-positive"]["acknowledged"]["comment"] == "Refunds"
    trust, closed = statuses(database)
    assert before - stored_rows(database, columns) == set()
    assert closed == {"odcs/shop/watched", "model.mart.payments"}
    assert trust == TRUST[release] | FRESH | AFTER_A_FULL_RUN
