"""Custom rules for the engines soda and greatExpectations, which are left to those tools' readers."""

from dataclasses import dataclass, replace
from typing import Any

from dq_runner.formats.checks import Table
from dq_runner.formats.entries import Entry, bare_key
from dq_runner.formats.odcs.elements import Element
from dq_runner.model.rules import Rule
from dq_runner.settings.options import ReadOptions


@dataclass(frozen=True, slots=True)
class OtherTools:
    table: Table
    options: ReadOptions

    def runs(self, engine: str) -> bool:
        return bare_key(engine) in ("soda", "sodacl", "greatexpectations", "gx")

    def read(self, implementation: Any, entry: Entry, rule: Rule, element: Element) -> list[Rule]:
        from dq_runner.formats.great_expectations import suite
        from dq_runner.formats.soda import embedded

        if element.obstacle:
            raise entry.problem(element.obstacle)
        if bare_key(entry.need("engine")).startswith("soda"):
            names = (element.table.name, element.table.physical_name.replace('"', "").rpartition(".")[2])
            return embedded.read(implementation, entry, rule, self.table, names, self.options)
        expectation = Entry(implementation, entry.file, entry.line, "`implementation`")
        cited = rule.citation and replace(rule.citation, metric=expectation.label("type", "expectation_type"))
        return suite.read_expectation(
            expectation, replace(rule, citation=cited), self.table, suite.given_parameters(self.options)
        )
