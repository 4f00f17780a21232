"""The commands `measure` and `gate`."""

from dataclasses import replace
from typing import Any

import click

from dq_runner import api
from dq_runner.cli import options as shared
from dq_runner.cli import selecting
from dq_runner.cli.options import bundle, option
from dq_runner.cli.output import output_options, progress_bar, show_report
from dq_runner.errors import DqError, choices
from dq_runner.files import refuse_existing
from dq_runner.gate.log_sink import alert_lines
from dq_runner.gate.verdict import DISPOSITIONS
from dq_runner.readers.formats import DBT, READERS
from dq_runner.readers.source import ReadOptions
from dq_runner.report import Report
from dq_runner.rules import LIFECYCLES

SINKS = ("log",)

rule_options = bundle(
    option("--input-format", type=click.Choice([*READERS, DBT]), help="The format of RULES, if it is not detected."),
    option("--group", multiple=True, metavar="NAME", help="Only the sources of this resource definition group."),
    option("--subject", multiple=True, metavar="KEY", help="Only this subject: namespace/name, or its name."),
    option("--namespace", multiple=True, metavar="PREFIX", help="Only the subjects below this namespace."),
    option("--rule-set", multiple=True, metavar="NAME", help="Also apply this Hop rule set to every subject."),
    option("--table", metavar="SCHEMA.TABLE", help="Check this table in place of the subject's own."),
    option("--where", metavar="SQL", help="Only the rows that meet this condition."),
    selecting.options,
    shared.variable_options,
)

run_options = bundle(
    rule_options,
    shared.connection_options,
    option("--threads", type=click.IntRange(1, 64), help="Tables measured at once.  [default: 4]"),
    selecting.budget_options,
    option("--lifecycle", type=shared.Words(LIFECYCLES), default="AD_HOC", show_default=True, help="When in a load."),
    option("--load-id", metavar="ID", help="Ties together the runs of one load."),
    option("--run-id", metavar="ID", help="The run's id, in place of a new UUID."),
    option("--label", multiple=True, metavar="K=V", help="A label to keep with the run."),
    output_options,
)


def measure_options(given: dict[str, Any]) -> api.MeasureOptions:
    """What `rule_options` or `run_options` gave."""
    read = ReadOptions(
        variables=shared.variables(given),
        groups=given["group"],
        subjects=given["subject"],
        namespaces=given["namespace"],
        rule_sets=given["rule_set"],
        **selecting.read_options(given),
    )
    rules = api.MeasureOptions(read, input_format=given["input_format"], table=given["table"], where=given["where"])
    if "connect" not in given:
        return rules
    return replace(
        rules,
        connections=shared.connections(given),
        lifecycle=given["lifecycle"],
        load_id=given["load_id"],
        run_id=given["run_id"],
        labels=shared.pairs("--label", given["label"]),
        threads=given["threads"],
        timeout=given["timeout"],
        statement_timeout=given["statement_timeout"],
    )


def _measure(rules: tuple[str, ...], given: dict[str, Any]) -> Report:
    if given["output"]:
        refuse_existing(given["output"])
    with progress_bar() as progress:
        return api.measure(rules, measure_options(given), progress)


@click.command()
@click.argument("rules", nargs=-1, required=True)
@run_options
def measure(rules: tuple[str, ...], **given: Any) -> int:
    """Measure RULES and report what was found.

    RULES is a Hop project or catalog folder, an ODCS, LakeLogic or Dataplex file, or a dbt project. Findings leave the
    exit status at 0; it is 2 when a rule could not be evaluated.
    """
    report = _measure(rules, given)
    show_report(report, given)
    if report.doubt:
        raise DqError(f"No verdict: {report.doubt}.")
    return 0


@click.command()
@click.argument("rules", nargs=-1)
@option("--report", metavar="FILE", help="Judge this saved JSON report and measure nothing.")
@option(
    "--disposition",
    type=shared.Words(DISPOSITIONS),
    default="FAIL_ON_BLOCKING",
    show_default=True,
    help="What closes it.",
)
@option("--alert-sinks", default="log", show_default=True, metavar="LIST", help="Where findings are announced.")
@run_options
def gate(rules: tuple[str, ...], **given: Any) -> int:
    """Decide whether a load may go on.

    Measures RULES, or reads --report. Exit status: 0 the gate is open, 1 it is closed, 2 there is no trustworthy
    verdict.
    """
    if bool(rules) == bool(given["report"]):
        raise DqError("gate takes either RULES to measure or --report FILE. Give one of them.")
    sinks = [name.strip().lower() for name in given["alert_sinks"].split(",") if name.strip()] or ["log"]
    if unknown := [
        f"The alert sink '{name}' is unknown. {choices(name, SINKS)}" for name in sinks if name not in SINKS
    ]:
        raise DqError(*unknown)
    if rules:
        report = _measure(rules, given)
    else:
        from dq_runner.readers.saved_report import read_report

        report = read_report(given["report"])
    verdict = api.gate(report, given["disposition"])
    show_report(report, given)
    for line in [*alert_lines(verdict), f"{verdict.summary}."]:
        click.echo(line, err=True)
    return verdict.exit_status
