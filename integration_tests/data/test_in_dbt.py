"""The plugin and the quarantine macros in an ordinary dbt project."""

from dataclasses import replace

from integration_tests.dbt_project import DbtProject, generic

RULES = [
    {"id": "order", "type": "ROW_CONDITION", "condition": "hi > lo"},
    {"id": "lo_small", "type": "RANGE", "field": "lo", "max": 0, "severity": "WARNING"},
]
NEW = "'id > (select coalesce(max(id), 0) from ' ~ this ~ ')' if is_incremental() else none"


def test_write_audit_publish_with_an_incremental_quarantine(tmp_path, database):
    database.execute(
        "create table pairs (id int, lo int, hi int)", "insert into pairs values (1, 1, 5), (2, 5, 1), (3, 1, null)"
    )
    project = DbtProject(tmp_path, database, vars={"rules": RULES})
    project.sources({"pairs": []})
    project.write(
        "models/staged.sql", "{{ config(materialized='ephemeral') }} select * from {{ source('raw', 'pairs') }}"
    )
    for name, macro in (("good", "accepted"), ("bad", "quarantined")):
        call = f"dq.{macro}(ref('staged'), var('rules'), where={NEW})"
        project.write(f"models/{name}.sql", "{{ config(materialized='incremental') }} {{ " + call + " }}")
    project.write("models/published.sql", "{{ config(materialized='table') }} select * from {{ ref('good') }}")
    audit = generic("audit", "dq.max_row_count", max=1)
    project.write("models/good.yml", {"models": [{"name": "good", "data_tests": [audit]}]})
    built = project.dbt("build")
    assert built.status == 0, built.log
    assert database.rows("select * from published") == [(1, 1, 5)]
    assert database.rows("select id, _dq_errors from bad order by id") == [
        (n, ["order: in breach of hi > lo"]) for n in (2, 3)
    ]

    database.execute("insert into pairs values (4, 1, 2), (5, 2, 2)")
    built = project.dbt("build")
    assert built.status == 1, built.log
    assert built.nodes["published"]["status"] == "skipped", built.log
    assert database.rows("select * from published") == [(1, 1, 5)]
    assert database.rows("select id from good order by id") == [(1,), (4,)]
    assert database.rows("select count(*), count(distinct _dq_run_id), count(_dq_quarantined_at) from bad") == [
        (3, 2, 3)
    ]


def test_the_plugin_loads_a_source(tmp_path, duck):
    target = duck.target | {"plugins": [{"module": "dq_runner.plugin", "alias": "dq"}]}
    allowed = [{"id": "known", "type": "ALLOWED_VALUES", "field": "word", "values": ["d'or", "x\\ny"]}]
    project = DbtProject(tmp_path, replace(duck, target=target), vars={"rules": allowed})
    project.write("in/words.csv", "N;Word\n1;d'or\n2;d'or\nthree;x\\ny\n4;dor\n")
    tests = [
        generic("known", "dq.allowed_values", column_name="word", values=allowed[0]["values"]),
        generic("all", "dq.rules", rules=[{"type": "NOT_NULL", "field": "word"}]),
    ]
    columns = [{"name": "n", "data_type": "integer"}]
    meta = {"plugin": "dq", "path": "in/words.csv"}
    tables = [
        {"name": "words", "config": {"meta": meta | {"misfits": "keep"}}, "columns": columns, "data_tests": tests},
        {"name": "strict", "config": {"meta": meta}, "columns": columns},
    ]
    project.write("models/sources.yml", {"sources": [{"name": "files", "tables": tables}]})
    project.write("models/bad.sql", "{{ dq.quarantined(source('files', 'words'), var('rules')) }}")
    project.write("models/good.sql", "{{ dq.accepted(source('files', 'words'), var('rules')) }}")
    project.write("models/stopped.sql", "select * from {{ source('files', 'strict') }}")
    tested = project.dbt("test")
    assert tested.outcome("known") == ("fail", 1), tested.log
    assert tested.outcome("all") == ("fail", 1), tested.log
    assert "not a valid integer (words.csv, line 4)" in tested.log
    ran = project.dbt("run")
    assert "words.csv, line 4: n is not a valid INTEGER" in ran.nodes["stopped"]["message"], ran.log
    assert duck.rows("select * from good order by 1") == [(1, "d'or"), (2, "d'or")]
    assert duck.rows("select word, _dq_unread from bad order by 1") == [("dor", None), ("x\\ny", '{"n": "three"}')]
