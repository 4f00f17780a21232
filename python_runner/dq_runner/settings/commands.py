"""Each command with its class of options, and the settings that belong to one command or a few."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from pathlib import Path

import click

from dq_runner.errors import choices
from dq_runner.model.rules import LIFECYCLES
from dq_runner.settings import kinds
from dq_runner.settings.declaration import Setting, declared_in, flag, setting
from dq_runner.settings.kinds import Choice
from dq_runner.settings.options import IN_DBT, MeasureOptions
from dq_runner.settings.schema import RemediationOptions, SchemaOptions, SchemaReportOptions
from dq_runner.settings.shared import FOLDER, HISTORY, RUNS, SCHEMA, Options

_local = partial(setting, is_local=True)
_ON_FINDINGS = "history_ack history_accept"


@dataclass(frozen=True)
class CommandOptions(MeasureOptions):
    """Those of the commands that add only a setting or a few."""

    days: int = setting("The days of history to make.", "demo", "N", kind=click.IntRange(0, 60), default=21)
    project_dir: Path | None = setting("The same as PROJECT.", "test build", "FOLDER", kind=Path, heading=IN_DBT)
    into: Path = _local(
        "The dbt project to add to.", "generate", "FOLDER", kind=FOLDER, is_required=True, is_never_empty=True
    )
    json_schema: bool = flag(
        "Print the JSON Schema of dq.yml, for an editor, and check nothing.", "lint", is_local=True
    )
    scratch_schema: str | None = setting(
        "A new schema to work in.  [default: dq_check_ and 8 random digits]", "check_engine", "[DB.]NAME"
    )
    port: int = setting(
        "The port to listen on. 0 takes any free one.", "serve", "N", kind=click.IntRange(0, 65535), default=8377
    )
    host: str = setting("The address to listen on.", "serve", "ADDRESS", default="127.0.0.1")
    allow_host: tuple[str, ...] = setting(
        "Another host name by which browsers reach the console. Requests for unknown names are refused.",
        "serve",
        "NAME",
        is_repeatable=True,
    )


@dataclass(frozen=True)
class SuggestOptions(MeasureOptions):
    format: str = _local(
        "The rules' format.  [default: dq, or dbt for a dbt project]",
        kind=Choice(["dq", "dbt", "hop", "odcs"]),
        default="",
        aliases=("--to",),
    )
    output: str | None = _local("Write the rules to this new file.", metavar="FILE", aliases=("-o",))


@dataclass(frozen=True)
class ScheduleOptions(Options):
    cron: str = setting(
        "Five fields, such as '0 6 * * *'; a sixth in front is seconds.", metavar="EXPRESSION", is_required=True
    )
    timezone: str = setting("The zone of the expression.", metavar="ZONE", default="UTC")
    max_runs: int | None = setting(
        "Stop after this many runs, with the last one's status.", metavar="N", kind=click.IntRange(1)
    )


@dataclass(frozen=True)
class RunListOptions(MeasureOptions):
    subject: str | None = _local("Only the runs that checked this table.", metavar="KEY")
    load_id: str | None = _local("Only the runs of this load.", metavar="ID")
    lifecycle: str | None = _local("Only the runs of this lifecycle.", kind=Choice(LIFECYCLES))
    limit: int = setting("The most runs to list.", metavar="N", kind=click.IntRange(1), default=50)
    format: str = _local("How the list is printed.", kind=Choice(["text", "json"]), default="text")


@dataclass(frozen=True)
class DecisionOptions(MeasureOptions):
    """What is to be shown, decided or removed in history."""

    rule: str = _local("The rule's id.", _ON_FINDINGS, "ID", aliases=("--id",), is_required=True)
    subject: str | None = _local("The table's name, or its key in the report.", f"{_ON_FINDINGS} history_retire", "KEY")
    field: str | None = _local(
        "The finding's field, or '' for one that has none.  [default: all of a monitor's findings]",
        _ON_FINDINGS,
        "NAME",
    )
    series: str | None = _local("The finding's series, if the rule fails in several.", _ON_FINDINGS, "NAME")
    table_key: str | None = _local(
        "The table_key in quality_table_status, or its start, if the same rules are run on several tables.",
        f"{_ON_FINDINGS} history_retire",
        "KEY",
    )
    run: str | None = _local(
        "The run's id.  [default: the latest]", "history_show history_accept", "ID", aliases=("--run-id",)
    )
    comment: str = setting("The reason.", f"{_ON_FINDINGS} history_retire", "TEXT", default="")
    by: str | None = setting("Who decides.  [default: your login]", f"{_ON_FINDINGS} history_retire", "NAME")
    expires: datetime | None = setting(
        "When it ends: a time, or a span such as 7d.", "history_ack", "TIME", kind=partial(kinds.moment, direction=1)
    )
    revoke: bool = flag("End the acknowledgement.", "history_ack", is_local=True)
    restart: bool = flag("Also forget the values before it, after a lasting change.", "history_accept", is_local=True)
    older_than: datetime | None = setting(
        "Remove the runs older than this span, such as 90d, or this time.",
        "history_prune",
        "TIME",
        kind=partial(kinds.moment, direction=-1),
    )
    keep: int | None = setting(
        "Keep the newest N runs of each environment.", "history_prune", "N", kind=click.IntRange(0)
    )
    yes: bool = flag("Really remove them. Without it, they are only counted.", "history_prune", is_local=True)


COMMANDS: dict[str, type[Options]] = {
    **dict.fromkeys(RUNS.split(), MeasureOptions),
    **dict.fromkeys(["demo", "test", "build", "generate", "lint", "check_engine", "serve"], CommandOptions),
    **dict.fromkeys(HISTORY.split(), DecisionOptions),
    **dict.fromkeys(SCHEMA.split(), SchemaOptions),
    "suggest": SuggestOptions,
    "schedule": ScheduleOptions,
    "history_list": RunListOptions,
    "schema_validate": SchemaReportOptions,
    "schema_remediate": RemediationOptions,
}
"""A command is named as its function is: `dq-run history list` is `history_list`."""


@cache
def settings_of(command: str) -> dict[str, Setting]:
    """By name."""
    declared = declared_in(COMMANDS[command])
    return {one.name: one for one in declared if one.commands is None or command in one.commands.split()}


def meant_setting(key: str, settings: Mapping[str, Setting], others: Iterable[str] = ()) -> str:
    """A sentence that points from a wrong key to the right one."""
    option = "--" + key.replace("_", "-")
    for one in settings.values():
        if one.is_flag and option == one.opposite:
            return f"Set `{one.name}` to false."
        if option in one.aliases:
            return f"Did you mean '{one.name}'?"
    return choices(key, [*settings, *others])
