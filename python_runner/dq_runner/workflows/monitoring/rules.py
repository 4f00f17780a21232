"""A table's monitor, from the command's options and from what is written about that table.

Parameters are part of what an acknowledgement is about, so none is passed that nobody gave.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from dq_runner.formats.entries import bare_key
from dq_runner.model.rules import Rule, Subject
from dq_runner.settings.monitor import MonitorOptions
from dq_runner.settings.options import MeasureOptions

_PARAMETERS = ("time_field", "bucket", "sensitivity", "look_back", "lag", "timezone", "holidays", "key")
_VALUES = {None: "findings", True: "history", False: "none"}


def default_monitor(options: MeasureOptions, known: Mapping[str, Any] = {}) -> Rule:
    """For a table that has no monitor of its own. What is `known` of it wins over a file's settings for all tables."""
    wanted = options.monitor
    parameters = {
        "time_field": wanted.time_field or "auto",
        "bucket": wanted.bucket,
        "sensitivity": wanted.sensitivity,
        "look_back": wanted.look_back,
        **({"exclude": list(options.profile.exclude)} if options.profile.exclude else {}),
        "values": _VALUES[options.values],
        **_settings(wanted, _PARAMETERS),
        **known,
        **_overrides(options),
    }
    return Rule("monitor", "MONITOR", parameters=parameters, severity="WARNING")


def with_default_monitor(table: Subject, options: MeasureOptions, known: Mapping[str, Any]) -> Subject:
    """A monitor that is repeated has the parameters that it had."""
    rule, earlier = default_monitor(options, known), options.earlier.get(table.key)
    return replace(table, rules=(replace(rule, parameters=earlier.monitor) if earlier and earlier.monitor else rule,))


def stated_overrides(options: MeasureOptions) -> dict[str, Any]:
    """A monitor that someone wrote stays as `gate` runs it, unless an argument or a variable says otherwise."""
    return _overrides(options) | ({"values": _VALUES[options.values]} if options.caller.is_stated("values") else {})


def time_field_notices(key: str, rules: Iterable[Rule]) -> list[str]:
    """The command's default is `auto` and the rule's is none, which whoever wrote the rule may not expect."""
    return [
        f"The monitor of {key} has no `time_field`, so the table is compared as a whole with its earlier runs. "
        "To have one chosen, give it `time_field: auto`."
        for rule in rules
        if not rule.error and "timefield" not in map(bare_key, rule.parameters)
    ]


def _overrides(options: MeasureOptions) -> dict[str, Any]:
    """Those that no file gave. A program's own options have no source, and count where they are not the default."""
    wanted, sources, usual = options.monitor, options.caller.sources, MonitorOptions()
    given = [name for name in _PARAMETERS if name in sources or getattr(wanted, name) != getattr(usual, name)]
    return _settings(wanted, [name for name in given if not options.caller.is_from_file(name)])


def _settings(wanted: MonitorOptions, names: Iterable[str]) -> dict[str, Any]:
    values = {name: getattr(wanted, name) for name in names}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items() if value}
