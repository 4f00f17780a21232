"""The dbt projects among the rules, and the settings that their vars give, which the runner heeds as the package does."""

import re
import threading
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from dq_runner.dbt.configuration import Configuration
from dq_runner.dbt.parser import Parsed, parse
from dq_runner.dbt.project import Project
from dq_runner.engines.profiles import dbt_variable
from dq_runner.errors import DqError
from dq_runner.settings.options import MeasureOptions
from dq_runner.settings.resolver import with_dbt_vars


def project_at(folder: Path, options: MeasureOptions) -> Project:
    if options.data:
        raise DqError(f"{folder}: --data does not apply to a dbt project. Read files through the plugin.")
    if options.where or options.table:
        raise DqError(f"{folder}: --where and --table do not apply to a dbt project. Use dbt's config `where`.")
    if options.less.incremental or options.less.sample:
        raise DqError(f"{folder}: --sample and --incremental are for rule files. A dq test takes `incremental`.")
    for name in (name for name in options.profile.exclude if re.match(r"[+@]|\d*\+?[a-z_.]+:|.*\+\d*$", name)):
        raise DqError(f"--exclude takes a column, and '{name}' is a selection of dbt's. Give it as --exclude-nodes.")
    of_dbt = options.dbt
    if (of_dbt.select or of_dbt.selector) and not of_dbt.state and (state := dbt_variable("state")):
        of_dbt = replace(of_dbt, state=Path(state))
    # The `connect` of a dq.yml is for that file's own tables.
    connections = (
        replace(options.connections, given={}) if options.caller.is_from_file("connect") else options.connections
    )
    return Project(folder, connections, {**options.read.variables, **of_dbt.variables}, options.threads, of_dbt)


def parse_projects(folders: Sequence[Path], options: MeasureOptions) -> list[Parsed]:
    if not folders:
        wanted = options.dbt
        chosen = {
            "select": wanted.select,
            "exclude_nodes": wanted.exclude,
            "selector": wanted.selector,
            "manifest": wanted.manifest,
        }
        if wanted.freshness and not options.caller.is_ambient("freshness"):
            raise DqError("--freshness is for the sources of a dbt project. In a rule file, write a FRESHNESS rule.")
        for name in (name for name, value in chosen.items() if value and not options.caller.is_ambient(name)):
            raise DqError(f"--{name.replace('_', '-')} is for a dbt project. Narrow rule files with --subject.")
        return []
    if not options.dbt.manifest:  # dbt takes seconds to start, in which the next step can be imported
        threading.Thread(target=import_module, args=["dq_runner.dbt.test_run"]).start()
    from dq_runner.dbt.state import with_changed_vars

    parsed = [parse(project_at(folder, options)) for folder in folders]
    for name in (name for one in parsed for name in one.unmatched_excludes if options.show_rows or options.explain):
        raise DqError(f"--exclude-nodes {name} matches nothing in the project. To hide a column, use --exclude-column.")
    return [with_changed_vars(one) if one.project.options.state and not options.dbt.builds else one for one in parsed]


def with_project_vars(options: MeasureOptions, projects: Sequence[Project]) -> MeasureOptions:
    return with_dbt_vars(options, Configuration(projects[0]).package_variable) if projects else options


def keeps_own_history(project: Configuration, options: MeasureOptions) -> bool:
    """A project that keeps history under plain dbt keeps it here too, unless told not to, or given another history."""
    is_refused = "persist" in options.caller.sources and not options.history.persist
    return project.is_on("dq_history") and not (is_refused or options.history.connection or options.history.found)


def with_project_history(options: MeasureOptions, project: Configuration) -> MeasureOptions:
    history, given = replace(options.history, persist=True), options.caller.sources
    if "no_create_history" not in given and str(project.package_variable("dq_create_history")).lower() == "false":
        history = replace(history, create=False)
    if "publish" not in given and project.is_on("dq_publish"):
        history = replace(history, publish=True)
    if "values" not in given and (project.is_on("dq_values") or project.is_on("dq_profile_values")):
        history = replace(history, keep_values=True)
    return replace(options, history=history)


def hidden_by(project: Configuration) -> list[str]:
    """The columns that a project hides."""
    value = project.package_variable("dq_profile_exclude")
    return value if isinstance(value, list) else [value] if value else []
