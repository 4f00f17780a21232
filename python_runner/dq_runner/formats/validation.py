"""Reading documents into pydantic models, with errors in plain words."""

from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from dq_runner.errors import DqError
from dq_runner.formats.entries import camel_case

Model = TypeVar("Model", bound=BaseModel)


class Lenient(BaseModel):
    """Keys match in any letter case, with or without underscores; null stands for unset. Other keys are ignored,
    unless one looks like a misspelling of a key that is not there."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        names = {name.replace("_", ""): name for name in cls.model_fields}
        folded = {key: str(key).replace("_", "").strip().lower() for key in given}
        known = {names[name]: given[key] for key, name in folded.items() if name in names and given[key] is not None}
        for key, name in folded.items():
            meant = None if name in names or given[key] is None else _meant(name, tuple(names))
            if meant and not known.get(names[meant]):
                hint = {"key": key, "meant": camel_case(names[meant])}
                raise PydanticCustomError("stray", "has the unknown key `{key}`, which looks like `{meant}`", hint)
        return known


@cache
def _meant(key: str, names: tuple[str, ...]) -> str | None:
    """Only a close likeness counts, since Hop has keys of its own such as `physicalFile` beside `physicalTable`."""
    near = [name for name in names if sorted(name) == sorted(key) or name == f"{key}override"]
    return next(iter(near + get_close_matches(key, names, n=1, cutoff=0.85)), None)


def problems(error: ValidationError, where: object, in_camel_case: bool = False) -> list[str]:
    """One sentence for each place that is wrong. Values are left out: they may be secrets."""
    found: dict[str, str] = {}
    for item in error.errors(include_url=False, include_input=False):
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in item["loc"]).lstrip(".")
        if in_camel_case:
            place = camel_case(place)
        cause = "is missing" if item["type"] == "missing" else item["msg"].replace("Input should", "must")
        found.setdefault(
            place, f"{where}: `{place or 'the document'}` {cause.partition(' or instance of')[0]}. Correct it."
        )
    return list(found.values())


def validate(model: type[Model], document: Any, where: object) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise DqError(*problems(error, where, issubclass(model, Lenient))) from None
