from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.browser import chromium, watched_page

_open = ExitStack()
_browsers = []


@pytest.fixture
def browser():
    if not _browsers:
        _browsers.append(_open.enter_context(chromium()))
        _open.callback(_browsers.clear)
    return _browsers[0]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(nextitem):
    """The browser lasts for this folder only: while Playwright is open, other tests' asyncio refuses to run."""
    try:
        return (yield)
    finally:
        if nextitem is None or nextitem.path.parent != Path(__file__).parent:
            _open.close()


@pytest.fixture
def api(server):
    """The module's server, as it was at start-up."""
    server.expect(202, "PUT", "/reset")
    return server


@pytest.fixture
def url(server):
    return server.url


@pytest.fixture
def page(request, browser, url, api):
    """A test that means to be refused has `refused` among its fixtures."""
    with watched_page(browser, url, refusals=(400,) if "refused" in request.fixturenames else ()) as page:
        yield page


@pytest.fixture
def refused():
    pass
