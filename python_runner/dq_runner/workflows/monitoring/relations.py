"""The relations of the schema that `--schema` names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from dq_runner.errors import DqError
from dq_runner.macros.host import open_host
from dq_runner.model.rules import TableName
from dq_runner.settings.options import MeasureOptions
from dq_runner.wording import some_of


@dataclass(frozen=True, slots=True)
class Relation:
    name: TableName
    ancestors: Sequence[TableName]
    """The tables whose queries give its rows too, the nearest first."""
    is_populated: bool
    is_history: bool


def relations_in_schema(options: MeasureOptions) -> list[Relation]:
    if (schema := options.monitor.schema) is None:
        return []
    place = TableName.parse(f"{schema}.table")
    with open_host(options.connections.resolve(None)) as host:
        listed = host.macros.schema_relations({"schema": place.schema, "database": place.database})
    if not listed:
        raise DqError(
            f"--schema {schema}: it has no table that this login can see. Check its name and its letter case."
        )
    return [
        Relation(
            TableName(place.database, place.schema, name),
            [TableName(place.database, *ancestor) for ancestor in found["ancestors"]],
            found["is_populated"],
            found["is_history"],
        )
        for name, found in sorted(listed.items())
    ]


def worth_monitoring(relations: Sequence[Relation], named: Collection[TableName]) -> tuple[list[TableName], list[str]]:
    """The tables to monitor beside those that are `named`, and a notice of each kind that is left out."""
    wholes = {*named, *(relation.name for relation in relations)}
    kept, history, notices = list[TableName](), list[str](), list[str]()
    parts: dict[TableName, list[str]] = {}
    for relation in (one for one in relations if one.name not in named):
        if relation.is_history:
            history.append(relation.name.name)
        elif whole := next((one for one in reversed(relation.ancestors) if one in wholes), None):
            parts.setdefault(whole, []).append(relation.name.name)
        elif not relation.is_populated:
            notices.append(f"{relation.name} is left out: it is a materialized view that has not been populated.")
        else:
            kept.append(relation.name)
    notices += [
        f"{whole} counts as one table, so its partitions and child tables are left out: {some_of(names)}."
        for whole, names in parts.items()
    ]
    return kept, notices + [f"dq's own history is left out: {some_of(history)}."] * bool(history)
