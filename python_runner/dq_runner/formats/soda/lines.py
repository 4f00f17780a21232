"""One check of SodaCL: a line such as `missing_count(email) < 5`, and the keys below it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError
from dq_runner.files import read_text
from dq_runner.formats.checks import Check, Table
from dq_runner.formats.contracts import UNREADABLE, refused
from dq_runner.formats.entries import Entry, as_text, bare_key
from dq_runner.formats.soda import metrics, queries, schema, validity
from dq_runner.formats.soda.limits import Levels, from_alerts, from_words
from dq_runner.formats.soda.validity import Validity
from dq_runner.formats.soda.variables import Variables
from dq_runner.model.rules import Citation, Rule, both

_LABELS = ("name", "identity", "attributes", "samples limit", "samples columns")
_ALERTS = ("fail", "warn")
_TUNING = ("model", "training_dataset_parameters", "severity_level_parameters")
_ANOMALY_KEYS = (*_TUNING, "warn_only", "take_over_existing_anomaly_score_check")
NAME = r"""(?:"[^"]*"|`[^`]*`|[^\s"`(),\[\]])+"""
"""A table or a column, in parts that may be quoted."""
_METRIC = re.compile(
    r"(?is)(?:(?P<anomaly>anomaly\s+(?:score|detection))\s+for\s+|(?P<change>change(?:\s+\w+)*?)\s+for\s+)?"
    r"(?P<name>[\w.-]+)(?:\s*\((?P<arguments>[^()]*)\))?\s*(?P<threshold>.*)"
)
_CHANGE = re.compile(r"change(?: (avg|min|max) last (\d+)| (same day last week))?( percent)?")
_OLD_FRESHNESS = re.compile(rf"(?i)freshness\s+using\s+({NAME})(?:\s+with\s+(\w+))?(.*)")
_REFERENCE = re.compile(
    rf"(?i)values\s+in\s+(?:\(([^()]+)\)|({NAME}))\s+must\s+(not\s+)?exist\s+in\s+({NAME})\s*(?:\(([^()]+)\)|({NAME}))"
)
_SAME_COUNT = re.compile(rf"(?i)row_count\s+same\s+as\s+({NAME})\s*(?:\[([^\]]+)\])?(?:\s*\bin\s+(\S+))?")


@dataclass(frozen=True, slots=True)
class Section:
    """Where a check stands."""

    file: object
    path: str
    table: Table
    variables: Variables
    has_schema: bool = False
    """Whether its table is named with a schema."""
    filter_name: str | None = None
    filters: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """By a table's name in lower case and their own, the file's filters."""
    where: str | None = None
    defaults: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By a column's name in lower case, its keys from `configurations for`."""


def words_and_keys(item: Any) -> tuple[str, Any]:
    """A check's own line, and what is indented below it."""
    return next(iter(item.items())) if isinstance(item, dict) and item else (as_text(item), None)


def refuse_unindented_keys(item: Any, place: str) -> None:
    if isinstance(item, dict) and len(item) > 1:
        raise DqError(f"{place}: `{list(item)[1]}` is indented like the check, so it is not read. Indent it further.")


def read_check(item: Any, line: int, index: int, section: Section) -> list[Rule]:
    """Most checks are one rule. One that cannot be read is a rule in error, under the check's own words."""
    words, keys = words_and_keys(item)
    words, place = " ".join(words.split()), f"{section.file}, line {line}" if line else str(section.file)
    labels = {bare_key(key): as_text(value) for key, value in keys.items() if value} if isinstance(keys, dict) else {}
    rule = Rule(
        labels.get("identity") or labels.get("name") or words,
        UNREADABLE,
        origin=place,
        citation=Citation(_kind(words), f"{section.path}/{index}", labels.get("identity"), metric=words),
    )
    rule = replace(rule, id=f"{rule.id} [{section.filter_name}]") if section.filter_name else rule
    try:
        refuse_unindented_keys(item, place)
        entry = Entry(section.variables.filled(keys, place), section.file, line, "what follows a check")
        entry.line = line
        rule = replace(rule, name=entry.label("name") or words)
        if bare_key(words) == "attributes":
            return []
        own = next((value for key, value in (keys or {}).items() if bare_key(key) == "filter"), "")
        where = both(section.where and section.variables.text(section.where, place), entry.text("filter"))
        rule = replace(rule, where=where, has_variable_filter="${" in f"{section.where}{own}")
        rules = list(_rules(section.variables.text(words, place), entry, rule, section))
    except DqError as error:
        return [refused(replace(rule, where=None), error)]
    # No filter reaches a user's query, or the table's columns.
    is_unfiltered = ("SQL_ASSERTION", "SCHEMA", "SCHEMA_CHANGE")
    return [replace(one, where=None, has_variable_filter=False) if one.type in is_unfiltered else one for one in rules]


def _kind(words: str) -> str:
    """Soda's word for a check, by which --type selects it."""
    found = re.match(r"failed rows|group \w+|anomaly \w+|[\w.-]*", words.lower())
    return "reference" if _REFERENCE.match(words) else found[0] if found else ""


def _rules(words: str, entry: Entry, rule: Rule, section: Section) -> Iterator[Rule]:
    kind = bare_key(words)
    if kind == "schema":
        yield from schema.sodacl_rules(entry.only([*_LABELS, *_ALERTS]), rule, section.table)
    elif kind == "failedrows":
        yield _failed_rows(entry.only([*_LABELS, *_ALERTS, "fail condition", "fail query"]), rule)
    elif kind == "groupby":
        yield from _group_by(entry.only([*_LABELS, "query", "fields", "checks", "group_limit"]), rule)
    elif kind == "groupevolution" or kind.startswith("distributiondifference"):
        raise entry.problem(f"dq cannot run {_kind(words)}. Write it as `failed rows` with a `fail query`")
    elif found := _REFERENCE.fullmatch(words):
        own, theirs = _arguments(found[1] or found[2]), _arguments(found[5] or found[6])
        check = metrics.references(own, _other_table(found[4], entry.only(_LABELS), section), theirs)
        yield (Check(check.type, check.fields, _absent(check)) if found[3] else check).as_rule(rule)
    elif found := _SAME_COUNT.fullmatch(words):
        yield _same_count(found, entry.only(_LABELS), section).as_rule(rule)
    else:
        if old := _OLD_FRESHNESS.fullmatch(words):
            words = f"freshness({', '.join(filter(None, [old[1], old[2]]))}){old[3]}"
        if not (found := _METRIC.fullmatch(words)):
            raise entry.problem(f"`{words}` is no check of SodaCL. Write one such as `missing_count(email) = 0`")
        yield _metric(found, entry, rule, section)


def _arguments(text: str | None) -> list[str]:
    return [unquoted(name) for name in re.findall(rf"\[[^\]]+\]|{NAME}", text or "")]


def unquoted(name: str) -> str:
    return name[1:-1] if re.fullmatch(r'"[^"]+"|`[^`]+`|\[.+\]', name) else name


def _absent(check: Check) -> dict[str, Any]:
    return {key: check.parameters[key] for key in ("to", "to_fields")} | {"must_exist": False}


def _other_table(name: str, entry: Entry, section: Section) -> str:
    if section.has_schema and "." not in name:
        raise entry.problem(f"this table is named with its schema, and {name} is not. Write its schema too")
    return name


def _same_count(found: re.Match[str], entry: Entry, section: Section) -> Check:
    table, filter_name, source = found.groups()
    if source:
        raise entry.problem(f"dq reads both tables over one connection, so it cannot count {table} in {source}")
    where = section.filters.get((table.lower(), filter_name))
    if filter_name and where is None:
        raise entry.problem(f"the filter {filter_name} is not declared. Add `filter {table} [{filter_name}]`")
    check = Check("RECONCILE", (), {"to": _other_table(table, entry, section)})
    return check.adding(to_where=where and section.variables.text(where, entry.place()))


def _failed_rows(entry: Entry, rule: Rule) -> Rule:
    condition, query = entry.text("fail condition"), entry.text("fail query")
    if bool(condition) == bool(query):
        raise entry.problem("`failed rows` needs either a `fail condition` or a `fail query`")
    check = queries.failing_condition(condition) if condition else queries.failing_query(str(query))
    levels = from_alerts(entry)
    return (levels if levels.failing or levels.warning else Levels({"equal_to": 0})).rule(check, rule)


def _group_by(entry: Entry, rule: Rule) -> Iterator[Rule]:
    """Each check below it, and each of its levels, is a rule that counts the groups which break it."""
    query = entry.need("query")
    if not (items := list(entry.items("checks"))):
        raise entry.problem("`group by` has no `checks`. Add them")
    for item, line in items:
        words, keys = words_and_keys(item)
        inner = Entry(keys, entry.file, line, "what follows a check").only([*_LABELS, *_ALERTS])
        if not (found := re.fullmatch(r"(?s)([A-Za-z_]\w*)\s*(.*)", words.strip())):
            raise inner.problem(f"`{words}` must start with a column of the query")
        levels, name = _levels(found[2], inner, []), inner.label("name") or words
        for severity, limits in (("BLOCKING", levels.failing), ("WARNING", levels.warning)):
            if limits:
                part = f"{name}, warn" if levels.failing and severity == "WARNING" else name
                check = replace(queries.groups_beyond(query, found[1], limits), part=part)
                yield check.as_rule(replace(rule, severity=severity, name=name))


def _levels(threshold: str, entry: Entry, notices: list[str], *, is_age: bool = False) -> Levels:
    if not threshold:
        levels = from_alerts(entry, is_age=is_age)
        if not (levels.failing or levels.warning):
            raise entry.problem("the check has no threshold. Add one to its line, or `fail: when ...` below it")
        return levels
    notices += [
        f"{entry.place(key)}: `{key}` is ignored, by Soda too, because the check's line has a threshold. "
        "To have two levels, take the threshold off the line and write both `warn` and `fail`."
        for key in _ALERTS
        if entry.get(key) is not None
    ]
    return Levels(from_words(threshold, entry, is_age=is_age))


def _metric(found: re.Match[str], entry: Entry, rule: Rule, section: Section) -> Rule:
    written, arguments, notices = found["name"], _arguments(found["arguments"]), section.table.notices
    name, own_keys = written.lower(), [f"{written} {way}" for way in ("query", "expression", "sql_file")]
    samples = ("failed rows query", "failed rows sql_file")
    learning = _ANOMALY_KEYS if found["anomaly"] else ()
    entry.only([*_LABELS, *_ALERTS, "filter", *_spaced(validity.KEYS), *own_keys, *samples, *learning])
    query, expression, file = map(entry.text, own_keys)
    if file:
        query = section.variables.text(read_text(Path(str(section.file)).parent / file.strip()), entry.place())
    values = Validity.of(_with_defaults(entry, section.defaults.get(arguments[0].lower(), {})) if arguments else entry)
    if found["anomaly"] or found["change"]:
        if query:
            raise entry.problem("dq cannot follow a query over time. Write the metric as an `expression`")
        check = Check("", (), {"expression": expression}) if expression else None
        check = check or metrics.followed(name, arguments, values, entry)
        return (
            _anomaly(check, entry, rule, notices) if found["anomaly"] else _change(found, check, entry, rule, notices)
        )
    if name == "freshness" and not (query or expression):
        return _freshness(arguments, _levels(found["threshold"], entry, notices, is_age=True), entry, rule, section)
    levels = _levels(found["threshold"], entry, notices)
    if query:
        if entry.get("filter"):
            notices.append(f"{entry.place('filter')}: `filter` is ignored, by Soda too. Put it into the query.")
        return levels.rule(queries.of_one_column(query, entry), rule)
    if expression:
        return levels.rule(Check("STATISTIC", (), {"expression": expression}), rule)
    rule = replace(rule, dimension="completeness") if name == "row_count" else rule
    return levels.rule(metrics.measured(name, arguments, values, entry), rule)


def _spaced(keys: tuple[str, ...]) -> list[str]:
    return [key.replace("_", " ") for key in keys]


def _with_defaults(entry: Entry, defaults: Mapping[str, Any]) -> Entry:
    """A column's lists add to the check's own. Its other keys yield to them."""
    if not defaults:
        return entry
    merged = {bare_key(key): value for key, value in entry.map.items() if value is not None}
    for key, value in defaults.items():
        own = merged.get(bare_key(key))
        are_lists = isinstance(own, list) and isinstance(value, list)
        merged[bare_key(key)] = [*own, *value] if are_lists and own else value if own in (None, []) else own
    return Entry(merged, entry.file, entry.line)


def _freshness(arguments: list[str], levels: Levels, entry: Entry, rule: Rule, section: Section) -> Rule:
    if len(arguments) not in (1, 2):
        raise entry.problem("freshness is written as in freshness(loaded_at). Correct its arguments")
    clock = arguments[1] if len(arguments) == 2 else "NOW"
    now = section.variables.value(clock) if clock == "NOW" else section.variables.text(f"${{{clock}}}", entry.place())
    check = Check("FRESHNESS", (arguments[0],), {"date_as": "end"}).adding(now=now)
    return metrics.freshness(check, levels, rule, entry)


def _anomaly(check: Check, entry: Entry, rule: Rule, notices: list[str]) -> Rule:
    notices += [
        f"{entry.place(key)}: `{key}` tunes Soda's model, and dq judges by its own."
        for key in _TUNING
        if entry.has(key)
    ]
    return replace(check, type="ANOMALY").as_rule(
        replace(rule, severity="WARNING") if entry.flag("warn_only") else rule
    )


def _change(found: re.Match[str], check: Check, entry: Entry, rule: Rule, notices: list[str]) -> Rule:
    if not (words := _CHANGE.fullmatch(found["change"].lower())):
        raise entry.problem(f"`{found['change']}` is unknown. Write it as in `change avg last 7 percent for row_count`")
    summary, window, is_weekly, in_percent = words.groups()
    levels = _levels(found["threshold"], entry, notices)
    if check.parameters.get("metric") == "null_ratio" and not in_percent:
        levels = levels.scaled("0.01")
    check = replace(check, type="CHANGE").adding(
        against="last_week" if is_weekly else {"avg": "mean"}.get(summary, summary),
        window=window and int(window),
        unit=in_percent and "percent",
    )
    return levels.rule(check, rule)
