"""Programs that follow the released docs keep working: every name and command that those show is still there."""

import re
import shlex
from http.cookiejar import CookieJar
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from integration_tests.console.support import serving
from integration_tests.released import surface
from integration_tests.released.shop import CONTRACT, FILES, HISTORY, WAREHOUSE, Shop
from tests.support import parse_command

WITHDRAWN = [
    r"dq-run split (-s|--(all-tests|select|selector|state|manifest|dbt|vars|defer|incremental|look-back|sample|seed)) ",
    r"dq-run (generate --into|schema remediate --into|schema remediate --field) reads ",
    r"dq-run test --project-dir reads DBT_PROJECT_DIR",  # the command still heeds it, as it does dbt's other variables
]
"""What was changed on purpose. The changelog has the upgrade step for each."""


def shown(name):
    lines = (FILES / "docs" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    assert lines
    return lines


def lost(describe, *arguments):
    missing = set(shown(describe.__name__)) - set(describe(*arguments))
    return sorted(fact for fact in missing if not re.match("|".join(WITHDRAWN), fact))


@pytest.mark.parametrize("describe", surface.WITHOUT_DATA)
def test_every_released_name_is_still_there(describe):
    assert lost(describe) == []


@pytest.mark.parametrize("describe", surface.ON_THE_SHOP)
def test_every_released_output_is_still_there(describe, tmp_path):
    assert lost(describe, Shop(tmp_path)) == []


@pytest.mark.parametrize("line", shown("command_lines"))
def test_a_released_command_is_still_taken(line):
    assert any(parse_command(shlex.split(line, comments=True)[1:]).values())


def test_the_released_python_for_measuring_still_runs(tmp_path, monkeypatch):
    from dq_runner import DqError, api, gate, measure

    monkeypatch.chdir(Shop(tmp_path).folder)
    options = api.MeasureOptions(
        lifecycle="PRE_UPDATE",
        load_id="42",
        history=api.HistoryOptions(persist=True),
        connections=api.Connections.parse(["warehouse.duckdb"]),
        read=api.ReadOptions(),
        profile=api.ProfileOptions(),
        less=api.ReadLess(),
        dbt=api.DbtOptions(all_tests=True),
    )
    report = measure([CONTRACT], options)
    verdict = gate(report, "FAIL_ON_BLOCKING")

    assert not verdict
    assert verdict.is_open is False
    assert verdict.exit_status == 1
    assert [result.rule_id for _, result in verdict.findings] == ["amount-range"]
    assert verdict.summary.startswith("Gate closed")
    assert report.document()["load_id"] == "42"
    with pytest.raises(DqError) as refusal:
        measure("missing.yaml", options)
    assert "missing.yaml" in refusal.value.problems[0]


def test_the_released_python_for_the_schema_gate_still_runs(tmp_path, monkeypatch):
    from dq_runner import schema, validate_schema
    from dq_runner.connections import Connections
    from dq_runner.schema import CatalogSpec, Mode, ValidationOptions, render

    monkeypatch.chdir(Shop(tmp_path, "catalogs").folder)
    spec = CatalogSpec("catalog", connections=Connections.parse(["warehouse.duckdb"]))
    report = validate_schema(spec, ValidationOptions(Mode.WORKING_VS_VERSION, baseline="v1"))

    assert report.status == "PASS"
    assert report.gate_closed is False
    assert "PASS" in render(report, "markdown")
    others = "harvest_schemas tag_version list_versions trace_lineage acknowledge list_acknowledgements revoke"
    for name in (*others.split(), "refresh_records", "remediate", "validate_schema"):
        assert callable(getattr(schema, name)), name


def test_the_console_still_opens_by_the_link_that_it_prints(tmp_path, monkeypatch):
    monkeypatch.chdir(Shop(tmp_path, "history").folder)
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    with (
        serving(CONTRACT, *WAREHOUSE, *HISTORY) as console,
        browser.open(f"{console.address}/?token={console.tokens['editor']}") as overview,
    ):
        assert "orders" in overview.read().decode()
