"""A contract's transformations as steps. Their SQL is DuckDB's, like the rest of the contract's."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from dq_runner.engines.quoting import quoted, text
from dq_runner.errors import DqError
from dq_runner.formats.entries import Entry, as_text
from dq_runner.formats.lakelogic.entries import labelled, placed
from dq_runner.formats.lakelogic.row_rules import not_null
from dq_runner.model.rules import POST, PRE, Rule, Step

_BLANK = Step("", PRE)
_NOT_RUN = ("explode", "rollup", "pivot", "unpivot", "date_range_explode", "split", "json_extract", "date_diff")
_CLEANING = (
    "rename select drop cast trim lower upper coalesce map_values split explode deduplicate deduplicate_by_latest"
)
"""LakeLogic runs these ahead of the rules when they state no phase."""
_CASTS = {"string": "varchar", "long": "bigint", "float": "double", "number": "double", "datetime": "timestamp"}


def read_steps(top: Entry, notices: list[str]) -> tuple[list[Step], list[Rule]]:
    """The steps, and the rules that deduplicating implies: a row without its key is a bad row."""
    steps, rules = [], list[Rule]()
    for index, (item, line) in enumerate(top.items("transformations")):
        kind, stage = f"{index + 1}", PRE
        try:
            entry = Entry(item, top.file, line, "a transformation").only(
                [*_READERS, *_NOT_RUN, "phase", "name", "description"]
            )
            kinds = [name for name in (*_READERS, *_NOT_RUN) if entry.get(name) is not None]
            if len(kinds) != 1:
                raise entry.problem("a transformation needs exactly one operation. Write a list item for each")
            kind = kinds[0]
            phase = entry.word("phase", ("pre", "post")) or ("pre" if kind in _CLEANING.split() else "post")
            stage = PRE if phase == "pre" else POST
            if kind in _NOT_RUN:
                raise DqError(f"dq does not run `{kind}`. Write it as a `sql` transformation.")
            is_short = kind == "sql" or (kind == "filter" and isinstance(entry.get(kind), str))
            inner = Entry({"sql": entry.get(kind)}, top.file, line) if is_short else entry.child(kind)
            step = _READERS[kind](inner)
            if kind.startswith("deduplicate"):
                found = _key_rules(inner, notices)
                rules += [placed(replace(rule, stage=stage), f"transformations/{index}") for rule in found]
        except DqError as error:
            step = replace(_BLANK, error=str(error).removeprefix(f"{top.file}, "))
        steps.append(replace(step, name=f"`{kind}` ({top.file}, line {line})", stage=stage))
    return steps, rules


def _literal(value: Any) -> str:
    if isinstance(value, str | dict | list):
        return text(value)
    return "null" if value is None else as_text(value)


def _names(entry: Entry, *keys: str) -> tuple[str, ...]:
    if not (names := entry.names(*keys)):
        raise entry.problem(f"`{keys[0]}` is missing. Add it")
    return names


def _set(columns: Mapping[str, str], rows: str = "*", tail: str = "") -> Step:
    """Adds or replaces columns."""
    if not columns:
        raise DqError("it names no column. Add one.")
    items = ", ".join(f"({sql}\n) as dq_new_{index}" for index, sql in enumerate(columns.values()))
    rename = {f"dq_new_{index}": name for index, name in enumerate(columns)}
    return replace(_BLANK, query=f"select {rows}, {items} from source{tail}", rename=rename)


def _each(function: str, entry: Entry, *other_keys: str) -> Step:
    return _set({name: f"{function}({quoted(name)})" for name in _names(entry.only(["fields", *other_keys]), "fields")})


def _trim(entry: Entry) -> Step:
    side = entry.word("side", ("both", "left", "right"))
    return _each({"left": "ltrim", "right": "rtrim"}.get(side or "both", "trim"), entry, "side")


def _derive(entry: Entry) -> Step:
    entry.only(["field", "sql", "sql_duckdb", "sql_spark"])
    return _set({entry.need("field"): entry.text("sql_duckdb") or entry.need("sql")})


def _rename(entry: Entry) -> Step:
    if entry.has("from") or entry.has("from_name"):
        return replace(_BLANK, rename={entry.need("from", "from_name"): entry.need("to", "to_name")})
    names = entry.child("mappings") if entry.has("mappings") else entry
    return replace(_BLANK, rename={old: names.need(old) for old in names.map})


def _cast(entry: Entry) -> Step:
    columns = entry.only(["columns"]).child("columns")
    types = {name: columns.need(name).lower() for name in columns.map}
    if odd := [kind for kind in types.values() if not re.fullmatch(r"[\w ]+(\([\d, ]+\))?", kind)]:
        raise entry.problem(f"'{odd[0]}' is not a type. Correct it")
    return _set({name: f"cast({quoted(name)} as {_CASTS.get(kind, kind)})" for name, kind in types.items()})


def _coalesce(entry: Entry) -> Step:
    field = entry.only(["field", "sources", "default", "output"]).need("field")
    operands = [*map(quoted, entry.names("sources") or [field]), _literal(entry.get("default"))]
    return _set({entry.text("output") or field: f"coalesce({', '.join(operands)})"})


def _map_values(entry: Entry) -> Step:
    field = entry.only(["field", "mapping", "default", "output"]).need("field")
    if not isinstance(mapping := entry.get("mapping"), dict) or not mapping:
        raise entry.problem("`mapping` must map values to their replacements. Add it")
    cases = " ".join(f"when {_literal(old)} then {_literal(new)}" for old, new in mapping.items())
    otherwise = quoted(field) if entry.get("default") is None else _literal(entry.get("default"))
    return _set({entry.text("output") or field: f"case {quoted(field)} {cases} else {otherwise} end"})


def _bucket(entry: Entry) -> Step:
    source, cases = quoted(entry.only(["field", "source", "bins", "default"]).need("source")), []
    operators = {"eq": "=", "gte": ">=", "gt": ">", "lte": "<=", "lt": "<"}
    for one in entry.children("bins"):
        one.only(["label", *operators])
        tests = [
            f"{source} {sign} {_literal(one.get(key))}" for key, sign in operators.items() if one.get(key) is not None
        ]
        cases.append(f"when {' and '.join(tests) or 'false'} then {_literal(one.get('label'))}")
    return _set({entry.need("field"): f"case {' '.join(cases)} else {_literal(entry.get('default'))} end"})


def _joined(entry: Entry, kind: str, columns: Mapping[str, tuple[str, Any]]) -> Step:
    """`columns` holds, by its new name, each column of the link and its default."""
    values = {new: f"coalesce(dq_link.{quoted(old)}, {_literal(default)})" for new, (old, default) in columns.items()}
    reference = ".".join(map(quoted, entry.need("reference").split(".")))
    on = f"dq_own.{quoted(entry.need('on'))} = dq_link.{quoted(entry.need('key'))}"
    return _set(values, "dq_own.*", f" as dq_own {kind} join {reference} as dq_link on {on}")


def _join(entry: Entry) -> Step:
    entry.only(["reference", "on", "key", "fields", "type", "prefix", "defaults"])
    prefix, defaults = entry.text("prefix") or "", entry.child("defaults")
    columns = {prefix + name: (name, defaults.get(name)) for name in _names(entry, "fields")}
    return _joined(entry, entry.word("type", ("left", "inner", "right", "full")) or "left", columns)


def _lookup(entry: Entry) -> Step:
    entry.only(["field", "reference", "on", "key", "value", "default_value"])
    return _joined(entry, "left", {entry.need("field"): (entry.need("value"), entry.get("default_value"))})


def _deduplicate(entry: Entry) -> Step:
    """Rows without a key are no duplicates of each other. Ties go by the whole row, so every query keeps the same."""
    entry.only(["on", "by", "key_columns", "sort_by", "timestamp_column", "order", "blank_keys"])
    keys, direction = list(map(quoted, _names(entry, "on", "by", "key_columns"))), entry.word("order", ("asc", "desc"))
    order = [f"{quoted(name)} {direction or 'desc'} nulls last" for name in entry.names("sort_by", "timestamp_column")]
    rank = f"row_number() over (partition by {', '.join(keys)} order by {', '.join([*order, 'cast(dq_own as text)'])})"
    blank = " or ".join(f"{key} is null" for key in keys)
    query = (
        f"select * from (select *, {rank} as dq_rank from source as dq_own) as dq_ranked where dq_rank = 1 or {blank}"
    )
    return replace(_BLANK, query=query, drop=("dq_rank",))


def _key_rules(entry: Entry, notices: list[str]) -> list[Rule]:
    if not entry.names("sort_by", "timestamp_column"):
        notices.append(f"{entry.place()}: deduplicating has no `sort_by`, so the row that sorts first as text is kept.")
    if (entry.text("blank_keys") or "quarantine").lower() != "quarantine":
        return []
    unlabelled = Entry(None, entry.file, entry.line)
    keys = entry.names("on", "by", "key_columns")
    return [labelled(not_null(key, "required_for_dedup"), "required", unlabelled) for key in keys]


_READERS: dict[str, Callable[[Entry], Step]] = {
    "sql": lambda entry: replace(_BLANK, query=entry.need("sql").replace("{dataset}", "source")),
    "filter": lambda entry: replace(_BLANK, query=f"select * from source where {entry.only(['sql']).need('sql')}"),
    "select": lambda entry: replace(_BLANK, keep=_names(entry.only(["columns"]), "columns")),
    "drop": lambda entry: replace(_BLANK, drop=_names(entry.only(["columns"]), "columns")),
    "derive": _derive,
    "rename": _rename,
    "cast": _cast,
    "trim": _trim,
    "lower": partial(_each, "lower"),
    "upper": partial(_each, "upper"),
    "coalesce": _coalesce,
    "map_values": _map_values,
    "bucket": _bucket,
    "join": _join,
    "lookup": _lookup,
    "deduplicate": _deduplicate,
    "deduplicate_by_latest": _deduplicate,
}
