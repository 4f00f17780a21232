"""Rules on the items of random orders, held to a plain model of what they mean."""

import json
import random
from collections import Counter

import pytest

from integration_tests.rule_cases import PARENTS, Nested
from tests import hop
from tests.support import dq_run

NATIVE = "struct(code integer,lines struct(qty integer)[])[]"
QTY, CODE = "x[*].lines[*].qty", "x[*].code"
NO_ARRAY = object()


def random_rows(is_json):
    """(id, part, orders). In JSON a member may be missing, and anything may stand in place of an array."""
    chance = random.Random(7)

    def maybe(value):
        return None if chance.random() < 0.12 else value

    def array(item):
        if is_json and chance.random() < 0.06:
            return chance.choice([5, "[1]", {"qty": 1}])
        return maybe([maybe(item()) for _ in range(chance.randrange(4))])

    def struct(**members):
        return {
            name: value for name, value in members.items() if value is not None or not is_json or chance.random() < 0.5
        }

    def order():
        return struct(code=maybe(chance.randrange(120)), lines=array(lambda: struct(qty=maybe(chance.randrange(1, 5)))))

    return [(number, number % 3, array(order)) for number in range(80)]


def values_at(value, *steps):
    if not steps:
        return [value]
    step, *rest = steps
    if step == "*":
        if not isinstance(value, list):
            return [] if value is None else [NO_ARRAY]
        return [found for item in value for found in values_at(item, *rest)]
    if isinstance(step, int):
        return values_at(value[step] if isinstance(value, list) and step < len(value) else None, *rest)
    return values_at(value.get(step) if isinstance(value, dict) else None, *rest)


def judged(rows, steps, fails, *, sees_nulls=False):
    """The ids of the failing rows, and how many rows were evaluated."""
    items = {
        number: [one for one in values_at(orders, *steps) if sees_nulls or one is not None]
        for number, _, orders in rows
    }
    failing = [number for number, own in items.items() if any(one is NO_ARRAY or fails(one) for one in own)]
    return failing, sum(map(bool, items.values()))


def expectations(rows):
    """{id: (type, field, parameters, what the model says)}."""
    qty, code, some = ("*", "lines", "*", "qty"), ("*", "code"), [row for row in rows if row[1] == 1]

    def repeats(rows):
        counts = Counter(one for _, _, orders in rows for one in values_at(orders, *code))
        return lambda one: one is None or counts[one] > 1

    extra, seen = [], Counter()
    for number, _, orders in rows:
        own = [one for one in values_at(orders, *code) if one is not None]
        seen.update(own)
        extra += [number] if any(one is NO_ARRAY or seen[one] > 1 for one in own) else []
    parent = {"to": "parents", "toField": "id"}
    return {
        "range": ("RANGE", QTY, {"max": 3}, judged(rows, qty, lambda one: one > 3)),
        "where": ("RANGE", QTY, {"max": 3, "where": "part = 1"}, judged(some, qty, lambda one: one > 3)),
        "segments": ("RANGE", QTY, {"max": 3, "groupBy": "part"}, judged(rows, qty, lambda one: one > 3)),
        "values": ("ALLOWED_VALUES", QTY, {"values": "1,2,3", "nullAllowed": False},
                   judged(rows, qty, lambda one: one not in (1, 2, 3), sees_nulls=True)),
        "present": ("NOT_NULL", QTY, {}, judged(rows, qty, lambda one: one is None, sees_nulls=True)),
        "member": ("NOT_NULL", QTY, {"wherePresent": "x[*].lines[*]"}, judged(rows, qty[:-1], lambda one: one.get("qty") is None)),
        "first line": ("RANGE", "x[*].lines[0].qty", {"max": 3}, judged(rows, ("*", "lines", 0, "qty"), lambda one: one > 3)),
        "second order": ("REGEX", "x[1].lines[*].qty", {"pattern": "[12]"}, judged(rows, (1, *qty[1:]), lambda one: one > 2)),
        "references": ("REFERENCES", QTY, parent, judged(rows, qty, lambda one: one > 2)),
        "all refer": ("REFERENCES", QTY, parent | {"nullAllowed": False, "groupBy": "part"},
                      judged(rows, qty, lambda one: one not in (1, 2), sees_nulls=True)),
        "unique": ("UNIQUE", CODE, {}, judged(rows, code, repeats(rows))),
        "some unique": ("UNIQUE", CODE, {"where": "part = 1", "nullAllowed": False}, judged(some, code, repeats(some), sees_nulls=True)),
        "extra": ("UNIQUE", CODE, {"count": "extra"}, (extra, judged(rows, code, bool)[1])),
    }  # fmt: skip


@pytest.mark.parametrize("kind", ["json", NATIVE], ids=["json", "native"])
def test_counts_and_failing_rows_are_those_of_the_model(database, kind, tmp_path):
    rows = random_rows(kind == "json")
    written = json.dumps if kind == "json" else Nested
    stored = [(number, part, None if orders is None else written(orders)) for number, part, orders in rows]
    database.execute(PARENTS)
    database.create_for_reading({"t": (f"id integer, part integer, x {kind}", stored)})
    expected = expectations(rows)
    hop.record(tmp_path, "t", *(hop.rule(name, *rule[:2], **rule[2]) for name, rule in expected.items()))

    results = dq_run("measure", tmp_path, *database.arguments, "--format", "json").results

    for name, (*_, (failing, evaluated)) in expected.items():
        result = results[name]
        assert 0 < len(failing) < evaluated, name
        assert (result["failed_rows"], result["evaluated_rows"]) == (len(failing), evaluated), (name, result["message"])
        assert sorted(row[0] for row in database.native_rows(result["failed_rows_sql"])) == failing, name
    for name in ("segments", "all refer"):
        by_part = Counter(str(number % 3) for number in expected[name][3][0])
        assert {one["segment"]: one["failed_rows"] for one in results[name]["segments"]} == by_part
