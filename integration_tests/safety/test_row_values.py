"""No row's value is stored, sent or logged unless the user asked for values. A masked or excluded column is never shown."""

import json
import os
import pty
import subprocess
from contextlib import suppress
from datetime import date, timedelta

import pytest

from dq_runner.macros.host import without_database
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.loads.support import POSITIVE, lakelogic
from integration_tests.safety.support import history_text, own_rule, said
from tests.support import BIN, dq_run, environment

EMAIL = {"name": "email", "type": "string", "pii": True, "masking": "hash"}


def test_a_refused_row_is_shown_only_on_a_terminal_or_on_request(postgres_shop, webhook):
    shop = postgres_shop
    shop.database.execute("create table good (id int, amount int check (amount < 5), email text)")
    options = ("--notify", webhook.url, "--persist")
    refused = shop.load("mon.csv", "id,amount,email 1,9,ann@example.com", *options)
    assert refused.status == 2
    assert "violates check constraint" in refused.err
    assert len(webhook.posts) == 1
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
    assert b"ann@" in shown
    assert "ann@" not in json.dumps(webhook.posts) + history_text(shop.database)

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
    assert "ann@" in done.out
    assert len(webhook.posts) == 1
    assert ["ann@" in text for text in (history_text(database), json.dumps(webhook.posts))] == [is_kept] * 2


def test_no_values_leaves_labels_and_extremes_out_of_everything(shop):
    shop.database.execute(
        "create table orders as select 'Narnia' as country, 987654 as amount union all select 'Narnia', 1"
    )
    shop.contract(quality=[own_rule("small", "range", field="amount", max=5, group_by="country")])
    assert "Narnia" in (report := shop.gate("--profile", "--persist").out)
    assert "987654" in report
    told = said(shop.gate("--profile", "--persist", "--no-values")) + history_text(shop.database)
    assert "Narnia" not in told
    assert "987654" not in told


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
    assert done.status == int(command[0] == "gate")
    assert "amount" in done.out
    assert "@example" not in said(done) + history_text(duck_shop.database)


def test_a_mask_goes_by_the_column_and_not_by_the_look_of_a_value(shop):
    token, address = "ab" * 32, "Flat@12-High-Street"
    fields = [EMAIL, EMAIL | {"name": "address", "masking": "partial"}]
    lakelogic(shop.folder, fields)
    shop.env = {"LAKELOGIC_PII_SALT": "pepper"}
    shop.load("mon.csv", f"id,email,address 1,{token},{address}")
    ((hashed, partial),) = shop.good("email, address")
    assert len(hashed) == 64
    assert hashed != token
    assert partial == "F*****************t"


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
    assert refused.status == 2
    assert "the column copy may hold email" in refused.err
    assert duck_shop.database.tables() == set()


@pytest.mark.parametrize(
    "sql",
    [
        "select *, email from source",
        "select * from source a join source b using (id)",
        "select * from source, unnest([email])",
        "select *, #2 as c from source",
        "select email.*, upper(email.email) as c from source email",
        "select * from source union all select * from (select id, note, email from source)",
    ],
)
def test_no_query_passes_a_masked_field_on(duck_shop, sql):
    lakelogic(duck_shop.folder, [EMAIL | {"masking": "redact"}, "note string"], transformations=[{"sql": sql}])
    assert duck_shop.load("mon.csv", "id,email,note 1,Ann@example.com,a").status == 2
    assert duck_shop.database.tables() == set()


@pytest.mark.parametrize("header", ["id,email,email", "id,note,mail"])
def test_a_masked_field_under_another_name_is_not_profiled(duck_shop, header):
    lakelogic(duck_shop.folder, [EMAIL])
    done = duck_shop.run("profile", "--data", duck_shop.file("in.csv", header, "1,ann@example.com,ann@example.com"))
    assert "BIGINT" in done.out
    assert "ann@" not in said(done)


@pytest.mark.parametrize(
    ("sql", "may"),
    [
        ("select count(*) from t where pay > (select max(pay) from u)", False),
        ("select round(100.0 * count(*) filter (where a is null) / nullif(count(*), 0), 2) as share from t", False),
        ("with c as (select pay from t) select cast(sum(pay) as double precision) from c", False),
        ("select (select count(*) from t) - (select count(*) from u)", False),
        ("avg(pay)::numeric / 2", False),
        ("sum(case when pay > 5 then 1 else 0 end)", False),
        ("sum(pay) filter (where id = 2)", True),
        ("avg(case when id = 2 then pay end)", True),
        ("sum(coalesce(pay, 0)) filter (where id = 2)", True),
        ("sum(case when id in (2) then pay end)", True),
        ("sum(if(id = 2, pay, 0))", True),
        ("sum(if(pay > 5, 1, 0))", False),
        ("select pay, count(*) from t group by pay order by 1 desc limit 1", True),
        ("with c as (select count(*) n from t) select pay from t, c where id = n", True),
        ("select cast(pay as varchar(20)) from t limit 1", True),
        ("select count(*) + (select max(pay) from u) from t", True),
        ("select * from (select pay from t) as one", True),
        ("select count(*) from t union all select pay from u", True),
    ],
)
def test_which_queries_may_give_a_cell(sql, may):
    assert without_database().may_give_a_cell(sql) == may


def test_rules_on_a_hidden_column_give_none_of_its_values_away(shop):
    shop.database.execute("create table orders as select 1 as id, 7654321 as pay, date '1987-06-05' as born")
    rules = [
        own_rule("of_one_row", "statistic", field="pay", statistic="sum", max=1),
        own_rule("learning", "anomaly", field="pay", metric="max"),
        own_rule("recent", "freshness", field="born", max_age="1 day"),
        own_rule("whole_row", "sql_assertion", sql="select t as everything from orders as t"),
    ]
    shop.contract(quality=rules)
    gate = shop.gate("--exclude", "pay", "--exclude", "born", "--show-rows", "1", "--persist", "--values")
    found = {name: (one["status"], one["value"]) for name, one in gate.results.items()}
    assert found == {
        "of_one_row": ("fail", None),
        "learning": ("error", None),
        "recent": ("fail", None),
        "whole_row": ("fail", 1),
    }
    assert "7654321" not in said(gate) + history_text(shop.database)
    assert shop.gate("--exclude", "pay", "--incremental", "pay", "--id", "recent").status == 2


def test_a_dbt_project_hides_what_either_its_var_or_the_option_names(duck, tmp_path):
    duck.execute("create table t as select null as x, 'ann@example.com' as email, 'Narnia' as country")
    project = DbtProject(tmp_path, duck, vars={"dq_profile_exclude": ["email"]})
    project.sources({"t": [generic("present", "not_null", column_name="x")]})
    project.write("tests/rows.sql", "select * from {{ source('raw', 't') }}")
    for command in (("gate",), ("gate", "--select", "source:raw"), ("test",)):
        done = dq_run(
            *command,
            "--exclude" if command[0] == "gate" else "--exclude-column",
            "country",
            "--show-rows",
            "1",
            *([tmp_path] if command[0] == "gate" else []),
            cwd=tmp_path,
        )
        assert done.status == 1
        assert "(hidden)" in done.out
        assert "ann@" not in done.out
        assert "Narnia" not in done.out
    assert dq_run("test", "--exclude-column", "contry", "--show-rows", "1", cwd=tmp_path).status == 2
    assert "use --exclude-column" in dq_run("test", "--exclude", "country", "--show-rows", "1", cwd=tmp_path).err


def test_an_error_in_a_dbt_test_names_its_code_and_no_row(database, tmp_path):
    database.execute("create table t as select 'ann@example.com' as email")
    project = DbtProject(tmp_path, database)
    project.write("tests/typo.sql", "select 1 from t where emial is null")
    day = "modules.datetime.datetime.strptime(run_query('select email from t')[0][0], '%Y') if execute"
    project.write("tests/parsed.sql", f"select {{{{ {day} }}}}")
    done = dq_run("test", tmp_path)
    assert done.status == 2
    assert "emial" in done.err
    assert "[parsed]: dbt could not run the test: an error in its Jinja" in done.err
    assert "ann@" not in said(done)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("create table good (id int generated always as identity, amount int)", "cannot insert a non-DEFAULT value"),
        (
            "create table good (id int, amount int); create function tell() returns trigger language plpgsql as "
            "$$ begin raise 'permission denied for table %', new.amount; end $$; "
            "create trigger tell before insert on good for each row execute function tell()",
            "a trigger or a function raised the error P0001",
        ),
    ],
)
def test_a_refused_write_says_as_much_as_it_safely_can(postgres_shop, table, words):
    postgres_shop.database.execute(table)
    refused = postgres_shop.load("mon.csv", "id,amount 1,7654321")
    assert words in refused.err
    assert "7654321" not in refused.err
