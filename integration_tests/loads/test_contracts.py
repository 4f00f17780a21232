"""What a contract says about the rows that are written is applied or refused."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import dq_runner
from dq_runner.errors import DqError
from integration_tests.data.support import options, split
from integration_tests.loads.support import POSITIVE, ids, lakelogic, lines, place_options, rows_in
from tests.support import dq_run


def test_masks(tmp_path, database, monkeypatch):
    monkeypatch.setenv("LAKELOGIC_PII_SALT", "it's salt")
    masks = {"hashed": "hash", "hidden": "redact", "gone": "nullify", "part": "partial", "shaped": "partial"}
    fields = [{"name": name, "type": "string", "pii": True, "masking": mask} for name, mask in masks.items()]
    fields[-1]["masking_format"] = "{first1}..{last2}@{domain}"
    values = ["'john@example.org'", "'+44 7700 900123'", "'Zoë'", "null", f"'{'a' * 64}'"]
    rows = [f"({n}, {', '.join([value] * 5)})" for n, value in enumerate(values)] + ["(null, 'x', 'x', 'x', 'x', 'x')"]
    database.execute(
        f"create table orders (id int, {', '.join(f'{name} text' for name in masks)})",
        f"insert into orders values {', '.join(rows)}",
    )

    report = dq_runner.split(lakelogic(tmp_path, fields), options(None, database.url), good="table:good").report

    def hashed(text):
        return hashlib.sha256(f"it's salt{text}".encode()).hexdigest()

    assert database.rows(f"select {', '.join(masks)} from good order by id") == [
        (hashed("john@example.org"), "***REDACTED***", None, "j***@example.org", "j..rg@example.org"),
        (hashed("+44 7700 900123"), "***REDACTED***", None, "***-***-0123", "+..23@***"),
        (hashed("Zoë"), "***REDACTED***", None, "Z*ë", "***"),
        (None, None, None, None, None),
        (hashed("a" * 64), "***REDACTED***", None, "a" + "*" * 62 + "a", "a..aa@***"),
    ]
    assert database.rows("select hashed from good_quarantine") == [("x",)]
    assert "The quarantine holds the clear text" in " ".join(report.notices)


@pytest.mark.parametrize("place", ["folder", "good.parquet", "delta"])
def test_the_contracts_own_target_and_strategy(tmp_path, place):
    wanted = {"strategy": "merge", "target_path": place} | ({"format": "delta"} if place == "delta" else {})
    rules = lakelogic(
        tmp_path, primary_key=["id"], materialization=wanted, quarantine={"target": "bad"}, lineage={"enabled": True}
    )
    for name, *rows in (("a.csv", "1,old", "2,old"), ("b.csv", "2,new", "3,new")):
        split(rules, options(lines(tmp_path / name, "id,note", *rows)))
    found = sorted((row["id"], row["note"], row["_lakelogic_source"]) for row in rows_in(tmp_path / place))
    assert found == [(1, "old", "a.csv"), (2, "new", "b.csv"), (3, "new", "b.csv")]


REFUSED = {
    "strategy: scd2": {"materialization": {"strategy": "scd2"}},
    "soft_delete_column: gone": {"materialization": {"soft_delete_column": "gone"}},
    "masking: encrypt": {"fields": [{"name": "note", "pii": True, "masking": "encrypt"}]},
    "cast_to_string: true": {"server": {"cast_to_string": True}},
    "external_logic": {"external_logic": {"path": "x.py"}},
}


@pytest.mark.parametrize(("named", "more"), REFUSED.items(), ids=list(REFUSED))
def test_what_cannot_be_applied_is_refused(tmp_path, named, more):
    given = options(lines(tmp_path / "in.csv", "id,note", "1,a"))
    with pytest.raises(DqError, match=rf"orders.yaml, line \d+: split cannot apply `{named}`"):
        split(lakelogic(tmp_path, **more), given, good=tmp_path / "good", quarantine=tmp_path / "bad")


def test_a_row_keeps_its_line_and_spelling_through_transformations(tmp_path):
    steps = [
        {"deduplicate": {"on": ["id"], "sort_by": ["amount"]}},
        {"select": {"columns": ["id", "amount", "version"]}},
    ]
    rules = lakelogic(tmp_path, ["amount int"], [POSITIVE], transformations=steps)
    data = lines(tmp_path / "in.csv", "id,amount,version,note", "3,1,1.10,a", "1,1,1.2,b", "1,2,1.20,c", "2,-1,1.0,d")
    split(rules, options(data), good=tmp_path / "good.csv", quarantine=tmp_path / "bad")
    assert (tmp_path / "good.csv").read_text() == "id,amount,version\n3,1,1.10\n1,2,1.20\n"
    assert [(row["id"], row["_dq_source_line"]) for row in rows_in(tmp_path / "bad")] == [(2, 5)]


def test_undeclared_columns_are_dropped_or_stop_the_load(tmp_path):
    given = options(lines(tmp_path / "in.csv", "id,note", "1,a"))
    places = place_options("good", tmp_path / "good") | {"quarantine": tmp_path / "bad"}
    strict = lakelogic(tmp_path, schema_policy={"unknown_fields": "quarantine"})
    assert "the column note is new" in split(strict, given, **places).closed_by
    split(lakelogic(tmp_path, schema_policy={"evolution": "strict", "unknown_fields": "drop"}), given, **places)
    assert rows_in(tmp_path / "good") == [{"id": 1}]


def test_the_contracts_own_notifications_are_sent_by_split(tmp_path):
    heard = []

    class Listener(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["message"])
            self.send_response(200)
            self.end_headers()

    hook = {"type": "webhook", "target": "env:HOOK", "on_events": ["quarantine", "failure"]}
    lakelogic(tmp_path, ["amount double"], [POSITIVE], quarantine={"target": "bad", "notifications": [hook]})
    lines(tmp_path / "in.csv", "id,amount", "1,-1", "2,1")
    lines(tmp_path / "other.csv", "a;b", "1;2")
    with HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            statuses = [
                dq_run(
                    *words,
                    "orders.yaml",
                    "--data",
                    "in.csv",
                    cwd=tmp_path,
                    env={"HOOK": f"http://127.0.0.1:{server.server_port}/"},
                ).status
                for words in (["measure"], ["split", "--good", "good"], ["split", "--good", "other.csv"])
            ]
        finally:
            server.shutdown()
    assert statuses == [0, 0, 1]
    assert ids(tmp_path / "good") == [2]
    assert len(heard) == 2
    assert "[positive]" in heard[0]
    assert "the columns id, amount are new" in heard[1]


@pytest.mark.parametrize("choice", [{"write_mode": "merge"}, {"on_existing_key": "quarantine"}])
def test_a_key_that_its_mask_blurs_is_refused(tmp_path, choice, monkeypatch):
    monkeypatch.setenv("LAKELOGIC_PII_SALT", "salt")
    data, good = lines(tmp_path / "a.csv", "id,email", "1,ann@example.org"), tmp_path / "good.parquet"

    def load(method):
        rules = lakelogic(tmp_path, [{"name": "email", "pii": True, "masking": method}], primary_key=["email"])
        split(rules, options(data), good=good, quarantine=tmp_path / "bad.csv", **choice)

    for method in ("redact", "partial", "nullify"):
        with pytest.raises(DqError, match=f"its key column email is masked by {method}"):
            load(method)
    assert not good.exists()
    load("hash")
    assert ids(good) == [1]


@pytest.mark.parametrize(
    ("header", "column", "more"),
    [
        ("id,contact", "contact", {}),
        ("id,email,EMAIL", "email_2", {}),
        ("id,email", "contact", {"transformations": [{"phase": "post", "rename": {"from": "email", "to": "contact"}}]}),
    ],
)
def test_a_masked_field_does_not_escape_under_another_name(tmp_path, header, column, more):
    fields, good = [{"name": "email", "type": "string", "pii": True, "masking": "redact"}], tmp_path / "good.csv"
    data = options(lines(tmp_path / "a.csv", header, "1" + ",ann@example.org" * header.count(",")))
    places = {"good": good, "quarantine": tmp_path / "bad.csv"}
    with pytest.raises(DqError, match=f"the column {column} may hold email, which the contract masks"):
        split(lakelogic(tmp_path, fields, **more), data, on_drift="add", **places)
    assert not good.exists()
    if not more:
        split(lakelogic(tmp_path, fields), data, on_drift="ignore", **places)
        assert rows_in(good) == [{"id": "1"} | ({"email": "***REDACTED***"} if column == "email_2" else {})]
