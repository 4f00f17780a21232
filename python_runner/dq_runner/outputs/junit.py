"""The report as JUnit XML: a suite for each subject, a case for each rule. A warning passes, with its words."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from dq_runner.model.report import Report, Result, SubjectReport
from dq_runner.outputs.builds import outcome

_TAGS = {"fail": "failure", "error": "error", "skip": "skipped"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _counts(results: Sequence[Result]) -> dict[str, str]:
    statuses: list[str] = [result.status for result in results]
    counted = {"failures": "fail", "errors": "error", "skipped": "skip"}
    return {"tests": str(len(results))} | {name: str(statuses.count(status)) for name, status in counted.items()}


def _case(suite: ElementTree.Element, subject: SubjectReport, result: Result, name: str) -> None:
    case = ElementTree.SubElement(suite, "testcase", classname=subject.key, name=name)
    # Few CI servers show a suite's properties, so each failure says what became of the model.
    summary = subject.build_summary if result.is_finding or result.status == "error" else None
    message = f"{result.wording} ({outcome(subject)})" if summary else result.wording
    query = result.failed_rows_sql if result.is_finding else None
    details = "\n\n".join(filter(None, [result.wording, summary, result.description, query]))
    if result.status in _TAGS:
        element = ElementTree.SubElement(case, _TAGS[result.status], message=message)
        if result.status != "skip":
            element.set("type", result.type)
            element.text = details
    else:
        ElementTree.SubElement(case, "system-out").text = (
            f"{result.severity}: {details}" if result.is_finding else details
        )


def render(report: Report) -> str:
    root = ElementTree.Element("testsuites", {"name": "dq"} | _counts(report.results))
    for subject in report.subjects:
        about = {"name": subject.key, "time": f"{subject.seconds or 0:.3f}"}
        about |= {"timestamp": report.started_at[:19]} if report.started_at else {}
        suite = ElementTree.SubElement(root, "testsuite", about | _counts(subject.results))
        properties = ElementTree.SubElement(suite, "properties")
        facts = {"run_id": report.run_id, "row_count": subject.row_count, "sample_percent": subject.sample_percent}
        facts |= {"build": subject.build, "build_summary": subject.build_summary}
        for name, value in facts.items():
            if value is not None:
                ElementTree.SubElement(properties, "property", name=name, value=str(value))
        ids = [result.rule_id for result in subject.results]
        for result in subject.results:  # CI servers merge cases of one name
            _case(suite, subject, result, result.rule_id + f" ({result.field})" * (ids.count(result.rule_id) > 1))
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + _NOT_XML.sub(" ", ElementTree.tostring(root, "unicode")) + "\n"
