"""Tells the format of a RULES argument, and hands it to its reader."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from dq_runner.errors import DqError, choices
from dq_runner.files import is_remote, local_copy
from dq_runner.readers.contracts import from_address
from dq_runner.readers.documents import read_documents
from dq_runner.readers.entries import fold
from dq_runner.readers.source import ReadOptions, RuleSource

READERS = {
    "hop": "hop.catalog",
    "odcs": "odcs.contract",
    "lakelogic": "lakelogic.contract",
    "dataplex": "dataplex.spec",
}
"""Each format, and the module in this package whose `read(path, options)` reads it."""
DBT = "dbt"
"""A dbt project has no reader: dbt itself runs its tests."""
_TELLING_KEYS = {
    "odcs": {"apiversion", "schema", "slaproperties"},
    "lakelogic": {"model", "quality", "transformations"},
    "dataplex": {"rules", "dataqualityspec", "rowfilter", "samplingpercent"},
}


def detect(path: Path) -> str:
    if path.is_dir():
        return DBT if (path / "dbt_project.yml").is_file() else "hop"
    keys = {fold(key) for document in read_documents(path) if isinstance(document, dict) for key in document}
    for name, telling in _TELLING_KEYS.items():
        if keys & telling:
            return name
    raise DqError(
        f"{path}: is not a format that dq reads: it has no `apiVersion` or `schema` (ODCS), no `model` or `quality` "
        "(LakeLogic) and no `rules` (Dataplex). Check the file, or name its format with --input-format."
    )


def read_all(
    addresses: Sequence[str], options: ReadOptions, input_format: str | None = None
) -> tuple[list[RuleSource], list[Path]]:
    """The sources that were read, and the dbt projects among the addresses. All problems are raised together."""
    sources, projects, problems = [], [], list[str]()
    for address in dict.fromkeys(addresses):
        try:
            path = local_copy(address)
            if path.name in ("dbt_project.yml", "project-config.json"):
                path = path.parent
            name = input_format or detect(path)
            if name == DBT:
                projects.append(path)
                continue
            if name != "hop" and (options.groups or options.rule_sets):
                raise DqError(f"{address}: --group and --rule-set are for Hop projects. Leave them out.")
            if name != "odcs" and options.server:
                raise DqError(f"{address}: --server is for ODCS contracts. Name the database with --connect.")
            sources.append(import_module(f"{__package__}.{READERS[name]}").read(path, options))
            if is_remote(address):
                sources[-1] = from_address(sources[-1], path, address)
        except DqError as error:
            problems += error.problems
    if projects and (options.groups or options.rule_sets):
        problems.append(f"{projects[0]}: --group and --rule-set are for Hop projects. Leave them out.")
    if problems:
        raise DqError(*problems)
    return sources, projects


def refuse_unmatched(options: ReadOptions, keys: Sequence[str]) -> None:
    """A misspelt scope beside a right one would leave a table unchecked, so each must match something."""
    matched = set[str]().union(*(options.scopes_of(key) for key in keys))
    names = [*keys, *(key.rpartition("/")[2] for key in keys)]
    namespaces = {key.rpartition("/")[0] for key in keys} - {""}
    problems = [
        f"{flag} {name} matches no subject, so nothing was selected by it. {choices(name, known)}"
        for flag, given, known in (
            ("--subject", options.subjects, names),
            ("--namespace", options.namespaces, namespaces),
        )
        for name in given
        if name not in matched
    ]
    if problems:
        raise DqError(*problems)
