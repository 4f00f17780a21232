import pytest

from tests.schema import projects


@pytest.fixture
def retail(tmp_path):
    return projects.retail(tmp_path)


@pytest.fixture
def shop(tmp_path):
    return projects.shop(tmp_path)
