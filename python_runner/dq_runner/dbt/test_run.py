"""The steps of testing a dbt project: route each test, measure, and hand the rest to dbt."""

import uuid
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

from dq_runner.dbt.builds import Build
from dq_runner.dbt.configuration import Configuration
from dq_runner.dbt.delegation import Briefing, check_in_dbt, run_in_dbt
from dq_runner.dbt.freshness import LeftSource, check_sources
from dq_runner.dbt.hooks import active_hooks
from dq_runner.dbt.manifest import Node, is_dq_test
from dq_runner.dbt.measurement import Measurer, RuleSettings
from dq_runner.dbt.offline import offline_macros
from dq_runner.dbt.outcomes import Freshness, Outcome
from dq_runner.dbt.parser import Parsed
from dq_runner.dbt.project import target_of
from dq_runner.dbt.renderer import Renderer
from dq_runner.dbt.reports import ProjectReport, Reporter
from dq_runner.dbt.routes import LeftToDbt, Queried, Route, Router, RuleTest, Scanned
from dq_runner.engines import engine_named
from dq_runner.engines.borrowed import BORROWED
from dq_runner.errors import DqError
from dq_runner.limits import budget, time_limits
from dq_runner.macros.host import MacroHost, open_host
from dq_runner.wording import counted


@dataclass(frozen=True, slots=True)
class Testing:
    parsed: Parsed
    rules: RuleSettings
    hook_settings: Mapping[str, str | None]
    """The run's id, environment and so on, in case the package's hook has to store it."""
    progress: Callable[[str], None]
    borrow: Callable[[bool], MacroHost] | None = None
    """Gives a host on a connection of dbt's, in UTC or not, in place of the runner's own."""

    @property
    def can_borrow(self) -> bool:
        return self.parsed.settings.target.get("type") in BORROWED

    @property
    def reason_to_run_within_dbt(self) -> str | None:
        """Hooks come before and after all tests and see all results, and only dbt can stop at the first failure."""
        manifest, settings = self.parsed.manifest, self.parsed.settings
        if settings.is_set("fail_fast"):
            return "runs under --fail-fast"
        engine = engine_named(manifest.metadata.get("adapter_type") or "")
        hooks = active_hooks(manifest, Renderer(manifest, settings, engine)) if manifest.hooks else []
        return f"may matter to the hook {hooks[0]['name']}, which runs only within dbt" if hooks else None

    @property
    def reason_to_leave_all(self) -> str | None:
        if self.rules.past.get("dbt_stores"):
            return "is stored in a history that only dbt can reach"
        return "runs under --empty or --sample" if self.parsed.settings.builds_some_rows else None

    def run(self, tests: Sequence[Node]) -> list[Outcome]:
        """The outcome of each test, in the order given."""
        with self.time_limit():
            return self.inspect(self._run(tests)) if tests else []

    def check_freshness(self, sources: Sequence[Node]) -> list[Freshness]:
        with self.time_limit(), self.connected() if sources else nullcontext() as host:
            found: list[Freshness | LeftSource]
            if self.rules.past.get("dbt_stores") or not isinstance(host, MacroHost):
                found = [LeftSource(one, "needs a database that dq cannot open itself") for one in sources]
            else:
                found = list(check_sources(self.parsed, sources, host, self._threads(host), dry_run=self.rules.dry_run))
        checked, left = (
            [one for one in found if isinstance(one, Freshness)],
            [one for one in found if isinstance(one, LeftSource)],
        )
        if self.rules.dry_run or not left:
            return checked + [
                Freshness(one.source, "skip", message=f"It is left to dbt, since it {one.reason}.") for one in left
            ]
        # If dbt stores the run, its tests have taken the run's id.
        settings = {**self.hook_settings, "run_id": str(uuid.uuid4())}
        return checked + check_in_dbt(self.parsed, [one.source for one in left], self._briefing((), {}, settings))

    def report(
        self,
        reporter: Reporter,
        outcomes: Sequence[Outcome],
        checked: Sequence[Freshness],
        builds: Sequence[Build] = (),
    ) -> ProjectReport:
        """The runner's own connection says where the tables are, as it does for a rule file. The results stand without it."""
        project, was_open = self.parsed.project, any(outcome.way != "dbt" for outcome in outcomes)
        with self.connected() as host, suppress(DqError):
            if isinstance(host, MacroHost):
                was_open = True
                return reporter.report(outcomes, checked, builds, host.macros, offline_macros(project, locates=False))
        offline = offline_macros(project, locates=not was_open)
        return reporter.report(outcomes, checked, builds, offline, offline)

    def time_limit(self) -> AbstractContextManager[Any]:
        return statement_limit(self.parsed.settings)

    def _threads(self, host: MacroHost) -> int:
        if self.borrow:
            return 1
        return self.parsed.project.threads or int(host.connection.settings.get("threads") or 4)

    def inspect(self, outcomes: list[Outcome]) -> list[Outcome]:
        """Asks the database what dbt does not tell: the rows behind a finding, and whether a policy hid any."""
        wanted = [one for one in outcomes if _needs_inspection(one)]
        with self.connected() if wanted else nullcontext() as host:
            if not isinstance(host, MacroHost):
                return outcomes

            def inspection_of(outcome: Outcome) -> Mapping[str, Any] | None:
                key = self.parsed.manifest.tested(outcome.test)["unique_id"]
                past = {**self.rules.past, **self.rules.past.get("subjects", {}).get(key, {})}
                if host.engine.obstacle(outcome.sql or ""):
                    return None
                macros, graph = host.in_transaction, self.parsed.manifest.graph()
                return macros.inspect_test(outcome.test, outcome.for_inspection, graph, macros.needs_state(past))

            found = {
                wanted[position].test["unique_id"]: inspection
                for position, inspection in host.each(inspection_of, wanted, self._threads(host))
                if not isinstance(inspection, DqError)
            }
        return [replace(one, inspection=found.get(one.test["unique_id"], one.inspection)) for one in outcomes]

    def _run(self, tests: Sequence[Node]) -> list[Outcome]:
        with self.connected() as host:
            routes = self._plan(tests, host)
        measured, left = self.measure(routes)
        by_id = {outcome.test["unique_id"]: outcome for outcome in (*measured, *self._delegate(left))}
        return [by_id[test["unique_id"]] for test in tests]

    @contextmanager
    def connected(self, *, in_utc: bool = False) -> Iterator[MacroHost | DqError]:
        """The target, or why the runner cannot open it. It is closed again before dbt starts, which may need its file."""
        if self.borrow:
            yield self.borrow(in_utc)
            return
        with ExitStack() as stack:
            host: MacroHost | DqError
            try:
                if not (target := target_of(self.parsed.project)).can_keep_tables:
                    raise DqError("its tables exist only while dbt runs")
                host = stack.enter_context(open_host(target, in_utc=in_utc))
            except DqError as error:
                host = error
            yield host

    def _plan(self, tests: Sequence[Node], host: MacroHost | DqError) -> list[Route]:
        if isinstance(host, DqError):
            return [_unreachable(test, host) for test in tests]
        if reason := self.reason_to_leave_all or (not self.can_borrow and self.reason_to_run_within_dbt):
            return [LeftToDbt(test, reason) for test in tests]
        return Router(self.parsed, host.engine).plan(tests, host)

    def measure(self, routes: Sequence[Route]) -> tuple[list[Outcome], list[LeftToDbt]]:
        outcomes, left = [], [route for route in routes if isinstance(route, LeftToDbt)]
        for found in self._run_in_their_zones([route for route in routes if not isinstance(route, LeftToDbt)]):
            if isinstance(found, LeftToDbt):
                left.append(found)
            elif reason := self._needs_second_opinion(found):
                left.append(LeftToDbt(found.test, reason))
            else:
                outcomes.append(found)
        return outcomes, left

    def _run_in_their_zones(self, routes: list[Scanned | RuleTest | Queried]) -> list[Outcome | LeftToDbt]:
        """dq's rules are judged in UTC and other tests in the session's zone, so they share a scan only if that is UTC."""
        results: list[Outcome | LeftToDbt] = []
        for in_utc in (False, True):
            with self.connected(in_utc=in_utc) if routes else nullcontext() as host:
                if not isinstance(host, MacroHost):
                    return results + [_unreachable(route.test, host) for route in routes if host]
                takes_rules = in_utc or host.engine.session_is_in_utc()
                host.engine.end_transaction()
                now = [route for route in routes if takes_rules or not isinstance(route, RuleTest)]
                routes = [route for route in routes if not takes_rules and isinstance(route, RuleTest)]
                for found in Measurer(host, self.parsed.manifest, self.rules, self._threads(host)).run(now):
                    self.progress(found.test["name"])
                    results.append(found)
        return results

    def _needs_second_opinion(self, outcome: Outcome) -> str | None:
        settings = self.parsed.settings
        if outcome.status == "warn" and (settings.is_set("warn_error") or settings.is_set("warn_error_options")):
            return "warns, which dbt's flags may turn into a failure"
        if outcome.status == "error" and outcome.record and settings.defers:
            return "may read a deferred table"
        return None

    def _delegate(self, left: Sequence[LeftToDbt]) -> list[Outcome]:
        if self.rules.dry_run or not left:
            return [
                Outcome(one.test, "dbt", "skip", message=f"It is left to dbt, since it {one.reason}.") for one in left
            ]
        tests = [route.test for route in left]
        return run_in_dbt(self.parsed, tests, self.briefing_for(tests))

    def briefing_for(self, tests: Sequence[Node]) -> Briefing:
        rule_tests = [test for test in tests if is_dq_test(test)]
        keys = {self.parsed.manifest.tested(test)["unique_id"] for test in tests}
        has_own_keys = any("subject" in str(test.get("test_metadata") or test["raw_code"]) for test in rule_tests)
        variables = self._profile_variables() | budget().variables() if rule_tests else {}
        return self._briefing(None if has_own_keys else keys, variables, self.hook_settings)

    def _briefing(
        self, keys: Collection[str] | None, variables: Mapping[str, Any], settings: Mapping[str, str | None]
    ) -> Briefing:
        """With what history knows of the subjects that have these `keys`, or of all."""
        known = {key: one for key, one in self.rules.past.get("subjects", {}).items() if keys is None or key in keys}
        past = {"dbt_stores": False, **self.rules.past, "subjects": known}
        return Briefing(past, variables, settings if past["dbt_stores"] else {})

    def _profile_variables(self) -> dict[str, Any]:
        profile = self.rules.profile
        asked = {
            "dq_profile": profile["full"],
            "dq_profile_values": profile["values"],
            "dq_profile_exclude": list(profile["exclude"]),
        }
        return {
            name: value
            for name, value in asked.items()
            if value and value != self.parsed.settings.package_variable(name)
        }


def statement_limit(settings: Configuration) -> AbstractContextManager[Any]:
    stated = settings.package_variable("dq_statement_timeout")
    return time_limits(statement_seconds=budget().statement_seconds or (float(stated) if stated else None))


def _needs_inspection(outcome: Outcome) -> bool:
    if outcome.record or outcome.inspection or outcome.test["resource_type"] != "test":
        return False
    return outcome.status in ("warn", "fail") or (outcome.status == "pass" and outcome.hides_rows is None)


def _unreachable(test: Node, error: DqError) -> LeftToDbt:
    return LeftToDbt(test, f"reads a database that dq cannot open itself ({' '.join(str(error).split()).rstrip('.')})")


def summary(outcomes: Sequence[Outcome], *, is_dry_run: bool) -> str:
    ways = Counter(outcome.way for outcome in outcomes)
    each = f"{ways['scan']} in their table's shared scan, {ways['query']} in queries of their own, {ways['dbt']} in dbt"
    why = " --dry-run says why." if not is_dry_run and ways["scan"] < len(outcomes) else ""
    return f"{counted(len(outcomes), 'test')}: {each}.{why}"
