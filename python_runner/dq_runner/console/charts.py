"""A rule's values over time, with its limits or its learned band, as SVG. No user's text goes into one."""

import io
import math
import threading
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from dq_runner.console.words import SPANS, in_unit
from dq_runner.macros.calls import Row

# Middle tones, which read on a light page and on a dark one.
_INK, _LINE, _BAND = "#7b8494", "#3b82d6", "#2f9e6b"
_MARKS = {"fail": ("X", "#e0483e"), "error": ("s", "#a45fd6"), "warn": ("^", "#d98a00")}
_STYLE: Any = {
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.edgecolor": _INK,
    "xtick.color": _INK,
    "ytick.color": _INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
}
POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"}
_LOCK = threading.Lock()
"""Matplotlib's settings are global."""


def _series(points: Sequence[Row], column: str) -> list[float]:
    values = (point.get(column) for point in points)
    return [value if value is not None and abs(value) < 1e300 else math.nan for value in values]


def _tick(value: float, unit: str) -> str:
    if unit:
        return in_unit(value, unit).replace("minutes", "min").replace("minute", "min").replace("seconds", "s")
    for size, letter in ((1e12, "T"), (1e9, "G"), (1e6, "M")):
        if size <= abs(value) < 1000 * size:
            return f"{value / size:.5g}{letter}"
    return f"{value:,.6g}"


def draw(points: Sequence[Row], unit: str = "") -> bytes:
    """`points` are rows of `quality_trends`, oldest first. `unit` is as `unit_of` gives it."""
    with _LOCK:
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        with rc_context(_STYLE):
            figure = Figure(figsize=(4.4, 1.75))
            _plot(figure.add_axes((0.16, 0.15, 0.81, 0.8)), points, unit)
            figure.savefig(image := io.BytesIO(), format="svg", transparent=True, metadata={"Date": None})
    return image.getvalue()


def _plot(axes: Any, points: Sequence[Row], unit: str) -> None:
    from matplotlib import dates, ticker

    times, values = [point["as_of"] for point in points], _series(points, "value")
    lower, upper, baseline = (_series(points, name) for name in ("lower_limit", "upper_limit", "baseline"))
    alone = {"marker": "_", "markersize": 30} if len(points) == 1 else {}
    for name, limit in (("lower", lower), ("upper", upper)):
        axes.plot(times, limit, color=_BAND, linewidth=1.1, linestyle="--", gid=f"{name}-limit", **alone)
    if any(not math.isnan(low + high) for low, high in zip(lower, upper, strict=True)):
        axes.fill_between(times, lower, upper, color=_BAND, alpha=0.13, linewidth=0, gid="band")
    axes.plot(times, baseline, color=_INK, linewidth=1, linestyle=":")
    axes.plot(times, values, color=_LINE, linewidth=1.5, marker="o", markersize=2.6, gid="values")
    for status, (mark, colour) in _MARKS.items():
        if own := [(times[at], values[at]) for at, point in enumerate(points) if point["status"] == status]:
            axes.plot(*zip(*own, strict=True), linestyle="", marker=mark, markersize=6.5, color=colour, gid=status)
    axes.margins(x=0.03, y=0.12)
    shown = [value for value in (*values, *lower, *upper) if not math.isnan(value)]
    if shown and min(shown) == max(shown) == 0:
        axes.set_ylim(*((-0.0008, 0.0108) if unit == "share" else (-0.08, 1.08)))
    is_long = times[-1] - times[0] > timedelta(days=3) or all(time.hour == time.minute == 0 for time in times)
    locator = dates.AutoDateLocator(minticks=2, maxticks=5 if is_long else 4, interval_multiples=not is_long)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    if times[-1] - times[0] < timedelta(minutes=5):
        axes.set_xlim(times[0] - timedelta(minutes=3), times[-1] + timedelta(minutes=3))
        axes.set_xticks([times[-1]])
    axes.xaxis.set_major_formatter(dates.DateFormatter("%b %d" if is_long else "%b %d %H:%M"))  # type: ignore[no-untyped-call]
    is_whole = unit != "share" and all(float(value).is_integer() for value in shown)
    axes.yaxis.set_major_locator(ticker.MaxNLocator(4, integer=is_whole))
    if unit == "seconds" and shown:  # round numbers of days or hours, not of seconds
        size = next((size for size, _ in SPANS if max(map(abs, shown)) >= 2 * size), 1)
        steps = ticker.MaxNLocator(4, integer=True, steps=[1, 2, 3, 6, 10]).tick_values(
            min(0, *shown) / size, max(shown) / size
        )
        axes.set_yticks([step * size for step in steps])
    if unit in ("share", "percent") and 0 <= min(shown, default=0) <= max(shown, default=0) <= (
        whole := 1 if unit == "share" else 100
    ):
        axes.yaxis.set_major_locator(
            ticker.FixedLocator([tick for tick in axes.get_yticks() if 0 <= tick <= whole * 1.0001])
        )
    axes.yaxis.set_major_formatter(lambda value, position: _tick(float(value), unit))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", color=_INK, alpha=0.18)
