"""What each version of the standard allows. The keys come from the standard's own package, which has the newest."""

import re
from dataclasses import dataclass, field
from functools import cache

from dq_runner.formats.entries import Entry, bare_key

OPERATORS = (
    *("mustBe", "mustNotBe", "mustBeGreaterThan", "mustBeGreaterOrEqualTo", "mustBeLessThan"),
    *("mustBeLessOrEqualTo", "mustBeBetween", "mustNotBeBetween"),
)
_NEWEST = 2
_VITAL = {
    "OpenDataContractStandard": ("schema",),
    "SchemaObject": ("quality", "properties", "physicalName"),
    "SchemaProperty": ("quality", "properties", "physicalName", "items"),
    "DataQuality": (
        "type",
        "metric",
        "rule",
        "arguments",
        "unit",
        "query",
        "engine",
        "implementation",
        "severity",
        *OPERATORS,
    ),
}
"""The keys that decide what is checked: a misspelling of one is an error."""
_VITAL_IF_IMPLIED = {
    "OpenDataContractStandard": ("slaProperties",),
    "SchemaObject": ("relationships",),
    "SchemaProperty": ("required", "unique", "primaryKey", "logicalTypeOptions", "enum", "relationships"),
}
_VITAL_TO_LAYOUTS = ("properties", "physicalName", "physicalType", "logicalType", "primaryKey", "primaryKeyPosition")
_SINCE = {"metric": 1, "arguments": 1, "relationships": 1, "enum": 2, "semanticType": 2, "map": 2}
_ALSO = {"DataQuality": ("validValues",), "SchemaProperty": ("isNullable", "isUnique", "isPrimaryKey", "isPrimary")}
_LOGICAL_TYPES = dict.fromkeys(("string", "date", "number", "integer", "object", "array", "boolean"), 0) | {
    "timestamp": 1,
    "time": 1,
    "map": 2,
    "vector": 2,
}
DIMENSIONS = ("accuracy", "completeness", "conformity", "consistency", "coverage", "timeliness", "uniqueness")


@cache
def _keys(model: str) -> list[str]:
    from open_data_contract_standard import model as models

    return [declared.alias or name for name, declared in getattr(models, model).model_fields.items()]


@dataclass(slots=True)
class Standard:
    """Checks a contract's parts against its version. What does not touch a rule goes to `notices`."""

    minor: int
    implied: bool
    notices: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, top: Entry, implied: bool) -> "Standard":
        written = top.text("apiVersion")
        found = re.fullmatch(r"v?3(?:\.(\d{1,3}))?(?:\.\w+)?", (written or "v3.2").strip().lower())
        if not found:
            raise top.problem(f"`apiVersion` is {written}, but dq reads ODCS 3.0 to 3.2. Convert it", "apiVersion")
        if bare_key(top.text("kind") or "DataContract") != "datacontract":
            raise top.problem(
                f"`kind` is {top.text('kind')}, not DataContract. Check that it is the right file", "kind"
            )
        standard = cls(int(found[1] or 0), implied)
        if standard.minor > _NEWEST:
            standard.note(top, "apiVersion", f"{written} is read as ODCS 3.{_NEWEST}")
        needed = ["apiVersion", "kind", "id", "version", *(["status"] if standard.minor < 2 else [])]
        if missing := [key for key in needed if top.get(key) is None]:
            standard.note(top, None, f"ODCS 3.{standard.minor} asks for `{'`, `'.join(missing)}`")
        return standard

    def note(self, entry: Entry, key: str | None, text: str) -> None:
        self.notices.append(f"{entry.place(key)}: {text}.")

    def slips(self, entry: Entry, model: str) -> list[str]:
        """The misspelt keys that may hide or change a rule."""
        for key, minor in _SINCE.items():
            if minor > self.minor and key in _keys(model) and entry.has(key):
                self.note(entry, key, f"`{key}` came with ODCS 3.{minor}; it is read all the same")
        if model == "DataQuality":
            self._check_rule(entry)
        elif model == "SchemaProperty":
            self._check_property(entry)
        vital = [*_VITAL.get(model, ()), *(_VITAL_IF_IMPLIED.get(model, ()) if self.implied else ())]
        return entry.sift([*_keys(model), *_ALSO.get(model, ())], vital, self.notices)

    def layout_slips(self, entry: Entry, model: str) -> list[str]:
        """The misspelt keys that may hide a column, its type or its place in the key."""
        known = _keys(model)
        return entry.sift(known, [key for key in _VITAL_TO_LAYOUTS if key in known], self.notices)

    def _check_rule(self, entry: Entry) -> None:
        if self.minor and entry.has("rule"):
            self.note(entry, "rule", "since ODCS 3.1, `metric` takes the place of `rule`")
        if (dimension := entry.label("dimension")) and dimension.lower() not in DIMENSIONS:
            self.note(entry, "dimension", f"ODCS has no dimension '{dimension}'; it is reported all the same")

    def _check_property(self, entry: Entry) -> None:
        if (kind := entry.label("logicalType")) and _LOGICAL_TYPES.get(kind.lower(), 99) > self.minor:
            self.note(entry, "logicalType", f"ODCS 3.{self.minor} has no logical type '{kind}'")
        for key in filter(entry.has, _ALSO["SchemaProperty"]):
            self.note(entry, key, f"`{key}` is from ODCS 2 and implies no rule")
