"""Four kinds of project with a history. Each function writes one, and gives the arguments that serve it."""

from datetime import UTC, datetime, timedelta

from integration_tests.dbt_project import DbtProject
from integration_tests.formats.support import odcs, write
from tests.support import dq_run


def day(ago):
    return (datetime.now(UTC).date() - timedelta(days=ago)).isoformat()


def demo(folder, database=None):
    assert dq_run("demo", folder / "shop", "--days", "3").status == 0
    return [folder / "shop"]


def contract_on_a_file(folder, database=None):
    """It has no history. One of its three rows has no amount, and two share an id."""
    (folder / "orders.csv").write_text("id,amount,phone\n1,5,+31 20 555 0100\n2,,\n2,7,020 555 0101\n")
    properties = [
        {"name": "id", "logicalType": "integer", "unique": True},
        {"name": "amount", "logicalType": "integer", "required": True},
        {"name": "phone", "logicalType": "string"},
    ]
    servers = [{"server": "local", "type": "local", "path": "orders.csv", "format": "csv"}]
    team = {"name": "sales", "members": [{"username": "sales@example.com"}]}
    write(folder, "orders.odcs.yaml", odcs({"name": "orders", "properties": properties}, servers=servers, team=team))
    return [folder / "orders.odcs.yaml"]


def write_visits(database, table):
    """A hundred or so rows on each of the last 30 days. Two days ago, the app sent no amount."""
    database.execute(
        f"""create table {table} as
        select 1000 * d + n as id, date '{day(0)}' - cast(d as integer) as seen_on,
            case when n % 4 = 0 then 'app' else 'web' end as channel, 'guest' || (1000 * d + n) as email,
            case when not (d = 2 and n % 4 = 0) then 20 + (n * 7 + d) % 30 end as amount
        from generate_series(1, 30) as days (d), generate_series(1, 104) as numbers (n)
        where n <= 100 + d % 3 * 2 and (d <> 2 or n <= 100)"""
    )


def monitor(*arguments, ago):
    done = dq_run("monitor", *arguments, "--persist", "--as-of", day(ago))
    assert done.status == 0, done.err


def monitored_schema(folder, database):
    """The incident in `visits` has ended. That in `clicks`, which had no rows yesterday, is open."""
    database.execute("create schema web")
    write_visits(database, "web.visits")
    database.execute(f"create table web.clicks as select id, seen_on from web.visits where seen_on < date '{day(1)}'")
    for ago in (1, 0):
        monitor("--connect", database.url, "--schema", "web", "--exclude", "email", ago=ago)
    return [folder, "--connect", database.url]


def write_dbt_project(folder, database, **config):
    """Only dbt's own tests. `orders` is built from `stg_orders`, and `revenue`, which has no test, from that."""
    database.execute("create table raw_customers as select n as id from generate_series(1, 9) as numbers (n)")
    database.execute(
        """create table raw_orders as
        select n as id, 1 + n % 9 as customer_id, 'paid' as status, case when n % 10 = 0 then 'app' else 'web' end as channel
        from generate_series(1, 200) as numbers (n)"""
    )
    project = DbtProject(folder, database, models={"shop": {"+materialized": "table"}}, **config)
    tables = [{"name": "raw_customers"}, {"name": "raw_orders"}]
    project.write(
        "models/sources.yml", {"sources": [{"name": "raw", "schema": database.default_schema, "tables": tables}]}
    )
    project.write("models/customers.sql", "select id from {{ source('raw', 'raw_customers') }}")
    project.write("models/stg_orders.sql", "select * from {{ source('raw', 'raw_orders') }}")
    project.write("models/orders.sql", "select id, customer_id, status, channel from {{ ref('stg_orders') }}")
    project.write("models/revenue.sql", "select count(*) as orders from {{ ref('orders') }}")
    project.write("models/report.sql", "select orders from {{ ref('revenue') }}")
    link = {"relationships": {"name": "known_customer", "arguments": {"to": "ref('customers')", "field": "id"}}}
    statuses = {"accepted_values": {"name": "known_status", "arguments": {"values": ["paid"]}}}
    columns = [
        {"name": "id", "data_tests": [{"unique": {"name": "one_id"}}]},
        {"name": "customer_id", "data_tests": [link]},
        {"name": "status", "data_tests": [statuses]},
    ]
    models = [
        {"name": "orders", "config": {"meta": {"owner": "checkout@example.com"}}, "columns": columns},
        {"name": "customers", "columns": [{"name": "id", "data_tests": ["not_null"]}]},
        {"name": "report", "columns": [{"name": "orders", "data_tests": ["not_null"]}]},
    ]
    project.write("models/models.yml", {"models": models})
    return project


def spoil_orders(database, table):
    """Four rows share an id, three have an unknown customer, and fifteen from the app an unknown status."""
    database.execute(f"update {table} set status = 'lost' where channel = 'app' and id <= 150")
    database.execute(f"update {table} set customer_id = 999 where id in (101, 103, 105)")
    database.execute(f"update {table} set id = 197 where id > 197")


def dbt_project(folder, database):
    """Its published `orders` has gone bad, and then a new build of it was held back."""
    write_dbt_project(folder, database, install=False)
    assert dq_run("build", folder, "--persist").status == 0
    spoil_orders(database, "orders")
    assert dq_run("test", folder, "--persist").status == 1
    database.execute("update raw_orders set status = 'lost' where id = 1")
    assert dq_run("build", folder, "--persist").status == 1
    return [folder]
