import pytest

from tests.schema.conftest import retail, shop
from tests.schema.projects import SHOP_TABLES

__all__ = ["retail", "shop"]


@pytest.fixture(scope="module")
def server(new_database):
    return new_database("postgres")


@pytest.fixture
def crm(server, shop):
    server.execute("drop schema if exists public, dv_ops cascade", "create schema public", *SHOP_TABLES)
    shop.connect = [server.url]
    return server
