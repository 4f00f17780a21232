"""A JSON report that an earlier run saved."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dq_runner.errors import DqError
from dq_runner.files import local_copy, read_json
from dq_runner.formats.validation import problems
from dq_runner.model.report import FORMAT_VERSION, Report


def read_document(address: str) -> Mapping[str, Any]:
    return read_json(local_copy(address), max_bytes=2**30)


def report_in(document: Mapping[str, Any], address: str) -> Report:
    if document.get("format_version") != FORMAT_VERSION:
        raise DqError(
            f"{address}: is not a dq report of format_version {FORMAT_VERSION}. "
            "Write one with `dq-run measure --format json`, or upgrade dq."
        )
    try:
        report = TypeAdapter(Report).validate_python(document)
    except ValidationError as error:
        raise DqError(*problems(error, address)) from None
    if report.results and document.get("status") != report.status:
        raise DqError(
            f"{address}: its status is {document.get('status')}, but its results add up to {report.status}. "
            "It has been edited or cut short; measure again."
        )
    return report
