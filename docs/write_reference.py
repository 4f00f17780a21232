"""Writes the pages of the manual that come from the code: `make docs`."""

import ast
import inspect
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

import click
import yaml

from dq_runner.cli import dq_run
from dq_runner.data import options as file_options
from dq_runner.formats.dq.json_schema import KINDS
from dq_runner.macros.host import without_database
from dq_runner.model.report import Report, Result, Split, SubjectReport
from dq_runner.settings.commands import COMMANDS, settings_of

ROOT = Path(__file__).resolve().parents[1]

FIELDS = {"none": "no field", "one": "one field", "some": "one or more fields", "any": "fields, or none"}


def commands(command: click.Command, ctx: click.Context) -> Iterator[click.Context]:
    """A context for each command that can be run, however deep it lies in groups."""
    if not isinstance(command, click.Group):
        yield ctx
        return
    for name in command.list_commands(ctx):
        inner = command.get_command(ctx, name)
        assert inner
        yield from commands(inner, click.Context(inner, ctx, name, help_option_names=[]))


def table(heading: str, records: Iterable[tuple[str, str]]) -> str:
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in record] for record in records)
    return f"\n| {heading} | Meaning |\n|---|---|\n" + "\n".join(f"| `{name}` | {meaning} |" for name, meaning in cells)


def commands_page() -> Iterator[str]:
    """An option that three or more commands have is described once, at the end."""
    every = list(commands(dq_run, click.Context(dq_run, help_option_names=[])))
    uses = Counter(
        (heading, record) for ctx in every for heading, listed in ctx.command.sections() for record in listed
    )
    shared: dict[str, list[tuple[str, str]]] = {}
    for (heading, record), count in uses.items():
        if count >= 3:
            shared.setdefault(heading, []).append(record)

    yield "# Commands and their options\n"
    yield "This is what `dq-run COMMAND --help` prints. `make docs` writes the page from the code."
    yield "Each option is also [a setting](dq-yml.md#settings) and [a keyword in Python](python.md)."
    for ctx in every:
        name = f"dq-run {ctx.command_path.rpartition('...')[2].strip()}"
        formatter = click.HelpFormatter(width=110)
        formatter.write_usage(name, " ".join(ctx.command.collect_usage_pieces(ctx)))
        ctx.command.format_help_text(ctx, formatter)
        yield f"\n## {name}\n\n```text\n{formatter.getvalue()}```"
        records = [(heading, record) for heading, listed in ctx.command.sections() for record in listed]
        if own := [record for heading, record in records if record not in shared.get(heading, [])]:
            yield table("Option", own)
        if flags := [re.findall(r"--[\w-]+", record[0])[0] for _, record in records if record not in own]:
            yield "\nIts [shared options](#shared-options) are " + ", ".join(f"`{flag}`" for flag in flags) + "."
    yield "\n## Shared options"
    for heading, listed in shared.items():
        yield f"\n### {heading}\n{table('Option', listed)}"
    yield "\n## Settings for one command only\n"
    yield "These would do harm to a command that they were not meant for. So they are read only from the command's own"
    yield "section of `dq.yml`, or from its own variable, such as `DQ_HISTORY_PRUNE_YES`.\n"
    for command in COMMANDS:
        if names := [f"`{name}`" for name, setting in settings_of(command).items() if setting.is_local]:
            yield f"- {command}: {', '.join(names)}"


def shown(default: Any) -> str:
    if isinstance(default, dict):
        return f"`{default['percent']}%`"
    return "" if default is None else f"`{str(default).lower() if isinstance(default, bool) else default}`"


def opening_comment(type_name: str) -> str:
    """That of the file which declares the rule type."""
    texts = (path.read_text() for path in (ROOT / "macros").rglob("*.sql"))
    text = next(text for text in texts if f"macro type_{type_name.lower()}()" in text)
    return inspect.cleandoc(text.removeprefix("{#-").partition("-#}")[0]).strip()


def rule_types_page() -> Iterator[str]:
    yield "# Rule types\n"
    yield "`make docs` writes this page from the macros. [Rules](rules.md) has the keys that every rule takes, and explains"
    yield "the parameters that many share, such as `tolerance`. In dbt, each type is a test, such as `dq.range`.\n"
    yield ", ".join(f"[{name}](#{name.lower()})" for name in without_database().known_types())
    for name, declared in without_database().known_types().items():
        needs = " It needs " + " or ".join(f"`{key}`" for key in declared["needs"]) + "." if declared["needs"] else ""
        meaning, _, example = opening_comment(name).rpartition("Example: ")
        yield f"\n## {name}\n\n```yaml\n- {example}\n```\n\n{meaning.strip()}\n"
        yield f"A {declared['shape']} rule that takes {FIELDS[declared['fields']]}. Its dimension is {declared['dimension']}.{needs}"
        if declared["spellings"]:
            yield "\n| Parameter | Takes | Default |\n|---|---|---|"
        for key, kind in declared["spellings"].values():
            takes = KINDS[kind][0] if isinstance(kind, str) else ", ".join(f"`{word}`" for word in kind)
            yield f"| `{key}` | {takes.replace('limits,', '[limits](rules.md#limits),')} | {shown(declared['defaults'].get(key))} |"


def described_fields(declared: type) -> dict[str, str]:
    """The fields of a dataclass that have a docstring, with that."""
    (definition,) = ast.parse(inspect.getsource(declared)).body
    return {
        field.target.id: docstring.value.value
        for field, docstring in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(docstring, ast.Expr)
    }


def json_report_page() -> Iterator[str]:
    totals = {
        "format_version": "1. Keys may be added, and are never changed.",
        "status": "The first of error, fail, warn, pass and skip that any of its results has.",
        "score": "The percentage of its rules that passed, leaving out skipped ones.",
        "counts": "The number of results with each status.",
        "dimensions": "A `status` and a `score` for each dimension.",
        "fields": "A `status` and a `score` for each field.",
    }
    parts = {
        "The run": (Report, Report("", ()).document()),
        "Each of `subjects`": (SubjectReport, SubjectReport("", None, ()).document()),
        "Each of `results`": (Result, Result("", "", None, "INFO", None, "pass").document()),
        "A subject's `split`": (Split, described_fields(Split)),
    }
    yield "# The JSON report\n"
    yield "`--format json` writes this, and `report.document()` gives it in Python. `make docs` writes the page from the code."
    for title, (declared, keys) in parts.items():
        meanings = totals | described_fields(declared)
        yield f"\n## {title}"
        yield table("Key", ((key, re.sub(r"\bNone\b", "Null", meanings[key])) for key in keys))


def file_options_page() -> Iterator[str]:
    yield "# File options\n"
    yield "Most [files](files.md) need none. Pass one as `--data-option K=V`, or in the `options` of a LakeLogic or dbt source."
    yield "`make docs` writes this page from the code."
    described = described_fields(file_options.Options)
    yield table("Option", (record for record in described.items() if not file_options.unknown(dict([record]))))


def history_tables_page() -> Iterator[str]:
    yield "# History's tables and views\n"
    yield "These are in the schema of [history](history.md). `make docs` writes this page from what `dbt docs` shows, which"
    yield "describes the columns whose names do not say enough. Times are UTC, without a zone. A text that is too long for its"
    yield "column ends in `[shortened]`. Five tables are Apache Hop's, column for column, so both can write to one history."
    models = yaml.safe_load((ROOT / "models/history.yml").read_text())["models"]
    views = [model for model in models if (ROOT / f"models/views/{model['name']}.sql").exists()]
    for title, listed in (("Views", views), ("Tables", [model for model in models if model not in views])):
        yield f"\n## {title}"
        for model in listed:
            yield f"\n### {model['name']}\n\n{model['description']}"
            if "columns" in model:
                yield table("Column", ((column["name"], column["description"]) for column in model["columns"]))


def engines_page() -> Iterator[str]:
    sys.path.insert(0, str(ROOT))
    engines = import_module("integration_tests.engines").ENGINES
    yield "# What is tested on each engine\n"
    yield "One suite of tests runs on every engine. `make docs` writes this page from what the tests declare."
    yield "[Warehouses](warehouses.md#how-far-they-are-tested) says what it runs on for each."
    yield "\nA test that needs one of these is left out on that engine. Some are limits of dq, and others of the engine or the test."
    yield "\n| Engine | Gap | Why |\n|---|---|---|"
    for name, kind in engines.items():
        for feature, reason in sorted(kind.gaps.items()):
            yield f"| {name} | {feature} | {reason} |"


PAGES: dict[str, Callable[[], Iterator[str]]] = {
    "reference/commands.md": commands_page,
    "reference/rule-types.md": rule_types_page,
    "reference/json-report.md": json_report_page,
    "reference/file-options.md": file_options_page,
    "reference/history-tables.md": history_tables_page,
    "engines/gaps.md": engines_page,
}


def text_of(page: str) -> str:
    return "\n".join(PAGES[page]()) + "\n"


if __name__ == "__main__":
    for page in PAGES:
        (Path(__file__).parent / page).write_text(text_of(page))
