"""Turns tests' outcomes into the subjects of a report, by the macros that the package's hook uses too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dq_runner.dbt.builds import Build, with_builds
from dq_runner.dbt.compiled_files import with_macros
from dq_runner.dbt.outcomes import Freshness, Outcome
from dq_runner.dbt.parser import Parsed
from dq_runner.macros.calls import MacroCalls
from dq_runner.macros.host import without_database
from dq_runner.model.report import Inventory, Result, SubjectReport


@dataclass(frozen=True, slots=True)
class ProjectReport:
    subjects: Sequence[SubjectReport] = ()
    unmeasured: Sequence[SubjectReport] = ()
    inventory: Inventory | None = None
    """What the project holds, if the run was a full one."""

    @property
    def untested_models(self) -> list[str]:
        """Those without a data test, in a run that has listed them."""
        return sorted(
            subject.key
            for subject in (*self.subjects, *self.unmeasured)
            if subject.omitted_rules == () and all(result.type == "DBT_UNIT_TEST" for result in subject.results)
        )


@dataclass(frozen=True, slots=True)
class Reporter:
    parsed: Parsed
    past: Mapping[str, Any]
    hides_columns: bool
    has_versions: bool
    """Whether to ask for each table's version, which only history has a use for."""

    def report(
        self,
        outcomes: Sequence[Outcome],
        checked: Sequence[Freshness],
        builds: Sequence[Build],
        macros: MacroCalls,
        offline: MacroCalls,
    ) -> ProjectReport:
        """`macros` say where the tables are. The `offline` ones read what a test's SQL alone tells of its rows."""
        manifest, settings = self.parsed.manifest, self.parsed.settings
        records = {one.test["unique_id"]: self.test_record(one, macros, offline) for one in outcomes}
        records |= {one.source["unique_id"]: self._freshness_record(one, macros) for one in checked}
        statements: dict[str, dict[str, None]] = {}
        planned = [(one.test, one.statements) for one in outcomes] + [(one.source, one.statements) for one in checked]
        for node, own in planned:
            statements.setdefault(records[node["unique_id"]]["subject"], {}).update(dict.fromkeys(own))
        if builds:
            records = self._build_records(builds, records, offline) | records
        is_unselected = not self.parsed.project.options.has_selection
        found = macros.project_report(
            records,
            manifest.graph(),
            manifest.project_name,
            is_unselected,
            bool(builds) or settings.is_on("dq_history"),
        )
        subjects = [
            _subject(subject, manifest.metadata.get("adapter_type"), list(statements.get(subject["key"], ())))
            for subject in macros.locate_subjects(found["subjects"], manifest.graph(), self.has_versions)
        ]
        subjects = with_builds(subjects, builds, records, manifest)
        return ProjectReport(
            [subject for subject in subjects if subject.results],
            [subject for subject in subjects if not subject.results],
            found["inventory"] and Inventory(**{part: tuple(listed) for part, listed in found["inventory"].items()}),
        )

    def _past_of(self, key: str) -> dict[str, Any]:
        return {"acks": {}, **self.past, **self.past.get("subjects", {}).get(key, {})}

    def test_record(self, outcome: Outcome, macros: MacroCalls, offline: MacroCalls) -> Mapping[str, Any]:
        if outcome.record:
            return outcome.record
        manifest, test = self.parsed.manifest, outcome.test
        tested = manifest.tested(test)
        if outcome.sql or outcome.way == "dbt":  # otherwise dq's own query, which never defers, gave no verdict
            tested = macros.as_read_by(outcome.sql, tested)
        is_from_dbt = outcome.dbt_result is not None and outcome.status == "error"
        found = {name: getattr(outcome, name) for name in ("status", "failures", "evaluated_rows", "failed_rows_sql")}
        written = with_macros(test, manifest) if is_from_dbt else test
        found["message"] = macros.dbt_error_without_values(outcome.message, written) if is_from_dbt else outcome.message
        found["detail"] = outcome.message if outcome.dbt_result and not self.hides_columns else None
        found["at_fault"] = outcome.at_fault
        found["inspection"] = outcome.inspection or offline.inspect_test(
            test, outcome.for_inspection, manifest.graph(), False
        )
        past = self._past_of(tested["unique_id"])
        record = macros.other_test_record(test, tested, found, past, manifest.repeated_test_names)
        return {**record, "row_count": outcome.row_count, "hides_rows": outcome.hides_rows}

    def _build_records(self, builds: Sequence[Build], checks: Mapping[str, Any], macros: MacroCalls) -> dict[str, Any]:
        """Those of the models, and of the tables whose earlier results these builds have outdated."""
        manifest, command = self.parsed.manifest, "dq-run build" if self.parsed.project.options.builds else "dbt build"
        records = {
            one.key: macros.build_record(manifest.nodes[one.key], one.state, one.message, command, self.hides_columns)
            for one in builds
        }
        return macros.outdated_records(records, checks, manifest.graph()) | records

    def _freshness_record(self, checked: Freshness, macros: MacroCalls) -> Mapping[str, Any]:
        outcome = {"status": checked.status, "age": checked.age, "message": checked.message}
        return macros.freshness_record(checked.source, outcome, self._past_of(checked.source["unique_id"]))


def _subject(found: Mapping[str, Any], engine: str | None, statements: list[str]) -> SubjectReport:
    as_tuples: dict[str, Any] = {name: tuple(value) for name, value in found.items() if isinstance(value, list)}
    results = tuple(Result(**one) for one in found["results"])
    return SubjectReport(**{**found, **as_tuples, "results": results}, engine=engine, statements=statements or None)


def with_selected_results(subject: SubjectReport, selected: SubjectReport) -> SubjectReport:
    """`selected` is the subject with only the results that filters such as --id keep. The tests of the others count as
    not run, and so does a test that keeps only some of its results."""
    kept = {id(result) for result in selected.results}
    left_out = {result.rule_key for result in subject.results if result.rule_key and id(result) not in kept}
    results = [
        replace(result, rule_key=without_database().partial_key(result.rule_key))
        if result.rule_key and result.rule_key in left_out
        else result
        for result in selected.results
    ]
    omitted = None if subject.omitted_rules is None else tuple(sorted({*subject.omitted_rules, *left_out}))
    return replace(selected, results=tuple(results), omitted_rules=omitted, has_all_rules=False, rule_keys=None)
