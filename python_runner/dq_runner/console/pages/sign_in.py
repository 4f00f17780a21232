"""Signing in with a token that is typed, and out."""

import re

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dq_runner.console.access import Role, needs, sign_in, sign_out

pages = Blueprint("signing", __name__)


@pages.route("/sign-in", methods=["GET", "POST"])
@needs(Role.NOBODY)
def enter() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("sign_in.html", problems=[])
    sign_in(request.form.get("token", ""))
    wanted = request.form.get("next", "")
    is_own_page = re.fullmatch(r"/(?![/\\])[^\x00-\x20]*", wanted)
    return redirect(wanted if is_own_page else url_for("overview.show"))


@pages.post("/sign-out")
@needs(Role.VIEWER)
def leave() -> ResponseReturnValue:
    sign_out()
    return redirect(url_for("signing.enter"))
