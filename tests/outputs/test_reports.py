"""The exports of a report that has every status and hostile text."""

import json
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from dq_runner.formats.contracts import fingerprint, from_address
from dq_runner.formats.documents import parse_documents
from dq_runner.formats.saved_report import read_document, report_in
from dq_runner.formats.source import RuleSource
from dq_runner.model.report import Report, Result, SubjectReport
from dq_runner.model.rules import Citation, Contract, Subject
from dq_runner.outputs import render
from dq_runner.outputs.oors_bounds import bounded
from tests.support import check_against_official_schema

HOSTILE = "<script>alert(1)</script> | ${HOME} \x01 postgresql://u:hunter2@h/d password=hunter2"
CITED = Citation(
    "library", "schema/t/properties/x/quality/nulls", "nulls", "x", "critical", "nullValues", {"mustBe": 0}, "rows"
)
RESULTS = (
    Result(
        "nulls",
        "NOT_NULL",
        "x",
        "BLOCKING",
        "completeness",
        "fail",
        8,
        2,
        2,
        "2 of 8 rows are null",
        "select * from t where x < 1",
        citation=CITED,
    ),
    Result(
        "sql",
        "ROW_CONDITION",
        "x",
        "WARNING",
        "validity",
        "warn",
        8,
        1,
        1,
        "in breach of secret_column > 1",
        description=HOSTILE,
    ),
    Result(
        "sql", "TABLE_CONDITION", None, "BLOCKING", "validity", "pass", 8, None, True, "sum(secret_column) > 1 is true"
    ),
    Result("1e3", "SQL_ASSERTION", None, "BLOCKING", None, "error", message="Binder Error: secret_column"),
    Result(HOSTILE, "TEXT", None, "BLOCKING", None, "skip", message="A text rule is prose."),
)
CONTRACT = Contract("ODCS", "c.yaml", "f" * 64, "c", "Orders", "1.10", "v3.1.0")
REPORT = Report(
    "run",
    (SubjectReport("odcs/c/t", 8, RESULTS, asset="t", contract=CONTRACT, engine="duckdb", seconds=0.5),),
    started_at="2026-01-01T00:00:00+00:00",
    finished_at="2026-01-01T00:00:02+00:00",
    filters={"asset": ("t",)},
)


def extensions(part):
    assert {item["vendor"] for item in part["customProperties"]} == {"dq"}
    return {item["property"]: item["value"] for item in part["customProperties"]}


@pytest.fixture
def oors():
    return json.loads(render(REPORT, "oors"))


def test_oors_fits_the_official_schema(oors):
    check_against_official_schema(oors, "oors/oors-json-schema-v0.8.0.json")


def test_oors_is_the_same_as_json_and_yaml(oors):
    (as_yaml,) = parse_documents(render(REPORT, "oors-yaml"), "export")
    assert as_yaml["id"] != oors["id"]
    assert as_yaml | {"id": ""} == oors | {"id": ""}


def test_oors_carries_the_run_and_the_contract(oors):
    found = extensions(oors)
    assert list(found) == ["runTiming", "contractProvenance", "runner", "engines", "filters", "summary"]
    assert oors["contract"] == {"contractId": "c", "standard": "ODCS", "version": "1.10"}
    assert found["runTiming"]["duration"] == {"value": 2, "unit": "seconds"}
    assert found["filters"] == {"asset": ["t"]}
    assert found["summary"]["outcome"] == "error"
    assert set(found["summary"]["counts"].values()) == {1}
    assert "filters" not in extensions(json.loads(render(replace(REPORT, filters={}), "oors")))


def test_oors_results(oors):
    first, _, boolean, _, skipped = oors["results"]
    assert [result["status"] for result in oors["results"]] == ["fail", "warn", "pass", "error", "skip"]
    assert (first["id"], first["severity"], first["relatesTo"]) == ("nulls", "critical", CITED.path)
    assert first["measure"] == {"metric": "nullValues", "value": 2, "threshold": {"mustBe": 0}, "unit": "rows"}
    assert first["target"] == {"resourceType": "column", "resourceIdentifier": "t.x"}
    assert extensions(boolean)["output"] is True
    assert "measure" not in boolean
    assert "duration" in extensions(first)
    assert "duration" not in extensions(skipped)
    ids = [result["id"] for result in oors["results"]]
    assert len(set(ids)) == 5
    assert ids == [result["id"] for result in json.loads(render(REPORT, "oors"))["results"]]


@pytest.mark.parametrize("word", ["secret_column", "select", "Binder", "hunter2", "${"])
def test_oors_leaves_out(word):
    assert word not in render(REPORT, "oors")


def test_outputs_are_bounded():
    assert len(bounded("x" * 9000)) == 4096
    assert bounded(list(range(99))) == [*range(31), "[truncated]"]
    assert bounded([[[[[[[1]]]]]]]) == [[[[[["[truncated]"]]]]]]
    assert len(json.dumps(bounded({str(n): "y" * 1000 for n in range(30)}))) < 4300


def test_the_fingerprint_follows_content_alone():
    one, same, *others = (
        fingerprint(parse_documents(text, "")[0])
        for text in ("a: 1\nb: [1, 2]", '{"b": [1,2], "a": 1} # x', "a: 1\nb: [2, 1]", "a: '1'\nb: [1, 2]")
    )
    assert one == same
    assert one not in others


def test_a_remote_source_loses_its_credentials(tmp_path):
    source = from_address(
        RuleSource((Subject("k", contract=CONTRACT),)), tmp_path / "c.yaml", "s3://key:secret@bucket/c.yaml?sig=1#x"
    )
    assert source.subjects[0].contract.source == "s3://bucket/c.yaml"


def test_a_saved_report_exports_the_same(tmp_path):
    (tmp_path / "report.json").write_text(render(REPORT, "json"))
    assert report_in(read_document(str(tmp_path / "report.json")), "report.json") == REPORT


def test_junit():
    root = ElementTree.fromstring(render(REPORT, "junit"))
    assert root.attrib == {"name": "dq", "tests": "5", "failures": "1", "errors": "1", "skipped": "1"}
    cases = root.findall("testsuite/testcase")
    assert [case[0].tag for case in cases] == ["failure", "system-out", "system-out", "error", "skipped"]
    assert len({case.get("name") for case in cases}) == 5
    assert cases[0][0].text.endswith("select * from t where x < 1")


def test_markdown_keeps_text_as_text_and_fits_a_comment():
    text = render(REPORT, "markdown")
    assert "| FAIL | nulls | x | 25% (2 of 8) | 2 of 8 rows are null |" in text
    assert "| validity | WARN | 50 | 1 warned, 1 passed |" in text
    assert "\\<script\\>" in text
    assert "\\|" in text
    many = replace(REPORT, subjects=(SubjectReport("t", 8, tuple(map(replace, RESULTS * 2000))),))
    long = render(many, "markdown")
    assert len(long) < 65_536
    assert "Cut short" in long
    assert "| ERROR | 1e3 |" in long


def test_html_is_self_contained_and_keeps_text_as_text():
    class Tags(HTMLParser):
        def handle_starttag(self, tag, attrs):
            seen.update([tag, *dict(attrs)])

    seen, page = set(), render(REPORT, "html")
    Tags().feed(page)
    assert not seen & {"script", "link", "img", "src", "href"}
    assert '25% (2 of 8)<span class="bar"><i style="width: 25.0%">' in page
    assert "<pre>select * from t where x &lt; 1</pre>" in page
