"""A sign-in ends on the console's side, whatever the browser keeps."""

import re

import pytest

from dq_runner import api
from dq_runner.console import access as signing
from dq_runner.console.access import Access, Role
from dq_runner.console.app import create_app
from dq_runner.workflows.workspace import Workspace

ACCESS = Access.of({}, ())


@pytest.fixture
def client(measured_shop):
    return create_app(Workspace(measured_shop, api.MeasureOptions()), ACCESS, 0).test_client()


def hidden_fields(page):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))


def test_an_old_cookie_opens_nothing_after_signing_out(client):
    page = client.get(f"/rules?token={ACCESS.tokens[Role.EDITOR]}", follow_redirects=True)
    cookie, form = client.get_cookie("dq-0").value, hidden_fields(page)
    assert client.post("/sign-out", data=form).status_code == 302
    client.set_cookie("dq-0", cookie)
    assert [client.get("/rules").status_code, client.post("/result/decide", data=form).status_code] == [401, 401]


def test_a_sign_in_expires(client, monkeypatch):
    monkeypatch.setattr(signing, "SIGN_IN_SECONDS", 0)
    assert client.get(f"/rules?token={ACCESS.tokens[Role.EDITOR]}", follow_redirects=True).status_code == 401


@pytest.mark.parametrize(
    ("wanted", "reached"), [("/rules?q=a", "/rules?q=a"), ("//localhost/x", "/"), ("/\\localhost", "/")]
)
def test_signing_in_leads_only_to_the_console(client, wanted, reached):
    form = hidden_fields(client.get("/rules")) | {"token": ACCESS.tokens[Role.ANALYST], "next": wanted}
    assert client.post("/sign-in", data=form).location == reached
