"""The parts of the Open Observability Results Standard 0.8.0 that we write. A key that is unset is left out."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue, StrictFloat, StrictInt, StrictStr
from pydantic.alias_generators import to_camel


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", alias_generator=to_camel, populate_by_name=True)


class CustomProperty(_Part):
    property: str
    value: JsonValue
    vendor: Literal["dq"] = "dq"


class Target(_Part):
    resource_type: Literal["table", "column"]
    resource_identifier: str | list[str]


class Measure(_Part):
    metric: str
    value: StrictInt | StrictFloat | StrictStr | None = None
    threshold: dict[str, JsonValue] | None = None
    unit: str | None = None


class Observation(_Part):
    id: str
    type: Literal["check"] = "check"
    name: str
    status: Literal["pass", "fail", "warn", "error", "skip"]
    relates_to: str | None = None
    severity: str | None = None
    dimension: str | None = None
    target: Target
    measure: Measure | None = None
    message: str
    custom_properties: list[CustomProperty]


class Source(_Part):
    process: str = "dq-run"
    run_id: str
    vendor: Literal["dq"] = "dq"


class Run(_Part):
    state: Literal["completed"] = "completed"


class ContractReference(_Part):
    contract_id: str | None = None
    standard: str
    version: str | None = None


class Document(_Part):
    api_version: Literal["v0.8.0"] = "v0.8.0"
    kind: Literal["ObservabilityResults"] = "ObservabilityResults"
    id: str
    observed_at: AwareDatetime
    source: Source
    run: Run = Run()
    contract: ContractReference | None = None
    results: list[Observation] = Field(min_length=1)
    custom_properties: list[CustomProperty]
