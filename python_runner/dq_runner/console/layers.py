"""Arranges a directed graph in columns, so that its lines can be drawn without touching a box.

A line that passes a column gets a place of its own in it, a waypoint. So every line joins two neighbouring columns.
"""

from bisect import bisect_right, insort
from collections.abc import Hashable, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import accumulate, pairwise
from statistics import fmean
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)
_ROUNDS = 8


def levels(nodes: Sequence[Node], links: Sequence[tuple[Node, Node]]) -> dict[Node, int]:
    """Each node's column. A link leads to a later column, or to an earlier one if it closes a circle."""
    finished = _in_finishing_order(nodes, links)
    forward = [(start, end) if finished[start] > finished[end] else (end, start) for start, end in links]
    before, after = _neighbours(nodes, forward)
    order = list(TopologicalSorter(before).static_order())
    level: dict[Node, int] = {}
    for node in order:
        level[node] = max((level[other] + 1 for other in before[node]), default=0)
    for node in reversed(order):  # a source stands next to what it feeds, which keeps lines short
        if len(after[node]) > len(before[node]):
            level[node] = min(level[other] for other in after[node]) - 1
    used = sorted(set(level.values()))
    return {node: used.index(level[node]) for node in nodes}


def _neighbours(
    nodes: Sequence[Node], links: Sequence[tuple[Node, Node]]
) -> tuple[dict[Node, list[Node]], dict[Node, list[Node]]]:
    before: dict[Node, list[Node]] = {node: [] for node in nodes}
    after: dict[Node, list[Node]] = {node: [] for node in nodes}
    for start, end in dict.fromkeys(links):
        before[end].append(start)
        after[start].append(end)
    return before, after


def _in_finishing_order(nodes: Sequence[Node], links: Sequence[tuple[Node, Node]]) -> dict[Node, int]:
    """Of a depth-first walk. Only a link that closes a circle leads to a node that is finished later."""
    after, seen, finished = _neighbours(nodes, links)[1], set[Node](), dict[Node, int]()

    def visit(node: Node) -> None:
        if node not in seen:
            seen.add(node)
            for other in after[node]:
                visit(other)
            finished[node] = len(finished)

    for node in nodes:
        visit(node)
    return finished


def middles(level: Mapping[Node, int], links: Sequence[tuple[Node, Node]], room: Mapping[Node, int]) -> dict[Node, int]:
    """How far down each node's middle is. Each link leads to the next column, and each node has its `room` to itself."""
    before, after = _neighbours(list(level), links)
    columns: list[list[Node]] = [[] for _ in range(max(level.values(), default=-1) + 1)]
    for node, at in level.items():
        columns[at].append(node)
    columns = _untangled(columns, before, after)
    down = {node: y for column in columns for node, y in _spaced(column, [0] * len(column), room).items()}
    for turn in range(_ROUNDS):
        for column in columns[:: 1 if turn % 2 else -1]:
            wanted = [fmean(down[other] for other in before[node] + after[node] or [node]) for node in column]
            down |= _spaced(column, wanted, room)
    top = min((down[node] - room[node] // 2 for node in down), default=0)
    return {node: y - top for node, y in down.items()}


def _untangled(
    columns: list[list[Node]], before: Mapping[Node, list[Node]], after: Mapping[Node, list[Node]]
) -> list[list[Node]]:
    """Sorts each column by where its neighbours are, to and fro, and keeps the order with the fewest crossings."""
    tried = [columns]
    for turn in range(_ROUNDS):
        neighbours, way = (after, -1) if turn % 2 else (before, 1)
        swept = tried[-1][::way][:1]
        for column in tried[-1][::way][1:]:
            row = {node: at for at, node in enumerate(swept[-1])}
            wanted = {node: fmean(map(row.__getitem__, neighbours[node])) for node in column if neighbours[node]}
            moved = iter(sorted(wanted, key=wanted.__getitem__))
            swept.append([next(moved) if node in wanted else node for node in column])
        tried.append(swept[::way])
    return min(tried, key=lambda order: sum(_crossings(left, right, after) for left, right in pairwise(order)))


def _crossings(left: list[Node], right: list[Node], after: Mapping[Node, list[Node]]) -> int:
    row, ends, count = {node: at for at, node in enumerate(right)}, list[int](), 0
    for end in (end for node in left for end in sorted(row[other] for other in after[node])):
        count += len(ends) - bisect_right(ends, end)
        insort(ends, end)
    return count


def _spaced(column: list[Node], wanted: Sequence[float], room: Mapping[Node, int]) -> dict[Node, int]:
    """As near to the wanted heights as the order and the room allow. Nodes that would overlap move as one block."""
    offsets = list(accumulate(((room[upper] + room[lower]) // 2 for upper, lower in pairwise(column)), initial=0))
    blocks: list[list[float]] = []
    for y, offset in zip(wanted, offsets, strict=True):
        blocks.append([y - offset])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            lowest = blocks.pop()
            blocks[-1] += lowest
    tops = [top for block in blocks for top in [round(fmean(block))] * len(block)]
    return {node: top + offset for node, top, offset in zip(column, tops, offsets, strict=True)}
