"""Custom rules for the engines soda and greatExpectations, which are left to those tools' readers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dq_runner.formats.checks import Table
from dq_runner.formats.entries import Entry, bare_key
from dq_runner.formats.odcs.elements import Element
from dq_runner.model.rules import DeclaredColumn, Rule
from dq_runner.settings.options import ReadOptions


@dataclass(frozen=True, slots=True)
class OtherTools:
    table: Table
    options: ReadOptions
    schema: str | None
    """The table's, if the contract names one."""

    def runs(self, engine: str) -> bool:
        return bare_key(engine) in ("soda", "sodacl", "greatexpectations", "gx")

    def with_own_columns(
        self, declared: Mapping[str, DeclaredColumn], rules: Sequence[Rule]
    ) -> dict[str, DeclaredColumn]:
        """The contract's own types count, and the tools' patterns see a file's text."""
        theirs = [rule for rule in rules if rule.citation and rule.citation.type == "custom" and rule.citation.metric]
        found = dict(declared)
        for name, column in self.table.declared_columns(theirs).items():
            found[name] = replace(found.get(name, column), is_judged_as_written=column.is_judged_as_written)
        return found

    def read(self, implementation: Any, entry: Entry, rule: Rule, element: Element) -> list[Rule]:
        from dq_runner.formats.great_expectations import suite
        from dq_runner.formats.soda import embedded

        if element.obstacle:
            raise entry.problem(element.obstacle)
        if bare_key(entry.need("engine")).startswith("soda"):
            names = (element.table.name, element.table.physical_name.replace('"', "").rpartition(".")[2])
            schemas = [self.schema.lower()] if self.schema else ["public", "main"]
            return embedded.read(implementation, entry, rule, self.table, names, schemas, self.options)
        expectation = Entry(implementation, entry.file, entry.line, "`implementation`")
        cited = rule.citation and replace(rule.citation, metric=expectation.label("type", "expectation_type"))
        severity = rule.severity if entry.has("severity") else suite.severity_of(expectation)
        rule = replace(rule, citation=cited, severity=severity)
        return suite.read_expectation(expectation, rule, self.table, suite.given_parameters(self.options))
