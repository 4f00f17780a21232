"""A console in a process of its own, and a browser's view of it."""

import re
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support import BIN, environment

SHOP = "hop/shop/sources"


@dataclass
class Console:
    address: str
    tokens: dict
    process: subprocess.Popen
    said: str = ""
    """Its stderr, once it has ended."""


@contextmanager
def serving(*arguments, env=None):
    command = [str(part) for part in (BIN / "dq-run", "serve", *arguments, "--port", "0")]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, env=environment(env), stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            links = [re.match(r"(\w+) +(http://\S+)/\?token=(\S+)", process.stdout.readline()) for _ in range(3)]
            assert all(links), (log.seek(0), log.read())
            yield (console := Console(links[0][2], {link[1]: link[3] for link in links}, process))
        finally:
            process.terminate()
            process.wait(60)
        log.seek(0)
        console.said = log.read()
    assert process.returncode == 0, console.said
    assert "Traceback" not in console.said, console.said
    assert not any(token in console.said for token in console.tokens.values())


def table(page, name, *columns):
    """The text of a table's cells, row by row, without the signs of statuses."""
    rows = page.locator(f"#{name} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(c => c.textContent))"
    )
    cells = [[" ".join(re.sub("^[✓▲✕!◐○◷\N{EN DASH}]", "", cell.strip()).split()) for cell in row] for row in rows]
    return [tuple(row[column] for column in columns) if columns else tuple(row) for row in cells]


def text(page, selector):
    return " ".join(page.inner_text(selector).split())


def press(page, name):
    """Follows a link or presses a button, and waits for any job that it starts."""
    with page.expect_navigation() as navigation:
        page.get_by_role("button", name=name, exact=True).or_(
            page.get_by_role("link", name=name, exact=True)
        ).first.click()
    page.wait_for_selector("main:not(:has(#running)) ~ footer", timeout=120_000)
    return navigation.value


def post(page, path, /, headers=None, **form):
    """A form as the console's own pages would send it."""
    page.goto("/sign-in")
    form = {"csrf_token": page.locator("[name=csrf_token]").first.input_value()} | form
    return page.request.post(path, form=form, headers=headers)
