"""Which result an address or a form is about."""

from collections.abc import Sequence

from flask import abort, request

from dq_runner.console.shared import workspace
from dq_runner.history import subject as stored
from dq_runner.history.one_rule import RulePast, rule_past
from dq_runner.macros.calls import Row


def asked() -> tuple[str, stored.RuleKey]:
    return request.values.get("key", ""), (request.values.get("rule", ""), request.values.get("field", ""))


def chosen(results: Sequence[Row]) -> Row | None:
    """A rule has several results at once if it is broken in several series, on several tables or in a held back build."""
    own = [row for row in results if (row["series"] or "") == request.values.get("series", "")] or list(results)
    own = [row for row in own if stored.part_of(row) == request.values.get("part")] or own
    return min(own, key=lambda row: bool(row.get("is_held_back")), default=None)


def asked_past() -> RulePast:
    """The argument `run` asks for the result of one run, whether or not that still stands."""
    past = rule_past(workspace().history, *asked(), chosen, request.args.get("run") or None)
    return past or abort(404, "History has no result of this rule. It may have been pruned.")
