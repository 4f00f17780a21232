"""Resource definition groups: their model files, and the source records that those use."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from dq_runner.errors import DqError
from dq_runner.formats.hop.project import HopProject

KIND = "resource-definition-group"
_MODEL_LISTS = ("data_vault_model", "business_vault_model", "dimensional_model")
_SOURCE_ELEMENTS = (
    ".//recordSource",
    ".//recordSourceName",
    ".//linkHubSource/source",
    ".//linkSatelliteSource/source",
    ".//sourceRecordName",
)


def model_files(project: HopProject, group: str) -> list[Path]:
    path, document = project.metadata(KIND, group)
    return [project.path(str(file), path) for key in _MODEL_LISTS for file in document.get(key) or ()]


def read_model(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.parse(path).getroot()
    except OSError as error:
        raise DqError(f"{path}: cannot be read ({error.strerror}). Correct the group that lists it.") from None
    except ElementTree.ParseError as error:
        raise DqError(f"{path}: is not valid XML ({error}). Correct it there.") from None


def source_names(project: HopProject, group: str) -> set[str]:
    """The names of the source records that the group's models use."""
    names = set()
    for path in model_files(project, group):
        model = read_model(path)
        for pattern in _SOURCE_ELEMENTS:
            names |= {project.resolve((element.text or "").strip(), path) for element in model.iterfind(pattern)}
    return names - {""}


def source_keys(project: HopProject, names: Iterable[str], keys: Iterable[str]) -> dict[str, str | None]:
    """The catalog key of each source name, or None if the catalog lacks it.

    Hop looks in `hop/<project folder>/sources`. A folder may have been renamed since, so when the catalog has no
    such namespace, any `sources` namespace serves, and after it any other.
    """
    own = f"hop/{Path(project.variables['PROJECT_HOME']).name}/sources"
    ranked = sorted(keys, key=lambda key: (not key.startswith(f"{own}/"), "/sources/" not in key, key), reverse=True)
    by_name = {key.rpartition("/")[2]: key for key in ranked}
    return {name: by_name.get(name) for name in sorted(names)}
