import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from dq_runner.errors import DqError
from dq_runner.formats.edits import json_text, xml_text, yaml_text

TEXT = st.text('ab,:"{]- é\n', max_size=4)
VALUES = st.recursive(
    st.none() | st.integers(2, 9) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["name", "a", "b"]), inner),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(VALUES, VALUES, st.sampled_from([None, 2, "\t"]))
def test_patched_json_has_the_new_value_and_keeps_the_rest(old, new, indent):
    text = json.dumps({"kept": "KEPT", "value": old}, indent=indent).replace('"KEPT"', "[ 1.50 ]")
    patched = json_text.patch(text, {"kept": [1.5], "value": new})
    assert json.loads(patched) == {"kept": [1.5], "value": new}
    assert "[ 1.50 ]" in patched


COLUMNS = """\
columns:   # all of them
- name: a
  data_type: 'int'   # the key
- name: b
  description: |
    Two
    lines
- {name: c, data_type: int}
empty:
# the end
"""


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        (lambda d: d["columns"][0].update(data_type="numeric(9,2)"), "'int'", "'numeric(9,2)'"),
        (lambda d: d["columns"][1].update(data_type="text"), "    lines\n", "    lines\n  data_type: text\n"),
        (lambda d: d["columns"].pop(1), "- name: b\n  description: |\n    Two\n    lines\n", ""),
        (lambda d: d["columns"].append({"name": "on"}), "empty:", "- name: 'on'\nempty:"),
        (lambda d: d["columns"][2].update(data_type="text"), "data_type: int}", "data_type: text}"),
        (lambda d: d.update(empty=[1]), "empty:\n", "empty:\n  - 1\n"),
        (lambda d: d["columns"][2].update(data_type="dec(9,2)"), "data_type: int}", "data_type: 'dec(9,2)'}"),
        (lambda d: None, "", ""),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_yaml_changes_only_where_it_must(tmp_path, change, old, new, newline):
    path = tmp_path / "file.yml"
    path.write_text(COLUMNS, newline=newline)
    yaml_text.edit(path, change)
    assert path.read_bytes().decode() == COLUMNS.replace(old, new).replace("\n", newline)


ANCHORED = "items:\n  - name: a\n    rule: &shared\n      size: 1\n  - name: b\n    rule: *shared\n"
APPENDED = {  # name: (before, after)
    "no file": ("", "items:\n  - local: x\n"),
    "only comments": ("# ours", "# ours\nitems:\n  - local: x\n"),
    "only a start": ("---\n# ours\n", "---\n# ours\nitems:\n  - local: x\n"),
    "another key": ("other: 1  # ours\n", "other: 1  # ours\nitems:\n  - local: x\n"),
    "no value": ("items:  # ours\n", "items:  # ours\n  - local: x\n"),
    "an empty list": ("items: []  # ours\n", "items:  # ours\n  - local: x\n"),
    "in brackets": ("items: [{git: y}]  # ours\n", "items: [{git: y}, {local: x}]  # ours\n"),
    "not indented": ("items:\n- git: 'y'\n# end\n", "items:\n- git: 'y'\n- local: x\n# end\n"),
    "after an alias": (ANCHORED, ANCHORED + "  - local: x\n"),
}


@pytest.mark.parametrize(("before", "after"), APPENDED.values(), ids=list(APPENDED))
def test_an_item_is_appended_and_comments_stay(tmp_path, before, after):
    def append(document):
        document["items"] = [*(document.get("items") or ()), {"local": "x"}]

    assert yaml_text.changed(tmp_path / "file.yml", before, append) == after


def test_a_removed_entry_takes_the_comment_above_it(tmp_path):
    before = "list:\n  - name: a\n    text: |\n      # kept\n  # of b\n  - name: b\n  # of c\n  - name: c\nmap:\n  # of x\n  x: 1\n  y: 2\n"

    def remove(document):
        del document["list"][1], document["map"]["x"]

    after = before.replace("  # of b\n  - name: b\n", "").replace("  # of x\n  x: 1\n", "")
    assert yaml_text.changed(tmp_path / "file.yml", before, remove) == after


@pytest.mark.parametrize("key", ["one", "other"])
def test_yaml_that_shares_a_value_is_not_changed_for_both(tmp_path, key):
    path = tmp_path / "file.yml"
    path.write_text("one: &shared\n  size: 1\nother: *shared\n")
    with pytest.raises(DqError, match="by hand"):
        yaml_text.edit(path, lambda document: document[key].update(size=2))
    assert yaml.safe_load(path.read_text())["other"] == {"size": 1}


@pytest.mark.parametrize("length", ["<length>5</length>", "<length/>", "<length ></length>", ""])
def test_xml_gets_a_child_set_or_added(length):
    text = f"<m><!-- é --><a><length>5</length></a><a><name>x</name>{length}</a></m>"
    expected = "<m><!-- é --><a><length>5</length></a><a><name>x</name><length>9</length></a></m>"
    assert xml_text.set_children(text, {("a", 1): {"length": "9"}}) == expected
