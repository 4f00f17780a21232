"""Decides how each test runs: in its table's shared scan, as a query of its own, or in dbt.

Whatever cannot be shown to come out as it would in dbt is left to dbt.
"""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from dq_runner.dbt.command import is_runners_own
from dq_runner.dbt.counts import Formula, formula_of
from dq_runner.dbt.manifest import Node, holds_rules, is_rule
from dq_runner.dbt.materialization import read_materialization
from dq_runner.dbt.parser import Parsed
from dq_runner.dbt.relations import Relation
from dq_runner.dbt.renderer import RULES_MARK, Rendered, Renderer
from dq_runner.engines import Engine
from dq_runner.macros.host import MacroHost
from dq_runner.macros.sources import sources
from dq_runner.macros.templates import NeedsDbt, with_leaves

_THRESHOLD = re.compile(r"\s*(=|!=|<>|<=|>=|<|>)\s*(\d+(?:\.\d+)?)\s*")
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_STANDARD_WORDS = frozenset(
    """all and any as between by else exists filter from having in join not on or over select then union using values when where
    count sum min max avg stddev stddev_samp stddev_pop bool_and bool_or row_number rank lag lead coalesce nullif cast
    decimal numeric varchar length lower upper trim abs round extract regexp_matches""".split()  # noqa: SIM905
)
"""What may stand before a parenthesis and means the same in every version of an engine."""


@dataclass(frozen=True, slots=True)
class Scanned:
    """A test whose count comes from the shared scan of `table`."""

    test: Node
    rendered: Rendered
    table: str
    formula: Formula
    if_failing: str | None = None
    """Why dbt has to run the test again if it has failures, if so."""


@dataclass(frozen=True, slots=True)
class RuleTest:
    """One of dq's own tests, which the macros measure in the shared scan of `table`."""

    test: Node
    rendered: Rendered
    table: str
    where: str | None
    arguments: Mapping[str, Any]
    rule_sets: Any
    if_failing: str | None = None


@dataclass(frozen=True, slots=True)
class Queried:
    """A test whose SQL runs as it is, over the runner's connection."""

    test: Node
    rendered: Rendered
    reason: str
    if_failing: str | None = None


@dataclass(frozen=True, slots=True)
class LeftToDbt:
    test: Node
    reason: str
    """It completes "The test ..."."""


Route = Scanned | RuleTest | Queried | LeftToDbt


def meets_threshold(count: int, threshold: str) -> bool:
    """Whether `count` meets a `warn_if` or `error_if` of a test that shares a scan."""
    ((comparison, limit),) = _THRESHOLD.findall(threshold)
    return _OPERATORS[comparison](count, Decimal(limit))


class Router:
    def __init__(self, parsed: Parsed, engine: Engine, *, is_within_dbt: bool = False) -> None:
        """With `is_within_dbt`, the tests are measured over dbt's own connections, and so by its version of the engine."""
        self._parsed, self._is_within_dbt = parsed, is_within_dbt
        materialization = read_materialization(parsed, engine)
        self._for_all = (
            "runs under --favor-state" if parsed.settings.is_set("favor_state") else materialization.obstacle
        )
        self._for_rules, self._if_failing = _rules_obstacle(parsed), materialization.keeps_failures
        is_embedded = engine.connection.file is not None and not is_within_dbt
        self._may_differ = is_embedded and not is_runners_own(parsed.project.options.program)
        self._renderer = Renderer(parsed.manifest, parsed.settings, engine)

    def plan(self, tests: Sequence[Node], host: MacroHost) -> list[Route]:
        """`host` has the tables as the tests are to see them. One thread at a time may call this.

        A table's columns are read on the calling thread's connection, whose transaction is left open.
        """
        with self._renderer.reading(host):
            routes = [self._route(test, host.engine) for test in tests]
        return [one if isinstance(one, LeftToDbt) else replace(one, if_failing=self._if_failing) for one in routes]

    def _route(self, test: Node, engine: Engine) -> Route:
        for_rules = self._for_rules
        if reason := self._for_all or _config_obstacle(test, self._parsed, engine) or (holds_rules(test) and for_rules):
            return LeftToDbt(test, reason)
        try:
            rendered = self._renderer.arguments(test) if is_rule(test) else self._renderer.test(test)
            if reason := engine.obstacle(" from ".join((rendered.query, *rendered.tables))):
                return LeftToDbt(test, reason)
            if not (is_rule(test) or rendered.rule_type):
                if self._may_differ and (reason := version_obstacle(rendered.query)):
                    return LeftToDbt(test, reason)
                return _sql_test(test, rendered, engine)
            return LeftToDbt(test, for_rules) if for_rules else rule_test(test, rendered, self._renderer)
        except NeedsDbt as needs:
            return LeftToDbt(test, str(needs))


def version_obstacle(sql: str) -> str | None:
    """An embedded engine is a library of whichever program opens the file, and its rarer functions change between versions."""
    unusual = [name for name in re.findall(r"(\w+)\s*\(", sql.lower()) if name not in _STANDARD_WORDS]
    return f"calls {unusual[0]}, and the project's dbt may use another version of the engine" if unusual else None


def _rules_obstacle(parsed: Parsed) -> str | None:
    """The runner measures with its own copy of the macros, so the project must not have replaced any of them."""
    own, is_like_dbt_test = sources(), parsed.project.options.all_tests
    overriding = {parsed.manifest.project_name, *parsed.settings.dispatch_order("dq")} - {"dq"}
    for macro in parsed.manifest.macros.values():
        name, package = macro["name"], macro["package_name"]
        if package in overriding and "__" in name and f"default__{name.partition('__')[2]}" in own:
            return f"uses {package}'s own {name}"
        if is_like_dbt_test and package == "dq" and name in own and own[name].split() != macro["macro_sql"].split():
            return "comes from another version of the dq package than the runner's"
    return None


def _config_obstacle(test: Node, parsed: Parsed, engine: Engine) -> str | None:
    if test["resource_type"] == "unit_test":
        return "is a unit test"
    if stores_failures(test, parsed):
        return "stores its failures"
    for name, key in engine.session_configs.items():
        if test["config"].get(name) not in (None, engine.connection.settings.get(key)):
            return f"has a {name} of its own"
    return "has a sql_header" if test["config"].get("sql_header") else None


def stores_failures(test: Node, parsed: Parsed) -> bool:
    stores = test["config"].get("store_failures")
    return bool(stores or (stores is None and parsed.settings.is_set("store_failures")))


def _sql_test(test: Node, rendered: Rendered, engine: Engine) -> Scanned | Queried:
    config, tables = test["config"], rendered.tables_in_sql
    if "".join(config["fail_calc"].lower().split()) != "count(*)":
        return Queried(test, rendered, "has a fail_calc of its own")
    if not all(_THRESHOLD.fullmatch(config[key]) for key in ("warn_if", "error_if")):
        return Queried(test, rendered, "has a threshold that is not a plain comparison")
    if not (config.get("limit") is None or (isinstance(config["limit"], int) and config["limit"] >= 0)):
        return Queried(test, rendered, "has a limit that is not a plain number")
    if rendered.columns and not tables:
        return Queried(test, rendered, "checks a table's columns, and reads no row")
    if len(tables) != 1 or not engine.sql_dialect:
        return Queried(test, rendered, "does not read exactly one table, once")
    formula = formula_of(rendered.sql, table := tables.pop(), engine.sql_dialect)
    return Queried(test, rendered, formula) if isinstance(formula, str) else Scanned(test, rendered, table, formula)


def rule_test(test: Node, rendered: Rendered, renderer: Renderer) -> RuleTest:
    if rendered.rule_type and rendered.sql.strip() != RULES_MARK:
        raise NeedsDbt("has SQL of its own around a dq test")
    rendered.rule_type = rendered.rule_type or test["test_metadata"]["name"].upper()
    rule_sets = renderer.rule_sets(test, rendered)
    arguments = {"column_name": None} | with_leaves(rendered.arguments, Relation, str)
    source = str(arguments.pop("model"))
    for table in rendered.tables:
        wrapped = re.fullmatch(
            rf"\s*\(select \* from {re.escape(table)} where (.*)\) dbt_subquery\s*", source, re.DOTALL
        )
        if wrapped or source.strip() == table:
            return RuleTest(test, rendered, table, wrapped[1] if wrapped else None, arguments, rule_sets)
    raise NeedsDbt("reads its table through the project's own get_where_subquery or ref")
