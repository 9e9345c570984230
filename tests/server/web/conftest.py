import httpx
import pytest

from tests.support.browser import chromium, watched_page


# Not for the session: while Playwright is open its event loop counts as running, which other tests' asyncio refuses.
@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def api(url):
    """The module's server, as it was at start-up."""
    with httpx.Client(base_url=f"{url}/api/v1", timeout=120, trust_env=False) as client:
        client.put("/reset").raise_for_status()
        yield client


@pytest.fixture
def page(request, browser, url, api):
    """A test that means to be refused has `refused` among its fixtures."""
    with watched_page(browser, url, refusals=(400,) if "refused" in request.fixturenames else ()) as page:
        yield page


@pytest.fixture
def refused():
    pass
