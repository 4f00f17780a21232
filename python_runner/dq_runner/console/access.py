"""Who may see and do what. Every request passes `admit`, and a page that names no role is for editors alone."""

import hmac
import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, TypeVar
from urllib.parse import parse_qs, urlencode, urlsplit

from flask import Response, abort, current_app, g, redirect, request, session
from flask.typing import ResponseReturnValue

from dq_runner.errors import DqError

View = TypeVar("View", bound=Callable[..., Any])
LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SHORTEST_TOKEN = 16
SIGN_IN_SECONDS = 12 * 3600


class Role(IntEnum):
    NOBODY = 0
    VIEWER = 1
    ANALYST = 2
    EDITOR = 3


@dataclass(slots=True)
class SignIn:
    """It is kept by the console, and the cookie only names it, so no copy of the cookie outlives it."""

    role: Role
    ends_at: float
    name: str = ""
    """The name that was last typed with a decision."""
    drafts: dict[str, Any] = field(default_factory=dict)
    """By subject, the form of the edits that were tested or reviewed and not yet saved."""


@dataclass(frozen=True, slots=True)
class Access:
    tokens: Mapping[Role, str]
    hosts: frozenset[str]
    """The names by which a browser may address the console."""
    sign_ins: dict[str, SignIn] = field(default_factory=dict)

    @classmethod
    def of(cls, variables: Mapping[str, str], hosts: tuple[str, ...]) -> "Access":
        """Each role's token is that of its variable, such as DQ_VIEWER_TOKEN, or else a new one."""
        tokens = {}
        for role in (Role.EDITOR, Role.ANALYST, Role.VIEWER):
            name = f"DQ_{role.name}_TOKEN"
            tokens[role] = variables.get(name) or secrets.token_urlsafe(24)
            if len(tokens[role]) < _SHORTEST_TOKEN:
                raise DqError(
                    f"{name} is too easy to guess. Give it {_SHORTEST_TOKEN} characters or more, or unset it."
                )
        if len(set(tokens.values())) < len(tokens):
            raise DqError("Two roles have the same token. Give each DQ_*_TOKEN a value of its own.")
        return cls(tokens, frozenset(host.lower().strip("[]") for host in (*LOOPBACK, *hosts)))

    def role_of(self, token: str) -> Role:
        given = token.strip().encode(errors="replace")
        return max(
            (r for r, own in self.tokens.items() if hmac.compare_digest(own.encode(), given)), default=Role.NOBODY
        )


def needs(role: Role) -> Callable[[View], View]:
    def mark(view: View) -> View:
        vars(view)["role"] = role
        return view

    return mark


def sign_in(token: str) -> None:
    """Takes a token, or the whole link that holds one."""
    access: Access = current_app.config["ACCESS"]
    in_link = parse_qs(token.partition("?")[2].split(" ")[0]).get("token", [""])[0]
    role = access.role_of(token) or access.role_of(in_link)
    if not role:
        abort(401, "That token is not one of this console's. Its tokens change each time it starts.")
    earlier = access.sign_ins.get(session.get("sign_in", ""))
    drafts = earlier.drafts if earlier and earlier.role == role else {}  # opening the link again loses no edit
    sign_out()
    for name in [name for name, own in list(access.sign_ins.items()) if own.ends_at <= time.time()]:
        access.sign_ins.pop(name, None)
    session["sign_in"] = name = secrets.token_urlsafe(24)
    access.sign_ins[name] = SignIn(role, time.time() + SIGN_IN_SECONDS, drafts=drafts)


def sign_out() -> None:
    current_app.config["ACCESS"].sign_ins.pop(session.get("sign_in"), None)
    session.clear()


def admit() -> ResponseReturnValue | None:
    g.role = Role.NOBODY
    try:
        host = urlsplit("//" + request.headers.get("Host", "")).hostname
    except ValueError:
        host = None
    if host not in current_app.config["ACCESS"].hosts:
        said = "The console does not answer to this host name. Start it with --allow-host NAME to add one.\n"
        return Response(said, 400, mimetype="text/plain")
    if request.method == "GET" and "token" in request.args:
        sign_in(request.args["token"])
        rest = urlencode([item for item in request.args.items(multi=True) if item[0] != "token"])
        return redirect((request.path if request.endpoint else "/") + (f"?{rest}" if rest else ""))
    g.sign_in = current_app.config["ACCESS"].sign_ins.get(session.get("sign_in"))
    g.role = g.sign_in.role if g.sign_in and g.sign_in.ends_at > time.time() else Role.NOBODY
    if request.endpoint == "static":
        return None
    view = current_app.view_functions.get(request.endpoint or "")
    needed = getattr(view, "role", Role.EDITOR) if view else Role.VIEWER
    if g.role < needed:
        abort(403, f"This takes the {needed.name.lower()} role.") if g.role else abort(401, "")
    if request.method == "POST" and request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        abort(403, "This form came from another site, so nothing was done.")
    return None
