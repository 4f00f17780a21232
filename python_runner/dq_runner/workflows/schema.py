"""The commands under `schema`. A catalog is a dq.yml, a Hop project or catalog folder, a dbt project, or an ODCS contract."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dq_runner import schema
from dq_runner.errors import DqError
from dq_runner.files import write_text
from dq_runner.history.location import find_harvests
from dq_runner.history.store import HistoryStore
from dq_runner.outputs.text import plain
from dq_runner.schema.catalogs.base import Catalog
from dq_runner.schema.catalogs.kinds import open_catalog
from dq_runner.schema.decisions import past_decisions
from dq_runner.settings.schema import CatalogSpec, RemediationOptions, SchemaOptions, SchemaReportOptions
from dq_runner.workflows.command import command
from dq_runner.workflows.steps.conclusions import answer_for, notifying

__all__ = [
    "schema_ack",
    "schema_harvest",
    "schema_lineage",
    "schema_refresh",
    "schema_remediate",
    "schema_tag",
    "schema_validate",
    "schema_versions",
]


def _at(catalog: str | Path, options: SchemaOptions) -> CatalogSpec:
    return replace(options.catalog, address=catalog)


@command
def schema_validate(catalog: str | Path | None = None, *, options: SchemaReportOptions) -> schema.SchemaReport:
    """Reports drift and what it affects. Stop the load if the report's `gate_closed` is true."""
    if not (catalog := options.caller.own_rules if catalog is None else catalog):
        raise DqError("No catalog is given, and there is no dq.yml with `tables` here. Name one as CATALOG.")
    wanted, display = options.validation, options.caller.display
    if options.caller.is_ambient("data") and not wanted.reads_sources:
        wanted = replace(wanted, data=())
    with notifying(options, options.catalog.variables) as notifier:
        found = schema.validate_schema(_at(catalog, options), wanted)
        if options.output:
            write_text(options.output, schema.render(found, options.format), replace=False)
        elif options.caller.is_command_line:
            display.write(schema.render(found, options.format))
        if options.report_dir:
            for address in schema.write_reports(found, options.report_dir, options.report_name, options.report_format):
                display.say(f"Wrote {address}")
    delivery = notifier.tell(found.report, _history_of_alerts(catalog, options))
    answer_for(delivery, options, is_open=not found.gate_closed, has_undelivered=bool(delivery.failures))
    return found


def _history_of_alerts(catalog: str | Path, options: SchemaOptions) -> HistoryStore | DqError:
    """Routes note what they were told where the harvests are. Only a file of routes can ask for that."""
    if not options.alerts.routes_file:
        return DqError("No route keeps notes.")
    try:
        return find_harvests(options.validation.history, open_catalog(_at(catalog, options)))
    except DqError as error:
        return error


@command
def schema_harvest(catalog: str | Path, *, options: SchemaOptions) -> schema.Harvest:
    """Stores the live layouts, for the mode HARVEST_RUN to judge."""
    wanted = options.validation
    return schema.harvest_schemas(
        _at(catalog, options),
        wanted.history,
        baseline=wanted.baseline,
        subjects=wanted.subjects,
        parallel=wanted.parallel,
    )


@command
def schema_tag(catalog: str | Path, tag: str, *, options: SchemaOptions) -> schema.Version:
    """Freezes the source records as a version."""
    return schema.tag_version(_at(catalog, options), tag, description=options.description, by=options.by)


@command
def schema_versions(catalog: str | Path, *, options: SchemaOptions) -> Sequence[schema.Version]:
    """The versions, each of which says whether it is intact."""
    return schema.list_versions(_at(catalog, options))


@command
def schema_lineage(catalog: str | Path, name: str, *, options: SchemaOptions) -> schema.Lineage:
    """Where a table or a column comes from, and where it goes."""
    upstream, downstream = options.direction != "downstream", options.direction != "upstream"
    return schema.trace_lineage(_at(catalog, options), name, upstream=upstream, downstream=downstream)


@command
def schema_ack(catalog: str | Path, issue: str | None = None, *, options: SchemaOptions) -> list[dict[str, Any]]:
    """Accepts an issue, or revokes that, or without one lists all that are accepted. Each has `subject` and `issueId`."""
    spec = _at(catalog, options)
    if issue is None:
        if options.revoke or options.caller.is_stated("comment"):
            raise DqError("No issue is named. Give its id after the catalog, in quotes.")
        for line in _earlier_decisions(open_catalog(spec)):
            options.caller.display.say(plain(line))
        accepted = schema.list_acknowledgements(spec).items()
        return [{**entry, "subject": subject} for subject, entries in accepted for entry in entries]
    if options.revoke:
        subject, issue_id = schema.revoke(
            spec, issue, options.validation.subjects, by=options.by, comment=options.comment
        )
        return [{"subject": subject, "issueId": issue_id}]
    found = schema.acknowledge(spec, issue, options.comment, options.validation, by=options.by)
    return [{"subject": found.subject, "issueId": found.id}]


def _earlier_decisions(catalog: Catalog) -> list[str]:
    try:
        return [f"Earlier: {decision}." for decision in past_decisions(catalog)]
    except DqError as error:
        return [f"Notice: Decisions that have ended are not listed. {error}"]


@command
def schema_refresh(catalog: str | Path, *, options: SchemaOptions) -> Sequence[schema.Refreshed]:
    """Updates records from their live sources."""
    wanted = options.validation
    return schema.refresh_records(
        _at(catalog, options), wanted.subjects, dry_run=options.dry_run, parallel=wanted.parallel
    )


@command
def schema_remediate(catalog: str | Path, *, options: RemediationOptions) -> schema.Package:
    """Widens Hop's models to the catalog, and writes the DDL to review."""
    return schema.remediate(
        _at(catalog, options),
        options.name,
        subjects=options.validation.subjects,
        fields=options.fields,
        into=options.into,
        offline=options.offline,
        tables_created_automatically=options.validation.tables_created_automatically,
        dialect=options.dialect,
        dry_run=options.dry_run,
        parallel=options.validation.parallel,
    )
