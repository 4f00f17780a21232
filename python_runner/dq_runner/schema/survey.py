"""What a catalog holds, and so what can be done with it. No source is read."""

from dataclasses import dataclass

from dq_runner.errors import DqError
from dq_runner.history.location import find_harvests
from dq_runner.schema.catalogs.kinds import open_catalog
from dq_runner.schema.decisions import Decision, decisions_of, past_decisions
from dq_runner.schema.issues import Issue, NothingToCompare
from dq_runner.schema.tagging import layouts_digest, records_to_tag
from dq_runner.schema.versions import Version
from dq_runner.settings.options import HistoryOptions
from dq_runner.settings.schema import CatalogSpec


@dataclass(frozen=True, slots=True)
class Survey:
    sources: tuple[str, ...] = ()
    """The keys of the working catalog's records."""
    versions: tuple[Version, ...] = ()
    decisions: tuple[Decision, ...] = ()
    """Newest first."""
    has_models: bool = False
    """Without them there is no impact and no lineage."""
    can_remediate: bool = False
    digest: str = ""
    """Of the layouts that a tag would freeze."""
    why_no_tag: str = ""
    why_empty: str = ""
    """Why there is nothing to compare, if so."""
    why_no_past: str = ""
    """Why the decisions that have ended cannot be listed, if so."""

    def acknowledgement_of(self, issue: Issue) -> Decision | None:
        return next((one for one in self.decisions if one.is_in_force and one.is_about(issue.subject, issue.id)), None)


def survey(spec: CatalogSpec) -> Survey:
    catalog = open_catalog(spec)
    versions, digest, why_no_tag = tuple(catalog.store.versions()), "", ""
    try:
        if not catalog.subjects(catalog.working) and not versions:
            return Survey(why_empty=f"{catalog.group} declares no sources, so there is nothing to compare.")
    except NothingToCompare as error:
        return Survey(why_empty=str(error))
    try:
        digest = layouts_digest(records_to_tag(catalog))
    except DqError as error:
        why_no_tag = str(error)
    try:
        past, why_no_past = past_decisions(catalog), ""
    except DqError as error:
        past, why_no_past = [], str(error)
    sources, decisions = tuple(sorted(catalog.working)), tuple(decisions_of(catalog, past))
    abilities = (catalog.knows_usage, catalog.can_remediate)
    return Survey(sources, versions, decisions, *abilities, digest, why_no_tag, why_no_past=why_no_past)


def has_harvest(spec: CatalogSpec, history: HistoryOptions) -> bool:
    """Whether a harvest of this catalog can be read now."""
    try:
        catalog = open_catalog(spec)
        store = find_harvests(history, catalog)
        if store.is_unwritten_file:
            return False
        with store.open() as opened:
            return bool(opened.select("schema_harvest_run", {"resource_group_name": catalog.group}, limit=1))
    except DqError:
        return False
