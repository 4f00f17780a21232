"""Makes a table of a frame: a view that reads the frame where it lies."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from dq_runner.data.frames.base import ROW_NUMBER, LocalFrame, SessionFrame
from dq_runner.data.parts import holder_of
from dq_runner.engines import Connection, Scratch
from dq_runner.engines.column_types import read_type
from dq_runner.engines.quoting import quoted, text
from dq_runner.errors import DqError, first_line
from dq_runner.model.rules import DataFile, Link, LoadedFile, Subject

_OF_KIND = {"integer": "bigint", "decimal": "double", "float": "double"}
_OF_KIND |= {kind: kind for kind in ("boolean", "date", "time", "timestamp", "timestamptz")}


def load_frame(
    scratch: Scratch,
    data: DataFile,
    table: str,
    names: Sequence[str],
    matters: Callable[[str], bool],
    *,
    is_numbered: bool,
) -> LoadedFile:
    """`names` are the columns and fields that are expected, and `matters` tells the columns that a rule may read. With
    `is_numbered`, there is also a view in which rows have their place."""
    frame = data.frame
    if not isinstance(frame, LocalFrame):
        raise DqError(f"{frame.title} is in Spark, and the table that names it is not. Give both as Spark frames.")
    source, columns = _scanned(scratch, frame, is_numbered)
    frame.refuse_rounding(filter(matters, frame.names))
    declared = {name.lower(): one.physical or one.general or "" for name, one in data.columns.items()}
    holders, items = {holder.lower() for holder in map(holder_of, names) if holder}, []
    for name in frame.names:
        read_as = _read_as(columns[name], declared.get(name.lower(), ""), is_holder=name.lower() in holders)
        if read_as == "json" and name not in frame.json_columns:
            _refuse_broken_json(scratch, frame, source, name)
        read_as = "json" if name in frame.json_columns else read_as
        items.append(f"cast({quoted(name)} as {read_as}) as {quoted(name)}" if read_as else quoted(name))
    scratch.execute(f"create view {quoted(table)} as select {', '.join(items)} from {source}")
    scratch.frames.row_counts[table] = frame.row_count
    carrying = scratch.new_name() if is_numbered else quoted(table)
    if is_numbered:
        # Of rows with one key, the first by all columns is taken for the earliest, so the number must come first.
        origin = f"{ROW_NUMBER}, {text(data.path.rpartition('/')[2])} as dq_carried_file"
        scratch.execute(f"create view {carrying} as select {origin}, {', '.join(items)} from {source}")
    present = {name.lower() for name in frame.names}
    return LoadedFile(
        carrying, missing_columns=tuple(name for name in dict.fromkeys(names) if name.lower() not in present)
    )


def _read_as(found: str, declared: str, *, is_holder: bool) -> str | None:
    """A category is judged as its text. A column of nothing but nulls has no type, so it is of the one that is expected.
    No frame has a type for JSON, so a text is read as that if the rule file says so."""
    kind = read_type(declared or "text")
    if found.strip('"') == "NULL":
        return "json" if is_holder or kind.is_nested or kind.kind == "json" else _OF_KIND.get(kind.kind, "varchar")
    if found == "VARCHAR" and kind.kind == "json":
        return "json"
    return {"ENUM": "varchar", "TIME_NS": "time"}.get(found.partition("(")[0])


def _refuse_broken_json(scratch: Scratch, frame: LocalFrame, source: str, name: str) -> None:
    if count := scratch.row(f"select count(*) from {source} where not json_valid({quoted(name)}::varchar)")[0]:
        raise frame.refusal(
            f"has text that is not JSON in {count:,} of the rows of {name}. To find those, declare the column as text, and "
            f"add a ROW_CONDITION of json_valid({name})"
        )


def _scanned(scratch: Scratch, frame: LocalFrame, is_numbered: bool) -> tuple[str, dict[str, str]]:
    def scan(names: Sequence[str]) -> tuple[str, dict[str, str]]:
        source = scratch.add_frame(frame.for_scanning(names, is_numbered=is_numbered))
        return source, scratch.columns(source)

    try:
        return scan(frame.names)
    except DqError:
        raise
    except Exception:  # DuckDB does not say which column it cannot read
        for name in frame.names:
            try:
                scan([name])
            except Exception as error:
                problem = f"has a type in the column {name} that dq cannot read. Convert it, or drop the column"
                raise frame.refusal(problem, first_line(error)) from None
        raise


@contextmanager
def in_own_session(subject: Subject) -> Iterator[tuple[Subject, Connection]]:
    """A subject whose rows are a Spark frame. Its other tables are such frames too, or else tables of that session."""
    with ExitStack() as views:

        def viewed(data: DataFile) -> SessionFrame:
            if not isinstance(data.frame, SessionFrame):
                raise DqError(f"{subject.key} is in Spark, and {data.path} is not. Give both as Spark frames.")
            views.enter_context(data.frame.as_view())
            return data.frame

        def linked(link: Link) -> Link:
            if not (link.data and (link.data.frame or link.name.lower() in str(subject.rules).lower())):
                return link
            return replace(link, table=viewed(link.data).view, schema=None, database=None)

        assert subject.data
        frame, names = viewed(subject.data), subject.sql
        names = names and replace(names, links=tuple(map(linked, names.links)))
        yield replace(subject, table=frame.view, schema=None, database=None, sql=names), frame.connection
