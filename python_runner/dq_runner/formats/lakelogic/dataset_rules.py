"""Dataset rules, which judge the good rows, and the service levels that read like them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.contracts import unreadable
from dq_runner.formats.entries import Entry, bare_key
from dq_runner.formats.lakelogic.entries import LABELS, kind_of, labelled, placed, read_list
from dq_runner.model.rules import DATASET, Rule

_COMPARATORS = ("must_be_between", "must_be_less_than", "must_be_greater_than")


def read(top: Entry, quality: Entry, notices: list[str]) -> list[Rule]:
    """A failed dataset rule closes the gate only where it would abort the pipeline."""
    rules = read_list(quality, "dataset_rules", "quality", partial(_rules, notices=notices))
    key = top.names("primary_key")
    unique = [{field.lower() for field in rule.fields} for rule in rules if rule.type == "UNIQUE"]
    keeps_history = bare_key(top.child("materialization").label("strategy") or "") == "scd2"
    if key and {field.lower() for field in key} not in unique and not keeps_history:
        rules.append(placed(labelled(_unique(key), "unique", Entry(None, top.file, top.line)), "primary_key"))
    blocking = "BLOCKING" if quality.flag("fail_pipeline_on_dataset_error") else "WARNING"
    return [
        replace(rule, stage=DATASET, severity=blocking if rule.severity == "BLOCKING" else rule.severity)
        for rule in rules
    ]


def _unique(fields: tuple[str, ...]) -> Rule:
    """Rows less distinct values: on one column every null counts, in a composite key null is a value."""
    nulls = {"null_allowed": False} if len(fields) == 1 else {"nulls_equal": True}
    return Rule(f"{'_'.join(fields)}_unique", "UNIQUE", fields, {"count": "extra"} | nulls, dimension="uniqueness")


def _row_count(name: str, limits: dict[str, Any]) -> Rule:
    return Rule(name, "STATISTIC", (), {"statistic": "count", "must_be": limits}, dimension="completeness")


def _rules(entry: Entry, notices: list[str]) -> Iterator[Rule]:
    kind = kind_of(
        entry, ("sql", "unique", "null_ratio", "row_count_between"), _COMPARATORS if entry.has("sql") else ()
    )
    inner = (
        entry if kind == "sql" or (kind == "unique" and not isinstance(entry.get(kind), dict)) else entry.child(kind)
    )
    if kind == "sql":
        rule = Rule("dataset_rule", "SQL_ASSERTION", (), _assertion(entry, notices))
    elif kind == "unique":
        keys = (kind,) if inner is entry else ("field", "column", "fields", "columns")
        if not (fields := inner.only([*keys, *LABELS]).names(*keys)):
            raise inner.problem("`unique` names no field. Add one")
        rule = _unique(fields)
    elif kind == "null_ratio":
        field = inner.only(["field", "column", "max", "threshold", *LABELS]).need("field", "column")
        most = inner.number("max", "threshold")
        if most is None or not 0 <= most <= 100:
            raise inner.problem("`max` must be a share from 0 to 1, or a percentage above 1", "max")
        ratio = {"max_ratio": float(f"{most}e-2") if most > 1 else most, "if_empty": "fail"}
        rule = Rule(f"{field}_null_ratio", "NULL_RATIO_MAX", (field,), ratio, dimension="completeness")
    else:
        low, high = inner.only(["min", "max", *LABELS]).number("min"), inner.number("max")
        if low is None and high is None:
            raise inner.problem("`row_count_between` needs `min` or `max`. Add one")
        one_bound = {"less_than": high} if low is None else {"greater_than": low}
        rule = _row_count(kind, one_bound if None in (low, high) else {"at_least": low, "at_most": high})
    yield labelled(rule, kind, inner, entry)


def _assertion(entry: Entry, notices: list[str]) -> dict[str, Any]:
    query = {"sql": entry.need("sql").replace("{dataset}", "source")}
    first, *others = [key for key in _COMPARATORS if entry.get(key) is not None] or [""]
    notices += [f"{entry.place(key)}: `{key}` is not applied; LakeLogic heeds only `{first}` here." for key in others]
    if between := entry.pair("must_be_between"):
        return query | {"must_be": {"at_least": between[0], "at_most": between[1]}}
    if first:
        return query | {"must_be": {first.removeprefix("must_be_"): entry.number(first)}}
    return query | {"expect": "ONE_ROW_TRUE"}


def service_levels(top: Entry) -> list[Rule]:
    """Freshness and row count objectives. LakeLogic only reports a breach, so they warn."""
    levels, rules = top.child("service_levels"), []
    for key in ("freshness", "row_count"):
        if not isinstance(levels.get(key), dict):
            continue
        entry, path = levels.child(key), f"service_levels/{key}"
        try:
            if key == "freshness":
                rule = Rule("freshness", "FRESHNESS", (entry.need("field"),), {"max_age": entry.need("threshold")})
            else:
                limits = {"at_least": entry.number("min_rows"), "at_most": entry.number("max_rows")}
                rule = _row_count("row_count", {name: limit for name, limit in limits.items() if limit is not None})
            rule = placed(labelled(rule, "service_level", entry), path)
        except DqError as error:
            rule = unreadable(key, path, error)
        rules.append(replace(rule, stage=DATASET, severity="WARNING"))
    return rules
