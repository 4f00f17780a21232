"""Programs written against the released version keep working: names may be added, and none is removed or changed."""

from http.cookiejar import CookieJar
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import pytest

from integration_tests.console.support import serving
from integration_tests.released import surface
from integration_tests.released.shop import CONTRACT, FILES, HISTORY, WAREHOUSE, Shop

ROUTES = {
    "GET": "/ /subject /chart/score.svg /result /rules /rules/subject /runs /run /jobs/1 /schema /schema/remediation "
    "/sign-in /lineage /static/console.css",
    "POST": "/result/decide /rules/subject /jobs /jobs/1/accept /jobs/1/stop /schema/acknowledge /schema/revoke "
    "/schema/tag /schema/remediation /sign-in /sign-out",
}


def lost(describe, *arguments):
    released = (FILES / "surface" / f"{describe.__name__}.txt").read_text(encoding="utf-8").splitlines()
    assert released
    return sorted(set(released) - set(describe(*arguments)))


@pytest.mark.parametrize("describe", surface.WITHOUT_DATA)
def test_every_released_name_is_still_there(describe):
    assert lost(describe) == []


@pytest.mark.parametrize("describe", surface.ON_THE_SHOP)
def test_every_released_output_is_still_there(describe, tmp_path):
    assert lost(describe, Shop(tmp_path)) == []


def test_the_console_still_has_every_released_route(tmp_path, monkeypatch):
    monkeypatch.chdir(Shop(tmp_path, "history").folder)
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    with serving(CONTRACT, *WAREHOUSE, *HISTORY) as console:
        with browser.open(f"{console.address}/?token={console.tokens['editor']}") as overview:
            assert "orders" in overview.read().decode()
        for method, paths in ROUTES.items():
            for path in paths.split():
                with browser.open(Request(console.address + path, method="OPTIONS")) as answer:
                    assert method in answer.headers["Allow"], path
