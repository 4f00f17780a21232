"""The settings that both rules and the schema gate have, and the groups of commands that take settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import click

from dq_runner.connections import Connection, Connections, from_url
from dq_runner.settings.caller import Caller
from dq_runner.settings.declaration import Setting, flag, made_from, repeatable, setting, taking
from dq_runner.settings.kinds import pairs

RUNS = "measure gate test build monitor split profile"
"""The commands that make a report of rules, which history can store."""
JUDGING = "measure gate test build monitor split"
RULE_FILES = "measure gate split profile suggest generate"
ON_DATA = "measure gate monitor split profile suggest"
HISTORY = "history_list history_show history_ack history_accept history_retire history_prune"
VALIDATING = "schema_validate schema_ack"
SCHEMA = f"{VALIDATING} schema_harvest schema_tag schema_versions schema_lineage schema_refresh schema_remediate"
_CONNECTING = f"{ON_DATA} serve check_engine {HISTORY} {SCHEMA}"
_TIMED = f"{RUNS} suggest"

FOLDER = click.Path(file_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_SECONDS = click.FloatRange(0, 24 * 86400, min_open=True)

connection_setting = partial(Setting, heading="Connections", is_never_empty=True)
_variable_setting = partial(Setting, heading="Connections", is_repeatable=True)

SERVER = connection_setting("The server of an ODCS contract to read from.", f"{RULE_FILES} lint serve {SCHEMA}", "NAME")
DBT = Setting(
    "The project's dbt.  [default: the one on the PATH]",
    f"measure gate test build suggest monitor generate lint serve {SCHEMA}",
    "PATH",
    name="dbt",
    heading="In a dbt project",
)
DATA = Setting(
    "Check this file, folder or glob, in place of the table. NAME says which, if the rules have several.",
    f"{ON_DATA} schema_validate",
    "[NAME=]FILE",
    gives_way_to=("table", "schema"),
    is_repeatable=True,
    is_never_empty=True,
)
VALUES = Setting(
    "Put values from your rows into history, alerts and logs too, or keep them out of everything.  [default: "
    "only in the report]",
    RUNS,
    name="values",
    kind=click.BOOL,
    heading="Profiles and row values",
)


def _connect_to(name: str | None, address: str) -> Connection:
    if "://" in address or not address.lower().endswith((".yml", ".yaml")):
        return from_url(name or "default", address)
    from dq_runner.formats.soda.connection import read_connection

    return read_connection(name, address)


def connections_field() -> Any:
    return made_from(
        partial(Connections.parse, connect_to=_connect_to),
        connection_setting(
            "The database: a postgresql:// or mysql:// URL, a DuckDB or SQLite file, or Soda's connection file.",
            _CONNECTING,
            "[NAME=]URL",
            name="connect",
            gives_way_to=("connection_env", "target"),
            is_repeatable=True,
            heading="Common options",
        ),
        connection_setting(
            "As --connect, with the URL in a variable.",
            _CONNECTING,
            "NAME=VARIABLE",
            name="connection_env",
            gives_way_to=("connect", "target"),
            is_repeatable=True,
        ),
        connection_setting(
            "The folder of profiles.yml.",
            f"{_CONNECTING} test build generate lint",
            "FOLDER",
            name="profiles_dir",
            kind=FOLDER,
        ),
        connection_setting(
            "The dbt target to connect to.",
            f"{_CONNECTING} test build generate lint",
            "NAME",
            name="target",
        ),
        default=Connections(),
    )


def _variables(var: Sequence[str] = (), var_file: Sequence[str] = ()) -> dict[str, str]:
    from dq_runner.files import local_copy, read_json
    from dq_runner.formats.hop.project import read_variables

    found: dict[str, str] = {}
    for address in var_file:
        found |= read_variables(read_json(local_copy(address)))
    return found | pairs("--var", var)


def variables_field() -> Any:
    commands = f"{RULE_FILES} monitor lint serve {HISTORY} {SCHEMA}"
    return made_from(
        _variables,
        _variable_setting("A value for ${K} in the rule files.", commands, "K=V", name="var"),
        _variable_setting(
            "A Hop environment file with variables.", commands, "FILE", name="var_file", is_never_empty=True
        ),
        default={},
    )


def _file_options(items: Sequence[str]) -> Mapping[str, str]:
    if not items:
        return {}
    from dq_runner.data.options import refuse_unknown

    return refuse_unknown(pairs("--data-option", items))


def data_options_field() -> Any:
    declared = Setting(
        "Say how a file is written, such as date_order=dmy or delimiter=;.",
        DATA.commands,
        "K=V",
        name="data_option",
        heading="Connections",
        is_repeatable=True,
    )
    return taking(declared, _file_options)


@dataclass(frozen=True, slots=True)
class AlertOptions:
    notify: tuple[str, ...] = repeatable(
        "Send findings and errors to this Apprise address, such as mailtos://... or slack://...",
        f"{JUDGING} schema_validate",
        "URL",
        heading="Alerts",
    )
    routes_file: str | None = setting(
        "A YAML file that says who is told of which findings.",
        f"{JUDGING} schema_validate",
        "FILE",
        name="alerts",
        heading="Alerts",
    )
    mail_server: str | None = setting(
        "The mailto:// address that sends a rule file's own notifications.",
        "measure gate split",
        "URL",
        heading="Alerts",
    )
    strict_notifications: bool | None = flag(
        "Exit with 2 for any alert that is not delivered, or for none.  [default: only if a finding reaches no one]",
        f"{JUDGING} schema_validate",
        default=None,
        heading="Alerts",
    )


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the options of every command have."""

    caller: Caller = field(default=Caller(), compare=False, repr=False)
    config: str | None = setting(
        "A file of settings.  [default: dq.yml, if there is one]", metavar="FILE", is_never_empty=True
    )
    output: str | None = setting(
        "Write the report to this new file.", f"{RUNS} demo history_show schema_validate", "FILE", aliases=("-o",)
    )
    values: bool | None = taking(VALUES)
    alerts: AlertOptions = field(default_factory=AlertOptions)
    timeout: float | None = setting(
        "Cancel the run after this long. The rules that have not finished are errors.",
        _TIMED,
        "SECONDS",
        kind=_SECONDS,
        heading="Time and threads",
    )
    statement_timeout: float | None = setting(
        "Cancel any statement after this long.", _TIMED, "SECONDS", kind=_SECONDS, heading="Time and threads"
    )
