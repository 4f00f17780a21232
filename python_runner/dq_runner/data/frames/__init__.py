"""A program's frames as tables. Their libraries are the program's own, so none is imported before its frame is met."""

import re
from collections.abc import Mapping
from importlib import import_module
from os import PathLike
from typing import Any

from dq_runner.data.frames.base import Frame
from dq_runner.errors import DqError

__all__ = ["Frame", "taken_out"]

_KINDS = {"pandas": "PandasFrame", "polars": "PolarsFrame", "pyspark": "SparkFrame"}
"""By library, the class in the module `of_LIBRARY`."""


def taken_out(data: Any) -> tuple[Any, dict[str, Frame]]:
    """The keyword `data` with an address in place of each frame, and the frames by those addresses."""
    frames: dict[str, Frame] = {}

    def addressed(value: Any, name: object = "frame") -> Any:
        if isinstance(value, str | PathLike):
            return value
        if not re.fullmatch(r"\w[\w .-]*", str(name)):
            raise DqError(f"`data` names a frame {name!r}. Use letters, digits, blanks, dots and dashes.")
        frames[f"frame://{name}"] = _as_frame(value, "The frame" if name == "frame" else f"The frame {name}")
        return f"frame://{name}"

    if isinstance(data, Mapping):
        return {name: addressed(value, name) for name, value in data.items()}, frames
    return [addressed(item) for item in data] if isinstance(data, list | tuple) else addressed(data), frames


def _as_frame(value: Any, title: str) -> Frame:
    """A subclass counts as its library's, as GeoPandas' frames do."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    names = {kind.__name__ for kind in type(value).__mro__}
    for library in (one for one in _KINDS if one in libraries and names & {"DataFrame", "LazyFrame"}):
        frame: Frame = getattr(import_module(f"{__name__}.of_{library}"), _KINDS[library])(value, title)
        return frame
    if hasattr(type(value), "__arrow_c_stream__") and "Series" not in names:
        from dq_runner.data.frames.of_arrow import ArrowFrame

        return ArrowFrame(value, title)
    raise DqError(f"`data` holds a {type(value).__name__}, and takes files and frames. Make a DataFrame of it.")
