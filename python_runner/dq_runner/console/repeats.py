"""A form that arrives twice, as after a double click, is acted on once. The second request gets the first one's outcome."""

import threading
from dataclasses import dataclass, field

from flask import Response, flash, g, redirect, request, session
from flask.typing import ResponseReturnValue

from dq_runner.console.shared import Kept


@dataclass(slots=True)
class _Submission:
    answered: threading.Event = field(default_factory=threading.Event)
    location: str | None = None
    """Where the first request led. None if it was refused, in which case it did nothing."""
    said: str = ""


_submissions: Kept[_Submission] = Kept(500)


def answer_repeat() -> ResponseReturnValue | None:
    """Each form that is drawn has a value `once` of its own, so the same content means the same submission."""
    if request.method != "POST" or not request.form.get("once") or request.blueprint == "signing":
        return None
    name = repr((session.get("sign_in"), request.full_path, sorted(request.form.items(multi=True))))
    own = _Submission()
    while (first := _submissions.claim(name, own)) is not own:
        first.answered.wait()
        if first.location:
            session.pop("_flashes", None)
            flash(f"{first.said} The form was sent twice, and acted on once.".strip())
            return redirect(first.location)
    g.submission = name, own
    return None


def note_outcome(response: Response) -> Response:
    if "submission" in g:
        g.submission[1].location, g.submission[1].said = response.location, g.get("said", "")
    return response


def release(error: BaseException | None) -> None:
    if "submission" in g:
        name, own = g.submission
        if not own.location:
            _submissions.forget(name)
        own.answered.set()
