"""LakeLogic contracts, also published as Open Lakehouse Contracts."""

from dq_runner.formats.source import Format

FORMAT = Format("lakelogic", "LakeLogic", f"{__name__}.contract", ("model", "quality", "transformations"))
