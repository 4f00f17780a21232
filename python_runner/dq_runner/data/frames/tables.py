"""Makes a table of a frame: a view that reads the frame where it lies."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from dq_runner.data.frames.base import ROW_NUMBER, LocalFrame, SessionFrame
from dq_runner.engines import Connection, Scratch
from dq_runner.engines.column_types import read_type
from dq_runner.engines.quoting import quoted, text
from dq_runner.errors import DqError, first_line
from dq_runner.model.rules import DataFile, Link, LoadedFile, Subject

_READ_AS = {"ENUM": "varchar", '"NULL"': "varchar", "NULL": "varchar", "TIME_NS": "time"}
"""A category is judged as its text, and a column of nothing but nulls as one of text."""


def load_frame(scratch: Scratch, data: DataFile, table: str, names: Sequence[str], *, is_numbered: bool) -> LoadedFile:
    """`names` are the columns that are expected. With `is_numbered`, there is also a view in which rows have their place."""
    frame = data.frame
    if not isinstance(frame, LocalFrame):
        raise DqError(f"{frame.title} is in Spark, and the table that names it is not. Give both as Spark frames.")
    source, columns = _scanned(scratch, frame, is_numbered)
    in_json = {name.lower() for name, one in data.columns.items() if read_type(one.physical or "text").kind == "json"}
    items = [_item(name, kind, name.lower() in in_json) for name, kind in columns.items() if name != ROW_NUMBER]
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


def _item(name: str, kind: str, is_declared_json: bool) -> str:
    """No frame has a type for JSON, so a text is read as that if the rule file says so."""
    read_as = "json" if is_declared_json and kind == "VARCHAR" else _READ_AS.get(kind.partition("(")[0])
    return f"cast({quoted(name)} as {read_as}) as {quoted(name)}" if read_as else quoted(name)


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
