"""`suggest` on a dbt project."""

import yaml

from integration_tests.dbt.support import with_manifest
from integration_tests.dbt_project import DbtProject, generic
from tests.support import dq_run

ORDERS = """
select n as order_id, 'store-' || n % 3 as store_id, ['new', 'paid'][1 + n % 2] as status, 'P' || n as postcode,
  ['Left with a neighbour', 'Call first'][1 + n % 2] as delivery_note, n % 50 * 1.5 as amount
from range(1, 201) as numbers (n)
"""


def test_models_get_tests_that_pass_and_block_only_for_a_reason(duck, tmp_path):
    project = DbtProject(tmp_path, duck)
    project.write("models/orders.sql", ORDERS)
    project.write("models/stores.sql", "select distinct store_id from {{ ref('orders') }}")
    project.write(
        "models/stores.yml",
        {
            "models": [
                {"name": "stores", "columns": [{"name": "store_id", "data_tests": [generic("has_id", "not_null")]}]}
            ]
        },
    )
    project.dbt("run")

    suggested = dq_run("suggest", project.folder, *with_manifest(project))

    models = yaml.safe_load(suggested.out)["models"]
    orders, stores = (
        {rule["id"]: rule for rule in model["data_tests"][0]["dq.rules"]["arguments"]["rules"]} for model in models
    )
    blocking = {name for name, rule in orders.items() if rule["severity"] == "BLOCKING" and rule["type"] != "NOT_NULL"}
    assert blocking == {"not-empty", "order_id-unique", "order_id-range", "status-known"}
    assert [name for name, rule in orders.items() if rule["type"] == "ALLOWED_VALUES"] == ["status-known"]
    assert orders["postcode-unique"]["severity"] == "WARNING"
    assert list(stores) == ["not-empty"]
    assert "#   stores: models/stores.yml" in suggested.out

    project.write("models/stores.yml", suggested.out)
    assert [node["status"] for node in project.dbt("test").nodes.values()] == ["pass", "pass"]


def test_a_project_without_the_package_gets_dbts_own_tests(duck, tmp_path):
    project = DbtProject(tmp_path, duck, install=False)
    project.write(
        "models/orders.sql", """select n as order_id, ['new', 'it''s'][1 + n % 2] as "order" from range(40) t (n)"""
    )
    project.dbt("run")

    suggested = dq_run("suggest", project.folder, *with_manifest(project))
    project.write("models/orders.yml", suggested.out)

    assert "dq." not in suggested.out
    assert "dbt has no test of its own for 2 further rules" in suggested.err
    assert [node["status"] for node in project.dbt("test").nodes.values()] == ["pass"] * 4
