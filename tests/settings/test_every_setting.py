"""Each setting of each command reaches its workflow alike from an argument, a variable, dq.yml and a keyword."""

import os
from contextlib import chdir
from dataclasses import replace
from unittest.mock import patch

import pytest
import yaml

import dq_runner
from dq_runner.settings.commands import COMMANDS, settings_of
from dq_runner.settings.resolver import resolve
from tests.support import dq_run, environment

BY_METAVAR = {
    "N": 7,
    "SECONDS": 1.5,
    "PERCENT": 12.5,
    "SHARE": "5%",
    "SPAN": "36h",
    "TIME": "2024-01-31T08:30",
    "FOLDER": "folder",
    "FILE": "file.json",
    "LIST": "ops_table",
    "YAML": "{day: 1}",
    "K=V": "delimiter=;",
    "FROM=TO": "a.b=c",
    "[NAME=]URL": "shop.duckdb",
    "NAME=VARIABLE": "crm=CRM_URL",
}
VARIABLES = {"CRM_URL": "crm.duckdb", "DQ_DBT": ""}
ARGUMENTS = {"monitor": [], "check_engine": [], "schema_tag": ["rules", "v1"], "schema_lineage": ["rules", "orders"]}


class Reached(BaseException):
    """Ends a command as its workflow is about to start."""


def some_value(setting):
    """One that is not the default."""
    if setting.is_flag:
        return not setting.default
    words = [word for word in getattr(setting.kind, "choices", ()) if word != setting.default]
    value = words[-1] if words else BY_METAVAR.get(setting.metavar, "text")
    return [value] if setting.is_repeatable else value


def as_words(setting, value):
    if setting.is_flag:
        return [setting.option if value else setting.opposite]
    return [setting.option, value[0] if setting.is_repeatable else value]


def options_of(command, start):
    def resolved(name, *arguments, rules=()):
        options = resolve(name, *arguments)
        if not arguments[-1] and arguments[1].is_command_line:  # which then calls the function with these
            return options
        raise Reached(replace(options, config=None))

    with patch("dq_runner.workflows.command.resolve", resolved), pytest.raises(Reached) as reached:
        start()
    return reached.value.args[0]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file.json").write_text('{"variables": [{"name": "DAY", "value": "1"}]}')
    with chdir(tmp_path), patch.dict(os.environ, environment(VARIABLES), clear=True):
        yield tmp_path


@pytest.mark.parametrize("command", COMMANDS)
def test_four_ways_give_the_same_options(command, folder):
    settings, arguments = settings_of(command), ARGUMENTS.get(command, ["rules"])
    name = ["check-engine"] if command == "check_engine" else command.split("_")
    required = {one.name: some_value(one) for one in settings.values() if one.is_required}
    function = getattr(dq_runner, command)

    def typed(given, variables=None):
        words = [word for key, value in given.items() for word in as_words(settings[key], value)]
        if command in ("test", "build"):  # which spell these two as dbt does
            words = [{"--exclude": "--exclude-column", "--exclude-nodes": "--exclude"}.get(one, one) for one in words]
        return options_of(command, lambda: dq_run(*name, *arguments, *words, env=VARIABLES | (variables or {})))

    def from_file(others, document):
        (folder / "dq.yml").write_text(yaml.safe_dump(document))
        found = typed(others)
        (folder / "dq.yml").unlink()
        return found

    defaults = typed(required)
    for setting in (one for one in settings.values() if one.name != "config"):
        value = some_value(setting)
        others = {key: one for key, one in required.items() if key != setting.name}
        given = others | {setting.name: value}
        text = str(value[0] if setting.is_repeatable else value)
        expected = typed(given)

        assert setting.is_required or expected != defaults, setting.name
        assert options_of(command, lambda: function(*arguments, **given)) == expected, setting.name  # noqa: B023
        assert from_file(others, {command: {setting.name: value}}) == expected, setting.name
        for variable in setting.variables(command):
            assert typed(others, {variable: text}) == expected, variable
        for_all = (
            typed(others, {f"DQ_{setting.name.upper()}": text}) if setting.is_local and others == required else None
        )
        assert for_all in (None, defaults), f"{setting.name} is for one command at a time"
        if not setting.is_local and setting.name != "dry_run":
            assert from_file(others, {setting.name: value}) == expected, setting.name


def test_every_setting_names_real_commands():
    from dq_runner.settings.declaration import declared_in

    named = {
        name for options in COMMANDS.values() for one in declared_in(options) for name in (one.commands or "").split()
    }
    assert named - set(COMMANDS) == set()


def test_the_choices_are_what_the_code_offers():
    from dq_runner.formats.detection import DBT, READERS
    from dq_runner.loads.destinations import FORMATS
    from dq_runner.schema.reports import EXTENSIONS
    from dq_runner.suggestions import formats

    def choices(command, name):
        return set(settings_of(command)[name].kind.choices)

    assert choices("gate", "input_format") == {*READERS, DBT}
    assert choices("split", "good_format") == set(FORMATS)
    assert choices("schema_validate", "format") == set(EXTENSIONS)
    assert choices("suggest", "format") == set(formats.FORMATS)
