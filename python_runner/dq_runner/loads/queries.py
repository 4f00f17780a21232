"""Has the macros write the queries that part a subject's rows."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from dq_runner.engines.column_types import SqlType, read_type
from dq_runner.engines.writer import Column
from dq_runner.errors import DqError
from dq_runner.loads.destinations import Files
from dq_runner.loads.drift import Drift
from dq_runner.loads.plans import KEY_IS_NEW, LOAD_IS_LATEST, Plan
from dq_runner.loads.transformations import refuse_lost_zeros
from dq_runner.macros.host import MacroHost
from dq_runner.macros.requests import in_own_sql, request, rule_ids
from dq_runner.model.report import Report
from dq_runner.model.rules import DeclaredColumn, LoadedFile, Pipeline, Subject


@dataclass(frozen=True, slots=True)
class Columns:
    """What is known of a load's columns beside their types."""

    of_input: Collection[str]
    written: Collection[str]
    """Those of the good rows."""
    added: Collection[str]
    """Those that dq adds, to either side."""
    marks: Mapping[str, Mapping[str, str]]
    """For each reason to hold a good row back, the further columns in which it has what differs in the quarantine."""
    declared: Mapping[str, SqlType]
    """By lower-case name, the types for a new table."""
    zones: Mapping[str, str]
    """By lower-case name, the zones that the contract gives to times without one."""
    drift: Drift
    """From the declared columns."""
    on_drift: str | None
    absent: Sequence[str]
    """The missing columns that the rows have all the same, as nulls."""
    partial: Sequence[str]
    """Those that only some of the input's files have."""
    in_doubt: Mapping[str, str]
    """The unmasked columns that may hold a masked field under another name, each with that field."""


@dataclass(frozen=True, slots=True)
class Queries:
    sql: dict[str, str]
    """For the good rows, the quarantined ones, and the input's totals."""
    row_rules: list[str]
    """The ids of the rules that judge single rows."""
    columns: Columns
    good_lines: str
    """For the places of the good rows in their frame."""


def plan_queries(
    subject: Subject,
    host: MacroHost,
    run: Report,
    plan: Plan,
    load_name: str | None,
    stored: Mapping[str, Sequence[Column]],
) -> Queries:
    """`stored` has the columns that each side's place has already."""
    pipeline, loaded = subject.pipeline or Pipeline(), subject.loaded_file
    wanted, declared = pipeline.materialization, {name.lower(): name for name in subject.columns}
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
        "wants_provenance": plan.options.provenance or any(one.name == "_dq_load_id" for one in stored.get("good", ())),
        "as_written": _as_written(subject, plan, stored),
        "key": sorted(map(str.lower, plan.key)),
        "rule_ids": rule_ids(subject, plan.load_rules),
        "declared": list(declared) if wanted.undeclared == "drop" else None,
        "derived": [name for step in pipeline.steps for name in step.rename.values()],
        "once_floats": [name for name, column in subject.columns.items() if loaded and _was_read_as_float(column)],
        "holds": _holds(plan),
    }
    planned = host.macros.plan_split(request(in_own_sql(subject, host), host.connection), settings)
    if planned["problems"]:
        raise DqError(*planned["problems"])
    read, written = planned["input_columns"], planned["good_columns"]
    present = {name.lower() for name in (*read, *written)}
    file = loaded or LoadedFile(
        "", missing_columns=tuple(name for lower, name in declared.items() if lower not in present)
    )
    if plan.is_release:  # a quarantine's files have the columns of their own loads
        file = replace(file, partial_columns=(), missing_columns=tuple(set(file.missing_columns) - set(read)))
    numbers = {one.name.lower() for one in stored.get("good", ()) if one.type.is_number}
    doubtful = [name for name in file.maybe_versions if name in written and name.lower() not in numbers]
    if "good" in plan.places:
        texts = settings["as_written"]["good"]
        refuse_lost_zeros(subject, [name for name in doubtful if texts.get(name) not in planned["carried_columns"]])
    missing = tuple(dict.fromkeys([*file.missing_columns, *file.partial_columns]))
    new = tuple(name for name in written if declared and name in read and name.lower() not in declared)
    types = {
        name.lower(): read_type(column.physical)
        for name, column in subject.columns.items()
        if column.physical and name not in wanted.masks
    }
    columns = Columns(
        of_input=read,
        written=written,
        added=planned["added_columns"],
        marks=planned["marks"],
        declared=types,
        zones={name.lower(): zone for name, one in subject.columns.items() if (zone := one.notation.zone)},
        drift=Drift(new, missing),
        on_drift=plan.options.on_drift or wanted.on_drift,
        absent=[name for name in file.missing_columns if name in written],
        partial=file.partial_columns,
        in_doubt=_escaped_masks(pipeline, written, declared, new, [*read, *planned["added_columns"]]),
    )
    return Queries(
        {name: planned[name] for name in ("quarantine", "good", "totals")},
        planned["row_rules"],
        columns,
        planned["good_lines"],
    )


def _holds(plan: Plan) -> dict[str, str]:
    """The words for each reason that only the destination can give for keeping a good row in the quarantine."""
    holds = {}
    if plan.sets_keys_aside:
        holds[KEY_IS_NEW] = f"its key ({', '.join(plan.key)}) is already in {plan.places['good']}"
    if plan.is_release:
        holds[LOAD_IS_LATEST] = (
            f"a later load may have replaced it in {plan.places['good']}; delete it, or empty _dq_run_id to release it all the same"
        )
    return holds


def _escaped_masks(
    pipeline: Pipeline, written: Sequence[str], declared: Collection[str], new: Sequence[str], known: Collection[str]
) -> dict[str, str]:
    """The columns that may be a masked field: renamed by the sender, named twice in a file, or made by a transformation."""
    copies, present = pipeline.materialization.copies, {name.lower() for name in written}
    found = {name: copies[name.lower()] for name in written if name.lower() in copies}
    steps = " ".join(f"{step.query or ''} {' '.join(step.rename.values())}" for step in pipeline.steps)
    for masked in pipeline.materialization.masks:
        # An engine makes up names such as email_1, which neither the input nor the contract has.
        unknown = (name for name in written if name.lower() not in declared and name not in known)
        found |= {name: masked for name in unknown if not re.search(rf"(?i)(?<!\w){re.escape(name)}(?![\w(])", steps)}
        is_twin = re.compile(rf"(?i){re.escape(masked)}_\d+").fullmatch
        found |= {name: masked for name in new if masked.lower() not in present or is_twin(name)}
    return found


def _was_read_as_float(column: DeclaredColumn) -> bool:
    """Version 0.1 read a file's column by its general type alone, and the hash of a load's rows depends on that."""
    return column.general in (None, "DOUBLE", "DECIMAL") and read_type(column.physical or "text").kind == "decimal"


def _as_written(subject: Subject, plan: Plan, stored: Mapping[str, Sequence[Column]]) -> dict[str, dict[str, str]]:
    """For each side, the columns that go there as the file spells them, so that 250.10 and 250.1 stay two texts.

    They are those whose type was only guessed, and whose destination is text or, if they may be versions, is not there yet.
    The quarantine keeps what the good rows will need.
    """
    loaded, found = subject.loaded_file or LoadedFile(""), {"good": dict[str, str](), "quarantine": {}}
    for side, place in plan.places.items():
        is_csv = isinstance(place, Files) and place.format == "csv"
        texts = {
            one.name.lower() for one in (*stored.get(side, ()), *stored.get("good", ())) if one.type.kind == "text"
        }
        known = {one.name.lower() for one in stored.get(side) or stored.get("good", ())}
        for name, carried in loaded.texts.items():
            is_text = name.lower() in texts or (is_csv and name in loaded.kept_in_csv)
            if (is_text or (name in loaded.maybe_versions and name.lower() not in known)) and not _is_changed_by(
                subject, name
            ):
                found[side][name] = carried
    return found


def _is_changed_by(subject: Subject, name: str) -> bool:
    """Whether a transformation may put other values into the column."""
    steps = subject.pipeline.steps if subject.pipeline else ()
    new_names = [new.lower() for step in steps for new in step.rename.values()]
    return name.lower() in new_names or any(
        re.search(rf"(?i)\b{re.escape(name)}\b", step.query or "") for step in steps if not step.rename
    )
