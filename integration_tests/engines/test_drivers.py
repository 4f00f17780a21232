"""A target is opened without dbt unless it needs what the adapter adds. Both give the same results."""

import sys
import uuid

import pytest
import yaml

from dq_runner.connections import Connection
from dq_runner.errors import DqError
from dq_runner.macros.host import open_host
from tests import hop
from tests.support import run


def measured(folder, target):
    """The failing rows, and whether dbt was imported."""
    (folder / "profiles.yml").write_text(yaml.safe_dump({"shop": {"outputs": {"SHOP": target}}}))
    arguments = ("measure", folder / "catalog", "--profiles-dir", folder, "--format", "json", "--persist")
    done = run(sys.executable, "-X", "importtime", "-m", "dq_runner", *arguments)
    assert done.json["notices"] == []
    return done.results["filled"]["failed_rows"], " dbt_common\n" in done.err


def test_both_ways_measure_and_store(database, tmp_path):
    database.execute("create table t (a int)", "insert into t values (1), (null), (null)")
    hop.record(tmp_path / "catalog", "t", hop.rule("filled", "NOT_NULL", "a"))
    more = {"keepalives_idle": 5} if database.engine == "postgres" else {"keep_open": False}
    assert measured(tmp_path, database.target) == (2, False)
    assert measured(tmp_path, database.target | more) == (2, database.engine == "duckdb")
    assert database.scalar("select count(*) from dv_ops.quality_run") == 2


def test_a_targets_role_is_taken(postgres, tmp_path):
    role = f"dq_{uuid.uuid4().hex[:12]}"
    postgres.execute(
        f"create role {role}",
        f"grant create on database {postgres.target['dbname']} to {role}",
        "create view t as select nullif(current_user::text, 'dq') as a",
        f"grant select on t to {role}",
    )
    hop.record(tmp_path / "catalog", "t", hop.rule("filled", "NOT_NULL", "a"))
    assert measured(tmp_path, postgres.target | {"role": role}) == (0, False)


@pytest.mark.parametrize(
    ("target", "says"),
    [
        ({"type": "postgres", "search_path": ["a", "b"]}, "`search_path` must be one text"),
        ({"type": "duckdb", "config_options": "threads"}, "`config_options` must be a mapping"),
        ({"type": "duckdb", "secrets": [{"secret": "hush"}]}, "dbt cannot read its target"),
        ({"type": "duckdb", "attach": [{"pat": "postgresql://me:hush@db/shop"}]}, "postgresql://me:***@db/shop"),
        ({"type": "duckdb", "attach": [{"pat": "host=db password=hush"}]}, "password=***"),
        ({"type": "duckdb", "attach": [{"options": {"s3_secret_access_key": "hush\\up"}}]}, "'***'"),
    ],
)
def test_a_faulty_target_is_named_without_its_secrets(target, says):
    with pytest.raises(DqError, match="Connection shop") as raised, open_host(Connection("shop", target)):
        pass
    assert says in str(raised.value), raised.value
    assert "hush" not in str(raised.value), raised.value


def test_an_address_shows_no_token():
    assert Connection("shop", {"type": "duckdb", "path": "md:shop?motherduck_token=hush"}).address.endswith("token=***")
