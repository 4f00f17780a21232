import hashlib
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from dq_runner.errors import DqError
from dq_runner.schema import ValidationOptions, acknowledge, list_versions, revoke, tag_version, validate_schema
from tests.schema.projects import snapshot
from tests.support import dq_run


def test_a_tag_has_hops_layout_and_leaves_hops_own_alone(retail):
    folder = retail.catalog / "catalog-versions"
    before = snapshot(folder)
    assert dq_run("schema", "tag", retail.home, " 2026 Q3/", "--by", "ci").status == 2
    assert dq_run("schema", "tag", retail.home, " 2026 Q3+Release ", "--description", "é").status == 0
    hops, ours = json.loads((folder / "versions.json").read_text())["versions"]
    assert list(ours) == list(hops)
    assert ours["scope"] == hops["scope"]
    assert ours["tag"] == "2026 Q3+Release"
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d{6}-\d+Z-2026-q3-release", ours["snapshotId"])
    records = snapshot(folder / "snapshots" / ours["snapshotId"] / "records")
    assert records == {f"hop/retail-example/sources/{name}": data for name, data in snapshot(retail.sources).items()}
    digest = hashlib.sha256(b"".join(name.encode() + records[name] for name in sorted(records)))
    assert ours["contentHash"] == f"sha256:{digest.hexdigest()}"
    after = snapshot(folder)
    assert [name for name in before if after[name] != before[name]] == ["versions.json"]
    listed = dq_run("schema", "versions", retail.home, "--format", "json")
    assert listed.status == 0
    assert [v["integrity"] for v in listed.json["versions"]] == ["HASH_MISMATCH", "INTACT"]


@pytest.mark.parametrize("tag", ["v1", " v1 ", "", "a/b", "a\\b", "a..b"])
def test_a_tag_is_never_changed_or_malformed(shop, tag):
    tag_version(shop.spec, "v1")
    before = snapshot(shop.home)
    with pytest.raises(DqError, match=r"never changes|cannot be a tag"):
        tag_version(shop.spec, tag)
    assert snapshot(shop.home) == before


def test_tags_made_at_once_are_all_kept(shop):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: tag_version(shop.spec, f"v{number}"), range(6)))
    assert sorted((v.tag, v.integrity) for v in list_versions(shop.spec)) == [(f"v{n}", "INTACT") for n in range(6)]


def _replace(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def _edit_and_rehash(folder):
    _replace(next(folder.rglob("clients.json")), '"20"', '"21"')
    records = snapshot(folder / "records")
    digest = hashlib.sha256(b"".join(name.encode() + records[name] for name in sorted(records))).hexdigest()
    for path in (folder / "manifest.json", folder.parents[1] / "versions.json"):
        path.write_text(re.sub(r"sha256:\w+", f"sha256:{digest}", path.read_text()))


TAMPERING = {
    "edited": lambda folder: _replace(next(folder.rglob("clients.json")), '"20"', '"21"'),
    "removed": lambda folder: next(folder.rglob("sales.json")).unlink(),
    "added": lambda folder: (folder / "records/extra.json").write_text("{}"),
    "manifest": lambda folder: _replace(folder / "manifest.json", '"recordCount": 2', '"recordCount": 3'),
    "seal removed": lambda folder: (folder / "dq-seal.json").unlink(),
    "hash brought in line": _edit_and_rehash,
}


@pytest.mark.parametrize("tamper", TAMPERING.values(), ids=list(TAMPERING))
def test_tampering_blocks_every_mode_that_reads_the_tag(shop, tamper):
    tamper(shop.catalog / "catalog-versions/snapshots" / tag_version(shop.spec, "v1").snapshot_id)
    assert [version.integrity for version in list_versions(shop.spec)] == ["TAMPERED"]
    for mode in ("WORKING_VS_VERSION", "VERSION_VS_VERSION", "LIVE_SOURCE"):
        issues = shop.validate(mode, baseline="v1", target_version="v1").issues
        assert [(i.subject, i.severity) for i in issues if i.kind == "VERSION_TAMPERED"] == [("version/v1", "BLOCKING")]
    options = ValidationOptions("WORKING_VS_VERSION", "v1")
    acknowledge(shop.spec, "VERSION_TAMPERED", "Line ends were converted", options)
    issues = validate_schema(shop.spec, options).issues
    assert [issue.acknowledged for issue in issues if issue.kind == "VERSION_TAMPERED"] == [True]


def test_an_acknowledgement_is_a_small_edit_that_revoking_undoes(shop):
    with shop.editing("clients") as record:
        record |= {"validationAcknowledgements": [], "description": "Ours"}
    tag_version(shop.spec, "v1")
    shop.change("clients", "surname", length="40")
    path = shop.path("clients")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b'": ', b'" : ').replace(b"\n", b"\r\n"))
    before, mode = path.read_bytes(), ("--mode", "WORKING_VS_VERSION", "--baseline", "v1")
    assert "needs a comment" in dq_run("schema", "ack", shop.home, "FIELD_TYPE_CHANGED|surname", *mode).err
    done = dq_run(
        "schema", "ack", shop.home, "field_type_changed|SURNAME", "--comment", 'It\'s "fine"', "--by", "ci", *mode
    )
    assert done.status == 0, done.err
    head, tail = before.split(b'"validationAcknowledgements" : []')
    assert path.read_bytes().startswith(head)
    assert path.read_bytes().endswith(tail)
    (entry,) = json.loads(path.read_bytes())["validationAcknowledgements"]
    assert entry.pop("acknowledgedAt") > 1.7e12
    issue = "FIELD_TYPE_CHANGED|surname|expected length 50 → actual length 40"
    assert entry == {"issueId": issue, "comment": 'It\'s "fine"', "acknowledgedBy": "ci"}
    assert issue in dq_run("schema", "ack", shop.home).out
    assert shop.validate("WORKING_VS_VERSION", baseline="v1").status == "PASS"
    assert dq_run("schema", "ack", shop.home, issue, "--revoke").status == 0
    assert path.read_bytes() == before


def test_an_acknowledgement_covers_only_its_own_difference(shop):
    tag_version(shop.spec, "v1")
    options = ValidationOptions("WORKING_VS_VERSION", "v1")
    shop.change("clients", "note", length="30")
    shop.change("sales", "at", hopType=4)
    with pytest.raises(DqError, match="matches 2 issues"):
        acknowledge(shop.spec, "FIELD_TYPE_CHANGED", "Fine", options)
    with pytest.raises(DqError, match="There is no issue"):
        acknowledge(shop.spec, "FIELD_TYPE_CHANGED|not", "Fine", options)
    acknowledge(shop.spec, "FIELD_TYPE_CHANGED|note", "Fine", options)
    shop.change("clients", "note", length="31")
    assert [issue.acknowledged for issue in validate_schema(shop.spec, options).issues] == [False, False]
    assert revoke(shop.spec, "FIELD_TYPE_CHANGED|note")[1].endswith("actual length 30")
