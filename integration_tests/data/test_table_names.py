"""A name finds the table that the engine would find, and a declared type matches the engine's spelling of it."""

import duckdb
import pytest

from dq_runner.errors import DqError
from integration_tests.data.support import contract, options, save, split
from integration_tests.formats.support import write
from tests.support import dq_run


def test_a_database_file_that_is_named_like_its_schema(tmp_path):
    given = options(save(tmp_path / "in.csv"), tmp_path / "clean.duckdb")
    assert split(contract(tmp_path), given, good="table:clean.orders").good_rows == 2
    assert len(split(contract(tmp_path), given, good="table:clean.clean.orders").already_written) == 2
    with duckdb.connect(tmp_path / "clean.duckdb") as link:
        assert link.execute("select id from clean.clean.orders order by id").fetchall() == [(1,), (3,)]


def test_names_of_three_parts(tmp_path, database):
    given, name = options(save(tmp_path / "in.csv"), database.url), database.scalar("select current_database()")
    split(contract(tmp_path), given, good=f'table:"{name}".clean."orders.2024"')
    assert database.rows('select id from clean."orders.2024" order by id') == [(1,), (3,)]
    with pytest.raises(DqError, match="elsewhere"):
        split(contract(tmp_path), given, good="table:elsewhere.clean.orders")


def test_types_declared_as_in_the_ddl_are_no_drift(tmp_path, database):
    own = {"duckdb": ["struct(a int, b text)", "map(text, int)", "text[]"], "postgres": ["_int4", "public.mood"]}
    types = [*own[database.engine], "mood", "timestamp(6)"]
    columns = ", ".join(f"c{n} {kind}" for n, kind in enumerate(types))
    database.execute("create type mood as enum ('sad', 'glad')", f"create table t ({columns})")
    properties = [{"name": f"c{n}", "physicalType": kind} for n, kind in enumerate(types)]
    document = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "c", "version": "1", "status": "active"}
    path = write(tmp_path, "c.odcs.yaml", document | {"schema": [{"name": "t", "properties": properties}]})

    def changed():
        return dq_run("schema", "validate", path, *database.arguments).out

    assert "FIELD_TYPE_CHANGED" not in changed()
    database.execute(f"alter table t alter c{len(types) - 1} type timestamp(0)")
    assert "timestamp(6) → actual timestamp(0)" in changed()
