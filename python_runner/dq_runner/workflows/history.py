"""The commands under `history`. Each finds the history from `history`, or from the rules as a run would."""

from dq_runner.errors import DqError
from dq_runner.history import decisions, past_runs
from dq_runner.history.decisions import Finding, Kind
from dq_runner.history.store import HistoryStore
from dq_runner.macros.calls import Row
from dq_runner.model.report import Report
from dq_runner.settings.commands import DecisionOptions, RunListOptions
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.command import Addresses, addresses_in, command, project_here
from dq_runner.workflows.steps.conclusions import present
from dq_runner.workflows.steps.work import history_of

__all__ = ["history_accept", "history_ack", "history_list", "history_prune", "history_retire", "history_show"]


@command
def history_list(rules: Addresses = (), *, options: RunListOptions) -> list[Row]:
    """The stored runs, newest first."""
    filters = {
        "subject": options.subject,
        "load_id": options.load_id,
        "lifecycle": options.lifecycle,
        "environment": options.history.environment,
    }
    wanted = {column: value for column, value in filters.items() if value}
    return past_runs.list_runs(_history(rules, options), wanted, options.limit)


@command
def history_show(rules: Addresses = (), *, options: DecisionOptions) -> Report:
    """A stored run as a report."""
    return present(past_runs.show_run(_history(rules, options), options.run or "latest"), options)


@command
def history_ack(rules: Addresses = (), *, options: DecisionOptions) -> Row:
    """Acknowledges a finding, or revokes that. Gives the result or the acknowledgement that it was about.

    Its key `all` lists each of them, since the findings of one monitor are decided together.
    """
    kind: Kind = "revoke" if options.revoke else "ack"
    return decisions.decide(
        _history(rules, options), kind, _finding(options), options.comment, options.expires, options.by
    )


@command
def history_accept(rules: Addresses = (), *, options: DecisionOptions) -> Row:
    """Lets a value that failed against history join the baseline. Gives its result, with `all` as `history_ack` does."""
    kind: Kind = "restart" if options.restart else "accept"
    return decisions.decide(_history(rules, options), kind, _finding(options), options.comment, by=options.by)


def _history(rules: Addresses, options: MeasureOptions) -> HistoryStore:
    """Where nothing names a database, it is that of the current folder's dbt project."""
    is_named = options.history.connection or options.connections.given or options.connections.has_dbt_default
    return history_of(addresses_in(rules or (not is_named and project_here())), options)


def _finding(options: DecisionOptions) -> Finding:
    return Finding(options.rule, options.subject, options.field, options.run, options.series, options.table_key)


@command
def history_retire(rules: Addresses = (), *, options: DecisionOptions) -> str:
    """Takes `subject`, or the tables at `table_key`, out of the scores and open findings. Gives what it retired."""
    if not (options.subject or options.table_key):
        raise DqError("--subject is missing. Name the subject to retire, or with --table-key a table or a database.")
    history = _history(rules, options)
    return decisions.retire(history, options.subject, options.comment, options.by, options.table_key)


@command
def history_prune(rules: Addresses = (), *, options: DecisionOptions) -> int:
    """Counts the old runs, and with `yes` removes them."""
    history = _history(rules, options)
    return past_runs.prune(history, options.older_than, options.keep, options.history.environment, remove=options.yes)
