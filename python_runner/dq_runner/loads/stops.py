"""The reasons for which a split writes nothing although it could."""

from dataclasses import replace

from dq_runner.errors import DqError
from dq_runner.loads.plans import Plan
from dq_runner.model.report import Report, Result, Split
from dq_runner.model.rules import DATASET, Pipeline, Subject
from dq_runner.model.verdict import Verdict


class GateClosed(DqError):
    """Ends the transaction with nothing written. `rule_id` names a finding that no rule has reported."""

    def __init__(self, reason: str, rule_id: str | None = None) -> None:
        super().__init__(reason)
        self.rule_id = rule_id


def judge_counts(subject: Subject, outcome: Split, plan: Plan) -> None:
    options = plan.options
    good, bad, stated = outcome.good_rows, outcome.quarantined_rows, (subject.pipeline or Pipeline()).quarantine
    if bad and options.max_share is not None and bad / (good + bad) > options.max_share:
        raise GateClosed(
            f"{100 * bad / (good + bad):.4g}% of the rows are bad, and the limit is {100 * options.max_share:.4g}%"
        )
    if bad and (stated.fail_on_quarantine or not stated.enabled):
        setting = "fail_on_quarantine" if stated.enabled else "quarantine.enabled: false"
        raise GateClosed(f"there are bad rows, and the contract has {setting}")


def refuse_emptying(outcome: Split, plan: Plan) -> None:
    if outcome.good and plan.places["good"].mode == "overwrite" and not (outcome.good_rows or plan.options.allow_empty):
        raise GateClosed(
            f"no row is good, so {outcome.good} would be emptied. Pass --allow-empty if that is meant", "load_empty"
        )


def without_table_rules(run: Report, row_rules: list[str]) -> Report:
    """A rule such as "at least 100 rows" is about a whole load, and says nothing of the few rows that a release reads."""
    (measured,) = run.subjects
    reason = "a release reads only quarantined rows, so a rule about the whole table does not apply"
    results = tuple(
        one
        if one.rule_id in row_rules or one.status in ("error", "skip")
        else Result(one.rule_id, one.type, one.field, one.severity, one.dimension, "skip", message=reason)
        for one in measured.results
    )
    return replace(run, subjects=(replace(measured, results=results),))


def judge_table_rules(subject: Subject, run: Report, row_rules: list[str], disposition: str) -> None:
    """A rule about the whole table sets no row aside, so all that it can do is stop the split."""
    (measured,) = run.subjects
    of_all = {rule.id for rule in subject.rules if rule.stage >= DATASET}
    if aborting := [one.rule_id for one in measured.results if one.status == "fail" and one.rule_id in of_all]:
        raise GateClosed(f"{', '.join(aborting)} failed, and the contract has fail_pipeline_on_dataset_error")
    broken = [
        result.rule_id
        for result in measured.results
        if result.is_finding and result.rule_id not in row_rules
        if not Verdict(replace(run, subjects=(replace(measured, results=(result,)),)), disposition)
    ]
    if broken:
        raise GateClosed(f"{', '.join(broken)} failed, and the disposition is {disposition}")
