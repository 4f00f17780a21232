"""No row's value is stored, sent or logged unless the user asked for values. A masked or excluded column is never shown."""

import json
import os
import pty
import subprocess
from contextlib import suppress
from datetime import date, timedelta

import pytest

from integration_tests.loading.support import POSITIVE, lakelogic
from integration_tests.safety.support import history_text, own_rule, said
from tests.support import BIN, dq_run, environment

EMAIL = {"name": "email", "type": "string", "pii": True, "masking": "hash"}


def test_a_refused_row_is_shown_only_on_a_terminal_or_on_request(postgres_shop, webhook):
    shop = postgres_shop
    shop.database.execute("create table good (id int, amount int check (amount < 5), email text)")
    options = ("--notify", webhook.url, "--persist")
    refused = shop.load("mon.csv", "id,amount,email 1,9,ann@example.com", *options)
    assert (refused.status, "violates check constraint" in refused.err, len(webhook.posts)) == (2, True, 1)
    assert "ann@" not in said(refused) + json.dumps(webhook.posts) + history_text(shop.database)

    screen, terminal = pty.openpty()
    command = [BIN / "dq-run", "split", "orders.yaml", "--data", "mon.csv", "--good", "table:good", *options]
    subprocess.run(
        [*command, *shop.database.arguments], cwd=shop.folder, env=environment(), stderr=terminal, check=False
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as stream:
        while chunk := stream.read(4096):
            shown += chunk
    assert (b"ann@" in shown, "ann@" in json.dumps(webhook.posts) + history_text(shop.database)) == (True, False)

    asked = shop.load("mon.csv", "id,amount,email 1,9,ann@example.com", *options, "--values")
    assert "ann@" in asked.err


@pytest.mark.parametrize(("option", "is_kept"), [((), False), (("--values",), True)])
def test_a_monitor_names_a_category_in_its_report_alone(database, webhook, option, is_kept):
    today = date(2024, 6, 15)
    days = [
        f"select n, date '{today - timedelta(ago)}' as day from generate_series(1, 300) as t (n)"
        for ago in range(1, 16)
    ]
    is_odd = f"day = date '{today - timedelta(1)}' and n <= 100"
    database.execute(
        f"create table t as select day, case when {is_odd} then 'ann@example.com' else 'user' || n % 5 end as email "
        f"from ({' union all '.join(days)}) as days"
    )
    done = dq_run(
        "monitor", "--table", "t", *database.arguments, "--as-of", today, "--persist", "--notify", webhook.url, *option
    )
    assert ("ann@" in done.out, len(webhook.posts)) == (True, 1)
    assert ["ann@" in text for text in (history_text(database), json.dumps(webhook.posts))] == [is_kept] * 2


def test_no_values_leaves_labels_and_extremes_out_of_everything(shop):
    shop.database.execute(
        "create table orders as select 'Narnia' as country, 987654 as amount union all select 'Narnia', 1"
    )
    shop.contract(quality=[own_rule("small", "range", field="amount", max=5, group_by="country")])
    assert ("Narnia" in (report := shop.gate("--profile", "--persist").out), "987654" in report) == (True, True)
    told = said(shop.gate("--profile", "--persist", "--no-values")) + history_text(shop.database)
    assert ("Narnia" in told, "987654" in told) == (False, False)


@pytest.mark.parametrize("is_masked", [True, False])
@pytest.mark.parametrize(
    "command",
    [
        ("gate", "--explain"),
        ("gate", "--show-rows", "3"),
        ("gate", "--show-rows", "3", "--key", "email"),
        ("gate", "--profile", "--values", "--persist"),
        ("profile", "--values"),
    ],
)
def test_a_masked_or_excluded_column_is_shown_nowhere(duck_shop, command, is_masked):
    rules = [POSITIVE, {"name": "company", "sql": "email like '%.com'"}]
    lakelogic(duck_shop.folder, ["amount int", EMAIL if is_masked else "email string"], rules)
    rows = (f"{n},-1,ann@example.org" if n < 30 else f"{n},1,bob@example.com" for n in range(100))
    data = duck_shop.file("mon.csv", "id,amount,email", *rows)
    done = duck_shop.run(*command, "--data", data, *(() if is_masked else ("--exclude", "email")))
    assert (done.status, "amount" in done.out) == (int(command[0] == "gate"), True)
    assert "@example" not in said(done) + history_text(duck_shop.database)


def test_a_mask_goes_by_the_column_and_not_by_the_look_of_a_value(shop):
    token, address = "ab" * 32, "Flat@12-High-Street"
    fields = [EMAIL, EMAIL | {"name": "address", "masking": "partial"}]
    lakelogic(shop.folder, fields)
    shop.env = {"LAKELOGIC_PII_SALT": "pepper"}
    shop.load("mon.csv", f"id,email,address 1,{token},{address}")
    ((hashed, partial),) = shop.good("email, address")
    assert (len(hashed), hashed == token, partial) == (64, False, "F*****************t")


@pytest.mark.parametrize(
    "step",
    [
        {"derive": {"field": "copy", "sql": "lower(email)"}},
        {"sql": "select *, lower(email) as copy from source"},
        {"sql": "select *, to_json(source) as copy from source"},
    ],
)
def test_a_column_made_from_a_masked_one_stops_the_load(duck_shop, step):
    lakelogic(duck_shop.folder, [EMAIL | {"masking": "redact"}], transformations=[step])
    refused = duck_shop.load("mon.csv", "id,email 1,Ann@example.com")
    assert (refused.status, "the column copy may hold email" in refused.err) == (2, True)
    assert duck_shop.database.tables() == set()
