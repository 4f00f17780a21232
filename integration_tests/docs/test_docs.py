"""The docs' commands: each must be one that dq-run takes, and those on the demo are run."""

import re
import runpy
import shlex
import sys

import pytest

import dq_runner
from dq_runner.workflows.demo import write_shop
from tests.support import BIN, ROOT, dq_run, parse_command, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FOLLOWED_STEP_BY_STEP = ("tutorial.md", "gate-a-load.md", "schema-change.md", "bad-night.md")
LINES = [
    shlex.split(line.removesuffix(" || true"), comments=True)[1:]
    for page in PAGES
    if page.name not in FOLLOWED_STEP_BY_STEP
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    for line in block.replace("\\\n", " ").splitlines()
    if line.startswith("dq-run ")
]


@pytest.mark.parametrize("words", LINES, ids=" ".join)
def test_a_command_is_well_formed(words):
    assert any(parse_command(words).values()) or words in (["build"], ["gate"], ["lint"])


def test_the_commands_on_the_demo(tmp_path):
    demo = dq_run("demo", cwd=tmp_path)
    assert demo.status == 0
    assert "have app = 'ios' and version = '4.2', where 100% fail" in demo.err
    assert dq_run("gate", "--format", "json", cwd=tmp_path / "dq-demo").results["weighed"]["failed_rows"] == 4
    on_demo = [words for words in LINES if "dq-demo" in " ".join(words) and words[0] not in ("schedule", "serve")]
    runs = [(words[0], dq_run(*words, cwd=tmp_path)) for words in on_demo]
    assert len(runs) >= 8
    assert [(name, run.status) for name, run in runs] == [(name, int(name == "gate")) for name, _ in runs]


def test_the_ci_recipe_writes_each_report_and_judges_no_old_one(tmp_path):
    (recipe,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/pipelines.md").read_text(), re.DOTALL)
    script = f'PATH={shlex.quote(str(BIN))}:"$PATH"\n{recipe}'
    write_shop(tmp_path / "dq-demo")

    assert run("sh", "-ec", script, cwd=tmp_path).status == 1
    assert sorted(path.name for path in tmp_path.glob("dq.*")) == ["dq.json", "dq.md", "dq.xml"]
    assert run("sh", "-ec", script, cwd=tmp_path, env={"DQ_CONNECT": ""}).status == 2
    assert list(tmp_path.glob("dq.*")) == []


def test_links_lead_somewhere():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor and path.is_file() else []
            if not path.exists() or (
                anchor and anchor not in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            ):
                broken.append((page.name, target, anchor))
    assert broken == []
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_the_reference_is_what_the_code_gives():
    writer = runpy.run_path(ROOT / "docs/write_reference.py")
    outdated = [page for page in writer["PAGES"] if (ROOT / "docs" / page).read_text() != writer["text_of"](page)]
    assert outdated == [], "Run `make docs`."


def test_help_starts_with_an_example_and_the_common_options():
    shown = dq_run("gate", "--help").out
    places = [
        shown.index(part) for part in ("dq-run gate orders", "Common options:", "--connect [", "History:", "--load-id")
    ]
    assert places == sorted(places)


def test_the_python_examples(tmp_path):
    write_shop(tmp_path / "dq-demo")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text(), re.DOTALL)
    printed = [run(sys.executable, "-c", example, cwd=tmp_path).out for example in examples]
    assert printed == ["False 1 ['email-shape', 'amount-range', 'customer-exists']\n"] * 2


def test_a_closed_gate_is_false(tmp_path):
    write_shop(tmp_path)
    report = dq_runner.measure(tmp_path)
    assert [bool(dq_runner.gate(report, mode)) for mode in ("FAIL_ON_BLOCKING", "ALERT_ONLY")] == [False, True]
    schema = dq_runner.validate_schema(tmp_path)
    assert schema.count("BLOCKING") == 1
    assert schema.gate_closed is True


def test_the_page_on_rules_starts_with_a_file_that_runs(tmp_path):
    (tmp_path / "dq.yml").write_text(
        re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/rules.md").read_text(), re.DOTALL)[0]
    )
    done = dq_run("gate", "--data", ROOT / "examples/tutorial/monday.csv", cwd=tmp_path)
    assert (done.status, "12 rules: 12 passed" in done.out) == (0, True), done.out


def test_the_example_on_a_frame():
    page = (ROOT / "docs/frames.md").read_text()
    (example, *_), (printed, *_) = (re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL) for kind in ("python", "text"))
    assert run(sys.executable, "-c", example).out == printed
