"""What the macros read from a dbt project's nodes without a database."""

import datetime
import json

import duckdb
import pytest

from dq_runner.dbt.offline import offline_macros
from dq_runner.dbt.project import Project
from dq_runner.macros.host import without_database

ROWS = [
    "select * from t where a < 0",
    "select a from t where b is distinct from 'group by' -- count(*)",
    "with c as (select a from t) select c.a from c left join u on c.a = u.a where u.a is null",
    "select * from t where not exists (select 1 from u where u.a = t.a)",
    "select * from t where a not in (select a from u) union all select * from t where a is null",
    "with __dbt__cte__m as (select a, sum(b) as b from t group by a) select * from __dbt__cte__m where b < 0",
]
GROUPS = {  # the test: the least rows of a group, and the failing rows
    "select a, count(*) as n_records from t where a is not null group by a having count(*) > 1": (2, 5),
    "with v as (select a as x, count(*) as n from t group by a) select * from v where x not in (1, 3)": (1, 2),
    "with v as (select a, b from t group by 1, 2 having count(*) > 1 order by a) select * from v": (2, 4),
    'with v as (select a, count(*) as "n_records" from t group by a having count(*) > 2) select * from v': (3, 3),
    "with v as (select a, count(*) as n from t group by a) select * from v where n > 1": (2, 5),
    "select a, -- the key\nfrom t where a = 2 group by a": (1, 2),
    "select extract(year from date '2024-01-01') + a from (select * from t where b = 1) q group by a": (1, 5),
    "with __dbt__cte__m as (select distinct * from t)\nselect * from (\n"
    "select a from __dbt__cte__m group by a having count(*) > 1\n) as dbt_test": (2, 2),
}
UNKNOWN = [
    "select count(*) from t having count(*) < 9",
    "select * from (select max(a) as m from t) q where m > 1",
    "select distinct a from t where a < 0",
    "select * from t where a < 0 limit 1",
    "select 1 where exists (select 1 from t where a < 0)",
    "select * from u where a in (select a from t where b < 0)",
    "select a from t union select a from u",
    "select a from t group by a having count(*) < 2",
    "select a from t group by a having sum(b) > 1",
    "select a from t group by a having count(*) > 1 or a = 2",
    "with v as (select a, count(*) as n from t group by a) select * from v where n < 2",
    "with v as (select a from t group by a) select a from v",
    "with v as (select a from t group by a) select * from v join u using (a)",
    "with u as (select 1), v as (select a from t group by a) select * from u",
    "with v as (select a from t group by a), w as (select a from v) select * from w",
    "select * from (select a, row_number() over (partition by a) as n from t) q where n = 2",
    "select * from t where b = 'it\\'s' group by a -- '",
]


@pytest.mark.parametrize("sql", ROWS)
def test_a_test_that_only_filters_and_joins_gives_rows(sql):
    assert without_database().test_shape(sql) == {"unit": "row"}


@pytest.mark.parametrize(("sql", "expected"), GROUPS.items())
def test_the_rows_of_a_tests_groups_are_counted(sql, expected):
    shape = without_database().test_shape(sql)
    with duckdb.connect() as database:
        database.execute("create table t as from (values (1, 1), (1, 1), (1, 2), (2, 1), (2, 1), (3, 1)) as v (a, b)")
        (rows,) = database.execute(f"select sum(dq_rows) from ({shape['sql']})").fetchone()

    assert (shape["least_rows"], rows) == expected


@pytest.mark.parametrize("sql", UNKNOWN)
def test_any_other_test_has_no_shape(sql):
    assert without_database().test_shape(sql) is None


def key_of(name="known", config=None, **arguments):
    own = {"severity": "ERROR", "warn_if": "!= 0", "error_if": "!= 0", "fail_calc": "count(*)"} | (config or {})
    metadata = {"name": "accepted_values", "kwargs": {"values": [1]} | arguments}
    node = {"name": name, "unique_id": f"test.shop.{name}.1", "config": own, "test_metadata": metadata}
    return without_database().test_key(node, {})


@pytest.mark.parametrize(
    "edit",
    [
        {"values": [1, 2]},
        {"config": {"where": "a > 1"}},
        {"config": {"severity": "warn"}},
        {"config": {"error_if": "> 9"}},
        {"config": {"fail_calc": "coalesce(max(dq_failures), 0) /* rules 12ab */"}},
    ],
)
def test_an_edit_changes_what_a_test_is_and_not_which(edit):
    assert key_of(**edit)[:10] == key_of()[:10]
    assert key_of(**edit)[11:] != key_of()[11:]


def test_a_generated_pair_has_one_key():
    assert key_of("dq_measure_orders", {"severity": "warn"}) == key_of("dq_gate_orders")


def test_a_key_is_the_same_after_json():
    values = [datetime.date(2024, 1, 2), datetime.datetime(2024, 1, 2, 3), {"b": None, "a": True}]
    as_json = json.loads(json.dumps(values, default=lambda value: value.isoformat(), sort_keys=True))

    assert key_of(values=as_json) == key_of(values=values)


def test_without_a_connection_sources_are_found_through_a_long_chain_of_models(tmp_path):
    target = {"type": "snowflake", "account": "ACME", "database": "shop", "schema": "main"}
    (tmp_path / "dbt_project.yml").write_text("{name: shop, profile: shop}")
    (tmp_path / "profiles.yml").write_text(json.dumps({"shop": {"target": "dev", "outputs": {"dev": target}}}))
    sources = {f"source.{name}": {"resource_type": "source", "relation_name": f"Shop.raw.{name}"} for name in "abc"}
    nodes = {
        f"model.{n}": {
            "resource_type": "model",
            "relation_name": f"shop.main.m{n}",
            "config": {},
            "depends_on": {"nodes": [f"model.{n - 1}", f"model.{n // 2}", "source.b"] if n else ["source.a"]},
        }
        for n in reversed(range(2000))
    }
    subject = {"tested": "model.1999", "table": None, "results": []}

    (located,) = offline_macros(Project(tmp_path), locates=True).locate_subjects(
        [subject], {"nodes": nodes, "sources": sources}, True
    )

    assert located["location"] == {"server": "acme", "database": "shop", "schema": "main", "table": "m1999"}
    assert sorted(source["table"] for source in located["sources"]) == ["a", "b"]
