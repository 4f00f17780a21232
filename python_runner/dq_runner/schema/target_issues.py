"""The issues of the targets axis, each with its advice."""

from collections.abc import Iterator, Sequence

from dq_runner.lineage.graph import DIRECT
from dq_runner.schema import advice, target_axis
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.schema.issues import WARNING, Axis, Impact, Issue
from dq_runner.schema.records import Records, fold
from dq_runner.settings.schema import ValidationOptions


def target_issues(
    catalog: HopCatalog, contract: Records, keys: Sequence[str], options: ValidationOptions
) -> Iterator[Issue]:
    """`keys` are the sources in scope. A table's issue goes under the nearest source that feeds it."""
    graph, in_scope = catalog.graph(contract), set(keys)
    lags, owners = [], {}
    for lag in target_axis.target_tables(catalog, graph):
        feeding = graph.sources_of(lag.model.key)
        if not options.subjects or in_scope.intersection(feeding):
            lags.append(lag)
            owners[lag.model.key] = next(iter(feeding), f"table/{fold(lag.table)}")
    target_axis.inspect(catalog, lags, options.parallel)
    for lag in lags:
        if (findings := lag.findings()) and not (lag.missing and options.tables_created_automatically):
            model = lag.model
            columns = [column.name for column in (*lag.absent, *(needs for needs, _ in lag.narrow + lag.mistyped))]
            impact = [Impact(model.layer, model.table_name, column, DIRECT) for column in columns]
            impact = impact or [Impact(model.layer, model.table_name, None, DIRECT)]
            yield Issue(
                kind="TARGET_DDL_REQUIRED",
                severity=WARNING,
                subject=owners[model.key],
                field=model.name,
                signature="ddl-check-failed" if lag.failure else "ddl",
                axis=Axis.TARGETS,
                compared=f"{model.name} in {model.path.name} against its table on {lag.connection}",
                found="; ".join(findings),
                impact=tuple(impact) if options.impact else (),
                advice=advice.on_lagging_table(lag),
            )
