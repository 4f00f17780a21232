"""Reads a contract into one subject."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dq_runner.engines.column_types import read_type
from dq_runner.errors import DqError
from dq_runner.formats.contracts import as_source, beside, fingerprint, left_out, misplaced, unreadable
from dq_runner.formats.documents import plain, read_mapping
from dq_runner.formats.entries import Entry, bare_key, nearest
from dq_runner.formats.lakelogic import dataset_rules, row_rules
from dq_runner.formats.lakelogic.materialization import read_materialization, read_notifications
from dq_runner.formats.lakelogic.steps import read_steps
from dq_runner.formats.source import RuleSource
from dq_runner.model.rules import (
    Citation,
    Contract,
    DataFile,
    DeclaredColumn,
    ForeignSql,
    Link,
    Pipeline,
    Quarantine,
    Rule,
    Step,
    Subject,
    mapped_table,
)
from dq_runner.settings.options import ReadOptions

_VITAL = ("model", "quality", "transformations", "primary_key", "links", "source", "dataset", "quarantine")
_OTHER = (
    "version info metadata server environments natural_key lineage materialization logic external_logic observatory "
    "extraction upstream upstream_contracts upstream_sources downstream schedule schema_policy service_levels "
    "compliance tier layer target_layer contract_file_name"
)
_SOURCE = ("type", "path", "format", "pattern", "options", "query")
_SOURCE_OTHER = "load_mode watermark_field empty_behavior partition"
_QUALITY = ("enforce_required", "fail_pipeline_on_dataset_error", "row_rules", "dataset_rules")
_RULE_LISTS = ("row_rules", "dataset_rules", "rules", "quality")
_QUARANTINE = ("enabled", "target", "table", "location", "format", "write_mode", "fail_on_quarantine")
_QUARANTINE_OTHER = ("include_error_reason", "strict_notifications", "notifications_enabled", "notifications")
_TYPES = {
    "VARCHAR": (None, "string text char varchar json"),
    "BIGINT": ("integer", "tinyint byte smallint short int integer int32 bigint long int64"),
    "DOUBLE": ("float", "float float32 real double float64"),
    "DECIMAL": ("float", "number decimal numeric"),
    "BOOLEAN": ("boolean", "boolean bool"),
    "DATE": ("date", "date"),
    "TIMESTAMP": ("timestamp", "timestamp datetime timestamp_ntz"),
    "TIMESTAMPTZ": ("timestamptz", "timestamp_tz timestamptz timestampwithtimezone"),
}
"""Each SQL type, with the kind that text is cast to and the model's names for it."""
_PLACEHOLDER = re.compile(r"\$?\{(\w+)\}")


def read(path: Path, options: ReadOptions) -> RuleSource:
    document, notices = read_mapping(path), list[str]()
    top = Entry(document, path)
    info, quality, model = top.child("info"), top.child("quality"), top.child("model")
    slips = top.sift(_OTHER.split(), _VITAL, notices) + model.sift(("grain", "grain_key"), ["fields"], notices)
    slips += [text for text, _ in quality.strays(_QUALITY)]
    slips += [text for text, near in top.child("source").strays([*_SOURCE, *_SOURCE_OTHER.split()]) if near in _SOURCE]
    fields = model.children("fields")
    slips += [str(problem) for one in fields if (problem := _misspelt_type(one))]
    steps, dedupe_rules = read_steps(top, notices)
    rows = row_rules.read(quality, fields, dedupe_rules, steps, notices)
    rules = [*rows, *dataset_rules.read(top, quality, notices)]
    implied = [*_columns_rule(top, fields, steps), *dataset_rules.service_levels(top)]
    rules += implied if options.implied else []
    notices += [] if options.implied else left_out(path, len(implied), "`model` and `service_levels`")
    rules += [unreadable("contract", "", slip) for slip in slips]
    entries = [item for field in fields for item in field.items("rules")]
    entries += [*quality.items("row_rules"), *quality.items("dataset_rules")]
    free = [key for key in _OTHER.split() if key != "info"]
    rules += misplaced(top, _RULE_LISTS, entries, free, "under `quality`, or to a field's `rules`")
    if not any(rule.stage for rule in rules):
        notices += [
            f"The transformation {step.name} was not run: no rule comes after it." for step in steps if step.stage
        ]
    notices += [
        f"{top.place(key)}: `{key}` is not applied; only the contract's rules are."
        for key in ("logic", "external_logic")
        if top.get(key)
    ]
    names = [_fill(name, options.variables) for name in (top.text("dataset"), info.label("table_name")) if name]
    name = names[0] if names and "{" not in names[0] else path.name.partition(".")[0]
    declared = {field.need("name"): kind for field in fields if (kind := _declared_type(field))}
    keys = top.get("primary_key")
    materialization = read_materialization(top, fields, steps, lambda text: _fill(text, options.variables))
    subject = Subject(
        key=f"lakelogic/{name}",
        rules=tuple(rules),
        omitted_rules=() if options.implied else tuple(implied),
        origin=str(path),
        asset=name,
        columns={
            one.need("name"): DeclaredColumn(_declared_type(one), _column_type(one))
            for one in fields
            if one.get("name")
        },
        primary_key=tuple(key for key in (keys if isinstance(keys, list) else [keys]) if isinstance(key, str)),
        masked=(*materialization.masks, *materialization.copies),
        contract=Contract(
            "LakeLogic",
            str(path),
            fingerprint(document),
            name,
            info.label("title"),
            info.label("version") or top.label("version"),
        ),
        sql=ForeignSql("duckdb", ("source", *names), _links(top, path, options), options.table_names),
        pipeline=Pipeline(
            steps=tuple(steps),
            types={name: cast for name, kind in declared.items() if (cast := _TYPES.get(kind, (kind.lower(),))[0])},
            quarantine=_quarantine(top.child("quarantine"), path, options.variables, notices),
            materialization=materialization,
        ),
    )
    return as_source(
        [_located(subject, top, names, options)],
        options,
        notices,
        read_notifications(subject.key, top.child("quarantine")),
    )


def _columns_rule(top: Entry, fields: Sequence[Entry], steps: Sequence[Step]) -> list[Rule]:
    """The rows have the model's fields, but for those that a transformation makes later or removes. Their types are cast."""
    later = [step for step in steps if step.stage]
    sql = " ".join(step.query or "" for step in later if not step.rename).lower()
    if any(step.error for step in later) or (re.search(r"\bjoin\b", sql) and "*" in sql):
        return []
    made = {name.lower() for step in later for name in step.rename.values()} | set(re.findall(r'\bas\s+"?(\w+)', sql))
    gone = {name.lower() for step in steps for name in (*step.drop, *(() if step.stage else step.rename))}
    kept = [set(map(str.lower, step.keep)) for step in steps if step.keep]
    names = [
        name
        for one in fields
        if (name := one.label("name")) and name.lower() not in made | gone and not name.startswith("_lakelogic_")
        if all(name.lower() in some for some in kept)
    ]
    parameters, citation = {"columns": [{"name": name} for name in names]}, Citation("implied", "model/fields")
    rule = Rule(
        "columns", "SCHEMA", parameters=parameters, dimension="schema", origin=top.place("model"), citation=citation
    )
    return [rule] if names else []


def _fill(text: str, variables: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: variables.get(found[1], found[0]), text)


def _declared_type(field: Entry) -> str | None:
    written = (field.label("type") or "").lower().replace(" ", "")
    if exact := re.fullmatch(r"(?:decimal|numeric)(\(\d+(,\d+)?\))", written):
        return f"DECIMAL{exact[1]}"
    return next((kind for kind, (_, names) in _TYPES.items() if written.partition("(")[0] in names.split()), None)


def _misspelt_type(field: Entry) -> DqError | None:
    """Any other type that dq does not know, such as a nested one, is left as it is."""
    written = (field.label("type") or "").lower()
    known = [name for _, names in _TYPES.values() for name in names.split()]
    is_unknown = written.isalpha() and not _declared_type(field) and read_type(written).kind == "other"
    near = nearest(written, known) if is_unknown and written not in ("interval", "variant", "binary") else None
    return field.problem(f"there is no type '{written}'. Write '{near}' if that is meant", "type") if near else None


def _column_type(field: Entry) -> str:
    """LakeLogic gives `int` and `float` 64 bits, and reads `json` as text."""
    written = (field.label("type") or "").lower()
    return "" if written in ("int", "integer", "float", "json", "char", "number") else written


def _located(subject: Subject, top: Entry, names: list[str], options: ReadOptions) -> Subject:
    """With its `source`; failing that, its server's files; failing those, the table of the dataset's name."""
    source, server = top.child("source"), top.child("server")
    holder = source if source.get("path") or bare_key(server.label("type") or "") != "local" else server
    address, kind = _fill(holder.text("path") or "", options.variables), bare_key(holder.label("type") or "")
    subject = replace(subject, file_options=plain(source.child("options").map))
    if source.get("query") or kind in ("database", "api", "stream", "dlt"):
        return replace(subject, origin=f"{subject.origin} (dq does not run a source of type {kind or 'query'})")
    if address and kind != "table" and not address.startswith("table:"):
        if pattern := source.text("pattern"):
            address = f"{address.rstrip('/')}/{pattern}"
        given = subject.file_options
        subject = replace(
            subject, data=DataFile(beside(Path(str(top.file)), address), holder.text("format"), given, subject.columns)
        )
        address = ""
    if not (address or names):
        return subject
    name = mapped_table((address.removeprefix("table:") or names[0]).split("."), options.table_names)
    unfilled = _PLACEHOLDER.findall(subject.data.path if subject.data else ".".join(name.parts))
    if unfilled:
        hint = " ".join(f"--var {variable}=..." for variable in dict.fromkeys(unfilled))
        return replace(subject, data=None, origin=f"{subject.origin} (its source needs {hint})")
    return replace(subject, database=name.database, schema=name.schema, table=name.name)


def _links(top: Entry, path: Path, options: ReadOptions) -> tuple[Link, ...]:
    links = []
    for entry in top.children("links"):
        entry.only(("name", "path", "type", "table", "broadcast", "columns", "filter", "query", "description"))
        name, address = entry.need("name"), _fill(entry.text("table", "path") or "", options.variables)
        is_table = entry.get("table") or address.startswith("table:") or bare_key(entry.text("type") or "") == "table"
        is_mapped = name.lower() in map(str.lower, options.table_names)
        parts = address.removeprefix("table:").split(".") if is_table and address and not is_mapped else [name]
        table = mapped_table(parts, options.table_names)
        data = None if is_table or is_mapped or not address else DataFile(beside(path, address), entry.text("type"))
        links.append(
            Link(name, table.name, table.schema, data, entry.text("filter"), entry.text("query"), table.database)
        )
    return tuple(links)


def _quarantine(entry: Entry, path: Path, variables: Mapping[str, str], notices: list[str]) -> Quarantine:
    if slips := entry.sift(_QUARANTINE_OTHER, _QUARANTINE, notices):
        raise DqError(*slips)
    target, table = _fill(entry.text("target", "location") or "", variables), entry.text("table")
    if target.startswith("table:"):
        target, table = "", target.removeprefix("table:")
    has_reasons = entry.flag("include_error_reason", True)
    return Quarantine(
        enabled=entry.flag("enabled", True),
        target=beside(path, target) if target else None,
        table=table and _fill(table, variables),
        format=entry.text("format"),
        write_mode=entry.word("write_mode", ("append", "overwrite")) or "append",
        errors_column="_lakelogic_errors" if has_reasons else None,
        categories_column="_lakelogic_categories" if has_reasons else None,
        wording="[{phase}] Rule failed: {id} ({test})",
        constants={"quarantine_state": "active", "quarantine_reprocessed": False},
        fail_on_quarantine=entry.flag("fail_on_quarantine"),
        strict_notifications=entry.flag("strict_notifications") if entry.has("strict_notifications") else None,
    )
