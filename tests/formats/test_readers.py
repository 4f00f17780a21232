"""Reading rule files without a database: every entry is accounted for, however the file was saved."""

import codecs
import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from dq_runner.api import MeasureOptions
from dq_runner.errors import DqError
from dq_runner.formats.detection import detect
from dq_runner.formats.reading import read_all
from dq_runner.formats.source import Notification
from dq_runner.macros.translate import translated
from dq_runner.model.rules import DataFile
from dq_runner.settings.options import ReadOptions
from dq_runner.workflows.steps.subjects import subjects_of
from tests.support import dq_run, shared

OWN_FILES = Path(__file__).with_name("files")
OWN_SAMPLES = {"odcs/shop.yaml": (4, 1, 0), "lakelogic/shop.yaml": (4, 0, 0), "dataplex/shop.yaml": (3, 0, 0)}
SAMPLES = OWN_SAMPLES | {  # file: (run, skipped, in error)
    "odcs/all-schema-types.odcs.yaml": (0, 0, 0),
    "odcs/column-custom.odcs.yaml": (2, 0, 0),
    "odcs/column-validity.odcs.yaml": (1, 0, 0),
    "odcs/enum.odcs.yaml": (0, 0, 0),
    "odcs/full-example-v3.0.2.odcs.yaml": (0, 0, 2),
    "odcs/full-example.odcs.yaml": (2, 0, 0),
    "odcs/hdb_resale.yaml": (12, 0, 0),
    "odcs/postgres-sql.odcs.yaml": (2, 0, 0),
    "odcs/relationships.odcs.yaml": (0, 0, 0),
    "lakelogic/bronze_quality_gate.yaml": (6, 0, 0),
    "lakelogic/full.olc.yaml": (9, 0, 0),
    "lakelogic/orders.olc.yaml": (6, 0, 0),
    "lakelogic/silver_policies_v1.yaml": (5, 0, 0),
    "lakelogic/silver_rideflow_trips_v1.0.yaml": (6, 0, 0),
    "lakelogic/dataset-unique-composite/contract.olc.yaml": (3, 0, 0),
    "lakelogic/execution-order-post/contract.olc.yaml": (1, 0, 0),
    "lakelogic/quality-multiple-failures/contract.olc.yaml": (3, 0, 0),
    "lakelogic/regex-match/contract.olc.yaml": (2, 0, 0),
    "dataplex/data-quality-spec.yaml": (8, 0, 0),
    "dataplex/data_quality_spec.yaml": (10, 0, 0),
    "dataplex/data_quality_spec_camel_case.yaml": (10, 0, 0),
    "dataplex/parsed_rules_combined.yaml": (7, 0, 0),
}
INVALID = "dataplex/migration_sample_config.yaml"
ROUNDS = 15
HEAD = "apiVersion: v3.1.0\nkind: DataContract\nid: c\nversion: 1.10\nstatus: active\n"
TABLE = "schema:\n- name: t\n  quality: [{metric: rowCount, mustBe: 1}]\n"


def sample(name):
    return OWN_FILES / name if name in OWN_SAMPLES else shared(f"samples/{name}")


def read(path, **options):
    return read_all([str(path)], ReadOptions(**options))[0][0]


def rules_of(source):
    return [rule for subject in source.subjects for rule in subject.rules]


@pytest.fixture
def text(tmp_path):
    def read_text(content, **options):
        (tmp_path / "rules.yaml").write_text(content)
        return read(tmp_path / "rules.yaml", **{"implied": False} | options)

    return read_text


def test_no_sample_is_left_out():
    folder = shared("samples")
    files = [path for name in ("odcs", "lakelogic", "dataplex") for path in (folder / name).rglob("*.yaml")]
    assert {str(path.relative_to(folder)) for path in files if path.name != "case.yaml"} == {
        *SAMPLES,
        INVALID,
    } - OWN_SAMPLES.keys()


@pytest.mark.parametrize("name", SAMPLES)
def test_every_rule_of_a_sample_is_accounted_for(name):
    path = sample(name)
    source = read(path, implied=False)
    rules = rules_of(source)
    skipped, errors = sum(bool(rule.skip) for rule in rules), sum(bool(rule.error) for rule in rules)
    assert detect(path) == name.partition("/")[0]
    assert (len(rules) - skipped - errors, skipped, errors) == SAMPLES[name]
    assert len({rule.id for rule in rules}) == len(rules)
    assert not [step for one in source.subjects if one.pipeline for step in one.pipeline.steps if step.error]
    implied = rules_of(read(path, implied=True))
    left_out = sum(int(count) for count in re.findall(r"(\d+) rules? implied", " ".join(source.notices)))
    assert len(implied) - len(rules) == left_out
    assert sum(bool(rule.error) for rule in implied) == errors


def test_the_invalid_sample_names_its_line():
    with pytest.raises(DqError, match="line 19, column 9: is not valid YAML"):
        read(shared(f"samples/{INVALID}"))


def recased(value, change):
    if isinstance(value, list):
        return [recased(item, change) for item in value]
    if not isinstance(value, dict):
        return value
    words = ("type", "metric", "severity", "phase", "statistic", "kind", "logicalType", "unit", "property", "order")
    return {
        change(key): change(item) if key in words and isinstance(item, str) else recased(item, change)
        for key, item in value.items()
    }


def loaded(content):
    return yaml.safe_load(re.sub(r"(?m)^(\s*)on:", r"\1'on':", content))


def with_tabs(content, width):
    return re.sub(r"(?m)^ +", lambda found: "\t" * (len(found[0]) // width) + " " * (len(found[0]) % width), content)


SAVED = {
    "byte-order mark": lambda content: codecs.BOM_UTF8 + content.encode(),
    "CRLF": lambda content: content.replace("\n", "\r\n").encode(),
    "UTF-16": lambda content: content.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda content: content.encode("utf-16-be"),
    "tabs of 2": lambda content: with_tabs(content, 2).encode(),
    "tabs of 4": lambda content: with_tabs(content, 4).encode(),
    "tabs of 8": lambda content: with_tabs(content, 8).encode(),
    "tabs after colons": lambda content: re.sub(r"(?m)^([ -]*\w+:) ", "\\1\t", content).encode(),
    "JSON with tabs": lambda content: json.dumps(loaded(content), indent="\t", default=str).encode(),
    "upper case": lambda content: yaml.safe_dump(recased(loaded(content), str.upper), sort_keys=False).encode(),
    "lower case": lambda content: yaml.safe_dump(recased(loaded(content), str.lower), sort_keys=False).encode(),
}


def meaning(source):
    def squeezed(value):
        return re.sub(r"(\s|\\n)+", " ", repr(value))

    return [
        (
            [
                squeezed((one.type, one.fields, one.parameters, one.severity, one.stage, one.error))
                for one in subject.rules
            ],
            (subject.schema, subject.table, subject.sample, subject.sql.where, subject.sql.dialect),
            subject.pipeline and [squeezed(replace(step, name="")) for step in subject.pipeline.steps],
        )
        for subject in source.subjects
    ]


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize(
    "name",
    [
        *OWN_SAMPLES,
        *("odcs/full-example.odcs.yaml", "odcs/hdb_resale.yaml", "odcs/postgres-sql.odcs.yaml"),
        *("lakelogic/silver_policies_v1.yaml", "lakelogic/full.olc.yaml"),
        *("dataplex/data_quality_spec_camel_case.yaml", "dataplex/data-quality-spec.yaml"),
    ],
)
def test_a_sample_saved_another_way_means_the_same(name, way, tmp_path):
    original = sample(name)
    (tmp_path / "RULES.YML").write_bytes(SAVED[way](original.read_text()))
    assert meaning(read(tmp_path / "RULES.YML", implied=True)) == meaning(read(original, implied=True))


ON_PROPERTY = HEAD + "schema:\n- name: t\n  properties:\n  - name: x\n"
IN_ERROR = {
    "operator": (
        ON_PROPERTY + "    quality:\n    - metric: nullValues\n      mustBee: 0",
        r"line 12: .*`mustBee`.*'mustBe'",
    ),
    "quality": (ON_PROPERTY + "    qualty: [{metric: nullValues, mustBe: 0}]", r"line 10: .*`qualty`.*'quality'"),
    "argument": (
        ON_PROPERTY + "    quality: [{metric: invalidValues, mustBe: 0, arguments: {patern: a}}]",
        "'pattern'",
    ),
    "metric": (ON_PROPERTY + "    quality: [{metric: nulValues, mustBe: 0}]", "line 10: .*'nullValues'"),
    "no operator": (ON_PROPERTY + "    quality: [{metric: nullValues}]", "no operator"),
    "no number": (ON_PROPERTY + "    quality: [{metric: nullValues, mustBe: '1,5'}]", "must be a number"),
    "unit": (ON_PROPERTY + "    quality: [{metric: nullValues, mustBe: 1, unit: procent}]", "'percent'"),
    "type": (ON_PROPERTY + "    quality: [{type: slq, query: select 1, mustBe: 1}]", "'sql'"),
    "not a mapping": (ON_PROPERTY + "    quality: [nullValues]", "must be a mapping"),
    "in a map": (ON_PROPERTY + "    map: {value: {quality: [{metric: nullValues, mustBe: 0}]}}", "values of a map"),
    "rows of items": (ON_PROPERTY + "    items: {quality: [{metric: rowCount, mustBe: 0}]}", "not items"),
    "row rule": ("quality:\n  row_rules:\n  - not_nul: x", r"line 3: .*`not_nul`.*'not_null'"),
    "row rules": ("quality:\n  row_rule:\n  - not_null: x", r"line 2: .*'row_rules'"),
    "parameter": ("quality:\n  row_rules:\n  - range:\n      field: x\n      mni: 1", r"line 5: .*`mni`.*'min'"),
    "lacking": ("quality:\n  row_rules:\n  - accepted_values: {field: x}", "`values` is missing"),
    "window": ("quality:\n  row_rules:\n  - lifecycle_window: {field: x, window: 30d}", "`window` is unknown"),
    "required": ("model:\n  fields:\n  - {name: x, requird: true}", r"line 3: .*'required'"),
    "severity": ("quality:\n  dataset_rules:\n  - {unique: x, severity: eror}", "'error'"),
    "expectation": ("rules:\n- column: x\n  nonNulExpectation: {}", r"line 3: .*'nonNullExpectation'"),
    "threshold": ("rules:\n- {column: x, nonNullExpectation: {}, threshold: 95}", "from 0 to 1"),
    "two kinds": ("rules:\n- {column: x, nonNullExpectation: {}, uniquenessExpectation: {}}", "exactly one"),
    "no column": ("rules:\n- nonNullExpectation:", "`column` is missing"),
    "both spellings": ("rules:\n- {ignoreNull: true, ignore_null: false}", "are the same key"),
}


@pytest.mark.parametrize(("content", "message"), IN_ERROR.values(), ids=list(IN_ERROR))
def test_a_bad_entry_is_a_rule_in_error(content, message, text):
    (rule,) = rules_of(text(content))
    assert re.search(message, rule.error), rule.error


REFUSED = {
    "version": ("apiVersion: v2.2.2\nschema: []", "reads ODCS 3.0 to 3.2"),
    "kind": ("apiVersion: v3.0.0\nkind: DataProduct", "not DataContract"),
    "schema": (HEAD + "shema: []", "line 6: .*'schema'"),
    "row filter": ("rowFiltr: a > 1\nrules: []", "line 1: .*'rowFilter'"),
    "sampling": ("samplingPercent: 101\nrules: []", "from 0 to 100"),
    "filter": ("filter: size > 3\nrules: []", "`filter` is not understood"),
    "other": ("hello: world", "is not a format that dq reads"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=list(REFUSED))
def test_a_bad_file_is_refused(content, message, text):
    with pytest.raises(DqError, match=message):
        text(content)


def test_what_touches_no_rule_is_a_notice_by_the_contracts_own_version(text):
    body = "colour: red\nschema:\n- name: t\n  properties:\n  - {name: x, logicalType: timestamp, requird: true}\n"
    body += "  quality: [{metric: rowCount, mustBe: 1, owner: me}]"
    old, new = text(HEAD.replace("3.1.0", "3.0.2") + body), text(HEAD + body)
    assert [rule.error for rule in rules_of(old)] == [None]
    assert [re.search(r"`(\w+)`", notice)[1] for notice in new.notices[:-1]] == ["colour", "owner", "requird"]
    assert [notice.split(": ")[1] for notice in old.notices if notice not in new.notices] == [
        "`metric` came with ODCS 3.1; it is read all the same.",
        "ODCS 3.0 has no logical type 'timestamp'.",
    ]
    assert ["'required'" in rule.error for rule in rules_of(text(HEAD + body, implied=True)) if rule.error] == [True]
    assert new.subjects[0].contract.version == "1.10"


SERVERS = """servers:
- {server: pg, type: postgresql, host: '${HOST:-127.0.0.1}', port: '${PORT}', database: shop, schema: sales}
- {server: duck, type: duckdb, database: data/w.duckdb}
- {server: lite, type: custom, endpointUrl: 'sqlite://./w.db?Pooling=false', schema: main}
- {server: files, type: local, path: './data/{model}.csv', format: csv, encoding: latin-1}
- {server: cloud, type: snowflake, schema: s}
"""


def test_servers(text, tmp_path):
    def connection(name, **options):
        source = text(HEAD + SERVERS + TABLE, server=name, **options)
        return source.connection(source.subjects[0].connection)

    assert connection("pg", variables={"PORT": "6543"}).address == "127.0.0.1:6543/shop"
    assert connection("duck").settings == {"type": "duckdb", "path": str(tmp_path / "data/w.duckdb")}
    assert connection("lite").settings == {"type": "sqlite", "path": str(tmp_path / "w.db")}
    data = text(HEAD + SERVERS + TABLE, server="files").subjects[0].data
    assert data == DataFile(str(tmp_path / "data/t.csv"), "csv", {"encoding": "latin-1"})
    for name, message in (
        ("pg", "PORT is not set"),
        ("cloud", "Pass --connect"),
        (None, "--server"),
        ("dck", "'duck'"),
    ):
        with pytest.raises(DqError, match=message):
            connection(name)


def test_what_split_needs_of_a_lakelogic_contract():
    path = shared("samples/lakelogic/silver_policies_v1.yaml")
    (subject,) = read(path, implied=False).subjects
    assert [(step.name.split("`")[1], step.stage) for step in subject.pipeline.steps] == [
        *(("filter", 0), ("deduplicate", 0), ("drop", 0), ("join", 1), ("join", 1), ("join", 1), ("derive", 1))
    ]
    assert subject.data.path.endswith("/output/bronze/policy_admin_policies*.parquet")
    assert subject.data.types["customer_id"] == "BIGINT"
    assert subject.sql.links[0].data.format == "parquet"
    quarantine = subject.pipeline.quarantine
    assert quarantine.enabled is True
    assert quarantine.write_mode == "append"
    assert quarantine.errors_column == "_lakelogic_errors"
    assert [(rule.category, rule.stage) for rule in subject.rules][-2:] == [("consistency", 0), ("uniqueness", 2)]


def test_placeholders_in_a_lakelogic_source():
    path = shared("samples/lakelogic/silver_rideflow_trips_v1.0.yaml")
    assert "--var bronze_layer=... --var system=..." in read(path).subjects[0].origin
    assert (
        read(path, variables={"bronze_layer": "b", "system": "s", "domain_catalog": "c"}).subjects[0].table
        == "b_s_trip_completed"
    )


def test_dataplex_notifications_and_documents(text):
    source = text(
        "rules: [{column: x, nonNullExpectation: {}}]\npostScanActions:\n  notification_report:\n"
        "    recipients: {emails: [a@example.org]}\n    scoreThresholdTrigger: {scoreThreshold: 90}\n"
        "    jobFailureTrigger: {}\n---\ndisplayName: other\n"
    )
    assert source.notifications == (Notification(("dataplex/rules/1",), ("a@example.org",), 90, True, False),)
    assert "line 8: this document has no `dataQualitySpec`" in source.notices[0]


@pytest.mark.parametrize(
    ("written", "run"),
    [
        ('name = "a"', "a"),
        ("name != a AND attributes.k = v*", "b"),
        ("name = c OR name = a AND attributes.k = v1", "a"),
    ],
)
def test_a_dataplex_filter(written, run, text):
    rules = [
        {"name": name, "column": "x", "nonNullExpectation": {}, "attributes": {"k": kind}}
        for name, kind in (("a", "v1"), ("b", "v2"), ("c", "w"))
    ]
    assert [rule.id for rule in rules_of(text(json.dumps({"filter": written, "rules": rules}))) if not rule.skip] == [
        run
    ]


SELECTIONS = [
    ("odcs/shop.yaml", {"type": ("library",)}, 3),
    ("odcs/shop.yaml", {"dimension": ("completeness",), "type": ("sql",)}, 1),
    ("odcs/shop.yaml", {"asset": ("orders",), "field": ("id",)}, 2),
    ("lakelogic/shop.yaml", {"id": ("positive",)}, 1),
    ("dataplex/shop.yaml", {"dimension": ("VALIDITY",), "type": ("setExpectation",)}, 1),
    ("odcs/hdb_resale.yaml", {"type": ("library",)}, 5),
    ("odcs/hdb_resale.yaml", {"dimension": ("completeness", "uniqueness")}, 5),
    ("odcs/hdb_resale.yaml", {"dimension": ("completeness",), "type": ("sql",)}, 1),
    ("odcs/hdb_resale.yaml", {"asset": ("hdb_resale_prices",), "field": ("street_name", "town")}, 3),
    ("odcs/hdb_resale.yaml", {"type": ("Library",)}, 0),
    ("odcs/full-example.odcs.yaml", {"asset": ("tbl",)}, 2),
    ("odcs/postgres-sql.odcs.yaml", {"dimension": ("consistency",)}, 0),
    ("lakelogic/full.olc.yaml", {"id": ("positive_amount",)}, 1),
    ("lakelogic/full.olc.yaml", {"asset": ("silver_orders",), "field": ("amount",)}, 2),
    ("dataplex/parsed_rules_combined.yaml", {"id": ("non-null",)}, 3),
    ("dataplex/parsed_rules_combined.yaml", {"dimension": ("VALIDITY",), "type": ("setExpectation",)}, 1),
]


@pytest.mark.parametrize(("name", "filters", "count"), SELECTIONS)
def test_selection(name, filters, count):
    selected = subjects_of([read(sample(name), implied=False)], MeasureOptions(ReadOptions(filters=filters)))
    assert sum(len(subject.rules) for subject, _ in selected) == count


def test_the_command_refuses_with_no_report(tmp_path):
    contract, deep, only_implied = sample("odcs/shop.yaml"), tmp_path / "deep.json", tmp_path / "implied.yaml"
    only_implied.write_text(HEAD + "schema: [{name: t, properties: [{name: x, required: true}]}]")
    deep.write_text("[" * 10_000 + "]" * 10_000)
    for arguments, message in (
        ((contract, "--field", "status"), "--field needs --asset"),
        ((contract, "--type", "libary"), "--type libary matches no rule. Did you mean 'library'?"),
        ((only_implied, "--no-implied"), "there is no rule to run"),
        ((deep,), "nested more than 100 deep"),
    ):
        done = dq_run("measure", *arguments)
        assert done.status == 2
        assert done.out == ""
        assert message in done.err


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_sample_never_crashes(name, text):
    rng, original = random.Random(name), json.dumps(loaded(sample(name).read_text()), default=str)
    read_whole = 0
    for _ in range(ROUNDS):
        document = json.loads(original)
        spots = list(places(document))
        for holder, key in rng.sample(spots, 1 + len(spots) // 25):
            holder[key] = rng.choice(
                [None, "", "x.y", "(", -1, 1.5, True, [], [None], [[1]], {}, {"a": {"b": 1}}, ["a", 2]]
            )
        try:
            source = text(json.dumps(document), implied=True)
        except DqError as error:
            assert "rules.yaml" in str(error)
            continue
        read_whole += 1
        for subject in source.subjects:
            assert len(translated(subject, "postgres").rules) == len(subject.rules)
    assert read_whole
