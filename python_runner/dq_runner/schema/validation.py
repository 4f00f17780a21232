"""The schema gate itself: which sides a mode compares, and the issues on each axis. It writes nothing."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.history.location import find_harvests
from dq_runner.lineage.graph import Graph
from dq_runner.model.rules import SEVERITIES
from dq_runner.schema import advice
from dq_runner.schema.added_scale import AddedScale
from dq_runner.schema.catalogs.base import Catalog, select
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.schema.catalogs.kinds import open_catalog
from dq_runner.schema.collector import without_collector
from dq_runner.schema.compare import Change, Strictness, changes
from dq_runner.schema.issues import (
    BLOCKING,
    Advice,
    Axis,
    Impact,
    Issue,
    NothingToCompare,
    SchemaReport,
    unavailable,
)
from dq_runner.schema.live import harvest_store
from dq_runner.schema.live.discovery import Discovery, discover, given_files
from dq_runner.schema.model_issues import model_issues
from dq_runner.schema.records import Layout, Records, fold
from dq_runner.schema.target_issues import target_issues
from dq_runner.schema.undeclared import against_live
from dq_runner.settings.schema import CatalogSpec, FailureSeverity, Mode, ValidationOptions

_RUN_VARIABLE = "${DV_SCHEMA_HARVEST_RUN_ID}"
WORKING = "the working catalog"
NOT_IN_BASELINE = "The source has no record in the baseline"


def validate_schema(spec: CatalogSpec | str | Path, options: ValidationOptions | None = None) -> SchemaReport:
    """Raises DqError when there can be no trustworthy verdict."""
    spec = spec if isinstance(spec, CatalogSpec) else CatalogSpec(spec)
    with without_collector():
        validation = Validation(open_catalog(spec), options or ValidationOptions())
        report = validation.report()
        if "graph" in vars(validation):
            validation.graph.clear()
        vars(validation).pop("_added_scale", None)  # it refers back to the validation
        del validation
    return report


class Validation:
    def __init__(self, catalog: Catalog, options: ValidationOptions) -> None:
        if options.data and not options.reads_sources:
            raise DqError(f"--mode {options.mode} looks at no source, so --data would be ignored. Add --check-sources.")
        self.catalog, self.options, self.mode = catalog, options, Mode(options.mode)
        self.notices = catalog.notices
        self.tampering: list[Issue] = []
        self._versions: dict[str, Records] = {}
        self._stood_in: set[str] = set()
        """The sources for which a file is given, which a refresh would not read."""
        self.expected_tag, self.actual_tag = self._tags()
        self.expected, self.actual = self._side(self.expected_tag), self._side(self.actual_tag)
        self.is_offline = self.mode in (Mode.WORKING_VS_VERSION, Mode.VERSION_VS_VERSION)
        # The contract is the side by which loads would run.
        self.contract_tag = self.actual_tag if self.is_offline else self.expected_tag
        self.contract = self._side(self.contract_tag)
        self.keys = select(catalog.subjects(self.expected, self.actual), options.subjects)
        if not self.keys:
            raise DqError(f"{catalog.group} has no sources, so nothing would be checked. Check the path and the group.")

    def _tags(self) -> tuple[str | None, str | None]:
        """The tags of the expected and the actual side; None is the working catalog."""
        given = (self.options.baseline, self.options.target_version)
        baseline, target = (self.catalog.resolve(tag or "", "A version tag").strip() or None for tag in given)
        if self.mode == Mode.VERSION_VS_VERSION:
            if not (baseline and target):
                raise DqError("VERSION_VS_VERSION compares two tags. Pass both --baseline and --target-version.")
            return baseline, target
        if (self.mode == Mode.WORKING_VS_VERSION or self.options.check_version) and not (baseline or target):
            raise DqError("Comparing with a version needs a tag. Pass --baseline; `dq-run schema versions` lists them.")
        return (baseline or target) if self.mode == Mode.WORKING_VS_VERSION else (target or baseline), None

    def _side(self, tag: str | None) -> Records:
        if tag is None:
            return self.catalog.working
        if tag not in self._versions:
            version, records = self.catalog.store.load(tag)
            self._versions[tag] = self.catalog.in_scope(records)
            if version.tampered:
                signature, compared = version.actual_hash[:23], f"version {tag} as tagged against its files now"
                found = f"Version {tag} was changed after it was tagged: {version.fault}"
                issue = Issue(
                    "VERSION_TAMPERED", BLOCKING, f"version/{tag}", None, signature, Axis.VERSION, compared, found
                )
                self.tampering.append(replace(issue, advice=advice.TAMPERED))
            elif version.fault:
                self.notices.append(f"Version {tag}: {version.fault}. Hop tagged it, and does not check that hash.")
        return self._versions[tag]

    @cached_property
    def graph(self) -> Graph:
        return self._declared_graph()

    def _declared_graph(self) -> Graph:
        return self.catalog.graph(self.contract, self.expected, self.actual)

    def _impact(self, key: str, *columns: str | None) -> tuple[Impact, ...]:
        return self.graph.impact(key, columns) if columns and self.options.impact and self.catalog.knows_usage else ()

    def is_mapped(self, key: str, field: str) -> bool:
        return not self.catalog.knows_usage or self.graph.is_read(key, field)

    @cached_property
    def _added_scale(self) -> AddedScale:
        options = self.options
        return AddedScale(self.catalog, lambda: self.graph, options.parallel, options.tables_created_automatically)

    def drift_of(self, key: str, old: Layout, new: Layout, how: Strictness) -> list[Change]:
        """A source's changes, without the width that only shows that Hop created its column."""
        return [
            change
            for change in changes(old, new, how, partial(self.is_mapped, key))
            if not (how.live and self._added_scale.explains(key, change))
        ]

    def report(self) -> SchemaReport:
        options, found = self.options, {}
        expected, actual = _label(self.expected_tag), _label(self.actual_tag)
        if self.mode == Mode.HARVEST_RUN:
            store = find_harvests(options.history, self.catalog)
            run = harvest_store.read(store, self.catalog.group, self._harvest_run())
            expected = f"{_label(run.baseline)} when harvested"
            actual = f"harvest {run.run_id} of {run.finished_at} UTC"
            found[Axis.SOURCES] = list(self._harvested(run, f"{expected} against {actual}"))
        if options.reads_sources:
            found[Axis.SOURCES] = [*found.get(Axis.SOURCES, ()), *self._live()]
            actual = "the live sources" if self.mode == Mode.LIVE_SOURCE else actual
        if self.is_offline or options.check_version:
            found[Axis.VERSION] = list(self._against_version())
        if isinstance(self.catalog, HopCatalog) and self.catalog.knows_usage:
            if options.check_models:
                found[Axis.MODELS] = list(self._models(self.catalog, [one for some in found.values() for one in some]))
            if options.check_targets:
                found[Axis.TARGETS] = list(target_issues(self.catalog, self.contract, self.keys, options))
        elif options.check_targets:
            raise DqError("--check-targets needs the models of a Hop resource definition group. Leave it out.")
        unique: dict[tuple[str, str], Issue] = {}
        for issue in (*self.tampering, *(issue for issues in found.values() for issue in issues)):
            unique.setdefault((issue.subject, issue.id), issue)
        issues = [self._with_acknowledgement(issue) for issue in unique.values()]
        if unavailable(issue for issue in issues if issue.acknowledged) >= set(self.keys):
            raise DqError("No source could be read, so nothing was compared. Revoke the acknowledgements to see why.")
        issues.sort(key=lambda issue: (issue.acknowledged, SEVERITIES.index(issue.severity), issue.subject))
        return SchemaReport(
            run_id=str(uuid.uuid4()),
            group=self.catalog.group,
            mode=self.mode,
            expected=expected,
            actual=actual,
            axes=tuple(found),
            sources=tuple(self.keys),
            issues=tuple(issues),
            notices=tuple(dict.fromkeys(self.notices)),
            failure_severity=FailureSeverity(options.failure_severity),
            created_at=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        )

    def _harvest_run(self) -> str | None:
        """Without an id, that of the variable which Hop's harvest action sets; without that, the latest."""
        try:
            from_hop = self.catalog.resolve(_RUN_VARIABLE, "")
        except DqError:
            from_hop = ""
        return self.options.harvest_run or (from_hop if from_hop not in ("", _RUN_VARIABLE) else None)

    def _with_acknowledgement(self, issue: Issue) -> Issue:
        for entry in self.catalog.acknowledgements(issue.subject):
            if issue.is_covered_by(entry):
                return replace(issue, acknowledgement=str(entry["comment"]))
            if issue.is_named_by(entry):
                self.notices.append(
                    f"{issue.title} in {issue.subject} has changed since it was acknowledged, so it counts again."
                )
        return issue

    def _whole(self, kind: str, key: str, axis: Axis, compared: str, found: str, advised: Advice) -> Issue:
        return Issue(kind, BLOCKING, key, None, "", axis, compared, found, self._impact(key, None), advice=advised)

    def _missing(self, key: str, axis: Axis, compared: str) -> Issue | None:
        publish = [] if key in self.catalog.working else ["add its record to the catalog"]
        if key not in self.actual:
            found = f"The source has no record in {_label(self.actual_tag)}"
            advised = advice.on_missing_record([*publish, *advice.later_steps(self.actual_tag, is_harvest=False)])
            return self._whole("WORKING_CONTRACT_MISSING", key, axis, compared, found, advised)
        if key not in self.expected:
            found = f"The source is in {_label(self.actual_tag)} but not in {_label(self.expected_tag)}"
            advised = advice.on_missing_baseline([*publish, *advice.later_steps(self.expected_tag, is_harvest=False)])
            return self._whole("BASELINE_CONTRACT_MISSING", key, axis, compared, found, advised)
        return None

    def _drift(
        self,
        key: str,
        old: Layout,
        new: Layout,
        how: Strictness,
        axis: Axis,
        compared: str,
        steps_to_accept: Callable[[Change], list[str]],
    ) -> Iterator[Issue]:
        for change in self.drift_of(key, old, new, how):
            is_new, steps = change.kind == "FIELD_ADDED", steps_to_accept(change)
            is_read = self.is_mapped(key, change.field or "") if is_new else change.severity == BLOCKING
            if change.types and new.is_guessed(change.types[1]):
                advised = advice.on_unreadable_values(change.expected, steps)
            else:
                advised = advice.on_drift(self.catalog, change.kind, steps, is_read=is_read, types=change.types)
            impact = self._impact(key, *change.columns)
            issue = Issue(
                change.kind, change.severity, key, change.field, change.signature, axis, compared, change.found, impact
            )
            yield replace(issue, advice=advised, detail=change.actual if is_new else "")

    def _against_version(self) -> Iterator[Issue]:
        compared = f"{_label(self.expected_tag)} against {_label(self.actual_tag)}"
        steps = advice.later_steps(self.expected_tag, is_harvest=False)
        steps = [f"use {self.actual_tag} in place of {self.expected_tag}"] if self.actual_tag else steps
        for key in self.keys:
            if missing := self._missing(key, Axis.VERSION, compared):
                yield missing
                continue
            old, new = self.expected[key], self.actual[key]
            if not new.has_fields_of(old):
                how = self.catalog.strictness(new, live=False)
                yield from self._drift(key, old.layout, new.layout, how, Axis.VERSION, compared, lambda _: steps)

    def _live(self) -> Iterator[Issue]:
        compared = f"{_label(self.contract_tag)} against the live source"
        records = {key: self.contract[key] for key in self.keys if key in self.contract}
        yield from filter(None, (self._missing(key, Axis.SOURCES, compared) for key in self.keys))
        layouts = {key: record.layout for key, record in records.items()}
        self._stood_in = set(given_files(records, self.options.data))
        yield from self._discovered(
            layouts,
            discover(self.catalog, records, self.options.parallel, self.options.data, self.options.data_options),
            compared,
            self.contract_tag,
            is_harvest=False,
        )

    def _harvested(self, run: harvest_store.StoredRun, compared: str) -> Iterator[Issue]:
        discovered = {}
        for key in self.keys:
            if missing := self._missing(key, Axis.SOURCES, compared):
                yield missing
            elif key in run.discovered and (found := run.discovered[key].message).startswith(NOT_IN_BASELINE):
                advised = advice.on_missing_baseline(advice.later_steps(run.baseline, is_harvest=True))
                yield self._whole("BASELINE_CONTRACT_MISSING", key, Axis.SOURCES, compared, found, advised)
            else:
                discovered[key] = run.discovered.get(key, Discovery("UNAVAILABLE", None, "It is not in this harvest"))
        yield from self._discovered(run.expected, discovered, compared, run.baseline, is_harvest=True)

    def _steps_to_accept(self, key: str, live: Layout, how: Strictness, later: list[str], change: Change) -> list[str]:
        """Where the expected side is a version or a harvest's, the working record may have the change already."""
        if not (record := self.catalog.working.get(key)):
            return ["add its record to the catalog", *later]
        if later and _about(change) not in map(_about, changes(record.layout, live, how, lambda field: False)):
            return later
        is_beyond_refresh = change.kind == "PRIMARY_KEY_CHANGED" and not self.catalog.refreshes_key
        return ["edit the record" if is_beyond_refresh or key in self._stood_in else advice.REFRESH, *later]

    def _discovered(
        self,
        expected: Mapping[str, Layout],
        discovered: Mapping[str, Discovery],
        compared: str,
        expected_tag: str | None,
        *,
        is_harvest: bool,
    ) -> Iterator[Issue]:
        undeclared, broken = [], list[Issue]()
        if self.catalog.exact and self.catalog.knows_usage:  # SQL models may read any column, declared or not
            self.graph, broken = against_live(self._declared_graph, discovered, compared, impact=self.options.impact)
        yield from broken
        later = advice.later_steps(expected_tag, is_harvest=is_harvest)
        is_any_read = bool(self.options.subjects) or any(live.layout for live in discovered.values())
        for key, live in discovered.items():
            layout = expected.get(key, Layout(()))
            if live.layout is None:
                advised = advice.on_unread_source(
                    is_unsupported=live.status == "UNSUPPORTED", is_harvest=is_harvest, is_any_read=is_any_read
                )
                issue = self._whole("SOURCE_UNAVAILABLE", key, Axis.SOURCES, compared, live.message, advised)
                yield replace(issue, detail=live.cause)
            elif self.catalog.exact and not layout.fields:
                undeclared.append(key.rpartition("/")[2])
            else:
                how = self.catalog.strictness(self.actual.get(key), live=True, foreign_keys=is_harvest)
                steps = partial(self._steps_to_accept, key, live.layout, how, later)
                yield from self._drift(key, layout, live.layout, how, Axis.SOURCES, compared, steps)
        if undeclared and len(undeclared) == len(discovered) and not broken:
            raise NothingToCompare(
                "No source declares its columns, so nothing was compared. `dq-run schema refresh` adds them."
            )
        if undeclared:
            self.notices.append(f"Only the existence of {', '.join(undeclared)} was checked: no columns are declared.")

    def _models(self, catalog: HopCatalog, earlier: list[Issue]) -> Iterator[Issue]:
        """A field that the record lacks is left to an earlier issue that says so, or that finds it in the source."""
        told = {
            (issue.subject, fold(issue.field or ""))
            for issue in earlier
            if issue.kind == "MAPPING_BROKEN" or (issue.kind, issue.axis) == ("FIELD_ADDED", Axis.SOURCES)
        }
        contract = {key: self.contract[key] for key in self.keys if key in self.contract}
        compared = f"{_label(self.contract_tag)} against the models"
        for issue in model_issues(catalog, self.graph, contract, self.contract_tag, compared):
            if issue.kind != "MAPPING_BROKEN" or (issue.subject, fold(issue.field or "")) not in told:
                yield replace(issue, impact=self._impact(issue.subject, issue.field))


def _about(change: Change) -> str:
    return fold(change.field) if change.field else change.kind


def _label(tag: str | None) -> str:
    return f"version {tag}" if tag else WORKING
