"""The demo: a small shop whose data is flawed on purpose, and some weeks of its past."""

from dq_runner.workflows.demo.past import write_past
from dq_runner.workflows.demo.shop import write_shop

__all__ = ["write_past", "write_shop"]
