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


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem():
    """Makes a test's cases only for the engines that have what it needs."""
    made = yield
    return list(filter(_has_what_it_needs, made)) if isinstance(made, list) else made


def _has_what_it_needs(case):
    parameters = case.callspec.params if hasattr(case, "callspec") else {}
    markers = list(case.iter_markers("needs"))
    features = {feature for marker in markers for feature in marker.args}
    assert features <= engines.FEATURES, f"{case.nodeid} needs a feature that is not in engines.FEATURES"
    if "engine" not in parameters:
        return True
    kind = engines.ENGINES[parameters["engine"]]
    conditions = [marker.kwargs["only_if"] for marker in markers if marker.kwargs]
    return features.isdisjoint(kind.gaps) and all(holds(kind) for holds in conditions)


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
