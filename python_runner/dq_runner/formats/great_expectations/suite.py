"""Reads a suite into one subject. A suite names no table, so that comes from --table, --data or --map-table."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.checks import Check, Table
from dq_runner.formats.contracts import UNREADABLE, as_source, fingerprint, refused
from dq_runner.formats.documents import Map, read_mapping
from dq_runner.formats.entries import Entry
from dq_runner.formats.great_expectations.arguments import Expectation, NothingExpected
from dq_runner.formats.great_expectations.conditions import row_condition
from dq_runner.formats.great_expectations.expectations import known_as
from dq_runner.formats.source import RuleSource
from dq_runner.model.rules import Citation, Contract, ForeignSql, Rule, Subject, TableName, mapped_table
from dq_runner.settings.options import ReadOptions

_SEVERITIES = {"critical": "BLOCKING", "warning": "WARNING", "info": "INFO"}
_KEYS = ("type", "expectation_type", "kwargs", "severity")
_LABELS = ("id", "ge_cloud_id", "meta", "notes", "description", "rendered_content", "expectation_context")
_WITHOUT_EFFECT = (
    *("result_format", "catch_exceptions", "include_config", "batch_id", "windows", "auto", "profiler_config"),
    *("parse_strings_as_datetimes", "output_strftime_format", "allow_cross_type_comparisons", "allow_relative_error"),
)
"""The arguments that change no verdict."""


def read(path: Path, options: ReadOptions) -> RuleSource:
    document = read_mapping(path)
    top = Entry(document, path)
    if not isinstance(top.get("expectations"), list):
        raise top.problem("the suite has no list of `expectations`. Check that it is the right file")
    name = top.label("expectation_suite_name", "name") or path.stem
    table = Table.of(options, [name], None, [])
    parameters = {**top.child("suite_parameters").map, **top.child("evaluation_parameters").map}
    parameters |= given_parameters(options)
    rules = [
        rule
        for index, (item, line) in enumerate(top.items("expectations"))
        for rule in _rules(item, path, line, index, table, parameters)
    ]
    is_mapped = name.lower() in map(str.lower, options.table_names)
    place = mapped_table([name], options.table_names) if is_mapped else TableName(None, None, "")
    version = top.child("meta").label("great_expectations_version", "great_expectations.__version__")
    subject = Subject(
        key=f"gx/{name}",
        rules=tuple(rules),
        database=place.database,
        schema=place.schema,
        table=place.name or None,
        origin=str(path),
        asset=name,
        columns=table.declared_columns(rules),
        contract=Contract("Great Expectations", str(path), fingerprint(document), top.label("id"), name, None, version),
        sql=ForeignSql(table_names=options.table_names, names=frozenset(table.names)),
    )
    return as_source([subject], options, table.notices)


def given_parameters(options: ReadOptions) -> dict[str, Any]:
    """--var gives text, which is read as JSON where it is that."""
    found: dict[str, Any] = dict(options.variables)
    for name, text in options.variables.items():
        with suppress(ValueError):
            found[name] = json.loads(text)
    return found


def _severity_word(entry: Entry) -> str | None:
    return entry.word("severity", _SEVERITIES) or entry.child("kwargs").word("severity", _SEVERITIES)


def severity_of(expectation: Entry) -> str:
    return _SEVERITIES[_severity_word(expectation) or "critical"]


def _rules(item: Any, path: Path, line: int, index: int, table: Table, parameters: Mapping[str, Any]) -> list[Rule]:
    rule = Rule(f"expectation {index + 1}", UNREADABLE, citation=Citation("unknown", f"expectations/{index}"))
    try:
        entry = Entry(item, path, line, "an expectation")
        kind, kwargs = entry.need("type", "expectation_type"), entry.child("kwargs")
        columns = kwargs.label("column") or ", ".join(filter(None, map(kwargs.label, ("column_A", "column_B"))))
        severity = _severity_word(entry)
        rule = Rule(
            f"{kind}({columns})" if columns else kind,
            UNREADABLE,
            severity=severity_of(entry),
            description=entry.label("description") or kwargs.label("description"),
            origin=entry.place(),
            citation=Citation(kind, f"expectations/{index}", entry.label("id"), columns or None, severity),
        )
        return read_expectation(entry, rule, table, parameters)
    except DqError as error:
        return [refused(rule, error)]


def read_expectation(entry: Entry, rule: Rule, table: Table, parameters: Mapping[str, Any]) -> list[Rule]:
    """`rule` has the labels. If it has a field, that serves an expectation which names no column."""
    kind = entry.need("type", "expectation_type")
    known, kwargs = known_as(kind, entry), _with_parameters(entry.child("kwargs"), parameters)
    if rule.fields and "column" in known.keys and not kwargs.has("column"):
        kwargs = Entry({**kwargs.map, "column": rule.fields[0]}, kwargs.file, kwargs.line)
    vital = (*known.keys, "mostly", "row_condition", "condition_parser")
    slips = entry.sift(_LABELS, _KEYS, table.notices)
    if slips := slips + kwargs.sift([*_WITHOUT_EFFECT, *_LABELS, "severity"], vital, table.notices):
        raise DqError(" ".join(slips))
    is_strict = rule.severity == "BLOCKING" and not _tolerance(kwargs) and not kwargs.get("row_condition")
    try:
        checks = known.read(Expectation(kwargs, table, entry.has("expectation_type"), is_strict))
    except NothingExpected as reason:
        return [replace(rule, type="STATISTIC", skip=str(reason))]
    rule = replace(rule, name=rule.name or kind)
    return [
        _on_its_rows(check, kwargs, table).as_rule(rule) for check in (checks if isinstance(checks, list) else [checks])
    ]


def _with_parameters(kwargs: Entry, parameters: Mapping[str, Any]) -> Entry:
    """Fills in each {"$PARAMETER": NAME}. Version 0.x may keep a value for it beside that."""
    filled = Map(kwargs.line)
    for key, value in kwargs.map.items():
        name = value.get("$PARAMETER") if isinstance(value, dict) else None
        filled[key] = value if name is None else parameters.get(str(name), value.get(f"$PARAMETER.{name}"))
        filled.lines[key] = kwargs.line_of(key)
        if name is not None and filled[key] is None:
            raise kwargs.problem(f'the parameter {name} has no value. Pass --var "{name}=VALUE"', key)
    return Entry(filled, kwargs.file)


def _tolerance(kwargs: Entry) -> Decimal:
    """The percentage of rows that `mostly` lets fail."""
    mostly = kwargs.number("mostly")
    if mostly is not None and not 0 <= mostly <= 1:
        raise kwargs.problem("`mostly` must be a share from 0 to 1, such as 0.95 for 95%", "mostly")
    return (100 - 100 * Decimal(str(1 if mostly is None else mostly))).normalize()


def _on_its_rows(check: Check, kwargs: Entry, table: Table) -> Check:
    """With its `row_condition` and its `mostly`."""
    if check.type == "SCHEMA":
        return check
    if condition := row_condition(kwargs, is_pandas=table.is_file):
        if check.type in ("SQL_ASSERTION", "RECONCILE"):
            raise kwargs.problem("dq cannot run this expectation with a `row_condition`. Write it as a query")
        check = check.only(condition)
    takes_mostly = check.type not in ("STATISTIC", "SQL_ASSERTION", "RECONCILE") and "must_be" not in check.parameters
    if not takes_mostly or not (percent := _tolerance(kwargs)):
        return check
    if check.type == "UNIQUE" and len(check.fields) > 1:  # a key that is partly null counts among the rows
        return check.adding(must_be={"at_most": f"{percent:f}"}, unit="percent")
    return check.adding(tolerance=f"{percent:f}%")
