"""Options that take a connection's name or an address all tell the two apart alike."""

import duckdb
import pytest

from dq_runner.workflows.demo import write_shop
from tests.support import dq_run


@pytest.mark.parametrize(
    "command",
    [
        "history list . --history",
        "schema harvest . --history",
        "split . --subject orders --good table:good --into",
    ],
)
def test_a_password_is_not_shown_as_a_name(command, tmp_path):
    write_shop(tmp_path)
    done = dq_run(*command.split(), "me:hush@localhost", cwd=tmp_path)
    assert done.status == 2
    assert "its address is not a URL" in done.err
    assert "hush" not in done.err


def test_a_file_to_split_into_may_have_any_ending(tmp_path):
    write_shop(tmp_path)
    places = ("--connect", "shop.duckdb", "--good", "table:good", "--into", "clean.data")
    assert dq_run("split", ".", "--subject", "orders", *places, cwd=tmp_path).status == 0
    with duckdb.connect(tmp_path / "clean.data") as written:
        assert written.execute("select count(*) from good").fetchall() == [(993,)]  # 3 negative, 2 empty, 2 orphans
