"""What history keeps of a run's variables, so that the console can tell whether it would run the same rules.

With another value, or with its default, a variable makes another rule, whose pass would end the finding. Values may be
secrets, so history gets only their names, and a digest of the rules that they gave.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.files import read_text
from dq_runner.model.rules import Subject
from dq_runner.model.run_settings import RunSettings
from dq_runner.settings.options import MeasureOptions


def given_variables(options: MeasureOptions) -> set[str]:
    return {*options.read.variables, *options.dbt.variables}


def settings_of_files(subjects: Sequence[Subject], options: MeasureOptions) -> dict[str, RunSettings]:
    """By key, for the subjects that have a rule file of their own. Hop's take no default over the environment."""
    files = {subject.contract.source for subject in subjects if subject.contract}
    exported = {file: _exported_variables(Path(file)) for file in files}
    return {
        subject.key: replace(
            _digests(subject), variables=sorted(given_variables(options) | exported[subject.contract.source])
        )
        for subject in subjects
        if subject.contract
    }


def _exported_variables(file: Path) -> set[str]:
    uses = re.findall(r"\$\{(.*?)\}", read_text(file)) if file.is_file() else []
    return {name for use in uses for name in re.findall(r"\w+", use) if name in os.environ}


def _digests(subject: Subject) -> RunSettings:
    if not subject.contract:
        return RunSettings()
    rules = sorted(rule.fingerprint(is_exact=True) for rule in (*subject.rules, *subject.omitted_rules))
    filled = hashlib.sha256(repr((rules, subject.where)).encode()).hexdigest()
    return RunSettings(file_digest=subject.contract.fingerprint[-10:], rules_digest=filled[:10])


def refuse_other_variables(subject: Subject, earlier: RunSettings, options: MeasureOptions) -> None:
    """While the file is as it was, its rules must be too. Once it has been edited, only the names can be compared."""
    now = _digests(subject)
    if not (now.file_digest and now.file_digest == earlier.file_digest):
        given = given_variables(options) | (set(os.environ) if subject.contract else set())
        refuse_lacking(subject.key, set(earlier.variables) - given, "--var")
    elif now.rules_digest != earlier.rules_digest:
        names = f" ({', '.join(earlier.variables)})" if earlier.variables else ""
        raise DqError(
            f"{subject.key} last ran with other variables{names} or options, which gave it other rules. "
            "Start the console with the same --var, environment and --map-table."
        )


def refuse_lacking(key: str, names: Iterable[str], option: str) -> None:
    if lacking := ", ".join(sorted(names)):
        raise DqError(f"{key} last ran with the variables {lacking}. Start the console with the same {option}.")
