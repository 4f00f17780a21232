"""The guard: a plugin that runs inside the project's own dbt, and lends the runner dbt's connections.

dbt imports every module whose name starts with `dbt_`, so this folder on its PYTHONPATH is all that it takes.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
