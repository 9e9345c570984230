import pytest

from tests.support.serving import api_of


@pytest.fixture(scope="session")
def empty_server():
    with api_of("--paused") as api:
        yield api


@pytest.fixture(scope="session")
def shop_server(shop):
    with api_of(shop) as api:
        yield api


@pytest.fixture
def sandbox(empty_server):
    """An empty cluster whose clock stands."""
    empty_server.expect(202, "PUT", "/reset")
    return empty_server
