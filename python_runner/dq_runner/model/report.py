"""What a run found. The macros judge each rule; this only adds their results up."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from dq_runner.errors import DqError, choices
from dq_runner.model.rules import Citation, Contract, ReadFrom
from dq_runner.model.run_settings import RunSettings
from dq_runner.wording import counted

FORMAT_VERSION = 1
Location = Mapping[str, str]
"""A physical table's `server`, `database`, `schema` and `table`."""
Status = Literal["error", "fail", "warn", "pass", "skip"]
STATUSES: tuple[Status, ...] = ("error", "fail", "warn", "pass", "skip")
"""In order of precedence."""

# The keys of the JSON report. A field that is not listed here stays out of it.
_RESULT_KEYS = """rule_id type field severity dimension status evaluated_rows failed_rows value message failed_rows_sql
    null_rows expected name description awaits_history lower_limit upper_limit baseline metric_key excess acknowledged
    scope interval watermark_key watermark watermark_rows coverage finding_keys segments citation failing_rows
    metric segment since time_field explanation detail value_is_cell
    dbt_unique_id rule_key adds_up hides_rows watermark_state variable_filter""".split()  # noqa: SIM905
_CITATION_KEYS = ("type", "path", "id", "field", "severity", "metric", "threshold", "unit", "refusal")
_SUBJECT_KEYS = """key row_count sample_percent asset contract engine seconds table where lifecycle has_all_rules profile
    error split statements rule_keys origin location read_from is_filtered table_rows table_version omitted_rules
    rule_sets build protection protection_gap published_rows skipped_models sources rules_from loaded_into""".split()  # noqa: SIM905
_REPORT_KEYS = [
    "run_id",
    "lifecycle",
    "load_id",
    "started_at",
    "finished_at",
    "labels",
    "notices",
    "filters",
    "environment",
    "as_of",
    "started_by",
    "series",
    "stale_after",
]


@dataclass(frozen=True, slots=True)
class Result:
    """One rule's outcome."""

    rule_id: str
    """The rule's id. It can recur on another field."""
    type: str
    """The rule's type, such as RANGE or DBT_TEST."""
    field: str | None
    """The column or path that the rule is about."""
    severity: Literal["BLOCKING", "WARNING", "INFO"]
    """BLOCKING, WARNING or INFO."""
    dimension: str | None
    """The kind of quality, such as completeness."""
    status: Status
    """One of error, fail, warn, pass and skip."""
    evaluated_rows: int | None = None
    """The rows that the rule checked, if it counts rows."""
    failed_rows: int | None = None
    """Those of them that fail."""
    value: bool | int | float | str | None = None
    """What was compared with the limits. For a row rule, the failing rows, or their share under a tolerance that is a
    share."""
    message: str = ""
    """The outcome as a sentence. It holds no row's value."""
    failed_rows_sql: str | None = None
    """A query for the failing rows."""
    null_rows: int | None = None
    """The rows in which the field is null."""
    expected: str | None = None
    """The limits, in words."""
    name: str | None = None
    """As in the rule."""
    description: str | None = None
    """As in the rule."""
    awaits_history: bool = False
    """Whether it was skipped because there are too few earlier runs."""
    lower_limit: int | float | None = None
    """The least `value` that would pass."""
    upper_limit: int | float | None = None
    """The greatest `value` that would pass."""
    baseline: int | float | None = None
    """What history led one to expect."""
    metric_key: str | None = None
    """Tells which earlier values this one may be compared with."""
    excess: int | float | None = None
    """How far a finding lies beyond its limit."""
    acknowledged: Mapping[str, str | None] | None = None
    """`comment`, `by`, `at` and `expires_at`, if someone has acknowledged this finding."""
    scope: str = "whole"
    """The rows that it is about: whole, increment or sample."""
    interval: tuple[float, float] | None = None
    """From a sample, where the whole table's share of failing rows lies, with 95% confidence."""
    watermark_key: str | None = None
    """Tells which earlier watermarks this one follows."""
    watermark: str | None = None
    """Under --incremental, the highest value that was read."""
    watermark_rows: int | None = None
    """The number of rows up to the watermark."""
    coverage: str = "whole"
    """Its series in words: the scope, with any --table and --where."""
    finding_keys: str | None = None
    """Words that tell this finding, or each of its segments, from others of the same rule."""
    segments: Sequence[Mapping[str, Any]] | None = None
    """Under `group_by`, the segments that fail."""
    citation: Citation | None = None
    """The rule in the terms of its own file."""
    failing_rows: Sequence[Mapping[str, str | None]] | None = None
    """Under --show-rows, a few of them: their key and the rule's fields, as text."""
    dbt_unique_id: str | None = None
    """In a dbt project, the test that holds the rule."""
    metric: str | None = None
    """What a monitor found unusual, such as volume or null_share."""
    segment: str | None = None
    """The category that a monitor's finding is about."""
    since: str | None = None
    """The start of the first bucket of a monitor's incident."""
    time_field: str | None = None
    """The column by which a monitor dated the rows. Only the first of its results has it."""
    explanation: Mapping[str, Any] | None = None
    """Under --explain: up to three `segments`, each with `where`, `rows` and `failed_rows`; the time `since` which rows
    have failed; the broken tables `upstream`; what is built `downstream`; and the `owners`."""
    buckets: Sequence[Mapping[str, Any]] = ()
    """What a monitor measured, for history to keep."""
    audience: Mapping[str, Sequence[str]] | None = None
    """The `owners`, `groups` and `tags` of its table, test and column, by which alerts are routed."""
    detail: str | None = None
    """The message with its row values, if it has any."""
    value_is_cell: bool = False
    """Whether `value` is one row's, as a maximum is."""
    rule_key: str | None = None
    """The fingerprint of its rule, or of the dbt test that holds the rule."""
    adds_up: bool = False
    """Whether this increment and those before it have judged every row that the table has."""
    hides_rows: bool = False
    """Whether row-level security kept rows from a dbt test."""
    watermark_state: str | None = None
    """What the rows up to the watermark were like, by which the next run tells that they are still the same."""
    variable_filter: str | None = None
    """Its rule's filter, if that was filled in from a variable, and so may choose other rows in the next run."""

    @property
    def wording(self) -> str:
        return self.detail or self.message

    @property
    def is_finding(self) -> bool:
        return self.status in ("fail", "warn")

    @property
    def shown_rows(self) -> list[str]:
        return [
            ", ".join(f"{name}={'null' if value is None else value or repr('')}" for name, value in row.items())
            for row in self.failing_rows or ()
        ]

    def document(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in _RESULT_KEYS}
        return own | {"citation": self.citation and {name: getattr(self.citation, name) for name in _CITATION_KEYS}}


def worst(results: Iterable[Result]) -> Status:
    present = {result.status for result in results}
    return next((status for status in STATUSES if status in present), "skip")


def score(results: Iterable[Result]) -> float | None:
    """The percentage of rules that passed. One in error did not; a skipped one is left out."""
    counts = Counter(result.status for result in results)
    judged = counts.total() - counts["skip"]
    return round(100 * counts["pass"] / judged, 2) if judged else None


def score_text(results: Sequence[Result]) -> str:
    """The score, with the number of rules that it leaves out: "100 (30 of 35 rules skipped)". Empty if there is none."""
    points, skipped = score(results), sum(result.status == "skip" for result in results)
    if points is None:
        return ""
    return f"{points:g}" + (f" ({skipped} of {len(results)} rules skipped)" if skipped else "")


def scores_by(results: Iterable[Result], label: Literal["dimension", "field"]) -> dict[str, dict[str, Any]]:
    """The status and the score of each dimension or field that has a rule."""
    groups: dict[str, list[Result]] = {}
    for result in results:
        if name := getattr(result, label):
            groups.setdefault(name, []).append(result)
    return {name: {"status": worst(group), "score": score(group)} for name, group in sorted(groups.items())}


@dataclass(frozen=True, slots=True)
class Split:
    """What became of a subject's rows."""

    input_rows: int
    """The rows that were read."""
    good_rows: int
    """Those that pass."""
    quarantined_rows: int
    """Those that fail."""
    removed_rows: int
    """Those that a contract's transformations removed. It is negative if they add rows."""
    good: str | None
    """Where the good rows went."""
    quarantine: str | None
    """Where the others went."""
    closed_by: str | None = None
    """Why nothing was written."""
    already_written: tuple[str, ...] = ()
    """The places that held this load from an earlier run."""

    @property
    def summary(self) -> str:
        def side(count: int, word: str, place: str | None) -> str:
            where = (
                "not written"
                if not place
                else f"already in {place}"
                if place in self.already_written
                else f"in {place}"
            )
            return f"{count:,} {word}" if self.closed_by else f"{count:,} {word} ({where})"

        parts = [side(self.good_rows, "good", self.good), side(self.quarantined_rows, "bad", self.quarantine)]
        if self.removed_rows:
            parts.append(
                f"{abs(self.removed_rows):,} {'removed' if self.removed_rows > 0 else 'added'} by transformations"
            )
        closed = f" The gate is closed and nothing was written: {self.closed_by}." if self.closed_by else ""
        again = " It is a retry of an earlier load." if self.good in self.already_written else ""
        return f"Split of {counted(self.input_rows, 'row')}: {', '.join(parts)}.{closed}{again}"


@dataclass(frozen=True, slots=True)
class SubjectReport:
    """A table or file, with its results."""

    key: str
    """Names it in reports and history."""
    row_count: int | None
    """None if the rows were not counted, as when every rule has a filter."""
    results: tuple[Result, ...]
    """One for each rule."""
    sample_percent: float | None = None
    """Set if the counts are those of a sample."""
    asset: str | None = None
    """Its name in its rule file."""
    contract: Contract | None = None
    """That file's standard, source, version and fingerprint."""
    engine: str | None = None
    """The kind of database that ran its rules."""
    seconds: float | None = None
    """How long that took."""
    table: str | None = None
    """The quoted name of the table that was read."""
    where: str | None = None
    """The filter for all of its rules."""
    lifecycle: str | None = None
    """Set if it is not the run's."""
    has_all_rules: bool = False
    """Whether these are all of the subject's rules, and not a selection."""
    profile: tuple[Mapping[str, Any], ...] = ()
    """What was measured of each column. A column that could not be read has an `error`."""
    error: str | None = None
    """Why the table could not be read."""
    split: Split | None = None
    """Under `split`, what became of its rows."""
    statements: Sequence[str] | None = None
    """In a dry run, the SQL that would read the table."""
    rule_keys: str | None = None
    """The fingerprint of each rule that was run, if they came from a rule file."""
    origin: str | None = None
    """A digest that stands for the rule files or the project that it came from."""
    columns: tuple[str, ...] | None = None
    """Their names, if the table was opened."""
    complete_checks: tuple[str, ...] = ()
    """Checks that list only what they find, each under the rule id CHECK.KIND. An earlier finding that is not listed has ended."""
    location: Location | None = None
    """The table's `server`, `database`, `schema` and `table`. None for a file, and if the database could not be
    reached."""
    read_from: ReadFrom = "table"
    """Where its rows came from, such as its own table or a file."""
    is_filtered: bool = True
    """False if its `where` is only its rule file's own, and so is part of what its rules mean."""
    table_rows: int | None = None
    """The number of all the table's rows, if they were counted."""
    table_version: str | None = None
    """A text that changes when the table is built anew."""
    omitted_rules: tuple[str, ...] | None = None
    """The fingerprints of the rules that it has and that were not run."""
    rule_sets: tuple[str, ...] = ()
    """Those that were applied beside its own rules."""
    build: Literal["built", "held back", "failed", "skipped", "cloned", "input built"] | None = None
    """What dbt did with its model in this run, such as built, held back, failed or skipped. The results of one that was
    held back are of the rejected rows."""
    protection: Literal["full", "partial", "none"] | None = None
    """In `dq-run build`, whether all, some or none of its tests ran before the model was published: full, partial or
    none."""
    protection_gap: str | None = None
    """Why not all of its tests ran before then."""
    published_rows: int | None = None
    """For a model that was held back, the rows of the version that stays. None if there is no such version."""
    skipped_models: tuple[str, ...] = ()
    """The keys of the models downstream that were skipped after it."""
    sources: tuple[Location, ...] = ()
    """The dbt sources that its model is built from."""
    rules_from: str | None = None
    """A digest that stands for its rule file. Only a run of that file can show that a rule was removed."""
    loaded_into: Location | None = None
    """The table to which a split wrote its good rows."""
    settings: RunSettings = field(default_factory=RunSettings)

    @property
    def build_summary(self) -> str | None:
        """What became of a model whose build went wrong: "orders: 2 tests failed, held back; ...". None for any other."""
        tests: dict[Status, set[str]] = {status: set() for status in STATUSES}
        for result in self.results:
            if result.type != "DBT_BUILD" and not result.acknowledged:
                tests[result.status].add(result.dbt_unique_id or result.rule_key or result.rule_id)
        failed = tests["fail"] or (tests["warn"] if self.build == "held back" and not tests["error"] else set())
        causes = [f"{counted(len(failed), 'test')} failed"] if failed else []
        causes += [f"{counted(len(tests['error']), 'test')} could not be evaluated"] if tests["error"] else []
        if self.build == "held back":
            rows = self.published_rows
            stays = f"the previous version's {counted(rows or 0, 'row')} {'is' if rows == 1 else 'are'} still published"
            parts = [", ".join([*causes, "held back"]), "no version of it is published" if rows is None else stays]
        elif self.build == "failed":
            parts = ["dbt could not build it"]
        elif self.build == "built" and causes:
            parts = [", ".join([*causes, "but it is published"]), *filter(None, [self.protection_gap])]
        elif causes and self.skipped_models:
            parts = [", ".join(causes)]
        else:
            return None
        parts += [f"{counted(len(self.skipped_models), 'model')} skipped"] if self.skipped_models else []
        return f"{self.key.split('.', 2)[-1]}: {'; '.join(parts)}"

    @property
    def profile_problem(self) -> str | None:
        """Why the profile is not complete. A column that could not be read at all is the likeliest cause."""
        failed = [column for column in self.profile if "error" in column]
        if unread := [column for column in failed if column["values"] is None]:
            names = ", ".join(column["field"] for column in unread)
            return f"{self.key}: {names} could not be profiled: {unread[0]['error']}. Fix that, or use --exclude."
        return f"{self.key}: its distinct values could not be counted: {failed[0]['error']}." if failed else None

    def document(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in _SUBJECT_KEYS}
        summary = {"status": worst(self.results), "score": score(self.results)}
        own["split"] = self.split and asdict(self.split)
        own["contract"] = self.contract and asdict(self.contract)
        own |= {"dimensions": scores_by(self.results, "dimension"), "fields": scores_by(self.results, "field")}
        return own | summary | {"results": [result.document() for result in self.results]}


@dataclass(frozen=True, slots=True)
class Inventory:
    """What a full run's rule files hold. History retires the other subjects that came from the same `origins`."""

    origins: tuple[str, ...]
    prefixes: tuple[str, ...]
    """How the keys of their subjects start."""
    keys: tuple[str, ...]

    def beside(self, other: "Inventory | None") -> "Inventory":
        """That of a run which read both."""
        return (
            Inventory(self.origins + other.origins, self.prefixes + other.prefixes, self.keys + other.keys)
            if other
            else self
        )


@dataclass(frozen=True, slots=True)
class Report:
    """One run."""

    run_id: str
    """From --run-id, or a new UUID."""
    subjects: tuple[SubjectReport, ...]
    """Each table or file that was checked."""
    lifecycle: str = "AD_HOC"
    """From --lifecycle."""
    load_id: str | None = None
    """From --load-id."""
    started_at: str | None = None
    """In UTC."""
    finished_at: str | None = None
    """In UTC."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """From --label."""
    notices: tuple[str, ...] = ()
    """What a reader should know that is no rule's result."""
    filters: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The selection options that were given."""
    environment: str = "default"
    """From --environment."""
    as_of: str | None = None
    """The time that the data stands for, if that is not when it was measured."""
    started_by: str = "runner"
    """What started it, such as the runner or dbt."""
    series: str | None = None
    """The name that was given to the rows measured, such as one store's."""
    stale_after: int | None = None
    """The age in seconds at which its tables go stale. 0 leaves that to how often they are run."""
    inventory: Inventory | None = None
    """In a full run, the subjects that its rule files have. It tells history which to retire."""
    unmeasured: tuple[SubjectReport, ...] = ()
    """The dbt models that have no test, or were built and not tested. They have no results."""
    rows_of: Callable[[str, Result], Any] | None = field(default=None, compare=False, repr=False)
    """For a run on frames, gives the failing rows of a subject's result."""
    as_html: Callable[["Report", str], str] | None = field(default=None, compare=False, repr=False)
    """Draws it for a notebook, under a sentence that may be empty."""

    def failing_rows(self, rule_id: str, subject: str | None = None) -> Any:
        """All the rows of a frame that break this rule, as a frame of the same kind."""
        found = [(key, one) for key, one in self.entries() if one.rule_id == rule_id and subject in (None, key)]
        if not found:
            known = choices(rule_id, {one.rule_id for key, one in self.entries() if subject in (None, key)})
            raise DqError(f"The report has no rule {rule_id}{f' on {subject}' if subject else ''}. {known}")
        if len(found) > 1:
            raise DqError(
                f"{len(found)} results have the id {rule_id}. Name the `subject`, or give each rule its own id."
            )
        if self.rows_of is None:
            raise DqError(
                "Failing rows come as a frame only if `data` was one. Pass `show_rows`, or run `failed_rows_sql`."
            )
        return self.rows_of(*found[0])

    def _repr_html_(self) -> str | None:
        return self.as_html(self, "") if self.as_html else None

    @property
    def errors(self) -> list[str]:
        """Why rules could not be evaluated: each of the first few causes, once."""
        return list(dict.fromkeys(one.message for one in self.results if one.status == "error"))[:5]

    def with_notices(self, notices: Iterable[str]) -> "Report":
        return replace(self, notices=(*self.notices, *notices))

    @property
    def results(self) -> list[Result]:
        return [result for subject in self.subjects for result in subject.results]

    def entries(self) -> Iterator[tuple[str, Result]]:
        """Each result with the key of its subject."""
        return ((subject.key, result) for subject in self.subjects for result in subject.results)

    @property
    def status(self) -> Status:
        return worst(self.results)

    @property
    def score(self) -> float | None:
        return score(self.results)

    @property
    def counts(self) -> dict[Status, int]:
        found = Counter(result.status for result in self.results)
        return {status: found[status] for status in STATUSES}

    @property
    def headline(self) -> tuple[str, Status]:
        """The one word for the run, and the status in whose colour it is shown. Setting bad rows aside is a split's success."""
        for split in (subject.split for subject in self.subjects if subject.split):
            if split.closed_by:
                return "STOPPED", "fail"
            return "LOADED" if split.good else "CHECKED", "warn" if split.quarantined_rows else "pass"
        return self.status.upper(), self.status

    @property
    def doubt(self) -> str | None:
        """Why the report allows no verdict, if it does not."""
        results = self.results
        if errors := self.counts["error"]:
            return f"{errors} of {len(results)} rules could not be evaluated"
        if not results:
            return None if any(one.build == "built" for one in self.unmeasured) else "nothing was selected"
        if self.status == "skip" and not any(result.awaits_history for result in results):
            return "every rule was skipped"
        return None

    def document(self) -> dict[str, Any]:
        """The JSON report."""
        head = {"format_version": FORMAT_VERSION, "run_id": self.run_id, "status": self.status}
        own = {name: getattr(self, name) for name in _REPORT_KEYS}
        own["inventory"] = self.inventory and asdict(self.inventory)
        own["unmeasured"] = [subject.document() for subject in self.unmeasured]
        summary = {"score": self.score, "counts": self.counts, "dimensions": scores_by(self.results, "dimension")}
        return head | own | summary | {"subjects": [subject.document() for subject in self.subjects]}
