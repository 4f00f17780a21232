"""Puts the pages together, with the headers and the error pages that all of them get."""

import os
import secrets
import sys
import traceback
from contextlib import nullcontext

from flask import Flask, Response, g, render_template, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import HTTPException
from werkzeug.local import LocalProxy

from dq_runner.console import offers, repeats, words
from dq_runner.console.access import Access, Role, admit
from dq_runner.console.pages import (
    failing_rows,
    findings,
    lineage,
    new_runs,
    overview,
    remediation,
    result,
    rules,
    runs,
    schema,
    sign_in,
    subject,
)
from dq_runner.console.shared import choose_environment, here_with, keep_environment
from dq_runner.console.shared import workspace as chosen_workspace
from dq_runner.errors import DqError
from dq_runner.history.subject import part_of
from dq_runner.outputs.text import plain
from dq_runner.schema.issues import title_of
from dq_runner.workflows.rule_files import files_unchanged
from dq_runner.workflows.workspace import Workspace

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Console(Flask):
    def dispatch_request(self) -> ResponseReturnValue:
        with files_unchanged() if request.method == "GET" else nullcontext():
            return super().dispatch_request()


def create_app(workspace: Workspace, access: Access, port: int) -> Flask:
    app = _Console("dq_runner.console")
    app.config.update(
        WORKSPACE=workspace,
        ACCESS=access,
        SECRET_KEY=secrets.token_bytes(32),
        SESSION_COOKIE_NAME=f"dq-{port}",  # a browser shares cookies between the ports of a host
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_TIME_LIMIT=None,
        MAX_CONTENT_LENGTH=2**22,
    )
    app.before_request(admit)
    CSRFProtect(app)
    app.before_request(choose_environment)
    app.url_defaults(keep_environment)
    app.before_request(repeats.answer_repeat)
    app.after_request(repeats.note_outcome)
    app.teardown_request(repeats.release)
    app.after_request(_with_headers)
    app.register_error_handler(Exception, _problem_page)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals.update(Role=Role, here_with=here_with, workspace=LocalProxy(chosen_workspace), zip=zip)
    app.jinja_env.globals.update(once=secrets.token_hex, under_way=new_runs.under_way, obstacle=offers.obstacle)
    app.jinja_env.filters.update(metric_title=words.metric_title, metric_unit=words.unit_of_metric)
    app.jinja_env.filters.update(bucket_name=words.bucket_name, lifecycle=words.lifecycle)
    app.jinja_env.filters.update(number=words.number, moment=words.moment, age=words.age, in_unit=words.in_unit)
    app.jinja_env.filters.update(part=part_of, in_own_words=words.in_own_words, trust_since=words.trust_since)
    app.jinja_env.filters.update(in_form_words=words.in_form_words, issue_title=title_of, short_name=words.short_name)
    for module in (
        sign_in,
        overview,
        findings,
        subject,
        result,
        failing_rows,
        runs,
        new_runs,
        rules,
        schema,
        remediation,
        lineage,
    ):
        app.register_blueprint(module.pages)
    return app


def _with_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _problem_page(error: Exception) -> ResponseReturnValue:
    if isinstance(error, CSRFError):
        status, title, problems = (
            400,
            "Nothing was done",
            ["This form is out of date. Go back, reload it and try again."],
        )
    elif isinstance(error, HTTPException):
        status, title, problems = error.code or 500, error.name, [error.description or ""]
    else:
        unforeseen = [f"The console failed ({type(error).__name__}). Start it with DQ_TRACEBACK=1 to see where."]
        status, problems = (422, list(error.problems)) if isinstance(error, DqError) else (500, unforeseen)
        title = "This cannot be shown" if request.method == "GET" else "That could not be done"
        if status == 500 and os.environ.get("DQ_TRACEBACK"):
            traceback.print_exception(error)
        if g.get("role", Role.NOBODY) < Role.ANALYST:  # a problem may quote a rule
            print(*(plain(f"Error: {problem}") for problem in problems), sep="\n", file=sys.stderr)
            problems = ["The statuses cannot be read just now. The console's own terminal says why."]
    page = "sign_in.html" if status == 401 else "problem.html"
    return render_template(page, title=title, problems=list(filter(None, problems))), status
