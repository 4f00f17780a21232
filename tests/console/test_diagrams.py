"""No arrow of a diagram runs through a box."""

import random
import re
from itertools import combinations

import pytest

from dq_runner.console.diagrams import HEIGHT, MOST_BOXES, WIDTH, lay_out
from dq_runner.schema.traces import graph_of, outline, trace_in
from tests.schema import projects


def points_of(path):
    """Points along an SVG path of M, C and H, a few pixels apart."""
    points = []
    for command, text in re.findall(r"([A-Z])([^A-Z]*)", path):
        numbers = [float(number) for number in text.split()]
        if command == "M":
            points.append(tuple(numbers))
            continue
        x, y = points[-1]
        controls = {"C": numbers, "H": [x, y, numbers[0], y, numbers[0], y]}[command]
        xs, ys = [x, *controls[::2]], [y, *controls[1::2]]
        for t in (step / 24 for step in range(1, 25)):
            weights = ((1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3)
            points.append(tuple(sum(w * v for w, v in zip(weights, axis, strict=True)) for axis in (xs, ys)))
    return points


def near(point, corner, margin):
    return -margin < point[0] - corner[0] < WIDTH + margin and -margin < point[1] - corner[1] < HEIGHT + margin


def assert_clear(diagram, pairs):
    assert [(curve.start, curve.end) for curve in diagram.curves] == list(dict.fromkeys(pairs))
    for one, other in combinations(diagram.boxes.values(), 2):
        assert abs(one[0] - other[0]) > WIDTH or abs(one[1] - other[1]) > HEIGHT
    for x, y in diagram.boxes.values():
        assert 0 < x < diagram.width - WIDTH
        assert 0 < y < diagram.height - HEIGHT
    for curve in diagram.curves:
        points = points_of(curve.path)
        assert near(points[0], diagram.boxes[curve.start], 2)
        assert near(points[-1], diagram.boxes[curve.end], 2)
        assert all(0 < x < diagram.width and 0 < y < diagram.height for x, y in points)
        for spot, corner in diagram.boxes.items():
            margin = -0.01 if spot in (curve.start, curve.end) else 4
            assert not any(near(point, corner, margin) for point in points), (curve, spot)


def spot(name):
    return "MODEL", str(name), None


def drawn(pairs, how="DIRECT"):
    return lay_out([(spot(start), spot(end), how) for start, end in pairs], [])


def test_every_table_of_the_retail_sample(tmp_path):
    graph = graph_of(outline(projects.retail(tmp_path).spec))
    assert "d_customer" in [table.name for table in graph.tables.values()]
    for key in graph.tables:
        found = trace_in(graph, key)
        steps = (*found.upstream, *found.downstream)
        pairs = [(spot(step.start.table.name), spot(step.end.table.name)) for step in steps]
        assert_clear(lay_out([(*pair, "DIRECT") for pair in pairs], []), pairs)


@pytest.mark.parametrize("has_circles", [False, True])
def test_random_graphs(has_circles):
    for seed in range(40):
        dice = random.Random(seed)
        size = dice.randint(2, 18)
        pairs = [dice.sample(range(size), 2) for _ in range(dice.randint(1, 2 * size))]
        pairs = [tuple(map(spot, pair if has_circles else sorted(pair))) for pair in pairs]
        diagram = lay_out([(*pair, dice.choice(["DIRECT", "LOOKUP"])) for pair in pairs], [spot(0)])
        assert_clear(diagram, pairs)
        assert has_circles or all(diagram.boxes[start][0] < diagram.boxes[end][0] for start, end in pairs)


def test_lines_that_need_not_cross_do_not():
    boxes = drawn(["ax", "by", "cz", "az", "zq", "yp", "xq"]).boxes
    order = ["".join(sorted(names, key=lambda name: boxes[spot(name)][1])) for names in ("abc", "xyz", "pq")]
    assert order in (["bac", "yxz", "pq"], ["acb", "xzy", "qp"], ["cab", "zxy", "qp"], ["bca", "yzx", "pq"])


def test_a_chain_is_a_straight_line():
    assert len({y for _, y in drawn(["ab", "bc", "cd"]).boxes.values()}) == 1


def test_an_arrow_is_loose_only_if_all_its_steps_are():
    steps = [
        ("a", "b", "LOOKUP"),
        ("a", "b", "DIRECT"),
        ("a", "b", "LOOKUP"),
        ("b", "c", "LOOKUP"),
        ("c", "c", "DIRECT"),
    ]
    diagram = lay_out([(spot(start), spot(end), how) for start, end, how in steps], [])
    assert [curve.is_loose for curve in diagram.curves] == [False, True]


def test_the_farthest_boxes_of_a_dense_graph_are_left_out():
    diagram = drawn(combinations(range(MOST_BOXES + 5), 2))
    assert (list(diagram.boxes), diagram.left_out) == (list(map(spot, range(MOST_BOXES))), 5)


def test_a_box_alone_and_nothing():
    assert lay_out([], [spot("a")]).boxes == {spot("a"): (4, 7)}
    assert lay_out([], []).boxes == {}
