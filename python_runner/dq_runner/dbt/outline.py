"""What a dbt project says of its tables, apart from any run: which have tests, and how they hang together."""

from dq_runner.dbt.builds import is_built_by_dbt
from dq_runner.dbt.manifest import Manifest, is_dq_test, is_enabled
from dq_runner.dbt.neighbours import Neighbours
from dq_runner.dbt.state import mentions_a_var
from dq_runner.macros.host import without_database


class Outline:
    def __init__(self, manifest: Manifest, *, all_tests: bool) -> None:
        macros = without_database()
        self.neighbours = Neighbours(manifest)
        self.with_freshness = {
            key for key, source in manifest.sources.items() if is_enabled(source) and macros.freshness_limits(source)
        }
        self.checked = {key: key for key in self.with_freshness}
        """The subjects that a run would have, each with its table's unique id. A dq test may name a subject of its own."""
        self.reading_variables = set[str]()
        """Those of them whose tests depend on a var."""
        tested = set[str]()
        for test in manifest.data_tests.values():
            tested.add(table := manifest.tested(test)["unique_id"])
            if (all_tests or is_dq_test(test)) and (key := macros.subject_of_test(test, manifest.sources)):
                self.checked[key] = table
                if mentions_a_var(test, manifest) or "var(" in str(test.get("unrendered_config")):
                    self.reading_variables.add(key)
        nodes = {key: node for key, node in manifest.nodes.items() if is_built_by_dbt(node)} | manifest.sources
        self.tables: dict[str, str] = {key: node.get("relation_name") or "" for key, node in nodes.items()}
        """By its unique id, each table's name in the target."""
        own = f"model.{manifest.project_name}."
        self.untested_models = sorted(
            key for key in self.tables.keys() - tested if key.startswith(own) and is_enabled(manifest.nodes[key])
        )

    def has(self, key: str) -> bool:
        return key in self.checked or key in self.tables

    def owners(self, key: str, field: str | None = None) -> list[str]:
        """Those of a subject's table, and of its columns in `field`."""
        audience = self.neighbours.audience(self.checked.get(key, key), None, field)
        return list(audience["owners"]) if audience else []

    def upstream(self, key: str) -> list[str]:
        """The nearest first."""
        return self.neighbours.upstream(self.checked.get(key, key))
