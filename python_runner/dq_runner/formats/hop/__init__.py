"""Hop Data Vault projects and catalogs."""

from dq_runner.formats.source import Format

FORMAT = Format(
    "hop",
    "Hop",
    f"{__name__}.catalog",
    markers=("project-config.json", "metadata/data-catalog"),
    options=("groups", "rule_sets"),
)
