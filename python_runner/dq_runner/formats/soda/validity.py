"""Which values are missing and which are invalid. SodaCL and the contracts say that with the same keys."""

from collections.abc import Iterator
from dataclasses import dataclass

from dq_runner.errors import choices
from dq_runner.formats.checks import IS_NULL, Check, Predicate, all_of, any_of, negated, values_meet, with_own_letters
from dq_runner.formats.entries import Entry, as_value
from dq_runner.formats.soda.named_formats import NO_PLAIN_NUMBERS, PATTERNS

_SHAPES = ("values", "format", "regex", "regex_sql")
_BOUNDS = {"valid_min": "at_least", "valid_max": "at_most"}
_LENGTHS = {
    "valid_length": ("min_length", "max_length"),
    "valid_min_length": ("min_length",),
    "valid_max_length": ("max_length",),
}
_SHAPE_KEYS = {side: tuple(f"{side}_{shape}" for shape in _SHAPES) for side in ("missing", "valid", "invalid")}
MISSING_KEYS = _SHAPE_KEYS["missing"]
VALID_KEYS = (*_SHAPE_KEYS["valid"], *_SHAPE_KEYS["invalid"], *_BOUNDS, *_LENGTHS)
KEYS = (*MISSING_KEYS, *VALID_KEYS, "include_null")


@dataclass(frozen=True, slots=True)
class Validity:
    missing: tuple[Predicate, ...] = ()
    """A value is missing if it is null, or meets one of these."""
    valid: tuple[Predicate, ...] = ()
    invalid: tuple[Predicate, ...] = ()
    """One that is not missing is invalid if it breaks one of `valid`, or meets one of these."""
    counts_nulls: bool = False
    """Whether nulls are invalid too."""

    @classmethod
    def of(cls, entry: Entry) -> "Validity":
        if not entry.written(KEYS):
            return cls()
        valid = [*_shapes(entry, "valid")]
        valid += [{test: as_value(entry.number(key))} for key, test in _BOUNDS.items() if entry.number(key) is not None]
        for key, tests in _LENGTHS.items():
            valid += [{test: int(length)} for test in tests if (length := entry.number(key)) is not None]
        if entry.label("valid_format") in NO_PLAIN_NUMBERS and entry.get(*_BOUNDS) is not None:
            raise entry.problem(
                f"dq cannot compare a text in the format {entry.get('valid_format')} with a bound. "
                "Use `failed rows` with a cast"
            )
        missing, invalid = tuple(_shapes(entry, "missing")), tuple(_shapes(entry, "invalid"))
        return cls(missing, tuple(valid), invalid, entry.flag("include_null"))

    @property
    def tests(self) -> list[Predicate]:
        """All that a valid value meets."""
        return [*self.valid, *map(negated, self.invalid)]

    @property
    def present(self) -> Predicate | None:
        """Leaves out what is missing beside null."""
        return negated(any_of(self.missing)) if self.missing else None

    def none_missing(self, column: str) -> Check:
        if self.present is None:
            return Check("NOT_NULL", (column,))
        check = values_meet(column, [self.present])
        if check.type == "ROW_CONDITION":
            check = check.adding(
                predicate=any_of([IS_NULL, *self.missing]), fails_if_true=True, failing_rows_are="missing"
            )
        return check.adding(null_allowed=False)

    def none_invalid(self, column: str) -> Check:
        tests = [any_of([*self.missing, all_of(self.tests)])] if self.missing else self.tests
        if self.counts_nulls:
            return Check(
                "ROW_CONDITION",
                (column,),
                {"predicate": all_of([negated(IS_NULL), *tests]), "failing_rows_are": "null or invalid"},
            )
        check = values_meet(column, tests)
        if check.type == "ROW_CONDITION":
            return check.adding(failing_rows_are="invalid")
        name = next((name for name, pattern in PATTERNS.items() if pattern == check.parameters.get("pattern")), None)
        return check.adding(pattern_name=name and f"the format {name}")


def _shapes(entry: Entry, side: str) -> Iterator[Predicate]:
    """An empty list says nothing."""
    if not entry.written(_SHAPE_KEYS[side]):
        return
    if entry.get(f"{side}_values") != [] and (values := entry.values(f"{side}_values")):
        yield {"in": [value for value in values if value is not None]}
    if isinstance(entry.get(key := f"{side}_format"), dict):
        yield {"has_match": with_own_letters(entry.child(key).only(["name", "regex"]).need("regex"))}
    elif name := entry.text(key):
        if (pattern := PATTERNS.get(" ".join(name.lower().split()))) is None:
            raise entry.problem(f"the format '{name}' is unknown. {choices(name, PATTERNS)}", key)
        yield {"has_match": pattern}
    if pattern := entry.text(f"{side}_regex", f"{side}_regex_sql"):
        yield {"has_match": with_own_letters(pattern)}
