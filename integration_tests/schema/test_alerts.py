"""The schema gate's findings, as a webhook on loopback gets them."""

import pytest

from dq_runner.outputs.alerts.notifier import Notifier
from dq_runner.outputs.alerts.routes import Route
from dq_runner.schema import ValidationOptions, acknowledge, tag_version
from integration_tests.history.support import history_of
from tests.schema.projects import field

CLIENTS = "hop/shop/sources/clients"


@pytest.fixture
def tell(shop, duck, webhook):
    """Validates the shop against its first version, and gives the title and the lines of each message that is sent."""
    tag_version(shop.spec, "v1")
    notifier = Notifier([Route("team", (webhook.url,), hold_unchanged=True, announce_recovery=True)])

    def validate_and_tell(mode="WORKING_VS_VERSION", **options):
        webhook.posts.clear()
        report = shop.validate(mode, baseline="v1", **options).report
        assert notifier.tell(report, history_of(duck)).failures == []
        return [(post["title"], post["message"].partition("\n\n")[0].splitlines()) for _, post in webhook.posts]

    return validate_and_tell


def test_a_message_names_each_issue_and_what_it_breaks(shop, tell):
    shop.drop("clients", "surname")
    shop.add("clients", field("fax"))
    broken = "surname is gone; it was String(50). Built from it: sat_client.Surname."
    lines = [
        f"FAIL {CLIENTS} surname [version.MAPPING_BROKEN]: {broken} "
        "(Loads that read this field will fail. Restore it, or take it out of what depends on it.)",
        f"WARN {CLIENTS} fax [version.FIELD_ADDED]: fax is new, as String "
        "(Nothing loads this field yet. To accept the change, tag a new version and use that in place of v1.)",
    ]
    assert tell() == [(f"dq: 2 findings in {CLIENTS}", lines)]


def test_an_issue_is_told_once_and_again_when_it_changes(shop, tell):
    shop.change("clients", "note", length="30")
    assert len(tell()) == 1
    assert tell() == []
    shop.change("clients", "note", length="40")
    assert len(tell()) == 1


def test_an_issue_that_ends_recovers_once_and_is_news_when_it_returns(shop, tell):
    shop.add("clients", field("fax"))
    shop.add("clients", field("telex"))
    tell()
    shop.drop("clients", "fax")
    lines = [
        f"RECOVERED {CLIENTS} fax [version.FIELD_ADDED]: No longer found",
        "1 more already announced, and no worse.",
    ]
    assert tell() == [(f"dq: 1 recovered in {CLIENTS}", lines)]
    assert tell() == []
    shop.add("clients", field("fax"))
    assert [title for title, _ in tell()] == [f"dq: 1 finding in {CLIENTS}"]


def test_an_issue_does_not_recover_in_a_run_that_did_not_look_for_it(shop, tell):
    shop.add("clients", field("fax"))
    tell()
    assert tell(subjects=["sales"]) == []
    assert [title for title, _ in tell("LIVE_SOURCE")] == ["dq: 2 findings in 2 tables"]
    shop.path("clients").unlink()
    assert [title for title, _ in tell()] == [f"dq: 1 finding in {CLIENTS}"]


def test_an_acknowledged_issue_is_not_sent(shop, tell):
    shop.add("clients", field("fax"))
    acknowledge(shop.spec, "FIELD_ADDED|fax", "Unused", ValidationOptions("WORKING_VS_VERSION", baseline="v1"))
    assert tell() == []
