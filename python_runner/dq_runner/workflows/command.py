"""Makes a workflow into a function that takes its command's settings as keywords."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypeVar

from dq_runner.errors import DqError
from dq_runner.limits import time_limits
from dq_runner.settings.caller import Caller
from dq_runner.settings.commands import settings_of
from dq_runner.settings.resolver import resolve
from dq_runner.settings.shared import Options

Addresses = str | Path | Sequence[str | Path]
Outcome = TypeVar("Outcome")


def listed(rules: Addresses) -> list[str]:
    return [str(rules)] if isinstance(rules, str | Path) else [str(address) for address in rules]


def settle(name: str, stated: Mapping[str, Any], caller: Caller, base: Options | None = None) -> Any:
    """A run that its settings keep from starting is a failure too, which the routes hear of if their own are in order."""
    try:
        return resolve(name, stated, caller, base)
    except DqError as error:
        with suppress(DqError):
            options = resolve(name, stated, caller, base, only=("notify", "alerts"))
            if options.alerts.notify or options.alerts.routes_file:
                from dq_runner.workflows.steps.conclusions import notifying

                with notifying(options, {}):
                    raise DqError(*error.problems) from error
        raise


def command(workflow: Callable[..., Outcome], second: str = "options", name: str = "") -> Callable[..., Outcome]:
    """The workflow is named after its command, and gets the settled settings as its keyword `options`.

    `second` is what a caller may give by position after the workflow's own arguments.
    """
    name = name or workflow.__name__
    own = [one for one in inspect.signature(workflow).parameters.values() if one.kind is one.POSITIONAL_OR_KEYWORD]

    @wraps(workflow)
    def call(*arguments: Any, **settings: Any) -> Outcome:
        if len(arguments) == len(own) + 1:
            arguments, settings = arguments[:-1], {second: arguments[-1], **settings}
        by_name = {one.name: settings.pop(one.name) for one in own if one.name in settings}
        options = settle(name, settings, Caller(), settings.pop("options", None))
        try:
            with time_limits(options.timeout, options.statement_timeout), options.caller.display.busy():
                return workflow(*arguments, **by_name, options=options)
        except DqError as error:
            error.reword(options.caller.in_own_words)
            raise

    keyword = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY, default=None)
    keywords = [keyword(one.name) for one in settings_of(name).values() if not one.is_hidden]
    # For help() and for completion in a notebook. And pytest is not to take the function `test` for one of its own.
    vars(call).update(__signature__=inspect.Signature([*own, *keywords, keyword("options")]), __test__=False)
    return call
