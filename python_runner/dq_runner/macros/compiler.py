"""Compiles a dbt macro with plain Jinja. With many rules, a run's time goes to Jinja's calls and not to the database.

The macros are the package's own and users' text reaches them only as values, so there is no sandbox to go through.
"""

import os
import shutil
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from functools import cache
from keyword import iskeyword
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined, Template, __version__, nodes
from jinja2.compiler import CodeGenerator, Frame, MacroRef
from jinja2.filters import FILTERS
from jinja2.runtime import Context, new_context
from jinja2.utils import missing

from dq_runner.macros.cache import SHIPPED, remembered, store


def _returned(node: nodes.Node) -> nodes.Expr | None:
    """The `x` of dbt's `return(x)`."""
    is_return = isinstance(node, nodes.Call) and isinstance(node.node, nodes.Name) and node.node.name == "return"
    return node.args[0] if isinstance(node, nodes.Call) and is_return else None


def _drop_text(node: nodes.Node) -> None:
    """Blocks such as `set` and `call` keep theirs, which is a value."""
    if isinstance(node, nodes.Output):
        node.nodes = [child for child in node.nodes if not isinstance(child, nodes.TemplateData)]
    for child in node.iter_child_nodes():
        if isinstance(child, nodes.Output | nodes.If | nodes.For):
            _drop_text(child)


class _Generator(CodeGenerator):
    """Writes plain Python for what the macros do most: `return(x)`, calling a macro, and reading a key of a mapping."""

    def visit_Macro(self, node: nodes.Macro, frame: Frame) -> None:
        """The text of a macro that ends in `return` is never seen, so it is not gathered."""
        last = node.body[-1] if node.body else None
        if isinstance(last, nodes.Output) and any(map(_returned, last.nodes)):
            _drop_text(node)
        super().visit_Macro(node, frame)

    def macro_def(self, macro_ref: MacroRef, frame: Frame) -> None:
        """A function, in place of Jinja's object that matches arguments to parameters on every call."""
        names = [argument.name for argument in macro_ref.node.args]
        is_plain = not (macro_ref.accesses_caller or macro_ref.accesses_kwargs or macro_ref.accesses_varargs)
        if is_plain and isinstance(macro_ref.node, nodes.Macro) and not any(map(iskeyword, names)):
            self.write(
                f"lambda {''.join(f'{name}=missing, ' for name in names)}*, _run=macro: _run({', '.join(names)})"
            )
        else:
            super().macro_def(macro_ref, frame)

    def visit_Getattr(self, node: nodes.Getattr, frame: Frame) -> None:
        """Jinja looks for an attribute and then for a key. Mostly it is a key that is meant."""
        if hasattr(dict, key := node.attr):
            super().visit_Getattr(node, frame)
        else:
            self.write(f"(_owner[{key!r}] if type(_owner := ")
            self.visit(node.node, frame)
            self.write(f") is dict and {key!r} in _owner else environment.getattr(_owner, {key!r}))")

    def visit_Concat(self, node: nodes.Concat, frame: Frame) -> None:
        self.visit(nodes.Mod(nodes.Const("%s" * len(node.nodes)), nodes.Tuple(node.nodes, "load")), frame)

    def _write_return(self, node: nodes.Node, frame: Frame) -> bool:
        if (value := _returned(node)) is not None:
            self.writeline("return ", node)
            self.visit(value, frame)
        return value is not None

    def visit_Output(self, node: nodes.Output, frame: Frame) -> None:
        for position, child in enumerate(node.nodes):
            if _returned(child) is not None:
                if before := [one for one in node.nodes[:position] if not isinstance(one, nodes.TemplateData)]:
                    super().visit_Output(nodes.Output(before, lineno=node.lineno), frame)
                self._write_return(child, frame)
                return
        if node.nodes:
            super().visit_Output(node, frame)

    def visit_ExprStmt(self, node: nodes.ExprStmt, frame: Frame) -> None:
        if not self._write_return(node.node, frame):
            super().visit_ExprStmt(node, frame)

    def visit_CallBlock(self, node: nodes.CallBlock, frame: Frame) -> None:
        self._refuse_return(node)
        super().visit_CallBlock(node, frame)

    def visit_For(self, node: nodes.For, frame: Frame) -> None:
        if node.recursive:
            self._refuse_return(node)
        super().visit_For(node, frame)

    def _refuse_return(self, block: nodes.Node) -> None:
        """Such a block is a function of its own, which is all that Python's `return` would leave."""
        if any(_returned(call) is not None for call in block.find_all(nodes.Call)):
            self.fail("return() cannot stand in a call block or a recursive loop", block.lineno)

    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:
        if _returned(node) is not None:
            self.fail("return() must stand alone in its tag", node.lineno)
        method = node.node if isinstance(node.node, nodes.Getattr) else None  # no key of a mapping is ever called
        self.visit(method.node if method else node.node, frame)
        self.write(f".{method.attr}(" if method else "(")
        arguments = [*(("", value) for value in node.args), ("*", node.dyn_args)]
        arguments += [*((f"{one.key}=", one.value) for one in node.kwargs), ("**", node.dyn_kwargs)]
        for start, value in arguments:
            if value is not None:
                self.write(start)
                self.visit(value, frame)
                self.write(", ")
        self.write("caller=caller)" if forward_caller else ")")


class _Environment(Environment):
    code_generator_class = _Generator

    def call_test(self, name: str, value: Any, args: Any = None, *more: Any, **named: Any) -> Any:
        """`select` and its like ask this for each item."""
        test: Any = self.tests[name]
        return test(value, *args)


_ENVIRONMENT = _Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
# Jinja wraps these filters to choose, on every call, between them and their asynchronous forms.
_ENVIRONMENT.filters |= {name: one.__wrapped__ for name, one in FILTERS.items() if hasattr(one, "jinja_async_variant")}
_ENVIRONMENT.filters |= {"list": list, "string": str}
if os.environ.get("DQ_STRICT_MACROS"):  # for the tests, so that a mistyped key is an error and not false
    _ENVIRONMENT.undefined = StrictUndefined


@cache
def _template(source: str) -> Template:
    code = remembered(_maker() + source, lambda: _ENVIRONMENT.compile(source))
    return Template.from_code(_ENVIRONMENT, code, _ENVIRONMENT.make_globals({}))


@cache
def _maker() -> str:
    return __version__ + Path(__file__).read_text(encoding="utf-8")


def ship(sources: Iterable[str]) -> None:
    """Compiles the macros into dq's own folder. The build calls this: see hatch_build.py."""
    shutil.rmtree(SHIPPED, ignore_errors=True)
    for source in sources:
        store(SHIPPED, _maker() + source, _ENVIRONMENT.compile(source))


def new_scope(names: Mapping[str, Any]) -> Context:
    """What the macros of one host see."""
    scope = new_context(_ENVIRONMENT, None, {}, dict(names), globals=_ENVIRONMENT.globals)
    # Each call of a macro looks up every name that it might not have set itself.
    scope.resolve_or_missing = defaultdict(lambda: missing, scope.parent).__getitem__  # type: ignore[method-assign,assignment]
    return scope


def compiled(name: str, source: str, scope: Context) -> Any:
    """The macro as a function."""
    deque(_template(source).root_render_func(scope), maxlen=0)  # rendering its template defines it
    return scope.vars[name]
