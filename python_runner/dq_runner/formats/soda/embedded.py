"""Soda's checks inside an ODCS contract, as the `implementation` of a custom rule.

That is a document of SodaCL, a list of its checks, or one check as the contracts of Soda 3 wrote it:
`{type: duplicate_percent, columns: [id], must_be_less_than: 1}`.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from dq_runner.formats.checks import Check, Table
from dq_runner.formats.documents import Items
from dq_runner.formats.entries import Entry, bare_key
from dq_runner.formats.soda import limits, metrics, validity
from dq_runner.formats.soda.limits import Levels
from dq_runner.formats.soda.queries import of_one_column
from dq_runner.formats.soda.sodacl import Sheet
from dq_runner.formats.soda.validity import Validity
from dq_runner.model.rules import Rule
from dq_runner.settings.options import ReadOptions

_SHORT_FORMS = {
    "rows_exist": ("row_count", {"greater_than": 0}),
    "no_missing_values": ("missing_count", {"equal_to": 0}),
    "no_invalid_values": ("invalid_count", {"equal_to": 0}),
    "no_duplicate_values": ("duplicate_count", {"equal_to": 0}),
}
_KEYS = ("type", "name", "description", "column", "columns", "filter_sql", "metric", "expression_sql", "query_sql")


def read(
    given: Any,
    holder: Entry,
    rule: Rule,
    table: Table,
    names: Collection[str],
    schemas: Collection[str],
    options: ReadOptions,
) -> list[Rule]:
    """`holder` is the ODCS rule and `rule` has its labels. `names` are those of the table that it is on, and
    `schemas` those in which that may be."""
    if isinstance(given, dict) and "type" in map(bare_key, given):
        return [_of_soda_3_contract(Entry(given, holder.file, holder.line), rule)]
    is_document = isinstance(given, dict) and any(bare_key(key).startswith("checks") for key in given)
    document = given if is_document else {"checks": given if isinstance(given, list) else [given]}
    document = {key: _at_line(value, holder.line) for key, value in document.items()}
    sheet = Sheet(Entry(document, holder.file, holder.line), options, table.notices, table)
    sheet.read_checks()
    own = {name.lower() for name in (*names, "dataset", "{object}", "{model}", "{table}")}
    for checked in sheet.tables.values():
        is_elsewhere = checked.name.schema and checked.name.schema.lower() not in schemas and not table.is_file
        if is_elsewhere or checked.name.name.lower() not in own:
            raise holder.problem(
                f"the checks are for {checked.written}, which is another table. Move the rule to that one"
            )
    found = [one for checked in sheet.tables.values() for one in checked.rules]
    if not found:
        raise holder.problem("`implementation` has no check. Add one")
    return [_labelled(one, rule, is_alone=len(found) == 1) for one in found]


def _at_line(value: Any, line: int) -> Any:
    if not isinstance(value, list) or isinstance(value, Items):
        return value
    items = Items(line)
    items.extend(value)
    items.lines = [line] * len(value)
    return items


def _labelled(own: Rule, outer: Rule, *, is_alone: bool) -> Rule:
    """The check under the id and the labels that the contract gives it. The milder of the two severities holds."""
    cited = outer.citation and own.citation and replace(outer.citation, metric=own.citation.metric)
    return replace(
        own,
        id=outer.id if is_alone else f"{outer.id} [{own.id}]",
        name=outer.name if is_alone and outer.name else own.name,
        description=outer.description,
        dimension=outer.dimension or own.dimension,
        severity=own.severity if outer.severity == "BLOCKING" else outer.severity,
        citation=cited and replace(cited, id=cited.id if is_alone else None, refusal=own.error),
    )


def _of_soda_3_contract(entry: Entry, rule: Rule) -> Rule:
    entry.only([*_KEYS, *limits.KEYS, *validity.KEYS, "valid_values_reference_data", "percentile"])
    kind = entry.need("type").lower()
    kind, default = _SHORT_FORMS.get(kind, (kind, None))
    if not (stated := limits.from_keys(entry) or default):
        raise entry.problem(f"{kind} has no limit. Add one, such as `must_be_less_than: 5`")
    levels, columns = Levels(stated), entry.names("columns", "column") or rule.fields
    if kind == "metric_query":
        return levels.rule(of_one_column(entry.need("query_sql"), entry), rule)
    rule = replace(rule, where=entry.text("filter_sql"))
    if kind == "metric_expression":
        return levels.rule(Check("STATISTIC", (), {"expression": entry.need("expression_sql")}), rule)
    if kind in ("freshness_in_days", "freshness_in_hours", "freshness_in_minutes"):
        seconds = levels.scaled(limits.SECONDS[kind.removeprefix("freshness_in_")[0]])
        return metrics.freshness(Check("FRESHNESS", columns, {"date_as": "end"}), seconds, rule, entry)
    if kind == "invalid_count" and (reference := entry.child("valid_values_reference_data")).map:
        return levels.rule(metrics.references(columns, reference.need("dataset"), [reference.need("column")]), rule)
    arguments = [*columns, *filter(None, [entry.text("percentile")])]
    return levels.rule(metrics.measured(kind, arguments, Validity.of(entry), entry), rule)
