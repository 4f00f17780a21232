"""The settings of `monitor`."""

from collections.abc import Sequence
from dataclasses import dataclass

import click

from dq_runner.settings.declaration import repeatable, setting
from dq_runner.settings.kinds import Choice


def _parted_at_commas(items: Sequence[str]) -> tuple[str, ...]:
    return tuple(part.strip() for item in items for part in item.split(",") if part.strip())


@dataclass(frozen=True, slots=True)
class MonitorOptions:
    """`timezone` and `key` are local, since for all commands those names speak to `schedule` and to `split`."""

    tables: tuple[str, ...] = repeatable(
        "A table to monitor.", "monitor", "[DB.]SCHEMA.TABLE", name="table", is_never_empty=True
    )
    schema: str | None = setting("Monitor every table and view in this schema.", "monitor", "NAME")
    time_field: str | None = setting(
        "The date or timestamp by which rows are grouped.  [default: dq chooses one]", "monitor", "COLUMN"
    )
    bucket: str = setting(
        "The period that is compared with earlier ones.",
        "monitor",
        kind=Choice(["hour", "day", "week", "month"]),
        default="day",
    )
    sensitivity: str = setting(
        "Get fewer findings, or more.", "monitor", kind=Choice(["low", "normal", "high"]), default="normal"
    )
    look_back: int = setting(
        "With history, how many earlier buckets are read again for late rows.",
        "monitor",
        "N",
        kind=click.IntRange(1),
        default=2,
        is_local=True,
    )
    lag: str | None = setting(
        "How long a bucket's rows take to arrive and settle, such as '1 day'.", "monitor", "SPAN", is_never_empty=True
    )
    timezone: str | None = setting(
        "The zone in which buckets start, such as Europe/Paris.  [default: UTC]",
        "monitor",
        "ZONE",
        is_local=True,
        is_never_empty=True,
    )
    holidays: tuple[str, ...] = repeatable(
        "Days that may differ: dates, or countries such as US or GB-ENG.", "monitor", "LIST", then=_parted_at_commas
    )
    key: tuple[str, ...] = repeatable(
        "A column that identifies a row, alone or with others. A repeat is then a finding.",
        "monitor",
        "COLUMN",
        is_local=True,
        is_never_empty=True,
    )
    excluded_tables: tuple[str, ...] = repeatable(
        "Leave out this table. * stands for any text.", "monitor", "NAME", name="exclude_table"
    )
