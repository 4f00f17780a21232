"""`dq-run schema`: the schema gate."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from dq_runner import schema as gate
from dq_runner.cli import schema_options as shared
from dq_runner.cli.options import option
from dq_runner.errors import DqError
from dq_runner.files import refuse_existing, write_text
from dq_runner.schema.reports import EXTENSIONS

_FORMS = click.Choice(list(EXTENSIONS), case_sensitive=False)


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
    """Hold sources to their agreed layout.

    CATALOG is a Hop project or catalog folder, a dbt project, or an ODCS contract.
    """


@schema.command()
@shared.validation_options
@shared.failure_option
@option(
    "--data",
    multiple=True,
    metavar="[NAME=]FILE",
    help="Compare this file in place of the source's own table or files.",
)
@option("--data-option", multiple=True, metavar="K=V", help="How files are written, such as skip=2.")
@option("--impact/--no-impact", default=True, help="Name what each issue affects downstream. On by default.")
@option("--format", "form", type=_FORMS, default="text", help="How the report is printed.")
@option("--output", metavar="FILE", help="Write the report to a new file in place of printing it.")
@option("--report-dir", metavar="FOLDER", help="Also write reports to this local or remote folder, replacing the last.")
@option("--report-name", metavar="NAME", help="Their name, without extension.")
@option(
    "--report-format", type=_FORMS, multiple=True, default=("markdown", "html"), help="By default markdown and html."
)
@shared.catalog_options
def validate(**options: Any) -> int:
    """Report drift, and what it affects."""
    if options["output"]:
        refuse_existing(options["output"])
    report = gate.validate_schema(shared.catalog_spec(options), shared.validation(options))
    if options["output"]:
        write_text(options["output"], gate.render(report, options["form"]), replace=False)
    else:
        click.echo(gate.render(report, options["form"]), nl=False)
    if options["report_dir"]:
        for address in gate.write_reports(
            report, options["report_dir"], options["report_name"], options["report_format"]
        ):
            click.echo(f"Wrote {address}", err=True)
    return int(report.gate_closed)


@schema.command()
@option("--baseline", metavar="TAG", help="The version that is expected. By default the working catalog.")
@shared.history_options
@option("--no-create-history", is_flag=True, help="Fail if the harvest tables do not exist.")
@shared.subject_option
@shared.parallel_option
@shared.format_option
@shared.catalog_options
def harvest(**options: Any) -> int:
    """Store the live layouts, for --mode HARVEST_RUN to judge."""
    own = {"baseline": options["baseline"], "subjects": options["subject"], "parallel": options["parallel"]}
    run = gate.harvest_schemas(shared.catalog_spec(options), shared.history(options), **own)
    _notices(f"{subject}: {message}" for subject, message in run.errors.items())
    if options["form"] == "json":
        _json(asdict(run))
    else:
        counts = f"sources: {run.subject_count}, not read: {len(run.errors)}, changes: {run.change_count}"
        click.echo(f"Harvest {run.run_id}: {run.status} ({counts})")
    return 2 if run.status == "FAILED" else 0


@schema.command()
@shared.catalog_options
@click.argument("name", metavar="TAG")
@option("--description", default="", help="What this version is.")
@option("--by", metavar="NAME", help="Who tags it. By default your login.")
def tag(**options: Any) -> None:
    """Freeze the source records as a version."""
    spec = shared.catalog_spec(options)
    version = gate.tag_version(spec, options["name"], description=options["description"], by=options["by"])
    click.echo(
        f"Tagged {version.tag}: {version.record_count} record{'s' * (version.record_count != 1)} of {version.group}."
    )


@schema.command()
@shared.format_option
@shared.catalog_options
def versions(**options: Any) -> int:
    """List the versions, and whether each is intact."""
    found = gate.list_versions(shared.catalog_spec(options))
    if options["form"] == "json":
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


@schema.command()
@shared.catalog_options
@click.argument("name", metavar="TABLE[.COLUMN]")
@option(
    "--direction",
    type=click.Choice(["upstream", "downstream", "both"], case_sensitive=False),
    default="both",
    help="Which way to walk.",
)
@shared.format_option
def lineage(**options: Any) -> None:
    """Show where a column comes from and where it goes."""
    ways = {way: options["direction"] in (way, "both") for way in ("upstream", "downstream")}
    found = gate.trace_lineage(shared.catalog_spec(options), options["name"], **ways)
    _notices(found.notices)
    if options["form"] == "json":
        _json(found.to_dict())
        return
    for way, steps in (("upstream", found.upstream), ("downstream", found.downstream)):
        if ways[way]:
            click.echo(f"{way.capitalize()} of {options['name']}:{'' if steps else ' nothing'}")
            _columns([(s.start.table.layer, s.start, "→", s.end.table.layer, s.end, s.confidence) for s in steps], "  ")


@schema.command()
@shared.catalog_options
@click.argument("issue", required=False)
@option("--comment", default="", help="Why the issue is acceptable. Required.")
@option("--by", metavar="NAME", help="Who accepts it. By default your login.")
@click.option("--revoke", is_flag=True, help="Take the acknowledgement back.")
@shared.validation_options
def ack(**options: Any) -> None:
    """Accept an issue, or list those accepted.

    ISSUE is an id from a report, or its first parts, such as 'FIELD_ADDED|nickname'. Give the mode and tags of the
    validation that found it.
    """
    spec = shared.catalog_spec(options)
    if options["issue"] is None:
        if options["revoke"] or options["comment"]:
            raise DqError("No issue is named. Give its id after the catalog, in quotes.")
        listed = gate.list_acknowledgements(spec).items()
        keys = ("issueId", "acknowledgedBy", "comment")
        rows = [(subject, *(entry.get(key) or "" for key in keys)) for subject, entries in listed for entry in entries]
        _columns([("Subject", "Issue", "By", "Comment"), *rows] if rows else [("Nothing is acknowledged.",)])
    elif options["revoke"]:
        subject, issue_id = gate.revoke(spec, options["issue"], options["subject"])
        click.echo(f"Revoked {issue_id} on {subject}.")
    else:
        issue = gate.acknowledge(
            spec, options["issue"], options["comment"], shared.validation(options), by=options["by"]
        )
        click.echo(f"Acknowledged {issue.id} on {issue.subject}.")


@schema.command()
@shared.subject_option
@option("--dry-run", is_flag=True, help="Show the changes without making them.")
@shared.parallel_option
@shared.catalog_options
def refresh(**options: Any) -> int:
    """Update records from their live sources."""
    spec, dry_run = shared.catalog_spec(options), options["dry_run"]
    outcomes = gate.refresh_records(spec, options["subject"], dry_run=dry_run, parallel=options["parallel"])
    for outcome in outcomes:
        if outcome.failure:
            click.echo(f"{'Notice' if outcome.skipped else 'Error'}: {outcome.subject}: {outcome.failure}", err=True)
        elif outcome.changes:
            click.echo("\n  ".join([outcome.subject, *outcome.changes]))
    count = sum(bool(outcome.changes) for outcome in outcomes)
    click.echo(f"{'Would refresh' if dry_run else 'Refreshed'} {count} of {len(outcomes)} records.")
    failed = any(outcome.failure and not outcome.skipped for outcome in outcomes)
    return 2 if failed or all(outcome.skipped for outcome in outcomes) else 0


@schema.command()
@click.option("--name", required=True, help="The name of the package.")
@option("--into", type=click.Path(file_okay=False, path_type=Path), help="By default workflows/schema-remediation.")
@shared.subject_option
@option("--field", multiple=True, metavar="NAME", help="Only this catalog field.")
@option("--offline", is_flag=True, help="Do not look at the target databases: write only the widening.")
@shared.automatic_option
@option("--dialect", metavar="NAME", help="The SQL dialect. By default that of the connection.")
@option("--dry-run", is_flag=True, help="Show what would be done, and write nothing.")
@shared.parallel_option
@shared.catalog_options
def remediate(**options: Any) -> None:
    """Widen Hop's models to the catalog, and write the DDL to review."""
    own = {k: options[k] for k in ("into", "offline", "tables_created_automatically", "dialect", "dry_run", "parallel")}
    spec = shared.catalog_spec(options)
    package = gate.remediate(spec, options["name"], subjects=options["subject"], fields=options["field"], **own)
    _notices(package.notices)
    if not package.files:
        click.echo("There is nothing to widen, add or create.")
        return
    for change in package.model_changes:
        click.echo(change)
    _columns([(t.layer, f"{t.table}.{t.column}", t.type.label(), t.confidence) for t in package.targets], "  ")
    click.echo(f"Tables with DDL: {', '.join(package.tables) or 'none'}")
    for name in package.files:
        click.echo(f"{'Would write' if options['dry_run'] else 'Wrote'} {package.folder / name}")
    click.echo("Nothing was changed." if options["dry_run"] else "The catalog and the databases were not changed.")
