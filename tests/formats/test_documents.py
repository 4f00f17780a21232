import json

import pytest

from dq_runner.errors import DqError
from dq_runner.formats.documents import parse_documents, plain, read_documents, read_mapping, top_keys


def parse(text):
    return parse_documents(text, "f")[0]


def test_keys_and_items_know_their_lines():
    document = parse("a: 1\nb:\n  - x\n  - c: 2\n    d: 3\n")
    assert document.lines == {"a": 1, "b": 2}
    assert document["b"].lines == [3, 4]
    assert document["b"][1].lines == {"c": 4, "d": 5}


def test_scalars_stay_as_people_mean_them():
    values = parse("[NO, on, 007, 2024-01-31, 12:30, '1', 1, 1.5, 1e3, TRUE, ~, !!str 2, 1.10]")
    assert values == ["NO", "on", "007", "2024-01-31", "12:30", "1", 1, 1.5, 1000.0, True, None, "2", 1.1]
    assert str(values[-1]) == "1.10"
    assert type(plain(values)[-1]) is float


def test_anchors_and_merges():
    assert parse("a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}")["b"] == {"x": 1, "y": 3}


def test_json_with_tabs_and_escaped_emoji():
    document = {"a": ["\N{GRINNING FACE}", "\\ud83d\\ude00", "x\ty/"]}
    assert parse("\t" + json.dumps(document, indent="\t")) == document


def test_yaml_indented_with_tabs():
    assert parse("a:\n\t- b: 1\n\t  c: 2\n") == {"a": [{"b": 1, "c": 2}]}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
REFUSED = {
    "alias bomb": (BOMB, "line 7: holds more than 1,000,000 values"),
    "text bomb": (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]", "line 2: holds more than 1,000,000 values"),
    "deep flow": ("[" * 10_000 + "]" * 10_000, "nested more than 100 deep"),
    "deep json": ('{"a":' * 10_000 + "1" + "}" * 10_000, "nested more than 100 deep"),
    "deep block": ("- " * 10_000 + "x", "nested more than 100 deep"),
    "deep by alias": ("a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200)), "100 deep"),
    "cycle": ("&a [*a]", "before its anchor is defined"),
    "repeated key": ("a: 1\nb: 2\na: 3", "line 3: repeats the key `a` of line 1"),
    "code": ("a: !!python/object/apply:print [1]", "has the YAML tag"),
    "broken": ("a: 1\n b: 2", "line 2, column 3: is not valid YAML"),
    "binary": ("a: \x01", "not valid YAML"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=list(REFUSED))
def test_refusals(text, message):
    with pytest.raises(DqError, match=message):
        parse(text)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.yaml").open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(DqError, match="larger than the limit of 16 MB"):
        read_documents(tmp_path / "huge.yaml")


def test_a_mapping_is_asked_for(tmp_path):
    (tmp_path / "list.yaml").write_text("- a")
    with pytest.raises(DqError, match="must hold one YAML or JSON mapping"):
        read_mapping(tmp_path / "list.yaml")


def test_a_file_that_changes_after_its_format_was_told_is_read_as_it_now_is(tmp_path):
    path = tmp_path / "rules.yml"
    path.write_text("a: 1\n---\nb: 2\n")
    assert top_keys(path) == ["a", "b"]
    path.write_text("a: 3\n")
    assert read_mapping(path) == {"a": 3}


def test_no_two_readers_share_a_document(tmp_path):
    path = tmp_path / "rules.yml"
    path.write_text("a: [1]\n")
    top_keys(path)
    read_mapping(path)["a"].append(2)
    assert read_mapping(path) == {"a": [1]}
