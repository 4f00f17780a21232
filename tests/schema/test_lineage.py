import pytest

from dq_runner.errors import DqError
from dq_runner.lineage.graph import Column, Shape, Table
from dq_runner.lineage.sql import Query
from dq_runner.schema import trace_lineage
from dq_runner.schema.catalogs.kinds import open_catalog
from dq_runner.schema.records import Record
from dq_runner.schema.target_axis import target_tables
from dq_runner.schema.traces import trace_in
from dq_runner.schema.types import differences
from tests.schema.projects import affected
from tests.support import dq_run

TABLES = {
    name: Table(name, "SOURCE", name, (), lambda columns=columns: Shape(tuple(map(Column, columns)), is_ordered=True))
    for name, columns in {"a": ["id", "x", "Net Kg"], "b": ["id", "y"], "unknown": []}.items()
} | {"listed": Table.of("listed", "SOURCE", "listed", (), Shape((Column("p"), Column("q"))))}
"""A catalog lists the columns of the last one, which says nothing of their order."""
QUERIES = {
    "select * from a": {"id": "a.id", "x": "a.x", "Net Kg": "a.Net Kg"},
    'select "Net Kg" as kg, X + Y as total from s.A join b using (id)': {"kg": "a.Net Kg", "total": "a.x b.y"},
    "with a as (select x as z from a), c as (select * from a) select * from c": {"z": "a.x"},
    "with A as (select y from b) select * from a": {"y": "b.y"},
    "select x from a union all select y from b": {"x": "a.x b.y"},
    "select x from a union all by name select y from b": {"x": "a.x", "y": "b.y"},
    "select * from b union all select x, id from a": {"id": "a.x b.id", "y": "a.id b.y"},
    "select * from b union all select q, p from listed": {"id": "b.id listed.q", "y": "b.y listed.p"},
    "select * from b union all by name select * from listed": {
        "id": "b.id",
        "y": "b.y",
        "p": "listed.p",
        "q": "listed.q",
    },
    'select t."Y" as y from b t': {"y": "b.y"},
    'with s as (select y as "Tier" from b) select s.*, "Tier" as t from s order by tier': {"Tier": "b.y", "t": "b.y"},
    'select *, 1 as one from b where "Y" > 0': {"id": "b.id", "y": "b.y", "one": ""},
    "select * exclude (id) from b": {"y": "b.y"},
    "select * rename (y as z) from b": {"id": "b.id", "z": "b.y"},
    "select * replace (id + 1 as y) from b": {"id": "b.id", "y": "b.id"},
    "select q from (select id, y from b) t(p, q)": {"q": "b.y"},
    "select (select max(y) from b where b.id = a.id) as top from a": {"top": "b.y"},
    "select sum(y) over w as s from b window w as (order by id)": {"s": "b.id b.y"},
    "select count(*) as n, 1 as one from a": {"n": "", "one": ""},
    "select x + 1 as p, p * 2 as q from a": {"p": "a.x", "q": "a.x"},
    "select u.e from a, unnest(a.x) as u(e)": {"e": "a.x"},
    "select l.v from a, lateral (select a.x as v) l": {"v": "a.x"},
    "select x.city as city from a": {"city": "a.x"},
    "select s.a.x from s.a": {"x": "a.x"},
    "select x.abs() as p, a.id.abs().round() as q from a": {"p": "a.x", "q": "a.id"},
    "select to_json(t) as j from b t": {"j": "b.id b.y"},
    "select row(t.*) as j from (select y from b) t": {"j": "b.y"},
    "select v * 2 as w, k from b unpivot (v for k in (id, y))": {"w": "b.id b.y", "k": ""},
    "with u as (unpivot b on y into name k value v) select * from u": {"id": "b.id", "k": "", "v": "b.y"},
    "select p.one from b pivot (sum(y) for id in (1 as one, 2 as two)) as p": {"one": "b.id b.y"},
    "select u.*, b.y from unknown u join b on true": {"y": "b.y"},
    "with recursive r as (select x as n from a union all select n + y from r, b) select n from r": {"n": "a.x b.y"},
}


def _shape(sql):
    return Query.parse(sql, "duckdb").shape(lambda parts: TABLES.get(parts[-1]), lambda key: "DERIVED_VIA_SQL")


@pytest.mark.parametrize(("sql", "expected"), QUERIES.items())
def test_columns_of_a_query(sql, expected):
    columns = _shape(sql).columns
    assert {c.name: " ".join(sorted({f"{i.table}.{i.column}" for i in c.inputs})) for c in columns} == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("with s as (select * from a) select 1 as one from s where x > 0", {"a.x"}),
        ("with s as (select id, x from a) select id from s", {"a.id", "a.x"}),
        ("select y from a join b using (id)", {"a.id", "b.id", "b.y"}),
        ("select * exclude (y) from b", {"b.y"}),
        ("with s as (select t.* replace (1 as y) from b t) select 1 as one from s", {"b.y"}),
        ("with s as (select * from b union all select 1, 2) select 1 as one from s", {"b.id", "b.y"}),
        ("select 1 as one from b t where to_json(t) is not null", {"b.id", "b.y"}),
        ("select id from a, b", {"a.id", "b.id"}),
        ("select #2 as second from b", {"b.None"}),
        ("select columns('x.*') from a", {"a.None"}),
    ],
)
def test_what_a_query_names_without_selecting_it(sql, expected):
    assert {f"{read.table}.{read.column}" for read in _shape(sql).uses} == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("with s as (select * from b) select total from s", ("total",)),
        ("select y from b t where t.total > 0", ("total",)),
        ("select * exclude (total) from b", ("total",)),
        ("select total from b, unknown", ()),
        ("select y + 1 as z, z * 2 as w, rowid, util.f(y) as f from b where z > 0 order by w", ()),
        ("select y as z from b group by z having z > 0 qualify rank() over (order by z) = 1", ()),
        ("select [e for e in y] as l, list_transform(y, v -> v + 1) as m, y.part, count(*) as n from b", ()),
        ("select (select max(x) from a where a.id = y) as top, e from b, unnest(y) as u(e)", ()),
        ("with recursive r as (select y as n from b union all select n + 1 from r) select n from r", ()),
    ],
)
def test_names_that_no_input_has(sql, expected):
    assert _shape(sql).missing == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select * from a union all select * from b", [("union", 2, 3)]),
        ("with s as (select * from a) (select id, y from b) except (select * from s)", [("except", 2, 3)]),
        ("select * from b union select * from b union select * from a", [("union", 2, 3)]),
        ("select * from a union all by name select * from b", []),
        ("select * exclude (x) from a union all select * from b", []),
        ("select * from a union all select *, null from b", []),
        ("select * from a union all select * from unknown", []),
        ("select * from a union all select * from listed", []),
        ("select * from a union all select * from read_csv('c.csv')", []),
        ("select * from a union all values (1, 2, 3)", []),
        ("select * from a union all select unnest(y) from b", []),
        ("select * from a union all select y.* from b", []),
        ("select * from a union all select columns('.*') from a", []),
        ("select * from b union all select * from b natural join b c", []),
        ("select * from b union all select * from b join b c using (id, y)", []),
        ("select * from b union all select * from b semi join a on a.id = b.id", []),
        ("select * from a union all select * from b, unnest(y) as u(e)", []),
        ("with recursive r as (select * from b union all select * from r) select * from r", []),
    ],
)
def test_branches_that_surely_differ_in_width(sql, expected):
    shape = _shape(sql)
    assert [(one.operation, len(one.narrow), len(one.wide)) for one in (shape.uneven if shape else ())] == expected


@pytest.mark.parametrize(
    ("sql", "traced", "by_table"),
    [
        ("select * from b union all select * from listed", "b.id b.y", "listed.p listed.q"),
        ("select * from listed union all select x, 1 from a", "listed.p listed.q", "a.x"),
        ("with s as (select * from listed) select y, id from b union select * from s", "b.y b.id", "listed.p listed.q"),
        ("select * from b union all select * from a", "b.id b.y", "a.id a.x a.Net Kg"),  # which cannot run
        ("select y from b union all select * from unknown", "b.y", "unknown.None"),
        ("select * from listed union all select 1, 2", "listed.p listed.q", ""),
        ("select * from listed except select * from b", "listed.p listed.q", ""),
        ("with s(m, n) as (select * from listed) select n from s", "", "listed.p listed.q"),
        ("select n from (select * from listed) s(m, n)", "", "listed.p listed.q"),
        ("select n from listed s(m, n)", "", "listed.None listed.p listed.q"),
    ],
)
def test_a_position_that_is_not_known_is_not_guessed(sql, traced, by_table):
    shape = _shape(sql)
    assert " ".join(f"{read.table}.{read.column}" for column in shape.columns for read in column.inputs) == traced
    assert " ".join(f"{r.table}.{r.column}" for r in shape.uses if r.confidence == "TABLE_LEVEL") == by_table


def test_each_step_is_there_in_both_directions(retail):
    catalog = open_catalog(retail.spec)
    graph = catalog.graph(catalog.working)
    traced = {table: trace_in(graph, table.key) for table in graph.tables.values()}
    down = {step for table, found in traced.items() for step in found.downstream if step.start.table is table}
    assert down == {step for table, found in traced.items() for step in found.upstream if step.end.table is table}
    pairs = {(step.start.table.name, step.end.table.name) for step in down}
    assert {("lnk_order", "f_orders"), ("lnk_order", "d_orders_junk"), ("d_customer", "f_orders")} <= pairs


def test_only_unchanged_values_count_as_copied():
    columns = _shape("select coalesce(x, '') p, x || x q, length(x) r, case when id > 0 then x end s from a").columns
    assert [[read.column for read in column.inputs if read.copied] for column in columns] == [["x"], [], [], ["x"]]


def test_lineage_in_both_directions(retail):
    done = dq_run("schema", "lineage", retail.home, "Customer_360_BV.cust_email", "--format", "json").json
    assert [(step["from"]["table"], step["confidence"]) for step in done["upstream"]] == [
        ("sat_customer_contact", "EXPLICIT_MAP"),
        ("E2E-customer-contact", "DIRECT"),
    ]
    assert [(*step["to"].values(), step["confidence"]) for step in done["downstream"]] == [
        ("BV", "customer_mail_phone", "email", "DERIVED_VIA_SQL"),
        ("DM", "d_customer", "cust_email", "DERIVED_VIA_BV"),
    ]
    assert done["notices"] == []
    with pytest.raises(DqError, match="Did you mean 'cust_email'"):
        trace_lineage(retail.spec, "d_customer.cust_emial")


@pytest.mark.parametrize("table", ["hub_customer", "customer_360_bv", "d_customer"])
def test_tables_have_the_columns_that_hop_published(retail, table):
    published = Record(table, str(next(retail.catalog.rglob(f"{table}.json")))).layout.fields
    catalog = open_catalog(retail.spec)
    (derived,) = [lag.fields for lag in target_tables(catalog, catalog.graph(catalog.working)) if lag.table == table]
    assert [field.name for field in derived] == [field.name for field in published]
    for hops, ours in zip(published, derived, strict=True):
        assert differences(hops.type, ours.type, exact=False, live=True) == []


def test_links_facts_and_hash_keys(retail):
    def ends(name):
        return {str(step.end): step.confidence for step in trace_lineage(retail.spec, name).downstream}

    assert ends("E2E-order-line.quantity") == {
        "sat_lnk_order_line.quantity": "EXPLICIT_MAP",
        "f_order_lines.quantity": "DERIVED_VIA_SQL",
    }
    assert ends("E2E-order-rep.secondary_rep_id") == {
        "lnk_order_rep.lnk_order_rep_hk": "HASH_INPUT",
        "lnk_order_rep.secondary_rep_hk": "HASH_INPUT",
    }
    assert ends("E2E-sales-rep.rep_name") == {}


def test_sql_that_cannot_be_parsed_gives_lineage_by_table(retail):
    retail.edit_model("retail-conformed-dims.hdm", "SELECT hc.customer_id, sc.*", "SELECT hc.customer_id,, ((")
    retail.change("E2E-customer-address", "city", length="40")
    report = retail.validate("WORKING_VS_VERSION", baseline="v1.0.0")
    assert affected(report.issues[0])["d_customer"] == "TABLE_LEVEL"
    assert "The SQL of d_customer cannot be resolved, so its lineage is by table." in report.notices
