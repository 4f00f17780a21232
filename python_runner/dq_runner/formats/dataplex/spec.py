"""Reads a spec, bare or inside a data scan, into a subject for each document of the file."""

import re
from dataclasses import replace
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.formats.contracts import as_source, fingerprint, misplaced, unreadable
from dq_runner.formats.dataplex.expectations import read_rule
from dq_runner.formats.dataplex.rule_filter import RuleFilter
from dq_runner.formats.documents import read_documents
from dq_runner.formats.entries import Entry
from dq_runner.formats.source import Notification, RuleSource
from dq_runner.model.rules import Contract, ForeignSql, Subject, TableName, mapped_table
from dq_runner.settings.options import ReadOptions

_SPEC = ("rules", "rowFilter", "samplingPercent", "postScanActions", "filter")
_CLOUD_ONLY = ("catalogPublishingEnabled", "enableCatalogBasedRules")
_SCAN = (
    "name uid taskId displayName description labels state createTime updateTime executionSpec executionStatus type "
    "dataQualityResult dataProfileSpec executionIdentity"
)
_TRIGGERS = ("recipients", "scoreThresholdTrigger", "jobFailureTrigger", "jobEndTrigger")


def read(path: Path, options: ReadOptions) -> RuleSource:
    subjects, notices, notifications = list[Subject](), list[str](), list[Notification]()
    documents = [Entry(document, path, what="a spec") for document in read_documents(path)]
    for number, scan in enumerate(documents, 1):
        is_bare = any(scan.has(key) for key in _SPEC)
        slips = [] if is_bare else scan.sift(_SCAN.split(), ("dataQualitySpec", "data", *_SPEC), notices)
        spec = scan if is_bare else scan.child("dataQualitySpec")
        lost = [unreadable("spec", "", slip) for slip in slips]
        lost = lost or misplaced(
            scan, ["rules"], spec.items("rules"), ["dataQualityResult"], "into the spec's one list"
        )
        if not spec.map and not lost:
            notices.append(f"{scan.place()}: this document has no `dataQualitySpec`, so nothing of it was run.")
            continue
        key = f"dataplex/{path.stem}" + (f"/{number}" if len(documents) > 1 else "")
        subject = _subject(key, scan, spec, options, notices)
        subjects.append(replace(subject, rules=(*subject.rules, *lost)))
        notifications += _notifications(key, spec.child("postScanActions"), notices)
    return as_source(subjects, options, notices, notifications)


def _subject(key: str, scan: Entry, spec: Entry, options: ReadOptions, notices: list[str]) -> Subject:
    if slips := spec.sift([*_CLOUD_ONLY, *([*_SCAN.split(), "data"] if spec is scan else [])], _SPEC, notices):
        raise DqError(*slips)
    percent = spec.number("samplingPercent") or 100
    if not 0 < percent <= 100:
        raise spec.problem("`samplingPercent` must be from 0 to 100", "samplingPercent")
    if field := scan.child("executionSpec").label("field"):
        notices.append(
            f"{scan.place('executionSpec')}: the scan is incremental on {field}; the spec alone reads all rows."
        )
    chosen = RuleFilter(spec)
    rules = [
        read_rule(item, line, index, spec.file, chosen, notices)
        for index, (item, line) in enumerate(spec.items("rules"))
    ]
    if spec.flag(key_name := "enableCatalogBasedRules"):
        problem = spec.problem(
            "dq cannot read the rules in Google's catalog. List them under `rules` instead", key_name
        )
        rules.append(unreadable("catalog_rules", key_name, problem))
    table = _table(scan.child("data"), options)
    name = scan.label("name", "displayName")
    return Subject(
        key=key,
        rules=tuple(rules),
        database=table.database,
        schema=table.schema,
        table=table.name or None,
        origin=str(spec.file),
        sample=percent if percent < 100 else None,
        asset=table.name or None,
        scope_covers_every_rule=True,
        contract=Contract("Dataplex", str(spec.file), fingerprint(scan.map), name, scan.label("displayName")),
        sql=ForeignSql("bigquery", table_names=options.table_names, where=spec.text("rowFilter")),
    )


def _table(data: Entry, options: ReadOptions) -> TableName:
    resource = data.text("resource", "entity") or ""
    if found := re.search(r"projects/([^/]+)/(?:datasets|.*zones)/([^/]+)/(?:tables|entities)/([^/]+)", resource):
        return mapped_table(found.groups(), options.table_names)
    return TableName(None, None, "")


def _notifications(key: str, actions: Entry, notices: list[str]) -> list[Notification]:
    actions.only(("bigqueryExport", "notificationReport"))
    if actions.get("bigqueryExport"):
        notices.append(
            f"{actions.place('bigqueryExport')}: results are not exported to BigQuery; --persist keeps them."
        )
    if not (report := actions.child("notificationReport").only(_TRIGGERS)).map:
        return []
    trigger = report.child("scoreThresholdTrigger").only(["scoreThreshold"])
    score = trigger.number("scoreThreshold")
    if score is not None and not 0 <= score <= 100:
        raise trigger.problem("`scoreThreshold` must be from 0 to 100", "scoreThreshold")
    emails = report.child("recipients").only(["emails"]).names("emails")
    return [Notification((key,), emails, score, report.has("jobFailureTrigger"), report.has("jobEndTrigger"))]
