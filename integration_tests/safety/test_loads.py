"""After a load, the destination holds exactly what was meant. A load is known by what it is, and loads apply in their order."""

from dataclasses import replace
from uuid import uuid4

import pytest

from integration_tests.loading.support import POSITIVE, column, lakelogic, rows_in
from integration_tests.safety.support import AMOUNT, ID, Shop, said

OVERWRITE, MERGE = ("--write-mode", "overwrite"), ("--write-mode", "merge")
GOOD = "create table good (id int primary key, amount int); insert into good values (1, 5)"


@pytest.mark.parametrize("action", ["cascade", "set null"])
def test_a_load_does_not_reach_a_table_that_refers_to_it(postgres_shop, action):
    shop, database = postgres_shop, postgres_shop.database
    database.execute(
        GOOD, f"create table items (id int references good on delete {action})", "insert into items values (1)"
    )
    refused = shop.load("mon.csv", "id,amount 1,6", *OVERWRITE)
    assert (refused.status, "would also change public.items" in refused.err) == (2, True)
    assert (shop.good(), database.rows("select id from items")) == ([(1, 5)], [(1,)])
    assert (shop.load("mon.csv", "id,amount 1,6", *MERGE).status, shop.good()) == (0, [(1, 6)])
    assert shop.load("tue.csv", "id,amount 2,6", *OVERWRITE, "--also-writes", "items").status == 0
    assert database.rows("select id from items where id is not null") == []


@pytest.mark.parametrize("mode", [MERGE, OVERWRITE])
def test_a_trigger_that_keeps_the_old_rows_stops_the_load(postgres_shop, mode):
    postgres_shop.database.execute(
        "create table good as select 1 as id, 5 as amount",
        "create function deaf() returns trigger language plpgsql as 'begin return null; end'",
        "create trigger deaf before update or delete on good for each row execute function deaf()",
    )
    refused = postgres_shop.load("mon.csv", "id,amount 1,6 2,7", *mode)
    assert (refused.status, "trigger" in refused.err, postgres_shop.good()) == (2, True, [(1, 5)])


@pytest.mark.parametrize("mode", [MERGE, OVERWRITE, ()])
def test_a_destination_with_hidden_rows_is_refused(postgres_shop, mode):
    database, role = postgres_shop.database, f"loader_{uuid4().hex}"
    database.execute(
        "create table good as select 1 as id, 5 as amount",
        f"create role {role} login; grant all on schema public to {role}; grant all on good to {role}",
        "alter table good enable row level security; create policy some_rows on good using (amount > 5)",
    )
    loader = Shop(postgres_shop.folder, replace(database, url=database.url.replace("dq@", f"{role}@")))
    refused = loader.load("mon.csv", "id,amount 1,6", *mode)
    assert (refused.status, "row-level security" in refused.err, postgres_shop.good()) == (2, True, [(1, 5)])


@pytest.mark.parametrize("name", ["_dq_mark_x", "dq_mark_0", "dq_fails_1", "dq_number", "dq_key_0", "_dq_load_id"])
def test_a_column_with_a_name_like_dqs_own_is_kept(shop, name):
    shop.load("mon.csv", f"id,amount,{name} 1,5,a")
    assert shop.load("tue.csv", f"id,amount,{name} 1,5,b 2,5,c 3,-1,d").status in (0, 2)
    if len(shop.good()) == 2:
        assert (shop.good(f"id, {name}"), shop.quarantined(f"id, {name}")) == (
            [(1, "a"), (2, "c")],
            [(1, "b"), (3, "d")],
        )
    else:
        assert (name, shop.good(f"id, {name}"), shop.quarantined()) == ("_dq_load_id", [(1, "a")], [])


@pytest.mark.parametrize("name", ["_dq_run_id", "_dq_errors", "_DQ_SOURCE_LINE"])
def test_a_column_that_dq_would_write_over_stops_the_load(shop, name):
    refused = shop.load("mon.csv", f"id,amount,{name} 1,5,a 2,-1,b")
    assert (refused.status, f"has a column {name}" in refused.err, shop.database.tables()) == (2, True, set())


def test_a_character_that_postgres_cannot_store_is_named_by_its_place(postgres_shop):
    refused = postgres_shop.load("mon.csv", "id,amount,note 1,5,a 2,5,b\0c")
    assert (refused.status, "mon.csv, line 3: the column note" in refused.err) == (2, True)
    assert postgres_shop.database.tables() == set()


def test_a_long_text_leaves_postgres_whole(postgres_shop):
    postgres_shop.database.execute("create table orders as select 1 as id, 5 as amount, repeat('x', 9000000) as note")
    assert postgres_shop.run("split", "--good", "good.parquet", "--quarantine", "bad.csv").status == 0
    assert column(postgres_shop.folder / "good.parquet", "note") == ["x" * 9_000_000]


def test_the_same_values_under_other_names_are_another_load(shop):
    shop.contract({"name": "debit", "required": True}, {"name": "credit"})
    assert [shop.load("in.csv", rows).status for rows in ("debit,credit 100,0", "credit,debit 100,0")] == [0, 0]
    assert shop.good("debit, credit") == [(0, 100), (100, 0)]
    assert shop.load("other.csv", "credit,debit 0,100").status == 1


@pytest.mark.parametrize("names", [("in.csv",) * 3, ("mon.csv", "tue.csv", "wed.csv")])
@pytest.mark.parametrize("mode", [MERGE, OVERWRITE])
def test_a_state_that_comes_back_is_loaded(shop, names, mode):
    for name, amount in zip(names, (1, 2, 1), strict=True):
        assert (shop.load(name, f"id,amount 7,{amount}", *mode).status, shop.good()) == (0, [(7, amount)])


@pytest.mark.parametrize("mode", [MERGE, OVERWRITE])
def test_a_release_does_not_undo_a_later_load(shop, mode):
    shop.load("mon.csv", "id,amount 1,-5 2,-6 3,7", *mode)
    shop.load("tue.csv", "id,amount 1,50", *mode)
    shop.database.execute("update good_quarantine set amount = -amount")
    released = shop.release(*(mode if mode == MERGE else ()))
    kept = [(1, 50), (2, 6), (3, 7)] if mode == MERGE else [(1, 50)]
    assert (released.status, shop.good(), "older than a later load" in said(released)) == (0, kept, True)
    assert shop.quarantined() == ([(1, 5)] if mode == MERGE else [(1, 5), (2, 6)])


def test_a_release_replaces_an_older_row(shop):
    shop.load("mon.csv", "id,amount 1,5 2,-1", *MERGE)
    shop.load("tue.csv", "id,amount 1,-6", *MERGE)
    shop.load("wed.csv", "id,amount 3,7", *MERGE)
    shop.database.execute("update good_quarantine set amount = -amount")
    assert (shop.release(*MERGE).status, shop.good(), shop.quarantined()) == (0, [(1, 6), (2, 1), (3, 7)], [])


def test_a_release_into_files_does_not_undo_a_later_load(duck_shop):
    places = ("--good", "good.parquet", "--quarantine", "bad.csv", *MERGE)
    for name, *rows in (("mon.csv", "1,-5", "2,-6", "3,7"), ("tue.csv", "1,50")):
        duck_shop.run("split", "--data", duck_shop.file(name, "id,amount", *rows), *places)
    bad = duck_shop.folder / "bad.csv"
    bad.write_text(bad.read_text().replace(",-", ","))
    assert duck_shop.run("split", "--release", *places).status == 0
    stored = sorted((row["id"], row["amount"]) for row in rows_in(duck_shop.folder / "good.parquet"))
    assert (stored, column(bad)) == ([(1, 50), (2, 6), (3, 7)], ["1"])


@pytest.mark.parametrize("fewer_rules", [("--id", "orders_id_required"), ()])
def test_a_row_is_released_only_by_the_rule_that_caught_it(shop, fewer_rules):
    shop.load("mon.csv", "id,amount 1,5 2,-1")
    shop.contract(ID, AMOUNT if fewer_rules else {"name": "amount"})
    for _ in range(2):
        assert (shop.release(*fewer_rules).status, shop.good(), shop.quarantined()) == (0, [(1, 5)], [(2, -1)])
    shop.contract(ID, AMOUNT | {"logicalTypeOptions": {"minimum": -1}})
    assert (shop.release().status, shop.good(), shop.quarantined()) == (0, [(1, 5), (2, -1)], [])


@pytest.mark.parametrize(
    ("step", "status"),
    [
        ({"derive": {"field": "amount", "sql": "amount * 100"}}, 2),
        ({"sql": "select id, amount + 1 as amount from source"}, 2),
        ({"map_values": {"field": "amount", "mapping": {1: 2, 2: 3}}}, 2),
        ({"map_values": {"field": "amount", "mapping": {1: 2}}}, 0),
        ({"derive": {"field": "amount", "sql": "coalesce(round(amount), 0)"}}, 0),
    ],
)
def test_a_release_changes_no_column_twice(duck_shop, step, status):
    lakelogic(duck_shop.folder, ["amount int"], [POSITIVE], transformations=[step | {"phase": "pre"}])
    duck_shop.load("mon.csv", "id,amount 1,5 2,-7")
    duck_shop.database.execute("update good_quarantine set amount = 700")
    assert (duck_shop.release().status, duck_shop.good()[1:]) == (status, [] if status else [(2, 700)])


def test_a_release_through_a_transformation_does_not_undo_a_later_load(shop):
    steps = [{"phase": "pre", "sql": "select distinct id, amount from source"}]
    lakelogic(shop.folder, ["amount int"], [POSITIVE], transformations=steps, primary_key=["id"])
    shop.load("mon.csv", "id,amount 1,-5 2,-6 3,7", *MERGE)
    shop.load("tue.csv", "id,amount 1,50", *MERGE)
    shop.database.execute("update good_quarantine set amount = -amount")
    for _ in range(2):
        released = shop.release(*MERGE)
        assert (released.status, shop.good(), shop.quarantined()) == (
            0,
            [(1, 50), (2, 6), (3, 7)],
            [(1, 5)],
        ), released.err
