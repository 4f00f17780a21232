"""The monitor's arithmetic, called directly. No database is opened."""

import math
from datetime import UTC, datetime
from random import Random

import pytest

from dq_runner.macros.host import without_database

dq = without_database()
DAYS = {"field": {"name": "day"}, "size": "day", "zone": None, "holidays": []} | dq.bucket_sizes()["day"]
HOURS = DAYS | dq.bucket_sizes()["hour"] | {"size": "hour", "zone": "America/New_York"}


def series(values, noise=1):
    return [(position, value, noise) for position, value in enumerate(values)]


@pytest.mark.parametrize("x", [0.001, 0.5, 1, 2, 1e9])
def test_logarithms_are_exact_to_six_places(x):
    assert dq.ln(x) == pytest.approx(math.log(x), abs=1e-6)
    assert dq.exp(dq.ln(x)) == pytest.approx(x, rel=1e-6)


@pytest.mark.parametrize("share", [0, 0.001, 0.3, 0.5, 0.99, 1])
def test_a_share_comes_back_from_its_scale(share):
    assert dq.share_from_scale(dq.share_on_scale(share)) == pytest.approx(share, abs=1e-9)


def test_a_forecast_follows_the_week_and_the_trend_and_no_odd_point():
    values = [100 - 50 * (day % 7 > 4) + 2 * day for day in range(85)]
    assert dq.seasonal_forecasts(series(values), 7, 84) == [values[84]]
    values[83] = 10**6
    assert dq.seasonal_forecasts(series(values), 7, 84) == [values[84]]
    assert dq.plain_forecasts(series([1, 3, 100, 5]), 1) == [1, 2, 3]


def test_the_usual_miss_is_the_deviation_of_normal_noise_and_wider_for_a_long_tail():
    random = Random(1)
    assert dq.usual_miss([abs(random.gauss(0, 3)) for _ in range(5000)], 1) == pytest.approx(3, rel=0.05)
    assert dq.usual_miss([0] * 29 + [1000], 1) == pytest.approx(1.1)
    assert dq.usual_miss([0] * 27 + [19.6] * 3, 1) == pytest.approx(10 * 1.8 * 1.1)


def test_the_same_change_scores_by_the_noise_of_its_series():
    def score(deviation):
        random = Random(2)
        return dq.surprise(series([random.gauss(0, deviation) for _ in range(56)] + [20]), 7, 0.1)["score"]

    assert score(0) == pytest.approx(20 / 0.1 / (1 + 3 / 49))
    assert 14 < score(1) < 22
    assert score(10) < 2.5


def test_normal_noise_is_no_signal():
    random, needed = Random(3), dq.monitor_constants()["column_score"]
    scores = [dq.surprise(series([random.gauss(0, 1) for _ in range(57)]), 7, 0.4)["score"] for _ in range(200)]
    assert max(scores) < needed


def test_a_departure_is_from_a_steady_start_alone():
    random = Random(4)
    steady = [random.gauss(0, 1) for _ in range(50)]
    moved = dq.departure(series(steady + [20] * 7), 1, 1)
    assert (moved["since"], moved["score"] > 10) == (50, True)
    assert dq.departure(series([*steady, 0, 0, 20]), 1, 1)["score"] < 1
    assert dq.departure(series(range(57)), 1, 1) is None


@pytest.mark.parametrize(
    ("rows_on", "empty_day", "missed"),
    [
        (lambda day: 2, 56, 2),
        (lambda day: 100 * (day % 7 < 5), 56, 100),
        (lambda day: 100 * (day % 7 < 5), 54, None),
        (lambda day: 100 * (day not in (10, 11, 30)), 56, 100),
        (lambda day: 100 * (day % 5 > 0), 57, None),
        (lambda day: (1 + day * 5 % 3) * (day not in (10, 30)), 56, None),
    ],
)
def test_an_empty_bucket_is_a_silence_where_chance_would_not_empty_it(rows_on, empty_day, missed):
    counts = {day: rows_on(day) for day in range(empty_day) if rows_on(day)}
    assert (dq.silence(DAYS, counts, empty_day) or {}).get("missed") == missed


def test_months_are_counted_from_1970():
    months = DAYS | dq.bucket_sizes()["month"] | {"size": "month"}
    leap_day = datetime(2024, 2, 29, 23, 59, tzinfo=UTC).timestamp()
    assert [dq.bucket_at(months, leap_day + seconds) for seconds in (0, 60)] == [649, 650]
    assert dq.bucket_start(months, 650) == datetime(2024, 3, 1)


@pytest.mark.parametrize(("day", "hour"), [((2024, 3, 10), 2), ((2024, 11, 3), 1)])
def test_only_the_skipped_and_the_repeated_hour_are_excused(day, hour):
    midnight = int(datetime(*day, tzinfo=UTC).timestamp())
    assert dq.excused_buckets(HOURS, range(midnight // 3600 - 72, midnight // 3600 + 72)) == [midnight // 3600 + hour]
    days = range(midnight // 86400 - 3, midnight // 86400 + 3)
    assert [one for one in days if dq.changes_clocks(DAYS | {"zone": HOURS["zone"]}, one)] == [midnight // 86400]
