"""Makes a table of a data file.

A row that cannot be read as it stands is kept, and the table then has further columns, which the macros know:
`dq_misfit:NAME` with each text that does not fit the type of the column NAME, `dq_misfit:` with what is wrong with a
row as a whole, and `dq_place` with the file and line of either.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from dq_runner.data import addresses, cells, columnar, csv, json_rows, spellings
from dq_runner.data.declared import text_columns
from dq_runner.data.options import Options, bare_name, read_options, unknown
from dq_runner.data.parts import ANY_DIGITS, QUARANTINE_MARK, Part, Reading, holder_of, tidy_names
from dq_runner.data.type_inference import Chooser, Column
from dq_runner.engines import Scratch, open_scratch
from dq_runner.engines.column_types import read_type
from dq_runner.engines.quoting import quoted, text
from dq_runner.errors import DqError, first_line
from dq_runner.model.rules import DataFile, DeclaredColumn, LoadedFile

_FILE_READERS: dict[str, Callable[[addresses.File, Reading], Part]] = {
    "csv": csv.read,
    "json": json_rows.read,
    "parquet": columnar.read_parquet,
    "excel": cells.read_excel,
    "sqlite": cells.read_sqlite,
}
_TABLE_READERS = {"delta": columnar.read_delta, "iceberg": columnar.read_iceberg}
_MISFIT = "dq_misfit:"
_WRITTEN = "dq_written:"
_NULL_WORDS = {"NA", "N/A", "n/a", "NULL", "null", "None", "\\N"}
_ORIGIN = ("dq_carried_file", "dq_carried_line")
FileColumn = tuple[str, str | None, list[str] | None]
"""A name, the stored type if the format has types, and otherwise the patterns that all its values fit, if it has any."""


@dataclass(frozen=True, slots=True)
class Loaded:
    notices: Sequence[str]
    fault: str | None
    """Where the first row that could not be read is, and why."""
    file: LoadedFile


def load(
    scratch: Scratch,
    data: DataFile,
    table: str,
    *,
    names: Sequence[str] = (),
    matters: Callable[[str], bool] = lambda name: True,
    cleaning: str | None = None,
    renamed: Mapping[str, str] | None = None,
    for_split: bool = False,
) -> Loaded:
    """`names` are the columns that are expected, in their order. A split needs what `LoadedFile` describes.

    `cleaning` is the SQL of the transformations that run before the rows are cast, if there are any. A column with a value that
    does not fit its declared type then stays text for them. `renamed` has the names that they give to the file's columns.
    """
    for key in unknown(data.options):
        raise DqError(f"{data.path}: dq cannot apply the file option '{key}', so the file might be misread. Remove it.")
    options, types = read_options(data.options), data.types
    holders = {name: holder_of(name) for name in names}
    # Without its punctuation `tags[*]` is `tags`, and the file's column would be given that spelling.
    expected = [(holders[name] or name) if "[*]" in name else name for name in names]
    reading = Reading(scratch, options, list(dict.fromkeys([*expected, *types])), set(filter(None, holders.values())))
    reading.holders.update(name for name, kind in types.items() if kind == "JSON")
    with _explained(data.path, options):
        parts = _with_exact_numbers(scratch, _parts(data, reading))
        _refuse_headless(parts, reading, matters)
        if all(part.is_typed for part in parts):
            data = replace(data, columns={name: one for name, one in data.columns.items() if not one.is_for_text})
            types = data.types
        rows, stored = _unite(scratch, parts, types)
        digest = _digest(scratch, rows, parts) if for_split else ""
        has_semicolons = any(part.has_semicolons for part in parts)
        is_own = QUARANTINE_MARK in stored and not has_semicolons and _has_own_times(scratch, rows)
        chooser = Chooser(scratch, rows, has_semicolons, matters, is_own)
        by_new_name = {name: (renamed or {}).get(name.lower(), name) for name in stored}
        declared = {
            name: replace(data.columns.get(name, DeclaredColumn()), general=general)
            for name, new in by_new_name.items()
            if (general := types.get(name) or types.get(new))
        }
        columns, items = text_columns(
            chooser, parts, stored, replace(data, columns={**data.columns, **declared}), cleaning
        )
        guessed = [column for column in columns if for_split and not column.declared]
        texts = {column.name: f"dq_carried_text_{number}" for number, column in enumerate(guessed)}
        items |= {name: name for name in _ORIGIN if for_split}
        made, fault = scratch.new_name() if for_split else quoted(table), None
        if all(part.is_typed for part in parts) and not columns:
            selected = ", ".join(f"{sql} as {quoted(name)}" for name, sql in items.items())
            scratch.execute(f"create view {made} as select {selected} from ({_union(parts)})")
        else:
            fault = _convert(chooser, columns, items, texts, made)
        for column in (one for one in columns if one.spelling_option and not one.chosen):
            raise DqError(
                f"{data.path}: its column {column.name} has a value that is not a valid {column.declared}. The option "
                f"{column.spelling_option} cannot be applied after the transformations. Correct the value, or remove "
                "the option and parse the column in a transformation."
            )
        _note_null_words(columns, data.path, reading)
        if not options.decimal and len({part.has_semicolons for part in parts}) > 1:
            _refuse_borrowed_marks(chooser, columns, parts)
        texts = {column.name: texts[column.name] for column in guessed if column.chosen}
        if for_split:
            carried = ", ".join([*_ORIGIN, *texts.values()])
            scratch.execute(f"create view {quoted(table)} as select * exclude ({carried}) from {made}")
    plain = [one for one in guessed if one.chosen and one.chosen.option == "decimal=."]
    # A JSON file leaves out the keys that are null, so one without rows lacks nothing.
    missing = [name for name in reading.names for part in parts if part.names and name not in part.names]
    every = {name: None for part in parts for name in part.names}
    lacking = {name for part in parts if not part.is_sparse for name in every.keys() - part.names} | set(missing)
    file = LoadedFile(
        made,
        texts,
        tuple(one.name for one in guessed if one in plain or (one.chosen and one.is_judged_as_written)),
        tuple(one.name for one in plain if one.may_be_versions),
        tuple(dict.fromkeys(missing)),
        tuple(name for name in every if name in lacking),
        digest,
    )
    return Loaded(reading.notices, fault, file)


def _digest(scratch: Scratch, rows: str, parts: Sequence[Part]) -> str:
    names = sorted({name for part in parts for name in part.names}, key=bare_name)
    total = scratch.row(f"select sum(hash({', '.join(['dq_fault is null', *map(quoted, names)])})) from {rows}")[0]
    return f"{list(map(bare_name, names))} {total}"


def _refuse_headless(parts: Sequence[Part], reading: Reading, matters: Callable[[str], bool]) -> None:
    """The first row of a file without a header would be taken for one. It would not be checked, and its values would be
    named as columns in messages."""
    for part in parts:
        if reading.names and part.names and not any(name in reading.names or matters(name) for name in part.names):
            raise DqError(
                f"{part.file}: has none of the expected columns, such as {', '.join(reading.names[:3])}. Check that it is "
                "the right file. If it has no header, set the option header=false.",
                detail=f"it has {', '.join(part.names[:30])}",
            )


def _has_own_times(scratch: Scratch, rows: str) -> bool:
    """Whether a quarantine's times are as dq wrote them. A spreadsheet that saves the file spells them, and all else, its own way."""
    is_own = f"regexp_full_match(cast({QUARANTINE_MARK} as varchar), {text(spellings.OWN)})"
    return not scratch.row(f"select 1 from {rows} where not {is_own} limit 1")


def _with_exact_numbers(scratch: Scratch, parts: list[Part]) -> list[Part]:
    """Joining a file with floats to one with integers or decimals would round those, so they are joined as text."""
    if len(parts) == 1:
        return parts
    kinds: dict[str, set[str]] = {}
    for part in parts:
        for name, kind in zip(part.names, list(scratch.columns(part.query).values())[2:], strict=True):
            kinds.setdefault(name, set()).add(read_type(kind).kind)
    mixed = {name for name, found in kinds.items() if "float" in found and found & {"integer", "decimal"}}
    for index, part in enumerate(parts):
        if casts := [f"c{n}::varchar as c{n}" for n, name in enumerate(part.names) if name in mixed]:
            query = f"select * replace ({', '.join(casts)}) from ({part.query})"
            parts[index] = replace(part, query=query, types={**part.types, **dict.fromkeys(mixed, ANY_DIGITS)})
    return parts


def _refuse_borrowed_marks(chooser: Chooser, columns: Sequence[Column], parts: Sequence[Part]) -> None:
    """A file with semicolons does not settle what 1.234 means in one without, nor the other way round."""
    for column in columns:
        if column.chosen and column.chosen.option in ("decimal=,", "decimal=."):
            has_commas = column.chosen.option == "decimal=,"
            others = [part.place for part in parts if part.has_semicolons != has_commas]
            doubtful = rf"\s*[-+]?[1-9]\d{{0,2}}[{'.' if has_commas else ','}]\d{{3}}\s*"
            if found := chooser.scratch.row(
                f"select dq_place, {column.sql} from {chooser.rows} where regexp_full_match({column.sql}, '{doubtful}') "
                f"and regexp_replace(dq_place, ' \\d+$', '') in ({', '.join(map(text, others))}) limit 1"
            ):
                raise DqError(
                    f"{found[0]}: the value in the column {quoted(column.name)} is ambiguous, as the files may use "
                    "different decimal separators. Read them one at a time, or pass --data-option 'decimal=,' "
                    "or 'decimal=.' for all.",
                    detail=f"it is '{found[1]}'",
                )


def peek(data: DataFile, names: Sequence[str], patterns: Mapping[str, str]) -> list[list[FileColumn]]:
    """The columns of each file. `patterns` are regular expressions, by name, that are tried on all of a column's texts."""
    options, found = read_options(data.options), []
    nulls = ", ".join(map(text, ("", "NULL", "null", "NA", "\\N", *options.null_values)))
    with open_scratch() as scratch, _explained(data.path, options):
        for part in _parts(data, Reading(scratch, options, names), respell=False):
            columns: list[FileColumn] = []
            for n, (name, kind) in enumerate(
                zip(part.names, list(scratch.columns(part.query).values())[2:], strict=True)
            ):
                if part.is_typed:
                    columns.append((name, kind, None))
                    continue
                tests = ", ".join(f"bool_and(regexp_full_match(v, {text(pattern)}))" for pattern in patterns.values())
                values = f"select distinct trim(c{n}) as v from ({part.query}) where dq_fault is null"
                fits = scratch.row(f"select {tests} from ({values}) where v not in ({nulls})")
                fitting = [own for own, fit in zip(patterns, fits, strict=True) if fit]
                columns.append((name, None, None if fits[0] is None else fitting))
            found.append(columns)
    return found


@contextmanager
def _explained(address: str, options: Options) -> Iterator[None]:
    try:
        yield
    except DqError:
        raise
    except UnicodeError:
        raise DqError(f"{address}: is not in the encoding that it claims. Set the option encoding=NAME.") from None
    except Exception as error:  # each format's and each store's library has exceptions of its own
        if Scratch.is_out_of_memory(error):
            raise DqError(f"{address}: its rows are too wide for the memory limit. Raise DQ_FILE_MEMORY_MB.") from None
        advice, cause = "Check the file, its format and your access to it.", options.redact(first_line(error))
        if isinstance(error, OSError):  # any other may quote what it could not read
            raise DqError(f"{options.redact(address)}: cannot be read ({cause}). {advice}") from error
        raise DqError(f"{options.redact(address)}: cannot be read. {advice}", detail=cause) from error


def _parts(data: DataFile, reading: Reading, respell: bool = True) -> list[Part]:
    options = reading.options
    kind = addresses.format_named(options.format or data.format)
    kind = kind if kind in _TABLE_READERS else addresses.table_format(data.path, options) or kind
    if kind in _TABLE_READERS:
        parts = [_TABLE_READERS[kind](data.path, reading)]
    else:
        parts = []
        for file in addresses.find_files(data.path, kind, options):
            try:
                parts.append(_FILE_READERS[file.format(kind, options)](file, reading))
            except Exception as error:
                if not isinstance(error, EOFError) and reading.scratch.cause_of(error) != "data":
                    raise
                raise DqError(
                    f"{file.name}: is damaged or cut short. Have it sent again.", detail=first_line(error)
                ) from None
    expected = list(reading.names) if respell else []
    for index, part in enumerate(parts):
        names = tidy_names(part.names, expected)
        _check_repeated_names(part, names, reading)
        new = dict(zip(part.names, names, strict=True))
        types = {new[name]: kind for name, kind in part.types.items()}
        texts, points = (frozenset(map(new.__getitem__, some)) for some in (part.texts, part.points))
        parts[index] = replace(part, names=names, texts=texts, types=types, points=points)
        expected += [name for name in names if name not in expected]
    return parts


def _check_repeated_names(part: Part, names: Sequence[str], reading: Reading) -> None:
    """A rule would read only the first of two columns of one name. `names` are the distinct ones that they were given."""
    addresses = {name.lower(): index for index, name in enumerate(names)}
    for index, (written, name) in enumerate(zip(part.names, names, strict=True)):
        stem, _, copy = name.rpartition("_")
        first = addresses.get(stem.lower()) if copy.isdecimal() else None
        if first is None or not written.strip() or bare_name(written) != bare_name(part.names[first]):
            continue
        differ = f"select 1 from ({part.query}) where c{first}::varchar is distinct from c{index}::varchar limit 1"
        expected = set(map(str.lower, reading.names))  # a rule file that names both means the first by its name
        if names[first].lower() in expected and name.lower() not in expected and reading.scratch.row(differ):
            raise DqError(
                f"{part.file}: columns {first + 1} and {index + 1} are both named {names[first]}, and their values differ. Rename one."
            )
        reading.notices.append(
            f"{part.file}: two columns are named {names[first]}, so the later one is read as {name}."
        )


def _note_null_words(columns: Sequence[Column], address: str, reading: Reading) -> None:
    """R and many exports write a word for null, which leaves a column of numbers as text."""
    found: dict[str, list[str]] = {}
    for column in columns:
        words = {value for value in column.sample if not re.fullmatch(r"-?[\d.,]+", value)}
        if not column.declared and len(words) == 1 and words < set(column.sample) and words <= _NULL_WORDS:
            found.setdefault(words.pop(), []).append(column.name)
    reading.notices.extend(
        f"{address}: '{word}' appears among the numbers in {', '.join(names)}, so they are read as text. "
        f"If it means null, pass --data-option 'null_values={word}'."
        for word, names in found.items()
    )


def _union(parts: Sequence[Part]) -> str:
    selects = [
        f"select {text(part.place + ' ')} || dq_line as dq_place, dq_fault, "
        + f"{text(part.file)} as dq_carried_file, dq_line as dq_carried_line"
        + "".join(f", c{index} as {quoted(name)}" for index, name in enumerate(part.names))
        + f" from ({part.query})"
        for part in parts
    ]
    while len(selects) > 1:  # in pairs, since a chain of a thousand files is too deep for the parser
        selects = [
            " union all by name ".join(f"({one})" for one in selects[n : n + 2]) for n in range(0, len(selects), 2)
        ]
    return selects[0]


def _unite(scratch: Scratch, parts: Sequence[Part], declared: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """A view of the rows of all files, and the types of its own columns."""
    present = {name for part in parts for name in part.names}
    for name in (
        one for one in present if re.match(r"(?i)dq_(place$|fault$|carried_|misfit:|written:|value_\d+$)", one)
    ):
        raise DqError(f"{parts[0].file}: dq keeps the column name {name} for itself. Rename it.")
    absent = [name for name in declared if name not in present and all(part.is_sparse for part in parts)]
    if not present and not absent:
        raise DqError(f"{parts[0].file}: holds no rows, so its columns are not known. Check it.")
    view, more = scratch.new_name(), "".join(f", null::varchar as {quoted(name)}" for name in absent)
    scratch.execute(f"create temporary view {view} as select *{more} from ({_union(parts)})")
    return view, scratch.columns(f"select * exclude (dq_place, dq_fault, {', '.join(_ORIGIN)}) from {view}")


def _convert(
    chooser: Chooser, columns: list[Column], items: Mapping[str, str], texts: Mapping[str, str], table: str
) -> str | None:
    """Spellings are chosen by the first rows. Where later rows do not fit, they are chosen again by all."""
    scratch, has_changed = chooser.scratch, True
    for column in columns:
        chooser.weigh(column)
    chooser.choose(columns)
    while has_changed:
        typed = [column for column in columns if column.chosen]
        marks = _write(chooser, typed, items, texts, table)
        counts = dict(
            zip(
                marks,
                scratch.row(f"select {', '.join(f'count({quoted(m)})' for m in marks)} from {table}"),
                strict=True,
            )
        )
        before = [column.chosen for column in columns]
        if doubted := [column for column in typed if counts[_MISFIT + column.name] and not column.is_settled]:
            for column in doubted:
                chooser.weigh(column, whole=True)
            chooser.choose(columns)
        has_changed = before != [column.chosen for column in columns]
    found = [mark for mark in marks if counts[mark]]
    has_own_columns = found or any(column.is_judged_as_written for column in typed)
    for name in [mark for mark in marks if mark not in found] + ([] if has_own_columns else ["dq_place"]):
        scratch.execute(f"alter table {table} drop column {quoted(name)}")
    if not found:
        return None
    place = scratch.row(f"select dq_place from {table} where {quoted(found[0])} is not null limit 1")[0]
    kinds = {_MISFIT + column.name: f"{column.name} is not a valid {column.declared}" for column in typed}
    return f"{place}: {kinds.get(found[0], 'the row is malformed')}"


def _write(
    chooser: Chooser, typed: Sequence[Column], items: Mapping[str, str], texts: Mapping[str, str], table: str
) -> list[str]:
    """Gives the names of the columns that hold what did not fit. `texts` names those that keep a value's spelling."""
    values = {column.name: f"dq_value_{n}" for n, column in enumerate(typed)}
    casts = "".join(f", {column.chosen.of(column.sql)} as {values[column.name]}" for column in typed if column.chosen)
    misfits = {_MISFIT: "dq_fault"} | {
        _MISFIT + one.name: f"case when {values[one.name]} is null and dq_fault is null then "
        f"case when {one.is_present} then {one.sql} end end"
        for one in typed
    }
    written = {
        texts[one.name]: f"nullif({one.sql}, cast({values[one.name]} as varchar))" for one in typed if one.name in texts
    }
    written |= {
        _WRITTEN + one.name: f"case when {values[one.name]} is not null then {one.sql} end"
        for one in typed
        if one.is_judged_as_written
    }
    selected = ", ".join(f"{sql} as {quoted(name)}" for name, sql in {**items, **values, **written, **misfits}.items())
    place = f"case when coalesce({', '.join(map(quoted, misfits))}) is not null then dq_place end"
    chooser.scratch.execute(
        f"create or replace table {table} as select * exclude (dq_place), {place} as dq_place "
        f"from (select {selected}, dq_place from (select *{casts} from {chooser.rows}))"
    )
    return list(misfits)
