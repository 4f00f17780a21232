"""Where, and with which settings, subjects were last measured."""

from dataclasses import dataclass
from datetime import datetime

from dq_runner.history.store import HistoryStore, NoHistory, Opened
from dq_runner.macros.calls import Row
from dq_runner.model.run_settings import RunSettings


@dataclass(frozen=True, slots=True)
class LastRun:
    key: str
    table_key: str | None
    place: str
    """Its table in words, such as "sales.orders in crm"."""
    settings: RunSettings
    measured_at: datetime
    has_monitor: bool = False
    is_whole: bool = True
    """Whether it had neither --where nor --series."""
    by_console: bool = False

    @classmethod
    def of(cls, row: Row) -> "LastRun":
        """From a row of `quality_subject_detail` with its `measured_at`."""
        place, settings = f"{row['qualified_name']} in {row['database_name']}", RunSettings.read(row["settings_json"])
        facts = {name: bool(row[name]) for name in ("has_monitor", "is_whole", "by_console") if name in row}
        return cls(row["subject_key"], row["table_key"], place, settings, row["measured_at"], **facts)


def last_runs_in(opened: Opened, key: str | None) -> list[LastRun]:
    """One for each way in which the subject, or any, has been measured. The newest come first."""
    return list(map(LastRun.of, opened.macros.last_runs_of(key)))


def last_runs(history: HistoryStore, key: str | None) -> list[LastRun]:
    try:
        with history.open_existing() as opened:
            return last_runs_in(opened, key)
    except NoHistory:
        return []
