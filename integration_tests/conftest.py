import gc
from contextlib import ExitStack
from unittest.mock import patch

import pytest

from integration_tests import engines
from integration_tests.engines import servers
from integration_tests.engines.mysql import mysql_server
from integration_tests.engines.spark import start as start_spark
from integration_tests.listeners import mail, webhook  # noqa: F401 - fixtures

gc.set_threshold(100_000)  # as dq-run does: dbt and Jinja make many objects and little garbage


def pytest_collection_modifyitems(items):
    """Skips a test on each engine that lacks a feature which the test needs."""
    for item in items:
        engine = item.callspec.params.get("engine") if hasattr(item, "callspec") else None
        for feature in (feature for marker in item.iter_markers("needs") for feature in marker.args):
            assert feature in engines.FEATURES, f"{item.nodeid} needs '{feature}', which is not in engines.FEATURES"
            if engine and (reason := engines.ENGINES[engine].gaps.get(feature)):
                item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture(scope="session", autouse=True)
def adapters_open_quickly():
    """A new dbt adapter inspects the whole stack to label each of its flags, which under pytest takes up to a second."""
    with patch("dbt_common.behavior_flags.BehaviorFlagRendered._default_source", return_value="dbt"):
        yield


@pytest.fixture(scope="session")
def postgres_port():
    with engines.postgres_server() as port:
        yield port


@pytest.fixture(scope="session")
def mysql_port():
    with mysql_server() as port:
        yield port


@pytest.fixture(scope="session")
def trino_port():
    with servers.trino_server() as port:
        yield port


@pytest.fixture(scope="session")
def snowflake_port():
    with servers.snowflake_server() as port:
        yield port


@pytest.fixture(scope="module")
def bigquery_port():
    """The emulator gets slower with each table that it holds, and starts in two seconds."""
    with servers.bigquery_server() as port:
        yield port


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    session = start_spark(tmp_path_factory.mktemp("warehouse"))
    yield session
    session.stop()


@pytest.fixture(scope="module")
def new_database(request, tmp_path_factory):
    """Makes empty databases, which last until the module's tests are done."""
    with ExitStack() as stack:

        def make(engine):
            folder = tmp_path_factory.mktemp(engine)
            return stack.enter_context(engines.ENGINES[engine].empty(folder, request.getfixturevalue))

        yield make


@pytest.fixture(scope="module", params=["duckdb", "postgres"])
def engine(request):
    """The two quick engines. The folder `conformance` has every engine in their place."""
    return request.param


@pytest.fixture
def database(engine, new_database):
    """An empty database on each engine in turn."""
    return new_database(engine)


@pytest.fixture
def postgres(new_database):
    return new_database("postgres")


@pytest.fixture
def duck(new_database):
    return new_database("duckdb")
