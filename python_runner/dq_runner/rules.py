"""The one rule list that every format is read into. What a rule means is in the macros."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

SEVERITIES = ("BLOCKING", "WARNING", "INFO")
LIFECYCLES = ("PRE_UPDATE", "POST_UPDATE", "AD_HOC")


def both(first: str | None, second: str | None) -> str | None:
    """Two row filters as one. The line breaks end any comment in them."""
    return f"({first}\n) and ({second}\n)" if first and second else first or second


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
        }
        stated = {key: value for key, value in labels.items() if value is not None}
        return stated | {key: value for key, value in self.parameters.items() if key not in labels}


@dataclass(frozen=True, slots=True)
class DataFile:
    """Rows that lie in files and not in a database."""

    path: str
    """A file, folder or glob: an absolute path or an fsspec address."""
    format: str | None = None
    """csv, parquet, json and so on; None goes by the file's name."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """What the rule file says about the files, such as `delimiter` and `encoding`."""
    types: Mapping[str, str] = field(default_factory=dict)
    """The declared columns, with their SQL types."""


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
