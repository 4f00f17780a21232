"""Makes a workflow into a function that takes its command's settings as keywords."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, wraps
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from dq_runner.engines.profiles import dbt_variable
from dq_runner.errors import DqError
from dq_runner.formats.source import Given
from dq_runner.limits import time_limits
from dq_runner.settings.caller import Caller
from dq_runner.settings.commands import settings_of
from dq_runner.settings.options import MeasureOptions
from dq_runner.settings.resolver import resolve
from dq_runner.settings.shared import ON_DATA, Options

Addresses = str | Path | Sequence[str | Path]
Rules = Path | Given | Sequence[Path | Given]
"""Rule files and projects, or the entries of `dq.rules` themselves."""
Outcome = TypeVar("Outcome")


def listed(rules: Rules) -> list[Given]:
    is_one = isinstance(rules, str | Mapping) or hasattr(rules, "columns") or not isinstance(rules, Iterable)
    items: list[Any] = [rules] if is_one else list(rules)  # type: ignore[arg-type]
    for item in (one for one in items if not isinstance(one, str | PathLike | Mapping)):
        raise DqError(
            f"The rules hold a {type(item).__name__}, and must be files or mappings such as "
            '{"type": "not_null", "field": "id"}. A frame is given as `data=`.'
        )
    return [item if isinstance(item, Mapping) else str(item) for item in items]


def project_here() -> str | None:
    """The dbt project that dbt would take: the current folder's, unless its variable names another."""
    folder = dbt_variable("project_dir") or "."
    return folder if Path(folder, "dbt_project.yml").is_file() else None


def given_or_own(rules: Rules, options: MeasureOptions) -> list[Given]:
    """Without RULES, the `tables` of dq.yml. A program's list that came out empty is not taken for that."""
    if given := listed(rules):
        return given
    if rules == () and options.caller.own_rules:
        return [options.caller.own_rules]
    if options.profile.full and (options.table or options.data):  # which needs no rule
        return []
    if rules != ():
        raise DqError("The list of rules is empty, so nothing would be checked. Add a rule.")
    if project := project_here():
        raise DqError(f"No rules are given. For the dbt project, run `dq-run test`, or give `{project}` as RULES.")
    raise DqError(
        "No rules are given, and there is no dq.yml with `tables` here. Name a rule file as RULES, or let "
        "`dq-run suggest --data FILE --output dq.yml` write one."
    )


def rules_for_a_look(rules: Rules, options: MeasureOptions) -> list[Given]:
    """For `profile` and `suggest`, to which a table or a file that is named is enough."""
    is_own = options.caller.own_rules and not (options.data or options.table)
    return given_or_own(rules, options) if is_own else listed(rules)


def addresses_in(argument: object) -> list[str]:
    items = argument if isinstance(argument, list | tuple) else [argument]
    return [str(item) for item in items if isinstance(item, str | PathLike)]


def settle(
    name: str, stated: Mapping[str, Any], caller: Caller, base: Options | None = None, arguments: Mapping[str, Any] = {}
) -> Any:
    """A run that its settings keep from starting is a failure too, which the routes hear of if their own are in order."""
    named = "folder" if name == "serve" else "catalog" if name.startswith("schema") else "rules"
    rules = addresses_in(arguments.get(named))
    try:
        return resolve(name, stated, caller, base, rules=rules)
    except DqError as error:
        with suppress(DqError):
            options = resolve(name, stated, caller, base, only=("notify", "alerts"), rules=rules)
            if options.alerts.notify or options.alerts.routes_file:
                from dq_runner.workflows.steps.conclusions import notifying

                with notifying(options, {}):
                    raise DqError(*error.problems) from error
        raise


def _take_frames(name: str, settings: dict[str, Any]) -> Mapping[str, Any]:
    """Leaves an address in `data` for each frame."""
    if isinstance(settings.get("data"), str | PathLike | None):
        return {}
    from dq_runner.data.frames import taken_out

    settings["data"], frames = taken_out(settings["data"])
    if frames and name not in ON_DATA.split():
        raise DqError(f"{name}() takes no frame. Give it to gate(), which checks the declared columns too.")
    return frames


def command(workflow: Callable[..., Outcome], second: str = "options", name: str = "") -> Callable[..., Outcome]:
    """The workflow is named after its command, and gets the settled settings as its keyword `options`.

    `second` is what a caller may give by position after the workflow's own arguments.
    """
    name = name or workflow.__name__
    own = [one for one in inspect.signature(workflow).parameters.values() if one.kind is one.POSITIONAL_OR_KEYWORD]

    @wraps(workflow)
    def call(*arguments: Any, **settings: Any) -> Outcome:
        if len(arguments) == len(own) + 1:
            if hasattr(arguments[-1], "columns"):
                raise DqError(f"{name}() takes a frame by its keyword. Write `data=` before it.")
            arguments, settings = arguments[:-1], {second: arguments[-1], **settings}
        by_name = {one.name: settings.pop(one.name) for one in own if one.name in settings}
        given = dict(zip((one.name for one in own), arguments, strict=False)) | by_name
        frames = _take_frames(name, settings)
        options = settle(name, settings, Caller(), settings.pop("options", None), given)
        options = replace(options, caller=replace(options.caller, frames=frames)) if frames else options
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
