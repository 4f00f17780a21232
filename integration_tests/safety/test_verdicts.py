"""A rule that judged nothing, or another table than was named, is no pass."""

import pytest

from integration_tests.dbt_project import DbtProject, generic
from integration_tests.formats.support import odcs, write
from integration_tests.loads.support import lakelogic
from integration_tests.safety.support import own_rule, said
from tests import hop
from tests.support import dq_run


def judged(shop, kind, *options, **parameters):
    """The gate's exit status, and the rule's result."""
    shop.contract(quality=[own_rule("rule", kind, **parameters)])
    gate = shop.gate(*options)
    return gate.status, gate.results["rule"]


def with_documents(shop, *documents):
    kind = "jsonb" if shop.database.engine == "postgres" else "json"
    shop.database.execute(
        f"create table orders (doc {kind})", *(f"insert into orders values ('{one}')" for one in documents)
    )


def test_a_table_in_a_database_that_is_not_there_is_an_error(shop):
    shop.database.execute("create table orders as select 1 as id")
    other = f"other_db.{shop.database.default_schema}.orders"
    assert judged(shop, "reconcile", to=other)[0] == 2
    hop.record(shop.folder / "catalog", "orders", hop.rule("same", "RECONCILE", to=other))
    assert dq_run("gate", shop.folder / "catalog", *shop.database.arguments).status == 2


@pytest.mark.parametrize(
    ("others", "status"), [(["p.ref.ids"], 0), (["p.ref.ids", "q.ref.ids"], 2), (["q.sales.orders"], 2)]
)
def test_a_copy_stands_in_for_one_project_only(shop, others, status):
    shop.database.execute(
        *("create schema sales", "create table sales.orders as select 1 as id"),
        *("create schema ref", "create table ref.ids as select 1 as id"),
    )
    rules = [
        {"dimension": "VALIDITY", "rowConditionExpectation": {"sqlExpression": f"id in (select id from `{other}`)"}}
        for other in others
    ]
    spec = write(shop.folder, "spec.yaml", {"rules": rules})
    assert dq_run("gate", spec, "--table", "sales.orders", *shop.database.arguments).status == status


@pytest.mark.parametrize("path", ["doc.points[0]", "doc.points[*]"])
def test_a_path_into_an_array_is_no_pass(shop, path):
    with_documents(shop, '{"points": [500, 600]}')
    status, result = judged(shop, "range", field=path, max=180)
    assert status == 1
    assert result["status"] == "fail"


def test_a_member_that_no_row_has_is_not_counted_as_passed(shop):
    with_documents(shop, '{"price": -1}')
    _, result = judged(shop, "range", field="doc.prize", min=0)
    assert (result["status"], result["message"]) == ("skip", "Nothing was evaluated: no row has a value in doc.prize.")
    assert "Nothing was evaluated" in said(shop.run("gate"))
    assert shop.gate("--fail-on-skipped").status != 0


def test_a_filter_that_leaves_no_row_is_not_counted_as_passed(shop):
    shop.database.execute("create table orders as select 'NL' as country, -1 as amount")
    assert judged(shop, "range", field="amount", min=0, where="country = 'nl'")[1]["status"] == "skip"


def test_bytes_are_no_text(shop):
    shop.database.execute("create table orders as select cast('' as bytea) as body")
    assert judged(shop, "not_empty_string", field="body")[0] == 2


def test_a_number_in_json_is_compared_by_its_value(shop):
    with_documents(shop, '{"p": 10.50}', '{"p": 1.05e1}', '{"p": 10.51}')
    assert judged(shop, "allowed_values", field="doc.p", values=[10.5])[1]["failed_rows"] == 1


@pytest.mark.parametrize("kind", ["timestamp", "timestamptz"])
def test_freshness_is_as_of_the_time_that_is_given(shop, kind):
    shop.database.execute(f"create table orders as select cast('2024-06-14 23:00:00+00' as {kind}) as seen")
    fresh, stale = (
        judged(shop, "freshness", "--as-of", day, field="seen", max_age="2 hours")[1]
        for day in ("2024-06-15", "2024-06-16")
    )
    assert [(one["status"], one["value"]) for one in (fresh, stale)] == [("pass", 3600), ("fail", 90000)]


def test_failures_are_stored_whatever_their_columns_are_called(database, tmp_path):
    database.execute("create table t as select 'a' as dq_message, 1 as dq_failures union all select 'a', 2")
    project = DbtProject(tmp_path, database)
    project.sources({"t": [generic("once", "dq.unique", {"store_failures": True}, column_name="dq_message")]})
    assert project.dbt("test").outcome("once") == ("fail", 2)
    assert database.scalar(f"select count(*) from {database.default_schema}_dbt_test__audit.once") == 2


@pytest.mark.parametrize(("declared", "status"), [("int[3]", 0), ("int[4]", 1)])
def test_an_arrays_fixed_size_is_part_of_its_type(duck_shop, declared, status):
    duck_shop.database.execute("create table orders (point int[3])")
    duck_shop.contract({"name": "point", "logicalType": "array", "physicalType": declared})
    done = dq_run("schema", "validate", "orders.yaml", *duck_shop.database.arguments, cwd=duck_shop.folder)
    assert done.status == status, said(done)


def test_a_contract_for_postgres_divides_as_postgres_does(shop):
    shop.database.execute("create table orders as select 7 as n, cast(7 as numeric(3, 1)) as d")
    queries = {
        "select n / 2 / 2 * 2 from orders": 2,
        "select d / 2 from orders": 3.5,
        "select 7.0 / (n / 2 - 1) from orders": 3.5,
    }
    rules = [
        {"id": f"q{n}", "type": "sql", "query": sql, "mustBe": value} for n, (sql, value) in enumerate(queries.items())
    ]
    shop.contract(quality=rules, servers=[{"server": "db", "type": "postgres"}])
    assert [result["value"] for result in shop.gate().results.values()] == list(queries.values())


def test_rules_that_only_googles_catalog_has_are_an_error(duck_shop):
    duck_shop.database.execute("create table orders as select 1 as id")
    rules = [{"dimension": "COMPLETENESS", "column": "id", "nonNullExpectation": {}}]
    spec = write(duck_shop.folder, "spec.yaml", {"rules": rules, "enableCatalogBasedRules": True})
    done = dq_run("gate", spec, "--table", "orders", *duck_shop.database.arguments)
    assert done.status == 2
    assert "Google's catalog" in done.err


def test_tables_of_one_name_in_two_schemas_stay_two_as_files(duck_shop):
    new = {
        "name": "new",
        "physicalName": "staging.orders",
        "properties": [{"name": "id", "relationships": [{"to": "old.id"}]}],
    }
    write(
        duck_shop.folder,
        "orders.yaml",
        odcs(new, {"name": "old", "physicalName": "archive.orders", "properties": [{"name": "id"}]}),
    )
    files = [f"{name}={duck_shop.file(f'{name}.csv', 'id', value)}" for name, value in (("new", 1), ("old", 5))]
    assert duck_shop.gate("--data", files[0], "--data", files[1]).status == 1


@pytest.mark.parametrize(("more", "status"), [((), 2), (("--data", "earlier=old.csv"), 1)])
def test_a_link_to_another_schema_is_not_the_file_itself(duck_shop, more, status):
    rule = {"referential_integrity": {"field": "id", "reference": "earlier", "key": "id"}}
    lakelogic(duck_shop.folder, rules=[rule], links=[{"name": "earlier", "path": "table:archive.orders"}])
    duck_shop.file("old.csv", "id", 5)
    assert duck_shop.gate("--data", duck_shop.file("new.csv", "id", 1), *more).status == status


def test_a_column_of_just_its_physical_type_is_as_declared(postgres_shop):
    types = {"money": "number", "bit(1)": "boolean", "oid": "integer", "numeric(5,-2)": "number", "int[]": "array"}
    postgres_shop.database.execute(f"create table orders ({', '.join(f'c{n} {kind}' for n, kind in enumerate(types))})")
    declared = [
        {"name": f"c{n}", "physicalType": own, "logicalType": kind} for n, (own, kind) in enumerate(types.items())
    ]
    postgres_shop.contract(*declared)
    assert postgres_shop.gate().results["orders_columns"]["message"] == "0 differences from the 5 declared columns"
    postgres_shop.contract({"name": "c4", "logicalType": "string"})
    assert postgres_shop.gate().status == 1
