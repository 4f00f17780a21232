"""Has dq-run test each model between its last statement and its commit.

This runs in dbt's Python, which may be as old as 3.9 and does not have dq. It leans on dbt's internals, so it does
nothing under a version that it was not tested with.
"""

import os
from pathlib import Path

from dbt.version import __version__

if __version__.startswith(("1.10.", "1.11.", "1.12.")):
    if note := os.environ.pop("DQ_GUARD_NOTE", None):
        Path(note).touch()
    if address := os.environ.pop("DQ_GUARD_ADDRESS", None):
        from .link import Link
        from .patches import install

        install(Link(address, bytes.fromhex(os.environ.pop("DQ_GUARD_KEY"))))
