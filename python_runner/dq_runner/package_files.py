"""Where the dbt package is: inside the wheel, or at the root of a checkout."""

from pathlib import Path

_INSTALLED = Path(__file__).resolve().parent / "package"
ROOT = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).resolve().parents[2]
PARTS = ("dbt_project.yml", "macros", "models")
