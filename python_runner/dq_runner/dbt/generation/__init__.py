"""Writes subjects into a dbt project as tests, leaving the user's own files as they are."""

from collections.abc import Sequence

from dq_runner.connections import MEMORY
from dq_runner.dbt.generation import nodes, project_files
from dq_runner.dbt.generation.layout import MARK, Layout
from dq_runner.dbt.generation.portable import portable
from dq_runner.dbt.project import Project
from dq_runner.errors import DqError
from dq_runner.files import read_text, write_text
from dq_runner.macros.host import open_host
from dq_runner.macros.sql_guard import guarded
from dq_runner.model.rules import Subject


def generate(subjects: Sequence[Subject], project: Project) -> list[str]:
    """Gives a line for each thing done. Nothing is written unless every rule and file is in order."""
    subjects = portable(subjects)
    _check(subjects)
    layout = Layout.read(project)
    files = nodes.files(subjects, layout)
    taken = [path for path in files if path.exists() and MARK not in read_text(path)]
    if taken:
        raise DqError(*(f"{path}: was not written by dq, and is kept. Move it, then generate again." for path in taken))
    # A subject moves between YAML and SQL tests when the user starts or stops declaring its table.
    stale = [
        path for subject in subjects for path in nodes.paths(subject, layout) if path in layout.generated - files.keys()
    ]
    edits = project_files.selectors(layout) | project_files.project(layout)
    package_entry, notes = project_files.package_entry(layout)
    for path, text in (files | edits | package_entry).items():
        write_text(path, text, replace=True)
    for path in stale:
        path.unlink()
    notes += project_files.install_package(layout)
    left = sorted(layout.generated - files.keys() - set(stale))
    notes += [f"Left {path}, from an earlier run. Delete it if its rules are no longer wanted." for path in left]
    notes += [
        f"{subject.key} is tested as {call}. Check that this is {subject.schema}.{subject.table} in every target."
        for subject in subjects
        if subject.schema and (call := layout.existing(subject)) and not layout.has_schema_of(subject)
    ]
    if len({subject.connection for subject in subjects}) > 1:
        notes.append("The rules name several connections, but dbt will read every table through its target.")
    return [f"Wrote {path}" for path in files | edits | package_entry] + notes


def _check(subjects: Sequence[Subject]) -> None:
    if not subjects:
        raise DqError("Nothing was selected: there is no enabled rule within the scope given.")
    problems = [subject.error for subject in subjects if subject.error]
    problems += [
        f"{subject.key}: has no table for dbt to test. Load it into one, and name that with --table."
        for subject in subjects
        if not subject.error and (subject.data or not subject.table)
    ]
    with open_host(MEMORY) as host:
        for subject in subjects:
            checked = host.macros.read_rules([guarded(rule, host.engine.name).entry() for rule in subject.rules])
            problems += [
                f"{rule.origin or subject.key} [{read['id']}]: {problem}"
                for rule, read in zip(subject.rules, checked, strict=True)
                for problem in read["problems"]
                if problem != subject.error
            ]
    if problems:
        raise DqError(*dict.fromkeys(problems))
