"""The commands under `dq-run schema`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.settings.schema import RemediationOptions, SchemaOptions, SchemaReportOptions
from dq_runner.wording import counted


def _json(document: dict[str, Any]) -> None:
    click.echo(json.dumps({"format_version": 1, **document}, indent=2))


def _columns(rows: Sequence[Sequence[object]], indent: str = "") -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo(indent + "  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _notices(notices: Iterable[str]) -> None:
    for notice in notices:
        click.echo(f"Notice: {notice}", err=True)


@click.group()
def schema() -> None:
    """Find changed columns in sources, and what they break.

    CATALOG declares the columns. It is a dq.yml, a dbt project, an ODCS contract or a Hop project.
    """


@schema.command("validate", cls=Command)
@click.argument("catalog", required=False)
def schema_validate(catalog: str | None, options: SchemaReportOptions) -> int:
    """Compare sources with their declared columns, and say what a change affects.

    \b
    dq-run schema validate --connect postgresql://me@localhost/shop

    CATALOG is by default the current folder's dq.yml.

    Exit status: 0 no issue blocks, 1 one does, 2 bad input.
    """
    return int(dq_runner.schema_validate(catalog, options=options).gate_closed)


@schema.command("harvest", cls=Command)
@click.argument("catalog")
def schema_harvest(catalog: str, options: SchemaOptions) -> int:
    """Store the sources' columns, to validate them later without connecting.

    They go to --history, or else to the connection OPS, or else to the default connection. `schema validate --mode
    HARVEST_RUN` reads them.

    Exit status: 0 whatever it finds, 2 if no source could be read.
    """
    run = dq_runner.schema_harvest(catalog, options=options)
    _notices(f"{subject}: {message}" for subject, message in run.errors.items())
    if options.format == "json":
        _json(asdict(run))
    else:
        counts = f"sources: {run.subject_count}, not read: {len(run.errors)}, changes: {run.change_count}"
        click.echo(f"Harvest {run.run_id}: {run.status} ({counts})")
    return 2 if run.status == "FAILED" else 0


@schema.command("tag", cls=Command)
@click.argument("catalog")
@click.argument("tag")
def schema_tag(catalog: str, tag: str, options: SchemaOptions) -> None:
    """Save the catalog's columns as a version, to compare with later."""
    version = dq_runner.schema_tag(catalog, tag, options=options)
    click.echo(f"Tagged {version.tag}: {counted(version.record_count, 'record')} of {version.group}.")


@schema.command("versions", cls=Command)
@click.argument("catalog")
def schema_versions(catalog: str, options: SchemaOptions) -> int:
    """List the versions, and whether each is intact."""
    found = dq_runner.schema_versions(catalog, options=options)
    if options.format == "json":
        _json({"versions": [asdict(version) | {"integrity": version.integrity} for version in found]})
    elif found:
        rows = [
            (v.tag, v.created_at[:19], v.created_by, v.group, v.record_count, v.integrity, v.description) for v in found
        ]
        _columns([("Tag", "Created (UTC)", "By", "Group", "Records", "Integrity", "Description"), *rows])
    else:
        click.echo("There are no versions yet. `dq-run schema tag` makes one.")
    _notices(f"{v.tag}: {v.fault}.{'' if v.made_by_dq else ' Hop does not check that hash.'}" for v in found if v.fault)
    return int(any(version.tampered for version in found))


@schema.command("lineage", cls=Command)
@click.argument("catalog")
@click.argument("name", metavar="TABLE[.COLUMN]")
def schema_lineage(catalog: str, name: str, options: SchemaOptions) -> None:
    """Show where a column comes from and where it goes."""
    found = dq_runner.schema_lineage(catalog, name, options=options)
    _notices(found.notices)
    if options.format == "json":
        _json(found.to_dict())
        return
    for way, steps in (("upstream", found.upstream), ("downstream", found.downstream)):
        if options.direction in (way, "both"):
            click.echo(f"{way.capitalize()} of {name}:{'' if steps else ' nothing'}")
            _columns([(s.start.table.layer, s.start, "→", s.end.table.layer, s.end, s.confidence) for s in steps], "  ")


@schema.command("ack", cls=Command)
@click.argument("catalog")
@click.argument("issue", required=False)
def schema_ack(catalog: str, issue: str | None, options: SchemaOptions) -> None:
    """Acknowledge an issue so that it no longer blocks, or list those acknowledged.

    \b
    dq-run schema ack dq.yml 'FIELD_ADDED|nickname' --comment "Not loaded until March"

    ISSUE is an id from a report, or its first parts. Give the mode and tags of the validation that found it.
    """
    entries = dq_runner.schema_ack(catalog, issue, options=options)
    if issue is not None:
        click.echo(
            f"{'Revoked' if options.revoke else 'Acknowledged'} {entries[0]['issueId']} on {entries[0]['subject']}."
        )
        return
    rows = [[entry.get(key) or "" for key in ("subject", "issueId", "acknowledgedBy", "comment")] for entry in entries]
    _columns([("Subject", "Issue", "By", "Comment"), *rows] if rows else [("Nothing is acknowledged.",)])


@schema.command("refresh", cls=Command)
@click.argument("catalog")
def schema_refresh(catalog: str, options: SchemaOptions) -> int:
    """Update the catalog to the columns that its sources have now."""
    outcomes = dq_runner.schema_refresh(catalog, options=options)
    for outcome in outcomes:
        if outcome.failure:
            click.echo(f"{'Notice' if outcome.skipped else 'Error'}: {outcome.subject}: {outcome.failure}", err=True)
        elif outcome.changes:
            click.echo("\n  ".join([outcome.subject, *outcome.changes]))
        _notices(outcome.notices)
    count = sum(bool(outcome.changes) for outcome in outcomes)
    click.echo(f"{'Would refresh' if options.dry_run else 'Refreshed'} {count} of {len(outcomes)} records.")
    failed = any(outcome.failure and not outcome.skipped for outcome in outcomes)
    return 2 if failed or all(outcome.skipped for outcome in outcomes) else 0


@schema.command("remediate", cls=Command)
@click.argument("catalog")
def schema_remediate(catalog: str, options: RemediationOptions) -> None:
    """Widen Hop's models to the catalog, and write ALTER TABLE statements to review.

    It changes neither the catalog nor any database.
    """
    package = dq_runner.schema_remediate(catalog, options=options)
    _notices(package.notices)
    if not package.files:
        click.echo("There is nothing to widen, add or create.")
        return
    for change in package.model_changes:
        click.echo(change)
    _columns([(t.layer, f"{t.table}.{t.column}", t.type.label(), t.confidence) for t in package.targets], "  ")
    click.echo(f"Tables with DDL: {', '.join(package.tables) or 'none'}")
    for name in package.files:
        click.echo(f"{'Would write' if options.dry_run else 'Wrote'} {package.folder / name}")
    click.echo("Nothing was changed." if options.dry_run else "The catalog and the databases were not changed.")
