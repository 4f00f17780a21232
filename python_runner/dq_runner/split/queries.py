"""Has the macros write the queries that part a subject's rows."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import PurePosixPath
from typing import Any

from dq_runner.engines.types import read_type
from dq_runner.errors import DqError
from dq_runner.macro_host.host import MacroHost
from dq_runner.macro_host.requests import in_own_sql, request
from dq_runner.report import Report
from dq_runner.rules import Pipeline, Subject
from dq_runner.split.destinations import Files
from dq_runner.split.drift import Drift
from dq_runner.split.keys import MARK
from dq_runner.split.planning import Plan
from dq_runner.split.publishing import Columns


@dataclass(frozen=True, slots=True)
class Queries:
    sql: dict[str, str]
    """For the good rows, the quarantined ones, and the input's totals."""
    row_rules: list[str]
    """The ids of the rules that judge single rows."""
    columns: Columns


def plan_queries(
    subject: Subject,
    host: MacroHost,
    run: Report,
    plan: Plan,
    load_name: str | None,
    text_columns: Mapping[str, list[str]],
) -> Queries:
    pipeline, loaded = subject.pipeline or Pipeline(), subject.loaded_file
    wanted, declared = (
        pipeline.materialization,
        {name.lower(): name for name in (*subject.types, *subject.column_types)},
    )
    if loaded:  # for this connection, the subject's name now stands for the rows with their origin
        may_shuffle = pipeline.steps or any(
            rule.type in ("UNIQUE", "REFERENCES") or "select" in str(rule.parameters).lower() for rule in subject.rules
        )
        order = ", row_number() over () as dq_carried_order" if may_shuffle else ""
        host.engine.execute(
            f"create temporary view {host.engine.quote(str(subject.table))} as select *{order} from {loaded.carrying_table}"
        )
    settings: dict[str, Any] = asdict(pipeline.quarantine) | {
        "run_id": run.run_id,
        "at": run.started_at,
        "load_id": load_name or run.run_id,
        "file": subject.data and PurePosixPath(subject.data.path).name,
        "categories": {rule.id: rule.category for rule in (*subject.rules, *pipeline.screens)},
        "masks": {name.lower(): asdict(mask) for name, mask in wanted.masks.items()},
        "provenance": dict(wanted.provenance),
        "wants_provenance": plan.options.provenance,
        "as_written": _as_written(subject, plan, text_columns),
        "declared": list(declared) if wanted.undeclared == "drop" else None,
        "derived": [name for step in pipeline.steps for name in step.rename.values()],
        "once_floats": [
            name for name, kind in subject.column_types.items() if loaded and _was_read_as_float(subject, name, kind)
        ],
        "taken_key": {"fields": list(plan.key), "place": str(plan.places["good"]), "mark": MARK}
        if plan.options.on_existing_key == "quarantine"
        else None,
    }
    planned = host.call("plan_split", request(in_own_sql(subject, host), host.connection) | {"reopen": True}, settings)
    if planned["problems"]:
        raise DqError(*planned["problems"])
    read, written = planned["input_columns"], planned["good_columns"]
    present = {name.lower() for name in (*read, *written)}
    missing = (
        loaded.missing_columns if loaded else tuple(name for lower, name in declared.items() if lower not in present)
    )
    new = tuple(name for name in written if declared and name in read and name.lower() not in declared)
    types = {
        name.lower(): read_type(kind)
        for name, kind in subject.column_types.items()
        if kind and name not in wanted.masks
    }
    on_drift, in_doubt = plan.options.on_drift or wanted.on_drift, _escaped_masks(pipeline, written, declared, new)
    columns = Columns(read, planned["added_columns"], types, Drift(new, missing), on_drift, in_doubt)
    return Queries({name: planned[name] for name in ("quarantine", "good", "totals")}, planned["row_rules"], columns)


def _escaped_masks(
    pipeline: Pipeline, written: Sequence[str], declared: Collection[str], new: Sequence[str]
) -> dict[str, str]:
    """The undeclared columns that may be a masked field: renamed by the sender or a transformation, or named twice in a file."""
    found, present = dict[str, str](), {name.lower() for name in written}
    renamed = [name for step in pipeline.steps for name in step.rename.values() if name.lower() not in declared]
    for masked in pipeline.materialization.masks:
        if masked.lower() in present:
            suspects = [name for name in new if re.fullmatch(rf"(?i){re.escape(masked)}_\d+", name)]
        else:
            suspects = [*new, *renamed]
        found |= dict.fromkeys(suspects, masked)
    return found


def _was_read_as_float(subject: Subject, name: str, physical: str) -> bool:
    """Version 0.1 read a file's column by its general type alone, and the hash of a load's rows depends on that."""
    return (
        subject.types.get(name, "DOUBLE") in ("DOUBLE", "DECIMAL")
        and bool(physical)
        and read_type(physical).kind == "decimal"
    )


def _as_written(subject: Subject, plan: Plan, text_columns: Mapping[str, list[str]]) -> dict[str, dict[str, str]]:
    """For each side, the columns that go there as the file spells them, so that 250.10 and 250.1 stay two texts.

    They are those whose type was only guessed and whose destination is text. The quarantine keeps what the good rows will need.
    """
    loaded, found = subject.loaded_file, {"good": dict[str, str](), "quarantine": {}}
    for side, place in plan.places.items():
        is_csv = isinstance(place, Files) and place.format == "csv"
        texts = {name.lower() for name in (*text_columns.get(side, ()), *text_columns.get("good", ()))}
        for name, carried in loaded.texts.items() if loaded else ():
            is_text = name.lower() in texts or (is_csv and loaded and name in loaded.plain_numbers)
            if is_text and not _is_changed_by(subject, name):
                found[side][name] = carried
    return found


def _is_changed_by(subject: Subject, name: str) -> bool:
    """Whether a transformation may put other values into the column."""
    steps = subject.pipeline.steps if subject.pipeline else ()
    new_names = [new.lower() for step in steps for new in step.rename.values()]
    return name.lower() in new_names or any(
        re.search(rf"(?i)\b{re.escape(name)}\b", step.query or "") for step in steps if not step.rename
    )
