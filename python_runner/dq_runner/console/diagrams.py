"""Places lineage on a sheet, from left to right as the data flows. The template `diagram.html` draws it."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from dq_runner.console.layers import levels, middles
from dq_runner.lineage.graph import LOOKUP, SQL_REFERENCE, TABLE_LEVEL

WIDTH, HEIGHT, _ACROSS, _DOWN, _MARGIN = 200, 52, 64, 14, 4
_LANE, _TIP = 12, 8
"""The room for a line that passes a column, and the straight end under an arrow's tip."""
_PAGE, _SMALLEST = 1100, 0.7
"""The room on a wide screen, and how far a diagram may shrink to fit it and still be read."""
MOST_BOXES = 80
LOOSE = (TABLE_LEVEL, SQL_REFERENCE, LOOKUP)
"""The steps in which no value is passed on, or none that is known."""
Spot = tuple[str, str, str | None]
"""A layer, a table and perhaps a column."""
Arrow = tuple[Spot, Spot, str]
"""From, to, and how sure that is."""


@dataclass(frozen=True, slots=True)
class Curve:
    start: Spot
    end: Spot
    path: str
    """As SVG has it."""
    is_loose: bool


@dataclass(frozen=True, slots=True)
class Diagram:
    boxes: dict[Spot, tuple[float, float]]
    curves: list[Curve]
    focus: Collection[Spot]
    width: float
    height: float
    left_out: int

    @property
    def is_too_wide(self) -> bool:
        return self.width * _SMALLEST > _PAGE

    @property
    def scale(self) -> float:
        """One that has to be scrolled anyway keeps its size."""
        return 1 if self.is_too_wide or self.width <= _PAGE else _PAGE / self.width


def lay_out(arrows: Iterable[Arrow], focus: Collection[Spot]) -> Diagram:
    """`arrows` come nearest first, so it is the farthest boxes that are left out of a large graph."""
    is_loose: dict[tuple[Spot, Spot], bool] = {}
    for start, end, how in (arrow for arrow in arrows if arrow[0] != arrow[1]):
        is_loose[start, end] = is_loose.get((start, end), True) and how in LOOSE
    every = list(dict.fromkeys([*focus, *(spot for pair in is_loose for spot in pair)]))
    spots = dict.fromkeys(every[:MOST_BOXES])
    pairs = [pair for pair in is_loose if pair[0] in spots and pair[1] in spots]
    level: dict[Hashable, int] = dict(levels(list[Hashable](spots), pairs))
    routes = {pair: _route(*pair, is_loose[pair], level) for pair in pairs}
    links = [(a, b) if level[a] < level[b] else (b, a) for route in routes.values() for a, b in pairwise(route)]
    room = {node: HEIGHT + _DOWN if node in spots else _LANE for node in level}
    middle = middles(level, links, room)
    at = {node: (_MARGIN + level[node] * (WIDTH + _ACROSS), middle[node]) for node in level}
    return Diagram(
        {spot: (at[spot][0], at[spot][1] - HEIGHT // 2) for spot in sorted(spots, key=at.__getitem__)},
        [Curve(*pair, _path([at[node] for node in route]), is_loose[pair]) for pair, route in routes.items()],
        focus,
        max((x + WIDTH + _MARGIN for x, _ in at.values()), default=0),
        max((middle[node] + room[node] // 2 for node in level), default=0),
        len(every) - len(spots),
    )


def _route(start: Spot, end: Spot, is_loose: bool, level: dict[Hashable, int]) -> list[Hashable]:
    """Adds a waypoint to `level` for each column between the two. Arrows of one kind from one box share theirs."""
    passed = range(level[start], level[end], 1 if level[start] < level[end] else -1)[1:]
    waypoints: dict[Hashable, int] = {(start, is_loose, column): column for column in passed}
    level.update(waypoints)
    return [start, *waypoints, end]


def _path(stops: Sequence[tuple[int, int]]) -> str:
    """Each stop is a column's left edge and a height. The path is level within a column, and bends only between two."""
    way = 1 if stops[0][0] < stops[-1][0] else -1
    near, far = (0, WIDTH)[::way]
    if way < 0:  # so that it does not cover the arrow that it answers
        stops = [(x, y + _LANE * (place in (0, len(stops) - 1))) for place, (x, y) in enumerate(stops)]
    parts = [f"M{stops[0][0] + far} {stops[0][1]}"]
    for place, ((x1, y1), (x2, y2)) in enumerate(pairwise(stops), 2):
        straight = x2 + near - way * _TIP
        bend = (x1 + far + straight) // 2
        parts.append(f"C{bend} {y1} {bend} {y2} {straight} {y2}H{x2 + near - way if place == len(stops) else x2 + far}")
    return "".join(parts)
