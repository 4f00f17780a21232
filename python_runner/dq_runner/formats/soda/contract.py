"""A contract of Soda 4: one dataset, with checks of its own and on its columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from dq_runner.engines.quoting import quoted
from dq_runner.errors import DqError, choices
from dq_runner.formats.checks import IS_NULL, Check, Table, all_of, any_of, negated
from dq_runner.formats.contracts import UNREADABLE, misplaced, refused, unreadable
from dq_runner.formats.entries import Entry, as_text, bare_key
from dq_runner.formats.soda import limits, metrics, queries, schema, validity
from dq_runner.formats.soda.limits import Levels, Limits
from dq_runner.formats.soda.lines import refuse_unindented_keys, words_and_keys
from dq_runner.formats.soda.sodacl import with_files
from dq_runner.formats.soda.validity import Validity
from dq_runner.formats.soda.variables import Variables
from dq_runner.model.rules import Citation, ForeignSql, Rule, Subject, TableName, both, mapped_table
from dq_runner.settings.options import ReadOptions

_VALID_KEYS = (*validity.VALID_KEYS, "valid_reference_data")
_VALUE_KEYS = (*validity.MISSING_KEYS, *_VALID_KEYS)
_SIZES = ("character_maximum_length", "numeric_precision", "numeric_scale", "datetime_precision")
_LABELS = ("name", "qualifier", "attributes", "description", "store_failed_rows")
_FREE_AT_THE_TOP = ("description", "attributes", "check_attributes", "soda_agent", "soda_runner", "schedule", "kind")
_NONE: Limits = {"equal_to": 0}


@dataclass(frozen=True, slots=True)
class Place:
    """Where a check stands."""

    path: str
    table: Table
    variables: Variables
    column: Entry | None = None
    columns: tuple[Entry, ...] = ()
    where: str | None = None


def read(top: Entry, options: ReadOptions, notices: list[str]) -> Subject:
    if slips := top.sift(_FREE_AT_THE_TOP, ("dataset", "columns", "checks", "filter", "variables"), notices):
        raise DqError(*slips)
    declared = {name: Entry(value, top.file, top.line_of("variables")) for name, value in _declarations(top).items()}
    defaults = {name: as_text(one.get("default")) for name, one in declared.items() if one.get("default") is not None}
    variables, written = Variables(options.variables, defaults), top.need("dataset")
    source, *parts = variables.text(written, top.place("dataset")).strip().split("/")
    if not parts or not all(parts):
        raise top.problem("`dataset` must be written as in Soda 4: source/database/schema/table", "dataset")
    table, columns = Table.of(options, parts[-1:], None, notices), tuple(top.children("columns"))
    place = Place("checks", table, variables, None, columns, top.text("filter"))
    rules = [rule for column in columns for rule in _rules_of_column(column, place)] + _rules(top, place)
    items = [item for holder in (top, *columns) for item in holder.items("checks")]
    rules += misplaced(top, ["checks"], items, ["attributes"], "to the contract, or to one of its `columns`")
    own = TableName.of(parts if len(parts) <= 3 else parts[-2:])
    name = mapped_table(own.parts, options.table_names)
    is_bare_own = own.schema is None or own.schema.lower() in ("public", "main") or table.is_file
    own_names = (str(own), ".".join(own.parts[-2:]), *[own.name] * is_bare_own)
    subject = Subject(
        key=f"soda/{source}/{'/'.join(parts)}",
        rules=tuple(rules),
        database=name.database,
        schema=name.schema,
        table=name.name,
        connection=source,
        asset=own.name,
        columns=table.declared_columns(rules),
        has_variable_table="${" in written,
        sql=ForeignSql(own_names=own_names, table_names=options.table_names, names_any_database=True),
    )
    return with_files(subject, options)


def _declarations(top: Entry) -> dict[str, Any]:
    if not isinstance(given := top.get("variables") or {}, dict):
        raise top.problem("`variables` must be a mapping of names", "variables")
    return given


def _rules_of_column(column: Entry, place: Place) -> list[Rule]:
    name = column.label("name") or "column"
    vital = ("name", "checks", "data_type", "column_expression", *_SIZES, *_VALUE_KEYS)
    if slips := column.sift(("description", "attributes", "primary_key", "tags"), vital, place.table.notices):
        return [unreadable(name, f"columns/{name}", " ".join(slips))]
    return _rules(column, replace(place, path=f"columns/{name}/checks", column=column))


def _rules(holder: Entry, place: Place) -> list[Rule]:
    items = enumerate(holder.items("checks"))
    return [read_check(item, holder.file, line, index, place) for index, (item, line) in items]


def read_check(item: Any, file: object, line: int, index: int, place: Place) -> Rule:
    kind, keys = words_and_keys(item)
    column, at = place.column and place.column.label("name"), f"{file}, line {line}" if line else str(file)
    words = f"{kind}({column})" if column else kind
    rule = Rule(words, UNREADABLE, origin=at, citation=Citation(kind, f"{place.path}/{index}", metric=words))
    try:
        written = Entry(keys, file, line, f"what follows `{kind}`")
        words = f"{written.label('function') or kind}({column})" if column else kind
        name, qualifier = written.label("name"), written.label("qualifier")
        rule = replace(rule, id=name or (f"{words} [{qualifier}]" if qualifier else words), name=name or words)
        refuse_unindented_keys(item, at)
        if (known := _CHECKS.get(bare_key(kind))) is None:
            raise DqError(f"{at}: dq cannot run the check `{kind}`. {choices(kind, _KINDS)}")
        filled = place.variables.filled(keys, at)
        entry = written if filled is keys else Entry(filled, file, line)
        entry.line = line
        _mind_other_keys(entry, known[1], place)
        where = both(place.where and place.variables.text(place.where, at), entry.text("filter"))
        if place.where or written.has("filter"):
            rule = replace(rule, where=where, has_variable_filter="${" in f"{place.where}{written.get('filter')}")
        rule = known[0](entry, rule, place)
    except DqError as error:
        return refused(replace(rule, where=None), error)
    return replace(rule, where=None, has_variable_filter=False) if rule.type in ("SQL_ASSERTION", "SCHEMA") else rule


def _mind_other_keys(entry: Entry, own: tuple[str, ...], place: Place) -> None:
    """Soda passes over any key that it does not know. A limit in the wrong place gets a note, and a misspelling an error."""
    beside = entry.written((*limits.KEYS, "level", "metric", "unit"))
    place.table.notices.extend(
        f"{entry.place(key)}: `{key}` is ignored, by Soda too, because it stands beside `threshold`. Move it under that."
        for key in beside
    )
    vital = ("threshold", "filter", "column_expression", "scope", *own)
    if slips := entry.sift([*_LABELS, *beside], vital, place.table.notices):
        raise DqError(" ".join(slips))
    if entry.get("column_expression") or (place.column and place.column.get("column_expression")):
        raise entry.problem("dq cannot run a check on a `column_expression`. Write it as `failed_rows`, or use a view")
    if entry.get("scope"):
        raise entry.problem("dq cannot run a check with a `scope`. Use a `filter`", "scope")


def _levels(entry: Entry, default: Limits | None = None) -> Levels:
    if default and not entry.has("threshold"):
        return Levels(default)
    threshold = entry.child("threshold").only([*limits.KEYS, "metric", "level", "unit", "additional"])
    additional = threshold.child("additional").only([*limits.KEYS, "level"])
    if not (first := limits.from_keys(threshold) or default):
        raise entry.problem("the check has no limit. Add a `threshold`, with a key such as `must_be_less_than`")
    levels = {threshold.word("level", ("fail", "warn")) or "fail": first}
    if second := limits.from_keys(additional):
        if (level := additional.word("level", ("fail", "warn")) or "fail") in levels:
            raise additional.problem(f"both thresholds are at the level {level}. Give one of them the other level")
        levels[level] = second
    return Levels(levels.get("fail"), levels.get("warn"))


def _in_percent(entry: Entry) -> bool:
    return entry.has("threshold") and entry.child("threshold").word("metric", ("count", "percent")) == "percent"


def _counted(check: Check, entry: Entry, rule: Rule) -> Rule:
    return _levels(entry, _NONE).rule(check.adding(unit="percent") if _in_percent(entry) else check, rule)


def _column(entry: Entry, place: Place) -> str:
    if place.column is None:
        raise entry.problem("the check is about a column. Move it under one of the `columns`")
    return place.column.need("name")


def _value_keys(entry: Entry, place: Place) -> Entry:
    """A column's keys for missing values serve a check that has none of its own. So do those for valid values."""
    merged: dict[str, Any] = {}
    for keys in (validity.MISSING_KEYS, _VALID_KEYS):
        holder = entry if entry.get(*entry.written(keys)) is not None or place.column is None else place.column
        merged |= {key: place.variables.filled(holder.get(key), holder.place(key)) for key in holder.written(keys)}
    return Entry(merged, entry.file, entry.line)


def _row_count(entry: Entry, rule: Rule, place: Place) -> Rule:
    return _levels(entry, {"greater_than": 0}).rule(metrics.ROW_COUNT, replace(rule, dimension="completeness"))


def _missing(entry: Entry, rule: Rule, place: Place) -> Rule:
    return _counted(Validity.of(_value_keys(entry, place)).none_missing(_column(entry, place)), entry, rule)


def _invalid(entry: Entry, rule: Rule, place: Place) -> Rule:
    keys, column = _value_keys(entry, place), _column(entry, place)
    values, reference = Validity.of(keys), keys.child("valid_reference_data").only(["dataset", "column"])
    if not reference.map:
        if not values.tests:
            raise entry.problem("no key says what is valid. Add one, such as `valid_values`")
        return _counted(values.none_invalid(column), entry, rule)
    if values.tests or (values.missing and _in_percent(entry)):
        raise entry.problem("`valid_reference_data` cannot be combined with these keys. Give it a check of its own")
    table = ".".join(map(quoted, reference.need("dataset").split("/")[1:][-2:]))
    return _counted(metrics.references([column], table, [reference.need("column")]).only(values.present), entry, rule)


def _duplicate(entry: Entry, rule: Rule, place: Place) -> Rule:
    if place.column is None:
        if not (columns := entry.names("columns")):
            raise entry.problem("the check has no `columns`. List those of the key")
        return _counted(Check("UNIQUE", columns, {"count": "extra", "nulls_equal": True}), entry, rule)
    check = Check("UNIQUE", (_column(entry, place),), {"count": "extra"})
    present = Validity.of(_value_keys(entry, place)).present
    return _counted(check.only(present, negated(IS_NULL) if _in_percent(entry) else None), entry, rule)


def _aggregate(entry: Entry, rule: Rule, place: Place) -> Rule:
    entry.need("function")
    function = str(entry.word("function", ("avg", "sum", "min", "max", "avg_length", "min_length", "max_length")))
    values = Validity.of(_value_keys(entry, place))
    check = Check("STATISTIC", (_column(entry, place),), metrics.AGGREGATES[function])
    if values.missing and values.tests:  # Soda then leaves out only what is both missing and invalid
        return _levels(entry).rule(check.only(any_of([negated(any_of(values.missing)), all_of(values.tests)])), rule)
    return _levels(entry).rule(check.only(values.present), rule)


def _freshness(entry: Entry, rule: Rule, place: Place) -> Rule:
    column = entry.text("column") or _column(entry, place)
    unit = entry.child("threshold").word("unit", ("minute", "hour", "day")) or "hour"
    clock = entry.text("now_variable")
    now = place.variables.text(f"${{var.{clock}}}", entry.place()) if clock else place.variables.value("NOW", "soda")
    check = Check("FRESHNESS", (column,), {"date_as": "start"}).adding(now=now)
    return metrics.freshness(check, _levels(entry).scaled(limits.SECONDS[unit[0]]), rule, entry, is_strict=True)


def _failed_rows(entry: Entry, rule: Rule, place: Place) -> Rule:
    if condition := entry.text("expression"):
        return _counted(queries.failing_condition(condition), entry, rule)
    query = entry.need("query", "keys_query").strip().rstrip(";")
    if not _in_percent(entry):
        return _levels(entry, _NONE).rule(queries.failing_query(query), rule)
    tested = entry.need("rows_tested_query").strip().rstrip(";")
    share = f"100e0 * (select count(*) from (\n{query}\n) as dq_failed) / nullif((\n{tested}\n), 0)"
    return _levels(entry, _NONE).rule(Check("SQL_ASSERTION", (), {"sql": f"select coalesce({share}, 0)"}), rule)


def _metric(entry: Entry, rule: Rule, place: Place) -> Rule:
    if not (expression := entry.text("expression")):
        return _levels(entry).rule(Check("SQL_ASSERTION", (), {"sql": entry.need("query")}), rule)
    if entry.get("filter"):
        place.table.notices.append(f"{entry.place('filter')}: a metric's `filter` is ignored, by Soda too.")
    rule = replace(rule, where=place.where and place.variables.text(place.where, entry.place()))
    return _levels(entry).rule(Check("STATISTIC", (), {"expression": expression}), rule)


def _schema(entry: Entry, rule: Rule, place: Place) -> Rule:
    if entry.get("threshold"):
        place.table.notices.append(f"{entry.place('threshold')}: a schema check's `threshold` is ignored, by Soda too.")
    return schema.of_contract(entry, list(place.columns), place.table).as_rule(rule)


_KINDS: dict[str, tuple[Callable[[Entry, Rule, Place], Rule], tuple[str, ...]]] = {
    "row_count": (_row_count, ()),
    "missing": (_missing, _VALUE_KEYS),
    "invalid": (_invalid, _VALUE_KEYS),
    "duplicate": (_duplicate, ("columns", *_VALUE_KEYS)),
    "aggregate": (_aggregate, ("function", *_VALUE_KEYS)),
    "freshness": (_freshness, ("column", "now_variable")),
    "failed_rows": (_failed_rows, ("expression", "query", "keys_query", "rows_tested_query", "key_column_mapping")),
    "metric": (_metric, ("expression", "query")),
    "schema": (_schema, ("allow_extra_columns", "allow_other_column_order")),
}
"""Each type of check, with what reads it and the keys that are its own."""
_CHECKS = {bare_key(kind): known for kind, known in _KINDS.items()}
