"""The manual as a whole: its links, its length, the pages that come from the code, and the reference's examples."""

import re
import runpy
import shlex

import pytest

import dq_runner
from dq_runner.workflows.demo import write_shop
from integration_tests.docs.reader import Reader, blocks, command_lines, page
from tests.support import ROOT, dq_run, parse_command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), *(ROOT / "examples").glob("*/README.md")]
WRITER = runpy.run_path(ROOT / "docs/write_reference.py")
LINES = [
    shlex.split(line, comments=True)[1:]
    for path in PAGES
    if path.parent.name in ("reference", "formats", "engines")
    for block in blocks(path.read_text(), "sh")
    for line in command_lines(block)
]


def links(path):
    """Each as the file that it leads to, and its anchor."""
    found = re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)', path.read_text())
    return [((path.parent / target).resolve() if target else path, anchor) for target, anchor in found]


def anchors(path):
    titles = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", path.read_text()))
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_links_lead_somewhere():
    broken = [
        (path.name, target.name, anchor)
        for path in (*PAGES, ROOT / "CHANGELOG.md")
        for target, anchor in links(path)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {target for target, _ in links(PAGES[0])} == set()


def test_the_pages_that_the_source_names_exist():
    sources = [*(ROOT / "python_runner").rglob("*.py"), *(ROOT / "macros").rglob("*.sql")]
    named = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_manual_stays_short():
    generated = {ROOT / "docs" / name for name in WRITER["PAGES"]}
    assert sum(len(path.read_text().split()) for path in PAGES if path not in generated) <= 30_000


def test_the_reference_is_what_the_code_gives():
    outdated = [name for name in WRITER["PAGES"] if page(f"docs/{name}") != WRITER["text_of"](name)]
    assert outdated == [], "Run `make docs`."


def test_help_starts_with_an_example_and_the_common_options():
    shown = dq_run("gate", "--help").out
    places = [
        shown.index(part) for part in ("dq-run gate orders", "Common options:", "--connect [", "History:", "--load-id")
    ]
    assert places == sorted(places)


@pytest.mark.parametrize("words", LINES, ids=" ".join)
def test_a_command_is_well_formed(words):
    assert any(parse_command(words).values())


def test_the_commands_on_the_demo(demo):
    on_demo = [words for words in LINES if re.search("dq-demo|report.json", " ".join(words)) and words[0] != "serve"]
    runs = [(words[0], dq_run(*words, cwd=demo).status) for words in on_demo]
    assert len(runs) == 8
    assert runs == [(name, int(name in ("gate", "schema"))) for name, _ in runs]


def test_the_demo_shows_each_way_in(tmp_path):
    demo = dq_run("demo", "--days", "0", cwd=tmp_path)
    assert "have app = 'ios' and version = '4.2', where 100% fail" in demo.err
    assert "This run is not stored" not in demo.out
    assert dq_run("gate", "--format", "json", cwd=tmp_path / "dq-demo").results["weighed"]["failed_rows"] == 4


def test_the_python_examples(tmp_path):
    write_shop(tmp_path / "dq-demo")
    reader, printed = Reader(tmp_path), []
    for example in blocks(page("docs/reference/python.md"), "python"):
        reader.follow(f"```python\n{example}```")
        printed.append(reader.printed.partition(" #")[0].strip())
    assert printed == ["False 1 ['email-shape', 'amount-range', 'customer-exists']", "True", "True"]


def test_a_closed_gate_is_false(tmp_path):
    write_shop(tmp_path)
    report = dq_runner.measure(tmp_path)
    assert [bool(dq_runner.gate(report, mode)) for mode in ("FAIL_ON_BLOCKING", "ALERT_ONLY")] == [False, True]
    schema = dq_runner.validate_schema(tmp_path)
    assert schema.count("BLOCKING") == 1
    assert schema.gate_closed is True


def test_the_page_on_rules_starts_with_a_file_that_runs(tmp_path):
    Reader(tmp_path).follow(page("docs/reference/rules.md"))
    done = dq_run("gate", "--data", ROOT / "examples/tutorial/monday.csv", cwd=tmp_path)
    assert (done.status, "6 rules: 6 passed" in done.out) == (0, True), done.out


def test_the_examples_of_rules_and_of_dq_yml_are_well_formed(tmp_path):
    shown = blocks(page("docs/reference/rule-types.md") + page("docs/reference/rules.md"), "yaml")
    rules = "".join(f"      {block}" for block in shown if block.startswith("- "))
    (tmp_path / "rules.yml").write_text(f"tables:\n  orders:\n    rules:\n{rules}")
    (tmp_path / "dq.yml").write_text(blocks(page("docs/reference/dq-yml.md"), "yaml")[0])

    done = dq_run("lint", "rules.yml", "dq.yml", cwd=tmp_path, env={"WAREHOUSE_URL": "shop.duckdb"})

    assert (done.status, rules.count("\n")) == (0, 31), done.err
