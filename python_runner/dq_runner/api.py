"""The classes of options, for a program that builds its settings once and passes them as `options`."""

from dq_runner import gate, measure
from dq_runner.connections import Connections
from dq_runner.settings.options import (
    DbtOptions,
    HistoryOptions,
    MeasureOptions,
    ProfileOptions,
    ReadLess,
    ReadOptions,
    SplitOptions,
)

__all__ = [
    "Connections",
    "DbtOptions",
    "HistoryOptions",
    "MeasureOptions",
    "ProfileOptions",
    "ReadLess",
    "ReadOptions",
    "SplitOptions",
    "gate",
    "measure",
]
