"""The one way in which the benchmarks time things: the jobs take turns, and each one's fastest run counts.

A busy machine only ever adds time, and its speed drifts. Taking turns gives each job the same conditions.
"""

import time
from collections.abc import Callable, Mapping
from typing import TypeVar

RUNS = 2
Name = TypeVar("Name")
Outcome = TypeVar("Outcome")


def fastest_of_each(
    jobs: Mapping[Name, Callable[[], Outcome]], seconds: Callable[[Outcome], float], runs: int = RUNS
) -> dict[Name, Outcome]:
    """For jobs that time themselves. `seconds` reads the time from a job's outcome."""
    rounds = [{name: job() for name, job in jobs.items()} for _ in range(runs)]
    return {name: min((outcomes[name] for outcomes in rounds), key=seconds) for name in jobs}


def seconds_for(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def fastest_seconds(job: Callable[[], object], runs: int = RUNS) -> float:
    return min(seconds_for(job) for _ in range(runs))
