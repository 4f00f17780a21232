"""The monitors of a dbt project's tables. They are measured as a rule file's are, and kept under the project's subjects."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from dq_runner.dbt.manifest import Node
from dq_runner.dbt.monitors import column_in, holds_monitor, row_key, rules_of, selected_tables, stated_time
from dq_runner.dbt.parser import Parsed
from dq_runner.dbt.project import target_of
from dq_runner.dbt.relation_names import table_named
from dq_runner.dbt.renderer import Renderer
from dq_runner.dbt.test_run import statement_limit
from dq_runner.engines import engine_named
from dq_runner.errors import DqError
from dq_runner.formats.dq.entries import PLACE, as_rules, plain_value
from dq_runner.formats.source import RuleSource
from dq_runner.macros.host import open_host, without_database
from dq_runner.macros.templates import NeedsDbt
from dq_runner.model.report import Report, Result, SubjectReport
from dq_runner.model.rules import Rule, Subject
from dq_runner.model.run_settings import RunSettings
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.monitoring.exclusions import without_excluded
from dq_runner.workflows.monitoring.rules import stated_overrides, with_default_monitor
from dq_runner.workflows.monitoring.tables import only_monitors
from dq_runner.workflows.steps.earlier_settings import as_earlier
from dq_runner.workflows.steps.measurement import measure_tables
from dq_runner.workflows.steps.project_settings import hidden_by
from dq_runner.workflows.steps.records import Run, begin, finish
from dq_runner.workflows.steps.work import work_on

_Note = Callable[[list[str]], None]


@dataclass(frozen=True, slots=True)
class _Watched:
    node: Node
    subject: Subject
    tests: Mapping[str, str]
    """By a rule's id, the unique id of the test that holds it."""
    whole_tests: frozenset[str] = frozenset()
    """Those of them that are run whole and as they are written, and so count as run."""


def watch_project(parsed: Parsed, options: MeasureOptions) -> Run:
    notices = list(parsed.notices)
    watched = _watched(parsed, options, notices.extend)
    if not watched:
        advice = "`dbt ls` shows what a selection takes in."
        raise DqError(f"There is nothing to monitor: no table of {parsed.project.folder} is left. {advice}", *notices)
    subjects, target = tuple(as_earlier(one.subject, options) for one in watched), target_of(parsed.project)
    work = replace(
        work_on([], options, [parsed]),
        sources=[RuleSource(subjects, notices=tuple(notices))],
        located=[(subject, target) for subject in subjects],
    )
    report, past = begin(work)
    past["dbt_stores"] = False  # no dbt runs, so a history that dq cannot reach is a failure to store the run
    with statement_limit(parsed.settings):
        report = measure_tables(report, work, past)
    return finish(_as_of_project(report, watched, parsed, work.options), work, past)


def _watched(parsed: Parsed, options: MeasureOptions, note: _Note) -> list[_Watched]:
    manifest, hidden = parsed.manifest, tuple(hidden_by(parsed.settings))
    tests: dict[str, list[Node]] = {}
    for test in manifest.data_tests.values():
        tests.setdefault(manifest.tested(test)["unique_id"], []).append(test)
    nodes = list(filter(None, map(manifest.table, options.earlier))) if options.earlier else selected_tables(parsed)
    tables = [table for node in nodes if (table := _table_of(node, hidden, note))]
    tables, of_patterns = without_excluded(tables, options.monitor.excluded_tables)
    note(of_patterns)
    renderer = Renderer(manifest, parsed.settings, engine_named(manifest.metadata.get("adapter_type") or ""))
    watched = list[_Watched]()
    for table in tables:
        node, own = manifest.nodes.get(table.key) or manifest.sources[table.key], tests.get(table.key, [])
        if monitors := list(filter(holds_monitor, own)):
            watched += _by_its_tests(node, table, monitors, renderer, options, note)
        else:
            known = _known_of(node, own, options, note)
            watched.append(_Watched(node, with_default_monitor(table, options, known), {}))
    return watched


def _table_of(node: Node, hidden: tuple[str, ...], note: _Note) -> Subject | None:
    if not (name := table_named(node.get("relation_name"))):
        note([f"{node['unique_id']} is left out: it is a file or a query, and no relation."])
        return None
    return Subject(
        node["unique_id"], (), name.name, name.schema, database=name.database, asset=node["name"], masked=hidden
    )


def _known_of(node: Node, tests: Sequence[Node], options: MeasureOptions, note: _Note) -> dict[str, Any]:
    known: dict[str, Any] = {"allow_empty": True}
    if key := row_key(node, tests):
        known["key"] = key
    if stated := stated_time(node):
        if column := column_in(stated[1]):
            known["time_field"] = column
        elif not options.monitor.time_field:
            note([f"The {stated[0]} of {node['unique_id']} is an expression, so its time field is chosen by its data."])
    return known


def _by_its_tests(
    node: Node, table: Subject, tests: Sequence[Node], renderer: Renderer, options: MeasureOptions, note: _Note
) -> Iterator[_Watched]:
    """A test may name a subject of its own, and the two nodes of a generated pair hold the same rules."""
    by_subject: dict[str, dict[str, list[Rule]]] = {}
    for test in tests:
        key, rules = _rules_in(test, renderer)
        by_subject.setdefault(key or table.key, {})[test["unique_id"]] = rules
    for key, by_test in by_subject.items():
        monitors = {rule.id: (test, rule) for test, own in by_test.items() for rule in own if rule.type == "MONITOR"}
        written = replace(table, key=key, rules=tuple(rule for _, rule in monitors.values()))
        if monitors and (subject := only_monitors(written, options, note)):
            whole = frozenset(test for test, own in by_test.items() if all(rule in subject.rules for rule in own))
            yield _Watched(node, subject, {name: test for name, (test, _) in monitors.items()}, whole)


def _rules_in(test: Node, renderer: Renderer) -> tuple[str | None, list[Rule]]:
    place = test["original_file_path"]
    try:
        key, entries = rules_of(test, renderer)
    except NeedsDbt as needs:
        error = f"{place}: only dbt can run the test {test['name']}, since it {needs}. Run it with `dq-run test`."
        return None, [Rule(test["name"], "MONITOR", severity="WARNING", error=error)]
    stated = [{name: value for name, value in entry.items() if value is not None} for entry in entries]
    return key, as_rules([plain_value(entry, place) | {PLACE: place} for entry in stated])


def _as_of_project(report: Report, watched: Sequence[_Watched], parsed: Parsed, options: MeasureOptions) -> Report:
    """Tells history of the tests that were not run, and of each table's sources, as a run of some of the tests does."""
    graph = parsed.manifest.graph()
    ran = [(one.subject.key, one.node, sorted(one.whole_tests)) for one in watched]
    found = without_database().monitored_subjects(ran, graph, parsed.manifest.project_name)
    facts = {subject["key"]: subject for subject in found["subjects"]}
    with suppress(DqError), open_host(target_of(parsed.project)) as host:  # measuring has reported a failure
        host.macros.locate_subjects(list(facts.values()), graph, False)

    def with_facts(subject: SubjectReport, own: Mapping[str, Any]) -> SubjectReport:
        return replace(
            subject,
            lifecycle=options.lifecycle or own["lifecycle"],
            has_all_rules=own["has_all_rules"],
            rule_keys=own["rule_keys"],
            omitted_rules=tuple(own["omitted_rules"]),
            sources=tuple(own.get("sources", ())),
            rules_from="monitor",
            # A full run of the tests retires what it lacks of its origin, and it lacks a source that has no test.
            origin=own["origin"] if subject.key.startswith(f"model.{parsed.manifest.project_name}.") else None,
        )

    def keyed(result: Result, one: _Watched) -> Result:
        test = one.tests.get(result.rule_id)
        own_key = without_database().untested_monitor_prefix() + (result.rule_key or "")[-10:]
        return replace(result, dbt_unique_id=test, rule_key=found["test_keys"].get(test, own_key))

    def completed(subject: SubjectReport, one: _Watched) -> SubjectReport:
        results = tuple(keyed(result, one) for result in subject.results)
        overrides, monitor = (stated_overrides(options), {}) if one.tests else ({}, one.subject.rules[0].parameters)
        settings = RunSettings(is_of_monitor=True, overrides=overrides, monitor=monitor)
        return with_facts(replace(subject, results=results, settings=settings), facts[subject.key])

    subjects = [completed(subject, one) for subject, one in zip(report.subjects, watched, strict=True)]
    measured = {subject.key for subject in subjects}
    unmeasured = [
        with_facts(SubjectReport(key, None, (), table=own["table"], location=own.get("location")), own)
        for key, own in facts.items()
        if key not in measured
    ]
    return replace(report, subjects=tuple(subjects), unmeasured=tuple(unmeasured))
