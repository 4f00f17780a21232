"""The options that the `schema` commands share, and the values that they become."""

from pathlib import Path
from typing import Any

import click

from dq_runner.cli.options import (
    Words,
    bundle,
    connection_options,
    connections,
    option,
    pairs,
    variable_options,
    variables,
)
from dq_runner.data.options import refuse_unknown
from dq_runner.schema import CatalogSpec, FailureSeverity, History, Mode, ValidationOptions
from dq_runner.settings.schema import DEFAULT_PARALLEL

catalog_options = bundle(
    click.argument("catalog"),
    option("--group", metavar="NAME", help="The resource definition group, if a Hop project has several."),
    option("--server", metavar="NAME", help="The server, if a contract has several."),
    option(
        "--dbt-project",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="Models that read a contract's tables.",
    ),
    option(
        "--manifest",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A compiled manifest.json to read in place of running dbt.",
    ),
    variable_options,
    connection_options,
)
subject_option = option("--subject", multiple=True, metavar="NAME", help="Only this source.")
parallel_option = option(
    "--parallel", type=click.IntRange(1, 64), default=DEFAULT_PARALLEL, show_default=True, help="Live checks at a time."
)
automatic_option = option(
    "--tables-created-automatically", is_flag=True, help="Leave out tables that the load will create."
)
format_option = option("--format", "form", type=click.Choice(["text", "json"], case_sensitive=False), default="text")
history_options = bundle(
    option(
        "--history", metavar="NAME|URL", help="The database of harvests. By default OPS, or the default connection."
    ),
    option("--history-schema", default="dv_ops", show_default=True, metavar="NAME", help="The schema of harvests."),
)
validation_options = bundle(
    option(
        "--mode", type=Words(list(map(str, Mode))), default="LIVE_SOURCE", show_default=True, help="What to compare."
    ),
    option("--baseline", metavar="TAG", help="The version that is expected."),
    option(
        "--target-version", metavar="TAG", help="The actual side of VERSION_VS_VERSION; the contract of LIVE_SOURCE."
    ),
    option("--harvest-run", metavar="ID", help="The harvest to judge. By default the group's latest."),
    option("--check-sources", is_flag=True, help="Also compare with the live sources."),
    option("--check-version", is_flag=True, help="Also compare the working catalog with the baseline."),
    option(
        "--check-models/--no-check-models", default=True, help="Compare Hop's models with the catalog. On by default."
    ),
    option("--check-targets", is_flag=True, help="Also compare the target databases with Hop's models."),
    automatic_option,
    subject_option,
    parallel_option,
    history_options,
)
failure_option = option(
    "--failure-severity",
    type=Words(list(map(str, FailureSeverity))),
    default="FAIL_ON_BLOCKING",
    show_default=True,
    help="What closes the gate.",
)


def catalog_spec(options: dict[str, Any]) -> CatalogSpec:
    """What `catalog_options` gave."""
    own = {key: options[key] for key in ("group", "server", "dbt_project", "manifest")}
    return CatalogSpec(options["catalog"], variables=variables(options), connections=connections(options), **own)


def history(options: dict[str, Any]) -> History:
    """What `history_options` gave."""
    return History(options["history"], options["history_schema"], not options.get("no_create_history"))


def validation(options: dict[str, Any]) -> ValidationOptions:
    """What `validation_options` gave."""
    checks = ("check_sources", "check_version", "check_models", "check_targets", "tables_created_automatically")
    return ValidationOptions(
        mode=Mode(options["mode"]),
        failure_severity=FailureSeverity(options.get("failure_severity", "FAIL_ON_BLOCKING")),
        subjects=options["subject"],
        impact=options.get("impact", True),
        history=history(options),
        data=options.get("data", ()),
        data_options=refuse_unknown(pairs("--data-option", options.get("data_option", ()))),
        **{key: options[key] for key in ("baseline", "target_version", "harvest_run", "parallel", *checks)},
    )
