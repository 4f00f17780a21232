"""Lineage through dbt sources that declare no columns, or only some, when their database cannot be asked."""

import pytest

from dq_runner.errors import DqError
from dq_runner.schema import CatalogSpec, trace_lineage
from tests.support import write_json

STAGED = {"stg_a": "select * from raw.a", "stg_b": "with source as (select * from raw.b) select * from source"}
UNRELATED = {"stg_c": "select * from raw.c"}
CASES = {  # the SQL of `m`: the steps that lead to its column v
    "select x as v from raw.a": {"raw.a.x m.v"},
    "select lower(x) as x, x as v from raw.a": {"raw.a.x m.v"},
    "select x as v from stg_b": {"stg_b.x m.v", "raw.b.x stg_b.x"},
    "select a.X as v from stg_a A join stg_c c on a.id = c.id": {"stg_a.X m.v", "raw.a.X stg_a.X"},
    "select a.x as v from raw.a join raw.b using (id)": {"raw.a.x m.v"},
    "select x as v from raw.a join raw.b using (id) where a.x > 0": {"raw.a.x m.v"},
    "select x as v from raw.a cross join (select y from raw.b) b": {"raw.a.x m.v"},
    "select x as v, (select count(*) from stg_c) as n from raw.a": {"raw.a.x m.v"},
    "select x as v from raw.a where exists (select 1 from raw.b where b.k = a.k)": {"raw.a.x m.v"},
    "with s as (select *, x + 1 as y from raw.a) select y as v from s": {"raw.a.x m.v"},
    "with s as (select a.*, b.y from raw.a, raw.b) select x + y as v from s": {"raw.a.x m.v", "raw.b.y m.v"},
    "with s as (select * rename (x as y) from raw.a) select y as v from s": {"raw.a.x m.v"},
    "select x as v from (select * exclude (x) from raw.a) p, raw.b": {"raw.b.x m.v"},
    "select address.city as v from raw.a": {"raw.a.address m.v"},
    "select u.e as v from raw.a, unnest(a.x) as u(e)": {"raw.a.x m.v"},
    "select x as v from raw.a where x > (select max(v) from elsewhere)": {"raw.a.x m.v"},
}


def project(folder, models, declared=()):
    """A compiled project with the sources a, b and c, and no profile. The source a declares these columns."""
    sources = {
        f"source.shop.raw.{name}": {
            **{"unique_id": f"source.shop.raw.{name}", "source_name": "raw", "name": name, "identifier": name},
            **{"resource_type": "source", "schema": "raw", "original_file_path": "models/sources.yml"},
            "config": {},
            "columns": {column: {} for column in declared if name == "a"},
        }
        for name in "abc"
    }
    names = {f"raw.{name}": f"source.shop.raw.{name}" for name in "abc"} | {one: f"model.shop.{one}" for one in models}
    nodes = {
        names[name]: {
            **{"unique_id": names[name], "name": name, "alias": name, "resource_type": "model", "config": {}},
            "compiled_code": sql,
            "depends_on": {"nodes": [key for other, key in names.items() if f" {other}" in sql and other != name]},
        }
        for name, sql in models.items()
    }
    (folder / "dbt_project.yml").write_text("name: shop\nprofile: none_such\n")
    metadata = {"adapter_type": "duckdb", "project_name": "shop", "dbt_schema_version": "/dbt/manifest/v12.json"}
    manifest = {"metadata": metadata, "sources": sources, "nodes": nodes, "exposures": {}, "macros": {}}
    return CatalogSpec(folder, manifest=write_json(folder / "target/manifest.json", manifest))


def steps(found):
    return {f"{step.start} {step.end}" for step in found}


@pytest.mark.parametrize("declared", [(), ("other",)])
@pytest.mark.parametrize(("sql", "expected"), CASES.items())
def test_a_column_is_followed_to_its_source_and_no_other(sql, expected, declared, tmp_path):
    spec = project(tmp_path, STAGED | UNRELATED | {"m": sql}, declared)
    found = trace_lineage(spec, "m.v")
    assert steps(found.upstream) == expected
    assert [notice for notice in found.notices if not notice.startswith("raw.a, raw.b, raw.c could not be read")] == []
    for start in {step.split()[0] for step in expected}:
        assert "m.v" in [str(step.end) for step in trace_lineage(spec, start).downstream]


def test_a_source_gets_no_name_that_is_not_its_column(tmp_path):
    sql = (
        "select x + 1 as p, p * 2 as q, to_json(t) as j, list_transform(y, e -> e + 1) as l, current_user as u "
        "from stg_a t where q > 0 order by j"
    )
    found = trace_lineage(project(tmp_path, STAGED | {"m": sql}), "raw.a")
    assert sorted(place.column for place in found.starts) == ["x", "y"]


def test_a_name_that_two_sources_could_have_is_not_guessed(tmp_path):
    found = trace_lineage(project(tmp_path, STAGED | {"m": "select x as v from stg_a join stg_b using (id)"}), "m.v")
    assert found.upstream == ()
    assert found.notices[0].startswith("raw.a, raw.b, raw.c could not be read, so only the columns that are declared")
    assert found.notices[1:] == (
        "More than one table could have these columns, so they are not traced: x in m. "
        "Declare each under the `columns` of its source.",
    )


@pytest.mark.parametrize("declared", [(), ("x", "y")])
def test_a_union_of_sources_in_an_unknown_order_is_by_table(declared, tmp_path):
    union = "with u as (select * from raw.b union all select * from raw.a) select x as v from u"
    spec = project(tmp_path, {"m": union, "later": "select v from m"}, declared)
    found = trace_lineage(spec, "m.v")
    by_table = {f"raw.a.{name} m" for name in declared} or {"raw.a m"}
    assert steps(found.upstream) == {"raw.b.x m.v", *by_table}
    assert found.notices[1:] == (
        "m takes columns of raw.a by their position, and dq cannot tell which goes where. That step is by table. "
        "Name the columns in place of `*` to have them traced.",
    )
    assert steps(trace_lineage(spec, "raw.a").downstream) == {*by_table, "m later"}
    assert by_table < steps(trace_lineage(spec, "later.v").upstream)


def test_a_column_is_spelt_as_its_own_table_has_it(tmp_path):
    spec = project(tmp_path, STAGED | {"m": 'select a."Tier" as tier from stg_a a order by tier'})
    assert steps(trace_lineage(spec, "m.TIER").upstream) == {"raw.a.Tier stg_a.Tier", "stg_a.Tier m.tier"}


def test_a_table_whose_rows_are_only_counted_is_a_step_between_tables(tmp_path):
    spec = project(tmp_path, {"m": "select count(*) as n from raw.a"}, ["x"])
    assert steps(trace_lineage(spec, "m").upstream) == steps(trace_lineage(spec, "raw.a").downstream) == {"raw.a m"}
    assert trace_lineage(spec, "raw.a.x").downstream == ()


def test_sql_that_cannot_be_read_still_leads_to_all_that_it_reads(tmp_path):
    spec = project(tmp_path, {"odd": "select ,, (( from raw.a", "m": "select x as v from odd"}, ["x"])
    assert steps(trace_lineage(spec, "m.v").upstream) == {"odd m", "raw.a.x odd"}


def test_a_column_without_its_table_is_looked_for(tmp_path):
    with pytest.raises(DqError, match=r"Name one of these columns: raw\.a\.email, stg_a\.email\.$"):
        trace_lineage(project(tmp_path, STAGED | {"m": "select email as v from stg_a"}), "EMAIL")


def test_a_column_with_a_dot_in_its_name(tmp_path):
    spec = project(tmp_path, {"m": 'select "price.eur" as v from raw.a'}, ["price.eur"])
    assert steps(trace_lineage(spec, "raw.a.price.eur").downstream) == {"raw.a.price.eur m.v"}
