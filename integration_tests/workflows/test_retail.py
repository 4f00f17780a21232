"""Hop's retail sample, unchanged, with its own connection settings."""

from integration_tests import retail
from tests.support import dq_run


def test_the_gate_opens_on_clean_rows_and_closes_on_flawed_ones(postgres):
    retail.create_sources(postgres)
    target = postgres.target
    login = {"DB_HOST": target["host"], "DB_PORT": str(target["port"]), "DB_USER": "dq", "DB_PASSWORD": "unused"}
    command = ("gate", retail.project(), "--var", f"DB_SOURCE_NAME={target['dbname']}", "--format", "json")

    clean = dq_run(*command, "--group", "retail-sources", env=login)

    assert clean.status == 0
    assert clean.json["counts"]["pass"] == 27
    assert len(clean.json["subjects"]) == 12
    assert "QUALITY_ALERT" not in clean.err

    postgres.execute(
        "update customer_demo set segment = 'retail', demo_score = 101 where customer_id = 1",
        "update customer_demo set segment = null where customer_id = 2",
        "update customer_hub set customer_id = null where customer_id = 3",
        "update order_line set quantity = 0",
        "delete from warehouse",
    )

    flawed = dq_run(*command, env=login)

    assert flawed.status == 1
    assert {
        (subject["key"].removeprefix(f"{retail.SOURCES}/"), result["rule_id"]): (
            result["status"],
            result["failed_rows"],
        )
        for subject in flawed.json["subjects"]
        for result in subject["results"]
        if result["status"] != "pass"
    } == {
        ("E2E-customer-demo", "segment-allowed"): ("fail", 2),
        ("E2E-customer-demo", "demo-score-range"): ("warn", 1),
        ("E2E-customer-hub", "customer-id-not-null"): ("fail", 1),
        ("E2E-order-line", "quantity-range"): ("fail", 3),
        ("E2E-warehouse", "table-not-empty"): ("fail", None),
    }
    assert "mode=FAIL_ON_BLOCKING failed=true findings=5 blocking=4 warning=1 info=0" in flawed.err
