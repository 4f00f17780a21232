"""Renders a test's SQL from the manifest, with the project's own macros and without dbt.

The context holds only what is known to be the same as in dbt. A test that reaches for more, such as `run_query` or
`graph`, raises NeedsDbt.
"""

import hashlib
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

from dq_runner.dbt.configuration import Configuration
from dq_runner.dbt.manifest import Manifest, Node, is_ephemeral, is_loaded_by_plugin
from dq_runner.dbt.relations import Columns, Relation, for_macros, whole_name
from dq_runner.engines import Engine
from dq_runner.engines.dbt_columns import DbtColumn
from dq_runner.macros.host import MacroHost
from dq_runner.macros.templates import (
    BASE_NAMES,
    NeedsDbt,
    Returned,
    StandIn,
    compile_macro,
    render_text,
    render_value,
    var,
    with_leaves,
)

_CALL_WITHOUT_BRACES = re.compile(r"^\s*(env_var|ref|var|source|doc)\s*\(.+\)\s*$")
_PLAIN_CONFIG_CALL = re.compile(r"""\{\{ config\((?:\w+=(?:"[^"\\{}]*"|\w+),?)*\) \}\}$""")
"""What dbt adds to the code of a generic test. It does nothing once the project is parsed."""
RULES_MARK = "dq_rules_stand_here"


@dataclass(slots=True)
class Rendered:
    sql: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    rule_type: str | None = None
    """If it has called one of dq's tests, the rule's type or RULES. `arguments` are then that call's."""
    common_tables: dict[str, str] = field(default_factory=dict)
    """The SQL of the ephemeral models that it reads, by the name that it calls them, parents first."""
    tables: list[str] = field(default_factory=list)
    """What `ref()` and `source()` came to."""
    variables: dict[str, Any] = field(default_factory=dict)
    """The vars that it has read."""
    columns: dict[str, list[DbtColumn]] = field(default_factory=dict)
    """The columns that it was told of, by their table's name."""

    @property
    def tables_in_sql(self) -> list[str]:
        """Those of `tables` that its SQL names. A name without its database does not count where it ends a whole one."""
        sql, named = self.sql, []
        for table in sorted(dict.fromkeys(self.tables), key=len, reverse=True):
            named += [table] if table in sql else []
            sql = sql.replace(table, " ")
        return named

    @property
    def variables_digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.variables.items())).encode()).hexdigest()[:12]

    @property
    def prefix(self) -> str:
        listed = ", ".join(f"{name} as (\n{sql}\n)" for name, sql in self.common_tables.items())
        return f"with {listed}\n" if listed else ""

    @property
    def query(self) -> str:
        return f"{self.prefix}select * from (\n{self.sql.strip()}\n) as dbt_test" if self.prefix else self.sql.strip()


class _Config(StandIn):
    def __init__(self, node: Node) -> None:
        super().__init__("config", get=self._get)
        self._values = node.get("config") or {}

    def _get(self, name: str, default: Any = None) -> Any:
        if name not in self._values:
            raise NeedsDbt(f"uses the config {name}")
        return self._values[name]

    def __call__(self, *arguments: Any, **named: Any) -> str:
        return ""


class _Package(dict[str, Any]):
    """A package's macros, as in `dbt_utils.star`. Each is compiled when it is first asked for."""

    def __init__(self, package: str, find: Callable[[str, str], Any]) -> None:
        self.__package, self.__find = package, find

    def __missing__(self, name: str) -> Any:
        if (macro := self.__find(self.__package, name)) is None:
            raise NeedsDbt(f"uses {self.__package}.{name}")
        return macro

    def _refuse(self, *arguments: Any) -> NoReturn:
        raise NeedsDbt(f"looks through the macros of {self.__package}")

    __contains__ = __iter__ = __len__ = get = items = keys = values = _refuse


class Renderer(Mapping[str, Any]):
    """Renders one node at a time, and is the context in which its macros look names up."""

    def __init__(self, manifest: Manifest, settings: Configuration, engine: Engine) -> None:
        self._manifest, self._settings, self._engine = manifest, settings, engine
        self._prefixes = [*engine.dialects, "default"]
        self._built_in = [*(f"dbt_{name}" for name in engine.dialects), "dbt"]
        self._sources: dict[str, dict[str, str]] = {}
        for macro in manifest.macros.values():
            self._sources.setdefault(macro["package_name"], {})[macro["name"]] = macro["macro_sql"]
        self._compiled: dict[tuple[str, str], Any] = {}
        self._node: Node = {}
        self._rendered = Rendered()
        self._columns: Columns | None = None
        self._builtins = self._dbt_context()

    @contextmanager
    def reading(self, host: MacroHost) -> Iterator[None]:
        """Within the block, macros may ask for a table's columns. Nothing that is read is kept beyond it."""
        self._columns = Columns(host)
        try:
            yield
        finally:
            self._columns = None

    def test(self, node: Node) -> Rendered:
        rendered = self.arguments(node)
        with self._rendering(node, rendered):
            rendered.sql = render_text(_PLAIN_CONFIG_CALL.sub("", node["raw_code"]), self)
        return rendered

    def arguments(self, node: Node) -> Rendered:
        """A generic test's arguments, without its SQL."""
        rendered = Rendered()
        with self._rendering(node, rendered):
            for name, value in ((node.get("test_metadata") or {}).get("kwargs") or {}).items():
                is_left = name == "column_name" and isinstance(value, str)
                rendered.arguments[name] = value if is_left else with_leaves(value, str, self._argument)
        return rendered

    def rule_sets(self, node: Node, rendered: Rendered) -> Any:
        """The sets of the var dq_rule_sets that a test names, with each `to` resolved, since dbt renders no var."""
        uses = rendered.arguments.get("rule_sets") or []
        names = [
            str(use.get("name") if isinstance(use, dict) else use)
            for use in (uses if isinstance(uses, list) else [uses])
        ]

        def resolved(value: Any) -> Any:
            if isinstance(value, dict) and re.match(r"(ref|source)\(", str(value.get("to"))):
                return {**value, "to": render_text(f"{{{{ {value['to']} }}}}", self)}
            return [resolved(item) for item in value] if isinstance(value, list) else value

        with self._rendering(node, rendered):
            sets = self._var("dq_rule_sets", {}) if names else {}
            if not isinstance(sets, dict):
                return sets
            return {name: resolved(rules) if name in names else rules for name, rules in sets.items()}

    def text(self, source: str, node: Node, rendered: Rendered) -> str:
        with self._rendering(node, rendered):
            return render_text(source, self)

    @contextmanager
    def _rendering(self, node: Node, rendered: Rendered) -> Iterator[None]:
        before = self._node, self._rendered
        self._node, self._rendered = node, rendered
        try:
            yield
        except Exception as error:
            raise NeedsDbt(f"does not render outside dbt ({type(error).__name__})") from error
        finally:
            self._node, self._rendered = before

    def _argument(self, text: str) -> Any:
        return render_value(f"{{{{ {text} }}}}" if _CALL_WITHOUT_BRACES.match(text) else text, self)

    def __getitem__(self, name: str) -> Any:
        """In dbt's order: the node's package, the project, a package's name, dbt's macros, dbt's functions."""
        if macro := self._macro_of(None, name):
            return macro
        if name in self._sources:
            return _Package(name, self._macro_of)
        if name == "config":
            return _Config(self._node)
        if name == "_dbt_generic_test_kwargs":
            return self._rendered.arguments
        return self._builtins[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._builtins)

    def __len__(self) -> int:
        return len(self._builtins)

    def copy(self) -> "Renderer":
        """Jinja copies the context when it describes an error."""
        return self

    def _macro_of(self, package: str | None, name: str) -> Any:
        if (package, name) == ("dq", "run_node"):
            return self._note_rules
        if package is None:
            packages = [self._node["package_name"], self._manifest.project_name, *self._built_in]
        else:
            packages = self._built_in if package == "dbt" else [package]
        for one in packages:
            if name in self._sources.get(one, ()):
                if (one, name) not in self._compiled:
                    self._compiled[one, name] = compile_macro(self._sources[one][name], self)
                return self._compiled[one, name]
        return None

    def _note_rules(self, relation: Any, arguments: Mapping[str, Any], kind: str) -> str:
        """Stands in for the macro that measures a dq test, for a singular or generic test that calls one."""
        if self._rendered.rule_type:
            raise NeedsDbt("calls several of dq's tests")
        self._rendered.arguments, self._rendered.rule_type = {**arguments, "model": relation}, kind
        return RULES_MARK

    def _dispatch(self, macro_name: str, macro_namespace: str | None = None) -> Any:
        packages: list[str | None] = [None]
        if order := self._settings.dispatch_order(macro_namespace):
            packages = [*order]
        elif macro_namespace in self._sources:
            packages = [self._manifest.project_name, macro_namespace]
        for package, prefix in itertools.product(packages, self._prefixes):
            if macro := self._macro_of(package, f"{prefix}__{macro_name}"):
                return macro
        raise NeedsDbt(f"dispatches {macro_name}, which dq does not find")

    def _ref(self, *names: str, version: Any = None, v: Any = None) -> Relation:
        """dbt allows only a ref() to one of the node's parents, so it is looked for among those."""
        version = version or v
        found = [
            parent
            for parent in self._manifest.parents(self._node)
            if parent["resource_type"] != "source"
            and names in ((parent["name"],), (parent["package_name"], parent["name"]))
            and str(parent.get("version")) == str(parent.get("latest_version") if version is None else version)
        ]
        if len(found) != 1:
            raise NeedsDbt(f"has a ref() to {names[-1]} that dq cannot resolve")
        return self._relation(found[0])

    def _source(self, source_name: str, table_name: str) -> Relation:
        parents = self._manifest.parents(self._node)
        found = [one for one in parents if (one.get("source_name"), one["name"]) == (source_name, table_name)]
        if len(found) != 1:
            raise NeedsDbt(f"has a source() for {table_name} that dq cannot resolve")
        if is_loaded_by_plugin(found[0]):
            raise NeedsDbt("reads a source that a plugin of the adapter loads")
        return self._relation(found[0])

    def _relation(self, table: Node) -> Relation:
        name = table.get("identifier") or table["alias"]
        note = self._rendered.tables.append if self._node["resource_type"] == "test" else lambda name: None
        if is_ephemeral(table):
            relation = Relation(f"__dbt__cte__{name}", is_cte=True)
            if not name.isidentifier():
                raise NeedsDbt("reads an ephemeral model whose name needs quotes")
            if str(relation) not in self._rendered.common_tables:
                sql = self.text(table["raw_code"], table, self._rendered)
                self._rendered.common_tables[str(relation)] = sql
        elif table.get("relation_name"):
            parts = {"database": table.get("database"), "schema": table["schema"], "is_cte": False}
            relation = Relation(table["relation_name"], identifier=name, name=name, table=name, note=note, **parts)
        else:
            raise NeedsDbt(f"reads {name}, whose relation the manifest does not name")
        note(str(relation))
        return relation

    def _columns_in(self, relation: Any) -> list[StandIn]:
        if not self._columns or not isinstance(relation, Relation) or relation.is_cte:
            raise NeedsDbt("uses adapter.get_columns_in_relation" + " on what is not a table" * bool(self._columns))
        if self._columns_obstacle:
            raise NeedsDbt(self._columns_obstacle)
        name = whole_name(relation)
        columns = self._rendered.columns[name] = self._columns.of(name)
        listing = self._sources.get(self._built_in[0], {}).get(f"{self._prefixes[0]}__get_columns_in_relation", "")
        return for_macros(columns, listing, self._manifest.metadata["dbt_version"])

    @cached_property
    def _columns_obstacle(self) -> str | None:
        """The adapter calls a macro of this name from any package, and the others only from some."""
        overriding = {self._manifest.project_name, *self._settings.dispatch_order("dbt")}
        others = ["sql_convert_columns_in_relation", *(f"{one}__get_columns_in_relation" for one in self._prefixes)]
        for package, macros in self._sources.items():
            for name in ("get_columns_in_relation", *(others if package in overriding else ())):
                if name in macros and package not in self._built_in:
                    return f"uses {package}'s own {name}"
        return None

    def _var(self, name: str, *default: Any, **named: Any) -> Any:
        known = self._settings.variables_for(self._node["package_name"])
        value = var(known, name, *default, **named)
        value = render_text(value, self) if name in known and isinstance(value, str) else value
        self._rendered.variables[name] = known.get(name) if isinstance(value, Relation) else value
        return value

    def _dbt_context(self) -> dict[str, Any]:
        adapter = StandIn(
            "adapter",
            dispatch=self._dispatch,
            type=lambda: self._prefixes[0],
            quote=self._quote,
            get_columns_in_relation=self._columns_in,
        )
        column = StandIn("api.Column", translate_type=self._translate_type, numeric_type=self._numeric_type)
        functions = {"ref": self._ref, "source": self._source, "var": self._var, "env_var": self._settings.env_var}
        return {
            **BASE_NAMES,
            **functions,
            "builtins": StandIn("builtins", **functions),
            "adapter": adapter,
            "api": StandIn("api", Column=column),
            "execute": True,
            "flags": StandIn("flags", WHICH="test", STORE_FAILURES=False, EMPTY=None, FULL_REFRESH=None),
            "target": StandIn("target", **self._settings.target),
            "project_name": self._manifest.project_name,
            "exceptions": StandIn("exceptions"),
            "return": _return,
            "log": lambda msg, info=False: "",
        }

    def _quote(self, name: str) -> str:
        if re.search(r"""["`\\]""", name := str(name)):
            raise NeedsDbt("quotes a name that has a quote mark in it")
        return self._engine.quote(name)

    def _translate_type(self, name: str) -> str:
        """For dbt's `type_timestamp()` and its kin. An engine that is opened without its adapter has dbt's own names."""
        if self._engine.adapter is self._engine:
            return "TEXT" if name.upper() == "STRING" else name
        return str(self._engine.adapter.Column.translate_type(name))

    def _numeric_type(self, name: str, precision: Any, scale: Any) -> str:
        column = DbtColumn if self._engine.adapter is self._engine else self._engine.adapter.Column
        return str(column.numeric_type(name, precision, scale))


def _return(value: Any) -> NoReturn:
    raise Returned(value)
