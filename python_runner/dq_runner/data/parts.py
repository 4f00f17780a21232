"""One file's rows as they were written, before any text is given a type."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from dq_runner.data.options import Options, bare_name
from dq_runner.engines import Scratch
from dq_runner.engines.quoting import one_file
from dq_runner.errors import DqError
from dq_runner.limits import check_time

Row = tuple[int, Sequence[str | None], str | None]
"""Its line, its cells, and what is wrong with it as a whole."""
HEAD_ROWS = 200
QUARANTINE_MARK = "_dq_quarantined_at"
"""The column by which a quarantine is known."""
ANY_DIGITS = "DECIMAL"
"""The type of numbers that a file holds exactly, and that are handed on as text so that they stay so."""


@dataclass(frozen=True, slots=True)
class Reading:
    """What the reader of each format is given."""

    scratch: Scratch
    options: Options
    names: Sequence[str]
    """The columns that are expected, the declared ones first."""
    holders: set[str] = field(default_factory=set)
    """The columns that a rule's path leads into, or that are declared as JSON."""
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Part:
    place: str
    """What stands before a row's number in a message: `orders.csv, line`."""
    names: Sequence[str]
    query: str
    """Gives dq_line, dq_fault, and the columns as c0, c1 and so on."""
    texts: frozenset[str] = frozenset()
    """The columns that the format itself calls text."""
    types: Mapping[str, str] = field(default_factory=dict)
    """The types that the format declares but does not enforce."""
    is_typed: bool = False
    is_sparse: bool = False
    """Whether a column without values is simply left out, as in JSON."""
    has_semicolons: bool = False
    has_typed_cells: bool = False
    """Whether some of its texts stand for a workbook's dates."""
    points: frozenset[str] = frozenset()
    """The columns with fractions that a program wrote, in which a point never sets off thousands."""

    @property
    def file(self) -> str:
        return re.sub(r"(, (sheet|table) .*)?, \w+$", "", self.place)


def stage(reading: Reading, rows: Iterable[Row], names: Sequence[str]) -> str:
    """Puts rows into a table and gives the query of a `Part`. `names` may grow while the rows are read."""
    table = reading.scratch.new_name()
    path, encode, longest = reading.scratch.folder / table, json.JSONEncoder(ensure_ascii=False).encode, 0
    with path.open("wb") as file:
        for count, (line, cells, fault) in enumerate(rows):
            if count % 1000 == 0:
                check_time()
            try:
                data = encode({"l": line, "c": cells, "f": fault}).encode()
            except UnicodeEncodeError:
                fault = f"an escape stands for half of a character: {json.dumps(cells)}"
                data = encode({"l": line, "c": cells, "f": fault}).encode(errors="replace")
            longest = max(longest, file.write(data + b"\n"))
    cells_sql = "".join(f", c[{index + 1}] as c{index}" for index in range(len(names)))
    reading.scratch.execute(
        f"create table {table} as select l as dq_line, f as dq_fault{cells_sql} from read_json({one_file(path)}, "
        "format = 'newline_delimited', columns = {l: 'bigint', c: 'varchar[]', f: 'varchar'}, "
        f"hive_partitioning = false, maximum_object_size = {max(2**22, 4 * longest)})"
    )
    path.unlink()
    return f"from {table}"


def filled(cells: Sequence[str | None]) -> list[str]:
    return [cell for cell in cells if cell and not cell.isspace()]


def matches(cells: Sequence[str | None], names: Sequence[str]) -> int:
    return len(set(map(bare_name, filled(cells))) & set(map(bare_name, names)))


def find_header(rows: Sequence[Sequence[str | None]], names: Sequence[str]) -> int:
    """The row that names the most expected columns; failing that, the first that is not a title or a note."""
    counts = [len(filled(row)) for row in rows]
    first = next((index for index, count in enumerate(counts) if count), 0)
    known = [matches(row, names) for row in rows[:50]]
    for index, row in enumerate(rows[:50]):  # a value amid the rows may be spelt like a column
        is_amid = index > first and min(counts[first:index]) >= max(counts[index], 2)
        if is_amid and known[index] == 1 and not all(any(map(str.isalpha, cell)) for cell in filled(row)):
            known[index] = 0
    if any(known):
        return max(range(len(known)), key=lambda index: (known[index], counts[index] > 1))
    widths = Counter(count for count in counts if count)
    usual = max(widths, key=lambda count: (widths[count], count), default=0)
    for index, row in enumerate(rows[:50]):
        is_set_apart = counts[index] < usual and counts[index + 1 : index + 2] == [0]
        if counts[index] > usual / 2 and not is_set_apart:
            has_words = all(any(map(str.isalpha, cell)) for cell in filled(row)[:2])
            return index if has_words else first
    return first


def refuse_unclear_header(rows: Sequence[Row], start: int, reading: Reading, place: str) -> None:
    """With no expected name to go by, a header is believed only if no other row looks as much like one."""
    counts = [len(filled(cells)) for _, cells, _ in rows]
    if reading.options.skip is not None or not reading.options.header or matches(rows[start][1], reading.names):
        return
    last = max(index for index, count in enumerate(counts) if count)
    table = next(
        (index for index in range(start, last) if all(count != 1 for count in counts[index:]) and counts[index]), start
    )
    rival = start - 1 if start and counts[start - 1] > 1 else table if counts[start] == 1 else start
    if rival != start:
        first, second = sorted((rows[start][0], rows[rival][0]))
        raise DqError(
            f"{place} {first} or {second} could be the header. Say which with the option skip={first - 1} or skip={second - 1}."
        )


def refuse_rows_above_header(rows: Sequence[Row], start: int, place: str) -> None:
    """A title above the header is left out. A row that sorting or joining files has put there must not be."""

    def shape(cells: Sequence[str | None]) -> tuple[tuple[int, bool], ...]:
        """Which cells are filled, and whether with letters."""
        return tuple((n, any(map(str.isalpha, cell))) for n, cell in enumerate(cells) if cell and not cell.isspace())

    header = rows[start][1]
    usual = {shape(cells) for _, cells, _ in rows[start + 1 :] if len(cells) >= len(header)}
    is_set_apart = not filled(rows[start - 1][1])
    for line, cells, _ in rows[:start]:
        own = shape(cells)
        is_title = not own or (is_set_apart and own == ((0, True),))
        if not is_title and (own in usual or len(own) > max(len(filled(header)) / 2, 1)):
            raise DqError(
                f"{place} {line} looks like a row of the table, but stands above the header, at {rows[start][0]}. "
                f"Move the header to the top. If what is above it is no data, set the option skip={rows[start][0] - 1}."
            )


def header_names(rows: Sequence[Sequence[str | None]], reading: Reading) -> list[str]:
    """From rows that start at the header. Columns at the right with neither a name nor a value do not count."""
    if not reading.options.header:
        width = Counter(len(row) for row in rows if filled(row)).most_common(1)[0][0]
        return [*reading.names, *(f"field_{n + 1}" for n in range(len(reading.names), width))][:width]
    header = list(rows[0])
    while header and not any(filled(row[len(header) - 1 : len(header)]) for row in rows):
        header.pop()
    return [cell or "" for cell in header]


def note_title(reading: Reading, place: str, line: int) -> None:
    reading.notices.append(
        f"{place} {line} was taken as the header, and the text above it left out. The option skip=N sets another."
    )


def tidy_names(found: Sequence[str], expected: Sequence[str]) -> list[str]:
    """Distinct names, spelt as expected where only case, spaces and punctuation differ."""
    found = [" ".join(name.replace("\ufeff", "").split()) if name not in expected else name for name in found]
    exact = {name.lower() for name in found}
    spellings = {bare_name(name): name for name in reversed(expected) if name.lower() not in exact}
    cases = {name.lower(): name for name in reversed(expected)}
    names: dict[str, str] = {}
    for number, name in enumerate(found, 1):
        wanted = name = cases.get(name.lower()) or spellings.get(bare_name(name), name) or f"field_{number}"
        copy = 1
        while name.lower() in names:
            copy += 1
            name = f"{wanted}_{copy}"
        names[name.lower()] = name
    return list(names.values())


def holder_of(field: str) -> str | None:
    """The column that a field such as `items[*].price` lies in, if it is such a path."""
    found = re.match(r'(?:"((?:[^"]|"")+)"|([^.\["]+))[.\[]', field)
    return found[2] or found[1].replace('""', '"') if found else None
