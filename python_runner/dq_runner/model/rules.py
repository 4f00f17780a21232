"""The one rule list that every format is read into. What a rule means is in the macros."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from dq_runner.errors import DqError

SEVERITIES = ("BLOCKING", "WARNING", "INFO")
LIFECYCLES = ("PRE_UPDATE", "POST_UPDATE", "AD_HOC")


def both(first: str | None, second: str | None) -> str | None:
    """Two row filters as one. The line breaks end any comment in them."""
    return f"({first}\n) and ({second}\n)" if first and second else first or second


PRE, POST, DATASET = 0, 1, 2
"""The stages of a contract that sets bad rows aside: row rules before and after its post steps, then dataset rules."""

ABOUT_TEXT = ("REGEX", "MIN_LENGTH", "MAX_LENGTH")
"""The rule types that judge nothing but a value's text."""

ReadFrom = Literal["table", "file", "other table", "other file"]
"""A subject's own table or file, or one that was given in its place."""


@dataclass(frozen=True, slots=True)
class TableName:
    """A name of up to three parts. None stands for the connection's default."""

    database: str | None
    schema: str | None
    name: str

    @classmethod
    def of(cls, parts: Sequence[str]) -> "TableName":
        database, schema = [None, None, *parts[:-1]][-2:]
        return cls(database or None, schema or None, parts[-1])

    @classmethod
    def parse(cls, text: str) -> "TableName":
        """From `orders`, `sales.orders` or `raw.sales."orders.2024"`."""
        part = r'"(?:[^"]|"")+"|`[^`]+`|[^."`]+'
        if not re.fullmatch(rf"(?:{part})(?:\.(?:{part})){{0,2}}", text):
            raise DqError(
                f"{text}: is not a table's name. Write [DATABASE.][SCHEMA.]TABLE, and quote a part with a dot."
            )
        return cls.of([one[1:-1].replace('""', '"') if one[0] in '"`' else one for one in re.findall(part, text)])

    @property
    def parts(self) -> list[str]:
        return [part for part in (self.database, self.schema, self.name) if part]

    def __str__(self) -> str:
        return ".".join(self.parts)


@dataclass(frozen=True, slots=True)
class Citation:
    """A rule in the terms of its own file, for selection and for exports. It holds no SQL."""

    type: str
    """The format's name for its kind: library, regex_match, rangeExpectation."""
    path: str
    """Where it stands in the file, such as schema/orders/quality/0."""
    id: str | None = None
    field: str | None = None
    severity: str | None = None
    metric: str | None = None
    threshold: Mapping[str, Any] | None = None
    """By ODCS operator."""
    unit: str | None = None
    refusal: str | None = None
    """What is wrong with the entry as it is written."""


@dataclass(frozen=True, slots=True)
class Contract:
    """The file that a subject's rules came from."""

    standard: str
    source: str
    fingerprint: str
    id: str | None = None
    name: str | None = None
    version: str | None = None
    standard_version: str | None = None


@dataclass(frozen=True, slots=True)
class Rule:
    """One entry of a rule file. An entry that cannot run stays in the list, with `error` or `skip` saying why."""

    id: str
    type: str
    fields: tuple[str, ...] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    severity: str = "BLOCKING"
    dimension: str | None = None
    name: str | None = None
    description: str | None = None
    where: str | None = None
    origin: str | None = None
    """The file that holds the rule, named in its errors."""
    error: str | None = None
    skip: str | None = None
    stage: int = PRE
    """It judges only the rows that pass the blocking row rules of lower stages."""
    category: str | None = None
    """As a quarantined row names it."""
    citation: Citation | None = None
    has_variable_filter: bool = False

    def entry(self) -> dict[str, Any]:
        """The rule as an item of the `rules` argument of `dq.rules`."""
        labels = {
            "id": self.id,
            "type": self.type,
            "field": self.fields[0] if len(self.fields) == 1 else None,
            "fields": list(self.fields) if len(self.fields) > 1 else None,
            "severity": self.severity,
            "dimension": self.dimension,
            "name": self.name,
            "description": self.description,
            "where": self.where,
            "error": self.error,
            "skip": self.skip,
            "stage": self.stage or None,
        }
        stated = {key: value for key, value in labels.items() if value is not None}
        return stated | {key: value for key, value in self.parameters.items() if key not in labels}

    def fingerprint(self, *, is_exact: bool = False) -> str:
        """`WHICH:WHAT`: digests of its id and fields, and of all that decides its status. Unless it `is_exact`, the dates
        and numbers in its filter are left out, since they move on with each load."""
        deciding = self.entry() | {
            "where": self.where or "" if is_exact else re.sub(r"\d+", "", self.where or ""),
            "error": bool(self.error),
            "skip": bool(self.skip),
        }
        what = sorted(item for item in deciding.items() if item[0] not in ("name", "description", "dimension"))
        return ":".join(hashlib.sha256(repr(part).encode()).hexdigest()[:10] for part in ((self.id, self.fields), what))


@dataclass(frozen=True, slots=True)
class Notation:
    """How a rule file says that a column's values are written."""

    pattern: str | None = None
    """Of a date or a time, as Java writes it: MM/dd/yyyy."""
    zone: str | None = None
    """Of the times that have no offset, if it is not UTC."""
    decimal: str | None = None
    currency: str | None = None


@dataclass(frozen=True, slots=True)
class DeclaredColumn:
    """What a rule file declares of a column."""

    general: str | None = None
    """The SQL type in which a file's values are read. A DECIMAL without a size is a number with any digits."""
    physical: str = ""
    """Its type in a database, as the rule file spells it."""
    notation: Notation = Notation()
    kind: str | None = None
    """Such as text or integer, if it is known from a profile and not from a rule file."""
    is_for_text: bool = False
    """Whether it says only how a file of text is read, so that a file with types of its own keeps them."""
    is_judged_as_written: bool = False
    """Whether rules about text see what the file has, such as 1.50, and not the number or date that it is read as."""


@dataclass(frozen=True, slots=True)
class DataFile:
    """Rows that lie in files and not in a database."""

    path: str
    """A file, folder or glob: an absolute path or an fsspec address."""
    format: str | None = None
    """csv, parquet, json and so on; None goes by the file's name."""
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """What the rule file says about the files, such as `delimiter` and `encoding`."""
    columns: Mapping[str, DeclaredColumn] = field(default_factory=dict)
    frame: Any = field(default=None, compare=False, repr=False)
    """The rows themselves, if a program gave them as a frame. `path` then only names it."""

    @property
    def types(self) -> dict[str, str]:
        """The general types of the columns that have one."""
        return {name: column.general for name, column in self.columns.items() if column.general}


@dataclass(frozen=True, slots=True)
class LoadedFile:
    """What a split needs to know about a subject whose files have been loaded into a table."""

    carrying_table: str
    """The same rows with further columns, whose names start with `dq_carried_`: their file, their line, and texts."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """For each column whose type was guessed, the column that has its text wherever that is not the value's own."""
    kept_in_csv: tuple[str, ...] = ()
    """Those of them that a CSV gets as they were written: numbers with a decimal point, and what a pattern has judged."""
    maybe_versions: tuple[str, ...] = ()
    """Those of them in which a last zero may count, as it does in 1.9 and 1.10."""
    missing_columns: tuple[str, ...] = ()
    """The expected columns that a file lacks."""
    partial_columns: tuple[str, ...] = ()
    """The columns that only some of the files have."""
    digest: str = ""
    """Stands for the columns' names and the cells as they were written, in any order."""


@dataclass(frozen=True, slots=True)
class Link:
    """Another table, which SQL and a rule's `to` know by `name`."""

    name: str
    table: str
    schema: str | None = None
    """None stands for the subject's schema."""
    data: DataFile | None = None
    """Where its rows lie, if in files. Unless those are opened as `table`, the database must have that table."""
    where: str | None = None
    query: str | None = None
    """A SELECT that stands in for the table."""
    database: str | None = None


@dataclass(frozen=True, slots=True)
class ForeignSql:
    """How to read SQL that was written for another tool. `macros.translate` turns it into the engine's own."""

    dialect: str | None = None
    """SQLGlot's name; None stands for the engine's own."""
    own_names: tuple[str, ...] = ()
    """What the SQL calls the subject's table."""
    links: tuple[Link, ...] = ()
    table_names: Mapping[str, str] = field(default_factory=dict)
    """Dotted names, or their first parts, and what stands for them in this database."""
    where: str | None = None
    """The file's row filter for all of the rules."""
    names: frozenset[str] = frozenset()
    """What is a name, and no text, when it stands in double quotes in SQL without a dialect."""
    given_databases: tuple[str, ...] = ()
    """Those that the user has named in place of the file's own."""
    names_any_database: bool = False
    """Whether the file says nothing of the engine, so that a connection's only database may stand in for the one it names."""
    copied_database: str | None = None
    """The file's database for which the connection's own stands in."""


@dataclass(frozen=True, slots=True)
class Step:
    """A transformation: a query over ${schemaTable}, and then what becomes of its columns."""

    name: str
    stage: int
    """It runs ahead of the rules of this stage, PRE or POST."""
    query: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    """A column that already has one of the new names is replaced."""
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    error: str | None = None
    """Why it cannot run; so then cannot the rules behind it."""


@dataclass(frozen=True, slots=True)
class Quarantine:
    """What a contract wants done with bad rows."""

    enabled: bool = True
    """If not, any bad row aborts the run."""
    target: str | None = None
    table: str | None = None
    format: str | None = None
    write_mode: str = "append"
    errors_column: str | None = "_dq_errors"
    categories_column: str | None = None
    wording: str = "{id}: {problem}"
    """A reason. It may also hold {phase}, which is pre or post, and {test}, the rule's SQL or else its problem."""
    constants: Mapping[str, str | bool] = field(default_factory=dict)
    """Further columns, with the value that every row gets."""
    fail_on_quarantine: bool = False
    strict_notifications: bool | None = None


@dataclass(frozen=True, slots=True)
class Mask:
    method: str
    """hash, redact, partial or nullify."""
    template: str | None = None
    """For partial: text with {first1} to {first9}, {last1} to {last9} and {domain}."""
    salt: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True)
class Materialization:
    """What a contract wants done with good rows. The options of `split` win over it."""

    write_mode: str = "append"
    target: str | None = None
    format: str | None = None
    masks: Mapping[str, Mask] = field(default_factory=dict)
    copies: Mapping[str, str] = field(default_factory=dict)
    """By lower-case name, the unmasked columns that transformations link to a masked field, each with that field."""
    provenance: Mapping[str, str] = field(default_factory=dict)
    """Further columns, each with what it holds: file, run or time."""
    on_drift: str | None = None
    undeclared: str = "allow"
    """What becomes of a column that the contract does not declare: allow, drop or stop."""
    notices: tuple[str, ...] = ()
    refusals: tuple[str, ...] = ()
    """A sentence for each thing that it asks for and dq cannot do."""
    target_refusals: tuple[str, ...] = ()
    """Those that count only if the rows go to the contract's own target."""
    source_refusals: tuple[str, ...] = ()
    """Those that count only if all of the contract's own source is read."""


@dataclass(frozen=True, slots=True)
class Pipeline:
    """What happens to a table's rows around its rules."""

    steps: tuple[Step, ...] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    """Columns that are cast if they come as text: to integer, float, decimal(P,S), boolean, date, timestamp or timestamptz."""
    screens: tuple[Rule, ...] = ()
    """Row rules that were not selected, but still decide which rows are good."""
    quarantine: Quarantine = field(default_factory=Quarantine)
    materialization: Materialization = field(default_factory=Materialization)


@dataclass(frozen=True, slots=True)
class Subject:
    """A table and its rules."""

    key: str
    rules: tuple[Rule, ...] = ()
    table: str | None = None
    schema: str | None = None
    """None stands for the connection's default schema."""
    connection: str | None = None
    """None stands for the default connection."""
    data: DataFile | None = None
    """Given in place of a connection."""
    where: str | None = None
    """A row filter for all of the rules."""
    lifecycle: str = "PRE_UPDATE"
    """When the table is checked: a source before a load, a target after it."""
    origin: str | None = None
    error: str | None = None
    """Why the table cannot be read; every rule is then in error."""
    sample: float | None = None
    """The percentage of the rows to read; None reads all."""
    asset: str | None = None
    """The table's name in its rule file."""
    contract: Contract | None = None
    sql: ForeignSql | None = None
    pipeline: Pipeline | None = None
    columns: Mapping[str, DeclaredColumn] = field(default_factory=dict)
    """Every declared column, by name."""
    file_options: Mapping[str, Any] = field(default_factory=dict)
    """How its files are written, even if the rule file does not say where they are."""
    primary_key: tuple[str, ...] = ()
    enforces_key: bool = True
    """False if the rules that the key implies were left out."""
    loaded_file: LoadedFile | None = None
    scope_covers_every_rule: bool = False
    """Whether a sample or an increment applies even to the rules that would otherwise read the whole table."""
    database: str | None = None
    """None stands for the connection's default database."""
    owners: tuple[str, ...] = ()
    """The team that its contract names."""
    masked: tuple[str, ...] = ()
    """The columns that its contract masks, and those that hold their values under other names. No report shows these."""
    error_detail: str | None = None
    """More on `error`, which may quote a row."""
    omitted_rules: tuple[Rule, ...] = ()
    """Those that its file has, and that this run's options leave out."""
    read_from: ReadFrom = "table"
    has_variable_table: bool = False
    """Whether a variable names its table, so that another name is no rename."""

    @property
    def frame(self) -> Any:
        return self.data.frame if self.data else None


def mapped_table(parts: Sequence[str], names: Mapping[str, str]) -> TableName:
    """The table for a dotted name. Its longest beginning that is among `names` is replaced."""
    known = {key.strip("`").lower(): value for key, value in names.items()}
    for size in range(len(parts), 0, -1):
        for first in (0, 1) if len(parts) == 3 and size > 1 else (0,):
            if (found := known.get(".".join(parts[first:size]).lower())) is not None:
                return TableName.of([*filter(None, found.replace('"', "").split(".")), *parts[size:]] or parts)
    return TableName.of(parts)
