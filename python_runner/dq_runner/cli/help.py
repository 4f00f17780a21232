"""`--help` with a command's options under headings, the common ones first."""

import click

_SECTIONS: dict[str, str] = {
    "Common options": "--connect --data --table --disposition --persist --show-rows --explain --format --output",
    "Connections": "--connection-env --profiles-dir --target --server --map-table --data-option",
    "Which rules": (
        "--subject --namespace --group --id --asset --field --type --dimension --rule-set --implied --input-format "
        "--var --var-file"
    ),
    "Which rows": "--where --incremental --look-back --sample --seed --series --as-of",
    "In a dbt project": (
        "--all-tests --select --selector --state --manifest --dbt --vars --defer --favor-state --indirect-selection "
        "--store-failures --warn-error --warn-error-options --target-path --project-dir"
    ),
    "Profiles and row values": "--profile --values --key",
    "History": (
        "--history --history-schema --environment --load-id --lifecycle --run-id --label --stale-after --publish "
        "--no-create-history --strict-history"
    ),
    "Alerts": "--notify --alerts --mail-server --strict-notifications --alert-sinks --alert-on-gate-failure",
    "Time and threads": "--threads --timeout --statement-timeout",
}
"""Each heading with its flags. An option that is not listed is particular to its command, and so a common one."""


def sections(command: click.Command, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
    """The command's options under their headings, each as its spelling and its help."""
    headings = {flag: heading for heading, flags in _SECTIONS.items() for flag in flags.split()}
    found: dict[str, list[tuple[str, str]]] = {heading: [] for heading in _SECTIONS}
    for parameter in command.get_params(ctx):
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
            found[headings.get(max(parameter.opts, key=len), "Common options")].append(record)
    return {heading: records for heading, records in found.items() if records}


class Sectioned(click.Command):
    """A command with too many options for one list."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, records in sections(self, ctx).items():
            with formatter.section(heading):
                formatter.write_dl(records)
