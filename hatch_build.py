"""Compiles the macros when dq is built or installed, so that its first run is as quick as any other."""

import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileMacros(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sys.path.insert(0, str(Path(self.root, "python_runner")))
        from dq_runner.macros.compiler import ship
        from dq_runner.macros.sources import sources

        ship(sources().values())
        build_data["artifacts"].append("python_runner/dq_runner/macros/compiled/")
