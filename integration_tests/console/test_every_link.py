"""Whatever a role is offered works, on each kind of project."""

from functools import partial

import pytest

from integration_tests.console import projects
from integration_tests.console.crawler import Crawler
from integration_tests.console.support import serving

pytestmark = pytest.mark.slow
EVERYWHERE = {"Filter", "Measure all now", "Measure now", "Acknowledge", "Yes, revoke it", "Yes, retire it", "Sign out"}
BASELINE = {"Accept this value", "Yes, forget them"}
long = partial(pytest.param, marks=pytest.mark.exhaustive)


@pytest.mark.parametrize(
    ("project", "engine", "own_buttons"),
    [
        ("contract_on_a_file", "duckdb", {"Test measure", "Suggest rules", "Validate", "Trace"}),
        ("monitored_schema", "postgres", BASELINE),
        long("monitored_schema", "duckdb", BASELINE),
        long("demo", "duckdb", {*BASELINE, "Save", "Suggest rules", "Accept the chosen", "Validate", "Trace"}),
        long("dbt_project", "postgres", {"Test measure", "Validate", "Trace"}),
        long("dbt_project", "duckdb", {"Test measure", "Validate", "Trace"}),
    ],
)
def test_no_link_or_button_ends_in_an_error(project, engine, own_buttons, own_database, tmp_path):
    with serving(*getattr(projects, project)(tmp_path, own_database(engine))) as console:
        if project == "contract_on_a_file":  # it starts without a run, which is crawled too
            assert Crawler(console, "analyst").crawl().faults == []
            Crawler(console, "editor").measure_all()
        viewer, analyst, editor = (Crawler(console, role).crawl() for role in ("viewer", "analyst", "editor"))

    assert (viewer.faults, analyst.faults, editor.faults) == ([], [], [])
    assert set(viewer.pressed) == {"Filter", "Sign out"}
    assert any("explain=1" in address for address in analyst.pages)
    assert any("rows.csv" in address for address in analyst.pages)
    assert EVERYWHERE | own_buttons <= set(editor.pressed)
