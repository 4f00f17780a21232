"""A stored pass speaks only for the rules as they were when it was measured."""

import pytest
import yaml

from dq_runner import api
from dq_runner.console.access import Access, Role
from dq_runner.console.app import create_app
from dq_runner.history.subject import subject_past, subject_status
from dq_runner.workflows.check import check
from dq_runner.workflows.workspace import Workspace

KEY = "odcs/shop/orders"
SOUND = {"id": "floor", "type": "RANGE", "min": 0, "where": "id > 0"}
FLAWED = {"id": "cap", "type": "RANGE", "max": 6, "severity": "warning"}


class Shop:
    def __init__(self, folder, history):
        self.contract, self.history = folder / "shop.odcs.yaml", history
        (folder / "orders.csv").write_text("id,amount\n1,5\n2,7\n")
        self.write(SOUND, FLAWED)
        self.workspace = Workspace(folder, api.MeasureOptions(history=api.HistoryOptions(connection=history)))

    def write(self, *rules):
        labels = ("id", "severity", "description")
        quality = [
            {"type": "custom", "engine": "dq", "severity": "error"}
            | {key: value for key, value in rule.items() if key in labels}
            | {"implementation": {key: value for key, value in rule.items() if key not in labels}}
            for rule in rules
        ]
        document = {
            "apiVersion": "v3.1.0",
            "kind": "DataContract",
            "id": "shop",
            "servers": [{"server": "local", "type": "local", "path": "orders.csv", "format": "csv"}],
            "schema": [{"name": "orders", "properties": [{"name": "amount", "quality": quality}]}],
        }
        self.contract.write_text(yaml.safe_dump(document))

    def measure(self, **filters):
        history = api.HistoryOptions(persist=True, connection=self.history)
        run = check(self.contract, api.MeasureOptions(api.ReadOptions(filters=filters), history=history))
        assert run.failures == ()
        assert run.report.doubt is None

    def status(self):
        """As the overview has it, which must be as the subject's page has it for either role."""
        history = self.workspace.history
        stored = [*self.workspace.standing().subjects, subject_status(history, KEY), subject_past(history, KEY).status]
        rows = [self.workspace.statuses([row])[0][0] for row in stored]
        (agreed,) = {(row["status"], row["unmeasured"], row["edited"]) for row in rows}
        return agreed

    def page(self, role):
        access = Access.of({}, ())
        client = create_app(self.workspace, access, 0).test_client()
        return client.get(f"/subject?key={KEY}&token={access.tokens[role]}", follow_redirects=True).text


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trust")
    shop = Shop(folder, str(folder / "history.duckdb"))
    shop.measure()
    return shop


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        pytest.param([FLAWED, SOUND | {"description": "Reworded"}], ("warn", 0, 0), id="moved and reworded"),
        pytest.param([SOUND | {"where": "id > 10"}, FLAWED], ("warn", 0, 0), id="the next load's filter"),
        pytest.param([SOUND], ("warn", 0, 0), id="removed"),
        pytest.param([SOUND | {"min": 100}, FLAWED], ("incomplete", 0, 1), id="a tighter limit"),
        pytest.param([SOUND, FLAWED | {"severity": "error"}], ("incomplete", 0, 1), id="made blocking"),
        pytest.param([SOUND | {"where": "amount > 0"}, FLAWED], ("incomplete", 0, 1), id="another filter"),
        pytest.param([SOUND, {"id": "key", "type": "UNIQUE"}], ("incomplete", 0, 1), id="one for another"),
        pytest.param([SOUND, FLAWED, {"id": "key", "type": "UNIQUE"}], ("incomplete", 1, 0), id="added"),
    ],
)
def test_an_edit_that_could_change_a_status_ends_trust(measured, rules, status):
    measured.write(*rules)
    assert measured.status() == status


def test_the_page_says_why(measured):
    measured.write(SOUND | {"min": 100}, FLAWED)
    assert "Its rules have changed since they were measured: 1 new or edited." in measured.page(Role.ANALYST)

    measured.contract.write_text("schema: [")
    page = measured.page(Role.VIEWER)
    assert "Not trusted" in page
    assert "Its rule files cannot be read" in page


def test_a_run_of_some_rules_speaks_for_those(tmp_path, database):
    shop = Shop(tmp_path, database.url)
    shop.measure()
    shop.write(SOUND | {"min": 1}, FLAWED | {"max": 100})

    shop.measure(id=("cap",))
    assert shop.status() == ("incomplete", 0, 1)
    shop.measure(id=("floor",))
    assert shop.status() == ("pass", 0, 0)
    shop.write(SOUND, FLAWED)
    assert shop.status() == ("incomplete", 0, 2)
