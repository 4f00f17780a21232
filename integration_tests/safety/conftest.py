import pytest

from integration_tests.safety.support import AMOUNT, ID, Shop


def _shop(folder, database):
    shop = Shop(folder, database)
    shop.contract(ID, AMOUNT)
    return shop


@pytest.fixture
def shop(tmp_path, database):
    """On each engine in turn."""
    return _shop(tmp_path, database)


@pytest.fixture
def duck_shop(tmp_path, duck):
    return _shop(tmp_path, duck)


@pytest.fixture
def postgres_shop(tmp_path, postgres):
    return _shop(tmp_path, postgres)
