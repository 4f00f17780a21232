"""Reading documents into pydantic models, with errors in plain words."""

import re
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from dq_runner.errors import DqError

Model = TypeVar("Model", bound=BaseModel)


class Lenient(BaseModel):
    """Keys match in any letter case, with or without underscores; null stands for unset; other keys are ignored."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        names = {name.replace("_", ""): name for name in cls.model_fields}
        folded = ((str(key).replace("_", "").strip().lower(), value) for key, value in given.items())
        return {names[key]: value for key, value in folded if key in names and value is not None}


def problems(error: ValidationError, where: object, camel_case: bool = False) -> list[str]:
    """One sentence for each place that is wrong. Values are left out: they may be secrets."""
    found: dict[str, str] = {}
    for item in error.errors(include_url=False, include_input=False):
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in item["loc"]).lstrip(".")
        if camel_case:
            place = re.sub(r"_(\w)", lambda letter: letter[1].upper(), place)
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
