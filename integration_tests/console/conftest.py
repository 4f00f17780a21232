import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from dq_runner.settings.caller import Display
from dq_runner.workflows.demo import write_past, write_shop
from integration_tests.console.support import SHOP, serving
from tests.support import absent

QUIET = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("DQ_TEST_BROWSER", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None) or absent("no Chromium is installed")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET.split())]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a console's link for a role. No page may open a dialog, break its own policy or ask another host."""
    contexts, faults = [], []

    def open_page(console, role="editor", **settings):
        contexts.append(browser.new_context(base_url=console.address, **settings))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(console.address) or faults.append(request.url))
        page.goto(f"/?token={console.tokens[role]}" if role else "/")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def measured_shop(tmp_path_factory):
    write_shop(folder := tmp_path_factory.mktemp("shop"))
    write_past(folder, 10, Display())
    return folder


@pytest.fixture(scope="module")
def shop(measured_shop, tmp_path_factory):
    return shutil.copytree(measured_shop, tmp_path_factory.mktemp("served") / "shop")


@pytest.fixture(scope="module")
def console(shop):
    with serving(shop, env={"SHOP_SECRET": "s3cret-value", "DQ_LOCK_SECONDS": "2"}) as served:
        yield served


@pytest.fixture
def fresh_shop(shop, measured_shop):
    shutil.rmtree(shop)
    shutil.copytree(measured_shop, shop)


@pytest.fixture
def record(shop):
    return shop / f"catalog/{SHOP}/orders.json"
