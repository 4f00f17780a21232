"""A command of `dq-run`, whose options and help come from the settings that are declared for it."""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import click

from dq_runner.cli.terminal import Terminal
from dq_runner.errors import DqError
from dq_runner.outputs.disclosure import Audience, disclosed_problems
from dq_runner.settings.caller import Caller
from dq_runner.settings.commands import settings_of
from dq_runner.settings.declaration import Setting
from dq_runner.workflows.command import settle

_HEADINGS = (
    "Common options",
    "Connections",
    "Which rules",
    "Which rows",
    "In a dbt project",
    "Profiles and row values",
    "History",
    "Alerts",
    "Time and threads",
)


class Command(click.Command):
    """Its function gets its arguments, and the settled settings as `options`."""

    spellings: Mapping[str, str] = {}
    """What this command calls an option, if not by its setting's name."""

    def __init__(self, name: str, callback: Callable[..., Any], **more: Any) -> None:
        super().__init__(name, callback=callback, **more)
        self.function_name = callback.__name__
        self.settings = settings_of(self.function_name)
        self.params += map(self._option, self.settings.values())

    def _flags(self, setting: Setting) -> list[str]:
        """The short one first. A spelling that this command has given to another setting is left out."""
        taken = [spelling for option, spelling in self.spellings.items() if option != setting.option]
        flags = dict.fromkeys([self.spellings.get(setting.option, setting.option), setting.option, *setting.aliases])
        return sorted((flag for flag in flags if flag not in taken), key=lambda flag: flag.startswith("--"))

    def _option(self, setting: Setting) -> click.Option:
        """It passes text on as it was typed, and None if it was not given."""
        flags = [f"{setting.option}/{setting.opposite}"] if setting.is_flag else self._flags(setting)
        return click.Option([setting.name, *flags], multiple=setting.is_repeatable, default=None)

    def stated(self, ctx: click.Context) -> dict[str, Any]:
        """Takes the options out of the context's parameters."""
        typed = {name: ctx.params.pop(name) for name in self.settings}
        return {name: value for name, value in typed.items() if value not in (None, ())}

    def invoke(self, ctx: click.Context) -> Any:
        caller = Caller(spellings=self.spellings, is_command_line=True, display=Terminal())
        options = ctx.params["options"] = settle(self.function_name, self.stated(ctx), caller, None, ctx.params)
        for notice in options.caller.notices:
            click.echo(notice, err=True)
        try:
            return super().invoke(ctx)
        except DqError as error:
            audience = Audience.of(sys.stderr, Audience.RECORD)  # unless stderr is a terminal, it is taken for a log
            raise DqError(*disclosed_problems(error, audience, options.values)) from error

    def sections(self) -> Iterator[tuple[str, list[tuple[str, str]]]]:
        """The options under their headings, the common ones first, each as its spelling and its help."""
        for heading in _HEADINGS:
            if shown := [one for one in self.settings.values() if one.heading == heading and not one.is_hidden]:
                yield heading, [(self._usage(one), _help(one)) for one in shown]

    def _usage(self, setting: Setting) -> str:
        if setting.is_flag:
            return setting.option if setting.default is False else f"{setting.option} / {setting.opposite}"
        words = getattr(setting.kind, "choices", ())
        return f"{', '.join(self._flags(setting))} {setting.metavar or '[' + '|'.join(words) + ']'}"

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, records in self.sections():
            with formatter.section(heading):
                formatter.write_dl(records)


def _help(setting: Setting) -> str:
    if setting.is_required:
        return f"{setting.help}  [required]"
    if setting.is_flag or not setting.default:
        return setting.help
    return f"{setting.help}  [default: {', '.join(setting.default) if setting.is_repeatable else setting.default}]"
