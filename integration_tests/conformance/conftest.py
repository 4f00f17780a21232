"""Every test in this folder that takes `database` or `engine` runs on every engine.

A test says what it needs, as in `@pytest.mark.needs("history")`, and has no case for an engine with that gap.
"""

import pytest

from integration_tests.engines import ENGINES

EVERY_ENGINE = [pytest.param(name, marks=[pytest.mark.slow] * kind.is_slow) for name, kind in ENGINES.items()]


@pytest.fixture(scope="module", params=EVERY_ENGINE)
def engine(request):
    return request.param
