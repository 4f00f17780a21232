"""What a run was told about a subject beside its rules. History keeps it, so that the console can repeat the run."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class RunSettings:
    exclude: Sequence[str] = ()
    """The columns that it hid."""
    variables: Sequence[str] = ()
    """The names of the variables and dbt vars that it was given. Their values may be secrets."""
    file_digest: str | None = None
    """Of its rule file, as that is written."""
    rules_digest: str | None = None
    """Of its rules, with their variables filled in."""
    is_of_monitor: bool = False
    """Whether the run was one of `dq-run monitor`."""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """The parameters that options gave to the monitors in its file or tests."""
    monitor: Mapping[str, Any] = field(default_factory=dict)
    """The parameters of a monitor that no file or test holds."""
    table: str | None = None
    """That monitor's, quoted. In a dbt project the subject's key says it."""
    schema: str | None = None
    """The --schema in which the table was found."""

    def document(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}

    @classmethod
    def read(cls, text: str | None) -> "RunSettings":
        return cls(**json.loads(text or "{}"))
