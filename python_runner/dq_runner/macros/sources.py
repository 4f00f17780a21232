"""The text of the macros."""

import re
from functools import cache
from pathlib import Path

from dq_runner import package_files

FOLDERS = (package_files.ROOT / "macros", Path(__file__).with_name("runner_macros"))
"""The second holds the macros that only the runner uses, which no dbt project should have to parse."""
_MACRO = re.compile(r"\{%-? macro (\w+)\((?:[^{]++|\{(?!%-? endmacro))*+\{%-? endmacro -?%\}")


@cache
def sources() -> dict[str, str]:
    """Each macro's text, by its name."""
    files = sorted(file for folder in FOLDERS for file in folder.rglob("*.sql"))
    return {found[1]: found[0] for file in files for found in _MACRO.finditer(file.read_text(encoding="utf-8"))}
