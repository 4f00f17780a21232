"""The commands `measure` and `gate`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import click

from dq_runner import api
from dq_runner.cli import dbt_options, selecting
from dq_runner.cli import options as shared
from dq_runner.cli.command import Command
from dq_runner.cli.options import bundle, option
from dq_runner.cli.output import output_options, progress_bar, show_report
from dq_runner.data.options import refuse_unknown
from dq_runner.errors import DqError
from dq_runner.files import refuse_existing
from dq_runner.formats.detection import DBT, READERS
from dq_runner.history.runs import record_alert
from dq_runner.limits import TimedOut, is_out_of_time
from dq_runner.model.rules import LIFECYCLES
from dq_runner.model.verdict import DISPOSITIONS, read_sinks
from dq_runner.outputs.alerts.notifier import Notifier
from dq_runner.outputs.alerts.routes import read_routes
from dq_runner.outputs.disclosure import Audience, disclosed
from dq_runner.outputs.log_lines import alert_lines
from dq_runner.outputs.text import dry_run_script
from dq_runner.settings.options import HistoryOptions, ReadOptions
from dq_runner.workflows.steps.projects import NothingChanged

rule_options = bundle(
    option("--input-format", type=click.Choice([*READERS, DBT]), help="The format of RULES, if it is not detected."),
    option("--group", multiple=True, metavar="NAME", help="Only the sources of this resource definition group."),
    option("--subject", multiple=True, metavar="KEY", help="Only this subject: namespace/name, or its name."),
    option("--namespace", multiple=True, metavar="PREFIX", help="Only the subjects below this namespace."),
    option("--rule-set", multiple=True, metavar="NAME", help="Also apply this Hop rule set to every subject."),
    option("--table", metavar="[DB.]SCHEMA.TABLE", help="Check this table in place of the subject's own."),
    option("--where", metavar="SQL", help="Only the rows that meet this condition."),
    selecting.options,
    shared.variable_options,
)

run_options = bundle(
    rule_options,
    shared.connection_options,
    shared.data_options,
    option("--threads", type=click.IntRange(1, 64), help="Tables measured at once.  [default: 4]"),
    selecting.budget_options,
    option(
        "--lifecycle",
        type=shared.Words(LIFECYCLES),
        default="AD_HOC",
        show_default=True,
        help="The run's place in a load.",
    ),
    option("--load-id", metavar="ID", help="Ties together the runs of one load."),
    option("--run-id", metavar="ID", help="The run's id, in place of a new UUID."),
    option("--label", multiple=True, metavar="K=V", help="A label to keep with the run."),
    option("--as-of", type=shared.Moment(), help="The date or time that the data stands for, if not now."),
    option("--started-by", default="runner", hidden=True),
    option(
        "--series", metavar="NAME", help="Name the rows measured, so that they have their own baselines and findings."
    ),
    option(
        "--stale-after", type=shared.Age(), help="The age at which these subjects go stale.  [default: by their rhythm]"
    ),
    option("--persist", is_flag=True, help="Store the run in history."),
    shared.history_options,
    option("--no-create-history", is_flag=True, help="Never create or alter the history tables."),
    option("--strict-history", is_flag=True, help="Exit 2 if the run cannot be stored."),
    option("--publish", is_flag=True, help="Put each table's status into its comment."),
    option(
        "--exclude",
        multiple=True,
        metavar="COLUMN",
        help="Show no value of this column, and leave it out of profiles; * is any text.",
    ),
    option(
        "--values/--no-values",
        default=None,
        help="Give row values to history, alerts and logs too, or to nothing.  [default: to the report]",
    ),
    output_options,
)

judged_options = bundle(
    run_options,
    dbt_options.all_tests_option,
    dbt_options.test_options,
    option("--profile", is_flag=True, help="Also profile every column, in the same scan."),
    option("--incremental", metavar="FIELD", help="Judge only the rows past the last stored run's watermark."),
    option(
        "--look-back", metavar="SPAN", help="Also judge rows this far before the watermark, such as 2h, or a number."
    ),
    option(
        "--sample", type=click.FloatRange(0, 100, min_open=True), metavar="PERCENT", help="Judge a sample of the rows."
    ),
    option(
        "--seed",
        type=click.IntRange(0, 2**31 - 1),
        default=1,
        show_default=True,
        help="The same seed picks the same sample.",
    ),
    option(
        "--show-rows",
        type=click.IntRange(0, 1000),
        metavar="N",
        help="Put N failing rows of each rule into the report.",
    ),
    option(
        "--key",
        multiple=True,
        metavar="COLUMN",
        help="Identify failing rows by this column.  [default: the declared key]",
    ),
    option(
        "--explain", is_flag=True, help="Say where each finding's rows lie, since when, and who owns what it feeds."
    ),
    option("--notify", multiple=True, metavar="URL", help="Send findings and failures to this apprise address."),
    option("--alerts", metavar="FILE", help="A YAML file of alert routes."),
    option("--mail-server", metavar="URL", help="The mailto:// address that sends a rule file's own notifications."),
    option(
        "--strict-notifications/--no-strict-notifications",
        default=None,
        help="Exit 2 for any alert that is not delivered, or for none.  [default: if a finding would go unnoticed]",
    ),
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
    rules = replace(rules, dbt=dbt_options.read_dbt_options(given))
    if "connect" in given:
        rules = replace(rules, connections=shared.connections(given))
    if "data" in given:
        assumed = refuse_unknown(shared.pairs("--data-option", given["data_option"]))
        rules = replace(rules, data=given["data"], data_options=assumed)
    if "lifecycle" not in given:
        return rules
    return replace(
        rules,
        explain=given.get("explain", False),
        show_rows=given.get("show_rows") or 0,
        key=given.get("key", ()),
        lifecycle=given["lifecycle"],
        load_id=given["load_id"],
        run_id=given["run_id"],
        labels=shared.pairs("--label", given["label"]),
        threads=given["threads"],
        timeout=given["timeout"],
        statement_timeout=given["statement_timeout"],
        as_of=given["as_of"],
        started_by=given["started_by"],
        series=given["series"],
        stale_after=given["stale_after"],
        history=HistoryOptions(
            persist=given["persist"],
            connection=given["history"],
            schema=given["history_schema"],
            environment=given["environment"],
            create=not given["no_create_history"],
            strict=given["strict_history"],
            publish=given["publish"],
            keep_values=bool(given["values"]),
        ),
        less=api.ReadLess(
            **{key: given[key] for key in ("incremental", "look_back", "sample", "seed") if key in given}
        ),
        profile=api.ProfileOptions(
            given.get("profile", False),
            tuple(one for one in given["exclude"] if one not in rules.dbt.exclude),
            bool(given["values"]),
        ),
    )


def run_rules(rules: tuple[str, ...], options: api.MeasureOptions, given: dict[str, Any]) -> api.Run:
    if given["output"]:
        refuse_existing(given["output"])
    with progress_bar() as progress:
        return api.run(rules, options, progress)


@contextmanager
def notifying(given: dict[str, Any]) -> Iterator[Notifier]:
    """The routes that the options name, checked before any work is done. They hear of a run that fails outright."""
    notifier = Notifier(
        read_routes(given["notify"], given["alerts"], shared.variables(given)), given["mail_server"], given["values"]
    )
    try:
        yield notifier
    except NothingChanged:
        raise
    except (DqError, KeyboardInterrupt) as error:
        if isinstance(error, KeyboardInterrupt) and not is_out_of_time():
            raise
        for failure in notifier.tell_of_failure(error if isinstance(error, DqError) else TimedOut()):
            click.echo(f"Note: {failure}", err=True)
        raise


def conclude(
    run: api.Run, notifier: Notifier, given: dict[str, Any], status: int, unstored: Sequence[str] | None = None
) -> int:
    """Sends the alerts, and gives the exit status. `unstored` is what failed of the sink ops_table, if that was due."""
    delivery = notifier.tell(run.report, run.history, run.notifications)
    has_undelivered = bool(delivery.failures)
    if unstored is not None:
        delivery.note(run.report.entries(), unstored, was_heard=not unstored)
    for failure in delivery.failures:
        click.echo(f"Note: {failure}", err=True)
    if given["strict_history"] and (run.failures or unstored):
        raise DqError("No verdict: the run could not be stored, and --strict-history is set.")
    if given["strict_notifications"] and has_undelivered:
        raise DqError("No verdict: an alert could not be delivered, and --strict-notifications is set.")
    if status == 0 and delivery.has_lost_findings and given["strict_notifications"] is None:
        raise DqError(
            "No one was told of a finding, as its alert could not be delivered. Mend that, or pass --no-strict-notifications."
        )
    return status


def show_dry_run(rules: tuple[str, ...], options: api.MeasureOptions) -> int:
    planned = api.measure(rules, replace(options, dry_run=True))
    click.echo(dry_run_script(planned))
    for notice in planned.notices:
        click.echo(f"Note: {notice}", err=True)
    errors = [(key, result) for key, result in planned.entries() if result.status == "error"]
    if errors:
        raise DqError(*(f"{key} [{result.rule_id}]: {result.message}" for key, result in errors))
    return 0


@click.command(cls=Command)
@click.argument("rules", nargs=-1, required=True)
@judged_options
@click.option("--dry-run", is_flag=True, help="Print the SQL and the number of scans, and measure nothing.")
def measure(rules: tuple[str, ...], dry_run: bool, **given: Any) -> int:
    """Measure RULES and report what was found.

    RULES is a Hop project or catalog folder, an ODCS, LakeLogic or Dataplex file, or a dbt project. Findings leave the
    exit status at 0; it is 2 when a rule could not be evaluated.

    \b
    dq-run measure orders.odcs.yaml --data orders.csv --format html --output report.html
    """
    if dry_run:
        return show_dry_run(rules, measure_options(given))
    with notifying(given) as notifier:
        run = run_rules(rules, measure_options(given), given)
        show_report(run.report, given)
    conclude(run, notifier, given, 2 if run.report.doubt else 0)
    if run.report.doubt:
        raise DqError(f"No verdict: {run.report.doubt}.")
    return 0


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
@option("--report", metavar="FILE", help="Judge this saved JSON report and measure nothing.")
@option(
    "--disposition",
    type=shared.Words(DISPOSITIONS),
    default="FAIL_ON_BLOCKING",
    show_default=True,
    help="Which findings close the gate.",
)
@option("--fail-on-skipped", is_flag=True, help="Also close the gate if any rule was skipped.")
@option(
    "--alert-sinks",
    default="log",
    show_default=True,
    metavar="LIST",
    help="Where findings are noted: log (stderr), ops_table (history), or both.",
)
@option(
    "--alert-on-gate-failure", is_flag=True, help="Write to ops_table also when the disposition can close the gate."
)
@judged_options
def gate(rules: tuple[str, ...], **given: Any) -> int:
    """Decide whether a load may go on.

    Measures RULES, or reads --report. Exit status: 0 the gate is open, 1 it is closed, 2 there is no trustworthy
    verdict.

    \b
    dq-run gate orders.odcs.yaml --connect postgresql://me@localhost/shop
    dq-run gate orders.odcs.yaml --data orders.csv --show-rows 5
    """
    if bool(rules) == bool(given["report"]):
        raise DqError("gate takes either RULES to measure or --report FILE. Give one of them.")
    if given["report"] and given["exclude"]:
        raise DqError("A saved report has its values already. Pass --exclude when you measure, or --no-values here.")
    return judge(rules, measure_options(given), given)


def judge(rules: tuple[str, ...], options: api.MeasureOptions, given: dict[str, Any]) -> int:
    """Measures, or reads --report; shows the report, sends the alerts, and gives the exit status."""
    listed = read_sinks(given["alert_sinks"])
    with notifying(given) as notifier:
        run = run_rules(rules, options, given) if not given["report"] else api.saved_run(given["report"], options)
        verdict = api.gate(run.report, given["disposition"], fail_on_skipped=given["fail_on_skipped"])
        show_report(run.report, given)
    sinks = verdict.sinks(listed, given["alert_on_gate_failure"])
    logged = replace(verdict, report=disclosed(run.report, Audience.RECORD, given["values"])) if sinks else verdict
    for line in [*(alert_lines(logged) if "log" in sinks else []), f"{verdict.summary}."]:
        click.echo(line, err=True)
    unstored = record_alert(run.history, options.history, verdict) if "ops_table" in sinks else None
    return conclude(run, notifier, given, verdict.exit_status, unstored)
