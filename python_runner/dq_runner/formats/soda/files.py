"""Tells SodaCL from a contract, and makes subjects of what either has."""

from dataclasses import replace
from pathlib import Path

from dq_runner.formats.contracts import as_source, fingerprint, with_unique_ids
from dq_runner.formats.documents import read_mapping
from dq_runner.formats.entries import Entry
from dq_runner.formats.soda import contract, sodacl
from dq_runner.formats.source import RuleSource
from dq_runner.model.rules import Contract
from dq_runner.settings.options import ReadOptions


def read(path: Path, options: ReadOptions) -> RuleSource:
    document, notices = read_mapping(path), list[str]()
    top = Entry(document, path)
    is_contract = sodacl.is_contract(top)
    subjects = [contract.read(top, options, notices)] if is_contract else sodacl.read(top, options, notices)
    origin = Contract("Soda" if is_contract else "SodaCL", str(path), fingerprint(document), top.label("dataset"))
    subjects = [replace(with_unique_ids([one])[0], origin=str(path), contract=origin) for one in subjects]
    if not subjects:
        notices.append(f"{path}: has no check to run.")
    return as_source(subjects, options, notices, renames=False)
