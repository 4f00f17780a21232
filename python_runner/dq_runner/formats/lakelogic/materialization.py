"""The keys of a contract that say what is written, and who is told. Each is applied by `split`, or refused there."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.formats.contracts import beside
from dq_runner.formats.entries import Entry, bare_key
from dq_runner.formats.lakelogic.masks import copies_of
from dq_runner.formats.source import Notification
from dq_runner.model.rules import Mask, Materialization, Step

_MODES = ("append", "overwrite", "merge")
_MASKS = ("hash", "redact", "partial", "nullify")
_APPLIED = ("strategy", "location", "target_path", "path", "table", "format", "description")
_OF_THE_TARGET = ("partition_by", "cluster_by", "table_properties", "compaction")
_LINEAGE = {
    "file": ("capture_source_path", "source_column_name", "_lakelogic_source"),
    "time": ("capture_timestamp", "timestamp_column_name", "_lakelogic_processed_at"),
    "run": ("capture_run_id", "run_id_column_name", "_lakelogic_run_id"),
}
"""For each thing that a row may record: the key that turns it off, the key that names its column, and its usual name."""
_EVOLUTION = {"strict": "stop", "compatible": "add", "allow": "add", "append": "add", "merge": "add"}
_UNKNOWN_FIELDS = {"allow": "allow", "drop": "drop", "quarantine": "stop"}


def _cannot(entry: Entry, key: str, advice: str = "Remove it") -> str:
    value = entry.get(key)
    shown = f"{key}: {str(value).lower() if value is True else value}" if isinstance(value, str | bool) else key
    return f"{entry.place(key)}: split cannot apply `{shown}`, so nothing was written. {advice}."


def _word(entry: Entry, key: str) -> str:
    return (entry.label(key) or "").strip().lower()


def read_materialization(
    top: Entry, fields: Sequence[Entry], steps: Sequence[Step], fill: Callable[[str], str]
) -> Materialization:
    """`fill` puts in the values of variables."""
    own, server, source, lineage = map(top.child, ("materialization", "server", "source", "lineage"))
    policy = top.child("schema_policy") if top.get("schema_policy") else server.child("schema_policy")
    refusals = [_cannot(top, key) for key in ("logic", "external_logic") if top.get(key)]
    known = set(map(bare_key, (*_APPLIED, *_OF_THE_TARGET)))
    refusals += [_cannot(own, key) for key, value in own.map.items() if value and bare_key(key) not in known]
    refusals += [
        _cannot(entry, key) for entry, key in ((server, "cast_to_string"), (source, "flatten_nested")) if entry.get(key)
    ]
    refusals += [
        _cannot(one, key)
        for one in fields
        for key in ("pii_vault", "default", "generated")
        if one.get(key) not in (None, False)
    ]
    for entry, key, allowed in (
        (own, "strategy", _MODES),
        (policy, "evolution", _EVOLUTION),
        (policy, "unknown_fields", _UNKNOWN_FIELDS),
        (source, "load_mode", ("full", "incremental")),
        *((one, "masking", _MASKS) for one in fields),
    ):
        if _word(entry, key) not in ("", *allowed):
            refusals.append(_cannot(entry, key, f"Use one of {', '.join(allowed)}"))
    salt = os.environ.get("LAKELOGIC_PII_SALT", "")
    masks = {
        one.need("name"): Mask(_word(one, "masking"), one.label("masking_format"), salt)
        for one in fields
        if _word(one, "masking")
    }
    harmless = {one.need("name").lower() for one in fields if one.get("pii") is False}
    try:
        copies = {name: field for name, field in copies_of(masks, steps).items() if name not in harmless}
    except DqError as error:
        copies = {"*": ""}
        refusals.append(f"{top.file}: {error}")
    target = fill(own.label("target_path", "path", "location") or "")
    target = f"table:{fill(str(own.label('table')))}" if own.get("table") else target
    target_refusals = [
        _cannot(own, key, "Remove it, or pass --good") for key in _OF_THE_TARGET if target and own.get(key)
    ]
    target_refusals += [
        f"{own.place()}: its target needs --var {name}=..., or pass --good."
        for name in re.findall(r"\{(\w+)\}", target)
    ]
    return Materialization(
        write_mode=_word(own, "strategy") or "append",
        target=target if target.startswith("table:") else beside(Path(str(top.file)), target) if target else None,
        format=own.label("format"),
        masks=masks,
        copies=copies,
        provenance={
            lineage.label(naming) or usual: what
            for what, (switch, naming, usual) in _LINEAGE.items()
            if lineage.get("enabled") is True and lineage.get(switch) is not False
        },
        on_drift=_EVOLUTION.get(_word(policy, "evolution")),
        undeclared=_UNKNOWN_FIELDS.get(_word(policy, "unknown_fields"), "allow"),
        notices=tuple(_notices(top, fields, list(masks))),
        refusals=tuple(refusals),
        target_refusals=tuple(target_refusals),
        source_refusals=(_cannot(source, "load_mode", "Name the new rows with --data or --where"),)
        if _word(source, "load_mode") == "incremental"
        else (),
    )


def _notices(top: Entry, fields: Sequence[Entry], masked: Sequence[str]) -> list[str]:
    notices, after = [], top.child("server").child("post_ingestion")
    if masked:
        notices.append(
            f"The good rows have {', '.join(masked)} masked. The quarantine holds the clear text, so restrict who can read it."
        )
    personal = [one.need("name") for one in fields if any(one.get(key) is True for key in ("pii", "phi", "sensitive"))]
    if clear := [name for name in personal if name not in masked]:
        notices.append(
            f"{top.file}: {', '.join(clear)} is marked as sensitive but has no `masking`, so it is written in the clear."
        )
    if _word(after, "action") not in ("", "retain"):
        notices.append(f"{after.place('action')}: `post_ingestion` is not applied. dq leaves its input where it is.")
    return notices


def read_notifications(key: str, quarantine: Entry) -> list[Notification]:
    """A target is an address, or `env:NAME` or `${NAME}` for a variable that holds one."""
    found = []
    is_on = quarantine.flag("enabled", True) and quarantine.flag("notifications_enabled", True)
    for entry in quarantine.children("notifications") if is_on else ():
        events = {name.lower() for name in entry.names("on_events")} or {"quarantine", "failure"}
        on_error = bool(events & {"failure", "dataset_rule_failed"})
        on_findings = bool(events & {"quarantine", "dataset_quality_check", "schema_drift"})
        for written in entry.names("target", "targets", "url", "to", "channel"):
            variable = re.fullmatch(r"env:(\w+)|\$\{(?:ENV:)?(\w+)\}", written)
            target = os.environ.get(variable[1] or variable[2], "") if variable else written
            is_mail = "@" in target and "://" not in target
            if _word(entry, "type") == "webhook":
                target = re.sub(r"^http(s?)://", r"json\1://", target)
            problem = (
                None
                if is_mail or "://" in target
                else f"{entry.place()}: its target is not set to an address, so no alert was sent."
            )
            emails, addresses = ((target,), ()) if is_mail else ((), () if problem else (target,))
            found.append(
                Notification(
                    (key,),
                    emails,
                    on_error=on_error,
                    addresses=addresses,
                    on_findings=on_findings,
                    is_for_loads=True,
                    problem=problem,
                )
            )
    return found
