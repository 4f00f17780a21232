import shutil

import pytest

from tests.support import ROOT, dq_run


@pytest.fixture
def demo(tmp_path):
    """A folder in which the reader has run `dq-run demo`. One day of history spares the test some seconds."""
    assert dq_run("demo", "--days", "1", cwd=tmp_path).status == 0
    return tmp_path


@pytest.fixture
def nightly_build(tmp_path):
    return shutil.copytree(ROOT / "examples/nightly_build", tmp_path / "shop")
