"""The search behind --explain: the one or two conditions on other columns that best tell failing rows from the rest.

Conditions that many failing rows meet are tried singly and in pairs, as in MacroBase's DIFF. A set of rows is an integer with
a bit for each row, so that trying a condition is one `&` however many rows there are.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import combinations_with_replacement
from math import log
from operator import itemgetter
from typing import Any

from dq_runner.limits import check_time

_FEWEST_ROWS = 4
"""How many failing rows a condition must hold."""
_LEAST_SHARE = 0.2
"""And which share of them."""
_CHANCE = 26
"""Among the thousands of conditions that could be tried, chance reaches this statistic about once in a hundred tables."""
_SECOND_CONDITION = 14
"""What a second condition must add: as much as chance would not among a few dozen."""
_ONSET = 20
_MOST_CANDIDATES = 20
"""How many single conditions, the best first, are tried in pairs."""

Condition = tuple[int, str | None]
"""A column's place in a row, and its text."""


@dataclass(frozen=True, slots=True)
class _Segment:
    conditions: tuple[Condition, ...]
    rows: int


class _Sample:
    def __init__(self, rows: Sequence[Sequence[Any]]) -> None:
        self.columns: list[tuple[Any, ...]] = list(zip(*sorted(rows, key=itemgetter(0)), strict=True))
        self._meeting: dict[Condition, int] = {}

    def below(self, share: float) -> int:
        """The rows whose random number is below it."""
        return (1 << bisect_left(self.columns[0], share)) - 1

    def meeting(self, condition: Condition) -> int:
        if condition not in self._meeting:
            place, text = condition
            self._meeting[condition] = _rows("".join("1" if own == text else "0" for own in self.columns[place]))
        return self._meeting[condition]

    def frequent(self, places: Iterable[int], failing: int) -> Iterator[_Segment]:
        """The single conditions that enough of the failing rows meet."""
        enough = max(_LEAST_SHARE * failing.bit_count(), _FEWEST_ROWS)
        if failing.bit_count() < enough:
            return
        of_failing = itemgetter(*_members(failing))
        for place in places:
            for text, count in Counter(of_failing(self.columns[place])).items():
                if count >= enough:
                    yield _Segment(((place, text),), self.meeting((place, text)))


def find_segments(
    rows: Sequence[Sequence[Any]], findings: Sequence[Mapping[str, Any]], time_places: Sequence[int]
) -> list[dict[str, Any]]:
    """For each finding, `segments` as [{conditions, rows, failed_rows}] within the sample, and `since`.

    A row is a random number, the columns' texts, and one text with a letter for each finding: f if the row fails, p if it
    passes, and - if it was not judged. A finding has the `places` of the columns that may explain it, and the `failing_share`
    and `judged_share` below which a row's random number puts it into that finding's samples.
    """
    sample, found = _Sample(rows), []
    letters = "".join(sample.columns[-1]).replace("-", "0")
    for number, finding in enumerate(findings):
        check_time()
        own = letters[number :: len(findings)]
        fails, passes = _rows(own.replace("f", "1").replace("p", "0")), _rows(own.replace("p", "1").replace("f", "0"))
        failing = fails & sample.below(finding["failing_share"])
        judged = (fails | passes) & sample.below(finding["judged_share"])
        segments = list(_best_segments(sample, finding["places"], failing, judged & passes))
        counted = [
            {
                "conditions": one.conditions,
                "rows": (one.rows & judged).bit_count(),
                "failed_rows": (one.rows & failing).bit_count(),
            }
            for one in segments
        ]
        times = [sample.columns[place] for place in time_places if place in finding["places"]]
        inside = segments[0].rows if segments else fails | passes
        since = _onset(times[0], failing & inside, judged & passes & inside) if len(times) == 1 else None
        found.append({"segments": counted, "since": since})
    return found


def _rows(bits: str) -> int:
    """The set for a text with a 0 or a 1 for each row."""
    return int(bits[::-1], 2)


def _members(rows: int) -> Iterator[int]:
    bits = f"{rows:b}"[::-1]
    position = bits.find("1")
    while position >= 0:
        yield position
        position = bits.find("1", position + 1)


def _best_segments(sample: _Sample, places: Sequence[int], failing: int, passing: int) -> Iterator[_Segment]:
    """Up to three. Each is the best for the failing rows that those before it leave."""
    for _ in range(3):
        if not (best := _best_segment(sample.frequent(places, failing), failing, passing)):
            return
        yield best
        if (failing & ~best.rows).bit_count() < 0.15 * failing.bit_count():
            return
        failing, passing = failing & ~best.rows, passing & ~best.rows


def _best_segment(singles: Iterable[_Segment], failing: int, passing: int) -> _Segment | None:
    failed, passed = failing.bit_count(), passing.bit_count()

    def score(rows: int) -> float:
        inside = (rows & failing).bit_count()
        if inside < _LEAST_SHARE * failed:
            return 0
        return _separation(inside, failed, (rows & passing).bit_count(), passed)

    def lift(single: _Segment) -> float:
        """How much commoner it is among the failing rows."""
        return (single.rows & failing).bit_count() / failed - (single.rows & passing).bit_count() / (passed or 1)

    ranked = nlargest(_MOST_CANDIDATES, singles, key=lift)
    best, best_score = None, float(_CHANCE)
    for one, other in combinations_with_replacement(sorted(ranked, key=lambda one: one.conditions[0][0]), 2):
        found = score(one.rows & other.rows) - (0 if one is other else _SECOND_CONDITION)
        if found > best_score:
            best = one if one is other else _Segment(one.conditions + other.conditions, one.rows & other.rows)
            best_score = found
    return best


def _separation(inside: int, failing: int, beside: int, passing: int) -> float:
    """The G statistic of a condition that `inside` of the failing rows meet, and `beside` of the passing ones. It is 0
    unless the odds of failing are at least three times as high within it."""
    if not passing or inside * (passing - beside) <= 3 * beside * (failing - inside):
        return 0
    share = (inside + beside) / (failing + passing)
    cells = (
        (inside, share * failing),
        (failing - inside, (1 - share) * failing),
        (beside, share * passing),
        (passing - beside, (1 - share) * passing),
    )
    return 2 * sum(seen * log(seen / expected) for seen, expected in cells if seen)


def _onset(times: Sequence[str | None], failing: int, passing: int) -> str | None:
    """The time from which the rows fail far more often than before, if there is one."""
    bad, good = (sorted(filter(None, map(times.__getitem__, _members(rows)))) for rows in (failing, passing))
    best, best_score = None, float(_ONSET)
    for earlier, time in enumerate(bad[: len(bad) // 2 + 1]):
        if not earlier or time != bad[earlier - 1]:
            found = _separation(len(bad) - earlier, len(bad), len(good) - bisect_left(good, time), len(good))
            if found > best_score:
                best, best_score = time, found
    return best
