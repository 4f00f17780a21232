"""The runner's way of loading and compiling macros, held against dbt's."""

import re
from pathlib import Path

import jinja2
import pytest
from dbt_common.clients.jinja import extract_toplevel_blocks

from dq_runner.macros import cache
from dq_runner.macros.compiler import compiled, new_scope
from dq_runner.macros.sources import FOLDERS, sources
from tests.support import ROOT


def test_the_runner_finds_the_macros_that_dbt_does_and_compiles_each():
    by_dbt = {
        block.block_name: block.full_block.strip()
        for folder in FOLDERS
        for file in folder.rglob("*.sql")
        for block in extract_toplevel_blocks(file.read_text(), {"macro"}, collect_raw_data=False)
    }
    assert sources() == by_dbt
    assert all(callable(compiled(name, source, new_scope({}))) for name, source in by_dbt.items())


def test_the_package_avoids_what_dbt_2_reads_in_another_way():
    """Some of these it refuses. Others, such as 0 <= x <= 1, quietly give another result."""
    environment, found = jinja2.Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"]), []
    for file in FOLDERS[0].rglob("*.sql"):
        tree = environment.parse(re.sub(r"\{% (end)?test\b", r"{% \1macro", file.read_text()))
        faults = [node for node in tree.find_all(jinja2.nodes.Compare) if len(node.ops) > 1]
        for call in tree.find_all(jinja2.nodes.Call):
            name, first = getattr(call.node, "attr", None), call.args[0] if call.args else None
            takes_pairs = isinstance(first, jinja2.nodes.Call) and getattr(first.node, "name", None) == "zip"
            is_bad_update = name == "update" and first and (call.kwargs or call.dyn_kwargs or takes_pairs)
            if is_bad_update or name in ("fullmatch", "finditer") or (name == "setdefault" and len(call.args) == 1):
                faults.append(call)
        found += [f"{file.name}:{node.lineno}" for node in faults]
    assert found == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("text {{ return(x) }} more", [1]),
        ("{{ x.append(2) }}{{ return(x) }}", [1, 2]),
        ("{% for item in x %}{% do return(item) %}{% endfor %}", 1),
        ("{% if not x %}{{ return(0) }}{% endif %}a{{ x }}", "a[1]"),
        ("{{ return({'items': 1, 'a': 2}.items() | list | length ~ {'a': 2}.a ~ ({'a': 2}.b | default(''))) }}", "22"),
        ("{% set text %}a{% for item in x %} {{ item }}{% endfor %}{% endset %} b {{ return(text) }}", "a 1"),
        ("{{ return((1, 2) ~ '%s' ~ none ~ x) }}", "(1, 2)%sNone[1]"),
        ("{{ return(dict(*[{'a': 1}], b=2, **{'c': x})) }}", {"a": 1, "b": 2, "c": [1]}),
        ("{{ return([0, 1, none] | reject('none') | select('in', x) | list) }}", [1]),
        ("{{ return(unset is defined) }}", False),
    ],
)
def test_return_and_attributes_mean_what_they_do_under_dbt(body, expected):
    assert compiled("m", "{% macro m(x) %}" + body + "{% endmacro %}", new_scope({}))([1]) == expected


@pytest.mark.parametrize("body", ["{% call x() %}{{ return(1) }}{% endcall %}", "{{ return(1) if x }}"])
def test_a_return_that_would_mean_something_else_is_refused(body):
    with pytest.raises(jinja2.TemplateAssertionError, match="return"):
        compiled("m", "{% macro m(x) %}" + body + "{% endmacro %}", new_scope({}))


def test_damaged_code_in_the_cache_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path)

    def value(source):
        return eval(cache.remembered("key", lambda: compile(source, "<test>", "eval")))

    assert value("'a < b'") == "a < b"
    assert value("'not asked for'") == "a < b"
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes().replace(b"a < b", b"a > b"))
    assert value("'a < b'") == "a < b"


def test_no_macro_takes_the_name_of_one_of_dbts_own():
    """dbt looks some of its macros up by name in every package, and would call dq's in place of its own."""
    from dbt.include.global_project import PACKAGE_PATH

    own = {name for file in Path(PACKAGE_PATH).rglob("*.sql") for name in re.findall(r"macro (\w+)", file.read_text())}
    assert own & sources().keys() == {"generate_schema_name"}


def test_jinja_keeps_to_120_columns_like_the_python():
    too_long = [
        f"{file.relative_to(ROOT)}:{number}"
        for folder in ("macros", "models", "python_runner")
        for file in (ROOT / folder).rglob("*.sql")
        for number, line in enumerate(file.read_text().splitlines(), 1)
        if len(line) > 120
    ]
    assert too_long == []
