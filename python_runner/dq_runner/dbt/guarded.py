"""Tests a project while its own dbt is running, over the connections that the guard lends.

That is how a model is tested before its commit, and how a project's hooks get to see every test.
"""

import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from dq_runner.dbt import failing_rows
from dq_runner.dbt.builds import Build
from dq_runner.dbt.delegation import outcome_of, run_in_dbt, with_table_rows
from dq_runner.dbt.guard_link import Ask, serving
from dq_runner.dbt.manifest import Node
from dq_runner.dbt.offline import offline_macros
from dq_runner.dbt.outcomes import Outcome
from dq_runner.dbt.processes import Finished
from dq_runner.dbt.project import target_of
from dq_runner.dbt.reports import Reporter
from dq_runner.dbt.routes import LeftToDbt, Route, Router, stores_failures
from dq_runner.dbt.run_results import message_of
from dq_runner.dbt.test_run import Testing
from dq_runner.engines import engine_of
from dq_runner.engines.borrowed import BORROWED
from dq_runner.errors import DqError
from dq_runner.limits import budget
from dq_runner.macros.host import MacroHost
from dq_runner.model.report import Result, SubjectReport
from dq_runner.model.verdict import closes_gate


@dataclass(frozen=True, slots=True)
class Gated:
    """What the guard did with one model."""

    tests: Sequence[str]
    """Those that ran before its commit."""
    gap: str | None
    """Why readers may have seen rows that were not tested."""
    hold: Mapping[str, Any] | None = None
    """If it was held back, as its result in run_results.json says so."""


class GuardedTests:
    def __init__(self, steps: Testing, reporter: Reporter, disposition: str | None = None) -> None:
        """With a `disposition`, dbt sees a test as failed if, and only if, it closes the gate."""
        self._steps, self._reporter, self._disposition = steps, reporter, disposition
        self._parsed, self._manifest = steps.parsed, steps.parsed.manifest
        self._planning = threading.Lock()
        self._outcomes: dict[str, Outcome] = {}
        self.has_started = False
        self.gaps: dict[str, str | None] = {}
        """Why each model cannot be held back. None if it can."""
        self.gated: dict[str, Gated] = {}
        self.notices: list[str] = []

    @contextmanager
    def served(self) -> Iterator[dict[str, str]]:
        """Gives the environment variables for dbt. They are empty on an engine that the guard does not know."""
        with self._steps.time_limit():
            if not self._steps.can_borrow:
                yield {}
                return
            with serving(lambda request, ask, named: getattr(self, f"_on_{request}")(ask, **named)) as variables:
                yield variables

    def run(self, tests: Sequence[Node]) -> list[Outcome]:
        """Within one `dbt test`. If the guard does not start, dbt runs every test itself."""
        with self.served() as variables:
            briefing = replace(self._steps.briefing_for(tests), guard=variables, has_guard=lambda: self.has_started)
            return self._steps.inspect(self.completed(run_in_dbt(self._parsed, tests, briefing)))

    def completed(self, from_dbt: Sequence[Outcome]) -> list[Outcome]:
        """The outcomes that dbt has reported, with what was found here while the tests ran."""

        def complete(reported: Outcome) -> Outcome:
            own = self._outcomes.get(reported.test["unique_id"], reported)
            return replace(own, record=reported.record or own.record) if own.way == "dbt" else own

        return [complete(outcome) for outcome in from_dbt]

    def unreported(self, reported: Collection[str]) -> tuple[list[Outcome], list[Build]]:
        """A dbt that is interrupted leaves out of its results what had not ended, and some of what had."""
        outcomes = [one for key, one in self._outcomes.items() if key not in reported]
        builds = [
            Build(key, "held back", **gated.hold)
            if (gated := self.gated.get(key)) and gated.hold
            else Build(key, "built" if gated and gated.tests else "skipped")
            for key in self.gaps
            if key not in reported
        ]
        ended = {test for gated in self.gated.values() for test in gated.tests}
        return [one for one in outcomes if one.test["unique_id"] in ended], builds

    # The guard's requests.

    def _on_start(self, ask: Ask, tests: Sequence[str], gaps: dict[str, str | None]) -> dict[str, Any]:
        self.has_started, self.gaps = True, gaps
        if unknown := [key for key in tests if key not in self._manifest.nodes]:
            raise DqError(f"the test {unknown[0]} was added after the project was read. Run the command again.")
        nodes = {key: self._manifest.nodes[key] for key in tests}
        return {
            "tested": {key: self._manifest.tested(test)["unique_id"] for key, test in nodes.items()},
            "storing": [key for key, test in nodes.items() if stores_failures(test, self._parsed)],
            "seconds": budget().statement_seconds,
        }

    def _on_measure(self, ask: Ask, tests: Sequence[str], runs_all: bool) -> dict[str, dict[str, Any]]:
        steps = self._over(ask)
        outcomes, left = steps.measure(self._plan([self._manifest.nodes[key] for key in tests], steps))
        for route in left if runs_all else ():
            result = ask("run_test", key=route.test["unique_id"], seconds=budget().seconds_left())
            outcomes.append(self._from_dbt(result))
        return self._judge(outcomes, steps, is_last_chance=runs_all)

    def _on_judge(self, ask: Ask, result: Mapping[str, Any]) -> dict[str, Any]:
        return self._judge([self._from_dbt(result)], self._over(ask), is_last_chance=False)[result["unique_id"]]

    def _on_forget(self, ask: Ask, key: str) -> None:
        """dbt is about to run the test itself."""
        self._outcomes.pop(key, None)

    def _on_built(self, ask: Ask, key: str, **found: Any) -> None:
        self.gated[key] = Gated(**found)

    def _on_note(self, ask: Ask, text: str) -> None:
        self.notices.append(text)

    # Measuring and judging.

    def _over(self, ask: Ask) -> Testing:
        target, hosts = self._target, dict[bool, MacroHost]()

        def host(in_utc: bool) -> MacroHost:
            if in_utc not in hosts:
                hosts[in_utc] = MacroHost(BORROWED[target.engine](target, partial(ask, "execute"), in_utc))
            return hosts[in_utc]

        return replace(self._steps, borrow=host)

    @cached_property
    def _target(self) -> Any:
        return target_of(self._parsed.project)

    @cached_property
    def _router(self) -> Router:
        return Router(self._parsed, engine_of(self._target), is_within_dbt=True)

    @cached_property
    def _offline(self) -> Any:
        return offline_macros(self._parsed.project, locates=False)

    def _plan(self, tests: Sequence[Node], steps: Testing) -> list[Route]:
        if reason := steps.reason_to_leave_all:
            return [LeftToDbt(test, reason) for test in tests]
        with self._planning, steps.connected() as host:
            assert isinstance(host, MacroHost)
            return self._router.plan(tests, host)

    def _from_dbt(self, result: Mapping[str, Any]) -> Outcome:
        test = self._manifest.nodes.get(result["unique_id"]) or self._manifest.unit_tests[result["unique_id"]]
        record = result["record"] if result["status"] != "error" and (result["record"] or {}).get("results") else None
        reported = {name: result[name] for name in result if name != "record"}
        return with_table_rows(outcome_of(test, reported, record, Finished(0, "")), self._manifest)

    def _judge(self, outcomes: list[Outcome], steps: Testing, *, is_last_chance: bool) -> dict[str, dict[str, Any]]:
        """A finding gets its record now, so that the report says what was decided. `is_last_chance` if the rows may go."""
        with steps.connected() as host:
            assert isinstance(host, MacroHost)
            outcomes = [self._with_record(one, host) for one in steps.inspect(outcomes)]
            blocking = {one.test["unique_id"] for one in outcomes if self._blocks(one)}
            if blocking and is_last_chance:
                outcomes = [self._with_rows(one, host) for one in outcomes]
        self._outcomes.update({one.test["unique_id"]: one for one in outcomes})
        return {one.test["unique_id"]: self._for_dbt(one, one.test["unique_id"] in blocking) for one in outcomes}

    def _with_record(self, outcome: Outcome, host: MacroHost) -> Outcome:
        if outcome.status == "pass" and not (outcome.hides_rows or (outcome.inspection or {}).get("hides_rows")):
            return outcome
        return replace(outcome, record=self._reporter.test_record(outcome, host.macros, self._offline))

    def _blocks(self, outcome: Outcome) -> bool:
        if self._disposition is None or outcome.status == "error":
            return outcome.status in ("fail", "error")
        return any(closes_gate(result, self._disposition) for result in _results_of(outcome))

    def _with_rows(self, outcome: Outcome, host: MacroHost) -> Outcome:
        rules, results = self._steps.rules, _results_of(outcome)
        if not (outcome.record and (rules.show_rows or rules.explain) and any(one.is_finding for one in results)):
            return outcome
        record, hidden = outcome.record, list(rules.profile["exclude"])
        subject = SubjectReport(record["subject"], record["row_count"], results, table=record["table"])
        with suppress(DqError):  # a verdict stands without them
            if rules.show_rows:
                subject = failing_rows.with_failing_rows(subject, host, rules.show_rows, rules.key, hidden)
            if rules.explain:
                subject = failing_rows.with_explanations(subject, host, hidden, self._steps.parsed.manifest)
        shown = [
            {**found, "failing_rows": result.failing_rows, "explanation": result.explanation}
            for found, result in zip(record["results"], subject.results, strict=True)
        ]
        return replace(outcome, record={**record, "results": shown})

    def _for_dbt(self, outcome: Outcome, blocks: bool) -> dict[str, Any]:
        status: str = outcome.status
        if status != "error":
            status = "fail" if blocks else "warn" if status in ("fail", "warn") else "pass"
        return {
            "status": status,
            "failures": 0 if status == "pass" else outcome.failures,
            "message": message_of(outcome),
            "sql": outcome.sql,
            "seconds": outcome.seconds,
        }


def _results_of(outcome: Outcome) -> tuple[Result, ...]:
    fields = Result.__slots__
    found = outcome.record["results"] if outcome.record else ()
    return tuple(Result(**{name: value for name, value in one.items() if name in fields}) for one in found)
