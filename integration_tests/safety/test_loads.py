"""After a load, the destination holds exactly what was meant. A load is known by what it is, and loads apply in their order."""

from dataclasses import replace
from uuid import uuid4

import deltalake
import pytest

from integration_tests.loads.support import POSITIVE, column, ids, lakelogic, lines, rows_in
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
    assert refused.status == 2
    assert "would also change public.items" in refused.err
    assert shop.good() == [(1, 5)]
    assert database.rows("select id from items") == [(1,)]
    assert shop.load("mon.csv", "id,amount 1,6", *MERGE).status == 0
    assert shop.good() == [(1, 6)]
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
    assert refused.status == 2
    assert "trigger" in refused.err
    assert postgres_shop.good() == [(1, 5)]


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
    assert refused.status == 2
    assert "row-level security" in refused.err
    assert postgres_shop.good() == [(1, 5)]


@pytest.mark.parametrize("name", ["_dq_mark_x", "dq_mark_0", "dq_fails_1", "dq_number", "dq_key_0", "_dq_load_id"])
def test_a_column_with_a_name_like_dqs_own_is_kept(shop, name):
    shop.load("mon.csv", f"id,amount,{name} 1,5,a")
    assert shop.load("tue.csv", f"id,amount,{name} 1,5,b 2,5,c 3,-1,d").status in (0, 2)
    if len(shop.good()) == 2:
        assert shop.good(f"id, {name}") == [(1, "a"), (2, "c")]
        assert shop.quarantined(f"id, {name}") == [(1, "b"), (3, "d")]
    else:
        assert name == "_dq_load_id"
        assert shop.good(f"id, {name}") == [(1, "a")]
        assert shop.quarantined() == []


@pytest.mark.parametrize("name", ["_dq_run_id", "_dq_errors", "_DQ_SOURCE_LINE"])
def test_a_column_that_dq_would_write_over_stops_the_load(shop, name):
    refused = shop.load("mon.csv", f"id,amount,{name} 1,5,a 2,-1,b")
    assert refused.status == 2
    assert f"has a column {name}" in refused.err
    assert shop.database.tables() == set()


def test_a_character_that_postgres_cannot_store_is_named_by_its_place(postgres_shop):
    refused = postgres_shop.load("mon.csv", "id,amount,note 1,5,a 2,5,b\0c")
    assert refused.status == 2
    assert "mon.csv, line 3: the column note" in refused.err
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
        assert shop.load(name, f"id,amount 7,{amount}", *mode).status == 0
        assert shop.good() == [(7, amount)]


@pytest.mark.parametrize("mode", [MERGE, OVERWRITE])
def test_a_release_does_not_undo_a_later_load(shop, mode):
    shop.load("mon.csv", "id,amount 1,-5 2,-6 3,7", *mode)
    shop.load("tue.csv", "id,amount 1,50", *mode)
    shop.database.execute("update good_quarantine set amount = -amount")
    released = shop.release(*(mode if mode == MERGE else ()))
    kept = [(1, 50), (2, 6), (3, 7)] if mode == MERGE else [(1, 50)]
    assert released.status == 0
    assert shop.good() == kept
    assert "older than a later load" in said(released)
    assert shop.quarantined() == ([(1, 5)] if mode == MERGE else [(1, 5), (2, 6)])


def test_a_release_replaces_an_older_row(shop):
    shop.load("mon.csv", "id,amount 1,5 2,-1", *MERGE)
    shop.load("tue.csv", "id,amount 1,-6", *MERGE)
    shop.load("wed.csv", "id,amount 3,7", *MERGE)
    shop.database.execute("update good_quarantine set amount = -amount")
    assert shop.release(*MERGE).status == 0
    assert shop.good() == [(1, 6), (2, 1), (3, 7)]
    assert shop.quarantined() == []


def test_a_release_into_files_does_not_undo_a_later_load(duck_shop):
    places = ("--good", "good.parquet", "--quarantine", "bad.csv", *MERGE)
    for name, *rows in (("mon.csv", "1,-5", "2,-6", "3,7"), ("tue.csv", "1,50")):
        duck_shop.run("split", "--data", duck_shop.file(name, "id,amount", *rows), *places)
    bad = duck_shop.folder / "bad.csv"
    bad.write_text(bad.read_text().replace(",-", ","))
    assert duck_shop.run("split", "--release", *places).status == 0
    stored = sorted((row["id"], row["amount"]) for row in rows_in(duck_shop.folder / "good.parquet"))
    assert stored == [(1, 50), (2, 6), (3, 7)]
    assert column(bad) == ["1"]


@pytest.mark.parametrize("fewer_rules", [("--id", "orders_id_required"), ()])
def test_a_row_is_released_only_by_the_rule_that_caught_it(shop, fewer_rules):
    shop.load("mon.csv", "id,amount 1,5 2,-1")
    shop.contract(ID, AMOUNT if fewer_rules else {"name": "amount"})
    for _ in range(2):
        assert shop.release(*fewer_rules).status == 0
        assert shop.good() == [(1, 5)]
        assert shop.quarantined() == [(2, -1)]
    shop.contract(ID, AMOUNT | {"logicalTypeOptions": {"minimum": -1}})
    assert shop.release().status == 0
    assert shop.good() == [(1, 5), (2, -1)]
    assert shop.quarantined() == []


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
    assert duck_shop.release().status == status
    assert duck_shop.good()[1:] == ([] if status else [(2, 700)])


def test_a_release_through_a_transformation_does_not_undo_a_later_load(shop):
    steps = [{"phase": "pre", "sql": "select distinct id, amount from source"}]
    lakelogic(shop.folder, ["amount int"], [POSITIVE], transformations=steps, primary_key=["id"])
    shop.load("mon.csv", "id,amount 1,-5 2,-6 3,7", *MERGE)
    shop.load("tue.csv", "id,amount 1,50", *MERGE)
    shop.database.execute("update good_quarantine set amount = -amount")
    for _ in range(2):
        released = shop.release(*MERGE)
        assert released.status == 0, released.err
        assert shop.good() == [(1, 50), (2, 6), (3, 7)], released.err
        assert shop.quarantined() == [(1, 5)], released.err


@pytest.mark.parametrize("quarantine", ["table:bad", "bad.csv", "bad/"])
def test_an_overwrite_quarantines_the_rows_that_are_bad_now(shop, quarantine):
    for limits in ({"minimum": 0}, {"maximum": 100}, {"maximum": 100}):
        shop.contract(ID, AMOUNT | {"logicalTypeOptions": limits})
        assert shop.load("in.csv", "id,amount 1,10 2,-5 3,500", *OVERWRITE, "--quarantine", quarantine).status == 0
    is_table = quarantine.startswith("table")
    kept = (
        [row[0] for row in shop.database.rows("select id from bad order by 1")]
        if is_table
        else ids(shop.folder / quarantine)
    )
    assert shop.good() == [(1, 10), (2, -5)]
    assert kept == [2, 3]


def test_a_release_leaves_alone_the_columns_that_its_load_lacked(shop):
    shop.database.execute("create table good (id int primary key, amount int, status text default 'new')")
    shop.load("mon.csv", "id,amount,status 1,10,paid 2,20,paid 5,-1,paid", *MERGE)
    shop.load("tue.csv", "id,amount 1,11 2,-5 3,-6", *MERGE)
    shop.database.execute("update good_quarantine set amount = -amount")
    mixed = shop.release(*MERGE)
    assert mixed.status == 2
    assert "came without the column status" in mixed.err
    shop.database.execute("update good_quarantine set amount = -1 where id = 5")
    assert shop.release(*MERGE).status == 0
    assert shop.good("id, amount, status") == [(1, 11, "paid"), (2, 5, "paid"), (3, 6, "new")]


def test_a_column_that_another_load_left_out_stops_no_release(shop):
    shop.load("mon.csv", "id,amount 1,10")
    shop.load("tue.csv", "id,amount,junk 2,5,x", "--on-drift", "ignore")
    shop.load("wed.csv", "id,amount 3,-6")
    shop.database.execute("update good_quarantine set amount = 6")
    assert shop.release().status == 0
    assert shop.good() == [(1, 10), (2, 5), (3, 6)]


@pytest.mark.parametrize(
    ("first", "second"), [(OVERWRITE, OVERWRITE), (MERGE, OVERWRITE), ((), OVERWRITE), (OVERWRITE, MERGE)]
)
def test_a_late_retry_does_not_undo_a_later_load(shop, first, second):
    shop.load("mon.csv", "id,amount 1,10", *first, "--load-id", "mon")
    for day in ("tue", "wed"):
        shop.load(f"{day}.csv", "id,amount 1,11", *second, "--load-id", day)
    late = shop.load("mon.csv", "id,amount 1,10", *first, "--load-id", "mon")
    assert late.status == 1
    assert "later loads since" in said(late)
    assert shop.good() == [(1, 11)]


def test_a_file_is_known_again_under_other_types(shop):
    shop.contract({"name": "amount", "logicalType": "number"})
    shop.load("mon.csv", "amount,zip 10.5,123")
    shop.contract({"name": "amount", "physicalType": "numeric(10,2)"}, {"name": "zip", "logicalType": "string"})
    assert [shop.load(name, "amount,zip 10.5,123").status for name in ("mon.csv", "tue.csv")] == [2, 1]
    assert len(shop.good("amount")) == 1


def test_a_file_of_the_same_name_in_another_folder_is_no_retry(duck_shop):
    duck_shop.contract(AMOUNT)
    for day in ("mon", "tue"):
        (duck_shop.folder / day).mkdir()
        lines(duck_shop.folder / day / "part.csv", "amount", "5")
    assert [
        duck_shop.run("split", "--data", f"{day}/part.csv", "--good", "table:good").status for day in ("mon", "tue")
    ] == [0, 1]


@pytest.mark.parametrize(("child", "status"), [("create table old () inherits (good)", 2), ("", 0)])
def test_an_overwrite_empties_partitions_but_no_other_child(postgres_shop, child, status):
    postgres_shop.database.execute(
        f"create table good (id int, amount int) {'' if child else 'partition by range (id)'}",
        child or "create table old partition of good default",
        "insert into old values (9, 9)",
    )
    assert postgres_shop.load("mon.csv", "id,amount 1,5", *OVERWRITE).status == status
    assert postgres_shop.good() == ([(9, 9)] if status else [(1, 5)])


def test_the_good_rows_table_may_not_change_the_quarantine(postgres_shop):
    postgres_shop.load("mon.csv", "id,amount 1,5 2,-5")
    postgres_shop.database.execute(
        "create function tidy() returns trigger language plpgsql as 'begin delete from good_quarantine; return null; end'",
        "create trigger tidy after insert on good execute function tidy()",
    )
    assert postgres_shop.load("tue.csv", "id,amount 3,5").status == 2
    assert postgres_shop.quarantined() == [(2, -5)]


def test_a_shared_quarantine_releases_no_row_into_another_table(shop):
    shop.load("mon.csv", "id,amount 1,5 2,-5")
    shop.load("tue.csv", "id,amount 7,5 8,-6", "--good", "table:other", "--quarantine", "table:good_quarantine")
    shop.database.execute("update good_quarantine set amount = 5 where id = 2")
    assert shop.release().status == 0
    assert shop.good() == [(1, 5), (2, 5)]
    shop.database.execute("update good_quarantine set amount = 6")
    assert shop.release().status == 2
    assert shop.good() == [(1, 5), (2, 5)]


@pytest.mark.parametrize("mode", [MERGE, OVERWRITE, ()])
def test_of_a_key_that_was_bad_twice_the_newest_row_is_released(shop, mode):
    shop.load("mon.csv", "id,amount 1,10 2,-5", *mode)
    shop.load("tue.csv", "id,amount 3,11 2,-6", *mode)
    shop.database.execute("update good_quarantine set amount = -amount")
    for _ in range(2):
        assert shop.release(*(mode if mode == MERGE else ())).status == 0
        assert [row for row in shop.good() if row[0] == 2] == [(2, 6)]
        assert shop.quarantined() == [(2, 5)]


def test_a_column_that_the_database_fills_is_not_missing(shop):
    filled = "answer" if shop.database.engine == "postgres" else "int generated always as (amount * 2) virtual"
    shop.database.execute(*["create domain answer as int default 10"] * (filled == "answer"))
    shop.database.execute(f"create table good (id int, amount int, twice {filled})")
    assert shop.load("mon.csv", "id,amount 1,5").status == 0
    assert shop.good("id, twice") == [(1, 10)]


@pytest.mark.parametrize("mode", [MERGE, ()])
@pytest.mark.parametrize("has_ids", [True, False])
def test_a_table_that_was_emptied_takes_all_its_nights_again(shop, mode, has_ids):
    for _ in range(2):
        for day, rows in (("mon", "1,10 2,10"), ("tue", "1,20 3,-1")):
            assert shop.load(f"{day}.csv", f"id,amount {rows}", *mode, *(("--load-id", day) * has_ids)).status == 0
        assert (shop.good(), shop.quarantined()) == (
            ([(1, 20), (2, 10)], [(3, -1)]) if mode else ([(1, 10), (2, 10)], [(1, 20), (3, -1)])
        )
        shop.database.execute("truncate good")


def test_a_release_deduplicates_no_repaired_row_away(duck_shop):
    lakelogic(
        duck_shop.folder,
        ["amount int"],
        [POSITIVE],
        transformations=[{"deduplicate": {"on": ["id"]}}],
        primary_key=["id"],
    )
    for amount in (-1, -2):
        duck_shop.load("in.csv", f"id,amount 1,{amount}", *MERGE)
    duck_shop.database.execute("update good_quarantine set amount = 2 where amount = -2")
    assert duck_shop.release(*MERGE).status == 2
    assert sorted(duck_shop.quarantined()) == [(1, -1), (1, 2)]


def test_a_merge_of_the_same_file_is_written_if_its_rows_come_out_otherwise(shop):
    for rate in (2, 3):
        lakelogic(
            shop.folder,
            ["amount int"],
            transformations=[{"derive": {"field": "eur", "sql": f"amount * {rate}"}}],
            primary_key=["id"],
        )
        assert shop.load("in.csv", "id,amount 1,10", *MERGE).status == 0
        assert shop.good("eur") == [(10 * rate,)]


def test_delta_does_not_take_a_load_again_that_its_log_has_dropped(duck_shop):
    def load(day):
        places = ("--good", "delta", "--good-format", "delta", "--quarantine", "bad.csv", *MERGE)
        return duck_shop.run(
            "split", "--data", duck_shop.file("in.csv", "id,amount", f"1,{day}"), "--load-id", day, *places
        )

    assert [load(day).status for day in "123"] == [0, 0, 0]
    deltalake.DeltaTable(duck_shop.folder / "delta").create_checkpoint()
    for commit in sorted(duck_shop.folder.glob("delta/_delta_log/*.json"))[:2]:
        commit.unlink()
    assert load("1").status == 2
    assert column(duck_shop.folder / "delta", "amount") == [3]


@pytest.mark.parametrize("quarantine", ["bad.parquet", "bad/"])
def test_a_quarantine_of_files_takes_and_releases_a_new_column(duck_shop, quarantine):
    place = ("--quarantine", quarantine)
    duck_shop.load("mon.csv", "id,amount 1,1", *place)
    assert duck_shop.load("tue.csv", "channel,id,amount web,1,2 web,2,-1", *place, "--on-drift", "add").status == 0
    duck_shop.contract(ID, AMOUNT | {"logicalTypeOptions": {"minimum": -1}})
    assert duck_shop.release(*place, *MERGE).status == 0
    assert duck_shop.good("id, amount, channel") == [(1, 2, "web"), (2, -1, "web")]


@pytest.mark.parametrize("odd", ["n/a", "1.5"])
def test_a_bad_row_need_not_fit_a_type_that_was_guessed(shop, odd):
    shop.load("mon.csv", "id,amount,size 1,1,1 2,-1,2")
    assert shop.load("tue.csv", f"id,amount,size 3,-2,{odd} 4,1,4").status == 0
    shop.database.execute("update good_quarantine set amount = 1 where id = 2")
    assert shop.release().status == 0
    assert shop.good("id, size") == [(1, 1), (2, 2), (4, 4)]
    assert shop.quarantined("size") == [(odd,)]


def test_a_text_key_in_json_is_compared_as_text(duck_shop):
    duck_shop.contract(ID | {"logicalType": "string"})
    for key in ("2024-01-01", "abc", "2024-01-01 00:00:00"):
        done = duck_shop.run(
            "split", "--data", duck_shop.file("in.csv", "id", key), "--good", "good.jsonl", "--quarantine", "bad.csv"
        )
        assert done.status == 0
    assert column(duck_shop.folder / "good.jsonl") == ["2024-01-01", "abc", "2024-01-01 00:00:00"]
