"""`generate`: rule files become a dbt project's tests."""

from dq_runner.dbt import generation
from dq_runner.dbt.project import Project
from dq_runner.errors import DqError
from dq_runner.formats.reading import refuse_unmatched
from dq_runner.formats.selection import refuse_empty
from dq_runner.settings.commands import CommandOptions
from dq_runner.workflows.command import Addresses, command, given_or_own
from dq_runner.workflows.steps.subjects import read_sources, subjects_of


@command
def generate(rules: Addresses = (), *, options: CommandOptions) -> list[str]:
    """Writes the rules into the dbt project `into`, and gives a line for each thing done."""
    sources, projects = read_sources(given_or_own(rules, options), options)
    if projects:
        raise DqError(f"{projects[0]}: is a dbt project, so its rules are dbt tests already. Give it as --into.")
    refuse_unmatched(options.read, [key for source in sources for key in source.keys])
    if not (subjects := [subject for subject, _ in subjects_of(sources, options)]):
        refuse_empty(sources, options.read.filters)
    project = Project(options.into, options.connections, options.dbt.variables, options=options.dbt)
    notes = [f"Note: {notice}" for source in sources for notice in source.notices]
    return generation.generate(subjects, project) + notes
