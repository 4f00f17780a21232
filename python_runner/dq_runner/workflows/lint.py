"""`lint`: what is wrong with rule files, as far as that shows without their tables."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.files import local_copy, read_text
from dq_runner.formats.detection import file_in_own_format, has_tables
from dq_runner.formats.dq.json_schema import json_schema
from dq_runner.formats.source import Given
from dq_runner.macros.trials import problems_without_tables
from dq_runner.model.rules import Rule, Subject
from dq_runner.settings.commands import CommandOptions
from dq_runner.settings.values import problems_of_settings
from dq_runner.wording import counted
from dq_runner.workflows.command import Rules, command, given_or_own, listed
from dq_runner.workflows.steps.project_settings import parse_projects
from dq_runner.workflows.steps.subjects import read_sources


@command
def lint(rules: Rules = (), *, options: CommandOptions) -> str:
    """Gives a sentence on what was checked, or raises a `DqError` with all the problems."""
    if options.json_schema:
        return json.dumps(json_schema(), indent=2)
    only_settings = () if listed(rules) or options.caller.own_rules else options.caller.setting_files
    given = listed(only_settings) or given_or_own(rules, options)
    problems, subjects, notices = list[str](), list[Subject](), list[str]()
    for part in [[one] for one in given] if isinstance(given[0], str) else [given]:
        try:
            subjects += _subjects(part, options, problems, notices)
        except DqError as error:
            problems += error.problems
    problems += [subject.error for subject in subjects if subject.error]
    problems += [_placed(problem, rule, subject) for subject, rule, problem in problems_without_tables(subjects)]
    for notice in notices:
        options.caller.display.say(f"Note: {notice}")
    if problems:
        raise DqError(*sorted(dict.fromkeys(problems), key=_position))
    count = counted(sum(len(subject.rules) for subject in subjects), "rule")
    return (
        f"No problem was found in {count} on {counted(len(subjects), 'table')}."
        if subjects
        else "No problem was found."
    )


def _subjects(part: list[Given], options: CommandOptions, problems: list[str], notices: list[str]) -> Iterator[Subject]:
    """Of one address, or of a program's entries. A dbt project is left to its dbt to parse."""
    if isinstance(part[0], str) and (own := file_in_own_format(part[0])):
        problems += problems_of_settings(own)
        if not has_tables(local_copy(own)):
            return
    sources, projects = read_sources(part, replace(options, table=options.table or "rows"))
    parse_projects(projects, options)
    for source in sources:
        if not source.subjects:
            raise DqError(*source.notices or [f"{part[0]}: has no rule to run. Add one."])
        notices += source.notices
        problems += [one.problem for one in source.notifications if one.problem]
        yield from source.subjects


def _placed(problem: str, rule: Rule, subject: Subject) -> str:
    """Hop's files are read without their lines, so there the rule is looked for by its id."""
    place = rule.origin or subject.origin or subject.key
    if re.match(r".+, (line|item) \d+", problem):
        return problem
    with suppress(DqError):
        text = read_text(Path(place)) if Path(place).is_file() else ""
        if (start := text.find(json.dumps(rule.id, ensure_ascii=False))) >= 0:
            return f"{place}, line {text.count(chr(10), 0, start) + 1}: {problem.removeprefix(f'{place}: ')}"
    return problem if problem.startswith(place) else f"{place}: {problem}"


def _position(problem: str) -> tuple[str, int]:
    found = re.match(r"(.+?), (?:line|item) (\d+)", problem)
    return (found[1], int(found[2])) if found else ("", 0)
