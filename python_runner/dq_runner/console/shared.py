"""What the pages have in common: the workspace, paging, and things kept from one request to the next."""

import secrets
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from flask import abort, current_app, flash, g, request, url_for

from dq_runner.errors import DqError
from dq_runner.macros.calls import Row
from dq_runner.workflows.workspace import Workspace

Item = TypeVar("Item")
PAGE_SIZE = 100


def workspace() -> Workspace:
    """The workspace, in the environment that the address names."""
    own: Workspace = current_app.config["WORKSPACE"]
    return own.in_environment(g.environment) if "environment" in g else own


def choose_environment() -> None:
    """Any address takes the argument `environment`. Without it, a page is of the console's own."""
    if g.role and (name := request.args.get("environment")):
        if name not in workspace().environments:
            workspace().standing()
        if name not in workspace().environments:
            abort(404, "History has no run of that environment.")
        g.environment = name


def keep_environment(endpoint: str, arguments: dict[str, Any]) -> None:
    """Puts a page's environment into each of its links and forms, so that two tabs can show two environments."""
    if "environment" in g and endpoint != "static":
        arguments.setdefault("environment", g.environment)


def decider() -> str:
    """The name that was typed with a decision, which the sign-in's next form then offers."""
    if not (name := request.form.get("by", "").strip()[:200]):
        raise DqError("Give your name. A token stands for a role, so nothing else says who decided this.")
    g.sign_in.name = name
    return name


def tell(text: str) -> None:
    """A line for the top of the next page. It travels in the cookie, which is small."""
    g.said = text if len(text) < 500 else text[:500] + "…"
    flash(g.said)


def here_with(**changed: Any) -> str:
    """This page's address with other arguments; None leaves one out."""
    own = {key: value for key, value in request.args.items() if not key.startswith("_") and key != "endpoint"}
    return url_for(str(request.endpoint), **{**own, **(request.view_args or {}), "page": None, **changed})


def is_reload() -> bool:
    return request.cache_control.max_age == 0 or bool(request.cache_control.no_cache)


def page_number() -> int:
    return min(max(request.args.get("page", 1, type=int), 1), 10**6)


@dataclass(frozen=True, slots=True)
class Page(Generic[Item]):
    items: Sequence[Item]
    number: int
    has_more: bool
    pages: int | None = None


def paged(items: Sequence[Item], size: int = PAGE_SIZE) -> Page[Item]:
    pages = max(1, -(-len(items) // size))
    number = min(page_number(), pages)
    return Page(items[(number - 1) * size : number * size], number, number < pages, pages)


class Kept(Generic[Item]):
    """The newest few of something, each under a name that cannot be guessed."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._items: dict[str, Item] = {}

    def add(self, item: Item) -> str:
        self.claim(name := secrets.token_hex(8), item)
        return name

    def claim(self, name: str, item: Item) -> Item:
        """Keeps the item under a name of the caller's, unless that is taken. Gives whichever has the name."""
        with self._lock:
            kept = self._items.setdefault(name, item)
            if len(self._items) > self._size:
                del self._items[next(iter(self._items))]
        return kept

    def get(self, name: str) -> Item | None:
        return self._items.get(name)

    def forget(self, name: str) -> None:
        with self._lock:
            self._items.pop(name, None)

    def items(self) -> list[tuple[str, Item]]:
        with self._lock:
            return list(self._items.items())


def sorted_as_asked(rows: Sequence[Row], columns: Mapping[str, Callable[[Row], Any]]) -> list[Row]:
    """By the column that the argument `sort` names, descending if a minus is before it. Rows without a value come last."""
    asked = request.args.get("sort", "")
    if not (value_of := columns.get(asked.removeprefix("-"))):
        return list(rows)
    known = sorted((row for row in rows if value_of(row) is not None), key=value_of, reverse=asked.startswith("-"))
    return [*known, *(row for row in rows if value_of(row) is None)]
